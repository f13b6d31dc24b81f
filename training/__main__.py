"""Write the scorer's weights into the package."""

import argparse
from pathlib import Path

import numpy as np

from nonebot_plugin_evidence import packet
from nonebot_plugin_evidence.packet.scorer import WEIGHTS_FILE

from .chats import read_corpus, read_set
from .fit import examples_of, fit

PACKAGE = Path(packet.__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="labelled sets to learn from, beside the corpus")
    outside = [chat for folder in parser.parse_args().sets for chat in read_set(folder)]
    corpus = read_corpus()
    weights = fit([examples_of(chat) for chat in corpus + outside])
    scale = np.abs(weights.hashed).max(axis=1, keepdims=True) / 127
    hashed = np.round(weights.hashed / scale).astype(np.int8)
    np.savez_compressed(PACKAGE / WEIGHTS_FILE, hashed=hashed, scale=scale, situation=weights.situation)
    print(f"{len(corpus) + len(outside)} chats, {(PACKAGE / WEIGHTS_FILE).stat().st_size:,} bytes of weights")


main()
