import asyncio

import pytest

from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.service import recorder as recording
from nonebot_plugin_evidence.service.recorder import Recorder

from ..support import ANN, GROUP, Chat


@pytest.fixture
def recorder(chat):
    return Recorder(chat.workspace, lambda: chat.now, lambda group, records: None)


def add(recorder, *records, group=GROUP):
    for record in records:
        recorder.add(group, lambda record=record: record)


def block(group):
    group.folder.parent.mkdir(parents=True, exist_ok=True)
    group.folder.write_bytes(b"")


async def test_a_record_that_cannot_be_written_holds_up_no_other(chat, recorder):
    add(recorder, chat.message(ANN, "一"), chat.message(ANN, "\ud83d"), chat.message(ANN, "三"))
    await recorder.flush()
    assert sorted(r.text or r.error for r in chat.records()) == ["parse: UnicodeEncodeError", "一", "三"]
    assert not recorder.troubles


async def test_one_failing_journal_leaves_the_others_alone(chat, recorder):
    other = Chat(chat.workspace, "700000002")
    block(chat.group)
    add(recorder, chat.message(ANN, "等着"))
    add(recorder, other.message(ANN, "照常"), group=other.group.id)
    await recorder.flush()
    assert [record.text for record in other.records()] == ["照常"]
    assert list(recorder.troubles) == [GROUP]
    assert recorder.waiting(GROUP) == 1


async def test_past_the_memory_limit_losses_are_counted_and_recalls_are_kept(chat, recorder, monkeypatch):
    monkeypatch.setattr(recording, "MAX_WAITING", 2)
    block(chat.group)
    first = chat.message(ANN, "一")
    add(recorder, first)
    await recorder.flush()
    add(recorder, *(chat.message(ANN, text) for text in "二三四"))
    add(recorder, Record(kind="recall", time=chat.now, user=ANN, message_id=first.message_id))
    await recorder.flush()
    assert recorder.troubles[GROUP].lost == 2
    chat.group.folder.unlink()
    await recorder.close()
    assert [r.text or r.error or r.kind for r in chat.records()] == [
        "一",
        "二",
        "recall",
        "journal full: 2 records lost",
    ]
    assert chat.group.journal.marks().hides(first)


async def test_what_shutdown_could_not_write_is_reported(chat, recorder, caplog):
    block(chat.group)
    add(recorder, chat.message(ANN, "一"))
    await recorder.close()
    assert f"1 records of group {GROUP} are lost" in caplog.text


async def test_a_held_lock_does_not_stall_the_event_loop(chat, recorder):
    add(recorder, chat.message(ANN, "一"))
    with chat.group.journal.locked():
        flushing = asyncio.create_task(recorder.flush())
        assert not (await asyncio.wait([flushing], timeout=0.05))[0]
    await flushing
    assert [record.text for record in chat.records()] == ["一"]
