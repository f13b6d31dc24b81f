"""A search result, and the layout in which a model reads a list of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..language.text import Masked
from ..packet.rows import Category


@dataclass(frozen=True)
class Hit:
    category: Category
    time: int
    user: str
    """Who said it."""
    text: Masked
    shown: str
    """The same for people: as it was said, with names."""
    whole: str
    """All of the message, fact or summary, for restoring a model's answer."""
    heading: str = field(compare=False)
    """Its time, and what it is unless it is a message. The turns of an exchange share one."""
    record: str = ""
    fact: int = 0
    score: float = field(default=0, compare=False)
    matches: bool = field(default=True, compare=False)
    """False for a turn that is only near one with the words asked for."""
    note: str = ""
    """What was added after a message's words, such as （已完成）."""
    line: int = 0
    """For a passage, how many lines of its file's text come before."""


def table(hits: Sequence[Hit], alias: Callable[[str], str]) -> Masked:
    """A hit's number is its place in the list, from 1:

    [05-24 14:30]
    1 用户B：班费交多少啊
    2 用户A：50
    """
    lines, heading = [], ""
    for number, hit in enumerate(hits, 1):
        if hit.heading != heading:
            heading = hit.heading
            lines.append(f"[{heading}]\n")
        lines.append(f"{number} {alias(hit.user)}：{hit.text}\n")
    return Masked("".join(lines))
