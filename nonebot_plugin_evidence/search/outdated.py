"""Tell which messages stated something that the memory knows to have changed since."""

from collections.abc import Collection

from ..journal.audience import THE_OPERATOR, Audience
from ..memory.facts import ENDINGS, Change, Fact, standing_evidence
from ..memory.workspace import Group

_NOTES = {"done": "（已完成）", "expired": "（已过期）"}


def outdated(group: Group, records: Collection[str], reader_of_news: Audience | None = None) -> dict[str, str]:
    """A note to put after each such message, by record. The caller has just read the facts, and so brought them up to date.

    The note gives the new words, if `reader_of_news` may see them.
    """
    if not records or not group.workspace.has_database:
        return {}
    with group.bookkeeping.reading() as reader:
        histories = reader.histories("fact", {change.fact for change in reader.citing("record", records)})
        facts = list(filter(None, (reader.fact(THE_OPERATOR, number) for number in histories)))
        news = reader.seen_by(reader_of_news, [f for f in facts if f.state == "current"]) if reader_of_news else []
    notes: dict[str, str] = {}
    for fact in (fact for fact in facts if fact.state not in ("withdrawn", "merged")):
        standing = [change for change in histories[fact.number] if not change.revoked and change.op != "recur"]
        stated = {words.record for change in standing for words in change.evidence if words.authorises}
        note = f"（后来有变：{fact.text}）" if fact in news else _NOTES.get(fact.state, "（后来有变）")
        notes |= dict.fromkeys(stated - _still_true(fact, standing), note)
    return notes


def _still_true(fact: Fact, history: list[Change]) -> set[str]:
    if fact.state == "current":
        return {words.record for words in standing_evidence(history, fact)}
    return {words.record for change in history if change.op in ENDINGS for words in change.evidence}
