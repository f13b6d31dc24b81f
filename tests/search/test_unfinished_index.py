"""A search answers from the newest messages while the index is being built, and every way out says so."""

import pytest

from nonebot_plugin_evidence.errors import BusyError
from nonebot_plugin_evidence.fronts.api import Api
from nonebot_plugin_evidence.fronts.chat.listings import unread_note
from nonebot_plugin_evidence.fronts.cli import searching
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.search import engine, index, retrieval
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import core
from nonebot_plugin_evidence.service.common_view import CommonView
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..ask.support import APART, ask, chatter, found
from ..console.support import HOME, Operator
from ..support import ANN, BOB, GROUP, eventually, evidence, files_holding

SAYS_SO = "及更早的消息在建索引，这次没有查全"


def fill(chat):
    chat.say(ANN, "钥匙在消防栓里")
    chatter(chat, 200)
    chat.say(BOB, "发票在前台", time=chat.now + APART)


@pytest.fixture
def slowly(monkeypatch):
    """A search gets one small step, and nothing goes on in the background."""
    monkeypatch.setattr(index, "_STEP_RECORDS", 10)
    monkeypatch.setattr(retrieval, "_INDEXING_SECONDS", 0)
    monkeypatch.setattr(searching, "_INDEXING_SECONDS", 0)
    monkeypatch.setattr(Index, "catch_up_later", lambda _index: None)


def indexed(chat):
    with_no_step = Index(chat.group.journal)._use
    return with_no_step(lambda texts: texts.execute("SELECT count(*) FROM messages").fetchone()[0])


async def test_the_api_and_mcp_say_so(chat, slowly):
    fill(chat)
    api = Api(Service(chat.workspace))
    [result] = await api.search_memory(GROUP, "发票")
    assert (result.text, result.is_partial) == ("发票在前台", True)
    assert SAYS_SO in (await api.get_context(GROUP, ANN, "钥匙在哪")).text
    assert SAYS_SO in CommonView(chat.group, chat.now + APART, with_names=False).search("发票", [])
    with pytest.raises(BusyError):
        await api.search_memory(GROUP, "钥匙")
    with pytest.raises(BusyError):
        CommonView(chat.group, chat.now, with_names=False).search("钥匙", [])
    Index(chat.group.journal).catch_up()
    [result] = await api.search_memory(GROUP, "钥匙")
    assert not result.is_partial


async def test_an_answer_without_evidence_says_so(model_chat, endpoint, slowly):
    fill(model_chat)
    [note] = unread_note((await ask(model_chat, "钥匙在哪")).retrieval)
    assert SAYS_SO in note


def test_the_console_says_so(chat, slowly):
    fill(chat)
    (operator := Operator(chat)).log_in()
    page = operator.get(f"{HOME}/search?q=钥匙").text
    assert SAYS_SO in page and "没有找到" not in page


def test_the_command_line_says_so_and_can_wait(chat, slowly):
    fill(chat)

    def run(*arguments):
        return evidence(chat.workspace.folder.parent, "search", *arguments)

    newest, oldest, waited = run("发票"), run("钥匙"), run("钥匙", "--wait")
    assert newest.returncode == 0 and "发票在前台" in newest.stdout and "not all searched" in newest.stderr
    assert oldest.returncode == 1 and "--wait" in oldest.stderr and "Nothing found" not in oldest.stderr
    assert "消防栓" in waited.stdout and "not all searched" not in waited.stderr


def test_arrivals_and_an_erasure_during_the_build_lose_and_leave_nothing(chat, slowly):
    fill(chat)
    assert found(chat, "发票")
    chat.say(BOB, "新的发票也在前台")
    erase(chat.group, ANN, chat.now)
    assert len(found(chat, "发票")) == 2
    Index(chat.group.journal).catch_up()
    assert len(Retrieval(chat.group, chat.now, THE_OPERATOR).holding("琐事", 999)) == 200
    assert indexed(chat) == 202 and not files_holding(chat.workspace.folder, "消防栓")


async def test_a_service_indexes_what_it_finds_and_what_arrives(chat, monkeypatch):
    monkeypatch.setattr(core, "ARRIVALS", 100)
    fill(chat)
    await (service := Service(chat.workspace)).start()
    await eventually(lambda: indexed(chat) == 202)
    await service.record_history(chat.group, [chat.message(ANN, f"第{n}条") for n in range(101)])
    await eventually(lambda: indexed(chat) == 303 and not engine._unfinished)
    await service.stop()
