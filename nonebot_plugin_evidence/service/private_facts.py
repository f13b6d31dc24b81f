"""What was typed in a private chat ends when that message is recalled."""

from hashlib import blake2b

from ..journal.marks import Mark
from ..journal.records import time_of
from ..memory import tables
from ..memory.workspace import Workspace
from ..system.deferred import sa
from .upkeep.erasure import scrub


def private_record(member: str, message_id: str, said_at: int) -> str:
    """An id for a private message, by which its recall finds what it changed."""
    return f"{said_at}{_ending(member, message_id)}"


def withdraw_recalled(workspace: Workspace, member: str, message_id: str, now: int) -> None:
    if not workspace.has_database:
        return
    table = tables.evidence
    query = sa.select(table.c.group_id, table.c.record).filter_by(member=member)
    with workspace.database.reading() as connection:
        found = connection.execute(query.where(table.c.record.endswith(_ending(member, message_id)))).all()
    if found:
        group_id, record = max(found, key=lambda row: time_of(row.record))  # A gateway may use an id again.
        group = workspace.group(group_id)
        group.journal.add_marks([Mark("recall", now, record)])
        scrub(group, now)


def _ending(member: str, message_id: str) -> str:
    return f"-private-{blake2b(f'{member} {message_id}'.encode(), digest_size=8).hexdigest()}"
