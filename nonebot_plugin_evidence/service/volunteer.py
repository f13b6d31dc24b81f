"""Wait for the group to answer a member, and then see whether its FAQ can."""

import asyncio
from collections import deque

from ..answers.unanswered import WAIT_SECONDS, Faq, is_to_the_group
from ..journal.marks import CLOCK_SLACK
from ..journal.records import Record
from ..memory.shares import asking
from ..memory.workspace import Group
from ..outbox import addressed
from ..system.threads import in_thread
from .core import Service, logged

CALLS_AN_HOUR, CALLS_FOR_A_MEMBER = 15, 3
_LOOK_SECONDS, _STALE_SECONDS, _MOST_WAITING = 15, 600, 200


def may_call(calls: list[Record], asked: Record) -> bool:
    """`calls` are the questions of the group's last hour. One call sees all that its member said while it waited."""
    calls[:] = [call for call in calls if asked.time - call.time < 3600]
    ages = [asked.time - call.time for call in calls if call.user == asked.user]
    has_room = len(calls) < CALLS_AN_HOUR and len(ages) < CALLS_FOR_A_MEMBER
    if is_allowed := has_room and all(age > WAIT_SECONDS for age in ages):
        calls.append(asked)
    return is_allowed


class Volunteer:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[str, deque[tuple[int, Record]]] = {}
        """By group, each message and when it was heard."""
        self._calls: dict[str, list[Record]] = {}

    def stored(self, group: Group, records: list[Record]) -> None:
        """On the event loop. Even the group's switch is read only later."""
        for record in filter(is_to_the_group, records if group.settings.llm_model else ()):
            if group.id not in self._waiting:
                self._waiting[group.id] = deque(maxlen=_MOST_WAITING)
                self._service.spawn(self._watch(group))
            self._waiting[group.id].append((self._service.clock(), record))

    async def _watch(self, group: Group) -> None:
        while self._waiting[group.id]:
            await asyncio.sleep(_LOOK_SECONDS)
            await logged(self.look(group))
        del self._waiting[group.id]

    async def look(self, group: Group) -> None:
        """At the messages that have waited long enough. Each has one chance, even if the clock was set back."""
        waiting, now, due = self._waiting.get(group.id), self._service.clock(), []
        while waiting and not 0 <= now - waiting[0][0] < WAIT_SECONDS:
            due.append(waiting.popleft()[1])
        faq = await in_thread(Faq, group) if due else None
        for asked in await in_thread(lambda: list(filter(faq.entries_for, due))) if faq else ():
            await self._service.recorder.flush()  # What was taken back during one call must not go out with the next.
            now = self._service.clock()
            question = await in_thread(Faq.open_question, await in_thread(Faq, group), asked, now + CLOCK_SLACK)
            if question and now - asked.time < _STALE_SECONDS and may_call(self._calls.setdefault(group.id, []), asked):
                with asking(asked.user, is_admin=asked.by_admin):
                    if fact := await question.solution(group, now):
                        await in_thread(addressed.queue_answer, group, asked, fact.number, self._service.clock())
