"""Simulated NapCat, LLOneBot, Lagrange, go-cqhttp, SnowLuma and faulty gateways, and a file server on loopback.

They follow each gateway's source as read. None has been compared with a live QQ account.
"""

import asyncio
import hashlib
import threading
import time
import uuid
import zlib
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from nonebot.adapters.onebot.v11.utils import escape

from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID

from .loopback import LOAD_PLUGIN, connected
from .support import NAMES, OWNER

IMPATIENT = f"""{LOAD_PLUGIN}
from nonebot_plugin_evidence.fronts.bot import notices, uploads
from nonebot_plugin_evidence.gateway import protocol
protocol.PAUSE_SECONDS = notices.RECHECK_SECONDS = 0
uploads.RETRY_SECONDS = dict.fromkeys(uploads.RETRY_SECONDS, (0.05,))
"""
"""Loads the plugin without the pauses that spare a real gateway."""
_accounts = count(BOT_ID + 1000)


@dataclass
class Served:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    gate: threading.Event | None = None
    """If given, the second half of the body waits for it."""
    requests: int = 0


class FileHost:
    def __init__(self):
        routes = self._routes = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                served = routes[self.path]
                body, gate = served.body, served.gate
                served.requests += 1
                with suppress(OSError):
                    self.send_response(served.status)
                    for name, value in {"Content-Length": len(body), **served.headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body[: len(body) // 2])
                    if gate:
                        gate.wait(120)
                    self.wfile.write(body[len(body) // 2 :])

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def link(self, served):
        path = f"/ftn_handler/{uuid.uuid4().hex}/?fname="
        self._routes[path] = served
        return f"http://{self.address}{path}"

    def redirect(self, location):
        return self.link(Served(status=302, headers={"Location": location}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


@dataclass
class File:
    name: str
    size: int
    link: str
    id: str = field(default_factory=lambda: f"/{uuid.uuid4()}")


@dataclass
class Post:
    """A message as QQ's servers hold it."""

    group: int
    seq: int
    user: int
    time: int
    content: str | File
    recalled: bool = False


class Gateway:
    """One account. `post` happens on QQ alone; `say` and `upload` also reach the bot."""

    name = ""
    own_post_type = "message_sent"

    def __init__(self):
        self.account = next(_accounts)
        self.posts = defaultdict(list)
        self.peer = None
        self.history_calls = []
        self.history_failures = ()
        """Which history calls, counted from 1, fail."""
        self.hangs_up_at = 0
        """The history call at which it stops answering."""
        self.lists_groups = True
        self._known = set()
        """What the gateway has seen since it started."""

    @asynccontextmanager
    async def connected(self, bot):
        handlers = {
            "get_version_info": lambda _: {"app_name": self.name},
            "get_group_list": lambda _: [{"group_id": group} for group in self.posts if self.lists_groups],
            "get_group_file_url": lambda params: {"url": self.file_link(params)},
            "get_group_msg_history": self._answer_history,
            "_get_group_notice": lambda _: [],
            "get_essence_msg_list": lambda _: [],
        }
        async with connected(bot, self.account, handlers) as self.peer:
            yield self.peer

    def restart(self):
        self._known.clear()

    def post(self, group, user, content, ago=0):
        posts = self.posts[group]
        posts.append(Post(group, 5000 + len(posts), int(user), int(time.time()) - ago, content))
        return posts[-1]

    async def deliver(self, post):
        self._known.add(self.message_id(post))
        await self.peer.emit(self.event(post))
        return post

    async def say(self, group, user, text, ago=0):
        return await self.deliver(self.post(group, user, text, ago))

    async def announce(self, post):
        await self._notice(post, "group_upload", time=post.time, file=self.notice_file(post.content))

    async def upload(self, group, user, file, notice_first=False, ago=0):
        post = self.post(group, user, file, ago)
        for report in (self.announce, self.deliver) if notice_first else (self.deliver, self.announce):
            await report(post)
        return post

    async def recall(self, post):
        post.recalled = True
        await self._notice(post, "group_recall", message_id=self.message_id(post), operator_id=post.user)

    def message_id(self, post):
        return zlib.crc32(f"{self.name}-{post.group}-{post.seq}".encode()) - 2**31

    def event(self, post):
        if isinstance(post.content, File):
            segment = {"type": "file", "data": self.file_segment(post.content)}
        else:
            segment = {"type": "text", "data": {"text": post.content}}
        role = "owner" if post.user == int(OWNER) else "member"
        return {
            "post_type": self.own_post_type if post.user == self.account else "message",
            "message_type": "group",
            "sub_type": "normal",
            "self_id": self.account,
            "time": post.time,
            "message_id": self.message_id(post),
            "group_id": post.group,
            "user_id": post.user,
            "message": self.written([] if post.recalled else [segment]),
            "raw_message": "",
            "font": 0,
            "sender": {"user_id": post.user, "nickname": NAMES.get(str(post.user), ""), "card": "", "role": role},
            **self.sequence(post),
        }

    def sequence(self, post):
        return {"message_seq": post.seq}

    def written(self, segments):
        return segments

    def notice_file(self, file):
        return {"id": file.id, "name": file.name, "size": file.size, "busid": 102}

    def file_link(self, params):
        return self._file_post(params).content.link

    def history(self, posts, params):
        """Older from a real sequence number, the anchor included."""
        older = [post for post in posts if post.seq <= int(params.get("message_seq") or 10**9)]
        return older[-params.get("count", 20) :]

    def _file_post(self, params):
        files = {post.content.id: post for post in self.posts[params["group_id"]] if isinstance(post.content, File)}
        return files[params["file_id"]]

    def _position(self, posts, message_id):
        return {self.message_id(post): at for at, post in enumerate(posts) if self.message_id(post) in self._known}[
            int(message_id)
        ]

    def _answer_history(self, params):
        self.history_calls.append(params)
        if len(self.history_calls) in self.history_failures:
            raise LookupError("timeout")
        if len(self.history_calls) == self.hangs_up_at:
            raise asyncio.CancelledError
        return {"messages": [self.event(post) for post in self.history(self.posts[params["group_id"]], params)]}

    async def _notice(self, post, kind, **fields):
        about = {"group_id": post.group, "user_id": post.user, "time": int(time.time())}
        await self.peer.emit({"post_type": "notice", "notice_type": kind, **about, **fields})


class NapCat(Gateway):
    name = "NapCat.Onebot"

    def message_id(self, post):
        return super().message_id(post) % 2**31

    def sequence(self, post):
        return {"message_seq": self.message_id(post), "real_id": self.message_id(post), "real_seq": str(post.seq)}

    def file_segment(self, file):
        return {"file": file.name, "file_id": file.id, "file_size": str(file.size)}

    def notice_file(self, file):
        return {**super().notice_file(file), "id": hashlib.md5(file.id.encode()).hexdigest()}

    def file_link(self, params):
        if self.message_id(self._file_post(params)) not in self._known:
            raise LookupError("real fileUUID not found!")
        return super().file_link(params)

    def history(self, posts, params):
        """The anchor is a message id that it still remembers, and the default direction is newer."""
        size = params.get("count", 20)
        if not params.get("message_seq"):
            page = posts[-size:]
        else:
            at = self._position(posts, params["message_seq"])
            page = posts[: at + 1][-size:] if params.get("reverseOrder") else posts[at : at + size]
        if not page or (len(page) == 1 and params.get("message_seq")):
            raise LookupError("消息不存在")
        self._known.update(map(self.message_id, page))
        return page


class LLOneBot(Gateway):
    name = "LLOneBot"

    def file_segment(self, file):
        return {"file": file.name, "url": "", "file_id": file.id, "path": "", "file_size": str(file.size)}

    def history(self, posts, params):
        return super().history(posts, params)[:: -1 if params.get("reverseOrder") else 1]


class Lagrange(Gateway):
    name = "Lagrange.OneBot"
    own_post_type = "message"

    def restart(self):
        """Its messages are in a database."""

    def sequence(self, post):
        return {}

    def file_segment(self, file):
        return {"file_name": file.name, "file_hash": "", "file_id": file.id, "url": file.link}

    def notice_file(self, file):
        return {**super().notice_file(file), "busid": 0, "url": file.link}

    def history(self, posts, params):
        """Both the anchor and "the latest" are looked up among the messages that it heard live."""
        heard = [self.message_id(post) for post in posts if self.message_id(post) in self._known]
        at = self._position(posts, params.get("message_id") or heard[-1])
        return posts[: at + 1][-params.get("count", 20) :]


class LagrangeStrings(Lagrange):
    def written(self, segments):
        return "".join(escape(s["data"]["text"]) if s["type"] == "text" else f"[CQ:{s['type']}]" for s in segments)


class GoCqhttp(Gateway):
    name = "go-cqhttp"

    def written(self, segments):
        return "".join(
            escape(s["data"]["text"], escape_comma=False)
            if s["type"] == "text"
            else f"[CQ:{s['type']},{','.join(f'{name}={escape(value)}' for name, value in s['data'].items())}]"
            for s in segments
        )

    def file_segment(self, file):
        return {"path": file.id, "name": file.name, "size": str(file.size), "busid": "102"}

    def notice_file(self, file):
        return {**super().notice_file(file), "url": file.link}

    def file_link(self, params):
        return {102: super().file_link(params)}[params["busid"]]

    def history(self, posts, params):
        return super().history(posts, {**params, "count": 20})


class StrictLagrange(Lagrange):
    """Fails a whole page that holds a recalled message or one from a member who has left."""

    def __init__(self):
        super().__init__()
        self.departed = set()

    def history(self, posts, params):
        page = super().history(posts, params)
        if any(post.recalled or post.user in self.departed for post in page):
            raise LookupError("Group member not found")
        return page


class SnowLuma(LLOneBot):
    """Pages by `message_id`, ignores `message_seq`, and lists a deleted message with no sender and no time."""

    name = "SnowLuma"

    def event(self, post):
        event = super().event(post)
        if post.recalled:
            text = [{"type": "text", "data": {"text": "[已删除]"}}]
            event.update(time=0, user_id=0, sender={"user_id": 0, "nickname": ""}, message=text)
        return event

    def history(self, posts, params):
        ids = [self.message_id(post) for post in posts]
        at = ids.index(params["message_id"]) if params.get("message_id") else len(posts) - 1
        size = min(params.get("count", 20), 100)
        return posts[: at + 1][-size:] if params.get("reverse_order", True) else posts[at : at + size]


class Stuck(LLOneBot):
    """Gives the latest page, whatever it is asked."""

    def history(self, posts, params):
        return posts[-50:]


def renamed(kind):
    """The same gateway under a name that the plugin has never heard."""
    return type(f"Renamed{kind.__name__}", (kind,), {"name": "SomeFork"})


GATEWAYS = (NapCat, LLOneBot, Lagrange, GoCqhttp)
