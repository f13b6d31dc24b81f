"""The console's pages, its actions and erasure on every database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.memory import tables

from ..console.support import ALLERGY, HOME, Operator, talk_and_dream, words_of
from ..support import ANN, BOB, GROUP, Chat, files_holding


@pytest.fixture
async def chat(open_shared):
    opened = Chat(open_shared())
    await talk_and_dream(opened)
    return opened


@pytest.fixture
def operator(chat):
    with Operator(chat) as client:
        client.log_in()
        yield client


def everything_stored(chat):
    with chat.workspace.database.reading() as connection:
        return str([connection.execute(sa.select(table)).all() for table in tables.facts.metadata.sorted_tables])


def test_every_action_works_and_every_page_opens(chat, operator):
    run, text = f"/runs/{chat.runs()[0].name}", "喜欢 👩‍💻 和 100%_\\'"
    for page, action, fields in [
        (f"/profiles/{ANN}", ANN, {"kind": "偏好", "text": text}),
        ("/facts/1", "/correct", {"text": "对芒果过敏"}),
        ("/facts/1", "/undo", {}),
        ("/facts/1", "/redo", {}),
        ("/facts/2", "/due", {"day": "2027-01-15", "time": "18:30"}),
        ("/facts/2", "/finish", {}),
        ("/facts/2", "/reopen", {}),
        ("/facts/3", "/remove", {}),
        (run, "/undo", {}),
        (run, "/redo", {}),
        ("/settings", "/settings", {"never": "工资"}),
    ]:
        address, data = operator.form(HOME + page, action, **fields)
        with ThreadPoolExecutor(2) as pool:
            sent = [pool.submit(operator.post, address, data=data, follow_redirects=False) for _ in range(2)]
        assert [answer.result().status_code for answer in sent] == [303, 303]
        assert "notice good" in operator.get(HOME + page).text, action
    chat.say(ANN, "我对海鲜过敏")
    assert "写入 1 条改动" in words_of(operator.settled(operator.press(f"{HOME}/dream", "/dream")))
    assert (chat.texts()[0], chat.facts()[1].due_time, chat.texts()[2]) == ("对芒果过敏", "18:30", text)
    pages = operator.crawl(f"{HOME}/search?q=花生")
    assert [address for address, page in pages.items() if page.status_code != 200] == []
    for odd in ("/runs/%00", "/facts/99999999999999999999", "/profiles/%00", "/runs/%F0%9F%98%80"):
        assert operator.get(HOME + odd).status_code == 404, odd


def test_erasure_leaves_no_words_in_any_table_or_file(chat, operator):
    operator.press(f"{HOME}/facts/1", "/correct", text="对花生和芒果过敏")
    assert ALLERGY in everything_stored(chat)
    operator.submit(f"{HOME}/erase?member={BOB}", confirm=BOB)
    assert "花生" not in everything_stored(chat)
    assert files_holding(chat.workspace.folder, "花生") == []
    assert len(chat.facts()) == 2
    operator.submit(f"{HOME}/erase", confirm=GROUP)
    assert "证书" not in everything_stored(chat)
    assert {page.status_code for page in operator.crawl().values()} == {200}
