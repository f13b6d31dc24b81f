"""Take back what rested on recalled or erased words. Everything here is safe to repeat."""

from collections.abc import Collection

from msgspec import structs

from ..journal.marks import EVERYONE, Marks
from .facts import Change
from .runs import PacketRun
from .store import Ledger


def obey(ledger: Ledger, marks: Marks, now: int) -> None:
    _withdraw(ledger, ledger.citing("record", marks.recalled), marks.recalled, now)
    for member, until in marks.erased.items():
        _erase(ledger, member, until, now)
    for packet in ledger.packets():
        if (cleaned := without_hidden_words(packet, marks)) != packet:
            ledger.save_packet(structs.replace(cleaned, rendered=False))


def without_hidden_words(packet: PacketRun, marks: Marks) -> PacketRun:
    erased_since = packet.started_at <= max(marks.erased.values(), default=-1)
    was_recalled = any(record in marks.recalled for row in packet.details.rows for record in row)
    return without_words(packet) if erased_since or was_recalled else packet


def without_words(packet: PacketRun) -> PacketRun:
    """A model's note and refused proposals can quote any row or fact that it was shown."""
    refusals = [structs.replace(refusal, text="") for refusal in packet.details.refusals]
    return structs.replace(packet, note="", details=structs.replace(packet.details, refusals=refusals))


def _withdraw(ledger: Ledger, changes: list[Change], records: Collection[str], now: int) -> None:
    """Revoke each change that cannot stand without these records."""
    fallen = []
    for change in changes:
        gone = [evidence for evidence in change.evidence if evidence.record in records]
        if all(evidence.recalled for evidence in gone):
            continue
        for evidence in gone:
            ledger.blank_quote(change, evidence.record)
        if not any(e.suffices and not e.recalled for e in change.evidence if e not in gone):
            fallen.append(change)
    for change in fallen:
        ledger.amend(change, text="", due="")
    ledger.revoke(fallen, "recall", now)


def _erase(ledger: Ledger, member: str, until: int, now: int) -> None:
    if member == EVERYONE:
        ledger.delete_until(until)
        return
    theirs = {
        c.id: c for column in ("subject", "author") for c in ledger.changes(column, [member]) if c.said_at <= until
    }
    ledger.delete(theirs.values())
    citing = ledger.citing("member", [member])
    records = {e.record for change in citing for e in change.evidence if e.member == member and e.said_at <= until}
    _withdraw(ledger, citing, records, now)
