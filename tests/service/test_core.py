"""What a new front gets from the service, with no bot around it."""

import re
from pathlib import Path

import pytest

import nonebot_plugin_evidence
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.service import reading
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.edits import Person

from ..support import ANN, BOB, GROUP, add_fact

MEMBER = Person(ANN, False)


@pytest.fixture
def service(chat):
    return Service(chat.workspace)


async def test_a_queued_recall_applies_before_the_group_is_handed_out(chat, service):
    message = chat.say(ANN, "/memory add 我对花生过敏")
    add_fact(chat.group, MEMBER, ANN, "我对花生过敏", chat.now, message.id)
    recall = Record(kind="recall", time=chat.now + 1, user=ANN, message_id=message.message_id, bot=message.bot)
    service.recorder.add(GROUP, lambda: recall)
    assert reading.profile(chat.group, MEMBER, ANN)
    assert reading.profile(await service.group(GROUP), MEMBER, ANN) == []


async def test_the_cooldown_holds_for_each_member(chat, service):
    chat.say(BOB, "例会改到周四晚上")
    async with service.ask(chat.group, MEMBER, "例会", chat.now) as reply:
        assert reply.cited
    with pytest.raises(InputError, match="Cooling down"):
        async with service.ask(chat.group, MEMBER, "例会", chat.now):
            pass
    async with service.ask(chat.group, Person(BOB, False), "例会", chat.now) as reply:
        assert reply.cited


async def test_erasure_needs_a_recent_request_before_its_confirmation(chat, service):
    chat.say(ANN, "例会改到周四晚上")
    assert not await service.forget_member(chat.group, ANN, chat.now, confirmed=True)
    assert not await service.forget_member(chat.group, ANN, chat.now + 301, confirmed=True)
    assert await service.forget_member(chat.group, ANN, chat.now + 302, confirmed=True)
    assert ANN in chat.group.journal.marks().opted_out


def test_no_front_opens_the_database_through_a_group():
    """The import contracts cannot see an attribute."""
    package = Path(nonebot_plugin_evidence.__file__).parent / "fronts"
    fronts = [
        package / "api.py",
        *(path for name in ("chat", "cli", "console") for path in (package / name).rglob("*.py")),
    ]
    opening = re.compile(r"\.(?:store|bookkeeping|database)\.(?:reading|writing)")
    assert {path.name for path in fronts if opening.search(path.read_text("utf-8"))} <= {"runs.py"}
