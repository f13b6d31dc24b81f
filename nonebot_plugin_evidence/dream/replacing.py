"""Aim each proposal at the facts that the second opinion says it replaces, whatever the first model guessed."""

from collections.abc import Sequence
from typing import NamedTuple

from .proposals import Proposal


class Confirmed(NamedTuple):
    proposal: Proposal
    replaces: tuple[int, ...] | None
    """None if the second opinion left that out. Its yes is then for the proposal as it stands."""


def aimed(confirmed: Sequence[Confirmed]) -> list[Proposal]:
    """A fact that several changes replace goes to one of them, so that the others do not overwrite its new words."""
    # For each fact, the rows of the proposals that take it over. Those that named it themselves come first.
    takers: dict[int, list[tuple[int, ...]]] = {}
    for proposal, replaces in confirmed:
        if proposal.op in ("update", "remove", "close") and (replaces is None or proposal.fact in replaces):
            takers.setdefault(proposal.fact, [])
    return [_aim(proposal, replaces, takers) for proposal, replaces in confirmed]


def _aim(proposal: Proposal, replaces: tuple[int, ...] | None, takers: dict[int, list[tuple[int, ...]]]) -> Proposal:
    if replaces is None:
        return proposal
    if proposal.op == "close":
        return proposal.model_copy(update={"fact": proposal.fact or next(iter(replaces), 0)})
    free = [number for number in replaces if number not in takers and number != proposal.fact]
    takers.update({number: [proposal.lines] for number in free})
    # Updates from different rows are one after the other. From the same row, they are two halves of the news.
    is_own = proposal.fact in replaces and proposal.lines not in takers.get(proposal.fact, ())
    if proposal.op == "confirm" or is_own:
        takers.setdefault(proposal.fact, []).append(proposal.lines)
        free.insert(0, proposal.fact)
    op = ("update" if free else "add") if proposal.op in ("add", "update") else proposal.op
    target = free[0] if free else 0
    return proposal.model_copy(update={"op": op, "fact": target, "replaces": replaces, "also_ends": tuple(free[1:])})
