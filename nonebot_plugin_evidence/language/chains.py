"""Follow a 接龙: a numbered list that one member after another posts again, with a line added."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from .text import letters

T = TypeVar("T")
_NUMBER = re.compile(r"(?<!\S)([0-9]{1,3})(?:[.．、)）]|(?= \D))")  # 1.张三  2、李四  3) 王五  4 赵六
_NAMED = re.compile("接[龙龍]")
_OPEN_LISTS, _OTHER_POSTS = 30, 300
_LONGEST_PAUSE = 7 * 86_400
_KEPT_SHARE = 2 / 3
"""Members also change and remove lines, and two who copy at the same moment lose each other's."""


class Written(Protocol):
    @property
    def user(self) -> str: ...
    @property
    def time(self) -> int: ...
    @property
    def text(self) -> str: ...


class NumberedList(NamedTuple):
    heading: str
    entries: tuple[str, ...]
    """Both are bare letters, for comparing."""

    @property
    def is_named(self) -> bool:
        return bool(_NAMED.search(self.heading))


@dataclass(eq=False)
class ListPost(Generic[T]):
    message: T
    user: str
    time: int
    listing: NumberedList
    is_repost: bool = False


def listing_in(text: str) -> NumberedList | None:
    """The last list that counts up from 1, since a heading may hold numbered rules. Line breaks need not have survived."""
    run: list[re.Match[str]] = []
    for found in _NUMBER.finditer(text):
        # In "2. 李四 1 份", the 1 starts no list.
        if int(found[1]) == 1 and not (run and _is_bare(found)):
            run = [found]
        elif run and 0 <= int(found[1]) - int(run[-1][1]) <= 2 and _is_bare(found) == _is_bare(run[0]):
            run.append(found)
    if not run:
        return None
    ends = [*(found.start() for found in run[1:]), len(text)]
    entries = (letters(text[found.end() : end]) for found, end in zip(run, ends, strict=True))
    return NumberedList(letters(text[: run[0].start()]), tuple(filter(None, entries)))


def _is_bare(number: re.Match[str]) -> bool:
    return number[0] == number[1]


class Chains(Generic[T]):
    def __init__(self, written: Callable[[T], Written]) -> None:
        self._written = written
        self._open: deque[ListPost[T]] = deque(maxlen=_OPEN_LISTS)

    def follow(self, talk: Sequence[T], at: int) -> tuple[ListPost[T] | None, ListPost[T] | None]:
        """The message at this place if it holds a list, and the earlier post that it replaces. Go in the order said."""
        said = self._written(talk[at])
        if not (listing := listing_in(said.text)):
            return None, None
        post = ListPost(talk[at], said.user, said.time, listing)
        if earlier := next((each for each in reversed(self._open) if _continues(post, each)), None):
            self._open.remove(earlier)
        elif listing.is_named:
            earlier = self._bare_heading(post, talk[max(at - _OTHER_POSTS, 0) : at])
        post.is_repost = bool(earlier)
        self._open.append(post)
        return post, earlier

    def _bare_heading(self, post: ListPost[T], before: Sequence[T]) -> ListPost[T] | None:
        """Whoever starts a 接龙 may leave even the first line to others. Without that word, it is more often an echo."""
        heading = post.listing.heading
        for message in reversed(before):
            if (said := self._written(message)).user != post.user and letters(said.text) == heading:
                return ListPost(message, said.user, said.time, NumberedList(heading, ()))
        return None


def _continues(post: ListPost[T], earlier: ListPost[T]) -> bool:
    new, old = post.listing, earlier.listing
    if post.time - earlier.time > _LONGEST_PAUSE or not (new.heading in old.heading or old.heading in new.heading):
        return False
    if not old.entries:
        return old.is_named and new.heading == old.heading and post.user != earlier.user
    # Neither one author's longer list nor the same form filled in by another member starts a 接龙.
    if not earlier.is_repost:
        if post.user == earlier.user or not (old.is_named or len(new.entries) > len(old.entries)):
            return False
    kept = len(set(old.entries) & set(new.entries))
    # Back at its first line, it is the next day's round.
    is_fresh = len(new.entries) < min(len(old.entries), 2)
    return kept >= max(int(_KEPT_SHARE * len(set(old.entries))), 1) and not is_fresh
