"""`evidence ask`."""

import asyncio
from datetime import datetime

from ..ask.answers import Reply
from ..audience import ANYONE
from ..chat.ask_command import sources_of
from ..chat.listings import result_lines
from ..errors import InputError
from ..journal.window import Window
from ..language.costs import cost_text
from ..recap.spans import asks_for_recap, span_asked
from ..recap.wording import label_of, recap_text
from ..service.core import Service
from ..service.edits import AS_OPERATOR
from ..service.search import PassageIndex
from ..workspace import Group
from .common import now, recorded_group, tell


def print_answer(group_id: str, question: str) -> None:
    if not question.strip():
        raise InputError("The question is empty.", operator="问题是空的。")
    with recorded_group(group_id) as group:
        moment = datetime.fromtimestamp(now(), group.settings.zone)
        if asks_for_recap(question, moment):
            _print_recap(group, span_asked(question, moment) or Window.last(24, now()))
            return
        PassageIndex(group.files).catch_up()
        reply = asyncio.run(_ask(group, question))
        if reply.text:
            print(reply.retrieval.restore(reply.text, reply.cited), *sources_of(reply), sep="\n")
        else:
            tell("No model is set, so these are the records that bear on the question.")
            print(*result_lines(reply.retrieval, reply.cited), sep="\n")
    if reply.calls:
        cost = cost_text(reply.usage, group.settings.has_prices, english=True)
        tell(f"Model calls: {reply.calls}. Input tokens: {reply.usage.input_tokens:,}. In all: {cost}.")


def _print_recap(group: Group, window: Window) -> None:
    recap, zone = asyncio.run(Service(group.workspace).recaps.of(group, ANYONE, window, now())), group.settings.zone
    print(recap_text(recap, label_of(recap, now(), zone), zone, now()))
    if recap.failure:
        raise recap.failure


async def _ask(group: Group, question: str) -> Reply:
    async with Service(group.workspace).ask(group, AS_OPERATOR, question, now()) as reply:
        return reply
