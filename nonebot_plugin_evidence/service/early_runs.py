"""Read a group before its night, when a notice is about something that the nightly run would learn too late."""

import asyncio
import re
from collections import defaultdict
from datetime import datetime, timedelta

from ..errors import InputError
from ..journal.audience import ANYONE, WRITING_MODEL
from ..journal.clocks import DAY
from ..journal.readings import words_in
from ..journal.records import Record
from ..language import cues
from ..language.dates.moments import said_due
from ..language.notices import CHANGE_OF_PLAN
from ..memory.rows import Cursor
from ..memory.workspace import Group
from ..outbox.digest import subscribers
from ..outbox.due import slot_of, usual_time
from ..system.threads import in_thread
from .core import Service, logged
from .upkeep.nightly import next_night

_SETTLE_SECONDS = 120
"""A notice is often followed by its correction, or recalled."""
_GAP_SECONDS = 900
RUNS_A_DAY, RUNS_FOR_MEMBERS = 6, 2
"""Members' lines cannot use up the runs that an admin's notice may need."""
_RECORDS_SEEN, _CHARACTERS_SEEN = 2000, 1000
_TO_ALL = re.compile(r"大家|各位|全[体班员]|所有人|同学们|集合|签到|开班?会")


class EarlyRuns:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._seen: dict[str, int] = {}
        """By group, the last arrival that needs no run."""
        self._settled: set[str] = set()
        """The groups that have had no message since then."""
        self._runs: defaultdict[str, list[int]] = defaultdict(list)
        self._turn = asyncio.Lock()
        service.after_store.append(lambda group, _records: self._settled.discard(group.id))

    async def run_due(self) -> None:
        """Runs every minute."""
        if self._turn.locked():
            return
        async with self._turn:
            await self._service.recorder.flush()
            for group_id, own in (await in_thread(subscribers, self._service.workspace)).items():
                if own.remind_since and group_id not in self._settled:
                    await logged(self._consider(self._service.workspace.group(group_id)))

    async def _consider(self, group: Group) -> None:
        now = self._service.clock()
        runs = self._runs[group.id] = [time for time in self._runs[group.id] if now - DAY < time <= now]
        if len(runs) >= RUNS_A_DAY or (runs and now - runs[-1] < _GAP_SECONDS):
            return
        self._settled.add(group.id)
        notices = await in_thread(self._urgent, group, now, len(runs) < RUNS_FOR_MEMBERS)
        if not notices:
            return
        self._settled.discard(group.id)  # It is looked at again until a run has read them.
        if not 0 <= now - notices[0].time < _SETTLE_SECONDS:
            try:
                run = self._service.start_dream(group, now, None, "early")
            except InputError:
                return  # An admin's run is under way.
            runs.append(now)
            await run

    def _urgent(self, group: Group, now: int, from_anyone: bool) -> list[Record]:
        state, marks, own = group.journal.state(), group.journal.marks(), group.own_settings()
        if not state.recording:
            return []
        with group.bookkeeping.reading() as reader:
            read = [cursor.live for cursor in reader.load_all(Cursor) if cursor.journal == state.id]
        after = max(*read, self._seen.get(group.id, 0), state.last_seq - _RECORDS_SEEN)
        local, night = datetime.fromtimestamp(now, group.settings.zone), next_night(group.settings, now)
        usual = usual_time(group.settings, own, local)
        near = (str(local.date()), str(local.date() + timedelta(1)))
        has_plans = any(fact.due in near for fact in group.facts(ANYONE))

        def is_urgent(record: Record) -> bool:
            text = words_in(record)[:_CHARACTERS_SEEN]
            if not WRITING_MODEL.sees(record, marks) or not _is_notice(record, text, from_anyone):
                return False
            if has_plans and CHANGE_OF_PLAN.search(text):
                return True  # Or the old time would be announced.
            said = datetime.fromtimestamp(record.time, local.tzinfo)
            dues = ((said_due(line, said), line) for line in re.split(r"[\n。；;]", text))
            slots = (slot_of(due, line, usual, local) for due, line in dues if due.day)
            return any(local < slot.closes and (not night or slot.opens.timestamp() < night) for slot in slots)

        urgent = list(filter(is_urgent, group.journal.arrivals(after, state.last_seq)))
        if not urgent:
            self._seen[group.id] = state.last_seq
        return urgent


def _is_notice(record: Record, text: str, from_anyone: bool) -> bool:
    if record.kind not in ("message", "reading") or record.command or cues.QUESTION.search(text):
        return False
    if record.by_admin:
        return not text.startswith("我") or bool(_TO_ALL.search(text))
    return from_anyone and bool(_TO_ALL.search(text) or cues.DECISION.pattern.search(cues.folded(text)))
