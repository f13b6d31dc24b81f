"""Events go over a real WebSocket into a real bot, which also runs another plugin's handlers."""

import asyncio
import json
import re
import sys
import time

import pytest

from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID
from nonebot_plugin_evidence.journal.journal import Journal
from nonebot_plugin_evidence.journal.window import Window

from ..loopback import LOAD_PLUGIN, connected, running_bot
from ..support import ANN, BOT, GROUP, OWNER, SAMPLES, eventually, evidence, files_holding

NEIGHBOUR = """
from nonebot.adapters.onebot.v11 import Bot, GroupMessageEvent, MessageSegment

@nonebot.on_message(priority=5).handle()
async def neighbour(bot: Bot, event: GroupMessageEvent):
    text = event.get_plaintext()
    if text == "ping":
        await bot.send(event, "pong")
    elif text == "crash":
        raise RuntimeError("bad key sk-abcdefghijklmnopqrstuvwxyz123456")
    elif text == "picture":
        await bot.send(event, MessageSegment.image(b"pixels" * 1000))
    elif text == "whisper":
        await bot.send_private_msg(user_id=event.user_id, group_id=event.group_id, message="悄悄话")
        await bot.send(event, "done")
"""
IGNORED = None
EXPECTED = {
    "napcat": {
        "group_text": ("message", "以后默认给我简短结论，别写长段 [重要] A&B"),
        "group_reply_at_text": ("message", "⟦@810000001⟧ 收到，就这么定"),
        "group_at_bot_command": ("message", "⟦@900000001⟧ /dream"),
        "group_string_format_at_all": ("message", "@全体成员 周五 18:00 前交周报 [模板见群文件]\n迟交请说明"),
        "group_face_with_raw": ("message", "修好了[表情]"),
        "group_image_photo": ("message", "图片上传失败 timeout[图片]"),
        "group_image_sticker": ("message", "[表情]"),
        "group_market_face_as_image": ("message", "[表情]"),
        "group_file_segment": ("file", "部署方案.pdf"),
        "group_upload_same_file_other_id": ("echo", "部署方案.pdf"),
        "private_file_no_url": IGNORED,
        "private_temp_session_has_group_id": IGNORED,
        "group_forward_id_only": ("message", "[转发]"),
        "group_json_card": ("message", "[分享：日志分片实践]"),
        "group_markdown_official_bot": ("message", "今日天气 多云 18~25℃"),
        "group_record": ("message", "[语音]"),
        "group_video_url_is_local_path": ("message", "[视频]"),
        "group_dice": ("message", "[表情]"),
        "private_poke_segment": IGNORED,
        "group_empty_message": ("message", ""),
        "group_sender_without_role": ("message", "刚进群，明天我来看 CI"),
        "message_sent_group": ("self", "画像已更新：2 条变更"),
        "group_recall_by_author": ("recall", ""),
        "group_card": IGNORED,
        "essence_add": ("essence", "add"),
        "group_decrease_kick": ("leave", ""),
        "notify_poke": IGNORED,
        "emoji_like": IGNORED,
        "heartbeat": IGNORED,
    },
    "llonebot": {
        "group_at_with_name": ("message", "⟦@810000003⟧ 明天提醒检查部署状态"),
        "group_image_and_face": ("message", "[图片][表情]"),
        "group_mface": ("message", "[表情]"),
        "group_file_segment_empty_url": ("file", "预算.xlsx"),
        "group_upload_same_file_same_id": ("echo", "预算.xlsx"),
        "group_forward_resid": ("message", "[转发]"),
        "message_sent_group": ("self", "证据不足，本次未更新"),
        "group_recall_by_admin": ("recall", ""),
        "group_decrease_leave": ("leave", ""),
        "group_dismiss": IGNORED,
    },
    "lagrange": {
        "group_text_negative_id": ("message", "确认采用 NapCat / OneBot 路线"),
        "group_reply_unresolved_id_0": ("message", "⟦@810000001⟧ 这条还算数吗"),
        "group_image_file_is_url": ("message", "[图片]"),
        "group_file_segment_no_size": ("file", "接口说明.md"),
        "group_upload_with_url": ("echo", "接口说明.md"),
        "group_file_string_format_loses_fields": ("file", ""),
        "own_message_as_plain_message": ("self", "夜间整理完成"),
        "group_recall_with_tip": ("recall", ""),
        "group_decrease_kick_me_operator_0": IGNORED,
        "offline_file": IGNORED,
    },
    "go-cqhttp": {
        "group_string_text_image": ("message", "看这个 [报错], a&b[图片]"),
        "group_string_reply_double_at": ("message", "⟦@810000001⟧ ⟦@810000001⟧ 已重试，还是 502"),
        "group_anonymous": ("message", "匿名说一句，例会太长了"),
        "group_upload_with_url": ("file", "日志.zip"),
        "group_file_segment_array": ("echo", "日志.zip"),
        "group_xml_card": ("message", "[分享：虚构标题]"),
        "message_sent_group_string": ("self", "⟦@810000001⟧ 已记录"),
        "offline_file_no_id": IGNORED,
        "essence_delete_no_user_id": IGNORED,  # Its message was never marked.
        "friend_recall": IGNORED,
    },
}


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    variables = {"NICKNAME": '["小证"]', "EVIDENCE_BACKFILL_MESSAGES": "0"}
    with running_bot(tmp_path_factory.mktemp("capture"), variables, LOAD_PLUGIN + NEIGHBOUR) as running:
        yield running


@pytest.fixture
async def peer(bot):
    async with connected(bot) as connection:
        yield connection


def journal_of(bot, group):
    return Journal(bot.data / "groups" / str(group), "Asia/Shanghai")


def records_of(bot, group, *kinds):
    records = sorted(Window().read(journal_of(bot, group)), key=lambda record: record.seq)
    return [record for record in records if not kinds or record.kind in kinds]


async def recorded(bot, group, count, *kinds):
    await eventually(lambda: len(records_of(bot, group, *kinds)) >= count)
    return records_of(bot, group, *kinds)


async def settled(bot, peer, group):
    """The records, once a message sent after everything else is among them."""
    last = await peer.say(group, int(ANN), "最后一条")
    await eventually(lambda: any(r.message_id == str(last["message_id"]) for r in records_of(bot, group)))
    return [record for record in records_of(bot, group) if record.text != "最后一条"]


@pytest.mark.parametrize("gateway", EXPECTED)
async def test_every_sample_event_is_recorded_correctly_or_ignored(bot, peer, group_number, gateway):
    text = (SAMPLES / "onebot-events.jsonl").read_text("utf-8").replace(GROUP, str(group_number))
    # The samples' download links must not lead off this machine.
    text = re.sub(r"https?://[^/\"]+(?=/ftn_handler)", f"http://127.0.0.1:{bot.port}", text)
    samples = [sample for sample in map(json.loads, text.splitlines()) if sample["impl"] == gateway]
    assert [sample["case"] for sample in samples] == list(EXPECTED[gateway])
    wanted = []
    for sample in samples:
        event = sample["event"]
        await peer.emit(event)
        if expected := EXPECTED[gateway][sample["case"]]:
            wanted.append((*expected, str(event["user_id"])))
        if "CQ:reply" in event.get("raw_message", "") or event.get("post_type") == "notice" or "file" in sample["case"]:
            await eventually(lambda: len(of_samples(records_of(bot, group_number))) >= len(wanted))
    records = of_samples(await settled(bot, peer, group_number))
    assert sorted((r.kind, r.file.name if r.file else r.text, r.user) for r in records) == sorted(wanted)
    by_id = {record.id: record for record in records}
    for notice in (record for record in records if record.kind in ("recall", "essence")):
        assert by_id[notice.target].message_id == notice.message_id
    assert [record.text for record in records if record.command] == ["⟦@900000001⟧ /dream"] * (gateway == "napcat")
    assert not list(bot.data.glob("groups/private*"))


def of_samples(records):
    """Without the bot's answers to the samples' command, which carry today's date."""
    return [record for record in records if abs(record.time - 1779588500) < 500]


async def test_a_record_keeps_the_sender_the_route_and_the_message_as_it_was_typed(bot, peer, group_number):
    sender = {"user_id": int(OWNER), "nickname": "青柠", "card": "青柠-运维", "role": "owner"}
    event = await peer.say(group_number, int(OWNER), "小证据在这里", sender=sender)
    (record,) = await recorded(bot, group_number, 1)
    assert (record.text, record.card, record.nickname, record.role) == ("小证据在这里", "青柠-运维", "青柠", "owner")
    assert (record.time, record.message_id) == (event["time"], str(event["message_id"]))
    assert (record.v, record.seq, record.bot, record.origin, record.to_me) == (1, 1, BOT, "live", True)
    assert json.loads(bytes(record.segments)) == event["message"]


async def test_an_event_that_fails_validation_or_is_timed_in_milliseconds_is_recorded(bot, peer, group_number):
    now = int(time.time())
    event = peer.message(group_number, int(ANN), "没有字体", time=now * 1000)
    del event["font"]
    await peer.emit(event)
    assert [(r.text, r.time) for r in await recorded(bot, group_number, 1)] == [("没有字体", now)]


async def test_two_accounts_record_once_and_answer_once(bot, peer, group_number):
    async with connected(bot, BOT_ID + 1) as second:
        now = int(time.time())
        for text in ("+1", "+1", "/dream status"):
            for account in (peer, second):
                await account.say(group_number, int(OWNER), text, role="owner", time=now)
        (answer,) = await recorded(bot, group_number, 1, "self")
        other = second if answer.bot == BOT else peer
        await other.say(group_number, int(answer.bot), answer.text)
        await recorded(bot, group_number, 4, "echo")
        records = await settled(bot, peer, group_number)
        assert peer.sent.qsize() + second.sent.qsize() == 1
    assert [r.text for r in records if r.kind != "echo"] == ["+1", "+1", "/dream status", answer.text]


async def test_the_bots_own_message_is_recorded_once_though_the_gateway_reports_it_too(bot, peer, group_number):
    await peer.say(group_number, int(ANN), "ping")
    sent = await asyncio.wait_for(peer.sent.get(), 30)
    report = {"post_type": "message_sent", "message_id": sent["message_id"], "time": int(time.time()) - 3}
    await peer.say(group_number, BOT_ID, "pong", **report)
    records = await settled(bot, peer, group_number)
    assert [(r.kind, r.user, r.text) for r in records] == [("message", ANN, "ping"), ("self", BOT, "pong")]


async def test_a_sent_picture_is_recorded_without_its_bytes(bot, peer, group_number):
    await peer.say(group_number, int(ANN), "picture")
    (record,) = await recorded(bot, group_number, 1, "self")
    assert record.text == "[图片]"
    assert len(record.segments) < 200


async def test_a_private_message_sent_through_a_group_stays_out_of_its_journal(bot, peer, group_number):
    await peer.say(group_number, int(ANN), "whisper")
    assert [record.text for record in await recorded(bot, group_number, 1, "self")] == ["done"]


async def test_a_failed_send_is_an_error_and_not_a_message(bot, peer, group_number):
    peer.handlers["send_msg"] = lambda params: {}["risk control"]
    await peer.say(group_number, int(ANN), "ping")
    errors = await recorded(bot, group_number, 2, "error")
    assert sorted(record.error.partition(":")[0] for record in errors) == ["handler ActionFailed", "send ActionFailed"]
    assert records_of(bot, group_number, "self") == []


async def test_another_plugins_failure_is_recorded_without_its_secret(bot, peer, group_number):
    event = await peer.say(group_number, int(ANN), "crash")
    (record,) = await recorded(bot, group_number, 1, "error")
    assert "RuntimeError: bad key" in record.error
    assert record.message_id == str(event["message_id"])
    assert files_holding(bot.data, "abcdefghijklmnop") == []


async def test_a_recall_that_overtakes_its_message_still_hides_it(bot, peer, group_number):
    event = peer.message(group_number, int(ANN), "发错群了")
    names = {name: event[name] for name in ("time", "group_id", "user_id", "message_id")}
    await peer.emit({"post_type": "notice", "notice_type": "group_recall", "operator_id": int(ANN), **names})
    await recorded(bot, group_number, 1)
    await peer.emit(event)
    (record,) = await recorded(bot, group_number, 1, "message")
    assert journal_of(bot, group_number).marks().hides(record)


async def test_bad_events_are_reported_and_cost_nothing_else(bot, peer, group_number):
    notice = {"post_type": "notice", "time": int(time.time()), "group_id": group_number, "user_id": int(ANN)}
    await peer.emit({**notice, "notice_type": "group_upload", "file": None})
    await peer.emit({**notice, "notice_type": "group_recall"})
    await peer.emit({**peer.message(group_number, int(ANN), "越界"), "group_id": "../x"})
    odd = [{"type": "text", "data": {"text": "半个\ud83d"}}, {"type": "new", "data": {"size": float("nan")}}]
    await peer.say(group_number, int(ANN), odd)
    await peer.say(group_number, int(ANN), "ping")
    assert await peer.reply() == "pong"
    records = await settled(bot, peer, group_number)
    assert sorted(r.text for r in records if r.kind == "message") == ["ping", "半个?[其他消息]"]
    assert sorted(r.error for r in records if r.error.startswith("parse")) == [
        "parse: AttributeError",
        "parse: ValueError",
    ]
    assert f"An event of group {group_number} could not be read" in bot.log.read_text("utf-8")
    assert not (bot.data / "x").exists()


async def test_an_unwritable_journal_is_reported_spares_other_plugins_and_recovers(bot, peer, group_number):
    obstacle = bot.data / "groups" / str(group_number) / "state.json.tmp"
    obstacle.mkdir(parents=True)
    await peer.say(group_number, int(ANN), "ping")
    assert await peer.reply() == "pong"
    await eventually(lambda: f"Group {group_number} is held in memory" in bot.log.read_text("utf-8"))
    obstacle.rmdir()
    assert [record.text for record in await recorded(bot, group_number, 2)] == ["ping", "pong"]


async def test_an_import_beside_the_bot_loses_and_repeats_nothing(bot, peer, group_number):
    export = SAMPLES / "exports" / "chatlab.json"
    importing = asyncio.create_task(
        asyncio.to_thread(evidence, bot.data.parent, "import", export, "--group", group_number, "--yes")
    )
    count = 0
    while not importing.done():
        count += 1
        await peer.say(group_number, int(ANN), f"第{count}条")
        await asyncio.wait([importing], timeout=0.05)
    assert "4 added" in importing.result().stdout
    await peer.say(group_number, int(OWNER), "以后默认给我简短结论", time=1779588017)
    records = await settled(bot, peer, group_number)
    assert len({record.seq for record in records}) == len(records)
    assert len([record for record in records if record.kind != "echo"]) == count + 4


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that asks a child process to stop")
async def test_shutdown_writes_what_is_still_queued(tmp_path):
    never_flush = "\nimport nonebot_plugin_evidence.service.recorder as recorder\nrecorder.FLUSH_SECONDS = 3600"
    with running_bot(tmp_path, {"EVIDENCE_PRIVATE_CHATS": "true"}, LOAD_PLUGIN + never_flush + NEIGHBOUR) as bot:
        async with connected(bot) as peer:
            await peer.say(int(GROUP), int(ANN), "私下说", message_type="private")
            for number in range(50):
                await peer.say(int(GROUP), int(ANN), f"第{number}条")
            await peer.say(int(GROUP), int(ANN), "ping")
            await peer.reply()
    assert len(records_of(bot, GROUP, "message")) == 51
    assert [record.text for record in records_of(bot, f"private-{ANN}")] == ["私下说"]
