"""Changes that people make by hand. Members act on their own facts, admins on any."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from ..errors import InputError
from ..journal.audience import ANYONE, THE_OPERATOR, Audience
from ..journal.records import Record
from ..language import cues
from ..language.confidences import is_confidence
from ..language.dates.moments import Due, corrected_due, typed_due
from ..language.dates.writing import redated
from ..language.kinds import CLOSABLE_KINDS, DATED_KINDS, FACT_KINDS, FactKind
from ..language.markup import MENTION, mention
from ..language.masking import one_line, without_credentials
from ..language.overlap import share_from
from ..language.subjects import Forbidden
from ..language.text import letters
from ..memory.facts import (
    FACTS_PER_ADMIN,
    FACTS_PER_MEMBER,
    GROUP,
    OPERATOR,
    Change,
    Evidence,
    Fact,
    Op,
    Statement,
    quote_of,
    standing_evidence,
)
from ..memory.rows import GroupSettings
from ..memory.store import Reader, Transaction
from ..memory.ticks import is_standing_duty
from ..memory.workspace import PRIVATE, Group

MAX_TYPED_CHARACTERS = 400
_ALIKE, _ALIKE_SHOWN = 0.5, 2
_BEFORE_DOER = re.compile(r"[让请由叫、和跟与]?\s*")
_KIND_FIRST = re.compile(rf"({'|'.join(FACT_KINDS)})(?:[\s:：]+|$)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Person:
    id: str
    is_admin: bool
    is_alone: bool = False
    """Only they will read the reply."""
    is_talking: bool = False
    """In their own words, and not by a command. The group may then find what it heard, and a confidence is kept in private."""

    @property
    def is_overheard(self) -> bool:
        return self.is_talking and not self.is_alone

    def may_confide(self, subject: str) -> bool:
        return self.is_talking and self.is_alone and subject == self.id

    @property
    def audience(self) -> Audience:
        return Audience(member=self.id, is_admin=self.is_admin, is_alone=self.is_alone, is_operator=self.id == OPERATOR)

    def owns(self, fact: Statement) -> bool:
        return (
            self.is_admin
            or fact.subject == self.id
            or (fact.subject == GROUP and fact.author == self.id and not fact.by_admin)
        )

    def is_assigned(self, fact: Statement) -> bool:
        return fact.kind == FactKind.TODO and mention(self.id) in fact.text


AS_OPERATOR = Person(OPERATOR, True, is_alone=True)


def split_kind(written: str) -> tuple[FactKind | None, str]:
    """The kind that the text starts by naming, if any, and the rest."""
    named = _KIND_FIRST.fullmatch(written.strip())
    return next(((kind, named[2]) for kind in FACT_KINDS if named and kind == named[1]), (None, written))


class Draft(NamedTuple):
    """A typed fact that may be stored. Recalling `record`, the message that asked, or `basis` takes it back."""

    person: Person
    change: Change
    record: str
    basis: Record | None


class Added(NamedTuple):
    fact: Fact
    replaced: list[Fact]
    """As they read before."""
    unchecked: list[Fact]
    """If no model compared it with the others: those that share its words, for the person to judge."""


def draft_fact(
    group: Group, person: Person, subject: str, written: str, now: int, record: str = "", basis: Record | None = None
) -> Draft:
    """`written` may start with a kind. What could not be stored is refused here, before any model sees it."""
    if subject != person.id and not person.is_admin:
        raise InputError("Only admins add to another profile.", "只有管理员能给别人或本群添加记忆")
    named, words = split_kind(written)
    kind, text = named or likely_kind(subject, written), accepted_text(group, words, person.may_confide(subject))
    text, said = _with_doers(group, subject, kind, text), datetime.fromtimestamp(now, group.settings.zone)
    due = typed_due(MENTION.sub(" ", text), said, is_event=kind != FactKind.TODO) if kind in DATED_KINDS else Due()
    change = Change(
        op="add",
        subject=subject,
        kind=kind,
        text=text,
        due=due.day,
        due_time=due.time,
        author=person.id,
        by_admin=person.is_admin,
        source="person",
        said_at=now,
        made_at=now,
        is_public=person.is_overheard,
    )
    with group.store.rehearsing() as transaction:
        _twin_of(transaction, person, change)
        _state(group, transaction, person, change, record, basis)
    return Draft(person, change, record, basis)


def store_draft(group: Group, draft: Draft, replaced: Sequence[Fact] | None) -> Added:
    """It takes the number of a fact that it replaces, so that one undo puts that back."""
    person, change, record, basis = draft
    with group.store.writing() as transaction:
        current, twin = transaction.facts(THE_OPERATOR), _twin_of(transaction, person, change)
        visible = transaction.seen_by(person.audience, current)
        ended = [fact for fact in replaced or () if fact in current and fact != twin and person.owns(fact)]
        old = twin or next((fact for fact in ended if fact in visible), None)
        cap = FACTS_PER_ADMIN if person.is_admin else FACTS_PER_MEMBER
        if not (old or ended) and sum(fact.author == person.id for fact in current) >= cap:
            raise InputError(f"One author has at most {cap} facts.", f"每人最多记 {cap} 条，先删掉一些吧")
        change = structs.replace(change, fact=old.number, op="update", topic=old.topic) if old else change
        stored = _state(group, transaction, person, change, record, basis)
        cited = tuple(structs.replace(words, quote="") for words in transaction.written[-1].evidence)
        for fact in (fact for fact in ended if fact != old):
            transaction.write(structs.replace(_by(person, fact, "remove", change.made_at), evidence=cited))
    others = (fact for fact in visible if replaced is None and fact.subject == change.subject and fact != twin)
    alike = [fact for fact in others if share_from(fact.text, change.text) >= _ALIKE]
    return Added(stored, [fact for fact in ended if fact in visible], alike[-_ALIKE_SHOWN:])


def _twin_of(reader: Reader, person: Person, change: Change) -> Fact | None:
    """The learnt fact with the same words. A typed one is refused."""
    twin = next(
        (fact for fact in reader.facts(person.audience, [change.subject]) if _key(fact.text) == _key(change.text)), None
    )
    if twin and twin.source == "person":
        raise InputError(f"Fact {twin.number} says that already.", f"已经记着了：#{twin.number}")
    return twin


def _with_doers(group: Group, subject: str, kind: FactKind, text: str) -> str:
    """栗子和阿澈周五前交 is a task for those two. Further on, a name may be a bystander's, or an ordinary word."""
    linked, roster = "", group.journal.roster()
    while (subject, kind) == (GROUP, FactKind.TODO) and (lead := _BEFORE_DOER.match(text)):
        rest = roster.link_typed("@" + text[lead.end() :])
        if not (named := MENTION.match(rest)):
            break
        linked, text = linked + lead[0] + named[0], rest[named.end() :]
    return linked + text


def likely_kind(subject: str, text: str) -> FactKind:
    if is_standing_duty(subject, text):
        return FactKind.DECISION
    cue = cues.cue_in(cues.folded(text))
    return cue.kind if cue else FactKind.DECISION if subject == GROUP else FactKind.BACKGROUND


def correct(
    group: Group, person: Person, number: int, written: str, now: int, record: str = "", kind: FactKind | None = None
) -> Fact:
    with group.store.writing() as transaction:
        fact = _changeable(transaction, person, number, "update")
        # A correction keeps some old words, which a command may have given in the knowledge that others cannot search them.
        is_public = fact.is_public or (person.is_overheard and not fact.is_typed)
        fact = structs.replace(fact, kind=kind or fact.kind, is_public=is_public)
        text, due = accepted_text(group, written, person.may_confide(fact.subject)), Due()
        text = _with_doers(group, fact.subject, fact.kind, text)
        if fact.kind in DATED_KINDS:
            old, said = Due(fact.due, fact.due_time), datetime.fromtimestamp(now, group.settings.zone)
            old_text = "" if kind and not fact.due else fact.text
            due = corrected_due(old_text, old, text, said, is_event=fact.kind != FactKind.TODO)
        change = structs.replace(_by(person, fact, "update", now), text=text, due=due.day, due_time=due.time)
        return _state(group, transaction, person, change, record)


def set_due(group: Group, person: Person, number: int, day: str, time: str, now: int) -> Fact:
    """`day` is YYYY-MM-DD and `time` HH:MM. With neither, the date is cleared. An expired to-do is open again."""
    due = _checked_due(day.strip(), time.strip())
    with group.store.writing() as transaction:
        fact = _visible(transaction, person, number)
        if not (fact.state == "expired" and person.owns(fact)):
            _changeable(transaction, person, number, "update")
        if fact.kind not in DATED_KINDS and (due.day or fact.state == "current"):
            raise InputError(f"Fact {number} cannot have a date.", f"第 {number} 条不是待办或安排，不能定日期")
        if fact.state == "current" and due == Due(fact.due, fact.due_time):
            return fact
        said = datetime.fromtimestamp(fact.said_at, group.settings.zone)
        text = redated(fact.text, Due(fact.due, fact.due_time), due, said)
        change = structs.replace(_by(person, fact, "update", now), text=text, due=due.day, due_time=due.time)
        return _state(group, transaction, person, change, "")


def _checked_due(day: str, time: str) -> Due:
    if not day and time:
        raise InputError("A time needs a date.", "只有时间还不够，请把日期也填上")
    try:
        moment = datetime.fromisoformat(f"{day} {time or '00:00'}") if day else None
    except ValueError:
        raise InputError("That is not a date and time.", "日期或时间不对，请写成 2027-01-15 和 18:30 这样") from None
    if moment and not 2000 <= moment.year < 2100:
        raise InputError("The year is out of range.", "年份不对，请再核对一下")
    return Due(f"{moment:%Y-%m-%d}", f"{moment:%H:%M}" if time else "") if moment else Due()


def finish(group: Group, person: Person, number: int, now: int) -> Fact:
    with group.store.writing() as transaction:
        return transaction.write(_by(person, _changeable(transaction, person, number, "close"), "close", now))


def forget(group: Group, person: Person, number: int, now: int) -> Fact:
    """Where the person's own words are behind the fact, `memory.forgetting` hides them."""
    with group.store.writing() as transaction:
        fact = _changeable(transaction, person, number, "forget")
        return transaction.write(_by(person, fact, "forget", now))


def explain(group: Group, person: Person, number: int, now: int) -> tuple[Fact, list[Evidence]]:
    with group.store.reading() as reader:
        fact = _visible(reader, person, number)
        return fact, standing_evidence(reader.changes("fact", [number]), fact)


def _by(person: Person, fact: Fact, op: Op, now: int) -> Change:
    """Without the end that a model gave the old words, which would silently end the new ones."""
    stated = fact.stated(author=person.id, by_admin=person.is_admin, source="person", said_at=now, until="")
    return Change(**stated, fact=fact.number, op=op, made_at=now)


def _state(
    group: Group, transaction: Transaction, person: Person, change: Change, record: str, basis: Record | None = None
) -> Fact:
    marks = group.journal.marks()
    if record in marks.recalled or (basis and not ANYONE.sees(basis, marks)):
        raise InputError("The message was recalled.", "这条消息撤回了，没有记")
    if person.id in marks.opted_out:
        raise InputError("You have asked not to be recorded.", "你要求过不被记录，所以没有记")
    if change.subject in marks.opted_out:
        raise InputError("That member has asked not to be recorded.", "这位成员要求过不被记录，所以没有记")
    if marks.erases(change.subject, change.said_at) or marks.erases(person.id, change.said_at):
        raise InputError("An erasure has just been made. Try again in a moment.", "刚刚删除过数据，请过一会儿再记")
    if Forbidden(transaction.load(GroupSettings()).never).named_in(change.text):
        raise InputError("The group never remembers that topic.", "这是本群设为不记的话题，所以没有记")
    change = structs.replace(change, is_private=bool(record) and person.is_alone and not group.id.startswith(PRIVATE))
    words = Evidence(record=record, member=person.id, said_at=change.said_at, quote=change.text)
    if not basis:
        return transaction.write(structs.replace(change, evidence=(words,)))
    # The fact needs both messages. The command has no quote, which would outlast the words that it repeats.
    said = Evidence(record=basis.id, member=basis.user, said_at=basis.time, quote=quote_of(basis), line=1)
    both = (structs.replace(said, suffices=False), structs.replace(words, quote="", suffices=False))
    return transaction.write(structs.replace(change, evidence=both))


def _visible(reader: Reader, person: Person, number: int) -> Fact:
    fact = reader.fact(person.audience, number)
    # Someone else's fact gets the same answer as a missing one.
    if not fact or fact.state == "withdrawn":
        raise InputError(f"There is no fact {number}.", f"没有第 {number} 条，或者它不归你看")
    return fact


def _changeable(reader: Reader, person: Person, number: int, op: Op) -> Fact:
    fact = _visible(reader, person, number)
    if not (person.owns(fact) or (op == "close" and person.is_assigned(fact))):
        raise InputError(f"Fact {number} is someone else's.", f"第 {number} 条只有说的人或管理员能改")
    if op == "close" and fact.kind not in CLOSABLE_KINDS:
        raise InputError(f"Fact {number} is not a to-do or an error.", f"第 {number} 条不是待办或错误")
    if fact.state != "current" and op != "forget":
        raise InputError(f"Fact {number} has ended.", f"第 {number} 条已经结束了")
    return fact


def accepted_text(group: Group, written: str, may_confide: bool = False) -> str:
    """The text as it was typed, on one line. What cannot be stored so is refused."""
    roster = group.journal.roster()
    # Counted as a person sees it: a mention or an escaped character is longer as it is stored.
    if len(roster.as_said(written).strip()) > MAX_TYPED_CHARACTERS:
        raise InputError(
            f"The text is longer than {MAX_TYPED_CHARACTERS} characters.",
            f"太长了，一条记忆请写在 {MAX_TYPED_CHARACTERS} 字以内",
        )
    text = one_line(written)
    if not text:
        raise InputError("The text is empty.", "要记什么？请把内容写在后面")
    if without_credentials(text) != text:
        raise InputError(
            "The text holds a credential.", "里面像是有密码、密钥、证件号或卡号，记下来别人也能看到，所以没有记"
        )
    if is_confidence(text) and not (may_confide or group.id.startswith(PRIVATE)):
        raise InputError("The text is a confidence.", "这是私密的事，记下来别人也可能看到，所以没有记")
    return roster.link_typed(text)


def _key(text: str) -> str:
    return letters(text) or text
