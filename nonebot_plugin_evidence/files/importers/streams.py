"""Read an export of any size line by line, or value by value."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import ijson

from ...errors import InputError
from ...messages import say
from ...system.decoding import open_text
from .entries import Unreadable, at_line

_LONGEST_LINE = 16 * 2**20


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    "Line {number} of {path} is longer than 16 million characters.", number=number, path=path.name
                )
            yield number, line


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]] | Unreadable]:
    for number, line in numbered_lines(path):
        if (line := line.strip()) and not line.startswith("#"):
            try:
                item = json.loads(line)
            except (ValueError, RecursionError):
                item = None
            yield (
                (at_line(number), item)
                if isinstance(item, dict)
                else Unreadable(at_line(number), say("it is not a JSON object"))
            )


class _AsUtf8:
    def __init__(self, read: Callable[[int], str]) -> None:
        self._read = read

    def read(self, size: int) -> bytes:
        return self._read(size).encode("utf-8", "surrogateescape")


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at one place in a JSON file of any size."""
    with open_text(path) as file:
        try:
            yield from ijson.items(_AsUtf8(file.read), prefix)
        except (ijson.JSONError, UnicodeError) as error:
            cause = re.split(r"\n|\\n", re.sub(r"^b['\"]", "", str(error)))[0][:120].rstrip(".")
            raise InputError(
                "{path} is cut off or is not valid JSON ({cause}). Export it again.", path=path.name, cause=cause
            ) from None


def json_messages(path: Path) -> Iterator[tuple[str, Any]]:
    """Each item of a JSON export's `messages`, after its place."""
    number = 0
    for number, message in enumerate(json_items(path, "messages.item"), 1):
        yield say("message {number}", number=number), message
    if not number and next(json_items(path, "messages"), None) != []:
        raise InputError('{path} has no list called "messages", so this kind of export cannot be read.', path=path.name)


def first_object(items: Iterable[Any]) -> dict[str, Any]:
    return next((item if isinstance(item, dict) else {} for item in items), {})
