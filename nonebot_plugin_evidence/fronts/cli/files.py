"""`evidence file`."""

import asyncio
from typing import Annotated

from typer import Argument, Option

from ...answers.summaries import summarise_file
from ...errors import InputError
from ...files.upload_store import STATUS_NAMES, SUMMARY, UploadEntry
from ...language.masking import plain
from ...language.text import size_text, stamp
from ...memory.workspace import Group
from .common import now, recorded_group, tell
from .options import Budget, GroupId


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
