"""One group's rows in the database. Every call blocks, so async code makes it in a thread."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from ..journal.audience import Audience
from ..language.kinds import FactKind
from ..language.subjects import Forbidden
from ..system.deferred import sa
from . import tables
from .database import Database
from .facts import WORDLESS_OPS, Change, Evidence, Fact, Revocation, is_private, last_day_of, replay
from .rows import GroupSettings, Moderated, Row
from .runs import PacketRun, RunStatus

T = TypeVar("T")
R = TypeVar("R", bound=Row)
WITHOUT_WORDS = {"text": "", "due": "", "due_time": "", "until": "", "topic": ""}
_IN_LIMIT = 500
_BLANK: dict[str, Any] = {
    "subject": "",
    "kind": FactKind.BACKGROUND,
    "text": "",
    "author": "",
    "source": "clock",
    "said_at": 0,
}


def _chunks(values: Iterable[T]) -> Iterator[list[T]]:
    listed = list(values)
    return (listed[start : start + _IN_LIMIT] for start in range(0, len(listed), _IN_LIMIT))


def _group_if_absent(dialect: str) -> sa.Insert:
    """Catching the duplicate instead would leave MySQL's losers with shared locks, on which they deadlock."""
    from sqlalchemy.dialects import mysql, postgresql

    if dialect == "mysql":
        return mysql.insert(tables.groups).on_duplicate_key_update(last_fact=tables.groups.c.last_fact)
    if dialect == "postgresql":
        return postgresql.insert(tables.groups).on_conflict_do_nothing()
    return tables.groups.insert()


def _without_nul(values: dict[str, Any]) -> dict[str, Any]:
    """PostgreSQL cannot store it, and a group must behave alike on every database."""
    return {name: value.replace("\0", "") if isinstance(value, str) else value for name, value in values.items()}


def _key_of(row: Row) -> dict[str, Any]:
    return {column.name: getattr(row, column.name) for column in row.table().primary_key if column.name != "group_id"}


@lru_cache(4096)
def _rows_of(table: sa.Table, group: str, **key: object) -> Any:
    """Building a query costs more than running it, and the same few run before every use of a store."""
    return sa.select(table).where(table.c.group_id == group).filter_by(**key)


@cache
def _rows_among(table: sa.Table, column: str) -> Any:
    among = table.c[column].in_(sa.bindparam("among", expanding=True))
    return sa.select(table).where(table.c.group_id == sa.bindparam("group"), among)


@cache
def _statement(make: Callable[[sa.Table], Any], table: sa.Table, *key: str) -> Any:
    """An insert, update or delete, whose values come when it is run."""
    return make(table).where(*(table.c[name] == sa.bindparam(f"key_{name}") for name in key)) if key else make(table)


def every_run_status(connection: sa.Connection) -> dict[str, RunStatus]:
    rows = connection.execute(sa.select(tables.groups))
    return {row.group_id: msgspec.convert(row, RunStatus, from_attributes=True) for row in rows}


def every_group_settings(connection: sa.Connection) -> dict[str, GroupSettings]:
    rows = connection.execute(sa.select(tables.settings))
    return {row.group_id: msgspec.convert(row, GroupSettings, from_attributes=True) for row in rows}


def holds_on(day: str) -> sa.ColumnElement[bool]:
    facts = tables.facts.c
    return (facts.state == "current") & ((facts.last_day == "") | (facts.last_day >= day))


class Reader:
    def __init__(self, connection: sa.Connection, group: str, today: str = "") -> None:
        """A fact whose last day is before `today` reads as expired. Only a reader of other rows goes without it."""
        self._connection = connection
        self._group = group
        self._today = today

    def as_of(self, day: str) -> Reader:
        return Reader(self._connection, self._group, day)

    def run_status(self) -> RunStatus:
        return next(iter(self._load(RunStatus, self._select(tables.groups))), RunStatus())

    def load(self, default: R) -> R:
        """The stored row with the same key, or else `default`."""
        query = _rows_of(default.table(), self._group, **_key_of(default))
        return next(iter(self._load(type(default), query)), default)

    def load_all(self, kind: type[R]) -> list[R]:
        return self._load(kind, self._select(kind.table()))

    def facts(self, audience: Audience, subjects: Collection[str] | None = None, *, ended: bool = False) -> list[Fact]:
        """The current facts that it may see, and with `ended` also the others, by number."""
        query = self._select(tables.facts).order_by(tables.facts.c.number)
        query = query if ended else query.where(holds_on(self._today))
        if subjects is not None and len(subjects) <= _IN_LIMIT:
            query = query.where(tables.facts.c.subject.in_(subjects))
        return self.seen_by(audience, [f for f in self._load(Fact, query) if subjects is None or f.subject in subjects])

    def fact(self, audience: Audience, number: int) -> Fact | None:
        """None too if it may not see it."""
        found = self._load(Fact, self._select(tables.facts).filter_by(number=number)) if 0 < number < 2**31 else []
        return next(iter(self.seen_by(audience, found)), None)

    def seen_by(self, audience: Audience, facts: list[Fact]) -> list[Fact]:
        if facts and not audience.is_operator:
            never = Forbidden(self.load(GroupSettings()).never)
            facts = [fact for fact in facts if audience.sees_fact(fact, never)]
        if facts and audience.is_model and (refused := {row.digest for row in self.load_all(Moderated)}):
            facts = [fact for fact in facts if Moderated.of(fact.text).digest not in refused]
        return list(map(self._aged, facts))

    def changes(self, column: str, values: Iterable[object]) -> list[Change]:
        """The changes whose `column` has one of the values, oldest first, with their evidence."""
        found = [msgspec.convert(row, Change) for row in self._among(tables.changes, column, values)]
        evidence = defaultdict(list)
        cited = self._among(tables.evidence, "change_id", (change.id for change in found))
        for row in sorted(cited, key=lambda row: (row["said_at"], row["record"])):
            evidence[row["change_id"]].append(msgspec.convert(row, Evidence))
        found.sort(key=lambda change: change.id)
        return [structs.replace(change, evidence=tuple(evidence[change.id])) for change in found]

    def histories(self, column: str, values: Iterable[object]) -> dict[int, list[Change]]:
        by_fact = defaultdict(list)
        for change in self.changes(column, values):
            by_fact[change.fact].append(change)
        return dict(by_fact)

    def last_statements(self) -> dict[int, int]:
        """By fact, the id of the change that last gave it its words."""
        changes = tables.changes.c
        query = sa.select(changes.fact, sa.func.max(changes.id)).filter_by(group_id=self._group, revoked="")
        rows = self._connection.execute(query.where(changes.op.in_(("add", "update"))).group_by(changes.fact))
        return {fact: last for fact, last in rows}  # noqa: C416

    def citing(self, column: str, values: Iterable[str]) -> list[Change]:
        """The changes that have evidence from these records or members."""
        ids = {row["change_id"] for row in self._among(tables.evidence, column, values)}
        return self.changes("id", sorted(ids))

    def packets(self, limit: int | None = None, **equal: object) -> list[PacketRun]:
        """Newest first."""
        query = self._select(tables.packets).filter_by(**equal).limit(limit)
        query = query.order_by(tables.packets.c.started_at.desc(), tables.packets.c.name.desc())
        rows = self._rows(query)
        return [msgspec.convert({**row, "details": msgspec.json.decode(row["details"])}, PacketRun) for row in rows]

    def packets_showing(self, records: Iterable[str]) -> list[PacketRun]:
        names = {row["packet"] for row in self._among(tables.packet_records, "record", records)}
        return [packet for name in sorted(names) for packet in self.packets(name=name)]

    def _aged(self, fact: Fact) -> Fact:
        has_lapsed = fact.state == "current" and "" < fact.last_day < self._today
        return structs.replace(fact, state="expired") if has_lapsed else fact

    def _select(self, table: sa.Table) -> Any:
        return _rows_of(table, self._group)

    def _load(self, shape: type[T], query: Any) -> list[T]:
        return [msgspec.convert(row, shape) for row in self._rows(query)]

    def _among(self, table: sa.Table, column: str, values: Iterable[object]) -> Iterator[dict[str, Any]]:
        for chunk in _chunks(values):
            yield from self._rows(_rows_among(table, column), group=self._group, among=chunk)

    def _rows(self, query: Any, **parameters: object) -> list[dict[str, Any]]:
        result = self._connection.execute(query, parameters)
        names = [str(name) for name in result.keys()]  # noqa: SIM118
        return [dict(zip(names, row, strict=True)) for row in result.all()]


class Transaction(Reader):
    """A transaction that holds the group, so that what it has read stays true."""

    def __init__(self, connection: sa.Connection, group: str, today: str = "") -> None:
        super().__init__(connection, group, today)
        self.written: list[Change] = []
        self.changed: dict[int, Fact] = {}
        if not connection.execute(self._select(tables.groups).with_for_update()).first():
            connection.execute(
                _group_if_absent(connection.dialect.name), {"group_id": group, **structs.asdict(RunStatus())}
            )
            connection.execute(self._select(tables.groups).with_for_update())

    def set_run_status(self, **values: object) -> None:
        self._update(tables.groups, {}, values)

    def save(self, *rows: Row) -> None:
        for row in rows:
            self.remove(row)
            self._insert(row.table(), structs.asdict(row))

    def remove(self, row: Row) -> None:
        self._delete(row.table(), **_key_of(row))

    def save_packet(self, packet: PacketRun) -> None:
        values = {**structs.asdict(packet), "details": msgspec.json.encode(packet.details).decode()}
        if self._update(tables.packets, {"name": packet.name}, values):
            return
        self._insert(tables.packets, values)
        if shown := [{"record": record} for record in set().union(*packet.details.rows)]:
            insert = tables.packet_records.insert().values(group_id=self._group, packet=packet.name)
            self._connection.execute(insert, shown)

    def write(self, change: Change) -> Fact:
        """Add a change to the history, numbering it and, for a new fact, the fact."""
        status = self.run_status()
        change = structs.replace(change, id=status.last_change + 1, fact=change.fact or status.last_fact + 1)
        self.set_run_status(last_change=change.id, last_fact=max(change.fact, status.last_fact))
        values = structs.asdict(change)
        for evidence in values.pop("evidence"):
            self.add_evidence(change, evidence)
        if change.op in WORDLESS_OPS:
            values |= {"text": "", "topic": change.topic if change.op == "refile" else ""}
        self._insert(tables.changes, values)
        self.written.append(change)
        return self.rebuild([change.fact])[0]

    def revoke(self, changes: Collection[Change], reason: Revocation, now: int) -> None:
        for change in changes:
            self.amend(change, revoked=reason, revoked_at=now)
        self.rebuild({change.fact for change in changes})

    def amend(self, change: Change, **values: object) -> None:
        self._update(tables.changes, {"id": change.id}, values)

    def add_evidence(self, change: Change, evidence: Evidence) -> None:
        self._insert(tables.evidence, {**structs.asdict(evidence), "change_id": change.id})

    def set_quote(self, change: Change, record: str, quote: str) -> None:
        self._update(tables.evidence, {"change_id": change.id, "record": record}, {"quote": quote})

    def blank_quote(self, change: Change, record: str) -> None:
        self._update(tables.evidence, {"change_id": change.id, "record": record}, {"recalled": True, "quote": ""})

    def delete(self, changes: Collection[Change]) -> None:
        for change in changes:
            self._delete(tables.evidence, change_id=change.id)
            self._delete(tables.changes, id=change.id)
        self.rebuild({change.fact for change in changes})

    def delete_until(self, time: int) -> None:
        """Counters, cursors and usage stay: they hold no words, and numbers must not be reused."""
        old = self._select(tables.changes).where(tables.changes.c.said_at <= time)
        self.delete(self._load(Change, old))
        packets = tables.packets.delete().filter_by(group_id=self._group)
        self._connection.execute(packets.where(tables.packets.c.started_at <= time))
        left = sa.select(tables.packets.c.name).filter_by(group_id=self._group)
        shown = tables.packet_records.delete().filter_by(group_id=self._group)
        self._connection.execute(shown.where(tables.packet_records.c.packet.not_in(left)))

    def rebuild(self, numbers: Collection[int]) -> list[Fact]:
        """Bring facts into line with their histories."""
        histories, rebuilt = self.histories("fact", numbers), []
        for number in sorted(numbers):
            self._delete(tables.facts, number=number)
            if history := histories.get(number):
                wordless = history[-1].stated(**WITHOUT_WORDS)
                fact = replay(history) or Fact(number=number, state="withdrawn", **wordless)
                fact = structs.replace(fact, last_day=last_day_of(fact), is_private=is_private(history))
                self._insert(tables.facts, structs.asdict(fact))
                rebuilt.append(self._aged(fact))
                self.changed[number] = rebuilt[-1]
            else:
                self.changed[number] = Fact(number=number, state="withdrawn", **_BLANK)
        return rebuilt

    def _insert(self, table: sa.Table, values: dict[str, Any]) -> None:
        self._connection.execute(_statement(sa.insert, table), {"group_id": self._group, **_without_nul(values)})

    def _update(self, table: sa.Table, key: dict[str, Any], values: dict[str, Any]) -> int:
        return self._change(sa.update, table, key, _without_nul(values))

    def _delete(self, table: sa.Table, **key: object) -> None:
        self._change(sa.delete, table, key, {})

    def _change(
        self, make: Callable[[sa.Table], Any], table: sa.Table, key: dict[str, Any], values: dict[str, Any]
    ) -> int:
        key = {"group_id": self._group, **key}
        parameters = {f"key_{name}": value for name, value in key.items()} | values
        return self._connection.execute(_statement(make, table, *key), parameters).rowcount


class Store:
    def __init__(
        self,
        database: Database,
        group: str,
        changed: Callable[[str, list[Fact]], object] | None = None,
        prepare: Callable[[], None] = lambda: None,
        today: Callable[[], str] = str,
        conclude: Callable[[Transaction], None] = lambda _transaction: None,
    ) -> None:
        """`prepare` runs before each use. If a transaction touched facts, `conclude` runs before it commits, and
        `changed` hears of them afterwards.
        """
        self._conclude = conclude
        self.database = database
        self._changed = changed
        self._prepare = prepare
        self._today = today
        self._group = group

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        self._prepare()
        with self.database.reading() as connection:
            yield Reader(connection, self._group, self._today())

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        self._prepare()
        with self.database.writing() as connection:
            transaction = Transaction(connection, self._group, self._today())
            yield transaction
            if transaction.changed:
                self._conclude(transaction)
        if transaction.changed and self._changed:
            self._changed(self._group, list(transaction.changed.values()))

    @contextmanager
    def rehearsing(self) -> Iterator[Transaction]:
        """A transaction that is always rolled back, for seeing what changes would come to."""
        self._prepare()
        with self.database.writing() as connection:
            yield Transaction(connection, self._group, self._today())
            connection.rollback()
