"""The simulated gateways with members, friends and sending, and what goes wrong with those in each one's source."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager
from typing import NamedTuple

from nonebot_plugin_evidence.fronts.cli import loopback

from . import gateway_media, gateways, notice_gateways
from .gateways import File
from .room import text
from .support import NAMES, OWNER

TIMEOUT = "Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg"


class Delivered(NamedTuple):
    """A message of the bot's, where QQ put it."""

    where: str
    """A group's number, or the number of whoever got it in private."""
    text: str
    kinds: list
    mentions: list


class WithMembers:
    """It has every feature: media and notices too."""

    lookup_downloads_list = False

    def __init__(self, host):
        super().__init__(host)
        self.roles = defaultdict(lambda: {str(self.account): "member", OWNER: "owner"})
        self.names, self.nicknames, self.friends, self.temporary = {}, dict(NAMES), set(), {}
        """`temporary` holds the group from which each open temporary session came."""
        self.delivered = asyncio.Queue()
        self.downloads = self.list_calls = 0
        """Of whole member lists from QQ, and from the gateway's cache."""
        self.fails_lookups = self.times_out = False

    def handlers(self):
        sends = ("send_msg", "send_group_msg", "send_private_msg", "send_group_forward_msg")
        return dict.fromkeys(sends, self._send) | {
            "get_group_list": self._groups,
            "get_friend_list": lambda _: [{"user_id": int(user)} for user in self.friends],
            "get_group_member_info": self._lookup,
            "get_group_member_list": self._members,
            "get_group_file_url": lambda params: {"url": self.file_link(params)},
        }

    @asynccontextmanager
    async def connected(self, bot):
        async with super().connected(bot) as peer:
            peer.handlers.update(self.handlers())
            yield peer

    def join(self, group, *users):
        self.roles[group].update(dict.fromkeys(users, "member"))

    async def admit(self, group, user):
        self.join(group, user)
        await self._notice(
            gateways.Post(group, 0, int(user), 0, ""), "group_increase", sub_type="approve", operator_id=0
        )

    async def kick(self, group, user):
        del self.roles[group][user]
        await self._notice(gateways.Post(group, 0, int(user), 0, ""), "group_decrease", sub_type="kick", operator_id=1)

    async def whisper(self, user, words, via=0):
        """Returns the message's id. `via` is the group from which they open a temporary session."""
        event = self.peer.message(via, int(user), words, message_type="private", sub_type="group" if via else "friend")
        self.temporary |= {user: via} if via else {}
        await self.peer.emit({name: value for name, value in event.items() if via or name != "group_id"})
        return event["message_id"]

    async def recall_whisper(self, user, message_id):
        notice = {"post_type": "notice", "notice_type": "friend_recall", "time": 1}
        await self.peer.emit(notice | {"user_id": int(user), "message_id": message_id})

    async def next(self):
        return await asyncio.wait_for(self.delivered.get(), 60)

    async def ask(self, group, user, words):
        await self.say(group, user, words)
        return (await self.next()).text

    async def ask_in_private(self, user, words, via=0):
        await self.whisper(user, words, via)
        reply = await self.next()
        assert reply.where == user
        return reply.text

    def quote(self, post, words):
        return [{"type": "reply", "data": {"id": str(self.message_id(post))}}, text(words)]

    def list_as_essence(self, post):
        return notice_gateways.WithNotices.make_essence(self, post)

    def segments(self, content):
        return (
            [{"type": "file", "data": self.file_segment(content)}]
            if isinstance(content, File)
            else super().segments(content)
        )

    def entry(self, group, user):
        names = {"nickname": self.nicknames.get(user, "路人"), "card": ""}
        return {"group_id": group, "user_id": int(user), "role": self.roles[group][user], "join_time": 10**9, **names}

    def no_such_member(self, group, user):
        raise LookupError("")

    def route(self, user, group):
        """Where a private message goes that may also name a group."""
        if user not in self.friends and not (group and self.temporary.get(user) == group):
            raise LookupError("不是好友")
        return user

    def _groups(self, _params):
        named = ((group, self.names.get(group, ""), len(roles)) for group, roles in self.roles.items())
        return [{"group_id": group, "group_name": name, "member_count": size} for group, name, size in named]

    def _lookup(self, params):
        group, user = params["group_id"], str(params["user_id"])
        self.downloads += bool(params.get("no_cache")) and self.lookup_downloads_list
        is_found = user in self.roles[group] and not self.fails_lookups
        return self.entry(group, user) if is_found else self.no_such_member(group, user)

    def _members(self, params):
        self.list_calls, self.downloads = self.list_calls + 1, self.downloads + bool(params.get("no_cache"))
        return [self.entry(params["group_id"], user) for user in self.roles[params["group_id"]]]

    def _send(self, params):
        is_private = params.get("message_type", "private" if "user_id" in params else "group") == "private"
        where = self.route(str(params["user_id"]), params.get("group_id")) if is_private else params["group_id"]
        segments = params.get("message") or params["messages"]
        mentions = [str(segment["data"]["qq"]) for segment in segments if segment["type"] == "at"]
        kinds = ["forward" if segment["type"] == "node" else segment["type"] for segment in segments]
        self.delivered.put_nowait(Delivered(str(where), loopback._text_in(segments).strip(), kinds, mentions))
        if self.times_out:
            raise LookupError(TIMEOUT)
        return {"message_id": self.message_id(self.post(params.get("group_id", 0), self.account, segments))}


class NapCat(WithMembers, gateway_media.NapCat, notice_gateways.NapCat):
    def no_such_member(self, group, user):
        """Also after three time-outs, and before its cache has loaded."""
        raise LookupError(f"群({group})成员{user}不存在")

    def route(self, user, group):
        """It finds an open temporary session by itself. With a group, it falls back on that group."""
        if not self.fails_lookups and (user in self.friends or user in self.temporary):
            return user
        if not group:
            raise LookupError("无法获取用户信息")
        return group if self.fails_lookups else user


class LLOneBot(WithMembers, gateway_media.LLOneBot, notice_gateways.LLOneBot):
    lookup_downloads_list = True

    def no_such_member(self, group, user):
        raise LookupError("群成员未找到")


class Lagrange(WithMembers, gateway_media.Lagrange, notice_gateways.Lagrange):
    lookup_downloads_list = True

    def route(self, user, group):
        """It ignores the group, and says yes for someone whom it cannot reach."""
        return user if user in self.friends else "nowhere"


class SnowLuma(LLOneBot):
    name = "SnowLuma"

    def no_such_member(self, group, user):
        return {"group_id": group, "user_id": int(user), "nickname": "", "card": "", "join_time": 0, "role": "member"}


GATEWAYS = (NapCat, LLOneBot, Lagrange, SnowLuma)
