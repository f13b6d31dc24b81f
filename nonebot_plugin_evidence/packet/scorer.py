"""A linear model over hashed wording and a line's situation. `training/` makes its weights."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..language.kinds import FactKind
from . import features
from .features import Floats, Hashed
from .lines import Candidate

KINDS: tuple[FactKind, ...] = ("偏好", "背景", "待办", "决策", "错误")
WEIGHTS_FILE = "weights.npz"
FACT, TRAP, IDLE, PROMISE = range(4)


class Weights(NamedTuple):
    """Each has one row per output: a fact; a trap; worded like a fact, but idle talk; a bolder guess at a fact; then KINDS."""

    hashed: Floats
    situation: Floats


class Assessment(NamedTuple):
    score: float
    kind: FactKind
    doubt: float
    promise: float


@cache
def weights() -> Weights:
    with (files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return Weights(stored["hashed"] * stored["scale"], stored["situation"])


def _sum(blocks: list[Hashed], table: Floats, count: int) -> Floats:
    return np.asarray(sum(np.bincount(b.rows, table[b.columns] * b.values, count) for b in blocks), np.float64)


def _chance(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


def rough_scores(texts: Sequence[str]) -> list[float]:
    """By wording alone, for ranking lines by the million."""
    logits = _sum(features.wording(texts), weights().hashed[FACT], len(texts)) if texts else np.empty(0)
    return list(_chance(logits - 4).tolist())


def assess(candidates: Sequence[Candidate]) -> list[Assessment]:
    if not candidates:
        return []
    blocks = features.wording([candidate.line.text for candidate in candidates]) + features.surroundings(candidates)
    logits = np.array([_sum(blocks, table, len(candidates)) for table in weights().hashed])
    # Not `@`: a threaded BLAS may round differently from one machine to the next.
    logits += np.einsum("of,lf->ol", weights().situation, features.situation(candidates))
    chances = np.round(_chance(logits[: PROMISE + 1]), 6)
    kinds = (KINDS[index] for index in logits[PROMISE + 1 :].argmax(axis=0))
    doubts = 1 - (1 - chances[TRAP]) * (1 - chances[IDLE])
    return list(map(Assessment, chances[FACT].tolist(), kinds, doubts.tolist(), chances[PROMISE].tolist()))
