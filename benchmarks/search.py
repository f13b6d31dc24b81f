"""How often the answer to a question is among the first 1,500 tokens that a search prints, beside plain BM25.

Each folder has messages.jsonl (id, group, time, user, name, text) and questions.jsonl (group, question, evidence, and
perhaps terms: what a model would add on seeing only the question).
"""

import argparse
import json
import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.hits import Hit
from nonebot_plugin_evidence.search.questions import Query
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.settings import Settings

BUDGET = 1500
Json = dict[str, Any]


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@cache
def pairs(text: str) -> frozenset[str]:
    letters = re.sub(r"\W", "", text.lower())
    return frozenset(map(str.__add__, letters, letters[1:]))


def is_printed(message: str, printed: str) -> bool:
    """Whether one line holds 70% of the letter pairs in the message's first 80 characters."""
    opening = pairs(re.sub(r"@\S+|\[[^\]]{1,6}\]|https?://\S+", "", message)[:80])
    return bool(opening) and any(len(opening & pairs(line)) >= 0.7 * len(opening) for line in printed.splitlines())


def plain_terms(text: str) -> list[str]:
    runs = re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]+", text.lower())
    return [term for run in runs for term in ([run] if run.isascii() else map(str.__add__, run, run[1:]))]


class Chat:
    """One group of a set, recorded in a journal and indexed for the baseline."""

    def __init__(self, group: Group, messages: list[Json]) -> None:
        numbers: dict[str, str] = {}
        records = [
            Record(
                kind="message",
                time=message["time"],
                user=numbers.setdefault(message["user"], str(810_000_000 + len(numbers))),
                nickname=message["name"],
                text=message["text"],
                message_id=message["id"],
                origin="import",
            )
            for message in messages
        ]
        self.records = {record.message_id: record for record in group.record(records)}
        self.retrieval = Retrieval(group, messages[-1]["time"] + 30 * 86_400, Audience(is_admin=True))
        self._sizes: dict[str, int] = {}
        self._postings: dict[str, Counter[str]] = defaultdict(Counter)
        for key, record in self.records.items():
            self._sizes[key] = len(terms := plain_terms(record.text))
            for term in terms:
                self._postings[term][key] += 1

    def search(self, query: Query) -> list[Hit]:
        return self.retrieval.search(query, BUDGET)

    def bm25(self, query: Query) -> list[Hit]:
        """Okapi BM25 on words and character pairs, with whole messages in the same lines and no headings."""
        scores, mean = Counter[str](), sum(self._sizes.values()) / len(self._sizes)
        for term in dict.fromkeys(plain_terms(" ".join([query.text, *query.terms]))):
            holders = self._postings[term]
            rarity = math.log(1 + (len(self._sizes) - len(holders) + 0.5) / (len(holders) + 0.5))
            for key, count in holders.items():
                scores[key] += rarity * count / (count + 1.2 * (0.25 + 0.75 * self._sizes[key] / mean))
        hits: list[Hit] = []
        for record in (self.records[key] for key, _ in scores.most_common(100)):
            text = self.retrieval.masker.mask(record.text)
            hit = Hit("上下文", record.time, record.user, text, record.text, record.text, "", record.id)
            if tokens(self.retrieval.table([*hits, hit])) <= BUDGET:
                hits.append(hit)
        return hits

    def judge(self, evidence: list[str], hits: list[Hit]) -> tuple[bool, bool]:
        """Whether evidence is printed, and whether a line also comes from that very message."""
        printed = self.retrieval.table(hits)
        assert tokens(printed) <= BUDGET + 1e-6
        shown = [r for key in evidence if (r := self.records.get(key)) and is_printed(r.text, printed)]
        return bool(shown), any(hit.record == record.id for hit in hits for record in shown)


def chats_of(workspace: Workspace, messages: list[Json], as_one: bool) -> dict[str, Chat]:
    """By the name of each group."""
    groups = defaultdict(list)
    for message in messages:
        groups["" if as_one else message["group"]].append(message)
    first = 700_000_001 + len(workspace.group_ids())
    chats = {name: Chat(workspace.group(str(n)), said) for n, (name, said) in enumerate(groups.items(), first)}
    return {message["group"]: chats["" if as_one else message["group"]] for message in messages}


def rates(
    chats: dict[str, Chat], questions: list[Json], find: Callable[[Chat, Query], list[Hit]], with_terms: bool
) -> str:
    verdicts = []
    for question in questions:
        chat, query = chats[question["group"]], Query(question["question"], question["terms"] if with_terms else ())
        verdicts.append(chat.judge(question["evidence"], find(chat, query)))
    printed, exact = (sum(column) / len(verdicts) for column in zip(*verdicts, strict=True))
    return f"{printed:.1%} ({exact:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--questions", type=Path, metavar="FILE", help="in place of the set's questions.jsonl")
    parser.add_argument("--one-group", action="store_true", help="search a set's groups as one, for parts of one log")
    options = parser.parse_args()
    print("Evidence printed (and, in brackets, printed in a line of that very message)\n")
    print("| Set | Query | Questions | Search | Plain BM25 |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as data:
        workspace = Workspace(Settings(), Path(data))
        for folder in options.sets:
            chats = chats_of(workspace, read(folder / "messages.jsonl"), options.one_group)
            questions = read(options.questions or folder / "questions.jsonl")
            for with_terms in (False, True):
                if asked := [question for question in questions if "terms" in question or not with_terms]:
                    ours, plain = (rates(chats, asked, find, with_terms) for find in (Chat.search, Chat.bm25))
                    kind = "with terms" if with_terms else "the question"
                    print(f"| {folder.name} | {kind} | {len(asked)} | {ours} | {plain} |")
        workspace.close()


if __name__ == "__main__":
    main()
