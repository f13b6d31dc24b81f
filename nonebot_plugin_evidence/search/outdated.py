"""Tell which messages stated something that the memory knows to have changed since."""

from collections.abc import Collection

from ..memory.facts import ENDINGS, replay
from ..workspace import Group


def outdated(group: Group, records: Collection[str]) -> dict[str, str]:
    """A note to put after each such message, by record. The caller has just read the facts, and so brought them up to date."""
    if not records or not group.workspace.has_database:
        return {}
    with group.bookkeeping.reading() as reader:
        histories = reader.histories("fact", {change.fact for change in reader.citing("record", records)})
    notes: dict[str, str] = {}
    for history in histories.values():
        fact = replay(history)
        standing = [change for change in history if not change.revoked]
        if not fact or fact.state in ("withdrawn", "expired"):
            continue
        ending = [change for change in standing if change.op in ENDINGS]
        holding = ending if fact.state != "current" else [change for change in standing if change.text == fact.text]
        still_true = {words.record for change in holding for words in change.evidence if words.authorises}
        stated = {words.record for change in standing for words in change.evidence if words.authorises}
        notes |= dict.fromkeys(stated - still_true, "（已完成）" if fact.state == "done" else "（后来有变）")
    return notes
