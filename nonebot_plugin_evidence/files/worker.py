"""The extraction process. It reads one file and prints a `Parsed` as JSON."""

import faulthandler
import re
import signal
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import msgspec

from ..text import well_formed
from .parsers import ARCHIVES, PARSERS, Unread

MAX_CHARACTERS = 2_000_000
MAX_LISTED = 5000
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\ufeff]")


class Parsed(msgspec.Struct):
    status: str
    text: str = ""
    is_cut: bool = False


def parse(path: Path, parser: str, seconds: float) -> Parsed:
    """A long document gives what was read within `seconds`."""
    deadline, is_archive = time.monotonic() + seconds, parser in ARCHIVES
    lines: list[str] = []
    size, is_cut = 0, False
    try:
        for piece in PARSERS[parser](path) if path.stat().st_size else ():
            if is_cut := bool(lines) and (time.monotonic() > deadline or (is_archive and len(lines) == MAX_LISTED)):
                break
            fresh = [line for line in _CONTROLS.sub("", piece[: 2 * MAX_CHARACTERS]).splitlines() if line.strip()]
            lines += fresh
            size += sum(len(line) + 1 for line in fresh)
            if is_cut := size > MAX_CHARACTERS:
                break
    except Unread as unread:
        return Parsed(str(unread))
    except (ImportError, MemoryError):
        raise
    except Exception:  # noqa: BLE001 (the libraries raise anything at a damaged file)
        return Parsed("corrupt")
    text = well_formed("".join(line + "\n" for line in lines)[:MAX_CHARACTERS])
    return Parsed("empty" if not text else "listed" if is_archive else "extracted", text, is_cut)


def main(path: str, parser: str, time_limit: str) -> None:
    # A signal that stops the bot must not pass for a bad file. The bot ends this process, or else the timer does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    faulthandler.dump_traceback_later(float(time_limit) + 5, exit=True)
    with redirect_stdout(sys.stderr):
        parsed = parse(Path(path), parser, float(time_limit) / 2)
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(parsed))


if __name__ == "__main__":
    main(*sys.argv[1:])
