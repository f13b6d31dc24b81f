"""The messages that are held back as confidences, and releasing one that was a wrong guess."""

from typing import NamedTuple

from ..errors import InputError
from ..journal import screening
from ..journal.audience import THE_OPERATOR
from ..journal.marks import Marks
from ..journal.records import Record
from ..journal.replies import Replies
from ..memory.facts import quote_of
from ..memory.workspace import Group
from .edits import Person


class Held(NamedTuple):
    number: int
    """Among its speaker's. Releasing one changes no other's number."""
    record: Record
    words: str
    cause: Record | None
    """The confidence or the request with which it is held, if the journal still has that."""
    is_anothers: bool
    """It answers or repeats another member's confidence."""


def check_alone(person: Person) -> None:
    if not person.is_alone:
        raise InputError("Only in private.", "私密的消息不在群里看，也不在群里公开。请私聊我发 §memory held")


def held_messages(group: Group, person: Person) -> list[Held]:
    """Newest first. The operator gets everyone's, and anyone else their own, and only when alone."""
    check_alone(person)
    screening.screen_stored(group.journal)
    marks, replies = group.journal.marks(), Replies(group.journal)
    counts: dict[str, int] = {}
    found = []
    for record in filter(None, map(replies.find, sorted(marks.ever_held))):
        if record.kind == "self" or not (person.audience.is_operator or record.user == person.id):
            continue
        counts[record.user] = counts.get(record.user, 0) + 1
        if record.id in marks.held and THE_OPERATOR.sees(record, marks):
            first = _first_cause(marks, record.id)
            cause = replies.find(first) if first != record.id else None
            is_anothers = first != record.id and not (cause and cause.user == record.user)
            found.append(Held(counts[record.user], record, quote_of(record), cause, is_anothers))
    return found[::-1]


def release_own(group: Group, person: Person, number: int, now: int) -> int:
    """Returns how many other messages were held only because of it."""
    if not (held := next((held for held in held_messages(group, person) if held.number == number), None)):
        raise InputError(f"No held message has the number {number}.", f"你没有编号是 {number} 的私密消息")
    if held.is_anothers:
        raise InputError(
            "It is held with another member's confidence.",
            f"第 {number} 条说到了别人的私事，要由对方公开原来那条，或者请机器人的主人处理",
        )
    return release(group, held.record.id, now)


def release(group: Group, record_id: str, now: int) -> int:
    """For the operator, who may release any."""
    if record_id not in group.journal.marks().held:
        raise InputError("That message is not held.", "这条消息已经不是私密的了")
    return len(screening.release(group.journal, record_id, now))


def _first_cause(marks: Marks, record: str) -> str:
    seen = {record}
    while (mark := marks.held.get(record)) and mark.because and mark.because not in seen:
        seen.add(record := mark.because)
    return record
