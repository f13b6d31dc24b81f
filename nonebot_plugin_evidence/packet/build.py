"""Records in, packet out."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from ..journal.readings import is_quoted
from ..journal.records import Record
from ..journal.shards import Damage
from ..journal.window import Window
from ..language.cues import Reason
from ..language.dates.writing import annotate
from ..language.kinds import FactKind
from ..language.masking import Masker
from ..language.text import Masked, clip, tokens
from .clean import read_lines
from .judge import SURE, judge
from .lines import NOTABLE, Candidate
from .pool import Pool
from .render import FILE_HEADING, Renderer
from .rows import Category, Packet, PacketRow, Part, Snapshot, Tally
from .select import Picks, RowDraft, Selector

_DRAWN_OUT = re.compile(r"([。，！？～…、])\1+")
_SMALLEST_POOL = 1500
_TEXT_TOKENS = 180
_NOTICE_TOKENS = 700
"""An announcement lists many rules, and a screenshot may give its deadline last."""
_GUESSES: dict[Category, str] = {FactKind.BACKGROUND: "自述", FactKind.DECISION: "决定", FactKind.ERROR: "故障"}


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
    context = [structs.replace(line, judged=True) for line in read_lines(earlier, snapshot, Tally(), member)]
    pool = Pool(max(_SMALLEST_POOL, budget // 10), snapshot, tally, context)
    pooled = pool.fill(read_lines(records, snapshot, tally, member))
    candidates = judge(pooled, pool.asides, snapshot)

    masker = masker or Masker(snapshot.roster.members, snapshot.group)
    renderer = Renderer(snapshot, masker, window, damage.lines if damage else 0)
    room = budget - tokens(renderer.packet([], tally))

    def prepare(candidate: Candidate) -> float:
        record = candidate.line.record
        if record.file:
            note = snapshot.note_on(record)
            candidate.text = Masked(f"上传 {renderer.file_name(record.file.name or note.name)}，{note.status}")
            return tokens(candidate.text + FILE_HEADING[:12] + renderer.file_row(_row(1, RowDraft([candidate])), []))
        day = datetime.fromtimestamp(record.time, snapshot.zone).date()
        limit = _NOTICE_TOKENS if candidate.score >= SURE and is_quoted(record) else _TEXT_TOKENS
        text = annotate(_DRAWN_OUT.sub(r"\1", masker.mask(candidate.line.text)), day)
        candidate.text = Masked(clip(text, min(limit, room / 2)))
        return tokens(candidate.text)

    picks = Selector(candidates, room, prepare).select()
    while True:
        rows = _rows(picks)
        final = _final_tally(tally, rows, picks)
        text = renderer.packet(rows, final)
        # The header's counts and the file table depend on the choice, so the budget is checked on the real text.
        if tokens(text) <= budget or not picks:
            lines = (candidate.line for _, candidate in picks)
            has_talk = any(not (line.judged or line.unfit or is_quoted(line.record)) for line in lines)
            return Packet(text, rows, final, has_talk or any(row.category != "上下文" for row in rows))
        draft, candidate = picks.pop()
        draft.members.remove(candidate)


def _rows(picks: Picks) -> list[PacketRow]:
    drafts = sorted(dict(picks), key=lambda draft: min(member.order for member in draft.members))
    return [_row(number, draft) for number, draft in enumerate(drafts, 1)]


def _row(number: int, draft: RowDraft) -> PacketRow:
    lead = max(draft.members, key=lambda member: (member.is_notable, member.worth))
    members = sorted(draft.members, key=lambda member: member.order)
    parts = tuple(Part(m.line.record, m.text, "上下文" if m.line.judged else m.kind, m.score, m.doubt) for m in members)
    category, reason = _heading(lead, draft.context)
    label = reason.value + _GUESSES.get(category, category) if reason is Reason.GUESS else reason.value
    return PacketRow(number, category, label, parts)


def _heading(lead: Candidate, context: Reason | None) -> tuple[Category, Reason]:
    if lead.line.judged or (context and not lead.is_notable):
        return "上下文", context or lead.reason
    if lead.settles and lead.score < NOTABLE:
        return lead.settles
    if lead.score < NOTABLE <= lead.worth and lead.reason is Reason.GUESS:
        return FactKind.BACKGROUND if lead.kind == "上下文" else lead.kind, Reason.FOCUS
    if not lead.is_notable and lead.reason is Reason.GUESS:
        # At such a score the class is little better than chance, and a model would believe it.
        return "上下文", Reason.WEAK
    return lead.kind, lead.reason


def _final_tally(tally: Tally, rows: list[PacketRow], picks: Picks) -> Tally:
    """An unfit line was counted as dropped, and may have got a row after all. Whatever has no fate scored too low."""
    final = replace(tally, dropped=Counter(tally.dropped), fates=copy(tally.fates))
    leads = {row.parts[0].record.id for row in rows}
    for line in (candidate.line for _, candidate in picks):
        is_lead = line.record.id in leads
        if line.judged:
            final.scanned += is_lead
            continue
        if line.unfit:
            final.dropped[line.unfit] -= 1
        if not is_lead:
            final.drop(line.record, "并入")
        elif final.fates:
            final.fates.pop(line.record.id, None)
    final.dropped["低分"] = final.scanned - len(rows) - final.dropped.total()
    return final
