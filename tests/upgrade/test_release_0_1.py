"""A data folder and a database that release 0.1.0 wrote open whole."""

import json
import re

import pytest

from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.usage import spending
from nonebot_plugin_evidence.outbox.alerts import alert_for

from ..endpoint import Raw
from ..loopback import running_bot
from ..posting import kinds_owed, posted
from ..room import entered
from ..support import ANN, BOB, CAT, GROUP, OWNER, Chat, at, evidence, files_holding

OFF, BOOKMARKED, FAILING = "700000002", "700000003", "700000004"
COLA, ERASED, OPTED_OUT = "810000011", "810000013", "810000014"
MORNING, DAY = at("2026-05-26 08:30"), 86_400
NO_SUCH_DAY = "0 3 30 2 *"
FACTS = {
    1: "不喝可乐",
    2: "住在绵阳",
    3: "电话改成 13700137000",
    4: "会议号 123456789，报销截止 202606301800",
    5: "教程统一看 https://example.com/watch?v=abc12",
    6: "安装包统一用 https://example.com/files/setup.zip",
    7: "习惯用 grep | less 给用户B查日志",
    8: "可乐 2026-05-25 负责订场地",
    9: "以后账本归山雀 管",
    10: "路由器以后用新的，密码是 [密码]",
    11: "店里的 62345678 白天都有人",
    12: "公司电话 [电话]",  # Its message has two numbers, and the fact does not copy either's clause.
    14: "密码是用 argon2id 哈希的",
    18: "2026-05-26 给房东打 13600136000",
    19: "2026-05-27 交场地费",
    22: "养了一只紫色河马，走丢了请打 13400134000",
    23: "喜欢拉手风琴",
}


@pytest.fixture
def variables(database):
    return {f"EVIDENCE_{name.upper()}": value for name, value in database.items()}


@pytest.fixture
def run(tmp_path, variables):
    def run_(command, *arguments):
        result = evidence(tmp_path, command, "--group", GROUP, *arguments, now=at("2026-05-25 12:00"), **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_


@pytest.fixture
def chat_in(database, open_workspace, model_settings):
    workspace = open_workspace(**database, **model_settings)

    def chat_in_(group):
        chat = Chat(workspace, group)
        chat.now = MORNING + 60
        return chat

    return chat_in_


def test_facts_history_uploads_and_search_open_in_the_words_that_were_said(run):
    exported = run("export", "--format", "json")
    facts = {fact["id"]: fact for fact in json.loads(exported)}
    assert {number: fact["text"] for number, fact in facts.items()} == {**FACTS, 20: "买一箱水"}
    assert (facts[20]["state"], facts[18]["due"], facts[18]["source"]) == ("done", "2026-05-26", "person")
    quotes = {number: [said["quote"] for said in fact["evidence"]] for number, fact in facts.items()}
    assert quotes[1] == ["我不喝可乐", "再说一次，我平时不喝可乐"]
    assert quotes[8] == ["可乐下周一负责订场地"]
    assert quotes[12] == ["我家里电话 13900139001，公司是 13900139002，我平时都在"]
    assert quotes[18] == [FACTS[18]]
    assert not any(words in exported for words in ("Xk82mq", "shanque@", "邮票", "钓鱼", "榴莲", "13500135000"))
    history = run("why", "3")
    assert "电话是 138 0013 8000" in history and "我的电话是 [电话]，平时找我打这个" in history
    assert "帐篷两顶" in run("file", "camping.txt")
    found = run("search", "帐篷 羽毛球 邮票 钓鱼 座机")
    assert "帐篷两顶" in found and "喜欢打羽毛球" in found
    assert not any(words in found for words in ("邮票", "钓鱼", "62345678"))


def test_an_old_run_can_be_undone_and_an_undone_one_stays_so(run, tmp_path):
    runs = sorted(tmp_path.glob(f"data/groups/{GROUP}/runs/*"))
    run("undo", runs[1].name)
    texts = {fact["id"]: fact["text"] for fact in json.loads(run("profile", "--json"))}
    assert texts == {**{number: text for number, text in FACTS.items() if number != 14}, 3: "电话是 138 0013 8000"}
    assert "会议号 123456789" in (runs[0] / "profile.diff").read_text("utf-8")
    assert "会议号 [号码]" in (runs[0] / "packet.txt").read_text("utf-8")


async def test_a_dream_rereads_nothing_and_sends_nothing_that_was_hidden(chat_in, endpoint):
    chat = chat_in(GROUP)
    assert not (await chat.dream()).error and not endpoint.calls
    chat.say(ANN, "我平时喜欢喝豆浆", message_id="new-1")
    chat.say(BOB, "我平时喜欢吃面条", message_id="new-2")
    endpoint.then(lambda call: [call.change("喜欢喝豆浆")])
    report = await chat.dream()
    assert ([packet.scanned for packet in report.packets], chat.facts()[-1].number) == ([2], 24)
    assert not (await chat.dream(Window(afresh=True))).error
    assert len(endpoint.calls) == 2
    for call in endpoint.calls:
        assert "喜欢拉手风琴" in call.user and "店里的" in call.user
        assert not [words for words in ("紫色河马", "62345678", "13600136000", "绵阳", "可乐") if words in call.user], (
            call.user
        )


async def test_a_bookmark_usage_and_told_alerts_carry_over(chat_in, endpoint):
    chat = chat_in(BOOKMARKED)
    with chat.workspace.database.reading() as connection:
        assert [(row.group, row.tokens) for row in spending(connection, "2026-05-25", "2026-05-25")] == [(GROUP, 21000)]
    assert [packet.scanned for packet in (await chat.dream(Window())).packets] == [1]
    assert "喜欢游泳" in endpoint.calls[0].user
    failing, endpoint.otherwise = chat_in(FAILING), Raw(401, {"error": {"message": "Invalid key"}})
    report = await failing.dream()
    assert report.failures == 4
    assert report.error and not alert_for(failing.group, report, failing.now)


def test_what_was_posted_is_not_posted_again(chat_in):
    group = chat_in(GROUP).group
    assert "digest" not in kinds_owed(group, MORNING + 60)
    assert re.findall(r"#(\d+)", posted(group, "due", MORNING + DAY)) == ["19"]


def test_only_real_references_follow_a_new_name_and_the_repair_runs_once(chat_in):
    chat = chat_in(GROUP)
    chat.facts()
    chat.say(COLA, "我改名啦", card="白开水", message_id="new-1")
    chat.say(BOB, "我也改名啦", card="云雀", message_id="new-2")
    with chat.group.store.writing() as transaction:
        (change,) = transaction.changes("fact", [4])
        transaction.amend(change, text="会议号 [号码]")
        transaction.rebuild([4])
    shown = {fact.number: chat.group.journal.roster().with_names(fact.text) for fact in chat.facts()}
    assert shown == {**FACTS, 4: "会议号 [号码]", 8: "白开水 2026-05-25 负责订场地", 9: "以后账本归云雀 管"}


def test_words_that_were_recalled_or_are_gone_from_the_journal_do_not_come_back(chat_in):
    chat = chat_in(GROUP)
    chat.recall(next(record for record in chat.records() if "13700137000" in record.text))
    (chat.group.folder / "journal" / "2026-05-24.jsonl").unlink()
    texts = {fact.number: fact.text for fact in chat.facts()}
    assert (texts[3], texts[4], texts[18]) == ("电话是 [电话]", "会议号 [号码]，报销截止 [号码]", FACTS[18])
    assert texts[1] == f"不喝⟦@{COLA}⟧"


async def test_a_bot_keeps_switches_opt_outs_erasures_and_conversations(tmp_path, variables, endpoint):
    variables |= {
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": NO_SUCH_DAY,
        "EVIDENCE_DIGEST_CRON": NO_SUCH_DAY,
        "EVIDENCE_ASK_IDLE_MINUTES": "50000000",
    }
    with running_bot(tmp_path, variables) as bot:
        async with entered(bot, int(GROUP)) as room:
            assert "电话改成 13700137000" in await room.ask(CAT, "/memory")
            assert (await room.ask(OWNER, "/dream status")).splitlines()[-1].count("：开") == 3
            await room.command(OPTED_OUT, "我最近改成早上钓鱼了")
            await room.command(ERASED, "我最近改成收集硬币了")
            assert "没有记录你" in await room.ask(OPTED_OUT, "/memory")
            assert "邮票" not in await room.ask(ERASED, "/memory")
        async with entered(bot, int(OFF)) as room:
            await room.command(ANN, "我最近改成下象棋了")
            assert "记录：已关闭" in await room.ask(OWNER, "/dream status")
        async with entered(bot, int(BOOKMARKED)) as room:
            endpoint.otherwise = {"text": "证据不足", "refs": []}
            await room.ask(ANN, "/ask 我刚才问了什么，爬山吗")
    assert any("有人常去爬山" in call.user for call in endpoint.calls)
    assert files_holding(bot.data, "收集硬币") and files_holding(bot.data, "下围棋")
    assert not any(files_holding(bot.data, words) for words in ("钓鱼", "下象棋", "邮票", "灰雁", "夜鹭"))
    assert "Traceback" not in bot.log.read_text("utf-8")
