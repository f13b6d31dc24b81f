"""A confidence, or the words behind a forgotten fact, reach no model and no other member."""

import pytest
from msgspec import structs

from nonebot_plugin_evidence.journal import screening
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.search.retrieval import Retrieval

from ..room import ADMIN, adding, text
from ..support import ANN, BOB, CAT, GROUP, OWNER

CONFIDENCE = "我最近抑郁症复发在吃药，可能会缺课，大家别外传"


def sent(endpoint):
    return "".join(call.user for call in endpoint.calls)


async def test_a_confidence_reaches_no_model_report_or_search(room, endpoint):
    confided = await room.say(ANN, CONFIDENCE)
    await room.say(BOB, [{"type": "reply", "data": {"id": str(confided["message_id"])}}, text("复发了记得按时吃药")])
    await room.say(CAT, "我对花生过敏")
    await room.say(OWNER, "通知：最近的课都改到周五")
    endpoint.then(adding("我对花生过敏"))
    shown = [await room.dream(), await room.ask(BOB, "/memory search 吃药 缺课")]
    endpoint.then({"text": "课改到周五", "refs": ["1"]})
    shown.append(await room.ask(BOB, "/ask 最近有什么通知"))
    assert "更新了 1 条" in shown[0] and "花生" in await room.ask(CAT, "/memory")
    assert "周五" in sent(endpoint)
    assert "吃药" not in "".join(shown) + sent(endpoint)


@pytest.mark.parametrize("command", ["/memory add 我有抑郁症", "/ask 我确诊了抑郁症，该找谁请假"])
async def test_a_confidence_in_a_command_is_refused_with_the_reason(room, endpoint, command):
    await room.say(OWNER, "请假找班长")
    assert "私密" in await room.ask(ANN, command)
    assert not endpoint.calls


async def test_a_later_request_takes_back_what_was_already_learnt(room, endpoint):
    said = await room.say(ANN, "我下个月要跳槽去杭州")
    endpoint.then(adding("我下个月要跳槽去杭州"))
    await room.dream()
    assert "跳槽" in await room.ask(ANN, "/memory")
    await room.say(ANN, "别外传啊", time=said["time"] + 30)
    assert "跳槽" not in await room.ask(ADMIN, "/memory search 杭州 跳槽") + await room.ask(ANN, "/memory")


def test_a_bare_request_covers_only_its_speakers_neighbouring_messages(chat):
    chat.say(ANN, "我周三有课来不了")
    start = chat.now + 600
    chat.say(ANN, "我爸妈在闹离婚", time=start)
    chat.say(BOB, "我喜欢喝乌龙茶", time=start + 5)
    chat.say(ANN, "别告诉别人", time=start + 10)
    chat.say(ANN, "[文件]", kind="file", file=Upload("离婚协议.docx"), time=start + 40)
    chat.group.files.catch_up()
    packet = chat.packet().text
    assert "有课来不了" in packet
    assert "乌龙茶" in packet
    assert "离婚" not in packet
    assert not list(chat.group.files.entries())


async def test_what_was_stored_before_screening_is_screened_once(chat, open_workspace, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(screening, "is_confidence", lambda _text: False)
        chat.say(ANN, "我有糖尿病")
        chat.say(ANN, "我对花生过敏")
        await chat.dream()
        assert Retrieval(chat.group, chat.now, Audience(is_admin=True)).search("糖尿病", 600)
    with chat.group.journal.locked() as state:
        chat.group.journal.save_state(structs.replace(state, screening=0))
    group = open_workspace().group(GROUP)
    assert [fact.text for fact in group.facts(THE_OPERATOR)] == ["我对花生过敏"]
    assert not Retrieval(group, chat.now, Audience(is_admin=True)).search("糖尿病", 600)


async def test_forgetting_a_fact_hides_its_words_and_their_repeats_but_keeps_other_facts(room, endpoint):
    await room.say(ANN, "我住在翠苑小区，我对花生过敏")
    await room.say(ANN, "我住在翠苑小区，我对花生过敏")
    endpoint.then(adding("我住在翠苑小区", "我对花生过敏"))
    await room.dream()
    assert "翠苑" in await room.ask(BOB, "/memory search 小区")
    await room.ask(ANN, "/memory forget 1")
    shown = [
        await room.ask(user, command) for user, command in [(BOB, "/memory search 小区"), (ADMIN, "/memory why 2")]
    ]
    assert "翠苑" not in "".join(shown)
    assert "花生" in shown[1]


async def test_an_admin_removing_anothers_fact_hides_no_message(room, endpoint):
    await room.say(ANN, "我住在翠苑小区")
    endpoint.then(adding("我住在翠苑小区"))
    await room.dream()
    await room.ask(ADMIN, "/memory forget 1")
    assert "翠苑" in await room.ask(BOB, "/memory search 小区")
