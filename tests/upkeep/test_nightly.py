import asyncio
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest

from nonebot_plugin_evidence.dream.attempts import run_lock
from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.outbox.alerts import alert_for, mark_told
from nonebot_plugin_evidence.service import core
from nonebot_plugin_evidence.service.ops.health import health_of
from nonebot_plugin_evidence.service.upkeep import nightly
from nonebot_plugin_evidence.service.upkeep.nightly import next_night, run_night
from nonebot_plugin_evidence.settings import Settings

from ..llm.talk import LIKING, error, remember, with_liking
from ..loopback import connected, running_bot
from ..support import ANN, BOB, GROUP, OWNER, Chat, at, eventually

NIGHT, DAY = at("2026-05-25 03:00"), 86_400
GROUPS = [str(700_000_001 + number) for number in range(5)]
CHORE = "我下周一去把护照换了"


async def night(workspace, now, told=None):
    """Each group's report, in the order served. Alerts go to `told`."""
    reports, turn = {}, asyncio.Lock()

    async def served(group, report):
        reports[group.id] = report
        async with turn:
            if told is not None and (alert := alert_for(group, report, now)):
                told.append(alert)
                mark_told(group, alert, now)

    await run_night(workspace, lambda: now, served)
    return reports


@contextmanager
def outage(chat):
    def refuse(*_):
        raise StorageError("down", "数据库连不上")

    with patch.multiple(type(chat.workspace.database), reading=refuse, writing=refuse):
        yield


@pytest.mark.parametrize("obstacle", [outage, lambda chat: run_lock(chat.group)])
async def test_a_lost_night_is_made_up_once_the_obstacle_is_gone(chat, monkeypatch, obstacle):
    await night(with_liking(chat).workspace, NIGHT)
    chat.say(BOB, "我喜欢爬山", time=NIGHT + 60)
    monkeypatch.setattr(core, "_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(chat.workspace, "clock", lambda: NIGHT + DAY)
    service = core.Service(chat.workspace)
    with obstacle(chat):
        await service.night()
    assert "我喜欢爬山" not in chat.texts()
    await eventually(lambda: not nightly.due_groups(chat.workspace, NIGHT + DAY))
    assert "我喜欢爬山" in chat.texts() and health_of(chat.workspace, GROUP, NIGHT + DAY).verdict == "ok"
    await service.stop()


def groups_in(workspace):
    return [with_liking(Chat(workspace, group)) for group in GROUPS]


async def test_seven_nights_give_seven_runs_however_often_the_bot_restarts(chat, open_workspace):
    runs = []
    for day in range(7):
        chat.say(ANN, f"我明天去续第{day}张证书", time=NIGHT + day * DAY - 3600)
        for offset in (-1, 0, 1, 12 * 3600):
            reports = await night(open_workspace(), NIGHT + day * DAY + offset)
            runs += [(day, offset, report.total("scanned")) for report in reports.values()]
    assert runs == [(day, 0, 1) for day in range(7)]


async def test_missed_nights_are_made_up_once_and_skip_no_message(chat):
    await night(with_liking(chat).workspace, NIGHT)
    for day in range(5):
        chat.say(ANN, f"我明天去续第{day}张证书", time=NIGHT + day * DAY + 3600)
    assert (await night(chat.workspace, NIGHT + 5 * DAY + 7200))[GROUP].total("scanned") == 5
    assert not await night(chat.workspace, NIGHT + 5 * DAY + 7201)


async def test_a_run_that_crosses_midnight_does_not_block_the_next(open_workspace):
    workspace = with_liking(Chat(open_workspace(dream_cron="59 23 * * *"))).workspace
    assert await night(workspace, at("2026-05-25 00:05"))
    assert await night(workspace, at("2026-05-25 23:59"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, "2026-05-25 03:00"),
        ({"timezone": "America/New_York"}, "2026-05-24 15:00"),
        ({"dream_cron": "0 3 * * 0"}, "2026-05-31 03:00"),
        ({"dream_cron": "0 3 15 * 1"}, "2026-05-25 03:00"),
        ({"dream_cron": "0 3 26 * fri"}, "2026-05-26 03:00"),
        ({"dream_cron": "0 3 * * sat-sun"}, "2026-05-30 03:00"),
        ({"dream_cron": "0 3 last jun *"}, "2026-06-30 03:00"),
        ({"dream_cron": "0 */4 * * 7"}, "2026-05-24 12:00"),
    ],
)
def test_the_night_follows_the_configured_zone_and_cron(values, expected):
    assert next_night(Settings(**values), at("2026-05-24 10:00")) == at(expected)


async def test_the_group_longest_without_a_success_goes_first(open_workspace):
    workspace = open_workspace(dream_concurrency=1)
    chats = groups_in(workspace)
    for minutes, number in enumerate((3, 0, 4, 1)):
        chats[number].now += 60 * minutes
        await chats[number].dream()
    assert list(await night(workspace, NIGHT)) == [GROUPS[number] for number in (2, 3, 0, 4, 1)]


async def test_no_more_groups_are_dreamt_at_once_than_configured(open_workspace, model_settings, endpoint, monkeypatch):
    workspace, running, widths = open_workspace(**model_settings, dream_concurrency=3), set(), []
    three_are_asking, dream = threading.Barrier(3), nightly.dream

    async def counted(group, *arguments):
        running.add(group.id)
        widths.append(len(running))
        try:
            return await dream(group, *arguments)
        finally:
            running.remove(group.id)

    monkeypatch.setattr(nightly, "dream", counted)
    endpoint.then(*[lambda call: (three_are_asking.wait(60), remember(call))[1]] * 3)
    groups_in(workspace)
    assert [report.error for report in (await night(workspace, NIGHT)).values()] == [None] * 5
    assert max(widths) == 3


async def test_no_failure_of_one_group_stops_the_rest(open_workspace, model_settings, endpoint):
    workspace = open_workspace(**model_settings, dream_concurrency=1)
    chats, failed = groups_in(workspace), []
    (chats[0].group.folder / "state.json").write_bytes(b"{")
    endpoint.then(error(401, "no"))
    endpoint.otherwise = remember

    async def served(group, report):
        failed.append(bool(report.error))
        raise RuntimeError("the report cannot be sent")

    await run_night(workspace, lambda: NIGHT, served)
    assert failed == [True, True, False, False, False]
    assert [chat.texts() for chat in chats[2:]] == [[LIKING[1:]]] * 3


async def test_groups_that_a_ceiling_defers_go_first_on_later_nights(open_workspace, model_settings, endpoint):
    workspace, told = open_workspace(**model_settings, dream_concurrency=1, daily_tokens=18_000), []
    chats = groups_in(workspace)
    endpoint.otherwise = remember
    for day in range(3):
        for chat in chats:
            chat.say(BOB, f"我明天去续第{day}张证书", time=NIGHT + day * DAY - 3600)
        assert any(report.error for report in (await night(workspace, NIGHT + day * DAY, told)).values())
    assert [chat.texts() for chat in chats] == [[LIKING[1:]]] * 5
    assert [alert.cause for alert in told] == ["ceiling"]


@pytest.mark.parametrize(("reply", "expected"), [(error(402, "empty"), [1, 1, 1, 1]), (error(401, "no"), [0, 0, 1, 1])])
async def test_a_trouble_of_all_groups_is_told_once_and_again_after_a_recovery(
    open_workspace, model_settings, endpoint, reply, expected
):
    workspace = open_workspace(**model_settings)
    chats, days = (
        [with_liking(Chat(workspace, group)) for group in GROUPS[:2]],
        iter(range(NIGHT, NIGHT + 20 * DAY, DAY)),
    )
    for outage in range(2):
        told, counts, endpoint.otherwise = [], [], reply
        for _ in expected:
            await night(workspace, next(days), told)
            counts.append(len(told))
        assert counts == expected
        endpoint.otherwise = []
        await night(workspace, now := next(days), told)
        for chat in chats:
            chat.say(BOB, f"我明天去续第{outage}张证书", time=now + 1)


async def test_a_group_switched_off_is_not_dreamt(chat):
    with_liking(chat).group.journal.set_recording(False, chat.now)
    assert not (await night(chat.workspace, NIGHT))[GROUP].packets


async def test_a_process_does_not_use_up_the_night_of_a_group_that_another_serves(chat, open_workspace):
    with_liking(chat)
    assert not (await night(open_workspace(groups="700000009"), NIGHT))[GROUP].packets
    assert (await night(chat.workspace, NIGHT))[GROUP].packets


async def test_two_commands_and_the_timer_give_one_run(model_chat, endpoint):
    with_liking(model_chat)
    await asyncio.gather(
        model_chat.dream(), night(model_chat.workspace, NIGHT), model_chat.dream(), return_exceptions=True
    )
    assert len(endpoint.calls) == len(model_chat.runs()) == 1


async def test_the_night_sends_the_packet_that_a_command_would(open_workspace, model_settings, endpoint):
    workspace = open_workspace(**model_settings, ignore_users=BOB)
    by_night, by_hand = (with_liking(Chat(workspace, group)) for group in GROUPS[:2])
    for chat in (by_night, by_hand):
        chat.say(BOB, CHORE)
    by_hand.now = NIGHT - 1
    await by_hand.dream()
    await night(workspace, NIGHT)
    first, second = endpoint.calls
    assert first.user == second.user
    assert "护照" not in first.user


async def test_a_database_that_is_down_is_reported_once_a_night(open_workspace):
    workspace = open_workspace()
    groups_in(workspace)
    (workspace.folder / "memory.db").write_bytes(b"damaged" * 1000)
    (report,) = (await night(workspace, NIGHT)).values()
    assert (type(report.error), report.is_noted) == (StorageError, False)


def bot_variables(endpoint, **more):
    return {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock", "SUPERUSERS": f'["{OWNER}"]', **more}


FIRE_SOON = """
assert nonebot.load_plugin("nonebot_plugin_evidence")
from pathlib import Path
from nonebot_plugin_apscheduler import scheduler
from nonebot_plugin_evidence.fronts.bot.plugin import service
import datetime

@nonebot.get_driver().on_bot_connect
async def jump_to_the_night():
    (job,) = [job for job in scheduler.get_jobs() if job.id.endswith(".night")]
    night = int(job.next_run_time.timestamp())
    Path("night").write_text(str(night))
    service.workspace.clock = lambda: night
    job.modify(next_run_time=datetime.datetime.now(datetime.timezone.utc))
"""


async def test_a_real_bot_in_utc_catches_up_unconnected_then_fires_on_shanghai_time_in_silence(
    chat, endpoint, tmp_path
):
    chat.say(ANN, LIKING, time=int(time.time()) - 2 * DAY)
    endpoint.otherwise = remember
    with running_bot(tmp_path, bot_variables(endpoint, TZ="UTC"), FIRE_SOON) as bot:
        await eventually(lambda: chat.texts() == [LIKING[1:]])
        await eventually(lambda: not nightly.due_groups(chat.workspace, int(time.time())))
        chat.say(BOB, CHORE, time=int(time.time()))
        async with connected(bot) as peer:
            await eventually(lambda: list(chat.group.folder.glob("runs/*/note.md"))[1:])
    fired = datetime.fromtimestamp(int((tmp_path / "night").read_text("utf-8")), ZoneInfo("Asia/Shanghai"))
    assert (fired.hour, fired.minute) == (3, 0)
    assert ["护照" in call.user for call in endpoint.calls] == [False, True]
    assert peer.sent.empty()


async def test_an_alert_waits_for_an_account_that_can_send_it_and_is_sent_once(chat, endpoint, tmp_path):
    def not_friends(_params):
        raise LookupError("not friends")

    key = "own-key-0123456789"
    chat.say(ANN, LIKING, time=int(time.time()) - 2 * DAY)
    endpoint.otherwise = error(402, f"{key} has no balance")
    with running_bot(tmp_path, bot_variables(endpoint, EVIDENCE_LLM_API_KEY=key)) as bot:
        await eventually(lambda: endpoint.calls)
        async with connected(bot, 900_000_002, {"send_private_msg": not_friends}):
            await eventually(lambda: "Make them friends" in bot.log.read_text("utf-8"))
        async with connected(bot) as peer:
            assert "余额不足" in await peer.reply()
            await eventually(lambda: not nightly.due_groups(chat.workspace, int(time.time())))
            await peer.say(int(GROUP), int(OWNER), "/dream")
            said = await peer.reply() + await peer.reply()
            await peer.say(int(GROUP), int(OWNER), "/dream status")
            status = await peer.reply()
    assert "余额不足" in said and "余额不足" in status
    assert [params["user_id"] for action, params in peer.calls if action == "send_private_msg"] == [int(OWNER)]
    assert key not in said + status + bot.log.read_text("utf-8")
