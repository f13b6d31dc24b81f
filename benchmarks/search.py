"""How often a search prints a query's evidence within a budget, beside plain BM25.

Each folder has messages.jsonl (id, group, time, user, name, text), and facts.jsonl (fact, evidence, strength) or
questions.jsonl (group, question, evidence). The groups of a set of questions are also reported in two halves,
so that the ranking can be tuned on the first and judged on the second.
"""

import argparse
import json
import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.packet.render import FIELDS
from nonebot_plugin_evidence.search.retrieval import Hit, Retrieval
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.workspace import Group, Workspace

FACT_BUDGET, QUESTION_BUDGET = 600, 1500
Json = dict[str, Any]
Verdicts = list[tuple[bool, bool]]


class Query(NamedTuple):
    group: str
    text: str
    evidence: list[str]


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
        self.retrieval = Retrieval(group, messages[-1]["time"] + 30 * 86_400)
        self._sizes: dict[str, int] = {}
        self._postings: dict[str, Counter[str]] = defaultdict(Counter)
        for key, record in self.records.items():
            self._sizes[key] = len(terms := plain_terms(record.text))
            for term in terms:
                self._postings[term][key] += 1

    def search(self, query: str, budget: float) -> list[Hit]:
        return self.retrieval.search(query, budget - tokens(FIELDS))

    def bm25(self, query: str, budget: float) -> list[Hit]:
        """Okapi BM25 on words and character pairs, with whole messages in the same rows."""
        scores, mean = Counter[str](), sum(self._sizes.values()) / len(self._sizes)
        for term in dict.fromkeys(plain_terms(query)):
            holders = self._postings[term]
            rarity = math.log(1 + (len(self._sizes) - len(holders) + 0.5) / (len(holders) + 0.5))
            for key, count in holders.items():
                scores[key] += rarity * count / (count + 1.2 * (0.25 + 0.75 * self._sizes[key] / mean))
        hits: list[Hit] = []
        budget -= tokens(FIELDS)
        for record in (self.records[key] for key, _ in scores.most_common(50)):
            hit = Hit("上下文", record.time, record.user, self.retrieval.masker.mask(record.text), "原话", record.id)
            if (cost := tokens(self.retrieval.row(len(hits) + 1, hit))) <= budget:
                budget -= cost
                hits.append(hit)
        return hits

    def judge(self, query: Query, hits: list[Hit], budget: int) -> tuple[bool, bool]:
        """Whether evidence is printed, and whether a row also comes from that very message."""
        printed = self.retrieval.table(hits)
        assert tokens(printed) <= budget + 1e-6
        shown = [r for key in query.evidence if (r := self.records.get(key)) and is_printed(r.text, printed)]
        return bool(shown), any(hit.record == record.id for hit in hits for record in shown)


def queries_in(folder: Path, messages: list[Json]) -> tuple[list[Query], int]:
    if (folder / "questions.jsonl").exists():
        questions = read(folder / "questions.jsonl")
        return [Query(q["group"], q["question"], q["evidence"]) for q in questions], QUESTION_BUDGET
    groups = {message["id"]: message["group"] for message in messages}
    clear = (fact for fact in read(folder / "facts.jsonl") if fact["strength"] == "clear")
    return [Query(groups[fact["evidence"][0]], fact["fact"], fact["evidence"]) for fact in clear], FACT_BUDGET


def chats_of(workspace: Workspace, messages: list[Json]) -> dict[str, Chat]:
    groups = defaultdict(list)
    for message in messages:
        groups[message["group"]].append(message)
    first = 700_000_001 + len(workspace.group_ids())
    return {name: Chat(workspace.group(str(n)), said) for n, (name, said) in enumerate(groups.items(), first)}


def verdicts_on(chats: dict[str, Chat], queries: list[Query], budget: int) -> list[Verdicts]:
    return [
        [chat.judge(query, find(query.text, budget), budget) for find in (chat.search, chat.bm25)]
        for query, chat in ((query, chats[query.group]) for query in queries)
    ]


def parts_of(folder: Path, workspace: Workspace) -> Iterator[tuple[str, list[Verdicts], int]]:
    messages = read(folder / "messages.jsonl")
    queries, budget = queries_in(folder, messages)
    chats = chats_of(workspace, messages)
    verdicts = verdicts_on(chats, queries, budget)
    yield "group by group", verdicts, budget
    if budget == QUESTION_BUDGET:
        tuned = list(chats)[: len(chats) // 2]
        yield "first half", [v for v, q in zip(verdicts, queries, strict=True) if q.group in tuned], budget
        yield "second half", [v for v, q in zip(verdicts, queries, strict=True) if q.group not in tuned], budget
    else:
        merged = chats_of(workspace, [{**message, "group": ""} for message in messages])
        yield "as one group", verdicts_on(merged, [query._replace(group="") for query in queries], budget), budget


def rates(verdicts: Sequence[tuple[bool, bool]]) -> str:
    printed, exact = (sum(column) / len(verdicts) for column in zip(*verdicts, strict=True))
    return f"{printed:.1%} ({exact:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    folders = parser.parse_args().sets
    print("Evidence printed (and, in brackets, printed in a row of that very message)\n")
    print("| Set | Queries | Tokens | Search | Plain BM25 |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as data:
        workspace = Workspace(Settings(), Path(data))
        for folder in folders:
            for name, verdicts, budget in parts_of(folder, workspace):
                ours, plain = zip(*verdicts, strict=True)
                print(f"| {folder.name}, {name} | {len(verdicts)} | {budget} | {rates(ours)} | {rates(plain)} |")
        workspace.close()


if __name__ == "__main__":
    main()
