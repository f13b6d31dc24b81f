"""A form that is sent twice in a row, as by a double click, is carried out once, and both times get the same answer."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile


class Notice(NamedTuple):
    """How a change went, for the page that follows it. `draft` is what the operator filled in, if it was refused."""

    text: str = ""
    failed: bool = False
    draft: FormData = FormData()


class RepeatedError(Exception):
    """Its arguments are the first time's notice and next page."""


@dataclass
class Submission:
    content: object = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A repeat waits here until the first has ended."""
    success: tuple[str, str] | None = None
    """A refusal is not kept, since its cause may pass."""

    def followed_by(self, address: str, form: FormData) -> "Submission":
        """Itself, for a repeat. A form that does no harm twice has no `once` field, and is never one."""
        values = [(name, (v.filename, v.size) if isinstance(v, UploadFile) else v) for name, v in form.multi_items()]
        return self if form.get("once") and self.content == (address, values) else Submission((address, values))
