"""Each thing that can be wrong with a group: how it is worded, and the command that mends it."""

import os
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ..bilingual import Line, say
from ..disk import DamagedError
from ..dream.attempts import ALL, INTERRUPTED, NEW, REVIEW, TIDY
from ..dream.updaters import CUT_PROMPT
from ..errors import LostMemoryError, StorageError
from ..extras import install_command
from ..journal.clocks import DAY
from ..journal.gaps import Gap
from ..journal.records import LAST_SECOND
from ..journal.state import Pause, explain_pause, pause_line
from ..journal.unread import Unread
from ..language.text import stamp
from ..memory.rows import Attempt, Post, PostKind

Level = Literal["broken", "failed", "warning", "note"]
"""The group cannot be used; a run failed; something waits or is missing; old news or a limit of the gateway, which is no alarm."""
_GAPS_SHOWN = 3
_JOBS = {NEW: ("The last run", "上次整理"), REVIEW: ("The last review", "上次复查")}
_JOBS[TIDY] = ("The night's deleting of recalled and old data", "夜里清理撤回和过期的内容")
_POSTS: dict[PostKind, tuple[str, str]] = {
    "digest": ("The digest", "早报"),
    "due": ("A reminder", "待办提醒"),
    "reminder": ("A member's reminder", "给成员的私聊提醒"),
    "welcome": ("A welcome", "欢迎语"),
    "answer": ("An answer from the FAQ", "常见问题的自动回答"),
    "nudge": ("A mention of those who have not ticked a task", "催办"),
    "alert": ("An alert for a superuser", "给机器人主人的通知"),
    "note": ("A message", "一条消息"),
}


class Problem(NamedTuple):
    kind: str
    level: Level
    label: str
    """A few Chinese characters, for a tag."""
    english: str
    chinese: str
    """Without a full stop. § stands for the command prefix."""
    command: str = ""
    """For the operator's terminal. Empty if the remedy lies elsewhere, and then the wording gives it."""
    operator: str = ""
    """The Chinese for a terminal, where it says more than chat may."""
    job: str = ""
    """The run that mends it, for the console to link to in place of the command."""

    @property
    def line(self) -> Line:
        chinese = self.operator or self.chinese.replace("§", "/") + "。"
        if not self.command:
            return say(self.english, chinese)
        return say(f"{self.english} Run: {self.command}", f"{chinese}请运行：{self.command}")


def unreadable(error: StorageError) -> Problem:
    if isinstance(error, LostMemoryError):
        return Problem(
            "lost", "broken", "记忆丢失", error.english, error.chinese, "evidence restore BACKUP", error.line
        )
    if not isinstance(error, DamagedError):
        return Problem("unreadable", "broken", "读不了", error.english, error.chinese, operator=error.line)
    command = f'del "{error.path}"' if os.name == "nt" else f"rm {shlex.quote(str(error.path))}"
    chinese = f"{error.path.name} 已损坏，删掉它就能继续使用，聊天记录不受影响"
    return Problem("unreadable", "broken", "读不了", error.english, chinese, command)


def paused(group: str, pause: Pause) -> Problem:
    return Problem("paused", "broken", "记录已暂停", *explain_pause(group, pause), operator=pause_line(group, pause))


def unfinished(group: str, attempt: Attempt, zone: ZoneInfo) -> Problem:
    job, cause, count, when = attempt.job, attempt.error, attempt.unread, stamp(attempt.started_at, zone)
    english, chinese = _JOBS.get(job, (f"The run of {when} over a window", f"{when} 那次整理历史记录"))
    if not cause:
        kind, label = ("backlog", "有积压") if job == NEW else ("unfinished", "没整理完")
        english, chinese = f"{english} reached its cap.", f"{chinese}到了单次上限"
    elif not attempt.failures:
        kind, label = "ceiling", "额度不够"
        english, chinese = f"{english} stopped at a spending ceiling: {cause}.", f"{chinese}没有完成：{cause}"
    elif cause == INTERRUPTED:
        kind, label = "interrupted", "中断"
        english, chinese = f"{english} was interrupted.", f"{chinese}中断：{cause}"
    else:
        kind, label = "failed", {NEW: "上次失败", REVIEW: "复查失败", TIDY: "清理失败"}.get(job, "整理失败")
        english, chinese = f"{english} failed: {cause}.", f"{chinese}失败：{cause}"
    if count and job == NEW:
        english, chinese = f"{english} {count:,} messages wait.", f"{chinese}。积压了 {count} 条消息，下次会接着整理"
    elif count:
        english = f"{english} {count:,} of its messages are unread, and no night retries it."
        chinese = f"{chinese}。还有 {count} 条没整理，夜里不会自动重来"
    if attempt.failures > 1:
        label = f"连续失败 {attempt.failures} 次"
        english, chinese = f"{english} That makes {attempt.failures} failures in a row.", f"{chinese}。已{label}"
    operator = ""
    if kind == "backlog":
        english += " Raise EVIDENCE_PACKETS_PER_RUN if that grows."
        operator = f"{chinese}。如果越积越多，请调大 EVIDENCE_PACKETS_PER_RUN。"
    commands = {REVIEW: f"evidence review --group {group}", TIDY: "evidence doctor"}
    command = commands.get(job) or _dream(group, _options(attempt, zone))
    level: Level = "failed" if attempt.failures else "warning"
    return Problem(kind, level, label, english, chinese, command, operator, "" if job == TIDY else job)


def unread_imports(group: str) -> Problem:
    english = "Imported history is not learnt yet, and no night reads it."
    chinese = "导入的历史记录还没整理，夜里的自动整理不会读它"
    return Problem("imports", "warning", "导入未整理", english, chinese, _dream(group, "--all"), job=ALL)


def missed_nights(group: str, count: str, first: int, zone: ZoneInfo) -> Problem:
    english = f"{count} nightly run(s) were missed since {stamp(first, zone)}. Check that the bot is running."
    chinese = f"从 {stamp(first, zone)} 起错过了 {count} 次自动整理，请检查机器人是否在运行"
    return Problem("missed", "warning", f"错过 {count} 次整理", english, chinese, _dream(group), job=NEW)


def missing_messages(group: str, gaps: Sequence[Gap], level: Level, zone: ZoneInfo) -> Problem:
    shown = [(stamp(gap.since, zone), stamp(gap.until, zone), gap.given_up) for gap in gaps[-_GAPS_SHOWN:]]
    english = "; ".join(f"{a} to {b} ({'cannot be' if is_lost else 'not yet'} fetched)" for a, b, is_lost in shown)
    chinese = "；".join(f"{a} 至 {b} 的消息{'补不回来了' if is_lost else '还没补上'}" for a, b, is_lost in shown)
    return Problem(
        "gaps",
        level,
        f"{len(gaps)} 段缺口",
        f"The messages have {len(gaps)} gap(s), most recently {english}. An export of those days fills them.",
        f"聊天记录有 {len(gaps)} 段缺口：{chinese}。导出那几天的记录再导入，可以补上",
        f"evidence import FILE --group {group}",
    )


def unread_media(unread: Unread) -> Problem:
    command = install_command("ocr") if unread.reason == "no-engine" else ""
    level: Level = "note" if unread.reason == "unsupported" else "warning"
    return Problem("media", level, "有内容没读出来", *unread.explanation, command, unread.line)


def undelivered_post(post: Post, now: int, zone: ZoneInfo) -> Problem:
    (english, chinese), when = _POSTS[post.kind], stamp(post.last_event, zone, "%m-%d %H:%M")
    if post.state == "unconfirmed":
        english = f"{english} of {when} is unconfirmed, and may not have arrived. If that goes on, QQ may have restricted the account."
        chinese = f"{when} 的{chinese}未确认送达：发送超时或中断了。如果一直这样，账号可能被风控了"
        return Problem("posts", "warning" if now - post.tried_at < DAY else "note", "消息未确认", english, chinese)
    if post.state == "waiting":
        english = (
            f"{english} of {when} was not sent. Check that the gateway is connected, and its account in the group."
        )
        chinese = f"{when} 的{chinese}没发出去：没有能发的账号。请检查协议端是否在线、机器人是否还在群里"
    else:
        advice = ("They must befriend the bot.", "请对方加机器人为好友")
        advice = advice if post.recipient else ("Check whether the bot is muted.", "请检查机器人是否被禁言")
        english = f"{english} was refused by QQ {post.refusals} time(s), last at {when}. {advice[0]}"
        chinese = f"{chinese}没发出去：QQ 拒绝了 {post.refusals} 次，最近一次在 {when}。{advice[1]}"
    return Problem("posts", "warning", "消息没发出去", english, chinese)


def questions_used(names: Sequence[str], *, is_kept: bool) -> Problem:
    """`names` have asked the most."""
    english, chinese = ", ".join(names), "、".join(names)
    if not is_kept:
        english = f"{english} used a whole share of today's questions (EVIDENCE_ASK_MEMBER_PERCENT)."
        chinese = f"{chinese} 今天的提问额度用完了，别人照常能问"
        return Problem(
            "questions",
            "warning",
            "有人问满了",
            english,
            chinese,
            operator=f"{chinese}（EVIDENCE_ASK_MEMBER_PERCENT）。",
        )
    english = "What is left of today's questions is kept for admins." + f" Most were asked by {english}." * bool(names)
    chinese = "今天的问答额度快用完了，只有管理员还能问" + f"。问得最多的是 {chinese}" * bool(names)
    return Problem("questions", "warning", "问答额度不够", english, chinese)


def cut_request() -> Problem:
    english = (
        "The server cut the last request. Raise its context (OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."
    )
    operator = "模型服务截断了上一次请求。请调大上下文长度（OLLAMA_CONTEXT_LENGTH），或者调小 EVIDENCE_PACKET_TOKENS。"
    return Problem("context", "warning", "上下文太小", english, CUT_PROMPT, "evidence doctor --full-size", operator)


def _dream(group: str, options: str = "") -> str:
    return f"evidence dream --group {group} {options}".strip()


def _options(attempt: Attempt, zone: ZoneInfo) -> str:
    if attempt.shards or attempt.job == ALL:
        return f"--file {attempt.shards}" if attempt.shards else "--all"
    ends = {"since": attempt.since, "until": attempt.until}
    return " ".join(
        f'--{end} "{stamp(time, zone, "%Y-%m-%d %H:%M:%S")}"' for end, time in ends.items() if 0 < time < LAST_SECOND
    )
