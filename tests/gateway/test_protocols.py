"""One suite of behaviour over OneBot and Milky, through the real adapters, and then what only Milky has."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, closing

import httpx2
import pytest
from msgspec import structs

from nonebot_plugin_evidence.errors import EvidenceError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.gaps import read_gaps
from nonebot_plugin_evidence.journal.readings import words_in
from nonebot_plugin_evidence.journal.records import READABLE
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.settings import Settings

from .. import member_gateways, milky_gateways
from ..files.notices import draw_notice, require_ocr
from ..gateway_media import Forward, Picture, Voice
from ..gateways import File, Served
from ..loopback import LOAD_PLUGIN, running_bot
from ..posting import rows
from ..room import at_sign
from ..support import ANN, BOB, CAT, OWNER, eventually, files_holding
from .conftest import SHIPPED, SOMEONE_ELSES

HOUR, DAY = 3600, 86_400
RULE = "群内禁止发广告和拼单链接"
_IN_BOT_PY = ["OneBot in bot.py", "Milky in bot.py"]
also_as_a_guest = pytest.mark.parametrize(
    "bot_and_gateway", [*_IN_BOT_PY, "Milky in someone else's bot"], indirect=True
)


class Scene:
    """One group, as its gateway and its stored data show it."""

    def __init__(self, bot, gateway, number):
        self.bot, self.gateway, self.number = bot, gateway, number
        self.group = Workspace(Settings(), bot.data).group(str(number))
        gateway.join(number, ANN, BOB)

    def connected(self):
        return self.gateway.connected(self.bot)

    async def say(self, user, content, ago=0):
        return await self.gateway.say(self.number, user, content, ago)

    async def ask(self, user, content):
        return await self.gateway.ask(self.number, user, content)

    async def dream(self):
        assert "收到" in await self.ask(OWNER, "/dream")
        await self.gateway.next()
        return [fact.text for fact in self.group.facts(THE_OPERATOR)]

    async def reminders_due(self):
        """All that the bot sends once every reminder's time has come."""
        with self.group.bookkeeping.writing() as transaction:
            transaction.save(*(structs.replace(row, at=int(time.time()) - 1) for row in rows(self.group)))
        await self.say(OWNER, "fire")
        sent = []
        while (message := await self.gateway.next()).text != "fired":
            sent.append(message)
        return sent

    def records(self):
        marks = self.group.journal.marks()
        return [r for r in Window().read(self.group.journal) if r.kind in READABLE and not marks.hides(r)]

    def texts(self):
        return [words_in(record) for record in self.records() if record.kind != "self" and not record.command]

    async def holds(self, words):
        return await eventually(lambda: [record for record in self.records() if words in words_in(record)])


@asynccontextmanager
async def staged(bot, gateway, number):
    scene = Scene(bot, gateway, number)
    with closing(scene.group.workspace):
        yield scene


@pytest.fixture(params=_IN_BOT_PY)
def bot_and_gateway(request, file_host):
    bot, listener = request.getfixturevalue("shipped_bot" if "bot.py" in request.param else "host_bot")
    is_milky = "Milky" in request.param
    return bot, milky_gateways.LLBot(file_host, listener) if is_milky else member_gateways.NapCat(file_host)


@pytest.fixture
async def scene(bot_and_gateway, group_number):
    async with staged(*bot_and_gateway, group_number) as opened:
        yield opened


@pytest.fixture
async def milky(shipped_bot, file_host, group_number):
    async with staged(shipped_bot[0], milky_gateways.LLBot(file_host, shipped_bot[1]), group_number) as opened:
        yield opened


@also_as_a_guest
async def test_talk_is_recorded_learnt_and_recalled(scene):
    gateway = scene.gateway
    gateway.names[scene.number] = "高数一班"
    async with scene.connected():
        allergy = await scene.say(ANN, "我对花生过敏", ago=600)
        await scene.say(OWNER, [at_sign(ANN), " 看到了[CQ:at,qq=all]"], ago=300)
        [first], [second] = await scene.holds("花生"), await scene.holds("看到了")
        assert (first.user, first.nickname, first.role, first.time) == (ANN, "白鹭", "member", allergy.time)
        assert (second.text, second.role) == (f"⟦@{ANN}⟧ 看到了[CQ:at,qq=all]", "owner")
        assert await scene.dream() == ["我对花生过敏"]
        assert "花生" in await scene.ask(ANN, [at_sign(gateway.account), " /memory"])
        assert "管理员" in await scene.ask(ANN, "/dream")
        await gateway.recall(allergy)
        await eventually(lambda: not scene.group.facts(THE_OPERATOR))
        assert [record.kind for record in await scene.holds("只有群主和管理员")] == ["self"]
        await eventually(lambda: scene.group.name == "高数一班")


async def test_a_reply_names_its_message_and_a_long_answer_is_folded(scene):
    async with scene.connected():
        said = await scene.say(ANN, "我周三晚上都有课", ago=60)
        await scene.holds("有课")
        assert "记下了" in await scene.ask(ANN, scene.gateway.quote(said, "/memory add"))
        assert [fact.text for fact in scene.group.facts(THE_OPERATOR)] == ["我周三晚上都有课"]
        for number in range(3):
            await scene.ask(ANN, f"/memory add 第{number}段" + "很长的话" * 33)
        await scene.say(ANN, "/memory why 2 3 4")
        folded = await scene.gateway.next()
        assert folded.kinds[0] == "forward" and folded.text.count("很长的话") == 2 * 3 * 33


async def test_what_was_missed_is_fetched_once(scene):
    gateway = scene.gateway
    async with scene.connected():
        await scene.say(ANN, "掉线之前", ago=5 * HOUR)
        await scene.holds("掉线之前")
    missed = [gateway.post(scene.number, BOB, f"第{n}句", 4 * HOUR - n // 3) for n in range(130)]
    for post in missed[30:95]:  # Whole pages of them.
        post.recalled = True
    gateway.post(scene.number, OWNER, "/dream off", HOUR)
    async with scene.connected():
        await eventually(lambda: len(scene.texts()) > 1 and not read_gaps(scene.group.journal))
        assert "缺口" not in await scene.ask(OWNER, "/dream status")
    assert scene.texts() == ["掉线之前", *(post.content for post in missed if not post.recalled)]
    assert scene.group.journal.state().recording


async def test_an_upload_is_read_once_and_goes_with_its_recall(scene, file_host):
    content = "实验室的门禁卡在三楼值班室领取".encode()
    async with scene.connected():
        post = await scene.gateway.upload(
            scene.number, ANN, File("须知.txt", len(content), file_host.link(Served(content)))
        )
        await eventually(lambda: [entry for entry in scene.group.files.entries() if entry.folder])
        assert "值班室" in await scene.ask(BOB, "/memory search 门禁卡")
        assert len(list(scene.group.files.entries())) == 1
        await scene.gateway.recall(post)
        await eventually(lambda: not files_holding(scene.group.folder / "files", "值班室"))


async def test_a_forward_is_read_without_an_erased_members_lines(scene):
    async with scene.connected():
        await scene.say(CAT, "大家好", ago=60)
        await scene.holds("大家好")
        erase(scene.group, CAT, int(time.time()), opt_out=True)
        inner = Forward([(BOB, "集合点在南门")])
        await scene.say(ANN, Forward([(BOB, "周六七点出发"), (CAT, "我住在梧桐苑"), (BOB, inner)]))
        [reading] = await scene.holds("七点出发")
    assert reading.text == "周六七点出发\n集合点在南门" and not files_holding(scene.group.folder, "梧桐苑")


async def test_announcements_and_essence_are_kept_in_step(scene):
    gateway = scene.gateway
    rules = gateway.publish(scene.number, OWNER, RULE, ago=90 * DAY)
    old = [gateway.list_as_essence(gateway.post(scene.number, ANN, f"精华第{n}条", 80 * DAY - n)) for n in range(35)]
    async with scene.connected():
        said = await scene.say(BOB, "校车每天七点出发")
        assert RULE in await scene.dream()
        assert [text for text in scene.texts() if "精华" in text] == [post.content for post in old]
        await gateway.make_essence(said)
        marked = {record.id for record in await scene.holds("校车") + await scene.holds("精华")}
        await eventually(lambda: marked <= scene.group.journal.marks().essence)
        gateway.board.remove(rules)
        await scene.say(OWNER, gateway.publish(scene.number, OWNER, "实验室里禁止吃东西").card())
        facts = await scene.dream()
        assert RULE not in facts and "实验室里禁止吃东西" in facts


@also_as_a_guest
async def test_a_member_is_served_in_private_and_a_stranger_is_not(scene):
    gateway, stranger = scene.gateway, "810000099"
    gateway.friends |= {ANN, stranger}
    async with scene.connected():
        await scene.ask(OWNER, "/memory add 群 作业手写")
        assert "作业手写" in await gateway.ask_in_private(ANN, "/memory group")
        assert "作业手写" in await gateway.ask_in_private(BOB, "/memory group", via=scene.number)
        assert "没找到你所在的群" in await gateway.ask_in_private(stranger, "/memory search 作业")
        request = await gateway.whisper(ANN, "/memory add 我养了乌龟")
        assert "记下了" in (await gateway.next()).text
        await gateway.recall_whisper(ANN, request)
        await eventually(lambda: not files_holding(scene.bot.data, "乌龟"))
        await gateway.kick(scene.number, ANN)
        await eventually(lambda: ANN in scene.group.journal.roster().left)
        assert "已经不在" in await gateway.ask_in_private(ANN, "/memory group")


@also_as_a_guest
async def test_a_reminder_comes_in_private_or_as_a_mention_without_its_words(scene):
    gateway = scene.gateway
    gateway.friends.add(ANN)
    async with scene.connected():
        assert "好友" not in await scene.ask(ANN, "/memory remind 半小时后 关火")
        assert "请先加我为好友" in await scene.ask(BOB, "/memory remind 半小时后 拿药")
        await scene.ask(BOB, "/memory remind 一小时后 复诊")
        reminder, mention = sorted(await scene.reminders_due(), key=lambda message: message.where != ANN)
        assert (reminder.where, reminder.text) == (ANN, "【提醒】关火")
        assert (mention.where, mention.mentions) == (str(scene.number), [BOB]) and "拿药" not in mention.text
        assert "请对方加机器人为好友" in await scene.ask(OWNER, "/dream status")
    gateway.friends.add(BOB)
    async with scene.connected():
        assert {(await gateway.next())[:2], (await gateway.next())[:2]} == {
            (BOB, "【提醒】拿药"),
            (BOB, "【提醒】复诊"),
        }


async def test_a_send_that_times_out_is_unconfirmed(scene):
    scene.gateway.friends.add(ANN)
    async with scene.connected():
        await scene.ask(ANN, "/memory remind 半小时后 关火")
        scene.gateway.times_out = True
        assert len(await scene.reminders_due()) == 1
        scene.gateway.times_out = False
        assert "未确认送达" in await scene.ask(OWNER, "/dream status")
        assert "可能没送到" in await scene.ask(ANN, "/memory remind")
        await scene.ask(ANN, "/memory remind cancel 1")


async def test_a_newcomer_is_welcomed(scene):
    async with scene.connected():
        await scene.ask(OWNER, "/dream set welcome on")
        await scene.gateway.admit(scene.number, CAT)
        await eventually(lambda: rows(scene.group))
        [welcome] = await scene.reminders_due()
        assert welcome.mentions == [CAT] and "欢迎" in welcome.text


async def test_a_group_that_moves_from_onebot_to_milky_keeps_one_journal(milky, file_host):
    earlier, number = member_gateways.LLOneBot(file_host), milky.number
    milky.gateway.account, milky.gateway.posts, milky.gateway.board = earlier.account, earlier.posts, earlier.board
    earlier.publish(number, OWNER, RULE, ago=DAY)
    async with earlier.connected(milky.bot):
        oldest = await earlier.say(number, ANN, "我周三晚上都有课", ago=9 * HOUR)
        for post in (talk := [earlier.post(number, BOB, f"第{n}句", 8 * HOUR - n) for n in range(70)]):
            await earlier.deliver(post)
        for content in ("+1", "+1", [at_sign(BOB), " 看看"], Voice("")):
            await earlier.deliver(earlier.post(number, ANN, content, ago=HOUR))
        wrong = await earlier.say(number, ANN, "发错群了", ago=HOUR - 60)
        await eventually(lambda: len(milky.texts()) == 77)
        before = milky.texts()
    earlier.post(number, BOB, "搬家的时候说的", ago=600)
    async with milky.connected():
        await milky.holds("搬家的时候")
        await milky.gateway.recall(wrong)
        far_behind_the_gap = Window(oldest.time, oldest.time)
        await eventually(lambda: "echo" in [record.kind for record in far_behind_the_gap.read(milky.group.journal)])
        await milky.gateway.recall(talk[0])
        await eventually(lambda: "第0句" not in milky.texts())
        assert "记下了" in await milky.ask(ANN, milky.gateway.quote(oldest, "/memory add"))
        assert RULE in await milky.dream()
    before.remove("第0句")
    assert milky.texts() == [*before[:-1], "搬家的时候说的"]


async def test_what_a_milky_gateway_lacks_is_only_a_note(shipped_bot, file_host, group_number):
    gateway = milky_gateways.Lagrange(file_host, shipped_bot[1])
    async with staged(shipped_bot[0], gateway, group_number) as scene, scene.connected():
        for content in (Voice("周五开会"), Forward([(BOB, "周六出发")])):
            await scene.say(ANN, content)
        await scene.dream()
        await eventually(lambda: len(json.loads((scene.group.folder / "unread.json").read_bytes())) == 4)
        status = await scene.ask(OWNER, "/dream status")
    assert status.count("没有这个功能") == 4 and "正常" in status.partition("\n")[0]


async def test_bot_py_keeps_a_message_with_a_segment_that_the_adapter_does_not_know(milky):
    async with milky.connected():
        await milky.say(ANN, ["抢红包了", {"type": "red_packet", "data": {}}])
        assert (await milky.holds("抢红包"))[0].text == "抢红包了[其他消息]"


async def test_a_picture_whose_link_has_expired_is_read_over_milky(milky):
    require_ocr()
    async with milky.connected():
        await milky.say(OWNER, Picture(b"sticker", is_sticker=True))
        await milky.say(OWNER, Picture(draw_notice(["体检表交到校医院二楼"]), is_expired=True))
        await milky.holds("校医院")
    assert milky.texts()[0] == "[表情]"


async def posted_to_webhook(bot, gateway, words, token=""):
    event = gateway.envelope("message_receive", gateway.event(gateway.post(700000001, OWNER, words)))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
        return (await client.post(f"http://127.0.0.1:{bot.port}/milky/", json=event, headers=headers)).status_code


async def test_the_webhook_of_bot_py_takes_only_its_token(tmp_path, file_host):
    pytest.importorskip("nonebot.adapters.milky")
    with milky_gateways.listening() as listener:
        address, gateway = milky_gateways.address_of(listener), milky_gateways.LLBot(file_host, listener)
        with pytest.raises(EvidenceError, match="MILKY_WEBHOOK has no access_token"):
            running_bot(
                tmp_path, {"MILKY_WEBHOOK": json.dumps(address | {"access_token": ""})}, "", SHIPPED
            ).__enter__()
        variables = {"MILKY_WEBHOOK": json.dumps(address), "EVIDENCE_PRIVATE_CHATS": "true", "no_proxy": "*"}
        with running_bot(tmp_path, variables | {"EVIDENCE_FILE_PRIVATE_HOSTS": file_host.address}, "", SHIPPED) as bot:
            async with gateway.connected(is_dialled=False):
                for token in ("", "wrong", bot.token):
                    assert await posted_to_webhook(bot, gateway, "/memory add 群 伪造的话", token) == 403
                gateway.posts.clear()
                assert await posted_to_webhook(bot, gateway, "/memory add 群 真正的话", milky_gateways.TOKEN) == 204
                assert "记下了" in (await gateway.next()).text
    assert not files_holding(bot.data, "伪造的话")


async def test_a_webhook_without_a_token_on_an_outside_address_is_not_obeyed(tmp_path, file_host):
    pytest.importorskip("nonebot.adapters.milky")
    neighbour = "\n@nonebot.on_message().handle()\nasync def hear():\n    print('heard by a neighbour', flush=True)"
    with milky_gateways.listening() as listener:
        address = milky_gateways.address_of(listener)
        variables = {"MILKY_WEBHOOK": json.dumps(address | {"access_token": None}), "HOST": "0.0.0.0", "no_proxy": "*"}
        launcher = SOMEONE_ELSES.replace("run()", "run(host='127.0.0.1')")
        with running_bot(tmp_path, variables, LOAD_PLUGIN + neighbour, launcher) as bot:
            gateway = milky_gateways.LLBot(file_host, listener)
            assert await posted_to_webhook(bot, gateway, "/memory add 群 伪造的话") == 204
            await eventually(lambda: "heard by a neighbour" in bot.log.read_text("utf-8"))
    assert not files_holding(bot.data, "伪造的话") and "refuses to serve" in bot.log.read_text("utf-8")


async def test_a_failed_connection_is_logged_without_its_token(host_bot):
    bot, listener = host_bot
    async with await asyncio.start_server(lambda _reader, writer: writer.close(), sock=listener.dup()):
        await eventually(lambda: "setup websocket" in bot.log.read_text("utf-8"))
    assert "access_token=***" in bot.log.read_text("utf-8")
