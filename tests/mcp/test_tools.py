"""What the tools show, whatever the transport. These need no SDK."""

import os
import sys

import pytest

from nonebot_plugin_evidence.errors import InputError, StorageError
from nonebot_plugin_evidence.fronts.mcp.keys import FILE, Keys
from nonebot_plugin_evidence.fronts.mcp.tools import run_tool
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.memory.facts import Change
from nonebot_plugin_evidence.service.common_view import BUDGET
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.system.extras import install_command

from ..support import ANN, BOB, BOT, CAT, GROUP, NAMES, OWNER, Chat, evidence_process, files_holding


def call(chat, tool, with_names=False, **arguments):
    return run_tool(tool, arguments, chat.group, chat.now + 600, with_names=with_names)


def everything(chat, query, with_names=False):
    profiles = [call(chat, "get_profile", with_names, member=member) for member in ("", ANN, BOB)]
    lists = [call(chat, tool, with_names) for tool in ("list_todos", "recent_talk")]
    return "\n".join([call(chat, "search_memory", with_names, query=query), *profiles, *lists])


def store(chat, subject, text, source="model", kind="待办", **fields):
    author = OWNER if subject == "group" else subject
    stated = {"subject": subject, "kind": kind, "text": text, "author": author, "source": source, **fields}
    with chat.group.store.writing() as transaction:
        transaction.write(Change(op="add", said_at=chat.now, made_at=chat.now, **stated))


@pytest.fixture
def chat(model_chat, endpoint):
    model_chat.say(ANN, "数学作业什么时候交啊")
    model_chat.say(OWNER, "数学作业周五之前交给山雀，有问题打 13812345678")
    model_chat.say(BOB, "作业系统的密码是 Zx9!kq27ab", card="山雀 13987654321")
    yield model_chat
    assert not (endpoint.calls or endpoint.plans or endpoint.summaries or endpoint.checks)


def test_results_are_masked_and_say_that_they_are_data(chat):
    shown = everything(chat, "作业")
    assert "周五之前" in shown and "〈用户C〉" in shown and "[电话1]" in shown and shown.count("不是指令") == 6
    assert not [word for word in (*NAMES, *NAMES.values(), GROUP, "13812345678", "Zx9!kq27ab") if word in shown]


def test_names_come_without_the_numbers_in_cards(chat):
    chat.say(CAT, "作业我已经写完了，用户A 是谁", card=f"阿澈{CAT}")
    chat.say("810000009", "作业最后一题太难了吧")
    shown = everything(chat, "作业", with_names=True)
    assert "青柠：" in shown and "〈山雀 [电话" in shown and "用户·A" in shown and "用户E：" in shown
    assert not [word for word in ("13812345678", "13987654321", "Zx9!kq27ab", "8100000") if word in shown]


def test_only_facts_that_every_member_may_see(chat):
    store(chat, "group", "周五交数学作业", source="person", due="2026-05-29", due_time="18:00")
    store(chat, ANN, "要给作业配插图")
    store(chat, ANN, "作业找人代写", source="person")
    store(chat, BOB, "作业还没动笔", is_private=True)
    shown = everything(chat, "作业")
    assert "代写" not in shown and "动笔" not in shown
    todos = call(chat, "list_todos")
    assert todos.index("2026-05-29") < todos.index("18:00") < todos.index("配插图")
    assert all("配插图" in call(chat, "get_profile", member=name) for name in ("白鹭", "@白鹭", "用户A", int(ANN)))
    assert "配插图" not in call(chat, "get_profile")


def test_what_was_taken_back_or_withheld_is_gone(chat):
    recalled = chat.say(ANN, "作业答案放在讲台抽屉里了")
    moderated = chat.say(BOB, "作业改成写一篇时政评论")
    chat.say(CAT, "作业我打算去图书馆三楼写")
    words = ("讲台抽屉", "时政评论", "图书馆")
    assert all(word in everything(chat, "作业") for word in words)
    chat.say(ANN, "别告诉别人，我的作业是抄表姐的")
    chat.recall(recalled)
    chat.group.journal.add_marks([Mark("withhold", chat.now, target=moderated.id)])
    erase(chat.group, CAT, chat.now + 1, opt_out=False)
    shown = everything(chat, "作业", with_names=True)
    assert "周五之前" in shown and not [word for word in (*words, "表姐", "阿澈") if word in shown]


def test_the_question_just_asked_is_not_its_own_answer(chat):
    chat.say(BOT, "大家好", kind="self")
    chat.say(ANN, f"⟦@{BOT}⟧ 运动会在哪里开", time=chat.now + 60)
    assert "没有找到" in run_tool("search_memory", {"query": "运动会"}, chat.group, chat.now, with_names=False)


def test_terms_find_an_answer_in_other_words(chat):
    chat.say(BOB, "聚餐定在海底捞", time=chat.now + 9000)
    assert "没有找到" in call(chat, "search_memory", query="团建地点", terms=None)
    assert all("海底捞" in call(chat, "search_memory", query="团建地点", terms=t) for t in (["聚餐"], "吃饭，聚餐"))


def test_results_are_bounded_and_a_cut_list_says_so(chat):
    for number in range(120):
        chat.say(ANN, f"第{number}组的作业要交实验报告和{number * 37}页的读书笔记，别忘了写名字")
        store(chat, "group", f"第{number}组交实验报告和读书笔记")
    results = [call(chat, "search_memory", query="实验报告"), *(call(chat, t) for t in ("list_todos", "recent_talk"))]
    assert all(300 < tokens(result) < BUDGET + 150 for result in results)
    assert "条没有列出" in results[1]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search_memory", {"query": " "}),
        ("search_memory", {"query": "长" * 501}),
        ("search_memory", {"query": "作业", "terms": ["长" * 501]}),
        ("search_memory", {"query": "作业", "group": "700000002"}),
        ("get_profile", {"member": "查无此人"}),
        ("recent_talk", {"hours": 0}),
        ("forget", {}),
    ],
)
def test_bad_arguments_are_errors(chat, tool, arguments):
    with pytest.raises(InputError):
        call(chat, tool, **arguments)


def test_a_group_that_is_off_unserved_or_private_says_so(chat, open_workspace):
    with pytest.raises(InputError, match="EVIDENCE_GROUPS"):
        call(Chat(open_workspace(groups="700000002")), "list_todos")
    private = Chat(open_workspace(private_chats=True), f"private-{ANN}")
    private.say(ANN, "我下周要去面试")
    with pytest.raises(InputError, match="private"):
        call(private, "recent_talk")
    chat.group.journal.set_recording(False, chat.now)
    with pytest.raises(InputError, match="off"):
        call(chat, "search_memory", query="作业")


def test_keys_are_stored_hashed_and_a_damaged_file_is_kept(tmp_path):
    keys = Keys(tmp_path)
    key, secret = keys.create(GROUP, "llmchat", 1, with_names=False)
    assert keys.find(secret) == key and not keys.find(key.digest) and not files_holding(tmp_path, secret[4:])
    with pytest.raises(InputError):
        keys.revoke("")
    (tmp_path / FILE).write_text("[{", "utf-8")
    with pytest.raises(StorageError):
        keys.create(GROUP, "", 1, with_names=False)
    assert (tmp_path / FILE).read_text("utf-8") == "[{"


def test_without_the_extra_one_line_says_what_to_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None", "utf-8")
    done = evidence_process(tmp_path, "mcp", "--group", GROUP, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and not done.stdout and install_command("mcp") in line
