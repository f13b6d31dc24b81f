"""Guards the shipped weights and rules on chats of the corpus that training never reads."""

import re
from collections import Counter
from importlib.resources import files

from training.chats import CORPUS, HELD_OUT, read_corpus
from training.measure import measure


def test_most_facts_of_unseen_chats_reach_the_packet():
    # These chats hold three times as many facts as real ones, so they get a larger packet.
    counts = sum((measure(chat, 10) for chat in read_corpus(HELD_OUT)), Counter())
    assert counts["kept"] >= 0.78 * counts["facts"]
    assert counts["right_class"] >= 0.75 * counts["kept"]


def test_the_weights_are_small():
    assert len((files("nonebot_plugin_evidence.packet") / "weights.npz").read_bytes()) < 2_000_000


def test_the_corpus_is_well_formed():
    lines = [
        line
        for folder in (CORPUS, HELD_OUT)
        for path in folder.glob("*.txt")
        for line in path.read_text("utf-8").splitlines()
    ]
    assert len(lines) > 10_000
    assert [line for line in lines if line and not re.match(r"# |[PBTDEpbtdeX-] [a-z]\*? \S", line)] == []
