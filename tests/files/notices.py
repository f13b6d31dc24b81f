"""Pictures of Chinese notices, for the real OCR engine to read."""

import io
import os
from collections.abc import Sequence

import pytest
from PIL import Image, ImageDraw, ImageFont

from nonebot_plugin_evidence.files import ocr
from nonebot_plugin_evidence.outbox.card import find_typeface


def require_ocr() -> None:
    """Skip the calling test without the engine or a font. Where CI has installed both, fail instead."""
    stop = pytest.fail if os.environ.get("EVIDENCE_TEST_OCR") == "required" else pytest.skip
    if not ocr.is_installed():
        stop("Reading pictures needs the ocr extra (uv sync --extra ocr).")
    if not find_typeface(None):
        stop("Drawing a notice needs a Chinese font (Debian: apt install fonts-wqy-microhei).")


def draw_notice(lines: Sequence[str], **style) -> bytes:
    return encoded(notice_image(lines, **style))


def notice_image(lines: Sequence[str], *, width=720, size=30, ink="black", paper="white", spacing=1.6) -> Image.Image:
    """A long line wraps at the margin, and a line with tabs is a row of a ruled table."""
    font, step = find_typeface(None).at(size), round(size * spacing)
    room = width - 2 * size
    rows = [row for line in lines for row in ([line] if "\t" in line else _wrapped(line, font, room))]
    image = Image.new("RGBA", (width, len(rows) * step + 2 * size), paper)
    pen = ImageDraw.Draw(image)
    for number, row in enumerate(rows):
        cells, top = row.split("\t"), size + number * step
        for column, cell in enumerate(cells):
            left, is_ruled = size + column * room / len(cells), len(cells) > 1
            if is_ruled:
                pen.rectangle((left, top, left + room / len(cells), top + step), outline="gray")
            pen.text((left + is_ruled * size / 3, top + step / 2), cell, ink, font, anchor="lm")
    return image


def encoded(image: Image.Image, kind="PNG", **options) -> bytes:
    file = io.BytesIO()
    (image.convert("RGB") if kind == "JPEG" else image).save(file, kind, **options)
    return file.getvalue()


def _wrapped(line: str, font: ImageFont.FreeTypeFont, room: int) -> list[str]:
    rows = [""]
    for character in line:
        if font.getlength(rows[-1] + character) > room:
            rows.append("")
        rows[-1] += character
    return rows
