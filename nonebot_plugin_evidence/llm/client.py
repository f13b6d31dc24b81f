"""Ask one question and get one checked answer, stepping down through the modes that an endpoint may support."""

import asyncio
import json
import math
import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec
from msgspec import structs

from ..errors import ModelError
from ..language.costs import Usage
from ..language.text import tokens
from ..messages import say
from ..settings import Settings
from ..system.deferred import compile_patterns
from ..system.disk import JsonFile
from ..system.threads import in_thread
from . import dialects, replies
from .billing import billed
from .dialects import Mode, Question
from .failures import Rejected, failure
from .replies import CutOff, Unusable

if TYPE_CHECKING:
    from openai import AsyncAPIResponse, AsyncOpenAI

T = TypeVar("T")
ESTIMATE_MARGIN = 1.15
MAX_ANSWERS = 3
"""Paid answers to one question: the first, a repair, and one in the next mode."""
BACKOFF_SECONDS = (1.0, 4.0)
THROTTLE_SECONDS = (5.0, 20.0, 40.0)
"""Together they outlast a limit per minute."""
_LONGEST_WAIT = 60
_SHORTEST_SECRET = 12
_MAX_REPLY_BYTES = 4 * 2**20
_BEFORE_SENDING = ("ConnectError", "ConnectTimeout", "ProxyError")
"""By name, since the SDK's HTTP library differs between its versions."""


class Ledger(Protocol):
    def reserve(self, most: Usage) -> None: ...
    def correct(self, difference: Usage) -> None: ...


class _Response(NamedTuple):
    status: int
    body: str
    retry_after: float = 0


class _NotSent(Rejected):
    """No connection was made, so nothing was billed."""


class RequestStyle(msgspec.Struct):
    """What has worked for a URL and model."""

    mode: Mode
    limit_name: str = "max_tokens"
    temperature: bool = True
    thinking_switch: bool = True


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    mode: Mode
    prompt_was_cut: bool
    """The server counted far fewer tokens than were sent, as Ollama does when it drops a prompt's beginning."""


def input_tokens(question: Question[Any]) -> int:
    """A ceiling for what one request sends."""
    schema = json.dumps(question.function.schema, ensure_ascii=False)
    return math.ceil(ESTIMATE_MARGIN * tokens(question.system + question.user + schema))


class Endpoint:
    def __init__(self, settings: Settings, model: str, folder: Path) -> None:
        self.model = model
        self._settings = settings
        self._key = settings.llm_api_key.get_secret_value()
        self._ladder = dialects.ladder(settings.llm_base_url, model)
        key = sha256(f"{settings.llm_base_url} {model} {settings.llm_extra_body}".encode()).hexdigest()[:16]
        self._memo = JsonFile(folder / "endpoints" / f"{key}.json", RequestStyle, lambda: RequestStyle(self._ladder[0]))

    async def ask(self, question: Question[T], account: Ledger) -> Answer[T]:
        remembered = await in_thread(self._recall)
        style = structs.replace(remembered)
        modes = [mode for mode in self._ladder if mode != style.mode]
        waits = {"wait": list(BACKOFF_SECONDS), "wait_a_minute": list(THROTTLE_SECONDS)}
        answers, complaint = 0, ""
        async with await in_thread(self._connect) as client:
            while True:
                request = self._request(question, style, complaint)
                try:
                    reply, was_cut = await self._call(client, request, question, account)
                except Rejected as rejected:
                    if waits.get(rejected.cure) and rejected.retry_after <= _LONGEST_WAIT:
                        await asyncio.sleep(max(waits[rejected.cure].pop(0), rejected.retry_after))
                    elif rejected.cure in waits or not self._adjust(style, modes, rejected, request):
                        raise rejected.error from None
                    continue
                try:
                    value = question.function.read(replies.arguments_in(reply))
                except (Unusable, ValueError) as problem:
                    answers += 1
                    # Another mode would be cut off just the same.
                    if answers >= MAX_ANSWERS or (complaint and (not modes or isinstance(problem, CutOff))):
                        raise _unusable(problem, was_cut) from None
                    if complaint:
                        style.mode = modes.pop(0)
                    complaint = str(problem)
                    continue
                if style != remembered:
                    await in_thread(self._remember, style)
                return Answer(value, style.mode, was_cut)

    async def context_size(self) -> int | None:
        """What a local server says of its context window: vLLM in its model list, llama.cpp and Ollama beside it."""
        import openai

        base = self._settings.llm_base_url
        beside = [base.removesuffix("/v1") + path for path in ("/props", "/api/ps")] if dialects.is_local(base) else []
        async with await in_thread(self._connect) as client:
            for url in (*beside, f"{base}/models"):
                with suppress(openai.APIError, asyncio.TimeoutError):
                    body = await asyncio.wait_for(client.get(url, cast_to=str), 10)
                    if size := replies.context_size(str(body), self.model):
                        return size
        return None

    async def _call(
        self, client: "AsyncOpenAI", request: dict[str, Any], question: Question[Any], account: Ledger
    ) -> tuple[dict[str, Any], bool]:
        sent, allowed, prices = input_tokens(question), question.max_tokens, self._settings.prices(self.model)
        # A call that is abandoned or broken off may be billed in full, so its booking stands.
        used = booked = Usage(sent, allowed, estimated_tokens=sent + allowed).at(prices)
        await in_thread(account.reserve, booked)
        try:
            response = await asyncio.wait_for(self._post(client, request), self._settings.llm_timeout)
            used = billed(response.status, response.body, booked).at(prices)
            if response.status != 200:
                raise failure(*response)
            return replies.completion(response.body), sent > 2500 and used.input_tokens < 0.45 * sent
        except _NotSent:
            used = Usage()
            raise
        except asyncio.TimeoutError:
            seconds = f"{self._settings.llm_timeout:g}"
            raise ModelError(
                "The endpoint gave no answer within {seconds} seconds (EVIDENCE_LLM_TIMEOUT).",
                f"模型 {seconds} 秒内没有回答，超时了",
                seconds=seconds,
            ) from None
        finally:
            await asyncio.shield(in_thread(account.correct, used - booked))

    def _adjust(self, style: RequestStyle, modes: list[Mode], rejected: Rejected, request: dict[str, Any]) -> bool:
        """Change the request as a refusal suggests. False when nothing is left to try."""
        has_switch = style.thinking_switch and dialects.thinking_off(self._settings.llm_base_url, self.model)
        if rejected.cure == "rename_limit" and style.limit_name == "max_tokens":
            style.limit_name = "max_completion_tokens"
        elif rejected.cure == "drop_temperature" and style.temperature and "temperature" in request["extra_body"]:
            style.temperature = False
        elif rejected.cure == "drop_thinking_switch" and has_switch:
            style.thinking_switch = False
        elif modes:
            style.mode = modes.pop(0)
        elif has_switch:
            # Every mode was refused, and SiliconFlow does not always say which field it minds.
            style.thinking_switch = False
            style.mode = self._ladder[0]
            modes.extend(self._ladder[1:])
        else:
            return False
        return True

    def _request(self, question: Question[Any], style: RequestStyle, complaint: str) -> dict[str, Any]:
        repair = f"\n\n上一次的回答无法使用：{complaint}。请严格按格式重新回答，写得简短些。" if complaint else ""
        extras = dialects.thinking_off(self._settings.llm_base_url, self.model) if style.thinking_switch else {}
        if style.temperature and question.temperature is not None:
            extras["temperature"] = question.temperature
        return {
            "model": self.model,
            "messages": [
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.user + repair},
            ],
            style.limit_name: question.max_tokens,
            **dialects.fields_for(style.mode, question.function),
            "extra_body": {**extras, **self._settings.llm_extra_body},
        }

    async def _post(self, client: "AsyncOpenAI", request: dict[str, Any]) -> _Response:
        import openai

        try:
            async with client.chat.completions.with_streaming_response.create(**request) as response:
                text = await _read(response)
                # A placeholder key such as "ollama" may be a word of the answer.
                may_hold_key = len(self._key) >= _SHORTEST_SECRET or '"choices"' not in text
                return _Response(200, self._without_key(text) if may_hold_key else text)
        except openai.APIStatusError as error:
            after = error.response.headers.get("retry-after", "")
            seconds = float(after) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", after) else 0
            return _Response(error.status_code, self._without_key(error.response.text), seconds)
        except openai.APIConnectionError as error:
            cause = self._without_key(repr(error.__cause__ or error))
            unreachable = ModelError(
                "Cannot reach the endpoint at EVIDENCE_LLM_BASE_URL: {cause}.", "连不上模型服务", cause=cause
            )
            kind = _NotSent if type(error.__cause__).__name__ in _BEFORE_SENDING else Rejected
            raise kind("wait", unreachable) from None

    def _without_key(self, text: str) -> str:
        """Providers echo keys in their errors, sometimes half starred out."""
        written = json.dumps(self._key)[1:-1]
        for form in {self._key, written, written.replace("/", "\\/")} if self._key else ():
            whole = re.escape(form) if len(form) >= _SHORTEST_SECRET else rf"(?<![\w\"]){re.escape(form)}(?!\w)"
            text = re.sub(whole, "[key]", text, flags=re.ASCII)
        return re.sub(r"\bsk-[\w*.-]{6,}", "[key]", text, flags=re.ASCII)

    def _connect(self) -> "AsyncOpenAI":
        """Importing the SDK and loading certificates take a second, so this runs in a thread."""
        import openai

        compile_patterns()  # A reply is screened on the event loop.
        proxy = self._settings.llm_proxy
        # The SDK would send these, meant for another program, to this endpoint.
        ambient = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
        own: dict[str, Any] = {"authorization": f"Bearer {self._key or 'none'}", "content-type": "application/json"}
        names = ("Authorization", "OpenAI-Organization", "OpenAI-Project", *ambient)
        client = openai.AsyncOpenAI(
            base_url=self._settings.llm_base_url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            default_headers={name: own.get(name.lower(), openai.Omit()) for name in names},
            # A system proxy would apply even to 127.0.0.1.
            http_client=openai.DefaultAsyncHttpxClient(
                verify=_tls(),
                trust_env=False,
                follow_redirects=False,
                proxy=proxy.get_secret_value() if proxy else None,
            ),
        )
        client.chat.completions.with_streaming_response  # noqa: B018 (the SDK imports its resources on first use)
        return client

    def _recall(self) -> RequestStyle:
        with suppress(OSError):
            return self._memo.read()
        return self._memo.empty()

    def _remember(self, style: RequestStyle) -> None:
        # Only a shortcut is lost if this fails, while a paid answer would be lost by raising.
        with suppress(OSError):
            self._memo.write(style)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates costs more than all the rest of a call, so every client shares them."""
    import httpx2

    return httpx2.create_ssl_context(trust_env=False)


async def _read(response: "AsyncAPIResponse[Any]") -> str:
    import openai

    body = bytearray()
    try:
        async for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _MAX_REPLY_BYTES:
                break
        else:
            return body.decode("utf-8", "replace")
    except Exception as error:  # The SDK wraps what its HTTP library raises only until the headers have come.
        raise openai.APIConnectionError(request=response.http_request) from error
    raise ModelError("The endpoint's reply is larger than 4 MiB.", "模型的回答大得不正常")


def _unusable(problem: Exception, prompt_was_cut: bool) -> ModelError:
    hint = chinese = ""
    if prompt_was_cut:
        hint = say(" The server cut the request. Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH).")
        chinese = "，模型的上下文长度可能太小"
    elif isinstance(problem, CutOff):
        hint = say(" Raise EVIDENCE_LLM_MAX_TOKENS, or switch thinking off through EVIDENCE_LLM_EXTRA_BODY.")
        chinese = "，请调大 EVIDENCE_LLM_MAX_TOKENS 或关闭思考"
    return ModelError(
        "The model's answers were unusable ({problem}).{hint}",
        f"模型的回答没法用：{problem}{chinese}",
        problem=problem,
        hint=hint,
    )
