import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from nonebot_plugin_evidence.errors import BusyError, StorageError
from nonebot_plugin_evidence.search import engine, index
from nonebot_plugin_evidence.search.index import UNPOSTED, Index
from nonebot_plugin_evidence.service.upkeep.erasure import erase, scrub
from nonebot_plugin_evidence.system.disk import lock_at

from ..ask.support import APART, chatter, found
from ..support import ANN, BOB, Chat, files_holding


def index_all(chat):
    """With the postings, however few the messages."""
    with patch.object(index, "UNPOSTED", 0):
        return Index(chat.group.journal).read(lambda messages: messages.count, 60)


def test_each_message_is_found_once_before_and_after_it_is_committed(chat):
    for round_ in range(5):
        chat.say(ANN, f"机房巡检 round{round_}")
        assert len(found(chat, "机房巡检")) == round_ + 1
        chatter(chat, UNPOSTED // 2)
    assert index_all(chat) == 5 * (UNPOSTED // 2 + 1)


def test_catching_up_leaves_the_older_shards_unread(chat):
    chat.say(ANN, "域名在阿里云续费")
    index_all(chat)
    old = chat.group.journal.shard_folder / chat.group.journal.shards()[0].name
    old.write_text(old.read_text("utf-8").replace("阿里云", "腾讯云"), "utf-8")
    chat.say(BOB, "域名已经续好", time=chat.now + APART)
    assert set(found(chat, "域名")) == {"域名在阿里云续费", "域名已经续好"}


def test_two_processes_share_one_index(chat, open_workspace):
    other = Chat(open_workspace())
    chat.say(ANN, "备份放在对象存储")
    assert found(chat, "备份") == found(other, "备份") == ["备份放在对象存储"]
    other.say(BOB, "备份每周做一次", time=chat.now + APART)
    index_all(other)
    assert len(found(chat, "备份")) == 2


def test_old_history_that_arrives_late_is_found(chat):
    chatter(chat, 3)
    index_all(chat)
    chat.say(ANN, "去年的团建在千岛湖", time=chat.now - 300 * 86_400, origin="import")
    assert found(chat, "团建") == ["去年的团建在千岛湖"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_recalled_message_is_hidden_at_once_and_scrubbed_later(chat, committed):
    said = chat.say(ANN, "门禁暗号 zebrafish")
    assert found(chat, "门禁")
    if committed:
        index_all(chat)
    chat.recall(said)
    assert found(chat, "门禁") == []
    scrub(chat.group, chat.now)
    index_all(chat)
    assert not files_holding(chat.workspace.folder, "zebrafish")


def test_erasure_takes_a_members_words_out_of_the_index(chat):
    chat.say(ANN, "我的猫叫 zebrafish")
    chat.say(BOB, "我的猫叫团子")
    index_all(chat)
    assert files_holding(chat.group.folder / "search", "zebrafish")
    erase(chat.group, ANN, chat.now)
    assert found(chat, "猫") == ["我的猫叫团子"]
    index_all(chat)
    assert not files_holding(chat.workspace.folder, "zebrafish")


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "scrambled": lambda path: path.write_bytes(random.Random(1).randbytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_built_again(chat, damage):
    chat.say(ANN, "例会改到周四晚上")
    chatter(chat, 5)
    index_all(chat)
    DAMAGE[damage](chat.group.folder / "search" / "messages.db")
    assert len(found(chat, "例会")) == 1


def test_an_index_of_another_journal_is_not_believed(chat):
    other = Chat(chat.workspace, "700000002")
    other.say(BOB, "别的群的例会")
    index_all(other)
    chat.say(ANN, "我们的例会")
    shutil.copytree(other.group.folder / "search", chat.group.folder / "search")
    assert found(chat, "例会") == ["我们的例会"]


def test_an_index_that_cannot_be_written_is_an_error_and_not_an_empty_result(chat):
    chat.say(ANN, "我们的例会")
    (chat.group.folder / "search").write_bytes(b"")
    with pytest.raises(StorageError, match="search index"):
        found(chat, "例会")


def test_a_search_does_not_wait_out_a_build(chat, monkeypatch):
    monkeypatch.setattr(engine, "READER_WAIT_SECONDS", 0.01)
    chat.say(ANN, "我们的例会")
    with lock_at(chat.group.folder / "search.lock"), ThreadPoolExecutor() as pool, pytest.raises(BusyError):
        pool.submit(found, chat, "例会").result()


def test_searches_in_several_threads_agree(chat):
    chat.say(ANN, "我们的例会")
    chatter(chat, UNPOSTED)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: found(chat, "例会"), range(8))) == [["我们的例会"]] * 8
