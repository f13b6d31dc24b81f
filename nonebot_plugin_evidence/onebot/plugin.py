"""Register the hooks, the one matcher and the scheduled jobs with NoneBot."""

import logging
from typing import Any

from nonebot import get_driver, on_message
from nonebot.adapters import Bot as AnyBot
from nonebot.adapters import Event as AnyEvent
from nonebot.adapters.onebot.v11 import Bot, Event, MessageEvent
from nonebot.log import LoguruHandler
from nonebot.matcher import Matcher
from nonebot.message import event_preprocessor, run_postprocessor
from nonebot.typing import T_State
from nonebot_plugin_apscheduler import scheduler

from ..chat import ask_command, dream_command, dream_switches, memory_command
from ..chat.request import Request, is_superuser
from ..config import PLUGIN, open_workspace
from ..errors import EvidenceError, InputError
from ..journal.records import ANONYMOUS
from ..language.secrets import hide_secrets
from ..language.text import well_formed
from ..ownership import is_shared, protect_data, sqlite_file
from . import events
from .console import mount_console
from .credentials import is_trusted, is_trusted_event, watch_doors
from .gateway import trusted_bots
from .mornings import Mornings
from .runtime import Service, clock
from .schedule import Cron, follow_clock

USAGE = f"{memory_command.HELP}\n\n{dream_command.HELP}".replace("§", "/")
_SERVERS = {"dream": dream_command.serve, "memory": memory_command.serve, "ask": ask_command.serve}

log = logging.getLogger(PLUGIN)
log.addHandler(LoguruHandler())
log.setLevel(logging.INFO)
log.propagate = False

driver = get_driver()
service = Service(open_workspace(driver.config), driver.config.command_start)
watch_doors(driver)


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
        log.error("The data could not be closed to other users: %s", error)


driver.on_startup(service.start)
driver.on_shutdown(service.stop)
mount_console(driver, service.workspace)
mornings = Mornings(service)
_sends_began: dict[int, int] = {}


async def morning() -> None:
    service.spawn(mornings.post())


for job, cron in ((service.night, service.settings.dream_cron), (morning, service.settings.digest_cron)):
    scheduler.add_job(
        job,
        Cron(cron, service.settings.zone),
        id=f"{PLUGIN}.{job.__name__}",
        replace_existing=True,
        misfire_grace_time=None,
    )


@driver.on_startup
async def watch_clock() -> None:
    service.spawn(follow_clock(lambda: [job for job in scheduler.get_jobs() if isinstance(job.trigger, Cron)], clock))


@driver.on_bot_connect
async def catch_up(bot: Bot) -> None:
    if is_trusted(bot):
        service.spawn(service.connected(bot))
        service.spawn(mornings.post())


@event_preprocessor
async def record_event(bot: AnyBot, event: AnyEvent) -> None:
    try:
        if isinstance(event, Event) and is_trusted_event(bot):
            service.capture(events.fields_of(event))
    except Exception:
        # Raising here would discard the event for every plugin.
        log.exception("An event could not be queued")


@Bot.on_calling_api
async def time_send(bot: AnyBot, api: str, data: dict[str, Any]) -> None:
    # Dated by its confirmation, a reply could slip past the erasure of a member whom it quotes.
    if isinstance(bot, Bot) and is_trusted(bot) and api in events.SENDING_APIS:
        _sends_began[id(data)] = clock()


@Bot.on_called_api
async def record_send(bot: AnyBot, exception: Exception | None, api: str, data: dict[str, Any], result: Any) -> None:
    if isinstance(bot, Bot) and is_trusted(bot) and api in events.SENDING_APIS:
        fields = events.sent_as_event(bot.self_id, data, result, _sends_began.pop(id(data), clock()))
        if exception:
            service.capture_error(fields, f"send {type(exception).__name__}: {_brief(exception)}")
        else:
            service.capture(fields)


@run_postprocessor
async def record_failure(bot: AnyBot, event: AnyEvent, matcher: Matcher, exception: Exception | None) -> None:
    if exception and isinstance(event, Event) and is_trusted_event(bot):
        cause = f"{matcher.plugin_name or 'handler'} {type(exception).__name__}: {_brief(exception)}"
        service.capture_error(events.fields_of(event), cause)


def _brief(exception: Exception) -> str:
    return hide_secrets(well_formed(str(exception)[:1000]))[:300]


async def is_ours(bot: Bot, event: AnyEvent, state: T_State) -> bool:
    if not is_trusted_event(bot):
        return False
    if not isinstance(event, MessageEvent) or not (command := service.parser.parse(vars(event))):
        return False
    state["command"], user = command, str(event.user_id)
    switch = dream_switches.SWITCH.fullmatch(command.argument) if command.name == "dream" else None
    if switch and switch["group"] and is_superuser(bot, user):
        return True  # Even from a private chat that is not recorded: the bot may be muted in that group.
    is_person = user not in trusted_bots() and user not in service.settings.ignore_users and user != ANONYMOUS
    return is_person and bool(service.scope_of(events.fields_of(event)))


@on_message(is_ours, priority=1, block=True).handle()
async def serve(bot: Bot, event: MessageEvent, state: T_State) -> None:
    scope = str(events.scope_of(events.fields_of(event)))
    if not service.claims.take((scope, event.user_id, event.time, state["command"]), bot.self_id, event.message_id):
        return
    request = Request(service, bot, event, service.workspace.group(scope), state["command"], clock())
    try:
        await _SERVERS[request.command.name](request)
    except EvidenceError as error:
        if not isinstance(error, InputError):
            log.warning("A command in %s failed: %s", scope, error)
        await request.say(error.chinese + "。")
    except Exception:
        await request.say("出了点问题，详情请看机器人日志。")
        raise
