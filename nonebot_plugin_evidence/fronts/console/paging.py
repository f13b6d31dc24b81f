"""One page of a long list."""

import math
from collections.abc import Iterable, Sized
from itertools import islice
from typing import Annotated, Generic, TypeVar

from fastapi import Query

T = TypeVar("T")
PAGE_SIZE = 24
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class Page(Generic[T]):
    """A lazy source is read no further than the page, so its total stays unknown."""

    def __init__(self, source: Iterable[T], number: int, size: int = PAGE_SIZE) -> None:
        self.total = len(source) if isinstance(source, Sized) else None
        self.last = None if self.total is None else max(math.ceil(self.total / size), 1)
        self.number = min(number, self.last or number)
        start = (self.number - 1) * size
        found = list(islice(source, start, start + size + 1))
        self.items, self.has_more = found[:size], len(found) > size
