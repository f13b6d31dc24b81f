"""Read shares, mini-programs, documents, markdown and announcements out of a message's stored segments."""

import base64
import html
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from msgspec import Raw

from ..language.markup import typed
from ..language.text import well_formed
from .records import Medium

CARD_TYPES = ("json", "xml", "markdown", "share")
MAX_CARD_CHARACTERS = 100_000
"""Real cards are under 10,000. A longer one stays a placeholder."""
HAS_CARD = re.compile(rf'"type": ?"(?:{"|".join(CARD_TYPES)})"'.encode())
_TAG = re.compile(r"^\[[^\[\]]{1,10}\]")  # [分享], [QQ小程序]
_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]]*)\]\(([^()\s]*)\)")  # [报名表](https://…), ![图 #20px #20px](https://…)
_MARKDOWN_SIGNS = re.compile(r"\*\*|__|~~|`|^[#>]+ ?", re.MULTILINE)


class SharedCard(NamedTuple):
    medium: Medium
    title: str
    text: str
    """The title, the description and the link."""
    notice_id: str = ""
    group: str = ""
    """Where an announcement was posted."""


def card_in(segments: Raw) -> SharedCard | None:
    """The first card. A merged forward that arrives as one has no text."""
    if not segments or not HAS_CARD.search(stored := bytes(segments)):
        return None
    cards = (read_card(segment.get("type"), segment.get("data") or {}) for segment in json.loads(stored))
    return next(filter(None, cards), None)


def read_card(kind: object, data: Mapping[str, Any]) -> SharedCard | None:
    """None for another kind of segment, and for a card that is malformed."""
    if kind == "share":
        return _shared([data.get("title"), data.get("content")], [data.get("url")])
    body = data.get("content" if kind == "markdown" else "data")
    if kind not in CARD_TYPES or not body or len(str(body)) > MAX_CARD_CHARACTERS:
        return None
    try:
        if kind == "json":
            return _json_card(json.loads(body, strict=False) if isinstance(body, str) else body)
        return _xml_card(str(body)) if kind == "xml" else _markdown(str(body))
    except (ValueError, RecursionError, ElementTree.ParseError):
        return None


def _json_card(card: object) -> SharedCard | None:
    if not isinstance(card, dict):
        return None
    if card.get("app") == "com.tencent.multimsg":
        return SharedCard("forward", "", "")
    parts = card["meta"].values() if isinstance(card.get("meta"), dict) else ()
    detail = next((part for part in parts if isinstance(part, dict)), {})
    prompt = _TAG.sub("", decoded(card.get("prompt")))
    if card.get("app") == "com.tencent.mannounce":
        return _announcement(detail, prompt)
    words = [prompt, *map(detail.get, ("title", "name", "desc", "summary", "address"))]
    return _shared(words, map(detail.get, ("qqdocurl", "jumpUrl", "url")))


def _announcement(detail: Mapping[str, Any], opening: str) -> SharedCard:
    title, text = (str(detail.get(name) or "") for name in ("title", "text"))
    if str(detail.get("encode")) == "1":
        title, text = _decoded(title), _decoded(text)
    title, text = decoded(title), decoded(text) or opening
    whole = text if title == "群公告" or title in text else f"{title}\n{text}"
    return SharedCard("announcement", opening, whole, str(detail.get("fid") or ""), str(detail.get("gc") or ""))


def _decoded(field: str) -> str:
    """Base64 that was cut may lack its padding, or end within a byte or a character."""
    whole_bytes = field[:-1] if len(field) % 4 == 1 else field
    return base64.b64decode(whole_bytes + "==").decode(errors="ignore")


def _xml_card(body: str) -> SharedCard | None:
    if "<!ENTITY" in body:
        return None
    # QQ leaves the & of a link unescaped.
    root = ElementTree.fromstring(re.sub(r"&(?!(?:amp|lt|gt|quot|apos|#x?\w{1,6});)", "&amp;", body.strip()))
    if root.get("m_resid"):
        return SharedCard("forward", "", "")
    texts = (element.text for element in root.iter() if element.tag in ("title", "summary"))
    return _shared([_TAG.sub("", root.get("brief", "")), *texts], [root.get("url")])


def _markdown(body: str) -> SharedCard:
    def spelt_out(link: re.Match[str]) -> str:
        if link[0].startswith("!"):
            return "[图片]"
        return f"{link[1]} {link[2]} " if link[2].startswith("http") else link[1]

    return SharedCard("card", "", decoded(_MARKDOWN_SIGNS.sub("", _MARKDOWN_LINK.sub(spelt_out, body))))


def _shared(fields: Iterable[object], links: Iterable[object]) -> SharedCard:
    """A card says its title up to three times, and its prompt is often the title cut short."""
    words = list(dict.fromkeys(filter(None, map(decoded, fields))))[:10]
    fullest = [part for part in words if not any(part != other and part.rstrip(".…") in other for other in words)]
    # Not unescaped, which would turn &region= into ®ion=.
    link = next((link for link in links if isinstance(link, str) and re.fullmatch(r"https?://[!-~]+", link)), "")
    return SharedCard("card", words[0] if words else "", f"{'；'.join(fullest or words[:1])} {link}".strip())


def decoded(field: object) -> str:
    """Text that came through QQ's web side, without its HTML entities."""
    if not isinstance(field, str):
        return ""
    return typed(well_formed(re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), field))).strip()
