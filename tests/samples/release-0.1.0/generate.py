"""Write `data/` and `rows.json` beside this file, by running release 0.1.0 on an invented chat.

    git worktree add ../released 533d36a && cd ../released
    uv run python PATH/TO/generate.py

The model is a scripted mock. `rows.json` is every row of memory.db. That file and the locks are left out.
Never edit the output by hand: it stands for what users have on their disks. The imports are that release's too.
"""

import asyncio
import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path.cwd()))  # The release's own test helpers.

from nonebot_plugin_evidence.manage import alerts, edits, erasure
from nonebot_plugin_evidence.manage.undo import undo
from nonebot_plugin_evidence.reports import subscriptions
from nonebot_plugin_evidence.workspace import Workspace
from tests.context.support import ask

from nonebot_plugin_evidence.files.intake import take_in
from nonebot_plugin_evidence.journal.records import Upload, mention
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.settings import Settings
from tests.endpoint import MockEndpoint, Raw
from tests.gateways import FileHost, Served
from tests.support import ANN, BOB, BOT, CAT, OWNER, Chat, at

HERE = Path(__file__).parent
COLA, LINA, ERASED, OPTED_OUT = "810000011", "810000012", "810000013", "810000014"
ADMIN = edits.Person(OWNER, True)
RISK = Raw(400, {"error": {"message": "Content Exists Risk"}})
FOR_GROUP = {"subject": "群", "kind": "决策"}
endpoint, host = MockEndpoint(), FileHost()


async def dream(chat, *proposals):
    """Each proposal is the masked words to cite, and the fields that differ from storing just those."""
    endpoint.then(lambda call: [call.change(words, **fields) for words, fields in proposals])
    report = await chat.dream()
    assert len(report.changes) == len(proposals), (report.error, [p.details.refusals for p in report.packets])


def enter(chat, user, subject, prefix, written):
    record = chat.say(user, f"/memory add {prefix}{written}", command=True)
    return edits.add(chat.group, edits.Person(user, user == OWNER), subject, written, chat.now, record.id)


async def masked_words(chat):
    chat.say(COLA, "大家好呀，我是新来的", card="可乐")
    chat.say(LINA, "大家好呀，我也是新来的", card="李娜-绵阳")
    chat.say(BOT, "欢迎两位", kind="self", card="小助手")
    chat.say(ANN, "我不喝可乐")
    chat.say(BOB, "我住在绵阳")
    chat.say(CAT, "我的电话是 138 0013 8000，平时找我打这个")
    chat.say(OWNER, "决定了，例会固定用腾讯会议，会议号 123456789，报销截止 202606301800")
    chat.say(OWNER, "决定了，教程统一看 https://example.com/watch?v=abc12 这个")
    chat.say(OWNER, "决定了，安装包统一用 https://example.com/files/setup.zip 这个")
    chat.say(ANN, "我习惯用 grep | less 给用户B查日志")
    chat.say(OWNER, "可乐下周一负责订场地")
    chat.say(OWNER, f"决定了，以后账本归 {mention(BOB)} 管")
    chat.say(OWNER, "决定了，路由器以后用新的，密码是 Xk82mq!7")
    chat.say(BOB, "我店里的座机 62345678，平时白天都有人")
    chat.say(CAT, "我家里电话 13900139001，公司是 13900139002，我平时都在")
    await dream(
        chat,
        ("我不喝〈用户A〉", {"text": "不喝〈用户A〉"}),
        ("我住在〈用户B〉", {"text": "住在〈用户B〉"}),
        ("我的电话是 [电话]", {"text": "电话是 [电话]"}),
        ("会议号 [号码]，报销截止 [号码]", FOR_GROUP),
        ("教程统一看 https://example.com/watch", FOR_GROUP),
        ("安装包统一用 [下载链接]", FOR_GROUP),
        ("习惯用 grep ¦ less 给用户·B查日志", {}),
        ("〈用户A〉下周一负责订场地", {"subject": "群", "kind": "待办"}),
        ("以后账本归〈用户E〉 管", FOR_GROUP),
        ("路由器以后用新的，密码是 [密码]", FOR_GROUP),
        ("我店里的座机 [号码]", {"text": "店里的 [号码] 白天都有人"}),
        ("公司是 [电话]", {"text": "公司电话 [电话]"}),
    )


async def history(chat):
    chat.now = at("2026-05-25 10:00")
    chat.say(ANN, "再说一次，我平时不喝可乐")
    chat.say(CAT, "我的电话改成 13700137000 了")
    recalled = chat.say(BOB, "我的邮箱是 shanque@example.com，平时发这个")
    chat.say(ANN, "我平时密码是用 argon2id 哈希的")
    chat.say(ERASED, "我平时喜欢收集邮票", card="灰雁")
    chat.say(OPTED_OUT, "我平时喜欢夜里钓鱼", card="夜鹭")
    await dream(
        chat,
        ("我平时不喝〈用户A〉", {"op": "confirm", "fact": 1}),
        ("电话改成 [电话]", {"op": "update", "fact": 3}),
        ("我的邮箱是 [邮箱]", {}),
        ("喜欢收集邮票", {}),
        ("喜欢夜里钓鱼", {}),
        ("密码是用 [密码] 哈希的", {}),
    )
    chat.recall(recalled)
    erasure.erase(chat.group, ERASED, chat.now)
    erasure.erase(chat.group, OPTED_OUT, chat.now, opt_out=True)
    chat.say(BOB, "我平时喜欢吃榴莲")
    await dream(chat, ("喜欢吃榴莲", {}))
    undo(chat.group, chat.now)
    enter(chat, OWNER, "group", "群 ", "待办 明天给房东打 13600136000")
    enter(chat, OWNER, "group", "群 ", "待办 后天交场地费")
    edits.finish(chat.group, ADMIN, enter(chat, OWNER, "group", "群 ", "待办 买一箱水").number, chat.now)
    edits.forget(chat.group, ADMIN, enter(chat, ANN, ANN, "", "备用电话 13500135000").number, chat.now)


async def moderation(chat):
    enter(chat, ANN, ANN, "", "养了一只紫色河马，走丢了请打 13400134000")
    chat.say(ANN, "我明天负责喂紫色河马")
    chat.say(ANN, "我平时喜欢拉手风琴")
    chat.say(CAT, "我平时喜欢打羽毛球")

    def moderated(call):
        if "紫色河马" in call.user:
            return RISK
        return [call.change("喜欢拉手风琴")] if "手风琴" in call.user else []

    endpoint.otherwise = moderated
    assert "以后不再发送" in (await chat.dream()).warnings[0]
    chat.say(ANN, "我平时喜欢早起跑步")
    endpoint.otherwise = lambda call: RISK if "紫色河马" in call.user else []
    assert "以后不再给模型看" in (await chat.dream()).warnings[0]


async def upload(chat):
    content = "露营清单\n\n帐篷两顶，睡袋四个，炉头一个。\n".encode()

    async def links():
        yield host.link(Served(content))

    chat.say(BOB, "[文件]", kind="file", file=Upload("camping.txt", len(content)))
    (entry,) = chat.group.files.catch_up()
    await take_in(chat.group.files, entry, links(), Settings(file_private_hosts=host.address))


async def main_group(chat):
    await masked_words(chat)
    for option in ("card", "digest", "remind"):
        subscriptions.switch(chat.group, option, True, chat.now, BOT)
    await history(chat)
    await upload(chat)
    await moderation(chat)
    chat.now = at("2026-05-26 08:30")
    assert subscriptions.take_digest(chat.group, chat.now, chat.now)
    assert len(subscriptions.take_reminders(chat.group, chat.now, chat.now)) == 2


async def bookmarked_group(chat):
    """An import, of which one packet is read, and a conversation."""
    talk = [chat.message(ANN, "哈哈", origin="import", message_id="", card="", role="") for _ in range(2)]
    talk[0].text, talk[1].text = "我平时喜欢爬山", "我平时喜欢游泳"
    chat.group.record(talk)
    endpoint.then(lambda call: [call.change("喜欢爬山")])
    # One message to a packet keeps the sample small.
    with patch("nonebot_plugin_evidence.dream.batches.MESSAGES_PER_PACKET", 1):
        assert (await chat.dream(Window(), cap=1)).left == 1
    endpoint.then({"text": "有人常去爬山", "refs": ["1"]})
    assert (await ask(chat, "谁喜欢爬山", ANN)).cited


async def failing_group(chat):
    chat.say(ANN, "我平时喜欢喝乌龙茶")
    endpoint.otherwise = Raw(401, {"error": {"message": "Invalid key"}})
    for _ in range(alerts.REPEATED):
        report = await chat.dream()
    alerts.mark_told(chat.group, alerts.alert_for(chat.group, report, chat.now), chat.now)


async def write(folder):
    workspace = Workspace(Settings(llm_base_url=endpoint.url, llm_model="mock", llm_api_key="mock-key"), folder)
    await main_group(Chat(workspace, "700000001"))
    off = Chat(workspace, "700000002")
    off.say(ANN, "我平时喜欢下围棋")
    off.group.journal.set_recording(False)
    await bookmarked_group(Chat(workspace, "700000003"))
    await failing_group(Chat(workspace, "700000004"))
    workspace.close()


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        database.row_factory = sqlite3.Row
        names = [row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in sorted(names)}
    lines = {name: ",\n".join(json.dumps(dict(row), ensure_ascii=False) for row in rows[name]) for name in rows}
    return "{\n" + ",\n".join(f'"{name}": [\n{lines[name]}\n]' for name in lines) + "\n}\n"


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(write(Path(scratch)))
    shutil.rmtree(HERE / "data", ignore_errors=True)
    shutil.copytree(scratch, HERE / "data", ignore=shutil.ignore_patterns("memory.db*", "*.lock", "lock"))
    (HERE / "rows.json").write_text(dump(Path(scratch) / "memory.db"), "utf-8")
