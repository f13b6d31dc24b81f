"""Time a search and the API's context block on a large group, while new messages keep arriving."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.files.upload_store import EXTRACTED, UploadEntry
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.memory.facts import GROUP as WHOLE_GROUP
from nonebot_plugin_evidence.memory.facts import Change
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.search.passage_index import PassageIndex
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.settings import Settings

from .common import GROUP, fill, percentile, records, texts

END = 1_780_000_000
MEMBER = "810000001"
FACTS, FILES = 1000, 50
ARRIVALS = 5
"""New messages before each query."""
FORMS = ("{}", "{}", "谁说过{}", "成员7号说的{}是什么", "昨天{}怎么样了", "上周成员2号{}", "成员3号昨天说了什么")


def add_facts(group: Group) -> None:
    with group.store.writing() as transaction:
        for number, text in enumerate(islice(texts(1), FACTS)):
            member = str(810_000_000 + number % 100)
            subject = member if number % 10 else WHOLE_GROUP
            stated = {"subject": subject, "text": text, "author": member, "said_at": END, "made_at": END}
            transaction.write(Change(op="add", kind="背景", source="model", **stated))


def add_files(group: Group) -> None:
    lines = texts(4)
    for number in range(FILES):
        entry = UploadEntry(record=f"{END}-{number}", user=MEMBER, time=END, name=f"资料{number}.pdf")
        (content := group.files.download_folder(entry)).mkdir(parents=True)
        outline = "\n".join(islice(lines, 12))
        (content / EXTRACTED).write_text(outline, "utf-8")
        group.files.finish(entry, "extracted", content, f"{number:012x}")
    PassageIndex(group.files).catch_up()


def queries(seed: int) -> Iterator[str]:
    """Keywords and whole sentences, some with a speaker or a date."""
    chance = random.Random(seed)
    for text in texts(seed):
        yield chance.choice(FORMS).format(text[: chance.choice((4, 12, 60))])


def measure(name: str, group: Group, call: Callable[[str], object], count: int, seed: int) -> None:
    arriving = records(count * ARRIVALS, END + seed * 3600, per_day=86_400, seed=seed)
    wall, processor = [], []
    for query in islice(queries(seed), count):
        group.record(list(islice(arriving, ARRIVALS)))
        began = time.perf_counter(), time.process_time()
        call(query)
        wall.append(1000 * (time.perf_counter() - began[0]))
        processor.append(1000 * (time.process_time() - began[1]))
    print(
        f"{name}: median {percentile(wall, 0.5):.0f} ms, p95 {percentile(wall, 0.95):.0f} ms, worst {max(wall):.0f} ms"
        f" (CPU time: p95 {percentile(processor, 0.95):.0f} ms)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=400)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        workspace = Workspace(Settings(), Path(data))
        group = workspace.group(GROUP)
        fill(group, options.messages, END)
        add_facts(group)
        add_files(group)
        began = time.perf_counter()
        first = Retrieval(group, END, Audience(is_admin=True))
        first.search("例会", 600)
        print(f"The first search: {time.perf_counter() - began:.1f} s. {first.unsearched}")
        Index(group.journal).catch_up()
        seconds = time.perf_counter() - began
        size = sum(path.stat().st_size for path in (group.folder / "search").iterdir())
        print(
            f"{options.messages:,} messages, {FACTS:,} facts, {FILES} files: indexed in {seconds:.0f} s, {size / 1e6:.0f} MB"
        )
        measure(
            "Search, all facts",
            group,
            lambda q: Retrieval(group, END, Audience(is_admin=True)).search(q, 600),
            options.queries,
            2,
        )
        measure(
            "At 1,500 tokens",
            group,
            lambda q: Retrieval(group, END, Audience(is_admin=True)).search(q, 1500),
            options.queries,
            4,
        )
        measure(
            "Context block",
            group,
            lambda q: context_block(group, Audience(member=MEMBER), q, 600, END),
            options.queries,
            3,
        )
        workspace.close()


if __name__ == "__main__":
    main()
