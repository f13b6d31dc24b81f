"""Say labelled requests for a reminder to the bot, without a model and then with the configured one, and print totals.

A line of the file is {"now": "2027-03-10T15:20", "text": "...", "at": "2027-03-11T06:30"}. `at` is null where nobody could know
without asking. Optional: `also`, other right values of `at`; `day_only`; and `next`, the two times after `at` of one that repeats.
For a model, run it in the bot's folder or with the EVIDENCE_LLM_* variables set. It uses a temporary data folder, and real tokens.
"""

import argparse
import asyncio
import json
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from nonebot_plugin_evidence.fronts.chat import talk
from nonebot_plugin_evidence.fronts.config import open_workspace, read_config
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.outbox import reminders
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.settings import Settings
from tests.support import OWNER
from tests.typing_in import command

_VERDICTS = ("right time", "rightly set nothing", "set nothing", "wrong time")
_APART = {"database_url": None, "timezone": "Asia/Shanghai", "plain_talk": True, "ask_cooldown": 0}
_APART |= {"daily_tokens": 10**9, "group_daily_tokens": 10**9, "ask_daily_percent": 100}


async def judge(service: Service, number: int, case: dict[str, Any]) -> tuple[str, str]:
    """The verdict on what was stored, and the reply. An admin says it, in a group of its own."""
    group, zone = service.workspace.group(str(700_000_000 + number)), service.settings.zone
    now = int(datetime.fromisoformat(case["now"]).replace(tzinfo=zone).timestamp())
    reply = await command(SimpleNamespace(group=group, now=now - 1), service, OWNER, case["text"])
    if not (rows := reminders.listed(group, OWNER, now) + reminders.listed(group, "", now)):
        return "set nothing" if case["at"] else "rightly set nothing", reply
    at, repeat = datetime.fromtimestamp(rows[0].at, zone), reminders.repeat_of(group, rows[0])
    length = 10 if case.get("day_only") else 16
    first, *later = (moment.isoformat()[:length] for moment in (at, *(repeat.after(at, at, 2) if repeat else ())))
    is_right = first in [label[:length] for label in (case["at"], *case.get("also", ())) if label]
    return "right time" if is_right and later == [
        label[:length] for label in case.get("next") or ()
    ] else "wrong time", reply


async def measure(settings: Settings, cases: list[dict[str, Any]], options: argparse.Namespace) -> None:
    turn = asyncio.Semaphore(options.at_once)
    with TemporaryDirectory() as folder, closing(Workspace(settings, Path(folder))) as workspace:
        service = Service(workspace)

        async def one(number: int, case: dict[str, Any]) -> str:
            async with turn:
                verdict, reply = await judge(service, number, case)
            if options.misses and not verdict.startswith("right"):
                print(f"  {verdict}: {case['text']} => {reply!r}")
            return verdict

        counts = Counter(await asyncio.gather(*(one(number, case) for number, case in enumerate(cases))))
    right, details = counts[_VERDICTS[0]] + counts[_VERDICTS[1]], (f"{counts[name]} {name}" for name in _VERDICTS)
    print(f"{settings.llm_model or 'no model'}: {right} of {len(cases)} right ({', '.join(details)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the cases that are not right")
    parser.add_argument("--at-once", type=int, default=2, help="calls in flight")
    parser.add_argument("--wait", type=int, help="seconds to wait for a slow model, in place of the bot's own limit")
    options = parser.parse_args()
    talk._WAIT_SECONDS = options.wait or talk._WAIT_SECONDS
    cases = [json.loads(line) for line in options.file.read_text("utf-8").splitlines() if line.strip()]
    settings = open_workspace(read_config()).settings.model_copy(update=_APART)
    asyncio.run(measure(settings.model_copy(update={"llm_model": "", "llm_base_url": ""}), cases, options))
    if settings.llm_model:
        asyncio.run(measure(settings, cases, options))


if __name__ == "__main__":
    main()
