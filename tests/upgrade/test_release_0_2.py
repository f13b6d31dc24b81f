"""A data folder and a database that release 0.2.0 wrote open whole. The sample's `generate.py` tells their story."""

import json
import re
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest

from nonebot_plugin_evidence.fronts.mcp import PATH
from nonebot_plugin_evidence.fronts.mcp.keys import Keys
from nonebot_plugin_evidence.fronts.mcp.tools import run_tool
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.language.costs import money_text
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.status import spending_of
from nonebot_plugin_evidence.settings import Settings

from .. import gateway_media, notice_gateways
from ..endpoint import Raw
from ..gateways import IMPATIENT, FileHost, Served
from ..loopback import LOAD_PLUGIN, running_bot
from ..memory.conftest import SERVERS, empty_database
from ..posting import DRAIN, kinds_owed
from ..room import SUPERUSER
from ..support import ANN, BOB, BOT, CAT, OWNER, SAMPLES, Chat, at, eventually, evidence, files_holding
from ..typing_in import command
from .conftest import install

RELEASE = SAMPLES / "release-0.2.0"
KEY = (RELEASE / "mcp-key.txt").read_text("utf-8").strip()
UNOPENED = "700000001"
MAIN, BEHIND, FAILING, OFF, PAUSED, KILLED = SERVED = [str(number) for number in range(700000011, 700000017)]
ERASED, OPTED_OUT, RETURNED, UNREACHABLE = "810000013", "810000014", "810000015", "810000016"
NOW = at("2026-09-08 09:00")
FACTS = {
    1: ("current", "喜欢爬山"),
    2: ("expired", "去交房间押金"),
    3: ("current", "禁止发广告和拼单链接"),
    4: ("current", "对花生过敏"),
    5: ("current", "喜欢喝乌龙茶"),
    6: ("current", "住在成都"),
    7: ("current", "电话是 13800138000"),
    8: ("superseded", "平时骑车上班"),
    9: ("done", "去复印讲义"),
    10: ("current", "每周五下午三点组会"),  # It was stored with one Friday's date.
    11: ("expired", "9月6日聚餐"),  # It was stored as current.
    12: ("current", "9月6日起禁止带宠物"),
    13: ("current", "9月12日下午3点前交实验报告"),
    14: ("current", "9月8日交班费"),
    15: ("current", "9月8日晚上7点开班会"),
    16: ("current", "端口被占，加 --port 就解决了"),
    21: ("current", "课表在 free_period.xlsx"),
    24: ("current", "不吃香菜"),
    25: ("current", "住在翠湖苑"),
    26: ("current", "养了一只紫色河马"),
    27: ("current", "9月8日上午9点半 领教材"),
}
ERASED_WORDS = ("邮票", "钓鱼", "灰雁", "夜鹭", "整群清除")
HIDDEN_WORDS = (*ERASED_WORDS, "口琴", "织毛衣", "陶吧", "抑郁症")
"""The rest were recalled, forgotten, followed by 别外传, and a confidence."""


@dataclass
class Installation:
    folder: Path
    settings: dict

    @property
    def variables(self):
        return {f"EVIDENCE_{name.upper()}": value for name, value in self.settings.items()}

    def run(self, name, *arguments, group=MAIN):
        result = evidence(self.folder, name, *["--group", group] * bool(group), *arguments, now=NOW, **self.variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def texts(self, group=MAIN):
        return {fact["id"]: fact["text"] for fact in json.loads(self.run("profile", "--json", group=group))}

    def problems(self, group):
        (health,) = (row for row in json.loads(self.run("groups", "--json", group="")) if row["group"] == group)
        return "\n".join(problem["english"] for problem in health["problems"])


@contextmanager
def installed(kind, folder, endpoint):
    # The endpoint has the address under which its mode was remembered, and the mock is its proxy.
    settings = {"llm_base_url": "http://model.invalid/v1", "llm_proxy": endpoint.url.removesuffix("/v1")}
    with empty_database(kind, folder) as url:
        settings |= {"llm_model": "mock"} | ({"database_url": url} if kind in SERVERS else {})
        install(folder / "data", settings.get("database_url"), RELEASE)
        yield Installation(folder, settings)


@pytest.fixture(scope="module", params=["sqlite", *SERVERS])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def old(kind, tmp_path_factory, shared_endpoint):
    """The tests share it, so none may change what another looks at."""
    with installed(kind, tmp_path_factory.mktemp("upgraded"), shared_endpoint) as installation:
        yield installation


@pytest.fixture
def chat(old, endpoint):
    with closing(Workspace(Settings(**old.settings), old.folder / "data")) as workspace:
        chat = Chat(workspace, MAIN)
        chat.now = NOW
        yield chat


@pytest.fixture
def ask(chat):
    service = Service(chat.workspace)
    return lambda user, text, **options: command(chat, service, user, text, **options)


def test_facts_keep_their_states_words_and_history(old, chat):
    facts = {fact["id"]: fact for fact in json.loads(old.run("export", "--format", "json"))}
    assert {number: (fact["state"], fact["text"]) for number, fact in facts.items()} == FACTS
    assert [(facts[n]["due"], facts[n]["due_time"]) for n in (10, 13)] == [(None, None), ("2026-09-12", "15:00")]
    assert [said["quote"] for said in facts[4]["evidence"]] == ["我对花生过敏", "再说一次，我对花生过敏"]
    assert "| 背景 | 09-05 09:14 | 用户E | 我现在住在杭州" in old.run("why", "6")
    assert "我对芒果过敏（未确认）" in old.run("profile", group=KILLED)
    assert old.texts(f"private-{BOB}") == {1: "用的是狼毫笔"}
    assert old.texts(UNOPENED)[1] == "不喝可乐"  # 0.1.0 stored it masked, and 0.2.0 had yet to mend it.
    with chat.group.store.writing() as transaction:
        migrated = transaction.facts(THE_OPERATOR, ended=True)
        assert transaction.rebuild([fact.number for fact in migrated]) == migrated


def test_old_runs_and_edits_are_undone_and_redone(old):
    before = old.texts()
    old.run("redo")
    assert old.texts() == before | {23: "喜欢吃榴莲"}
    old.run("undo", "20260906-092900")
    old.run("undo", "20260906-092440")
    assert old.texts() == before | {6: "住在杭州", 8: "平时骑车上班", 9: "去复印讲义"}
    old.run("redo", "20260906-092440")
    assert "+- #5 〔偏好〕喜欢喝普洱茶" in old.run("redo", "--fact", "5")
    old.run("undo", "--fact", "5")
    assert old.texts() == before


async def test_members_keep_their_private_facts_ticks_and_reminders(ask):
    in_group, alone = await ask(ANN, "/memory"), await ask(ANN, "/memory", alone=True)
    assert "不吃香菜" in in_group and "翠湖苑" not in in_group and "翠湖苑" in alone
    assert [member for member in (ANN, BOB, CAT) if "实验报告" in await ask(member, "/memory todo")] == [ANN]
    assert "给妈妈打电话" in await ask(CAT, "/memory remind", alone=True)
    assert "妈妈" not in await ask(CAT, "/memory remind")
    await ask(CAT, "/memory undo 20")
    assert "织毛衣" in await ask(CAT, "/memory")
    await ask(CAT, "/memory forget 20")
    assert "织毛衣" not in await ask(CAT, "/memory")


async def test_admins_keep_their_settings_refusals_and_costs(ask, chat):
    settings = await ask(OWNER, "/dream set")
    for value in [
        "实验课和考试安排",
        "工资",
        "早报：开",
        "提醒：开",
        "卡片：关",
        "08:10",
        "08:20",
        "全部",
        "250000",
        "欢迎：开",
    ]:
        assert value in settings
    await ask(OWNER, "/dream set digest time 8:50")  # Today's has been posted, at the old time.
    assert ["digest" in kinds_owed(chat.group, NOW + days * 86_400) for days in (0, 1)] == [False, True]
    refused = await ask(OWNER, "/dream refused", alone=True)
    assert "喜欢打乒乓球" in refused and "像是玩笑" in refused
    day = spending_of(chat.workspace, date(2026, 9, 6), MAIN).today
    assert (day.tokens, money_text(day)) == (25_200, "¥0.058")


def test_all_that_was_read_is_found_and_what_was_hidden_is_not(old, chat):
    key = Keys(old.folder / "data").find(KEY)
    assert (key.group, key.label, key.with_names) == (MAIN, "llmchat", True)

    def search(query):
        return run_tool("search_memory", {"query": query}, chat.group, NOW, with_names=True)

    found = search("钥匙 校医院 闭馆 门禁 机器人不在 帐篷")
    for words in ("[语音转写] 器材室", "[图片文字] 体检表", "[转发内容] 图书馆", "找宿管", "机器人不在时", "帐篷两顶"):
        assert words in found
    hidden = (*HIDDEN_WORDS, "翠湖苑", "紫色河马", "给妈妈")
    found = search(" ".join(("花生", *hidden)))
    assert "对花生过敏" in found and not [words for words in hidden if words in found]
    assert not [words for words in ERASED_WORDS if files_holding(old.folder, words)]


def test_nothing_is_paid_for_twice(old, endpoint):
    assert "模拟话题" in old.run("recap", "--since", "2026-09-07", "--until", "2026-09-07")
    assert "四个人的露营装备" in old.run("file", "camping.txt")
    assert not endpoint.summaries
    old.run("dream", "--all")
    (call,) = endpoint.calls
    rows = call.user.partition("字段顺序")[2]
    assert "喜欢喝豆浆" in rows and not [words for words in ("爬山", "花生", "羽毛球", "钥匙") if words in rows]
    assert not [words for words in (*HIDDEN_WORDS, "翠湖苑", "紫色河马", "13800138000") if words in call.user]
    assert call.body["tool_choice"] != {"type": "function", "function": {"name": "update_profiles"}}


@pytest.mark.parametrize(
    ("group", "window", "problem", "unread", "read"),
    [
        (BEHIND, ["--all"], "reached its cap", "喜欢射箭", "我平时喜欢游泳"),
        (FAILING, [], "4 failures in a row", "喜欢看话剧", None),
        (KILLED, [], "was interrupted", "喜欢画水彩", "| 我对芒果过敏"),
    ],
    ids=["unfinished", "failed", "killed"],
)
def test_a_run_that_stopped_is_told_until_the_rest_is_read(old, endpoint, group, window, problem, unread, read):
    assert problem in old.problems(group)
    old.run("dream", *window, group=group)
    (call,) = endpoint.calls
    assert unread in call.user and not (read and read in call.user)
    assert problem not in old.problems(group)


def test_other_troubles_are_still_told(old):
    assert "marks.jsonl were damaged" in old.problems(PAUSED)
    assert re.search(r"(?s)Voice could not be read.*reminder was refused by QQ", old.problems(MAIN))
    behind = old.problems(BEHIND)
    assert "2026-09-07 15:22 to 2026-09-08 08:30" in behind and behind.count("was refused by QQ") == 2


def test_an_import_brings_back_nothing_that_was_erased_or_said_while_off(old):
    export = old.folder / "export.txt"
    for group, said in (
        (MAIN, f"2026-09-05 09:58:20 灰雁({ERASED})"),
        (KILLED, f"2026-09-05 10:55:00 白鹭({ANN})"),
        (PAUSED, f"2026-09-05 10:30:00 白鹭({ANN})"),
    ):
        export.write_text(f"{said}\n不该回来的话\n", "utf-8")
        assert "0 added" in old.run("import", export, group=group)
    export.unlink()


# The shipped bot.py, on a host without OCR or a font. A heartbeat sets its clock, and has all that is then due sent.
BOT_PY = f"""
import time
now = [{NOW}]
time.time = lambda: now[0]
import nonebot
from nonebot.adapters.onebot.v11 import Bot, HeartbeatMetaEvent
from nonebot_plugin_evidence.fronts.bot.standalone import prepare
prepare()
{IMPATIENT.removeprefix(LOAD_PLUGIN)}
{DRAIN}
plugin.scheduler.remove_all_jobs()
from nonebot_plugin_evidence.files import ocr
from nonebot_plugin_evidence.outbox import card
ocr.is_installed = card.find_typeface = lambda *_: None
@nonebot.on_metaevent().handle()
async def advance(bot: Bot, event: HeartbeatMetaEvent):
    now[0] = event.time
    await drain()
    await bot.call_api("drained", time=event.time)
nonebot.run()
"""


class Gateway(gateway_media.LLOneBot, notice_gateways.LLOneBot):
    """QQ as it is on the morning of the upgrade."""

    def __init__(self, host):
        super().__init__(host)
        self.account = int(BOT)
        self.posts.update({int(group): [] for group in SERVED})
        (held,) = json.loads((RELEASE / "data/groups" / MAIN / "announcements.json").read_text("utf-8"))["held"]
        self.publish(int(MAIN), OWNER, "群内禁止发广告和拼单链接", NOW - int(held["record"][:10]), id=held["notice"])
        self.post(int(BEHIND), BOB, "这句还没补回来", ago=8 * 3600)

    async def ask(self, user, words, group=MAIN):
        await self.say(int(group), user, words)
        return await self.peer.reply()

    async def posts_until(self, moment):
        """To whom the bot has written since it was last asked, and what."""
        beat = {"meta_event_type": "heartbeat", "status": {"online": True, "good": True}, "interval": 1}
        await self.peer.emit({"post_type": "meta_event", "time": at(moment), **beat})
        await eventually(lambda: {"time": at(moment)} in self.calls("drained"))
        sent = [self.peer.sent.get_nowait() for _ in range(self.peer.sent.qsize())]
        return sorted(
            (str(post.get("user_id") or post["group_id"]), post["message"][-1]["data"]["text"]) for post in sent
        )


async def expect_posts(qq, moment, *expected):
    posts = await qq.posts_until(moment)
    assert [to for to, _ in posts] == [to for to, _ in expected], (moment, posts)
    assert all(re.search(pattern, text) for (_, text), (_, pattern) in zip(posts, expected, strict=True)), posts


async def check_what_was_refused_comes_now(qq):
    """Nor does the main group get again its digest, or the two to-dos that it stood in for."""
    late = [(BEHIND, "记忆早报(?s:.*)交体检表"), (OWNER, "订教室"), (SUPERUSER, "暂停了记录"), (UNREACHABLE, "还雨伞")]
    await eventually(lambda: qq.peer.sent.qsize() >= len(late))
    await expect_posts(qq, "2026-09-08 09:00", *late)


async def check_choices_hold(qq, data):
    for group, user in ((MAIN, OPTED_OUT), (OFF, ANN), (PAUSED, ANN)):
        await qq.say(int(group), user, "不该记下的话")
    for user in (ERASED, RETURNED):
        await qq.say(int(MAIN), user, f"这句要记下{user}")
    assert "没有记录你" in await qq.ask(OPTED_OUT, "/memory")
    assert all(files_holding(data, f"这句要记下{user}") for user in (ERASED, RETURNED))
    assert not files_holding(data, "不该记下的话")


async def check_conversations_and_alerts_go_on(qq, endpoint):
    endpoint.otherwise = {"text": "证据不足", "refs": []}
    await qq.ask(BOB, "/ask 那人还喜欢什么话剧", FAILING)
    assert "有人常去剧场" in endpoint.calls[0].user
    for status, message in ((401, "Invalid key"), (402, "Insufficient Balance")):
        endpoint.otherwise = Raw(status, {"error": {"message": message}})
        await qq.ask(OWNER, "/dream", FAILING)
        assert "失败" in await qq.peer.reply()
    await expect_posts(qq, "2026-09-08 09:01")


async def check_unfinished_work_is_done_and_finished_work_is_not(qq, data):
    for content, words in ((b"notice", "体检表交到校医院二楼"), (b"other", "献血车停在东门")):
        picture = gateway_media.Picture(b"\x89PNG\r\n\x1a\n" + content, words)
        await qq.say(int(MAIN), OWNER, picture, ago=len(content))
    for words in ("献血车", "这句还没补回来", "补考安排在阶梯教室"):
        await eventually(lambda words=words: files_holding(data / "groups", words))
    assert len(qq.calls("ocr_image")) == 1
    assert qq.asked["_get_group_notice"].count(int(MAIN)) and "禁止发广告" in await qq.ask(ANN, "/memory group")


async def check_uploads_are_read_again(qq, data):
    """0.2.0 refused the first and misread the others. The last one's original is gone, but its text is not."""
    rows = (
        "web_page.xls 表格1第3行：课程：书法；教室：艺术楼305",
        "日期：1月12日；科目：书法",
        "课程名称：书法；学分：1；教师：乙老师",
        "节次：第5-6节；星期一：书法",
    )
    files = Workspace(Settings(), data).group(MAIN).files
    await eventually(lambda: not files.outdated())
    found = await qq.ask(BOB, "/memory search 书法")
    assert all(row in found for row in rows), found
    assert "四个人的露营装备" in await qq.ask(BOB, "/memory file camping")


async def check_the_mcp_key_opens(bot):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_todos"}}
    headers = {"Authorization": f"Bearer {KEY}", "Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
        response = await client.post(f"http://127.0.0.1:{bot.port}{PATH}", json=call, headers=headers)
    assert "实验报告" in response.json()["result"]["content"][0]["text"]


async def check_each_pending_reminder_comes_once(qq):
    await expect_posts(qq, "2026-09-08 13:59")
    await expect_posts(qq, "2026-09-08 14:00", (BOB, "取快递"))
    await expect_posts(qq, "2026-09-08 16:00", (CAT, "给妈妈打电话"))
    await expect_posts(qq, "2026-09-08 18:00", (MAIN, r"^[^#]*#15 [^#]*$"))
    await expect_posts(qq, "2026-09-11 14:00", (MAIN, "#10 .*组会"))
    await expect_posts(qq, "2026-09-11 21:00", (OWNER, "#13 .*实验报告"))
    await expect_posts(qq, "2026-09-12 14:00", (MAIN, "#13 .*实验报告"), (ANN, "#13 .*实验报告"))
    await expect_posts(qq, "2026-09-12 14:30")


async def test_the_bot_goes_on_where_the_old_one_was_killed(kind, tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    with installed(kind, tmp_path, endpoint) as old, FileHost() as host:
        variables = {
            "ONEBOT_ACCESS_TOKEN": "",
            "SUPERUSERS": f'["{SUPERUSER}"]',
            "EVIDENCE_GROUPS": ",".join(SERVED),
            "EVIDENCE_FILE_PRIVATE_HOSTS": host.address,
        }
        qq, link = Gateway(host), host.link(Served("补考安排在阶梯教室。\n".encode()))
        token = (RELEASE / "data/onebot-token").read_text("ascii").strip()
        # The SDK takes a second to load, so the key goes over HTTP only in the runs with a database server.
        if not (serves_mcp := kind in SERVERS and find_spec("mcp")):
            (tmp_path / "data" / "mcp-keys.json").unlink()
        with running_bot(tmp_path, old.variables | variables, BOT_PY, "{plugins}") as bot:
            async with qq.connected(replace(bot, token=token)) as peer:
                peer.handlers |= {"drained": lambda _: None, "get_group_file_url": lambda _: {"url": link}}
                await check_what_was_refused_comes_now(qq)
                await check_choices_hold(qq, bot.data)
                await check_conversations_and_alerts_go_on(qq, endpoint)
                await check_unfinished_work_is_done_and_finished_work_is_not(qq, bot.data)
                await check_uploads_are_read_again(qq, bot.data)
                if serves_mcp:
                    await check_the_mcp_key_opens(bot)
                await check_each_pending_reminder_comes_once(qq)
    assert "Traceback" not in bot.log.read_text("utf-8")
