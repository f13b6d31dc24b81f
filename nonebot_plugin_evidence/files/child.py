"""Start a process that reads a stranger's file, and that such a file may take down."""

import os
import signal
import subprocess
import sys

from .ceiling import limit_this_process


def start(module: str, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    # Not asyncio's subprocess, which needs an event loop that uvicorn does not always choose on Windows.
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # The libraries' warnings quote the file, and there may be no end of them.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # A bot may have added to the path.
    )


def settle_in(allocated_bytes: int) -> None:
    """The first thing that the started process does."""
    # A signal that stops the bot must not pass for a bad file. The bot ends this process, or else its own timer does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    limit_this_process(allocated_bytes)
