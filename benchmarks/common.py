"""Synthetic chat of any size, and ways to time and weigh a process."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec import Raw

from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.memory.workspace import Group
from training.chats import read_corpus

GROUP = "700000001"
EVIDENCE = [sys.executable, "-c", "from nonebot_plugin_evidence.fronts.cli import main; main()"]
_MEMBERS = 300
_texts: list[str] = []


def texts(seed: int = 0, lines: Sequence[str] = ()) -> Iterator[str]:
    """Endless chat. Most lines splice two of `lines`, or of the corpus, so that few are dropped as repeats."""
    if not _texts:
        _texts.extend(record.text for chat in read_corpus() for record in chat.records if "⟦" not in record.text)
    chance = random.Random(seed)
    while True:
        first, second = chance.choices(lines or _texts, k=2)
        yield first[: len(first) // 2 + 1] + second[len(second) // 2 :] if chance.random() < 0.8 else first


def records(count: int, end: int, per_day: int = 5000, seed: int = 0, lines: Sequence[str] = ()) -> Iterator[Record]:
    """Live messages up to the time `end`. A few members do most of the talking."""
    chance = random.Random(seed)
    for index, text in enumerate(islice(texts(seed, lines), count)):
        member = int(_MEMBERS * chance.random() ** 3)
        yield Record(
            kind="message",
            time=end - (count - 1 - index) * 86_400 // per_day,
            user=str(810_000_000 + member),
            nickname=f"成员{member}号",
            role="member",
            text=text,
            message_id=str(chance.getrandbits(31)),
            bot="900000001",
            segments=Raw(
                json.dumps(
                    [{"type": "text", "data": {"text": text}}], ensure_ascii=False, separators=(",", ":")
                ).encode()
            ),
        )


def fill(group: Group, count: int, end: int, per_day: int = 5000, seed: int = 0) -> None:
    stream = records(count, end, per_day, seed)
    while batch := list(islice(stream, 5000)):
        group.record(batch)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    processor_seconds: float


def cost_of(command: list[str], data: Path) -> Cost:
    """Wall and CPU time, and peak resident memory as sampled every 20 ms."""
    log, began, peak = data.parent / "output.txt", time.perf_counter(), 0
    before = os.times()
    with log.open("wb") as output:
        process = psutil.Popen(
            command, cwd=data.parent, env={**os.environ, "EVIDENCE_DATA_DIR": str(data)}, stdout=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - began, peak / 1e6, log.read_text("utf-8"), used)


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
