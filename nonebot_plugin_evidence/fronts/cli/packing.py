"""`evidence packet`."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from typer import Option

from ...errors import InputError
from ...journal.audience import JUDGING_MODEL, WRITING_MODEL
from ...journal.shards import Damage, Shard
from ...journal.window import Window
from ...packet.build import build_packet
from .common import (
    Budget,
    Everything,
    GroupId,
    Hours,
    MemberId,
    MoreShards,
    Shards,
    Since,
    Until,
    known_member,
    now,
    progress,
    recorded_group,
    tell,
    window_of,
)


def print_packet(
    group_id: GroupId,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    budget: Budget = None,
    member: MemberId = "",
    topics: Annotated[bool, Option("--topics", help="The topic packet instead, at 4 tokens a message.")] = False,
) -> None:
    if topics and member:
        raise InputError("--topics covers whole conversations, so it cannot be limited with --member.")
    with recorded_group(group_id) as group:
        window = window_of(group, hours, since, until, everything, shards, more_shards)
        window, damage = window or Window.last(group.settings.window_hours, now()), Damage()
        scanned_shards = _with_progress(window.shards_in(group.journal))
        records = chain.from_iterable(window.read_shard(group.journal, shard, damage) for shard in scanned_shards)
        snapshot = group.snapshot(WRITING_MODEL, group.facts(JUDGING_MODEL))
        if topics:
            from ...answers.recap.topic_packet import build_topic_packet  # The jobs are slow to import.

            topic_packet = build_topic_packet(records, snapshot, budget)
            text, scanned = topic_packet.text, topic_packet.scanned
        else:
            budget, member = budget or group.settings.packet_tokens, known_member(group, member)
            packet = build_packet(records, snapshot, budget, window=window, member=member, damage=damage)
            text, scanned = packet.text, packet.tally.scanned
    print(text, end="")
    if topics and damage.lines:
        tell(f"Skipped {damage.lines} damaged line(s) of the journal.")
    if not scanned and not everything:
        tell("No message lies in this window. For older history, add --all or --since.")


def _with_progress(shards: list[Shard]) -> Iterator[Shard]:
    if not sys.stderr.isatty():  # Nothing would be drawn, and Rich is slow to import.
        yield from shards
        return
    with progress() as bar:
        yield from bar.track(shards, description="Scanning shards")
