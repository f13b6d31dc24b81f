"""Decide which troubles a superuser should hear of, each once."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import structs

from ..dream.run import Report
from ..errors import CeilingError, CreditError
from ..journal.clocks import DAY, LEAP, clock_error
from ..language.costs import yuan
from ..memory.rows import Post, SentAlert
from ..memory.store import Store
from ..memory.usage import EVERY_GROUP, MonthlyCeilingError, month_total, monthly_ceiling
from ..memory.workspace import Group
from .posts import KEPT_SECONDS, Composed, Occasion

HEADING = "【记忆提醒】"
REPEATED = 3
_CEILING_IS_NEWS_AFTER = 36 * 3600
"""A ceiling that is reached night after night is one trouble, though every morning starts with successes."""


class Alert(NamedTuple):
    scope: str
    cause: Literal["credit", "ceiling", "month", "failures", "pause", "clock"]
    reason: str
    text: str


def alert_for(group: Group, report: Report, now: int) -> Alert | None:
    """What to tell after a run, unless it was told already. A success re-arms the alerts."""
    error = report.error
    if not error:
        _rearm(group, report)
        return _clock_alert(group, now) if all(packet.origin == "nightly" for packet in report.packets) else None
    if isinstance(error, MonthlyCeilingError):
        return _month_alert(group, now)
    reason = error.chinese
    if isinstance(error, CreditError):
        alert = Alert(EVERY_GROUP, "credit", "", f"{reason}。充值之后，没整理的消息会自动补上。")
        is_known = bool(_told(group, EVERY_GROUP, "credit").told_at)
    elif isinstance(error, CeilingError):
        scope = EVERY_GROUP if error.is_shared else group.id
        alert = Alert(scope, "ceiling", "", f"整理群 {group.id} 时，{reason}。剩下的消息会在之后补上。")
        is_known = abs(now - _told(group, scope, "ceiling").told_at) < _CEILING_IS_NEWS_AFTER
    else:
        failures = report.failures
        if failures < REPEATED or _told(group, group.id, "failures").told_at:
            return None
        text = f"群 {group.id} 已连续 {failures} 次整理失败：{reason}。运行 evidence doctor 可以检查原因和其他群。"
        alert = Alert(group.id, "failures", reason, text)
        # A dead endpoint fails every group, and is worth one message.
        if _told(group, EVERY_GROUP, "failures").reason == reason:
            _set_told(group, group.id, SentAlert("failures", now))
            return None
        return alert
    if is_known:
        mark_told(group, alert, now)
    return None if is_known else alert


def queue_alert(group: Group, alert: Alert, superusers: Iterable[str], now: int) -> None:
    mark_told(group, alert, now)
    post = Post("", "alert", at=now, lasts=KEPT_SECONDS, text=alert.text, is_private=True)
    with group.bookkeeping.writing() as transaction:
        transaction.save(*(structs.replace(post, id=f"{alert.cause}-{user}", recipient=user) for user in superusers))
    group.workspace.on_post()


def compose(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    """None if the trouble was mended before anyone could be told."""
    cause = post.id.partition("-")[0]
    if cause == "pause" and not group.journal.state().pause:
        return None
    if (
        cause in ("failures", "credit")
        and not _told(group, group.id if cause == "failures" else EVERY_GROUP, cause).told_at
    ):
        return None
    return Composed(HEADING + post.text.replace("§", occasion.prefix))


def mark_told(group: Group, alert: Alert, now: int) -> None:
    _set_told(group, alert.scope, SentAlert(alert.cause, now, alert.reason))
    if alert.cause == "failures":
        _set_told(group, EVERY_GROUP, SentAlert("failures", now, alert.reason))


def _month_alert(group: Group, now: int) -> Alert | None:
    """Once for each month and ceiling, so a raised ceiling that is reached again is news."""
    today, most = group.workspace.today(now).isoformat(), monthly_ceiling(group.settings) or 0
    reason = f"{today[:7]} {most}"
    if _told(group, EVERY_GROUP, "month").reason == reason:
        return None
    with group.workspace.database.reading() as connection:
        spent = month_total(connection, today).cost
    text = (
        f"本月已用 {yuan(spent)}，再调用模型就可能超过每月上限 {yuan(most)}。消息照常记录，下个月会接着整理。"
        "想现在继续，请调高 EVIDENCE_MONTHLY_YUAN 并重启。"
    )
    return Alert(EVERY_GROUP, "month", reason, text)


def _clock_alert(group: Group, now: int) -> Alert | None:
    error = clock_error(group.journal.state(), now)
    if not error or abs(now - _told(group, EVERY_GROUP, "clock").told_at) < LEAP:
        return None
    text = f"本机的时间和 QQ 差了 {abs(error) // DAY} 天，请调准。在那之前不会按期删除任何内容。"
    return Alert(EVERY_GROUP, "clock", "", text)


def _rearm(group: Group, report: Report) -> None:
    if _told(group, group.id, "failures").told_at:
        _set_told(group, group.id, SentAlert("failures"))
    if report.packets and _told(group, EVERY_GROUP, "failures").told_at:
        if report.total("calls") or not group.settings.llm_model:
            _set_told(group, EVERY_GROUP, SentAlert("failures"))
    if report.total("calls") and (told := _told(group, EVERY_GROUP, "credit").told_at):
        # A call that was already under way when the credit ran out proves nothing. No run takes a day.
        if not 0 <= told - report.packets[0].started_at < DAY:
            _set_told(group, EVERY_GROUP, SentAlert("credit"))


def _told(group: Group, scope: str, cause: str) -> SentAlert:
    with Store(group.workspace.database, scope).reading() as reader:
        return reader.load(SentAlert(cause))


def _set_told(group: Group, scope: str, told: SentAlert) -> None:
    with Store(group.workspace.database, scope).writing() as transaction:
        transaction.save(told)
