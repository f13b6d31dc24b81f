"""Check a model's proposals: the guards for their structure, then one call for their meaning."""

import asyncio

from ..errors import ModerationError
from ..journal.records import Record
from ..language.text import Masked, tokens
from ..llm.client import Endpoint
from ..memory.usage import Meter
from ..packet.rows import Packet
from ..settings import Settings
from ..workspace import Group
from . import briefing, second_opinion
from .guards.citation import Refused
from .guards.rules import Guards
from .preparing import Prepared
from .prompt import Proposed

_SMALLEST_BUDGET = 1500
_USUAL_PACKET = 4000


def check_budget(packet: Packet, settings: Settings) -> float:
    """What the second call may hold. It is never larger than the first can be, so it fits the same context."""
    return min(_SMALLEST_BUDGET + 2 * tokens(packet.text), settings.packet_tokens + briefing.PROFILE_TOKENS)


async def check(group: Group, prepared: Prepared, proposed: Proposed, meter: Meter, now: int) -> Proposed:
    """The proposals that hold, in the order of their rows. Raises if the second opinion cannot be had."""
    if not proposed.proposals:
        return proposed
    settings, guards = group.settings, await asyncio.to_thread(_rehearse, group, prepared, proposed, now)
    endpoint = Endpoint(settings, settings.llm_model, group.workspace.folder)

    def describe(chat: list[Record]) -> list[Masked]:
        # A fresh snapshot, since a neighbour may have been recalled during the first call.
        budget = check_budget(prepared.packet, settings)
        size = min(tokens(prepared.packet.text), _USUAL_PACKET)
        return second_opinion.describe(guards.passed, chat, group.snapshot(), prepared.masker, budget, size)

    async def ask(chat: list[Record]) -> second_opinion.Verdicts:
        sections = await asyncio.to_thread(describe, chat)
        question = second_opinion.question(Masked("".join(sections)), settings.llm_max_tokens)
        unshown = dict.fromkeys(range(len(sections) + 1, len(guards.passed) + 1), "改动太多，没能复核")
        return (await endpoint.ask(question, meter)).value | unshown

    try:
        verdicts = await ask(prepared.chat) if guards.passed else {}
    except ModerationError:
        verdicts = await ask([])  # The rows have passed moderation, and their neighbours have not.
    holding = []
    for number, passed in enumerate(guards.passed, 1):
        if objection := verdicts.get(number, "没有给出结论"):
            guards.refuse(passed.proposal, Refused("check", "复核没有通过"), objection)
        else:
            holding.append(passed.proposal)
    return Proposed(holding, [*proposed.refusals, *guards.refusals], proposed.note)


def _rehearse(group: Group, prepared: Prepared, proposed: Proposed, now: int) -> Guards:
    group.settle(now)
    with group.store.rehearsing() as transaction:
        marks, zone = group.journal.marks(), group.settings.zone
        guards = Guards(transaction, prepared.packet, prepared.masker, marks, zone, name="", source="model", now=now)
        guards.apply(sorted(proposed.proposals, key=lambda proposal: max(proposal.lines, default=0)))
    return guards
