"""Numbers that describe a line, for the learned scorer. Training and scoring both use these."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..language import cues
from ..language.text import tokens
from .characters import SPACE, CharacterMap, is_between, points_of
from .lines import Candidate, Line

BITS = 18
CUE_CHARACTERS = 400
_READ_CHARACTERS = 200
_AFTER_I = 8
_FIRST_PERSON = ("我", "咱", "i", "we", "my")
_NOT_TEXT = re.compile(r"⟦[^⟧\x03]*⟧|@[^\s\x03]+")
_LINKS = re.compile(r"https?://[!-~]+")
_MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(32, 1_000_003, np.uint64))
_simplified = CharacterMap(cues.folded)
Floats = NDArray[np.float64]
Codes = NDArray[np.uint64]
Rows = NDArray[np.unsignedinteger[Any]]


class Hashed(NamedTuple):
    """A sparse matrix with a row per text. Words are hashed, so the weights hold none."""

    columns: NDArray[np.intp]
    bounds: NDArray[np.intp]
    """Where each row's columns start, and where the last row's end."""
    values: Floats
    """One for all the columns of a row."""


def _units(texts: Sequence[str]) -> tuple[Codes, Rows]:
    """A code and a text's index for each Chinese character, sign, number and Latin word, with both ends marked."""
    joined = "\x03\x02".join([text[:_READ_CHARACTERS].replace("\x02", "") for text in texts])
    points = _simplified(points_of(_LINKS.sub("§", _NOT_TEXT.sub("@", f"\x02{joined}\x03"))))
    is_han, is_letter, is_digit = (is_between(points, *ends) for ends in ("\u4e00\u9fff", "az", "09"))
    points[1:-1][is_han[:-2] & (points[1:-1] == SPACE) & is_han[2:]] = ord("，")  # People type a space for a comma.
    points[is_digit] = ord("0")
    is_first = points != SPACE
    is_first[1:] &= ~((is_letter[1:] & is_letter[:-1]) | (is_digit[1:] & is_digit[:-1]))
    firsts = points.compress(is_first)
    codes = firsts.astype(np.uint64) * _POWERS[0]
    codes[firsts == ord("0")] = ord("0")
    letters, starts = points.compress(is_letter), np.flatnonzero(is_first.compress(is_letter))
    offsets = np.arange(len(letters)) - np.repeat(starts, np.diff(starts, append=len(letters)))
    codes[is_between(firsts, "a", "z")] = np.add.reduceat(letters * _POWERS.take(offsets, mode="wrap"), starts)
    rows = np.arange(len(texts), dtype=np.min_scalar_type(len(texts) << BITS))
    return codes, np.repeat(rows, np.diff(np.flatnonzero(firsts == 2), append=len(firsts)))


def _block(codes: Codes, rows: Rows, salt: int, weight: float, count: int) -> Hashed:
    """Each feature counts once in a text, and a block has the same length in every text."""
    keys = (((codes + np.uint64(salt)) * _MIX) >> np.uint64(64 - BITS)).astype(rows.dtype) | rows << BITS
    keys.sort()
    keys = keys.compress(np.concatenate(([True], keys[1:] != keys[:-1]))[: len(keys)])
    bounds = keys.searchsorted(np.arange(count + 1, dtype=rows.dtype) << BITS)
    return Hashed((keys & (2**BITS - 1)).astype(np.intp), bounds, weight / np.sqrt(np.maximum(np.diff(bounds), 1)))


def _pairs(codes: Codes, rows: Rows, gap: int) -> tuple[Codes, Rows]:
    within = rows[gap:] == rows[:-gap]
    return ((codes[:-gap] * _MIX) ^ codes[gap:])[within], rows[gap:][within]


@cache
def _first_person() -> Codes:
    return _units(_FIRST_PERSON)[0][1::3]


def wording(texts: Sequence[str]) -> list[Hashed]:
    codes, rows = _units(texts)
    selves = np.flatnonzero(np.logical_or.reduce([codes == code for code in _first_person()]))
    after = np.minimum(selves[:, None] + np.arange(_AFTER_I + 1), len(codes) - 1)
    about_self = after[rows[after] == rows[selves, None]]
    return [
        _block(codes, rows, 1, 1.2, len(texts)),
        _block(*_pairs(codes, rows, 1), 2, 1.0, len(texts)),
        _block(*_pairs(codes, rows, 2), 3, 0.5, len(texts)),
        _block(codes[about_self], rows[about_self], 4, 0.6, len(texts)),
    ]


def surroundings(candidates: Sequence[Candidate]) -> list[Hashed]:
    """The words of the question that a line may answer, and of what was said next."""
    asked = _units([question.text if (question := _question_before(c)) else "" for c in candidates])
    following = _units([c.after[0].text if c.after else "" for c in candidates])
    return [_block(*asked, 5, 0.4, len(candidates)), _block(*following, 6, 0.35, len(candidates))]


def _question_before(candidate: Candidate) -> Line | None:
    others = (line for line in reversed(candidate.before) if line.record.user != candidate.user)
    return candidate.replied or next((line for line in others if re.search("[?？吗啥哪]|什么", line.text)), None)


def situation(candidates: Sequence[Candidate]) -> Floats:
    """A row per line. Length tells little in a technical debate and much in small talk, so each setting has its own weights."""
    spoken = Counter(candidate.user for candidate in candidates)
    table, settings = [], []
    script = cache(lambda key: (_latin_share(key), bool(re.search("[a-z]{2}", key))))
    for candidate in candidates:
        line, before = candidate.line, candidate.before
        text = candidate.cue_text[:CUE_CHARACTERS]
        around = [other.key[:60] for other in (*before, line, *candidate.after)]
        size, pause = tokens(text), line.record.time - before[-1].record.time if before else 3600
        latins, named = zip(*map(script, around), strict=True)
        latin, technical = sum(latins) / len(around), sum(named) / max(len(around), 5)
        candidate.cue = cues.cue_in(text)
        plain = [
            1,
            math.log1p(min(size, 60)) / 2,
            size > 40,
            size < 5,
            math.log1p(sum(map(len, around)) / len(around)) / 2,
            _latin_share(line.key),
            bool(cues.FIRST_PERSON.search(text)),
            bool(cues.QUESTION.search(text)),
            "你" in text,
            math.log1p(min(max(pause, 0), 3600)) / 6,
            bool(before) and before[-1].record.user == candidate.user,
            all(other.record.user != candidate.user for other in before),
            line.record.by_admin,
            math.log(spoken[candidate.user] * len(spoken) / len(candidates)) / 3,
        ]
        table.append(plain)
        settings.append((0.0, 0.0, 1.0) if latin > 0.95 else (1 - technical, technical, 0.0))
    by_setting = 2 * np.array(table, np.float64)[:, None, :] * np.array(settings)[:, :, None]
    cued = [[candidate.cue is cue for cue in cues.CUES] for candidate in candidates]
    return np.hstack([by_setting.reshape(len(candidates), -1), cued])


def _latin_share(key: str) -> float:
    return len(key.encode("ascii", "ignore")) / max(len(key), 1)
