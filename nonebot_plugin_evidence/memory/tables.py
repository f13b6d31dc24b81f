"""The database's tables as they are now. `migrations/` creates them. Every key starts with the group."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, MetaData, String, Table, Text, UniqueConstraint
from sqlalchemy.dialects.mysql import MEDIUMTEXT

REVISION = "14"
VERSION_TABLE = "evidence_version"
metadata = MetaData()
_LONG_TEXT = Text().with_variant(MEDIUMTEXT(), "mysql", "mariadb")


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _columns(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _table(name: str, *items: Any) -> Table:
    return Table(f"evidence_{name}", metadata, _key("group_id", String(40)), *items)


def _statement() -> list[Column[Any]]:
    return [
        *_columns(String(100), "subject", "author"),
        *_columns(String(16), "kind", "due", "due_time", "until", "source"),
        *_columns(String(40), "topic"),
        *_columns(Text, "text"),
        *_columns(Boolean, "by_admin", "is_private", "is_public"),
        *_columns(BigInteger, "said_at"),
    ]


def _billing() -> list[Column[Any]]:
    return _columns(BigInteger, "cached_tokens", "estimated_tokens", "priced_tokens", "cost")


groups = _table(
    "groups",
    *_columns(Integer, "last_fact", "last_change"),
    *_columns(BigInteger, "last_attempt", "last_success", "last_nightly"),
)
facts = _table("facts", _key("number", Integer), *_columns(String(16), "state", "last_day"), *_statement())
changes = _table(
    "changes",
    _key("id", Integer),
    *_columns(Integer, "fact"),
    *_columns(String(16), "op", "revoked"),
    *_columns(String(40), "packet"),
    *_columns(BigInteger, "made_at", "revoked_at"),
    *_statement(),
    UniqueConstraint("group_id", "fact", "id", name="evidence_changes_by_fact"),
)
evidence = _table(
    "quotes",
    _key("change_id", Integer),
    _key("record", String(40)),
    *_columns(String(100), "member"),
    *_columns(BigInteger, "said_at"),
    *_columns(Text, "quote"),
    *_columns(Integer, "line"),
    *_columns(Boolean, "authorises", "suffices", "recalled"),
    UniqueConstraint("group_id", "record", "change_id", name="evidence_quotes_by_record"),
)
packets = _table(
    "packets",
    _key("name", String(40)),
    *_columns(String(40), "run"),
    *_columns(String(16), "origin", "status"),
    *_columns(BigInteger, "started_at"),
    *_columns(Double, "seconds"),
    *_columns(Integer, "scanned", "kept", "applied", "calls", "input_tokens", "output_tokens"),
    *_billing(),
    *_columns(Text, "model", "note", "error"),
    *_columns(_LONG_TEXT, "details"),
    *_columns(Boolean, "rendered"),
)
packet_records = _table("packet_records", _key("record", String(40)), _key("packet", String(40)))
usage = _table(
    "usage",
    _key("day", String(10)),
    _key("purpose", String(16)),
    *_columns(BigInteger, "calls", "input_tokens", "output_tokens"),
    *_billing(),
    UniqueConstraint("day", "group_id", "purpose", name="evidence_usage_by_day"),
)

_JOURNAL, _NAME = String(16), String(16)
cursors = _table(
    "cursors",
    _key("journal", _JOURNAL),
    _key("updater", _NAME),
    *_columns(BigInteger, "live", "imported"),
    *_columns(_LONG_TEXT, "ahead", "again"),
)
bookmarks = _table(
    "bookmarks",
    _key("updater", _NAME),
    _key("window_key", _NAME),
    _key("journal", _JOURNAL),
    *_columns(BigInteger, "day", "part", "time", "seq"),
)
unfinished = _table(
    "unfinished",
    _key("job", _NAME),
    *_columns(BigInteger, "started_at", "since", "until", "last_seq", "unread", "failures"),
    *_columns(_NAME, "origin"),
    *_columns(Text, "shards", "error"),
)
mark_progress = _table("mark_progress", _key("journal", _JOURNAL), _key("step", _NAME), *_columns(Integer, "marks"))
settings = _table(
    "settings",
    *_columns(Boolean, "card", "welcome", "answers"),
    *_columns(BigInteger, "digest_since", "remind_since"),
    *_columns(String(100), "account"),
    *_columns(String(1000), "focus", "never"),
    *_columns(String(16), "digest_at", "remind_at", "pictures"),
    Column("daily_tokens", BigInteger),
)
reminders = _table("reminders", _key("fact", Integer), _key("due", String(16)), *_columns(BigInteger, "sent_at"))
outbox = _table(
    "outbox",
    _key("id", String(40)),
    *_columns(_NAME, "kind", "state"),
    *_columns(BigInteger, "at", "lasts", "said_at", "tried_at", "retry_at"),
    *_columns(Integer, "number", "fact", "tries", "refusals", "timeouts"),
    *_columns(Text, "text", "mentions", "rule"),
    *_columns(String(40), "record"),
    *_columns(String(100), "recipient", "member", "message_id", "reply_to", "account"),
    *_columns(Boolean, "is_private"),
)
askers = _table(
    "askers",
    _key("member", String(100)),
    *_columns(String(10), "day"),
    *_columns(BigInteger, "tokens"),
    *_columns(Boolean, "is_admin"),
)
alerts = _table("alerts", _key("cause", _NAME), *_columns(BigInteger, "told_at"), *_columns(Text, "reason"))
moderated = _table("moderated", _key("digest", _NAME))
pending_repairs = _table("pending_repairs", _key("name", _NAME))
ticks = _table(
    "ticks",
    _key("fact", Integer),
    _key("member", String(100)),
    *_columns(Boolean, "is_done"),
    *_columns(BigInteger, "said_at"),
    *_columns(String(40), "record", "packet"),
)
