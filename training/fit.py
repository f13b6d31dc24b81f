"""Fit the scorer's outputs by logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from nonebot_plugin_evidence.language.cues import CUES
from nonebot_plugin_evidence.packet import features
from nonebot_plugin_evidence.packet.clean import read_lines
from nonebot_plugin_evidence.packet.lines import Candidate
from nonebot_plugin_evidence.packet.pool import NEIGHBOURS
from nonebot_plugin_evidence.packet.rows import Tally
from nonebot_plugin_evidence.packet.scorer import Weights

from .chats import LETTERS, Chat

_WEAK_FACT = 0.6
_SITUATION_LEEWAY = 0.5
"""News may break into any talk, so for its promise a line's company counts for less than its words."""
_OUTSIDE_FACT = 4
"""Real chat has ten times fewer facts than the corpus, so each of its facts counts for more."""


@dataclass
class Examples:
    hashed: sparse.csr_matrix
    situation: np.ndarray
    labels: np.ndarray
    is_corpus: bool


def examples_of(chat: Chat) -> Examples:
    lines = [line for line in read_lines(chat.records, chat.snapshot(), Tally()) if not line.unfit]
    candidates = [
        Candidate(line, lines[max(at - NEIGHBOURS, 0) : at], lines[at + 1 : at + 1 + NEIGHBOURS])
        for at, line in enumerate(lines)
    ]
    blocks = features.wording([line.text for line in lines]) + features.surroundings(candidates)
    shape = len(lines), 2**features.BITS
    hashed = sum(sparse.csr_matrix((b.values.repeat(np.diff(b.bounds)), b.columns, b.bounds), shape) for b in blocks)
    labels = np.array([chat.labels[line.record.id] for line in lines])
    return Examples(hashed, features.situation(candidates), labels, chat.source == "corpus")


def fit(sets: list[Examples]) -> Weights:
    hashed = sparse.vstack([examples.hashed for examples in sets]).tocsr()
    situation = np.vstack([examples.situation for examples in sets])
    labels = np.concatenate([examples.labels for examples in sets])
    is_corpus = np.concatenate([np.full(len(examples.labels), examples.is_corpus) for examples in sets])
    # A feature seen in one chat only could single out that chat's names and sentences.
    shared = np.flatnonzero(sum((examples.hashed.getnnz(axis=0) > 0).astype(int) for examples in sets) >= 2)
    plain = sparse.hstack([hashed[:, shared], situation]).tocsr()
    # Written chat has habits of its own. Extra columns take those up, and are left out of the result.
    habits = situation * is_corpus[:, None] * (not is_corpus.all())
    clear, kinds = np.isin(labels, list(LETTERS)), np.char.upper(labels)
    is_fact, is_trap = np.isin(kinds, list(LETTERS)), labels == "X"
    weight = np.where(is_fact, np.where(clear, 1, _WEAK_FACT) * np.where(is_corpus, 1, _OUTSIDE_FACT), 1)
    # Doubt goes by the words and the cue alone, so that a plain statement is stored in any company.
    cue_columns = np.arange(situation.shape[1]) >= situation.shape[1] - len(CUES)
    is_idle = (labels == "-") & situation[:, cue_columns].any(axis=1)
    words = sparse.hstack([hashed[:, shared], situation * cue_columns]).tocsr()
    leeway = np.concatenate([_leeway(hashed[:, shared], is_fact), np.where(cue_columns, 1, _SITUATION_LEEWAY)])
    rows = [
        _regress(sparse.hstack([plain, habits]).tocsr(), is_fact, weight, 1)[:, : plain.shape[1]],
        _regress(words[is_fact | is_trap], is_trap[is_fact | is_trap], None, 4),
        _regress(words[is_fact | is_idle], is_idle[is_fact | is_idle], None, 4),
        _regress(plain @ sparse.diags(leeway), is_fact, weight, 1) * leeway,
        _regress(plain[is_fact], [LETTERS.index(kind) for kind in kinds[is_fact]], None, 8),
    ]
    fitted = np.vstack(rows)
    table = np.zeros((len(fitted), 2**features.BITS))
    table[:, shared] = fitted[:, : len(shared)]
    return Weights(table, np.ones((len(table), 1)), fitted[:, len(shared) :])


def _leeway(hashed: sparse.csr_matrix, is_fact: np.ndarray) -> np.ndarray:
    """A word that leans far to one side is held back less, since a terse fact may have only one such word."""
    facts = hashed[is_fact].getnnz(axis=0) + 1
    rest = hashed[~is_fact].getnnz(axis=0) + (~is_fact).sum() / is_fact.sum()
    lean = np.abs(np.log(facts / facts.sum() / (rest / rest.sum())))
    return np.asarray(0.3 + 0.5 * lean / lean.mean())


def _regress(inputs: sparse.csr_matrix, targets: object, weight: np.ndarray | None, freedom: float) -> np.ndarray:
    solver = "liblinear" if len(np.unique(targets)) == 2 else "newton-cg"
    model = LogisticRegression(C=freedom, fit_intercept=False, solver=solver, max_iter=500)
    return model.fit(inputs, targets, weight).coef_
