"""The word lists in `words/`. A line `[name]` opens a list, spaces part its words, and `#` starts a comment line."""

import re
from collections.abc import Callable
from importlib.resources import files


def lists_in(file: str) -> Callable[[str], str]:
    """Gives, for a list's name, a pattern for any of its words. Of two that match, the earlier wins."""
    lists: dict[str, list[str]] = {}
    for line in (files(__package__) / "words" / f"{file}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            words = lists[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            words += line.split()
    return lambda name: f"(?:{'|'.join(map(re.escape, lists[name]))})"
