"""Each thing that can be wrong with a group: how it is worded, and the command that mends it."""

import os
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ..bilingual import Line, say
from ..disk import DamagedError
from ..dream.attempts import INTERRUPTED, window_of
from ..dream.updaters import CUT_PROMPT
from ..errors import LostMemoryError, StorageError
from ..extras import install_command
from ..journal.gaps import Gap
from ..journal.records import LAST_SECOND
from ..journal.state import Pause, explain_pause, pause_line
from ..journal.unread import Unread
from ..journal.window import Window
from ..language.text import stamp
from ..memory.rows import Attempt, Post
from ..memory.runs import RunStatus

Level = Literal["broken", "failed", "warning", "note"]
"""The group cannot be used; a run failed; something waits or is missing; old news or a limit of the gateway, which is no alarm."""
_GAPS_SHOWN = 3
_POSTS = {
    "digest": ("The digest", "早报"),
    "remind": ("A reminder", "待办提醒"),
    "own": ("A private reminder", "给成员的私聊提醒"),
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


def failed_run(group: str, runs: RunStatus) -> Problem:
    cause, command = runs.last_error, _dream(group)
    if not runs.failures:
        english = f"The last run stopped at a spending ceiling: {cause}"
        return Problem("ceiling", "warning", "额度不够", english, f"上次整理没有完成：{cause}", command)
    if cause == INTERRUPTED:
        kind, label, english, chinese = "interrupted", "中断", "The last run was interrupted.", f"上次整理中断：{cause}"
    else:
        kind, label, english, chinese = "failed", "上次失败", f"The last run failed: {cause}.", f"上次整理失败：{cause}"
    if runs.backlog:
        english, chinese = f"{english} {runs.backlog:,} messages wait.", f"{chinese}。积压了 {runs.backlog} 条消息"
    if runs.failures > 1:
        label = f"连续失败 {runs.failures} 次"
        english, chinese = f"{english} That makes {runs.failures} failures in a row.", f"{chinese}。已{label}"
    return Problem(kind, "failed", label, english, chinese, command)


def unfinished(group: str, attempt: Attempt, zone: ZoneInfo) -> Problem:
    when, command = stamp(attempt.started_at, zone), _dream(group, _options(window_of(attempt), zone))
    english = f"The run of {when} left {attempt.unread:,} messages of its window unread, and no night retries it."
    chinese = f"{when} 那次整理历史记录，还有 {attempt.unread} 条没整理，夜里不会自动重来"
    if not attempt.error:
        return Problem("unfinished", "warning", "没整理完", english, f"{chinese}。原因：到了单次上限", command)
    chinese = f"{chinese}。原因：{attempt.error}"
    if attempt.error == INTERRUPTED:
        return Problem("interrupted", "failed", "中断", f"{english} It was interrupted.", chinese, command)
    return Problem("failed", "failed", "整理失败", f"{english} It failed: {attempt.error}.", chinese, command)


def backlog(group: str, count: int) -> Problem:
    english = f"{count:,} messages wait. Raise EVIDENCE_PACKETS_PER_RUN if that grows."
    chinese = f"积压了 {count} 条消息，下次会接着整理"
    operator = f"{chinese}。如果越积越多，请调大 EVIDENCE_PACKETS_PER_RUN。"
    return Problem("backlog", "warning", "有积压", english, chinese, _dream(group), operator)


def unread_imports(group: str) -> Problem:
    english = "Imported history is not learnt yet, and no night reads it."
    chinese = "导入的历史记录还没整理，夜里的自动整理不会读它"
    return Problem("imports", "warning", "导入未整理", english, chinese, _dream(group, "--all"))


def missed_nights(group: str, count: str, first: int, zone: ZoneInfo) -> Problem:
    english = f"{count} nightly run(s) were missed since {stamp(first, zone)}. Check that the bot is running."
    chinese = f"从 {stamp(first, zone)} 起错过了 {count} 次自动整理，请检查机器人是否在运行"
    return Problem("missed", "warning", f"错过 {count} 次整理", english, chinese, _dream(group))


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


def refused_post(post: Post, zone: ZoneInfo) -> Problem:
    (english, chinese), when = _POSTS[post.kind], stamp(post.failed_at, zone, "%m-%d %H:%M")
    advice = ("Check whether the bot is muted.", "请检查机器人是否被禁言")
    if post.kind == "own":
        advice = (
            "The member must befriend the bot, or the group allow temporary chats.",
            "请成员加机器人为好友，或者允许群内临时会话",
        )
    return Problem(
        "posts",
        "warning",
        "消息没发出去",
        f"{english} was refused by QQ {post.failures} time(s), last at {when}. {advice[0]}",
        f"{chinese}没发出去：QQ 拒绝了 {post.failures} 次，最近一次在 {when}。{advice[1]}",
    )


def cut_request() -> Problem:
    english = (
        "The server cut the last request. Raise its context (OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."
    )
    operator = "模型服务截断了上一次请求。请调大上下文长度（OLLAMA_CONTEXT_LENGTH），或者调小 EVIDENCE_PACKET_TOKENS。"
    return Problem("context", "warning", "上下文太小", english, CUT_PROMPT, "evidence doctor --full-size", operator)


def _dream(group: str, options: str = "") -> str:
    return f"evidence dream --group {group} {options}".strip()


def _options(window: Window, zone: ZoneInfo) -> str:
    """Exact to the second, since a bookmark belongs to one window."""
    if window.shards:
        return "--file " + " ".join(shard.name for shard in window.shards)
    ends = {"since": window.since, "until": window.until}
    given = (
        f'--{end} "{stamp(time, zone, "%Y-%m-%d %H:%M:%S")}"' for end, time in ends.items() if 0 < time < LAST_SECOND
    )
    return " ".join(given) or "--all"
