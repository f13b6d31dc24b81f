"""How much of what `/dream set answers on` volunteers is right and wanted, with the configured model.

A set is a JSON file like those in benchmarks/support/, where `wanted` is the FAQ entry that a message should be given.
It may also be a folder with messages.jsonl and questions.jsonl, whose questions and answers are then the FAQ. There an
answer is right if the group itself gave it within the next 40 messages but after the waiting time. Recall is unknown.
The calls are made together and the limits on posts applied afterwards, so a bot may make fewer calls than this.
"""

import argparse
import asyncio
import json
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nonebot_plugin_evidence.answers.unanswered import WAIT_SECONDS, Faq, OpenQuestion, is_to_the_group
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.markup import typed
from nonebot_plugin_evidence.memory.facts import GROUP, Change
from nonebot_plugin_evidence.memory.rows import GroupSettings
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.outbox import addressed
from nonebot_plugin_evidence.service.volunteer import may_call

_START, _ANSWERED_WITHIN, _UNLIMITED = 1_780_000_000, 40, 10**9


class Support(NamedTuple):
    faq: list[dict]
    messages: list[dict]
    right: list[set[int]]
    """For each message, the entries that it may be given."""
    wanted: int | None


def read_support(path: Path) -> Support:
    if path.is_file():
        loaded = json.loads(path.read_text("utf-8"))
        messages = [{**message, "time": _START + int(message["time"])} for message in loaded["messages"]]
        wanted = [message for message in messages if message["wanted"] is not None]
        # A question may be typed as several messages, of which one has the label.
        right = [
            {w["wanted"] for w in wanted if w["user"] == m["user"] and abs(w["time"] - m["time"]) <= WAIT_SECONDS}
            for m in messages
        ]
        return Support(loaded["faq"], messages, right, len(wanted))
    faq, messages = (
        [json.loads(line) for line in (path / name).read_text("utf-8").split("\n") if line]
        for name in ("questions.jsonl", "messages.jsonl")
    )
    faq, places = (
        [entry for entry in faq if entry["evidence"] and entry.get("category") != "who"],
        {m["id"]: at for at, m in enumerate(messages)},
    )
    right = [set[int]() for _ in messages]
    for number, entry in enumerate(faq):
        end = min(places[said] for said in entry["evidence"])
        for at in range(max(end - _ANSWERED_WITHIN, 0), end):
            if messages[end]["time"] - messages[at]["time"] > WAIT_SECONDS:
                right[at].add(number)
    return Support(faq, messages, right, None)


def open_questions(group: Group, support: Support) -> Iterator[tuple[Record, OpenQuestion]]:
    """A message's id is its place in the set, and an entry's number its place in the FAQ, both from 1."""
    users: dict[str, str] = {}
    records = [
        Record(
            kind="message",
            time=message["time"],
            user=users.setdefault(str(message["user"]), str(810_000_001 + len(users))),
            nickname=message.get("name", str(message["user"])),
            text=typed(message["text"]).strip(),
            message_id=str(place),
            reply_to="" if message.get("reply_to") is None else str(message["reply_to"] + 1),
        )
        for place, message in enumerate(support.messages, 1)
    ]
    stored = group.record(records)
    stated = {"op": "add", "subject": GROUP, "kind": "错误", "author": "810000000", "source": "model"}
    with group.store.writing() as transaction:
        for entry in support.faq:
            text = f"{entry['question']} → {entry['answer']}"
            transaction.write(Change(**stated, text=text, said_at=records[0].time, made_at=records[0].time))
        transaction.save(GroupSettings(answers=True))
    faq, calls = Faq(group), list[Record]()
    for record in filter(is_to_the_group, stored):
        if (question := faq.open_question(record, record.time + WAIT_SECONDS)) and may_call(calls, record):
            yield record, question


async def measure(group: Group, path: Path, options: argparse.Namespace) -> None:
    support, turns = read_support(path), asyncio.Semaphore(options.at_once)
    asked = list(open_questions(group, support))
    right = {record.id: {entry + 1 for entry in support.right[int(record.message_id) - 1]} for record, _ in asked}
    reached = sum(any(fact.number in right[record.id] for fact in question.entries) for record, question in asked)
    wanted = f" of {support.wanted}" if support.wanted else ""
    print(f"{path.name}: {len(support.messages)} messages, {len(support.faq)} entries, {len(asked)} calls; ", end="")
    print(f"{reached}{wanted} wanted answers are offered to the model")
    if options.count:
        return

    if 0 < options.limit < len(asked):
        asked = [asked[at] for at in sorted(random.Random(0).sample(range(len(asked)), options.limit))]
        print(f"  Only a sample of {len(asked)} calls is made.")

    async def choice(record: Record, question: OpenQuestion):
        async with turns:
            return await question.solution(group, record.time)

    posts = Counter[bool]()
    for (record, _), fact in zip(asked, await asyncio.gather(*(choice(*pair) for pair in asked)), strict=True):
        if fact and addressed.queue_answer(group, record, fact.number, record.time + WAIT_SECONDS):
            posts[is_right := fact.number in right[record.id]] += 1
            print(f"  [{'right' if is_right else 'wrong'}] {record.text!r} ← {fact.text}")
    recall = f"; recall {posts[True]}{wanted}" if support.wanted else ""
    print(f"{path.name}: {posts[True]} of {posts.total()} volunteered answers are right and wanted{recall}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", type=Path, default=sorted(Path(__file__).with_name("support").glob("*.json"))
    )
    parser.add_argument("--count", action="store_true", help="only count the calls, which needs no model")
    parser.add_argument("--at-once", type=int, default=2, help="calls in flight")
    parser.add_argument("--limit", type=int, default=0, metavar="N", help="make a fixed sample of N calls a set")
    options = parser.parse_args()
    configured = open_workspace(read_config()).settings
    if not (configured.llm_model or options.count):
        parser.error("set EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL, or add --count")
    apart = {"database_url": None, "daily_tokens": _UNLIMITED, "group_daily_tokens": _UNLIMITED}
    with TemporaryDirectory() as folder, closing(Workspace(configured.model_copy(update=apart), Path(folder))) as space:
        for number, path in zip(count(700_000_001), options.sets):
            asyncio.run(measure(space.group(str(number)), path, options))


if __name__ == "__main__":
    main()
