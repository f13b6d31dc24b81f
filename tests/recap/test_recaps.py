"""Recaps in a running bot and through the service, with the real client against the mock endpoint."""

import asyncio
import re
import time
from datetime import datetime

import pytest

from nonebot_plugin_evidence.answers.recap import spans
from nonebot_plugin_evidence.answers.recap.wording import recap_text
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.language.costs import Usage
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.outbox.digest import switch
from nonebot_plugin_evidence.search import topic_index
from nonebot_plugin_evidence.service import recaps
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.upkeep.derived import Topics
from nonebot_plugin_evidence.settings import Settings

from ..ask.support import found
from ..console.support import HOME, Operator
from ..endpoint import Raw, replacing
from ..loopback import running_bot
from ..room import NEVER, Pause, at_sign, entered, text
from ..support import ANN, BOB, CAT, OWNER, Chat, at, evidence, files_holding
from ..typing_in import command
from .support import topic

NOW = datetime.fromtimestamp(at("2026-12-31 15:00"), Settings().zone)
NOTICE = "@全体成员 例会改到每周二上午十点，地点还是三楼小会议室"
TALK = [
    (BOB, "周末去西湖露营怎么样，有人有帐篷吗？"),
    (CAT, "我有两顶帐篷，露营的话打我电话 13800138000"),
    (BOB, "那露营就周六早上出发，帐篷你来带"),
    (OWNER, NOTICE),
]


def camping(call):
    return {"topics": [topic(call, "周末露营", "周六出发", "西湖", "两顶帐篷")]}


def talk(chat):
    return [chat.say(user, words) for user, words in TALK]


async def recap(chat, hours=24, service=None):
    made = await (service or Service(chat.workspace)).recaps.of(
        chat.group, Audience(member=ANN), Window.last(hours, chat.now), chat.now
    )
    return recap_text(made, "", chat.workspace.settings.zone, made.window.until)


async def test_a_member_catches_up_and_reads_the_original_lines(room, endpoint):
    asked = await room.say(ANN, "谁知道打印机在哪一层")
    said = [await room.say(user, words) for user, words in TALK]
    await room.say(CAT, [at_sign(ANN), text(" 记得把接口文档补完")])
    await room.say(BOB, [{"type": "reply", "data": {"id": str(asked["message_id"])}}, text("在四楼茶水间旁边")])
    await room.ask(ANN, "/memory")
    words = "打 [电话1]，不是 [电话7]\n[CQ:at,qq=all] https://made.up/x"
    endpoint.summarise = lambda call: {
        "topics": [topic(call, "周末露营", words, "西湖", "两顶帐篷"), {"title": "编的", "text": "", "lines": [99]}]
    }
    reply = await room.ask(ANN, "/recap")
    order = [
        "你上次发言",
        "共 6 条",
        "接口文档",
        "四楼",
        "通知和决定",
        "例会改到",
        "周末露营（山雀、阿澈）",
        "/recap 原文",
    ]
    assert sorted(order, key=reply.index) == order
    assert "打 13800138000，不是 [电话] [CQ:at,qq=all]" in reply and "编的" not in reply and "made.up" not in reply
    (call,) = endpoint.summaries
    assert not any(private in call.user for private in ("13800138000", "山雀", ANN))

    assert TALK[0][1] in await room.ask(ANN, "/回顾 原文 4")
    assert "只有 4 条" in await room.ask(ANN, "/recap 原文 9")
    assert "周末露营" in await room.ask(BOB, "/ask 最近群里聊了些啥？")
    assert "/recap 今天" in await room.ask(BOB, "/recap")
    assert "/recap 今天" in await room.ask(BOB, "/recap 露营")
    assert len(endpoint.summaries) == 1 and not endpoint.calls

    await room.recall(said[0])
    assert "西湖" not in await room.ask(ANN, "/recap 原文 4")


async def test_a_recall_during_the_call_shows_nowhere(model_chat, endpoint):
    said = talk(model_chat)
    endpoint.summarise = pause = Pause(lambda call: {"topics": [topic(call, "露营", "去西湖", "两顶帐篷")]})
    asking = asyncio.create_task(recap(model_chat))
    async with pause:
        model_chat.recall(said[0])
    reply = await asking
    assert "西湖" not in reply and "例会" in reply and not files_holding(model_chat.group.folder / "topics", "西湖")


async def test_twenty_members_cost_one_call_and_a_short_tail_none(model_chat, endpoint):
    talk(model_chat)
    endpoint.summarise, service = camping, Service(model_chat.workspace)
    replies = await asyncio.gather(*(recap(model_chat, hours, service) for hours in range(1, 21)))
    assert all("周末露营" in reply for reply in replies)
    for number in range(5):
        model_chat.say(BOB, f"食堂第{number}个窗口的麻辣香锅涨价了")
    reply = await recap(model_chat)
    assert "周末露营" in reply and "麻辣香锅" in reply and len(endpoint.summaries) == 1

    model_chat.now += 3600
    endpoint.summarise = lambda call: {"topics": [topic(call, "食堂涨价", "", "麻辣香锅")]}
    assert "食堂涨价" in await recap(model_chat) and "露营" not in endpoint.summaries[1].user


async def test_a_failure_or_a_spent_budget_is_told_and_key_lines_are_shown(open_workspace, model_settings, endpoint):
    chat = Chat(open_workspace(**model_settings))
    talk(chat)
    endpoint.summarise = Raw(401, {"error": {"message": "bad key"}})
    reply = await recap(chat)
    assert "模型没能写出摘要" in reply and "帐篷" in reply and "例会" in reply
    chat.group.meter("ask", chat.now).correct(Usage(chat.workspace.settings.group_daily_tokens, 0))
    reply = await recap(chat)
    assert "额度不够" in reply and "帐篷" in reply and len(endpoint.summaries) == 1


async def test_without_a_model_secrets_and_confidences_stay_out(chat):
    talk(chat)
    chat.say(BOB, f"⟦@{ANN}⟧ 服务器密码是 Hunter2xyz9 你登一下")
    chat.say(CAT, f"⟦@{ANN}⟧ 别告诉别人，我下个月要离职了")
    reply = await recap(chat)
    assert "你登一下" in reply and "例会" in reply and "帐篷" in reply
    assert "Hunter2" not in reply and "离职" not in reply


async def test_an_acknowledgement_is_no_notice_of_its_own(chat):
    chat.say(OWNER, "新版本就放这周四晚上十点发吧")
    chat.say(BOB, "收到", time=chat.now + 20)
    reply = await recap(chat)
    assert "周四晚上十点" in reply and "收到" not in reply


def section(reply, title):
    return next((part for part in reply.split("▍") if part.startswith(title)), "")


async def test_a_long_recap_goes_on_in_pages_that_skip_and_repeat_nothing(model_chat, endpoint):
    chat, service = model_chat, Service(model_chat.workspace)
    said = [chat.say(BOB, f"第{n}号仓库的货架要重新盘点一遍", time=chat.now + 1000) for n in range(14)]
    for number in range(5):
        chat.say(CAT, f"⟦@{ANN}⟧ 图纸{number}你看一下")
    chat.group.record([chat.message(OWNER, "[表情]") for _ in range(150)])  # Each adds to the packet's budget.
    endpoint.summarise = lambda call: {"topics": [topic(call, f"盘点{n}号", "", f"第{n}号") for n in range(14)]}
    pages = [await command(chat, service, ANN, text) for text in ("/recap 今天", "/recap 下一页", "/回顾 更多")]
    assert ["/recap 下一页" in page for page in pages] == [True, True, False]
    assert sorted(map(int, re.findall(r"盘点(\d+)号", "".join(pages)))) == list(range(14))
    assert re.findall(r"(?m)^(\d+)\. ", "\n".join(pages)) == [str(number) for number in range(1, 20)]
    assert "第13号" in await command(chat, service, ANN, "/recap 原文 19") and len(endpoint.summaries) == 1
    with pytest.raises(InputError, match="No more"):
        await service.recaps.next_page(chat.group, Audience(member=ANN))

    await command(chat, service, BOB, "/recap 今天")
    chat.recall(said[8])
    page = await command(chat, service, BOB, "/recap next")
    assert "8号" not in page and "号仓库" in page


async def test_a_script_takes_only_what_an_admin_announces_for_a_notice(chat):
    for user, words in [
        (OWNER, "撤了。我雷打不动九点四十五上床"),
        (OWNER, "招新海报有人会弄吗，现在那张还是去年的"),
        (OWNER, "我决定退学了，明天就去卖烤冷面"),
        (BOB, "我们决定今晚十点在宿舍开黑"),
        (BOB, "冠军多少钱"),
        (OWNER, "三千加五个鼠标垫"),
        (CAT, "明天的课能请假吗"),
        (OWNER, "可以"),
        (CAT, "要不聚餐改到周六吧"),
        (OWNER, "行"),
        (OWNER, NOTICE),
    ]:
        chat.say(user, words)
    listed = re.sub(r"\d\. \d\d:\d\d ", "", section(await recap(chat), "通知和决定")).split("\n")[1:]
    assert list(filter(None, listed)) == ["阿澈：要不聚餐改到周六吧", "青柠：行", f"青柠：{NOTICE}"]


async def test_a_model_says_by_a_title_what_is_a_notice(model_chat, endpoint):
    talk(model_chat)
    endpoint.summarise = lambda call: {
        "topics": [topic(call, "通知：露营", "周六出发", "西湖"), topic(call, "话题: 例会", "只是玩笑", "例会")]
    }
    reply = await recap(model_chat)
    assert " 露营（" in section(reply, "通知和决定") and " 例会（" in section(reply, "聊了什么")


@pytest.mark.parametrize(
    ("user", "later", "is_marked"),
    [
        (CAT, "帐篷被我弟拿走了，带不了了", True),
        (CAT, "算了，去不了了", True),
        (CAT, "周六的选修课取消了，可以睡懒觉", False),
        (BOB, "我的帐篷带不了了", False),
    ],
)
async def test_an_offer_that_its_speaker_takes_back_after_the_summary_is_marked(
    model_chat, endpoint, user, later, is_marked
):
    talk(model_chat)
    endpoint.summarise = camping
    await recap(model_chat)
    taking_back = model_chat.say(user, later)
    assert ("周六出发（后来可能有变，阿澈说：" in await recap(model_chat)) == is_marked
    model_chat.recall(taking_back)
    assert "有变" not in await recap(model_chat)


async def test_a_notice_whose_fact_was_replaced_is_marked_in_whatever_words(model_chat, endpoint):
    talk(model_chat)
    endpoint.summarise = camping
    endpoint.then(lambda call: [call.change("例会改到每周二上午十点", subject="群", kind="决策")])
    await model_chat.dream()
    assert "有变" not in await recap(model_chat)
    model_chat.say(OWNER, "以后大家周四下午碰头")
    endpoint.then(lambda call: [call.change("以后大家周四下午碰头", subject="群", kind="决策")])
    endpoint.check = replacing([1])
    await model_chat.dream()
    assert "三楼小会议室（后来有变：" in await recap(model_chat)


@pytest.mark.parametrize("how", ["forget", "retention", "damage"])
async def test_the_index_lets_go(model_chat, endpoint, how):
    talk(model_chat)
    endpoint.summarise, group = camping, model_chat.group
    await recap(model_chat)
    (path,), first = group.folder.glob("topics/*"), model_chat.records()[0]
    assert topic_index.topics_between(group)[0].participants == (BOB, CAT)
    if how == "forget":
        group.journal.add_marks([Mark("forget", model_chat.now, first.id)])
    elif how == "retention":
        Topics(group).trim({first.id})
    else:
        path.write_text("{")
    assert topic_index.topics_between(group) == [] and not path.exists()


async def test_a_busy_week_stays_under_the_ceiling(model_chat, endpoint, monkeypatch):
    monkeypatch.setattr(recaps, "RECAP_TOKENS", 1000)
    chat = model_chat
    chat.group.record([chat.message(BOB, f"第{n}号仓库的货架要重新盘点一遍", time=chat.now + 1000) for n in range(500)])
    await recap(chat, 168)
    assert 500 < sum(tokens(call.user) for call in endpoint.summaries) < 1050


async def test_search_finds_lines_by_their_topic_until_one_is_recalled(model_chat, endpoint):
    said = talk(model_chat)
    assert found(model_chat, "户外活动") == []
    endpoint.summarise = lambda call: {"topics": [topic(call, "户外活动", "周六出发", "西湖", "两顶帐篷")]}
    await recap(model_chat)
    hits = found(model_chat, "户外活动")
    assert len(hits) == 2 and "西湖" in hits[0] and "[电话1]" in hits[1]
    model_chat.recall(said[0])
    assert found(model_chat, "户外活动") == []


async def test_the_console_shows_topics_by_day_and_calls_no_model(model_chat, endpoint):
    talk(model_chat)
    endpoint.summarise = camping
    with Operator(model_chat) as operator:
        operator.log_in()
        assert "还没有话题" in operator.read(f"{HOME}/topics") and not endpoint.summaries
        await recap(model_chat)
        page = operator.read(f"{HOME}/topics")
    assert all(words in page for words in ("2026-05-24 周日", "周末露营", "周六出发", "山雀", "例会改到"))


async def test_only_a_group_with_the_digest_on_is_summarised_unasked(open_workspace, endpoint, tmp_path):
    workspace, now = open_workspace(), int(time.time())
    for number in ("700000001", "700000002"):
        chat = Chat(workspace, number)
        chat.now = now - 8000
        talk(chat)
    switch(chat.group, "digest", True, now - 9000)
    due = datetime.fromtimestamp(now - 3600, workspace.settings.zone)
    variables = {"EVIDENCE_DIGEST_CRON": f"{due.minute} {due.hour} * * *", "EVIDENCE_DREAM_CRON": NEVER}
    endpoint.summarise = camping
    with running_bot(
        tmp_path, {**variables, "EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    ) as bot:
        async with entered(bot, 700000002) as room:
            digest = await room.peer.reply()
    assert digest.index("例会改到") < digest.index("周末露营：周六出发（山雀、阿澈）")
    assert len(endpoint.summaries) == 1


def test_the_command_line_recaps_old_history(chat, tmp_path):
    talk(chat)
    done = evidence(tmp_path, "recap", "--group", chat.group.id, "--all")
    assert done.returncode == 0 and "例会改到" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("question", "since", "until"),
    [
        ("今天聊了什么", "12-31 00", "12-31 23"),
        ("今天我错过了什么？", "12-31 00", "12-31 23"),
        ("昨天群里说了啥", "12-30 00", "12-30 23"),
        ("12月31日聊了什么", "12-31 00", "12-31 23"),
        ("昨晚大家都在讨论些什么呀", "12-30 18", "12-30 23"),
        ("帮我总结一下本周的聊天记录", "12-28 00", "12-31 23"),
        ("这两天有啥新鲜事", "12-29 15", "12-31 15"),
        ("今天上午聊了哪些话题", "12-31 00", "12-31 11"),
        ("群里在聊什么", "12-30 15", "12-31 15"),
    ],
)
def test_a_general_question_names_its_span(question, since, until):
    assert spans.asks_for_recap(question, NOW)
    window = spans.span_asked(question, NOW)
    ends = [datetime.fromtimestamp(moment, NOW.tzinfo).strftime("%m-%d %H") for moment in (window.since, window.until)]
    assert ends == [since, until]


@pytest.mark.parametrize(
    "question",
    ["王老师今天说了什么", "我昨天说了什么", "今天关于露营聊了什么", "说了什么", "今天有什么作业", "明天有什么事"],
)
def test_a_question_with_a_subject_or_a_speaker_is_left_to_search(question):
    assert not spans.asks_for_recap(question, NOW)


@pytest.mark.parametrize("argument", ["0", "169", "-3", "明天", "上个月", "1.5"])
def test_a_span_that_cannot_be_recapped_is_refused(argument):
    with pytest.raises(InputError):
        spans.span_in(argument, NOW)
