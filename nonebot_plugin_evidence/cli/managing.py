"""`evidence undo`, `erase`, `doctor`, `backup` and `load-database`."""

import asyncio
import sys
from pathlib import Path

from ..errors import InputError
from ..journal.importers.entries import NUMBERLESS
from ..journal.marks import EVERYONE
from ..manage import backup, doctor, erasure
from ..manage.undo import undo
from ..memory.profiles import diff_between
from .common import known_member, now, recorded_group, tell, workspace


def undo_run(group_id: str, run: str) -> None:
    with recorded_group(group_id) as group:
        undone = undo(group, now(), run)
        print(diff_between(undone.before, undone.after, group.journal.roster()), end="")
    tell(f"Run {undone.run} is undone: {undone.changes} change(s).")


def erase(group_id: str, member: str | None, confirmed: bool) -> None:
    with recorded_group(group_id) as group:
        if member == "":
            raise InputError("--member is empty. Leave it out to erase the whole group.")
        members = group.journal.roster().members
        whom = (
            f"member {known_member(group, member)} of group {group.id}" if member else f"the whole of group {group.id}"
        )
        if not confirmed:
            print(
                f"This erases the messages, files and facts of {whom}, for good. Type yes to go on: ",
                end="",
                file=sys.stderr,
                flush=True,
            )
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InputError("Nothing was erased. Confirm with yes, or pass --yes.")
        erasure.erase(group, member or EVERYONE, now())
    print(f"Erased {whom}. Backups are not touched. New messages are still recorded.")
    names = set(members[member].names) if member else set()
    for user, other in members.items():
        if user.startswith(NUMBERLESS) and user != member and names.intersection(other.names):
            print(f"An export gave the same name without a QQ number. If that is them, erase --member {user} too.")


def check(full_size: bool) -> None:
    with workspace() as opened:
        findings = asyncio.run(doctor.examine(opened, now(), full_size=full_size))
    for finding in findings:
        print(f"{finding.level:<8}{finding.topic:<10}{finding.text}")
    if any(finding.level == "failed" for finding in findings):
        sys.exit(1)


def back_up(target: Path) -> None:
    with workspace() as opened:
        print(f"Copied {backup.back_up(opened, target)} group(s) to {target}.")


def load_database(file: Path) -> None:
    with workspace() as opened:
        print(f"Copied {backup.load_database(opened, file):,} rows into the configured database.")
