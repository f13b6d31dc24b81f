"""The short-term and working tiers: one member's last turns in one group, a summary of the older ones, and their budget."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..journal.audience import ANYONE, THE_OPERATOR
from ..journal.marks import Mark, Marks
from ..journal.records import time_of
from ..language.text import Masked, clip, tokens
from ..llm.client import ESTIMATE_MARGIN
from ..memory.facts import OPERATOR, Fact
from ..memory.workspace import Group
from ..settings import Settings
from ..system.disk import replace_file

MAX_TURNS = 40
"""Reached only while the summariser keeps failing, or no question finds an answer."""
_unwritten: dict[Path, bytes] = {}
"""The conversations of private chats, which never reach the disk."""
log = logging.getLogger(__name__)
VERBATIM_TURNS = 4
_GIST_TOKENS = 30
_QUESTION_TOKENS = 5000


class Turn(msgspec.Struct):
    question: Masked
    answer: Masked


class MemberConversation(msgspec.Struct):
    """Any answer may repeat an earlier one, so the whole conversation ends when one of its sources is taken back."""

    updated: int = 0
    summary: Masked = Masked("")
    turns: list[Turn] = []
    records: set[str] = set()
    """The questions, and the messages and files that the model was shown, whether or not it cited them."""
    cut: dict[str, Mark] = {}
    """The partly forgotten ones, of which it was shown only the rest, each with its mark at the time."""
    facts: set[str] = set()
    """The wording of each fact that it was shown."""
    erasures: int = 0
    placeholders: dict[str, str] = {}
    """What the numbered placeholders in its turns stand for."""
    is_private: bool = False

    def stands(self, marks: Marks, facts: Iterable[Fact]) -> bool:
        """`facts` are the current ones that its member may see."""
        return (
            not any(map(marks.takes_back, self.records))
            and all(
                marks.forgotten.get(r) == mark and ANYONE.sees_the_rest(marks, r, "", time_of(r))
                for r, mark in self.cut.items()
            )
            and self.erasures == _erasures(marks)
            and self.facts <= set(map(wording, facts))
        )


class Folded(NamedTuple):
    """A new summary, and what it stands for."""

    summary: Masked
    old_summary: Masked
    turns: list[Turn]


class _Slot(NamedTuple):
    """Where one conversation is kept. A member's private one is apart from the one in the group."""

    path: Path
    is_private: bool = False

    def read(self, group: Group, now: int) -> MemberConversation | None:
        stored = _unwritten.get(self.path) if self.is_private else self.path.exists() and self.path.read_bytes()
        try:
            kept = msgspec.json.decode(stored, type=MemberConversation) if stored else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("%s is damaged, so that conversation starts afresh: %s", self.path, error)
            return None
        return kept if kept and abs(now - kept.updated) <= group.settings.ask_idle_minutes * 60 else None

    def write(self, conversation: MemberConversation) -> None:
        if self.is_private:
            _unwritten[self.path] = msgspec.json.encode(conversation)
        else:
            self.path.parent.mkdir(exist_ok=True)
            replace_file(self.path, msgspec.json.encode(conversation))

    def drop(self) -> None:
        if self.is_private:
            _unwritten.pop(self.path, None)
        else:
            self.path.unlink(missing_ok=True)


def wording(fact: Fact) -> str:
    """The number alone would not do: it stays when a correction or a recall changes the text."""
    return f"{fact.number}:{blake2b(f'{fact.text} {fact.due}'.encode(), digest_size=6).hexdigest()}"


def load(
    group: Group, member: str, now: int, marks: Marks, facts: Iterable[Fact], is_private: bool = False
) -> MemberConversation:
    slot = _slot(group, member, is_private)
    with group.journal.locked():
        kept = slot.read(group, now)
        if kept and kept.stands(marks, facts):
            return kept
        slot.drop()
    return MemberConversation(erasures=_erasures(marks), is_private=is_private)


def add_turn(group: Group, member: str, conversation: MemberConversation, turn: Turn, now: int) -> bool:
    """Returns whether it still stands. Nothing is kept of the operator, or of those who are not being recorded."""
    facts, slot = group.facts(THE_OPERATOR), _slot(group, member, conversation.is_private)
    with group.journal.locked() as state:
        if kept := slot.read(group, now):  # Its older turns may have been folded since it was loaded.
            conversation.summary, conversation.turns = kept.summary, kept.turns
        conversation.turns, conversation.updated = [*conversation.turns, turn][-MAX_TURNS:], now
        text = conversation.summary + "".join(turn.question + turn.answer for turn in conversation.turns)
        conversation.placeholders = {name: value for name, value in conversation.placeholders.items() if name in text}
        marks = group.journal.live_marks()
        stands = conversation.stands(marks, facts)
        if stands and state.recording and member != OPERATOR and member not in marks.opted_out:
            slot.write(conversation)
        else:
            slot.drop()
    return stands


def add_summary(group: Group, member: str, folded: Folded, now: int, is_private: bool = False) -> None:
    """Turns that were added meanwhile stay, and a conversation that has ended meanwhile gets no summary."""
    facts, slot, count = group.facts(THE_OPERATOR), _slot(group, member, is_private), len(folded.turns)
    with group.journal.locked():
        kept = slot.read(group, now)
        if not kept or not kept.stands(group.journal.live_marks(), facts):
            slot.drop()
        elif (kept.summary, kept.turns[:count]) == (folded.old_summary, folded.turns):
            kept.summary, kept.turns = folded.summary, kept.turns[count:]
            slot.write(kept)


def drop_all(group: Group) -> None:
    with group.journal.locked():
        for slot in _private_slots(group):
            slot.drop()
        if (group.folder / "conversations").exists():
            shutil.rmtree(group.folder / "conversations")


def drop_lapsed(group: Group, now: int) -> None:
    with group.journal.locked():
        for slot in [*map(_Slot, group.folder.glob("conversations/*.json")), *_private_slots(group)]:
            if not slot.read(group, now):
                slot.drop()


def _erasures(marks: Marks) -> int:
    return sum(marks.erased.values())


def _slot(group: Group, member: str, is_private: bool) -> _Slot:
    return _Slot(group.folder / "conversations" / f"{member if member == OPERATOR else int(member)}.json", is_private)


def _private_slots(group: Group) -> list[_Slot]:
    return [_Slot(path, is_private=True) for path in list(_unwritten) if path.is_relative_to(group.folder)]


def question_tokens(settings: Settings) -> int:
    """The input of all of one question's calls. It grows with a budget that is raised above the default."""
    return max(_QUESTION_TOKENS, settings.ask_tokens * 5 // 4)


class Shares(NamedTuple):
    instructions: int
    summary: int
    recent: int
    retrieved: int
    output: int

    @classmethod
    def of(cls, settings: Settings) -> "Shares":
        """What is sent leaves the client's margin free, since a provider may count more tokens than we estimate."""
        *sent, output = (settings.ask_tokens * percent // 100 for percent in settings.ask_shares)
        return cls._make([*(int(share / ESTIMATE_MARGIN) for share in sent), output])


class Dialogue(NamedTuple):
    summary: Masked
    recent: Masked

    @property
    def cost(self) -> float:
        return tokens(self.summary + self.recent)


def spoken(turns: Sequence[Turn]) -> Masked:
    return Masked("".join(f"问：{turn.question}\n答：{turn.answer}\n" for turn in turns))


def fit_dialogue(conversation: MemberConversation, room: float, summary_share: float) -> Dialogue:
    """The summary, the last turns whole, and the opening words of the turns that are in neither."""
    size = min(summary_share, room / 2)
    summary = clip(conversation.summary, size - 1) + "\n" if conversation.summary and size > _GIST_TOKENS else ""
    room -= tokens(summary)
    older, recent = list(conversation.turns), ""
    for _ in range(min(len(older), VERBATIM_TURNS)):
        if tokens(spoken(older[-1:]) + recent) > room:
            break
        recent = spoken([older.pop()]) + recent
    gists = ""
    for turn in reversed(older):
        gist = spoken([Turn(Masked(clip(turn.question, _GIST_TOKENS)), Masked(clip(turn.answer, _GIST_TOKENS)))])
        if tokens(gist + gists + recent) > room:
            break
        gists = gist + gists
    return Dialogue(Masked(summary + gists), Masked(recent))
