"""Read what an endpoint sent back. The SDK validates none of it."""

import json
import re
from typing import Any, Literal

from ..errors import CreditError, ModelError, ModerationError

_MODERATION = re.compile(
    r"content exists risk|data_?inspection_?failed|\"1301\"|\b1301\b(?=[,}])|content_filter|high risk"
    r"|sensitivecontentdetected|sensitive_words_detected|content_policy_violation|不安全或敏感",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:balance|quota|user_quota)|arrearage|exceeded_current_quota|\"code\": ?\"?(?:1113|30001)\b"
    r"|balance is insufficient|余额不足|额度不足|欠费",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum context|prompt is too long|input length|input is too long|too many tokens",
    re.IGNORECASE,
)
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)


class Unusable(Exception):
    """An answer came, but not in the agreed shape. The message is Chinese, since the model is told."""


class Rejected(Exception):
    """A failure that asking again, or asking differently, may cure."""

    def __init__(self, cure: Literal["wait", "rename_limit", "drop_extras", "next_mode"], error: ModelError) -> None:
        super().__init__(str(error))
        self.cure = cure
        self.error = error
        self.retry_after = 0


def failure(status: int, body: str) -> ModelError | Rejected:
    """Classify by the body first: providers send moderation as 500, and an empty account as 429."""
    said = f"HTTP {status}: {_message_in(body)}"
    if _MODERATION.search(body):
        return ModerationError(
            f"The provider's moderation refused the request ({said}).", "模型服务的内容审核拒绝了请求"
        )
    if status == 402 or _NO_CREDIT.search(body):
        return CreditError(f"The provider's account has no credit ({said}).", "模型账户余额不足")
    if status in (401, 403):
        return ModelError(f"The endpoint refused the key. Check EVIDENCE_LLM_API_KEY ({said}).", "模型服务不认这个密钥")
    if status == 404 or "无可用渠道" in body or re.search(r"model.{0,40}not.{0,3}(?:found|exist)", body, re.IGNORECASE):
        return ModelError(
            f"No such endpoint or model. Check EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL ({said}).",
            "找不到这个模型，请检查地址和模型名",
        )
    if status == 413 or _TOO_LONG.search(body):
        return ModelError(
            f"The model's context is too small. Raise it, or lower EVIDENCE_PACKET_TOKENS ({said}).",
            "请求超出了模型的上下文长度，请调小 EVIDENCE_PACKET_TOKENS",
        )
    if status in (408, 409, 429) or status >= 500:
        chinese = "模型服务限流了" if status == 429 else f"模型服务暂时不可用（HTTP {status}）"
        return Rejected("wait", ModelError(f"The endpoint is busy or down ({said}).", chinese))
    refused = ModelError(f"The endpoint refused the request ({said}).", f"模型服务拒绝了请求（HTTP {status}）")
    if status not in (400, 422):
        return refused
    if "max_completion_tokens" in body and re.search("unsupported|not supported|instead", body, re.IGNORECASE):
        return Rejected("rename_limit", refused)
    if re.search("max_(?:completion_)?tokens", body):
        return ModelError(
            f"The endpoint refuses the output limit. Lower EVIDENCE_LLM_MAX_TOKENS ({said}).",
            "模型不接受这么大的 max_tokens，请调小 EVIDENCE_LLM_MAX_TOKENS",
        )
    about_extras = re.search("temperature|thinking|reasoning_effort", body) and not re.search("tool", body)
    return Rejected("drop_extras" if about_extras else "next_mode", refused)


def _message_in(body: str) -> str:
    found = re.search(r'"message"\s*:\s*"((?:[^"\\]|\\.){1,400})', body)
    return " ".join((found[1] if found else body[:200]).split()) or "no body"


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


def tokens_used(reply: dict[str, Any]) -> tuple[int | None, int | None]:
    usage = _mapping(reply.get("usage"))
    given = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    first, second = (count if isinstance(count, int) and 0 < count < 10**8 else None for count in given)
    return first, second


def arguments_in(reply: dict[str, Any]) -> dict[str, Any]:
    choice = reply["choices"][0]
    message, finish = _mapping(choice.get("message")), str(choice.get("finish_reason"))
    if finish.startswith(("content_filter", "sensitive")) or message.get("refusal"):
        raise ModerationError(
            f"The provider's moderation stopped the answer ({finish[:60]}).", "模型服务的内容审核拦下了回答"
        )
    if finish == "length":
        raise Unusable("回答太长，被截断了")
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
            value = _decoded_list(value)
            merged[name] = (
                merged[name] + value if isinstance(value, list) and isinstance(merged.get(name), list) else value
            )
    return merged


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _object_in(given: object) -> dict[str, Any]:
    if isinstance(given, dict):
        return given
    text = _THINKING.sub("", given).strip() if isinstance(given, str) else ""
    if not text or text.startswith("<think"):
        raise Unusable("回答是空的")
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        raise Unusable("回答不是合法的 JSON 对象") from None
    # A server without a tool parser passes the call through as text.
    return _object_in(value["arguments"]) if set(value) == {"name", "arguments"} else dict(value)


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
    listed = [*(reply.get("data") or []), *(reply.get("models") or []), reply.get("default_generation_settings")]
    for entry in map(_mapping, listed):
        if str(entry.get("id") or entry.get("name") or model).removesuffix(":latest") in (model, "0"):
            sizes = (entry.get(name) for name in ("max_model_len", "context_length", "n_ctx"))
            if size := next((size for size in sizes if isinstance(size, int)), None):
                return size
    return None
