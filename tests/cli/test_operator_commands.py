import json
import time

import pytest
from typer.testing import CliRunner

from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.fronts.cli.app import app_for
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import Person

from ..support import ANN, BOB, GROUP, add_fact, evidence, files_holding


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVIDENCE_DATA_DIR", str(tmp_path / "data"))

    def run_(command, *arguments, stdin=""):
        app = app_for([command])
        return CliRunner().invoke(app, [command, "--group", GROUP, *arguments], stdin, catch_exceptions=False).stdout

    return run_


@pytest.fixture
async def chat(model_chat, endpoint):
    model_chat.now = int(time.time()) - 7200
    model_chat.say(ANN, "我从来不吃香菜")
    model_chat.say(BOB, "我喜欢喝美式咖啡")
    model_chat.say(BOB, "哈哈哈哈哈")
    endpoint.then(
        lambda call: [call.change("我从来不吃香菜", "不吃香菜"), call.change("我喜欢喝美式咖啡", subject="用户A")]
    )
    await model_chat.dream()
    return model_chat


def test_why_follows_a_fact_to_its_run_row_and_record(chat, run):
    output = run("why", "1")
    assert f"in run {chat.runs()[0].name}" in output and "row:    1 | " in output
    assert f"record: {chat.records()[0].id}" in output
    (chat.runs()[0] / "packet.txt").unlink()
    assert "quote:  我从来不吃香菜" in run("why", "1") and "has expired" in run("why", "1")


def test_why_follows_a_message_to_each_kind_of_fate(chat, run):
    assert "stored in fact 1" in run("why", "--message", "香菜")
    assert "refused by the guard `speaker`" in run("why", "--message", "2")
    assert "dropped as" in run("why", "--message", chat.records()[2].id)
    chat.say(ANN, "我养了一只橘猫")
    assert "no run has read it yet" in run("why", "--message", "橘猫")


def test_why_never_shows_recalled_words(chat, run):
    chat.say("900000001", "白鹭：不吃香菜", kind="self")
    chat.recall(chat.records()[0])
    assert "香菜" not in run("why", "1") + run("why", "--message", "1")
    with pytest.raises(InputError, match="No message"):
        run("why", "--message", "香菜")


@pytest.mark.parametrize(
    "arguments",
    [
        ("why",),
        ("why", "7"),
        ("why", "9" * 30),
        ("why", "1", "--message", "x"),
        ("why", "--message", "9999999999-000000000000"),
        ("undo", "../.."),
        ("undo", "--fact", "99"),
        ("redo",),
        ("undo", "--fact", "1", "--dry-run"),
        ("dream", "--afresh"),
        ("export", "--member", "123"),
        ("erase", "--member", "", "--yes"),
        ("erase", "--member", "*", "--yes"),
        ("erase",),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(chat, run, arguments):
    with pytest.raises(InputError):
        run(*arguments)
    assert chat.texts() == ["不吃香菜"]


def test_undo_prints_its_diff(chat, run):
    assert "-- #1 " in run("undo", chat.runs()[0].name)
    assert json.loads(run("profile", "--json")) == []


def test_one_fact_is_undone_and_redone(chat, run):
    assert "-- #1 " in run("undo", "--fact", "1")
    assert "+- #1 " in run("redo", "--fact", "1")
    run("undo")
    assert "+- #1 " in run("redo", "--dry-run") and chat.texts() == []
    assert "+- #1 " in run("redo")
    assert chat.texts() == ["不吃香菜"]


def test_export_holds_quotes_and_ended_facts_but_not_deleted_ones(chat, run, tmp_path):
    bob = Person(BOB, False)
    edits.finish(chat.group, bob, add_fact(chat.group, bob, BOB, "待办 看 <b>文档", chat.now).number, chat.now)
    edits.forget(chat.group, bob, add_fact(chat.group, bob, BOB, "写错的话", chat.now).number, chat.now)
    markdown = run("export")
    assert "白鹭：我从来不吃香菜" in markdown and "\\<b>文档（已完成）" in markdown and "写错" not in markdown
    run("export", "--format", "json", "--member", ANN, "--output", "out.json")
    (fact,) = json.loads((tmp_path / "out.json").read_text("utf-8"))
    assert (fact["subject"], fact["text"], fact["evidence"][0]["quote"]) == (ANN, "不吃香菜", "我从来不吃香菜")


def test_packet_takes_hours_and_a_member(chat, run):
    packet = run("packet", "--hours", "3", "--member", BOB)
    assert "美式咖啡" in packet and "香菜" not in packet


def test_dream_previews_without_storing_and_then_prints_its_diff(chat, run):
    chat.say(BOB, "我不吃辣，以后点外卖别放辣椒")
    assert "0 call(s)" in run("dream", "--dry-run") and len(chat.runs()) == 1
    assert "+- #" in run("dream")
    assert "别放辣椒" in run("profile", "--member", BOB)


def test_all_history_is_paid_for_again_only_on_request(chat, run):
    chat.say(ANN, "我养了一只橘猫", origin="import")
    run("dream", "--all")
    assert "Would scan 0 " in run("dream", "--all", "--dry-run")
    assert "Would scan 4 " in run("dream", "--all", "--afresh", "--dry-run")


def test_erase_of_a_group_asks_first(chat, tmp_path):
    refused = evidence(tmp_path, "erase", "--group", GROUP, stdin="no\n")
    assert refused.returncode and "Nothing was changed" in refused.stderr and "Traceback" not in refused.stderr
    assert evidence(tmp_path, "erase", "--group", GROUP, "--yes").returncode == 0
    assert files_holding(tmp_path, "香菜") == []


def test_a_match_that_does_not_fit_the_budget_is_not_nothing_found(chat, tmp_path):
    chat.say(ANN, "早上好")
    add_fact(chat.group, edits.AS_OPERATOR, ANN, "机房巡检" + "要逐台核对电源和风扇" * 12, chat.now)
    done = evidence(tmp_path, "search", "--group", chat.group.id, "机房巡检", "--budget", 80)
    assert done.returncode == 1
    assert "Raise --budget" in done.stderr
