"""What was recalled or erased leaves nothing behind."""

import shutil
import time

import pytest

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.memory.facts import GROUP
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import AS_OPERATOR
from nonebot_plugin_evidence.service.upkeep import erasure

from ..gateways import GATEWAYS
from ..room import ADMIN, adding, at_sign, text
from ..support import ANN, BOB, NAMES, OWNER, add_fact, eventually, evidence, files_holding


async def test_recalled_words_leave_the_bots_replies_and_the_commands_that_repeat_them(room, group):
    said = await room.say(ANN, "备用钥匙藏在消防栓后面")
    assert "消防栓" in await room.ask(BOB, "/memory search 藏在消防栓")
    await room.recall(said)
    await room.ask(BOB, "/memory search 毫不相干的问题")
    erasure.scrub(group, int(time.time()))
    assert not files_holding(group.folder, "消防栓")
    assert files_holding(group.folder, "毫不相干的问题")


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_a_recall_made_while_the_bot_was_away_is_honoured(bot, group, kind):
    gateway, number = kind(), int(group.id)
    async with gateway.connected(bot):
        regretted = await gateway.say(number, ANN, "备用钥匙藏在消防栓后面", 700)
        await gateway.say(number, ANN, "会议室的钥匙在前台", 640)
        await eventually(lambda: files_holding(group.folder, "前台"))
    regretted.recalled = True
    async with gateway.connected(bot) as peer:
        await gateway.say(number, BOB, "回来了吗")
        await eventually(lambda: group.journal.marks().recalled)
        await gateway.say(number, BOB, "/memory search 钥匙")
        found = await peer.reply()
    assert "前台" in found
    assert "消防栓" not in found


async def test_an_erased_member_leaves_neither_number_nor_card_in_what_is_shown(bot, room, group, endpoint):
    card = NAMES[ANN]
    await room.say(ANN, "我来了大家好")
    await room.say(OWNER, [{"type": "at", "data": {"qq": ANN, "name": card}}, text(" 记得周五前交报告")])
    await room.say(BOB, f"报告的事问 @{card} ，她的号是{ANN}")
    endpoint.then(lambda call: [call.change("记得周五前交报告", "〈用户A〉周五前交报告", subject="群", kind="待办")])
    assert card in await room.dream()
    add_fact(group, AS_OPERATOR, GROUP, f"待办 @{card} 去订会议室", int(time.time()))
    await room.ask(ANN, "/memory forget me")
    await room.ask(ANN, "/memory forget me confirm")
    commands = ["/memory todo", "/memory why 1", "/memory search 报告", [text("/memory "), at_sign(ANN)]]
    shown = [await room.ask(ADMIN, command) for command in commands]
    shown += [evidence(bot.data.parent, *command, "--group", group.id).stdout for command in (["export"], ["why", 1])]
    assert shown[0].count("已清除的成员") == 2
    assert all("已清除的成员" in page and ANN not in page and card not in page for page in shown)
    assert not files_holding(group.folder, card)


@pytest.mark.parametrize(
    ("corrected", "left"), [("例会统一改到周四晚上八点", []), ("暑假不安排任何活动", ["暑假不安排任何活动"])]
)
async def test_an_erased_members_sentence_goes_even_after_an_edit(room, group, endpoint, corrected, left):
    await room.say(OWNER, "例会统一改到周三晚上八点")
    endpoint.then(adding("例会统一改到周三晚上八点", subject="群", kind="背景"))
    await room.dream()
    edits.correct(group, AS_OPERATOR, 1, corrected, int(time.time()))
    await room.ask(OWNER, "/memory forget me")
    await room.ask(OWNER, "/memory forget me confirm")
    assert [fact.text for fact in group.facts(THE_OPERATOR)] == left


async def test_an_open_original_holds_up_nothing_else_and_is_retried(chat, monkeypatch):
    chat.say(ANN, "我对花生过敏")
    chat.say(ANN, "[文件]", kind="file", file=Upload("体检单.txt"))
    await chat.dream()
    shelf = chat.group.files
    (entry,) = shelf.catch_up()
    shelf.begin(entry)
    (shelf.download_folder(entry) / "a.txt").write_text("原件内容", "utf-8")
    folder = shelf.finish(entry, "empty", shelf.download_folder(entry), "a" * 64)
    remove = shutil.rmtree

    def as_on_windows(path, **options):
        if path == folder:
            raise PermissionError(13, "in use", str(path))
        remove(path, **options)

    with monkeypatch.context() as while_open:
        while_open.setattr(shutil, "rmtree", as_on_windows)
        with pytest.raises(StorageError, match="in use"):
            erasure.erase(chat.group, ANN, chat.now)
        assert chat.facts() == []
    assert not files_holding(chat.workspace.folder, "花生") + files_holding(chat.workspace.folder, "体检单")
    erasure.scrub(chat.group, chat.now)
    assert not files_holding(chat.workspace.folder, "原件内容")
