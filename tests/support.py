"""A group to talk in, with a clock that the test moves."""

import asyncio
import io
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

from nonebot_plugin_evidence import messages
from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.fronts.cli import main
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, WRITING_MODEL
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.facts import Change
from nonebot_plugin_evidence.memory.ticks import tickers
from nonebot_plugin_evidence.packet.build import build_packet
from nonebot_plugin_evidence.service.edits import draft_fact, store_draft

SAMPLES = Path(__file__).with_name("samples")
GROUP, BOT = "700000001", "900000001"
OWNER, ANN, BOB, CAT = "810000001", "810000002", "810000003", "810000004"
NAMES = {OWNER: "青柠", ANN: "白鹭", BOB: "山雀", CAT: "阿澈"}
_one_command = threading.Lock()


def at(written):
    """Seconds for a time in Shanghai."""
    return int(datetime.fromisoformat(written).replace(tzinfo=ZoneInfo("Asia/Shanghai")).timestamp())


class Chat:
    def __init__(self, workspace, group=GROUP):
        self.workspace = workspace
        self.group = workspace.group(group)
        self.now = at("2026-05-24 10:00")
        workspace.clock = lambda: self.now
        self._ids = count(1)

    def message(self, user, text, **fields):
        """A record three minutes after the last, so that it starts a thought of its own."""
        self.now = fields.pop("time", self.now + 180)
        role = "owner" if user == OWNER else "member"
        defaults = {"kind": "message", "card": NAMES.get(user, ""), "role": role, "message_id": str(next(self._ids))}
        return Record(**{**defaults, "bot": BOT, **fields}, time=self.now, user=user, text=text)

    def say(self, user, text, **fields):
        record = self.message(user, text, **fields)
        self.group.record([record])
        return record

    def recall(self, record):
        self.now += 1
        self.group.record(
            [Record(kind="recall", time=self.now, user=record.user, message_id=record.message_id, bot=BOT)]
        )

    def records(self):
        return list(Window().read(self.group.journal))

    def packet(self, budget=4000, **options):
        return build_packet(self.records(), self.group.snapshot(WRITING_MODEL, self.facts()), budget, **options)

    async def dream(self, window=None, **options):
        self.now += 1
        return await dream(self.group, self.now, "cli", window, **options)

    def facts(self):
        return self.group.facts(THE_OPERATOR)

    def texts(self):
        return [fact.text for fact in self.facts()]

    def store(self, subject, text, **fields):
        """A fact that a model learnt just now, without the run."""
        self.now += 1
        stated = {"kind": "背景", "author": subject, "source": "model", "said_at": self.now, "made_at": self.now}
        with self.group.store.writing() as transaction:
            return transaction.write(Change(op="add", subject=subject, text=text, **stated | fields))

    def ticks(self):
        with self.group.store.reading() as reader:
            return tickers(reader)

    def runs(self):
        return sorted(self.group.folder.glob("runs/*"))


def add_fact(group, person, subject, written, now, record=""):
    """Type a fact, without asking a model what it replaces."""
    return store_draft(group, draft_fact(group, person, subject, written, now, record), ()).fact


def files_holding(folder, text):
    """A byte search, as someone checking an erasure would make."""
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def evidence(folder, *arguments, stdin="", now=None, **variables):
    """Run the command line in `folder`, with its data in `folder/data`. With `now`, the clock stands at that second.

    It runs in this process, one command at a time, and gives what `evidence_process` would.
    """
    environment = _environment(folder, variables)
    assert "EVIDENCE_DATA_DIR" in environment, "NoneBot finds a data folder once a process. Use evidence_process."
    command = ["evidence", *map(str, arguments)]
    streams = {
        name: io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8")
        for name, content in {"stdin": stdin, "stdout": "", "stderr": ""}.items()
    }
    with _one_command, ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        stack.enter_context(patch.multiple(sys, argv=command, **streams))
        stack.enter_context(patch.object(messages, "_language", ""))
        stack.enter_context(patch.object(logging.root, "handlers", []))
        if now is not None:
            stack.enter_context(patch("time.time", lambda: now))
        stack.callback(os.umask, os.umask(0o022))
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        # A command starts an event loop, and the test's thread may be running one.
        with ThreadPoolExecutor(1) as thread:
            code = thread.submit(_exit_code).result()
    for stream in streams.values():
        stream.seek(0)
    return subprocess.CompletedProcess(command, code, streams["stdout"].read(), streams["stderr"].read())


def _exit_code():
    try:
        main()
    except SystemExit as stop:
        if not isinstance(stop.code, str):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    return 0


def evidence_process(folder, *arguments, stdin="", **variables):
    """For what only a new process shows: imports, signals, real streams, a .env, or two commands at once."""
    command = [
        sys.executable,
        "-c",
        "from nonebot_plugin_evidence.fronts.cli import main; main()",
        *map(str, arguments),
    ]
    return subprocess.run(
        command, cwd=folder, env=_environment(folder, variables), input=stdin, capture_output=True, encoding="utf-8"
    )


def _environment(folder, variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EVIDENCE_")}
    if not (folder / ".env").exists():
        environment["EVIDENCE_DATA_DIR"] = str(folder / "data")
    return environment | variables


async def eventually(check, seconds=30):
    """Wait for something that the bot does in the background."""
    slept = 0
    while slept < seconds:
        if result := check():
            return result
        # A check may read a whole journal, and would take the processor from the bot that it waits for.
        pause = min(0.02 + slept / 10, 0.25)
        await asyncio.sleep(pause)
        slept += pause
    raise AssertionError("it never happened")
