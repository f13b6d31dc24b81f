"""Follow a 接龙: a numbered list that one member after another posts again, with a line added."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from .text import letters

T = TypeVar("T")
_NUMBER = re.compile(r"(?<!\S)([0-9]{1,3})(?:[.．、)）]|(?= \D))")  # 1.张三  2、李四  3) 王五  4 赵六
_NAMED = re.compile("接[龙龍]")
_OPEN_LISTS, _OTHER_POSTS = 30, 300
_LONGEST_PAUSE = 7 * 86_400
_KEPT_SHARE = 2 / 3
"""Members also change and remove lines, and two who copy at the same moment lose each other's."""


class Listing(NamedTuple):
    heading: str
    entries: tuple[str, ...]
    """Both are bare letters, for comparing."""

    @property
    def is_named(self) -> bool:
        return bool(_NAMED.search(self.heading))


@dataclass(eq=False)
class Post(Generic[T]):
    message: T
    user: str
    time: int
    listing: Listing
    is_repost: bool = False


def listing_in(text: str) -> Listing | None:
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
    return Listing(letters(text[: run[0].start()]), tuple(filter(None, entries)))


def _is_bare(number: re.Match[str]) -> bool:
    return number[0] == number[1]


class Chains(Generic[T]):
    """Give it messages in the order said."""

    def __init__(self) -> None:
        self._open: deque[Post[T]] = deque(maxlen=_OPEN_LISTS)
        self._others: deque[tuple[T, str, int, str]] = deque(maxlen=_OTHER_POSTS)

    def follow(self, message: T, user: str, time: int, text: str) -> tuple[Post[T] | None, Post[T] | None]:
        """The message if it holds a list, and the earlier post that it replaces, if any."""
        if not (listing := listing_in(text)):
            self._others.append((message, user, time, text))
            return None, None
        post = Post(message, user, time, listing)
        if earlier := next((each for each in reversed(self._open) if _continues(post, each)), None):
            self._open.remove(earlier)
        else:
            earlier = self._bare_heading(post)
        post.is_repost = bool(earlier)
        self._open.append(post)
        return post, earlier

    def _bare_heading(self, post: Post[T]) -> Post[T] | None:
        """Whoever starts a 接龙 may leave even the first line to others. Without that word, it is more often an echo."""
        heading = post.listing.heading
        if post.listing.is_named:
            for message, user, time, text in reversed(self._others):
                if user != post.user and len(text) >= len(heading) and letters(text) == heading:
                    return Post(message, user, time, Listing(heading, ()))
        return None


def _continues(post: Post[T], earlier: Post[T]) -> bool:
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
