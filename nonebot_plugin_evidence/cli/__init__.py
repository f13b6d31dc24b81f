"""The `evidence` command."""

import io
import logging
import sys

from ..errors import EvidenceError
from .app import app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # A Windows pipe would otherwise get GBK.
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except EvidenceError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}: {error.filename or 'the data folder'}")
