"""Keep a journal in step with the group's standing announcements: each once, whole, and only while it stands."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from itertools import count
from typing import NamedTuple

import msgspec
from msgspec import Raw, structs

from ..language.text import letters
from ..system.disk import JsonFile
from .cards import card_in
from .identity import PAIRING_SECONDS, derive_id
from .journal import Journal
from .records import LAST_SECOND, Record, reading_id, time_of
from .shards import encode
from .window import Window

ID_SEGMENT = "announcement"
"""The first segment of a fetched announcement. It holds QQ's id for it."""
_PAGE = 20
"""QQ's web API is asked for this many announcements, and no gateway turns the page."""
_LAG_SECONDS = 300
"""The list may not yet show what a card this new says."""
_CARD_DELAY = 3
_OPENING_LETTERS = 10


class ListedAnnouncement(NamedTuple):
    notice: str
    record: Record
    pictures: tuple[str, ...]

    @property
    def digest(self) -> str:
        return blake2b(repr((self.record.text, self.pictures)).encode(), digest_size=6).hexdigest()


class AnnouncementList(NamedTuple):
    """One answer of a gateway, and what an absence from it proves."""

    announcements: Sequence[ListedAnnouncement]
    gateway: str
    has_every_kind: bool
    """If not, it speaks only for the announcements that it has listed before."""
    complete_after: int
    """Older ones may have been cut off."""
    unreadable: int

    @classmethod
    def of(
        cls, entries: Sequence[ListedAnnouncement | None], gateway: str, *, has_every_kind: bool
    ) -> "AnnouncementList":
        found = list(filter(None, entries))
        # Pinned ones come first, so the last of a full page is where it was cut.
        cut_at = found[_PAGE - 1].record.time if len(found) >= _PAGE else 0
        unreadable = len(entries) - len(found)
        # Some gateways join two lists, and one announcement may be in both.
        distinct = sorted({listed.notice: listed for listed in found}.values(), key=lambda listed: listed.record.time)
        return cls(distinct, gateway, has_every_kind, LAST_SECOND if unreadable else cut_at, unreadable)


class StoredVersion(msgspec.Struct):
    """A record that holds an announcement. The last three fields are set once a list has borne it out."""

    record: str
    notice: str
    digest: str = ""
    listed_at: int = 0
    gateway: str = ""


class AnnouncementIndex(msgspec.Struct):
    """Which records hold the standing announcements. It holds no words."""

    scanned: int = 0
    """The last arrival that was searched for announcements."""
    held: list[StoredVersion] = []
    known: set[str] = set()
    """Every announcement that a list has shown."""
    essence_round: int = -1
    """How often the group had been switched back on when its essence list was fetched."""


def index_file(journal: Journal) -> JsonFile[AnnouncementIndex]:
    """If it is lost, the next check makes it again from the journal."""
    return JsonFile(journal.folder / "announcements.json", AnnouncementIndex, AnnouncementIndex, journal.locked)


def standing_since(journal: Journal, since: int) -> set[str]:
    """The records, and their readings, of the announcements that a list has shown since then."""
    records = {held.record for held in index_file(journal).read().held if held.listed_at >= since}
    return records | set(map(reading_id, records))


def scanned_index(journal: Journal, group_id: str) -> AnnouncementIndex:
    """The index, with the announcements that have arrived since it was saved."""
    index, last = index_file(journal).read(), journal.state().last_seq
    noted = {held.record for held in index.held}
    # Matches a card's com.tencent.mannounce, and the segment of a fetched one.
    for record in journal.search(journal.arrived_after(index.scanned), "announce"):
        if record.kind == "message" and index.scanned < record.seq <= last and record.id not in noted:
            if notice := _notice_in(record, group_id):
                index.held.append(StoredVersion(record.id, notice))
    index.scanned = last
    return index


def _notice_in(record: Record, group_id: str) -> str:
    if record.medium == "announcement":
        return str(msgspec.json.decode(record.segments)[0]["data"]["id"]) if record.segments else ""
    card = card_in(record.segments)
    is_own = card and card.medium == "announcement" and card.group in ("", group_id) and record.role != "member"
    return (card.notice_id or record.id) if card and is_own else ""


class Comparison:
    """Compares the index with a list. Store `records`, and only then save the index, which it changes."""

    def __init__(self, journal: Journal, index: AnnouncementIndex, listing: AnnouncementList, now: int) -> None:
        self.records: list[Record] = []
        self.edits: list[tuple[Record, Record]] = []
        """Each version that ends, with the one that takes its place."""
        self._journal, self._index, self._listing, self._now = journal, index, listing, now
        self._marks = journal.marks()
        self._stored = {held.record: journal.find(held.record) for held in index.held}
        by_notice: defaultdict[str, list[StoredVersion]] = defaultdict(list)
        for held in index.held:
            by_notice[self._listed_id(held)].append(held)
        index.held = []
        for listed in listing.announcements:
            self._stands(listed, by_notice.pop(listed.notice, []))
        for versions in by_notice.values():
            self._is_absent(versions)

    def _listed_id(self, held: StoredVersion) -> str:
        """A card and the list may not agree on the id. Then the author, the time and the opening must tell."""
        record, announcements = self._stored[held.record], self._listing.announcements
        if held.digest or not record or any(listed.notice == held.notice for listed in announcements):
            return held.notice
        for listed in announcements:
            is_near = listed.record.user == record.user and abs(listed.record.time - record.time) <= PAIRING_SECONDS
            if is_near and letters(listed.record.text)[:_OPENING_LETTERS] in letters(_text_of(record)):
                return listed.notice
        return held.notice

    def _stands(self, listed: ListedAnnouncement, versions: list[StoredVersion]) -> None:
        fitting = [held for held in versions if self._holds(held, listed)]
        best = min(fitting, key=lambda held: (held.record in self._marks.recalled, not held.digest), default=None)
        if record := best.record if best else self._recalled_card(listed) or self._add(listed):
            self._index.held.append(
                StoredVersion(record, listed.notice, listed.digest, self._now, self._listing.gateway)
            )
        self._index.known.add(listed.notice)
        for held in (held for held in versions if held is not best):
            if self._is_fresh(held) and not self._is_part_of(held, listed):
                self._index.held.append(held)
            else:
                self._end(held)
                if (old := self._stored[held.record]) and (new := self._stored.get(record)) and old is not new:
                    self.edits.append((old, new))

    def _is_absent(self, versions: list[StoredVersion]) -> None:
        *earlier, latest = sorted(versions, key=lambda held: time_of(held.record))
        listing = self._listing
        would_show = listing.has_every_kind or any(held.digest and held.gateway == listing.gateway for held in versions)
        posted_at = min(time_of(held.record) for held in versions)
        if would_show and posted_at > listing.complete_after and not self._is_fresh(latest):
            earlier.append(latest)
        else:
            self._index.held.append(latest)
        for held in earlier:
            self._end(held)

    def _holds(self, held: StoredVersion, listed: ListedAnnouncement) -> bool:
        """Whether the record makes another needless. One that was taken back does: the list must not bring it back."""
        if not (record := self._stored[held.record]):
            return False
        if held.digest:
            return held.digest == listed.digest
        if self._marks.takes_back(record.id):
            return True
        text = _text_of(record)
        untitled = text.partition("\n")[2]
        has_pictures = record.medium == "announcement" or not listed.pictures
        return record.by_admin and has_pictures and letters(listed.record.text) in (letters(text), letters(untitled))

    def _is_part_of(self, held: StoredVersion, listed: ListedAnnouncement) -> bool:
        record = self._stored[held.record]
        lines = _text_of(record).splitlines() if record else []
        return all(letters(line) in letters(listed.record.text) for line in lines[1:] or lines)

    def _is_fresh(self, held: StoredVersion) -> bool:
        return not held.digest and self._now - time_of(held.record) < _LAG_SECONDS

    def _recalled_card(self, listed: ListedAnnouncement) -> str:
        """A card that was scrubbed before any list was seen has left only its sender and its time."""
        if listed.notice in self._index.known:
            return ""
        near = Window(listed.record.time - _CARD_DELAY, listed.record.time + _CARD_DELAY).read(self._journal)
        cards = (old for old in near if old.kind == "recalled" and old.origin != "listed")
        return next((old.id for old in cards if old.user == listed.record.user), "")

    def _add(self, listed: ListedAnnouncement) -> str:
        record = listed.record
        if self._marks.was_off(record.user, record.time) or self._marks.erases(record.user, record.time):
            return ""
        # An edit may keep its time, and may be edited back.
        ids = (derive_id(record, listed.notice, listed.digest, version) for version in count())
        record_id = next(candidate for candidate in ids if candidate not in self._marks.recalled)
        pictures = [{"type": "image", "data": {"file": url, "url": url}} for url in listed.pictures]
        segments = encode([{"type": ID_SEGMENT, "data": {"id": listed.notice}}, *pictures])
        self._stored[record_id] = record = structs.replace(record, id=record_id, segments=Raw(segments))
        self.records.append(record)
        return record_id

    def _end(self, held: StoredVersion) -> None:
        if not any(kept.record == held.record for kept in self._index.held):
            recall = Record(kind="recall", time=self._now, message_id=held.record, target=held.record, origin="listed")
            self.records.append(recall)


def _text_of(record: Record) -> str:
    card = card_in(record.segments)
    return card.text if card else record.text
