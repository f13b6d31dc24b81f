"""Looking after the data: `evidence groups`, `doctor`, `import`, `erase`, `backup`, `restore` and the database."""

import asyncio
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...files.importers.entries import NUMBERLESS
from ...files.importers.staging import Export, merge
from ...journal.marks import EVERYONE
from ...journal.state import pause_line
from ...language.masking import one_line
from ...language.text import stamp
from ...messages import say
from ...service.ops import backup, doctor
from ...service.ops.health import Health, survey
from ...service.upkeep import erasure
from ...settings import Settings
from .common import (
    AsJson,
    GroupId,
    Yes,
    confirm,
    group_numbers,
    known_member,
    now,
    progress,
    recorded_group,
    tell,
    workspace,
)

_FIELDS = ("kind", "level", "english", "chinese", "command")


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
        if member:
            consequence = say(
                "This erases the messages, files and facts of member {member} of group {group}, for good. What others said of them stays, as do others' files and screenshots, and lines of old forwards whose author cannot be told.",
                member=member,
                group=group.id,
            )
        else:
            consequence = say(
                "This erases the messages, files and facts of the whole of group {group}, for good.", group=group.id
            )
        confirm(consequence, confirmed)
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
        count = len(backup.groups_in(opened, folder))
        consequence = say(
            "This replaces the messages and memory of {count} group(s) in {folder}.", count=count, folder=opened.folder
        )
        confirm(consequence, confirmed)
        groups = backup.restore(opened, folder, now())
        pauses = {group.id: pause for group in groups if (pause := group.journal.state().pause)}
    print(f"Restored {count} group(s). {count - len(pauses)} kept all the recalls, erasures and opt-outs made since.")
    for group_id, pause in pauses.items():
        print(pause_line(group_id, pause))


def accept_database(confirmed: Yes = False) -> None:
    with workspace() as opened:
        confirm(say("Facts that admins removed or undid may be learnt again from the journal."), confirmed)
        for group in map(opened.group, opened.group_ids()):
            group.check_database(accept=True)
    print("The database is accepted as it is.")


def load_database(file: Annotated[Path, Argument(help="A memory.db, from the data folder or a backup.")]) -> None:
    with workspace() as opened:
        print(f"Copied {backup.load_database(opened, file):,} rows into the configured database.")


def print_groups(as_json: AsJson = False) -> None:
    with workspace() as opened:
        healths = survey(opened, now())
    if as_json:
        print(json.dumps([_as_json(health) for health in healths], ensure_ascii=False, indent=2))
    elif not healths:
        tell(say("No group has been recorded in {folder}.", folder=opened.folder))
    else:
        width = max(len(health.id) for health in healths)
        for health in healths:
            name = health.name and f"{one_line(health.name)}  "
            print(f"{health.id:<{width}}  {health.verdict:<7}  {name}{_summary(health, opened.settings)}")


def _summary(health: Health, settings: Settings) -> str:
    if alarms := health.alarms:
        more = say("[{count} more in `evidence doctor`] ", count=len(alarms) - 1)
        return (more if alarms[1:] else "") + alarms[0].line
    if not health.runs.last_attempt:
        return say("No run yet.")
    return say("Last run: {last}.", last=stamp(health.runs.last_attempt, settings.zone))


def _as_json(health: Health) -> dict[str, object]:
    return {
        "group": health.id,
        "name": health.name,
        "verdict": health.verdict,
        "recording": health.is_recorded,
        "last_run": health.runs.last_attempt or None,
        "next_run": health.next_run,
        "failures": health.failures,
        "problems": [
            {name: getattr(problem, name).replace("§", "/") for name in _FIELDS} for problem in health.problems
        ],
    }


def import_file(
    path: Annotated[Path, Argument(metavar="FILE", help="From QQ desktop, qq-chat-exporter, ChatLab or chatrecorder.")],
    group_id: Annotated[str, Option("--group", metavar="G", help="Into this group. Default: the export's own.")] = "",
    chat_name: Annotated[str, Option("--chat", metavar="NAME", help="Which chat, if the file holds several.")] = "",
    yes: Yes = False,
) -> None:
    with workspace() as opened, closing(Export(path)) as export:
        if group_id:
            opened.group(group_id)
        with progress() as bar:
            export.load(opened.settings.zone, partial(bar.advance, bar.add_task("Reading", total=None)))
        chat = export.choose(group_id, chat_name)
        if not (group_id or chat.id.isdigit()):
            # Not even the only group is assumed: the export may be of another, and an import cannot be undone.
            known = ", ".join(group_numbers(opened)) or say("none")
            raise InputError(
                "{path} does not give the number of the group {chat}. Add --group NUMBER. Known groups: {known}.",
                path=path.name,
                chat=chat,
                known=known,
            )
        group = opened.group(group_id or chat.id)
        if warning := export.mismatch(chat, group.id, group.journal):
            (tell if yes else confirm)(warning)
        with progress() as bar:
            task = bar.add_task("Importing", total=export.messages[chat])
            merged = merge(export, chat, group.journal, group.writer, partial(bar.advance, task))
    print(f"Group {group.id}: {merged.added} added, {merged.known} already known, {export.unreadable} unreadable.")
    left_out = {
        "system notices and recalled messages": export.notices[chat],
        "messages of other chats": export.messages.total() - export.messages[chat],
        "messages that were erased": merged.erased,
        "messages from while recording was off": merged.unrecorded,
    }
    for what, count in left_out.items():
        if count:
            print(f"Left out, {what}: {count}.")
    for doubt in export.doubts():
        print(say("Among the other chats is {doubt}.", doubt=doubt))
    if export.unreadable:
        print(export.problem())
    print(f"To learn from them: evidence dream --group {group.id} --all")
