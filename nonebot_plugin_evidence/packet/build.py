"""Records in, packet out."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from ..journal.records import Record
from ..journal.shards import Damage
from ..journal.window import Window
from ..text import Masked, clip, tokens
from .clean import sift
from .dates import annotate
from .judge import judge
from .lines import NOTABLE, Candidate
from .mask import Masker
from .pool import Pool
from .render import FILE_HEADING, Renderer
from .rows import Drop, Packet, Part, Row, Snapshot, Tally
from .select import Draft, Selection, Selector

_DRAWN_OUT = re.compile(r"([。，！？～…、])\1+")
_SMALLEST_POOL = 1500
_TEXT_TOKENS = 180
_WEAK_TEXT_TOKENS = 64


def build_packet(
    records: Iterable[Record],
    snapshot: Snapshot,
    budget: int,
    *,
    window: Window | None = None,
    earlier: Iterable[Record] = (),
    member: str = "",
    damage: Damage | None = None,
    trace: bool = False,
    masker: Masker | None = None,
) -> Packet:
    """`records` come in the order said. `earlier` ones were judged before, and may only explain newer ones."""
    tally = Tally(fates={} if trace else None)
    context = (structs.replace(line, judged=True) for line in sift(earlier, snapshot, Tally(), member))
    pool = Pool(max(_SMALLEST_POOL, budget // 10), snapshot, tally, context)
    candidates = judge(pool.fill(sift(records, snapshot, tally, member)), snapshot)

    masker = masker or Masker(snapshot.roster, snapshot.group)
    renderer = Renderer(snapshot, masker, window, damage.lines if damage else 0)
    room = budget - tokens(renderer.packet([], tally))

    def prepare(candidate: Candidate) -> float:
        record = candidate.line.record
        if record.file:
            note = snapshot.note_on(record)
            candidate.text = Masked(f"上传 {renderer.file_name(record.file.name or note.name)}，{note.status}")
            return tokens(candidate.text + FILE_HEADING[:12] + renderer.file_row(_row(1, Draft([candidate])), []))
        day = datetime.fromtimestamp(record.time, snapshot.zone).date()
        limit = _TEXT_TOKENS if candidate.score >= NOTABLE else _WEAK_TEXT_TOKENS
        candidate.text = Masked(
            clip(annotate(_DRAWN_OUT.sub(r"\1", masker.mask(candidate.line.text)), day), min(limit, room / 2))
        )
        return tokens(candidate.text)

    selection = Selector(candidates, room, tally.scanned, prepare).select(pool.latest)
    repeats = {candidate.again.record.id for candidate in candidates if candidate.again}
    while True:
        rows = _rows(selection)
        final = _settled(tally, selection, rows, repeats)
        text = renderer.packet(rows, final)
        # The header's counts and the file table depend on the choice, so the budget is checked on the real text.
        if tokens(text) <= budget or not selection.picks:
            return Packet(text, rows, final)
        draft, candidate = selection.picks.pop()
        draft.members.remove(candidate)


def _rows(selection: Selection) -> list[Row]:
    drafts = sorted(dict(selection.picks), key=lambda draft: min(member.order for member in draft.members))
    return [_row(number, draft) for number, draft in enumerate(drafts, 1)]


def _row(number: int, draft: Draft) -> Row:
    lead = max(draft.members, key=lambda member: member.score)
    members = sorted(draft.members, key=lambda member: member.order)
    parts = tuple(Part(m.line.record, m.text, "上下文" if m.line.judged else m.kind, m.score, m.doubt) for m in members)
    if lead.line.judged or (draft.context and not lead.is_notable):
        return Row(number, "上下文", draft.context or lead.reason, parts)
    return Row(number, lead.kind, lead.reason, parts)


def _settled(tally: Tally, selection: Selection, rows: list[Row], repeats: set[str]) -> Tally:
    """Every line was counted as dropped on its way into the pool. Correct that for those that were chosen."""
    final = replace(tally, dropped=Counter(tally.dropped), fates=tally.fates and dict(tally.fates))
    leads = {row.parts[0].record.id for row in rows}
    moves: list[tuple[Candidate, Drop | None]] = [(candidate, "重复") for candidate in selection.duplicates]
    moves += [(c, None if c.line.record.id in leads else "并入") for _, c in selection.picks]
    for candidate, fate in moves:
        record = candidate.line.record
        if candidate.line.judged:
            if fate:
                continue
            final.scanned += 1
        else:
            final.dropped["重复" if record.id in repeats else "低分"] -= 1
        if fate:
            final.drop(record, fate)
        elif final.fates:
            final.fates.pop(record.id, None)
    return final
