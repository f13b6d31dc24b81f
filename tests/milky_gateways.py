"""Simulated Milky gateways, which the real adapter dials on loopback. None has been compared with a live QQ account."""

import asyncio
import json
import socket
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from itertools import count

from websockets.frames import Opcode
from websockets.server import ServerProtocol

from . import member_gateways
from .gateway_media import Forward, Picture, Voice
from .gateways import File
from .member_gateways import Delivered

TOKEN = "milky-token-7Qx"
QUICK = """
from nonebot.adapters.milky import adapter
adapter.RECONNECT_INTERVAL = 0.05
import functools, httpx._transports.default as transport
transport.create_ssl_context = functools.cache(transport.create_ssl_context)
"""
"""NoneBot's driver loads every root certificate for each call, which would be most of these tests' time."""


def listening():
    """One bot's gateways take turns on this socket. Between two of them, the bot's connection waits in its backlog."""
    return socket.create_server(("127.0.0.1", 0))


def address_of(listener):
    return {"host": "127.0.0.1", "port": listener.getsockname()[1], "access_token": TOKEN}


def _segment(kind, **data):
    return {"type": kind, "data": data}


class LLBot(member_gateways.LLOneBot):
    """The same account and groups as over OneBot, with Milky on the wire."""

    name = "LLBot"
    lacks = ()

    def __init__(self, host, listener):
        super().__init__(host)
        self._listener, self._whispers = listener, defaultdict(lambda: count(5000))
        self.called = []

    @asynccontextmanager
    async def connected(self, _bot=None, *, is_dialled=True):
        self._logged_in, self._writers = asyncio.Event(), []
        server = await asyncio.start_server(self._serve, sock=self._listener.dup())
        try:
            if is_dialled:
                await asyncio.wait_for(self._logged_in.wait(), 60)
            yield
        finally:
            server.close()
            for writer in self._writers:
                writer.close()

    async def emit(self, kind, **data):
        self._socket.send_text(json.dumps(self.envelope(kind, data)).encode())
        self._stream.writelines(self._socket.data_to_send())

    def envelope(self, kind, data):
        return {"time": int(time.time()), "self_id": self.account, "event_type": kind, "data": data}

    async def deliver(self, post):
        await self.emit("message_receive", **self.event(post))
        return post

    async def announce(self, post):
        await self.emit("group_file_upload", group_id=post.group, user_id=post.user, **self.file_segment(post.content))

    async def recall(self, post):
        post.recalled = True
        await self._recall("group", post.group, post.user, post.seq)

    async def recall_whisper(self, user, message_id):
        await self._recall("friend", int(user), int(user), message_id)

    async def make_essence(self, post):
        about = {"group_id": post.group, "message_seq": post.seq, "operator_id": 1}
        await self.emit("group_essence_message_change", is_set=True, **about)

    async def admit(self, group, user):
        self.join(group, user)
        await self.emit("group_member_increase", group_id=group, user_id=int(user))

    async def kick(self, group, user):
        del self.roles[group][user]
        await self.emit("group_member_decrease", group_id=group, user_id=int(user), operator_id=1)

    async def whisper(self, user, content, via=0):
        self.temporary |= {user: via} if via else {}
        sequence, scene = next(self._whispers[user]), {"group": self._group(via)} if via else {}
        about = {"peer_id": int(user), "sender_id": int(user), "time": int(time.time()), "message_seq": sequence}
        scene["message_scene"] = "temp" if via else "friend"
        await self.emit("message_receive", segments=self.segments(content), **about, **scene)
        return sequence

    def quote(self, post, words):
        quoted = {"sender_id": post.user, "time": post.time, "segments": self.segments(post.content)}
        return [_segment("reply", message_seq=post.seq, **quoted), words]

    def message_id(self, post):
        return post.seq

    def event(self, post):
        self.roles[post.group].setdefault(str(post.user), "member")
        return {
            "message_scene": "group",
            "peer_id": post.group,
            "message_seq": post.seq,
            "sender_id": post.user,
            "time": post.time,
            "segments": self.segments(post.content),
            "group": self._group(post.group),
            "group_member": self.entry(post.group, str(post.user)),
        }

    def entry(self, group, user):
        return super().entry(group, user) | {"sex": "unknown", "title": "", "level": 1, "last_sent_time": 0}

    def file_segment(self, file):
        return {"file_id": file.id, "file_name": file.name, "file_size": file.size}

    def segments(self, content):
        if isinstance(content, File):
            self._forwards[content.id] = content
            return [_segment("file", file_hash="hash-of" + content.id, **self.file_segment(content))]
        if isinstance(content, Voice):
            return [_segment("record", resource_id="voice", temp_url="", duration=3)]
        if isinstance(content, Picture):
            self._pictures[content.file] = content
            link, kind = self._link(content, content.is_expired), "sticker" if content.is_sticker else "normal"
            return [_segment("image", resource_id=content.file, temp_url=link, width=1, height=1, sub_type=kind)]
        if isinstance(content, Forward):
            self._forwards[content.id] = content
            preview = [words for _, words in content.nodes if isinstance(words, str)]
            return [_segment("forward", forward_id=content.id, title="聊天记录", preview=preview, summary="")]
        if isinstance(content, dict) and content["type"] == "json":
            return [_segment("light_app", app_name="", json_payload=content["data"]["data"])]
        if isinstance(content, dict) and content["type"] == "at":
            return [_segment("mention", user_id=int(content["data"]["qq"]))]
        return super().segments(content)

    def handlers(self):
        return {
            "get_login_info": lambda _: self._logged_in.set() or {"uin": self.account, "nickname": "机器人"},
            "get_impl_info": lambda _: {"impl_name": self.name},
            "get_group_list": lambda _: {"groups": list(map(self._group, list(self.roles)))},
            "get_friend_list": lambda _: {"friends": [{"user_id": int(user)} for user in self.friends]},
            "get_group_member_list": lambda params: {"members": self._members(params)},
            "get_group_member_info": lambda params: {"member": self._lookup(params)},
            "get_message": lambda params: {"message": self.event(self._by_sequence(params))},
            "get_history_messages": self._history,
            "get_group_announcements": self._announcements,
            "get_group_essence_messages": self._essence_list,
            "get_group_file_download_url": lambda params: {"download_url": self._forwards[params["file_id"]].link},
            "get_private_file_download_url": self._private_file,
            "get_resource_temp_url": lambda params: {"url": self._link(self._pictures[params["resource_id"]])},
            "get_forwarded_messages": self._forward,
            "send_group_message": self._send,
            "send_private_message": self._send,
        }

    def route(self, user, group):
        return super().route(user, self.temporary.get(user))

    def _group(self, group):
        sizes = {"member_count": len(self.roles[group]), "max_member_count": 200}
        return {"group_id": group, "group_name": self.names.get(group, ""), **sizes}

    def _by_sequence(self, params):
        return {post.seq: post for post in self.posts[params["peer_id"]]}[params["message_seq"]]

    def _history(self, params):
        """Ascending. Recalled messages are left out, and the last page has no next number."""
        assert params["limit"] <= 30
        older = [post for post in self.posts[params["peer_id"]] if post.seq <= params.get("start_message_seq", 10**9)]
        page = older[-params["limit"] :]
        following = {"next_message_seq": page[0].seq - 1} if len(older) > len(page) else {}
        return {"messages": [self.event(post) for post in page if not post.recalled], **following}

    def _announcements(self, params):
        ours = (one for one in self.board if one.group == params["group_id"])
        about = (
            {"announcement_id": one.id, "user_id": one.user, "time": one.time, "content": one.text} for one in ours
        )
        return {"announcements": [{"group_id": params["group_id"], **one} for one in about]}

    def _essence_list(self, params):
        ours, start = [one for one in self.essence if one[0].group == params["group_id"]], params["page_index"]
        page = ours[start * params["page_size"] :][: params["page_size"]]
        entries = [
            {"message_seq": post.seq, "message_time": post.time, "sender_id": post.user, "sender_name": "某人"}
            | {"operation_time": marked_at, "segments": self.segments(post.content)}
            for post, marked_at in page
        ]
        return {"messages": entries, "is_end": page[-1:] == ours[-1:]}

    def _private_file(self, params):
        return {"download_url": self._forwards[params["file_hash"].removeprefix("hash-of")].link}

    def _forward(self, params):
        nodes = self._forwards[params["forward_id"]].nodes
        named = ((self.nicknames.get(user, "路人"), self.segments(content)) for user, content in nodes)
        return {"messages": [{"sender_name": name, "avatar_url": "", "time": 1, "segments": s} for name, s in named]}

    def _send(self, params):
        where = params.get("group_id") or self.route(str(params["user_id"]), None)
        kinds, message = [segment["type"] for segment in params["message"]], params["message"]
        shown = (
            [s for node in message[0]["data"]["messages"] for s in node["segments"]] if "forward" in kinds else message
        )
        words = "\n".join(segment["data"]["text"] for segment in shown if segment["type"] == "text").strip()
        mentions = [str(segment["data"]["user_id"]) for segment in message if segment["type"] == "mention"]
        self.delivered.put_nowait(Delivered(str(where), words, kinds, mentions))
        if self.times_out:
            raise LookupError("send timed out")
        post = self.post(params.get("group_id", 0), self.account, words)
        return {"message_seq": post.seq, "time": post.time}

    async def _recall(self, scene, peer, sender, sequence):
        about = {"message_scene": scene, "peer_id": peer, "message_seq": sequence, "display_suffix": ""}
        await self.emit("message_recall", sender_id=sender, operator_id=sender, **about)

    def _answer(self, api, params):
        self.called.append(api)
        if api in self.lacks or api not in self.handlers():
            return 404, {}
        try:
            return 200, {"status": "ok", "retcode": 0, "data": self.handlers()[api](params)}
        except LookupError as error:
            return 200, {"status": "failed", "retcode": -404, "message": str(error)}
        except ConnectionError:
            return 500, {}

    async def _serve(self, reader, writer):
        self._writers.append(writer)
        with suppress(asyncio.IncompleteReadError, OSError):
            head = await reader.readuntil(b"\r\n\r\n")
            assert TOKEN.encode() in head
            if head.startswith(b"GET /event?"):
                await self._hold(head, reader, writer)
            else:
                length = int(head.lower().partition(b"content-length: ")[2].split()[0])
                api, params = (
                    head.split()[1].decode().removeprefix("/api/"),
                    json.loads(await reader.readexactly(length)),
                )
                status, answer = self._answer(api, params)
                body = json.dumps(answer).encode()
                writer.write(
                    b"HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)
                )
        writer.close()

    async def _hold(self, head, reader, writer):
        protocol = ServerProtocol()
        protocol.receive_data(head)
        protocol.send_response(protocol.accept(protocol.events_received()[0]))
        self._socket, self._stream = protocol, writer
        while True:
            writer.writelines(protocol.data_to_send())
            if any(frame.opcode == Opcode.CLOSE for frame in protocol.events_received()):
                return
            if not (data := await reader.read(4096)):
                return
            protocol.receive_data(data)


class Lagrange(LLBot):
    name = "Lagrange.Core"
    lacks = ("get_group_announcements", "get_group_essence_messages", "get_forwarded_messages")

    def _history(self, params):
        if not (page := super()._history(params))["messages"]:
            raise ConnectionError("It throws on an empty page.")
        return page
