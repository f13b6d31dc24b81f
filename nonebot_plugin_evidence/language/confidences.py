"""Which messages are confidences: those that ask not to be passed on, or tell of a private matter of their speaker's."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import ahocorasick
from opencc import OpenCC

from . import secrecy
from .private_matters import MATTERS, SAME_SEX_LOVE, Wording
from .text import simplified, well_formed

_OTHERS = (
    r"[他她它你您]|⟦@|别人|人家|有人|有些|有的|[多少个等]人|(?<!喜欢)的人|(?<!找)人们|谁|大家|[妈爸爹娘爷奶姥婆哥姐弟妹叔姨舅姑侄父母娃猫狗]|儿子|女儿|孩子(?!没)|老公|丈夫|妻|媳妇|对象"
    r"|[朋室舍网群队男女]友|同[学事桌]|闺蜜|邻居|亲戚|老[师板人]|导师|领导|客户|用户|学[生长]|[主男女]角|[男女]主|角色|作者|博主"
    r"|[小老][王李张刘陈杨赵黄周吴徐孙胡朱高林何郭马罗]|公司|项目|代码|电脑|系统|服务器|编译器"
    r"|新闻|报道|据说|科普|纪录片|电[影视]|小说|[这那][部本篇家]|[男女][一二]号?|网上|热搜|专家|研究(?!生)|明星|[美英日韩泰法德中][国本]"
    r"|政府|\d号?床|病[人号]|家属|居民|员工|大[神佬]|年轻人|阿(?![普立司卡莫])[一-鿿]"
)
# Someone else takes over as the subject, unless they are only spoken to or owed: 跟我妈出柜了, 欠着亲戚二十万.
_PERSON = re.compile(
    rf"(?P<object>(?:[跟和向对给替瞒欠找]|告诉)(?!病人|患者|客户)[着了]?我?(?:{_OTHERS}|人){{1,2}}们?)|(?P<other>{_OTHERS})|(?P<me>我)"
)
_MYSELF = re.compile(
    r"(?<![日他她你需须由是人生])本人|俺|\bi(?:'m| am| have| got)? (?=[一-鿿])|^人家(?=[是有])|我个人|咱(?![们俩班群家组])|鄙人|在下(?=[是有患])|老[子娘](?=[是有也])|^小[弟妹]"
)
# Between 我 and the term, these make it something only heard of, studied or done for another.
_AT_SECOND_HAND = re.compile(
    r"觉得|认为|[听据]说|看[到过了见]|刷到|研究|[写搜问陪送演]|的?钱包|歧视|们(?:科|医院|病房)|读[到过了]|查一|了解|知道(?!自己)|记得|认识|见过|建议|推荐"
    r"|负责|在学|学了|[讲卖]|是[做干搞]|[在看].{0,3}[本篇部]|好奇|想问|以为|说的|记错|科室|[值上][夜白]?班|实习|轮转|复习|考试"
)
# Just before a term, these deny it or make it a mere fear.
_UNREAL = re.compile(
    r"(?:(?:[不没未别](?![过得想敢瞒好久少幸小来去]|办法|告诉)|没得|哪[有来]).{0,4}|快要|都要)$|差点|怀疑|感觉|怕|(?<!好)像|简直|迟早|早晚"
)
_SUPPOSED = re.compile(
    r"如果|要是|假如|假设|万一|就算|以为|难道|谁说|当我|[说骂][:\"“「]|\b(?:if|suppose|imagine|unless|like|whether|pretend)\b"
)
_DENIED = re.compile(
    r"(?:没有?|不是|不用|不需要|排除|并非)(?!保住|钱|敢|了|还|出柜|异性恋|顺性别|直[男女的]|[跟和向对]|.{0,3}(?:感觉|兴趣))|阴性|[可会能是]不[可会能是]"
)
_RULED_OUT = re.compile(r".{0,4}(?:阴性|排除了|正常|都?分不清)")  # After the term: 乙肝是阴性
# The matter only qualifies another noun: 肿瘤科护士, 癌症研究, a cancer dataset.
_AS_A_TOPIC = re.compile(
    r"[症病]?(?:逾期)?的?(?:那一?[章节]|年轻人|科|研究|论文|课题|方[向面]|领域|专[家业]|医[生院]|护士|数据|筛查|预测|识别|模型|相关|[药疫][物苗]研|项目|风险|家族史|家属|率"
    r"|[药疫]苗|门诊|病[房区]|中心|值班|课件|案例|药到了|讲座|宣传|知识|防治|预防|调查|指南|协会"
    r"|题材|话题|群体|平台|行业|广告|政策|业务|部门|文化|历?史|文学|漫|小说|电影|角色|游行|婚姻|室|机|日$|师)"
    r"|\w* (?:research|dataset|data|screening|model|paper|study|project|ward|nurse|awareness|charity|batter|joke|about\b)|'s\b"
)
# A result put on for effect: 笑得我心脏病都要出来了, 喝出糖尿病.
_EXAGGERATED = re.compile(
    r"[写调改看搞学整卷气逼笑吓急累甜听跌氪卡吵烦][得的]我|[写调改看搞学整卷气逼笑吓急喝吃甜][出成]|都[要快].{0,3}了|技术债"
    r"|[要快](?:抑郁|精分|心梗|中风)了|[整搞逼吓]得|治好了我|一种.{1,8}的病|[被让给].{1,6}[整搞逼气]"
)
# With the subject dropped, these mark a remark about people in general, advice or a notice.
_GENERAL = re.compile(
    r"的(?:人|话|同学|朋友|弟兄|姐妹|同事)|在.{1,3}家|病人|患者(?!一[枚名个])|人群|应该|可以|不?能(?![来去])|一般|通常|往往|容易|必须|属于|导致|引起|分为|区别|是一?种|是指|不是|并不|不等于|越来越"
    r"|(?<![开机聚一约教])会|建议|注意|小心|警惕|远离|千万|[别勿]|不要|请(?!.?假|了)|记得|通知|报名|集合|截止|统一|免费|欢迎|安排|提醒"
    r"|义诊|[改定][到在]|医保|[降涨]价|集采|库存|一批|缺货|到货|常见|[愈病存亡]率|普遍|高发|年轻化|风险|可怕"
)
_QUESTION = re.compile(r"[吗?]|(?<![那这什怎多])么|多少|哪|怎么(?!办)|[为是叫]啥|[为是]什么|什么是|是不是|有没有|谁")
# Marks of something lived through, rather than a bare topic or a timeless claim.
_LIVED = re.compile(
    r"[我了过又刚着]|[\d一两二三四五六七八九十几半多][个多]{0,2}[年月周天次期针万w度型级个]|[今明昨前去每][天年晚早周月]|[上下这]个?(?:[周月]|礼拜|星期)|周[一二三四五六日末]"
    r"|最近|现在|目前|一直|从小|已经|终于|天天|[还正]在|还没|术后|[在要得][吃做打看去还]|确诊|诊断|查出|医生|复[发查诊]|发作|[早中晚]期|阳性|携带|一枚|请假|中$|ing"
)
# 我 after the term supplies its subject: 得了哮喘以后我就没跑过步, 化疗让我掉光了头发.
_ME_AFTERWARDS = re.compile(r".{0,4}[后来让害把的得]我(?![妈爸们的])")

_I = (
    r"(?:\bi(?:'?m|'ve|'d)?\b|^as(?= an? )|^(?=(?:just|got|been|was|recently|finally|diagnosed|started|came)\b))"
    r" ?(?:(?:am|was|have|had|has|been|being|got|get|will|be|just|also|still|now|actually|really|finally|recently|currently"
    r"|officially|always|already|both|to|honestly|basically|deeply|deep|openly) ){0,5}"
)
_CLAUSE = re.compile(r"(?:[^,.;!?\n 。、…~]|(?<=\d)[.,](?=\d)|(?<=[ -~]) | (?=[ -~]))+\??")
_OPENING_TAGS = re.compile(r"^(?:\s|⟦[^⟦⟧]{0,40}⟧|\[[^\[\]]{1,8}\])+")
_SPACED_OUT = re.compile(r"(?<![一-鿿])[一-鿿](?: [一-鿿](?![一-鿿])){2,}")  # 别 外 传
# Cantonese is put into Mandarin so that one set of patterns reads both.
_CANTONESE = {
    "唔好": "不要",
    "唔系": "不是",
    "我系": "我是",
    "屋企人": "家人",
    "千祈": "千万",
    "呢件": "这件",
    "食紧": "在吃",
    "睇": "看",
}
_CANTONESE |= dict(zip("唔冇咗嘅佢哋喺畀俾", "不没了的他们在给给", strict=True))
_CANTONESE_WORD = re.compile("(?!我系[统里])(?:" + "|".join(_CANTONESE) + ")")
_PLAIN_FORMS = str.maketrans("，；！？：’（）\u3000著揹", ",;!?:',, 着背")  # OpenCC leaves the last two as they are.
_REACH = 30  # How many characters before or after a predicate can bear on it.
_REQUEST = -1  # Stands beside the indexes of MATTERS.


class _Patterns(NamedTuple):
    telling: re.Pattern[str]
    after_me: re.Pattern[str]
    english: re.Pattern[str]


class _Clause(NamedTuple):
    text: str
    inherited: str | None  # The subject of the clauses before it: "me", "other" or None.
    nearby: str  # Itself with the words on either side.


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
    converters = [OpenCC("s2t"), OpenCC("s2tw"), OpenCC("s2hk")]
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
    text = _CANTONESE_WORD.sub(lambda match: _CANTONESE[match[0]], text)
    return _MYSELF.sub("我", _SPACED_OUT.sub(lambda match: match[0].replace(" ", ""), text))


def _discloses(text: str, hinted: set[int]) -> bool:
    matters = [_compiled(MATTERS[index]) for index in hinted - {_REQUEST}]
    if not matters:
        return False
    if re.search(SAME_SEX_LOVE, text):
        return True
    return any(_tells(matter, clause) for clause in _clauses(text) for matter in matters)


def _clauses(text: str) -> Iterator[_Clause]:
    inherited = None
    for match in _CLAUSE.finditer(text):
        clause = _OPENING_TAGS.sub("", match[0]).strip()
        yield _Clause(clause, inherited, text[max(0, match.start() - _REACH) : match.end() + _REACH])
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


def _tells(matter: _Patterns, clause: _Clause) -> bool:
    for pattern in (matter.english,) if clause.text.isascii() else matter:
        for match in pattern.finditer(clause.text):
            before = clause.text[max(0, match.start() - _REACH) : match.start()]
            after = clause.text[match.end() : match.end() + _REACH]
            if _SUPPOSED.search(before) or _AS_A_TOPIC.match(after):
                continue
            if pattern is matter.english:
                return True
            if _is_own(before, match[0], after, clause, needs_me=pattern is matter.after_me):
                return True
    return False


def _is_own(before: str, term: str, after: str, clause: _Clause, *, needs_me: bool) -> bool:
    """A term is the speaker's own unless something shows that it is not."""
    if _DENIED.search(term) or _RULED_OUT.match(after) or _EXAGGERATED.search(before[-8:] + term + after[:6]):
        return False
    subject, gap = _last_subject(before)
    if "我" in term:  # 医生给我开了药
        subject, gap = "me", ""
    if subject == "other" or _UNREAL.search(gap) or _AT_SECOND_HAND.search(gap):
        return False
    if subject == "me":
        return len(gap) <= (8 if needs_me else 16)
    if _ME_AFTERWARDS.match(after):
        return True
    if clause.inherited == "other" or _QUESTION.search(before + after) or _GENERAL.search(before + " " + after):
        return False
    if clause.inherited == "me":
        return len(gap) <= (6 if needs_me else 16)
    if needs_me:
        return (gap + term).startswith(("作为", "身为")) and "我" in after
    return len(gap) <= 16 and len(clause.text) <= 2 * _REACH and bool(_LIVED.search(clause.nearby))
