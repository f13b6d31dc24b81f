"""Find what bears on a question, as masked rows in the packet's form."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, partial

from ..errors import InputError
from ..language.dates import annotate
from ..language.masking import Masker, one_line, without_credentials
from ..language.names import Member
from ..language.text import Masked, letters, stamp, tokens
from ..memory.facts import GROUP, Evidence, Fact, standing_evidence
from ..packet.clean import is_bot
from ..packet.render import FIELDS, row_line
from ..packet.rows import Category
from ..workspace import Group
from .file_summaries import Summary, summaries_on
from .index import Index
from .messages import IndexedMessage, Messages
from .ranking import Search, Wanted
from .snippets import snippet
from .words import words

MAX_QUERY_CHARACTERS = 500
_FACT_BONUS = 1.3
_SNIPPET_TOKENS = 48
_LEADERS, _LEADER_SHARE, _LEADER_TOKENS = 3, 0.1, 200
"""The first hits most likely hold the answer, so each may take this much of the budget."""
_SHORTEST_ROW = 25
_MISFITS = 5
_SAME_WORDS = 3
"""Who else said the same can matter, but a line that forty members repeated must not fill the results."""
_WEAKEST = 0.15
"""A hit below this share of the best one's score is left out, however much room there is."""


@dataclass(frozen=True)
class Hit:
    category: Category
    time: int
    user: str
    """Who said it."""
    text: Masked
    shown: str
    """The same for people: as it was said, with names."""
    whole: str
    """All of the message, fact or summary, for restoring a model's answer."""
    source: str
    """原话, 文件摘要, or 记忆 with the fact's number."""
    record: str = ""
    fact: int = 0


class Retrieval:
    """One group's memory as one reader may see it."""

    def __init__(
        self,
        group: Group,
        now: int,
        member: str | None = None,
        *,
        for_model: bool = False,
        skip: Callable[[IndexedMessage], bool] = lambda _said: False,
    ) -> None:
        """A `member` sees the group's facts and their own; None sees all."""
        self._group = group
        self._now = datetime.fromtimestamp(now, group.settings.zone)
        self._for_model = for_model
        self._skip = skip
        facts = group.facts(None if member is None else [GROUP, member])
        self.facts = [fact for fact in facts if not (for_model and fact.is_confidence)]
        self.too_long = 0
        """How many matches of the last search were passed over, because their rows did not fit the budget."""
        self._placeholders: dict[str, str] = {}
        self._look()

    def continue_from(self, placeholders: dict[str, str]) -> None:
        """Before anything is masked: keep the numbers that earlier turns of a conversation used."""
        self._placeholders = dict(placeholders)
        self._look()

    def search(self, query: str, budget: float) -> list[Hit]:
        """Best first. The rows fit the budget together."""
        check_length(query)
        query = self.masker.with_mentions(query)
        search, messages = Index(self._group.journal).read(lambda messages: self._among(messages, query))
        facts = [
            (search.adjusted(search.match(f"{fact.kind} {fact.text}"), fact.speaker, fact.said_at), fact)
            for fact in self.facts
        ]
        files = [
            (search.adjusted(search.match(file.text), file.user, file.time), file)
            for file in summaries_on(self._group.files)
            if not self._is_hidden(file.record, file.user, file.time)
        ]
        ranked: list[tuple[float, IndexedMessage | Fact | Summary]] = [*messages]
        ranked += [(_FACT_BONUS * score, fact) for score, fact in facts if score]
        ranked += [(_FACT_BONUS * score, file) for score, file in files if score]
        ranked.sort(key=lambda item: -item[0])
        return self._fitted([found for score, found in ranked if score > _WEAKEST * ranked[0][0]], search, budget)

    def of_fact(self, fact: Fact) -> Hit:
        notes = ["" if fact.due in fact.text else fact.due, "已逾期" if fact.is_overdue(self._now.date()) else ""]
        note = f"（{'，'.join(filter(None, notes))}）" if any(notes) else ""
        text, shown = Masked(self.masker.mask(fact.text) + note), self.snapshot.roster.with_names(fact.text) + note
        memory = "群记忆" if fact.subject == GROUP else "记忆"
        label = f"{memory}#{fact.number}" + ("，未确认" if fact.source == "builtin" else "")
        return Hit(fact.kind, fact.said_at, fact.speaker, text, shown, fact.text, label, fact=fact.number)

    def words_behind(self, hit: Hit) -> Evidence | None:
        """For a fact, the latest message that states it."""
        with self._group.store.reading() as reader:
            fact = reader.fact(hit.fact)
            evidence = standing_evidence(reader.changes("fact", [hit.fact]), fact) if fact else []
        return next((said for said in reversed(evidence) if said.authorises and said.record), None)

    def row(self, number: int, hit: Hit) -> Masked:
        zone = self.snapshot.zone
        this_year = datetime.fromtimestamp(hit.time, zone).year == self._now.year
        time = stamp(hit.time, zone, "%m-%d %H:%M" if this_year else "%Y-%m-%d")
        return row_line(number, hit.category, time, self.masker.alias(hit.user), hit.text, hit.source)

    def table(self, hits: Sequence[Hit]) -> Masked:
        return Masked(FIELDS + "".join(self.row(number, hit) for number, hit in enumerate(hits, 1)))

    def restore(self, text: str, hits: Sequence[Hit]) -> str:
        """What a model wrote from these hits, as people read it."""
        return self.snapshot.roster.with_names(self.masker.restore(text, [hit.whole for hit in hits]))

    def _look(self) -> None:
        self.snapshot = self._group.snapshot()
        self.masker = Masker(self.snapshot.roster.members, self._group.id, self._placeholders)
        self._is_bot = cache(partial(is_bot, snapshot=self.snapshot))

    def _among(self, messages: Messages, query: str) -> tuple[Search, list[tuple[float, IndexedMessage]]]:
        self._look()  # Catching up can take a while, and may have brought new members and recalls.
        search = Search(Wanted(query, *self.masker.members_in(query)), messages, self._now)
        return search, search.ranked(messages, self._is_visible, self._is_bot)

    def _is_visible(self, said: IndexedMessage) -> bool:
        return not (self._is_bot(said.user) or self._is_hidden(said.id, said.user, said.time) or self._skip(said))

    def _is_hidden(self, record: str, user: str, time: int) -> bool:
        marks = self.snapshot.marks
        if self._for_model and record in marks.withheld:
            return True
        return record in marks.private or marks.covers(record, user, time)

    def _fitted(self, ranked: Sequence[IndexedMessage | Fact | Summary], search: Search, budget: float) -> list[Hit]:
        hits: list[Hit] = []
        speakers: dict[object, set[str]] = defaultdict(set)
        leader_size, misfits = min(max(_SNIPPET_TOKENS, _LEADER_SHARE * budget), _LEADER_TOKENS), 0
        for found in ranked:
            if budget < _SHORTEST_ROW or misfits == _MISFITS:
                break
            said_by = speakers[found.number if isinstance(found, Fact) else letters(found.text)]
            user = found.speaker if isinstance(found, Fact) else found.user
            if user in said_by or len(said_by) == _SAME_WORDS:
                continue
            size = leader_size if len(hits) < _LEADERS else _SNIPPET_TOKENS
            hit = self._hit(found, search, min(size, budget / 3) if not hits else size)
            if (cost := tokens(self.row(len(hits) + 1, hit))) > budget:
                misfits += 1
                continue
            budget -= cost
            said_by.add(user)
            hits.append(hit)
        self.too_long = misfits
        return hits

    def _hit(self, found: IndexedMessage | Fact | Summary, search: Search, size: float) -> Hit:
        if isinstance(found, Fact):
            return self.of_fact(found)
        text, said = self.masker.mask(found.text), one_line(without_credentials(found.text))
        shown = snippet(self.snapshot.roster.with_names(said), size, search.match)
        if isinstance(found, Summary):
            text = snippet(text, size, search.match)
            return Hit("文件", found.time, found.user, text, shown, found.text, "文件摘要", found.record)
        text = Masked(annotate(text, datetime.fromtimestamp(found.time, self.snapshot.zone).date()))
        return Hit(
            "上下文", found.time, found.user, snippet(text, size, search.match), shown, found.text, "原话", found.id
        )


def preload() -> None:
    """Load the dictionaries that the first search of a process would wait for. It blocks."""
    sample, masker = "三天后的會議", Masker({"1": Member(1, names=("某位成员",))}, "")
    words(annotate(masker.mask(sample), date(2000, 1, 1)))


def check_length(query: str) -> None:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f"A query has at most {MAX_QUERY_CHARACTERS} characters.", f"太长了，最多 {MAX_QUERY_CHARACTERS} 个字"
        )
