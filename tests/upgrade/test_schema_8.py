"""What release 0.2.0 could store and its sample does not show: more wordings of a date, and a killed history run."""

from hashlib import blake2b

import sqlalchemy as sa

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.records import LAST_SECOND
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.database import migrate
from nonebot_plugin_evidence.service.ops.health import health_of

from ..memory.conftest import database_url  # noqa: F401
from ..support import ANN, GROUP, Chat, at
from .conftest import engine_of

# What was stored, its day, and then how it reads and stands in December.
STORED = [
    ("决策", "4月9日聚餐", "2026-04-09", "4月9日聚餐", "expired"),
    ("决策", "2026-04-13 起禁止带宠物", "2026-04-13", "2026-04-13 起禁止带宠物", "current"),
    ("决策", "每周五（2026-04-10）下午三点组会", "2026-04-10", "每周五下午三点组会", "current"),
    ("决策", "组会在周四（2026-04-09）下午两点", "2026-04-09", "组会在周四（2026-04-09）下午两点", "current"),
    ("错误", "端口被占就加 --port", "", "端口被占就加 --port", "current"),
    ("待办", "交报告", "2026-04-10", "交报告", "expired"),
]


def engine_in_schema_8(address):
    engine = engine_of(address)
    migrate(engine, "8")
    return engine


def store_in_schema_8(address):
    engine = engine_in_schema_8(address)
    said = at("2026-04-06 10:00")
    with engine.begin() as connection:
        facts, changes, quotes = (
            sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            for name in ("facts", "changes", "quotes")
        )
        for number, (kind, text, due, *_) in enumerate(STORED, 1):
            row = {"group_id": GROUP, "subject": "group", "author": "1", "by_admin": True, "source": "model"}
            row |= {"kind": kind, "text": text, "due": due, "due_time": "", "said_at": said}
            connection.execute(facts.insert(), row | {"number": number, "state": "current"})
            row |= {"id": number, "fact": number, "op": "add", "packet": "", "made_at": said}
            connection.execute(changes.insert(), row | {"revoked": "", "revoked_at": 0})
            quote = {"group_id": GROUP, "change_id": number, "record": f"{said}-0123456789ab", "member": row["author"]}
            quote |= {"said_at": said, "quote": row["text"], "line": 0}
            connection.execute(quotes.insert(), quote | {"authorises": True, "suffices": True, "recalled": False})
    engine.dispose()


def test_past_events_end_and_rules_and_fixes_stay(database_url, open_workspace):  # noqa: F811
    store_in_schema_8(database_url)
    workspace = open_workspace(database_url=database_url)
    workspace.clock = lambda: at("2026-12-01 10:00")
    with workspace.group(GROUP).bookkeeping.writing() as transaction:
        migrated = transaction.facts(THE_OPERATOR, ended=True)
        assert [(fact.text, fact.state) for fact in migrated] == [row[3:] for row in STORED]
        assert migrated[2].due == ""
        assert transaction.rebuild(range(1, len(STORED) + 1)) == migrated


async def test_a_killed_history_run_stays_on_record_and_goes_on_after_a_further_import(
    database_url,  # noqa: F811
    open_workspace,
):
    chat = Chat(open_workspace(database_url=database_url))
    said = [chat.say(ANN, f"我喜欢第{number}种茶", origin="import") for number in range(5)]
    key = blake2b(b"(Window(since=0, until=4102444800, shards=(), hours=0), 5)", digest_size=8).hexdigest()
    engine = engine_in_schema_8(database_url)
    rows = {
        "groups": {"failures": 2, "backlog": 1, "last_attempt": 5, "last_error": "余额不足"},
        "attempts": {"window_key": "k", "started_at": 9, "unread": 2, "until": LAST_SECOND, "is_running": True},
        "bookmarks": {"journal": chat.group.journal.state().id, "updater": "builtin", "window_key": key}
        | {"day": 20260524, "time": said[2].time, "seq": 3},
    }
    with engine.begin() as connection:
        for name, row in rows.items():
            table = sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            blank = {column.name: column.type.python_type() for column in table.c}
            connection.execute(table.insert(), blank | row | {"group_id": GROUP})
    engine.dispose()
    chat.say(ANN, "我对花生过敏", time=said[0].time - 60, origin="import")
    assert [p.label for p in health_of(chat.workspace, GROUP, chat.now).problems] == ["中断", "连续失败 2 次"]
    assert (await chat.dream(Window())).total("scanned") == 3
    assert health_of(chat.workspace, GROUP, chat.now).verdict == "ok"
