"""Numbers that describe a line, for the learned scorer. Training and scoring both use these."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..language import cues
from ..language.text import tokens
from .lines import Candidate, Line

BITS = 18
CUE_CHARACTERS = 400
_READ_CHARACTERS = 200
_AFTER_I = 8
_FIRST_PERSON = ("我", "咱", "i", "we", "my")
_NOT_TEXT = re.compile(r"⟦[^⟧]*⟧|@\S+")
_LINKS = re.compile(r"https?://[!-~]+")
_MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(32, 1_000_003, np.uint64))
Floats = NDArray[np.float64]


class Hashed(NamedTuple):
    """A sparse matrix with a row per text. Words are hashed, so the weights hold none."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: Floats


def _units(texts: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A code and a text's index for each Chinese character, sign, number and Latin word, with both ends marked."""
    joined = "".join(f" \x02{text[:_READ_CHARACTERS].replace(chr(2), '')} \x03" for text in texts)
    joined = cues.folded(_LINKS.sub("§", _NOT_TEXT.sub("@", joined)))
    points = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    is_han = (points >= 0x4E00) & (points <= 0x9FFF)
    points[1:-1][is_han[:-2] & (points[1:-1] == 32) & is_han[2:]] = ord("，")  # People type a space for a comma.
    is_letter, is_digit = (points >= 97) & (points <= 122), (points >= 48) & (points <= 57)
    continues = np.concatenate(([False], (is_letter[1:] & is_letter[:-1]) | (is_digit[1:] & is_digit[:-1])))
    starts = np.flatnonzero(~continues)
    offsets = np.arange(len(points)) - starts[np.cumsum(~continues) - 1]
    codes = np.add.reduceat(points * _POWERS[offsets % len(_POWERS)], starts)
    codes[is_digit[starts]] = 48
    firsts = points[starts]
    return codes[firsts != 32], np.cumsum(firsts == 2)[firsts != 32] - 1


def _block(codes: NDArray[np.uint64], rows: NDArray[np.int64], salt: int, weight: float, count: int) -> Hashed:
    """Each feature counts once in a text, and a block has the same length in every text."""
    columns = (((codes + np.uint64(salt)) * _MIX) >> np.uint64(64 - BITS)).astype(np.int64)
    keys = np.sort(rows << BITS | columns)
    keys = keys[np.concatenate(([True], keys[1:] != keys[:-1]))[: len(keys)]]
    rows = keys >> BITS
    return Hashed(rows, keys & (2**BITS - 1), weight / np.sqrt(np.bincount(rows, minlength=count)[rows]))


def _pairs(
    codes: NDArray[np.uint64], rows: NDArray[np.int64], gap: int
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    within = rows[gap:] == rows[:-gap]
    return ((codes[:-gap] * _MIX) ^ codes[gap:])[within], rows[gap:][within]


def wording(texts: Sequence[str]) -> list[Hashed]:
    codes, rows = _units(texts)
    places = np.arange(len(codes))
    last_i = np.maximum.accumulate(np.where(np.isin(codes, _units(_FIRST_PERSON)[0][1::3]), places, 0))
    about_self = (last_i > 0) & (places - last_i <= _AFTER_I) & (rows[last_i] == rows)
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
    table, script = [], cache(lambda key: (_latin_share(key), bool(re.search("[a-z]{2}", key))))
    for candidate in candidates:
        line, before = candidate.line, candidate.before
        text, around = (
            cues.folded(line.text[:CUE_CHARACTERS]),
            [other.key[:60] for other in (*before, line, *candidate.after)],
        )
        size, pause = tokens(text), line.record.time - before[-1].record.time if before else 3600
        latins, named = zip(*map(script, around), strict=True)
        latin, technical = sum(latins) / len(around), sum(named) / max(len(around), 5)
        cue = candidate.cue = cues.cue_in(text)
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
        settings = (0.0, 0.0, 1.0) if latin > 0.95 else (1 - technical, technical, 0.0)
        table.append(
            [*(2 * value * share for share in settings for value in plain), *(cue is known for known in cues.CUES)]
        )
    return np.array(table, np.float64)


def _latin_share(key: str) -> float:
    return len(key.encode("ascii", "ignore")) / max(len(key), 1)
