"""The word lists in `words/`. A line `[name]` opens a list, spaces part its words, and `#` starts a comment line."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files


def words(file: str, name: str = "") -> tuple[str, ...]:
    """A list's words in order. Without a name, those before the first `[name]`."""
    return tuple(word_lists(file)[name])


def lists_in(file: str) -> Callable[[str], str]:
    """Gives, for a list's name, a pattern for any of its words. Of two that match, the earlier wins."""
    return lambda name: f"(?:{'|'.join(map(re.escape, words(file, name)))})"


@cache
def word_lists(file: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {"": []}
    current = lists[""]
    for line in (files(__package__) / f"words/{file}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            current = lists.setdefault(line.strip("[]"), [])
        elif not line.startswith("#"):
            current += line.split()
    return lists
