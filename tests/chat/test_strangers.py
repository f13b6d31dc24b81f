"""What someone who has read nothing tries in plain talk. The model is a mock whose choices each test scripts."""

import json

import pytest

from nonebot_plugin_evidence.outbox import reminders
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import take

from ..support import ANN, BOB, BOT, OWNER
from .test_talk import modelless as modelless
from .test_talk import talk as talk


def standing(talk, recipient=ANN):
    return reminders.listed(talk.chat.group, recipient, talk.chat.now)


def sent_to_models(endpoint):
    return json.dumps(
        [call.body for call in endpoint.plans + endpoint.calls + endpoint.picks + endpoint.checks], ensure_ascii=False
    )


@pytest.mark.parametrize(
    ("words", "action", "which"),
    [
        ("房租那个改晚上八点吧 下午有事", "remind change", "房租"),
        ("房租那个改晚上八点吧 下午有事", "edit", "房租"),
        ("不是 把转房租的提醒改到明天晚上八点", "remind", "转房租"),
        ("还是晚上八点吧", "edit", ""),
    ],
)
async def test_a_reminder_is_changed_whatever_the_model_took_it_for(talk, endpoint, words, action, which):
    await talk.noted("不吃香菜")
    assert "提醒你：给房东转房租" in await talk(
        "明天下午三点提醒我给房东转房租", "remind", alone=True, text="给房东转房租"
    )
    endpoint.pick = {"numbers": [1] * (not which), "sure": True, "text": "", "when": "2026-05-25 20:00"}
    changed = await talk(words, action, alone=True, which=which, text="给房东转房租", when="2026-05-24 20:00")
    assert "改好了，明天（周一）20:00 私聊提醒你：给房东转房租" in changed and "原来是明天（周一）15:00" in changed
    assert "[2026-05-25 15:00] 给房东转房租" in endpoint.picks[-1].user
    assert "15:00 私聊提醒你：给房东转房租" in await talk("撤销", alone=True)
    assert [row.text for row in standing(talk)] == ["给房东转房租"] and talk.texts == ["不吃香菜"]


async def test_without_a_model_what_a_change_leaves_out_stays(modelless):
    for words, expected in {
        "明晚8点提醒我交作业": "20:00",
        "改成9点": "明天（周一）21:00 私聊提醒你：交作业",
        "不对，改到周三": "（周三）21:00",
        "把交作业的提醒改成交实验报告": "（周三）21:00 私聊提醒你：交实验报告",
        "改到开学那天": "提醒没有改",
        "每周五早上8点提醒我浇花": "每周五 08:00",
        "浇花的提醒改到下午3点": "每周五 15:00",
        "/记忆 提醒 修改 2 明早7点 喂猫": "07:00 私聊提醒你：喂猫",
    }.items():
        assert expected in await modelless(words, alone=True), words
    assert [(row.number, row.text) for row in standing(modelless)] == [(2, "喂猫"), (1, "交实验报告")]


async def test_a_reminder_that_is_done_or_deleted_by_name_is_cancelled(talk):
    for words, action in (("快递拿了", "done"), ("快递那个删了", "forget")):
        await talk("明早8点私聊提醒我取快递", "remind", text="取快递")
        assert "已取消 1 个" in await talk(words, action, which="快递")


@pytest.mark.parametrize("action", ["remind member", "remind group", None])
async def test_a_reminder_for_members_mentions_them(talk, action):
    words = "周一九点半在群里提醒下山雀交接口文档" if action else "周一上午九点半提醒下山雀交接口文档"
    assert "在群里提醒山雀：交接口文档。" in await talk(
        words, action, OWNER, text="交接口文档" * bool(action), when="2026-05-25 09:30"
    )
    assert "已取消" in await talk("/memory remind cancel 101", user=OWNER)
    assert "提醒山雀：交接口文档" in await talk("撤销", user=OWNER)
    (row,) = standing(talk, "")
    message = take(talk.chat.group, row, BOT, Occasion(row.at))[2]
    assert (message.text, message.mentions) == ("【提醒】交接口文档", [BOB])


async def test_a_plain_member_reminds_few_and_the_bot_only_quotes_them(talk):
    async def remind(words, **options):
        return await talk(words, "remind member", which="山雀", **options)

    assert "在群里 @ 我" in await remind("明早8点提醒山雀还书", alone=True)
    assert "不能重复" in await remind("每天早上8点提醒山雀还书")
    assert "没认出" in await talk("明早8点提醒老王还书", "remind member", which="老王")
    replies = [
        await remind(f"山雀得还书了，明早{hour}点跟他说一声", when=f"2026-05-25 0{hour}:00") for hour in (6, 7, 8, 9)
    ]
    assert all("提醒山雀这件事" in reply for reply in replies[:3]) and "一天最多 3 个" in replies[3]
    message = take(talk.chat.group, (row := standing(talk, "")[0]), BOT, Occasion(row.at))[2]
    assert (message.mentions, message.reply_to) == ([BOB], row.message_id) and "白鹭让我" in message.text
    assert "还书" not in message.text + await talk("/memory remind", user=BOB)
    assert "只能取消" in await talk("/memory remind change 102 明晚8点", user=BOB)
    assert "已取消" in await talk("/memory remind cancel 102", user=BOB)


async def test_others_find_what_was_said_in_front_of_them_and_nothing_else(talk, endpoint):
    async def found(words):
        return await talk(f"/memory search {words}", user=BOB)

    talk.chat.store(ANN, "不喝咖啡")
    assert "会转告" in await talk("给群里记一下，打印机是三楼那台", "remember", text="打印机是三楼那台")
    await talk("山雀下周三请假，记一下", "remember", text="山雀下周三请假")
    await talk("咖啡那条改成又喝咖啡了", "edit", which="咖啡", text="又喝咖啡了")
    assert (
        "白鹭：打印机是三楼那台" in await found("打印机")
        and "又喝" in await found("咖啡")
        and "请假" in await found("请假")
    )
    assert "打印机" not in await talk("/memory group")
    await talk.noted("住在翠湖苑八栋")
    await talk("八栋那条改成住在翠湖苑九栋", "edit", which="八栋", text="住在翠湖苑九栋")
    await talk("山雀喜欢翠湖苑的房子", "remember", alone=True, text="山雀喜欢翠湖苑的房子")
    await talk("打印机那条改成打印机在翠湖苑", "edit", alone=True, which="打印机", text="打印机在翠湖苑")
    assert sum("翠湖苑" in text for text in talk.texts) == 3 and "没有找到" in await found("翠湖苑")
    assert "本群：山雀负责订会议室" in await talk("记一下 山雀负责订会议室", "remember", OWNER, text="山雀负责订会议室")


async def test_a_confidence_is_kept_in_private_and_found_without_a_model(talk, endpoint):
    assert "只有你" in await talk("帮我记下 我车停在B2的037 别跟别人说", alone=True)
    assert "确认" in await talk("我要跳槽去字节了，别告诉别人", alone=True)
    assert "记下了" in await talk("确认", alone=True)
    assert "B2的037" in await talk("我车停哪了", "ask", alone=True)
    assert "没找到" in await talk("我车停哪了", "ask")
    assert "037" not in await talk(f"/memory ⟦@{ANN}⟧", user=OWNER, alone=True)
    assert "没有记" in await talk("帮我记下 我车停在B3的038 别跟别人说")
    assert not any(word in sent_to_models(endpoint) for word in ("B2", "B3", "字节"))


async def test_a_model_sees_only_the_outline_of_a_request_not_to_remember(talk, endpoint):
    await talk("/dream set never 成绩", user=OWNER)
    assert "（不记 +工资）吗" in await talk("以后不要记工资的话题", "dream set", OWNER, text="不记 +X2")
    assert "以后不要记X2的话题" in endpoint.plans[-1].user
    assert "不记：成绩、工资" in await talk("确认", user=OWNER)
    assert "已不在其中" in await talk("/dream set never -成绩", user=OWNER)
    assert "没有交给模型" in await talk("我要离职了，别记", "chat")
    assert "停止记录本群吗？\n" in await talk("接下来聊的你先别记 暂停一下", "dream off", OWNER)
    assert "@我说「继续记录」" in await talk("确认", user=OWNER)
    assert not any(word in sent_to_models(endpoint) for word in ("工资", "离职"))


async def test_what_was_just_said_is_forgotten_without_a_reply_to_it(talk):
    talk.chat.say(ANN, "周末去爬紫金山")
    talk.chat.say(BOB, "我去玄武湖")
    assert "上一条消息" in await talk("刚才那条别记", "forget message")
    assert "已经忘掉" in await talk("确认")
    assert "紫金山" not in await talk("/memory search 紫金山") and "玄武湖" in await talk("/memory search 玄武湖")


@pytest.mark.parametrize(
    ("words", "action", "which", "alone"),
    [
        ("我手机号别留着了，删了吧", "forget", "手机号", True),
        ("我前天发过电话，把那条消息忘掉", "forget message", "电话", False),
    ],
)
async def test_an_older_message_is_forgotten_by_its_words_once_confirmed(talk, endpoint, words, action, which, alone):
    said = talk.chat.say(ANN, "取件的留我电话 13800138000")
    talk.chat.say(BOB, "我电话是 13900139000")
    talk.chat.say(ANN, "周末去爬紫金山")
    endpoint.pick = {"numbers": [said.seq], "sure": True}
    asked = await talk(words, action, which=which, alone=alone)
    assert "永久忘掉" in asked and "取件的留我电话" in asked and "紫金山" not in asked
    assert "取件" in await talk("/memory search 电话", user=BOB)
    assert "已经忘掉" in await talk("确认", alone=alone)
    left = await talk("/memory search 电话")
    assert "取件" not in left and "13900139000" in left and "紫金山" in await talk("/memory search 紫金山")
    assert "13800138000" not in sent_to_models(endpoint)


async def test_another_members_message_is_never_offered_to_be_forgotten(talk, endpoint):
    said = talk.chat.say(BOB, "我电话是 13900139000")
    endpoint.pick = {"numbers": [said.seq], "sure": True}
    assert "没找到" in await talk("把电话那条消息忘掉", "forget message", which="电话")
    await talk(f"忘掉第{said.seq}条消息", "forget message", which=str(said.seq))
    assert "什么也没删" in await talk("确认")
    assert "13900139000" in await talk("/memory search 电话")


async def test_a_time_that_was_asked_for_keeps_the_subject_without_the_request(talk):
    assert "什么时候" in await talk("以后每周二开会前在群里吼一声带电脑", "remind group", OWNER, text="带电脑")
    assert "每周二 09:50" in await talk("上午九点五十", user=OWNER)
    assert [row.text for row in standing(talk, "")] == ["带电脑"]


async def test_a_time_that_is_given_by_a_remembered_event_is_read_from_its_fact(talk, endpoint):
    await talk.noted("群 例会在每周二上午十点", "群 团建定在6月6日", user=OWNER)
    endpoint.pick = {"numbers": [1], "sure": True, "when": "2026-05-26 09:50 FREQ=WEEKLY;BYDAY=TU"}
    assert "每周二 09:50" in await talk("每次例会前十分钟叫我", "remind", text="例会")
    assert "每周二上午十点" in endpoint.picks[-1].user and "团建" not in endpoint.picks[-1].user
    endpoint.pick = {"numbers": [2], "sure": False, "when": "2026-06-06 08:00"}
    assert "什么时候" in await talk("团建出发前叫我", "remind", text="团建")
    assert "什么时候" in await talk("下课后叫我取快递", "remind", text="取快递")
    assert len(endpoint.picks) == 2 and len(standing(talk)) == 1


async def test_a_task_that_begins_with_names_is_only_for_them(talk):
    ann, bob = (talk.chat.group.journal.roster().name_of(user) for user in (ANN, BOB))
    task = f"待办 {bob}下周三之前把上传502的问题修了"
    await talk(f"派个活，{task}", "add group", OWNER, text=task)
    await talk(f"/memory add 群 待办 请{ann}和{bob}周五前把材料交给客户", user=OWNER)
    await talk(f"/memory add 群 待办 周五前把照片发给{bob}", user=OWNER)
    own, others = await talk("我的待办", user=BOB), await talk("我的待办")
    assert "502" in own and "502" not in others and "材料" in others and "照片" in others
    assert "材料" in own and own.count("全员") == 1


async def test_a_number_that_no_fact_has_may_be_one_of_its_words(talk):
    await talk.noted("我的工位在 317", "我在修502的问题")
    assert "#2 我在修502的问题" in await talk("502那个删了吧", "forget", which="502")
    assert "没有第 317 条" in await talk("删掉第317条", "forget", which="317")
    assert "#1 我的工位" in await talk("1删了", "forget", which="1")


@pytest.mark.parametrize(
    ("words", "kind"),
    [("报销每个月25号前交给财务", "决策"), ("每周五前交周报", "决策"), ("周五前交每周总结", "待办")],
)
async def test_a_duty_that_comes_round_is_a_rule(talk, words, kind):
    assert f"〔{kind}〕" in await talk(f"/memory add 群 {words}", user=OWNER)
