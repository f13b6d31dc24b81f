"""What an updater may ask for: the arguments of `update_profiles`."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from ..language.kinds import FactKind

MAX_CHANGES = 60
_SECOND_OPINIONS = ("replaces", "also_ends")
ProposedOp = Literal["add", "update", "confirm", "close", "remove"]


def _row_numbers(value: object) -> object:
    """Small models write `3` or `"3,4"` for `[3, 4]`."""
    return re.findall(r"-?\d+", str(value)) if isinstance(value, int | str) else value


def _fact_number(value: object) -> object:
    """Small models write `"#3"` for 3, and `""` for 0."""
    return (value.lstrip("#") or 0) if isinstance(value, str) else value


class Proposal(BaseModel, frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True):
    op: ProposedOp
    subject: str = Field(max_length=100)
    kind: FactKind
    fact: Annotated[int, BeforeValidator(_fact_number)] = 0
    text: str = Field(default="", max_length=2000)
    due: str = ""
    until: str = ""
    topic: str = ""
    lines: Annotated[tuple[int, ...], BeforeValidator(_row_numbers), Field(max_length=20)]
    quote: str = Field(max_length=2000)
    replaces: tuple[int, ...] = ()
    """From the second opinion: the facts that it contradicts or repeats. The speaker needs the right to change each."""
    also_ends: tuple[int, ...] = ()
    """Those of them that it ends, besides `fact`."""

    @property
    def is_for_group(self) -> bool:
        return self.subject.strip("〈〉<>") in ("群", "本群")

    @model_validator(mode="before")
    @classmethod
    def _own_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # What a change replaces is never the proposer's to say.
        return {name: value for name, value in given.items() if value is not None and name not in _SECOND_OPINIONS}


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
