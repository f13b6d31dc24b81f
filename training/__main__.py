"""Write the scorer's weights and the table of common words into the package."""

import argparse
import re
from collections import Counter
from pathlib import Path

import numpy as np

from nonebot_plugin_evidence import packet
from nonebot_plugin_evidence.packet.scorer import WEIGHTS_FILE

from .chats import Chat, read_corpus, read_set
from .fit import examples_of, fit

PACKAGE = Path(packet.__file__).parent
_CHATS_PER_WORD = 3
_NICKNAME = re.compile(r"[小老阿].|.[哥姐总工叔]")


def common_words(corpus: list[Chat]) -> list[str]:
    """What so many chats say that a member who takes it as a card does not own it."""
    chats: Counter[str] = Counter()
    for chat in corpus:
        text = " ".join(record.text for record in chat.records).lower()
        runs = re.findall(r"[\u4e00-\u9fff]+", text)
        pieces = {run[at : at + size] for run in runs for size in (2, 3, 4) for at in range(len(run) - size + 1)}
        chats.update(pieces.union(re.findall(r"[a-z]{3,}", text)))
    return sorted(
        word for word, count in chats.items() if count >= _CHATS_PER_WORD * (3 if _NICKNAME.fullmatch(word) else 1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="labelled sets to learn from, beside the corpus")
    outside = [chat for folder in parser.parse_args().sets for chat in read_set(folder)]
    corpus = read_corpus()
    weights = fit([examples_of(chat) for chat in corpus + outside])
    scale = np.abs(weights.hashed).max(axis=1, keepdims=True) / 127
    hashed = np.round(weights.hashed / scale).astype(np.int8)
    np.savez_compressed(PACKAGE / WEIGHTS_FILE, hashed=hashed, scale=scale, situation=weights.situation)
    (PACKAGE / "common_words.txt").write_text("\n".join(common_words(corpus)) + "\n", "utf-8", newline="\n")
    print(f"{len(corpus) + len(outside)} chats, {(PACKAGE / WEIGHTS_FILE).stat().st_size:,} bytes of weights")


main()
