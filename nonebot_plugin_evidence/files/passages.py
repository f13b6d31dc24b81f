"""Cut an extracted text into what a search returns: a few sentences or one table row, with its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, zip_longest

from msgspec import Struct

from ..language.markup import typed
from ..language.text import tokens
from .column_secrets import LONGEST_HEADING
from .places import PARAGRAPHS, Line, Place, lines_at
from .tables import HEADING, Row, rows_of

MODEL_SUMMARY = "模型摘要"
_TOKENS, _ROW_CHARACTERS = 90, 400
_CONTEXT = 100
_CAPTION = re.compile(r"[^。，；：]{2,40}：?")
_FULL_LINE = 28
# Up to a sentence's end, or else a pause, or else anywhere but within a word, a key or a link.
_PIECE = re.compile(r".{1,140}?(?:[。！？；]+|[.!?;] |$)|.{40,140}[，、, ]|.{1,140}[!-~]{0,2000}", re.DOTALL)
_KEY_BLOCK = re.compile(r"-----(BEGIN|END) [A-Z ]{1,40}-----")


class Passage(Struct, array_like=True, gc=False):
    place: str
    title: str
    """The heading or the table's title that it stands under."""
    text: str = ""
    cells: list[tuple[str, str]] = []
    """For a row, in place of the text: each heading and value."""
    before: str = ""
    after: str = ""
    """The words on either side, which may be what shows that it holds a secret."""

    @property
    def words(self) -> str:
        return self.text or "；".join(f"{heading}：{value}" if heading else value for heading, value in self.cells)


def cut(text: str, places: Sequence[Place] | None, parser: str) -> Iterator[Passage]:
    lines = list(_without_keys(lines_at(typed(text), places)))
    passages = _passages(rows_of(lines, parser), parser)
    if not (last := next(passages, None)):
        return
    for passage in passages:
        if last.text or passage.text or last.place == passage.place:
            last.after, passage.before = passage.words[:_CONTEXT], f"{last.before}\n{last.words}"[-_CONTEXT:]
        yield last
        last = passage
    yield last


def _without_keys(lines: Iterable[Line]) -> Iterator[Line]:
    """A private key runs on for more lines than a passage sees around it."""
    is_inside = False
    for line in lines:
        if edges := _KEY_BLOCK.findall(line.text):
            is_inside = edges[-1] == "BEGIN"
            yield line._replace(text="[密钥]") if edges == ["BEGIN"] else line
        elif not (is_inside and re.fullmatch(r"[\w+/=]+|[\w-]+: \S+", line.text.strip(), re.ASCII)):
            is_inside = False
            yield line


def _passages(rows: Iterable[Row], parser: str) -> Iterator[Passage]:
    heading = caption = ""
    table = _Table(Row(Line("", "", 0)), "")
    for is_prose, run in groupby(rows, lambda row: not row.cells):
        if is_prose:
            lines = [row.line for row in run]
            for found, section in _sections(lines, parser):
                heading = found or ("" if parser == "pptx" else heading)
                captions = [line.text for line in section[-3:] if _CAPTION.fullmatch(line.text)]
                caption = captions[-1] if captions else heading
                yield from _of_prose(section, heading)
            continue
        for row in run:
            if row.is_header and row.headings != table.header.headings:
                yield from table.leftover()
                table = _Table(row, caption)
            elif not row.is_header:
                table.unused -= {column for column, cell in enumerate(row.cells) if cell}
                yield from _of_row(row, table.title if row.headings else heading)
    yield from table.leftover()


class _Table:
    def __init__(self, header: Row, title: str) -> None:
        self.header, self.title = header, title
        self.unused = {column for column, cell in enumerate(header.cells) if cell}

    def leftover(self) -> Iterable[Passage]:
        """The header itself, if it has a column that no row carries."""
        return _of_row(Row(self.header.line, self.header.cells), self.title) if self.unused else ()


def _sections(lines: Sequence[Line], parser: str) -> Iterator[tuple[str, list[Line]]]:
    """The lines of one page under one heading, and that heading if it is among them."""
    heading, section = "", list[Line]()
    for line in lines:
        is_comment = parser == "text" and line.text.startswith("#")
        found = None if is_comment else HEADING.fullmatch(line.text)
        if section and (found or line.part != section[-1].part or (line.number and not section[-1].number)):
            yield heading, _paragraphs(section) if parser == "pdf" else section
            heading, section = "", []
        heading = found[1].strip() if found else heading
        section.append(line._replace(text=heading) if found else line)
    yield heading, _paragraphs(section) if parser == "pdf" else section


def _place(first: Line, last: Line) -> str:
    numbers = str(first.number) if first.number == last.number else f"{first.number}-{last.number}"
    return f"{first.part}第{numbers}{'段' if first.part == PARAGRAPHS else '行'}" if first.number else first.part


def _of_prose(lines: Sequence[Line], heading: str) -> Iterator[Passage]:
    text, size, first, last = "", 0.0, lines[0], lines[0]
    for line in lines:
        for number, piece in enumerate(_PIECE.findall(line.text.strip())):
            cost = tokens(piece)
            # A new paragraph starts a passage, unless what came before is too short to stand alone.
            if text and size + cost > (_TOKENS if number else _TOKENS * 2 / 3) and (number or size > _TOKENS / 5):
                yield Passage(_place(first, last), heading, text)
                text, size, first = "", 0, line
            text += piece if number or not text else "\n" + piece
            size, last = size + cost, line
    if text:
        yield Passage(_place(first, last), heading, text)


def _paragraphs(lines: Sequence[Line]) -> list[Line]:
    """A PDF breaks its lines at the margin, even within a word or a number."""
    paragraphs, pieces = [], list[str]()
    for line, following in zip_longest(lines, lines[1:]):
        pieces.append(text := line.text.strip())
        if not following or len(text) < _FULL_LINE or text[-1] in "。！？；：.!?:":
            paragraphs.append(line._replace(text="".join(pieces)))
            pieces = []
        elif (joint := text[-1] + following.text.lstrip()[:1]).isascii() and not joint.isdecimal():
            pieces.append(" ")
    return paragraphs


def _of_row(row: Row, title: str) -> Iterator[Passage]:
    """A very long row is several passages, each of which opens with the cells that say whose row it is."""
    place, unplaced = _place(row.line, row.line), _filled_only_past(row)
    pairs = [
        (unplaced or heading[: 2 * LONGEST_HEADING], piece)
        for heading, cell in zip(chain(row.headings, [""] * len(row.cells)), row.cells, strict=False)
        for piece in ([cell] if len(cell) <= _ROW_CHARACTERS else _PIECE.findall(cell))
        if piece
    ]
    opening = [pair for pair in pairs[:2] if len(pair[1]) <= LONGEST_HEADING]
    cells: list[tuple[str, str]] = []
    size = 0
    for heading, value in pairs:
        if size > _ROW_CHARACTERS:
            yield Passage(place, title, cells=cells)
            cells, size = [*opening], 0
        cells.append((heading, value))
        size += len(heading) + len(value)
    yield Passage(place, title, cells=cells)


def _filled_only_past(row: Row) -> str:
    """All the headings, for a row whose columns are unknown."""
    is_unplaced = len(row.cells) == len(row.headings) + 1 and not any(row.cells[:-1])
    return "/".join(row.headings)[: 4 * LONGEST_HEADING] if is_unplaced else ""
