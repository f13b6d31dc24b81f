"""A form that is sent twice is carried out once, and both times get the same answer."""

import asyncio
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile

_KEPT = 200


class Notice(NamedTuple):
    """How a change went, for the page that follows it. `draft` is what the operator filled in, if it was refused."""

    text: str = ""
    failed: bool = False
    draft: FormData = FormData()


class Success(NamedTuple):
    done: str
    then: str


class RepeatedError(Exception):
    def __init__(self, success: Success) -> None:
        self.success = success


@dataclass
class Submission:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A repeat waits here until the first has ended."""
    success: Success | None = None
    """A refusal is not kept, since its cause may pass."""


class Submissions:
    """A session's latest. Each form has a random `once` field, so only the same form with the same values repeats."""

    def __init__(self) -> None:
        self._latest: dict[bytes, Submission] = {}

    def of(self, address: str, form: FormData) -> Submission:
        if not form.get("once"):
            return Submission()
        values = [(name, (v.filename, v.size) if isinstance(v, UploadFile) else v) for name, v in form.multi_items()]
        key = blake2b(ascii((address, values)).encode()).digest()
        submission = self._latest.setdefault(key, Submission())
        if len(self._latest) > _KEPT:
            del self._latest[next(iter(self._latest))]
        return submission
