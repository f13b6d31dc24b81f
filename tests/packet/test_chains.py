"""A 接龙 typed as text."""

import pytest

from nonebot_plugin_evidence.answers.recap.topic_packet import build_topic_packet
from nonebot_plugin_evidence.journal.audience import WRITING_MODEL, Audience
from nonebot_plugin_evidence.language.chains import listing_in
from nonebot_plugin_evidence.search.retrieval import Retrieval

from ..support import ANN, BOB, OWNER

HEADING = "周六聚餐，请大家5月29日前报名"
ENTRIES = ["小安 我对花生过敏", "阿波 带一位家属", "陈晨", "丁丁 晚到半小时", "尔雅"]


def form(heading, entries, mark=". "):
    return "\n".join([heading, *(f"{number}{mark}{entry}" for number, entry in enumerate(entries, 1))]).strip()


def pass_on(chat, heading, entries=ENTRIES, mark=". "):
    return [chat.say(str(500_000 + n), form(heading, entries[:n], mark)) for n in range(1, len(entries) + 1)]


def shown(chat, records, query):
    recap = build_topic_packet(records, chat.group.snapshot(WRITING_MODEL)).text
    hits = Retrieval(chat.group, chat.now, Audience(is_admin=True)).search(query, 1500)
    return chat.packet().text, recap, "\n".join(hit.shown for hit in hits)


@pytest.mark.parametrize(
    ("heading", "mark"), [(f"#接龙\n{HEADING}", ". "), (f"接龙 {HEADING}", "、"), (HEADING, " "), ("", ".")]
)
def test_it_counts_once_in_its_latest_form(chat, heading, mark):
    for text in shown(chat, pass_on(chat, heading, mark=mark), "花生过敏"):
        assert (text.count("花生过敏"), text.count("[接龙]"), text.count("尔雅")) == (1, 1, 1)


def test_a_search_finds_the_end_of_a_long_one(chat):
    pass_on(chat, f"#接龙 {HEADING}", [f"学号{n}" for n in range(101, 221)])
    [hit] = Retrieval(chat.group, chat.now, Audience(is_admin=True)).search("聚餐报名", 1500)
    assert hit.whole.endswith("120. 学号220")


def test_a_changed_line_and_a_removed_one_leave_no_trace(chat):
    records = [*pass_on(chat, HEADING), chat.say(BOB, form(HEADING, [ENTRIES[0], "阿波 自己来", *ENTRIES[3:]]))]
    for text in shown(chat, records, "聚餐"):
        assert "自己来" in text and "家属" not in text and "陈晨" not in text


def test_two_with_the_same_names_stay_apart(chat):
    records = [*pass_on(chat, "#接龙 周六聚餐报名"), *pass_on(chat, "#接龙 周日爬山报名")]
    for text in shown(chat, records, "报名"):
        assert text.count("聚餐") == text.count("爬山") == 1


@pytest.mark.parametrize("heading", [f"#接龙\n{HEADING}", HEADING])
@pytest.mark.parametrize("dreams_between", [False, True])
async def test_it_supports_no_fact_about_the_last_poster(model_chat, endpoint, heading, dreams_between):
    model_chat.say(ANN, form(heading, ENTRIES[:1]))
    if dreams_between:
        endpoint.then(lambda call: [])
        await model_chat.dream()
    model_chat.say(BOB, form(heading, ENTRIES[:2]))
    endpoint.then(lambda call: [call.change("带一位家属", "对花生过敏", kind="背景")])
    report = await model_chat.dream()
    assert [refusal.guard for refusal in report.packets[0].details.refusals] == ["speaker"]
    assert not model_chat.facts()


@pytest.mark.parametrize("entries", [[], ENTRIES[:1]])
async def test_an_admins_opening_post_keeps_its_authority(model_chat, endpoint, entries):
    records = [model_chat.say(OWNER, form(f"#接龙\n{HEADING}", entries)), *pass_on(model_chat, f"#接龙\n{HEADING}")]
    for text in shown(model_chat, records, "聚餐"):
        assert (text.count("聚餐"), text.count("[接龙]")) == (2, 1)
    endpoint.then(lambda call: [call.change("聚餐，请大家", "报名聚餐", subject="群", kind="待办")])
    await model_chat.dream()
    assert [(fact.text, fact.by_admin) for fact in model_chat.facts()] == [("报名聚餐", True)]


def test_members_own_lists_are_their_own_words(chat):
    chat.say(ANN, form("自我介绍", ["我是大三的", "我住在杭州", "我喜欢摄影"]))
    chat.say(BOB, form("自我介绍", ["我是大三的", "我住在杭州", "我喜欢爬山"]))
    chat.say(OWNER, form("请大家接龙报名，规定如下", ["周五截止", "必须带学生证"]))
    chat.say(OWNER, form("请大家接龙报名，规定如下", ["周五截止", "必须带学生证", "不得代报"]))
    text = chat.packet().text
    assert "摄影" in text and "爬山" in text and "不得代报" in text and "[接龙]" not in text


def test_an_echo_with_a_number_is_no_list(chat):
    chat.say(ANN, "我们公司给实习生的月薪")
    chat.say(BOB, "我们公司给实习生的月薪 1.2万")
    chat.say(ANN, "这里应该写成 max(n, 1)")
    chat.say(BOB, "这里应该写成 max(n, 1) 再乘以二")
    assert "[接龙]" not in chat.packet().text


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("须知 1. 自费 2. 准时 名单 1. 甲 2. 乙 3.", ("甲", "乙")),
        ("1. 甲 2 份 2. 乙 1 份 2. 丙", ("甲2份", "乙1份", "丙")),
        ("下午 3 点见", None),
    ],
)
def test_the_entries_of_a_list(text, entries):
    listing = listing_in(text)
    assert (listing and listing.entries) == entries
