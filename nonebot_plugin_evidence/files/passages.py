"""Cut an extracted text into what a search returns: a few sentences or one table row, with its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

from msgspec import Struct

from ..language.markup import typed
from ..language.text import tokens, without_radicals
from .headers import LONGEST_HEADING, TableRow, shape_of
from .places import PARAGRAPHS, FileLine, FilePlace, lines_at
from .tables import PAGE_NUMBER, rows_of

MODEL_SUMMARY = "模型摘要"
_TOKENS, _ROW_CHARACTERS = 90, 400
_CONTEXT = 100
# # 安排, 第三章 考核, 二、报名方式, 表2 值班表
HEADING = re.compile(r"(?:#{1,6} +|(?=第.{1,3}[章节部]|[一二三四五六七八九十]+、|附?[表件] ?\d))([^。\t]{1,60})")
_CAPTION = re.compile(r"[^。，；：\t]{2,40}：?")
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
    labels: list[str] = []
    """For each cell, a heading that is too doubtful to show, but not to mask by."""
    line: int = 0
    """How many lines of the extracted text come before."""

    @property
    def words(self) -> str:
        return self.text or "；".join(f"{heading}：{value}" if heading else value for heading, value in self.cells)


def cut(text: str, places: Sequence[FilePlace] | None, parser: str) -> Iterator[Passage]:
    lines = list(_without_keys(lines_at(without_radicals(typed(text)), places)))
    passages = _passages(rows_of(lines, parser), parser)
    if not (last := next(passages, None)):
        return
    for passage in passages:
        if last.text or passage.text or last.place == passage.place:
            last.after, passage.before = passage.words[:_CONTEXT], f"{last.before}\n{last.words}"[-_CONTEXT:]
        yield last
        last = passage
    yield last


def _without_keys(lines: Iterable[FileLine]) -> Iterator[FileLine]:
    """A private key runs on for more lines than a passage sees around it."""
    is_inside = False
    for line in lines:
        if edges := _KEY_BLOCK.findall(line.text):
            is_inside = edges[-1] == "BEGIN"
            yield line._replace(text="[密钥]") if edges == ["BEGIN"] else line
        elif not (is_inside and re.fullmatch(r"[\w+/=]+|[\w-]+: \S+", line.text.strip(), re.ASCII)):
            is_inside = False
            yield line


def _passages(rows: Iterable[TableRow], parser: str) -> Iterator[Passage]:
    heading = caption = title = ""
    header, unused = None, set[int]()
    for is_prose, run in groupby(rows, lambda row: not row.cells):
        if is_prose:
            for found, section in _sections([row.line for row in run if row.line.text], parser):
                heading = found or ("" if parser == "pptx" else heading)
                captions = [line.text for line in section[-3:] if _is_caption(line.text)]
                caption = captions[-1] if captions else found
                yield from _of_prose(section, heading)
            continue
        for index, row in enumerate(run):
            caption = "" if index and row.line.place.row == 1 else caption  # That was the last table's.
            if row.is_header and not (header and row.headings == header.headings):
                # A header is a passage itself if it has a column that no row carries, unless it is only an upper level.
                is_lower = bool(header and row.line.place.start == header.line.place.start + 1 and not caption)
                yield from _of_row(header._replace(headings=()), title) if header and unused and not is_lower else ()
                title = title if is_lower else caption or heading
                header, unused = row, {column for column, name in enumerate(row.headings) if name}
            elif caption and (shape_of(caption) == shape_of(title) or (row.is_header and "续" not in caption)):
                title = caption  # 二班课表 after 一班课表
            if not row.is_header:
                unused -= {column for column, cell in enumerate(row.cells) if cell and row.headings}
                yield from _of_row(row, title if row.headings else caption or heading)
            caption = caption if not (row.is_header or row.headings) else ""
    yield from _of_row(header._replace(headings=()), title) if header and unused else ()


def _is_caption(text: str) -> bool:
    return bool(_CAPTION.fullmatch(text)) and not PAGE_NUMBER.search(text)


def _sections(lines: Sequence[FileLine], parser: str) -> Iterator[tuple[str, list[FileLine]]]:
    """The lines of one page under one heading, and that heading if it is among them."""
    heading, section = "", list[FileLine]()
    for line in lines:
        is_comment = parser == "text" and line.text.startswith("#")
        found = None if is_comment else HEADING.fullmatch(line.text)
        if section and (found or _begins_part(line.place, section[-1].place)):
            yield heading, _paragraphs(section) if parser == "pdf" else section
            heading, section = "", []
        heading = found[1].strip() if found else heading
        section.append(line._replace(text=heading) if found else line)
    if section:
        yield heading, _paragraphs(section) if parser == "pdf" else section


def _begins_part(place: FilePlace, last: FilePlace) -> bool:
    return place.part != last.part or bool(place.number) != bool(last.number)


def _place(first: FilePlace, last: FilePlace) -> str:
    numbers = str(first.number) if first.number == last.number else f"{first.number}-{last.number}"
    return f"{first.part}第{numbers}{'段' if first.part == PARAGRAPHS else '行'}" if first.number else first.part


def _of_prose(lines: Sequence[FileLine], heading: str) -> Iterator[Passage]:
    text, size, first, last = "", 0.0, lines[0].place, lines[0].place
    for line in lines:
        for number, piece in enumerate(_PIECE.findall(line.text.strip())):
            cost = tokens(piece)
            # A new paragraph starts a passage, unless what came before is too short to stand alone.
            if text and size + cost > (_TOKENS if number else _TOKENS * 2 / 3) and (number or size > _TOKENS / 5):
                yield Passage(_place(first, last), heading, text, line=first.start)
                text, size, first = "", 0, line.place
            text += piece if number or not text else "\n" + piece
            size, last = size + cost, line.place
    if text:
        yield Passage(_place(first, last), heading, text, line=first.start)


def _paragraphs(lines: Sequence[FileLine]) -> list[FileLine]:
    """A PDF breaks its lines at the margin, even within a word or a number."""
    paragraphs, pieces, place = [], list[str](), lines[0].place
    for line, following in zip_longest(lines, lines[1:]):
        place = place if pieces else line.place
        pieces.append(text := line.text.strip())
        if not following or len(text) < _FULL_LINE or text[-1] in "。！？；：.!?:":
            paragraphs.append(FileLine("".join(pieces), place))
            pieces = []
        elif (joint := text[-1] + following.text.lstrip()[:1]).isascii() and not joint.isdecimal():
            pieces.append(" ")
    return paragraphs


def _of_row(row: TableRow, title: str) -> Iterator[Passage]:
    """A very long row is several passages, each of which opens with the cells that say whose row it is."""
    values = [
        (heading[: 2 * LONGEST_HEADING], piece, label)
        for cell, heading, label in zip_longest(row.cells, row.headings, row.labels, fillvalue="")
        for piece in ([cell] if len(cell) <= _ROW_CHARACTERS else _PIECE.findall(cell))
        if piece
    ]
    groups: list[list[tuple[str, str, str]]] = [[]]
    size = 0
    for value in values:
        if size > _ROW_CHARACTERS:
            groups.append([opening for opening in values[:2] if len(opening[1]) <= LONGEST_HEADING])
            size = 0
        groups[-1].append(value)
        size += len(value[0]) + len(value[1])
    place = row.line.place
    for group in groups:
        labels = [label for _, _, label in group if row.labels]
        yield Passage(
            _place(place, place), title, cells=[value[:2] for value in group], labels=labels, line=place.start
        )
