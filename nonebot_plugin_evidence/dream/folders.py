"""A packet's folder under `runs/`: what the model saw, and what came of it."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from pathlib import Path

import msgspec

from ..disk import replace_file
from ..journal.marks import EVERYONE, Marks
from ..journal.records import time_of
from ..language.text import stamp
from ..memory.profiles import diff_of
from ..memory.runs import PacketRun
from ..packet.render import FILE_HEADING, source_map
from ..packet.rows import Packet
from ..workspace import Group
from .notes import note_of

PACKET, SOURCE_MAP, DROPPED, DIFF, NOTE = "packet.txt", "source-map.jsonl", "dropped.json", "profile.diff", "note.md"
_ROW = re.compile(r"(\d+) \| (\S+) \| [^|]+ \| (\S+) \| ")


def folder_of(group: Group, name: str) -> Path:
    return group.folder / "runs" / name


def fresh_name(group: Group, now: int) -> str:
    """Names sort in the order the packets were made."""
    base = stamp(now, group.settings.zone, "%Y%m%d-%H%M%S")
    with group.store.reading() as reader:
        taken = {packet.name for packet in reader.packets(started_at=now)}
    names = (f"{base}-{number:04d}" if number > 1 else base for number in count(1))
    return next(name for name in names if name not in taken and not folder_of(group, name).exists())


def write_packet(group: Group, name: str, packet: Packet) -> None:
    """The caller holds the journal's lock, so that an erasure sees these files or precedes them."""
    folder = folder_of(group, name)
    folder.mkdir(parents=True)
    dropped = defaultdict(list)
    for record, reason in (packet.tally.fates or {}).items():
        dropped[reason].append(record)
    replace_file(folder / SOURCE_MAP, b"".join(source_map(packet)))
    replace_file(folder / DROPPED, msgspec.json.encode(dropped))
    replace_file(folder / PACKET, packet.text.encode())


def recalled_rows(packet: PacketRun, marks: Marks) -> set[int]:
    """The rows that hold a recalled or private message, or one from before the whole group was erased."""
    wiped = marks.erased.get(EVERYONE, -1)
    return {
        number
        for number, records in enumerate(packet.details.rows, 1)
        if any(marks.takes_back(record) or time_of(record) <= wiped for record in records)
    }


def without_rows(text: str, numbers: Collection[int], aliases: Collection[str] = ()) -> tuple[str, set[int]]:
    """A packet's text without some rows, some speakers, and their files. Also returns the numbers that went."""
    head, heading, table = text.partition(FILE_HEADING)
    lines, gone, uploads = [], set(numbers), []
    for line in head.splitlines(keepends=True):
        if row := _ROW.match(line):
            number = int(row[1])
            if row[2] == "文件":
                uploads.append(number)
            if row[3] in aliases:
                gone.add(number)
            if number in gone:
                continue
        lines.append(line)
    files = [line for line, number in zip(table.splitlines(keepends=True), uploads, strict=False) if number not in gone]
    return "".join([*lines, heading if files else "", *files]), gone


def render(group: Group, name: str) -> str:
    """Write the diff and the note from what the database holds. Returns the diff."""
    # The connection comes first: waiting for one must not hold up recording, or a writer that needs the journal.
    with group.store.reading() as reader, group.journal.locked():
        packets = reader.packets(name=name)
        if not packets:
            return ""
        roster, changes = group.journal.roster(), reader.changes("packet", [name])
        diff = diff_of(reader, changes, roster)
        folder = folder_of(group, name)
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(folder / DIFF, diff.encode())
        replace_file(folder / NOTE, note_of(packets[0], changes, roster, group.settings.zone).encode())
    with group.store.writing() as transaction:
        if transaction.packets(name=name) == packets:
            transaction.save_packet(msgspec.structs.replace(packets[0], rendered=True))
    return diff


def render_pending(group: Group) -> None:
    with group.store.reading() as reader:
        pending = [packet.name for packet in reader.packets(rendered=False) if packet.status != "started"]
    for name in pending:
        render(group, name)
