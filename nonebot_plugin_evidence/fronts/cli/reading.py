"""`evidence profile` and `evidence export`."""

import sys
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from ...journal.audience import THE_OPERATOR, Audience
from ...memory.profiles import markdown
from ...service.reading import export
from ...system.ownership import write_privately
from .common import known_member, now, recorded_group, tell
from .options import AsJson, GroupId, MemberId


class ExportForm(str, Enum):
    markdown = "markdown"
    json = "json"
    ics = "ics"


def print_profile(group_id: GroupId, member: MemberId = "", as_json: AsJson = False) -> None:
    with recorded_group(group_id) as group:
        known_member(group, member)
        if as_json:
            print(export(group, THE_OPERATOR, member, as_json=True, with_ended=False)[0], end="")
        elif facts := group.facts(THE_OPERATOR, [member] if member else None):
            print(markdown(facts, group.journal.roster(), datetime.fromtimestamp(now(), group.settings.zone)), end="")
        else:
            tell("No facts yet.")


def write_export(
    group_id: GroupId,
    member: MemberId = "",
    form: Annotated[ExportForm | None, Option("--format", case_sensitive=False, help="Default: markdown.")] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write a file. An .ics one gets a calendar.")] = None,
) -> None:
    if form == "ics" or (not form and output and output.suffix.lower() == ".ics"):
        _export_calendar(group_id, member, output)
        return
    with recorded_group(group_id) as group:
        text, count = export(group, THE_OPERATOR, known_member(group, member), as_json=form == "json", with_ended=True)
    if output:
        write_privately(output, text)
        tell(f"Wrote {count} fact(s) to {output}.")
    else:
        print(text, end="")
        if not count:
            tell("No facts yet.")


def _export_calendar(group_id: str, member: str, output: Path | None) -> None:
    from ...service.calendar_file import calendar_of

    with recorded_group(group_id) as group:
        text, count, undated = calendar_of(group, Audience(member=known_member(group, member), is_alone=True), now())
    # iCalendar is UTF-8 with CRLF on every system.
    if output:
        write_privately(output, text, newline="")
        tell(f"Wrote {count} event(s) to {output}.")
    else:
        sys.stdout.buffer.write(text.encode())
    if not count:
        tell("Nothing with a date is coming.")
    if undated:
        tell(f"Left out {undated} to-do(s) without a date.")
