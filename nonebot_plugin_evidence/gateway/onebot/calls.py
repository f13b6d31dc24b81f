"""The gateway's calls, in OneBot."""

import asyncio
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from nonebot.adapters.onebot.v11 import ActionFailed, Message, MessageSegment
from nonebot.exception import ApiNotAvailable

from ...journal.announcements import AnnouncementList, ListedAnnouncement
from ...journal.essence import Essence
from ...journal.gaps import Walk
from ...journal.records import Upload
from ...journal.segments import Segment
from ...journal.unread import NotRead
from ...memory.workspace import PRIVATE
from .. import results
from ..protocol import FORWARD_AUTHOR, MAX_ESSENCE, ChatEvent, ForwardNode, Gateway, Outgoing
from ..results import MALFORMED, GatewayError, Json, expecting_shape, listed, number_of, seconds_of
from . import events
from .history import LAGRANGE, LLONEBOT, NAPCAT, SNOWLUMA, Pager

PICTURE_LINK = "https://gdynamic.qpic.cn/gdynamic/{}/0"
_UNKNOWN_ACTION = (404, 1404)
_VOICE_CALLS = ("fetch_ptt_text", "voice_msg_to_text")  # NapCat's and LLOneBot's
_OCR_TRIALS, _OCR_REST_SECONDS = 3, 3600
_DEEPEST_RESULT = 4
# 群(1)成员2不存在, 群成员未找到, MEMBER_NOT_FOUND, Group member not found; but not 获取群成员失败 or 群不存在
_NO_SUCH_MEMBER = re.compile(
    r"[成群]员[\s\d()]{0,24}(?:不存在|未找到)|不是群成员|不在群[里内中]|member[\s\d_]{1,24}not[ _]found|not a member|no such member",
    re.IGNORECASE,
)


class OneBotGateway(Gateway):
    heard = staticmethod(events.heard)
    _ocr_has_worked, _ocr_failures, _ocr_rests_until = False, 0, 0.0

    def sent(self, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
        return events.sent(self.account, api, data, result, began)

    async def send(self, scope: str, message: Outgoing, answering: ChatEvent | None = None) -> str:
        kind, key = ("private", "user_id") if scope.startswith(PRIVATE) else ("group", "group_id")
        to: dict[str, Any] = {key: int(scope.removeprefix(PRIVATE))}
        if message.pages:
            pages = (Message(MessageSegment.text(page)) for page in message.pages)
            nodes = Message(MessageSegment.node_custom(int(self.account), FORWARD_AUTHOR, page) for page in pages)
            result = await self.call("send_group_forward_msg", messages=nodes, **to)
        elif not answering:
            result = await self.call(f"send_{kind}_msg", message=_message(message), **to)
        else:
            result = await self._answer(answering, message_type=kind, message=_message(message), **to)
        return str(result.get("message_id") or "") if isinstance(result, Mapping) else ""

    async def _answer(self, event: ChatEvent, **params: Any) -> Any:
        """Given a temporary session's group, NapCat may post the message there. Only two others are known not to."""
        try:
            return await self.call("send_msg", **params)
        except GatewayError as error:
            if error.may_have_acted or not event.via_group or await self.known_as() not in (LLONEBOT, SNOWLUMA):
                raise
        return await self.call("send_msg", group_id=int(event.via_group), **params)

    async def implementation(self) -> str:
        version = await self.call("get_version_info")
        return str(version.get("app_name")) if isinstance(version, Mapping) else ""

    async def _means_no_member(self, refusal: Json) -> bool:
        """NapCat says the same when its lookup times out, and before its cache has loaded."""
        return bool(_NO_SUCH_MEMBER.search(" ".join(map(str, refusal.values())))) and await self.known_as() != NAPCAT

    async def history(self, group: str, since: int, cap: int) -> Walk:
        return await Pager(self, await self.known_as(), group, since, cap).walk()

    async def revive_files(self, group: str, since: int, cap: int) -> None:
        """A restarted NapCat knows a file's id only once its message has been read from the history."""
        if await self.known_as() == NAPCAT:
            await self.history(group, since, cap)

    async def announcements(self, group: str) -> AnnouncementList:
        def read(entry: Json) -> ListedAnnouncement:
            notice, user, posted_at = map(entry.get, ("notice_id", "sender_id", "publish_time"))
            message = entry["message"]
            images = message.get("images") or message.get("image") or ()
            pictures = [PICTURE_LINK.format(quote(str(image["id"]), safe="")) for image in images]
            return results.announcement(self.account, notice, user, posted_at, message.get("text"), pictures)

        entries, name = listed(await self.call_gently("_get_group_notice", group_id=int(group))), await self.known_as()
        return AnnouncementList.of(results.read_each(read, entries), name, has_every_kind=name in (LLONEBOT, LAGRANGE))

    async def essence(self, group: str) -> list[Essence | None]:
        found: list[Essence | None] = []
        for entry in listed(await self.call_gently("get_essence_msg_list", group_id=int(group)))[:MAX_ESSENCE]:
            try:
                found.append(await self._essence(group, entry))
            except MALFORMED:
                found.append(None)
        return found

    async def _essence(self, group: str, entry: Json) -> Essence:
        """NapCat gives no time, and LLOneBot no content. The message itself has both, while the gateway knows it."""
        user, message_id = number_of(entry["sender_id"]), entry["message_id"]
        content, said_at = entry.get("content"), seconds_of(entry.get("sender_time"))
        try:
            message = {} if content and said_at else await self.call_gently("get_msg", message_id=message_id) or {}
        except GatewayError as error:
            if error.reason == "unanswered":  # It may know the message.
                raise
            message = {}
        sender = message.get("user_id") or (message.get("sender") or {}).get("user_id")
        # A made-up id may be that of another message.
        if str(sender) == user and str(message.get("group_id") or group) == group:
            content, said_at = content or message.get("message"), said_at or seconds_of(message.get("time"))
        if not (when := said_at or seconds_of(entry.get("operator_time"))):
            raise ValueError("the entry has no time")
        about = {"time": when, "message_id": str(message_id), "bot": self.account, "origin": "listed"}
        names = {"nickname": entry.get("sender_nick")}
        return Essence(results.message_record(group, user, names, events.segments_of(content), **about), bool(said_at))

    async def file_link(self, scope: str, upload: Upload) -> str:
        """`get_file` is never used: it gives a path on another machine."""
        if scope.startswith(PRIVATE):
            user = int(scope.removeprefix(PRIVATE))
            return await self._field("url", "get_private_file_url", user_id=user, file_id=upload.id)
        return await self._field(
            "url", "get_group_file_url", group_id=int(scope), file_id=upload.id, busid=upload.busid
        )

    async def picture_link(self, file: str) -> str:
        return await self._field("url", "get_image", file=file)

    async def forward(self, forward_id: str) -> list[ForwardNode]:
        result = await self.call("get_forward_msg", id=forward_id)
        with expecting_shape():
            return _nodes(listed(result.get("messages", result.get("message"))))

    async def transcribe(self, message_id: str) -> str:
        """Both calls are tried, since a fork's name does not tell which it has."""
        failure = GatewayError("unsupported")
        as_sent = int(message_id) if message_id.removeprefix("-").isdecimal() else message_id
        for api in _VOICE_CALLS:
            try:
                result = await self.call(api, message_id=as_sent)
            except GatewayError as error:
                failure = error if failure.reason == "unsupported" else failure
                continue
            if not isinstance(result, Mapping) or not isinstance(text := result.get("text"), str):
                raise GatewayError("malformed")
            return text
        raise failure

    @property
    def may_have_ocr(self) -> bool:
        return "ocr_image" not in self._missing and time.monotonic() >= self._ocr_rests_until

    async def recognise(self, link: str) -> str:
        """NapCat lists the call everywhere, and it fails except on Windows. One that never works is given a rest."""
        if not self.may_have_ocr:
            raise NotRead("no-engine")
        try:
            result = await self.call("ocr_image", image=link)
        except GatewayError as error:
            if self._ocr_has_worked:
                raise
            self._ocr_failures += 1
            if self._ocr_failures >= _OCR_TRIALS:
                self._ocr_rests_until = time.monotonic() + _OCR_REST_SECONDS
            raise NotRead("no-engine") from error
        if (lines := _lines_in(result, _DEEPEST_RESULT)) is None:
            raise GatewayError("malformed")
        self._ocr_has_worked = True
        return "\n".join(lines)

    async def _request(self, api: str, params: dict[str, Any]) -> Any:
        # On a connection that has closed, the adapter would go on waiting until its time-out.
        call = asyncio.create_task(self.bot.call_api(api, **params))
        call.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([call, self.closed], return_when=asyncio.FIRST_COMPLETED)
        try:
            return call.result()
        except ActionFailed as error:
            is_unknown = error.info.get("retcode") in _UNKNOWN_ACTION
            raise (GatewayError("unsupported", api) if is_unknown else results.refusal(api, error.info)) from error
        except Exception as error:  # The adapter passes on whatever the web server raises.
            raise GatewayError("unanswered", api, may_have_acted=not isinstance(error, ApiNotAvailable)) from error


def _message(message: Outgoing) -> Message:
    parts = [MessageSegment("reply", {"id": message.reply_to})] if message.reply_to else []
    for user in message.mentions:
        parts += [MessageSegment.at(user), MessageSegment.text(" ")]
    parts += [MessageSegment.image(message.image)] if message.image else []
    return Message([*parts, MessageSegment.text(message.text)] if message.text else parts)


def _nodes(items: list[Any]) -> list[ForwardNode]:
    def inlined(segment: Segment) -> Segment:
        """NapCat inlines a nested forward, and refuses to fetch it by its own id."""
        inner = [segment] if segment.get("type") == "node" else (segment.get("data") or {}).get("content")
        is_inlined = segment.get("type") in ("forward", "node") and inner and isinstance(inner, list)
        return {"type": "forward", "data": {"nodes": _nodes(list(inner or ()))}} if is_inlined else segment

    nodes = []
    for item in items:
        node = item["data"] if item.get("type") == "node" and "data" in item else item
        author = node.get("user_id") or node.get("uin") or (node.get("sender") or {}).get("user_id")
        segments = events.segments_of(node.get("message") or node.get("content"))
        nodes.append(ForwardNode(list(map(inlined, segments)), str(author)))
    return nodes


def _lines_in(result: object, depth: int) -> list[str] | None:
    """None for an unknown shape. NapCat passes on QQ's own result, so any list of objects with a `text` will do."""
    if isinstance(result, Mapping) and isinstance(result.get("text"), str):
        return [result["text"]]
    if not depth or not isinstance(result, Mapping | list):
        return None
    parts = result.values() if isinstance(result, Mapping) else result
    found = [lines for part in parts if (lines := _lines_in(part, depth - 1)) is not None]
    return [line for lines in found for line in lines] if found or result == [] else None
