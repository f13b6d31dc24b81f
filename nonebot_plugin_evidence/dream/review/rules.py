"""What code requires of a review's findings, and the changes that they come to."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from msgspec import structs

from ...journal.audience import JUDGING_MODEL
from ...journal.clocks import believable
from ...journal.records import LAST_SECOND
from ...language.kinds import FactKind
from ...language.subjects import Forbidden
from ...memory.facts import MINOR_OPS, Change, Evidence, Fact, Op, standing_evidence
from ...memory.rows import GroupSettings, Post
from ...memory.runs import Refusal
from ...memory.store import Transaction
from ...memory.ticks import tickers
from ..guards.citation import Refused
from ..guards.rights import check_may_overrule
from ..guards.wording import checked_topic
from .prompt import Ending, Findings


class ReviewGuards:
    """Applies the findings about one profile inside a transaction."""

    def __init__(self, transaction: Transaction, shown: Mapping[int, Fact], today: date, now: int, name: str) -> None:
        self._transaction = transaction
        self._today = today
        self._now = now
        self._name = name
        # One that was edited or recalled while the model read it is no longer what it judged.
        self._shown = {fact.number: fact for fact in transaction.facts(JUDGING_MODEL) if shown.get(fact.number) == fact}
        self._histories = transaction.histories("fact", self._shown)
        self._followed = {*tickers(transaction), *(row.fact for row in transaction.load_all(Post) if row.is_open)}
        self._ended: set[int] = set()
        self._untils: dict[int, str] = {}
        self.passed: list[Ending] = []
        self.refusals: list[Refusal] = []

    def apply(self, findings: Findings) -> None:
        for ending in (ending for ending in findings.endings if ending.fact not in self._ended):
            try:
                self._end(ending)
                self.passed.append(ending)
            except Refused as refused:
                self.refusals.append(refusal_of(ending, refused))
        never = Forbidden(self._transaction.load(GroupSettings()).never)
        for number, fact in self._shown.items():
            topic = checked_topic(findings.topics.get(number, ""), never) or fact.topic
            until = self._untils.get(number, fact.until)
            if number not in self._ended and (topic, until) != (fact.topic, fact.until):
                self._write(structs.replace(fact, topic=topic, until=until), "refile", number)

    def _end(self, ending: Ending) -> None:
        fact, other = self._shown.get(ending.fact), self._shown.get(ending.other)
        if not fact or other is fact or (ending.op != "expire" and not other):
            raise Refused("fact", "画像里没有这一条，或者它刚刚变过")
        history = self._histories[fact.number]
        stated = max(change.id for change in history if change.op in ("add", "update"))
        if any(c.is_undone and c.id > stated and (c.op not in MINOR_OPS or c.until != fact.until) for c in history):
            raise Refused("undone", "结束这一条的改动撤销过")
        if not other or ending.op == "expire":
            self._limit(fact, ending.until)
        elif ending.op == "merge":
            self._merge(fact, other)
        else:
            self._replace(fact, other)

    def _limit(self, fact: Fact, until: str) -> None:
        day = None
        with suppress(ValueError):
            day = date.fromisoformat(until)
        if not day or fact.until or fact.kind == FactKind.TODO:
            raise Refused("format", "日期不对，或者这一条已经有期限")
        if day >= self._today:
            self._untils[fact.number] = day.isoformat()
        elif fact.due >= self._today.isoformat():
            raise Refused("older", "它的日期还没到")
        else:
            self._write(fact, "expire", fact.number)

    def _merge(self, fact: Fact, kept: Fact) -> None:
        check_may_overrule(fact, kept.author, kept.by_admin, LAST_SECOND, self._now)
        if fact.is_private or kept.is_private:
            raise Refused("tombstone", "私聊里记的不和别的合并")
        loses_date = fact.due not in ("", kept.due) or fact.due_time not in ("", kept.due_time)
        if kept.number in self._ended or loses_date or fact.number in self._followed:
            raise Refused("fact", "合并会丢掉它的内容、日期、进度或提醒")
        history = self._transaction.changes("fact", [fact.number])
        evidence = tuple(standing_evidence(history, fact))
        self._transaction.write(
            Change(
                **fact.stated(), fact=kept.number, op="absorb", made_at=self._now, packet=self._name, evidence=evidence
            )
        )
        for asked in (change for change in history if change.op == "recur" and not change.revoked):
            self._transaction.write(structs.replace(asked, fact=kept.number, made_at=self._now, packet=self._name))
        self._write(fact, "merge", fact.number)

    def _replace(self, fact: Fact, later: Fact) -> None:
        check_may_overrule(fact, later.author, later.by_admin, believable(later.said_at, self._now) - 1, self._now)
        # It cites the later words without quoting them, so that taking those back brings the fact back.
        evidence = standing_evidence(self._histories[later.number], later)
        cited = tuple(structs.replace(words, quote="", line=0, authorises=False) for words in evidence)
        self._write(later, "remove", fact.number, cited)

    def _write(self, basis: Fact, op: Op, number: int, evidence: tuple[Evidence, ...] = ()) -> None:
        stated = basis.stated(source="model", kind=self._shown[number].kind)
        self._transaction.write(
            Change(**stated, fact=number, op=op, made_at=self._now, packet=self._name, evidence=evidence)
        )
        if op != "refile":
            self._ended.add(number)


def refusal_of(ending: Ending, refused: Refused) -> Refusal:
    """It holds numbers and no words, since a recall would not find it."""
    numbers = "、".join(f"#{number}" for number in (ending.fact, ending.other) if number)
    return Refusal(refused.guard, f"{numbers}：{refused}", ending.op)
