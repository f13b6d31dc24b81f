"""Which profiles are worth a review, and how much the nights may spend on them."""

from dataclasses import dataclass
from datetime import timedelta

from ...journal.audience import JUDGING_MODEL
from ...journal.clocks import DAY, believable
from ...memory.facts import GROUP, Fact
from ...memory.profiles import by_subject
from ...memory.usage import spending
from ...memory.workspace import Group

_REST = 7 * DAY
_ENOUGH_CHANGES, _ENOUGH_SHARE = 5, 0.25
_OLD, _OLD_IF_UNCHANGED = 60 * DAY, 180 * DAY
_SHARE_OF_DREAMS, _MONTH = 0.1, timedelta(29)


@dataclass(frozen=True)
class Profile:
    subject: str
    facts: list[Fact]
    changed: int
    """How many of them were stated since its last review."""
    reviewed_at: int
    tried_at: int
    """When a review last began, whatever came of it."""

    def is_due(self, now: int) -> bool:
        first_said = min(fact.said_at for fact in self.facts)
        if now - max(self.tried_at, first_said) < _REST:
            return False
        is_old = now - max(self.reviewed_at, first_said) >= (_OLD if self.changed else _OLD_IF_UNCHANGED)
        return is_old or self.changed >= max(_ENOUGH_CHANGES, _ENOUGH_SHARE * len(self.facts))


def waiting(group: Group, now: int, *, only_due: bool) -> list[Profile]:
    """Longest without a try first, so that a run which is cut short is continued by the next."""
    with group.store.reading() as reader:
        facts, stated = reader.facts(JUDGING_MODEL), reader.last_statements()
        reviews = [packet for packet in reversed(reader.packets(origin="review")) if believable(packet.started_at, now)]
    tried = {packet.details.subject: packet.started_at for packet in reviews}
    done = {packet.details.subject: packet for packet in reviews if packet.status == "done"}
    profiles = []
    for subject, own in by_subject(facts).items():
        last = done.get(subject)
        changed = sum(stated.get(fact.number, 0) > last.details.last_change for fact in own) if last else len(own)
        profile = Profile(subject, own, changed, last.started_at if last else 0, tried.get(subject, 0))
        if profile.is_due(now) if only_due else (changed or now - profile.reviewed_at >= DAY):
            profiles.append(profile)
    return sorted(profiles, key=lambda profile: (profile.tried_at, profile.subject != GROUP, -profile.changed))


def night_affords(group: Group, now: int, input_tokens: int) -> bool:
    """A tenth of what the month's dreams took. A group that says little still gets one review a month."""
    today = group.workspace.today(now)
    with group.workspace.database.reading() as connection:
        rows = [row for row in spending(connection, str(today - _MONTH), str(today)) if row.group == group.id]
    dreams, reviews = (sum(row.input_tokens for row in rows if row.purpose == name) for name in ("dream", "review"))
    return not reviews or reviews + input_tokens <= _SHARE_OF_DREAMS * dreams
