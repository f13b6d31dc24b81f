"""Announcements, essence messages and cards, through each simulated gateway into a running bot."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.journal.audience import ANYONE, THE_OPERATOR
from nonebot_plugin_evidence.journal.clocks import DAY, last_steady_talk
from nonebot_plugin_evidence.journal.readings import medium_of, words_in
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.service.upkeep.nightly import apply_retention
from nonebot_plugin_evidence.settings import Settings

from ..files.notices import draw_notice, require_ocr
from ..gateways import IMPATIENT, FileHost, Served
from ..loopback import running_bot
from ..notice_gateways import GATEWAYS, Announcement, Lagrange, LLOneBot, NapCat, json_card
from ..room import ADMIN, NEVER, adding, refuse
from ..support import ANN, BOB, OWNER, eventually, evidence

RULE = "群内禁止发广告和拼单链接"
PAPER = "打印论文一律用再生纸"
every_gateway = pytest.mark.parametrize("kind", GATEWAYS)


@pytest.fixture(scope="module")
def host():
    with FileHost() as started:
        yield started


@pytest.fixture(scope="module")
def bot(tmp_path_factory, host):
    """It has no model. An announcement's pictures are on loopback."""
    plugins = f"""{IMPATIENT}
from nonebot_plugin_evidence.gateway.onebot import calls
calls.PICTURE_LINK = "http://{host.address}/ftn_handler/" + "{{}}/?fname="
"""
    variables = {
        "EVIDENCE_DREAM_CRON": NEVER,
        "EVIDENCE_ASK_COOLDOWN": "0",
        "EVIDENCE_FILE_PRIVATE_HOSTS": host.address,
    }
    with running_bot(tmp_path_factory.mktemp("bot"), variables, plugins) as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


class Visit:
    """One group, as its gateway and its stored data show it."""

    def __init__(self, bot, gateway, number):
        self.bot, self.gateway, self.number = bot, gateway, number
        self.workspace = Workspace(Settings(), bot.data)
        self.group = self.workspace.group(str(number))

    @asynccontextmanager
    async def connected(self):
        async with self.gateway.connected(self.bot):
            await self.say(BOB, "早")
            yield

    def publish(self, text, ago=90 * DAY, user=OWNER, **fields):
        return self.gateway.publish(self.number, user, text, ago, **fields)

    async def say(self, user, content, ago=0):
        return await self.gateway.say(self.number, user, content, ago)

    async def command(self, text, user=OWNER):
        await self.say(user, text)
        return await self.gateway.peer.reply()

    async def dream(self):
        while "收到" not in await self.command("/dream"):
            pass  # The report of a history fetch came first.
        await self.gateway.peer.reply()
        return [fact.text for fact in self.group.facts(THE_OPERATOR)]

    def holding(self, words):
        marks = self.group.journal.marks()
        said = (r for r in Window().read(self.group.journal) if r.kind == "message" and not marks.hides(r))
        return [record for record in said if words in words_in(record) and not record.command]


@pytest.fixture
def kind():
    return LLOneBot


@pytest.fixture
def visit(bot, kind, group_number):
    opened = Visit(bot, kind(), group_number)
    yield opened
    opened.workspace.close()


@every_gateway
async def test_a_new_install_knows_the_rules_until_they_are_withdrawn(visit):
    due = visit.workspace.today(int(time.time())) + timedelta(20)
    rules = visit.publish(
        f"欢迎新同学！\n群规如下：\n1. {RULE}\n2. 提问请写明 Q&A 编号\n3. 今天下午前领教材", ago=200 * DAY
    )
    visit.publish(f"请在{due.month}月{due.day}日前提交体检表", ago=10 * DAY, user=ADMIN)
    async with visit.connected():
        await eventually(lambda: visit.holding(RULE))
        assert RULE in await visit.command("/ask 群里能发广告吗", ANN)
        await visit.dream()
        facts = [(fact.kind, fact.text, fact.due) for fact in visit.group.facts(THE_OPERATOR)]
        assert facts[:2] == [("决策", RULE, ""), ("决策", "提问请写明 Q&A 编号", "")]
        assert [(kind, day) for kind, _, day in facts[2:]] == [("待办", due.isoformat())]
        assert all(fact.by_admin for fact in visit.group.facts(THE_OPERATOR))

        visit.gateway.board.remove(rules)
        assert len(await visit.dream()) == 1
        assert "拼单" not in await visit.command("/ask 群里能发广告吗", ANN)


@every_gateway
async def test_a_card_is_stored_once_and_its_withdrawal_is_noticed_on_connection(visit):
    async with visit.connected():
        await visit.dream()
        announcement = visit.publish(RULE, ago=0)
        await visit.say(OWNER, announcement.card())
        assert RULE in await visit.command("/ask 群里能发广告吗", ANN)
        assert await visit.dream() == [RULE]
        assert [record.origin for record in visit.holding(RULE)] == ["live"]
    visit.gateway.board.clear()
    async with visit.gateway.connected(visit.bot):
        await eventually(lambda: not visit.group.facts(THE_OPERATOR))
        assert "拼单" not in await visit.command("/ask 群里能发广告吗", ANN)


@pytest.mark.parametrize("shares_id", [True, False])
async def test_the_whole_text_replaces_a_cut_card(visit, shares_id):
    async with visit.connected():
        await visit.dream()
        announcement = visit.publish(f"{RULE}\n{PAPER}", ago=0)
        card = announcement.card(cut=16)
        announcement.id += "" if shares_id else "x"
        await visit.say(OWNER, card)
        await eventually(lambda: visit.holding(PAPER))
        assert await visit.dream() == [RULE, PAPER]
        assert len(visit.holding(RULE)) == 1


@every_gateway
async def test_an_edit_replaces_the_old_words_even_when_it_is_edited_back(visit):
    announcement = visit.publish(f"{RULE}\n{PAPER}")
    async with visit.connected():
        assert await visit.dream() == [RULE, PAPER]
        announcement.text = RULE
        assert await visit.dream() == [RULE]
        announcement.text = f"{RULE}\n{PAPER}"
        assert await visit.dream() == [RULE, PAPER]
        assert len(visit.holding(RULE)) == 1


async def test_an_edit_ends_only_the_facts_of_the_lines_that_it_changes(visit):
    announcement = visit.publish("1. 禁止发砍价链接\n2. 禁止发广告\n3. 每人交班费30元")
    async with visit.connected():
        assert len(await visit.dream()) == 3
    announcement.text = "1. 禁止发广告\n2. 每人交班费50元"
    async with visit.connected():
        await eventually(lambda: len(visit.group.facts(THE_OPERATOR)) < 3)
        assert [(fact.number, fact.text) for fact in visit.group.facts(THE_OPERATOR)] == [(2, "禁止发广告")]
        assert "砍价" not in await visit.command("/memory why 2")
        assert await visit.dream() == ["禁止发广告", "每人交班费50元"]
        announcement.text = "每人交班费50元"
        assert await visit.dream() == ["每人交班费50元"]


@pytest.mark.parametrize(
    ("answer", "chinese", "english"),
    [
        (refuse, "读取失败", "reported a failure"),
        (lambda _: None, "无法解析", "unknown shape"),
        (lambda _: [{"notice_id": "1"}, "?"], "无法解析", "unknown shape"),
    ],
)
async def test_a_failing_list_withdraws_nothing_and_is_reported(visit, answer, chinese, english):
    visit.publish(RULE)
    async with visit.connected():
        await visit.dream()
        visit.gateway.broken["_get_group_notice"] = answer
        assert await visit.dream() == [RULE]
        assert chinese in await visit.command("/dream status")
        if answer is refuse:
            assert english in (await asyncio.to_thread(evidence, visit.bot.data.parent, "doctor")).stdout
        visit.gateway.broken.clear()
        await visit.dream()
        assert "群公告" not in await visit.command("/dream status")


@every_gateway
async def test_what_falls_off_a_full_page_still_stands(visit):
    visit.publish(RULE)
    async with visit.connected():
        await visit.dream()
        later = [visit.publish(f"第{n}期简报已出", ago=(40 - n) * DAY) for n in range(24)]
        assert await visit.dream() == [RULE]
        visit.gateway.board.remove(later[10])
        assert await visit.dream() == [RULE]
        assert not visit.holding("第10期")


@pytest.mark.parametrize("kind", [NapCat])
async def test_an_empty_list_is_checked_again_before_it_is_believed(visit):
    gateway, answers = visit.gateway, [[]]
    visit.publish(RULE)
    gateway.make_essence(gateway.post(visit.number, ADMIN, PAPER, ago=120 * DAY))
    gateway.broken["get_essence_msg_list"] = lambda _: []
    async with visit.connected():
        assert await visit.dream() == [RULE] and not visit.holding(PAPER)
        gateway.broken = {
            "_get_group_notice": lambda asked: answers.pop() if answers else gateway._announcements(asked)
        }
        await visit.dream()
        assert not answers and visit.group.facts(THE_OPERATOR)[0].number == 1
        assert visit.holding(RULE) and visit.holding(PAPER)


@pytest.mark.parametrize("kind", [NapCat])
async def test_an_announcement_that_napcat_never_lists_still_stands(visit):
    async with visit.connected():
        await visit.say(OWNER, visit.publish(RULE, ago=3600, is_for_newcomers=True).card(), ago=3600)
        assert await visit.dream() == [RULE]
        assert await visit.dream() == [RULE]


async def test_a_card_from_a_member_or_another_group_has_no_authority(visit):
    async with visit.connected():
        await visit.say(ANN, Announcement(visit.number, int(OWNER), 0, RULE).card(), ago=3600)
        await visit.say(OWNER, Announcement(visit.number + 5000, int(OWNER), 0, PAPER).card(), ago=3000)
        assert not [text for text in await visit.dream() if "据分享" not in text]
        assert [medium_of(record) for record in visit.holding(RULE) + visit.holding(PAPER)] == ["card", "card"]


async def test_the_list_does_not_bring_back_a_recalled_card(visit):
    async with visit.connected():
        card = await visit.say(OWNER, visit.publish(RULE, ago=0).card())
        await visit.dream()
        await visit.gateway.recall(card)
        assert await visit.dream() == []
        assert not visit.holding(RULE)


@every_gateway
async def test_essence_messages_are_stored_once_with_their_authors_roles(visit):
    gateway = visit.gateway
    old = gateway.make_essence(gateway.post(visit.number, ADMIN, PAPER, ago=120 * DAY))
    gateway.make_essence(gateway.post(visit.number, ANN, "实验楼的打印机在三楼", ago=100 * DAY))
    gateway.broken["get_essence_msg_list"] = refuse
    async with visit.connected():
        await visit.dream()
        assert "精华消息" in await visit.command("/dream status")
        heard = await visit.say(BOB, "校车每天七点从东门出发", ago=3600)
        gateway.make_essence(heard, is_available=not isinstance(gateway, NapCat))
        gateway.broken.clear()
        await visit.dream()
        assert PAPER in await visit.command("/ask 论文用什么纸打印", ANN)
        stored = visit.holding(PAPER) + visit.holding("三楼") + visit.holding("校车")
        assert [record.role for record in stored] == ["admin", "member", "member"]
        assert stored[0].time == old.time
        assert {record.id for record in stored} <= visit.group.journal.marks().essence
        calls = len(gateway.asked["get_essence_msg_list"])
    async with visit.connected():
        await visit.dream()
        assert len(gateway.asked["get_essence_msg_list"]) == calls


@pytest.mark.parametrize("kind", [NapCat])
async def test_an_undated_essence_message_is_kept_unless_it_may_have_been_erased(visit):
    visit.group.record([])
    erase(visit.group, ANN, int(time.time()) - 3600)
    for user, text in (ANN, "我住在梧桐苑"), (ADMIN, PAPER):
        visit.gateway.make_essence(visit.gateway.post(visit.number, user, text, ago=DAY), is_available=False)
    visit.gateway.broken["get_group_msg_history"] = refuse
    async with visit.connected():
        await visit.dream()
    assert visit.holding(PAPER)
    assert not visit.holding("梧桐苑")


async def test_nothing_is_fetched_while_off_or_from_that_time(visit):
    asked, now = visit.gateway.asked, int(time.time())
    visit.group.journal.set_recording(False, now - 10 * DAY)
    visit.publish(RULE, ago=20 * DAY)
    visit.publish(PAPER, ago=5 * DAY)
    visit.publish("实验室里不准吃东西", ago=30 * DAY, user=ADMIN)
    erase(visit.group, ADMIN, now, opt_out=True)
    async with visit.connected():
        await visit.dream()
        assert not asked["_get_group_notice"] + asked["get_essence_msg_list"]
        await visit.command("/dream on")
        await eventually(lambda: visit.holding("[群公告]") and asked["get_essence_msg_list"])
    assert [record.text for record in visit.holding("[群公告]")] == [RULE]


@pytest.mark.parametrize("kind", [Lagrange])
async def test_a_standing_announcement_outlives_retention_and_is_no_sign_of_talk(visit, host):
    link = host.link(Served(status=404))
    announcement = visit.publish(RULE, pictures=(link.split("/")[-2],))
    limited = Workspace(Settings(journal_days=7), visit.bot.data)
    journal, now = visit.group.journal, int(time.time())
    async with visit.connected():
        await visit.dream()
        assert not journal.last_heard(now - DAY)
        assert last_steady_talk(journal).time > now - DAY
        apply_retention(limited.group(visit.group.id), now)
        (record,) = visit.holding(RULE)
        assert json.loads(bytes(record.segments))[1] == {"type": "image", "data": {"file": link, "url": link}}
        visit.gateway.board.remove(announcement)
        await visit.dream()
        apply_retention(limited.group(visit.group.id), now)
        assert not journal.find(record.id)
    limited.close()


@every_gateway
async def test_a_notice_in_any_card_is_found(visit):
    news = {"title": "体测安排", "desc": "体测改在西区操场", "tag": "学院", "jumpUrl": "https://example.edu/a"}
    program = {"title": "接龙管家", "desc": "春游在南门集合", "qqdocurl": "https://example.edu/b"}
    document = {"title": "腾讯文档", "desc": "奖学金申请表交到行政楼", "qqdocurl": "https://example.edu/c"}
    cards = {
        ("体测在哪里", "西区操场"): json_card(
            app="com.tencent.structmsg", prompt="[分享]体测安排", meta={"news": news}
        ),
        ("春游在哪集合", "南门"): json_card(app="com.tencent.miniapp_01", meta={"detail_1": program}),
        ("奖学金申请表交到哪", "行政楼"): json_card(app="com.tencent.miniapp_01", meta={"detail_1": document}),
        ("补考在哪", "致远楼"): [{"type": "markdown", "data": {"content": "# 通知\n**补考**设在致远楼"}}],
    }
    async with visit.connected():
        for days, card in enumerate(cards.values(), 1):
            await visit.say(OWNER, card, ago=2 * days * DAY)
        for question, answer in cards:
            assert answer in await visit.command(f"/ask {question}", ANN)


async def test_more_announcements_than_a_packet_holds_are_all_read(visit):
    filler = "".join(chr(0x4E00 + 7 * n) for n in range(400))
    for n in range(18):
        visit.publish(f"{filler[n:]}\n禁止占用{n + 101}号实验台", ago=(60 - n) * DAY)
    async with visit.connected():
        assert await visit.dream() == [f"禁止占用{n + 101}号实验台" for n in range(18)]


async def test_a_model_rewords_only_the_line_that_it_quotes(visit, endpoint, model_settings):
    visit.publish(f"{RULE}\n{PAPER}\n本群是二班的通知群")
    async with visit.connected():
        assert await visit.dream() == [RULE, PAPER]
    change = {"subject": "群", "kind": "决策"}
    endpoint.then(
        lambda call: [call.change("本群是二班的通知群", **change), call.change(PAPER, "论文一律用再生纸打印", **change)]
    )
    with_model = Workspace(Settings(**model_settings), visit.bot.data)
    await dream(with_model.group(visit.group.id), int(time.time()), "chat")
    with_model.close()
    assert {fact.text for fact in visit.group.facts(THE_OPERATOR)} == {
        RULE,
        "论文一律用再生纸打印",
        "本群是二班的通知群",
    }


NIGHT_ON_REQUEST = """
from nonebot_plugin_evidence.fronts.bot.plugin import service

@nonebot.on_fullmatch("天黑了").handle()
async def night():
    await service.night()
"""


async def test_the_night_checks_the_list_of_a_served_group_only(tmp_path, endpoint, group_number):
    variables = {
        "EVIDENCE_GROUPS": str(group_number),
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
    }
    endpoint.then(adding(RULE, subject="群"))
    with running_bot(tmp_path, variables, IMPATIENT + NIGHT_ON_REQUEST) as bot:
        visit = Visit(bot, LLOneBot(), group_number)
        visit.publish(RULE)
        withdrawn = visit.publish(PAPER)
        async with visit.connected():
            await visit.gateway.say(group_number + 5000, OWNER, withdrawn.card())
            await eventually(lambda: visit.gateway.asked["get_essence_msg_list"])
            visit.gateway.board.remove(withdrawn)
            await visit.say(ANN, "天黑了")
            assert [fact.text for fact in await eventually(lambda: visit.group.facts(ANYONE))] == [RULE]
            assert not visit.holding(PAPER)
        visit.workspace.close()
    assert set(visit.gateway.asked["_get_group_notice"]) == {group_number}


async def test_pictures_in_an_announcement_and_an_essence_message_are_read(visit, host):
    require_ocr()
    poster, photo = (host.link(Served(draw_notice([words]))) for words in (RULE, PAPER))
    announcement = visit.publish("详见下图", pictures=(poster.split("/")[-2],))
    picture = [{"type": "image", "data": {"file": "a.png", "url": photo}}]
    visit.gateway.make_essence(visit.gateway.post(visit.number, ANN, picture, ago=30 * DAY))
    async with visit.connected():
        await eventually(lambda: sum(r.kind == "reading" for r in Window().read(visit.group.journal)) == 2, 120)
        assert "拼单" in await visit.command("/ask 群里能发广告吗", ANN)
        assert "再生纸" in await visit.command("/ask 论文怎么打印", ANN)
        visit.gateway.board.remove(announcement)
        await visit.dream()
        assert "拼单" not in await visit.command("/ask 群里能发广告吗", ANN)
