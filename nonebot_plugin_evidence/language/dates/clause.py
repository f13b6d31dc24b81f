"""What the words beside a date say of it: past or ahead, a habit, or a mere number."""

import re
from typing import Literal, NamedTuple

Tense = Literal["past", "future", "unclear"]

_REACH = 40
_CLAUSE_END = re.compile(r"[,。;!?\n]|\. ")
_SENTENCE_END = re.compile(r"[。;!?\n]")
# 推迟到, 改成, 提前至, moved to
MOVED_TO = r"(?:(?:[改挪推延调换移]|推迟|[推延]后|[延改]期|延[迟长]|提前|调整|变更)了?[到至为成在]|(?:moved|postponed|pushed|changed) to|->|→) ?"

# 定在周五, 我打算周五, due Friday
_PLAN_BEFORE = re.compile(
    rf"(?:{MOVED_TO}|定[在于]|截[止至]到?|等到?)$|打算|准备|计划|记得|[要请]|'ll\b|\b(?:will|by|due|is|are|need)\b"
)
# 周五前, 周五要交的, 周五别忘了, 周五不去了, 周五到了再说, 周三下了课去, 周五把报告交了, 周五的课取消了
_PLAN_AFTER = re.compile(
    r"^ ?[之以]?前|^[^了的过]*?(?:[要将该别再把]|不[去来上用开能回]|记得|打算|准备|可以|截止|到期)|下了[课班]|了[再就]|取消|推迟|延期|提前|改到"
)
# 上次周五, I sent it on Friday
_PAST_BEFORE = re.compile(
    r"(?:上次|上回|那次|刚过去的)$|\b(?:was|were|did|went|sent|had|said|met|got|\w{3,}[^e\W]ed)\b"
)
# 周一说什么来着, 周五已经发了, 周日刚到
_PAST_ADVERB = re.compile(r"来着|^.{0,5}(?:已经|刚(?!好))")
# 周四问过, but not 周四过去, 周五通过 or 周五买过滤器
_EXPERIENCED = re.compile(r"[^的]{0,7}[^不通经路超错难我你他她们]过(?![来去年节期一生敏滤程夜关])")
# 周六去了医院, but not 周五为了考试, 周五去了解 or 周五交改了的稿
_COMPLETED = re.compile(r"[^的]{0,7}[^为除不的]了[^\W解的吧啊啦吗呀哦哈嘛没]")
# Past in 我周日交的, 我周一下午提交的 and 我周六去医院了. Without the person, 周五交的作业 and 周五放假了 may be either.
_PAST_WITH_PERSON = re.compile(
    r"[我你他她]?(?:[上中下]午|[早晚]上)?[才就]?(?![的那这])[^的]?[^的有是我你他她们午晚早上点]的|[^的 ]{1,10}了[吧啊啦吗呀哦哈嘛没]?(?: |$)"
)
# 周五给老师发的邮件, 周六的演出太好看了, 8号那天
_EITHER_TENSE = re.compile(r"[给跟和在从向].{1,6}的|[^ ]{1,12}了[吧啊啦吗呀哦哈嘛没]?(?: |$)|那[天会次]")
_PERSON = re.compile(r"[我你他她俺]们?是?在?$")

# 每周五, 每个月15号, 隔周周三, every Friday, but not 每个人周五
_EVERY = re.compile(r"(?:[每隔单双]个?[年月周]的?|每个?|逢|\bevery (?:other )?)$")
# 每周, 每两周, 隔周, 每月, but not 每周的周报
_ROUND = re.compile(r"(?:每隔?[一二两\d]?个?|[隔单双])(?:周|星期|礼拜|月)(?!的)")
_THIS_ONCE = re.compile(r"[这本][次回周]|临时")
# 平时周五, 入群三天后, 每周三发版，周五不动
_HABIT_BEFORE = re.compile(
    r"每(?!个?[人位组])|逢|固定|一般|平时|通常|以后|今后|[周例]会|喜欢|入群|进群|收到货|\b(?:every|each|never|always|usually)\b"
)
# 以后例会改在周三, 周报以后都周五交, 固定在周三, but not 下课以后
_FROM_NOW_ON = re.compile(
    r"(?:(?:(?:^|[,。;:!⟧ ]|大家|同学们|我们)以后|今后|往后(?![推延挪拖顺]))(?!再),?|以后(?:都|一律|统一|每|[改定]))[^,。;]*$"
    r"|固定[在为到于是]?$"
)
# 周三晚上都有课, 周末喜欢爬山, Friday nights
_HABIT_AFTER = re.compile(
    r".{0,5}(?:(?<![成首])都|喜欢|一般|通常|从不|从来|向来|总是|经常|不[接动]|才能)| (?:morning|night|evening)s"
)

_STARTS = re.compile(r"起|开始[^,。;]")  # 以后周五开始查寝 may name the first day.

# 升级到 3.11, 绩点3.5, python 3.12, 习题3.2, 晚上8.30
_NUMBER_BEFORE = re.compile(
    r"(?:[上中下]午|[早晚]上|[今明][早晚]) ?$|版本|[升降]级|[升降]到|更新[到至]|绩点|比分|(?:[第¥$题节章图表]|\b(?!(?:ddl|due|by|on|to|deadline|before|until)\b)[a-z]+ )$"
)
# 1.5倍, 1-2章, 3.5k
_UNIT_AFTER = re.compile(
    r" ?(?:[%倍章节页题个元块万亿斤米克升吨寸度分秒天年月人次版岁点折杯]|小时|公[里斤]|周(?![一二三四五六日])|[a-z]{1,2}\b)"
)
# 截止1.15, ddl是1/15, 推迟到 1.15, 周五(1.15)
_DATE_BEFORE = re.compile(rf"(?:{MOVED_TO}|(?:截[止至]|日期|定[在于]|ddl|deadline|due|by)[是到:]? ?|(?:周|星期).\(?)$")
# 1.15前, 1/15 截止, 1.15下午, 1.15(周五)
_DATE_AFTER = re.compile(r" ?(?:[之以]?前|截止|[上中下]午|[早晚]上|那天|\(?(?:周|星期)[一二三四五六日天])")


class Clause(NamedTuple):
    """The words on either side of a date, as far as the next punctuation."""

    before: str
    after: str
    lead_in: str
    """`before`, with the clauses before it."""
    sequel: str
    """The rest of the sentence, beyond `after`."""

    @classmethod
    def around(cls, text: str, start: int, end: int) -> "Clause":
        lead_in, rest = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
        after = _CLAUSE_END.split(rest)[0]
        return cls(_CLAUSE_END.split(lead_in)[-1], after, lead_in, _SENTENCE_END.split(rest)[0][len(after) :])

    def tense(self) -> Tense | None:
        if _PLAN_BEFORE.search(self.before) or _PLAN_AFTER.search(self.after):
            return "future"
        if _PAST_BEFORE.search(self.before) or _PAST_ADVERB.search(self.after):
            return "past"
        if _EXPERIENCED.match(self.after) or _COMPLETED.match(self.after):
            return "past"
        if _PAST_WITH_PERSON.match(self.after):
            return "past" if _PERSON.search(self.before) or _PERSON.match(self.after[0]) else "unclear"
        return "unclear" if _EITHER_TENSE.match(self.after) else None

    def repeats(self) -> bool:
        return bool(_EVERY.search(self.before))

    def is_in_a_round(self) -> bool:
        """For a weekday: 每周二和周四 and 周五交，每周一次, but not 周五交每周总结 or 每周五开，这次改到周四."""
        lead_in = _SENTENCE_END.split(self.lead_in)[-1]
        return bool(_ROUND.search(f"{lead_in},{self.sequel}")) and not _THIS_ONCE.search(lead_in)

    def sets_a_routine(self) -> bool:
        """Unlike `suggests_habit`, plain enough to hold even in a to-do."""
        return bool(_FROM_NOW_ON.search(self.lead_in)) and not _STARTS.match(self.after)

    def suggests_habit(self) -> bool:
        return bool(_HABIT_BEFORE.search(self.lead_in) or _HABIT_AFTER.match(self.after))

    def suggests_number(self) -> bool:
        return bool(_NUMBER_BEFORE.search(self.before) or _UNIT_AFTER.match(self.after))

    def suggests_date(self) -> bool:
        return bool(_DATE_BEFORE.search(self.before) or _DATE_AFTER.match(self.after))
