"""The adapter as `bot.py` registers it. Someone else's bot has its own."""

from typing import Any

from nonebot.adapters.milky import Adapter, Event
from nonebot.adapters.milky.message import TYPE_MAPPING


class TolerantAdapter(Adapter):
    """The stock one drops a whole message for one segment of a kind that it does not know."""

    @classmethod
    def json_to_event(cls, json_data: Any) -> Event | None:
        if isinstance(json_data, dict) and json_data.get("event_type") == "message_receive":
            json_data["data"]["segments"] = _known(json_data["data"]["segments"])
        return super().json_to_event(json_data)


def _known(segments: list[Any]) -> list[Any]:
    for segment in segments:
        if segment["type"] == "reply" and "segments" in segment["data"]:
            segment["data"]["segments"] = _known(segment["data"]["segments"])
    return [s if s["type"] in TYPE_MAPPING else {"type": "text", "data": {"text": "[其他消息]"}} for s in segments]
