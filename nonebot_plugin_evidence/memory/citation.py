"""The guards that need only the packet: does a proposal's evidence exist, and does it say that?"""

import re
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from ..packet import cues
from ..packet.dates import ANNOTATION, dates_in
from ..packet.mask import ALIAS, Masker
from ..packet.render import stamp
from ..packet.rows import JOINER, Packet, Part, Row
from ..packet.voice import orders_the_bot, own_words
from ..text import tokens
from . import support
from .facts import GROUP, Evidence, Fact
from .proposals import Proposal
from .support import comparable

MAX_FACT_TOKENS = 150
_SUBSTANTIAL_TOKENS = 3
_ACCEPTS = re.compile(r"[我俺咱]|本人|收到|没问题|^(?:〈[^〉]*〉\s*)*(?:好|行|可以|ok)|\b(?:i|my|me|sure|will do)\b")
_ABOUT_ANOTHER = re.compile(r"^(?:〈|[你您他她]|(?:you|he|she|they)\b)")
_SOMEONE_CLOSE = re.compile(
    r"(?:我的?|my )(室友|舍友|朋友|同事|同学|老[婆公板师]|对象|[男女]朋友|儿子|女儿|[爸妈哥姐弟妹]|friend|roommate|wife|husband|mom|dad|boss)"
)


class Refused(Exception):
    def __init__(self, guard: str, reason: str) -> None:
        super().__init__(reason)
        self.guard = guard


@dataclass(frozen=True)
class Citation:
    """A proposal's rows, and the messages among them that hold its quote."""

    rows: list[Row]
    row: Row
    parts: list[Part]
    quote: str
    zone: ZoneInfo

    @property
    def user(self) -> str:
        return self.row.user

    @property
    def said_at(self) -> int:
        return self.parts[-1].record.time

    @property
    def day(self) -> date:
        return datetime.fromtimestamp(self.said_at, self.zone).date()

    @property
    def source(self) -> str:
        return "\n".join(row.text for row in self.rows)

    def days(self) -> set[date]:
        """Every date that the rows name, and the days on which they were said."""
        found = set()
        for part in (part for row in self.rows for part in row.parts):
            day = datetime.fromtimestamp(part.record.time, self.zone).date()
            found |= {day, *support.days_in(ANNOTATION.sub("", part.text), day)}
        return found


def cite(proposal: Proposal, subject: str, packet: Packet, zone: ZoneInfo) -> Citation:
    if not proposal.lines or not all(1 <= line <= len(packet.rows) for line in proposal.lines):
        raise Refused("rows", "引用的行不存在")
    rows = [packet.rows[line - 1] for line in sorted(set(proposal.lines))]
    pieces = [piece for piece in map(comparable, re.split(r"…+|\.{3,}", proposal.quote)) if piece]
    holders = [(row, parts) for row in rows if (parts := _quoted_parts(row, pieces))]
    if not holders:
        raise Refused("quote", "引文不在所引的行里，或者太短")
    row, parts = max(holders, key=lambda held: (held[0].user == subject, held[0].number))
    return Citation(rows, row, parts, proposal.quote, zone)


def _quoted_parts(row: Row, pieces: list[str]) -> list[Part]:
    texts = [comparable(part.text) for part in row.parts]
    owners = [index for index, text in enumerate(texts) for _ in text]
    whole, at, touched = "".join(texts), 0, set()
    for piece in pieces:
        if (at := whole.find(piece, at)) < 0:
            return []
        touched.update(owners[at : at + len(piece)])
        at += len(piece)
    size = max(map(tokens, pieces), default=0)
    is_most = size >= 1.5 and size * 2 >= sum(tokens(texts[index]) for index in touched)
    return [row.parts[index] for index in sorted(touched)] if size >= _SUBSTANTIAL_TOKENS or is_most else []


def check_voice(proposal: Proposal, subject: str, citation: Citation) -> None:
    """Only a member's own words change their profile."""
    said = cues.folded(JOINER.join(part.text for part in citation.parts))
    if orders_the_bot(cues.folded(citation.row.text)):
        raise Refused("order", "这是在给机器人下指令，不算证据")
    if subject == GROUP:
        if proposal.kind in ("偏好", "背景") and ALIAS.search(proposal.text):
            raise Refused("speaker", "成员的个人情况不能记在群名下")
        return
    if citation.user != subject:
        raise Refused("speaker", "不是本人说的")
    if citation.parts[0].record.file and proposal.kind != "文件":
        raise Refused("speaker", "文件名不是本人的陈述")
    own = own_words(cues.folded(citation.row.text))
    quoted_is_own = comparable(citation.quote) in comparable(own)
    if "¦" in own and not quoted_is_own and support.share_supported(proposal.text, own) < 0.6:
        raise Refused("hearsay", "是转述或引用，不是本人的话")
    if citation.parts[0].record.reply_to:
        said = re.sub(r"^(?:〈[^〉]*〉\s*)+", "", said)
    said = said.replace("〈机器人〉", "").strip()
    if proposal.op not in ("add", "update"):
        return
    is_handed_out = proposal.kind == "待办" and re.search("[〈你]", said)
    relative = _SOMEONE_CLOSE.match(said)
    drops_the_relative = (
        relative and relative[1] not in cues.folded(proposal.text) and not _ACCEPTS.search(said, relative.end())
    )
    if drops_the_relative or ((is_handed_out or _ABOUT_ANOTHER.match(said)) and not _ACCEPTS.search(said)):
        raise Refused("speaker", "说的是别人，不是本人")


def checked_text(proposal: Proposal, citation: Citation, old_text: str, masker: Masker) -> str:
    """The text to store, still masked, with absolute dates. `old_text` is the fact being updated."""
    # The round trip hides any secret that the model made up, and spells every member as an alias.
    text: str = masker.mask(masker.unmask(proposal.text))
    if not comparable(text) or tokens(text) > MAX_FACT_TOKENS:
        raise Refused("text", "内容为空或者太长")
    if orders_the_bot(cues.folded(text)):
        raise Refused("order", "内容是一条指令")
    source = f"{citation.source}\n{old_text}"
    speakers = {masker.alias(row.user) for row in citation.rows}
    for reference in re.findall("〈[^〉]*〉|用户·[A-Z]+", text):
        if reference[1:-1] not in speakers and reference not in source:
            raise Refused("member", "提到的成员不在所引的行里")
    if support.unsupported_link(text, source):
        raise Refused("link", "有链接不在所引的行里")
    if not support.is_borne_out(text, citation.source, old_text):
        raise Refused("support", "内容和所引的话对不上")
    if support.flips_meaning(text, citation.row.text):
        raise Refused("support", "内容和原话的意思相反")
    days = citation.days() | support.days_in(old_text, citation.day)
    text = _absolute(text, citation, days)
    times = " ".join(stamp(row.parts[0].record.time, citation.zone, "%m-%d %H:%M") for row in citation.rows)
    cites_its_time = any(clock in text for clock in times.split()[1::2])
    if support.unsupported_number(text, f"{source} {times}" if cites_its_time else source, citation.day, days):
        raise Refused("number", "有数字或日期不在所引的行里")
    return text


def _absolute(text: str, citation: Citation, days: set[date]) -> str:
    """明天 and 明天(05-25) become 2026-05-25. A weekday without a date stays, since it may be a habit."""
    for dated in reversed(dates_in(text, citation.day)):
        if not dated.relative:
            continue
        word, annotation = text[dated.start : dated.end], ANNOTATION.match(text, dated.end)
        given = re.search(re.escape(word) + f"({ANNOTATION.pattern})", citation.source)
        written = annotation[0] if annotation else given[1] if given else ""
        day = next((d for d in sorted(days) if written and d.isoformat().endswith(written[1:-1])), dated.day)
        if day not in days and word in citation.source:
            continue
        part_of_day = {"早": "早上", "晚": "晚上"}.get(word[-1], "")
        rest = text[annotation.end() if annotation else dated.end :]
        text = f"{text[: dated.start]} {day} {part_of_day}{rest}"
    return re.sub(r" (?=[，。；、）])|(?<=[，。；、（：]) ", "", " ".join(text.split()))


def checked_due(proposal: Proposal, citation: Citation, old: Fact | None) -> str:
    """A date that the rows do not give is ignored. A to-do whose words name one day gets it."""
    if proposal.kind not in ("待办", "决策"):
        return ""
    given = {dated.day for dated in dates_in(proposal.due, citation.day)} & citation.days()
    if given:
        return min(given).isoformat()
    if old and proposal.due == old.due:
        return old.due
    words = ANNOTATION.sub("", " ".join(part.text for part in citation.parts))
    named = {dated.day for dated in dates_in(words, citation.day) if dated.relative and dated.day >= citation.day}
    if len(named) == 1 and proposal.kind == "待办":
        return named.pop().isoformat()
    return old.due if old else ""


def evidence_for(text: str, citation: Citation, masker: Masker) -> tuple[Evidence, ...]:
    """The quoted messages, and the other cited ones that the text draws on."""
    together = support.share_supported(text, citation.source)
    found = []
    for row in citation.rows:
        for part in row.parts:
            authorises, share = part in citation.parts, support.share_supported(text, part.text)
            if authorises or share or (len(row.parts) == 1 and row is not citation.row):
                stands = share >= 0.8 * together and (share > 0 or citation.parts == [part])
                found.append(
                    Evidence(
                        record=part.record.id,
                        member=row.user,
                        said_at=part.record.time,
                        quote=masker.unmask(part.text),
                        line=row.number,
                        authorises=authorises,
                        suffices=stands and row.user == citation.user,
                    )
                )
    return tuple(found)
