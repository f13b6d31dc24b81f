"""Each thing that can be wrong with a group: how it is worded, and the command that mends it."""

import os
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ...dream.attempts import ALL, INTERRUPTED, NEW, REVIEW, TIDY
from ...dream.updaters import CUT_PROMPT
from ...errors import LostMemoryError, StorageError
from ...journal.clocks import DAY
from ...journal.gaps import Gap
from ...journal.records import LAST_SECOND
from ...journal.state import Pause, pause_for_chat, pause_line
from ...journal.unread import SETTINGS, Unread
from ...language.text import stamp
from ...memory.rows import Attempt, Post, PostKind
from ...messages import OperatorLine, say
from ...outbox.posts import in_doubt
from ...system.disk import DamagedError
from ...system.extras import install_command

Level = Literal["broken", "failed", "warning", "note"]
"""The group cannot be used; a run failed; something waits or is missing; old news or a limit of the gateway, which is no alarm."""
_GAPS_SHOWN = 3
_JOBS = {NEW: "The last run", REVIEW: "The last review", TIDY: "The night's deleting of recalled and old data"}
_POSTS: dict[PostKind, str] = {
    "digest": "The digest",
    "due": "A reminder",
    "reminder": "A member's reminder",
    "welcome": "A welcome",
    "answer": "An answer from the FAQ",
    "nudge": "A mention of those who have not ticked a task",
    "alert": "An alert for a superuser",
    "note": "A message",
}


class Problem(NamedTuple):
    kind: str
    level: Level
    label: str
    """A few Chinese characters, for a tag."""
    text: OperatorLine
    command: str = ""
    """For the operator's terminal. Empty if the remedy lies elsewhere, and then the wording gives it."""
    setting: str = ""
    """One that the operator could change to mend it."""
    for_chat: str = ""
    """Where `text` holds a path, or speaks to the operator alone."""
    job: str = ""
    """The run that mends it, for the console to link to in place of the command."""

    @property
    def english(self) -> str:
        return self._with_setting.english

    @property
    def chinese(self) -> str:
        """Without a full stop. § stands for the command prefix."""
        return self.for_chat or self.text.chinese.removesuffix("。")

    @property
    def line(self) -> OperatorLine:
        text = self._with_setting
        return say("{text} Run: {command}", text=text, command=self.command) if self.command else text

    @property
    def _with_setting(self) -> OperatorLine:
        return say("{text} See {setting}.", text=self.text, setting=self.setting) if self.setting else self.text


def unreadable(error: StorageError) -> Problem:
    if isinstance(error, LostMemoryError):
        return Problem("lost", "broken", "记忆丢失", error.line, "evidence restore BACKUP", for_chat=error.chinese)
    if not isinstance(error, DamagedError):
        return Problem("unreadable", "broken", "读不了", error.line, for_chat=error.chinese)
    command = f'del "{error.path}"' if os.name == "nt" else f"rm {shlex.quote(str(error.path))}"
    chinese = f"{error.path.name} 已损坏，删掉它就能继续使用，聊天记录不受影响"
    return Problem("unreadable", "broken", "读不了", error.line, command, for_chat=chinese)


def paused(group: str, pause: Pause) -> Problem:
    return Problem("paused", "broken", "记录已暂停", pause_line(group, pause), for_chat=pause_for_chat(pause))


def wrong_clock(seconds: int) -> Problem:
    text = say(
        "This machine's clock is {days} day(s) off QQ's. Nothing is deleted by age until it is set right.",
        days=abs(seconds) // DAY,
    )
    return Problem("clock", "warning", "时间不对", text)


def unfinished(group: str, attempt: Attempt, zone: ZoneInfo) -> Problem:
    job, cause, count, when = attempt.job, attempt.error, attempt.unread, stamp(attempt.started_at, zone)
    name = say(_JOBS[job]) if job in _JOBS else say("The run of {when} over a window", when=when)
    if not cause:
        kind, label = ("backlog", "有积压") if job == NEW else ("unfinished", "没整理完")
        text = say("{name} reached its cap.", name=name)
    elif not attempt.failures:
        kind, label = "ceiling", "额度不够"
        text = say("{name} stopped at a spending ceiling: {cause}.", name=name, cause=cause)
    elif cause == INTERRUPTED:
        kind, label, text = "interrupted", "中断", say("{name} was interrupted.", name=name, cause=cause)
    else:
        kind, label = "failed", {NEW: "上次失败", REVIEW: "复查失败", TIDY: "清理失败"}.get(job, "整理失败")
        text = say("{name} failed: {cause}.", name=name, cause=cause)
    if count and job == NEW:
        text = say("{text} {count:,} messages wait.", text=text, count=count)
    elif count:
        text = say("{text} {count:,} of its messages are unread, and no night retries it.", text=text, count=count)
    if attempt.failures > 1:
        label = f"连续失败 {attempt.failures} 次"
        text = say("{text} That makes {count} failures in a row.", text=text, count=attempt.failures)
    commands = {REVIEW: f"evidence review --group {group}", TIDY: "evidence doctor"}
    command = commands.get(job) or _dream(group, _options(attempt, zone))
    level: Level = "failed" if attempt.failures else "warning"
    setting = "EVIDENCE_PACKETS_PER_RUN" if kind == "backlog" else ""
    return Problem(kind, level, label, text, command, setting, job="" if job == TIDY else job)


def unread_imports(group: str) -> Problem:
    text = say("Imported history is not learnt yet, and no night reads it.")
    return Problem("imports", "warning", "导入未整理", text, _dream(group, "--all"), job=ALL)


def missed_nights(group: str, count: str, first: int, zone: ZoneInfo) -> Problem:
    text = say(
        "{count} nightly run(s) were missed since {when}. Check that the bot is running.",
        count=count,
        when=stamp(first, zone),
    )
    return Problem("missed", "warning", f"错过 {count} 次整理", text, _dream(group), job=NEW)


def missing_messages(group: str, gaps: Sequence[Gap], level: Level, zone: ZoneInfo) -> Problem:
    shown = ""
    for gap in gaps[-_GAPS_SHOWN:]:
        state = say("cannot be fetched") if gap.given_up else say("not yet fetched")
        shown = say(
            "{shown} {since} to {until} ({state}).",
            shown=shown,
            since=stamp(gap.since, zone),
            until=stamp(gap.until, zone),
            state=state,
        )
    text = say(
        "The messages have {count} gap(s), most recently{shown} An export of those days fills them.",
        count=len(gaps),
        shown=shown,
    )
    return Problem("gaps", level, f"{len(gaps)} 段缺口", text, f"evidence import FILE --group {group}")


def unread_media(unread: Unread) -> Problem:
    command = install_command("ocr") if unread.reason == "no-engine" else ""
    level: Level = "note" if unread.reason == "unsupported" else "warning"
    return Problem("media", level, "有内容没读出来", unread.line, command, SETTINGS.get(unread.reason, ""))


def undelivered_post(post: Post, now: int, zone: ZoneInfo) -> Problem:
    about = {"post": say(_POSTS[post.kind]), "when": stamp(post.last_event, zone, "%m-%d %H:%M")}
    if post.state == "unconfirmed":
        text = say(
            "{post} of {when} is unconfirmed, and may not have arrived. If that goes on, QQ may have restricted the account.",
            **about,
        )
        if not post.is_open and (copies := in_doubt(post)) > 1:
            text = say("{text} It was sent {count} times, and is not sent again.", text=text, count=copies)
        return Problem("posts", "warning" if now - post.tried_at < DAY else "note", "消息未确认", text)
    if post.state == "waiting":
        text = say(
            "{post} of {when} was not sent. Check that the gateway is connected, and its account in the group.", **about
        )
    else:
        advice = say("They must befriend the bot.") if post.recipient else say("Check whether the bot is muted.")
        text = say(
            "{post} was refused by QQ {count} time(s), last at {when}. {advice}",
            **about,
            count=post.refusals,
            advice=advice,
        )
    return Problem("posts", "warning", "消息没发出去", text)


def questions_used(names: Sequence[str], *, is_kept: bool) -> Problem:
    """`names` have asked the most."""
    who = "、".join(names)
    if not is_kept:
        text = say("{who} used a whole share of today's questions.", who=who)
        return Problem("questions", "warning", "有人问满了", text, setting="EVIDENCE_ASK_MEMBER_PERCENT")
    most = who and say(" Most were asked by {who}.", who=who)
    return Problem(
        "questions",
        "warning",
        "问答额度不够",
        say("What is left of today's questions is kept for admins.{most}", most=most),
    )


def cut_request() -> Problem:
    text = say(
        "The server cut the last request. Raise its context (OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."
    )
    return Problem("context", "warning", "上下文太小", text, "evidence doctor --full-size", for_chat=CUT_PROMPT)


def _dream(group: str, options: str = "") -> str:
    return f"evidence dream --group {group} {options}".strip()


def _options(attempt: Attempt, zone: ZoneInfo) -> str:
    if attempt.shards or attempt.job == ALL:
        return f"--file {attempt.shards}" if attempt.shards else "--all"
    ends = {"since": attempt.since, "until": attempt.until}
    return " ".join(
        f'--{end} "{stamp(time, zone, "%Y-%m-%d %H:%M:%S")}"' for end, time in ends.items() if 0 < time < LAST_SECOND
    )
