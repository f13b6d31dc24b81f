"""Find the messages that bear on a query, and score them by their words, speaker, time and place in an exchange."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from ..journal.readings import LABELS
from ..language import cues
from ..language.chains import Chains
from ..packet.clean import is_small_talk
from ..system.deferred import np
from .exchanges import REACH, reply_links, spread
from .matching import Matcher, Scores
from .messages import IndexedMessage, Messages
from .questions import Wanted
from .spans import is_within
from .words import is_character, needle, terms_in

OWN_BONUS = 1.15
"""For holding the words oneself, and not through a neighbour."""
_CANDIDATES, _LATEST, _LISTED = 80, 15, 400
_SEEDS = 30
"""The best matches, whose surroundings are read."""
_KEPT = 150
_KEYWORD_TERMS = 7
"""Four Chinese characters and their pairs."""
_BESIDE, _SOON_SECONDS = 3, 600
_OTHER_SPEAKER = 0.55
_IN_SPAN, _TOLD_WITHIN_SECONDS = 1.8, 4 * 86_400
_FRESH_BONUS, _FRESH_SECONDS = 0.1, 14 * 86_400
_QUESTION, _SLIGHT, _HAS_NUMBER = 0.75, 0.7, 1.2
_SLIGHT_LENGTH, _FULL_LENGTH = 6, 40
_NUMBER = re.compile("[0-9二两三四五六七八九十]")
_LEADERS, _ECHO, _ECHO_RARITY = 4, 0.4, 200
_LABEL = LABELS["chain"] + " "


class ScoredTurn(NamedTuple):
    score: float
    said: IndexedMessage
    position: int
    """Neighbours among the results differ by one."""
    context: tuple[int, ...] = ()
    """The positions of the turns without which it makes no sense."""


class Ranking:
    """Only `turns` needs the index to stay open."""

    def __init__(self, wanted: Wanted, messages: Messages, now: int) -> None:
        self.wanted = wanted
        self.matcher = Matcher(wanted.terms, messages)
        self._messages = messages
        self._now = now

    def adjusted(self, score: float, is_by_user: bool, said_at: int) -> float:
        """Apply the query's speakers and dates."""
        wanted = self.wanted
        if wanted.only_span and not is_within(said_at, wanted.span):
            return 0
        if wanted.span and is_within(said_at, wanted.span):
            score *= _IN_SPAN
        elif wanted.span and 0 < said_at - wanted.span[1] <= _TOLD_WITHIN_SECONDS:
            score *= _IN_SPAN**0.5
        if wanted.users and not is_by_user:
            score *= _OTHER_SPEAKER
        # Of two like statements, the later one is more likely to hold.
        return score * (1 + _FRESH_BONUS / (1 + max(self._now - said_at, 0) / _FRESH_SECONDS))

    def turns(
        self,
        is_visible: Callable[[IndexedMessage], bool],
        is_bot: Callable[[str], bool],
        is_admins: Callable[[str], bool],
        names: Mapping[str, str],
    ) -> list[ScoredTurn]:
        """In order of time. One that scores 0 is there only as another's context."""

        def shown(messages: Iterable[IndexedMessage]) -> list[IndexedMessage]:
            return latest_forms(list(filter(is_visible, _in_order(messages))), is_admins)

        found = self._candidates()
        if len(bots := [said.user for said in found if is_bot(said.user)]) > len(found) // 3:
            self._messages.muted = set(bots)
            found += self._candidates()
        found = shown([*found, *self._messages.newest])
        if not self.wanted.has_topic:
            return self._listed(found)
        matches = self._by_term(found).sum(0)
        scores = {said: self._adjusted(match, said) for said, match in zip(found, matches.tolist(), strict=True)}
        seeds = sorted(filter(scores.__getitem__, reversed(found)), key=scores.__getitem__, reverse=True)[:_SEEDS]
        if not seeds:
            return []
        around = [said for seed in seeds for said in self._messages.around(seed, REACH)]
        return self._in_exchanges(shown([*around, *seeds]), names)

    def _candidates(self) -> list[IndexedMessage]:
        wanted, messages, boosts = self.wanted, self._messages, self.matcher.boosts()
        span = wanted.span if wanted.only_span else None
        found = messages.best(boosts, _CANDIDATES, span=span)
        if len(found) == _CANDIDATES:
            # Among equals the engine prefers what it indexed first.
            rarest = [term for term in boosts if not is_character(term)][:2] or [*boosts][:1]
            found += messages.latest(rarest, _LATEST, span=span)
            if wanted.users or wanted.span != span:
                found += messages.best(boosts, _CANDIDATES // 2, wanted.users, wanted.span)
            if wanted.users and wanted.span != span:
                found += messages.best(boosts, _CANDIDATES // 2, wanted.users)
        return found if wanted.has_topic else found + messages.latest((), _LISTED, wanted.users, wanted.span)

    def _by_term(self, turns: Sequence[IndexedMessage]) -> Scores:
        by_term = self.matcher.by_term([said.key for said in turns])
        is_match = self.matcher.is_match(by_term)
        # In a sentence, a single character can be a word. They count there, once anything at all has matched.
        if not (self.wanted.users or (len(self.wanted.terms) > _KEYWORD_TERMS and is_match.any())):
            by_term[:, ~is_match] = 0
        return by_term

    def _adjusted(self, score: float, said: IndexedMessage) -> float:
        return score and self.adjusted(score, said.user in self.wanted.users, said.time)

    def _listed(self, found: list[IndexedMessage]) -> list[ScoredTurn]:
        """With no topic to match, the fuller and the later lines come first."""
        wanted, turns = self.wanted, []
        matches = self.matcher.scores([said.key for said in found])
        best = max(matches, default=0) or 1
        for position, (said, match) in enumerate(zip(found, matches, strict=True)):
            if wanted.users and said.user not in wanted.users and (wanted.only_users or not match):
                continue
            if wanted.kind and not ((cue := cues.cue_in(cues.folded(said.text[:200]))) and cue.kind == wanted.kind):
                continue
            fullness = 0 if is_small_talk(said.text) else min(len(said.key) / _FULL_LENGTH, 1)
            score = (2 + fullness + position / len(found)) / 4 + match / best
            turns.append(ScoredTurn(self._adjusted(score, said), said, position))
        return turns

    def _in_exchanges(self, turns: list[IndexedMessage], names: Mapping[str, str]) -> list[ScoredTurn]:
        by_term = self._by_term(turns)
        shared, sources = spread(turns, by_term, names)
        rough = shared + (OWN_BONUS - 1) * by_term.sum(0)
        scores = [self._adjusted(score, said) for score, said in zip(rough.tolist(), turns, strict=True)]
        if self.wanted.only_users:
            scores = self._beside_users(turns, scores)
        kept = set(np.argsort(scores)[-_KEPT:].tolist())
        scores = [scores[n] * self._promise(said) if n in kept else 0 for n, said in enumerate(turns)]
        self._echo(turns, scores)
        links = reply_links(turns)
        contexts = {
            n: (int(sources[n]), links.get(n, n - 1 if n and _leans_on(said, turns[n - 1]) else n))
            for n, said in enumerate(turns)
            if scores[n]
        }
        needed = sorted(set(contexts).union(*contexts.values()))
        return [ScoredTurn(scores[n], turns[n], n, contexts.get(n, ())) for n in needed]

    def _beside_users(self, turns: Sequence[IndexedMessage], scores: list[float]) -> list[float]:
        """Others' turns stay only as the setting of what the wanted speakers said, and never outrank it."""
        limits = [0.0] * len(turns)
        for n in (n for n, said in enumerate(turns) if said.user in self.wanted.users):
            for near in range(max(n - _BESIDE, 0), min(n + _BESIDE + 1, len(turns))):
                if abs(turns[near].time - turns[n].time) <= _SOON_SECONDS:
                    limits[near] = max(limits[near], scores[n])
        return list(map(min, scores, limits))

    def _promise(self, said: IndexedMessage) -> float:
        """How much a turn looks like an answer."""
        promise = _QUESTION if cues.QUESTION.search(said.text[-200:]) else 1
        if self.wanted.asks_for_number and _NUMBER.search(said.text):
            return promise * _HAS_NUMBER
        return promise * _SLIGHT if _is_slight(said) else promise

    def _echo(self, turns: Sequence[IndexedMessage], scores: list[float]) -> None:
        """Raise the turns that take up a rare word of the best ones: they are on the topic, in the chat's own words."""
        before, messages = list(scores), self._messages
        rare = max(messages.count / _ECHO_RARITY, 2)
        for leader in np.argsort(scores)[-_LEADERS:].tolist():
            terms = {term for term in terms_in(turns[leader].key[:200]) if len(term) > 1} - self.wanted.terms.keys()
            near = [n for n in range(max(leader - 2 * REACH, 0), min(leader + 2 * REACH, len(turns))) if n != leader]
            for term in terms:
                holders = [n for n in near if needle(term) in turns[n].key and before[n]]
                for n in holders if holders and messages.frequency(term) <= rare else ():
                    scores[n] = max(scores[n], before[n] + _ECHO * (before[leader] - before[n]))


def _in_order(messages: Iterable[IndexedMessage]) -> list[IndexedMessage]:
    distinct = {said.place: said for said in messages if said.key}
    return sorted(distinct.values(), key=lambda said: said.order)


def _leans_on(said: IndexedMessage, before: IndexedMessage) -> bool:
    return said.time - before.time <= _SOON_SECONDS and said.key != before.key and _is_slight(said)


def _is_slight(said: IndexedMessage) -> bool:
    """Such as 全天 or 哈哈哈, which say nothing without the turn before."""
    return (len(said.key.strip()) <= _SLIGHT_LENGTH and not said.key.isascii()) or is_small_talk(said.text)


def latest_forms(turns: Sequence[IndexedMessage], is_admins: Callable[[str], bool]) -> list[IndexedMessage]:
    """`turns` come in the order said. An admin's opening post stays too. `is_admins` takes a record's id."""
    # A search passes its best turns through twice.
    talk = [
        structs.replace(said, text=said.text.removeprefix(_LABEL)) if _LABEL in said.text else said for said in turns
    ]
    chains, kept = Chains[IndexedMessage](lambda said: said), {said.place: said for said in turns}
    for at, said in enumerate(talk):
        if earlier := chains.follow(talk, at)[1]:
            kept[said.place] = structs.replace(said, text=_LABEL + said.text)
            if earlier.is_repost or not is_admins(earlier.message.id):
                kept.pop(earlier.message.place, None)
    return list(kept.values())
