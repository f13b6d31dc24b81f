"""`evidence undo`, `redo`, `erase`, `doctor`, `backup` and `load-database`."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path

from ..bilingual import Line, say
from ..errors import InputError
from ..importers.entries import NUMBERLESS
from ..journal.marks import EVERYONE
from ..journal.state import pause_line
from ..memory.profiles import diff_between
from ..ops import backup, doctor, restore
from ..service.edits import AS_OPERATOR
from ..service.fact_undo import Step, redo_facts, undo_facts
from ..service.undo import preview_undo, redo, undo
from ..upkeep import erasure
from .common import known_member, now, recorded_group, tell, workspace


def undo_changes(group_id: str, run: str, facts: list[int], dry_run: bool) -> None:
    if facts and dry_run:
        raise InputError(
            "--dry-run is for a run, not for --fact.", operator="--dry-run 只能用于整次整理，不能和 --fact 一起用。"
        )
    if facts:
        _step_facts(group_id, run, facts, undo_facts, "undone")
        return
    with recorded_group(group_id) as group:
        undone = preview_undo(group, run) if dry_run else undo(group, now(), run)
        roster = group.journal.roster()
    print(diff_between(undone.before, undone.after, roster), end="")
    for fact in undone.staying:
        print(f"Fact {fact.number} stays, since it was confirmed or changed later: {roster.with_names(fact.text)}")
    tell(f"Run {undone.run} {'would be' if dry_run else 'is'} undone: {undone.changes} change(s).")


def redo_changes(group_id: str, run: str, facts: list[int]) -> None:
    if facts:
        _step_facts(group_id, run, facts, redo_facts, "redone")
        return
    with recorded_group(group_id) as group:
        redone = redo(group, run)
        print(diff_between(redone.before, redone.after, group.journal.roster()), end="")
    lost = f" {redone.lost} stay undone, since their words were recalled, erased or ruled out." if redone.lost else ""
    tell(f"Redone: {redone.changes} change(s).{lost}")


def _step_facts(
    group_id: str, run: str, facts: list[int], step: Callable[..., list[Step | InputError]], verb: str
) -> None:
    if run:
        raise InputError("Name a run or --fact, not both.", operator="整理的名字和 --fact 只能写一个。")
    with recorded_group(group_id) as group:
        outcomes = step(group, AS_OPERATOR, list(dict.fromkeys(facts)), now())
        steps = [outcome for outcome in outcomes if isinstance(outcome, Step)]
        before = [step.before for step in steps if step.before.state == "current"]
        after = [step.after for step in steps if step.after.state == "current"]
        print(diff_between(before, after, group.journal.roster()), end="")
    for done in steps:
        tell(f"Fact {done.after.number}: its last change ({done.op}) is {verb}.")
    if errors := [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputError(" ".join(errors), operator="".join(errors))


def erase(group_id: str, member: str | None, opt_out: bool, confirmed: bool) -> None:
    with recorded_group(group_id) as group:
        if member == "":
            raise InputError(
                "--member is empty. Leave it out to erase the whole group.",
                operator="--member 是空的。要删除整个群的数据，就不要写这个选项。",
            )
        if confirmed and not (group_id or member):
            raise InputError(
                f"To erase a whole group with --yes, name it: --group {group.id}.",
                operator=f"用 --yes 删除整个群的数据时，必须写明群号：--group {group.id}。",
            )
        if opt_out and not member:
            raise InputError(
                "--opt-out needs --member. To stop recording the group, send /dream off.",
                operator="--opt-out 要和 --member 一起用。要停止记录整个群，请在群里发 /dream off。",
            )
        members = group.journal.roster().members
        # A member who joined after a backup was made is unknown to it, and may have opted out since.
        if not (member and member.isdecimal() and (opt_out or group.journal.state().pause)):
            known_member(group, member or "")
        whom = f"member {member} of group {group.id}" if member else f"the whole of group {group.id}"
        _confirm(_erasure_warning(group.id, member), confirmed)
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


def restore_backup(folder: Path, confirmed: bool) -> None:
    with workspace() as opened:
        count = len(restore.groups_in(opened, folder))
        consequence = say(
            f"This replaces the messages and memory of {count} group(s) in {opened.folder}.",
            f"这会用备份替换 {opened.folder} 里 {count} 个群的消息和记忆。",
        )
        _confirm(consequence, confirmed)
        groups = restore.restore(opened, folder, now())
        pauses = {group.id: pause for group in groups if (pause := group.journal.state().pause)}
    print(f"Restored {count} group(s). {count - len(pauses)} kept all the recalls, erasures and opt-outs made since.")
    for group_id, pause in pauses.items():
        print(pause_line(group_id, pause))


def accept_database(confirmed: bool) -> None:
    with workspace() as opened:
        consequence = say(
            "Facts that admins removed or undid may be learnt again from the journal.",
            "管理员删除或撤销过的记忆，可能会从聊天记录里重新记回来。",
        )
        _confirm(consequence, confirmed)
        for group in map(opened.group, opened.group_ids()):
            group.check_database(accept=True)
    print("The database is accepted as it is.")


def _erasure_warning(group: str, member: str | None) -> Line:
    if member:
        return say(
            f"This erases the messages, files and facts of member {member} of group {group}, for good. "
            "What others said of them stays, as do others' files and screenshots, "
            "and lines of old forwards whose author cannot be told.",
            f"这会永久删除成员 {member} 在群 {group} 的消息、文件和记忆。"
            "别人说到这位成员的话、别人发的文件和截图，以及旧转发里认不出作者的话会保留。",
        )
    return say(
        f"This erases the messages, files and facts of the whole of group {group}, for good.",
        f"这会永久删除群 {group} 的全部消息、文件和记忆。",
    )


def _confirm(consequence: Line, confirmed: bool) -> None:
    if not confirmed:
        question = say(f"{consequence} Type yes to go on: ", f"{consequence}确定的话，请输入 yes：")
        print(question, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError(
                "Nothing was changed. Confirm with yes, or pass --yes.",
                operator="什么也没有改。请输入 yes 确认，或者加上 --yes。",
            )


def load_database(file: Path) -> None:
    with workspace() as opened:
        print(f"Copied {backup.load_database(opened, file):,} rows into the configured database.")
