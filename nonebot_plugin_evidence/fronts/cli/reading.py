"""Showing what is stored: `evidence profile`, `export`, `file` and `why`."""

import asyncio
import sys
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...answers.summaries import summarise_file
from ...errors import InputError
from ...files.upload_store import STATUS_NAMES, SUMMARY, UploadEntry
from ...journal.audience import THE_OPERATOR, Audience
from ...journal.readings import words_in
from ...journal.records import Record
from ...journal.roster import Roster
from ...language.masking import plain
from ...language.text import size_text, stamp
from ...memory.facts import Change
from ...memory.profiles import markdown
from ...memory.view import describe, subject_name
from ...memory.workspace import Group
from ...service.ops import tracing
from ...service.reading import export
from ...system.ownership import write_privately
from .common import AsJson, Budget, GroupId, MemberId, known_member, now, recorded_group, tell

_DROPS = {
    "空命令": "empty, or a command",
    "噪声": "noise",
    "重复": "a repeat",
    "过短": "too short",
    "机器人": "from a bot or an ignored account",
    "撤回": "recalled",
    "低分": "scored too low",
    "并入": "joined to the speaker's row",
    "他人": "another member's",
    "私密": "a confidence, or the words behind a forgotten fact",
    "不记": "about a topic that the group never remembers",
    "屏蔽": "refused by the provider's moderation",
}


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


def print_file(
    group_id: GroupId,
    wanted: Annotated[str, Argument(metavar="NAME", help="An upload's name or id. Without it, list them.")] = "",
    summarise: Annotated[bool, Option("--summarize", help="Have the model summarise its masked text.")] = False,
    budget: Budget = None,
) -> None:
    if summarise and not wanted:
        raise InputError("Name the upload to summarise. `evidence file --group G` lists them.")
    with recorded_group(group_id) as group:
        entries = list(group.files.entries())
        if not wanted:
            print("".join(_line(group, entry) + "\n" for entry in entries), end="")
            if not entries:
                tell("No uploads yet.")
            return
        entry = _chosen(entries, wanted)
        if summarise:
            _, was_cut = asyncio.run(summarise_file(group, entry, budget or group.settings.packet_tokens, now()))
            if was_cut:
                tell("Only the beginning fitted the budget; --budget raises it.")
        print(f"{_line(group, entry)}\n\n{group.journal.roster().as_said(group.files.text(entry, SUMMARY))}".strip())


def _line(group: Group, entry: UploadEntry) -> str:
    place = f"files/{entry.folder}" if entry.folder else "-"
    place += " (the quota dropped the original)" if entry.folder and not group.files.original(entry) else ""
    fields = (entry.record, stamp(entry.time, group.settings.zone), plain(entry.name), size_text(entry.size), place)
    return " | ".join((*fields, f"{entry.status} ({STATUS_NAMES[entry.status]})"))


def _chosen(entries: list[UploadEntry], wanted: str) -> UploadEntry:
    """Of several uploads with one name, the newest."""
    pieces = wanted.replace("\\", "/").split("/")
    exact = [
        entry
        for entry in entries
        if wanted in (entry.record, entry.name, plain(entry.name)) or (entry.folder and entry.folder in pieces)
    ]
    similar = exact or [entry for entry in entries if wanted.lower() in entry.name.lower()]
    if not similar:
        raise InputError("No upload matches {name!r}. `evidence file --group G` lists them.", name=wanted)
    if not exact and len({entry.name for entry in similar}) > 1:
        raise InputError("Several uploads match {name!r}. `evidence file --group G` lists them.", name=wanted)
    return similar[0]


def explain(
    group_id: GroupId,
    fact: Annotated[int | None, Argument(help="A fact's number.")] = None,
    message: Annotated[str, Option(metavar="ID_OR_WORDS", help="Follow a message instead.")] = "",
) -> None:
    if (fact is None) == (not message.strip()):
        raise InputError("Give a fact's number, or --message with a message's id or some of its words.")
    with recorded_group(group_id) as group:
        if fact is not None:
            _print_fact(group, fact)
            return
        if not (records := tracing.find_messages(group, message)):
            raise InputError("No message in group {group} has that id or those words.", group=group.id)
        for record in records:
            _print_trace(group, record)


def _message_line(group: Group, record: Record) -> str:
    roster, is_seen = group.journal.roster(), THE_OPERATOR.sees(record, group.journal.marks())
    text = plain(roster.as_said(words_in(record))) if is_seen else "(recalled or erased)"
    return f"{record.id}, {stamp(record.time, group.settings.zone)}, {roster.name_of(record.user)}: {text}"


def _print_fact(group: Group, number: int) -> None:
    (fact, history), roster = tracing.history_of(group, number), group.journal.roster()
    print(f"Fact {number} ({fact.state}), {subject_name(fact.subject, roster)}, {fact.kind}: {describe(fact, roster)}")
    for change in history:
        text = change.text and f": {roster.with_names(change.text)}"
        print(f"\n{stamp(change.made_at, group.settings.zone)} {_step(change, roster)}{text}")
        for words in (words for words in change.evidence if not words.recalled):
            print(f"  quote:  {roster.as_said(words.quote)}")
            if change.packet and words.line and change.op != "absorb":
                rows = {row.number: row.line.rstrip("\n") for row in tracing.packet_layout(group, change.packet).rows}
                print("  row:   ", rows.get(words.line, f"{words.line}; the packet has expired"))
            if record := words.record and group.journal.find(words.record):
                print("  record:", _message_line(group, record))
            elif words.record:
                print(f"  record: {words.record}, no longer in the journal")


def _step(change: Change, roster: Roster) -> str:
    by = {
        "model": "by the model",
        "builtin": "by the built-in updater",
        "person": f"by {roster.name_of(change.author)}",
        "clock": "with time",
    }
    revoked = {
        "": "",
        "undo": " (undone)",
        "retract": " (undone by the member)",
        "recall": " (its message was recalled or erased)",
        "confidence": " (its message is a confidence)",
    }[change.revoked]
    return f"{change.op} {by[change.source]}{f' in run {change.packet}' if change.packet else ''}{revoked}"


def _print_trace(group: Group, record: Record) -> None:
    trace = tracing.trace_message(group, record)
    print(f"Message {_message_line(group, record)}")
    for use in trace.uses:
        name, how = use.packet.name, "sent to the model" if use.packet.calls else "kept"
        if use.dropped:
            print(f"  run {name}: dropped as {use.dropped} ({_DROPS[use.dropped]})")
            continue
        print(f"  run {name} ({use.packet.status}): {how} as row {use.row}")
        for refusal in use.refusals:
            print(f"    refused by the guard `{refusal.guard}`: {refusal.reason} {refusal.why}".rstrip())
        if use.packet.status == "done" and not use.refusals and all(change.packet != name for change in trace.changes):
            print("    no change was proposed from it")
    for change in trace.changes:
        print(f"  stored in fact {change.fact}: {_step(change, group.journal.roster())}")
    if trace.sifted and not trace.uses:
        print(f"  dropped from every packet as {trace.sifted} ({_DROPS[trace.sifted]})")
    elif not trace.uses and not trace.changes:
        print("  in no packet: no run has read it yet, or one dropped it and that run's source map has expired")
