"""Chat commands without a bot: the real parser and handlers, and a request that keeps what it would send."""

from dataclasses import dataclass, field

from nonebot_plugin_evidence.fronts.chat import commands
from nonebot_plugin_evidence.fronts.chat.parsing import Command, Parser
from nonebot_plugin_evidence.fronts.chat.request import Request
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.upkeep.erasure import private_record

from .support import BOT, OWNER


@dataclass(frozen=True)
class _Request(Request):
    said: list = field(default_factory=list)
    is_reply = False

    async def say(self, text, *, forward=True):
        self.said.append(text)

    async def show(self, image, caption):
        return False

    async def fetch_history(self, group, since):
        return None

    async def replied_to(self, *, any_age=False):
        return None

    async def read_media(self, message):
        return None

    def record_id(self):
        return private_record(self.person.id, self.message_id, self.said_at) if self.is_private else ""


async def command(chat, service, user, text, *, alone=False):
    """All that the bot would reply. What is no command is plain talk."""
    chat.now += 1
    parsed = Parser(["/"]).parse(text) or Command("talk", text, True)
    person = Person(user, user == OWNER, alone, parsed.name == "talk")
    request = _Request(
        service, chat.group, person, False, parsed, "/", BOT, str(chat.now), chat.now, chat.now, is_private=alone
    )
    await commands.serve(request)
    return "\n".join(request.said)
