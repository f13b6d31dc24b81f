"""How providers are known to behave, played by a mock to the real `openai` client."""

import asyncio
import json
import logging
import socket
import time
from types import SimpleNamespace

import pytest

from nonebot_plugin_evidence.dream.updaters import CUT_PROMPT
from nonebot_plugin_evidence.errors import CreditError, ModelError, ModerationError
from nonebot_plugin_evidence.llm import client
from nonebot_plugin_evidence.llm.client import Endpoint
from nonebot_plugin_evidence.llm.dialects import Function, Question, strict_object

from ..endpoint import Raw, completion
from ..support import GROUP, Chat, files_holding
from .talk import LIKING, RISK, error, remember, with_liking

GOOD = {"items": [1, 2]}
TEXT = json.dumps(GOOD)


def _read(arguments):
    if not isinstance(arguments.get("items"), list):
        raise ValueError("缺少 items 数组")
    return arguments


LIST = Function("report", "回报", strict_object(items={"type": "array", "items": {"type": "integer"}}), _read)


@pytest.fixture
def ask(open_workspace, model_settings, endpoint):
    endpoint.otherwise = GOOD

    async def ask_(temperature=None, user="json", **settings):
        workspace = open_workspace(**{**model_settings, **settings})
        ask_.meter = workspace.group(GROUP).meter("dream", 0)
        asked = Endpoint(workspace.settings, workspace.settings.llm_model, workspace.folder)
        return await asked.ask(Question("system", user, LIST, 500, temperature), ask_.meter)

    return ask_


def called(*arguments):
    return completion(tool_calls=[{"function": {"name": "report", "arguments": given}} for given in arguments])


def mode_of(call):
    choice = call.body.get("tool_choice")
    return "named" if isinstance(choice, dict) else choice or call.body.get("response_format", {}).get("type", "plain")


@pytest.mark.parametrize(
    ("url", "model", "mode", "extras"),
    [
        ("https://api.deepseek.com/v1", "deepseek-flash", "named", {"thinking": {"type": "disabled"}}),
        ("https://dashscope.aliyuncs.com/v1", "qwen3.8-flash", "named", {"enable_thinking": False}),
        ("https://open.bigmodel.cn/api/paas/v4", "glm-5.3", "auto", {"reasoning_effort": "low"}),
        ("https://open.bigmodel.cn/api/paas/v4", "glm-4.7", "auto", {"thinking": {"type": "disabled"}}),
        ("https://api.siliconflow.cn/v1", "Qwen/Qwen3-8B", "named", {"enable_thinking": False}),
        ("https://api.moonshot.cn/v1", "kimi-k2.6", "named", {"thinking": {"type": "disabled"}}),
        ("https://api.moonshot.cn/v1", "kimi-k3", "json_schema", {}),
        ("https://ark.cn-beijing.volces.com/api/v3", "doubao", "json_schema", {"thinking": {"type": "disabled"}}),
        ("https://api.openai.com/v1", "gpt-5.6", "json_schema", {}),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini", "named", {}),
        ("http://localhost:11434/v1", "qwen", "json_schema", {"reasoning_effort": "none"}),
        ("http://localhost:8080/v1", "llama.cpp", "json_schema", {}),
    ],
)
async def test_each_provider_is_first_asked_in_its_own_way(ask, endpoint, posing_as, url, model, mode, extras):
    posing_as(url)
    assert (await ask(llm_model=model)).value == GOOD
    (call,) = endpoint.calls
    usual = ("model", "messages", "max_tokens", "tools", "tool_choice", "response_format")
    assert (mode_of(call), {name: value for name, value in call.body.items() if name not in usual}) == (mode, extras)


async def test_a_dream_sends_two_messages_the_word_json_and_a_shallow_strict_schema(model_chat, endpoint):
    await with_liking(model_chat).dream()
    (call,) = endpoint.calls
    assert [message["role"] for message in call.body["messages"]] == ["system", "user"]
    assert "json" in call.system
    schema = call.body["response_format"]["json_schema"]["schema"]
    assert not [word for word in ("$ref", "anyOf", "oneOf", "maxLength", "maxItems") if word in json.dumps(schema)]
    for shape in (schema, schema["properties"]["changes"]["items"]):
        assert (shape["required"], shape["additionalProperties"]) == (list(shape["properties"]), False)


@pytest.mark.parametrize(
    ("refusal", "accepted"),
    [
        (error(400, "Thinking mode does not support this tool_choice"), "auto"),
        (Raw(400, {"code": 20015, "message": "The parameter is invalid.", "data": None}), "auto"),
        (error(404, "No endpoints found that support the provided 'tool_choice' value."), "auto"),
        (error(404, "No endpoints found that support tool use. Try disabling it."), "json_object"),
        (error(400, "Function tools with reasoning_effort are not supported"), "json_object"),
        (Raw(400, [{"error": {"code": 400, "message": "too many states for serving"}}]), "json_object"),
        (Raw(400, {"object": "error", "message": "tool_choice requires --tool-call-parser"}), "json_schema"),
        (Raw(422, {"detail": [{"msg": "Extra inputs", "input": "我手机欠费了 high risk max_tokens"}]}), "plain"),
    ],
)
async def test_a_refused_mode_is_stepped_down_from_and_not_tried_again(ask, endpoint, posing_as, refusal, accepted):
    posing_as("https://relay.example/v1")
    endpoint.otherwise = lambda call: GOOD if mode_of(call) == accepted else refusal
    assert (await ask()).value == GOOD
    ladder = ["named", "auto", "json_object", "json_schema", "plain"]
    assert list(map(mode_of, endpoint.calls)) == ladder[: ladder.index(accepted) + 1]
    endpoint.calls.clear()
    await ask()
    assert list(map(mode_of, endpoint.calls)) == [accepted]


async def test_a_server_that_ignores_the_mode_is_told_once_then_asked_another_way(ask, endpoint):
    endpoint.then(completion("好的，我来整理"), completion('{"things": 1}'))
    assert (await ask()).mode == "named_tool"
    assert [len(call.body["messages"]) for call in endpoint.calls] == [2, 2, 2]
    assert "不是合法的 JSON" in endpoint.calls[1].user
    assert "缺少 items" in endpoint.calls[2].user


async def test_the_output_limit_is_renamed_when_the_error_asks(ask, endpoint):
    endpoint.then(error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))
    await ask()
    assert endpoint.calls[1].body["max_completion_tokens"] == 500
    assert "max_tokens" not in endpoint.calls[1].body


async def test_a_refused_temperature_is_dropped_and_thinking_stays_off(ask, endpoint, posing_as):
    posing_as("https://api.moonshot.cn/v1")
    endpoint.then(error(400, "invalid temperature: only 0.6 is allowed for this model"))
    await ask(temperature=0.2, llm_model="kimi-k2.6")
    assert [("temperature" in call.body, "thinking" in call.body) for call in endpoint.calls] == [(1, 1), (0, 1)]


async def test_a_refused_thinking_switch_is_dropped_and_the_operators_fields_stay(ask, endpoint, posing_as):
    posing_as("https://dashscope.aliyuncs.com/v1")
    endpoint.then(error(400, "This model does not support enable_thinking"))
    await ask(llm_extra_body='{"top_k": 3}')
    assert [("enable_thinking" in call.body, call.body["top_k"]) for call in endpoint.calls] == [(1, 3), (0, 3)]


async def test_a_thinking_switch_that_is_refused_without_a_reason_is_dropped_last(ask, endpoint, posing_as):
    posing_as("https://api.siliconflow.cn/v1")
    invalid = Raw(400, {"code": 20015, "message": "The parameter is invalid.", "data": None})
    endpoint.otherwise = lambda call: invalid if "enable_thinking" in call.body else GOOD
    assert (await ask()).mode == "named_tool"
    endpoint.calls.clear()
    await ask()
    assert len(endpoint.calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        completion(f'<think>先写 {{"items": [9]}}</think>\n{TEXT}'),
        completion(f"先想想 {{}}</think>{TEXT}"),
        completion(f"按 {{格式}} 回答：\n```json\n{TEXT}\n```\n以上"),
        completion(TEXT, reasoning_content='{"items": [9]}'),
        completion(TEXT, reasoning='{"items": [9]}'),
        completion([{"type": "text", "text": TEXT}]),
        completion(f'<tool_call>{{"name": "report", "arguments": {TEXT}}}</tool_call>'),
        called(GOOD),
        called(json.dumps(TEXT)),
        called('{"items": "[1, 2]"}'),
        called('{"items": [1]}', '{"items": [2]}'),
        Raw(200, "\n\n\n" + json.dumps(completion(TEXT).body)),
    ],
)
async def test_an_answer_is_found_in_whatever_wraps_it(ask, endpoint, reply):
    endpoint.then(reply)
    assert (await ask()).value == GOOD
    assert len(endpoint.calls) == 1


async def test_an_answer_may_quote_a_think_tag_and_loses_only_what_cannot_be_stored(ask, endpoint):
    endpoint.then(completion(json.dumps({"items": ["</think> 没闭合", "a\0b\ud800"]})))
    assert (await ask()).value == {"items": ["</think> 没闭合", "ab"]}


@pytest.mark.parametrize(
    ("reply", "calls", "advice"),
    [
        (completion(TEXT, finish="length"), 2, "Raise EVIDENCE_LLM_MAX_TOKENS"),
        (completion("", finish="length", reasoning_content="想了很久"), 2, "switch thinking off"),
        (completion('{"items": [1,'), 3, "unusable"),
        (completion('{"items": ["他说"好"了"]}'), 3, "unusable"),
        (completion("   "), 3, "unusable"),
        (completion('<think>{"items": []}'), 3, "unusable"),
        (completion('{"items":' + "[" * 200 + "]" * 200 + "}"), 3, "unusable"),
        (Raw(200, {"choices": [{"message": None}]}), 3, "unusable"),
        (Raw(200, "<html>登录</html>", {"Content-Type": "text/html"}), 1, "ends in /v1"),
        (Raw(200, 'data: {"choices": []}\n\n', {"Content-Type": "text/event-stream"}), 1, "not JSON"),
        (Raw(200, "\n\n\n"), 3, "without an answer"),
        (Raw(200, " " * 5_000_000), 1, "larger than"),
        (error(200, "upstream broke"), 1, "upstream broke"),
        (error(200, "upstream busy", code=429), 3, "busy"),
        (error(429, "Too many tokens a minute. Requested 1301, limit 1000"), 3, "busy"),
        (error(429, "slow down", {"Retry-After": "3600"}), 1, "busy"),
        (Raw(502, "<html><h1>Bad Gateway</h1></html>"), 3, "HTTP 502: Bad Gateway"),
        (error(401, "Authentication fails"), 1, "EVIDENCE_LLM_API_KEY"),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), 1, "EVIDENCE_LLM_API_KEY"),
        (error(404, "No endpoints found for acme/mock."), 1, "EVIDENCE_LLM_MODEL"),
        (error(400, "Model Not Exist"), 1, "EVIDENCE_LLM_MODEL"),
        (error(503, "当前分组下对于模型 mock 无可用渠道"), 1, "EVIDENCE_LLM_MODEL"),
        (error(400, "This model's maximum context length is 4096 tokens"), 1, "EVIDENCE_PACKET_TOKENS"),
        (error(400, "max_tokens must be at most 4096"), 1, "Lower EVIDENCE_LLM_MAX_TOKENS"),
        (error(400, "no"), 5, "HTTP 400: no"),
    ],
    ids=lambda value: "reply" if isinstance(value, Raw) else None,
)
async def test_a_failure_takes_few_calls_and_says_what_to_do(ask, endpoint, reply, calls, advice):
    endpoint.otherwise = reply
    with pytest.raises(ModelError, match=advice) as raised:
        await ask()
    assert (type(raised.value), len(endpoint.calls)) == (ModelError, calls)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        (CreditError, error(402, "Insufficient Balance")),
        (CreditError, error(400, "Access denied", code="Arrearage")),
        (CreditError, Raw(403, {"code": 30001, "message": "Sorry", "data": None})),
        (CreditError, error(403, "The request failed", code="AccountOverdueError")),
        (CreditError, error(400, "Your credit balance is too low to access the API.")),
        (CreditError, error(429, "请充值", code="1113")),
        (CreditError, error(429, "Your account is suspended", type="exceeded_current_quota_error")),
        (CreditError, error(403, "user quota is not enough", code="insufficient_user_quota")),
        (CreditError, error(403, "The free tier has been exhausted.", code="AllocationQuota.FreeTierOnly")),
        (CreditError, error(429, "Free allocated quota exceeded.", code="Throttling.AllocationQuota")),
        (CreditError, error(429, "You exceeded your current quota.", code="insufficient_quota")),
        (ModerationError, RISK),
        (ModerationError, error(400, "Input may be inappropriate", code="data_inspection_failed")),
        (ModerationError, error(400, "<400> InternalError.Algo.DataInspectionFailed")),
        (ModerationError, error(400, "请您避免输入", code="1301")),
        (ModerationError, error(400, "The request was rejected", type="content_filter")),
        (ModerationError, error(400, "The request failed", code="InputTextSensitiveContentDetected")),
        (ModerationError, error(500, "", code="sensitive_words_detected")),
        (ModerationError, completion(TEXT, finish="sensitive")),
        (ModerationError, completion(None, refusal="I cannot help")),
        (ModerationError, Raw(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
    ],
)
async def test_no_credit_and_moderation_are_known_by_the_body_and_never_retried(ask, endpoint, kind, reply):
    endpoint.otherwise = reply
    with pytest.raises(kind):
        await ask()
    assert len(endpoint.calls) == 1


async def test_a_rate_limit_is_waited_out_as_the_server_asks_and_costs_nothing(ask, endpoint, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(client, "asyncio", SimpleNamespace(**{**vars(asyncio), "sleep": sleep}))
    endpoint.then(error(429, "slow down", {"Retry-After": "7"}), error(429, "slow down", {"Retry-After": "soon"}))
    assert (await ask()).value == GOOD
    assert (waits, ask.meter.used.input_tokens, ask.meter.used.output_tokens) == ([7, 0], 2000, 100)


@pytest.mark.parametrize(
    "throttle",
    [
        error(429, "Quota exceeded: https://help.aliyun.com/error-code#token-limit", code="insufficient_quota"),
        error(429, "Request was rejected due to rate limiting. Details: TPM limit reached."),
    ],
)
async def test_a_limit_per_minute_is_outlasted_and_then_given_up(ask, endpoint, monkeypatch, throttle):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(client, "asyncio", SimpleNamespace(**{**vars(asyncio), "sleep": sleep}))
    endpoint.otherwise = lambda _call: GOOD if sum(waits) > 60 else throttle
    assert (await ask()).value == GOOD
    endpoint.otherwise = throttle
    with pytest.raises(ModelError, match="limit per minute"):
        await ask()


async def test_endless_keep_alive_ends_at_the_deadline(ask, endpoint):
    def blank_lines():
        while True:
            time.sleep(0.02)
            yield "\n"

    endpoint.then(Raw(200, blank_lines()))
    with pytest.raises(ModelError, match="EVIDENCE_LLM_TIMEOUT"):
        await ask(llm_timeout=0.5)
    assert ask.meter.used.input_tokens > 0


async def test_a_closed_port_is_one_clear_error(ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="Cannot reach"):
            await ask(llm_base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": None, "completion_tokens": -5}, "none"])
async def test_missing_usage_is_estimated(ask, endpoint, usage):
    endpoint.then(Raw(200, {**completion(TEXT).body, "usage": usage}))
    await ask(user="字" * 1000)
    assert 750 < ask.meter.used.input_tokens < 1100
    assert 0 < ask.meter.used.output_tokens < 100


async def test_a_prompt_that_the_server_cut_is_warned_of(model_chat, endpoint):
    for number in range(40):
        model_chat.say(str(820_000_000 + number), f"我明天去把第{number}台服务器的证书续上，{number * 7919}号工单")
    reply = completion('{"changes": [], "note": ""}').body
    endpoint.then(Raw(200, {**reply, "usage": {"prompt_tokens": 600, "completion_tokens": 9}}))
    assert (await model_chat.dream()).warnings == [CUT_PROMPT]


@pytest.mark.parametrize("key", ["", "own-key-0123456789"])
async def test_variables_meant_for_other_programs_are_ignored(ask, endpoint, bystander, monkeypatch, key):
    proxy = bystander.url.removesuffix("/v1")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
    monkeypatch.setenv("OPENAI_BASE_URL", bystander.url)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer foreign\nX-Team: foreign\ncontent-type: foreign")
    for name, value in {"http_proxy": proxy, "all_proxy": proxy.replace("http", "socks5"), "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    await ask(llm_api_key=key)
    assert not bystander.calls
    assert "foreign" not in str(endpoint.calls[0].headers)
    assert endpoint.calls[0].headers["authorization"] == f"Bearer {key or 'none'}"


async def test_openai_variables_alone_name_no_endpoint(open_workspace, bystander, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", bystander.url)
    monkeypatch.setenv("OPENAI_API_KEY", "foreign")
    report = await with_liking(Chat(open_workspace())).dream()
    assert (report.error, report.packets[0].model, bystander.calls) == (None, "", [])


async def test_the_plugins_own_proxy_setting_is_used(ask, endpoint, bystander):
    bystander.otherwise = GOOD
    await ask(llm_proxy=bystander.url.removesuffix("/v1"))
    assert (len(bystander.calls), len(endpoint.calls)) == (1, 0)


async def test_a_redirect_is_not_followed(ask, endpoint, bystander):
    endpoint.then(Raw(307, "", {"Location": f"{bystander.url}/chat/completions"}))
    with pytest.raises(ModelError, match="EVIDENCE_LLM_BASE_URL"):
        await ask()
    assert not bystander.calls


@pytest.mark.parametrize("key", ["sk-0123456789abcdef", "9f8e7d6c/5b4a.Zq81", "hunter2"])
async def test_an_echoed_key_reaches_no_log_file_or_reply(open_workspace, model_settings, endpoint, caplog, key):
    caplog.set_level(logging.DEBUG)
    chat = with_liking(Chat(open_workspace(**{**model_settings, "llm_api_key": key})))
    echo = json.dumps({"error": {"message": f"密钥{key}不对"}}, ensure_ascii=False)
    echoes = [Raw(401, echo), Raw(401, echo.replace("/", "\\/")), Raw(200, echo), Raw(500, f"<p>Bearer {key}</p>")]
    for endpoint.otherwise in echoes:
        failure = (await chat.dream()).error
        assert "[key]" in str(failure)
        assert key not in f"{failure} {failure.chinese}"
    assert key not in caplog.text + repr(chat.workspace.settings)
    assert not files_holding(chat.workspace.folder, key)


async def test_a_key_in_the_models_note_is_not_kept(model_chat, model_settings, endpoint):
    endpoint.then(lambda call: {"changes": remember(call), "note": call.headers["authorization"]})
    await with_liking(model_chat).dream()
    assert model_chat.texts() == [LIKING[1:]]
    assert not files_holding(model_chat.workspace.folder, model_settings["llm_api_key"])
