"""Open a file that a person saved, in whichever encoding they saved it."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from ..messages import say
from .deferred import charset_normalizer

_SAMPLE_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5"]
# A file name is too short to tell Big5 from GBK, which is far more common on QQ.
_NAME_ENCODINGS = ["utf_8", "gb18030"]


def open_text(path: Path) -> TextIO:
    """Bytes that do not fit the encoding come back as lone surrogates, for the reader to count."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        end = max(sample.rfind(b"\n"), sample.rfind(b'"'), 0)
        if sample.startswith((BOM_UTF16_BE, BOM_UTF16_LE)):
            end -= end % 2
        sample = sample[:end] or sample
    encoding = _encoding(sample, _ENCODINGS, path.name)
    return path.open(encoding="utf-8-sig" if encoding in ("utf_8", "ascii") else encoding, errors="surrogateescape")


def decode_names(names: list[bytes]) -> list[str]:
    """The names in an archive, which are judged together."""
    encoding = _encoding(b"\n".join(names), _NAME_ENCODINGS, say("The list of names"))
    return [name.decode(encoding) for name in names]


def _encoding(content: bytes, candidates: list[str], what: str) -> str:
    # Chat is messy by the library's standards, so mess alone rules out no encoding.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=candidates, threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError("{what} is damaged, or is not text in UTF-8, GBK, UTF-16 or Big5.", what=what)
    return match.encoding
