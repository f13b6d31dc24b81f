"""Whether a sentence plainly makes a bare weekday one day. 周六 is as often every Saturday, or one long ago.

What these patterns miss is left to a model, so they stay narrow. 了 shows nothing: 周六约了牙医 is still to come.
"""

import re
from typing import Literal

from .clause import MOVED_TO, Clause
from .hours import PART

_PART = rf"(?:{PART.pattern}|[早晚])?"
_CLOCK = r"[\d一二两三四五六七八九十到~-]+(?:[点时](?:半|[一三]刻|\d+分?)?|:\d\d)"
_TIME = rf" ?{_PART} ?(?:{_CLOCK})? ?"

# The story is of some other week, and so is any weekday in it.
_ANOTHER_TIME = re.compile(r"[上那有]一?[次回]|以前|那时|当时|[去前]年|[本原]来|原本")

# 改到周五, 定在周五, 那就周五, 我打算周五, 截止时间:周五, by Friday
_ARRANGED_BEFORE = re.compile(
    rf"(?:{MOVED_TO}|定[在于]|原定|那就|打算|准备|计划|记得|最[晚迟]|(?:截[止至]|ddl)(?:时间|日期)?[是到为: ]*)$"
    r"|'ll\b|\b(?:will|(?:by|due|move it to) $)"
)
_ARRANGED_AFTER = re.compile(
    # 周五5点前, 周五截止, 周一起, 周五别忘了, 周四见, but not 周五前台 or 周一截止了
    rf"{_TIME}(?:[之以]?前(?![台端排面])|(?:截止|到期)(?![了的])|起(?![床得不来])|记得|别忘|见$)"
    # 周六不去了, 周五的课调到下周
    rf"|[^ ]{{0,3}}不[去来]了|的?[^ ]{{0,4}}{MOVED_TO}"
)
# 周六8点排练 heads a notice. 图书馆周六8点开门, 周三8点有课 and 组会在周四两点 state a timetable.
_NOTICE_BEFORE = re.compile(r"(?:^|[ :⟧\]]|大家|各位|同学们?|[我咱]们|请于?)$")
_NOTICE_AFTER = re.compile(rf" ?{_PART} ?{_CLOCK} ?(?![有是才就要没不半])[^\W\d]")
# What is done once, and invitations: 周五交, 周六晚上聚餐, 周末有人爬山吗, but not 周一开会说的
_OCCASION = re.compile(
    rf"[我你]?们?{_TIME}[要去]?(?:提?交(?![通流警])|定稿|开.?会|集合|出发|聚餐|团建|答辩|面试|考试|搬家"
    r"|有人.*[吗么]|有没有人|有空[吗么])(?![^ ]的)"
)

# 周日刚到, 周一说什么来着, 周六去了医院
_HAPPENED = re.compile(rf"[我他她]?们?{_PART}(?:刚(?!好)|去了[^\W再就的吧啊啦解])|[^ ]*来着")
# 我周日交的表格 and 我周四问过, but not 我周六的票 or 我周六不去的
_DID = re.compile(rf"{_PART}[才就]?[^\W的有是要会不没在能上午点这那](?:的(?!话)|过(?![来去年节生夜]))")
_PERSON = re.compile(r"[我你他她俺]们?是?$")
# I sent it on Friday
_DID_IN_ENGLISH = re.compile(r"\b(?:i|we|he|she|they) (?:was|were|did|went|sent|met|got|\w{3,}[^e\W]ed)\b.* on $")


def plain_tense(clause: Clause) -> Literal["past", "future"] | None:
    """Whether it is the last day of its name or the next. None unless it plainly is one of them."""
    before, after = clause.before, clause.after
    if story := _ANOTHER_TIME.search(clause.lead_in):
        # Only a deadline of its own gets out of the story: 上次说的报告周五前交.
        is_apart = story.end() < len(clause.lead_in) and clause.tense() == "future"
        return "future" if is_apart and _ARRANGED_AFTER.match(after) else None
    if _ARRANGED_BEFORE.search(before) or _ARRANGED_AFTER.match(after):
        return "future"
    if _HAPPENED.match(after) or (_PERSON.search(before) and _DID.match(after)) or _DID_IN_ENGLISH.search(before):
        return "past" if clause.tense() == "past" else None
    is_notice = _NOTICE_BEFORE.search(before) and _NOTICE_AFTER.match(after)
    return "future" if (is_notice or _OCCASION.match(after)) and clause.tense() in (None, "future") else None
