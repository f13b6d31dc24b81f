"""The one table of actions. Commands, help, hints and plain talk are all read from it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from .arguments import NOTHING, Arguments, Shape

if TYPE_CHECKING:
    from .request import Request

COMMANDS = {"ask": "问", "recap": "回顾", "memory": "记忆", "dream": "做梦"}
ACTIONS: dict[str, "Action"] = {}
SPELLINGS: dict[str, dict[str, str]] = {command: {} for command in COMMANDS}
"""By command, the action's word that each spelling stands for."""
_VALUES = {"confirm": "确认", "default": "默认", "all": "全部", "on": "开启", "off": "关闭", "preview": "预览"}
# §memory why, §dream card on/off
_HINT = re.compile(rf"§({'|'.join(COMMANDS)})((?:[ /][a-z]+\b)*)", re.ASCII)

Handler = Callable[["Request", Arguments], str | Awaitable[str]]
H = TypeVar("H", bound=Handler)


class Listed(NamedTuple):
    """Something that a member can name by its words instead of its number."""

    number: int
    line: str
    """As it is listed, starting with its number."""
    words: str
    for_model: str
    """Its words, after whose it is and when. Empty if no model may see it."""


@dataclass
class Action:
    """Decorates the function that does it and returns the reply. A plain function runs in a thread, and may block."""

    name: str
    """As it is typed in English, such as `memory why`."""
    spellings: str
    """Others for its word, with spaces between. Chinese hints use the first."""
    about: str
    """For the help, and for the model that reads plain talk. Without it, neither lists the action."""
    takes: Shape = NOTHING
    effect: Literal["reads", "changes", "wide"] = "reads"
    """What is wide, or cannot be undone, is confirmed first if it was asked for in plain talk."""
    among: Callable[["Request", str], list[Listed] | None] | None = None
    """What the given words may name. The function then gets numbers, unless this gives None."""
    pattern: str = ""
    """For a third word, such as `forget me`: what must follow the second. Its groups are the argument."""
    for_admins: bool = False
    """All of `dream` is."""
    advice: str | None = ""
    """For the model, in place of `about`: every question pays for it. None keeps the action from plain talk."""
    otherwise: tuple[str, ...] = ()
    """The actions to try for plain talk whose words name nothing: 房租那个 may be a fact or a reminder."""
    run: Handler = field(init=False)

    def __call__(self, run: H) -> H:
        command, _, word = self.name.partition(" ")
        self.run, self.for_admins = run, self.for_admins or command == "dream"
        ACTIONS[self.name] = self
        if word and not self.pattern:
            SPELLINGS[command] |= dict.fromkeys((word, *self.spellings.split()), word)
        return run

    @property
    def usage(self) -> str:
        return f"§{self.name} {self.takes.example}".strip()


class Call(NamedTuple):
    action: Action
    given: Arguments = Arguments()
    said: str = ""
    """The plain talk that it was read from. Empty for a command."""
    is_doubtful: bool = False
    """The member is asked before it is done."""


def find(command: str, argument: str) -> tuple[Action | None, str]:
    """The action that a parsed command names, and what follows its words."""
    word, _, rest = argument.partition(" ")
    for action in ACTIONS.values():
        is_variant = action.pattern and action.name.startswith(f"{command} {word} ")
        if is_variant and (found := re.fullmatch(action.pattern, rest, re.IGNORECASE | re.DOTALL)):
            return action, " ".join(found.groups("")).strip()
    named = ACTIONS.get(f"{command} {word}")
    return (named, rest.strip()) if named else (ACTIONS.get(command), argument)


def manual(*commands: str, for_admins: bool = True) -> str:
    """Every listed action of those commands, under headings."""
    sections: dict[str, list[str]] = {"查看": [], "修改": [], "管理员": []}
    for action in (a for command in commands for a in ACTIONS.values() if a.name.split()[0] == command):
        if action.about and (for_admins or not action.for_admins):
            heading = "管理员" if action.for_admins else "查看" if action.effect == "reads" else "修改"
            sections[heading].append(f"{action.usage}　{action.about}")
    return "\n".join(line for heading, lines in sections.items() if lines for line in (f"▍{heading}", *lines))


def spelled(text: str, prefix: str, chinese: bool) -> str:
    """Our own text, with each `§memory why` as `/memory why` or as `/记忆 来源`."""

    def in_chinese(hint: re.Match[str]) -> str:
        named = (action for action in ACTIONS.values() if re.match(rf"§{action.name}\b", hint[0]))
        action = max(named, key=lambda action: len(action.name), default=None)
        word = "" if not action else action.spellings if action.pattern else action.spellings.partition(" ")[0]
        values = hint[0][len(action.name) + 1 :] if action else hint[2]
        return f"{prefix}{COMMANDS[hint[1]]} {word}".strip() + re.sub(r"\w+", lambda v: _VALUES.get(v[0], v[0]), values)

    return _HINT.sub(in_chinese if chinese else lambda hint: prefix + hint[0][1:], text)
