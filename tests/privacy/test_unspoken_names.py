"""Names that no stored message of their owner gives: a silent member's, and an erased one's."""

import pytest

from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.journal.marks import EVERYONE, Mark
from nonebot_plugin_evidence.journal.member_list import GroupMember, note_member_list
from nonebot_plugin_evidence.language.hidden_names import name_key
from nonebot_plugin_evidence.language.masking import Masker
from nonebot_plugin_evidence.language.names import Member
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..gateways import NapCat
from ..support import ANN, BOB, CAT, GROUP, OWNER, eventually, files_holding


def listing(chat, names):
    note_member_list(chat.group.journal, [GroupMember(user, "member", *own) for user, own in names.items()], chat.now)


def masked(chat, text):
    """As another process would."""
    journal = Workspace(chat.workspace.settings, chat.workspace.folder).group(GROUP).journal
    return Masker(journal.roster().members, GROUP).mask(text)


def test_a_silent_member_gets_an_alias_and_nobody_else_changes(chat):
    chat.say(OWNER, "以后班费交给欧阳明珠")
    chat.say(ANN, "我周三有课来不了")
    listing(chat, {CAT: ["二班欧阳明珠", "Pearl"], ANN: ["旧名片"], OWNER: []})
    assert "以后班费交给〈用户C〉" in chat.packet().text
    assert masked(chat, "青柠、白鹭、旧名片和 pearl") == "〈用户A〉、〈用户B〉、〈用户B〉和 〈用户C〉"
    assert chat.group.journal.roster().name_of(ANN) == "白鹭"
    assert "班费" in Retrieval(chat.group, chat.now, WRITING_MODEL).search("欧阳明珠", 1000)[0].text
    chat.say(CAT, "收到")
    assert masked(chat, "欧阳明珠") == "〈用户C〉"


def test_nothing_is_noted_of_a_group_that_is_off(chat):
    chat.group.journal.set_recording(False, chat.now)
    listing(chat, {CAT: ["欧阳明珠"]})
    assert not files_holding(chat.workspace.folder, CAT)


@pytest.mark.parametrize(("whom", "opt_out"), [(BOB, True), (BOB, False), (EVERYONE, False)])
def test_an_erased_name_stays_hidden_and_off_the_disk(chat, whom, opt_out):
    chat.say(BOB, "大家好", card="器材部何青川", nickname="Kestrel")
    erase(chat.group, whom, chat.now + 1, opt_out=opt_out)
    assert masked(chat, "器材由何青川保管，找青川或 kestrel") == "器材由〈某成员〉保管，找〈某成员〉或 〈某成员〉"
    for _ in range(2):
        listing(chat, {BOB: ["何青川", "陆望舒"]})
    assert masked(chat, "陆望舒说 kestrels 是鸟") == "〈某成员〉说 kestrels 是鸟"
    assert chat.group.journal.roster().is_erased(BOB)
    assert not any(files_holding(chat.workspace.folder, name) for name in ("青川", "estrel", "望舒"))


def test_one_who_opted_out_before_speaking_is_hidden_too(chat):
    chat.say(ANN, "早")
    erase(chat.group, CAT, chat.now + 1, opt_out=True)
    listing(chat, {CAT: ["欧阳明珠"]})
    assert masked(chat, "交给欧阳明珠") == "交给〈某成员〉"
    assert not files_holding(chat.workspace.folder, "明珠")


def test_the_name_keys_of_an_earlier_release_serve(chat):
    chat.say(ANN, "早")
    journal = chat.group.journal
    journal.add_marks([Mark("erase", chat.now, user=user) for user in (BOB, *map(name_key, ("何青川", "咖啡")))])
    with journal.locked():
        journal.live_roster().members[BOB] = Member(2, was_erased=True)
        journal.save_roster()
    assert masked(chat, "器材由何青川保管，他爱喝咖啡") == "器材由〈某成员〉保管，他爱喝咖啡"


async def test_the_bot_fetches_the_list_once(bot, group, group_number):
    gateway, calls = NapCat(), []
    listed = [{"user_id": int(CAT), "card": "欧阳明珠", "nickname": ""}, {"user_id": None}, "?"]
    async with gateway.connected(bot) as peer:
        peer.handlers["get_group_member_list"] = lambda params: calls.append(params) or listed
        await gateway.say(group_number, OWNER, "以后班费交给欧阳明珠")
        await eventually(lambda: group.journal.exists and CAT in group.journal.roster().members)
        await gateway.say(group_number, OWNER, "/dream")
        await peer.reply()
        await peer.reply()
    assert calls == [{"group_id": group_number, "no_cache": False}]
    assert "明珠" not in Masker(group.journal.roster().members, group.id).mask("交给欧阳明珠")
