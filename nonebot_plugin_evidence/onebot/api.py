"""What other plugins get from `require("nonebot_plugin_evidence")`. No function here calls a model."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ..ask.context_block import context_block
from ..errors import InputError
from ..language.masking import Masker
from ..memory.facts import GROUP, Fact
from ..search.retrieval import Retrieval
from ..workspace import Group
from .plugin import service
from .runtime import clock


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
    """`text` is masked. `fact` is 0 for a message or a file summary."""

    user: str
    time: int
    kind: str
    text: str
    fact: int


Hook = Callable[[str, list[Memory]], Awaitable[object]]
H = TypeVar("H", bound=Hook)
MIN_BUDGET, MAX_BUDGET = 100, 100_000
_hooks: list[tuple[Hook, asyncio.Lock]] = []


async def get_context(group: int | str, member: int | str, question: str = "", *, budget: int = 600) -> Context:
    """The member's and the group's facts, and what was said about the question, within `budget` tokens."""
    _check(budget)
    user = _number(member)
    if not (opened := await _recorded(group)):
        return Context("", await asyncio.to_thread(Masker({}, str(group)).mask, question), str)

    def build() -> Context:
        text, retrieval, hits = context_block(opened, user, question, budget, clock())
        return Context(text, retrieval.masker.mask(question), partial(retrieval.restore, hits=hits))

    return await asyncio.to_thread(build)


async def get_profile(group: int | str, member: int | str | None = None) -> list[Memory]:
    """A member's current facts, or without a member the group's own."""
    subject = GROUP if member is None else _number(member)
    opened = await _recorded(group)
    return await asyncio.to_thread(lambda: _memories(opened, opened.facts([subject]))) if opened else []


async def search_memory(
    group: int | str, query: str, *, member: int | str | None = None, budget: int = 600
) -> list[SearchResult]:
    """Best first, among messages, file summaries, the group's facts and those of `member`."""
    _check(budget)
    reader = GROUP if member is None else _number(member)
    if not (opened := await _recorded(group)):
        return []
    hits = await asyncio.to_thread(lambda: Retrieval(opened, clock(), reader, for_model=True).search(query, budget))
    return [SearchResult(hit.user, hit.time, hit.category, hit.text, hit.fact) for hit in hits]


def on_profile_change(hook: H) -> H:
    """Decorates an async function, which then gets the group and the facts as they are after each change."""
    is_async: bool = inspect.iscoroutinefunction(hook)
    if not is_async:
        raise TypeError("on_profile_change needs an async function.")
    _hooks.append((hook, asyncio.Lock()))
    service.workspace.on_change = lambda group, facts: service.from_thread(lambda: _announce(group, facts))
    return hook


def _announce(group: str, facts: list[Fact]) -> None:
    async def call(hook: Hook, in_order: asyncio.Lock) -> None:
        async with in_order:
            await hook(group, await asyncio.to_thread(_memories, service.workspace.group(group), facts))

    for hook, in_order in _hooks:
        service.spawn(call(hook, in_order))


def _number(member: int | str) -> str:
    if not re.fullmatch(r"[0-9]{1,20}", str(member)):
        raise InputError(f"{str(member)[:40]!r} is not a QQ number.", "QQ 号应该是一串数字")
    return str(member)


def _check(budget: int) -> None:
    if not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise InputError(f"A budget is {MIN_BUDGET} to {MAX_BUDGET:,} tokens.", "token 预算超出了范围")


async def _recorded(group_id: int | str) -> Group | None:
    group = service.workspace.group(str(group_id))
    if not service.workspace.serves(group.id):
        return None
    await service.recorder.flush()  # A recall may be waiting in the queue.
    return group if await asyncio.to_thread(lambda: group.journal.exists) else None


def _memories(group: Group, facts: list[Fact]) -> list[Memory]:
    roster = group.journal.roster()

    def memory(fact: Fact) -> Memory:
        text, due = ("", "") if fact.state == "withdrawn" else (roster.with_names(fact.text), fact.due)
        return Memory(fact.number, fact.subject, fact.kind, text, due or None, fact.state, fact.source != "builtin")

    return list(map(memory, facts))
