"""Which messages are confidences: those that ask not to be passed on, or tell of a private matter of their speaker's."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import ahocorasick
from opencc import OpenCC

from ..text import simplified, well_formed
from . import secrecy
from .private_matters import MATTERS, Wording, either

_OTHERS = (
    r"[他她它你您]|⟦@|别人|人家|有人|有些|有的|[多少的个等]人|谁|大家|[妈爸爹娘爷奶姥婆哥姐弟妹叔姨舅姑侄父母娃猫狗]|儿子|女儿|孩子(?!没)|老公|丈夫|妻|媳妇|对象"
    r"|[朋室舍网群队男女]友|同[学事桌]|闺蜜|邻居|亲戚|老[师板人]|导师|领导|客户|用户|学[生长]|[主男女]角|[男女]主|角色|作者|博主"
    r"|[小老][王李张刘陈杨赵黄周吴徐孙胡朱高林何郭马罗]|公司|项目|代码|电脑|系统|服务器|编译器"
)
# Someone else takes over as the subject, unless they are only spoken to or owed: 跟我妈出柜了, 欠着亲戚二十万.
_PERSON = re.compile(
    rf"(?P<object>(?:[跟和向对给替瞒欠找]|告诉)[着了]?我?(?:{_OTHERS}){{1,2}}们?)|(?P<other>{_OTHERS})|(?P<me>我)"
)
_MYSELF = re.compile(r"(?<![日他她你需须由是人生])本人|俺|鄙人|^小[弟妹]")
# Between 我 and the predicate, these make it something only heard of, studied or done for another.
_AT_SECOND_HAND = re.compile(
    r"觉得|认为|[听据]说|看[到过了见]|刷到|研究|[写读搜问陪带送帮演]|查一|了解|知道|记得|认识|见过|建议|推荐"
)
_UNREAL = re.compile(r"[不没未别](?![过得想敢瞒好久少幸小]|办法|告诉)|差点|快要?$|都要|怀疑|感觉|怕|像|简直|迟早|早晚")
_SUPPOSED = re.compile(
    r"如果|要是|假如|假设|万一|就算|以为|难道|当我|[说骂][:\"“「]|\b(?:if|suppose|imagine|unless|like|whether|pretend)\b"
)
_DENIED = re.compile(
    r"(?:没有?|不是|不用|不需要|排除|并非)(?!保住|钱|敢|了|出柜|直[男女的]|[跟和向对])|阴性|[可会能是]不[可会能是]"
)
# The matter only qualifies another noun: 肿瘤科护士, 癌症研究, a cancer dataset.
_AS_A_TOPIC = re.compile(
    r"症?的?(?:科|研究|论文|课题|方[向面]|领域|专[家业]|医[生院]|护士|数据|筛查|预测|识别|模型|相关|[药疫][物苗]研|项目|风险|家族史|家属|率)"
    r"|\w* (?:research|dataset|data|screening|model|paper|study|project|ward|nurse|awareness|charity|batter|joke|about\b)|'s\b"
)
# A result put on for effect: 笑得我心脏病都要出来了, 喝出糖尿病.
_EXAGGERATED = re.compile(
    r"[写调改看搞学整卷气逼笑吓急累甜听][得的]我|[写调改看搞学整卷气逼笑吓急喝吃甜][出成]|都[要快].{0,3}了|技术债"
)
# What may stand before a predicate whose subject is dropped: times, places and adverbs.
_ADVERBS = re.compile(
    r"[\d一两二三四五六七八九十几半多]{1,4}个?(?:[年月周天号点次岁]|星期)[前后来多]?|[上下这本每]{0,2}个?(?:周|星期|礼拜)[一二三四五六日天末]?"
    r"|[上下这每]个?(?:月|学期)|[今明昨前后去每过][天年晚早]|[大高初研][一二三四]|[跟和向对][^\s,]{1,4}$|"
    + either(
        "最近 现在 目前 之前 以前 后来 前阵子 前段时间 这段时间 上午 下午 晚上 早上 年初 年底 年前 年后 春节 寒假 暑假 国庆 毕业 产后 小时候 时候 从小 当时 自从 那年"
        " 其实 说实话 坦白说 老实说 不瞒你们说 实不相瞒 刚才 刚 才 已经 已 终于 一直 长期 天天 正式 正 在 又 还 也 都 就 要 得 去 被 了 是 开始 继续 准备 打算 决定"
        " 因为 由于 所以 但 不过 而且 然后 结果 居然 竟然 突然 不幸 自己 医院 体检 复查 检查 请假 请个假 抱歉 不好意思 唉 哎 嗯 啊 这 前 后 家里 外面 一共 总共"
    )
)
# After a predicate whose subject is dropped, these make it a question or a remark about people in general.
_GENERAL = re.compile(
    r"[吗么?]|多少|哪|怎|是不是|的(?:人|话|同学|朋友|时候)|患者|病人|应该|可以|不?能|一般|通常|容易|必须|需?要(?!请假|休|住)|会|[很太].{1,3}的?$"
)
# 我 after the predicate supplies its subject: 得了哮喘以后我就没跑过步.
_ME_AFTERWARDS = re.compile(r"症?[以之]?后我(?![妈爸们的])")

_I = (
    r"(?:\bi(?:'?m|'ve|'d)?\b|^as(?= an? )|^(?=(?:just|got|been|was|recently|finally|diagnosed|started|came)\b))"
    r" ?(?:(?:am|was|have|had|has|been|being|got|get|will|be|just|also|still|now|actually|really|finally|recently|currently"
    r"|officially|always|already|both|to|honestly|basically|deeply|deep|openly) ){0,5}"
)
_CLAUSE = re.compile(r"(?:[^,.;!?\n 。、…~]|(?<=\d)[.,](?=\d)|(?<=[ -~]) | (?=[ -~]))+\??")
_OPENING_TAGS = re.compile(r"^(?:\s|⟦[^⟦⟧]{0,40}⟧|\[[^\[\]]{1,8}\])+")
_SPACED_OUT = re.compile(r"(?<![一-鿿])[一-鿿](?: [一-鿿](?![一-鿿])){2,}")  # 别 外 传
_PLAIN_FORMS = str.maketrans("，；！？：’（）\u3000著揹", ",;!?:',, 着背")  # OpenCC leaves the last two as they are.
_REACH = 30  # How many characters before or after a predicate can bear on it.
_REQUEST = -1  # Stands beside the indexes of MATTERS.


class _Patterns(NamedTuple):
    telling: re.Pattern[str]
    after_me: re.Pattern[str]
    english: re.Pattern[str]


def is_confidence(text: str) -> bool:
    """Whether a message asks not to be passed on, or tells of its speaker's illness, sexuality, faith, politics or debts."""
    hinted = _hinted(text)
    if not hinted:
        return False
    plain = _plain(text)
    return (_REQUEST in hinted and secrecy.asks_for_secrecy(plain)) or _discloses(plain, hinted)


def is_bare_request(text: str) -> bool:
    """Whether a message asks for secrecy and says nothing else, so that the confidence is in the messages around it."""
    if _REQUEST not in _hinted(text):
        return False
    plain = _plain(text)
    return secrecy.asks_for_secrecy(plain) and not secrecy.says_more(plain)


def _hinted(text: str) -> set[int]:
    """What a text may touch on. For an ordinary message this one pass is the whole cost."""
    return {owner for _, owners in _hints().iter(text.lower().replace("’", "'")) for owner in owners}


@cache
def _hints() -> ahocorasick.Automaton:
    """Hints are listed in traditional script too, so that an ordinary message is never converted."""
    converters = [OpenCC("s2t"), OpenCC("s2tw")]
    automaton = ahocorasick.Automaton()
    for owner, hints in [(_REQUEST, secrecy.HINTS), *enumerate(matter.hints for matter in MATTERS)]:
        for spelling in (hints, *(converter.convert(hints) for converter in converters)):
            for hint in spelling.split():
                word = hint.replace("_", " ")
                automaton.add_word(word, {owner, *automaton.get(word, ())})
    automaton.make_automaton()
    return automaton


@cache
def _compiled(wording: Wording) -> _Patterns:
    english = rf"{_I}(?:{'|'.join(wording.after_i)})|\bmy (?:{'|'.join(wording.after_my)})"
    return _Patterns(re.compile("|".join(wording.telling)), re.compile("|".join(wording.after_me)), re.compile(english))


def _plain(text: str) -> str:
    text = simplified(well_formed(text)).lower().translate(_PLAIN_FORMS)
    return _MYSELF.sub("我", _SPACED_OUT.sub(lambda match: match[0].replace(" ", ""), text))


def _discloses(text: str, hinted: set[int]) -> bool:
    matters = [_compiled(MATTERS[index]) for index in hinted - {_REQUEST}]
    return bool(matters) and any(
        _tells(matter, clause, subject) for clause, subject in _clauses(text) for matter in matters
    )


def _clauses(text: str) -> Iterator[tuple[str, str | None]]:
    """Each clause, with the subject that it inherits: "me", "other" or None."""
    inherited = None
    for match in _CLAUSE.finditer(text):
        clause = _OPENING_TAGS.sub("", match[0]).strip()
        yield clause, inherited
        subject, rest = _last_subject(clause)
        if subject == "me" and _AT_SECOND_HAND.match(rest):
            inherited = None
        elif subject:
            inherited = subject


def _last_subject(text: str) -> tuple[str | None, str]:
    """The last person that a text makes its subject, and the words after them."""
    subject, end = None, 0
    for match in _PERSON.finditer(text):
        if match.lastgroup != "object":
            subject, end = match.lastgroup, match.end()
    return subject, text[end:]


def _tells(matter: _Patterns, clause: str, inherited: str | None) -> bool:
    for pattern in (matter.english,) if clause.isascii() else matter:
        for match in pattern.finditer(clause):
            before = clause[max(0, match.start() - _REACH) : match.start()]
            after = clause[match.end() : match.end() + _REACH]
            if _SUPPOSED.search(before) or _AS_A_TOPIC.match(after):
                continue
            if pattern is matter.english:
                return True
            if _is_about_speaker(before, match[0], after, inherited, needs_me=pattern is matter.after_me):
                return True
    return False


def _is_about_speaker(before: str, predicate: str, after: str, inherited: str | None, *, needs_me: bool) -> bool:
    if _DENIED.search(predicate) or _EXAGGERATED.search(before[-6:] + predicate + after[:6]):
        return False
    named_within = _last_subject(predicate)[0]  # 医生说我是…
    subject, gap = _last_subject(before)
    if "other" in (named_within, subject) or _UNREAL.search(gap):
        return False
    if named_within == "me":
        return True
    if _AT_SECOND_HAND.search(gap + predicate[:3]):
        return False
    unexplained = _ADVERBS.sub("", gap).strip()
    if subject == "me":
        return len(unexplained) <= (3 if needs_me else 8)
    if unexplained:
        return False
    if _ME_AFTERWARDS.match(after) or (predicate.startswith("作为") and "我" in after):
        return True
    if _GENERAL.search(after):
        return False
    return inherited == "me" if needs_me else inherited != "other"
