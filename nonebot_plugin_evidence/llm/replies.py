"""Read what an endpoint sent back. The SDK validates none of it."""

import json
import re
from contextlib import suppress
from typing import Any

from ..errors import ModelError, ModerationError
from .failures import Rejected, failure

_MAX_DEPTH = 10
_PROSE = ("text", "summary", "note")
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_UNSTORABLE = re.compile("[\\x00\\ud800-\\udfff]")
_FENCED = re.compile(r"```(?:json)?\s*(?=\{)", re.IGNORECASE)


class Unusable(Exception):
    """An answer came, but not in the agreed shape. The message is Chinese, since the model is told."""


class CutOff(Unusable):
    """The answer reached the output limit. What there is of it is never used."""


def completion(body: str) -> dict[str, Any]:
    """The reply as an object with at least one choice."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        if not body.strip():
            raise Rejected(
                "wait", ModelError("The endpoint closed without an answer.", "模型服务没有给出回答")
            ) from None
        raise ModelError(
            "The endpoint answered with a web page or a stream, not JSON. Check that EVIDENCE_LLM_BASE_URL ends in /v1.",
            "模型地址返回的不是接口数据，请检查 EVIDENCE_LLM_BASE_URL",
        ) from None
    choices = reply.get("choices") if isinstance(reply, dict) else None
    if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
        raise failure(200, json.dumps(reply, ensure_ascii=False))
    return dict(reply)


def arguments_in(reply: dict[str, Any]) -> dict[str, Any]:
    choice = reply["choices"][0]
    message, finish = _mapping(choice.get("message")), str(choice.get("finish_reason"))
    if finish.startswith(("content_filter", "sensitive")) or message.get("refusal"):
        raise ModerationError(
            "The provider's moderation stopped the answer ({finish}).",
            "模型服务的内容审核拦下了回答",
            finish=finish[:60],
        )
    if finish == "length":
        raise CutOff("回答太长，被截断了")
    calls = message.get("tool_calls")
    given = (
        [_mapping(_mapping(call).get("function")).get("arguments") for call in calls] if isinstance(calls, list) else []
    )
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(_mapping(part).get("text", "")) for part in content)
    merged: dict[str, Any] = {}
    # Some models make one call per item.
    for arguments in map(_object_in, given or [content]):
        for name, value in arguments.items():
            value = _storable(value if name in _PROSE else _decoded_list(value))
            merged[name] = (
                merged[name] + value if isinstance(value, list) and isinstance(merged.get(name), list) else value
            )
    return merged


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _object_in(given: object) -> dict[str, Any]:
    if isinstance(given, dict):
        return given
    text = given.strip() if isinstance(given, str) else ""
    with suppress(ValueError, RecursionError):
        # A whole object may itself quote a think tag or a fence. Some servers encode the arguments twice.
        if isinstance(whole := json.loads(text, strict=False), str):
            text = whole
        elif isinstance(whole, dict):
            return _unwrapped(whole)
    text = _THINKING.sub("", text).strip()
    if not text or text.startswith("<think"):
        raise Unusable("回答是空的")
    fence = _FENCED.search(text)
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, fence.end() if fence else text.index("{"))
    except (ValueError, RecursionError):
        raise Unusable("回答不是合法的 JSON 对象") from None
    return _unwrapped(value)


def _unwrapped(value: dict[str, Any]) -> dict[str, Any]:
    """A server without a tool parser passes the call through as text."""
    return _object_in(value["arguments"]) if set(value) == {"name", "arguments"} else value


def _storable(value: Any, depth: int = 0) -> Any:
    """JSON can carry NULs and lone surrogates, which databases and UTF-8 cannot."""
    if depth > _MAX_DEPTH:
        raise Unusable("回答嵌套太深")
    if isinstance(value, dict):
        return {name: _storable(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    return _UNSTORABLE.sub("", value) if isinstance(value, str) else value


def _decoded_list(value: object) -> object:
    if isinstance(value, str) and re.match(r"\s*\[\s*[\]{\"\d]", value):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def context_size(body: str, model: str) -> int | None:
    try:
        reply = _mapping(json.loads(body))
    except (ValueError, RecursionError):
        return None
    listed = [entry for name in ("data", "models") if isinstance(reply.get(name), list) for entry in reply[name]]
    for entry in map(_mapping, [*listed, reply.get("default_generation_settings")]):
        if str(entry.get("id") or entry.get("name") or model) in (model, f"{model}:latest"):
            sizes = (entry.get(name) for name in ("max_model_len", "context_length", "n_ctx"))
            if size := next((size for size in sizes if isinstance(size, int)), None):
                return size
    return None
