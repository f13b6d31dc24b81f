"""Who proposes a packet's changes and checks them: a model, or the built-in rules."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from ..errors import ModerationError
from ..journal.marks import Mark
from ..journal.records import Record
from ..language.costs import Usage
from ..language.text import Masked, tokens
from ..llm.client import ESTIMATE_MARGIN, Answer, Endpoint, input_tokens
from ..memory.facts import Fact, Source
from ..settings import Settings
from ..workspace import Group
from . import briefing, second_opinion
from .builtin import proposing
from .guards.citation import Refused
from .guards.rules import Guards
from .moderation import Piece, Screening, moderated
from .preparing import Prepared
from .prompt import Proposed
from .proposals import Proposal

CUT_PROMPT = "模型读到的内容远少于发出的，上下文长度可能太小（Ollama 请调大 OLLAMA_CONTEXT_LENGTH）"
_SMALLEST_CHECK = 1500


class Updater(ABC):
    """Serves one packet. Its meter and its warnings are reported even if it fails."""

    source: Source

    def __init__(self, group: Group, now: int) -> None:
        self._group = group
        self._now = now
        self.meter = group.meter("dream", now)
        self.warnings: list[str] = []

    @abstractmethod
    async def propose(self, prepared: Prepared) -> Proposed: ...

    @abstractmethod
    async def check(self, prepared: Prepared, proposed: Proposed) -> Proposed:
        """The proposals that hold, in the order in which to apply them."""

    def _rehearse(self, prepared: Prepared, proposals: Callable[[Mapping[int, Fact]], Iterable[Proposal]]) -> Guards:
        """What the guards would make of the proposals, which may look at the facts as those change."""
        with self._group.store.rehearsing() as transaction:
            guards = Guards(transaction, prepared, self._group.journal.marks(), self.source, self._now)
            guards.apply(proposals(guards.current))
        return guards


class BuiltinUpdater(Updater):
    source = "builtin"

    async def propose(self, prepared: Prepared) -> Proposed:
        now = datetime.fromtimestamp(self._now, self._group.settings.zone)
        guards = await asyncio.to_thread(
            self._rehearse,
            prepared,
            lambda facts: proposing.propose(prepared.packet, facts, prepared.masker, prepared.chat, now),
        )
        return Proposed([passed.proposal for passed in guards.passed], guards.refusals, "")

    async def check(self, prepared: Prepared, proposed: Proposed) -> Proposed:
        """There is no second opinion to be had, which is why its facts are marked as unconfirmed."""
        return proposed


class ModelUpdater(Updater):
    source = "model"

    async def propose(self, prepared: Prepared) -> Proposed:
        if not prepared.packet.has_evidence:
            return Proposed([], [], "")
        # A first call is wasted if a ceiling then stops the second.
        await asyncio.to_thread(self.meter.require, most_usage(prepared, self._group.settings))
        try:
            answer = await self._endpoint().ask(prepared.question, self.meter)
        except ModerationError:
            if proposed := await self._past_moderation(prepared):
                return proposed
            raise
        self.warnings += [CUT_PROMPT] if answer.prompt_was_cut else []
        return answer.value

    async def check(self, prepared: Prepared, proposed: Proposed) -> Proposed:
        if not proposed.proposals:
            return proposed
        in_order = sorted(proposed.proposals, key=lambda proposal: max(proposal.lines, default=0))
        guards = await asyncio.to_thread(self._rehearse, prepared, lambda _facts: in_order)
        try:
            verdicts = await self._second_opinion(prepared, guards, prepared.chat) if guards.passed else {}
        except ModerationError:
            verdicts = await self._second_opinion(prepared, guards, [])  # The rows passed, but not their neighbours.
        holding = []
        for number, passed in enumerate(guards.passed, 1):
            if objection := verdicts.get(number, "没有给出结论"):
                guards.refuse(passed.proposal, Refused("check", "复核没有通过"), objection)
            else:
                holding.append(passed.proposal)
        return Proposed(holding, [*proposed.refusals, *guards.refusals], proposed.note)

    def _endpoint(self) -> Endpoint:
        return Endpoint(self._group.settings, self._group.settings.llm_model, self._group.workspace.folder)

    async def _second_opinion(self, prepared: Prepared, guards: Guards, chat: list[Record]) -> second_opinion.Verdicts:
        settings = self._group.settings
        # A fresh snapshot, since a neighbour may have been recalled during the first call.
        snapshot, budget = await asyncio.to_thread(self._group.snapshot), _check_budget(prepared, settings)
        never = await asyncio.to_thread(briefing.group_settings, snapshot, prepared.masker, with_focus=False)
        size, budget = tokens(prepared.packet.text), budget - tokens(never)
        shown = await asyncio.to_thread(
            second_opinion.describe, guards.passed, chat, snapshot, prepared.masker, budget, size
        )
        question = second_opinion.question(Masked(never + "".join(shown)), settings.llm_max_tokens)
        unshown = dict.fromkeys(range(len(shown) + 1, len(guards.passed) + 1), "改动太多，没能复核")
        return (await self._endpoint().ask(question, self.meter)).value | unshown

    async def _past_moderation(self, prepared: Prepared) -> Proposed | None:
        async def ask(text: Masked, pieces: Sequence[Piece] | None) -> Answer[Proposed]:
            background = "" if pieces is None else await asyncio.to_thread(prepared.background, pieces)
            return await self._endpoint().ask(
                briefing.question(text, prepared.question.max_tokens, background), self.meter
            )

        screening = Screening(prepared.packet, prepared.pieces, ask)
        try:
            return await screening.verdict()
        finally:
            await asyncio.to_thread(
                self._withhold, screening
            )  # What was found stays found, even if the last call fails.

    def _withhold(self, screening: Screening) -> None:
        parts = [part for row in screening.packet.rows if row.number in screening.rows for part in row.parts]
        self._group.journal.add_marks([Mark("withhold", self._now, part.record.id) for part in parts])
        with self._group.store.writing() as transaction:
            transaction.save(*map(moderated, screening.hidden))
        self.warnings += screening.warnings


def updater_for(group: Group, now: int) -> Updater:
    return ModelUpdater(group, now) if group.settings.llm_model else BuiltinUpdater(group, now)


def most_usage(prepared: Prepared, settings: Settings) -> Usage:
    """The most that a packet's two calls can take."""
    check = input_tokens(second_opinion.question(Masked(""), 0)) + ESTIMATE_MARGIN * _check_budget(prepared, settings)
    return Usage(input_tokens(prepared.question) + round(check), 2 * prepared.question.max_tokens).at(settings.prices())


def _check_budget(prepared: Prepared, settings: Settings) -> float:
    """The second call is never larger than the first can be, so it fits the same context."""
    return min(_SMALLEST_CHECK + 2 * tokens(prepared.packet.text), settings.packet_tokens + briefing.PROFILE_TOKENS)
