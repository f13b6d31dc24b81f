"""Facts in schema 8, which knew no end but a to-do's, and had no column for what is private."""

from hashlib import blake2b

import sqlalchemy as sa

from nonebot_plugin_evidence.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.records import LAST_SECOND
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.database import migrate
from nonebot_plugin_evidence.memory.rows import GroupSettings
from nonebot_plugin_evidence.ops.health import health_of
from nonebot_plugin_evidence.outbox import reminders
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import take

from ..memory.conftest import SERVERS, database_url  # noqa: F401
from ..posting import kinds_owed
from ..support import ANN, GROUP, Chat, at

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
    url = sa.make_url(address)
    drivers = {"postgresql": SERVERS["postgresql"], "mysql": SERVERS["mariadb"]}
    engine = sa.create_engine(url.set(drivername=drivers.get(url.drivername, url.drivername)))
    migrate(engine, "8")
    return engine


def store_in_schema_8(address, stored):
    """Each is a fact's own columns, and the record that it cites."""
    engine = engine_in_schema_8(address)
    said = at("2026-04-06 10:00")
    with engine.begin() as connection:
        facts, changes, quotes = (
            sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            for name in ("facts", "changes", "quotes")
        )
        for number, (columns, record) in enumerate(stored, 1):
            row = {"group_id": GROUP, "subject": "group", "author": "1", "by_admin": True, "source": "model"}
            row |= {"kind": "背景", "due": "", "due_time": "", "said_at": said, **columns}
            connection.execute(facts.insert(), row | {"number": number, "state": "current"})
            row |= {"id": number, "fact": number, "op": "add", "packet": "", "made_at": said}
            connection.execute(changes.insert(), row | {"revoked": "", "revoked_at": 0})
            quote = {"group_id": GROUP, "change_id": number, "record": f"{said}-{record}", "member": row["author"]}
            quote |= {"said_at": said, "quote": row["text"], "line": 0}
            connection.execute(quotes.insert(), quote | {"authorises": True, "suffices": True, "recalled": False})
    engine.dispose()


def test_what_was_typed_in_private_stays_private(database_url, open_workspace):  # noqa: F811
    typed = {"subject": ANN, "author": ANN, "source": "person"}
    stored = [
        (typed | {"text": "住在翠湖苑"}, "private-0123456789abcdef"),
        (typed | {"text": "不吃香菜"}, "0123456789ab"),
    ]
    store_in_schema_8(database_url, stored)
    with open_workspace(database_url=database_url).group(GROUP).bookkeeping.writing() as transaction:
        assert [fact.text for fact in transaction.facts(Audience(member=ANN))] == ["不吃香菜"]
        assert transaction.facts(Audience(member=ANN, is_alone=True)) == transaction.rebuild([1, 2])


def test_past_events_end_and_rules_and_fixes_stay(database_url, open_workspace):  # noqa: F811
    stored = [({"kind": kind, "text": text, "due": due}, "0123456789ab") for kind, text, due, *_ in STORED]
    store_in_schema_8(database_url, stored)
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


def test_pending_reminders_and_the_last_digest_carry_over(database_url, open_workspace):  # noqa: F811
    morning, engine = at("2026-05-24 08:30"), engine_in_schema_8(database_url)
    reminder = {"member": ANN, "at": morning + 7200, "said_at": morning, "fact": 0, "record": "", "message_id": "7"}
    reminder |= {"account": "1", "failed_at": 0, "failures": 0, "is_private": False}
    stored = {
        "own_reminders": [
            reminder | {"number": 1, "text": "交作业"},
            reminder | {"number": 3, "text": "买花", "is_private": True, "failures": 6, "failed_at": morning},
        ],
        "posts": [
            {"kind": "digest", "scheduled": morning, "schedule": "30 8 * * *", "failures": 0, "failed_at": 0},
            {"kind": "own", "scheduled": 0, "schedule": "", "failures": 6, "failed_at": morning},
        ],
    }
    with engine.begin() as connection:
        for name, rows in stored.items():
            table = sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            connection.execute(table.insert(), [{"group_id": GROUP, **row} for row in rows])
    engine.dispose()
    chat = Chat(open_workspace(database_url=database_url))
    first, second = reminders.listed(chat.group, ANN, chat.now)
    assert [(post.number, post.is_private, post.is_open) for post in (first, second)] == [
        (1, False, True),
        (3, True, True),
    ]
    assert [take(chat.group, post, "1", Occasion(post.at))[2].text for post in (first, second)] == [
        "【提醒】交作业",
        "【提醒】买花",
    ]
    with chat.group.bookkeeping.writing() as transaction:
        transaction.save(GroupSettings(digest_since=morning, digest_at="09:30"))
    assert [kinds_owed(chat.group, chat.now + days * 86_400) for days in (0, 1)] == [[], ["digest"]]
