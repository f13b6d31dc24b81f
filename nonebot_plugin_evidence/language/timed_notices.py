"""Tell a call such as 今晚11点半操场集合 from talk that happens to name an hour. Text is `cues.folded`."""

import re

from .dates.tokens import pattern, tokens_in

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


def is_timed_notice(text: str) -> bool:
    """It is to be believed only of an admin."""
    is_a_call = bool(_DEADLINE.search(text) or _CALL.search(text)) and not _TALK.search(text)
    return is_a_call and any(token.kind == "clock" for token in tokens_in(text))


def sets_a_deadline(text: str) -> bool:
    return bool(_DEADLINE.search(text) or re.search("[交缴]", text))
