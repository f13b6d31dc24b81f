"""The OCR process. It finds the pieces of text in a picture and reads them, with the two models in RapidOCR's wheel."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

import psutil
from PIL import Image, ImageOps, ImageStat

from .child import Parsed, ReaderFailed, failure_of, serve
from .ocr import ALLOCATED_BYTES
from .ocr_layout import Box, Piece, text_of

MAX_PIXELS = 25_000_000
MAX_SIDE = 30_000
_SHORT_SIDE = 1500
"""Enough for a page of small print."""
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")
MAX_CHARACTERS = 10_000
_MIN_SIDE = 12
_MIN_CONFIDENCE = 0.7
_SURE = 0.9
# Text is found in a smaller copy, one band at a time, since that model needs 200 bytes a pixel.
_FINDING_SHORT_SIDE = 900
_FINDING_WIDTH = 4000
_BAND_PIXELS = 700_000
_BAND_HEIGHT = 1280
_EDGE = 8
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime would otherwise report its use to Microsoft.
}


def _read_picture(path: Path, _parser: str, _time_limit: float) -> Parsed:
    try:
        picture = _decoded(path)
    except Exception as error:  # noqa: BLE001 (Pillow raises anything at a damaged file)
        return failure_of(error, Parsed("oversized" if isinstance(error, Image.DecompressionBombError) else "corrupt"))
    try:
        return Parsed("extracted", text_of(*_pieces_in(picture)))
    except Exception as error:  # noqa: BLE001 (the bot must get an answer)
        # onnxruntime and OpenCV say only in words that memory ran out.
        status = "oversized" if "alloc" in str(error) else "crashed"
        return failure_of(error, Parsed(status, fault=type(error).__name__))


def _decoded(path: Path) -> Image.Image:
    """Upright, opaque and of a bounded size."""
    with Image.open(path, formats=_FORMATS) as picture:  # This reads only the header.
        picture.draft("RGB", (_SHORT_SIDE, _SHORT_SIDE))  # A large JPEG can be decoded at a fraction of its size.
        if picture.width * picture.height > MAX_PIXELS or max(picture.size) > MAX_SIDE:
            raise ReaderFailed("oversized")
        # An MPO is a camera's JPEG with a second view.
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            raise ReaderFailed("animated")
        ImageOps.exif_transpose(picture, in_place=True)
        opaque = _opaque(picture)
    return opaque if min(opaque.size) <= _SHORT_SIDE else ImageOps.cover(opaque, (_SHORT_SIDE, _SHORT_SIDE))


def _opaque(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip to white.
        return picture.point(lambda level: level / 256).convert("RGB")
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    ink = picture if picture.mode == "RGBA" else picture.convert("RGBA")
    visible = ImageStat.Stat(ink.convert("L"), ink.getchannel("A"))
    is_light = visible.sum[0] > 128 * visible.count[0]
    paper = Image.new("RGB", ink.size, "black" if is_light else "white")
    paper.paste(ink, mask=ink)
    return paper


def _pieces_in(picture: Image.Image) -> tuple[list[Piece], int]:
    """The pieces, and the width of the picture when its text is upright."""
    boxes = _boxes_in(picture)
    if sum(box.height for box in boxes) > sum(box.width for box in boxes):
        picture = picture.transpose(Image.Transpose.ROTATE_90)
        boxes = _boxes_in(picture)
    if _is_upside_down(picture, boxes):
        picture = picture.transpose(Image.Transpose.ROTATE_180)
        boxes = _boxes_in(picture)
    pieces, characters = [], 0
    for box in boxes:
        text, confidence = _read(_cut_out(picture, box))
        if text and confidence >= _MIN_CONFIDENCE:
            pieces.append(Piece(text, box))
            characters += len(text)
        if characters > MAX_CHARACTERS:
            break
    return pieces, picture.width


@cache
def _models() -> Any:
    # Imported only after the limits and the environment are set.
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    folder = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            # Given a path, RapidOCR never downloads a model.
            "Det.model_path": str(folder / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(folder / "PP-OCRv6_rec_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": _FINDING_WIDTH,
            "Global.use_cls": False,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,  # It would make a wide band several times larger.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )


def _boxes_in(picture: Image.Image) -> list[Box]:
    scale = min(1, _FINDING_SHORT_SIDE / min(picture.size), _FINDING_WIDTH / picture.width)
    width, height = round(picture.width * scale), round(picture.height * scale)
    if min(width, height) < _MIN_SIDE:
        return []
    small, band_height = picture.resize((width, height)), min(_BAND_PIXELS // width, _BAND_HEIGHT)
    boxes: list[Box] = []
    above: list[Box] = []
    top = bottom = 0
    while bottom < height:
        bottom = min(top + band_height, height)
        band = small.crop((0, top, max(width, 32), max(bottom, top + 32)))
        found = _models()(band, use_det=True, use_rec=False).boxes
        inside = [] if found is None else [Box(complex(x, y) + top * 1j for x, y in corners) for corners in found]
        # The next band starts above the lines that this one cuts through.
        cut = [box for box in inside if bottom < height and box.bottom > bottom - _EDGE and box.top > top + 8 * _EDGE]
        above = [box for box in inside if box not in cut and not any(other.holds(box.centre) for other in above)]
        boxes += above
        top = int(min((box.top for box in cut), default=bottom - 2 * _EDGE)) - 2 * _EDGE
    return [box.scaled(1 / scale) for box in boxes]


def _is_upside_down(picture: Image.Image, boxes: list[Box]) -> bool:
    samples = [_cut_out(picture, box) for box in sorted(boxes, key=lambda box: box.width)[-2:]]
    if not samples or (upright := mean(_read(sample)[1] for sample in samples)) >= _SURE:
        return False
    return mean(_read(sample.rotate(180))[1] for sample in samples) > max(upright, _MIN_CONFIDENCE)


def _cut_out(picture: Image.Image, box: Box) -> Image.Image:
    # Pillow takes the corners anticlockwise.
    quad = [value for index in (0, 3, 2, 1) for value in (box.corners[index].real, box.corners[index].imag)]
    size = (max(1, round(box.width)), max(1, round(box.height)))
    return picture.transform(size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)


def _read(line: Image.Image) -> tuple[str, float]:
    if line.height > 2.5 * line.width:  # Written downwards.
        line = line.transpose(Image.Transpose.ROTATE_90)
    found = _models()(line, use_det=False, use_rec=True)
    return (found.txts[0].strip(), found.scores[0]) if found.txts else ("", 0.0)


if __name__ == "__main__":
    os.environ.update(_ENVIRONMENT)
    with suppress(psutil.AccessDenied):  # The bot's own priority is lower still.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))  # The name is Windows's.
    serve(_read_picture, ALLOCATED_BYTES)
