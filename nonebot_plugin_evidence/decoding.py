"""Open a file that a person saved, in whichever encoding they saved it."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from .errors import InputError

_SAMPLE_BYTES = 4 * 2**20
_ENCODINGS = ["utf_8", "gb18030", "utf_16", "big5"]


def open_text(path: Path) -> TextIO:
    """Bytes that do not fit the encoding come back as lone surrogates, for the reader to count."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b'"'), 0) or None]
    match = _best(sample)
    if match is None:
        raise InputError(f"{path.name} is not text in UTF-8, GBK, UTF-16 or Big5.")
    encoding = "utf-8-sig" if match.encoding in ("utf_8", "ascii") else match.encoding
    return path.open(encoding=encoding, errors="surrogateescape")


def decode(content: bytes) -> str:
    return str(_best(content) or content.decode("utf-8", "replace"))


def _best(content: bytes) -> CharsetMatch | None:
    # Chat is messy by the library's standards, so mess alone rules out no encoding.
    return from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
