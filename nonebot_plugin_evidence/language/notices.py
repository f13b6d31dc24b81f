"""Tell what is announced to a group from what its speaker says of themselves."""

import re

from . import cues
from .dates.tokens import pattern, tokens_in
from .vocabulary import lists_in

CHANGE_OF_PLAN = re.compile(rf"{pattern('MOVED_TO').pattern}|取消|推迟|延期")
_DEADLINE = re.compile(r"[点时分半刻\d][之以]?前|截止")
# Whom it is for, where to be, or something that a group does together.
_CALL = re.compile(
    r"大家|各位|全[体班员]|所有人|同学们|准时|务必|[在到去][^，。,]{1,10}[室楼馆场门厅站\d]|集合|出发|签到|点名|开始|报到|[交缴]"
    r"|[班例组晨年开]会|会议|[考测]试|[上补]课|讲座|答辩|[彩排][排练]|[培军]训|体[检测]|查寝|扫除|比赛|聚餐|直播|上线|维护|停[水电机服]"
)
# One's own plan, a remark to one person, something that is over, a suggestion, or a sigh.
_TALK = re.compile(
    r"(?<![找给发聊信诉系])我(?!们)|^你(?!们)|[他她]|昨|刚才|已经|[才又]|居然|竟然|要不|可能|好像|估计|听说|哈哈|[吧呗呢吗啊](?!\w)|[?？]"
)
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


def is_timed_notice(text: str) -> bool:
    """It is to be believed only of an admin."""
    is_a_call = bool(_DEADLINE.search(text) or _CALL.search(text)) and not _TALK.search(text)
    return is_a_call and any(token.kind == "clock" for token in tokens_in(text))


def sets_a_deadline(text: str) -> bool:
    return bool(_DEADLINE.search(text) or re.search("[交缴]", text))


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
