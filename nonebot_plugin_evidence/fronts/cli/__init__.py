"""The `evidence` command."""

import atexit
import gc
import logging
import os
import sys
from typing import Any

from typer import BadParameter

from ...errors import EvidenceError
from ...messages import fit_encoding, from_library, is_chinese, say
from .app import app_for

# The base of its errors. An older Typer takes that from Click, and a newer one has its own.
_UsageError: Any = BadParameter.__mro__[BadParameter.__mro__.index(Exception) - 1]


def main() -> None:
    # A command is mostly imports and short-lived rows, so collecting often, or at exit, finds nothing.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a spinning thread for each core.
    fit_encoding(sys.stdout, is_result=sys.argv[1:2] != ["doctor"])
    fit_encoding(sys.stderr)
    logging.basicConfig(format="%(message)s")
    try:
        # Typer would print a usage error itself, in English.
        sys.exit(app_for(sys.argv[1:])(standalone_mode=not is_chinese()))
    except _UsageError as error:
        print(_usage_in_chinese(error), file=sys.stderr)
        sys.exit(error.exit_code)
    except EvidenceError as error:
        sys.exit(say("Error: {error}", error=error))
    except OSError as error:
        sys.exit(say("Error: {error}: {file}", error=error, file=error.filename or say("the data folder")))


def _usage_in_chinese(error: Any) -> str:
    message, context = error.format_message(), getattr(error, "ctx", None)
    line = f"错误：{from_library(message)}"
    if not context:
        return line
    if message == context.get_help():  # No command was given.
        return str(message)
    return f"{from_library(context.get_usage())}\n运行 '{context.command_path} --help' 可以查看帮助。\n\n{line}"
