"""The extraction process. It reads one file and prints a `Parsed` as JSON."""

import faulthandler
import re
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import msgspec

from ..language.text import well_formed
from .ceiling import ALLOCATED_BYTES, is_out_of_room
from .child import settle_in
from .parsers import ARCHIVES, PARSERS, Unread
from .places import Place

MAX_CHARACTERS = 2_000_000
MAX_LISTED = 5000
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\ufeff]")


class Parsed(msgspec.Struct):
    status: str
    text: str = ""
    is_cut: bool = False
    fault: str = ""
    """Why it crashed, for the log. Never an error's message, which may quote the file."""
    places: list[Place] = []


def parse(path: Path, parser: str, seconds: float) -> Parsed:
    """A long document gives what was read within `seconds`."""
    deadline, is_archive = time.monotonic() + seconds, parser in ARCHIVES
    lines: list[str] = []
    places: list[Place] = []
    size, is_cut, part, number, is_placed = 0, False, "", 0, True
    try:
        for piece in PARSERS[parser](path) if path.stat().st_size else ():
            if isinstance(piece, Place):
                part, number, is_placed = well_formed(piece.part), piece.number, False
                continue
            if is_cut := bool(lines) and (time.monotonic() > deadline or (is_archive and len(lines) == MAX_LISTED)):
                break
            for line in _CONTROLS.sub("", piece[: 2 * MAX_CHARACTERS]).splitlines():
                if line.strip():
                    places += [] if is_placed else [Place(part, number, len(lines))]
                    lines.append(line)
                    size += len(line) + 1
                # Blank lines are left out, so the numbers start again after them.
                is_placed, number = bool(line.strip()), number and number + 1
            if is_cut := size > MAX_CHARACTERS:
                break
    except Unread as unread:
        return Parsed(str(unread))
    except ImportError as error:
        return Parsed("crashed", fault=f"cannot import {error.name}")
    except Exception as error:  # noqa: BLE001 (the libraries raise anything at a damaged file)
        return Parsed("oversized" if is_out_of_room(error) else "corrupt")
    text = well_formed("".join(line + "\n" for line in lines)[:MAX_CHARACTERS])
    return Parsed("empty" if not text else "listed" if is_archive else "extracted", text, is_cut, places=places)


def main(path: str, parser: str, time_limit: str) -> None:
    settle_in(ALLOCATED_BYTES)
    faulthandler.dump_traceback_later(float(time_limit) + 5, exit=True)
    # openpyxl imports numpy if it can, and numpy allocates a buffer and a thread for each core.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    with redirect_stdout(sys.stderr):
        parsed = parse(Path(path), parser, float(time_limit) / 2)
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(parsed))


if __name__ == "__main__":
    main(*sys.argv[1:])
