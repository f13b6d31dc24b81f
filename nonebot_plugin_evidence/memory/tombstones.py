"""Take back what rested on recalled or erased words. Everything here is safe to repeat."""

from collections.abc import Callable, Collection

from msgspec import structs

from ..journal.marks import EVERYONE, Marks, TakenBack
from ..journal.readings import words_left
from ..journal.records import Record
from ..language.overlap import share_from
from ..language.text import terms
from .facts import ENDINGS, WORDLESS_OPS, Change, Evidence, as_quote, quote_of
from .runs import PacketRun
from .store import WITHOUT_WORDS, Transaction
from .ticks import drop_ticks

Find = Callable[[str], Record | None]
_RESTATES = 0.5
_EDITED = 0.3


def apply_tombstones(transaction: Transaction, gone: TakenBack, find: Find, now: int) -> None:
    marks, records = gone.marks, {*gone.recalled, *gone.private}
    _withdraw(transaction, transaction.citing("record", gone.recalled), marks.recalled, now)
    _follow_privacy(transaction, records | gone.freed | gone.secrets, marks, find, now)
    drop_ticks(transaction, gone)
    for member, until in gone.erased.items():
        _erase(transaction, member, until, now)
    if gone.erased:
        # A confidence may be all that a change has left.
        _follow_privacy(transaction, marks.private, marks, find, now)
    for packet in transaction.packets() if gone.erased else transaction.packets_showing(records):
        if (cleaned := without_hidden_words(packet, marks)) != packet:
            transaction.save_packet(structs.replace(cleaned, rendered=False))


def withdraw_lines(transaction: Transaction, before: Record, after: Record, now: int) -> None:
    """A record has lost some lines. A change stands if it draws on the others, and has no word of only those."""
    kept = terms(after.text)
    lost = terms(before.text) - kept
    for change in transaction.citing("record", [after.id]):
        own = terms(change.text)
        if own & lost or (own and own.isdisjoint(kept)) or not kept:
            _withdraw(transaction, [change], [after.id], now)
        elif any(evidence.record == after.id and evidence.quote for evidence in change.evidence):
            transaction.set_quote(change, after.id, quote_of(after))


def without_hidden_words(packet: PacketRun, marks: Marks) -> PacketRun:
    erased_since = packet.started_at <= max(marks.erased.values(), default=-1)
    was_recalled = any(marks.takes_back(record) for row in packet.details.rows for record in row)
    return without_words(packet) if erased_since or was_recalled else packet


def without_words(packet: PacketRun) -> PacketRun:
    """A model's note and refused proposals can quote any row or fact that it was shown."""
    blank = {**WITHOUT_WORDS, "why": "", "wording": "", "quote": "", "evidence": ()}
    refusals = [structs.replace(refusal, **blank) for refusal in packet.details.refusals]
    return structs.replace(packet, note="", details=structs.replace(packet.details, refusals=refusals))


def _withdraw(transaction: Transaction, changes: list[Change], records: Collection[str], now: int) -> None:
    """Revoke each change that cannot stand without these records."""
    fallen = []
    for change in changes:
        gone = [evidence for evidence in change.evidence if evidence.record in records]
        if all(evidence.recalled for evidence in gone):
            continue
        for evidence in gone:
            transaction.blank_quote(change, evidence.record)
        if not any(e.suffices and not e.recalled for e in change.evidence if e not in gone):
            fallen.append(change)
    for change in fallen:
        transaction.amend(change, **WITHOUT_WORDS)
    # The topic under which a review filed those words tells of them too.
    for change in transaction.changes("fact", {change.fact for change in fallen if change.text}):
        if change.op == "refile":
            transaction.amend(change, topic="")
    # An undone change stays undone, which is what keeps its other messages from bringing it back.
    transaction.revoke([change for change in fallen if not change.revoked], "recall", now)


def _follow_privacy(transaction: Transaction, records: Collection[str], marks: Marks, find: Find, now: int) -> None:
    """No private words are quoted, and what rests on a confidence is withdrawn. Both return when it is released."""
    for change in transaction.citing("record", records):
        for evidence in (e for e in change.evidence if e.record in records and not e.recalled):
            if (quote := _quote(change, evidence, marks, find)) != evidence.quote:
                transaction.set_quote(change, evidence.record, quote)
        others = [e for e in change.evidence if e.record not in marks.confidences]
        stands_alone = any(e.suffices and not e.recalled for e in others)
        if not change.revoked and len(others) < len(change.evidence) and not stands_alone:
            transaction.revoke([change], "confidence", now)
        elif change.revoked == "confidence" and (change.text or change.op in WORDLESS_OPS):
            if stands_alone or all(e in others and not e.recalled for e in change.evidence):
                undone = transaction.packets(name=change.packet, status="undone")
                transaction.revoke([change], "undo" if undone else "", undone[0].details.undone_at if undone else 0)


def _quote(change: Change, evidence: Evidence, marks: Marks, find: Find) -> str:
    is_private = evidence.record in marks.private
    if is_private and not (evidence.line and marks.is_cut(evidence.record)):
        return ""
    if not evidence.line:  # A typed fact quotes itself, unless it has a message to rest on.
        return evidence.quote or (change.text if len(change.evidence) == 1 else "")
    if not (record := find(evidence.record)) or marks.hides(record):
        return "" if is_private else evidence.quote
    return as_quote(words_left(record, marks)) if is_private else quote_of(record)


def _erase(transaction: Transaction, member: str, until: int, now: int) -> None:
    if member == EVERYONE:
        transaction.delete_until(until)
        return
    theirs = {
        c.id: c for column in ("subject", "author") for c in transaction.changes(column, [member]) if c.said_at <= until
    }
    # Ending another's fact states nothing, and taking that back would revive what was done with or deleted.
    stated = [change for change in theirs.values() if change.op not in ENDINGS or change.subject == member]
    transaction.delete(stated)
    citing = transaction.citing("member", [member])
    records = {e.record for change in citing for e in change.evidence if e.member == member and e.said_at <= until}
    _withdraw(transaction, [change for change in citing if change.op not in ENDINGS], records, now)
    for change in (change for change in citing if change.op in ENDINGS):
        for evidence in change.evidence:
            if evidence.record in records and not evidence.recalled:
                transaction.blank_quote(change, evidence.record)
    for number in {change.fact for change in stated}:
        _drop_borrowed_words(transaction, number, terms(" ".join(c.text for c in stated if c.fact == number)))


def _drop_borrowed_words(transaction: Transaction, number: int, erased: set[str]) -> None:
    """Others' updates and confirmations carry a fact's earlier wording. They keep only what their authors said."""
    for change in transaction.changes("fact", [number]):
        said = " ".join(evidence.quote for evidence in change.evidence if evidence.authorises)
        borrowed = terms(change.text) & erased
        if change.source == "person":
            # A correction quotes itself, so only the overlap tells an edited sentence from a new one.
            if borrowed and len(borrowed) >= _EDITED * min(len(terms(change.text)), len(erased)):
                transaction.delete([change])
        elif change.op != "absorb" and borrowed - terms(said):
            if said.strip() and (change.op != "confirm" or share_from(change.text, said) >= _RESTATES):
                transaction.amend(change, text=said)
            else:
                transaction.delete([change])
    history = transaction.changes("fact", [number])
    if all(change.op in WORDLESS_OPS for change in history):
        transaction.delete(history)
    transaction.rebuild([number])
