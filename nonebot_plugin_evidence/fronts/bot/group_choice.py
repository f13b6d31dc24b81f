"""Which group a command in a private chat is about: the words for choosing one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...language.masking import one_line
from ...language.text import chinese_number
from ...memory.workspace import PRIVATE
from ..chat.parsing import Command

NOT_A_MEMBER = "没找到你所在的群。如果我们在同一个群里，请发送：§memory switch 群号"
CHECK_FAILED = "暂时没能向 QQ 确认你的群成员身份，这条命令没有执行。请稍后再试。"
TO_ERASE = "要删除你留在那里的记录，请发送：§memory forget me"
TO_SWITCH = "换群：§memory switch"
PARTLY_CHECKED = "有的群暂时没能向 QQ 确认，没有列出。"
FORGET_ME = re.compile(r"(?:me|我)\s*(confirm|yes|确认)?", re.IGNORECASE)
_NAME_CHARACTERS = 30
_SWITCH = re.compile(r"switch\b\s*到?\s*(.*)", re.DOTALL)
# 2, ２, #2, 2., 第2个, 第二个群
_NUMBER = re.compile(r"[#第]?\s*(\d{1,2}|(?<=第)[一二三四五六七八九十])\s*[个.。、]?群?")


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
    found = (
        FORGET_ME.fullmatch(command.argument.removeprefix("forget "))
        if command.argument.startswith("forget ")
        else None
    )
    return "" if command.name != "memory" or not found else "confirm" if found[1] else "ask"


def switched(choice: Choice) -> str:
    if not choice.is_confirmed:
        return f"没能确认你还在{choice.label} 里。{TO_ERASE}"
    return f"好的，接下来看的是：{choice.label}\n{TO_SWITCH}"


def chosen(choices: Sequence[Choice], written: str) -> Choice | None:
    """The one choice that a number from the menu, a group's number or a name stands for."""
    written = written.strip()
    number = _NUMBER.fullmatch(written)
    if number and 1 <= (place := int(number[1]) if number[1].isdecimal() else chinese_number(number[1]) or 0) <= len(
        choices
    ):
        return choices[place - 1]
    exact = [choice for choice in choices if written and written in (choice.id, choice.name, choice.label)]
    found = exact or [choice for choice in choices if written and choice.is_called(written)]
    return found[0] if len(found) == 1 else None


def menu(question: str, choices: Sequence[Choice]) -> str:
    lines = (
        f"{number}. {choice.label}{'' if choice.is_confirmed else '（只能删除记录）'}"
        for number, choice in enumerate(choices, 1)
    )
    return "\n".join([f"{question}回复序号就行：", *lines])
