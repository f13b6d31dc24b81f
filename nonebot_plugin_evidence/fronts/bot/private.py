"""Commands that come in a private chat, about a group that their sender is in."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ...gateway.protocol import ChatEvent, JoinedGroup, Outgoing
from ...language.masking import one_line
from ...language.text import chinese_number
from ...memory.workspace import PRIVATE, Workspace
from ...outbox.posts import Standing
from ...outbox.reminders import cancel_recalled
from ...service.upkeep.erasure import withdraw_recalled
from ...system.threads import in_thread
from ..chat.parsing import Command
from ..chat.recent import last_of, recent_of
from ..chat.table import spelled
from ..chat.talk import pleasantry
from .accounts import Account
from .request import AboutGroup, GatewayRequest
from .runtime import Runtime

NOT_A_MEMBER = "没找到你所在的群。如果我们在同一个群里，请发送：§memory switch 群号"
CHECK_FAILED = "暂时没能向 QQ 确认你的群成员身份，这条命令没有执行。请稍后再试。"
TO_ERASE = "要删除你留在那里的记录，请发送：§memory forget me"
TO_SWITCH = "换群：§memory switch"
PARTLY_CHECKED = "有的群暂时没能向 QQ 确认，没有列出。"
_FORGET_ME = re.compile(r"(?-i:forget) (?:me|我)\s*(confirm|yes|确认)?", re.IGNORECASE)
_NAME_CHARACTERS = 30
_SWITCH = re.compile(r"switch\b\s*到?\s*(.*)", re.DOTALL)
# 2, ２, #2, 2., 第2个, 第二个群
_NUMBER = re.compile(r"[#第]?\s*(\d{1,2}|(?<=第)[一二三四五六七八九十])\s*[个.。、]?群?")
_CHOICE_SECONDS = 1800
_MENU_SECONDS = 300
_SENT_KEPT = _RECALLS_KEPT = 50
_MOST_SEARCHED = 20
"""Groups in one search. A bot that is in more looks only at those where it has seen the person."""
_DOUBLE_CHECKED = 3
"""The likeliest groups are asked about someone whom their cached list lacks, as they may have joined unheard."""


@dataclass(frozen=True)
class Choice:
    id: str
    name: str = ""
    is_confirmed: bool = True
    """If not, the person has left or cannot be checked, and may only have themselves erased."""

    @property
    def is_group(self) -> bool:
        return not self.id.startswith(PRIVATE)

    @property
    def label(self) -> str:
        if not self.is_group:
            return self.name
        name = one_line(self.name).replace("§", "")[:_NAME_CHARACTERS]
        return f"{name}（{self.id}）" if name else f"群 {self.id}"

    def is_called(self, written: str) -> bool:
        """By its number, or by two or more characters of its name."""
        is_part = len(written) > 1 and not written.isdecimal() and written.casefold() in self.name.casefold()
        return is_part or written in (self.id, self.name)


def own_chat(user: str) -> Choice:
    return Choice(PRIVATE + user, "这个私聊")


def switch_target(command: Command) -> str | None:
    """What follows `/memory switch`. None for any other command."""
    found = _SWITCH.fullmatch(command.argument) if command.name == "memory" else None
    return found[1].strip() if found else None


def erasure_step(command: Command) -> Literal["", "ask", "confirm"]:
    """The one command that is open to someone who has left."""
    found = _FORGET_ME.fullmatch(command.argument) if command.name == "memory" else None
    return "" if not found else "confirm" if found[1] else "ask"


def switched(choice: Choice) -> str:
    if not choice.is_confirmed:
        return f"没能确认你还在{choice.label} 里。{TO_ERASE}"
    return f"好的，接下来看的是：{choice.label}\n{TO_SWITCH}"


def chosen(choices: Sequence[Choice], written: str) -> Choice | None:
    """The one choice that a number from the menu, a group's number or a name stands for."""
    written = written.strip()
    if number := _NUMBER.fullmatch(written):
        place = int(number[1]) if number[1].isdecimal() else chinese_number(number[1]) or 0
        if 1 <= place <= len(choices):
            return choices[place - 1]
    exact = [choice for choice in choices if written and written in (choice.id, choice.name, choice.label)]
    found = exact or [choice for choice in choices if written and choice.is_called(written)]
    return found[0] if len(found) == 1 else None


def _menu_text(question: str, choices: Sequence[Choice]) -> str:
    lines = (
        f"{number}. {choice.label}{'' if choice.is_confirmed else '（只能删除记录）'}"
        for number, choice in enumerate(choices, 1)
    )
    return "\n".join([f"{question}回复序号就行：", *lines])


class Taken(NamedTuple):
    """A message that is ours: a command, or a choice from the menu with the command that waited for it."""

    command: Command | None
    choice: Choice | None = None
    is_about_group: bool = False
    """It came in private, and is not about that chat itself."""
    message_id: str = ""
    """That of the command that waited."""


class _Menu(NamedTuple):
    choices: list[Choice]
    command: Command | None
    """It waits for the choice."""
    message_id: str
    shown_at: float


class _Search(NamedTuple):
    joined: list[Choice]
    unconfirmed: list[Choice]
    """The other groups that hold something of theirs."""
    has_failed: bool
    """A group that they may well be in could not be checked."""


@dataclass
class _PrivateChat:
    """One person's, with one account."""

    choice: Choice | None = None
    menu: _Menu | None = None
    used_at: float = field(default_factory=time.monotonic)
    sent: dict[str, Choice] = field(default_factory=dict)
    """The group that each recent reply was about, by message id."""
    chinese: bool = False
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self.used_at < _CHOICE_SECONDS


class PrivateChats:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._chats: dict[tuple[str, str], _PrivateChat] = {}
        self._recalled: deque[tuple[str, str]] = deque(maxlen=_RECALLS_KEPT)

    def take(self, account: Account, event: ChatEvent, command: Command | None, text: str) -> Taken | None:
        """None leaves the message to the chat's own scope, or to other plugins."""
        chat = self._chats.get((account.id, event.user))
        chat = chat if chat and chat.is_live else _PrivateChat()
        if not command or command.name == "talk":
            menu = chat.menu if chat.menu and time.monotonic() - chat.menu.shown_at < _MENU_SECONDS else None
            if menu and (choice := chosen(menu.choices, text)):
                chat.menu = None
                return Taken(menu.command, choice, True, menu.message_id)
        if not command:
            return None
        replied = chat.sent.get(event.reply_to)
        has_chosen = chat.choice and (chat.choice.is_confirmed or erasure_step(command))
        is_about_group = replied or has_chosen or switch_target(command) is not None
        is_for_own_chat = self._runtime.service.settings.private_chats and not is_about_group
        return None if is_for_own_chat else Taken(command, replied, True)

    async def serve(self, account: Account, event: ChatEvent, taken: Taken) -> None:
        self._chats = {key: chat for key, chat in self._chats.items() if chat.is_live}
        chat = self._chats.setdefault((account.id, event.user), _PrivateChat())
        chat.chinese, chat.used_at = taken.command.chinese if taken.command else chat.chinese, time.monotonic()
        service, words = self._runtime.service, taken.command.argument if taken.command else ""
        is_talk = bool(taken.command and taken.command.name == "talk")
        async with chat.turn:
            choosing = _Choosing(self._runtime, account, event, chat)
            request = (is_talk and pleasantry(words)) or await choosing.request_for(taken)
        now = service.clock()
        if is_talk and isinstance(request, str):
            if recent_of(service, "", event.user, True, now).is_loop(words, False, now):
                return
        said = event.user, taken.message_id or event.message_id
        if isinstance(request, str) or said in self._recalled:
            text = request if isinstance(request, str) else "那条消息撤回了，所以没有执行。"
            await account.reply(
                event, Outgoing(spelled(text, self._runtime.parser.prefix, chat.chinese)), is_recorded=False
            )
            return
        await request.serve()
        if said in self._recalled:  # It came while the command ran, and may have found nothing yet.
            await self._withdraw(*said)

    def recalled(self, event: ChatEvent) -> None:
        self._recalled.append((event.user, event.message_id))
        if recent := last_of(self._runtime.service, event.scope, event.user):
            recent.drop(event.message_id)
        self._runtime.service.spawn(self._withdraw(event.user, event.message_id))

    async def _withdraw(self, member: str, message_id: str) -> None:
        workspace, now = self._runtime.workspace, self._runtime.service.clock()
        await in_thread(cancel_recalled, workspace, PRIVATE + member, member, message_id)
        await in_thread(withdraw_recalled, workspace, member, message_id, now)


@dataclass
class _Choosing:
    """Finds the group that one message is about. Where that gives a string, it is the reply: a menu or a refusal."""

    runtime: Runtime
    account: Account
    event: ChatEvent
    chat: _PrivateChat

    async def request_for(self, taken: Taken) -> GatewayRequest | str:
        chat, event, command = self.chat, self.event, taken.command
        choice: Choice | str | None = taken.choice
        shown, chat.menu = chat.menu, None
        if command and (target := switch_target(command)) is not None:
            choice = chosen(shown.choices if shown else [], target) or await self._switch(target)
            command = None
        elif command and not choice:
            choice = await self._find(command)
        if not isinstance(choice, Choice):
            return choice or NOT_A_MEMBER
        if not command:
            chat.choice = choice if choice.is_group else None
            return switched(choice)
        # What is theirs may be erased wherever they are now, and whether or not the gateway answers.
        standing = "member" if erasure_step(command) else await self.account.standing(choice.id, event.user)
        if standing == "unknown":
            return CHECK_FAILED
        if standing == "absent":
            chat.choice = replace(choice, is_confirmed=False)
            return f"你已经不在这个群里了：{choice.label}\n{TO_ERASE}"
        group = chat.choice = choice

        def sent(message_id: str) -> None:
            chat.sent = dict([*chat.sent.items(), (message_id, group)][-_SENT_KEPT:])

        footer = f"—— {choice.label}" + f"\n{TO_SWITCH}" * bool(taken.choice and not event.reply_to)
        about = AboutGroup(choice.id, taken.message_id or event.message_id, footer, sent)
        return await GatewayRequest.of(self.runtime, self.account, event, command, standing == "admin", about)

    async def _find(self, command: Command) -> Choice | str:
        step, current = erasure_step(command), self.chat.choice
        if current and (step == "confirm" or (current.is_confirmed and not step)):
            return current
        found = await self._search()
        left = found.unconfirmed if step else []
        choices = [*found.joined, *left]
        if current and current in found.joined and not left:
            return current
        if len(choices) == 1 and (step or not found.has_failed):
            return choices[0]
        return self._ask("要删除你在哪个群的记录？" if step else "你说的是哪个群？", choices, found, command)

    async def _switch(self, target: str) -> Choice | str:
        own = [own_chat(self.event.user)] if self.runtime.service.settings.private_chats else []
        if own and target and own[0].is_called(target):
            return own[0]
        found = await self._search(target)
        # Where `forget me` means this chat, a group that they have left must be chosen first.
        choices = [*found.joined, *(found.unconfirmed if own else [])]
        choices += own if choices or self.chat.choice else []
        question = "没找到这个群。要换到哪个？" if target else "要换到哪个群？"
        return chosen(choices, target) or self._ask(question, choices, found, None)

    def _ask(self, question: str, choices: list[Choice], found: _Search, command: Command | None) -> str:
        if not choices:
            return CHECK_FAILED if found.has_failed else NOT_A_MEMBER
        self.chat.menu = _Menu(choices, command, self.event.message_id if command else "", time.monotonic())
        return _menu_text(question, choices) + f"\n{PARTLY_CHECKED}" * found.has_failed

    async def _search(self, named: str = "") -> _Search:
        """`named` is a number or a name that they gave."""
        workspace, user = self.runtime.workspace, self.event.user
        recorded = await self.runtime.service.group_ids()
        seen_in = await in_thread(_groups_knowing, workspace, recorded, user)
        listed = await self.account.groups() or dict.fromkeys(recorded, JoinedGroup())
        served = (group for group in listed if group.isdecimal() and workspace.serves(group))
        groups = {group: Choice(group, listed[group].name) for group in served}
        hints = [self.event.via_group, *(old.id for old in (self.chat.choice, *self.chat.sent.values()) if old)]
        likely = [group for group in dict.fromkeys([*hints, *seen_in]) if group in groups]
        wanted = [group for group, choice in groups.items() if named and choice.is_called(named)][: _MOST_SEARCHED // 2]
        others = list(groups) if len(groups) <= _MOST_SEARCHED else []
        asked = list(dict.fromkeys(wanted + likely + others))[:_MOST_SEARCHED]

        async def check(group: str) -> Standing:
            members = await self.account.members(group)
            if members and (user in members or group not in asked[:_DOUBLE_CHECKED]):
                return "member" if user in members else "absent"
            return await self.account.standing(group, user)

        found = dict(zip(asked, await asyncio.gather(*map(check, asked)), strict=True))
        joined = [groups[group] for group in sorted(found) if found[group] in ("admin", "member")]
        unconfirmed = [Choice(group, is_confirmed=False) for group in seen_in if groups.get(group) not in joined]
        # How the check of a named group went must not tell a stranger that the bot is in it.
        telling = likely if joined or named else asked
        return _Search(joined, unconfirmed, any(found.get(group) == "unknown" for group in telling))


def _groups_knowing(workspace: Workspace, groups: Collection[str], user: str) -> list[str]:
    return [group for group in groups if not group.startswith(PRIVATE) and workspace.has_seen(group, user)]
