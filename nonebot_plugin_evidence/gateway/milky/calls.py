"""The gateway's calls, in Milky."""

from functools import partial
from itertools import count
from typing import Any

from nonebot.adapters.milky import Bot, Message, MessageSegment
from nonebot.adapters.milky.exception import ActionFailed, InvalidAccessToken, NetworkError, UnsupportedApi

from ...journal.announcements import AnnouncementList, ListedAnnouncement
from ...journal.essence import Essence
from ...journal.gaps import Walk, WalkEnding
from ...journal.marks import CLOCK_SLACK
from ...journal.records import Record, Upload
from ...memory.workspace import PRIVATE
from ...system.threads import in_thread
from .. import results
from ..protocol import FORWARD_AUTHOR, MAX_ESSENCE, ChatEvent, ForwardNode, Gateway, Outgoing
from ..results import MALFORMED, GatewayError, Json, expecting_shape, listed, read_each
from . import events

_PAGE = 30
_EMPTY_PAGES = 20
_NOT_FOUND = -404


class MilkyGateway(Gateway):
    bot: Bot
    heard = staticmethod(events.heard)

    def sent(self, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
        return events.sent(self.account, api, data, result, began)

    async def send(self, scope: str, message: Outgoing, answering: ChatEvent | None = None) -> str:
        """Never by `bot.send`, which answers a temporary session in the group that has the sender's number."""
        parts: list[MessageSegment] = [MessageSegment.reply(int(message.reply_to))] if message.reply_to else []
        for user in message.mentions:
            parts += [MessageSegment.mention(int(user)), MessageSegment.text(" ")]
        parts += [MessageSegment.image(raw=message.image)] if message.image else []
        parts += [MessageSegment.text(message.text)] if message.text else []
        if nodes := [MessageSegment.node(int(self.account), FORWARD_AUTHOR, Message(page)) for page in message.pages]:
            parts = [MessageSegment.forward(nodes)]
        kind, key = ("private", "user_id") if scope.startswith(PRIVATE) else ("group", "group_id")
        result = await self.call(f"send_{kind}_message", message=parts, **{key: int(scope.removeprefix(PRIVATE))})
        return str(result.message_seq)

    async def implementation(self) -> str:
        return await self._field("impl_name", "get_impl_info")

    async def _means_no_member(self, refusal: Json) -> bool:
        return refusal.get("retcode") == _NOT_FOUND

    async def history(self, group: str, since: int, cap: int) -> Walk:
        found: list[Record] = []
        try:
            ending = await self._page_back(group, since, cap, found)
        except (GatewayError, *MALFORMED):
            ending = "refused"
        return Walk.of([(record, bool(record.text)) for record in found], since, cap, ending)

    async def _page_back(self, group: str, since: int, cap: int, found: list[Record]) -> WalkEnding:
        """A gateway leaves out what was recalled, so only a missing next number ends the history, not an empty page."""
        read, start, empty = partial(events.record_of, self.account, now=0, origin="backfill"), None, 0
        while not found or (found[0].time >= since - CLOCK_SLACK and len(found) <= cap):
            where = {"message_scene": "group", "peer_id": int(group), "start_message_seq": start, "limit": _PAGE}
            page = await self.call_gently("get_history_messages", **where)
            known = {record.message_id for record in found[: 2 * _PAGE]}
            records = filter(None, await in_thread(read_each, read, listed(page, "messages")))
            older = [
                record for record in records if record.time and record.user != "0" and record.message_id not in known
            ]
            found[:0] = older
            if (following := page.get("next_message_seq") or 0) < 1:
                return "exhausted"
            if (empty := 0 if older else empty + 1) > _EMPTY_PAGES or (start and following >= start):
                return "stalled"
            start = following
        return "capped" if len(found) > cap else "reached"

    async def announcements(self, group: str) -> AnnouncementList:
        def read(entry: Json) -> ListedAnnouncement:
            notice, user, time, words = map(entry.get, ("announcement_id", "user_id", "time", "content"))
            pictures = [str(entry["image_url"])] if entry.get("image_url") else []
            return results.announcement(self.account, notice, user, time, words, pictures)

        entries = listed(await self.call_gently("get_group_announcements", group_id=int(group)), "announcements")
        name = await self.known_as()
        return AnnouncementList.of(read_each(read, entries), name, has_every_kind=name.startswith("LL"))

    async def essence(self, group: str) -> list[Essence | None]:
        def read(entry: Json) -> Essence:
            about = {
                "peer_id": group,
                "time": entry["message_time"],
                "group_member": {"nickname": entry["sender_name"]},
            }
            record = events.record_of(self.account, {**entry, **about}, entry["operation_time"], origin="listed")
            return Essence(record, bool(entry["message_time"]))

        entries: list[Any] = []
        for index in count():
            where = {"group_id": int(group), "page_index": index, "page_size": _PAGE}
            page = await self.call_gently("get_group_essence_messages", **where)
            entries += (more := listed(page, "messages"))
            if not more or page.get("is_end") or len(entries) >= MAX_ESSENCE:
                break
        return read_each(read, entries[:MAX_ESSENCE])

    async def file_link(self, scope: str, upload: Upload) -> str:
        file_id, _, file_hash = upload.id.partition(events.HASH_SEPARATOR)
        if not scope.startswith(PRIVATE):
            return await self._field(
                "download_url", "get_group_file_download_url", group_id=int(scope), file_id=file_id
            )
        whose = {"user_id": int(scope.removeprefix(PRIVATE)), "file_id": file_id, "file_hash": file_hash}
        return await self._field("download_url", "get_private_file_download_url", **whose)

    async def picture_link(self, file: str) -> str:
        return await self._field("url", "get_resource_temp_url", resource_id=file)

    async def forward(self, forward_id: str) -> list[ForwardNode]:
        nodes = listed(await self.call("get_forwarded_messages", forward_id=forward_id), "messages")
        with expecting_shape():
            return [ForwardNode(events.segments_of(node["segments"]), name=str(node["sender_name"])) for node in nodes]

    async def _request(self, api: str, params: dict[str, Any]) -> Any:
        """Sends pass the hooks of every plugin. Other calls avoid the adapter's models, which one odd entry fails."""
        try:
            if api.startswith("send_"):
                return await self.bot.call_api(api, **params)
            return await self.bot.adapter.call_http(self.bot.info, api, params)
        except ActionFailed as error:
            raise results.refusal(api, error.info) from error
        except UnsupportedApi as error:
            raise GatewayError("unsupported", api) from error
        except InvalidAccessToken as error:
            raise GatewayError("failed", "wrong access token") from error
        except (NetworkError, ValueError) as error:
            # Lagrange answers any exception with HTTP 500. An error that has a cause got no answer at all.
            raise GatewayError("unanswered" if error.__cause__ else "failed", api, may_have_acted=True) from error
