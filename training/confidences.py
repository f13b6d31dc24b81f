"""Write the weights of the check on confidences into the package."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from nonebot_plugin_evidence.language import confidences
from nonebot_plugin_evidence.language.confidence_features import BITS, hints_among, vocabulary, words_of

HERE = Path(__file__).parent
_FREEDOM = 4
_OTHERS = ("我妈", "我爸", "他", "她", "我朋友", "我同事", "我室友", "我表姐", "你", "小王", "张伟", "李娜", "陈哥", "阿强")


def lines_of(name: str) -> list[str]:
    lines = (HERE / "confidence_lines" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def chatter() -> list[str]:
    """The selector's corpus, less what speakers say of themselves: some of that is a confidence."""
    lines = (
        line for path in sorted(HERE.glob("corpus/*.txt")) for line in path.read_text(encoding="utf-8").splitlines()
    )
    return [line.split(" ", 2)[2] for line in lines if line[:2] in ("- ", "D ", "T ", "E ")]


def framed(pick: Callable[[Sequence[str]], str]) -> Iterator[tuple[str, bool]]:
    """Each sentence of frames.txt, filled with several words of its classes."""
    for line in lines_of("frames"):
        label, kinds, frame = line.split(" ", 2)
        for kind in kinds.split(","):
            words = [w.text for w in vocabulary().values() if w.kind == kind and w.text.isascii() == frame.isascii()]
            for _ in range(6):
                yield frame.format(pick(words), pick(words)).replace("_", " "), label == "+"


def examples(told: list[str], ordinary: list[str]) -> Iterator[tuple[str, bool, float]]:
    """Texts, labels and weights. Lines are also joined and reworded, so that the model learns what decides and what doesn't."""
    pick = random.Random(0).choice
    idle, requests = chatter(), lines_of("requests")
    naming, formal = lines_of("requests_naming"), lines_of("material_requests")
    filler = [line for line in idle if not any(word.is_hint for word in words_of(line))]

    def joined(text: str, others: list[str]) -> str:
        other = pick([line for line in (pick(others) for _ in range(80)) if line.isascii() == text.isascii()] or [""])
        return pick("，，。 " if not text.isascii() else [", ", ". "]).join(pick([(text, other), (other, text)]))

    for label, lines in ((True, told + requests + naming), (False, ordinary + formal)):
        for line in lines:
            yield line, label, 1
            yield from ((joined(line, filler), label, 0.2) for _ in range(2))
    yield from ((text, label, 0.25) for text, label in framed(pick))
    for line in told:
        if not line.isascii() and "我" not in line[1:] and not any(w.kind in ("me", "other") for w in words_of(line)[1:]):
            yield pick(_OTHERS) + line.removeprefix("我").removeprefix("本人"), False, 0.4
    for line in lines_of("personal"):
        yield from ((joined(line, requests + naming), True, 0.4) for _ in range(6))
        yield joined(line, ["请勿外传", "請勿外傳", "勿外传", "切勿告诉别人"]), not line.isascii(), 0.3
    plain_requests = [line for line in requests if any(w.kind == "spread" or w.text == "保密" for w in words_of(line))]
    for line in lines_of("materials"):
        yield from ((joined(line, others), False, 0.4) for others in [formal] * 3 + [plain_requests] * 6)
    yield from ((line, False, 0.5) for line in idle)


def fit(labelled: list[tuple[str, bool, float]]) -> np.ndarray:
    found = [(at, row) for at, (text, _, _) in enumerate(labelled) for row in hints_among(words_of(text))]
    texts = np.array([at for at, _ in found])
    cells = [(at, column, value) for at, (_, row) in enumerate(found) for column, value in row.items()]
    rows, columns, values = zip(*cells, strict=True)
    inputs = sparse.csr_matrix((values, (rows, columns)), (len(found), 2**BITS))
    used = np.unique(columns)
    inputs = inputs[:, used]
    labels, weight = (np.array([labelled[at][field] for at in texts]) for field in (1, 2))
    share = np.where(labels, 1 / np.bincount(texts)[texts], 1)
    # One hint makes a confidence, and the label doesn't say which. Each round leans on those that the last found likeliest.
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
