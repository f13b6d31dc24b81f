"""The SQLite database of nonebot-plugin-chatrecorder 0.5 to 0.7, or a dump of it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from ...errors import InputError
from ...journal.records import Record
from ...journal.segments import read_segments
from ...messages import say
from .entries import Chat, ExportEntry, entry, numbered_lines, seconds_of, text_of, user_of

_TABLE = "nonebot_plugin_chatrecorder_messagerecord"
_QUERIES = {
    f"{_TABLE}_v2": f"""
        SELECT m.*, scene.scene_id AS chat, scene.scene_type = 1 AS is_group, u.user_id, u.user_data, s.member_data,
               json_extract(scene.scene_data, '$.name') AS name, b.self_id, b.adapter
        FROM {_TABLE}_v2 m
        LEFT JOIN nonebot_plugin_uninfo_sessionmodel s ON s.id = m.session_persist_id
        LEFT JOIN nonebot_plugin_uninfo_scenemodel scene ON scene.id = s.scene_persist_id
        LEFT JOIN nonebot_plugin_uninfo_usermodel u ON u.id = s.user_persist_id
        LEFT JOIN nonebot_plugin_uninfo_botmodel b ON b.id = s.bot_persist_id ORDER BY m.id""",
    _TABLE: f"""
        SELECT m.*, s.id2 AS chat, s.level = 2 AS is_group, NULL AS name, s.id1 AS user_id, NULL AS user_data,
               NULL AS member_data, s.bot_id AS self_id, s.bot_type AS adapter
        FROM {_TABLE} m
        LEFT JOIN nonebot_plugin_session_orm_sessionmodel s ON s.id = m.session_persist_id ORDER BY m.id""",
}
_ROLES = {"OWNER": "owner", "ADMINISTRATOR": "admin"}
_UTC = ZoneInfo("UTC")


def read(path: Path, _zone: ZoneInfo, *, is_dump: bool) -> Iterator[ExportEntry]:
    address = "" if is_dump else f"{path.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
            if is_dump:
                _restore(path, database)
            yield from _entries(path, database)
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        raise InputError(
            "Cannot read {path} as a chatrecorder database or its SQLite dump: {error}.", path=path.name, error=error
        ) from None


def _restore(path: Path, database: sqlite3.Connection) -> None:
    """A dump is a program. It may build tables in the scratch database, but not open files or loop."""
    forbidden = (
        sqlite3.SQLITE_ATTACH,
        sqlite3.SQLITE_RECURSIVE,
        sqlite3.SQLITE_CREATE_TRIGGER,
        sqlite3.SQLITE_CREATE_VIEW,
    )
    answers = {sqlite3.SQLITE_PRAGMA: sqlite3.SQLITE_IGNORE, **dict.fromkeys(forbidden, sqlite3.SQLITE_DENY)}
    database.set_authorizer(lambda action, *_: answers.get(action, sqlite3.SQLITE_OK))
    statement = ""
    for _, line in numbered_lines(path):
        statement += line
        if line.rstrip().endswith(";") and sqlite3.complete_statement(statement):
            database.execute(statement)
            statement = ""
    if database.in_transaction:
        raise ValueError(say("it is cut off"))


def _entries(path: Path, database: sqlite3.Connection) -> Iterator[ExportEntry]:
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    query = next((query for table, query in _QUERIES.items() if table in tables), None)
    if not query:
        raise InputError("{path} is a database, but has no chatrecorder table.", path=path.name)
    database.row_factory = sqlite3.Row
    accounts = {str(account) for (account,) in database.execute(f"SELECT DISTINCT self_id FROM ({query})")}
    read = partial(_record, accounts)
    for row in database.execute(query):
        yield entry(_chat(row), say("row {row}", row=row["id"]), read, row)


def _chat(row: sqlite3.Row) -> Chat:
    chat = Chat(str(row["chat"] or ""), row["name"] or "")
    if row["adapter"] is None:
        return chat  # Its session is lost, so the row will be counted as unreadable.
    if row["adapter"] != "OneBot V11":
        adapter = row["adapter"]
        doubt = say("a chat recorded through {adapter}, not OneBot V11", adapter=adapter)
        return chat._replace(is_group=False, doubt=doubt)
    return chat._replace(is_group=bool(row["is_group"]))


def _record(accounts: set[str], row: sqlite3.Row) -> Record | None:
    if row["type"] == "fake":
        return None
    sender = user_of(row["self_id"] if row["type"] == "message_sent" else row["user_id"])
    is_own = sender in accounts
    content = read_segments(json.loads(row["message"]))
    user, member = (json.loads(row[column] or "null") or {} for column in ("user_data", "member_data"))
    roles = [role.get("id") for role in member.get("roles") or [member.get("role") or {}]]
    return Record(
        kind="self" if is_own else "file" if content.file else "message",
        time=seconds_of(row["time"], _UTC),
        user=sender,
        card="" if is_own else text_of(member.get("nick")),
        nickname="" if is_own else text_of(user.get("name")),
        role=next((_ROLES[role] for role in roles if role in _ROLES), ""),
        text=content.text,
        message_id=text_of(row["message_id"]),
        reply_to=content.reply_to,
        file=content.file,
        bot=text_of(row["self_id"]),
        segments=content.segments,
    )
