"""Erase a member with one message, then the heaviest talker, of a large group, while it and another are in use."""

import argparse
import math
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nonebot_plugin_evidence.errors import BusyError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.memory.rows import GroupSettings
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service.upkeep.erasure import erase, scrub
from nonebot_plugin_evidence.settings import Settings

from .common import GROUP, fill
from .search_speed import END, add_facts, add_files

SPAMMER, HEAVIEST, OTHER_GROUP = "820000001", "810000000", "700000002"
MENTIONS = 5000


def search(group: Group) -> None:
    while True:
        try:
            Retrieval(group, END, THE_OPERATOR).search("周末 聚餐", 600)
            return
        except BusyError:
            pass


def use(group: Group) -> None:
    group.record([Record(kind="message", time=END, user=SPAMMER, text=str(time.perf_counter()))])
    with group.store.writing() as transaction:
        transaction.save(GroupSettings(focus=str(time.perf_counter())))


def measure(name: str, group: Group, forget: Callable[[], None]) -> None:
    other, done = group.workspace.group(OTHER_GROUP), threading.Event()
    longest = {search: 0.0, use: 0.0}

    def repeat(action: Callable[[Group], None], of: Group) -> None:
        while not done.wait(0.2):
            began = time.perf_counter()
            action(of)
            longest[action] = max(longest[action], time.perf_counter() - began)

    threads = [threading.Thread(target=repeat, args=pair) for pair in ((search, group), (use, other))]
    for thread in threads:
        thread.start()
    began = time.perf_counter(), time.thread_time()
    forget()
    search(group)
    wall, processor = time.perf_counter() - began[0], time.thread_time() - began[1]
    done.set()
    for thread in threads:
        thread.join()
    print(
        f"{name}: done and searched in {wall:.1f} s ({processor:.1f} s of CPU time). "
        f"Meanwhile a search took at most {longest[search]:.2f} s, and another group's write {longest[use]:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=500_000)
    parser.add_argument("--keep", type=Path, help="Build the group here once, and work on a copy.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        built = options.keep or Path(scratch, "built")
        workspace = Workspace(Settings(), built)
        group = workspace.group(GROUP)
        if not group.journal.exists:
            fill(group, options.messages, END)
        if not workspace.has_database:
            add_facts(group)
            add_files(group)
        print(f"{Index(group.journal).read(lambda messages: messages.count, math.inf):,} messages are indexed")
        workspace.close()

        workspace = Workspace(Settings(), shutil.copytree(built, Path(scratch, "data")), lambda: END)
        group = workspace.group(GROUP)
        times = range(END - 90 * 86_400, END, 90 * 86_400 // MENTIONS)
        group.record(
            [Record(kind="message", time=t, user="810000007", text=f"{mention(HEAVIEST)} 看一下") for t in times]
        )
        said = [Record(kind="message", time=END, user=user, text="加群领红包") for user in (SPAMMER, HEAVIEST)]
        group.record(said)
        Index(group.journal).catch_up()
        group.journal.add_marks([Mark("recall", END, said[1].id)])
        search(group)
        use(workspace.group(OTHER_GROUP))
        measure("A recall", group, lambda: scrub(group, END))
        measure("One message's member", group, lambda: erase(group, SPAMMER, END))
        measure("The heaviest talker", group, lambda: erase(group, HEAVIEST, END))
        workspace.close()


if __name__ == "__main__":
    main()
