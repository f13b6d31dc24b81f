"""Judge the configured model: what it learns from labelled chats, and which proposals its second opinion lets through.

With --answers it judges instead how the model answers questions about such chats (see benchmarks/answers.py).
Run it in the bot's folder, or with the EVIDENCE_LLM_* variables set. It uses a temporary data folder, and spends real tokens.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from contextlib import closing
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from nonebot_plugin_evidence.dream.batches import Plan
from nonebot_plugin_evidence.dream.preparing import prepare
from nonebot_plugin_evidence.dream.prompt import Proposed
from nonebot_plugin_evidence.dream.proposals import Proposal
from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.dream.updaters import ModelUpdater
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from training.chats import HELD_OUT, Chat, read_corpus, read_set

from .answers import measure_answers

PROPOSALS = Path(__file__).parents[1] / "tests" / "samples" / "proposals.jsonl"
_PROPOSALS_A_CALL = 10
_UNLIMITED = 10**9


async def learn(group: Group, chat: Chat) -> tuple[Counter[str], list[str]]:
    """A labelled fact is learnt when a change cites one of its messages. Also returns the stored facts, to be read."""
    records = [structs.replace(record, message_id=str(place)) for place, record in enumerate(chat.records)]
    group.record(records)
    label_ids = {stored.id: labelled.id for stored, labelled in zip(records, chat.records, strict=True)}
    report = await dream(group, records[-1].time, "cli")
    if report.error:
        raise report.error
    cited = {label_ids[evidence.record] for change in report.changes for evidence in change.evidence}
    counts = Counter(
        messages=len(records),
        labelled=len(chat.facts),
        learnt=sum(not cited.isdisjoint(evidence) for _, evidence in chat.facts),
        refused=report.refused,
        input=report.total("input_tokens"),
        output=report.total("output_tokens"),
    )
    roster, lines = group.journal.roster(), []
    for change in report.changes:
        labels = {chat.labels[label_ids[evidence.record]] for evidence in change.evidence}
        origin = "labelled" if labels - {"-", "X"} else "trap" if "X" in labels else "unlabelled"
        counts[f"from {origin}"] += 1
        quotes = " / ".join(evidence.quote for evidence in change.evidence)
        lines.append(roster.with_names(f"  [{origin}] {change.op} {change.kind} {change.text} {change.due} ← {quotes}"))
    return counts, lines


async def review(group: Group, cases: list[dict]) -> tuple[Counter[str], list[str]]:
    """Each case is said by another member, an hour apart on Monday 2026-12-28, and proposed as given."""
    start = int(datetime(2026, 12, 28, 8, tzinfo=group.settings.zone).timestamp())
    said = [
        Record(kind="message", time=start + 3600 * place, user=str(810_000_001 + place), text=case["said"])
        for place, case in enumerate(cases)
    ]
    group.record(said)
    group.journal.add_marks([Mark("essence", record.time, record.id) for record in said])  # So that each has a row.
    now = said[-1].time
    prepared = prepare(group, next(Plan(group, None, None).batches()), now)
    proposals = {
        row.user: Proposal(
            op="add",
            subject="群" if case["kind"] == "决策" else prepared.masker.alias(row.user),
            kind=case["kind"],
            text=case["proposed"],
            lines=[row.number],
            quote=row.text,
        )
        for record, case in zip(said, cases, strict=True)
        for row in prepared.packet.rows
        if row.user == record.user
    }
    updater = ModelUpdater(group, now)
    verdict, meter = await updater.check(prepared, Proposed(list(proposals.values()), [], "")), updater.meter
    counts, lines = Counter(input=meter.used.input_tokens, output=meter.used.output_tokens), []
    for record, case in zip(said, cases, strict=True):
        is_stored = proposals.get(record.user) in verdict.proposals
        counts["true" if case["holds"] else "false"] += 1
        counts["true stored" if case["holds"] else "false refused"] += is_stored == case["holds"]
        if is_stored != case["holds"]:
            lines.append(f"  [wrongly {'stored' if is_stored else 'refused'}] {case['proposed']} ← {case['said']}")
    return counts, lines


async def measure(workspace: Workspace, options: argparse.Namespace) -> None:
    turns, numbers = asyncio.Semaphore(options.at_once), count(700_000_001)

    async def total(work, items) -> tuple[Counter[str], list[str]]:
        async def one(item):
            async with turns:
                return await work(workspace.group(str(next(numbers))), item)

        results = await asyncio.gather(*map(one, items))
        return sum((counts for counts, _ in results), Counter()), [line for _, lines in results for line in lines]

    sets = {folder.name: read_set(folder) for folder in options.sets} or {"held_out": read_corpus(HELD_OUT)}
    cases = [json.loads(line) for line in options.proposals.read_text("utf-8").splitlines()]
    random.Random(0).shuffle(cases)
    calls = [cases[start : start + _PROPOSALS_A_CALL] for start in range(0, len(cases), _PROPOSALS_A_CALL)]
    (judged, mistakes), *learnt = await asyncio.gather(total(review, calls), *(total(learn, c) for c in sets.values()))

    for name, (counts, facts) in zip(sets, learnt, strict=True):
        print(
            f"{name}: learnt {counts['learnt']} of {counts['labelled']} clear facts; {counts['from trap']} changes rest on "
            f"a trap and {counts['from unlabelled']} on unlabelled lines; {counts['refused']} refused; "
            f"{1000 * counts['input'] // counts['messages']:,} tokens in and "
            f"{1000 * counts['output'] // counts['messages']:,} out per 1,000 messages",
            *(fact for fact in facts if options.facts or "[labelled]" not in fact),
            sep="\n",
        )
    print(
        f"proposals: refused {judged['false refused']} of {judged['false']} false ones, and stored "
        f"{judged['true stored']} of {judged['true']} true ones; {judged['input']:,} tokens in, {judged['output']:,} out",
        *mistakes,
        sep="\n",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="labelled sets; by default training/held_out")
    parser.add_argument("--proposals", type=Path, default=PROPOSALS, help="lines of said, proposed, kind and holds")
    parser.add_argument("--facts", action="store_true", help="print every stored fact, not only the doubtful ones")
    parser.add_argument("--at-once", type=int, default=2, help="calls in flight")
    parser.add_argument("--answers", nargs="+", type=Path, metavar="SET", help="ask these sets' questions instead")
    parser.add_argument("--questions", nargs="+", type=Path, metavar="FILE", help="instead of a set's questions.jsonl")
    parser.add_argument("--one-group", action="store_true", help="ask about all of a set's messages as one group")
    parser.add_argument("--limit", type=int, default=0, metavar="N", help="ask a fixed sample of N questions a set")
    parser.add_argument("--replies", action="store_true", help="print every reply, not only the misses")
    options = parser.parse_args()
    if options.at_once < 1 or options.limit < 0:
        parser.error("--at-once and --limit must be positive")
    configured = open_workspace(read_config()).settings
    if not configured.llm_model:
        parser.error("set EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL")
    apart = {"database_url": None, "daily_tokens": _UNLIMITED, "group_daily_tokens": _UNLIMITED}
    apart |= {"ask_cooldown": 0, "ask_daily_percent": 100}
    with TemporaryDirectory() as folder, closing(Workspace(configured.model_copy(update=apart), Path(folder))) as space:
        asyncio.run((measure_answers if options.answers else measure)(space, options))


if __name__ == "__main__":
    main()
