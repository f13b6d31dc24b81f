"""Where each line of an extracted text stood in its document."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

PARAGRAPHS = "正文"
"""The part of a Word document whose numbers count paragraphs."""


class Place(NamedTuple):
    """It holds from one line of the extracted text until the next place."""

    part: str = ""
    """A page, a slide, a sheet or a table, as a citation names it."""
    number: int = 0
    """Of the first row or line, from which the others count on. 0 where they have no numbers."""
    start: int = 0
    """How many lines of the extracted text come before."""


class Line(NamedTuple):
    text: str
    part: str
    number: int


def lines_at(text: str, places: Sequence[Place] | None) -> Iterator[Line]:
    """Without `places`, as an earlier release left a text, a line can only be cited by its place in that text."""
    starts = {place.start: place for place in ([Place("提取文字", 1)] if places is None else places)}
    place = Place()
    for index, line in enumerate(text.removesuffix("\n").split("\n") if text else ()):
        place = starts.get(index, place)
        yield Line(line, place.part, place.number and place.number + index - place.start)
