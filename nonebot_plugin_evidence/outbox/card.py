"""A report or a digest as a PNG, laid out for a phone."""

from __future__ import annotations

import io
import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..memory.workspace import Group
from ..system.deferred import Image, ImageDraw, ImageFont
from .contents import TODOS_SHOWN, Card, Item

# Pillow looks for a bare file name in each system's font folders. The number picks the Simplified Chinese face.
SYSTEM_FONTS = (
    ("msyh.ttc", 0),  # Windows
    ("msyh.ttf", 0),
    ("simhei.ttf", 0),
    ("Hiragino Sans GB.ttc", 0),  # macOS
    ("STHeiti Medium.ttc", 1),
    ("NotoSansCJK-Regular.ttc", 2),  # Linux
    ("NotoSansCJK-VF.ttc", 2),
    ("NotoSansCJKsc-Regular.otf", 0),
    ("NotoSansSC-Regular.otf", 0),
    ("SourceHanSansCN-Regular.otf", 0),
    ("SourceHanSansSC-Regular.otf", 0),
    ("wqy-microhei.ttc", 0),
    ("wqy-zenhei.ttc", 0),
    ("simsun.ttc", 0),
)
_NEEDED = "记忆整理证据变化决定待办过期核对0a#"
_IN_NO_FONT = "\uffff"
_PROBE_SIZE = 24
Box = tuple[float, float, float, float]
_SCALE = 2
_UNBROKEN = re.compile(r"[（「“《(]?(?:[!-~]{1,20}|.)[，。、；：！？）」”》]{0,2}")
WIDTH = 1080
_LEFT, _RIGHT, _PADDING = 40, WIDTH - 40, 40
_TEXT_LEFT = _LEFT + _PADDING + 132
_TEXT_WIDTH = _RIGHT - _PADDING - _TEXT_LEFT
_FUNNEL_TOP, _STAGE, _GAP = 236, 104, 28
_FUNNEL_HEIGHT = 3 * _STAGE + 2 * _PADDING
_HEADING, _LINE, _BYLINE, _LAST_LINE, _FOOTER = 104, 48, 68, 56, 86
_TEXT_SIZE, _SMALL_SIZE = 34, 26
_MAX_LINES = 3

_PAPER, _WHITE, _NIGHT, _HAZE, _MOON = "#f1f2f8", "#ffffff", "#232a5c", "#b4bbea", "#ffd98a"
_INK, _GREY, _RULE = "#20243a", "#70768f", "#eaecf4"
_GREEN, _BLUE, _AMBER = ("#16805a", "#dff5ea"), ("#3b4fc4", "#e5e9ff"), ("#a35f00", "#fff0d2")
_RED, _SLATE = ("#c23648", "#fde5e8"), ("#5c627c", "#eceef5")
_TAG_COLOURS = {"新增": _GREEN, "更新": _BLUE, "完成": _AMBER, "今天": _AMBER, "通知": _AMBER, "逾期": _RED}
_STARS = ((690, 74, 3), (760, 168, 2), (812, 58, 2), (1012, 180, 3), (1030, 52, 2), (612, 128, 2))
log = logging.getLogger(__name__)


class Typeface:
    """One card's use of a font. FreeType's faces must not be shared between threads."""

    def __init__(self, name: str, index: int) -> None:
        self._probe = ImageFont.truetype(name, _PROBE_SIZE, index, layout_engine=ImageFont.Layout.BASIC)
        self._sizes: dict[int, ImageFont.FreeTypeFont] = {}
        self._box = self._pixels(_IN_NO_FONT)
        self._known = {" ": True}

    def at(self, size: int) -> ImageFont.FreeTypeFont:
        if size not in self._sizes:
            self._sizes[size] = self._probe.font_variant(size=size)
        return self._sizes[size]

    def drawable(self, text: str) -> str:
        """The text on one line, without the characters that would come out as boxes."""
        return " ".join("".join(filter(self._has, " ".join(unicodedata.normalize("NFC", text).split()))).split())

    def _has(self, character: str) -> bool:
        if character not in self._known:
            is_visible = unicodedata.category(character)[0] not in "CM"
            self._known[character] = is_visible and self._pixels(character) != self._box
        return self._known[character]

    def _pixels(self, character: str) -> bytes:
        image = Image.new("L", (2 * _PROBE_SIZE, 2 * _PROBE_SIZE))
        ImageDraw.Draw(image).text((0, 0), character, 255, self._probe)
        return image.tobytes()


def find_typeface(configured: Path | None) -> Typeface | None:
    """The configured font, or without one a known system font. None if it cannot write Chinese."""
    for name, index in [(str(configured), 0)] if configured else SYSTEM_FONTS:
        try:
            typeface = Typeface(name, index)
        except OSError:
            continue
        if typeface.drawable(_NEEDED) == _NEEDED:
            return typeface
    return None


class Canvas:
    """Draws in the card's own pixels. Pillow does not smooth shapes, so they are drawn larger and scaled down."""

    def __init__(self, typeface: Typeface, width: int, height: int, colour: str) -> None:
        self._typeface = typeface
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), colour)
        self._draw = ImageDraw.Draw(self._image)

    def box(self, box: Box, colour: str, radius: int = 0) -> None:
        self._draw.rounded_rectangle(_scaled(box), radius * _SCALE, colour)

    def dot(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(_scaled((x - radius, y - radius, x + radius, y + radius)), colour)

    def polygon(self, points: Sequence[tuple[float, float]], colour: str) -> None:
        self._draw.polygon([(x * _SCALE, y * _SCALE) for x, y in points], colour)

    def text(self, x: float, y: float, text: str, size: int, colour: str, align: str = "l", bold: bool = False) -> None:
        """`y` is the middle of the line, and `align` is l, m or r."""
        self._draw.text(
            (x * _SCALE, y * _SCALE),
            self._typeface.drawable(text),
            colour,
            self._typeface.at(size * _SCALE),
            anchor=align + "m",
            stroke_width=int(bold),
        )

    def png(self) -> bytes:
        output = io.BytesIO()
        self._image.reduce(_SCALE).save(output, "PNG")
        return output.getvalue()


def wrap(typeface: Typeface, text: str, size: int, width: int, limit: int) -> list[str]:
    """At most `limit` lines, the last marking any cut. No line starts with a comma or breaks a short Latin word."""
    font, lines = typeface.at(size * _SCALE), [""]
    for piece in _UNBROKEN.findall(typeface.drawable(text)):
        if font.getlength(lines[-1] + piece) > width * _SCALE:
            if len(lines) == limit:
                lines[-1] = lines[-1][:-1] + "…"
                break
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _scaled(box: Box) -> list[float]:
    return [value * _SCALE for value in box]


class _PanelRow(NamedTuple):
    tag: str
    lines: list[str]
    byline: str

    @property
    def height(self) -> int:
        return _LINE * len(self.lines) + _BYLINE


class _Panel(NamedTuple):
    title: str
    colour: str
    total: int
    rows: list[_PanelRow]
    last_line: str

    @property
    def height(self) -> int:
        return _HEADING + sum(row.height for row in self.rows) + (_LAST_LINE if self.last_line else 0) + 8


def image_of(group: Group, card: Card) -> bytes | None:
    """None means that text is to be sent: the group wants no images, or the host cannot draw them. It blocks."""
    if not group.own_settings().card:
        return None
    if not (typeface := find_typeface(group.settings.card_font)):
        log.warning("Group %s gets text instead of a card: set EVIDENCE_CARD_FONT to a Chinese font file.", group.id)
        return None
    return draw_card(card, typeface)


def draw_card(card: Card, typeface: Typeface) -> bytes:
    panels = [
        _panel(typeface, "记忆的变化", _GREEN[0], card.changes, 8, "没有变化"),
        *([_panel(typeface, "最近的决定", _BLUE[0], card.decisions, 3, "")] if card.decisions else []),
        _panel(
            typeface, "接下来" if card.is_digest else "未完成的待办", "#e39a1c", card.todos, TODOS_SHOWN, "眼下没有待办"
        ),
    ]
    if card.is_digest:
        panels = [panel for panel in reversed(panels) if panel.total]
    topics = _panel(typeface, "群里聊了什么", _BLUE[0], card.topics, 12, "")
    if card.topics_note:
        topics = topics._replace(last_line=wrap(typeface, card.topics_note, 28, _TEXT_WIDTH, 1)[0])
    lead = topics.height + _GAP if card.topics or card.topics_note else 0
    top = _FUNNEL_TOP + lead + (0 if card.is_digest else _FUNNEL_HEIGHT + _GAP)
    canvas = Canvas(typeface, WIDTH, top + sum(panel.height + _GAP for panel in panels) + _FOOTER, _PAPER)
    _draw_header(canvas, card)
    if lead:
        _draw_panel(canvas, topics, _FUNNEL_TOP)
    if not card.is_digest:
        _draw_funnel(canvas, card, _FUNNEL_TOP + lead)
    for panel in panels:
        _draw_panel(canvas, panel, top)
        top += panel.height + _GAP
    canvas.text(WIDTH / 2, top + 30, "每条记忆都能查到原话，也都能撤销", _SMALL_SIZE, _GREY, "m")
    return canvas.png()


def _panel(typeface: Typeface, title: str, colour: str, items: Sequence[Item], limit: int, empty: str) -> _Panel:
    rows = []
    for item in items[:limit]:
        who = wrap(typeface, item.who, _SMALL_SIZE, _TEXT_WIDTH // 2, 1)[0]
        parts = (f"#{item.number}", item.when, f"来自{who}") if item.number else (item.when, who)
        byline = " · ".join(filter(None, (*parts, item.note)))
        rows.append(_PanelRow(item.tag, wrap(typeface, item.text, _TEXT_SIZE, _TEXT_WIDTH, _MAX_LINES), byline))
    rest = f"还有 {len(items) - limit} 条没有列出" if len(items) > limit else ""
    return _Panel(title, colour, len(items), rows, rest if items else empty)


def _draw_header(canvas: Canvas, card: Card) -> None:
    canvas.box((0, 0, WIDTH, _FUNNEL_TOP + 110), _NIGHT)
    canvas.dot(924, 118, 56, _MOON)
    canvas.dot(898, 100, 50, _NIGHT)
    for x, y, radius in _STARS:
        canvas.dot(x, y, radius, _HAZE)
    canvas.text(_LEFT + _PADDING, 98, card.title, 66, _WHITE, bold=True)
    canvas.text(_LEFT + _PADDING, 172, card.period, 30, _HAZE)


def _draw_funnel(canvas: Canvas, card: Card, upper: int) -> None:
    """The shape is fixed, since to scale its last stage would be a hairline."""
    canvas.box((_LEFT, upper, _RIGHT, upper + _FUNNEL_HEIGHT), _WHITE, 28)
    kept = f"占消息的 {card.kept / card.scanned:.1%}" if card.scanned else "没有新消息"
    checked = f"另有 {card.refused} 处没通过核对" if card.refused else "都核对过原话" if card.applied else "证据不足"
    stages = (
        (card.scanned, "群消息", "先在本地筛一遍", "#3b4fc4"),
        (card.kept, "值得细看", kept, "#2a86b8"),
        (card.applied, "记忆改动", checked, "#1a9a6c"),
    )
    middle = _LEFT + _PADDING + 270
    for index, (count, unit, remark, colour) in enumerate(stages):
        top, half = upper + _PADDING + index * _STAGE + 4, 270 - 62 * index
        bottom, narrower, centre = top + _STAGE - 8, half - 57, top + _STAGE / 2 - 4
        corners = [(middle - half, top), (middle + half, top), (middle + narrower, bottom), (middle - narrower, bottom)]
        canvas.polygon(corners, colour)
        canvas.text(middle, centre, f"{count:,}", 50, _WHITE, "m", bold=True)
        canvas.box((middle + half - 8, centre - 1, middle + 292, centre + 1), _RULE)
        canvas.text(middle + 312, centre - 20, unit, 34, _INK, bold=True)
        canvas.text(middle + 312, centre + 24, remark, _SMALL_SIZE, _GREY)


def _draw_panel(canvas: Canvas, panel: _Panel, top: int) -> None:
    left, right = _LEFT + _PADDING, _RIGHT - _PADDING
    canvas.box((_LEFT, top, _RIGHT, top + panel.height), _WHITE, 28)
    canvas.box((left, top + 38, left + 8, top + 72), panel.colour, 4)
    canvas.text(left + 26, top + 55, panel.title, 36, _INK, bold=True)
    canvas.text(right, top + 55, f"{panel.total} 条" if panel.total else "", 28, _GREY, "r")
    top += _HEADING
    for row in panel.rows:
        ink, fill = _TAG_COLOURS.get(row.tag, _SLATE)
        canvas.box((left, top - 4, right, top - 3), _RULE)
        canvas.box((left, top + 16, left + 108, top + 60), fill, 22)
        canvas.text(left + 54, top + 38, row.tag, _SMALL_SIZE, ink, "m")
        for index, line in enumerate(row.lines):
            canvas.text(_TEXT_LEFT, top + 38 + index * _LINE, line, _TEXT_SIZE, _INK)
        canvas.text(_TEXT_LEFT, top + 34 + len(row.lines) * _LINE, row.byline, _SMALL_SIZE, _GREY)
        top += row.height
    canvas.text(WIDTH / 2, top + 20, panel.last_line, 28, _GREY, "m")
