"""The guards that look back: a message counts once, and what was undone or has ended stays so."""

from collections.abc import Mapping

from ...journal.clocks import believable
from ...journal.readings import medium_of
from ...language.overlap import comparable
from ...memory.facts import MINOR_OPS, Change, Fact, Op, Source
from ...memory.store import Transaction
from ...packet.rows import Packet
from .citation import Citation, Refused


class History:
    def __init__(
        self, transaction: Transaction, packet: Packet, current: Mapping[int, Fact], source: Source, now: int
    ) -> None:
        """`current` follows the facts as the packet's changes are written."""
        self._transaction = transaction
        self._packet = packet
        self._current = current
        self._source = source
        self._now = now
        self.counted = transaction.citing("record", (part.record.id for row in packet.rows for part in row.parts))
        """The earlier changes that cite one of the packet's messages."""
        self._pasts: dict[str, dict[int, list[Change]]] = {}

    def check(self, op: Op, subject: str, text: str, citation: Citation, old: Fact | None) -> None:
        records = {part.record.id for part in citation.parts}
        for change in self.counted:
            if any(evidence.authorises and evidence.record in records for evidence in change.evidence):
                if change.is_undone:
                    raise Refused("undone", "这条消息带来的改动已被撤销")
                if not self._may_revisit(change, old) and change.revoked != "recall":
                    raise Refused("counted", "这条消息已经用过")
        if op in MINOR_OPS and old:
            if any(
                c.fact == old.number and c.evidence and records >= {e.record for e in c.evidence if e.authorises}
                for c in self._transaction.written
            ):
                raise Refused("counted", "这条消息已经用过")
        elif op in ("add", "update"):
            self._check_not_taken_back(subject, comparable(text), citation.said_at)

    def _may_revisit(self, change: Change, old: Fact | None) -> bool:
        """A model may confirm, reword or remove what the built-in updater took from the same message."""
        fact = self._current.get(change.fact)
        if self._source != "model" or change.source != "builtin" or not fact:
            return False
        if any(self._is_announced(evidence.record) for evidence in change.evidence):
            return True  # Its lines are as separate messages.
        # Once it has done so in this packet, the message may give further facts, as any new message may.
        return any(written.fact == fact.number for written in self._transaction.written) or (
            fact.source == "builtin" and old is fact
        )

    def _is_announced(self, record_id: str) -> bool:
        records = (part.record for row in self._packet.rows for part in row.parts)
        return any(record.id == record_id and medium_of(record) == "announcement" for record in records)

    def _check_not_taken_back(self, subject: str, key: str, said_at: int) -> None:
        """The same words from another old message must not bring back what has since ended."""
        if subject not in self._pasts:
            self._pasts[subject] = self._transaction.histories("subject", [subject])
        for history in self._pasts[subject].values():
            for change in (change for change in history if comparable(change.text) == key):
                forgets = (c for c in history if c.op == "forget" and not c.revoked)
                forgotten = max((believable(c.made_at, self._now) for c in forgets), default=0)
                if said_at <= forgotten or (change.is_undone and said_at <= believable(change.revoked_at, self._now)):
                    raise Refused("undone", "这一条已被撤销或删除")
                later = (c for c in history if c.id > change.id and c.op not in MINOR_OPS and not c.revoked)
                if any(said_at < believable(c.said_at, self._now) for c in later):
                    raise Refused("older", "证据比现有的记忆旧")
