"""Events per second through a real WebSocket: this plugin, an idle NoneBot, and nonebot-plugin-chatrecorder.

    uv run --with "nonebot-plugin-chatrecorder,nonebot-plugin-orm[sqlite],nonebot-adapter-onebot" \\
        python -m benchmarks.capture

A recorder's clock stops when its last event is on disk. The gateway keeps a fixed number of events in flight, as
NoneBot starts a task for each and slows down under an unbounded burst.

With --pictures, every message holds a different picture of a notice, the group reads everyone's, and the real OCR engine
is at work before the clock starts. That needs the ocr extra and a Chinese font. CPU time is the bot's, without the engine's.
"""

import argparse
import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from nonebot_plugin_evidence.files import ocr
from nonebot_plugin_evidence.fronts.cli.loopback import Json, RunningBot
from nonebot_plugin_evidence.memory.rows import GroupSettings
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings
from tests.files.notices import draw_notice
from tests.gateways import FileHost, Served
from tests.loopback import LOAD_PLUGIN, Peer, connected, running_bot

from .common import GROUP, records

_IN_FLIGHT = 50
_PATIENCE_SECONDS = 120
# Every contender carries this, so that the gateway learns how far it has got.
_PACER = f"""
from nonebot.adapters.onebot.v11 import bot as onebot
handle_event, handled = onebot.handle_event, 0
async def counted(bot, event):
    global handled
    await handle_event(bot, event)
    handled += 1
    if handled % {_IN_FLIGHT} == 0:
        await bot.call_api("handled")
onebot.handle_event = counted
"""
_IDLE = """
from nonebot.adapters import Event
from nonebot.message import event_preprocessor
@event_preprocessor
async def hook(event: Event): pass
@nonebot.on_command("idle").handle()
async def idle(): pass
"""
_VARIABLES = {"LOG_LEVEL": "WARNING", "ALEMBIC_STARTUP_CHECK": "false", "EVIDENCE_PICTURES_PER_DAY": "2000"}
_NOTICE = ["关于提交奖学金申请表的通知", *["请各位同学于10月15日17:00前把申请表交到学院办公室，逾期不再受理。"] * 5]


class Contender(NamedTuple):
    plugins: str
    stored: Callable[[Path], int] | None


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float


def _journal_lines(data: Path, kind: str = "message") -> int:
    return sum(path.read_bytes().count(f'"kind":"{kind}"'.encode()) for path in data.glob("groups/*/journal/*.jsonl"))


def _chatrecorder_rows(data: Path) -> int:
    with closing(sqlite3.connect(data / "nonebot_plugin_orm" / "db.sqlite3", timeout=60)) as database:
        return int(database.execute("SELECT count(*) FROM nonebot_plugin_chatrecorder_messagerecord_v2").fetchone()[0])


IDLE = Contender(_IDLE, None)
OURS = Contender(LOAD_PLUGIN, _journal_lines)
CHATRECORDER = Contender('assert nonebot.load_plugin("nonebot_plugin_chatrecorder")', _chatrecorder_rows)


async def _play(peer: Peer, events: list[Json], handled: asyncio.Queue[None]) -> None:
    for start in range(0, len(events), _IN_FLIGHT):
        for event in events[start : start + _IN_FLIGHT]:
            await peer.emit(event)
        await asyncio.wait_for(handled.get(), _PATIENCE_SECONDS)


def _add_pictures(events: list[Json], host: FileHost) -> None:
    picture = draw_notice(_NOTICE, width=1080, size=44)
    for number, event in enumerate(events):
        link = host.link(Served(picture + str(number).encode()))  # The extra bytes keep it from being a repeat.
        event["message"].append({"type": "image", "data": {"file": f"{number}.png", "url": link, "sub_type": 0}})


def _read_all_pictures(data: Path) -> None:
    with Workspace(Settings(), data).group(GROUP).bookkeeping.writing() as transaction:
        transaction.save(GroupSettings(pictures="all"))


async def _next_reading(bot: RunningBot) -> None:
    before, deadline = _journal_lines(bot.data, "reading"), time.perf_counter() + _PATIENCE_SECONDS
    while _journal_lines(bot.data, "reading") == before:
        if time.perf_counter() > deadline:
            raise SystemExit(f"No picture was read.\n{bot.log.read_text('utf-8')[-2000:]}")
        await asyncio.sleep(0.1)


async def _drive(bot: RunningBot, contender: Contender, count: int, host: FileHost | None) -> Rate:
    handled: asyncio.Queue[None] = asyncio.Queue()
    handlers: dict[str, Callable[[Json], object]] = {
        "handled": lambda _: handled.put_nowait(None),
        "get_group_info": lambda params: {**params, "group_name": "群"},
        "get_group_member_info": lambda params: {**params, "nickname": "成员", "card": "", "role": "member"},
    }
    process = psutil.Process(bot.process.pid)
    async with connected(bot, handlers=handlers) as peer:
        events = [
            peer.message(int(GROUP), int(record.user), record.text, name=record.nickname, time=record.time)
            for record in records(_IN_FLIGHT + count, int(time.time()), per_day=86_400)
        ]
        is_reading = bool(host) and contender is OURS
        if host:
            _add_pictures(events, host)
        if is_reading:
            _read_all_pictures(bot.data)
        await _play(peer, events[:_IN_FLIGHT], handled)
        await asyncio.sleep(1)  # Lets start-up work finish.
        if is_reading:
            await _next_reading(bot)
        read_before = _journal_lines(bot.data, "reading")
        began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        await _play(peer, events[_IN_FLIGHT:], handled)
        deadline = time.perf_counter() + 10
        while contender.stored and (stored := contender.stored(bot.data)) != len(events):
            if time.perf_counter() > deadline:
                raise SystemExit(f"{stored} of {len(events)} events were stored.\n{bot.log.read_text('utf-8')[-2000:]}")
            await asyncio.sleep(0.02)
        rate = Rate(count / (time.perf_counter() - began), count / (sum(process.cpu_times()[:2]) - cpu))
        if is_reading:
            print(f"{_journal_lines(bot.data, 'reading') - read_before} pictures were read during the flood.")
        return rate


def measure(contender: Contender, count: int, *, with_pictures: bool) -> Rate:
    count = max(count // _IN_FLIGHT, 1) * _IN_FLIGHT
    with TemporaryDirectory() as folder, FileHost() as host:
        variables = {**_VARIABLES, "EVIDENCE_FILE_PRIVATE_HOSTS": host.address}
        with running_bot(Path(folder), variables, contender.plugins + _PACER) as bot:
            return asyncio.run(_drive(bot, contender, count, host if with_pictures else None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000, help="chatrecorder gets a tenth of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-chatrecorder", action="store_true")
    parser.add_argument("--pictures", action="store_true", help="a flood of pictures, without chatrecorder")
    options = parser.parse_args()
    if options.pictures and not ocr.is_installed():
        parser.error("--pictures needs the ocr extra")
    field = {"this plugin": (OURS, options.events), "one empty hook, one idle command": (IDLE, options.events)}
    if not (options.no_chatrecorder or options.pictures):
        field["chatrecorder"] = (CHATRECORDER, options.events // 10)
    rounds = [
        [measure(*entry, with_pictures=options.pictures) for entry in field.values()] for _ in range(options.rounds)
    ]
    rates = [Rate(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    for name, rate in zip(field, rates, strict=True):
        print(f"{name:<33} {rate.per_second:6.0f} events/s, {rate.per_cpu_second:6.0f} per CPU second")
    for name, rate, target in zip(list(field)[1:], rates[1:], (0.8, 10), strict=False):
        wall, cpu = (ours / theirs for ours, theirs in zip(rates[0], rate, strict=True))
        print(f"Against {name}: {wall:.2f}x, {cpu:.2f}x by CPU time (target {target}x)")
    print("No event was lost.")


if __name__ == "__main__":
    main()
