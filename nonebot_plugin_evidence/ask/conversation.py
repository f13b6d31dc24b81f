"""The short-term and working tiers: one member's last turns in one group, and a summary of the older ones."""

import logging
import shutil
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

import msgspec

from ..disk import replace_file
from ..journal.marks import Marks
from ..language.text import Masked
from ..memory.facts import Fact
from ..workspace import Group

MAX_TURNS = 40
"""Reached only while the summariser keeps failing."""
log = logging.getLogger(__name__)


class Turn(msgspec.Struct):
    question: Masked
    answer: Masked


class Conversation(msgspec.Struct):
    """Any answer may repeat an earlier one, so the whole conversation ends when one of its sources is taken back."""

    updated: int = 0
    summary: Masked = Masked("")
    turns: list[Turn] = []
    records: set[str] = set()
    """The questions, and the messages and files that the model was shown, whether or not it cited them."""
    facts: set[str] = set()
    """The wording of each fact that it was shown."""
    erasures: int = 0
    placeholders: dict[str, str] = {}
    """What the numbered placeholders in its turns stand for."""

    def stands(self, marks: Marks, facts: Iterable[Fact]) -> bool:
        """`facts` are the current ones that its member may see."""
        return (
            not any(map(marks.takes_back, self.records))
            and self.erasures == _erasures(marks)
            and self.facts <= set(map(wording, facts))
        )


def wording(fact: Fact) -> str:
    """The number alone would not do: it stays when a correction or a recall changes the text."""
    return f"{fact.number}:{blake2b(f'{fact.text} {fact.due}'.encode(), digest_size=6).hexdigest()}"


def load(group: Group, member: str, now: int, marks: Marks, facts: Iterable[Fact]) -> Conversation:
    with group.journal.locked():
        kept = _read(group, _path(group, member), now)
        if kept and kept.stands(marks, facts):
            return kept
        _path(group, member).unlink(missing_ok=True)
    return Conversation(erasures=_erasures(marks))


def save(group: Group, member: str, conversation: Conversation, now: int) -> bool:
    """Returns whether it still stands. Nothing is kept of a member or a group that is not being recorded."""
    facts, path = group.facts(), _path(group, member)
    with group.journal.locked() as state:
        marks = group.journal.live_marks()
        stands = conversation.stands(marks, facts)
        if stands and state.recording and member not in marks.opted_out:
            del conversation.turns[:-MAX_TURNS]
            path.parent.mkdir(exist_ok=True)
            replace_file(path, msgspec.json.encode(conversation))
        else:
            path.unlink(missing_ok=True)
    return stands


def drop_all(group: Group) -> None:
    with group.journal.locked():
        if (group.folder / "conversations").exists():
            shutil.rmtree(group.folder / "conversations")


def drop_lapsed(group: Group, now: int) -> None:
    with group.journal.locked():
        for path in list(group.folder.glob("conversations/*.json")):
            if not _read(group, path, now):
                path.unlink()


def _read(group: Group, path: Path, now: int) -> Conversation | None:
    try:
        kept = msgspec.json.decode(path.read_bytes(), type=Conversation) if path.exists() else None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        log.warning("%s is damaged, so that conversation starts afresh: %s", path, error)
        return None
    return kept if kept and abs(now - kept.updated) <= group.settings.ask_idle_minutes * 60 else None


def _erasures(marks: Marks) -> int:
    return sum(marks.erased.values())


def _path(group: Group, member: str) -> Path:
    return group.folder / "conversations" / f"{int(member)}.json"
