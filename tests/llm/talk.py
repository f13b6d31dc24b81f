"""A small conversation, and the errors that providers send."""

from ..endpoint import Raw
from ..support import ANN

LIKING = "我平时喜欢喝无糖的乌龙茶"
RISK = Raw(400, {"error": {"message": "Content Exists Risk", "code": "invalid_request_error"}})


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def remember(call):
    """Proposes the liking whenever the packet holds it."""
    return [call.change(LIKING, LIKING[1:])] if LIKING in call.user else []


def with_liking(chat):
    chat.say(ANN, LIKING)
    return chat
