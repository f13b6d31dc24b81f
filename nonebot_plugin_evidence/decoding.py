"""Open a file that a person saved, in whichever encoding they saved it."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from .errors import InputError

_SAMPLE_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5"]
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")


def open_text(path: Path) -> TextIO:
    """Bytes that do not fit the encoding come back as lone surrogates, for the reader to count."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        end = max(sample.rfind(b"\n"), sample.rfind(b'"'), 0)
        if sample.startswith((BOM_UTF16_BE, BOM_UTF16_LE)):
            end -= end % 2
        sample = sample[:end] or sample
    match = _best(sample)
    if match is None:
        raise InputError(f"{path.name} is damaged, or is not text in UTF-8, GBK, UTF-16 or Big5.")
    encoding = "utf-8-sig" if match.encoding in ("utf_8", "ascii") else match.encoding
    return path.open(encoding=encoding, errors="surrogateescape")


def decode(content: bytes) -> str:
    return str(_best(content) or content.decode("utf-8", "replace"))


def _best(content: bytes) -> CharsetMatch | None:
    # Chat is messy by the library's standards, so mess alone rules out no encoding.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    return min(matches, key=_unlikelihood, default=None)


def _unlikelihood(match: CharsetMatch) -> tuple[bool, int]:
    """The library's own ranking misreads a few Chinese words, so QQ's habits decide among the encodings that fit.

    Big5 always fits GB18030 too, but then comes out strewn with private-use characters.
    """
    is_garbled = match.encoding == "gb18030" and bool(_PRIVATE_USE.search(str(match)))
    return is_garbled, min(map(_ENCODINGS.index, match.could_be_from_charset))
