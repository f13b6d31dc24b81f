"""Tell what is announced to a group from what its speaker says of themselves."""

import re

from . import cues
from .timed_notices import is_timed_notice
from .vocabulary import lists_in

_any = lists_in("notices")
_HEADED = re.compile(r"(?:通知|公告|群规)[：:】\]]|@全体成员|⟦@all⟧")
_MATERIALS = re.compile(rf"{_any('materials')}|\b{_any('materials in English')}\b")
_SHARED = re.compile(r"[发传放]|整理|分享|群|这[是份个些]|自取|下载|\b(?:uploaded|shared|posted|here)\b")
_FOR_ALL = re.compile(
    r"(?:大家|各位|同学们|所有人|全[体班员])[^，。,]{0,6}(?:请|注意|记得|务必|按时|带|交|填)|请(?:大家|各位)"
)
_ACTIVITY = re.compile(rf"{_any('activities')}|\b{_any('activities in English')}\b")
_DATED = re.compile(rf"{cues.WHEN}|\d[点:：]|day\b|tomorrow")
# Not the 我 of 交给我, or of 我们.
_PERSONAL = re.compile(r"(?<![找给发聊信诉系问])我(?!们)|本人|[爸妈他她]|老[公婆]|[男女]朋友|\b(?:i|my)\b")


def names_materials(text: str) -> bool:
    return bool(_MATERIALS.search(cues.folded(text)))


def is_notice(text: str, *, by_admin: bool) -> bool:
    """In doubt it is not: a notice that is held back can be released, and a secret that is shown cannot be unsaid."""
    text = cues.folded(text)
    if _HEADED.search(text):
        return True
    if _PERSONAL.search(text):
        return bool(_MATERIALS.search(text) and _SHARED.search(text))
    if any(p.search(text) for p in (_MATERIALS, _FOR_ALL, cues.DECISION.pattern, cues.ASSIGNMENT.pattern)):
        return True
    is_planned = bool(_DATED.search(text)) or (by_admin and "了" not in text)
    return is_timed_notice(text) or (is_planned and bool(_ACTIVITY.search(text)))
