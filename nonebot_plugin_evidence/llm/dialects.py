"""How to ask each provider for a structured answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import urlsplit

from ..language.text import Masked

T = TypeVar("T")
Mode = Literal["json_schema", "named_tool", "any_tool", "json_object", "plain"]
_LOCAL_PORTS = (11434, 8000, 8080, 1234)


@dataclass(frozen=True)
class Function(Generic[T]):
    """The shape of an answer. `read` raises ValueError, with a Chinese reason, for arguments that do not fit."""

    name: str
    description: str
    schema: Mapping[str, Any]
    read: Callable[[dict[str, Any]], T]


@dataclass(frozen=True)
class Question(Generic[T]):
    system: Masked
    user: Masked
    function: Function[T]
    max_tokens: int
    temperature: float | None = None


def strict_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """Every field required and no others: the only form that all providers accept."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _is(url: str, *domains: str) -> bool:
    host = urlsplit(url).hostname or ""
    return any(host == domain or host.endswith("." + domain) for domain in domains)


def is_local(url: str) -> bool:
    return _is(url, "localhost", "127.0.0.1", "::1", "host.docker.internal") or urlsplit(url).port in _LOCAL_PORTS


def ladder(url: str, model: str) -> list[Mode]:
    """The modes to try, best first. Local servers ignore a forced function, but enforce a schema by grammar."""
    if is_local(url) or _is(url, "openai.com", "volces.com") or "kimi-k3" in model.lower():
        return ["json_schema", "named_tool", "any_tool", "json_object", "plain"]
    if _is(url, "bigmodel.cn", "z.ai"):
        return ["any_tool", "json_object", "plain"]
    return ["named_tool", "any_tool", "json_object", "json_schema", "plain"]


def thinking_off(url: str, model: str) -> dict[str, Any]:
    """Thinking multiplies the cost and forbids forcing. Unknown hosts get no switch, as some refuse unknown fields."""
    if _is(url, "deepseek.com", "volces.com") or (_is(url, "moonshot.cn", "moonshot.ai") and "k2" in model):
        return {"thinking": {"type": "disabled"}}
    if _is(url, "aliyuncs.com", "siliconflow.cn", "siliconflow.com"):
        return {"enable_thinking": False}
    if _is(url, "bigmodel.cn", "z.ai"):
        # glm-5.3 cannot stop thinking.
        return (
            {"reasoning_effort": "low"} if model.lower().startswith("glm-5.3") else {"thinking": {"type": "disabled"}}
        )
    if urlsplit(url).port == 11434:
        return {"reasoning_effort": "none"}
    return {}


def fields_for(mode: Mode, function: Function[Any]) -> dict[str, Any]:
    if mode == "json_schema":
        schema = {"name": function.name, "strict": True, "schema": function.schema}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}
    if mode == "json_object":
        return {"response_format": {"type": "json_object"}}
    if mode == "plain":
        return {}
    tool = {"name": function.name, "description": function.description, "parameters": function.schema}
    choice = {"type": "function", "function": {"name": function.name}} if mode == "named_tool" else "auto"
    return {"tools": [{"type": "function", "function": tool}], "tool_choice": choice}
