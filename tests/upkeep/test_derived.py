"""What every store in the list owes to a recall, an erasure and retention."""

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.answers import conversation
from nonebot_plugin_evidence.dream import folders
from nonebot_plugin_evidence.dream.folders import read_first_release
from nonebot_plugin_evidence.journal.audience import ANYONE
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory import tables
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.ops import tracing
from nonebot_plugin_evidence.service.upkeep import erasure
from nonebot_plugin_evidence.service.upkeep.derived import STORES
from nonebot_plugin_evidence.service.upkeep.nightly import apply_retention

from ..ask.support import chatter, found
from ..recap.support import line_of
from ..room import adding
from ..support import ANN, BOB, BOT, Chat, files_holding
from .test_erasure import upload

DAY = 86_400
WORDS = ("紫水晶", "水晶", "zebrafish")
SAID, KEPT, LATER = "我最喜欢紫水晶 zebrafish", "我不吃香菜", "我住在杭州滨江"


def holders(chat):
    """Every file, by content or name, and every table that holds one of the words."""
    folder = chat.workspace.folder
    files = {path for word in WORDS for path in [*files_holding(folder, word), *folder.rglob(f"*{word}*")]}
    with chat.workspace.database.reading() as connection:
        rows = {name: str(connection.execute(sa.select(table)).all()) for name, table in tables.metadata.tables.items()}
    return {path.name for path in files} | {name for name in rows if any(word in rows[name] for word in WORDS)}


def catch_up(chat):
    for store in STORES:
        store(chat.group).catch_up(chat.now, chat.now)


@pytest.fixture
async def spread(model_chat, endpoint):
    """The words have reached every store."""
    chat = model_chat
    chatter(chat, 50)
    chat.say(ANN, SAID)
    chat.say(BOB, KEPT)
    chat.say(BOT, f"白鹭：{SAID}", kind="self")
    chat.say(BOT, f"另一个账号听到的：{SAID}")
    await upload(chat, ANN, "紫水晶.txt", SAID)
    endpoint.then(lambda call: {"changes": [call.change(SAID), call.change(KEPT)], "note": SAID})
    await chat.dream()
    chat.say(ANN, LATER)
    endpoint.then(adding(LATER))
    await chat.dream()
    talk = conversation.load(chat.group, BOB, chat.now, chat.group.journal.marks(), chat.facts())
    assert conversation.add_turn(chat.group, BOB, talk, conversation.Turn("她喜欢什么", SAID), chat.now)
    endpoint.summarise = lambda call: {"topics": [{"title": "喜好", "text": SAID, "lines": [line_of(call, SAID)]}]}
    await Service(chat.workspace).recaps.of(chat.group, ANYONE, Window.last(24, chat.now), chat.now)
    assert files_holding(chat.group.folder / "topics", SAID)
    assert found(chat, "紫水晶")
    catch_up(chat)
    assert holders(chat) >= {
        *("messages.db", "extracted.txt", f"{BOB}.json", "packet.txt", "packet.json", "profile.diff", "note.md"),
        *("evidence_facts", "evidence_changes", "evidence_quotes", "evidence_packets"),
    }
    return chat


def recall(chat):
    for record in chat.records():
        if record.user == ANN and (record.text == SAID or record.file):
            chat.group.journal.add_marks([Mark("recall", chat.now, record.id)])
    erasure.scrub(chat.group, chat.now)


def erase(chat):
    erasure.erase(chat.group, ANN, chat.now)


@pytest.mark.parametrize("take_back", [recall, erase])
async def test_no_file_or_row_holds_a_word_that_was_taken_back(spread, take_back):
    take_back(spread)
    assert holders(spread) == set()
    assert found(spread, "紫水晶") == [] and found(spread, "香菜")
    catch_up(spread)
    assert holders(spread) == set()
    assert KEPT in (spread.runs()[0] / folders.PACKET).read_text("utf-8")


@pytest.mark.parametrize("name", ["shards", "conversations", "index", "topics", "runs", "database"])
async def test_a_store_that_does_not_forget_is_noticed(spread, monkeypatch, name):
    monkeypatch.setattr(next(store for store in STORES if store.name == name), "forget", lambda *_: None)
    recall(spread)
    assert holders(spread)


def test_each_store_has_a_step_of_its_own():
    names = ["facts", *(store.name for store in STORES)]
    assert len(set(names)) == len(names) and max(map(len, names)) <= tables.mark_progress.c.step.type.length


async def test_a_recall_leaves_other_runs_and_the_rest_of_the_index_alone(spread, monkeypatch):
    said = spread.say(BOB, "门禁暗号是芝麻开门")
    catch_up(spread)
    files = list(spread.group.folder.glob("runs/*/*"))
    monkeypatch.setattr(Index, "_remove", None)
    before = [path.stat().st_ino for path in files]
    spread.recall(said)
    erasure.scrub(spread.group, spread.now)
    assert [path.stat().st_ino for path in files] == before
    assert not files_holding(spread.workspace.folder, "芝麻")


async def test_a_trimmed_day_leaves_the_index_without_a_rebuild(open_workspace, monkeypatch):
    chat = Chat(open_workspace(journal_days=3))
    chat.say(ANN, "旧的门禁暗号 zebrafish")
    chat.now += 5 * DAY
    chat.say(BOB, "新的门禁暗号在前台")
    await chat.dream()
    Index(chat.group.journal).catch_up()
    monkeypatch.setattr(Index, "_remove", None)
    apply_retention(chat.group, chat.now)
    assert not files_holding(chat.group.folder / "search", "zebrafish")
    assert not any("zebrafish" in text for text in found(chat, "门禁暗号"))


async def test_the_layout_gives_the_text_that_was_sent_and_so_does_the_first_releases_reader(spread):
    for run in spread.runs():
        text, layout = (run / folders.PACKET).read_text("utf-8"), tracing.packet_layout(spread.group, run.name)
        assert layout.rows and layout.text == text and read_first_release(text) == layout


async def test_a_folder_of_the_first_release_is_scrubbed(spread):
    for path in spread.group.folder.glob(f"runs/*/{folders.LAYOUT}"):
        path.unlink()
    recall(spread)
    assert holders(spread) == set() and KEPT in tracing.packet_layout(spread.group, spread.runs()[0].name).text
