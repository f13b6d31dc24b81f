"""The short-term and working tiers: one member's last turns in one group, and a summary of the older ones."""

import shutil
from collections.abc import Collection
from pathlib import Path

import msgspec

from ..disk import replace_file
from ..journal.marks import Marks
from ..text import Masked
from ..workspace import Group

_MAX_TURNS = 40
"""Reached only while the summariser keeps failing."""


class Turn(msgspec.Struct):
    question: Masked
    answer: Masked


class Conversation(msgspec.Struct):
    started: int
    updated: int = 0
    summary: Masked = Masked("")
    turns: list[Turn] = []
    records: set[str] = set()
    facts: set[int] = set()
    """With `records`, what its answers drew on. It ends when any of them is taken back."""
    erasures: int = 0

    def stands(self, marks: Marks, current_facts: Collection[int]) -> bool:
        return (
            self.records.isdisjoint(marks.recalled)
            and self.facts <= set(current_facts)
            and self.erasures == _erasures(marks)
        )


def _erasures(marks: Marks) -> int:
    return sum(marks.erased.values())


def _path(group: Group, member: str) -> Path:
    return group.folder / "conversations" / f"{int(member)}.json"


def load(group: Group, member: str, now: int, current_facts: Collection[int]) -> Conversation:
    with group.journal.locked():
        path, marks = _path(group, member), group.journal.marks()
        kept = msgspec.json.decode(path.read_bytes(), type=Conversation) if path.exists() else None
        if kept and now - kept.updated <= group.settings.ask_idle_minutes * 60 and kept.stands(marks, current_facts):
            return kept
        path.unlink(missing_ok=True)
        return Conversation(now, erasures=_erasures(marks))


def save(group: Group, member: str, conversation: Conversation) -> None:
    with group.journal.locked():
        marks = group.journal.marks()
        if conversation.stands(marks, conversation.facts) and member not in marks.opted_out:
            del conversation.turns[:-_MAX_TURNS]
            _path(group, member).parent.mkdir(exist_ok=True)
            replace_file(_path(group, member), msgspec.json.encode(conversation))


def drop_all(group: Group) -> None:
    with group.journal.locked():
        if (group.folder / "conversations").exists():
            shutil.rmtree(group.folder / "conversations")


def drop_lapsed(group: Group, now: int) -> None:
    with group.journal.locked():
        for path in group.folder.glob("conversations/*.json"):
            if (
                now - msgspec.json.decode(path.read_bytes(), type=Conversation).updated
                > group.settings.ask_idle_minutes * 60
            ):
                path.unlink()
