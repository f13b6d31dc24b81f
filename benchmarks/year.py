"""Are the profiles still true after a year? Plays labelled groups to the configured model, a day and its night at a time.

Run it in the bot's folder, or with the EVIDENCE_LLM_* variables set. It uses a temporary data folder, and spends real tokens:
about 40,000 input tokens for each group.
"""

import argparse
import asyncio
from collections import Counter, defaultdict
from contextlib import closing
from datetime import datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from nonebot_plugin_evidence.dream.run import Report
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.usage import spending
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.service.upkeep.nightly import run_night
from nonebot_plugin_evidence.settings import Settings

from .common import GROUP
from .year_labels import YEARS, ZONE, Message, Year, judged, planted, read_messages, read_years, was_distracted

_UNLIMITED = 10**9
Tally = defaultdict[str, Counter[str]]


def night_after(day: list[Message]) -> int:
    return int(datetime.combine(day[0].day + timedelta(1), time(3), ZONE).timestamp())


async def play(workspace: Workspace, year: Year) -> Group:
    group = workspace.group(GROUP)

    async def served(_group: Group, report: Report) -> None:
        errors.extend(filter(None, [report.error]))

    errors: list[Exception] = []
    for day in year.days():
        group.record(
            [
                Record(kind="message", time=m.time, user=m.user, card=m.name, role=m.role, text=m.text, message_id=m.id)
                for m in day
            ]
        )
        night = night_after(day)
        workspace.clock = lambda now=night: now
        await run_night(workspace, workspace.clock, served)
        if errors:
            raise errors[0]
    return group


def score(group: Group, year: Year, tally: Tally, shows_all: bool) -> None:
    """Prints the threads that did not end true, since only reading them tells a wrong fact from a wrong match."""
    ids = {(message.user, message.time): message.id for message in year.messages}
    labels = {record.id: ids.get((record.user, record.time), "") for record in Window().read(group.journal)}
    with group.store.reading() as reader:
        facts, histories = (
            reader.facts(THE_OPERATOR),
            reader.histories("fact", [f.number for f in reader.facts(THE_OPERATOR, ended=True)]),
        )
    roster = group.journal.roster()
    for thread in year.threads:
        verdict, own = judged(thread, facts, histories, labels)
        for key in (thread["change"], "all"):
            tally[key][verdict] += 1
        is_distracted = was_distracted(thread, histories, labels)
        tally["other"]["ended by a distractor"] += is_distracted
        if shows_all or is_distracted or verdict != "true":
            steps = " → ".join(step["text"] or "(ended)" for step in thread["steps"])
            stored = "；".join(roster.with_names(fact.text) for fact in own) or "(nothing)"
            print(f"{year.name} {verdict:7} {thread['change']:8} {steps} | stored: {stored}")
    with group.workspace.database.reading() as connection:
        for row in spending(connection, "0000", "9999"):
            tally["other"][f"{row.purpose} input tokens"] += row.input_tokens


def print_tally(tally: Tally) -> None:
    other = tally.pop("other")
    for change, counts in sorted(tally.items()):
        print(
            f"{change:9} {counts['true']:3} of {counts.total():3} true, {counts['stale']} stale, {counts['missing']} missing"
        )
    print(", ".join(f"{name}: {count:,}" for name, count in other.items()))


async def measure(settings: Settings, years: list[Year], shows_all: bool) -> None:
    tally: Tally = defaultdict(Counter)
    for year in years:
        with TemporaryDirectory() as folder, closing(Workspace(settings, Path(folder))) as workspace:
            score(await play(workspace, year), year, tally, shows_all)
    print_tally(tally)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="labelled years; by default those in benchmarks/years")
    parser.add_argument(
        "--among", type=Path, metavar="SET", help="plant each day among one group of this set's messages"
    )
    parser.add_argument(
        "--threads", action="store_true", help="print every thread, not only those that did not end true"
    )
    options = parser.parse_args()
    configured = open_workspace(read_config()).settings
    if not configured.llm_model:
        parser.error("set EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL")
    years = [year for folder in options.sets or sorted(YEARS.iterdir()) for year in read_years(folder)]
    if options.among:
        years = [planted(year, list(read_messages(options.among).values())) for year in years]
    apart = {"database_url": None, "daily_tokens": _UNLIMITED, "group_daily_tokens": _UNLIMITED}
    own = {name: getattr(configured, name) for name in Settings.model_fields if name.startswith(("llm_", "packet_"))}
    asyncio.run(measure(Settings().model_copy(update=own | apart), years, options.threads))


if __name__ == "__main__":
    main()
