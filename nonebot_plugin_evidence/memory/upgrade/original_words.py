"""Release 0.1.0 stored facts and quotes masked. Give them back the words that the journal still has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import structs

from ...journal.audience import ANYONE, THE_OPERATOR
from ...journal.journal import Journal
from ...journal.records import Record, time_of
from ...language.dates.writing import pin
from ...language.kinds import FACT_KINDS, FactKind
from ...language.markup import MENTION, guarded
from ...language.masking import Masker, one_line, plain, without_credentials
from ...packet.clean import read_line
from ...packet.lines import Line
from ..facts import GROUP, Change, Evidence, quote_of
from ..rows import Moderated, PendingRepair
from ..store import Reader, Store, Transaction
from .alignment import STAND_IN, TYPED_ALIAS, Place, originals, places_in

_DAY = 86_400
# /memory add 群 待办：
_COMMAND = re.compile(
    rf".*?(?:add|添加)\s*(?:⟦@[^⟧]+⟧\s*)?(?:(?:本?群|group)[\s:：]+)?(?:(?:{'|'.join(FACT_KINDS)})[\s:：]+)?",
    re.IGNORECASE,
)
_LABELS = {"[电话]": "电话", "[邮箱]": "邮箱", "[账号]": "账号", "[下载链接]": "下载链接"}


class Reading(NamedTuple):
    """What a stand-in meant in one place. None if that cannot be told."""

    place: Place
    words: str | None
    is_secret: bool = False
    """Masking still hides these words in their message."""


def restore_original_words(store: Store, journal: Journal, group: str, zone: ZoneInfo) -> None:
    """It precedes every other use of the store, so whatever is stored by then is an earlier release's."""
    with store.reading() as reader:
        cited = {e.record for history in _histories(reader) for change in history for e in change.evidence if e.quote}
    # Reading the journal takes longest, and other groups may be waiting for the database.
    records = _records(journal, cited - {""})
    with store.writing() as transaction:
        for repair in transaction.load_all(PendingRepair):
            _Restorer(transaction, journal, group, zone, records).restore()
            transaction.remove(repair)


def _histories(reader: Reader) -> list[list[Change]]:
    """Without the facts that someone asked to have forgotten."""
    histories = reader.histories("fact", [fact.number for fact in reader.facts(THE_OPERATOR, ended=True)])
    return [history for history in histories.values() if all(change.op != "forget" for change in history)]


def _records(journal: Journal, ids: set[str]) -> dict[str, Record]:
    days = {time_of(record) // _DAY * _DAY for record in ids}
    shards = {shard for day in days for shard in journal.shards(day, day + _DAY - 1)}
    return {record.id: record for shard in shards for record in journal.read(shard) if record.id in ids}


class _Restorer:
    def __init__(
        self, transaction: Transaction, journal: Journal, group: str, zone: ZoneInfo, records: Mapping[str, Record]
    ) -> None:
        marks = journal.marks()
        self._records = {r.id: r for r in records.values() if ANYONE.sees(r, marks)}
        self._roster = journal.roster()
        self._masker = Masker(self._roster.members, group)
        self._transaction = transaction
        self._zone = zone

    def restore(self) -> None:
        runs, refused = set[str](), self._transaction.load_all(Moderated)
        for history in _histories(self._transaction):
            texts = self._texts(history)
            # A fact that a provider's moderation refused is known by its text, and must stay hidden from it.
            for new in (new for old, new in texts.items() if Moderated.of(old) in refused):
                self._transaction.save(Moderated.of(new))
            if any([self._rewrite(change, texts.get(change.text, change.text)) for change in history]):  # noqa: C419
                self._transaction.rebuild([history[0].fact])
                runs.update(change.packet for change in history)
        # A run's diff and note repeat the facts, so they are written again. Its packet stays as the model saw it.
        for packet in self._transaction.packets():
            if packet.name in runs:
                self._transaction.save_packet(structs.replace(packet, rendered=False))

    def _rewrite(self, change: Change, text: str) -> bool:
        quotes = {e.record: quote for e in change.evidence if (quote := self._quote(change, e, text)) != e.quote}
        for record, quote in quotes.items():
            self._transaction.set_quote(change, record, quote)
        if text != change.text:
            self._transaction.amend(change, text=text)
        return bool(quotes) or text != change.text

    def _quote(self, change: Change, evidence: Evidence, text: str) -> str:
        if change.source == "person":  # What a person enters is its own quote.
            return text if evidence.quote and evidence.quote == change.text else evidence.quote
        record = self._records.get(evidence.record)
        return quote_of(record) if record and evidence.quote else evidence.quote

    def _texts(self, history: list[Change]) -> dict[str, str]:
        """One new text for each old one, since a confirmation counts only while it reads like its fact."""
        by_text = defaultdict(list)
        for change in history:
            if change.text:
                by_text[change.text].append(change)
        texts, earlier = {}, list[Reading]()
        for text, changes in by_text.items():
            own = [reading for change in changes for reading in self._readings(change)]
            chosen = _choose_all(places_in(text), own, earlier)
            # Whoever a group's to-do begins with is the member who is to do it, however the chat spelt them.
            if changes[0].subject == GROUP and changes[0].kind == FactKind.TODO and MENTION.match(text):
                chosen[0] = Reading(chosen[0].place, None)
            said = [self._records[e.record].text for c in changes for e in c.evidence if e.record in self._records]
            if said or any(reading.words for reading in chosen):
                texts[text] = _with_typed_signs(self._filled(text, chosen), " ".join(said))
            earlier += chosen
        return texts

    def _readings(self, change: Change) -> Iterable[Reading]:
        for evidence in (evidence for evidence in change.evidence if evidence.record):
            record, places = self._records.get(evidence.record), places_in(evidence.quote or change.text)
            if not (record and evidence.quote):
                # Any stand-in may have come from the message that is gone.
                yield from (Reading(Place(place.stand_in, "?", "?"), None) for place in places)
            elif places:
                said = self._as_masked_from(record, change)
                masked = self._masker.mask(said)
                for place, words in zip(places, originals(evidence.quote, said), strict=True):
                    checked = words and self._checked(place.stand_in, words)
                    yield Reading(place, checked, bool(checked and plain(checked) not in masked))

    def _as_masked_from(self, record: Record, change: Change) -> str:
        """A message as it was just before masking, but without credentials."""
        if record.file:
            return quote_of(record)
        text = without_credentials(record.text)
        if change.source == "person":
            command, day = _COMMAND.match(one_line(text)), datetime.fromtimestamp(change.said_at, self._zone).date()
            return pin(one_line(text)[command.end() if command else 0 :], day, change.kind)
        line = read_line(structs.replace(record, text=text))
        return one_line(line.text if isinstance(line, Line) else text)

    def _checked(self, stand_in: str, words: str) -> str | None:
        """The words, if the stand-in can have replaced them."""
        if not (reference := MENTION.fullmatch(stand_in)):
            return words if "⟦" not in words or MENTION.fullmatch(words) else None
        if words == stand_in or plain(words).startswith("@"):  # A typed @card is as good as a mention.
            return stand_in
        member = self._roster.members.get(reference[1])
        return words if member and any(plain(words).lower() in plain(name).lower() for name in member.names) else None

    def _filled(self, text: str, readings: list[Reading]) -> str:
        def filled(values: list[str]) -> str:
            return "".join(piece + value for piece, value in zip(STAND_IN.split(text), [*values, ""], strict=True))

        values = [reading.words or reading.place.stand_in for reading in readings]
        # Away from the words that announced it, a value may no longer be recognised by the next request.
        masked = self._masker.mask(filled(values))
        for index, (place, words, is_secret) in enumerate(readings):
            if words and is_secret and "⟦" not in words and plain(words) in masked:
                is_name = place.stand_in.startswith(("⟦", "〈"))
                values[index] = guarded("名字" if is_name else _LABELS.get(place.stand_in, "号码"), words)
        return without_credentials(filled(values))


def _choose_all(places: list[Place], own: list[Reading], earlier: list[Reading]) -> list[Reading]:
    """`own` come from a wording's own messages, and `earlier` from the wordings that it updates."""
    uses, offered = Counter(place.stand_in for place in places), {reading.place.stand_in for reading in own}
    chosen = []
    for place in places:
        if place.stand_in not in offered or uses[place.stand_in] > 1:
            chosen.append(_choose(place, [*own, *earlier]))
            continue
        # 电话改成[电话] means the new number. A clause that was kept, such as 电话是[电话], may mean either.
        new = _choose(place, own)
        is_doubtful = any(old.place == place and old.words != new.words for old in earlier)
        chosen.append(Reading(place, None) if is_doubtful else new)
    return chosen


def _choose(place: Place, readings: list[Reading]) -> Reading:
    """Where a stand-in had several meanings, only a clause that was copied whole decides."""
    options = [reading for reading in readings if reading.place.stand_in == place.stand_in]
    if len({reading.words for reading in options}) > 1:
        options = [reading for reading in options if reading.place == place]
    is_clear = len({reading.words for reading in options}) == 1
    return options[0]._replace(place=place) if is_clear else Reading(place, None)


def _with_typed_signs(text: str, said: str) -> str:
    """Signs that would have passed for a packet's layout were changed too."""
    if "¦" not in said:
        text = text.replace("¦", "｜" if "｜" in said and "|" not in said else "|")
    return text if TYPED_ALIAS.search(said) else TYPED_ALIAS.sub("", text)
