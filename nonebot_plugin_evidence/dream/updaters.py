"""Who proposes a packet's changes and checks them: a model, or the built-in rules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from ..errors import ModerationError
from ..journal.audience import WRITING_MODEL
from ..journal.marks import Mark
from ..journal.records import Record
from ..language.costs import Usage
from ..language.text import Masked, tokens
from ..llm.client import ESTIMATE_MARGIN, Answer, Endpoint, input_tokens
from ..llm.dialects import Question
from ..memory.facts import GROUP, Fact, Source
from ..memory.workspace import Group
from ..settings import Settings
from ..system.threads import in_thread
from . import briefing, second_opinion, verdicts
from .builtin import proposing
from .guards.citation import Refused
from .guards.rules import Guards
from .moderation import Piece, Screening, moderated
from .preparing import Prepared
from .prompt import Proposed
from .proposals import Confirmed, Proposal, aimed
from .shown_facts import size_of, within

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
            guards.awaits_check = self.source == "model"
            guards.apply(proposals(guards.current))
        return guards


class BuiltinUpdater(Updater):
    source = "builtin"

    async def propose(self, prepared: Prepared) -> Proposed:
        now = datetime.fromtimestamp(self._now, self._group.settings.zone)
        guards = await in_thread(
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
        await in_thread(self.meter.require, most_usage(prepared, self._group.settings))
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
        guards = await in_thread(self._rehearse, prepared, lambda _facts: in_order)
        given, shown = await self._second_opinion(prepared, guards) if guards.passed else ({}, [])
        confirmed = []
        for number, passed in enumerate(guards.passed, 1):
            objection, replaces = given.get(number, verdicts.Verdict("改动太多，没能复核"))
            own = {fact.number for fact in (*shown, passed.old) if fact and fact.subject == passed.change.subject}
            replaces = replaces and tuple(fact for fact in replaces if fact in own)
            if passed.old and not passed.proposal.fact and passed.proposal.op in ("close", "remove"):
                replaces = None  # It ends a fact from this very packet, which has no number to name.
            if not objection and passed.proposal.op == "remove" and replaces == ():
                objection = "没有认定哪一条不再成立"
            if objection:
                is_discreet = not any(fact.is_private for fact in shown)  # Its reason may repeat any of them.
                guards.refuse(passed.proposal, Refused("check", "复核没有通过"), objection if is_discreet else "")
            else:
                confirmed.append(Confirmed(passed.proposal, replaces))
        return Proposed(aimed(confirmed), [*proposed.refusals, *guards.refusals], proposed.note)

    def _endpoint(self) -> Endpoint:
        return Endpoint(self._group.settings, self._group.settings.llm_model, self._group.workspace.folder)

    async def _second_opinion(self, prepared: Prepared, guards: Guards) -> tuple[verdicts.Verdicts, list[Fact]]:
        """Also returns the standing facts that it was shown."""

        async def ask(chat: list[Record], standing: list[Fact]) -> tuple[verdicts.Verdicts, list[Fact]]:
            question, shown = await in_thread(self._check_request, prepared, guards, chat, standing)
            return (await self._endpoint().ask(question, self.meter)).value, shown

        subjects = {passed.change.subject for passed in guards.passed if passed.may_replace}
        standing = [fact for fact in guards.stood if fact.subject in subjects]
        # The rows have passed the provider's moderation, but their neighbours and the other facts have not.
        with suppress(ModerationError):
            return await ask(prepared.chat, standing)
        if standing:
            with suppress(ModerationError):
                return await ask([], standing)
            self.warnings.append("复核时没能把现有记忆给模型看，旧的记忆可能没有更新")
        return await ask([], [])

    def _check_request(
        self, prepared: Prepared, guards: Guards, chat: list[Record], standing: list[Fact]
    ) -> tuple[Question[verdicts.Verdicts], list[Fact]]:
        # A fresh snapshot, since a neighbour may have been recalled during the first call.
        settings, masker, snapshot = self._group.settings, prepared.masker, self._group.snapshot(WRITING_MODEL)
        never = briefing.group_settings(snapshot, masker, with_focus=False)
        budget, size = _changes_budget(prepared, settings) - tokens(never), tokens(prepared.packet.text)
        sections = second_opinion.describe(guards.passed, chat, snapshot, masker, budget, size)
        changes = "".join(sections)
        said = briefing.terms_said(row for passed in guards.passed for row in passed.citation.rows)
        room = check_tokens(settings) - tokens(never + changes)
        shown = within(standing, partial(verdicts.standing_line, masker=masker), said, room)
        text = Masked(never + verdicts.standing_text(shown, masker) + changes)
        return verdicts.question(second_opinion.SYSTEM, text, len(sections), settings.llm_max_tokens), shown

    async def _past_moderation(self, prepared: Prepared) -> Proposed | None:
        async def ask(text: Masked, pieces: Sequence[Piece] | None) -> Answer[Proposed]:
            background = "" if pieces is None else await in_thread(prepared.background, pieces)
            return await self._endpoint().ask(
                briefing.question(text, prepared.question.max_tokens, background), self.meter
            )

        screening = Screening(prepared.packet, prepared.pieces, ask)
        try:
            return await screening.verdict()
        finally:
            await in_thread(self._withhold, screening)  # What was found stays found, even if the last call fails.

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
    subjects = {GROUP, *(row.user for row in prepared.packet.rows)}
    standing = (fact for fact in prepared.standing if fact.subject in subjects)
    size = _changes_budget(prepared, settings) + size_of(
        standing, partial(verdicts.standing_line, masker=prepared.masker)
    )
    check = check_input(min(size, check_tokens(settings)))
    return Usage(input_tokens(prepared.question) + check, 2 * prepared.question.max_tokens).at(settings.prices())


def check_tokens(settings: Settings) -> int:
    """The most that a second opinion is shown: the changes, and in the rest of the room the standing facts."""
    return settings.packet_tokens + verdicts.STANDING_TOKENS


def check_input(size: float) -> int:
    return input_tokens(verdicts.question(second_opinion.SYSTEM, Masked(""), 0, 0)) + round(ESTIMATE_MARGIN * size)


def _changes_budget(prepared: Prepared, settings: Settings) -> float:
    return min(_SMALLEST_CHECK + 2 * tokens(prepared.packet.text), settings.packet_tokens + briefing.PROFILE_TOKENS)
