"""What a provider billed for a call: its own report in any spelling, or else an estimate."""

import json
import math
from typing import Any

from ..language.costs import Usage
from ..language.text import tokens

_CACHED = (
    "prompt_tokens_details.cached_tokens",  # OpenAI, and most that copy it
    "prompt_cache_hit_tokens",  # DeepSeek
    "cached_tokens",  # Kimi
    "input_tokens_details.cached_tokens",
    "cache_read_input_tokens",  # Relays to Anthropic
)
_REASONING = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "reasoning_tokens",
)


def billed(status: int, body: str, booked: Usage) -> Usage:
    """`booked` is the call's worst case, which stands when an answer was made and cannot be read."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        return booked if status == 200 and body.lstrip().startswith(("{", "data:")) else Usage()
    if not isinstance(reply, dict):
        return Usage()
    read, written = _input(reply.get("usage")), _output(reply.get("usage"))
    estimated = 0
    # An error costs only what it reports. An answer always costs something.
    if status == 200 and reply.get("choices"):
        if not read:
            read = estimated = booked.input_tokens
        if not written:
            written = math.ceil(tokens(json.dumps(reply["choices"], ensure_ascii=False)))
            written += _count(reply.get("usage"), *_REASONING)
            estimated += written
    return Usage(read, written, min(_count(reply.get("usage"), *_CACHED), read), estimated)


def _input(usage: object) -> int:
    # Anthropic's `input_tokens` leaves out what was read from the cache or written to it.
    parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return _count(usage, "prompt_tokens") or sum(_count(usage, part) for part in parts)


def _output(usage: object) -> int:
    """Thinking is billed as output. Most count it within the completion, and some beside it or only in the total."""
    written, reasoning = _count(usage, "completion_tokens", "output_tokens"), _count(usage, *_REASONING)
    if written and reasoning > written:
        written += reasoning
    return max(written, _count(usage, "total_tokens") - read) if (read := _input(usage)) else written


def _count(usage: object, *paths: str) -> int:
    """The first of these fields that holds a believable count."""
    for path in paths:
        value: Any = usage
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if type(value) in (int, float) and 1 <= value < 10**8:
            return int(value)
    return 0
