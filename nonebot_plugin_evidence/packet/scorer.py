"""A linear model over hashed wording and a line's situation. `training/` makes its weights."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..language.kinds import FactKind
from . import features
from .features import Floats, Hashed
from .lines import Candidate

KINDS: tuple[FactKind, ...] = (
    FactKind.PREFERENCE,
    FactKind.BACKGROUND,
    FactKind.TODO,
    FactKind.DECISION,
    FactKind.ERROR,
)
WEIGHTS_FILE = "weights.npz"
FACT, TRAP, IDLE, PROMISE = range(4)
_AT_ONCE = 1000
"""The arrays for so many lines fit the processor's cache."""


class Weights(NamedTuple):
    """Each has one row per output: a fact; a trap; worded like a fact, but idle talk; a bolder guess at a fact; then KINDS."""

    hashed: NDArray[Any]
    scale: Floats
    """`hashed` is stored as bytes, and this is the size of their steps."""
    situation: Floats


class Assessment(NamedTuple):
    score: float
    kind: FactKind
    doubt: float
    promise: float


@cache
def weights() -> Weights:
    with (files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return Weights(stored["hashed"], stored["scale"], stored["situation"])


def _logits(blocks: list[Hashed], output: int) -> Floats:
    table, total = weights().hashed[output], np.zeros(len(blocks[0].values))
    for columns, bounds, values in blocks:
        filled = np.flatnonzero(np.diff(bounds))
        total[filled] += values[filled] * np.add.reduceat(table.take(columns).astype(np.float64), bounds[filled])
    return np.asarray(total * weights().scale[output])


def _chance(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


def rough_scores(texts: Sequence[str]) -> list[float]:
    """By wording alone, for ranking lines by the million."""
    parts = (features.wording(texts[start : start + _AT_ONCE]) for start in range(0, len(texts), _AT_ONCE))
    return [score for blocks in parts for score in _chance(_logits(blocks, FACT) - 4).tolist()]


def assess(candidates: Sequence[Candidate]) -> list[Assessment]:
    if not candidates:
        return []
    blocks = features.wording([candidate.line.text for candidate in candidates]) + features.surroundings(candidates)
    logits = np.array([_logits(blocks, output) for output in range(len(weights().hashed))])
    # Not `@`: a threaded BLAS may round differently from one machine to the next.
    logits += np.einsum("of,lf->ol", weights().situation, features.situation(candidates))
    chances = np.round(_chance(logits[: PROMISE + 1]), 6)
    kinds = (KINDS[index] for index in logits[PROMISE + 1 :].argmax(axis=0))
    doubts = 1 - (1 - chances[TRAP]) * (1 - chances[IDLE])
    return list(map(Assessment, chances[FACT].tolist(), kinds, doubts.tolist(), chances[PROMISE].tolist()))
