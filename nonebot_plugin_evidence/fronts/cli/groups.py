"""`evidence groups`."""

import json

from ...language.masking import one_line
from ...language.text import stamp
from ...messages import say
from ...service.ops.health import Health, survey
from ...settings import Settings
from .common import now, tell, workspace
from .options import AsJson

_FIELDS = ("kind", "level", "english", "chinese", "command")


def print_groups(as_json: AsJson = False) -> None:
    with workspace() as opened:
        healths = survey(opened, now())
    if as_json:
        print(json.dumps([_as_json(health) for health in healths], ensure_ascii=False, indent=2))
    elif not healths:
        tell(say("No group has been recorded in {folder}.", folder=opened.folder))
    else:
        width = max(len(health.id) for health in healths)
        for health in healths:
            name = health.name and f"{one_line(health.name)}  "
            print(f"{health.id:<{width}}  {health.verdict:<7}  {name}{_summary(health, opened.settings)}")


def _summary(health: Health, settings: Settings) -> str:
    if alarms := health.alarms:
        more = say("[{count} more in `evidence doctor`] ", count=len(alarms) - 1)
        return (more if alarms[1:] else "") + alarms[0].line
    if not health.runs.last_attempt:
        return say("No run yet.")
    last = stamp(health.runs.last_attempt, settings.zone)
    return say("Last run: {last}.", last=last)


def _as_json(health: Health) -> dict[str, object]:
    return {
        "group": health.id,
        "name": health.name,
        "verdict": health.verdict,
        "recording": health.is_recorded,
        "last_run": health.runs.last_attempt or None,
        "next_run": health.next_run,
        "failures": health.failures,
        "problems": [
            {name: getattr(problem, name).replace("§", "/") for name in _FIELDS} for problem in health.problems
        ],
    }
