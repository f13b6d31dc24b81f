"""Tell from an endpoint's error what went wrong, and whether anything can be done about it."""

import json
import re
from typing import Literal

from ..errors import CreditError, ModelError, ModerationError
from ..language.text import well_formed
from ..messages import say

Cure = Literal["wait", "wait_a_minute", "rename_limit", "drop_temperature", "drop_thinking_switch", "next_mode"]
_MODERATION = re.compile(
    r"content exists risk|data_?inspection_?failed|code=1301\b|content_filter\b|high risk|prohibited_content"
    r"|sensitivecontentdetected|sensitive_words_detected|content_policy_violation|不安全或敏感"
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:balance|quota|user_quota)|arrearage|exceeded_current_quota|code=(?:1113|30001)\b"
    r"|balance is insufficient|freetieronly|free tier.{0,40}exhausted|free allocated quota|余额不足|额度不足|欠费"
    r"|overdue|past[ _-]due|unpaid|(?:credit|account) balance (?:is )?(?:too low|not enough)|out of credits?"
)
# DashScope words its per-minute limit as OpenAI words an empty account. Only the link or the native code differs.
_THROTTLED = re.compile(r"error-code#(?:token|rate)-limit|code=throttling|allocated quota exceeded")
_PER_MINUTE = re.compile(r"per[ _-]?min|\b[rt]pm\b|retry in \d|每分钟")
# OpenRouter's 404: "No endpoints found that support tool use", "… that can handle the requested parameters".
_NO_ROUTE = re.compile(r"no endpoints found that (?:support|can handle)")
_NO_MODEL = re.compile(
    r"无可用渠道|模型不存在|model names are|invalid model|model.{0,40}not.{0,3}(?:found|exist)|model_not_found"
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum context|(?:prompt|input) is too long|input length|too many tokens"
)
_MESSAGE_LENGTH = 400


class Rejected(Exception):
    """A failure that asking again, or asking differently, may cure."""

    def __init__(self, cure: Cure, error: ModelError, retry_after: float = 0) -> None:
        super().__init__(str(error))
        self.cure = cure
        self.error = error
        self.retry_after = retry_after


def failure(status: int, body: str, retry_after: float = 0) -> ModelError | Rejected:
    """Classify by the body first: providers send moderation as 500, and an empty account as 429."""
    message, labels = _explanation(body)
    said = f"HTTP {status}: {message or say('no reason given')}"
    signs = " ".join([message, *(f"{name}={value}" for name, value in labels.items())]).lower()
    if status == 200 and re.fullmatch(r"[45][0-9][0-9]", labels.get("code", "")):
        status = int(labels["code"])  # A relay that had already sent its headers.
    if _MODERATION.search(signs):
        return ModerationError(
            "The provider's moderation refused the request ({said}).", "模型服务的内容审核拒绝了请求", said=said
        )
    is_throttled = _THROTTLED.search(signs) and "free allocated quota" not in signs
    if status == 429 and (is_throttled or (_PER_MINUTE.search(signs) and not _NO_CREDIT.search(signs))):
        limited = ModelError(
            "The endpoint is busy: its limit per minute is reached ({said}).", "模型服务限流了", said=said
        )
        return Rejected("wait_a_minute", limited, retry_after)
    if status == 402 or _NO_CREDIT.search(signs):
        return CreditError("The provider's account has no credit. Top it up ({said}).", "模型账户余额不足", said=said)
    if status in (401, 403) or ("api key" in signs and status == 400):
        return ModelError(
            "The endpoint refused the key. Check EVIDENCE_LLM_API_KEY ({said}).", "模型服务不认这个密钥", said=said
        )
    refused = ModelError(
        "The endpoint refused the request ({said}).", f"模型服务拒绝了请求（HTTP {status}）", said=said
    )
    if status == 404 and _NO_ROUTE.search(signs):
        return Rejected("next_mode", refused)
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(signs):
        return ModelError(
            "No such endpoint or model. Check EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL ({said}).",
            "找不到这个模型，请检查地址和模型名",
            said=said,
        )
    if status == 413 or (status != 429 and _TOO_LONG.search(signs)):
        return ModelError(
            "The model's context is too small. Raise it, or lower EVIDENCE_PACKET_TOKENS ({said}).",
            "请求超出了模型的上下文长度，请调小 EVIDENCE_PACKET_TOKENS",
            said=said,
        )
    if status in (408, 409, 429) or status >= 500:
        chinese = "模型服务限流了" if status == 429 else f"模型服务暂时不可用（HTTP {status}）"
        return Rejected(
            "wait",
            ModelError("The endpoint is busy or down ({said}).", chinese, said=said),
            retry_after,
        )
    if status not in (400, 422):
        return refused
    if "max_completion_tokens" in signs and re.search("unsupported|not supported|instead", signs):
        return Rejected("rename_limit", refused)
    if re.search("max_(?:completion_)?tokens", signs):
        return ModelError(
            "The endpoint refuses the output limit. Lower EVIDENCE_LLM_MAX_TOKENS ({said}).",
            "模型不接受这么大的 max_tokens，请调小 EVIDENCE_LLM_MAX_TOKENS",
            said=said,
        )
    if "temperature" in signs:
        return Rejected("drop_temperature", refused)
    about_thinking = re.search("thinking|reasoning_effort|思考|code=1210", signs) and "tool" not in signs
    return Rejected("drop_thinking_switch" if about_thinking else "next_mode", refused)


def _explanation(body: str) -> tuple[str, dict[str, str]]:
    """An error's message and labels. The rest may echo the chat, where 欠费 or "high risk" mean nothing."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        error = re.sub(r"<[^<>]*>", " ", body[:4000])
    for name in ("error", "detail"):
        error = _first(error)
        if isinstance(error, dict) and error.get(name):
            error = error[name]
    error = _first(error)
    fields = error if isinstance(error, dict) else {"message": error}
    message = str(fields.get("message") or fields.get("msg") or "")[:_MESSAGE_LENGTH]
    labels = {name: str(fields[name])[:100] for name in ("code", "type", "param", "loc") if fields.get(name)}
    return well_formed(re.sub(r"[\s\x00-\x1f]+", " ", message).strip()), labels


def _first(value: object) -> object:
    return value[0] if isinstance(value, list) and value else value
