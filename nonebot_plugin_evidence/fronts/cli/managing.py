"""`evidence erase`, `doctor`, `backup`, `restore` and the commands on the database."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...files.importers.entries import NUMBERLESS
from ...journal.marks import EVERYONE
from ...journal.state import pause_line
from ...messages import OperatorLine, say
from ...service.ops import backup, doctor, restore
from ...service.upkeep import erasure
from .common import confirm, known_member, now, recorded_group, workspace
from .options import GroupId, Yes


def erase(
    group_id: GroupId,
    member: Annotated[str | None, Option(metavar="QQ", help="Only this member.")] = None,
    opt_out: Annotated[bool, Option("--opt-out", help="Do not record the member again.")] = False,
    confirmed: Yes = False,
) -> None:
    with recorded_group(group_id) as group:
        if member == "":
            raise InputError("--member is empty. Leave it out to erase the whole group.")
        if confirmed and not (group_id or member):
            raise InputError("To erase a whole group with --yes, name it: --group {group}.", group=group.id)
        if opt_out and not member:
            raise InputError("--opt-out needs --member. To stop recording the group, send /dream off.")
        members = group.journal.roster().members
        # A member who joined after a backup was made is unknown to it, and may have opted out since.
        if not (member and member.isdecimal() and (opt_out or group.journal.state().pause)):
            known_member(group, member or "")
        whom = f"member {member} of group {group.id}" if member else f"the whole of group {group.id}"
        confirm(_erasure_warning(group.id, member), confirmed)
        erasure.erase(group, member or EVERYONE, now(), opt_out=opt_out)
        is_out = erasure.has_opted_out(group, member or "")
    later = "They stay opted out until they send /memory remember me." if is_out else "New messages are still recorded."
    print(f"Erased {whom}. Backups are not touched. {later}")
    if member:
        print("Others' own words, files and screenshots stay.")
    names = set(members[member].names) if member and member in members else set()
    for user, other in members.items():
        if user.startswith(NUMBERLESS) and user != member and names.intersection(other.names):
            print(f"An export gave the same name without a QQ number. If that is them, erase --member {user} too.")


def check(full_size: Annotated[bool, Option("--full-size", help="Make the test call full length.")] = False) -> None:
    with workspace() as opened:
        findings = asyncio.run(doctor.examine(opened, now(), full_size=full_size))
    for finding in findings:
        print(f"{finding.level:<8}{finding.topic:<10}{finding.text}")
    if any(finding.level == "failed" for finding in findings):
        sys.exit(1)


def back_up(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    with workspace() as opened:
        print(f"Copied {backup.back_up(opened, folder)} group(s) to {folder}.")


def restore_backup(folder: Annotated[Path, Argument(help="A backup.")], confirmed: Yes = False) -> None:
    with workspace() as opened:
        count = len(restore.groups_in(opened, folder))
        consequence = say(
            "This replaces the messages and memory of {count} group(s) in {folder}.", count=count, folder=opened.folder
        )
        confirm(consequence, confirmed)
        groups = restore.restore(opened, folder, now())
        pauses = {group.id: pause for group in groups if (pause := group.journal.state().pause)}
    print(f"Restored {count} group(s). {count - len(pauses)} kept all the recalls, erasures and opt-outs made since.")
    for group_id, pause in pauses.items():
        print(pause_line(group_id, pause))


def accept_database(confirmed: Yes = False) -> None:
    with workspace() as opened:
        consequence = say("Facts that admins removed or undid may be learnt again from the journal.")
        confirm(consequence, confirmed)
        for group in map(opened.group, opened.group_ids()):
            group.check_database(accept=True)
    print("The database is accepted as it is.")


def _erasure_warning(group: str, member: str | None) -> OperatorLine:
    if member:
        return say(
            "This erases the messages, files and facts of member {member} of group {group}, for good. What others said of them stays, as do others' files and screenshots, and lines of old forwards whose author cannot be told.",
            member=member,
            group=group,
        )
    return say("This erases the messages, files and facts of the whole of group {group}, for good.", group=group)


def load_database(file: Annotated[Path, Argument(help="A memory.db, from the data folder or a backup.")]) -> None:
    with workspace() as opened:
        print(f"Copied {backup.load_database(opened, file):,} rows into the configured database.")
