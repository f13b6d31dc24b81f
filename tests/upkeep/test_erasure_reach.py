"""An erasure takes what showed or named its member, wherever that is, and leaves the rest as it was."""

import asyncio
import sqlite3
import struct
from contextlib import closing

import pytest
import sqlalchemy as sa
from msgspec import Raw, json

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.forwards import authors_key
from nonebot_plugin_evidence.journal.readings import reading_of
from nonebot_plugin_evidence.journal.roster import ERASED_NAME, Roster
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.language.names import Member
from nonebot_plugin_evidence.search import topic_index
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.search.passage_index import PassageIndex
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.search.words import hashed
from nonebot_plugin_evidence.service.upkeep.derived import Names, Shards
from nonebot_plugin_evidence.service.upkeep.erasure import erase, scrub

from ..ask.support import APART, found, search, upload
from ..room import Pause
from ..search.test_index import index_all
from ..support import ANN, BOB, CAT, OWNER, files_holding

HERS, HIS = "决定了，团建去紫水晶农场", "决定了，例会改到周四晚上"


def summarise(chat, record, text):
    span = {"first": record.time, "last": record.time, "participants": (record.user,), "records": (record.id,)}
    period = topic_index.Period(
        made_at=chat.now,
        covered={record.id},
        shown={record.id: record.user},
        erasures=topic_index.erasures_in(chat.group.journal.marks()),
        topics=[topic_index.Topic(title="话题", text=text, **span)],
    )
    topic_index.save(chat.group, period)
    return period


def topics(chat):
    return [topic.text for topic in topic_index.topics_between(chat.group)]


def statements(chat):
    run = []
    sa.event.listen(chat.workspace.database._engine, "before_cursor_execute", lambda *call: run.append(call[2]))
    return run


def holds(folder, content):
    return any(content in path.read_bytes() for path in folder.iterdir())


def hash_of(term):
    return struct.pack("<I", hashed(term))


def test_erasing_a_spammer_leaves_what_holds_nothing_of_theirs(chat, monkeypatch):
    summarise(chat, chat.say(BOB, HIS), "例会改期")
    upload(chat, BOB, "须知.txt", "报销要先填表")
    (old_shard,) = chat.group.journal.shard_folder.iterdir()
    chat.now += APART
    summarise(chat, chat.say(ANN, "加群领红包"), "有人发广告")
    for naming in (mention(ANN), "白鹭", ANN):
        summarise(chat, chat.say(BOB, f"把他踢了 {len(naming)}"), f"{naming}被踢了")
    assert found(chat, "报销") and index_all(chat) and len(topics(chat)) == 5
    before, run = old_shard.stat(), statements(chat)
    monkeypatch.setattr(Index, "_remove", None)
    erase(chat.group, ANN, chat.now)
    assert topics(chat) == ["例会改期"] and "VACUUM" not in run
    assert (old_shard.stat().st_ino, old_shard.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert PassageIndex(chat.group.files).find({"报销": 1}, 0).passages
    assert files_holding(chat.group.folder / "search", HIS) and not files_holding(chat.workspace.folder, "红包")


def test_a_summary_that_was_being_written_during_an_erasure_is_not_kept(chat):
    chat.say(ANN, "大家好")
    period = summarise(chat, chat.say(BOB, "白鹭来了"), "白鹭来了")
    erase(chat.group, ANN, chat.now)
    topic_index.save(chat.group, period)
    assert topics(chat) == []


@pytest.mark.parametrize("is_indexed", [False, True])
def test_old_mentions_lead_neither_to_the_number_nor_to_a_new_card(chat, is_indexed):
    chat.say(ANN, "大家好")
    at = Raw(json.encode([{"type": "at", "data": {"qq": ANN, "name": "白鹭"}}]))
    chat.say(BOB, f"{mention(ANN)} 器材在你那", segments=at)
    for text in ("@白鹭 器材记得还", f"器材找 {ANN}"):
        chat.say(CAT, text)
    chat.store("group", f"器材由{mention(ANN)}保管", author=BOB)
    assert index_all(chat) if is_indexed else found(chat, "器材")
    erase(chat.group, ANN, chat.now)
    chat.say(BOB, f"{mention(ANN)} 器材导入的旧话", time=chat.now - 5, origin="import")
    chat.say(BOB, f"{mention(ANN)} 器材还在吗")
    assert not found(chat, ANN) and not Retrieval(chat.group, chat.now, THE_OPERATOR).holding(ANN, 10)
    assert not files_holding(chat.group.journal.shard_folder, ANN) and not files_holding(chat.group.folder, "白鹭")
    chat.say(ANN, "我回来了", card="夜莺")
    chat.say(BOB, f"{mention(ANN)} 欢迎", time=chat.now + APART)
    shown = [hit.shown for hit in search(chat, "器材") if "器材" in hit.shown]
    assert len(shown) == 6 and all(ERASED_NAME in line for line in shown)
    assert [hit.shown for hit in search(chat, "欢迎")] == ["夜莺 欢迎"]


def test_mentions_that_an_earlier_release_left_go_at_the_next_scrub(chat, monkeypatch):
    chat.say(ANN, "大家好")
    chat.say(BOB, f"{mention(ANN)} 器材在你那")
    chat.store("group", f"器材由{mention(ANN)}保管", author=BOB)
    with monkeypatch.context() as patch:
        patch.setattr(Roster, "without", lambda _self, text, _erased: text)
        patch.setattr(Names, "name", "names")
        patch.setattr(Shards, "name", "journal")
        erase(chat.group, ANN, chat.now)
    chat.say(ANN, "我回来了", card="夜莺")
    chat.say(BOB, f"{mention(ANN)} 欢迎")
    scrub(chat.group, chat.now)
    lines = map(chat.group.journal.roster().as_said, [*(record.text for record in chat.records()), *chat.texts()])
    assert list(lines) == [f"{ERASED_NAME} 器材在你那", "我回来了", "夜莺 欢迎", f"器材由{ERASED_NAME}保管"]


def forward(chat, has_authors=True):
    chat.say(ANN, HERS + "！", time=chat.now - 30 * APART)
    message = chat.say(OWNER, "[转发]", time=chat.now + 30 * APART)
    authors = (authors_key([ANN]), authors_key([BOB])) if has_authors else ()
    chat.group.record([reading := reading_of(message, "forward", f"{HERS}\n{HIS}", authors)])
    return reading


def learning(call):
    """Both from the forward."""
    return {"changes": [call.change(HIS, words, quote=words, subject="群", kind="决策") for words in (HERS, HIS)]}


@pytest.mark.parametrize("has_authors", [True, False])
async def test_forwarded_words_go_with_what_rested_on_them(model_chat, endpoint, has_authors):
    chat, reading = model_chat, forward(model_chat, has_authors)
    endpoint.then(learning)
    await chat.dream()
    summarise(chat, reading, "去紫水晶农场团建")
    assert len(chat.texts()) == 2 and index_all(chat)
    erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, "紫水晶") and not holds(
        chat.group.folder / "search", hash_of("水晶")
    )
    assert chat.group.journal.find(reading.id).text == HIS and topics(chat) == []
    assert [HIS in text for text in chat.texts()] == [True] and f"[转发内容] {HIS}" in found(chat, "例会")


async def test_a_run_in_flight_does_not_bring_forwarded_words_back(model_chat, endpoint):
    forward(model_chat)
    endpoint.then(pause := Pause(learning))
    run = asyncio.create_task(model_chat.dream())
    async with pause:
        erase(model_chat.group, ANN, model_chat.now)
    await run
    assert not files_holding(model_chat.workspace.folder, "紫水晶")


def test_a_recall_leaves_no_hash_speaker_or_time_in_the_indexes(chat, monkeypatch):
    chat.say(BOB, HIS)
    upload(chat, BOB, "须知.txt", "报销要先填表")
    said, sent = chat.say(ANN, "门禁暗号"), upload(chat, ANN, "a.txt", "暗格里有紫水晶")
    assert index_all(chat) and found(chat, "紫水晶")
    times = [struct.pack(order, said.time) for order in ("<I", ">I")]
    traces = {"search": [hash_of("门禁"), hash_of(ANN), ANN.encode(), *times], "passages": [hash_of("水晶")]}
    assert all(holds(chat.group.folder / name, trace) for name in traces for trace in traces[name])
    monkeypatch.setattr(Index, "_remove", None)
    chat.recall(said)
    chat.recall(sent)
    scrub(chat.group, chat.now)
    assert not any(holds(chat.group.folder / name, trace) for name in traces for trace in traces[name])
    assert holds(chat.group.folder / "search", hash_of("例会")) and holds(
        chat.group.folder / "passages", hash_of("报销")
    )


def test_a_stray_copy_in_the_database_is_noticed_and_removed(chat):
    chat.say(ANN, "大家好")
    chat.store(ANN, "喜欢紫水晶")
    chat.store(BOB, "不吃香菜")
    chat.workspace.database.purge()
    chat.workspace.close()
    file = chat.workspace.folder / "memory.db"
    content, stray = bytearray(file.read_bytes()), f"{chat.group.id}{ANN}喜欢紫水晶".encode()
    free = content.index("不吃香菜".encode()) // 4096 * 4096 + 200
    content[free : free + len(stray)] = stray
    file.write_bytes(content)
    erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, "紫水晶") and chat.texts() == ["不吃香菜"]


def test_an_index_of_the_last_release_is_replaced_by_an_erasure_too(chat):
    chat.say(ANN, HERS)
    chat.say(BOB, HIS)
    for name in ("search", "passages"):
        (chat.group.folder / name).mkdir()
        (chat.group.folder / name / "meta.json").write_text(HERS, "utf-8")
    with closing(sqlite3.connect(chat.group.folder / "search" / "messages.db")) as old:
        old.execute("CREATE TABLE messages (text)")
    erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, "紫水晶") and found(chat, "例会") == [HIS]


def test_the_members_are_gone_through_once_however_many_ats_a_text_has():
    class Counting(dict):
        passes = 0

        def items(self):
            self.passes += 1
            return super().items()

    members = Counting({str(10_000 + n): Member(n, names=(f"成员{n}",)) for n in range(2000)})
    assert Roster(members).link_typed("@" * 4400 + "成员12 @成员123x") == "@" * 4399 + f"{mention('10012')} @成员123x"
    assert members.passes == 1


def test_a_forward_from_0_2_0_loses_a_password_that_the_erased_member_gave(chat):
    chat.say(BOB, "办公室wifi密码多少啊")
    chat.say(ANN, "lab88886666")
    message = chat.say(OWNER, "[转发]", time=chat.now + 30 * APART)
    chat.group.record([reading_of(message, "forward", f"lab88886666\n{HIS}", ())])
    erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, "lab88886666")


def test_cutting_a_forward_keeps_the_password_in_another_members_line(chat):
    chat.say(BOB, "办公室wifi密码多少啊")
    message = chat.say(OWNER, "[转发]")
    authors = (authors_key([ANN]), authors_key([CAT]))
    chat.group.record([reading := reading_of(message, "forward", "好的\nlab88886666", authors)])
    erase(chat.group, ANN, chat.now)
    assert chat.group.journal.find(reading.id).text == "[密码]"
    assert chat.group.journal.find(reading.id, verbatim=True).text == "lab88886666"
