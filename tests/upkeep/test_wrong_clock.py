"""A wrong clock, once corrected, leaves no lasting harm."""

import asyncio
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from nonebot_plugin_evidence.dream.run import Report
from nonebot_plugin_evidence.errors import CreditError
from nonebot_plugin_evidence.fronts.bot import schedule
from nonebot_plugin_evidence.journal.clocks import clock_error
from nonebot_plugin_evidence.journal.gaps import Gap, add_gap, note_absence, read_gaps
from nonebot_plugin_evidence.journal.marks import EVERYONE
from nonebot_plugin_evidence.outbox import alerts, digest
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.ops.health import health_of
from nonebot_plugin_evidence.service.undo import undo
from nonebot_plugin_evidence.service.upkeep import erasure
from nonebot_plugin_evidence.service.upkeep.nightly import due_groups

from ..llm.talk import LIKING, with_liking
from ..posting import kinds_owed
from ..support import ANN, BOB, GROUP, Chat, add_fact, eventually, files_holding
from .test_retention import DAY, night, remember, said

SECRET, LATER = "我明天去续那张证书", "我平时喜欢喝很浓的咖啡"
YEAR = 365 * DAY
either_way = pytest.mark.parametrize("days", [365, -365])


def say_ahead(chat, user, text, **fields):
    now = chat.now
    chat.say(user, text, time=now + YEAR, **fields)
    chat.now = now


def notes(chat):
    with chat.group.store.reading() as reader:
        return [packet.note for packet in reader.packets()]


@either_way
async def test_one_wrong_night_deletes_nothing_and_the_group_is_due_again(open_workspace, days):
    chat = Chat(open_workspace(journal_days=30))
    chat.say(ANN, SECRET)
    await night(chat, 1)
    remember(chat, "错误")
    before = chat.texts()
    await night(chat, days)
    chat.now += DAY - days * DAY
    assert due_groups(chat.workspace, chat.now) == [GROUP]
    await night(chat, 0)
    assert (said(chat), chat.texts()) == ([SECRET], before)
    assert (chat.runs()[0] / "source-map.jsonl").exists()
    assert not due_groups(chat.workspace, chat.now)


@pytest.mark.parametrize("talks", [True, False])
async def test_a_leap_is_believed_after_a_week_unless_the_talk_disagrees(open_workspace, talks):
    chat = Chat(open_workspace(journal_days=30))
    chat.say(ANN, SECRET)
    await night(chat, 365)
    for _ in range(8):
        if talks:
            record = chat.message(BOB, "早", time=chat.now - YEAR)
            chat.now += YEAR
            chat.group.record([record])
        await night(chat, 1)
    assert (SECRET in said(chat)) == talks


async def test_what_expired_early_comes_back(chat):
    chat.say(ANN, "随便聊聊")
    remember(chat, "待办")
    await night(chat, 365)
    assert not chat.facts()
    chat.now -= YEAR
    assert chat.texts() == ["续证书"]


@either_way
@pytest.mark.parametrize("whom", [ANN, EVERYONE])
async def test_an_erasure_under_a_wrong_clock_takes_everything_and_nothing_later(model_chat, endpoint, days, whom):
    chat = model_chat
    first = chat.say(ANN, SECRET)
    add_fact(chat.group, Person(ANN, False), ANN, SECRET, chat.now)
    erasure.erase(chat.group, whom, chat.now + days * DAY)
    chat.say(ANN, LATER)
    endpoint.otherwise = {"changes": [], "note": "一切正常"}
    await chat.dream()
    chat.say(ANN, SECRET, time=first.time, origin="backfill")
    assert (said(chat), notes(chat)) == ([LATER], ["一切正常"])
    assert not files_holding(chat.workspace.folder, SECRET)


def test_what_is_stamped_ahead_is_erased_and_holds_up_nothing(chat):
    chat.say(BOB, "早")
    say_ahead(chat, ANN, SECRET)
    add_fact(chat.group, Person(ANN, False), ANN, SECRET, chat.now + YEAR)
    erasure.erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, SECRET) + files_holding(chat.workspace.folder, "白鹭")
    chat.say(ANN, LATER, origin="backfill")
    assert said(chat) == ["早", LATER]


async def test_a_clock_that_falls_behind_does_not_shorten_an_erasure(chat):
    for _ in range(4):
        last = chat.say(ANN, SECRET, time=chat.now + DAY)
    erasure.erase(chat.group, EVERYONE, chat.now)
    await night(chat, -365)
    erasure.scrub(chat.group, chat.now)
    chat.say(BOB, "早")
    chat.say(ANN, SECRET, time=last.time, origin="import")
    assert SECRET not in said(chat)


@either_way
def test_a_recall_stamped_by_a_wrong_clock_finds_its_message(chat, days):
    record = chat.say(ANN, SECRET)
    chat.now += days * DAY
    chat.recall(record)
    assert chat.group.journal.marks().hides(record)


async def test_remember_me_leaves_the_notes_of_later_runs(model_chat, endpoint):
    chat = model_chat
    chat.say(ANN, SECRET)
    erasure.erase(chat.group, ANN, chat.now, opt_out=True)
    chat.say(BOB, LATER)
    endpoint.otherwise = {"changes": [], "note": "一切正常"}
    await chat.dream()
    erasure.opt_in(chat.group, ANN, chat.now + 60)
    await night(chat, 1)
    assert notes(chat) == ["一切正常"]


@either_way
async def test_undo_takes_the_run_that_was_really_last(model_chat, endpoint, days):
    chat = model_chat
    for text, error in ((LIKING, max(days, 0) * DAY), (LATER, min(days, 0) * DAY)):
        chat.say(ANN, text)
        endpoint.otherwise = lambda call, text=text: [call.change(text, text[1:])]
        chat.now += error
        await chat.dream()
        chat.now -= error
    assert len(chat.facts()) == 2
    assert [fact.text for fact in undo(chat.group, chat.now).before] == [LATER[1:]]


async def test_a_run_from_the_future_takes_its_place_and_its_files_lapse(chat):
    chat.say(ANN, SECRET)
    await night(chat, 365)
    await night(chat, -364)
    with chat.group.store.reading() as reader:
        assert reader.packets()[0].started_at < chat.now
    await night(chat, 7)
    assert not (chat.runs()[0] / "source-map.jsonl").exists()


def test_mornings_names_and_gaps_recover(chat):
    chat.say(ANN, "早")
    say_ahead(chat, ANN, "早", card="旧名字")
    digest.switch(chat.group, "digest", True, chat.now + YEAR)
    add_gap(chat.group.journal, Gap(chat.now + YEAR - DAY, chat.now + YEAR))
    chat.say(ANN, "改名了", card="新名字")
    note_absence(chat.group.journal, chat.now + 60)
    assert kinds_owed(chat.group, chat.now) == ["digest"]
    assert chat.group.journal.roster().name_of(ANN) == "新名字"
    assert read_gaps(chat.group.journal) == [Gap(chat.now, chat.now + 60)]


async def test_an_alert_from_the_future_silences_no_other(model_chat, endpoint):
    chat, broke = with_liking(model_chat), Report(error=CreditError("No credit.", "余额不足"))
    alerts.mark_told(chat.group, alerts.alert_for(chat.group, broke, chat.now), chat.now + YEAR)
    alerts.alert_for(chat.group, await chat.dream(), chat.now)
    assert alerts.alert_for(chat.group, broke, chat.now)


async def test_a_job_that_was_put_off_for_a_year_runs_and_is_scheduled_again(monkeypatch):
    async def work():
        ran.append(True)

    monkeypatch.setattr(schedule, "_CHECK_SECONDS", 0.05)
    ran, zone, scheduler = [], ZoneInfo("Asia/Shanghai"), AsyncIOScheduler()
    next_year = datetime.now(zone) + timedelta(365)
    job = scheduler.add_job(work, schedule.Cron("0 3 * * *", zone), next_run_time=next_year, misfire_grace_time=None)
    scheduler.start()
    watcher = asyncio.create_task(schedule.follow_clock(scheduler.get_jobs, lambda: int(time.time())))
    await eventually(lambda: ran)
    watcher.cancel()
    assert scheduler.get_job(job.id).next_run_time <= datetime.now(zone) + timedelta(1)
    scheduler.shutdown()


@either_way
async def test_while_the_clocks_disagree_nothing_is_deleted(open_workspace, days):
    chat = Chat(open_workspace(journal_days=30))
    chat.say(ANN, SECRET)
    await night(chat, 1)
    for _ in range(2):
        record, true_time = chat.message(BOB, "早", time=chat.now + 20 * DAY), chat.now
        chat.now += days * DAY
        chat.group.record([record])
        await night(chat, 0)
        assert clock_error(chat.group.journal.state(), chat.now) == days * DAY
        assert "差了 365 天" in alerts.alert_for(chat.group, Report(), chat.now).text
        assert "clock" in [problem.kind for problem in health_of(chat.workspace, GROUP, chat.now).problems]
        chat.now = true_time
    assert SECRET in said(chat) and not clock_error(chat.group.journal.state(), chat.now)
    chat.say(BOB, "早")
    await night(chat, 1)
    assert SECRET not in said(chat)
