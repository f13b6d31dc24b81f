"""One connection's calls for reading media. It remembers those that the gateway lacks."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from nonebot import get_bots
from nonebot.adapters.onebot.v11 import ActionFailed, Bot

from ...journal.unread import NotRead
from ..gateway import API_ERRORS, UNKNOWN_ACTION

_VOICE_CALLS = ("fetch_ptt_text", "voice_msg_to_text")  # NapCat's and LLOneBot's
_OCR_TRIALS, _OCR_REST_SECONDS = 3, 3600
_DEEPEST_RESULT = 4
_TRIED_KEPT = 1000


class Calls:
    """Each method raises NotRead."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        self.tried: deque[tuple[str, str]] = deque(maxlen=_TRIED_KEPT)
        """By group and record. What arrives as a connection opens is also found by the look for unfinished messages."""
        self._missing: set[str] = set()
        self._ocr_has_worked = False
        self._ocr_failures = 0
        self._ocr_rests_until = 0.0

    @property
    def is_connected(self) -> bool:
        return get_bots().get(self.bot.self_id) is self.bot

    async def call(self, api: str, **params: Any) -> Any:
        if api in self._missing:
            raise NotRead("unsupported")
        try:
            return await self.bot.call_api(api, **params)
        except ActionFailed as error:
            if error.info.get("retcode") not in UNKNOWN_ACTION:
                raise NotRead("failed") from error
            self._missing.add(api)
            raise NotRead("unsupported") from error
        except API_ERRORS as error:
            raise NotRead("unanswered") from error

    async def transcribe(self, message_id: str) -> str:
        """Both calls are tried, since a fork's name does not tell which it has."""
        failure = NotRead("unsupported")
        for api in _VOICE_CALLS:
            try:
                result = await self.call(api, message_id=_as_sent(message_id))
            except NotRead as error:
                failure = error if failure.reason == "unsupported" else failure
                continue
            if not isinstance(result, Mapping) or not isinstance(text := result.get("text"), str):
                raise NotRead("malformed")
            return text
        raise failure

    async def fresh_link(self, file: str) -> str:
        """Empty if there is none. The result's `file` is a path on the gateway's machine, and is never opened."""
        try:
            result = await self.call("get_image", file=file) if file else None
        except NotRead:
            return ""
        return str(result.get("url") or "") if isinstance(result, Mapping) else ""

    @property
    def may_have_ocr(self) -> bool:
        return "ocr_image" not in self._missing and time.monotonic() >= self._ocr_rests_until

    async def recognise(self, link: str) -> str:
        """NapCat lists the call everywhere, and it fails except on Windows. One that never works is given a rest."""
        if not self.may_have_ocr:
            raise NotRead("no-engine")
        try:
            result = await self.call("ocr_image", image=link)
        except NotRead as error:
            if self._ocr_has_worked:
                raise
            self._ocr_failures += 1
            if self._ocr_failures >= _OCR_TRIALS:
                self._ocr_rests_until = time.monotonic() + _OCR_REST_SECONDS
            raise NotRead("no-engine") from error
        if (lines := _lines_in(result, _DEEPEST_RESULT)) is None:
            raise NotRead("malformed")
        self._ocr_has_worked = True
        return "\n".join(lines)


def _as_sent(message_id: str) -> int | str:
    return int(message_id) if message_id.removeprefix("-").isdecimal() else message_id


def _lines_in(result: object, depth: int) -> list[str] | None:
    """None for an unknown shape. NapCat passes on QQ's own result, so any list of objects with a `text` will do."""
    if isinstance(result, Mapping) and isinstance(result.get("text"), str):
        return [result["text"]]
    if not depth or not isinstance(result, Mapping | list):
        return None
    parts = result.values() if isinstance(result, Mapping) else result
    found = [lines for part in parts if (lines := _lines_in(part, depth - 1)) is not None]
    return [line for lines in found for line in lines] if found or result == [] else None
