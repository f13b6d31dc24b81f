"""Give each kind of value in `positions` a table of its own."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "2"
down_revision = "1"
_SHORT = sa.String(16)
_SCRUBBED = ("names", "journal", "conversations", "search", "runs", "database", "uploads")
_TABLES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "cursors": ({"journal": _SHORT, "updater": _SHORT}, {"live imported": sa.BigInteger}),
    "bookmarks": ({"updater": _SHORT, "window_key": _SHORT, "journal": _SHORT}, {"day part time seq": sa.BigInteger}),
    "mark_progress": ({"journal": _SHORT, "step": _SHORT}, {"marks": sa.Integer}),
    "settings": ({}, {"card": sa.Boolean, "digest_since remind_since": sa.BigInteger, "account": sa.String(100)}),
    "reminders": ({"fact": sa.Integer, "due": _SHORT}, {}),
    "alerts": ({"cause": _SHORT}, {"told_at": sa.BigInteger, "reason": sa.Text}),
    "moderated": ({"digest": _SHORT}, {}),
    "clock_readings": ({}, {"believed latest leapt_at leapt_seq": sa.BigInteger}),
    "packet_records": ({"record": sa.String(40), "packet": sa.String(40)}, {}),
    "pending_repairs": ({"name": _SHORT}, {}),
}


def upgrade() -> None:
    connection, tables = op.get_bind(), {name: create(name, *columns) for name, columns in _TABLES.items()}
    if not sa.inspect(connection).has_table("evidence_positions"):
        return  # MySQL was stopped between dropping it and noting the revision.
    positions: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for group, journal, name, value in connection.exec_driver_sql(
        "SELECT group_id, journal, name, value FROM evidence_positions"
    ).all():
        positions[group][journal, name] = value
    rows = [(table, {"group_id": group, **row}) for group, own in positions.items() for table, row in _rows(own)]
    for (group,) in connection.exec_driver_sql("SELECT DISTINCT group_id FROM evidence_changes").all():
        rows.append(("pending_repairs", {"group_id": group, "name": "original words"}))
    connection.execute(tables["packet_records"].delete())
    for group, packet, details in connection.exec_driver_sql(
        "SELECT group_id, name, details FROM evidence_packets"
    ).all():
        if shown := [{"record": record} for record in set().union(*json.loads(details)["rows"])]:
            connection.execute(tables["packet_records"].insert().values(group_id=group, packet=packet), shown)
    for name, row in rows:
        key = {column.name: row[column.name] for column in tables[name].primary_key}
        connection.execute(tables[name].delete().filter_by(**key))
        connection.execute(tables[name].insert(), row)
    op.drop_table("evidence_positions")


def _rows(positions: dict[tuple[str, str], str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for (place, name), value in positions.items():
        match place, name.split():
            case _ if not value:
                pass
            case "alerts", [cause]:
                told_at, reason = (int(value), "") if value.isdecimal() else (1, value)
                yield "alerts", {"cause": cause, "told_at": told_at, "reason": reason}
            case "moderation", _:
                yield from (("moderated", {"digest": digest}) for digest in value.split())
            case "reports", _:
                since, account, reminded = (json.loads(value)[field] for field in ("since", "account", "reminded"))
                times = {f"{option}_since": since.get(option, 0) for option in ("digest", "remind")}
                yield "settings", {"card": "card" in since, "account": account, **times}
                yield from (("reminders", {"fact": fact, "due": due}) for fact, due in reminded)
            case journal, [step, "marks"]:
                for store in ["facts"] if step == "settled" else _SCRUBBED:
                    yield "mark_progress", {"journal": journal, "step": store, "marks": int(value)}
            case journal, [updater, "bookmark", key]:
                last = dict(zip(("day", "part", "time", "seq"), map(int, value.split()), strict=True))
                yield "bookmarks", {"journal": journal, "updater": updater, "window_key": key, **last}
            case journal, [updater] | [updater, "imports"]:
                live, imported = (int(positions.get((journal, updater + end)) or 0) for end in ("", " imports"))
                yield "cursors", {"journal": journal, "updater": updater, "live": live, "imported": imported}
