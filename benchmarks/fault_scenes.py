"""A dream, an erasure and a migration, each with the states that it may leave when it is cut short."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nonebot_plugin_evidence.dream import folders
from nonebot_plugin_evidence.dream.batches import Plan
from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.service.ops.backup import load_database
from nonebot_plugin_evidence.service.upkeep.erasure import erase, scrub
from nonebot_plugin_evidence.settings import Settings
from tests.endpoint import ROW, Call, MockEndpoint
from tests.support import files_holding

from .common import GROUP, records

NOW = 1_780_000_000
VICTIM, MARKER = "820000001", "紫色河马"


class Broken(Exception):
    """A promise that did not hold."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def copy_rows_out(call: Call) -> list[dict[str, object]]:
    """The mock's answer: it judges nothing, and proposes some rows as they stand."""
    texts = [row[4].split(" / ")[0] for row in ROW.findall(call.user) if row[1] in ("偏好", "背景", "待办")]
    return [call.change(text) for text in texts[:8] + [text for text in texts[8:] if MARKER in text]]


@contextmanager
def opened(folder: Path) -> Iterator[Group]:
    with closing(MockEndpoint()) as endpoint:
        endpoint.otherwise = copy_rows_out
        with closing(Workspace(Settings(llm_base_url=endpoint.url, llm_model="mock"), folder)) as workspace:
            yield workspace.group(GROUP)


def check_diffs(group: Group) -> None:
    with group.store.reading() as reader:
        changes = reader.changes("packet", [packet.name for packet in reader.packets()])
    for change in (change for change in changes if change.op == "add" and not change.revoked):
        diff = folders.folder_of(group, change.packet) / folders.DIFF
        added = [line for line in diff.read_text("utf-8").splitlines() if line[:1] == "+"] if diff.exists() else []
        expect(any(f"#{change.fact} " in line for line in added), f"fact {change.fact} is in no diff")


class Scene:
    """`act` works on a copy of `template`. `judge` names the state that it left, then recovers from it."""

    def __init__(self, template: Path) -> None:
        self.template = template

    def staged(self, folder: Path) -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        return shutil.copytree(self.template, folder)

    def act(self, folder: Path) -> None:
        raise NotImplementedError

    def judge(self, folder: Path) -> str:
        raise NotImplementedError


class Dreaming(Scene):
    """Two packets, so that there is a state between the old and the new: a packet is the unit of commit."""

    def __init__(self, template: Path) -> None:
        super().__init__(template)
        chat = list(records(1600, NOW - 60, per_day=800))
        for number, record in enumerate(chat[100::400]):
            record.user, record.text = VICTIM, f"我平时喜欢收集{MARKER}的{('邮票', '贴纸', '画册', '玩偶')[number]}"
        with opened(template) as group:
            group.record(chat)
            self._states = [self._state(group)]
        self.dreamt = self.staged(template.with_name("dreamt"))
        with opened(self.dreamt) as group:
            self._dream(group, lambda _messages: self._states.append(self._state(group)))
        expect(0 < len(self._states[1][1]) < len(self._states[2][1]), "the mock's changes were all refused")

    def act(self, folder: Path) -> None:
        with opened(folder) as group:
            self._dream(group)

    def judge(self, folder: Path) -> str:
        with opened(folder) as group:
            expect((left := self._state(group)) in self._states, "facts and cursor are a mix of two states")
            self._dream(group)
            expect(self._state(group) == self._states[-1], "the next run ended elsewhere than an unbroken one")
            check_diffs(group)
        return ("old", "first packet", "new")[self._states.index(left)]

    def _state(self, group: Group) -> tuple[int, list[object]]:
        return Plan(group, None).messages, list(group.facts(THE_OPERATOR))

    def _dream(self, group: Group, advance: Callable[[int], object] = id) -> None:
        if error := asyncio.run(dream(group, NOW, "cli", advance=advance)).error:
            raise error


class Erasing(Scene):
    def __init__(self, template: Path) -> None:
        super().__init__(template)
        with opened(template) as group:
            Index(group.journal).catch_up()
            self._old = self._state(group)
            expect(any(MARKER in fact.text for fact in group.facts(THE_OPERATOR)), "there is no fact to erase")
        self.act(erased := self.staged(template.with_name("erased")))
        with opened(erased) as group:
            self._new = self._state(group)

    def act(self, folder: Path) -> None:
        with opened(folder) as group:
            erase(group, VICTIM, NOW + 60)

    def judge(self, folder: Path) -> str:
        with opened(folder) as group:
            expect((left := self._state(group)) in (self._old, self._new), "readers see half an erasure")
            scrub(group, NOW + 120)  # As the bot does when it starts.
            expect(self._state(group) == left, "scrubbing changed what readers see")
            expect(left == self._old or not files_holding(folder, MARKER), "erased words are still on disk")
            check_diffs(group)
        return "old" if left == self._old else "new"

    def _state(self, group: Group) -> object:
        marks = group.journal.marks()
        return group.facts(THE_OPERATOR), [
            record.id for record in Window().read(group.journal) if not marks.hides(record)
        ]


class Migrating(Scene):
    """The schema migration of an empty database, then a move of the memory into it."""

    def __init__(self, template: Path) -> None:
        super().__init__(template)
        self.act(moved := self.staged(template.with_name("moved")))
        self._new = self._counts(moved)

    def act(self, folder: Path) -> None:
        with closing(Workspace(Settings(database_url=f"sqlite:///{folder}/new.db"), folder)) as workspace:
            load_database(workspace, folder / "memory.db")

    def judge(self, folder: Path) -> str:
        empty = {table: int(table == "evidence_version") for table in self._new}
        expect((left := self._counts(folder)) in ({}, empty, self._new), f"half a migration: {left}")
        if left != self._new:
            self.act(folder)
        expect(self._counts(folder) == self._new, "a second try did not finish the move")
        return "new" if left == self._new else "schema only" if left else "old"

    def _counts(self, folder: Path) -> dict[str, int]:
        with closing(sqlite3.connect(folder / "new.db")) as database:
            expect(database.execute("PRAGMA integrity_check").fetchone() == ("ok",), "the database is damaged")
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for (table,) in tables}


def scenes(folder: Path) -> dict[str, Scene]:
    dreaming = Dreaming(folder / "chat")
    return {"dream": dreaming, "erase": Erasing(dreaming.dreamt), "migration": Migrating(dreaming.dreamt)}
