"""A group's state, as the console, the command line and the chat show it."""

import asyncio
import json
import re
import shlex
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from nonebot_plugin_evidence.dream import batches, steps
from nonebot_plugin_evidence.dream.attempts import run_lock
from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.fronts.console.app import PATH
from nonebot_plugin_evidence.journal import journal
from nonebot_plugin_evidence.journal.gaps import Gap, add_gap, read_gaps
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.service.ops.health import health_of
from nonebot_plugin_evidence.service.upkeep import nightly
from nonebot_plugin_evidence.service.upkeep.nightly import run_night
from nonebot_plugin_evidence.system.disk import lock_at

from ..console.support import HOME, Operator, words_of
from ..llm.talk import error
from ..room import Pause
from ..support import ANN, BOB, GROUP, OWNER, Chat, at, evidence
from ..warm import start_command

DAY = 86_400
LIKINGS = ["我对花生过敏", "我喜欢喝乌龙茶", "我住在杭州", "我不吃香菜", "我喜欢打羽毛球", "我在学日语"]
ALL = f"evidence dream --group {GROUP} --all"
NO_CREDIT = error(402, "empty")


@pytest.fixture
def small_packets(monkeypatch):
    monkeypatch.setattr(batches, "MESSAGES_PER_PACKET", 2)


@pytest.fixture
def shell(tmp_path, endpoint):
    """Runs a command as it is printed, with a schedule under which the real date misses no night."""
    variables = {
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": "0 3 30 2 *",
    }
    return lambda command: evidence(tmp_path, *shlex.split(command)[1:], **variables)


def talk(chat, **fields):
    for number, words in enumerate(LIKINGS):
        chat.say((ANN, BOB)[number % 2], words, **fields)
    return chat


def console(chat):
    operator = Operator(chat)
    operator.log_in()
    return operator


def health(chat):
    return health_of(chat.workspace, chat.group.id, chat.now)


def mending_page(chat):
    """Where the first warning on the group's page leads."""
    operator = console(chat)
    return operator.read(re.search(r'class="notice (?:bad|warn)">[^<]*<a href="(.*?)"', operator.get(HOME).text)[1])


async def pass_night(chat, fails=False):
    errors = []

    async def served(_group, report):
        errors.append(report.error)

    chat.now += DAY
    await run_night(chat.workspace, lambda: chat.now, served)
    assert any(errors) == fails


async def test_a_run_whose_last_packet_fails_has_failed_and_shows_its_totals(model_chat, endpoint, small_packets):
    endpoint.then([], [], NO_CREDIT)
    report = await talk(model_chat).dream()
    page = console(model_chat).read(f"{HOME}/runs/{report.packets[0].run}")
    assert "的整理 失败" in page and "合计扫描 6 条消息" in page and "消耗 4,200 token" in page
    assert "第 1 包 · 完成第 2 包 · 完成第 3 包 · 失败" in page


async def test_a_run_that_fails_between_two_packets_has_failed_too(model_chat, small_packets, monkeypatch):
    def full(*_):
        raise StorageError("full", "磁盘已满")

    await talk(model_chat).dream(advance=lambda _count: monkeypatch.setattr(steps, "prepare", full))
    page = console(model_chat).read(f"{HOME}/runs/{model_chat.runs()[0].name}")
    assert "的整理 失败" in page and "第 2 包 · 失败" in page and "磁盘已满" in page


@pytest.mark.parametrize("kind", ["all", "since", "both ends", "file", "hours"])
async def test_a_failed_window_outlasts_the_night_until_its_command_is_run(model_chat, endpoint, shell, kind):
    start = model_chat.now
    talk(model_chat, origin="import")
    window = {
        "all": Window(),
        "since": Window(start + 7),
        "both ends": Window(start, start + DAY),
        "file": Window(shards=tuple(model_chat.group.journal.shards())),
        "hours": Window.last(2, model_chat.now),
    }[kind]
    endpoint.then(NO_CREDIT)
    await model_chat.dream(window)
    await pass_night(model_chat)
    (group,) = json.loads(shell("evidence groups --json").stdout)
    command, page = group["problems"][0]["command"], console(model_chat).read(HOME)
    assert group["verdict"] == "failed" and (command == ALL) == (kind == "all")
    assert "整理失败" in page and "余额不足" in page and "evidence dream" not in page
    assert "会读 6 条" in mending_page(model_chat)
    assert shell(command).returncode == 0
    assert "花生" in endpoint.calls[-1].user
    assert f"群 {GROUP} 正常" in console(model_chat).read(HOME)


async def test_a_failed_window_of_new_messages_is_mended_by_the_night_that_reads_them(model_chat, endpoint):
    endpoint.then(NO_CREDIT)
    await talk(model_chat).dream(Window.last(24, model_chat.now))
    assert health(model_chat).verdict == "failed"
    await pass_night(model_chat)
    assert health(model_chat).verdict == "ok"


async def test_a_failed_second_reading_is_not_mended_by_the_night(model_chat, endpoint):
    await talk(model_chat).dream()
    endpoint.then(NO_CREDIT)
    await model_chat.dream(Window(1000, afresh=True))
    await pass_night(model_chat)
    assert health(model_chat).verdict == "failed"
    await model_chat.dream(Window())
    assert health(model_chat).verdict == "ok"


async def test_a_failure_goes_when_any_run_has_read_its_messages_and_no_sooner(model_chat, endpoint):
    start = model_chat.now
    endpoint.then(NO_CREDIT)
    await talk(model_chat).dream()
    model_chat.say(BOB, "我喜欢爬山")
    for window, waiting in ((Window(1000, 2000), 6), (Window(start, start + 400), 4)):
        assert not (await model_chat.dream(window)).error
        (problem,) = health(model_chat).problems
        assert problem.kind == "failed" and "余额不足" in problem.chinese and f"积压了 {waiting} 条" in problem.chinese
    await model_chat.dream(Window())
    assert (health(model_chat).verdict, health(model_chat).problems) == ("ok", [])


@contextmanager
def unopenable_lock(chat):
    (lock := chat.group.folder / "dream.lock").unlink(missing_ok=True)
    lock.mkdir()
    yield "写不进去"
    lock.rmdir()


@contextmanager
def held_journal(chat):
    with patch.object(journal, "_LOCK_SECONDS", 0.01), lock_at(chat.group.folder / "journal.lock"):
        yield "被另一个进程占用"


@contextmanager
def damaged_state(chat):
    whole = (state := chat.group.folder / "state.json").read_bytes()
    state.write_bytes(b"{")
    yield "损坏"
    state.write_bytes(whole)


@pytest.mark.parametrize("fault", [unopenable_lock, held_journal, damaged_state])
async def test_a_night_that_fails_before_it_has_the_lock_is_on_record(chat, fault):
    await pass_night(talk(chat))
    chat.say(BOB, "我喜欢爬山")
    with fault(chat) as cause:
        await pass_night(chat, fails=True)
    operator = console(chat)
    assert health(chat).verdict == "failed" and cause in operator.read(HOME) and not health(chat).has("missed")
    assert re.search(rf"今天 \S+ 失败 \S*{cause}", operator.read(f"{HOME}/runs"))
    await pass_night(chat)
    assert health(chat).verdict == "ok" and "我喜欢爬山" in chat.texts()


async def test_a_failure_to_delete_old_data_shows_until_a_night_succeeds(chat, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(nightly, "scrub", lambda *_: 1 / 0)
        await pass_night(talk(chat), fails=True)
    await chat.dream()
    assert health(chat).label == "清理失败"
    await pass_night(chat)
    assert health(chat).verdict == "ok"


async def test_a_night_that_finds_its_group_busy_is_still_owed(chat):
    await pass_night(talk(chat))
    with run_lock(chat.group):
        await pass_night(chat)
    assert [problem.kind for problem in health(chat).problems] == ["missed"]


async def test_imports_and_then_what_a_cap_left_are_shown_with_their_command(model_chat, shell, small_packets):
    talk(model_chat, origin="import").now += 30 * DAY
    assert [(problem.kind, problem.command) for problem in health(model_chat).problems] == [("imports", ALL)]
    assert "会读 6 条" in mending_page(model_chat) and ALL in shell("evidence groups").stdout
    await model_chat.dream(Window(), cap=1)
    await pass_night(model_chat)
    page = console(model_chat).read(HOME)
    assert "没整理完" in page and "还有 3 条" in page and "会读 3 条" in mending_page(model_chat)
    assert ALL in shell("evidence doctor").stdout
    await model_chat.dream(Window(), cap=1)
    assert health(model_chat).verdict == "ok"


async def test_a_killed_run_is_interrupted_at_once_and_keeps_its_cost(model_chat, endpoint, tmp_path):
    endpoint.then(pause := Pause(lambda _call: []))
    talk(model_chat).now = int(time.time())
    variables = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    variables["EVIDENCE_DATA_DIR"] = str(model_chat.workspace.folder)
    process = start_command(tmp_path, ["dream", "--group", GROUP], variables)
    operator = console(model_chat)
    async with pause:
        try:
            assert "进行中" in operator.read(f"{HOME}/runs") and not health(model_chat).failures
        finally:
            process.kill()
            process.wait()
    assert "中断" in operator.read(f"{HOME}/runs")
    overview = operator.read(f"{PATH}/")
    assert f"群 {GROUP} 中断" in overview and "出了故障1 个群" in overview.replace("故障 ", "故障")
    assert health(model_chat).failures == 1
    with model_chat.group.store.reading() as reader:
        (packet,) = reader.packets()
    assert packet.input_tokens > 0
    assert f"{packet.input_tokens + packet.output_tokens:,}" in operator.read(f"{HOME}/runs/{packet.name}")
    await model_chat.dream()
    assert health(model_chat).verdict == "ok"


async def test_missed_nights_are_counted_until_one_is_made_up(chat):
    await pass_night(talk(chat))
    chat.now += 10 * DAY
    assert f"群 {GROUP} 错过 10 次整理" in console(chat).read(f"{PATH}/")
    await pass_night(chat)
    assert health(chat).verdict == "ok"


async def test_quiet_new_and_switched_off_groups_raise_no_alarm(chat, open_workspace):
    assert health(talk(chat)).verdict == "new"
    chat.now = at("2026-05-25 03:20")  # The night is under way.
    assert health(chat).verdict == "new"
    for _ in range(3):
        await pass_night(chat)
    assert health(chat).verdict == "ok"
    chat.now += 40 * DAY
    assert health_of(open_workspace(dream_cron="0 3 30 2 *"), GROUP, chat.now).verdict == "ok"
    chat.group.journal.set_recording(False, chat.now)
    assert (health(chat).verdict, health(chat).problems) == ("off", [])


@pytest.mark.parametrize(
    ("times", "left"),
    [
        (["05-20 11:00", "05-21 20:00", "05-23 08:00"], []),
        (["05-01 11:00", "05-24 08:00"], []),
        (["05-20 11:00", "05-21 20:00"], [("05-21 20:00", "05-23 10:00")]),
        (["05-19 11:00", "05-20 10:00"], [("05-20 10:00", "05-23 10:00")]),
    ],
)
def test_an_import_closes_the_part_of_a_gap_that_it_covers(chat, tmp_path, times, left):
    chat.say(BOB, "早")
    add_gap(chat.group.journal, Gap(at("2026-05-20 10:00"), at("2026-05-23 10:00"), given_up=True))
    assert "导出的文件" in mending_page(chat)
    (tmp_path / "log.txt").write_text("".join(f"2026-{when}:00 白鹭({ANN})\n在吗\n\n" for when in times), "utf-8")
    assert evidence(tmp_path, "import", "log.txt", "--group", GROUP).returncode == 0
    gaps = [(gap.since, gap.until) for gap in read_gaps(chat.group.journal)]
    assert gaps == [(at(f"2026-{since}"), at(f"2026-{until}")) for since, until in left]
    assert ("缺口" in console(chat).read(HOME)) == bool(left)


@pytest.mark.parametrize("name", ["state.json", "members.json"])
def test_a_damaged_group_is_counted_and_comes_first(chat, shell, name):
    for number in range(60):
        (last := Chat(chat.workspace, str(700_000_100 + number))).say(BOB, "早")
    (damaged := last.group.folder / name).write_bytes(b"{")
    operator = console(chat)
    page = operator.read(f"{PATH}/")
    assert page.index(f"群 {last.group.id} 读不了") < page.index("群 700000100") and "1 个群" in page
    assert str(damaged) in words_of(operator.get(f"{PATH}/groups/{last.group.id}"))
    lines = shell("evidence groups").stdout.splitlines()
    assert len(lines) == 60 and lines[0].split()[:2] == [last.group.id, "broken"] and str(damaged) in lines[0]


async def test_the_chat_shows_imports_and_a_run_that_was_killed(bot, room, endpoint, tmp_path):
    await room.say(ANN, "早")
    assert "【记忆·状态】等待首次整理" in await room.ask(OWNER, "/dream status")
    (tmp_path / "log.txt").write_text(f"2026-05-01 10:00:00 白鹭({ANN})\n我对花生过敏\n\n", "utf-8")
    variables = {
        "EVIDENCE_DATA_DIR": str(bot.data),
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
    }
    await asyncio.to_thread(evidence, tmp_path, "import", "log.txt", "--group", room.number, **variables)
    command = f"evidence dream --group {room.number} --all"
    assert command in await room.ask(OWNER, "/dream status")
    endpoint.then(pause := Pause(lambda _call: []))
    process = start_command(tmp_path, command.split()[1:], variables)
    async with pause:
        try:
            assert "【记忆·状态】正在整理" in await room.ask(OWNER, "/dream status")
        finally:
            process.kill()
            process.wait()
    assert "中断" in await room.ask(OWNER, "/dream log")
    await room.dream()
    status = await room.ask(OWNER, "/dream status")
    assert "【记忆·状态】中断" in status and command in status
