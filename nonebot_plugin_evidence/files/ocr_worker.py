"""The OCR process. For each path on its input it prints a `Parsed` as JSON, and it ends when the input does."""

import faulthandler
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import msgspec
import psutil

from .ceiling import is_out_of_room
from .child import settle_in
from .parsers import Unread
from .worker import Parsed

ALLOCATED_BYTES = 700_000_000
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime would otherwise report its use to Microsoft.
}


def read(path: Path) -> Parsed:
    try:
        # Imported here, after the limits are set, and never in the bot.
        from .ocr_picture import open_picture

        picture = open_picture(path)
        from .ocr_layout import text_of
        from .ocr_models import pieces_in

        return Parsed("extracted", text_of(*pieces_in(picture)))
    except Unread as unread:
        return Parsed(str(unread))
    except ImportError as error:
        return Parsed("crashed", fault=f"cannot import {error.name}")
    except Exception as error:  # noqa: BLE001 (the bot must get an answer)
        # onnxruntime and OpenCV say it only in words.
        if is_out_of_room(error) or "alloc" in str(error):
            return Parsed("oversized", fault="out of memory")
        return Parsed("crashed", fault=type(error).__name__)


def main(time_limit: str) -> None:
    settle_in(ALLOCATED_BYTES)
    os.environ.update(_ENVIRONMENT)
    with suppress(psutil.AccessDenied):  # The bot's own priority is lower still.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))  # The name is Windows's.
    for line in sys.stdin:
        faulthandler.dump_traceback_later(float(time_limit) + 5, exit=True)
        with redirect_stdout(sys.stderr):
            parsed = read(Path(os.fsdecode(bytes.fromhex(line))))
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(b"\n" + msgspec.json.encode(parsed) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
