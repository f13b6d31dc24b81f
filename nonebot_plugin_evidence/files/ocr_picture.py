"""Decode a stranger's picture into one that OCR can read: upright, opaque and of a bounded size."""

from pathlib import Path

from PIL import Image, ImageOps, ImageStat

from .ceiling import is_out_of_room
from .child import ReaderFailed

MAX_PIXELS = 25_000_000
MAX_SIDE = 30_000
_SHORT_SIDE = 1500
"""Enough for a page of small print."""
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")


def open_picture(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=_FORMATS) as picture:  # This reads only the header.
            picture.draft("RGB", (_SHORT_SIDE, _SHORT_SIDE))  # A large JPEG can be decoded at a fraction of its size.
            if picture.width * picture.height > MAX_PIXELS or max(picture.size) > MAX_SIDE:
                raise ReaderFailed("oversized")
            # An MPO is a camera's JPEG with a second view.
            if picture.format != "MPO" and getattr(picture, "is_animated", False):
                raise ReaderFailed("animated")
            ImageOps.exif_transpose(picture, in_place=True)
            return _shrunk(_opaque(picture))
    except ReaderFailed:
        raise
    except Exception as error:  # Pillow raises anything at a damaged file.
        if is_out_of_room(error):
            raise
        raise ReaderFailed("oversized" if isinstance(error, Image.DecompressionBombError) else "corrupt") from error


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


def _shrunk(picture: Image.Image) -> Image.Image:
    if min(picture.size) <= _SHORT_SIDE:
        return picture
    return ImageOps.cover(picture, (_SHORT_SIDE, _SHORT_SIDE))
