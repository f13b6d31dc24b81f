"""`evidence why`."""

from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...journal.audience import THE_OPERATOR
from ...journal.readings import words_in
from ...journal.records import Record
from ...journal.roster import Roster
from ...language.masking import plain
from ...language.text import stamp
from ...memory.facts import Change
from ...memory.view import describe, subject_name
from ...memory.workspace import Group
from ...service.ops import tracing
from .common import recorded_group
from .options import GroupId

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
