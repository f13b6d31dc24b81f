"""How many labelled topics have one of their messages in the topic packet."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

from nonebot_plugin_evidence.answers.recap.topic_packet import TOKENS_PER_MESSAGE, build_topic_packet
from nonebot_plugin_evidence.language.text import clip, tokens
from nonebot_plugin_evidence.packet import scorer
from training.chats import Chat, read_corpus, read_set
from training.measure import holds

SIZES = (2, 3, TOKENS_PER_MESSAGE, 6)
_BASELINE_LINE_TOKENS = 45


def topic_packet(chat: Chat, budget: int) -> str:
    return build_topic_packet(chat.records, chat.snapshot(), budget).text


def longest_lines(chat: Chat, budget: int) -> str:
    """Lines in the same layout, with no headings to pay for."""
    room, rows = float(budget), []
    for number, record in enumerate(sorted(chat.records, key=lambda record: -tokens(record.text)), 1):
        row = f"{number} 用户A：{clip(' '.join(record.text.split()), _BASELINE_LINE_TOKENS)}\n"
        if (room := room - tokens(row)) < 0:
            break
        rows.append(row)
    return "".join(rows)


def covered(chat: Chat, topics: Sequence[Sequence[str]], packet: str) -> int:
    texts, rows = {record.id: record.text for record in chat.records}, packet.splitlines()
    return sum(any(holds(row, texts[record]) for record in evidence for row in rows) for evidence in topics)


def report(folder: Path, labels: Path) -> None:
    topics = [json.loads(line) for line in labels.read_text("utf-8").splitlines()]
    builders: dict[str, Callable[[Chat, int], str]] = {"topic packet": topic_packet, "longest lines": longest_lines}
    hits: Counter[tuple[str, int]] = Counter()
    total = 0
    for chat in read_set(folder):
        if evidence := [topic["evidence"] for topic in topics if str(topic["group"]) == chat.name]:
            total += len(evidence)
            for name, build in builders.items():
                for size in SIZES:
                    hits[name, size] += covered(chat, evidence, build(chat, size * len(chat.records)))
    if not total:
        raise SystemExit(f"{labels} labels no group of {folder}")
    print(f"{folder.name}: {total} topics, by tokens per message")
    for name in builders:
        print(f"  {name}: " + ", ".join(f"{hits[name, n]} ({hits[name, n] / total:.0%}) at {n}" for n in SIZES))


def corpus_weights() -> scorer.Weights:
    from training.fit import examples_of, fit

    return fit([examples_of(chat) for chat in read_corpus()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="folders with messages.jsonl and topics.jsonl")
    parser.add_argument("--topics", type=Path, metavar="FILE", help="other labels: `group` and `evidence` on each line")
    parser.add_argument("--refit", action="store_true", help="score with weights fitted on the corpus alone")
    options = parser.parse_args()
    weights = corpus_weights() if options.refit else scorer.weights()
    with patch("nonebot_plugin_evidence.packet.scorer.weights", return_value=weights):
        for folder in options.sets:
            report(folder, options.topics or folder / "topics.jsonl")


if __name__ == "__main__":
    main()
