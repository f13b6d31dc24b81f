"""What the commands share: options, the workspace, windows and output."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from ...errors import InputError, StorageError
from ...journal.records import LAST_SECOND
from ...journal.shards import Shard, shard_named
from ...journal.window import Window
from ...memory.workspace import PRIVATE, Group, Workspace
from ...messages import OperatorLine, say
from ...settings import MAX_PACKET_TOKENS, MAX_WINDOW_HOURS, MIN_PACKET_TOKENS
from ...system.ownership import create_privately, protect_data
from ..config import open_workspace, read_config

if TYPE_CHECKING:
    from rich.progress import Progress


def _named_group(given: str | None) -> str:
    """A script's unset variable must not stand for the only group."""
    if given == "":
        raise BadParameter("It is empty.")
    return given or ""


_GROUP = "The group's number. Default: the only group."
GroupId = Annotated[
    str,
    Option(
        "--group", metavar="G", help=_GROUP, default_factory=lambda: None, callback=_named_group, show_default=False
    ),
]
MemberId = Annotated[str, Option("--member", metavar="QQ", help="Only this member.")]
Hours = Annotated[int | None, Option(min=1, max=MAX_WINDOW_HOURS, metavar="N", help="Window: the last N hours.")]
Since = Annotated[str, Option(metavar="T", help="Window: from a date or time, such as 2026-05-24.")]
Until = Annotated[str, Option(metavar="T", help="Window: up to a date or time.")]
Everything = Annotated[bool, Option("--all", help="Window: the whole journal.")]
Shards = Annotated[list[Path] | None, Option("--file", metavar="SHARD...", help="Window: these journal shards.")]
MoreShards = Annotated[list[Path] | None, Argument(hidden=True, metavar="")]
Budget = Annotated[
    int | None,
    Option(min=MIN_PACKET_TOKENS, max=MAX_PACKET_TOKENS, metavar="TOKENS", help="Default: EVIDENCE_PACKET_TOKENS."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show what it would do and cost. Call no model, change nothing.")]
AsJson = Annotated[bool, Option("--json", help="Print a JSON list.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]


def now() -> int:
    return int(time.time())


def tell(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def workspace() -> Iterator[Workspace]:
    create_privately()
    opened = open_workspace(read_config())
    is_new = not os.access(opened.folder, os.F_OK)
    _protect(opened)
    try:
        yield opened
    finally:
        opened.close()
        if is_new:  # Windows has no umask.
            _protect(opened)


def _protect(opened: Workspace) -> None:
    try:
        protect_data(opened.folder, opened.settings)
    except StorageError as error:
        tell(say("Warning: {error}", error=error))


@contextmanager
def recorded_group(group_id: str) -> Iterator[Group]:
    """Without a number, the only group."""
    with workspace() as opened:
        yield opened.recorded(group_id or _only_group(opened))


def group_numbers(opened: Workspace) -> list[str]:
    return [group_id for group_id in opened.group_ids() if not group_id.startswith(PRIVATE)]


def confirm(consequence: OperatorLine, is_confirmed: bool = False) -> None:
    if not is_confirmed:
        question = say("{consequence} Type yes to go on: ", consequence=consequence)
        print(question, end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Nothing was changed. Confirm with yes, or pass --yes.")


def _only_group(opened: Workspace) -> str:
    if not (numbers := group_numbers(opened)):
        raise InputError("No group is recorded in {folder} yet.", folder=opened.folder)
    if len(numbers) > 1:
        raise InputError("There are several groups. Add --group with one of: {numbers}.", numbers=", ".join(numbers))
    return numbers[0]


def known_member(group: Group, member: str) -> str:
    if member and member not in group.journal.roster().members:
        raise InputError("{member} has not appeared in group {group}.", member=member, group=group.id)
    return member


def progress() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    console.quiet = not console.is_terminal  # An older Rich prints an empty line for a disabled display.
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def window_of(
    group: Group,
    hours: Hours,
    since: Since,
    until: Until,
    everything: Everything,
    shards: Shards,
    more_shards: MoreShards,
) -> Window | None:
    if more_shards and not shards:
        raise InputError(
            "Unexpected argument {more_shards}. Put quotes around a time that has a space.", more_shards=more_shards[0]
        )
    if sum(map(bool, (hours, since or until, everything, shards))) > 1:
        raise InputError("Give one window: --hours, --since and --until, --all or --file.")
    if hours:
        return Window.last(hours, now())
    if shards:
        return Window(shards=tuple(_shard(group, path) for path in shards + (more_shards or [])))
    if not (since or until):
        return Window() if everything else None
    first = _moment(group, since, "00:00:00") if since else 0
    last = _moment(group, until, "23:59:59") if until else LAST_SECOND
    if first > last:
        raise InputError("--since is later than --until.")
    return Window(first, last)


def _moment(group: Group, written: str, time_of_day: str) -> int:
    from ...files.importers.entries import seconds_of

    try:
        return seconds_of(
            written if ":" in written or written.isdigit() else f"{written} {time_of_day}", group.settings.zone
        )
    except ValueError:
        raise InputError(
            '{written!r} is not a time. Write 2026-05-24 or "2026-05-24 10:30".', written=written
        ) from None


def _shard(group: Group, path: Path) -> Shard:
    shard, own = shard_named(path.name), group.journal.shard_folder / path.name
    is_elsewhere = len(path.parts) > 1 and own.resolve() not in (path.resolve(), (group.folder / path).resolve())
    if not shard or is_elsewhere or not own.is_file():
        raise InputError("{path} is not a shard in {shard_folder}.", path=path, shard_folder=group.journal.shard_folder)
    return shard
