"""Register the hooks, the one matcher and the scheduled jobs with NoneBot."""

import logging
from typing import Any

from nonebot import get_driver, on_message
from nonebot.adapters import Bot, Event
from nonebot.log import LoguruHandler
from nonebot.matcher import Matcher
from nonebot.message import event_preprocessor, run_postprocessor
from nonebot.rule import Rule
from nonebot.typing import T_State
from nonebot_plugin_apscheduler import scheduler

from ...errors import EvidenceError
from ...messages import say
from ...service.core import Service
from ...service.early_runs import EarlyRuns
from ...system.ownership import is_shared, protect_data, sqlite_file
from ..config import PLUGIN, open_workspace
from .commands import Commands, is_command
from .credentials import guard_server, is_trusted_event, note_connection
from .runtime import Runtime
from .schedule import Cron, follow_clock
from .web import mount_console, mount_mcp

log = logging.getLogger(PLUGIN)
log.addHandler(LoguruHandler())
log.setLevel(logging.INFO)
log.propagate = False

driver = get_driver()
service = Service(open_workspace(driver.config))
runtime = Runtime(service, driver.config.command_start)
commands = Commands(runtime)
early_runs = EarlyRuns(service)
guard_server(driver)
_OURS = f"{PLUGIN}.command"
_sends_began: dict[int, int] = {}


@driver.on_startup
def close_data_to_others() -> None:
    """NoneBot runs this in a thread. What a closed folder will not guard is created now, so as to be closed too."""
    folder, database = service.workspace.folder, sqlite_file(service.workspace.folder, service.settings)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if shared := is_shared(folder):
            (folder / "groups").mkdir(mode=0o700, exist_ok=True)
        protect_data(folder, service.settings)
        if database and not database.exists() and (shared or not database.resolve().is_relative_to(folder)):
            with service.workspace.database.reading():
                protect_data(folder, service.settings)
    except (EvidenceError, OSError) as error:
        log.error(say("The data could not be closed to other users: %s"), error)


driver.on_startup(runtime.start)
driver.on_shutdown(service.stop)
mount_mcp(driver, service)
mount_console(driver, service)


async def minute() -> None:
    service.spawn(runtime.sender.plan())
    service.spawn(early_runs.run_due())


for job, cron in ((service.night, service.settings.dream_cron), (minute, "* * * * *")):
    scheduler.add_job(
        job,
        Cron(cron, service.settings.zone),
        id=f"{PLUGIN}.{job.__name__}",
        replace_existing=True,
        misfire_grace_time=None,
    )


@driver.on_startup
async def watch_clock() -> None:
    service.spawn(
        follow_clock(lambda: [job for job in scheduler.get_jobs() if isinstance(job.trigger, Cron)], service.clock)
    )


@driver.on_bot_connect
async def catch_up(bot: Bot) -> None:
    note_connection(bot)
    if account := runtime.accounts.of(bot):
        service.spawn(runtime.connected(account))


@driver.on_bot_disconnect
async def end_calls(bot: Bot) -> None:
    runtime.accounts.close(bot)


@event_preprocessor
async def record_event(bot: Bot, event: Event, state: T_State) -> None:
    try:
        if is_trusted_event(bot) and (account := runtime.accounts.of(bot)) and (heard := account.gateway.heard(event)):
            if taken := commands.take(account, heard):
                state[_OURS] = account, heard, taken
            runtime.hear(account, heard, is_command=is_command(heard, taken))
    except Exception:
        # Raising here would discard the event for every plugin.
        log.exception("An event could not be queued")


@Bot.on_calling_api
async def time_send(_bot: Bot, api: str, data: dict[str, Any]) -> None:
    # Dated by its confirmation, a reply could slip past the erasure of a member whom it quotes.
    if api.startswith("send_"):
        _sends_began[id(data)] = service.clock()


@Bot.on_called_api
async def record_send(bot: Bot, exception: Exception | None, api: str, data: dict[str, Any], result: Any) -> None:
    began = _sends_began.pop(id(data), 0)
    if began and (account := runtime.accounts.of(bot)) and (sent := account.gateway.sent(api, data, result, began)):
        if exception:
            runtime.capture_error(account, sent, "send", exception)
        else:
            runtime.capture(account, sent)


@run_postprocessor
async def record_failure(bot: Bot, event: Event, matcher: Matcher, exception: Exception | None) -> None:
    if exception and is_trusted_event(bot) and (account := runtime.accounts.of(bot)):
        if heard := account.gateway.heard(event):
            runtime.capture_error(account, heard, matcher.plugin_name or "handler", exception)


async def is_ours(state: T_State) -> bool:
    return _OURS in state


class _Ours(Rule):
    """NoneBot would run `is_ours` in two task groups, which cost more than recording the message."""

    async def __call__(self, bot: Bot, event: Event, state: T_State, *_others: object, **_named: object) -> bool:
        return await is_ours(state)


# One matcher serves every command, as each costs NoneBot a millisecond a message.
_matcher = on_message(priority=1, block=True)
_matcher.rule = _Ours(is_ours)  # A plugin that adds a condition gets a plain rule, which keeps this checker.


@_matcher.handle()
async def serve(state: T_State) -> None:
    await commands.serve(*state[_OURS])
