"""A packet as it was shown, in fields, so that rows can be taken out and the text written again."""

from msgspec import Struct

from ..language.kinds import FactKind
from ..language.text import Masked
from ..packet.render import FILE_HEADING, row_line


class ShownRow(Struct):
    number: int
    kind: str
    time: str
    alias: str
    text: Masked
    reason: str
    file: str = ""
    """For an upload, its line in the file table."""

    @property
    def line(self) -> str:
        return row_line(self.number, self.kind, self.time, self.alias, self.text, self.reason)


class Layout(Struct):
    header: str = ""
    rows: list[ShownRow] = []

    @property
    def text(self) -> str:
        body, files = "".join(row.line for row in self.rows), "".join(row.file for row in self.rows)
        return self.header + (body and "\n" + body) + (files and FILE_HEADING + files)


def read_first_release(text: str) -> Layout:
    """Release 0.1.0 kept only the text. No field of it holds a bar or a line break."""
    head, _, table = text.partition(FILE_HEADING)
    header, blank_line, body = head.partition("\n\n")
    layout, files = Layout(header + blank_line[:1]), iter(table.splitlines(keepends=True))
    for number, kind, time, alias, *said, reason in (line.split(" | ") for line in body.splitlines() if " | " in line):
        file = next(files, "") if kind == FactKind.FILE else ""
        layout.rows.append(ShownRow(int(number), kind, time, alias, Masked(" | ".join(said)), reason, file))
    return layout
