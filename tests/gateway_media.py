"""The simulated gateways, with voice, pictures and forwards as each one's source gives them."""

import hashlib
import json
import uuid
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from . import gateways
from .gateways import Served
from .room import text


def _name():
    return uuid.uuid4().hex


@dataclass
class Voice:
    words: str
    """What QQ would make of it. Empty if it recognises nothing."""


@dataclass
class Picture:
    content: bytes
    words: str = ""
    """What the gateway's OCR would give."""
    is_sticker: bool = False
    is_expired: bool = False

    @property
    def file(self):
        return hashlib.md5(self.content).hexdigest().upper() + ".png"


@dataclass
class Forward:
    nodes: list
    """Pairs of an author, and text, segments or another Forward."""
    as_card: bool = False
    id: str = field(default_factory=lambda: f"{_name()}/{_name()}")


class WithMedia:
    """A post's content may be a Voice, a Forward, a Picture, or a list of pictures and segments."""

    voice_call = ""
    has_get_image = True

    def __init__(self, host):
        super().__init__()
        self.host = host
        self.served = []
        self._pictures, self._forwards = {}, {}

    @asynccontextmanager
    async def connected(self, bot):
        handlers = {"get_forward_msg": self._forward, "ocr_image": self._ocr, "get_msg": self._message}
        handlers |= {self.voice_call: self._transcription} if self.voice_call else {}
        handlers |= {"get_image": self._image} if self.has_get_image else {}
        async with super().connected(bot) as peer:
            peer.handlers.update(handlers)
            yield peer

    def calls(self, action):
        return [params for name, params in self.peer.calls if name == action]

    async def reply(self, post, user, words):
        quote = {"type": "reply", "data": {"id": str(self.message_id(post))}}
        await self.say(post.group, user, [quote, text(words)])
        return await self.peer.reply()

    async def make_essence(self, post):
        await self._notice(post, "essence", sub_type="add", sender_id=post.user, message_id=self.message_id(post))

    def event(self, post):
        event = super().event(post)
        return event if post.recalled else {**event, "message": self.segments(post.content)}

    def segments(self, content):
        if isinstance(content, list):
            return [segment for part in content for segment in self.segments(part)]
        if isinstance(content, Voice):
            return [{"type": "record", "data": {"file": f"{_name()}.amr"}}]
        if isinstance(content, Picture):
            self._pictures[content.file] = content
            link = self._link(content, is_expired=content.is_expired)
            return [{"type": "image", "data": {"file": content.file, "url": link, "sub_type": int(content.is_sticker)}}]
        if isinstance(content, Forward):
            self._forwards[content.id] = content
            card = {"app": "com.tencent.multimsg", "prompt": "[聊天记录]", "meta": {"detail": {"resid": content.id}}}
            if content.as_card:
                return [{"type": "json", "data": {"data": json.dumps(card).replace("/", "\\/")}}]
            return [{"type": "forward", "data": {"id": content.id}}]
        return [text(content) if isinstance(content, str) else content]

    def ocr_result(self, lines):
        return {"texts": [{"text": line, "confidence": 99, "coordinates": []} for line in lines], "language": "zh"}

    def _link(self, picture, is_expired=False):
        self.served.append(Served(b"url expired", 400) if is_expired else Served(picture.content))
        link = self.host.link(self.served[-1])
        if not is_expired:
            self._pictures[link] = picture
        return link

    def _post(self, params):
        posts = {self.message_id(post): post for posts in self.posts.values() for post in posts}
        return posts[params["message_id"]]

    def _message(self, params):
        return {"real_id": 0, **self.event(self._post(params))}

    def _transcription(self, params):
        if not (words := self._post(params).content.words):
            raise LookupError("nothing was recognised")
        return {"text": words}

    def _image(self, params):
        return {"file": "C:\\QQ\\Pic\\" + params["file"], "url": self._link(self._pictures[params["file"]])}

    def _ocr(self, params):
        return self.ocr_result(self._pictures[params["image"]].words.splitlines())

    def _forward(self, params):
        return self.forward_result(self._forwards[params["id"]])


def _sender(user):
    return {"user_id": int(user), "nickname": f"节点作者{str(user)[-1]}"}


class NapCat(WithMedia, gateways.NapCat):
    voice_call = "fetch_ptt_text"
    is_on_windows = True

    def ocr_result(self, lines):
        if not self.is_on_windows:
            raise LookupError("OCR failed")
        return [{"text": line, "pt1": {"x": "0", "y": "0"}, "charBox": [], "score": ""} for line in lines]

    def forward_result(self, forward):
        """A nested forward is inlined, and cannot be fetched by its id."""

        def segments(content):
            if isinstance(content, Forward):
                return [{"type": "forward", "data": {"id": "1", "content": self.forward_result(content)["messages"]}}]
            return self.segments(content)

        events = [{"user_id": int(user), "sender": _sender(user), "message": segments(c)} for user, c in forward.nodes]
        return {"messages": events}


class LLOneBot(WithMedia, gateways.LLOneBot):
    voice_call = "voice_msg_to_text"

    def forward_result(self, forward):
        return {"messages": [{"sender": _sender(user), "content": self.segments(c)} for user, c in forward.nodes]}


class Lagrange(WithMedia, gateways.Lagrange):
    has_get_image = False

    def forward_result(self, forward):
        nodes = [{**_sender(user), "user_id": str(user), "content": self.segments(c)} for user, c in forward.nodes]
        return {"message": [{"type": "node", "data": node} for node in nodes]}


GATEWAYS = (NapCat, LLOneBot, Lagrange)
