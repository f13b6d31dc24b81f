"""Voice, forwards and pictures through real bots: one with the OCR engine, and one that must use the gateway's."""

import threading
import time
from datetime import timedelta

import pytest
from msgspec import structs

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.reading_log import log_file
from nonebot_plugin_evidence.journal.unread import list_unread
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.rows import GroupSettings
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..ask.support import citing
from ..files.notices import draw_notice, require_ocr
from ..gateway_media import GATEWAYS, Forward, Lagrange, LLOneBot, NapCat, Picture, Voice
from ..gateways import IMPATIENT, FileHost
from ..loopback import running_bot
from ..room import NEVER
from ..support import ANN, BOB, CAT, OWNER, eventually, evidence, files_holding

NOTICE = "体检表请在下周五之前交到校医院二楼"
IGNORED = "810000099"
QUICK = f"""{IMPATIENT}
from nonebot_plugin_evidence.fronts.bot.media import reader
reader.PAUSE_SECONDS = 0
"""
WITHOUT_ENGINE = f"""{QUICK}
from nonebot_plugin_evidence.files import ocr
ocr.is_installed = lambda: False
"""


@pytest.fixture(scope="module")
def host():
    with FileHost() as started:
        yield started


@pytest.fixture(scope="module")
def variables(host, shared_endpoint):
    return {
        "EVIDENCE_FILE_PRIVATE_HOSTS": host.address,
        "EVIDENCE_LLM_BASE_URL": shared_endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": NEVER,
        "EVIDENCE_DIGEST_CRON": NEVER,
        "EVIDENCE_ASK_COOLDOWN": "0",
        "EVIDENCE_PICTURES_PER_DAY": "12",
        "EVIDENCE_IGNORE_USERS": IGNORED,
    }


@pytest.fixture(scope="module")
def bot(tmp_path_factory, variables):
    with running_bot(tmp_path_factory.mktemp("bot"), variables, WITHOUT_ENGINE) as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


@pytest.fixture(scope="module")
def ocr_bot(tmp_path_factory, variables):
    require_ocr()
    with running_bot(tmp_path_factory.mktemp("bot"), variables, f"{QUICK}reader.COMMAND_WAIT_SECONDS = 2") as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


class Talk:
    """One group, heard through one gateway."""

    def __init__(self, bot, gateway, number):
        self.gateway, self.number = gateway, number
        self.group = Workspace(Settings(), bot.data).group(str(number))
        self._ago = 3000

    async def say(self, user, content):
        """Each in a second of its own, as a message is known by its sender, its second and its words."""
        self._ago -= 5
        return await self.gateway.say(self.number, user, content, self._ago)

    async def command(self, user, words):
        await self.gateway.say(self.number, user, words)
        return await self.gateway.peer.reply()

    def texts(self):
        return [record.text for record in Window().read(self.group.journal) if record.kind == "reading"]

    async def read(self, count=1):
        return await eventually(lambda: len(texts := self.texts()) >= count and texts, 120)

    async def unread(self, count=1):
        def notes():
            now = max((post.time for post in self.gateway.posts[self.number]), default=0)
            return [note for note in list_unread(self.group.journal, now) if note.count >= count]

        note = (await eventually(notes, 120))[0]
        return note.source, note.reason

    async def choose(self, pictures):
        await self.command(OWNER, "/dream status")
        with self.group.bookkeeping.writing() as transaction:
            transaction.save(structs.replace(transaction.load(GroupSettings()), pictures=pictures))


@pytest.fixture
def talk_through(bot, host, group_number, endpoint):
    return lambda kind, bot=bot: Talk(bot, kind(host), group_number)


@pytest.fixture
async def talk(bot, talk_through):
    talk = talk_through(LLOneBot)
    async with talk.gateway.connected(bot):
        yield talk


def picture(words, **fields):
    return Picture(words.encode(), words, **fields)


CARRIED = [
    *((kind, Voice(NOTICE)) for kind in (NapCat, LLOneBot)),
    *((kind, Forward([(BOB, NOTICE)], as_card)) for kind in GATEWAYS for as_card in (False, True)),
    *((kind, picture(NOTICE)) for kind in GATEWAYS),
]


@pytest.mark.parametrize(("kind", "content"), CARRIED)
async def test_a_notice_is_found_by_a_question(bot, talk_through, endpoint, kind, content):
    talk = talk_through(kind)
    async with talk.gateway.connected(bot):
        await talk.say(OWNER, content)
        assert await talk.read() == [NOTICE]
        endpoint.then(citing("校医院", "交到校医院"))
        assert "校医院二楼" in await talk.command(ANN, "/ask 体检表交到哪里")


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_a_deadline_in_a_screenshot_becomes_a_dated_todo(ocr_bot, talk_through, endpoint, kind):
    talk = talk_through(kind, ocr_bot)
    async with talk.gateway.connected(ocr_bot):
        first = await talk.say(ANN, "早")
        due = talk.group.workspace.today(first.time) + timedelta(days=9)
        sentence = f"请全体同学于{due.year}年{due.month}月{due.day}日前提交体检表"
        content = draw_notice(["关于提交体检表的通知", f"{sentence}。", "地点：校医院二楼"], width=900)
        await talk.say(OWNER, Picture(content, is_expired=kind.has_get_image))
        assert sentence in (await talk.read())[0]
        assert not talk.gateway.calls("ocr_image") and not list(ocr_bot.data.glob("pictures.tmp/*"))

        endpoint.then(lambda call: [call.change(sentence, subject="群", kind="待办", due=str(due))])
        await talk.command(OWNER, "/dream")
        await talk.gateway.peer.reply()
        assert [(fact.kind, fact.due) for fact in talk.group.facts(THE_OPERATOR)] == [("待办", str(due))]
        endpoint.then(citing("校医院", "在校医院"))
        assert "在校医院" in await talk.command(ANN, "/ask 体检表的地点在哪")
        assert all(isinstance(part["content"], str) for call in endpoint.calls for part in call.body["messages"])


async def test_a_picture_that_cannot_be_had_or_opened_is_named(ocr_bot, talk_through):
    talk = talk_through(Lagrange, ocr_bot)
    async with talk.gateway.connected(ocr_bot):
        await talk.say(OWNER, Picture(b"gone", is_expired=True))
        assert await talk.unread() == ("picture", "expired")
        await talk.say(OWNER, Picture(b"no picture at all"))
        assert await talk.unread(2) == ("picture", "corrupt")
        await talk.say(OWNER, [{"type": "image", "data": {"file": "a.png", "url": "file:///a.png"}}])
        assert await talk.unread(3) == ("picture", "expired")
        assert talk.texts() == []


async def test_voice_forwards_and_commands_pass_a_picture_that_hangs(ocr_bot, talk_through):
    talk, gate = talk_through(NapCat, ocr_bot), threading.Event()
    async with talk.gateway.connected(ocr_bot):
        segments = talk.gateway.segments(Picture(draw_notice(["周五交表"])))
        talk.gateway.served[-1].gate = gate
        hanging = await talk.say(OWNER, segments)
        queued = await talk.say(OWNER, Picture(b"recalled while it waits"))
        await eventually(lambda: talk.gateway.served[0].requests)
        await talk.say(ANN, Voice("我下午到"))
        await talk.say(ANN, Forward([(BOB, "改到三点")]))
        assert await talk.read(2) == ["我下午到", "改到三点"]
        assert "还在识别" in await talk.gateway.reply(hanging, BOB, "/memory add")
        await talk.gateway.recall(queued)
        assert "没有被记录" in await talk.gateway.reply(queued, BOB, "/memory add")
        gate.set()
        assert "周五交表" in await talk.read(3)
        assert talk.gateway.served[1].requests == 0


async def test_a_missing_call_is_tried_once_and_explained(bot, talk_through):
    talk = talk_through(Lagrange)
    async with talk.gateway.connected(bot):
        for _ in range(4):
            await talk.say(ANN, Voice(NOTICE))
        assert await talk.unread(4) == ("voice", "unsupported")
        assert len(talk.gateway.calls("fetch_ptt_text")) == len(talk.gateway.calls("voice_msg_to_text")) == 1
        assert "语音有 4 次没读出来：QQ 协议端没有这个功能" in await talk.command(OWNER, "/dream status")
    report = evidence(bot.data.parent, "doctor", EVIDENCE_DATA_DIR=str(bot.data)).stdout
    assert f"Group {talk.number}: Voice could not be read 4 time(s)" in " ".join(report.split())


async def test_a_failure_is_cleared_when_reading_works_again(talk):
    await talk.say(ANN, Voice(""))
    assert await talk.unread() == ("voice", "failed")
    await talk.say(ANN, Voice(NOTICE))
    await eventually(lambda: talk.texts() and not list_unread(talk.group.journal, 0))


async def test_ocr_that_never_works_is_left_alone(bot, talk_through):
    talk = talk_through(NapCat)
    talk.gateway.is_on_windows = False
    async with talk.gateway.connected(bot):
        for number in range(6):
            await talk.say(OWNER, picture(f"通知{number}"))
        assert await talk.unread(6) == ("picture", "no-engine")
        assert len(talk.gateway.calls("ocr_image")) == 3


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_a_forward_gives_words_and_no_speakers(bot, talk_through, kind):
    talk = talk_through(kind)
    card = {"type": "json", "data": {"data": '{"app":"x","prompt":"[分享]秋游报名表"}'}}
    deep = Forward(
        [(ANN, "第二层"), (CAT, "不该出现"), (ANN, Forward([(ANN, "第三层"), (ANN, Forward([(ANN, "第四层")]))]))]
    )
    nodes = [
        (BOB, [{"type": "at", "data": {"qq": ANN}}, "看这里"]),
        (CAT, "不该出现"),
        (IGNORED, "不该出现"),
        (BOB, [card]),
    ]
    async with talk.gateway.connected(bot):
        await talk.command(CAT, "/memory forget me")
        await talk.command(CAT, "/memory forget me confirm")
        await talk.say(ANN, Forward([*nodes, (BOB, deep), (CAT, Forward([(BOB, "不该出现")]))]))
        lines = (await talk.read())[0].splitlines()
    assert lines == ["@某人看这里", "[分享：秋游报名表]", "第二层", "第三层", "（转发的内容太多，只读了一部分）"]


async def test_a_later_erasure_reaches_a_forward_and_the_confirmation_says_what_stays(bot, talk_through):
    talk = talk_through(next(iter(GATEWAYS)))
    async with talk.gateway.connected(bot):
        await talk.say(ANN, Forward([(CAT, "紫水晶\n在暗格里"), (BOB, "周五交表"), (BOB, Forward([(CAT, "紫水晶")]))]))
        assert "紫水晶" in (await talk.read())[0]
        assert "别人发的文件" in await talk.command(CAT, "/memory forget me")
        assert "别人发的文件" in await talk.command(CAT, "/memory forget me confirm")
        assert await talk.read() == ["周五交表"]


@pytest.mark.parametrize(
    "nodes", [[(BOB, f"第{n}条") for n in range(500)], [(BOB, "长" * 50_000)]], ids=["many", "long"]
)
async def test_a_large_forward_says_that_it_was_cut(talk, nodes):
    await talk.say(ANN, Forward(nodes))
    (text,) = await talk.read()
    assert text.endswith("只读了一部分）") and len(text) < 6100 and "第100条" not in text


@pytest.mark.parametrize("result", [None, {"messages": "x"}, {"messages": [1]}, {"messages": [{"content": [3]}]}])
async def test_a_malformed_forward_is_named(talk, result):
    talk.gateway.forward_result = lambda _forward: result
    await talk.say(ANN, Forward([]))
    assert await talk.unread() == ("forward", "malformed")


async def test_by_default_only_an_admins_pictures_and_essence_are_read(talk):
    await talk.say(ANN, picture("成员的图"))
    later = await talk.say(ANN, picture("后来设为精华"))
    await talk.say(OWNER, picture("表情包", is_sticker=True))
    await talk.say(OWNER, [picture("第一张"), "和", picture("第二张")])
    assert await talk.read() == ["第一张\n第二张"]
    await talk.gateway.make_essence(later)
    assert await talk.read(2) == ["后来设为精华", "第一张\n第二张"]


async def test_a_group_can_choose_none(talk):
    await talk.choose("none")
    post = await talk.say(OWNER, picture(NOTICE))
    assert "没有开启" in await talk.gateway.reply(post, OWNER, "/memory add")
    assert not talk.gateway.calls("ocr_image")


async def test_a_repeat_is_skipped_unless_it_adds_something(talk):
    await talk.choose("all")
    await talk.say(ANN, picture(NOTICE))
    await talk.say(BOB, picture(NOTICE))
    await talk.say(BOB, picture("别的"))
    assert await talk.read(2) == [NOTICE, "别的"]
    admins = await talk.say(OWNER, picture(NOTICE))
    await talk.read(3)
    await talk.say(OWNER, picture(NOTICE))
    await talk.say(OWNER, picture("又一张"))
    assert await talk.read(4) == [NOTICE, "别的", NOTICE, "又一张"]
    await talk.gateway.recall(admins)
    await eventually(lambda: talk.texts()[-2:] == [NOTICE, "又一张"] and len(talk.texts()) > 4)


async def test_pictures_are_limited_by_message_and_by_day(talk):
    await talk.say(OWNER, [picture(f"甲{number}") for number in range(11)])
    assert (await talk.read())[0].endswith("甲8\n（另有 2 张图片没读出来）")
    for number in range(5):
        await talk.say(OWNER, picture(f"乙{number}"))
    assert await talk.unread(2) == ("picture", "daily-limit")
    assert len(talk.gateway.calls("ocr_image")) == 12


async def test_members_cannot_use_up_the_whole_day(talk):
    await talk.choose("all")
    for number in range(12):
        await talk.say(ANN, picture(f"照片{number}"))
    assert await talk.unread(2) == ("picture", "daily-limit")
    await talk.say(OWNER, picture(NOTICE))
    assert (await talk.read(11))[-2:] == ["照片9", NOTICE]


async def test_a_question_about_a_picture_has_its_text_before_the_model(talk, endpoint):
    post = await talk.say(ANN, picture(f"{NOTICE}\n电话 13812345678"))
    for number in range(30):
        await talk.say(BOB, f"选课{number}号截止，这个什么时候说的")
    endpoint.then(citing("校医院", "下周五"))
    assert "下周五" in await talk.gateway.reply(post, BOB, "/ask 这个什么时候截止")
    assert "提问者回复的消息]\n1 " in endpoint.calls[0].user and "13812345678" not in endpoint.calls[0].user


async def test_a_pictures_text_is_added_only_for_the_group_and_says_where_it_came_from(talk):
    post = await talk.say(ANN, picture(NOTICE))
    assert "（据图片）" in await talk.gateway.reply(post, OWNER, "/memory add")
    assert "据图片" not in await talk.gateway.reply(post, ANN, "/memory add 我要去体检")
    assert [fact.subject for fact in talk.group.facts(THE_OPERATOR)] == ["group", ANN]
    await talk.gateway.reply(post, ANN, "/memory forget")
    assert [fact.subject for fact in talk.group.facts(THE_OPERATOR)] == [ANN] and not any(talk.texts())


async def test_a_command_says_what_came_of_the_reading(talk, endpoint):
    good, blank = await talk.say(ANN, picture(NOTICE)), await talk.say(ANN, Picture(b"a cat"))
    assert "已经读成文字" in await talk.gateway.reply(good, BOB, "/memory add")
    assert talk.texts() == [NOTICE] and talk.group.facts(THE_OPERATOR) == []
    reply = await talk.gateway.reply(blank, BOB, "/memory add 我养了一只猫")
    assert "记下了" in reply and "里面没有文字" in reply
    endpoint.otherwise = {"text": "证据不足", "refs": []}
    assert "没读出来" in await talk.gateway.reply(await talk.say(ANN, Voice("")), BOB, "/ask 她说了什么")
    secret = await talk.say(ANN, Voice("别告诉别人，我确诊了抑郁症"))
    assert "私密" in await talk.gateway.reply(secret, BOB, "/ask 她说了什么")
    assert not any("抑郁" in call.user for call in endpoint.calls)


async def test_nothing_is_read_of_those_who_are_not_heard(talk):
    await talk.command(CAT, "/memory forget me")
    await talk.command(CAT, "/memory forget me confirm")
    for user in (CAT, IGNORED, talk.gateway.account):
        await talk.gateway.say(talk.number, user, Voice("不该读"))
    await talk.say(ANN, Voice(NOTICE))
    assert await talk.read() == [NOTICE]
    earlier = await talk.say(ANN, picture("关闭之前的图"))
    await talk.command(OWNER, "/dream off")
    await talk.gateway.say(talk.number, ANN, Voice("不该读"))
    await talk.gateway.reply(earlier, BOB, "/memory add")
    assert len(talk.gateway.calls("voice_msg_to_text")) == 1 and not talk.gateway.calls("ocr_image")


@pytest.mark.parametrize("content", [Voice, picture, lambda words: Forward([(BOB, words)])])
async def test_recall_and_erasure_reach_the_text(bot, talk, content):
    recalled = await talk.say(OWNER, content("紫水晶在抽屉里"))
    await talk.say(OWNER, content("绿松石在柜子里"))
    await talk.read(2)
    assert "抽屉" in await talk.command(ANN, "/memory search 紫水晶")
    await talk.gateway.recall(recalled)
    assert "没有找到" in await talk.command(ANN, "/memory search 紫水晶")
    await talk.command(OWNER, "/memory forget me")
    await talk.command(OWNER, "/memory forget me confirm")
    assert files_holding(talk.group.folder, "抽屉") == files_holding(talk.group.folder, "绿松石") == []
    assert log_file(talk.group.journal).read().seen == {}


async def test_the_switch_stops_all_reading_and_a_restart_picks_up_what_waits(tmp_path, host, variables, group_number):
    gateway = LLOneBot(host)
    with running_bot(tmp_path, {**variables, "EVIDENCE_READ_MEDIA": "false"}, WITHOUT_ENGINE) as bot:
        talk = Talk(bot, gateway, group_number)
        async with gateway.connected(bot):
            await gateway.say(group_number, OWNER, Voice("太久以前"), ago=4 * 3600)
            for content in (Voice("语音"), Forward([(BOB, "转发")]), picture("图片")):
                post = await talk.say(OWNER, content)
            assert "没有开启" in await gateway.reply(post, OWNER, "/memory add")
            assert not any(map(gateway.calls, ("voice_msg_to_text", "get_forward_msg", "ocr_image")))
    gateway.post(group_number, ANN, Voice("不在线时"))
    with running_bot(tmp_path, variables, WITHOUT_ENGINE) as bot:
        async with gateway.connected(bot):
            assert await talk.read(4) == ["语音", "转发", "图片", "不在线时"]


async def test_a_picture_in_the_fetched_essence_list_is_read(bot, talk_through):
    talk = talk_through(Lagrange)
    about = {"sender_id": int(ANN), "sender_nick": "白鹭", "message_id": 7, "sender_time": int(time.time()) - 900_000}
    async with talk.gateway.connected(bot) as peer:
        entry = {**about, "content": talk.gateway.segments(picture(NOTICE))}
        peer.handlers["get_essence_msg_list"] = lambda _params: [entry]
        await talk.say(BOB, "大家好")
        assert await talk.read() == [NOTICE]
