"""Decide which troubles a superuser should hear of, each once."""

from typing import NamedTuple

from ..dream.run import Report
from ..errors import CeilingError, CreditError
from ..memory.store import Store
from ..memory.usage import EVERY_GROUP
from ..workspace import Group

REPEATED = 3
_TOLD = "alerts"


class Alert(NamedTuple):
    scope: str
    cause: str
    text: str


def alert_for(group: Group, report: Report) -> Alert | None:
    """What to tell after a run, unless it was told already. A success re-arms the alerts."""
    error, shared = report.error, Store(group.workspace.database, EVERY_GROUP)
    if not error:
        for store, causes in (
            ((group.store, ("failures", "ceiling")), (shared, ("credit", "ceiling"))) if report.packets else ()
        ):
            for cause in causes:
                if _was_told(store, cause) and (report.total("calls") or store is not shared):
                    _set_told(store, cause, "")
        return None
    with group.store.reading() as reader:
        failures = reader.standing().failures
    if isinstance(error, CreditError):
        alert = Alert(EVERY_GROUP, "credit", f"{error.chinese}。充值之后，没整理的消息会自动补上。")
    elif isinstance(error, CeilingError):
        scope = EVERY_GROUP if error.is_shared else group.id
        alert = Alert(scope, "ceiling", f"整理群 {group.id} 时，{error.chinese}。剩下的消息会在之后补上。")
    elif failures >= REPEATED:
        alert = Alert(
            group.id,
            "failures",
            f"群 {group.id} 已连续 {failures} 次整理失败：{error.chinese}。可以运行 evidence doctor 检查。",
        )
    else:
        return None
    return None if _was_told(Store(group.workspace.database, alert.scope), alert.cause) else alert


def mark_told(group: Group, alert: Alert) -> None:
    _set_told(Store(group.workspace.database, alert.scope), alert.cause, "told")


def _was_told(store: Store, cause: str) -> bool:
    with store.reading() as reader:
        return bool(reader.position(_TOLD, cause))


def _set_told(store: Store, cause: str, value: str) -> None:
    with store.writing() as ledger:
        ledger.set_position(_TOLD, cause, value)
