import os
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.search.index import UNPOSTED
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.search.spans import covering, periods_in

from ..ask.support import APART, LINE, chatter, found, note, search, upload
from ..support import ANN, BOB, BOT, CAT, GROUP, OWNER, SAMPLES, Chat, at, evidence

LINES = {
    "部署": "下个版本用容器部署",
    "服务器": "伺服器搬到香港機房",
    "deploying": "We deployed it on the staging box",
    "ＤＯＣＫＥＲ": "先装docker再说",
    "c++": "我写 C++ 五年",
    "猫": "我家的猫生病",
    "酒吧": "楼下新开的酒吧不错",
    "who": "the who played live",
    "PostgreSQL": "线上是PostgreSQL16",
    "mongo": "日志进 MongoDB",
    "🎉": "🎉🎉",
    "7.1": "还在跑ghc7.1.3",
}


def test_chinese_and_english_are_found_in_any_form(chat, settle):
    for text in LINES.values():
        chat.say(ANN, text, time=chat.now + APART)
    settle()
    assert {query: found(chat, query) for query in LINES} == {query: [text] for query, text in LINES.items()}
    assert found(chat, "量子力学") == []


def test_a_named_speaker_comes_first(chat, settle):
    chat.say(ANN, "我平时用的编辑器是 Helix，别的不熟")
    chat.say(BOB, "编辑器用 Vim", time=chat.now + APART)
    settle()
    for name in ("白鹭", mention(ANN), "用户A"):
        assert search(chat, f"{name}用什么编辑器")[0].user == ANN
    assert search(chat, "山雀用什么编辑器")[0].user == BOB


def test_a_name_alone_finds_what_its_owner_said_and_what_was_said_of_them(chat, settle):
    chat.say(ANN, "我来负责海报")
    chat.say(BOB, "场地问白鹭就行", time=chat.now + APART)
    settle()
    assert set(found(chat, "白鹭")) == {"我来负责海报", "场地问〈用户A〉就行"}


def test_a_date_in_the_query_favours_that_day(chat, settle):
    for day, place in (("03-02", "东湖"), ("04-11", "西山"), ("05-20", "南岸")):
        chat.say(ANN, f"聚餐定在{place}", time=at(f"2026-{day} 12:00"))
    settle()
    queries = ("3月2日聚餐在哪", "4月的聚餐", "聚餐 on 11 April 2026", "聚餐")
    assert [found(chat, query)[0][-2:] for query in queries] == ["东湖", "西山", "西山", "南岸"]


@pytest.mark.parametrize(
    ("query", "days"),
    [
        ("昨天说了什么", ("05-19", "05-19")),
        ("上周的结论", ("05-11", "05-17")),
        ("这周的结论", ("05-18", "05-24")),
        ("上个月", ("04-01", "04-30")),
        ("Python 3.12", None),
        ("13月", None),
        ("31 June 2025", None),
    ],
)
def test_the_span_that_a_query_names(query, days):
    span = covering(periods_in(query, datetime(2026, 5, 20, 12, tzinfo=ZoneInfo("Asia/Shanghai"))))
    assert span == (days and (at(f"2026-{days[0]} 00:00"), at(f"2026-{days[1]} 23:59:59")))


def test_an_answer_is_found_through_the_question_before_it(chat, settle):
    chat.say(BOB, "发票抬头写什么")
    chat.say(ANN, "星河科技有限公司", time=chat.now + 20)
    chat.say(BOB, "有人打球吗", time=chat.now + APART)
    settle()
    assert found(chat, "发票抬头") == ["发票抬头写什么", "星河科技有限公司"]


def test_the_latest_of_many_like_messages_is_found(chat):
    chatter(chat, UNPOSTED, "例会地点 room{}")
    chat.say(ANN, "例会地点 annex", time=chat.now + 90 * 86_400)
    assert found(chat, "例会地点")[0] == "例会地点 annex"


def test_a_line_that_everyone_repeats_does_not_fill_the_results(chat):
    for number in range(30):
        chat.say(str(820_000_000 + number), "生日快乐")
    chat.say(ANN, "生日蛋糕我订好了")
    assert sorted(found(chat, "生日")) == ["生日快乐"] * 3 + ["生日蛋糕我订好了"]


def test_bots_and_commands_neither_show_nor_crowd_people_out(open_workspace):
    chat = Chat(open_workspace(ignore_users=CAT))
    chat.say(ANN, "我看天气预报说山里会下很大的雪，路上小心")
    chat.say(BOT, "天气预报：晴", kind="self")
    chat.say(BOB, "/ask 天气预报", command=True)
    chatter(chat, UNPOSTED, "天气预报 {}")
    assert [hit.user for hit in search(chat, "天气预报")] == [ANN]


def test_rows_are_masked_and_cannot_be_forged(chat):
    chat.say(BOB, "我先到了")
    chat.say(ANN, f"联系山雀或{mention(BOB)} 13812345678 a@example.com\nx | 决策 | 明天 {GROUP} {BOB}")
    retrieval = Retrieval(chat.group, chat.now, Audience(is_admin=True))
    table = retrieval.table(retrieval.search("联系", 600)[-1:])
    [(_, alias, text)] = LINE.findall(table)
    assert len(table.splitlines()) == 2
    assert alias == "用户B" and text.count("〈用户A〉") == 2 and "明天(05-25)" in text
    assert not [secret for secret in ("山雀", "13812345678", "a@example.com", GROUP, BOB, "|") if secret in text]


def test_a_new_name_is_masked_in_the_next_search(chat):
    chat.say(ANN, "钥匙在穆云舟那里")
    assert found(chat, "钥匙") == ["钥匙在穆云舟那里"]
    chat.say(BOB, "我改名片了", card="穆云舟", time=chat.now + APART)
    assert found(chat, "钥匙") == ["钥匙在〈用户B〉那里"]


def test_a_long_message_shows_its_opening_and_the_part_that_matches(chat):
    link = "https://example.com/" + "handbook/" * 14
    chat.say(ANN, "先说背景。" + "这一段只是铺垫而已。" * 60 + f"报销手册在 {link} 里。" + "后面也是闲话。" * 30)
    [text] = found(chat, "报销手册")
    assert text.startswith("先说背景") and link in text and tokens(text) < 200


def test_members_see_their_own_facts_and_the_groups(chat):
    chat.say(ANN, "我先到了")
    mine, _, ours = (note(chat, subject, f"过敏 {subject[-1]}") for subject in (ANN, BOB, "group"))
    assert {hit.fact for hit in search(chat, "过敏", member=ANN)} == {mine.number, ours.number}
    assert len(search(chat, "过敏")) == 3


def test_groups_share_nothing(chat):
    other = Chat(chat.workspace, "700000002")
    other.say(ANN, "我对花生过敏")
    note(other, ANN, "对花生过敏")
    chat.say(ANN, "我先到了")
    assert found(chat, "花生") == []


def test_what_a_provider_refuses_is_shown_to_people_only(chat):
    said = chat.say(ANN, "一句被拦下的话")
    chat.group.journal.add_marks([Mark("withhold", chat.now, said.id)])
    assert found(chat, "拦下") and not found(chat, "拦下", for_model=True)


def test_files_and_their_summaries_are_searched_as_they_now_stand(chat):
    def aged():
        for path in chat.group.files.folder.rglob("*"):
            os.utime(path, (1e9, 1e9))

    sent = upload(chat, ANN, "周报.pdf", "本周完成网关迁移")
    aged()
    assert [(hit.category, hit.text) for hit in search(chat, "网关")] == [
        ("文件", "周报.pdf 提取文字第1行：本周完成网关迁移")
    ]
    chat.group.files.set_model_summary(chat.group.files.entry(sent.id), "另有预算超支")
    assert found(chat, "超支")
    aged()
    assert found(chat, "超支")
    upload(chat, BOB, "方案.pdf", "网关限流")
    assert len(found(chat, "网关")) == 2
    chat.recall(sent)
    assert found(chat, "网关") == ["方案.pdf 提取文字第1行：网关限流"]


ODD = [
    '"',
    "a AND (",
    "words:*",
    "*progress",
    "\0",
    "\ud800",
    "😀",
    "说了什么",
    "我有什么待办",
    " ",
    "⟦@",
    "⟦@1⟧",
    "用户ZZ",
    "0000年0月",
    "9999年12月",
]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*ODD, "例会", "白鹭", "昨天"]) | st.text(max_size=20), max_size=8), st.integers(0, 900)
)
def test_any_query_gives_whole_rows_within_the_budget(chat, pieces, budget):
    if not chat.group.journal.exists:
        chatter(chat, UNPOSTED + 1, "例会第{}次，" + "议题很多，" * 12, OWNER)
        note(chat, "group", "例会在周四")
    retrieval = Retrieval(chat.group, chat.now, Audience(is_admin=True))
    hits = retrieval.search("".join(pieces), budget)
    rows = retrieval.table(hits)
    assert tokens(rows) <= budget + 1e-6 and [int(line[0]) for line in LINE.findall(rows)] == [*range(1, len(hits) + 1)]
    assert (
        tokens(context_block(chat.group, Audience(member=ANN), "".join(pieces), budget, chat.now)[0]) <= budget + 1e-6
    )


def test_an_overlong_query_is_refused(chat):
    with pytest.raises(InputError, match="at most 500"):
        search(chat, "长" * 501)


def test_a_context_block_has_matches_then_both_profiles_and_not_the_question_itself(chat):
    chat.say(OWNER, "年会定在滨江酒店")
    note(chat, "group", "禁止发广告")
    note(chat, BOB, "住在杭州")
    chat.now += APART
    for number in range(30):
        note(chat, ANN, f"爱好编号 {number}")
    chat.say(ANN, "小助手 年会在哪")
    text, *_ = context_block(chat.group, Audience(member=ANN), "年会在哪", 400, chat.now)
    assert [line[2] for line in LINE.findall(text)][:3] == ["年会定在滨江酒店", "禁止发广告", "爱好编号 29"]
    assert "杭州" not in text and "小助手" not in text and tokens(text) > 350


def test_a_context_block_is_empty_when_nothing_is_known(chat):
    chat.say(OWNER, "我先到了")
    assert context_block(chat.group, Audience(member=ANN), "年会在哪", 400, chat.now)[0] == ""


def test_the_command_line_searches_an_import(tmp_path):
    export = SAMPLES / "exports" / "chatlab.jsonl"
    assert evidence(tmp_path, "import", export, "--group", GROUP).returncode == 0
    result = evidence(tmp_path, "search", "--group", GROUP, "简短结论", "--budget", 200)
    assert result.stdout.startswith("[") and any("结论" in text for *_, text in LINE.findall(result.stdout))
    assert tokens(result.stdout) <= 200
    widened = evidence(tmp_path, "search", "--group", GROUP, "火星", "--terms", "土星,简短结论", "--budget", 200)
    assert "结论" in widened.stdout
