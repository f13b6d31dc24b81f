"""Decide whether a message is ours, and hand it to the chat's commands."""

from ...gateway.protocol import ChatEvent, Outgoing
from ...journal.records import ADMIN_ROLES, ANONYMOUS
from ...journal.segments import typed_in
from ...language.markup import mention
from ...memory.workspace import PRIVATE
from ...service.limits import FloodLimit
from ..chat import talk
from ..chat.dream_settings import SWITCH
from ..chat.parsing import ANSWER_HEADING, Command, asks
from .accounts import Account, superusers
from .private import PrivateChats, Taken
from .request import GatewayRequest
from .runtime import Runtime, registered_command

FLOOD_NOTICE = "你发得太快了，这条和接下来的命令都不会执行。请停一分钟再发。"
_MESSAGES_KEPT = 2000


class Commands:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._parser = runtime, runtime.parser
        self._private = PrivateChats(runtime)
        self._flood = FloodLimit(runtime.service.settings.commands_per_minute)
        self._answered_by: dict[object, tuple[str, set[str]]] = {}

    def take(self, account: Account, event: ChatEvent) -> Taken | None:
        """Runs for every event, before it is recorded. None leaves it to other plugins."""
        is_private = event.scope.startswith(PRIVATE)
        if event.kind == "recall" and is_private:
            self._private.recalled(event)
        if event.kind != "message":
            return None
        text = _text_of(account, event)
        command, is_person = self._command_in(account, event, text), self._runtime.is_person(event.user)
        if command and _names_group_as_superuser(event.user, command):
            return Taken(command)
        if is_private and is_person and (not registered_command(text) or self._parser.parse(text)):
            if taken := self._private.take(account, event, command, text):
                account.leave_unrecorded(event.scope, event.message_id)
                return taken
        return Taken(command) if command and is_person and self._runtime.workspace.serves(event.scope) else None

    async def serve(self, account: Account, event: ChatEvent, taken: Taken) -> None:
        if not self._is_first(account, event, taken):
            return
        with self._flood.command(event.user, (event.scope, taken[:2]), event.role in ADMIN_ROLES) as verdict:
            if verdict == "tell":
                notice = Outgoing(FLOOD_NOTICE, mentions=() if event.scope.startswith(PRIVATE) else [event.user])
                await account.reply(event, notice, is_recorded=not taken.is_about_group)
            elif verdict == "serve" and taken.is_about_group:
                await self._private.serve(account, event, taken)
            elif verdict == "serve" and taken.command:
                is_admin = await _is_admin(account, event)
                await (await GatewayRequest.of(self._runtime, account, event, taken.command, is_admin)).serve()

    def _command_in(self, account: Account, event: ChatEvent, text: str) -> Command | None:
        service, parser = self._runtime.service, self._parser
        if (command := parser.parse(text)) or service.settings.plain_talk is False:
            return command
        if service.settings.plain_talk:
            is_open = (text or event.mentions_bot) and (event.is_addressed or not event.reply_to)
            is_talk = is_open and talk.is_talk(service, parser, event.scope, event.user, text, event.is_addressed)
            return Command("talk", text, chinese=True) if is_talk and not registered_command(text) else None
        if not event.is_addressed or not parser.could_be_question(text):
            return None
        if command := talk.released_shape(text):
            return command
        if event.replied and event.replied.user == account.id:
            # QQ adds a mention to a reply, so one to another plugin's message is not a question for us.
            is_question = typed_in(event.replied.segments).startswith(ANSWER_HEADING)
        else:
            is_question = event.mentions_bot and service.settings.ask_on_mention
        return Command("ask", text) if is_question else None

    def _is_first(self, account: Account, event: ChatEvent, taken: Taken) -> bool:
        """The first of several accounts in a group answers a message, and no account answers it twice."""
        key = event.scope, event.user, event.time, account.id if taken.is_about_group else taken.command
        owner, answered = self._answered_by.setdefault(key, (account.id, set()))
        if len(self._answered_by) > _MESSAGES_KEPT:
            del self._answered_by[next(iter(self._answered_by))]
        is_new = owner == account.id and event.message_id not in answered
        answered.add(event.message_id)
        return is_new


def is_command(event: ChatEvent, taken: Taken | None) -> bool:
    """Commands are never learnt from. In a private chat that is recorded, a statement is answered and still learnt."""
    command = taken.command if taken and not taken.is_about_group and event.scope.startswith(PRIVATE) else None
    if command and command.name == "talk":
        return asks(command.argument) or bool(talk.released_shape(command.argument))
    return bool(taken)


def _text_of(account: Account, event: ChatEvent) -> str:
    segments = event.segments
    if event.reply_to and [segment["type"] for segment in segments[:2]] == ["reply", "at"]:
        segments = segments[2:]  # QQ adds the mention, and the adapter leaves it in when it cannot fetch the message.
    return typed_in(segments).replace("\u3000", " ").lstrip().removeprefix(mention(account.id)).strip()


def _names_group_as_superuser(user: str, command: Command) -> bool:
    """Such a switch works from anywhere, as the bot may be muted in that group."""
    switch = SWITCH.fullmatch(command.argument) if command.name == "dream" else None
    return bool(switch and switch["group"]) and user in superusers()


async def _is_admin(account: Account, event: ChatEvent) -> bool:
    if event.scope.startswith(PRIVATE):
        return True
    if event.role in (*ADMIN_ROLES, "member") or event.user == ANONYMOUS:
        return event.role in ADMIN_ROLES
    # NapCat leaves the role out when its lookup fails.
    return await account.standing(event.scope, event.user) == "admin"
