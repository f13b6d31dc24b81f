"""Cards, and the text that is read from voice, pictures and forwards."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.answers.recap.contents import compose
from nonebot_plugin_evidence.journal.audience import ANYONE, Audience
from nonebot_plugin_evidence.journal.cards import CARD_TYPES
from nonebot_plugin_evidence.journal.readings import medium_of, reading_of, words_in
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.segments import read_segments
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.view import describe
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service.upkeep.erasure import erase, scrub

from ..support import ANN, BOB, OWNER, files_holding

NOTICE = "实验室安全考试的通知：请各位同学于6月3日前完成线上答题"


def card(app, prompt, **meta):
    body = json.dumps({"app": app, "prompt": prompt, "meta": meta}).replace("/", "\\/")
    return {"type": "json", "data": {"data": body}}


def announcement(text):
    title, encoded = (base64.b64encode(field.encode()).decode() for field in ("群公告", text))
    detail = {"title": title, "text": encoded, "encode": 1, "fid": "f1", "gc": "700000001"}
    return card("com.tencent.mannounce", f"[群公告]{text[:8]}", mannounce=detail)


def as_record(*segments, role="owner"):
    content = read_segments(segments)
    return Record(kind="message", time=1, role=role, text=content.text, segments=content.segments)


def post(chat, user, *segments):
    content = read_segments(segments)
    return chat.say(user, content.text, segments=content.segments)


def read(chat, user, text, medium="picture"):
    message = chat.say(user, "[图片]")
    chat.group.record([reading_of(message, medium, text)])
    return message


def found(chat, query):
    return "\n".join(hit.shown for hit in Retrieval(chat.group, chat.now, Audience(is_admin=True)).search(query, 1500))


FORM = card(
    "com.tencent.miniapp_01",
    "[QQ小程序]暑假留校登记…",
    detail_1={"title": "腾讯文档", "desc": "暑假留校登记表", "qqdocurl": "https://docs.example.com/f?a=1&region=2"},
)
XML = """<?xml version='1.0' encoding='UTF-8' ?><msg brief="[分享] 选课须知" url="https://example.com/?a=1&b=2">
<item><title>选课须知</title><summary>第二轮周五开始</summary></item></msg>"""


@pytest.mark.parametrize(
    ("segments", "words"),
    [
        ([FORM], "[分享卡片] 腾讯文档；暑假留校登记表 https://docs.example.com/f?a=1&region=2"),
        (
            [card("x", "[分享]旧标题", news={"title": "Q&amp;A", "desc": "⟦@1⟧", "jumpUrl": "javascript:x"})],
            "[分享卡片] 旧标题；Q&A；[@1]",
        ),
        ([{"type": "xml", "data": {"data": XML}}], "[分享卡片] 选课须知；第二轮周五开始 https://example.com/?a=1&b=2"),
        (
            [{"type": "share", "data": {"title": "校历", "url": "https://example.com/c"}}],
            "[分享卡片] 校历 https://example.com/c",
        ),
        (
            [
                {"type": "markdown", "data": {"content": "**停水** 周三"}},
                {"type": "text", "data": {"text": "停水 周三"}},
            ],
            "[分享卡片] 停水 周三",
        ),
        ([announcement("一、不许发广告")], "[群公告] 一、不许发广告"),
        ([card("com.tencent.multimsg", "[聊天记录]", detail={"resid": "r"})], "[转发]"),
        ([{"type": "json", "data": {"data": "{broken"}}], "[分享]"),
        ([{"type": "json", "data": {"data": "[" * 50_000}}], "[分享]"),
        ([{"type": "hologram", "data": {}}], "[其他消息]"),
    ],
)
def test_a_card_gives_its_title_description_and_link(segments, words):
    assert words_in(as_record(*segments)) == words


@pytest.mark.parametrize("length", range(16, 21))
def test_an_announcement_that_was_cut_keeps_its_beginning(length):
    text = base64.b64encode("周五停课一天".encode()).decode()[:length]
    cut = card("com.tencent.mannounce", "", mannounce={"text": text, "encode": 1})
    assert words_in(as_record(cut)).startswith("[群公告] 周五停课")


def test_a_member_cannot_post_an_announcement():
    assert medium_of(as_record(announcement("周五放假"), role="member")) == "card"


_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.just("com.tencent.mannounce"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["app", "meta", "prompt", "title", "text", "encode", "url"]), inner)
    ),
)


@given(st.sampled_from(CARD_TYPES), _JSON | _JSON.map(json.dumps))
def test_any_card_leaves_some_text_and_no_mention(kind, body):
    words = words_in(as_record({"type": kind, "data": dict.fromkeys(("data", "content", "title", "url"), body)}))
    assert words and "⟦" not in words


def test_a_card_that_an_earlier_release_stored_is_found(chat):
    chat.say(ANN, "[分享]", segments=read_segments([FORM]).segments)
    assert "docs.example.com/f" in found(chat, "留校登记")


def test_a_long_announcement_reaches_the_packet_whole_and_a_shared_video_starts_no_call(chat):
    post(chat, ANN, card("x", "", news={"title": "我是一名程序员，我住在深圳", "desc": "我最喜欢的十款键盘"}))
    assert not chat.packet().has_evidence
    post(
        chat,
        OWNER,
        announcement("".join(f"第{n}条：值日小组要把{n}号教室打扫干净。" for n in range(20)) + "严禁代签到"),
    )
    assert "严禁代签到 | 群公告" in chat.packet().text


@pytest.mark.parametrize(("medium", "note"), [("picture", "（据图片）"), ("forward", "（据转发）"), ("voice", "")])
async def test_a_group_fact_says_where_it_came_from(model_chat, endpoint, medium, note):
    read(model_chat, OWNER, NOTICE, medium)
    endpoint.then(lambda call: [call.change("完成线上答题", "完成安全考试线上答题", subject="群", kind="待办")])
    await model_chat.dream()
    assert [(fact.text, fact.due) for fact in model_chat.facts()] == [(f"完成安全考试线上答题{note}", "2026-06-03")]


@pytest.mark.parametrize(("medium", "stored"), [("picture", []), ("forward", []), ("voice", ["对花生过敏"])])
async def test_only_a_members_voice_changes_their_profile(model_chat, endpoint, medium, stored):
    read(model_chat, OWNER, "我对花生过敏，明天的聚餐别点", medium)
    endpoint.then(lambda call: [call.change("我对花生过敏", "对花生过敏", kind="背景")])
    report = await model_chat.dream()
    assert (model_chat.texts(), report.refused) == (stored, 1 - len(stored))


async def test_typed_words_lend_no_authority_to_a_picture(model_chat, endpoint):
    read(model_chat, OWNER, "体检通知：花生过敏者周五复查")
    model_chat.say(OWNER, "我对这个很熟悉，我住在杭州")
    endpoint.then(lambda call: [call.change("我对这个很熟悉", "对花生过敏", kind="背景", lines=[1, 2])])
    report = await model_chat.dream()
    assert [refusal.guard for refusal in report.packets[0].details.refusals] == ["speaker"]


@pytest.mark.parametrize("way", ["recall", "erase"])
async def test_taking_a_message_back_reaches_its_reading(model_chat, endpoint, way):
    message = read(model_chat, OWNER, NOTICE)
    endpoint.then(lambda call: [call.change("完成线上答题", "完成线上答题", subject="群", kind="待办")])
    await model_chat.dream()
    assert "线上答题" in found(model_chat, "安全考试")
    if way == "recall":
        model_chat.recall(message)
        assert not found(model_chat, "安全考试")
        scrub(model_chat.group, model_chat.now)
    else:
        erase(model_chat.group, OWNER, model_chat.now)
    assert not model_chat.facts()
    assert not files_holding(model_chat.workspace.folder, "线上答题")


def test_a_reading_is_stored_once_and_never_after_a_recall(chat):
    kept, recalled = read(chat, ANN, "第一遍"), chat.say(BOB, "[图片]")
    chat.recall(recalled)
    assert not chat.group.record([reading_of(kept, "picture", "第二遍"), reading_of(recalled, "picture", "撤回了")])


def test_a_reading_is_masked_and_held_back_like_typed_text(chat):
    read(chat, OWNER, "报名通知：周五前联系王老师，电话13812345678")
    read(chat, OWNER, "通知一下，我最近抑郁症复发在吃药，大家别外传", "voice")
    packet = chat.packet().text
    assert "联系王老师" in packet and "13812345678" not in packet
    assert "抑郁" not in packet + found(chat, "抑郁症")


@pytest.mark.parametrize(
    ("user", "lines", "stored"),
    [
        (OWNER, "关于体检的通知\n体检表请于6月3日前交到校医院。\n教务处\n2026年5月24日", ["2026-06-03"]),
        (OWNER, "缴费提醒\n医保缴费截止时间：5月30日", ["2026-05-30"]),
        (OWNER, "我明天之前一定把游戏通关\n6月1日 晴 28℃", []),
        (ANN, "关于体检的通知\n体检表请于6月3日前交到校医院。", []),
    ],
)
async def test_without_a_model_only_an_admins_posted_deadline_is_a_todo(chat, user, lines, stored):
    read(chat, user, lines)
    await chat.dream()
    assert [fact.due for fact in chat.facts()] == stored
    assert all(fact.kind == "待办" and fact.text.endswith("（据图片）") for fact in chat.facts())
    assert all("青柠 发的" in describe(fact, chat.group.journal.roster()) for fact in chat.facts())


@pytest.mark.parametrize("medium", ["picture", "voice", "forward"])
def test_a_recap_has_what_was_read_until_it_is_recalled(chat, medium):
    message = read(chat, OWNER, "各位同学，体检表请于6月3日下午5点前交到校医院", medium)
    window = Window(chat.now - 60, chat.now + 60)
    recap = compose(chat.group, ANYONE, window)
    assert recap.messages == 1 and "校医院" in recap.notices[0].text
    chat.recall(message)
    assert not compose(chat.group, ANYONE, window).items


async def test_without_a_model_neither_a_title_nor_a_sign_up_list_is_a_rule(chat):
    post(chat, OWNER, announcement("入群须知\n1. 禁止发广告"))
    chat.say(OWNER, "#接龙\n聚餐定在周六晚六点\n1. 青柠")
    await chat.dream()
    assert chat.texts() == ["禁止发广告"]
