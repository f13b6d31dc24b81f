"""A packet's folder under `runs/`: what the model saw, and what came of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from ..journal.clocks import DAY
from ..journal.marks import EVERYONE, Marks, TakenBack
from ..journal.records import time_of
from ..language.kinds import FactKind
from ..language.text import Masked, stamp
from ..memory.profiles import before_and_after, diff_between
from ..memory.runs import PacketRun
from ..memory.store import Reader
from ..memory.workspace import Group
from ..packet.render import FILE_HEADING, RowSource, row_line, source_map
from ..packet.rows import Packet
from ..system.disk import JsonFile, replace_file
from .notes import note_of

PACKET, SOURCE_MAP, DROPPED, DIFF, NOTE = "packet.txt", "source-map.jsonl", "dropped.json", "profile.diff", "note.md"
LAYOUT = "packet.json"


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


def folder_of(group: Group, name: str) -> Path:
    return group.folder / "runs" / name


def fresh_name(group: Group, now: int, reader: Reader | None = None) -> str:
    """Names sort in the order the packets were made."""
    base = stamp(now, group.settings.zone, "%Y%m%d-%H%M%S")
    with nullcontext(reader) if reader else group.store.reading() as stored:
        taken = {packet.name for packet in stored.packets(started_at=now)}
    names = (f"{base}-{number:04d}" if number > 1 else base for number in count(1))
    return next(name for name in names if name not in taken and not folder_of(group, name).exists())


def write_packet(group: Group, name: str, packet: Packet, layout: Layout) -> None:
    """The caller holds the journal's lock, so that an erasure sees these files or precedes them."""
    folder = folder_of(group, name)
    folder.mkdir(parents=True)
    dropped = defaultdict(list)
    for record, reason in (packet.tally.fates or {}).items():
        dropped[reason].append(record)
    replace_file(folder / SOURCE_MAP, b"".join(source_map(packet)))
    replace_file(folder / DROPPED, msgspec.json.encode(dropped))
    replace_file(folder / LAYOUT, msgspec.json.encode(layout))
    replace_file(folder / PACKET, packet.text.encode())


def read_layout(group: Group, packet: PacketRun, marks: Marks, erased: Collection[str]) -> Layout:
    """Without the rows of `erased` members, or that were taken back. Empty once the packet has expired."""
    folder = folder_of(group, packet.name)
    with group.journal.locked():
        if not (folder / PACKET).exists():
            return Layout()
        aliases = set(map(group.journal.live_roster().alias_of, erased))
        layout = JsonFile(
            folder / LAYOUT, Layout, lambda: read_first_release((folder / PACKET).read_text("utf-8"))
        ).read()
    shown = (row for row in layout.rows if row.alias not in aliases)
    return Layout(layout.header, [row for row in shown if _stands(packet.details.rows[row.number - 1], marks)])


def _stands(records: list[str], marks: Marks) -> bool:
    return not any(marks.takes_back(record) or time_of(record) <= marks.erased.get(EVERYONE, -1) for record in records)


def drop_rows(group: Group, packet: PacketRun, gone: TakenBack) -> None:
    folder = folder_of(group, packet.name)
    with group.journal.locked():
        if (layout := read_layout(group, packet, gone.marks, gone.erased)).header:
            replace_file(folder / LAYOUT, msgspec.json.encode(layout))
            replace_file(folder / PACKET, layout.text.encode())
        else:
            (folder / LAYOUT).unlink(missing_ok=True)
        if (folder / SOURCE_MAP).exists():
            sources = msgspec.json.Decoder(RowSource).decode_lines((folder / SOURCE_MAP).read_bytes())
            kept = [s for s in sources if s.user not in gone.erased and _stands(s.records, gone.marks)]
            replace_file(folder / SOURCE_MAP, msgspec.json.Encoder().encode_lines(kept))


def expire(group: Group, now: int) -> None:
    """The folders are listed, since a run that died has no row. Only those that still hold a file are looked up."""
    packet_days, map_days, zone = group.settings.packet_days, group.settings.source_map_days, group.settings.zone
    for name, days in {PACKET: packet_days, LAYOUT: packet_days, SOURCE_MAP: map_days, DROPPED: map_days}.items():
        paths, oldest = list(group.folder.glob(f"runs/*/{name}")), stamp(max(now - days * DAY, DAY), zone, "%Y%m%d")
        with group.store.reading() as reader:
            packets = [packet for path in paths for packet in reader.packets(name=path.parent.name)]
        started = {packet.name: stamp(max(packet.started_at, DAY), zone, "%Y%m%d") for packet in packets}
        with group.journal.locked():
            for path in paths:
                if started.get(path.parent.name, path.parent.name) < oldest:
                    path.unlink(missing_ok=True)


def render(group: Group, name: str) -> str:
    """Write the diff and the note from what the database holds. Returns the diff."""
    # The connection comes first: waiting for one must not hold up recording, or a writer that needs the journal.
    with group.store.reading() as reader, group.journal.locked():
        packets = reader.packets(name=name)
        if not packets:
            return ""
        roster, changes = group.journal.roster().unmarked(), reader.changes("packet", [name])
        diff = diff_between(*before_and_after(reader, changes), roster)
        folder = folder_of(group, name)
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(folder / DIFF, diff.encode())
        replace_file(folder / NOTE, note_of(packets[0], changes, roster, group.settings.zone).encode())
    with group.store.writing() as transaction:
        if transaction.packets(name=name) == packets:
            transaction.save_packet(msgspec.structs.replace(packets[0], rendered=True))
    return diff


def render_again(group: Group, names: Iterable[str]) -> None:
    for name in names:
        if (folder_of(group, name) / NOTE).exists():
            render(group, name)
    render_pending(group)


def render_pending(group: Group) -> None:
    with group.store.reading() as reader:
        pending = [packet.name for packet in reader.packets(rendered=False) if packet.status != "started"]
    for name in pending:
        render(group, name)
