"""Commands that come in a private chat, about a group that their sender is in."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nonebot.adapters.onebot.v11 import Bot, Event, FriendRecallNoticeEvent, MessageSegment, PrivateMessageEvent

from ..chat import commands, group_choice
from ..chat.group_choice import CHECK_FAILED, NOT_A_MEMBER, PARTLY_CHECKED, TO_ERASE, TO_SWITCH, Place, erasure_step
from ..chat.parsing import Command
from ..chat.table import spelled
from ..errors import EvidenceError
from ..reports.own_reminders import cancel_recalled
from ..service.limits import Allowance
from ..service.private_facts import withdraw_recalled
from ..workspace import PRIVATE
from .commands import command_in, registered_command
from .membership import WINDOW_SECONDS, GroupFinder, Search, Standing, standing_in
from .private_request import PrivateRequest, send_privately
from .request import names_group_as_superuser
from .runtime import Runtime

_CHOICE_SECONDS = 1800
_MENU_SECONDS = 300
_REFUSALS = 30
"""In ten minutes. After that a person is not answered, since QQ punishes an account that sends too much."""
_SENT_KEPT = _RECALLS_KEPT = 50
_BUSIEST = 5


class Menu(NamedTuple):
    places: list[Place]
    command: Command | None
    """It waits for the choice."""
    shown_at: float
    message_id: str = ""
    """The command's."""


@dataclass
class Visit:
    """One person's private chat with one account."""

    place: Place | None = None
    menu: Menu | None = None
    used_at: float = field(default_factory=time.monotonic)
    sent: dict[str, Place] = field(default_factory=dict)
    """The group that each recent reply was about, by message id."""
    chinese: bool = False
    waiting: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Taken(NamedTuple):
    """A private message that is ours: a command, or a choice from the menu with the command that waited for it."""

    command: Command | None
    place: Place | None = None
    message_id: str = ""
    """That of the command that waited."""


class PrivateChats:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._settings = runtime.workspace.settings
        self._finder = GroupFinder(runtime.workspace)
        self._refusals = Allowance(_REFUSALS, WINDOW_SECONDS)
        self._visits: dict[tuple[str, int], Visit] = {}
        self._recalled: deque[tuple[str, str]] = deque(maxlen=_RECALLS_KEPT)

    def take(self, bot: Bot, event: PrivateMessageEvent) -> Taken | None:
        """Runs before the message is recorded. None leaves it to the chat's own scope, or to other plugins."""
        if taken := self._read(bot, event):
            self._runtime.unrecorded.add(PRIVATE + event.get_user_id(), event.message_id)
        return taken

    def _read(self, bot: Bot, event: PrivateMessageEvent) -> Taken | None:
        visit, text = self._visit(bot, event) or Visit(), event.get_plaintext().strip()
        if registered_command(text) and not self._runtime.parser.parse(text):
            return None
        command = command_in(vars(event), self._runtime.parser, self._settings.ask_on_mention)
        if not command:
            menu = visit.menu if visit.menu and time.monotonic() - visit.menu.shown_at < _MENU_SECONDS else None
            if menu and (place := group_choice.chosen(menu.places, text)):
                visit.menu = None
                return Taken(menu.command, place, menu.message_id)
            return None
        if names_group_as_superuser(bot, event.get_user_id(), command):
            return None
        replied = visit.sent.get(str(event.reply.message_id)) if event.reply else None
        has_chosen = visit.place and (visit.place.is_confirmed or erasure_step(command))
        is_about_group = replied or has_chosen or group_choice.switch_target(command) is not None
        return Taken(command, replied) if is_about_group or not self._settings.private_chats else None

    async def serve(self, bot: Bot, event: PrivateMessageEvent, taken: Taken) -> None:
        self._visits = {key: visit for key, visit in self._visits.items() if _is_live(visit)}
        visit = self._visits.setdefault((bot.self_id, event.user_id), Visit())
        if visit.waiting >= _BUSIEST:
            await self._refuse(bot, event, "前面的命令还没处理完，请稍等。")
            return
        visit.chinese = taken.command.chinese if taken.command else visit.chinese
        visit.waiting, visit.used_at = visit.waiting + 1, time.monotonic()
        try:
            async with visit.turn:
                request = await self._request(bot, event, visit, taken)
        except EvidenceError as error:
            await self._refuse(bot, event, error.chinese + "。")
            return
        finally:
            visit.waiting -= 1
        if not request:
            return
        said = (event.get_user_id(), request.message_id)
        if said not in self._recalled:
            await commands.serve(request)
            if said in self._recalled:  # It came while the command ran, and may have found nothing yet.
                await self._withdraw(*said)
        else:
            await self._say(bot, event, "那条消息撤回了，所以没有执行。")

    def hear(self, event: Event) -> None:
        if isinstance(event, FriendRecallNoticeEvent):
            said = (str(event.user_id), str(event.message_id))
            self._recalled.append(said)
            self._runtime.service.spawn(self._withdraw(*said))

    async def _withdraw(self, member: str, message_id: str) -> None:
        workspace, now = self._runtime.workspace, self._runtime.service.clock()
        await asyncio.to_thread(cancel_recalled, workspace, member, message_id)
        await asyncio.to_thread(withdraw_recalled, workspace, member, message_id, now)

    def _visit(self, bot: Bot, event: PrivateMessageEvent) -> Visit | None:
        visit = self._visits.get((bot.self_id, event.user_id))
        return visit if visit and _is_live(visit) else None

    async def _request(self, bot: Bot, event: PrivateMessageEvent, visit: Visit, taken: Taken) -> PrivateRequest | None:
        """None once the person has been asked, refused or told of a switch."""
        command, place, standing = taken.command, taken.place, None
        shown, visit.menu = visit.menu, None
        if command and (target := group_choice.switch_target(command)) is not None:
            place = group_choice.chosen(shown.places if shown else [], target)
            command, place = None, place or await self._switch(bot, event, visit, target)
        elif command and not place:
            place, standing = await self._find(bot, event, visit, command)
        if not place:
            return None
        if not command:
            visit.place = place if place.is_group else None
            await self._say(bot, event, group_choice.switched(place))
            return None
        # What is theirs may be erased wherever they are now, and whether or not the gateway answers.
        standing = (
            "member" if erasure_step(command) else standing or await standing_in(bot, place.id, event.get_user_id())
        )
        if standing == "unknown":
            await self._refuse(bot, event, CHECK_FAILED)
            return None
        if standing == "absent":
            visit.place = replace(place, is_confirmed=False)
            await self._refuse(bot, event, f"你已经不在这个群里了：{place.label}\n{TO_ERASE}")
            return None
        visit.place = place

        def sent(message_id: str) -> None:
            visit.sent = dict([*visit.sent.items(), (message_id, place)][-_SENT_KEPT:])

        message_id = taken.message_id or str(event.message_id)
        footer = f"—— {place.label}" + f"\n{TO_SWITCH}" * bool(taken.place and not event.reply)
        return await PrivateRequest.about(
            self._runtime, bot, event, command, message_id, place.id, standing == "admin", footer, sent
        )

    async def _find(
        self, bot: Bot, event: PrivateMessageEvent, visit: Visit, command: Command
    ) -> tuple[Place | None, Standing | None]:
        """The group that a command is about, and the sender's standing if that has just been looked up."""
        step, current = erasure_step(command), visit.place
        if current and (step == "confirm" or (current.is_confirmed and not step)):
            return current, None
        found = await self._search(bot, event, visit)
        left = found.unconfirmed if step else []
        places = [*found.standings, *left]
        if current in found.standings and not left:
            return current, None
        if len(places) == 1 and (step or not found.has_failed):
            return places[0], found.standings.get(places[0])
        question = "要删除你在哪个群的记录？" if step else "你说的是哪个群？"
        await self._ask(
            bot, event, visit, found, Menu(places, command, time.monotonic(), str(event.message_id)), question
        )
        return None, None

    async def _switch(self, bot: Bot, event: PrivateMessageEvent, visit: Visit, target: str) -> Place | None:
        own = [group_choice.own_chat(event.get_user_id())] if self._settings.private_chats else []
        if own and target and own[0].is_called(target):
            return own[0]
        found = await self._search(bot, event, visit, target)
        # Where `forget me` means this chat, a group that they have left must be chosen first.
        places = [*found.standings, *(found.unconfirmed if own else [])]
        places += own if places or visit.place else []
        if place := group_choice.chosen(places, target):
            return place
        question = "没找到这个群。要换到哪个？" if target else "要换到哪个群？"
        await self._ask(bot, event, visit, found, Menu(places, None, time.monotonic()), question)
        return None

    async def _search(self, bot: Bot, event: PrivateMessageEvent, visit: Visit, named: str = "") -> Search:
        # A temporary session names the group that it was opened from, in one of two places.
        hints = [getattr(event, "group_id", None), getattr(event.sender, "group_id", None)]
        hints += [place.id for place in (visit.place, *visit.sent.values()) if place]
        await self._runtime.service.recorder.flush()
        return await self._finder.search(bot, event.get_user_id(), [str(hint) for hint in hints if hint], named)

    async def _ask(
        self, bot: Bot, event: PrivateMessageEvent, visit: Visit, found: Search, menu: Menu, question: str
    ) -> None:
        if not menu.places:
            await self._refuse(bot, event, CHECK_FAILED if found.has_failed else NOT_A_MEMBER)
            return
        visit.menu = menu
        text = group_choice.menu(question, menu.places) + f"\n{PARTLY_CHECKED}" * found.has_failed
        await self._say(bot, event, text)

    async def _refuse(self, bot: Bot, event: PrivateMessageEvent, text: str) -> None:
        if self._refusals.spend(event.get_user_id()):
            await self._say(bot, event, text)

    async def _say(self, bot: Bot, event: PrivateMessageEvent, text: str) -> None:
        chinese = self._visits[bot.self_id, event.user_id].chinese
        await send_privately(
            self._runtime, bot, event, MessageSegment.text(spelled(text, self._runtime.parser.prefix, chinese))
        )


def _is_live(visit: Visit) -> bool:
    return time.monotonic() - visit.used_at < _CHOICE_SECONDS
