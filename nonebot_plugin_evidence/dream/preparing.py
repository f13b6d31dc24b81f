"""The first step of a dream: a batch becomes a packet and the request that shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ..journal.audience import JUDGING_MODEL, WRITING_MODEL
from ..journal.clocks import DAY
from ..journal.records import Record
from ..language.masking import Masker
from ..language.text import Masked, stamp
from ..llm.dialects import Question
from ..memory.facts import Fact
from ..memory.rows import Moderated
from ..memory.workspace import Group
from ..packet.build import build_packet
from ..packet.render import Renderer
from ..packet.rows import Packet, Snapshot
from . import briefing
from .batches import Batch
from .folders import Layout, ShownRow
from .moderation import Piece, moderated
from .prompt import Proposed

_RECENT = 2 * DAY


@dataclass(frozen=True)
class Prepared:
    chat: list[Record]
    """The batch's records, after some that came before them."""
    packet: Packet
    layout: Layout
    snapshot: Snapshot
    masker: Masker
    question: Question[Proposed]
    pieces: list[Piece]
    background: Callable[[Sequence[Piece]], Masked]
    day: str
    """The batch is judged against the facts that held on this day."""
    standing: list[Fact]
    """All of those that a second opinion may be shown."""


def prepare(group: Group, batch: Batch, now: int) -> Prepared:
    day = _day_judged(group, batch, now)
    with group.store.reading() as reader:
        standing = reader.as_of(day).facts(JUDGING_MODEL)
        facts = reader.as_of(day).seen_by(WRITING_MODEL, standing)
        hidden = {row.digest for row in reader.load_all(Moderated)}
    snapshot, settings = group.snapshot(WRITING_MODEL, standing), group.settings
    masker = Masker(snapshot.roster.members, group.id)
    packet = build_packet(
        batch.records,
        snapshot,
        settings.packet_tokens,
        window=batch.window,
        earlier=batch.earlier,
        damage=batch.damage,
        trace=True,
        masker=masker,
    )
    errors = [record for record in batch.records if record.kind == "error"]
    moment = datetime.fromtimestamp(now, settings.zone)

    def background(pieces: Sequence[Piece]) -> tuple[Masked, list[Fact]]:
        files = [piece for piece in pieces if isinstance(piece, str)]
        return briefing.background(
            packet, [p for p in pieces if isinstance(p, Fact)], files, errors, masker, moment, snapshot
        )

    files = (
        line
        for line in group.files.index_lines(settings.ignore_users)
        if WRITING_MODEL.sees_words(line, snapshot.never)
    )
    pieces: list[Piece] = [
        *facts,
        *(line for line in files if moderated(line).digest not in hidden),
    ]
    text, shown = background(pieces)
    return Prepared(
        [*batch.earlier, *batch.records],
        packet,
        _layout(packet, snapshot, masker),
        snapshot,
        masker,
        briefing.question(packet.text, settings.llm_max_tokens, text),
        [piece for piece in pieces if isinstance(piece, str) or piece in shown],
        lambda pieces: background(pieces)[0],
        day,
        standing,
    )


def _day_judged(group: Group, batch: Batch, now: int) -> str:
    """A night still sees the event that ended at midnight, since yesterday's talk may have moved it."""
    first = min((record.time for record in batch.records), default=now)
    return str(group.workspace.today(min(max(first, now - _RECENT), now)))


def _layout(packet: Packet, snapshot: Snapshot, masker: Masker) -> Layout:
    layout, renderer = Layout(packet.only([])), Renderer(snapshot, masker, None, 0)
    for row in packet.rows:
        record = row.parts[0].record
        time, alias = stamp(record.time, snapshot.zone, "%m-%d %H:%M"), masker.alias(row.user)
        file = renderer.file_row(row, packet.rows) if record.file else ""
        layout.rows.append(ShownRow(row.number, row.category, time, alias, row.text, row.reason, file))
    return layout
