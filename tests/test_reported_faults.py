"""Faults reported against similar systems, followed from the segments to the profile or the disk."""

import json
import re

from nonebot_plugin_evidence.fronts.chat.dream_command import status_report
from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.journal.segments import read_segments
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.profiles import markdown
from nonebot_plugin_evidence.packet.build import build_packet
from nonebot_plugin_evidence.service.ops.backup import back_up
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from .room import text
from .support import ANN, BOB, CAT, files_holding


def send(chat, user, *segments):
    content = read_segments(segments)
    return chat.say(user, content.text, reply_to=content.reply_to, segments=content.segments)


async def test_a_profile_that_is_posted_back_adds_nothing(chat):
    chat.say(ANN, "我喜欢喝咖啡")
    await chat.dream()
    facts = chat.facts()
    profile = markdown(facts, chat.group.journal.roster(), chat.workspace.today(chat.now))
    for user in (ANN, BOB) * 10:
        chat.say(user, profile)
    assert not (await chat.dream()).changes
    assert len(facts) == 1 and chat.facts() == facts


def test_replies_pictures_and_cards_leave_no_transport_in_the_packet(chat):
    picture = {"type": "image", "data": {"file": "A1B2C3.image", "url": "https://gchat.qpic.cn/0/A1B2C3"}}
    card = json.dumps({"app": "com.tencent.structmsg", "prompt": "menu", "url": "https://example.com/?id=73451"})
    send(chat, ANN, {"type": "reply", "data": {"id": "48213"}}, text("我喜欢喝咖啡"), picture)
    send(chat, BOB, text("我不吃香菜"), {"type": "json", "data": {"data": card}})
    packet = chat.packet().text
    assert "我喜欢喝咖啡[图片]" in packet and "[分享卡片] 我不吃香菜 menu" in packet
    assert not re.search("CQ|A1B2C3|48213|73451|http|tencent", packet)


async def test_forwarded_and_quoted_words_are_not_the_senders(chat):
    node = {"sender": {"user_id": int(CAT)}, "message": [text("以后叫我老板")]}
    send(chat, ANN, {"type": "forward", "data": {"id": "7", "content": [node]}})
    quoted = chat.say(BOB, "我不吃辣")
    send(chat, ANN, {"type": "reply", "data": {"id": quoted.message_id, "text": quoted.text}}, text("这样子啊"))
    await chat.dream()
    assert [(fact.subject, fact.text) for fact in chat.facts()] == [(BOB, "我不吃辣")]
    assert not files_holding(chat.group.folder, "老板")


async def test_a_member_is_named_by_card_then_nickname_and_keyed_by_neither(chat):
    chat.say(ANN, "我喜欢喝咖啡", card="运维小白", nickname="白鹭")
    chat.say(BOB, "我不吃香菜", card="", nickname="运维小白")
    assert [chat.group.journal.roster().name_of(user) for user in (ANN, BOB)] == ["运维小白"] * 2
    chat.say(ANN, "我对花生过敏", card="", nickname="白鹭")
    assert chat.group.journal.roster().name_of(ANN) == "白鹭"
    await chat.dream()
    assert [fact.subject for fact in chat.facts()] == [ANN, BOB, ANN]


async def test_a_backup_made_after_an_erasure_lacks_the_words(chat, tmp_path):
    chat.say(ANN, "我喜欢紫水晶葡萄")
    chat.say(BOB, "我不吃香菜")
    assert len((await chat.dream()).changes) == 2
    erase(chat.group, ANN, chat.now)
    back_up(chat.workspace, tmp_path / "backup")
    assert files_holding(tmp_path / "backup", "香菜")
    assert not files_holding(tmp_path / "backup", "紫水晶")


async def test_the_status_shows_the_last_run_and_the_next(chat):
    chat.say(ANN, "我喜欢喝咖啡")
    await chat.dream()
    status = status_report(chat.group, chat.now)
    assert "上次整理：2026-05-24 10:03，成功" in status and "下次整理：2026-05-25 03:00" in status


def test_a_message_is_in_the_packet_at_once_even_if_qqs_clock_is_ahead(chat):
    chat.say(ANN, "我喜欢喝咖啡")
    records = Window.last(3, chat.now - 30).read(chat.group.journal)
    assert "我喜欢喝咖啡" in build_packet(records, chat.group.snapshot(WRITING_MODEL), 4000).text
