"""Drawing in the card's own pixels. Pillow does not smooth shapes, so they are drawn larger and scaled down."""

import io
import re
from collections.abc import Sequence

from ...system.deferred import Image, ImageDraw
from .fonts import Typeface

Box = tuple[float, float, float, float]
_SCALE = 2
_UNBROKEN = re.compile(r"[（「“《(]?(?:[!-~]{1,20}|.)[，。、；：！？）」”》]{0,2}")


class Canvas:
    def __init__(self, typeface: Typeface, width: int, height: int, colour: str) -> None:
        self._typeface = typeface
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), colour)
        self._draw = ImageDraw.Draw(self._image)

    def box(self, box: Box, colour: str, radius: int = 0) -> None:
        self._draw.rounded_rectangle(_scaled(box), radius * _SCALE, colour)

    def dot(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(_scaled((x - radius, y - radius, x + radius, y + radius)), colour)

    def polygon(self, points: Sequence[tuple[float, float]], colour: str) -> None:
        self._draw.polygon([(x * _SCALE, y * _SCALE) for x, y in points], colour)

    def text(self, x: float, y: float, text: str, size: int, colour: str, align: str = "l", bold: bool = False) -> None:
        """`y` is the middle of the line, and `align` is l, m or r."""
        self._draw.text(
            (x * _SCALE, y * _SCALE),
            self._typeface.drawable(text),
            colour,
            self._typeface.at(size * _SCALE),
            anchor=align + "m",
            stroke_width=int(bold),
        )

    def png(self) -> bytes:
        output = io.BytesIO()
        self._image.reduce(_SCALE).save(output, "PNG")
        return output.getvalue()


def wrap(typeface: Typeface, text: str, size: int, width: int, limit: int) -> list[str]:
    """At most `limit` lines, the last marking any cut. No line starts with a comma or breaks a short Latin word."""
    font, lines = typeface.at(size * _SCALE), [""]
    for piece in _UNBROKEN.findall(typeface.drawable(text)):
        if font.getlength(lines[-1] + piece) > width * _SCALE:
            if len(lines) == limit:
                lines[-1] = lines[-1][:-1] + "…"
                break
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _scaled(box: Box) -> list[float]:
    return [value * _SCALE for value in box]
