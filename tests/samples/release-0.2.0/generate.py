"""Write the sample beside this file, by running release 0.2.0's bot and commands on an invented chat.

    git worktree add ../released ba97b29 && cd ../released
    uv run python PATH/TO/generate.py

The model is a scripted mock, and the gateway is simulated. `data/` is the data folder without its locks and memory.db.
`schema.sql` and `rows.json` are that database, and `mcp-key.txt` is the key that was shown once.
Never edit the output by hand: it stands for what users have on their disks. The imports are that release's too.
"""

import asyncio
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path
from typing import get_args

sys.path.insert(0, str(Path.cwd()))  # The release's own package and test helpers.

from nonebot_plugin_evidence.cli.loopback import running_bot

from nonebot_plugin_evidence.journal import marks, records
from nonebot_plugin_evidence.memory import facts
from tests import gateway_media, gateways, notice_gateways
from tests.ask.support import citing
from tests.endpoint import MockEndpoint, Raw, approve_all
from tests.gateway_media import Forward, Picture, Voice
from tests.gateways import File, FileHost, Served
from tests.loopback import connected
from tests.room import SUPERUSER, Pause, refuse
from tests.support import ANN, BOB, BOT, CAT, NAMES, OWNER, at, eventually
from tests.upgrade.conftest import RELEASE, install

HERE = Path(__file__).resolve().parent
UPLOADS = HERE.parent / "uploads"
UNOPENED = "700000001"
MAIN, BEHIND, FAILING, OFF, PAUSED, KILLED = range(700000011, 700000017)
ERASED, OPTED_OUT, RETURNED, UNREACHABLE = "810000013", "810000014", "810000015", "810000016"
NAMES |= {ERASED: "灰雁", OPTED_OUT: "夜鹭"}
DAMAGE = "???"
RISK = Raw(400, {"error": {"message": "Content Exists Risk"}})
DECISION, TASK = {"subject": "群", "kind": "决策"}, {"subject": "群", "kind": "待办"}

scratch = Path(tempfile.mkdtemp())
data, clock = scratch / "data", scratch / "now"
PRELUDE = f"""
import pathlib, sys, time
sys.path.insert(0, {str(Path.cwd())!r})
time.time = lambda: float(pathlib.Path({str(clock)!r}).read_text())
"""
# Nights come at a start, and posts at a connection, so the scheduler's real minutes are not needed.
BOT_PY = f"""{PRELUDE}{Path("bot.py").read_text("utf-8").partition("if __name__")[0]}
from nonebot_plugin_evidence.onebot import history, mornings, plugin, uploads
plugin.scheduler.remove_all_jobs()
history.PAUSE_SECONDS = mornings._PAUSE_SECONDS = 0
uploads.RETRY_SECONDS = {{}}
from nonebot_plugin_evidence.files import ocr
ocr.is_installed = lambda: False
nonebot.run()
"""
# One message to a packet keep the sample small.
COMMAND = f"""{PRELUDE}
from nonebot_plugin_evidence.dream import batches
batches.MESSAGES_PER_PACKET = 1
from nonebot_plugin_evidence.cli import main
main()
"""


class Endpoint(MockEndpoint):
    """It refuses a forced function call, so that there is a mode to remember."""

    def _respond(self, call):
        if isinstance(call.body.get("tool_choice"), dict):
            return Raw(400, {"error": {"message": "tool_choice is not supported"}})
        return super()._respond(call)


class Gateway(gateway_media.LLOneBot, notice_gateways.LLOneBot):
    def segments(self, content):
        if isinstance(content, File):
            return [{"type": "file", "data": self.file_segment(content)}]
        return super().segments(content)

    def history(self, posts, params):
        if params["group_id"] == BEHIND and time.time() > at("2026-09-08 00:00"):
            raise LookupError("timeout")
        return super().history(posts, params)


endpoint, host = Endpoint(), FileHost()
qq = Gateway(host)
qq.account = int(BOT)
# The remembered mode is filed under the endpoint's address. With the mock as its proxy, that holds no port.
MODEL = {
    "EVIDENCE_LLM_BASE_URL": "http://model.invalid/v1",
    "EVIDENCE_LLM_PROXY": endpoint.url.removesuffix("/v1"),
    "EVIDENCE_LLM_MODEL": "mock",
    "EVIDENCE_PRICE_INPUT": "2",
    "EVIDENCE_PRICE_OUTPUT": "8",
}


def set_clock(moment):
    """For this process, the bot and the commands. It stands still until it is set again."""
    seconds = at(moment) if isinstance(moment, str) else moment
    time.time = lambda: seconds
    clock.with_suffix(".new").write_text(str(seconds), "utf-8")
    clock.with_suffix(".new").replace(clock)


def query(statement, *values):
    with closing(sqlite3.connect(data / "memory.db")) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(statement, values)]


def number(words):
    (fact,) = query("SELECT number FROM evidence_facts WHERE text LIKE ?", f"%{words}%")
    return fact["number"]


async def stored(group, pattern, words):
    def is_there():
        return any(words in file.read_text("utf-8") for file in (data / "groups" / str(group)).glob(pattern))

    await eventually(is_there, 15)


async def night(groups):
    await eventually(lambda: len(query("SELECT 1 FROM evidence_groups WHERE last_nightly = ?", time.time())) >= groups)


def evidence(*arguments, variables=MODEL):
    environment = {**os.environ, **variables, "EVIDENCE_DATA_DIR": str(data), "EVIDENCE_LANGUAGE": "en"}
    command = [sys.executable, "-c", COMMAND, *map(str, arguments)]
    result = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, encoding="utf-8")
    print("$ evidence", *arguments, "\n", result.stdout, result.stderr)
    assert result.returncode == 0
    return result.stdout


@asynccontextmanager
async def started(moment, **variables):
    set_clock(moment)
    variables |= {
        "ONEBOT_ACCESS_TOKEN": "",
        "EVIDENCE_ASK_COOLDOWN": "0",
        "EVIDENCE_GROUPS": ",".join(map(str, range(MAIN, KILLED + 1))),
        "SUPERUSERS": f'["{SUPERUSER}"]',
        "EVIDENCE_FILE_PRIVATE_HOSTS": host.address,
    }
    with running_bot(scratch, MODEL | variables, BOT_PY) as bot:
        yield replace(bot, token=(data / "onebot-token").read_text("ascii").strip())


@asynccontextmanager
async def online(bot, **handlers):
    async with qq.connected(bot) as peer:
        peer.handlers |= {"get_group_file_url": lambda params: {"url": qq.file_link(params)}, **handlers}
        await asyncio.sleep(1.5)  # For the backfill and the posts that a connection starts.
        while not peer.sent.empty():
            print("posted:", peer.sent.get_nowait())
        yield
        await asyncio.sleep(0.3)


async def say(user, content, group=MAIN, after=240):
    await asyncio.sleep(0.02)
    set_clock(time.time() + after)
    return await qq.say(group, user, content)


async def reply():
    print(" ", text := await qq.peer.reply(20))
    return text


async def command(user, words, group=MAIN):
    print(words)
    await say(user, words, group, after=20)
    return await reply()


async def whisper(user, words):
    print(words)
    set_clock(time.time() + 20)
    event = qq.peer.message(0, int(user), words, message_type="private", sub_type="friend")
    del event["group_id"]
    await qq.peer.emit(event)
    return await reply() if words.startswith("/") or words.isdecimal() else ""


def proposing(*proposals):
    """Each is the masked words to cite, and the fields that differ from storing just those."""
    return lambda call: [call.change(words, **fields) for words, fields in proposals]


async def dream(*proposals, group=MAIN):
    if proposals:
        endpoint.then(proposing(*proposals))
    await command(OWNER, "/dream", group)
    return await reply()


async def upload(user, name, content, status, group=MAIN, **served):
    set_clock(time.time() + 240)
    await qq.upload(group, user, File(name, len(content), host.link(Served(content, **served))))
    entry = f'"name":"{name}","size":{len(content)},"reports":[],"status":"{status}"'
    await stored(group, "files/uploads/*.json", name if status == "pending" else entry)


def import_history(group, *lines):
    export = scratch / "export.txt"
    said = (f"2026-08-01 1{hour}:00:00 白鹭({ANN})\n{line}\n\n" for hour, line in enumerate(lines))
    export.write_text("".join(said), "utf-8")
    evidence("import", export.name, "--group", group)


def begin_from_first_release():
    """One group's rows are migrated. It is away meanwhile, as on another host, so its repair stays pending."""
    install(data, None)
    shutil.rmtree(data / "groups")
    with closing(sqlite3.connect(data / "memory.db")) as database, database:
        for table in set(json.loads((RELEASE / "rows.json").read_text("utf-8"))) - {"evidence_version"}:
            database.execute(f"DELETE FROM {table} WHERE group_id != ?", [UNOPENED])


async def first_facts():
    qq.publish(MAIN, OWNER, "群内禁止发广告和拼单链接", ago=3600)
    await qq.say(MAIN, BOB, "我明天去交房间押金", ago=20 * 86_400)
    await say(ANN, "我对花生过敏")
    await say(BOB, "我平时喜欢喝乌龙茶")
    await say(CAT, "我现在住在杭州")
    await say(CAT, "我的电话是 13800138000，平时找我打这个")
    await say(BOB, "我平时骑车上班")
    await say(ANN, "我明天去复印讲义")
    await say(OWNER, "决定了，每周五下午三点组会")
    await say(OWNER, "决定了，9月6日聚餐")
    await say(OWNER, "决定了，9月6日起禁止带宠物")
    await say(OWNER, "大家9月12日下午3点前交实验报告")
    await say(OWNER, "大家9月8日交班费")
    await say(OWNER, "大家9月8日晚上7点开班会")
    await say(BOB, "启动报错端口被占，加 --port 就解决了")
    await say(ERASED, "我平时喜欢收集邮票")
    await say(OPTED_OUT, "我平时喜欢夜里钓鱼")
    recalled = await say(BOB, "我平时喜欢吹口琴")
    await say(CAT, "我平时喜欢织毛衣")
    await upload(BOB, "free_period.xlsx", (UPLOADS / "free_period.xlsx").read_bytes(), "extracted")
    await say(ANN, "我平时周末去陶吧打工")
    await dream(
        ("禁止发广告和拼单链接", DECISION),
        ("去交房间押金", {"kind": "待办", "due": "2026-08-17"}),
        ("对花生过敏", {"kind": "背景"}),
        ("喜欢喝乌龙茶", {"kind": "偏好"}),
        ("住在杭州", {"kind": "背景"}),
        ("电话是 [电话1]", {"kind": "背景"}),
        ("平时骑车上班", {"kind": "背景"}),
        ("去复印讲义", {"kind": "待办", "due": "2026-09-06"}),
        ("每周五下午三点组会", DECISION | {"text": "每周五（2026-09-11）下午三点组会", "due": "2026-09-11"}),
        ("9月6日聚餐", DECISION | {"due": "2026-09-06"}),
        ("9月6日起禁止带宠物", DECISION | {"due": "2026-09-06"}),
        ("9月12日下午3点前交实验报告", TASK | {"due": "2026-09-12"}),
        ("9月8日交班费", TASK | {"due": "2026-09-08"}),
        ("9月8日晚上7点开班会", TASK | {"due": "2026-09-08"}),
        ("端口被占，加 --port 就解决了", {"subject": "群", "kind": "错误"}),
        ("喜欢收集邮票", {}),
        ("喜欢夜里钓鱼", {}),
        ("喜欢吹口琴", {}),
        ("喜欢织毛衣", {}),
        ("上传 free_period.xlsx", {"subject": "群", "kind": "文件", "text": "课表在 free_period.xlsx"}),
        ("周末去陶吧打工", {}),
    )
    return recalled


async def taking_back(recalled):
    await say(ANN, "别外传", after=10)
    await qq.recall(recalled)
    await qq.recall(gateways.Post(MAIN, 1, int(BOB), 0, ""))  # Its message never came.
    await command(CAT, f"/memory forget {number('织毛衣')}")
    await say(CAT, "我确诊了抑郁症，别告诉别人")
    await say(RETURNED, "我也在这个群里")
    for member in (OPTED_OUT, RETURNED):
        await command(member, "/memory forget me")
        await command(member, "/memory forget me confirm")
    await command(RETURNED, "/memory remember me")
    evidence("erase", "--group", MAIN, "--member", ERASED, "--yes")


async def settings():
    for setting in (
        "focus 实验课和考试安排",
        "never 工资",
        "pictures all",
        "tokens 250000",
        "welcome on",
        "digest time 8:10",
        "reminder time 8:20",
    ):
        await command(OWNER, f"/dream set {setting}")


async def other_groups():
    await say(ANN, "我平时喜欢下围棋", OFF)
    await command(OWNER, "/dream off", OFF)
    await say(ANN, "关着的时候说的话", OFF)
    await say(ANN, "这句会被整群清除", PAUSED)
    await say(ANN, "我对芒果过敏", KILLED)
    await stored(KILLED, "journal/*", "芒果")
    evidence("dream", "--group", KILLED, variables={})
    now = time.time()
    set_clock("2031-01-01 10:00")  # A wrong clock, which the next message corrects.
    evidence("erase", "--group", PAUSED, "--yes")
    set_clock(now)
    await say(ANN, "我平时喜欢养多肉", PAUSED)
    await qq.recall(await say(ANN, "这句撤回了", PAUSED))
    await command(OWNER, "/dream off", KILLED)
    await say(ANN, "那一阵子没有记录", KILLED)
    await command(OWNER, "/dream on", KILLED)


def damage_a_mark():
    file = data / "groups" / str(PAUSED) / "marks.jsonl"
    file.write_bytes(file.read_bytes().replace(b'"recall"', DAMAGE.encode()))


async def later_facts():
    await dream()  # Of what came while the bot was away, which would crowd the next packet.
    await say(ANN, "再说一次，我对花生过敏")
    await say(CAT, "我现在改成住在成都了")
    await say(BOB, "我以后不骑车上班了")
    await say(ANN, "讲义已经复印完了")
    await say(CAT, "我的实验报告已经交了")
    await say(BOB, "我平时喜欢打乒乓球")

    def doubting(call):
        doubted = re.search(r"(?m)^#(\d+) .*乒乓球", call.user)[1]
        verdicts = approve_all(call)["verdicts"]
        verdicts[int(doubted) - 1] |= {"holds": False, "why": "像是玩笑"}
        return {"verdicts": verdicts}

    endpoint.check = doubting
    await dream(
        ("对花生过敏", {"op": "confirm", "kind": "背景", "fact": number("花生")}),
        ("住在成都", {"op": "update", "kind": "背景", "fact": number("杭州")}),
        ("不骑车上班了", {"op": "remove", "kind": "背景", "fact": number("骑车")}),
        ("讲义已经复印完了", {"op": "close", "kind": "待办", "fact": number("复印讲义")}),
        ("实验报告已经交了", TASK | {"op": "close", "fact": number("实验报告")}),
        ("喜欢打乒乓球", {}),
    )
    endpoint.check = approve_all
    await say(BOB, "我平时喜欢吃榴莲")
    await dream(("喜欢吃榴莲", {}))
    await command(OWNER, "/dream undo")
    await command(BOB, f"/memory edit {number('乌龙茶')} 喜欢喝普洱茶")
    await command(BOB, f"/memory undo {number('普洱茶')}")
    await command(ANN, "/memory add 不吃香菜")
    await whisper(ANN, f"/memory switch {MAIN}")
    await whisper(ANN, "/memory add 住在翠湖苑")


async def moderation():
    await command(ANN, "/memory add 养了一只紫色河马")
    await say(ANN, "我明天负责喂紫色河马")
    await say(CAT, "我平时喜欢打羽毛球")
    endpoint.otherwise = lambda call: RISK if "紫色河马" in call.user else []
    await dream()
    await say(ANN, "我平时喜欢早起跑步")
    await dream()
    endpoint.otherwise = []


async def media(bot):
    await say(BOB, Voice("器材室的钥匙在前台"))
    await say(OWNER, Picture(b"\x89PNG\r\n\x1a\nnotice", "体检表交到校医院二楼"))
    await say(CAT, Forward([(BOB, "图书馆闭馆一天")]))
    await say(BOB, Voice(""))
    for name, words in (
        ("journal/*", "前台"),
        ("journal/*", "校医院"),
        ("journal/*", "闭馆"),
        ("unread.json", "voice"),
    ):
        await stored(MAIN, name, words)
    post = await say(CAT, "投影仪的遥控器在抽屉里")
    async with connected(bot, int(BOT) + 1) as second:
        await second.emit({**qq.event(post), "self_id": second.self_id, "message_id": 77})
        await stored(MAIN, "journal/*", '"echo"')
    await qq.make_essence(post)
    await qq._notice(post, "essence", sub_type="delete", sender_id=post.user, message_id=qq.message_id(post))


async def uploads():
    for name, status in (
        ("merged_day.xlsx", "extracted"),
        ("second_table.pdf", "extracted"),
        ("web_page.xls", "unsupported"),
    ):
        await upload(OWNER, name, (UPLOADS / name).read_bytes(), status)
    await upload(BOB, "camping.txt", "露营清单\n\n帐篷两顶，睡袋四个，炉头一个。\n".encode(), "extracted")
    set_clock(time.time() + 240)
    await qq.upload(MAIN, BOB, File("gone.txt", 10, host.link(Served(status=404))))
    await stored(MAIN, "files/uploads/*.json", "expired")
    endpoint.then({"summary": "四个人的露营装备"})
    evidence("file", "--group", MAIN, "camping.txt", "--summarize")


async def reminders():
    report = number("实验报告")
    await command(UNREACHABLE, "/memory remind 9月7日上午10点 还雨伞")
    await command(ANN, "/memory remind 9月8日早上8点 带学生证")
    await command(OWNER, "/memory remind 9月8日早上8点 订教室")
    await command(BOB, "/memory remind 9月8日下午2点 取快递")
    await whisper(CAT, f"/memory switch {MAIN}")
    await whisper(CAT, "/memory remind 9月8日下午4点 给妈妈打电话")
    await command(OWNER, f"/memory remind {report} 9月11日晚上9点")
    await command(ANN, f"/memory done {report}")
    await command(ANN, f"/memory undo {report}")
    await command(ANN, f"/memory remind {report}")
    await command(BOB, f"/memory remind {report}")
    await command(BOB, f"/memory done {report}")


def refusing(*recipients):
    """Handlers for a gateway that cannot send to these members and groups."""

    def send(params):
        if {str(params.get("user_id") or params["group_id"])} & set(map(str, recipients)):
            refuse(params)
        print("posted:", str(params)[:600])
        return {"message_id": int(time.time()) % 100_000 + len(qq.peer.calls)}

    return {"send_private_msg": send, "send_group_msg": send}


async def last_morning():
    """Ends with a run and a download under way."""
    await say(BOB, "我平时喜欢喝豆浆", after=60)
    await command(ANN, "/recap 昨天")
    endpoint.then(citing("遥控器", "遥控器在抽屉里"))
    await command(ANN, "/ask 投影仪的遥控器在哪")
    await say(ANN, "掉线之后的第一句", BEHIND, after=20)
    await say(ANN, "我平时喜欢看话剧", FAILING, after=20)
    endpoint.then(citing("话剧", "有人常去剧场"))
    await command(BOB, "/ask 谁喜欢看话剧", FAILING)
    endpoint.otherwise = Raw(401, {"error": {"message": "Invalid key"}})
    for _ in range(3):
        await dream(group=FAILING)
    endpoint.otherwise = Raw(402, {"error": {"message": "Insufficient Balance"}})
    await dream(group=FAILING)
    await say(ANN, "我平时喜欢画水彩", KILLED, after=20)
    await upload(BOB, "late.txt", "补考安排在阶梯教室。\n".encode(), "pending", KILLED, gate=threading.Event())


async def write():
    set_clock("2026-09-05 08:00")
    begin_from_first_release()
    import_history(MAIN, "我平时喜欢爬山")
    endpoint.then(proposing(("喜欢爬山", {})))
    evidence("dream", "--group", MAIN, "--all")
    qq.essence.append((qq.post(MAIN, OWNER, "实验室门禁找宿管办理", ago=90 * 86_400), time.time()))
    qq._known.add(qq.message_id(qq.posts[MAIN][0]))

    # This quota drops the first upload's original.
    async with started("2026-09-05 09:00", EVIDENCE_FILE_QUOTA_BYTES="1000") as bot, online(bot):
        await settings()
        await taking_back(await first_facts())
        await other_groups()
    damage_a_mark()

    async with started("2026-09-05 22:00", EVIDENCE_PRIVATE_CHATS="true") as bot, online(bot):
        await whisper(BOB, "我平时喜欢练书法")
        await whisper(BOB, "/memory add 用的是狼毫笔")

    set_clock("2026-09-05 23:00")
    qq.post(MAIN, CAT, "这句是机器人不在时说的")
    async with started("2026-09-06 03:00") as bot:
        await night(4)
        set_clock("2026-09-06 09:00")
        async with online(bot):
            await later_facts()
            await moderation()
            await uploads()
            await reminders()
        for hour in range(10, 16):  # Until that reminder is given up.
            set_clock(f"2026-09-07 {hour}:00")
            async with online(bot, **refusing(UNREACHABLE)):
                pass
        async with online(bot):
            await media(bot)
            await command(OWNER, "/dream digest on")
            await command(OWNER, "/dream remind on")
            await command(OWNER, "/memory add 群 待办 9月8日上午9点半 领教材")
            await command(OWNER, "/dream digest on", BEHIND)
            await command(OWNER, "/dream remind on", BEHIND)
            await command(OWNER, "/memory add 群 待办 9月8日 交体检表", BEHIND)
            await command(OWNER, "/dream card on", BEHIND)

    set_clock("2026-09-08 01:00")
    qq.post(BEHIND, BOB, "这句还没补回来")
    async with started("2026-09-08 03:00") as bot:
        await night(5)
        import_history(BEHIND, "我平时喜欢游泳", "我平时喜欢骑马", "我平时喜欢射箭")
        endpoint.then(proposing(("喜欢游泳", {})))
        evidence("dream", "--group", BEHIND, "--all", "--packets", 1)
        for moment in ("2026-09-08 08:10", "2026-09-08 08:30"):
            set_clock(moment)
            async with online(bot, **refusing(OWNER, BEHIND)):
                pass
        async with online(bot, **refusing(OWNER, BEHIND)):
            await last_morning()
            endpoint.then(pause := Pause(lambda _: []))
            await command(OWNER, "/dream", KILLED)
            async with pause:
                bot.process.kill()
                bot.process.wait()
    key = evidence("mcp-key", "create", "--group", MAIN, "--names", "--label", "llmchat")
    (HERE / "mcp-key.txt").write_text(re.search(r"evk_\S+", key)[0] + "\n", "utf-8")
    shutil.copytree(RELEASE / "data" / "groups" / UNOPENED, data / "groups" / UNOPENED)


def check_nothing_is_missing(rows):
    def lines(pattern):
        text = "".join(file.read_text("utf-8") for file in data.glob(f"groups/*/{pattern}"))
        return [json.loads(line) for line in text.splitlines() if DAMAGE not in line]

    assert not [table for table in rows if not rows[table]]
    for kinds, found, field in (
        (marks.MarkKind, lines("marks.jsonl"), "kind"),
        (records.Kind, lines("journal/*"), "kind"),
        (facts.FactKind, rows["evidence_facts"], "kind"),
        (facts.State, rows["evidence_facts"], "state"),
        (facts.Op, rows["evidence_changes"], "op"),
        (facts.Source, rows["evidence_changes"], "source"),
        (facts.Revocation, rows["evidence_changes"], "revoked"),
    ):
        assert not (missing := set(get_args(kinds)) - {row[field] for row in found}), missing


def save():
    schema = query("SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name")
    rows = {table["name"]: query(f"SELECT * FROM {table['name']}") for table in schema}
    lines = {name: ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows[name]) for name in rows}
    dump = "{\n" + ",\n".join(f'"{name}": [\n{lines[name]}\n]' for name in lines) + "\n}\n"
    (HERE / "rows.json").write_text(dump, "utf-8")
    statements = query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    (HERE / "schema.sql").write_text("".join(f"{row['sql']};\n" for row in statements), "utf-8")
    shutil.rmtree(HERE / "data", ignore_errors=True)
    shutil.copytree(data, HERE / "data", ignore=shutil.ignore_patterns("memory.db*", "*.lock", "lock"))
    check_nothing_is_missing(rows)


print(f"If this fails, see {scratch}.")
asyncio.run(write())
save()
shutil.rmtree(scratch)
