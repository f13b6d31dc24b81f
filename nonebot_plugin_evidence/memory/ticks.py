"""Whose task a to-do is, and who has ticked off their share of one for several people."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time

from ..journal.marks import EVERYONE, TakenBack
from ..language.dates.reader import dates_in
from ..language.dates.repeats import is_routine
from ..language.dates.requests import routine_in
from ..language.kinds import FactKind
from ..language.markup import MENTION
from .facts import GROUP, Fact, Statement
from .rows import Tick
from .runs import PacketRun
from .store import Reader, Store, Transaction

_ANY_DAY = date(2000, 1, 1)
_FOR_ALL = re.compile(r"大家|全[体班员]|所有人|每个?人|每位|各位|同学们|\bevery(?:one|body)\b", re.IGNORECASE)
# 班费交给@思雨, 找@班长领表 and @王老师说周五交 name somebody who is not to do it.
_BEFORE_BYSTANDER = re.compile(r"(?:给|找|向|到|至|问|联系|私聊|私信|\bto)\s*$")
_AFTER_BYSTANDER = re.compile(r"\s*(?:说|要求|布置)")


def doers(todo: Statement) -> set[str]:
    """The members who are to do it. Empty if it is for everyone."""
    if todo.subject != GROUP:
        return {todo.subject}
    text, named = todo.text, set()
    for_all = _FOR_ALL.search(text)
    for found in MENTION.finditer(text, 0, for_all.start() if for_all else len(text)):
        if not (_BEFORE_BYSTANDER.search(text, 0, found.start()) or _AFTER_BYSTANDER.match(text, found.end())):
            named.add(found[1])
    return named


def is_shared(fact: Statement) -> bool:
    return fact.kind == FactKind.TODO and len(doers(fact)) != 1


def is_standing_duty(subject: str, text: str) -> bool:
    """每周五交周报 is a rule of the group. As a to-do, it would be ticked off once, or expire."""
    dates = dates_in(text, _ANY_DAY)
    has_rule = is_routine(text, _ANY_DAY) and routine_in(text, datetime.combine(_ANY_DAY, time()))
    repeats = has_rule or (dates and all(dated.repeats for dated in dates))
    return subject == GROUP and not MENTION.search(text) and bool(repeats)


def is_for(todo: Statement, member: str) -> bool:
    return member in (doers(todo) or {member})


def tickers(reader: Reader) -> dict[int, list[str]]:
    """By fact, those who have done their share, earliest first."""
    ticks = sorted((tick for tick in reader.load_all(Tick) if tick.is_done), key=lambda tick: tick.said_at)
    undone = {packet.name for packet in reader.packets(status="undone")} if any(t.packet for t in ticks) else set()
    by_fact = defaultdict(list)
    for tick in ticks:
        if tick.packet not in undone:
            by_fact[tick.fact].append(tick.member)
    return dict(by_fact)


def ticks_from(reader: Reader, packets: Iterable[PacketRun]) -> list[Tick]:
    names = {packet.name for packet in packets}
    return [tick for tick in reader.load_all(Tick) if tick.is_done and tick.packet in names]


def ticked_by(store: Store, member: str, facts: Iterable[Fact]) -> set[int]:
    """The numbers of those facts that the member has ticked off."""
    if not (shared := {fact.number for fact in facts if is_shared(fact)}):
        return set()
    with store.reading() as reader:
        return {number for number, members in tickers(reader).items() if member in members} & shared


def drop_ticks(transaction: Transaction, gone: TakenBack) -> None:
    for tick in transaction.load_all(Tick):
        if tick.member in gone.erased or EVERYONE in gone.erased or tick.record in gone.recalled:
            transaction.remove(tick)
