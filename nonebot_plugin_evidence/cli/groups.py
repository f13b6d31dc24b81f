"""`evidence groups`."""

import json

from ..bilingual import say
from ..language.masking import one_line
from ..language.text import stamp
from ..ops.health import Health, survey
from ..settings import Settings
from .common import now, tell, workspace
from .options import AsJson

_FIELDS = ("kind", "level", "english", "chinese", "command")


def print_groups(as_json: AsJson = False) -> None:
    with workspace() as opened:
        healths = survey(opened, now())
    if as_json:
        print(json.dumps([_as_json(health) for health in healths], ensure_ascii=False, indent=2))
    elif not healths:
        tell(say(f"No group has been recorded in {opened.folder}.", f"{opened.folder} 里还没有任何群的记录。"))
    else:
        width = max(len(health.id) for health in healths)
        for health in healths:
            name = health.name and f"{one_line(health.name)}  "
            print(f"{health.id:<{width}}  {health.verdict:<7}  {name}{_summary(health, opened.settings)}")


def _summary(health: Health, settings: Settings) -> str:
    if alarms := health.alarms:
        more = say(
            f"[{len(alarms) - 1} more in `evidence doctor`] ", f"[另有 {len(alarms) - 1} 项，见 evidence doctor] "
        )
        return (more if alarms[1:] else "") + alarms[0].line
    if not health.runs.last_attempt:
        return say("No run yet.", "还没有整理过。")
    last = stamp(health.runs.last_attempt, settings.zone)
    return say(f"Last run: {last}.", f"上次整理：{last}。")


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
