"""Stream any number of lines into a bounded pool of the most promising ones."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter, itemgetter

from msgspec import structs

from ..journal.readings import LABELS, is_quoted
from ..journal.records import ADMIN_ROLES
from ..language import cues
from ..language.chains import Chains, ListPost
from . import scorer
from .focus import nearness
from .lines import NOTABLE, Candidate, Line
from .rows import Snapshot, Tally

_BLOCK = 4000
_LOOK_BACK = 300
NEIGHBOURS = 4
_KEYS_REMEMBERED = 50_000
_PILE_ON_SECONDS = 600
_PASTED_LETTERS = 20
_CHORUS = 3
"""When more members than this say the same of themselves, and it is no plain fact, they are echoing a joke."""
_SPEAKER_PATIENCE = 100
"""A speaker's hundredth-best line competes at half its score, so that a flooder cannot fill the pool."""


class Pool:
    def __init__(self, size: int, snapshot: Snapshot, tally: Tally, earlier: Iterable[Line] = ()) -> None:
        self._size = size
        self._essence = snapshot.marks.essence
        self._focus = snapshot.focus
        self._tally = tally
        self._floor = 0.0
        self._floors: dict[str, float] = {}
        """What one more line of each speaker in the pool has to score."""
        self._candidates: dict[tuple[str, str], Candidate] = {}
        self._chains = Chains[Line](lambda line: line.record)
        self._talk: list[Line] = []
        for line in list(earlier)[-_LOOK_BACK:]:
            self._talk.append(line)
            fold_chain(self._chains, self._talk)
        self._fit = [line for line in self._talk if not line.unfit]
        self.asides: list[Candidate] = []
        """Unfit lines that may yet matter, as a response to another."""
        self._said = {line.key: (line.record.time, line.record.user) for line in self._fit}
        """When some words were last said, and by which members so far, parted by spaces."""
        self._judged = {(line.record.user, line.key) for line in self._fit}

    def fill(self, lines: Iterable[Line]) -> list[Candidate]:
        lines = iter(lines)
        while len(talk := self._with_next(islice(lines, _BLOCK))) > (first := len(self._talk)):
            by_id = _replied_to(talk)
            self._admit(talk, first, by_id)
            if len(self._candidates) > 2 * self._size:
                self._prune()
            self._set_aside(talk, first, by_id)
            self._talk = talk[-_LOOK_BACK:]
        if len(self._candidates) > self._size:
            self._prune()
        return sorted(self._candidates.values(), key=attrgetter("order"))

    def _with_next(self, block: Iterable[Line]) -> list[Line]:
        """The latest talk and then the block, with its repeats marked. One pass, since it is made for every line."""
        if len(self._said) > _KEYS_REMEMBERED:
            self._said = dict(islice(self._said.items(), _KEYS_REMEMBERED // 2, None))
        talk, first_said = [*self._talk], self._said.setdefault
        for line in block:
            talk.append(line)
            # Every list has its first line.
            if "1" in line.text and (old := fold_chain(self._chains, talk)) and old.record.id not in self._essence:
                old.unfit = "重复"
                self._candidates.pop((old.record.user, old.key), None)
            if not (line.unfit or (record := line.record).medium == "chain"):
                own = record.time, record.user
                if (said := first_said(line.key, own)) is not own and self._repeats(line, said[0], said[1].split()):
                    line.unfit = "重复"
        return talk

    def _repeats(self, line: Line, time: int, users: list[str]) -> bool:
        record = line.record
        if record.id not in self._essence:
            if record.user in users:
                if (record.user, line.key) not in self._judged:
                    return True
                self._judged.discard((record.user, line.key))
            elif len(line.key) >= _PASTED_LETTERS or (
                record.time - time <= _PILE_ON_SECONDS and not _speaks_for_self(line, len(users))
            ):
                return True
        self._said[line.key] = record.time, " ".join([*users, record.user])
        return False

    def _admit(self, talk: list[Line], first: int, by_id: dict[str, Line]) -> None:
        places = [at for at, line in enumerate(talk[first:], first) if not line.unfit]
        fit = [talk[at] for at in places]
        lines, earlier, essence, floor = self._fit + fit, len(self._fit), self._essence, self._floor
        self._tally.weigh(line.record for line in fit)
        scores = scorer.rough_scores([line.text for line in fit])
        if self._focus.subjects:
            scores = [rough + NOTABLE * nearness(line, self._focus) for rough, line in zip(scores, fit, strict=True)]
        for at, rough in enumerate(scores, earlier):
            record = lines[at].record
            if record.file or record.id in essence or (record.role in ADMIN_ROLES and is_quoted(record)):
                rough = 1.0
            if rough > floor and rough > self._floors.get(record.user, 0):
                line, before, after = lines[at], _before(lines, at), lines[at + 1 : at + 1 + NEIGHBOURS]
                replied, recent = by_id.get(record.reply_to), _before(talk, places[at - earlier])
                replied = None if replied and replied.unfit else replied
                self._candidates[record.user, line.key] = Candidate(line, before, after, replied, rough, recent)
        self._fit = lines[-_LOOK_BACK:]

    def _prune(self) -> None:
        ranks: dict[str, int] = {}
        standing = []
        for key, candidate in sorted(self._candidates.items(), key=lambda item: -item[1].rough):
            ranks[key[0]] = rank = ranks.get(key[0], -1) + 1
            standing.append((candidate.rough / (1 + rank / _SPEAKER_PATIENCE), key, candidate))
        kept = sorted(standing, key=itemgetter(0), reverse=True)[: self._size]
        self._floor, self._candidates = kept[-1][0], {key: candidate for _, key, candidate in kept}
        held = Counter(user for user, _ in self._candidates)
        self._floors = {user: self._floor * (1 + (count - 1) / _SPEAKER_PATIENCE) for user, count in held.items()}
        if self._tally.scanned > _BLOCK:
            # Only the better part of the pool is likely to get a row, and so to need its replies.
            likely = {candidate.line for *_, candidate in kept if candidate.rough >= kept[len(kept) // 3][0]}
            lines = {candidate.line for *_, candidate in kept}
            self.asides = [a for a in self.asides if a.replied in lines or not likely.isdisjoint(a.recent)]

    def _set_aside(self, talk: list[Line], first: int, by_id: dict[str, Line]) -> None:
        """Beyond one block, an unfit line waits only if the pool holds a line that it may concern."""
        kept = {candidate.line for candidate in self._candidates.values()}
        for at, line in enumerate(talk[first:], first):
            if line.unfit:
                record, recent = line.record, _before(talk, at)
                self._tally.drop(record, line.unfit)
                if line.unfit == "重复" and (original := self._candidates.get((record.user, line.key))):
                    original.again = line
                replied = by_id.get(record.reply_to)
                if self._tally.scanned <= _BLOCK or replied in kept or not kept.isdisjoint(recent):
                    self.asides.append(Candidate(line, replied=replied, recent=recent))


def _before(talk: list[Line], at: int) -> list[Line]:
    return talk[at - NEIGHBOURS if at > NEIGHBOURS else 0 : at]


def _replied_to(talk: list[Line]) -> dict[str, Line]:
    quoted = {line.record.reply_to for line in talk if line.record.reply_to}
    return {line.record.message_id: line for line in talk if line.record.message_id in quoted} if quoted else {}


def _speaks_for_self(line: Line, voices: int) -> bool:
    """Whether the same words are another fact in another member's mouth."""
    text = cues.folded(line.text)
    if cues.LIMIT.match(text) or cues.RESOLVED.search(text) or any(cue.pattern.search(text) for cue in cues.ABOUT_SELF):
        return True
    return voices < _CHORUS and bool(cues.PERSONAL.match(text))


def fold_chain(chains: Chains[Line], talk: list[Line]) -> Line | None:
    """Mark the last line if it is a re-post. Returns the form that it replaces, unless that was an admin's."""
    line, record = talk[-1], talk[-1].record
    if record.medium or record.file:
        return None
    post, earlier = chains.follow(talk, len(talk) - 1)
    if post and (earlier or _is_under_way(post)):
        # An admin who only adds a line gives the rest no authority.
        role = "member" if earlier and earlier.listing.heading == post.listing.heading else record.role
        line.record = structs.replace(record, medium="chain", role=role)
        line.text, line.unfit = f"{LABELS['chain']} {line.text}", None
    return earlier.message if earlier and not earlier.message.record.by_admin else None


def _is_under_way(post: ListPost[Line]) -> bool:
    """Whether it looks re-posted, though no earlier form is in sight. An admin's 请接龙 may come with numbered rules."""
    listing = post.listing
    is_named = listing.heading.lstrip("#").startswith("接龙") if post.message.record.by_admin else listing.is_named
    return is_named and len(listing.entries) > 1
