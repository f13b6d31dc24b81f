"""Judge each proposed change alone, and write those that pass."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from ...journal.audience import ANYONE, JUDGING_MODEL, THE_OPERATOR, WRITING_MODEL
from ...journal.clocks import believable
from ...journal.marks import Marks
from ...journal.readings import medium_of
from ...language.dates.moments import Due
from ...language.dates.repeats import goes_on, may_be_weekly
from ...language.kinds import CLOSABLE_KINDS, FactKind
from ...language.masking import plain
from ...language.overlap import borrows, comparable, share_from
from ...language.secrets.finder import hide_secrets
from ...language.subjects import Forbidden
from ...language.text import clip
from ...memory.facts import (
    ENDINGS,
    FACTS_PER_ADMIN,
    FACTS_PER_MEMBER,
    GROUP,
    MINOR_OPS,
    WORDLESS_OPS,
    Change,
    Fact,
    Op,
    Source,
)
from ...memory.rows import GroupSettings, Tick
from ...memory.runs import Refusal
from ...memory.store import Transaction
from ...memory.ticks import is_shared, is_standing_duty
from ...packet.rows import PacketRow
from ..preparing import Prepared
from ..proposals import Proposal
from .citation import Citation, Refused, cite, evidence_for, without_source
from .history import History
from .rights import check_may_change, check_voice, is_own_share
from .wording import checked_due, checked_text, checked_topic, checked_until, stored_text

_SAME_LINE = 0.6


class _Effect(NamedTuple):
    op: Op
    old: Fact | None
    kind: FactKind
    text: str
    due: Due
    until: str
    topic: str

    @classmethod
    def on(cls, fact: Fact, op: Op) -> "_Effect":
        return cls(op, fact, fact.kind, fact.text, Due(fact.due, fact.due_time), fact.until, fact.topic)


class Passed(NamedTuple):
    """A proposal that the guards let through, and what it came to."""

    proposal: Proposal
    change: Change
    old: Fact | None
    citation: Citation
    is_tick: bool = False
    """The speaker has done their share of a task, which stays open for the others."""

    @property
    def may_replace(self) -> bool:
        return self.proposal.op in ("add", "update", "remove") or not self.old


class Guards:
    """Applies one packet's proposals inside its transaction."""

    def __init__(
        self, transaction: Transaction, prepared: Prepared, marks: Marks, source: Source, now: int, name: str = ""
    ) -> None:
        """`name` is the packet's folder."""
        self._transaction = transaction
        self._packet = packet = prepared.packet
        self._masker = prepared.masker
        self._marks = marks
        self._erased_meanwhile = marks.erased != prepared.snapshot.marks.erased
        self._zone = prepared.snapshot.zone
        self._never = Forbidden(transaction.load(GroupSettings()).never)  # It may have been set during the run.
        self._name = name
        self._source = source
        self._now = now
        self.awaits_check = False
        """A second opinion is yet to say what each change replaces, so a proposal's target is only a guess."""
        self.current = {fact.number: fact for fact in transaction.as_of(prepared.day).facts(THE_OPERATOR)}
        self.stood = transaction.as_of(prepared.day).facts(JUDGING_MODEL)
        """Before this packet, as far as a second opinion may see them."""
        self._shown = {fact.number for fact in transaction.seen_by(WRITING_MODEL, self.stood)}
        self._private = [fact for fact in self.current.values() if fact.is_private]
        self.passed: list[Passed] = []
        self.refusals: list[Refusal] = []
        self._history = History(transaction, packet, self.current, source, now)

    def apply(self, proposals: Iterable[Proposal]) -> None:
        for proposal in proposals:
            try:
                passed = self._judge(proposal)
            except Refused as refused:
                self.refuse(proposal, refused)
                continue
            self.passed.append(passed)
            if passed.is_tick:
                self._tick(passed)
            elif passed.old or passed.change.op == "add":
                self._write(passed.change)
            for fact in filter(None, map(self.current.get, passed.proposal.also_ends)):
                if fact.number != passed.change.fact:
                    self._write(structs.replace(passed.change, fact=fact.number, op="remove", kind=fact.kind))

    def _write(self, change: Change) -> None:
        fact = self._transaction.write(change)
        if change.op in ENDINGS:
            del self.current[fact.number]
        else:
            # One from an old message may have run out already, but the packet's later rows can still be about it.
            self.current[fact.number] = structs.replace(fact, state="current")

    def _tick(self, passed: Passed) -> None:
        change, record = passed.change, passed.citation.parts[0].record.id
        tick = Tick(change.fact, change.author, True, change.said_at, record, self._name)
        last = self._transaction.load(Tick(tick.fact, tick.member))
        # What the member ticked by hand stands, and so does a later change of mind.
        if believable(last.said_at, self._now) < tick.said_at and (last.record or not last.is_done):
            self._transaction.save(tick)

    def _judge(self, proposal: Proposal) -> Passed:
        subject = self._subject(proposal)
        if not subject:
            raise Refused("subject", "没有这个成员")
        citation = cite(proposal, subject, self._packet, self._zone)
        cited = [part.record for row in citation.rows for part in row.parts]
        if not all(ANYONE.sees(record, self._marks) for record in cited):
            raise Refused("tombstone", "所引的消息已被撤回、删除或设为私密")
        if self._erased_meanwhile and any(record.medium == "forward" for record in cited):
            raise Refused("tombstone", "所引的转发里可能有刚被清除的话")
        if self._tells_private(proposal.text, citation.rows):
            raise Refused("tombstone", "用到了私聊里记的内容")
        check_voice(proposal, subject, citation)
        proposal = self._aimed(proposal, subject)
        op, old, kind, text, due, until, topic = self._effect(proposal, subject, citation)
        if op not in ENDINGS and any(map(self._never.named_in, (text, citation.quote))):
            raise Refused("never", "这是本群设为不记的话题")
        self._history.check(op, subject, text, citation, old)
        is_tick = op == "close" and old is not None and is_own_share(old, citation)
        if not is_tick:
            self._check_rights(proposal, op, citation, old)
        change = Change(
            fact=old.number if old else 0,
            op=op,
            subject=subject,
            kind=kind,
            text=text,
            due=due.day,
            due_time=due.time,
            until=until,
            topic=topic,
            author=citation.user,
            by_admin=citation.parts[0].record.by_admin,
            source=self._source,
            said_at=citation.said_at,
            made_at=self._now,
            packet=self._name,
            evidence=evidence_for(
                citation.quote if op in WORDLESS_OPS else self._masker.mask(text), citation, self._packet
            ),
        )
        if self.awaits_check and old and op in ENDINGS and old.number not in self._shown:
            # Its number is only this rehearsal's, and goes to another fact if an earlier change is refused.
            proposal = proposal.model_copy(update={"fact": 0, "text": self._masker.mask(old.text)})
        elif self.awaits_check and old and op == "update":
            proposal = proposal.model_copy(update={"op": op, "fact": old.number})
        return Passed(proposal, change, old, citation, is_tick)

    def _tells_private(self, text: str, rows: list[PacketRow]) -> bool:
        return borrows(text, (fact.text for fact in self._private), " ".join(row.text for row in rows))

    def _aimed(self, proposal: Proposal, subject: str) -> Proposal:
        """With the number of the fact that it is about, or 0. An update of nothing that stands is an addition."""
        fact = self._named(proposal)
        fact = fact if fact and fact.subject == subject else None
        if proposal.op == "update" and fact and fact.is_private:
            # The words said in the group are no secret, and the private ones stay in a history of their own.
            return proposal.model_copy(update={"op": "add", "fact": 0, "also_ends": (fact.number, *proposal.also_ends)})
        op = "add" if proposal.op == "update" and not fact else proposal.op
        return proposal.model_copy(update={"op": op, "fact": fact.number if fact else 0})

    def _named(self, proposal: Proposal) -> Fact | None:
        """A fact from this very packet has no number that a model could know, so it is found by its words or its row."""
        if proposal.op == "add":
            return None
        if proposal.fact in self.current and (proposal.fact in self._shown or not self.awaits_check):
            return self.current[proposal.fact]
        if proposal.op not in ("close", "remove"):
            return None
        added = [change for change in self._transaction.written if change.op == "add" and change.fact in self.current]
        likeness = {c.fact: share_from(proposal.text, self._masker.mask(self.current[c.fact].text)) for c in added}
        if self.awaits_check and proposal.op == "close":
            added = [change for change in added if change.kind in CLOSABLE_KINDS]
            cited = [c for c in added if c.fact == proposal.fact or any(e.line in proposal.lines for e in c.evidence)]
            alike = [c for c in added if proposal.text and likeness[c.fact] >= _SAME_LINE]
            numbers = [change.fact for change in cited or alike or (added if len(added) == 1 else [])]
        else:
            numbers = [number for number, share in likeness.items() if proposal.text and share == 1]
        return self.current[max(numbers, key=likeness.__getitem__)] if numbers else None

    def _effect(self, proposal: Proposal, subject: str, citation: Citation) -> _Effect:
        """What a proposal comes to, given the facts that stand."""
        old = self._unconfirmed(subject, citation) if proposal.op == "add" else self.current.get(proposal.fact)
        if proposal.op not in ("add", "update"):
            return self._effect_without_text(proposal, citation, old)
        text = checked_text(proposal, citation, old, self._masker)
        due, until = checked_due(proposal, citation, old), checked_until(proposal.until, text, citation.day)
        is_occasion = self._source == "model" and proposal.kind == FactKind.DECISION and not goes_on(text, citation.day)
        if is_occasion and may_be_weekly(text, citation.day):
            until = until or due.day
        if same := self._repeat_of(subject, text, due, until, old):
            # Updating one fact into the words of another leaves only the other.
            return (
                _Effect.on(old, "remove") if old and same is not old else self._confirmation(proposal, citation, same)
            )
        kind = (
            FactKind.DECISION if proposal.kind == FactKind.TODO and is_standing_duty(subject, text) else proposal.kind
        )
        topic = checked_topic(proposal.topic, self._never) or (old.topic if old else "")
        return _Effect("update" if old else "add", old, kind, text, due, until, topic)

    def _effect_without_text(self, proposal: Proposal, citation: Citation, old: Fact | None) -> _Effect:
        if not old and self.awaits_check and proposal.text and proposal.op != "confirm":
            return _Effect(proposal.op, None, proposal.kind, "", Due(), "", "")  # The second opinion looks for it.
        if not old:
            raise Refused("fact", "这个对象名下没有这一条")
        if proposal.op == "close" and old.kind not in CLOSABLE_KINDS:
            raise Refused("fact", "只有待办和错误可以完结")
        if proposal.op != "confirm":
            return _Effect.on(old, proposal.op)
        # Whoever asks again has not stated the fix, which must still go when its own words are taken back.
        is_asked_again = old.is_solution and old.source != "builtin"
        return _Effect.on(old, "recur") if is_asked_again else self._confirmation(proposal, citation, old)

    def _confirmation(self, proposal: Proposal, citation: Citation, fact: Fact) -> _Effect:
        """It may put off a temporary fact's end, and file one that has no topic."""
        until = fact.until
        with suppress(Refused):
            check_may_change(fact, citation, self._now)
            until = until and max(until, checked_until(proposal.until, fact.text, citation.day))
        topic = fact.topic or checked_topic(proposal.topic, self._never)
        return _Effect.on(fact, "confirm")._replace(until=until, topic=topic)

    def _subject(self, proposal: Proposal) -> str | None:
        closed = self._named(proposal) if proposal.op == "close" else None
        if closed and is_shared(closed):
            return GROUP  # For 我交了, a model names the member who did their share.
        return GROUP if proposal.is_for_group else self._masker.user_of(proposal.subject.strip("〈〉<>"))

    def _unconfirmed(self, subject: str, citation: Citation) -> Fact | None:
        """What the built-in updater took from the same message. A model's wording replaces it."""
        records = {part.record.id for part in citation.parts}
        taken = []
        for change in self._history.counted if self._source == "model" else ():
            fact = self.current.get(change.fact)
            if (
                fact
                and (fact.source, fact.subject) == ("builtin", subject)
                and any(e.record in records for e in change.evidence)
            ):
                taken.append(fact)
        if medium_of(citation.parts[0].record) == "announcement":
            # It gave a fact a line, and the model's replaces only that of the line which it quotes.
            taken = [fact for fact in taken if share_from(citation.quote, self._masker.mask(fact.text)) >= _SAME_LINE]
        return next(iter(taken), None)

    def _repeat_of(self, subject: str, text: str, due: Due, until: str, old: Fact | None) -> Fact | None:
        key = _gist(text)
        for fact in self.current.values():
            agrees = due.day in (fact.due, "") and due.time in (fact.due_time, "")
            if fact.subject == subject and agrees and not fact.is_private and _gist(fact.text) == key:
                if fact is not old or (*due, until) == (fact.due, fact.due_time, fact.until):
                    return fact
        return None

    def _check_rights(self, proposal: Proposal, op: Op, citation: Citation, old: Fact | None) -> None:
        if self.awaits_check and (proposal.op in ("add", "update") or not old):
            return  # A true statement may turn out to replace nothing, or something else.
        for fact in filter(None, (old, *map(self.current.get, proposal.replaces))):
            if fact is not old or op not in MINOR_OPS:
                check_may_change(fact, citation, self._now)
        if not old and not proposal.also_ends:
            held = sum(fact.author == citation.user for fact in self.current.values())
            if held >= (FACTS_PER_ADMIN if citation.parts[0].record.by_admin else FACTS_PER_MEMBER):
                raise Refused("cap", f"这位成员已有{held}条记忆，到了上限")

    def refuse(self, proposal: Proposal, refused: Refused, why: str = "") -> None:
        rows = [self._packet.rows[line - 1] for line in proposal.lines if 1 <= line <= len(self._packet.rows)]
        is_forbidden = bool(self._never.named_in(proposal.text)) or self._tells_private(proposal.text, rows)
        is_kept_back = is_forbidden or refused.guard in ("tombstone", "never")
        text = "" if is_kept_back else clip(plain(hide_secrets(proposal.text)), 60)
        refusal = Refusal(
            refused.guard,
            str(refused),
            proposal.op,
            self._subject(proposal) or "",
            text,
            tuple(row.number for row in rows),
            tuple(part.record.id for row in rows for part in row.parts),
            why,
        )
        if rows and not is_kept_back and not refusal.is_settled:
            refusal = self._for_review(refusal, proposal, rows)
        self.refusals.append(refusal)

    def _for_review(self, refusal: Refusal, proposal: Proposal, rows: list[PacketRow]) -> Refusal:
        """With what an admin needs in order to judge the change, and to accept it."""
        try:
            citation = cite(proposal, refusal.subject, self._packet, self._zone)
        except Refused:
            citation = Citation(rows, rows[-1], list(rows[-1].parts), proposal.quote, self._zone)
        old = self.current.get(proposal.fact) if proposal.op != "add" else None
        old = old if old and old.subject == refusal.subject else None
        states = proposal.op in ("add", "update")
        evidence = evidence_for(proposal.text if states else proposal.quote, citation, self._packet)
        is_kept_back = self._never.named_in(proposal.quote) or self._tells_private(proposal.quote, rows)
        return structs.replace(
            refusal,
            quote="" if is_kept_back else clip(plain(hide_secrets(proposal.quote)), 120),
            fact=old.number if old else 0,
            kind=proposal.kind,
            wording=stored_text(proposal, citation, old, self._masker) if states else "",
            due=(due := checked_due(proposal, citation, old)).day,
            due_time=due.time,
            until=checked_until(proposal.until, proposal.text, citation.day),
            topic=checked_topic(proposal.topic, self._never),
            evidence=tuple(structs.replace(words, quote="") for words in evidence),
        )


def _gist(text: str) -> str:
    return comparable(without_source(text)).removeprefix("我")
