"""Labelled years of chat, and how each thread of one ended in the profiles."""

import json
import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

from nonebot_plugin_evidence.language.overlap import content
from nonebot_plugin_evidence.memory.facts import Change, Fact, standing_evidence

YEARS = Path(__file__).with_name("years")
ZONE = ZoneInfo("Asia/Shanghai")
# 19:02 老周: 搬来成都一个月了 {k7}
_LINE = re.compile(r"(\d\d:\d\d) (\S+?): (.*?)(?: \{(\w+)\})?")
_SAME_MATTER = 0.3


@dataclass(frozen=True)
class Message:
    id: str
    time: int
    user: str
    name: str
    text: str
    role: str = "member"

    @property
    def day(self) -> date:
        return datetime.fromtimestamp(self.time, ZONE).date()


@dataclass(frozen=True)
class Year:
    name: str
    messages: list[Message]
    threads: list[dict]
    """Each is one fact: its `subject`, how it `change`s, and `steps` of `evidence` and the `text` that then holds."""

    def days(self) -> list[list[Message]]:
        return [list(said) for _, said in groupby(self.messages, key=lambda message: message.day)]


def read_years(folder: Path) -> list[Year]:
    """A folder with threads.jsonl, and either chat.txt as in `years/` or messages.jsonl for several groups."""
    threads = _rows(folder / "threads.jsonl")
    if (folder / "chat.txt").exists():
        return [Year(folder.name, _script(folder / "chat.txt"), threads)]
    return [
        Year(name, messages, [thread for thread in threads if thread["group"] == name])
        for name, messages in read_messages(folder).items()
    ]


def read_messages(folder: Path) -> dict[str, list[Message]]:
    groups: dict[str, list[Message]] = {}
    for row in _rows(folder / "messages.jsonl"):
        groups.setdefault(row["group"], []).append(Message(**{k: row[k] for k in Message.__annotations__ if k in row}))
    return groups


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def _script(path: Path) -> list[Message]:
    members, messages, day = {}, [], ""
    for number, line in enumerate(path.read_text("utf-8").splitlines()):
        if line.startswith("@ "):
            _, name, role = line.split()
            members[name] = (str(830_000_001 + len(members)), role)
        elif line.startswith("# "):
            day = line[2:].strip()
        elif found := _LINE.fullmatch(line):
            minute = int(datetime.fromisoformat(f"{day} {found[1]}").replace(tzinfo=ZONE).timestamp())
            time = max(minute, messages[-1].time + 5) if messages else minute
            user, role = members[found[2]]
            messages.append(Message(found[4] or f"line{number}", time, user, found[2], found[3], role))
    return messages


def planted(year: Year, blocks: list[list[Message]]) -> Year:
    """Each day among a block of other people's messages, spread evenly from 08:00 to midnight."""
    messages = []
    for number, day in enumerate(year.days()):
        block = blocks[number % len(blocks)]
        start = int(datetime.combine(day[0].day, datetime.min.time(), ZONE).timestamp()) + 8 * 3600
        step = (16 * 3600 - 1) / len(block)
        crowd = [replace(m, id=f"{number}-{m.id}", time=start + int(at * step)) for at, m in enumerate(block)]
        messages += sorted([*day, *crowd], key=lambda message: message.time)
    return replace(year, messages=messages)


def judged(
    thread: dict, facts: list[Fact], histories: dict[int, list[Change]], labels: dict[str, str]
) -> tuple[str, list[Fact]]:
    """`true`, `stale` or `missing`, with the current facts that rest on the thread's messages.

    `labels` gives each record's message id. A message may tell of other things too, so a fact must also share some words
    with the step that it cites.
    """
    final = None if thread["change"] == "lapsed" else thread["steps"][-1]["text"]
    own, holding = [], []
    for fact in facts:
        cited = {
            labels.get(words.record) for words in standing_evidence(histories[fact.number], fact) if words.authorises
        }
        if steps := [step for step in thread["steps"] if cited.intersection(step["evidence"])]:
            own.append(fact)
            if steps[-1]["text"] == final or _is_about(fact.text, steps[-1]["text"]):
                holding.append(steps[-1]["text"])
    if any(text != final for text in holding):
        return "stale", own
    return "true" if final is None or holding else "missing", own


def _is_about(text: str, label: str | None) -> bool:
    written, wanted = content(text), content(label or "")
    return len(written & wanted) > _SAME_MATTER * min(len(written), len(wanted))


def was_distracted(thread: dict, histories: dict[int, list[Change]], labels: dict[str, str]) -> bool:
    """Whether a message that only looked like a change ended or reworded the thread's fact."""

    def cites(change: Change, ids: list[str]) -> bool:
        return any(labels.get(words.record) in ids for words in change.evidence)

    own = (h for h in histories.values() if any(cites(change, thread["steps"][0]["evidence"]) for change in h))
    distractors = thread.get("distractors", [])
    return any(c.op in ("update", "remove", "close") and cites(c, distractors) for history in own for c in history)
