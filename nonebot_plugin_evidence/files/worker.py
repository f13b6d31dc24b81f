"""The extraction process, which reads one file."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..language.text import well_formed, without_radicals
from .ceiling import ALLOCATED_BYTES
from .child import Parsed, ReaderFailed, failure_of, serve
from .parsers import ARCHIVES, MAX_PIECE_CHARACTERS, PARSERS
from .places import FileLine, FilePlace

MAX_CHARACTERS = 2_000_000
MAX_LISTED = 5000
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\ufeff]")


def parse(path: Path, parser: str, time_limit: float) -> Parsed:
    """A long document gives what was read within half the time limit."""
    deadline, is_archive = time.monotonic() + time_limit / 2, parser in ARCHIVES
    lines: list[str] = []
    places: list[FilePlace] = []
    size, is_cut = 0, False
    try:
        for text, place in _single_lines(PARSERS[parser](path) if path.stat().st_size else ()):
            if is_cut := bool(lines) and (time.monotonic() > deadline or (is_archive and len(lines) == MAX_LISTED)):
                break
            if text.strip():
                place = place._replace(start=len(lines))
                if not places or places[-1].after(place.start - places[-1].start) != place:
                    places.append(place._replace(part=well_formed(place.part)))
                lines.append(text)
                if is_cut := (size := size + len(text) + 1) > MAX_CHARACTERS:
                    break
    except Exception as error:  # noqa: BLE001 (the libraries raise anything at a damaged file)
        return failure_of(error, Parsed("corrupt"))
    text = without_radicals(well_formed("".join(line + "\n" for line in lines)[:MAX_CHARACTERS]))
    return Parsed("empty" if not text else "listed" if is_archive else "extracted", text, is_cut, places=places)


def _single_lines(pieces: Iterable[FileLine]) -> Iterator[tuple[str, FilePlace]]:
    for text, place in pieces:
        if len(text) > MAX_PIECE_CHARACTERS:
            raise ReaderFailed("oversized")
        for step, line in enumerate(_CONTROLS.sub("", text).splitlines() or [""]):
            yield line, place.after(step)


if __name__ == "__main__":
    serve(parse, ALLOCATED_BYTES)
