"""Runs and imports that the console starts, and that go on in the background."""

import re
import tempfile
import threading

import pytest

from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.service import imports

from ..endpoint import Raw
from ..support import ANN, BOB, CAT, GROUP, SAMPLES, at
from .support import ALLERGY, HOME, Operator, name_group, words_of


def export(*chats):
    """A QQ desktop export, with a list of lines for each (name, lines)."""
    rule, parts = "=" * 64, []
    for name, lines in chats:
        parts.append(f"{rule}\n消息分组:我的QQ群\n{rule}\n消息对象:{name}\n{rule}\n")
        parts += (
            f"2026-05-20 {n // 3600}:{n // 60 % 60:02}:{n % 60:02} 山雀({BOB})\n{line}\n"
            for n, line in enumerate(lines)
        )
    return "\n".join(parts).encode()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def choose(operator, page, **fields):
    return operator.settled(operator.submit(page.url, **fields))


def test_a_run_shows_its_cost_then_its_progress_then_its_outcome(model_chat, endpoint):
    model_chat.say(BOB, ALLERGY)
    may_answer = threading.Event()
    endpoint.then(lambda call: may_answer.wait(60) and [call.change(ALLERGY)])
    with Operator(model_chat) as operator:
        operator.log_in()
        assert "最多调用模型 2 次" in operator.read(f"{HOME}/dream")
        assert endpoint.calls == []
        address, data = operator.form(f"{HOME}/dream", "/dream")
        for _ in range(2):
            running = operator.post(address, data=data)
            assert "这个页面会自己刷新" in running.text
        may_answer.set()
        assert "写入 1 条改动" in words_of(operator.settled(running))
        assert "没有需要整理的消息" in operator.read(f"{HOME}/dream")
    assert (len(endpoint.calls), model_chat.texts()) == (1, [ALLERGY])


def test_a_failed_run_says_so_and_offers_to_go_on(model_chat, endpoint):
    model_chat.say(BOB, ALLERGY)
    endpoint.otherwise = Raw(401, {"error": {"message": "bad key"}})
    with Operator(model_chat) as operator:
        operator.log_in()
        address, data = operator.form(f"{HOME}/dream", "/dream")
        ended = words_of(operator.settled(operator.post(address, data=data)))
        assert "整理没有完成" in ended and "接着整理" in ended
        endpoint.otherwise = []
        assert "整理完成" in words_of(operator.settled(operator.post(address, data=data)))


@pytest.mark.parametrize("window", [Window(), Window(at("2026-05-24 00:00"), at("2026-05-24 23:00"))])
async def test_a_window_that_failed_is_continued(model_chat, endpoint, window):
    model_chat.say(BOB, ALLERGY, origin="import")
    endpoint.then(Raw(401, {"error": {"message": "bad key"}}), lambda call: [call.change(ALLERGY)])
    assert (await model_chat.dream(window)).error
    with Operator(model_chat) as operator:
        operator.log_in()
        scope = re.search(r'scope=(\w+)">去整理', operator.get(HOME).text)[1]
        assert "整理完成" in operator.settled(operator.press(f"{HOME}/dream?scope={scope}", "/dream")).text
        assert "没整理完的" not in operator.read(f"{HOME}/dream?scope={scope}")
        assert "已经读过的 1 条会跳过" in operator.read(f"{HOME}/dream?scope=all")
        assert "会读 1 条" in operator.read(f"{HOME}/dream?scope=afresh")
    assert model_chat.texts() == [ALLERGY]


def test_an_export_goes_into_a_new_group_and_is_learnt(chat, operator, scratch):
    page = operator.upload("../记录.txt", export(("甲群", ["早", "中午吃啥"]), ("乙群", [ALLERGY])))
    assert "甲群文件里没有群号 · 2 条消息" in words_of(page)
    assert list(scratch.iterdir()) == []
    assert "请选一个群聊" in choose(operator, page, group=GROUP).text
    assert "请填上" in choose(operator, page, chat=1).text
    assert "一串数字" in choose(operator, page, chat=1, group="../x").text
    assert chat.workspace.group_ids() == []
    assert "新增 1 条" in choose(operator, page, chat=1, group=GROUP).text
    assert "导入的聊天记录还没有整理" in operator.read(f"{HOME}/dream")
    operator.settled(operator.press(f"{HOME}/dream?scope=all", "/dream"))
    assert chat.texts() == [ALLERGY]


def test_a_bad_export_is_explained_in_chinese_and_leaves_nothing(chat, operator, scratch):
    private = f"消息分组:我的好友\n消息对象:山雀\n\n2026-05-20 10:00:00 山雀({BOB})\n早\n".encode()
    odd = b'{"chatlab": {}, "messages": [{"sender": "1", "type": "x"}]}'
    for content in (b"", b"hello", b'{"messages": [{"sender": {', b"SQLite format 3\0" + b"x" * 200, private, odd):
        page = words_of(operator.upload("export.json", content))
        assert "聊天记录没有任何改动" in page
        assert content not in (private, odd) or not re.search("[a-z] [a-z]", page.replace("export.json", ""))
    assert (chat.workspace.group_ids(), list(scratch.iterdir())) == ([], [])


def test_another_groups_export_is_imported_only_once_that_is_confirmed(chat, operator):
    for user in (ANN, BOB, CAT):
        chat.say(user, "早")
    strangers = "".join(f"2026-05-20 10:00:0{n} 路人({820_000_000 + n})\n在吗\n\n" for n in range(3))
    assert "大多不在这个群里" in choose(operator, operator.upload("a.txt", strangers), chat=0, group=GROUP).text
    name_group(chat, "甲群")
    assert (
        "这个群叫「甲群」"
        in choose(operator, operator.upload("a.txt", export(("乙群", ["早"]))), chat=0, group=GROUP).text
    )
    page = operator.upload("a.json", (SAMPLES / "exports" / "chatlab.json").read_bytes())
    warned = choose(operator, page, chat=0, group="700000002")
    sure = re.search(r'name="sure" value="(.*?)"', warned.text)[1]
    assert f"这是群 {GROUP} 的聊天记录" in warned.text
    assert "还没有导入" in choose(operator, page, chat=0, group="700000003", sure=sure).text
    assert (chat.workspace.group_ids(), len(chat.records())) == ([GROUP], 3)
    assert "新增 4 条" in choose(operator, page, chat=0, group="700000002", sure=sure).text


def test_an_upload_may_exceed_a_form_but_not_its_own_limit(operator, scratch, monkeypatch):
    assert "3,000 条消息" in operator.upload("a.txt", export(("甲群", ["早"] * 3000))).text
    monkeypatch.setattr(imports, "MAX_MEGABYTES", 1)
    assert "超过了 1 MB" in operator.upload("a.txt", b"x" * (2**20 + 1)).text
    assert list(scratch.iterdir()) == []
    assert operator.post("/evidence/import", headers={"content-length": str(2**30)}).status_code == 413


def test_an_import_that_is_cancelled_or_left_waiting_ends(chat, operator, monkeypatch):
    content = export(("甲群", ["早"]))
    page = operator.upload("a.txt", content)
    assert "已取消" in operator.press(page.url, "/cancel").text
    assert "已经开始或者结束" in choose(operator, page, chat=0, group=GROUP).text
    monkeypatch.setattr(imports, "WAIT_MINUTES", 0)
    assert "等得太久了" in operator.get(operator.upload("a.txt", content).url).text
    assert chat.workspace.group_ids() == []
