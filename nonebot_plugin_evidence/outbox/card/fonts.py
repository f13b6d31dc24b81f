"""Find a font that can write Chinese, and learn which characters it lacks."""

from __future__ import annotations

import unicodedata
from pathlib import Path

from ...system.deferred import Image, ImageDraw, ImageFont

# Pillow looks for a bare file name in each system's font folders. The number picks the Simplified Chinese face.
SYSTEM_FONTS = (
    ("msyh.ttc", 0),  # Windows
    ("msyh.ttf", 0),
    ("simhei.ttf", 0),
    ("Hiragino Sans GB.ttc", 0),  # macOS
    ("STHeiti Medium.ttc", 1),
    ("NotoSansCJK-Regular.ttc", 2),  # Linux
    ("NotoSansCJK-VF.ttc", 2),
    ("NotoSansCJKsc-Regular.otf", 0),
    ("NotoSansSC-Regular.otf", 0),
    ("SourceHanSansCN-Regular.otf", 0),
    ("SourceHanSansSC-Regular.otf", 0),
    ("wqy-microhei.ttc", 0),
    ("wqy-zenhei.ttc", 0),
    ("simsun.ttc", 0),
)
_NEEDED = "记忆整理证据变化决定待办过期核对0a#"
_IN_NO_FONT = "\uffff"
_PROBE_SIZE = 24


class Typeface:
    """One card's use of a font. FreeType's faces must not be shared between threads."""

    def __init__(self, name: str, index: int) -> None:
        self._probe = ImageFont.truetype(name, _PROBE_SIZE, index, layout_engine=ImageFont.Layout.BASIC)
        self._sizes: dict[int, ImageFont.FreeTypeFont] = {}
        self._box = self._pixels(_IN_NO_FONT)
        self._known = {" ": True}

    def at(self, size: int) -> ImageFont.FreeTypeFont:
        if size not in self._sizes:
            self._sizes[size] = self._probe.font_variant(size=size)
        return self._sizes[size]

    def drawable(self, text: str) -> str:
        """The text on one line, without the characters that would come out as boxes."""
        return " ".join("".join(filter(self._has, " ".join(unicodedata.normalize("NFC", text).split()))).split())

    def _has(self, character: str) -> bool:
        if character not in self._known:
            is_visible = unicodedata.category(character)[0] not in "CM"
            self._known[character] = is_visible and self._pixels(character) != self._box
        return self._known[character]

    def _pixels(self, character: str) -> bytes:
        image = Image.new("L", (2 * _PROBE_SIZE, 2 * _PROBE_SIZE))
        ImageDraw.Draw(image).text((0, 0), character, 255, self._probe)
        return image.tobytes()


def find_typeface(configured: Path | None) -> Typeface | None:
    """The configured font, or without one a known system font. None if it cannot write Chinese."""
    for name, index in [(str(configured), 0)] if configured else SYSTEM_FONTS:
        try:
            typeface = Typeface(name, index)
        except OSError:
            continue
        if typeface.drawable(_NEEDED) == _NEEDED:
            return typeface
    return None
