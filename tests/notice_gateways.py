"""The simulated gateways with announcements, the essence list and cards. They follow each gateway's source as read."""

import base64
import html
import json
import time
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from . import gateways
from .loopback import connected
from .room import ADMIN
from .support import NAMES, OWNER

ROLES = {int(OWNER): "owner", int(ADMIN): "admin"}


@dataclass
class Announcement:
    group: int
    user: int
    time: int
    text: str
    pictures: tuple = ()
    is_for_newcomers: bool = False
    """QQ keeps these in a second list."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def card(self, cut=None):
        def encoded(text):
            return base64.b64encode(text.encode()).decode()

        detail = {"encode": 1, "fid": self.id, "gc": str(self.group)}
        detail |= {"title": encoded("群公告"), "text": encoded(self.text[:cut])}
        return json_card(app="com.tencent.mannounce", prompt=f"[群公告]{self.text[:12]}", meta={"mannounce": detail})


def json_card(**card):
    return [{"type": "json", "data": {"data": json.dumps(card, ensure_ascii=False).replace("/", "\\/")}}]


class WithNotices(gateways.Gateway):
    """A post's content may also be a list of segments."""

    def __init__(self):
        super().__init__()
        self.board = []
        self.essence = []
        self.broken = {}
        """By call, what answers it instead."""
        self.asked = defaultdict(list)

    @asynccontextmanager
    async def connected(self, bot):
        answers = {
            "get_version_info": lambda _: {"app_name": self.name},
            "get_group_list": lambda _: [{"group_id": group} for group in self.posts],
            "get_group_msg_history": self._answer_history,
            "get_group_member_info": self._member,
            "get_msg": self._message,
            "_get_group_notice": self._announcements,
            "get_essence_msg_list": self._essence_list,
        }

        def answering(name):
            def answer(params):
                self.asked[name].append(params.get("group_id"))
                return self.broken.get(name, answers[name])(params)

            return answer

        async with connected(bot, self.account, {name: answering(name) for name in answers}) as self.peer:
            yield self.peer

    def publish(self, group, user, text, ago=0, **fields):
        self.board.append(Announcement(group, int(user), int(time.time()) - ago, text, **fields))
        return self.board[-1]

    def make_essence(self, post, *, is_available=True, ago=0):
        self.essence.append((post, int(time.time()) - ago))
        (self._known.add if is_available else self._known.discard)(self.message_id(post))
        return post

    def event(self, post):
        event = super().event(post)
        event["sender"]["role"] = ROLES.get(post.user, "member")
        return {**event, "message": post.content} if isinstance(post.content, list) and not post.recalled else event

    def listed(self, newest_first):
        feeds = [one for one in newest_first if not one.is_for_newcomers]
        return feeds[:20] + [one for one in newest_first if one.is_for_newcomers]

    def essence_details(self, post, is_available):
        """What this gateway adds to an item, or None if it leaves the item out."""
        return {"content": self.event(post)["message"], "sender_time": post.time}

    def _announcements(self, params):
        ours = [one for one in self.board if one.group == params["group_id"]]
        return [
            {
                "notice_id": one.id,
                "sender_id": one.user,
                "publish_time": one.time,
                "message": {
                    "text": html.escape(one.text).replace("\n", "&#10;").replace(" ", "&nbsp;"),
                    "images": [{"id": name, "width": "600", "height": "400"} for name in one.pictures],
                },
            }
            for one in self.listed(sorted(ours, key=lambda one: -one.time))
        ]

    def _essence_list(self, params):
        return [
            {
                "message_id": self.message_id(post),
                "sender_id": post.user,
                "sender_nick": NAMES.get(str(post.user), ""),
                "operator_id": int(OWNER),
                "operator_nick": NAMES[OWNER],
                "operator_time": marked_at,
                **details,
            }
            for post, marked_at in self.essence
            if post.group == params["group_id"]
            if (details := self.essence_details(post, self.message_id(post) in self._known))
        ]

    def _member(self, params):
        user = params["user_id"]
        return {
            "user_id": user,
            "nickname": NAMES.get(str(user), "管理"),
            "card": "",
            "role": ROLES.get(user, "member"),
        }

    def _message(self, params):
        posts = [post for posts in self.posts.values() for post in posts]
        return self.event(posts[self._position(posts, params["message_id"])])


class NapCat(WithNotices, gateways.NapCat):
    def listed(self, newest_first):
        return [one for one in super().listed(newest_first) if not one.is_for_newcomers]

    def essence_details(self, post, is_available):
        made_up = {} if is_available else {"message_id": self.message_id(post) // 7}
        return {"content": self.event(post)["message"], **made_up}


class LLOneBot(WithNotices, gateways.LLOneBot):
    def essence_details(self, post, is_available):
        return {"sender_time": post.time} if is_available else None


class Lagrange(WithNotices, gateways.Lagrange):
    pass


GATEWAYS = (NapCat, LLOneBot, Lagrange)
