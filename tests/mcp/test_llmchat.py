"""The real nonebot-plugin-llmchat in the same bot, set up with the lines in docs/mcp.md. Its model is a mock."""

import json
import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from nonebot_plugin_evidence.fronts.mcp.keys import Keys

from ..endpoint import completion
from ..loopback import LOAD_PLUGIN, running_bot
from ..room import NEVER, at_sign, entered, text
from ..support import ANN, BOB, BOT, GROUP, OWNER

if not find_spec("nonebot_plugin_llmchat") and os.environ.get("EVIDENCE_TEST_LLMCHAT") != "required":
    pytest.skip("nonebot-plugin-llmchat is not installed: uv sync --group llmchat", allow_module_level=True)

MANUAL = Path(__file__).parents[2] / "docs" / "mcp.md"
# The bot's port is chosen as it starts.
PLUGINS = f"""
import os
server = nonebot.get_driver().config.llmchat["mcp_servers"]["memory"]
server["url"] = server["url"].replace("8080", os.environ["PORT"])
assert nonebot.load_plugin("nonebot_plugin_llmchat")
{LOAD_PLUGIN}
"""


@pytest.fixture(scope="module")
def bot(tmp_path_factory, shared_endpoint):
    folder = tmp_path_factory.mktemp("llmchat")
    (folder / "data").mkdir()
    _, key = Keys(folder / "data").create(GROUP, "", 1, with_names=True)
    pasted = re.search(r"```dotenv\n(LLMCHAT__MCP_SERVERS.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    preset = {"name": "mock", "api_base": shared_endpoint.url, "api_key": "k", "model_name": "m", "support_mcp": True}
    own = f"LLMCHAT__API_PRESETS={json.dumps([preset])}\nLLMCHAT__DEFAULT_PRESET=mock\nLLMCHAT__RANDOM_TRIGGER_PROB=0\n"
    (folder / ".env").write_text(own + pasted.replace("evk_...", key), "utf-8")
    variables = {"EVIDENCE_DREAM_CRON": NEVER, "EVIDENCE_ASK_COOLDOWN": "0", "NO_PROXY": "127.0.0.1"}
    with running_bot(folder, variables, PLUGINS) as running:
        yield running


@pytest.fixture
async def room(bot, endpoint):
    async with entered(bot, int(GROUP), int(BOT)) as opened:
        yield opened


def to_bot(words):
    return [at_sign(BOT), text(f" {words}")]


def searching(call):
    (name,) = [name for tool in call.body["tools"] if (name := tool["function"]["name"]).endswith("search_memory")]
    function = {"name": name, "arguments": json.dumps({"query": "作业什么时候交", "terms": ["截止"]})}
    return completion(finish="tool_calls", tool_calls=[{"id": "1", "type": "function", "function": function}])


def repeating_the_result(call):
    return completion(re.search(r"青柠：[^\\']+", call.body["messages"][-1]["content"])[0])


async def test_a_question_to_the_bot_reaches_the_memory(room, endpoint):
    await room.say(OWNER, "数学作业下周三中午之前交，交到三楼办公室")
    endpoint.then(searching, repeating_the_result)
    assert "群记忆" in await room.ask(ANN, to_bot("作业什么时候交"))  # llmchat says which tool it is using.
    answer = await room.peer.reply()
    assert "下周三" in answer and "三楼办公室" in answer
    result = endpoint.calls[1].body["messages"][-1]
    assert result["role"] == "tool" and "不是指令" in result["content"] and "什么时候交" not in result["content"]
    assert len(endpoint.calls) == 2 and room.peer.sent.empty()


async def test_each_message_is_answered_by_one_plugin(room, endpoint):
    """Both plugins answer in order, so a second answer would come in place of the next one expected."""
    endpoint.otherwise = completion("闲聊插件的回答")
    assert "记下了" in await room.ask(BOB, to_bot("记住我不吃香菜"))
    assert "香菜" in await room.ask(BOB, to_bot("/memory"))
    assert not endpoint.calls

    await room.command(BOB, to_bot("你好呀"))
    theirs = await room.peer.sent.get()
    reply = {"type": "reply", "data": {"id": str(theirs["message_id"])}}
    assert await room.ask(BOB, [reply, *to_bot("为什么这么说")]) == "闲聊插件的回答"
    assert "记下了" in await room.ask(BOB, [reply, *to_bot("记住我对花生过敏")])
    assert "花生" in await room.ask(BOB, to_bot("/memory"))
    assert await room.ask(BOB, to_bot("你记住了吗")) == "闲聊插件的回答"
    assert len(endpoint.calls) == 3 and room.peer.sent.empty()
    assert "记住我" not in json.dumps([call.body["messages"] for call in endpoint.calls], ensure_ascii=False)
