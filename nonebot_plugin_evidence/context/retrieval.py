"""Find what bears on a question, as masked rows in the packet's form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from ..errors import InputError
from ..files.shelf import SUMMARY
from ..memory.facts import GROUP, Evidence, Fact, standing_evidence
from ..packet.clean import is_bot
from ..packet.dates import annotate
from ..packet.mask import Masker
from ..packet.render import FIELDS, stamp
from ..packet.rows import Category, Snapshot
from ..search.index import Index, Said
from ..search.ranking import Search
from ..text import Masked, clip, letters, tokens
from ..workspace import Group

MAX_QUERY_CHARACTERS = 500
_FACT_BONUS = 1.3
_FILES_SEARCHED = 200
_SNIPPET_TOKENS = 48
_WEAKEST = 0.15
"""A hit below this share of the best one's score is left out, however much room there is."""


@dataclass(frozen=True)
class Hit:
    category: Category
    time: int
    user: str
    """Who said it."""
    text: Masked
    source: str
    """原话, 文件摘要, or 记忆 with the fact's number."""
    record: str = ""
    fact: int = 0


class Retrieval:
    """One group's memory as one reader may see it."""

    def __init__(self, group: Group, now: int, member: str | None = None, *, for_model: bool = False) -> None:
        """A `member` sees the group's facts and their own; None sees all."""
        self._group = group
        self._now = datetime.fromtimestamp(now, group.settings.zone)
        self._for_model = for_model
        self.facts = group.facts(now, None if member is None else [GROUP, member])
        self.snapshot: Snapshot = group.snapshot()
        self.masker = Masker(self.snapshot.roster, group.id)

    def search(self, query: str, budget: float) -> list[Hit]:
        """Best first. The rows fit the budget together."""
        if len(query) > MAX_QUERY_CHARACTERS:
            raise InputError(
                f"A query has at most {MAX_QUERY_CHARACTERS} characters.", f"最多 {MAX_QUERY_CHARACTERS} 个字"
            )
        with Index(self._group.journal).opened() as messages:
            search = Search(*self.masker.members_in(query), messages, self._now)
            ranked: list[tuple[float, Said | Hit | Fact]] = [*search.ranked(self._is_visible)]
        for fact in self.facts:
            about = fact.author if fact.subject == GROUP else fact.subject
            ranked.append(
                (_FACT_BONUS * search.adjusted(search.match(f"{fact.kind} {fact.text}"), about, fact.said_at), fact)
            )
        ranked += self._files(search)
        ranked.sort(key=lambda item: -item[0])
        hits: list[Hit] = []
        seen = set()
        for score, found in ranked:
            if score <= _WEAKEST * ranked[0][0] or budget < 25:
                break
            hit = (
                self._message(found, search)
                if isinstance(found, Said)
                else self.of_fact(found)
                if isinstance(found, Fact)
                else found
            )
            cost, key = tokens(self.row(len(hits) + 1, hit)), (hit.user, hit.source, letters(hit.text))
            if cost <= budget and key not in seen:
                budget -= cost
                seen.add(key)
                hits.append(hit)
        return hits

    def of_fact(self, fact: Fact) -> Hit:
        overdue = "，已逾期" if fact.is_overdue(self._now.date()) else ""
        text = self.masker.mask(fact.text) + (f"（{fact.due}{overdue}）" if fact.due else "")
        label = f"{'群' * (fact.subject == GROUP)}记忆#{fact.number}{'，未确认' * (fact.source == 'builtin')}"
        user = fact.author if fact.subject == GROUP else fact.subject
        return Hit(fact.kind, fact.said_at, user, Masked(text), label, fact=fact.number)

    def words_behind(self, hit: Hit) -> Evidence | None:
        """For a fact, the latest message that states it."""
        with self._group.store.reading() as reader:
            fact = reader.fact(hit.fact)
            evidence = standing_evidence(reader.changes("fact", [hit.fact]), fact) if fact else []
        return next((words for words in reversed(evidence) if words.authorises and words.record), None)

    def row(self, number: int, hit: Hit) -> Masked:
        zone = self.snapshot.zone
        this_year = datetime.fromtimestamp(hit.time, zone).year == self._now.year
        time = stamp(hit.time, zone, "%m-%d %H:%M" if this_year else "%Y-%m-%d")
        return Masked(
            f"{number} | {hit.category} | {time} | {self.masker.alias(hit.user)} | {hit.text} | {hit.source}\n"
        )

    def table(self, hits: Sequence[Hit]) -> Masked:
        return Masked(FIELDS + "".join(self.row(number, hit) for number, hit in enumerate(hits, 1)))

    def with_names(self, text: str) -> str:
        """Masked text as people read it. Secrets stay hidden."""
        return self.snapshot.roster.with_names(self.masker.unmask(text))

    def _is_visible(self, said: Said) -> bool:
        marks = self.snapshot.marks
        is_withheld = self._for_model and said.id in marks.withheld
        return not (
            said.id in marks.recalled
            or is_withheld
            or marks.erases(said.user, said.time)
            or is_bot(said.user, self.snapshot)
        )

    def _message(self, said: Said, search: Search) -> Hit:
        day = datetime.fromtimestamp(said.time, self.snapshot.zone).date()
        text = _snippet(annotate(self.masker.mask(said.text), day), search)
        return Hit("上下文", said.time, said.user, text, "原话", said.id)

    def _files(self, search: Search) -> list[tuple[float, Hit]]:
        found = []
        for entry in islice(self._group.files.entries(), _FILES_SEARCHED):
            summary = self._group.files.text(entry, SUMMARY).partition("\n## ")[2]
            text = entry.name[:200] + "：" + re.sub(r"(?m)^(?:#* ?(?:提纲|开头|模型摘要)$|- )", "", summary)
            if summary and (score := search.match(text)):
                hit = Hit(
                    "文件",
                    entry.time,
                    entry.user,
                    _snippet(self.masker.mask(text[:8000]), search),
                    "文件摘要",
                    entry.record,
                )
                found.append((_FACT_BONUS * search.adjusted(score, entry.user, entry.time), hit))
        return found


def _snippet(text: str, search: Search) -> Masked:
    """The opening, and the later sentence that matches best."""
    if tokens(text) <= 1.3 * _SNIPPET_TOKENS:
        return Masked(text)
    opening = clip(text, _SNIPPET_TOKENS if not text.isascii() else 0.75 * _SNIPPET_TOKENS)
    ends = [found.end() for found in re.finditer(r"[。！？；]|[.!?;] |.{80}?[，, ]|$", text)]
    later = [
        text[max(start, len(opening) - 1) : end]
        for start, end in zip([0, *ends], ends, strict=False)
        if end >= len(opening)
    ]
    best = max(later, key=search.match, default="")
    if not search.match(best):
        return Masked(opening)
    follows = text.startswith(opening[:-1] + best)
    return Masked(opening[: -1 if follows else None] + clip(best, _SNIPPET_TOKENS).rstrip())
