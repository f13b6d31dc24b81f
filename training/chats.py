"""Labelled chats, as journal records."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.journal.marks import Marks
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.roster import Roster
from nonebot_plugin_evidence.language.markup import mention, typed
from nonebot_plugin_evidence.packet.rows import Snapshot

CORPUS = Path(__file__).with_name("corpus")
HELD_OUT = Path(__file__).with_name("held_out")
LETTERS = "PBTDE"
"""In the order of the scorer's kinds."""
_KIND_LETTERS = dict(zip(("preference", "background", "todo", "decision", "error"), LETTERS, strict=True))
_START = 1_780_000_000


@dataclass
class Chat:
    name: str
    source: str
    """`corpus`, or the folder of an outside set."""
    records: list[Record] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    facts: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each clear fact's letter, and the records that each carry it."""

    def snapshot(self) -> Snapshot:
        roster = Roster()
        for record in self.records:
            roster.observe(record)
        return Snapshot("700000001", ZoneInfo("Asia/Shanghai"), roster, Marks(), WRITING_MODEL)


def _number(speaker: str) -> str:
    return str(810_000_000 + ord(speaker[0]))


def read_corpus(folder: Path = CORPUS) -> list[Chat]:
    return [_read_file(path) for path in sorted(folder.glob("*.txt"))]


def _read_file(path: Path) -> Chat:
    chat, time = Chat(path.stem, "corpus"), _START
    for seq, line in enumerate(path.read_text("utf-8").splitlines()[1:], 1):
        time += 10 + seq * 7 % 50 if line else 7200
        if line:
            label, speaker, text = line.split(" ", 2)
            text = re.sub(r"@([a-z])(?![a-z])", lambda found: mention(_number(found[1])), typed(text))
            role = "admin" if "*" in speaker else "member"
            record = Record(
                id=f"{time}-{seq}", seq=seq, kind="message", time=time, user=_number(speaker), role=role, text=text
            )
            chat.records.append(record)
            chat.labels[record.id] = label
            if label in LETTERS:
                chat.facts.append((label, [record.id]))
    return chat


def read_set(folder: Path) -> list[Chat]:
    """An outside set: `messages.jsonl` and `facts.jsonl`, as `training/README.md` describes."""
    messages, facts = (
        [json.loads(line) for line in (folder / name).read_text("utf-8").splitlines()]
        for name in ("messages.jsonl", "facts.jsonl")
    )
    chats: dict[str, Chat] = {}
    homes = {}
    for seq, message in enumerate(messages, 1):
        chat = homes[message["id"]] = chats.setdefault(message["group"], Chat(str(message["group"]), folder.name))
        fields = {name: message[name] for name in ("id", "time", "user")}
        chat.records.append(
            Record(
                **fields,
                seq=seq,
                kind="message",
                nickname=message["name"],
                role=message.get("role", ""),
                text=typed(message["text"]).strip(),
            )
        )
        chat.labels[message["id"]] = "X" if message.get("trap") else "-"
    for fact in sorted(facts, key=lambda fact: fact["strength"] == "clear"):
        letter, chat = _KIND_LETTERS[fact["kind"]], homes[fact["evidence"][0]]
        chat.labels.update(dict.fromkeys(fact["evidence"], letter if fact["strength"] == "clear" else letter.lower()))
        if fact["strength"] == "clear":
            chat.facts.append((letter, fact["evidence"]))
    return list(chats.values())
