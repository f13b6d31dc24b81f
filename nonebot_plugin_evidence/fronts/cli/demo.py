"""`evidence demo`: the real bot, an invented group, and no QQ account."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import SecretStr
from typer import Option

from ...errors import EvidenceError
from ...memory.workspace import Workspace
from ...settings import PREFIX, Settings
from .common import now, tell, workspace
from .loopback import Json, Peer, RunningBot, connected, running_bot

GROUP = 700000001
_CAST = {"青柠": "owner", "白鹭": "admin", "栗子": "member", "阿澈": "member", "山雀": "member", "汤圆": "member"}
_QUESTIONS = {"栗子": "/ask 例会是周几", "阿澈": "/recap 昨天"}
_NUMBERS = {name: 810000001 + index for index, name in enumerate(_CAST)}


def run_demo(
    with_console: Annotated[bool, Option("--console", help="Then open the console on its data.")] = False,
) -> None:
    with workspace() as opened:
        settings = opened.settings
    tell(f"Starting a bot on loopback, with {settings.llm_model or 'the built-in updater (no endpoint is set)'}.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with running_bot(Path(folder), _variables(settings)) as bot:
            _show(bot, asyncio.run(_play(bot, settings)))
        if with_console:
            from .console import serve

            print(flush=True)
            shown = Settings.model_validate(settings.model_dump(include={"timezone", "llm_base_url", "llm_model"}))
            with closing(Workspace(shown, bot.data)) as played:
                serve(played)


def _show(bot: RunningBot, replies: dict[str, str]) -> None:
    reply = replies.pop("/dream")
    runs = sorted((bot.data / "groups" / str(GROUP)).glob("runs/*"))
    _section(
        "The packet: all that a model sees of the chat",
        "".join((run / "packet.txt").read_text("utf-8") for run in runs),
    )
    _section("The bot's reply to /dream", reply)
    if "失败" in reply.partition("\n")[0] or not reply.startswith("【"):
        cause = re.findall(r"failed: (.*)", bot.log.read_text("utf-8", "replace"))
        raise EvidenceError("The run failed. {cause}", cause="".join(cause[-1:]))
    _section("profile.diff", "".join((run / "profile.diff").read_text("utf-8") for run in runs))
    for command, answer in replies.items():
        _section(f"The bot's reply to {command}", answer)


def _section(title: str, body: str) -> None:
    print(f"\n=== {title} ===\n{body.strip() or '(empty)'}")


def _variables(settings: Settings) -> dict[str, str]:
    """Only the endpoint carries over. The operator's data folder and database are never touched."""
    # The invented days would look like time that the bot spent away.
    variables = {"EVIDENCE_TIMEZONE": settings.timezone, "EVIDENCE_BACKFILL_MESSAGES": "0"}
    for name in (name for name in settings.model_fields_set if name.startswith("llm_")):
        value = getattr(settings, name)
        value = value.get_secret_value() if isinstance(value, SecretStr) else value
        variables[(PREFIX + name).upper()] = json.dumps(value) if isinstance(value, dict) else str(value)
    return variables


async def _play(bot: RunningBot, settings: Settings) -> dict[str, str]:
    async with connected(bot) as peer:
        events = list(_script(peer, datetime.fromtimestamp(now(), settings.zone)))
        tell(f"Playing {len(events)} events from three invented days, then /dream.")
        for event in events:
            await peer.emit(event)
        await asyncio.sleep(1)  # A reply waits for its get_msg round trip, and would be overtaken.
        await peer.say(GROUP, _NUMBERS["青柠"], "/dream", name="青柠", role="owner")
        await peer.reply()
        patience = settings.llm_timeout * 4 + 60
        replies = {"/dream": await peer.reply(patience)}
        for name, command in _QUESTIONS.items():
            await peer.say(GROUP, _NUMBERS[name], command, name=name, role=_CAST[name])
            replies[command] = await peer.reply(patience)
        return replies


def _script(peer: Peer, today: datetime) -> Iterator[Json]:
    """`demo_chat.txt` has `@ DAYS_AGO HH:MM` lines and `NAME TEXT` lines. `>` replies, and `<撤回>` recalls."""
    moment = 0
    last: Json = {}
    for line in (files(__package__) / "demo_chat.txt").read_text("utf-8").splitlines():
        name, _, text = line.partition(" ")
        if name == "@":
            days, hour, minute = map(int, re.findall(r"\d+", text))
            moment = int((today - timedelta(days)).replace(hour=hour, minute=minute, second=0).timestamp())
            continue
        moment += 15 + 3 * len(text)
        if text == "<撤回>":
            yield {
                **_notice("group_recall", moment, name),
                "operator_id": _NUMBERS[name],
                "message_id": last["message_id"],
            }
            continue
        segments = [{"type": "reply", "data": {"id": str(last["message_id"])}}] if text.startswith(">") else []
        segments += map(_segment, filter(None, re.split(r"(\[图片\]|\[表情\]|@\w\w(?= ))", text.removeprefix(">"))))
        last = peer.message(GROUP, _NUMBERS[name], segments, name=name, role=_CAST[name], time=moment)
        yield last


def _notice(kind: str, moment: int, name: str) -> Json:
    return {"post_type": "notice", "notice_type": kind, "time": moment, "group_id": GROUP, "user_id": _NUMBERS[name]}


def _segment(piece: str) -> Json:
    if piece[1:] in _NUMBERS:
        return {"type": "at", "data": {"qq": str(_NUMBERS[piece[1:]])}}
    kinds = {
        "[图片]": {"type": "image", "data": {"file": "demo.png"}},
        "[表情]": {"type": "face", "data": {"id": "13"}},
    }
    return kinds.get(piece, {"type": "text", "data": {"text": piece}})
