"""The first step of a dream: a batch becomes a packet and the request that shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ..journal.records import Record
from ..language.masking import Masker
from ..language.text import Masked, stamp
from ..llm.dialects import Question
from ..memory.facts import Fact
from ..memory.rows import Moderated
from ..packet.build import build_packet
from ..packet.render import Renderer
from ..packet.rows import Packet, Snapshot
from ..workspace import Group
from . import briefing
from .batches import Batch
from .layout import Layout, ShownRow
from .moderation import Piece, moderated
from .prompt import Proposed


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


def prepare(group: Group, batch: Batch, now: int) -> Prepared:
    facts = group.facts()
    snapshot, settings = group.snapshot(facts), group.settings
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

    with group.store.reading() as reader:
        hidden = {row.digest for row in reader.load_all(Moderated)}
    pieces: list[Piece] = [
        *(fact for fact in facts if not fact.is_confidence and not snapshot.never.named_in(fact.text)),
        *(line for line in group.files.index_lines(settings.ignore_users) if not snapshot.never.named_in(line)),
    ]
    pieces = [piece for piece in pieces if moderated(piece).digest not in hidden] if hidden else pieces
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
    )


def _layout(packet: Packet, snapshot: Snapshot, masker: Masker) -> Layout:
    layout, renderer = Layout(packet.only([])), Renderer(snapshot, masker, None, 0)
    for row in packet.rows:
        record = row.parts[0].record
        time, alias = stamp(record.time, snapshot.zone, "%m-%d %H:%M"), masker.alias(row.user)
        file = renderer.file_row(row, packet.rows) if record.file else ""
        layout.rows.append(ShownRow(row.number, row.category, time, alias, row.text, row.reason, file))
    return layout
