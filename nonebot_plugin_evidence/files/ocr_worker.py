"""The OCR process, which reads pictures for as long as they come."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from .child import Parsed, failure_of, serve

ALLOCATED_BYTES = 700_000_000
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime would otherwise report its use to Microsoft.
}


def read(path: Path, _parser: str, _time_limit: float) -> Parsed:
    try:
        # Imported here, after the limits are set, and never in the bot.
        from .ocr_models import open_picture

        picture = open_picture(path)
        from .ocr_layout import text_of
        from .ocr_models import pieces_in

        return Parsed("extracted", text_of(*pieces_in(picture)))
    except Exception as error:  # noqa: BLE001 (the bot must get an answer)
        # onnxruntime and OpenCV say only in words that memory ran out.
        return failure_of(
            error, Parsed("oversized" if "alloc" in str(error) else "crashed", fault=type(error).__name__)
        )


if __name__ == "__main__":
    os.environ.update(_ENVIRONMENT)
    with suppress(psutil.AccessDenied):  # The bot's own priority is lower still.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))  # The name is Windows's.
    serve(read, ALLOCATED_BYTES)
