import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from nonebot_plugin_evidence.answers.recap.contents import compose
from nonebot_plugin_evidence.journal.audience import ANYONE
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.facts import GROUP
from nonebot_plugin_evidence.outbox.contents import digest_card
from nonebot_plugin_evidence.outbox.digest import switch
from nonebot_plugin_evidence.outbox.due import this_morning
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.settings import Settings

from ..loopback import LOAD_PLUGIN, running_bot
from ..posting import DRAIN, kinds_owed, posted
from ..room import NEVER, adding, entered
from ..support import ANN, OWNER, Chat, add_fact, at

ADMIN, MORNING, DAY = Person(OWNER, True), at("2026-05-25 08:30"), 86_400
# Lets a test fire the scheduled job by a message, and learn when the job is through.
WITH_TRIGGER = f"""{LOAD_PLUGIN}{DRAIN}
@nonebot.on_fullmatch("fire").handle()
async def fire(matcher: nonebot.matcher.Matcher):
    await drain()
    await matcher.send("fired")
"""


def test_a_morning_is_on_the_configured_clock_and_is_made_up_only_for_a_while():
    assert this_morning(Settings(), MORNING - 1) is None
    assert this_morning(Settings(), MORNING) == MORNING
    assert this_morning(Settings(), MORNING + 3 * 3600) == MORNING
    assert this_morning(Settings(), MORNING + 5 * 3600) is None


def test_nothing_is_owed_by_default_or_once_switched_off(chat):
    chat.say(OWNER, "大家好呀")
    assert not kinds_owed(chat.group, MORNING)
    switch(chat.group, "digest", True, chat.now)
    assert kinds_owed(chat.group, MORNING)
    chat.group.journal.set_recording(False, chat.now)
    assert not kinds_owed(chat.group, MORNING)
    chat.group.journal.set_recording(True, chat.now)
    switch(chat.group, "digest", False, chat.now)
    assert not posted(chat.group, "digest", MORNING)


async def test_a_digest_shows_only_standing_facts_of_the_group(model_chat, endpoint):
    chat = model_chat
    switch(chat.group, "digest", True, chat.now)
    chat.say(ANN, "我不吃香菜")
    chat.say(OWNER, "决定了，例会改到线上开")
    recalled = chat.say(OWNER, "决定了，团建去爬黄山")
    group_facts = adding("例会改到线上开", "团建去爬黄山", subject="群", kind="决策")
    endpoint.then(lambda call: [call.change("我不吃香菜"), *group_facts(call)])
    assert len((await chat.dream()).changes) == 3
    chat.recall(recalled)
    add_fact(chat.group, Person(ANN, False), ANN, "待办 明天去看牙", chat.now)
    add_fact(chat.group, ADMIN, GROUP, "待办 明天交场地费", chat.now)
    edits.forget(chat.group, ADMIN, add_fact(chat.group, ADMIN, GROUP, "写错的话", chat.now).number, chat.now)
    card, text = digest_card(chat.group, 0, MORNING), posted(chat.group, "digest", MORNING)
    assert "例会改到线上开" in text and "今天" in text and "tokens" not in text
    assert not any(words in repr(card) for words in ("香菜", "看牙", "白鹭", "黄山", "写错"))
    assert not posted(chat.group, "digest", MORNING + DAY), "a quiet day gets no digest"


async def test_a_digest_tells_each_notice_once_and_in_todays_words(chat):
    switch(chat.group, "digest", True, chat.now)
    for notice in ("今晚10点半操场集合，拍补拍镜头", "班会定在周四下午3点，三教201"):
        chat.say(OWNER, notice)
        chat.say(ANN, "收到")
    await chat.dream()
    chat.say(OWNER, "各位同学，明天下午5点前把体测表交到学习通")
    recap = compose(chat.group, ANYONE, Window(at("2026-05-24 10:00"), MORNING))
    text = posted(chat.group, "digest", MORNING, recap)
    assert "操场" not in text and text.count("班会") == 1
    assert "〔通知〕各位同学，今天下午5点前把体测表" in text


def test_a_digest_is_booked_once_among_rivals_and_after_switching_off_and_on(chat, open_workspace):
    switch(chat.group, "digest", True, chat.now - 1)
    add_fact(chat.group, ADMIN, GROUP, "例会在周五", chat.now)
    rivals = [open_workspace().group(chat.group.id) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(lambda group: posted(group, "digest", MORNING), rivals))) == 1
    switch(chat.group, "digest", False, MORNING + 5)
    switch(chat.group, "digest", True, MORNING + 6)
    assert not kinds_owed(chat.group, MORNING)


def test_each_open_todo_of_the_group_is_announced_once_per_date(chat):
    def morning(days):
        return list(map(int, re.findall(r"#(\d+)", posted(chat.group, "due", MORNING + days * DAY))))

    switch(chat.group, "remind", True, chat.now)
    for written in ("明天交场地费", "后天订场地", "明天发周报", "2020-01-01 的旧事", "没有日期的事"):
        add_fact(chat.group, ADMIN, GROUP, f"待办 {written}", chat.now)
    add_fact(chat.group, Person(ANN, False), ANN, "待办 明天去看牙", chat.now)
    edits.finish(chat.group, ADMIN, 3, chat.now)
    assert (morning(0), morning(0)) == ([1], [])
    add_fact(chat.group, ADMIN, GROUP, "待办 今天买水", MORNING + 60)
    edits.correct(chat.group, ADMIN, 1, "2026-05-27 交场地费", MORNING + 60)
    assert [morning(days) for days in range(1, 8)] == [[2], [1], [], [], [], [], []], "never after its day"


@pytest.fixture
def subscribed(open_workspace):
    """Three groups that are owed a morning which passed an hour ago."""
    workspace, now = open_workspace(), int(time.time())
    soon = datetime.fromtimestamp(now + 1800, workspace.settings.zone)
    for number in ("700000001", "700000002", "700000003"):
        chat = Chat(workspace, number)
        chat.say(OWNER, "大家好呀", time=now - 9000)
        for option in ("digest", "remind"):
            switch(chat.group, option, True, now - 9000)
        add_fact(chat.group, ADMIN, GROUP, f"待办 {soon:%Y-%m-%d %H:%M} 交场地费[CQ:at,qq=all]", now - 8000)
    due = datetime.fromtimestamp(now - 3600, workspace.settings.zone)
    return {"EVIDENCE_DIGEST_CRON": f"{due.minute} {due.hour} * * *", "EVIDENCE_DREAM_CRON": NEVER}


async def test_posts_go_once_by_an_account_in_the_group_across_failures_and_restarts(tmp_path, subscribed):
    posts = []

    def post(params):
        posts.append((params["group_id"], params["message"]))
        if params["group_id"] == 700000001:
            raise LookupError("Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg")
        return {"message_id": len(posts)}

    def member_of(*numbers):
        return {"get_group_list": lambda _params: [{"group_id": n} for n in numbers], "send_group_msg": post}

    shared = member_of(700000001, 700000002)
    with running_bot(tmp_path, subscribed, WITH_TRIGGER) as bot:
        async with entered(bot, 700000002, **shared) as room, entered(bot, 700000002, **shared):
            assert await room.ask(ANN, "fire") == "fired"
    assert sorted(group for group, _ in posts) == [700000001, 700000002], "the digest stands in for the reminder"
    (digest,) = dict(posts)[700000002]
    assert digest["data"]["text"].startswith("【记忆早报】")
    assert "[CQ:at,qq=all]" in digest["data"]["text"] and "/记忆 完成 1" in digest["data"]["text"]
    with running_bot(tmp_path, subscribed, WITH_TRIGGER) as bot:
        async with entered(bot, 700000002, **member_of(700000001, 700000002, 700000003)) as room:
            assert await room.ask(ANN, "fire") == "fired"
    assert [group for group, _ in posts[2:]] == [700000003]
