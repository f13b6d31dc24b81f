"""Write the weights of the check on confidences into the package."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from nonebot_plugin_evidence.language import confidences
from nonebot_plugin_evidence.language.confidence_features import BITS, hints_among, vocabulary, words_of

HERE = Path(__file__).parent
_FREEDOM = 4
_SHORT = 8
_OTHERS = (
    "我妈",
    "我爸",
    "他",
    "她",
    "我朋友",
    "我同事",
    "我室友",
    "我表姐",
    "你",
    "小王",
    "张伟",
    "李娜",
    "陈哥",
    "阿强",
)


class Example(NamedTuple):
    text: str
    is_confidence: bool
    weight: float


def lines_of(name: str) -> list[str]:
    lines = (HERE / "confidence_lines" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def corpus_lines(labels: str) -> list[str]:
    """Messages of the selector's corpus that have one of some labels."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(HERE.glob("corpus/*.txt")))
    rows = (line.split(" ", 2) for text in texts for line in text.splitlines())
    return [row[2] for row in rows if len(row) == 3 and row[0] in labels]


def framed(dice: Random) -> Iterator[Example]:
    """Each sentence of frames.txt, filled with several words of its classes."""
    for line in lines_of("frames"):
        label, kinds, frame = line.split(" ", 2)
        for kind in kinds.split(","):
            words = [w.text for w in vocabulary().values() if w.kind == kind and w.text.isascii() == frame.isascii()]
            for _ in range(6):
                yield Example(frame.format(*dice.choices(words, k=2)).replace("_", " "), label == "+", 0.25)


def joined(dice: Random, text: str, others: list[str]) -> str:
    """A text before or after another in its language."""
    other = next((line for line in dice.choices(others, k=80) if line.isascii() == text.isascii()), "")
    return dice.choice([", ", ". "] if text.isascii() else "，，。 ").join(dice.sample([text, other], 2))


def examples(told: list[str], ordinary: list[str]) -> Iterator[Example]:
    """Lines are also joined and reworded, so that the model learns what decides and what doesn't."""
    dice = Random(0)
    requests, formal = lines_of("requests") + lines_of("requests_naming"), lines_of("material_requests")
    # What speakers say of themselves is left out, since some of it is a confidence.
    chatter = corpus_lines("-DTE")
    filler = [line for line in chatter if not any(word.is_hint for word in words_of(line))]
    yield from (Example(line, False, 0.5) for line in chatter)
    yield from framed(dice)
    for label, lines in ((True, told + requests), (False, ordinary + formal)):
        for line in lines:
            # The shortest wordings are the commonest in chat, and have the fewest features to be learnt by.
            yield Example(line, label, 4 if len(line) <= _SHORT else 1)
            yield from (Example(joined(dice, line, filler), label, 0.2) for _ in range(5))
    yield from (Example(line + dice.choice("哈啊哦呀哟"), True, 1) for line in requests if len(line) <= _SHORT)
    materials = lines_of("materials")
    for line in told:
        yield Example(joined(dice, line, materials), True, 0.2)
        rest = line.removeprefix("我").removeprefix("本人")
        if not line.isascii() and not any(w.kind in ("me", "other") or w.role == "request" for w in words_of(rest)):
            yield Example(dice.choice(_OTHERS) + rest, False, 0.4)

    # The same request makes a confidence of personal news, and none of materials or a notice.
    for line in lines_of("personal"):
        yield from (Example(joined(dice, line, requests), True, 0.4) for _ in range(6))
        if not line.isascii():
            yield Example(joined(dice, line, ["请勿外传", "勿外传", "切勿告诉别人"]), True, 0.3)
    general = [line for line in requests if any(w.kind == "spread" or w.text == "保密" for w in words_of(line))]
    for line in materials:
        yield from (Example(joined(dice, line, others), False, 0.4) for others in [formal] * 3 + [general] * 6)
    yield from (Example(joined(dice, line, requests), True, 0.2) for line in dice.sample(corpus_lines("B"), 400))
    # Whatever speakers tell of themselves is one, if they ask that nobody be told.
    own = [line for line in filler if any(word.kind == "me" for word in words_of(line))]
    plain = [line for line in requests if line not in general]
    yield from (Example(joined(dice, line, plain), True, 0.2) for line in dice.sample(own, 1200))
    yield from (Example(joined(dice, line, formal), False, 0.2) for line in dice.sample(corpus_lines("D"), 200))


def fit(labelled: list[Example]) -> np.ndarray:
    found = [(at, row) for at, example in enumerate(labelled) for row in hints_among(words_of(example.text))]
    texts = np.array([at for at, _ in found])
    cells = [(at, column, value) for at, (_, row) in enumerate(found) for column, value in row.items()]
    rows, columns, values = zip(*cells, strict=True)
    inputs = sparse.csr_matrix((values, (rows, columns)), (len(found), 2**BITS))
    used = np.unique(columns)
    inputs = inputs[:, used]
    labels = np.array([labelled[at].is_confidence for at in texts])
    weight = np.array([labelled[at].weight for at in texts])
    share = np.where(labels, 1 / np.bincount(texts)[texts], 1)
    # One hint makes a confidence, and the label doesn't say which. The second fit leans on the likeliest.
    for _ in range(2):
        model = LogisticRegression(C=_FREEDOM, fit_intercept=False, max_iter=500)
        chance = model.fit(inputs, labels, weight * share).predict_proba(inputs)[:, 1]
        best = np.zeros(len(labelled))
        np.maximum.at(best, texts, chance)
        share = np.where(labels, (chance / best[texts]) ** 4, 1)
    weights = np.zeros(2**BITS)
    weights[used] = model.coef_[0]
    return weights


def main() -> None:
    weights = fit(list(examples(lines_of("told"), lines_of("ordinary"))))
    stored = zlib.compress(np.round(weights * confidences.STEPS).clip(-127, 127).astype(np.int8).tobytes(), 9)
    Path(confidences.__file__).with_name(confidences.WEIGHTS_FILE).write_bytes(stored)
    print(f"{len(stored):,} bytes of weights")


if __name__ == "__main__":
    main()
