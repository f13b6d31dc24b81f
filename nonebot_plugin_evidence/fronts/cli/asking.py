"""`evidence ask` and `evidence recap`."""

import asyncio
from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from ...answers.inquiry import Reply
from ...answers.recap.contents import Recap
from ...answers.recap.spans import asks_for_recap, span_asked
from ...answers.recap.wording import label_of, recap_text
from ...errors import InputError
from ...journal.audience import ANYONE, Audience
from ...journal.window import Window
from ...language.costs import cost_text
from ...memory.workspace import Group
from ...service.core import Service
from ...service.edits import AS_OPERATOR
from ..chat.ask_command import sources_of
from ..chat.listings import result_lines
from .common import (
    Everything,
    GroupId,
    Hours,
    MoreShards,
    Shards,
    Since,
    Until,
    known_member,
    now,
    recorded_group,
    tell,
    window_of,
)
from .searching import prepare_indexes


def print_answer(group_id: GroupId, words: Annotated[list[str], Argument(metavar="QUESTION")]) -> None:
    if not (question := " ".join(words)).strip():
        raise InputError("The question is empty.")
    with recorded_group(group_id) as group:
        moment = datetime.fromtimestamp(now(), group.settings.zone)
        if asks_for_recap(question, moment):
            _print_recap(group, ANYONE, span_asked(question, moment) or Window.last(24, now()))
            return
        prepare_indexes(group, wait=True)  # A call is too dear to spend on part of the chat.
        reply = asyncio.run(_ask(group, question))
        if reply.text:
            print(reply.retrieval.restore(reply.text, reply.cited), *sources_of(reply), sep="\n")
        else:
            tell("No model is set, so these are the records that bear on the question.")
            print(*result_lines(reply.retrieval, reply.cited), sep="\n")
    if reply.calls:
        cost = cost_text(reply.usage, group.settings.has_prices, english=True)
        tell(f"Model calls: {reply.calls}. Input tokens: {reply.usage.input_tokens:,}. In all: {cost}.")


def print_recap(
    group_id: GroupId,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    member: Annotated[str, Option(metavar="QQ", help="Lead with what concerns this member.")] = "",
    pages: Annotated[int, Option(min=1, help="Print this many pages as one.")] = 1,
) -> None:
    with recorded_group(group_id) as group:
        window = window_of(group, hours, since, until, everything, shards, more_shards) or Window.last(24, now())
        if not window.hours:
            times = [record.time for record in window.read(group.journal)] or [min(window.until, now())]
            window = Window(*window.span(times[0], times[-1]))
        recap = _print_recap(group, Audience(member=known_member(group, member), is_alone=True), window, pages)
    if recap.left_out:
        tell(f"To see more, add --pages {pages + 1}.")
    if not recap.messages and not everything:
        tell("No message lies in this window. For older history, add --all or --since.")


def _print_recap(group: Group, audience: Audience, window: Window, pages: int = 1) -> Recap:
    recap = asyncio.run(Service(group.workspace).recaps.of(group, audience, window, now(), pages))
    print(recap_text(recap, label_of(recap, now(), group.settings.zone), group.settings.zone, now()))
    if recap.failure:
        raise recap.failure
    return recap


async def _ask(group: Group, question: str) -> Reply:
    async with Service(group.workspace).ask(group, AS_OPERATOR, question, now()) as reply:
        return reply
