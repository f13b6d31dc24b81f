import errno
import json
import subprocess
import sys
import weakref
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw, structs

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.journal import shards
from nonebot_plugin_evidence.journal.journal import Journal
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Record, Upload
from nonebot_plugin_evidence.journal.replies import Replies
from nonebot_plugin_evidence.journal.segments import read_segments
from nonebot_plugin_evidence.journal.shards import Damage
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.journal.writer import Writer
from nonebot_plugin_evidence.language.names import Member

from ..support import ANN, BOB, BOT, Chat, at

NOON = at("2026-05-24 12:00")
OTHER_BOT = "900000002"


def said(text, message_id="", time=NOON, user=ANN, **fields):
    return Record(**{"kind": "message", "bot": BOT, **fields}, time=time, user=user, text=text, message_id=message_id)


def recall(message_id, time=NOON + 5, **fields):
    return said("", message_id, time, kind="recall", **fields)


def visible(chat):
    marks = chat.group.journal.marks()
    return [r.text for r in chat.records() if r.kind in ("message", "file", "self") and not marks.hides(r)]


def only_shard(chat):
    (path,) = chat.group.journal.shard_folder.iterdir()
    return path


def test_shards_roll_at_the_limit_and_are_read_in_order(open_workspace):
    chat = Chat(open_workspace(shard_bytes=600))
    texts = [f"第{number}条" for number in range(30)]
    chat.group.record([said(text, text) for text in texts[:20]])
    for text in texts[20:]:
        chat.group.record([said(text, text)])
    names = [shard.name for shard in chat.group.journal.shards()]
    assert names[:3] == ["2026-05-24.jsonl", "2026-05-24-001.jsonl", "2026-05-24-002.jsonl"]
    assert all(path.stat().st_size <= 600 for path in chat.group.journal.shard_folder.iterdir())
    assert [(r.seq, r.text) for r in chat.records()] == list(enumerate(texts, 1))


def test_a_day_is_the_journals_own_even_after_the_time_zone_is_changed(open_workspace):
    midnight = at("2026-05-25 00:00")
    Chat(open_workspace()).group.record([said("晚安", "1", midnight - 1), said("零点", "2", midnight)])
    moved = Chat(open_workspace(timezone="UTC")).group
    assert moved.record([said("零点", "2", midnight)]) == []
    assert [shard.day for shard in moved.journal.shards()] == ["2026-05-24", "2026-05-25"]
    assert [r.text for r in Window(midnight, midnight).read(moved.journal)] == ["零点"]


def test_a_late_record_for_an_old_day_is_among_the_arrivals(chat):
    for day in range(12):
        chat.group.record([said("早", str(day), NOON + day * 86_400)])
    chat.group.record([said("补录", "late", NOON + 1, origin="backfill")])
    assert [r.text for r in chat.group.journal.arrivals(12, 13)] == ["补录"]
    assert sorted(r.seq for r in chat.group.journal.arrivals(1, 12)) == list(range(2, 13))


@pytest.mark.parametrize("tail", [b'{"v":1,"text":"\xe4\xb8', b"\0" * 50, b"[1]\n", b"\xff\xfe\n"])
def test_a_torn_line_is_counted_and_spares_the_next_append(chat, tail):
    chat.say(ANN, "之前")
    with only_shard(chat).open("ab") as file:
        file.write(tail)
    chat.say(ANN, "之后")
    damage = Damage()
    assert [r.text for r in Window().read(chat.group.journal, damage)] == ["之前", "之后"]
    assert damage.lines == 1


def test_a_shard_saved_by_notepad_is_still_read(chat):
    chat.say(ANN, "一")
    chat.say(ANN, "二")
    path = only_shard(chat)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert visible(chat) == ["一", "二"]


def test_a_record_of_a_newer_format_is_refused_rather_than_skipped(chat):
    chat.say(ANN, "一")
    path = only_shard(chat)
    path.write_bytes(path.read_bytes().replace(b'"v":1', b'"v":2'))
    with pytest.raises(StorageError, match="Upgrade"):
        chat.records()


def test_a_journal_of_a_newer_format_is_not_written(chat):
    chat.say(ANN, "一")
    before = only_shard(chat).read_bytes()
    (chat.group.folder / "state.json").write_text('{"version": 2, "shape": "other"}', "utf-8")
    with pytest.raises(StorageError, match="Upgrade"):
        chat.say(ANN, "二")
    assert only_shard(chat).read_bytes() == before


def test_damaged_state_is_reported_and_is_rebuilt_once_deleted(chat):
    chat.recall(chat.say(ANN, "说错了"))
    (chat.group.folder / "state.json").write_bytes(b'{"vers')
    with pytest.raises(StorageError, match="Delete it"):
        chat.say(BOB, "二")
    for name in ("state.json", "members.json", "marks.jsonl"):
        (chat.group.folder / name).unlink()
    assert chat.group.journal.state().pause == "state"
    chat.group.journal.set_recording(True, chat.now)
    assert chat.say(BOB, "二").seq == 3
    assert visible(chat) == ["二"]
    assert chat.group.journal.roster().alias_of(BOB) == "用户B"


def test_a_write_that_fails_halfway_can_be_repeated(chat, monkeypatch):
    def fill_up(path, lines):
        content = b"\n".join(lines)
        path.write_bytes(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    batch = [said(f"第{number}条", str(number)) for number in range(5)]
    with monkeypatch.context() as patch:
        patch.setattr(shards, "append_lines", fill_up)
        with pytest.raises(StorageError, match="No space"):
            chat.group.record(batch)
    chat.group.record(batch)
    assert visible(chat) == [record.text for record in batch]


def test_a_scrubbed_record_stays_readable_and_is_not_delivered_again(chat):
    def scrub(record):
        return structs.replace(record, kind="recalled", text="", segments=Raw())

    chat.group.record([said("说错了", "1", segments=Raw(b"[]"))])
    chat.group.journal.rewrite(chat.group.journal.shards()[0], scrub)
    assert [record.kind for record in chat.records()] == ["recalled"]
    assert chat.group.record([said("说错了", "1"), said("说错了", "export-id", origin="import", bot="")]) == []


def test_colliding_ids_are_two_messages_and_a_recall_takes_the_authors_latest(chat):
    chat.group.record([said("旧", "7", NOON - 86_400), said("新", "7"), said("别人", "7", user=BOB), recall("7")])
    assert visible(chat) == ["旧", "别人"]


def test_a_recall_before_its_message_hides_it_but_not_a_later_one_with_that_id(chat):
    assert len(chat.group.record([recall("7"), recall("7")])) == 1
    chat.group.record([said("说错了", "7")])
    chat.group.record([said("下周的话", "7", NOON + 7 * 86_400)])
    assert visible(chat) == ["下周的话"]


def test_a_recall_under_the_second_accounts_id_finds_the_message_after_a_restart(open_workspace):
    Chat(open_workspace()).group.record([said("说错了", "1"), said("说错了", "91", bot=OTHER_BOT)])
    chat = Chat(open_workspace())
    assert len(chat.group.record([recall("91", bot=OTHER_BOT), recall("1")])) == 1
    assert visible(chat) == []


@pytest.mark.parametrize("order", [1, -1])
def test_an_uploads_two_reports_are_one_file_even_across_midnight(chat, order):
    midnight = at("2026-05-25 00:00")
    segment = said("[文件]", "5", midnight - 1, kind="file", file=Upload("周报.pdf", id="a"))
    notice = said("[文件]", "", midnight + 1, kind="file", file=Upload("周报.pdf", id="b"))
    for report in [segment, notice][::order]:
        chat.group.record([report])
    assert visible(chat) == ["[文件]"]
    chat.group.record([recall("5", midnight + 9)])
    assert visible(chat) == []


def test_an_upload_is_not_taken_for_a_picture_of_the_same_second(chat):
    chat.group.record([said("[图片]", "1"), said("[文件]", kind="file", file=Upload("周报.pdf", id="a"))])
    assert visible(chat) == ["[图片]", "[文件]"]


def test_with_recording_off_nothing_is_kept_but_a_recall_still_counts(chat):
    first = chat.say(ANN, "之前")
    chat.group.journal.set_recording(False, chat.now)
    chat.say(ANN, "关闭之后")
    chat.recall(first)
    assert [record.text for record in chat.records()] == ["之前"]
    assert visible(chat) == []


def test_erased_words_do_not_come_back_by_backfill(chat):
    chat.group.journal.add_marks([Mark("erase", NOON, user=ANN)])
    chat.group.record([said("旧", "1", origin="backfill"), said("新", "2", NOON + 1)])
    assert [record.text for record in chat.records()] == ["新"]


def test_aliases_run_past_z():
    assert [Member(number).alias for number in (1, 26, 27, 703)] == ["用户A", "用户Z", "用户AA", "用户AAA"]


def test_two_processes_write_each_message_once(chat):
    script = """
import sys
from pathlib import Path
from nonebot_plugin_evidence.journal.journal import Journal
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.writer import Writer
writer = Writer(Journal(Path(sys.argv[1]), "UTC"), 2000)
print(flush=True)
input()
for number in range(60):
    for text in (f"both {number}", f"{sys.argv[2]} {number}"):
        writer.append([Record(kind="message", time=1779588000 + number, user="1", text=text, message_id=text)])
"""
    command, pipes = [sys.executable, "-c", script, chat.group.folder], {"stdin": -1, "stdout": -1}
    with subprocess.Popen([*command, "a"], **pipes) as first, subprocess.Popen([*command, "b"], **pipes) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.write(b"\n")
            process.stdin.flush()
    assert sorted(visible(chat)) == sorted(f"{who} {number}" for who in ("a", "b", "both") for number in range(60))
    assert sorted(record.seq for record in chat.records()) == list(range(1, 181))


MESSAGES = st.lists(
    st.tuples(st.sampled_from([ANN, BOB]), st.sampled_from([0, 1, 86_400]), st.sampled_from(["+1", "好", "[图片]"])),
    max_size=8,
)
SOURCES = st.sampled_from([("live", BOT), ("live", OTHER_BOT), ("backfill", BOT), ("import", "")])


@given(MESSAGES, st.lists(st.tuples(SOURCES, st.booleans()), min_size=1, max_size=4), st.randoms())
def test_however_often_and_by_whatever_route_a_chat_arrives_it_is_stored_once(messages, deliveries, chance):
    with TemporaryDirectory() as folder:
        journal = Journal(Path(folder), "Asia/Shanghai")
        writer = Writer(journal, 512)
        for (origin, bot), restarts in deliveries:
            writer = Writer(journal, 512) if restarts else writer
            batch = [
                said(text, f"{bot}-{number}" if bot else "", NOON + offset, user, origin=origin, bot=bot)
                for number, (user, offset, text) in enumerate(messages)
            ]
            chance.shuffle(batch)
            writer.append(batch)
        records = list(Window().read(journal))
    assert Counter((r.user, r.time - NOON, r.text) for r in records if r.kind == "message") == Counter(messages)
    assert len({r.id for r in records}) == len({r.seq for r in records}) == len(records)


ANY_TEXT = st.text(st.characters() | st.sampled_from("\n\r\u2028\ud83d⟦⟧@"), max_size=20)
ANY_JSON = st.recursive(st.none() | st.floats() | st.integers() | ANY_TEXT, st.lists, max_leaves=4)


@given(ANY_TEXT, ANY_JSON)
def test_any_content_is_one_readable_line_and_cannot_pose_as_a_mention(text, extra):
    content = read_segments([{"type": "text", "data": {"text": text}}, {"type": "new", "data": {"x": extra}}])
    line = shards.line_of(said(content.text, segments=content.segments))
    (record,) = shards.parse(shards.lines_of(line))
    assert record.text == content.text
    assert "⟦" not in record.text
    assert [segment["type"] for segment in json.loads(bytes(record.segments))] == ["text", "new"]


def test_what_looks_up_replies_is_freed_without_a_collection(chat):
    """It holds a whole batch of an import, and the command line seldom collects."""
    first = chat.say(ANN, "在吗")
    replies = Replies(chat.group.journal)
    assert replies.find(first.id).text == "在吗"
    reference = weakref.ref(replies)
    del replies
    assert reference() is None
