"""Get a verdict past a provider's moderation. Its error never names the text that it objects to."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..errors import ModerationError
from ..language.kinds import FactKind
from ..language.text import Masked
from ..llm.client import Answer
from ..memory.facts import Fact
from ..memory.rows import Moderated
from ..packet.rows import Packet
from .prompt import Proposed

T = TypeVar("T")
Piece = Fact | str
"""A part of the background: a fact, or a line of the file index."""
MAX_PROBES = 12
"""Providers lock accounts that keep sending refused text."""
_REFUSALS_BEFORE_DOUBT = 3


async def culprits(items: Sequence[T], passes: Callable[[list[T]], Awaitable[bool]]) -> list[list[T]] | None:
    """Halve items that were refused together. Returns what is left uncleared: single items, if the probes sufficed.

    None means that a request without any item is refused too, so that no item is to blame.
    """
    refused, untried = [list(range(len(items)))], list[int]()
    probes, any_passed = 0, False

    async def probe(places: list[int]) -> bool:
        nonlocal probes, any_passed
        passed = await passes([items[place] for place in sorted(places)])
        probes, any_passed = probes + 1, any_passed or passed
        return passed

    while probes < MAX_PROBES:
        largest = max(refused, key=len)
        is_settled = len(largest) <= 1 and not untried
        if not any_passed and (is_settled or probes == _REFUSALS_BEFORE_DOUBT):
            if not await probe([]):
                return None
        elif is_settled:
            break
        # Halves that were set aside are usually clean, so they are tried together, and late.
        elif untried and (len(largest) <= 1 or len(untried) > 4 * len(largest) or probes >= MAX_PROBES - 2):
            if not await probe(untried):
                refused.append(untried)
            untried = []
        else:
            refused.remove(largest)
            first, second = largest[: len(largest) // 2], largest[len(largest) // 2 :]
            if await probe(first):
                refused.append(second)
            else:
                refused.append(first)
                untried += second
    return [[items[place] for place in places] for places in (*refused, untried) if places]


def moderated(piece: Piece) -> Moderated:
    return Moderated.of(piece if isinstance(piece, str) else piece.text)


@dataclass
class Screening:
    """What follows a refusal. `ask` takes a packet's text and the background to show, None for none at all."""

    packet: Packet
    pieces: Sequence[Piece]
    ask: Callable[[Masked, Sequence[Piece] | None], Awaitable[Answer[Proposed]]]
    rows: list[int] = field(default_factory=list)
    """To be left out from now on, as are `hidden`."""
    hidden: list[Piece] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _passed: list[Proposed] = field(default_factory=list)

    async def verdict(self) -> Proposed | None:
        """None if the provider refuses whatever it is sent."""
        everything = [row.number for row in self.packet.rows]
        has_more = self.pieces or any(row.category == FactKind.FILE for row in self.packet.rows)
        if has_more and await self._rows_pass(everything):
            await self._screen_background()
        elif (found := await culprits(everything, self._rows_pass)) is None:
            return None
        else:
            self.rows = sorted(number for numbers in found for number in numbers)
            which = "没有" if len(found) == len(self.rows) else "里有内容没有"
            self.warnings.append(f"第 {_ranges(self.rows)} 行{which}通过模型服务的内容审核，以后不再发送")
        rest = [number for number in everything if number not in self.rows]
        shown = [piece for piece in self.pieces if piece not in self.hidden]
        if rest and (whole := await self._try(rest, shown)):
            return whole
        # Two rows may be refused only together, or the background as well. The probes' answers still hold.
        if rest and shown:
            self.warnings.append("这次没能把现有记忆给模型看，旧的记忆可能没有更新")
        return Proposed(
            [proposal for part in self._passed for proposal in part.proposals],
            [refusal for part in self._passed for refusal in part.refusals],
            "",
        )

    async def _screen_background(self) -> None:
        async def passes(pieces: list[Piece]) -> bool:
            return await self._try([], pieces) is not None

        if not self.pieces or await passes(list(self.pieces)):
            self.warnings.append("文件预览等附带内容没有通过模型服务的内容审核，这次没有发送")
            return
        self.hidden = [piece for pieces in await culprits(self.pieces, passes) or () for piece in pieces]
        if numbers := [f"#{piece.number}" for piece in self.hidden if isinstance(piece, Fact)]:
            self.warnings.append(f"现有记忆 {'、'.join(numbers)} 没有通过模型服务的内容审核，以后不再给模型看")
        if len(numbers) < len(self.hidden):
            self.warnings.append("有文件名没有通过模型服务的内容审核，以后不再给模型看")

    async def _rows_pass(self, numbers: list[int]) -> bool:
        verdict = await self._try(numbers, None)
        if verdict and numbers:
            self._passed.append(verdict)
        return verdict is not None

    async def _try(self, numbers: list[int], pieces: Sequence[Piece] | None) -> Proposed | None:
        try:
            return (await self.ask(self.packet.only(numbers), pieces)).value
        except ModerationError:
            return None


def _ranges(numbers: list[int]) -> str:
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return "、".join(str(a) if a == b else f"{a}–{b}" for a, b in zip(firsts, lasts, strict=True))
