"""What other plugins get from `require("nonebot_plugin_evidence")`. No function here calls a model."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from msgspec import structs

from ..answers.context_block import context_block
from ..errors import InputError
from ..journal.audience import Audience
from ..language.masking import Masker
from ..language.subjects import Forbidden
from ..memory.facts import GROUP, Fact
from ..memory.sections import in_order
from ..memory.view import topic_name
from ..memory.workspace import Group
from ..search.retrieval import Retrieval
from ..service import agenda
from ..service.core import Service
from ..system.threads import in_thread


@dataclass(frozen=True)
class Memory:
    """A fact, with real names in its text. `subject` is a QQ number, or "group"."""

    id: int
    subject: str
    kind: str
    text: str
    due: str | None
    state: str
    confirmed: bool
    topic: str | None = None
    until: str | None = None


@dataclass(frozen=True)
class Context:
    """Masked rows for a prompt. `text` is empty when nothing is known."""

    text: str
    question: str
    """The question, masked in the same way, so that a member it names is the 用户A of the rows."""
    with_names: Callable[[str], str]
    """Turns 用户A in a model's reply back into the member's name, and [电话1] into the number."""


@dataclass(frozen=True)
class SearchResult:
    """`text` is masked. `fact` is 0 for a message or a passage of a file."""

    user: str
    time: int
    kind: str
    text: str
    fact: int
    has_left: bool = False
    """`user` is no longer in the group."""
    is_partial: bool = False
    """The index is still being built, so this search may have missed older messages or files."""


Hook = Callable[[str, list[Memory]], Awaitable[object]]
H = TypeVar("H", bound=Hook)
MIN_BUDGET, MAX_BUDGET = 100, 100_000


class Api:
    """The package offers these methods as its functions."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def get_context(
        self, group: int | str, member: int | str, question: str = "", *, budget: int = 600, alone: bool = False
    ) -> Context:
        """The member's and the group's facts, and what was said about the question, within `budget` tokens."""
        _check(budget)
        audience = _audience(_number(member), alone)
        if not (opened := await self._recorded(group)):
            return Context("", await in_thread(Masker({}, str(group)).mask, question), str)

        def build() -> Context:
            text, retrieval, hits = context_block(opened, audience, question, budget, self._service.clock())
            return Context(text, retrieval.masker.mask(question), partial(retrieval.restore, hits=hits))

        return await in_thread(build)

    async def get_profile(
        self, group: int | str, member: int | str | None = None, *, alone: bool = False
    ) -> list[Memory]:
        """A member's current facts, or without a member the group's own, with what matters most first."""
        audience = _audience(member, alone)
        if not (opened := await self._recorded(group)):
            return []
        return await in_thread(lambda: _memories(opened, in_order(opened.facts(audience, [audience.member or GROUP]))))

    async def get_todos(
        self, group: int | str, member: int | str | None = None, *, alone: bool = False
    ) -> list[Memory]:
        """A member's to-dos and coming events as `/memory todo` lists them, or without a member the group's own."""
        audience = _audience(member, alone)
        if not (opened := await self._recorded(group)):
            return []
        return await in_thread(lambda: _memories(opened, agenda.listed(opened, audience, self._service.clock())))

    async def search_memory(
        self, group: int | str, query: str, *, member: int | str | None = None, budget: int = 600, alone: bool = False
    ) -> list[SearchResult]:
        """Best first, among messages, passages of files, the group's facts and those of `member`."""
        _check(budget)
        audience = _audience(member, alone).through_a_model()
        if not (opened := await self._recorded(group)):
            return []
        retrieval = await in_thread(Retrieval, opened, self._service.clock(), audience)
        hits = await in_thread(retrieval.search, query, budget)
        if not hits:
            retrieval.check_complete()
        hits.sort(key=lambda hit: -hit.score)
        has_left = retrieval.snapshot.roster.has_left
        is_partial = bool(retrieval.unsearched)
        return [SearchResult(h.user, h.time, h.category, h.text, h.fact, has_left(h.user), is_partial) for h in hits]

    def on_profile_change(self, hook: H) -> H:
        """Decorates an async function, which then gets the group and the facts as they are after each change."""
        is_async: bool = inspect.iscoroutinefunction(hook)
        if not is_async:
            raise TypeError("on_profile_change needs an async function.")

        async def announce(group_id: str, facts: list[Fact]) -> None:
            await hook(group_id, await in_thread(_announced, self._service.workspace.group(group_id), facts))

        self._service.on_change(announce)
        return hook

    async def _recorded(self, group_id: int | str) -> Group | None:
        group = await self._service.group(str(group_id))
        return (
            group
            if await in_thread(lambda: self._service.workspace.serves(group.id) and group.journal.exists)
            else None
        )


def _audience(member: int | str | None, alone: bool) -> Audience:
    """The whole group may read what another plugin gets, unless that says otherwise."""
    return Audience(member="" if member is None else _number(member), is_alone=alone)


def _announced(group: Group, facts: list[Fact]) -> list[Memory]:
    """A hook has no reader, so a fact that the group may not see is withdrawn from it."""
    never, audience = Forbidden(group.own_settings().never), Audience(is_admin=True)
    return _memories(
        group, [f if audience.sees_fact(f, never) else structs.replace(f, state="withdrawn") for f in facts]
    )


def _number(member: int | str) -> str:
    if not re.fullmatch(r"[0-9]{1,20}", str(member)):
        raise InputError("{member!r} is not a QQ number.", "QQ 号应该是一串数字", member=str(member)[:40])
    return str(member)


def _check(budget: int) -> None:
    if not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise InputError(
            "A budget is {min_budget} to {max_budget:,} tokens.",
            "token 预算超出了范围",
            min_budget=MIN_BUDGET,
            max_budget=MAX_BUDGET,
        )


def _memories(group: Group, facts: list[Fact]) -> list[Memory]:
    roster = group.journal.roster()

    def memory(fact: Fact) -> Memory:
        fields = (roster.with_names(fact.text), fact.due, topic_name(fact.topic, roster), fact.until)
        text, due, topic, until = ("", "", "", "") if fact.state == "withdrawn" else fields
        is_confirmed = fact.source != "builtin"
        return Memory(
            fact.number,
            fact.subject,
            str(fact.kind),
            text,
            due or None,
            fact.state,
            is_confirmed,
            topic or None,
            until or None,
        )

    return list(map(memory, facts))
