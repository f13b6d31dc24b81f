"""What an updater may ask for: the arguments of `update_profiles`."""

import re
from typing import Annotated, Any, Literal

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
