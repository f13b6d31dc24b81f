"""Register the hooks, the one matcher and the scheduled jobs with NoneBot."""

import logging
from typing import Any

from nonebot import get_driver, on_message
from nonebot.adapters import Bot as AnyBot
from nonebot.adapters import Event as AnyEvent
from nonebot.adapters.onebot.v11 import Bot, Event, MessageEvent, PrivateMessageEvent
from nonebot.log import LoguruHandler
from nonebot.matcher import Matcher
from nonebot.message import event_preprocessor, run_postprocessor
from nonebot.typing import T_State
from nonebot_plugin_apscheduler import scheduler

from ..bilingual import say
from ..chat import commands
from ..config import PLUGIN, open_workspace
from ..errors import EvidenceError
from ..journal.records import ANONYMOUS
from ..language.secrets import hide_secrets
from ..language.text import well_formed
from ..ownership import is_shared, protect_data, sqlite_file
from ..service.core import Service
from ..service.early_runs import EarlyRuns
from ..service.edits import Person
from ..workspace import PRIVATE
from . import events
from .commands import AnsweredMessages, command_in
from .console import mount_console
from .credentials import is_trusted, is_trusted_event, watch_doors
from .gateway import trusted_bots
from .mcp import mount_mcp
from .mornings import MorningPoster
from .private import PrivateChats
from .request import OneBotRequest, is_admin, is_superuser, names_group_as_superuser
from .runtime import Runtime
from .schedule import Cron, follow_clock
from .welcome import Welcomer

log = logging.getLogger(PLUGIN)
log.addHandler(LoguruHandler())
log.setLevel(logging.INFO)
log.propagate = False

driver = get_driver()
service = Service(open_workspace(driver.config))
runtime = Runtime(service, driver.config.command_start)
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
        log.error(say("The data could not be closed to other users: %s", "没能禁止本机其他用户读取数据：%s"), error)


driver.on_startup(runtime.start)
driver.on_shutdown(service.stop)
mount_mcp(driver, service)
mount_console(driver, service)
morning_poster = MorningPoster(service, runtime.parser.prefix)
early_runs = EarlyRuns(service)
welcomer = Welcomer(service, runtime.parser.prefix)
private_chats = PrivateChats(runtime)
_TAKEN = f"{PLUGIN}.private"
_answered = AnsweredMessages()
_sends_began: dict[int, int] = {}


async def morning() -> None:
    service.spawn(morning_poster.post())
    service.spawn(early_runs.run_due())


for job, cron in ((service.night, service.settings.dream_cron), (morning, "* * * * *")):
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
    if is_trusted(bot):
        service.spawn(runtime.connected(bot))
        service.spawn(morning_poster.post())


@event_preprocessor
async def record_event(bot: AnyBot, event: AnyEvent, state: T_State) -> None:
    try:
        if isinstance(event, Event) and is_trusted_event(bot):
            if isinstance(bot, Bot) and isinstance(event, PrivateMessageEvent) and _is_person(event.get_user_id()):
                state[_TAKEN] = private_chats.take(bot, event)
            runtime.capture(fields := events.fields_of(event))
            welcomer.heard(fields)
            morning_poster.hear(event)
            private_chats.hear(event)
    except Exception:
        # Raising here would discard the event for every plugin.
        log.exception("An event could not be queued")


@Bot.on_calling_api
async def time_send(bot: AnyBot, api: str, data: dict[str, Any]) -> None:
    # Dated by its confirmation, a reply could slip past the erasure of a member whom it quotes.
    if isinstance(bot, Bot) and is_trusted(bot) and api in events.SENDING_APIS:
        _sends_began[id(data)] = service.clock()


@Bot.on_called_api
async def record_send(bot: AnyBot, exception: Exception | None, api: str, data: dict[str, Any], result: Any) -> None:
    if isinstance(bot, Bot) and is_trusted(bot) and api in events.SENDING_APIS:
        fields = events.sent_as_event(bot.self_id, data, result, _sends_began.pop(id(data), service.clock()))
        if exception:
            runtime.capture_error(fields, f"send {type(exception).__name__}: {_brief(exception)}")
        else:
            runtime.capture(fields)


@run_postprocessor
async def record_failure(bot: AnyBot, event: AnyEvent, matcher: Matcher, exception: Exception | None) -> None:
    if exception and isinstance(event, Event) and is_trusted_event(bot):
        cause = f"{matcher.plugin_name or 'handler'} {type(exception).__name__}: {_brief(exception)}"
        runtime.capture_error(events.fields_of(event), cause)


def _brief(exception: Exception) -> str:
    return hide_secrets(well_formed(str(exception)[:1000]))[:300]


def _is_person(user: str) -> bool:
    return user not in trusted_bots() and user not in service.settings.ignore_users and user != ANONYMOUS


async def is_ours(bot: Bot, event: AnyEvent, state: T_State) -> bool:
    if not is_trusted_event(bot) or not isinstance(event, MessageEvent):
        return False
    if state.get(_TAKEN):
        return True
    if not (command := command_in(vars(event), runtime.parser, service.settings.ask_on_mention)):
        return False
    state["command"], user = command, str(event.user_id)
    is_served = _is_person(user) and bool(runtime.scope_of(events.fields_of(event)))
    return is_served or names_group_as_superuser(bot, user, command)


# One matcher serves every command, as each costs NoneBot a millisecond a message.
@on_message(is_ours, priority=1, block=True).handle()
async def serve(bot: Bot, event: MessageEvent, state: T_State) -> None:
    scope = str(events.scope_of(events.fields_of(event)))
    if isinstance(event, PrivateMessageEvent) and (taken := state.get(_TAKEN)):
        if _answered.is_first((scope, bot.self_id, event.time), bot.self_id, event.message_id):
            await private_chats.serve(bot, event, taken)
        return
    if not _answered.is_first((scope, event.user_id, event.time, state["command"]), bot.self_id, event.message_id):
        return
    person, now = Person(str(event.user_id), await is_admin(bot, event), scope.startswith(PRIVATE)), service.clock()
    request = OneBotRequest(
        service,
        await service.group(scope),
        person,
        is_superuser(bot, person.id),
        state["command"],
        prefix=runtime.parser.prefix,
        account=bot.self_id,
        message_id=str(event.message_id),
        said_at=events.seconds_of(event.time, now),
        now=now,
        runtime=runtime,
        bot=bot,
        event=event,
    )
    await commands.serve(request)
