"""Find what bears on a question: exchanges, facts and passages of files, masked for a model and whole for people."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache, partial
from itertools import islice
from typing import TypeVar

from msgspec import structs

from ..errors import BusyError, InputError
from ..files.passage_privacy import protected
from ..files.upload_store import UploadEntry
from ..journal.audience import Audience
from ..journal.roster import left_mark
from ..language.dates.writing import annotate
from ..language.kinds import FactKind
from ..language.markup import mention, typed
from ..language.masking import ALIAS, Masker, one_line, without_credentials
from ..language.names import Member
from ..language.secrets.exchanges import without_values
from ..language.text import Masked, stamp
from ..memory.facts import GROUP, Evidence, Fact, standing_evidence
from ..memory.ticks import doers, is_for, is_shared, tickers
from ..memory.view import FactView
from ..memory.workspace import Group
from ..packet.clean import is_bot
from .file_hits import FileHit, best_passages, terms_for
from .fitting import Fitting, Result
from .hits import Hit, table
from .index import Index
from .likely_answer import likely_answer
from .literal import holding
from .messages import IndexedMessage, Messages
from .outdated import outdated
from .passage_index import PassageIndex
from .questions import Query, Wanted, read_query
from .ranking import OWN_BONUS, Ranking, ScoredTurn
from .snippets import snippet
from .spans import is_within
from .speakers import Speakers
from .topics import with_topics
from .words import kept_key_of, key_of

T = TypeVar("T")
MAX_QUERY_CHARACTERS = 500
_DISTILLED_BONUS = 1.3 * OWN_BONUS
"""A fact or a passage says more in a line than a message does."""
_LISTED_FACT = 2.0
_OUTDATED = 0.6
_MAY_NAME_A_DAY = re.compile("[今明昨天日周週月号號早晚期拜节節]|day|morrow|night|week|month", re.IGNORECASE)
_WEAKEST, _MOST_HITS = 0.15, 200
_BRIEF_TOKENS, _BRIEF_WEAKEST, _BRIEF_HITS = 400, 0.5, 8
_PASSAGE_TOKENS, _MOST_PASSAGES = 100, 20
_FROM_UPLOAD = 0.5
"""The share that a passage gets of the score of the message that brought its file."""
_RIVAL = 0.4
"""Where the chat has a result with this share of the best passage's score, files get half the room."""
_INDEXING_SECONDS = 2.0
"""About how long a search spends on the messages, and again on the files, that are not indexed yet."""


class Retrieval:
    """One group's memory as one audience may see it."""

    def __init__(
        self,
        group: Group,
        now: int,
        audience: Audience,
        *,
        skip: Callable[[IndexedMessage], bool] = lambda _said: False,
    ) -> None:
        self._group = group
        self.now = datetime.fromtimestamp(now, group.settings.zone)
        self._audience = audience
        self._asker = audience.member or None
        self._skip = skip
        visible = group.facts(audience, ended=True)
        self.facts = [fact for fact in visible if fact.state == "current"]
        self.expired = [f for f in visible if f.state == "expired" and (f.is_typed or not audience.is_model)]
        """Found only by their words. A model finds a learnt one by its message, which is marked as expired."""
        self._ticks: dict[int, list[str]] = {}
        if any(map(is_shared, self.facts)):
            with group.store.reading() as reader:
                self._ticks = tickers(reader)
        self.too_long = 0
        """How many matches of the last search were passed over, because they did not fit the budget."""
        self.unread_files = 0
        """How many files the last search could not wholly cover, because they are still being indexed."""
        self.unread_day = ""
        """For the same reason, it may have missed messages of this day and earlier ones."""
        self._placeholders: dict[str, str] = {}
        self._look()

    @property
    def unsearched(self) -> str:
        """What the last search could not cover, for a reader. Every way out shows this unless it is empty."""
        parts = [f"{self.unread_day} 及更早的消息"] if self.unread_day else []
        parts += [f"{self.unread_files} 个文件"] if self.unread_files else []
        return f"还有 {'和 '.join(parts)}在建索引，这次没有查全，请稍后再试" if parts else ""

    def check_complete(self) -> None:
        """Call it before saying that nothing was found."""
        if self.unsearched:
            raise BusyError("Nothing was found so far, but the search index is still being built.", self.unsearched)

    def continue_from(self, placeholders: dict[str, str]) -> None:
        """Before anything is masked: keep the numbers that earlier turns of a conversation used."""
        self._placeholders = dict(placeholders)
        self._look()

    def search(self, query: Query | str, budget: float) -> list[Hit]:
        """In the order of reading: the best exchange first, and its turns by time. Their table fits the budget."""
        return self._fitted(query, Fitting(budget, _MOST_HITS, self.table), _WEAKEST)

    def briefly(self, query: Query | str) -> list[Hit]:
        """The same, cut down to what a person reads on a phone."""
        return self._fitted(query, Fitting(_BRIEF_TOKENS, _BRIEF_HITS, self.table), _BRIEF_WEAKEST, is_brief=True)

    def holding(self, words: str, limit: int) -> list[IndexedMessage]:
        """The newest messages that hold all the words, repeats included. A member's name also finds what they said."""
        check_length(words)
        return self._read(
            lambda messages: holding(words, messages, self._speakers(), self.now, self._is_visible, limit)
        )

    def table(self, hits: Sequence[Hit]) -> Masked:
        """Each line is numbered by its hit's place in the list, from 1."""
        rows = table(hits, self.masker.alias)
        return Masked(rows + self.departures_in(rows))

    def departures_in(self, masked: str) -> Masked:
        """A line that tells a model who among those named has left, so that it need not send anyone to them."""
        named = ALIAS.finditer(masked) if self.snapshot.roster.left else ()
        gone = dict.fromkeys(f"〈{found[1] or found[2]}〉" for found in named if self._has_left(found))
        return Masked(f"注：{'、'.join(gone)}已退群\n" if gone else "")

    def is_settled(self, fact: Fact, members: Collection[str]) -> bool:
        """A shared task that these members have ticked off, or one for everyone whose time has passed."""
        is_ticked = bool(members) and set(members).issubset(self._ticks.get(fact.number, ()))
        return is_ticked or (fact.is_overdue(self.now) and not doers(fact))

    def of_fact(self, fact: Fact, score: float = 0) -> Hit:
        is_ticked = self._asker in self._ticks.get(fact.number, ())
        note = FactView(self.snapshot.roster, self.now).search_note(fact, is_ticked)
        text, shown = Masked(self.masker.mask(fact.text) + note), self.snapshot.roster.with_names(fact.text) + note
        label = f"{'群记忆' if fact.subject == GROUP else '记忆'}#{fact.number} {fact.kind}"
        label += f"·{self.masker.mask(fact.topic)}" if fact.topic else ""
        heading = f"{self._when(fact.said_at, '%m-%d')} {label}" + ("，未确认" if fact.source == "builtin" else "")
        return Hit(fact.kind, fact.said_at, fact.speaker, text, shown, fact.text, heading, "", fact.number, score)

    def words_behind(self, hit: Hit) -> Evidence | None:
        """For a fact, the latest message that states it."""
        with self._group.store.reading() as reader:
            fact = reader.fact(self._audience, hit.fact)
            evidence = standing_evidence(reader.changes("fact", [hit.fact]), fact) if fact else []
        return next((said for said in reversed(evidence) if said.authorises and said.record), None)

    def restore(self, text: str, hits: Sequence[Hit]) -> str:
        """What a model wrote from these hits, as people read it."""
        # Marked here, since an alias may come back as a name that was only typed.
        marked = ALIAS.sub(lambda found: found[0] + left_mark(text, found.end()) * self._has_left(found), text)
        return self.snapshot.roster.with_names(self.masker.restore(marked, [hit.whole for hit in hits]))

    def as_said(self, text: str) -> str:
        return self.snapshot.roster.as_said(one_line(without_credentials(text)))

    def _has_left(self, alias: re.Match[str]) -> bool:
        return self.snapshot.roster.has_left(self.masker.user_of(alias[1] or alias[2]) or "")

    def _look(self) -> None:
        self.snapshot = self._group.snapshot(self._audience)
        self.masker = Masker(self.snapshot.roster.members, self._group.id, self._placeholders)
        self._is_bot = cache(partial(is_bot, snapshot=self.snapshot))

    def _read(self, reader: Callable[[Messages], T]) -> T:
        def read(messages: Messages) -> T:
            self._look()  # Catching up can take a while, and may have brought new members and recalls.
            messages.show_as(self._as_shown)
            self.unread_day = messages.unindexed_day
            return reader(messages)

        return Index(self._group.journal).read(read, 0 if self.unread_day else _INDEXING_SECONDS)

    def _speakers(self) -> Speakers:
        return Speakers(self.snapshot.roster.members, self._asker)

    def _fitted(self, query: Query | str, fitting: Fitting, weakest: float, *, is_brief: bool = False) -> list[Hit]:
        query = Query(query) if isinstance(query, str) else query
        check_length(query.text)
        check_length("".join(query.terms))
        find = partial(self._results, budget=fitting.budget, is_brief=is_brief)
        wanted, results = find(query)
        if not results and (query.speakers or query.since or query.until):
            wanted, results = find(query := Query(query.text, query.terms))
        if not results and wanted.has_topic and (wanted.only_users or wanted.only_span):
            _, results = find(query, is_filtered=False)
        hits = fitting.best_of(results, weakest, by_time=not wanted.has_topic)
        self.too_long = fitting.misfits
        return hits

    def _results(
        self, query: Query, budget: float, *, is_brief: bool, is_filtered: bool = True
    ) -> tuple[Wanted, list[Result]]:
        def read(messages: Messages) -> tuple[Ranking, list[ScoredTurn]]:
            wanted = read_query(query, self._speakers(), self.masker, self.now)
            wanted = wanted if is_filtered else replace(wanted, only_users=False, only_span=False)
            ranking = Ranking(wanted, messages, int(self.now.timestamp()))
            names = {member.name: user for user, member in self.snapshot.roster.members.items()}
            turns = ranking.turns(self._is_visible, self._is_bot, self._is_admins, names)
            return ranking, with_topics(self._group, ranking, messages, turns, self._is_visible)

        ranking, turns = self._read(read)
        facts = list(self._facts(ranking))
        if facts and ranking.wanted.kind and not ranking.wanted.has_topic:
            turns = []  # Lines that merely sound like to-dos or decisions are for when the memory has none.
        answer = None
        if is_brief and ranking.wanted.has_topic:
            answer = likely_answer(query.text, turns, ranking.matcher.score, self._is_admins, self.now.date())
        results = [*self._turns(ranking, turns, answer), *facts]
        results += self._passages(query, ranking, budget, turns, max((result.score for result in results), default=0))
        return ranking.wanted, results if any(result.score for result in results) else []

    def _turns(self, ranking: Ranking, turns: list[ScoredTurn], answer: ScoredTurn | None) -> Iterator[Result]:
        notes = outdated(self._group, [turn.said.id for turn in turns if turn.score])
        for score, said, position, context in turns:
            note = notes.get(said.id, "")
            if note and ranking.wanted.kind and not ranking.wanted.has_topic:
                continue
            is_answer = bool(answer and answer.position == position)
            weighed = (max(turn.score for turn in turns) if is_answer else score) * (_OUTDATED if note else 1)
            hit = partial(self._of_message, said, note, weighed, ranking, is_answer)
            yield Result(weighed, said.user, said.text, hit, position, context)

    def _facts(self, ranking: Ranking) -> Iterator[Result]:
        wanted = ranking.wanted
        facts = self.facts + self.expired if wanted.has_topic and not wanted.kind else self.facts
        matches = ranking.matcher.scores([kept_key_of(f"{fact.kind} {fact.text}") for fact in facts])
        for fact, match in zip(facts, matches, strict=True):
            if wanted.has_topic and not match:
                continue
            if not wanted.has_topic and self.is_settled(fact, wanted.users):
                continue
            is_theirs = self._concerns(fact, wanted)
            if wanted.has_topic:
                weight = _DISTILLED_BONUS if fact.state == "current" else _OUTDATED
                score = ranking.adjusted(weight * match, is_theirs, fact.said_at)
            elif fact.kind == wanted.kind:
                score = ranking.adjusted(_LISTED_FACT, is_theirs, self._falls_at(fact, wanted))
            else:  # A name alone asks for a profile too. A member's or a day's words are the messages themselves.
                is_profile = is_theirs and not (wanted.kind or wanted.only_users or wanted.span)
                score = ranking.adjusted(1, is_theirs, fact.said_at) if is_profile else 0
            if score and (is_theirs or not wanted.only_users):
                yield Result(score, fact.speaker, fact.text, partial(self._of_whole_fact, fact, score))

    def _concerns(self, fact: Fact, wanted: Wanted) -> bool:
        """A to-do of the group's is for those whom it names, or else for everyone."""
        if fact.kind == FactKind.TODO == wanted.kind and fact.subject == GROUP:
            return not doers(fact) or any(is_for(fact, user) for user in wanted.users)
        return fact.speaker in wanted.users or any(mention(user) in fact.text for user in wanted.users)

    def _falls_at(self, fact: Fact, wanted: Wanted) -> int:
        """这周的待办 are those that are due then, as well as those that were given then."""
        due = int(datetime.fromisoformat(fact.due).replace(tzinfo=self.now.tzinfo).timestamp()) if fact.due else 0
        return due if due and wanted.span and is_within(due, wanted.span) else fact.said_at

    def _passages(
        self, query: Query, ranking: Ranking, budget: float, turns: list[ScoredTurn], best_other: float
    ) -> list[Result]:
        wanted, text = ranking.wanted, self.masker.with_mentions(" ".join([query.text, *query.terms]))
        if not (terms := terms_for(wanted, text, self.snapshot.roster.members, self._asker)):
            return []
        found = PassageIndex(self._group.files).find(terms, 0 if self.unread_files else _INDEXING_SECONDS)
        self.unread_files = found.unread
        if not found.passages:
            return []
        latest = self._group.snapshot(self._audience)  # Indexing can take a while, and a recall may have come.
        talked_of = {turn.said.id: turn.score for turn in turns}

        def is_visible(upload: UploadEntry) -> bool:
            is_wanted = upload.user in wanted.users or not wanted.only_users
            return is_wanted and latest.shows_words(upload.name, upload.record, upload.user, upload.time)

        def adjusted(score: float, upload: UploadEntry) -> float:
            if not wanted.has_topic:  # A bare date may be in the row, whenever the file was sent.
                return min(score, 1)
            score = ranking.adjusted(_DISTILLED_BONUS * score, True, upload.time)
            return score and score + _FROM_UPLOAD * talked_of.get(upload.record, 0)

        hits = best_passages(
            found, terms, ranking.matcher, is_visible, adjusted, "" if wanted.has_topic else query.text
        )
        hits = (hit for hit in hits if self._audience.sees_words(hit.passage.words, latest.never))
        best = list(islice(hits, 1))
        room = budget / 2 if best and best_other > _RIVAL * best[0].score else budget
        best += islice(hits, max(min(int(room / _PASSAGE_TOKENS), _MOST_PASSAGES) - 1, 0))
        of_passage = partial(self._of_passage, ranking, min(2 * _PASSAGE_TOKENS, budget / 3))
        return [Result(hit.score, hit.upload.user, hit.passage.words, partial(of_passage, hit)) for hit in best]

    def _as_shown(self, said: IndexedMessage) -> IndexedMessage:
        rest = self.snapshot.rest_of(said.id, said.user, said.time)
        return structs.replace(said, text=rest, key=key_of(rest)) if rest else said

    def _is_visible(self, said: IndexedMessage) -> bool:
        is_shown = self.snapshot.shows_words(said.text, said.id, said.user, said.time, said.reply_to)
        return is_shown and not (self._is_bot(said.user) or self._skip(said))

    def _is_admins(self, record: str) -> bool:
        return bool((found := self._group.journal.find(record)) and found.by_admin)

    def _of_whole_fact(self, fact: Fact, score: float, _size: float) -> Hit:
        return self.of_fact(fact, score)

    def _of_message(
        self, said: IndexedMessage, note: str, score: float, ranking: Ranking, is_answer: bool, size: float
    ) -> Hit:
        if said.id in self.snapshot.marks.secrets:  # It may have been indexed before its question was known.
            said = structs.replace(said, text=without_values(said.text))
        masked: str = self.masker.mask(said.text)
        # Masking leaves a bracket for each secret. Most lines have none and name no day, and skip the slow steps.
        whole = self.as_said(said.text) if "[" in masked else self.snapshot.roster.as_said(one_line(said.text))
        if _MAY_NAME_A_DAY.search(masked):
            masked = annotate(masked, datetime.fromtimestamp(said.time, self.snapshot.zone).date())
        text, shown = (snippet(form, size, ranking.matcher.score) + note for form in (masked, whole))
        heading = self._when(said.time, "%m-%d %H:%M")
        matches = is_answer or not ranking.wanted.has_topic or bool(ranking.matcher.score(shown))
        hit = Hit("上下文", said.time, said.user, Masked(text), shown, said.text, heading, said.id, 0, score, matches)
        return replace(hit, note=note) if note else hit

    def _of_passage(self, ranking: Ranking, size: float, hit: FileHit, _size: float) -> Hit:
        """It has a size of its own, since half a row is of little use."""
        upload, source, words = hit.upload, typed(hit.source), protected(hit.passage)
        text = f"{self.masker.mask(source)}：{snippet(self.masker.mask(words), size, ranking.matcher.score)}"
        shown = f"{self.as_said(source)}：{snippet(self.as_said(words), size, ranking.matcher.score)}"
        heading, whole = f"{self._when(upload.time, '%m-%d')} 文件", f"{source}：{words}"
        found = Hit(
            FactKind.FILE, upload.time, upload.user, Masked(text), shown, whole, heading, upload.record, 0, hit.score
        )
        return replace(found, line=hit.passage.line)

    def _when(self, time: int, form: str) -> str:
        """With the year in front, unless it is this one."""
        zone = self.snapshot.zone
        return stamp(time, zone, form if datetime.fromtimestamp(time, zone).year == self.now.year else f"%Y-{form}")


def preload() -> None:
    """Load the dictionaries that the first search of a process would wait for. It blocks."""
    sample, masker = "三天后的會議", Masker({"1": Member(1, names=("某位成员",))}, "")
    key_of(annotate(masker.mask(sample), date(2000, 1, 1)))


def check_length(query: str) -> None:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f"A query has at most {MAX_QUERY_CHARACTERS} characters.", f"太长了，最多 {MAX_QUERY_CHARACTERS} 个字"
        )
