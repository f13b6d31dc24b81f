"""Follow a fact back to its messages, and a message forward to what became of it."""

import re
from dataclasses import dataclass, field

import msgspec

from ...dream import folders
from ...dream.folders import Layout
from ...errors import InputError
from ...journal.audience import THE_OPERATOR, WRITING_MODEL
from ...journal.records import READABLE, Record
from ...journal.window import Window
from ...memory.facts import Change, Fact
from ...memory.runs import PacketRun, Refusal
from ...memory.workspace import Group
from ...packet.clean import read_lines
from ...packet.rows import Tally

MAX_MATCHES = 5


@dataclass
class PacketUse:
    """A message's part in one packet."""

    packet: PacketRun
    row: int = 0
    dropped: str = ""
    refusals: list[Refusal] = field(default_factory=list)


@dataclass
class MessageTrace:
    record: Record
    sifted: str
    """Why every packet drops it, if so."""
    uses: list[PacketUse]
    changes: list[Change]


def history_of(group: Group, number: int) -> tuple[Fact, list[Change]]:
    with group.store.reading() as reader:
        if not (fact := reader.fact(THE_OPERATOR, number)):
            raise InputError(
                "Group {group} has no fact {number}.", f"没有第 {number} 条记忆", group=group.id, number=number
            )
        return fact, reader.changes("fact", [number])


def packet_layout(group: Group, name: str) -> Layout:
    """A packet as it was sent, without rows that were recalled or erased since. Empty once it has expired."""
    with group.store.reading() as reader:
        if not (packets := reader.packets(name=name)):
            return Layout()
    marks = group.journal.marks()
    erased = [user for user, until in marks.erased.items() if packets[0].started_at <= until]
    return folders.read_layout(group, packets[0], marks, erased)


def neighbours(group: Group, record: Record, count: int) -> list[Record]:
    """The message among those said around it, leaving out any that a tombstone covers."""
    marks = group.journal.marks()
    near = [
        r
        for r in Window(record.time - 3600, record.time + 3600).read(group.journal, verbatim=True)
        if r.kind in READABLE and THE_OPERATOR.sees(r, marks)
    ]
    at = next((index for index, other in enumerate(near) if other.id == record.id), None)
    return [] if at is None else near[max(at - count, 0) : at + count + 1]


def find_messages(group: Group, wanted: str) -> list[Record]:
    """By record id, OneBot message id, or a piece of the text. Newest first."""
    journal, found = group.journal, list[Record]()
    if re.fullmatch(r"\d{9,10}-[0-9a-f]{12,13}", wanted):
        return list(filter(None, [journal.find(wanted, verbatim=True)]))
    marks = journal.marks()
    for record in journal.search(reversed(journal.shards()), msgspec.json.encode(wanted).decode()[1:-1], verbatim=True):
        if record.kind == "echo" and record.message_id == wanted:
            found += filter(None, [journal.find(record.target)])
        elif record.kind in READABLE and (
            # The bot's replies repeat members' words, recalled ones too.
            record.message_id == wanted
            or (wanted in record.text and record.kind != "self" and THE_OPERATOR.sees(record, marks))
        ):
            found.append(record)
        if len(found) >= MAX_MATCHES:
            break
    return list({record.id: record for record in found}.values())


def trace_message(group: Group, record: Record) -> MessageTrace:
    tally = Tally(fates={})
    for line in read_lines([record], group.snapshot(WRITING_MODEL), tally):
        if line.unfit:
            tally.drop(record, line.unfit)
    with group.store.reading() as reader:
        packets, changes = reader.packets(), reader.citing("record", [record.id])
    uses = filter(None, (_use_in(group, packet, record.id) for packet in reversed(packets)))
    return MessageTrace(record, (tally.fates or {}).get(record.id, ""), list(uses), changes)


def _use_in(group: Group, packet: PacketRun, record: str) -> PacketUse | None:
    for number, records in enumerate(packet.details.rows, 1):
        if record in records:
            return PacketUse(packet, number, refusals=[r for r in packet.details.refusals if record in r.records])
    path = folders.folder_of(group, packet.name) / folders.DROPPED
    dropped = msgspec.json.decode(path.read_bytes(), type=dict[str, list[str]]) if path.exists() else {}
    return next((PacketUse(packet, dropped=reason) for reason, records in dropped.items() if record in records), None)
