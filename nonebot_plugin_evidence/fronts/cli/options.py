"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ...settings import MAX_PACKET_TOKENS, MAX_WINDOW_HOURS, MIN_PACKET_TOKENS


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
