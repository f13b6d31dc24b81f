"""Which messages are confidences: those that ask not to be passed on, or tell of a private matter of their speaker's."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import ahocorasick
from opencc import OpenCC

from ..text import simplified
from .private_matters import MATTERS, Wording, either

_DONT = r"(?:(?<![特分区个识告级类性差辨])别(?!人)|(?<!要)不要|不许|不准|不得|请勿|切勿|勿|莫|禁止|严禁|不能|不可以?|不希望|不想|甭)(?:再|去|给我|帮我|随便|到处|乱|先)?"
_SAY = "(?:说|讲|提|透露|泄露)"
_REQUEST_HINTS = (
    "别 不要 不许 不准 不得 勿 莫 禁止 严禁 不能 不可 不希望 不想 甭 不用记 保密 秘密 知道 天知 肚子里 没说 没听 没看 群里 你们 仅限 只限 不外传 不出"
    " between tell share repeat spread mention pass secret private quiet yourself yourselves confiden record stay leave log remember"
    " know hear further screenshot forward save"
)
_REQUEST = re.compile(
    "|".join(
        (
            # 别外传, 不要往外说, 别把这事传出去, 别截图发出去
            rf"{_DONT}(?:把.{{1,8}}?|截图|转发)?(?:外传|外泄|声张|张扬|宣扬|[往对向]外(?:面|人)?(?:{_SAY}|传|发)|(?:{_SAY}|传|抖|捅|漏)出去|说漏嘴|到处[说讲传]|(?:截图|转发)[发传]?出去|[发传转]到?(?:别的|其他)群)|不外传",
            # 别告诉别人, 别跟我妈说, 不想让老师知道; but not 别告诉我 or 别跟我说
            rf"{_DONT}(?:把.{{1,8}}?)?(?:告诉|透露给|说给|讲给)(?!我(?![妈爸老家父男女对室同领导们])|我们(?![老领导班])|你|编译器)(?:.{{0,4}}?人|[^\s,.!?]{{1,4}})",
            rf"{_DONT}[跟和对向给同](?:(?:别|其[他它]|任何|外)的?(?:人|同学|同事)(?:{_SAY})|(?!我[说讲提]|你|我们[说讲提])[^\s,.!?]{{1,5}}?{_SAY}起?(?:这[件个]?事.?|这个)?(?=[啊哈呀哦了]?(?:\W|$)))",
            rf"{_DONT}[让给被](?!我知|你)[^\s,.!?]{{1,6}}?(?:知道|晓得)",
            # 帮我保密, 先保密哈; but not 保密协议
            r"(?:[帮替给为]我|请|麻烦|记得|务必|一定|千万|先|暂时|大家|注意|你们|这事儿?|^|(?<=[\s,.!]))(?:们|要|得|先|严格|暂时){0,2}(?:保密|保个密|保守.{0,2}秘密)(?:一下)?(?![协条性级局期制工法意措要室的费等培审承])",
            # 就咱们群里知道就行, 这话只在群里说
            r"(?:[咱我你]们?|群里|大家|自己)(?:几个|俩|这?个?群里?|内部|自己|的?人|心里){0,3}知道就(?:行|好|可以|够|得)|(?:只|就)(?:在(?:这个?|咱们?)?群里?|[跟和]你们)(?:说说|[说讲](?=[啊哈的了]?(?:\W|$)))",
            r"[仅只]限?(?:本群|群内|群里|咱们|你们).{0,2}知道|天知地知|烂在肚子里|(?:别|不要?)传?出(?:这个|本)?群|[咱我]们?俩?之间的秘密",
            # 别记这个, 这条不要记录; but not 别记错了
            rf"(?:{_DONT}|不用)(?:记录?|存)下?(?:这[个条句段事]|刚才|我刚|我说的)|(?:这[个条句段事些]|刚才|上面|机器人|bot)[^,.!?]{{0,6}}?{_DONT}(?:记[录住]?|存)(?:下来|下|进去|进.{{1,3}})?(?=[了啊哈哦]?(?:\W|$))|{_DONT}[记写放]进(?:记忆|日报|周报|总结)",
            r"\b(?:keep|stays?|is|just|strictly) (?:\w+ ){0,2}between (?:us|ourselves|you and me)\b|(?:^|(?<=[,.!] ))between (?:us|you and me)\b",
            r"\bkeep (?:this|it|that|what i said) (?:one )?(?:a secret|secret|private|quiet|confidential|to yoursel\w+|(?:with)?in (?:this|the) (?:group|chat)|off the record)",
            r"\b(?:don'?t|do not|never|not to) (?:tell (?:any(?:one|body)|others|people|a soul|my \w+|the \w+|him|her|them|hr)\b(?: else)?|let (?:\w+ ){1,2}know"
            r"|(?:share|repeat|spread|mention|forward|pass|screenshot|record|log|remember) (?:this|that|what i said)(?: (?:on|around|along|outside|with|to|any\w+|else\w*)\b|(?= ?(?:[,.!]|please|$)))|(?:share|spread|pass|repeat) it (?:on|around|outside|with any\w+|to any\w+))",
            r"\boff the record\b|\bin (?:strict )?confidence\b(?! interval)|\b(?:stays? (?:in|within)|(?:not|n't) leave) (?:this|the) (?:group|chat|room)|\btell no ?one|\bdidn't hear (?:this|it) from me|\bthis is confidential",
        )
    )
)
# Advice about credentials in general: 验证码不要告诉别人.
_ADVICE = re.compile(
    r"(?:密码|验证码|密钥|私钥|口令)(?:千万|一定|绝对|都|也|请|是){0,2}(?:不要|别|不能|切勿|请勿)(?:随便)?告诉|把.{0,4}(?:密码|验证码|密钥|私钥)告诉"
)

# Words that point at a confidence, or plead, without saying what it is.
_FRAMING = re.compile(
    either(
        "刚才 刚刚 方才 上面 前面 以上 下面 接下来 之前 今天 等下 一下 说 讲 提 发 聊 告诉 那些 这些 那 这 个 件 条 句 段 些 话 事情 事 儿 内容 消息 秘密 私事"
        " 跟 和 对 给 你们 你 咱们 咱 我们 我 大家 各位 群里 群 兄弟们 姐妹们 朋友们 别人 其他人 任何人 外面 千万 一定 务必 真的 拜托 麻烦 谢谢 多谢 感谢 求求 求 请"
        " 记得 记住 注意 帮 先 暂时 都 也 就 还 再 只 可 要 是 有 想 但 不过 另外 对了 悄悄 偷偷 私下 小声 知道 听听 看看 行 好 可以 机器人 截图 出去 别 不要 不"
        " 的 了 啊 哈 呀 哦 噢 喔 吧 呢 嘛 啦 吗 哟 嗯 哎 唉"
    )
    + r"|\b"
    + either(
        "please pls plz thanks thank you guys all everyone folks hey ok okay oh btw by the way and but so also just this that it is it's"
        " that's what i i'm i've me said told wrote say tell something thing above earlier last message a one of about to for now yet"
        " though else anyone outside group chat here can could will would should need have got going gonna let's bot seriously really"
    )
    + r"\b"
)

_OTHERS = (
    r"[他她它你您]|⟦@|别人|人家|有人|有些|有的|[多少]人|[的个等]人|谁|大家|患者|病人|[妈爸爹娘爷奶姥婆哥姐弟妹叔姨舅姑侄]|父|母|儿子|女儿|孩子(?!没保)|娃|老公|丈夫|妻|媳妇|对象"
    r"|朋友|[室舍网群队男女]友|同[学事桌]|闺蜜|邻居|亲戚|老[师板人]|导师|领导|客户|用户|学[生长]|[主男女]角|[男女]主|角色|作者|博主|[猫狗]|公司|项目|代码|电脑|系统|服务器|编译器"
)
# Someone else takes over as the subject, unless they are only spoken to: 跟我妈出柜了.
_OTHER_SUBJECT = re.compile(
    rf"(?P<object>[跟和向对给替瞒]着?我?(?:{_OTHERS}){{1,2}}们?)|(?P<other>{_OTHERS})|(?P<me>我|本人|俺)"
)
# Between the subject and the predicate, these make it denied, supposed, or something only read or talked about.
_NOT_TOLD = re.compile(
    r"[不没未别](?![过得想敢瞒好久少]|办法)|如果|要是|假如|假设|万一|以为|差点|快要?$|都要|怀疑|觉得|认为|感觉|[听据]说|看[到过了见]|[在想]?(?:研究|写|读|查一|搜|问|了解)|知道|记得|认识|见过|[陪带送帮]|怕|像|简直|建议|推荐|演"
)
_SUPPOSED = re.compile(
    r"如果|要是|假如|假设|万一|就算|以为|难道|当我|[说骂][:\"“「]|\b(?:if|suppose|imagine|unless|like|whether|pretend)\b"
)
_DENIED = re.compile(
    r"(?:没有?|不是|不用|不需要|排除|并非)(?!保住|钱|敢|出柜|直[男女的]|[跟和向对])|阴性|[可会能是]不[可会能是]"
)
# What may stand before a predicate whose subject is dropped.
_ADVERBS = re.compile(
    r"[\d一两二三四五六七八九十几半多]{1,4}个?(?:[年月周天号点次]|星期)[前后来多]?|[上下这本每]个?(?:周|星期|礼拜)[一二三四五六日天末]?|周[一二三四五六日天末]|[上下这每]个?月|[今明昨前后去每][天年晚早]|"
    + either(
        "最近 现在 目前 之前 以前 后来 前阵子 前段时间 这段时间 上午 下午 晚上 早上 年初 年底 小时候 从小 当时 其实 说实话 坦白说 老实说 不瞒你们说 实不相瞒 刚刚 刚才 刚 才"
        " 已经 终于 一直 长期 天天 正在 正式 在 又 还 也 都 就 要 得 去 被 了 是 开始 继续 准备 打算 决定 因为 由于 所以 但是 但 不过 而且 然后 结果 居然 竟然 自己"
        " 医院 体检 复查 检查 请假 请个假 抱歉 不好意思 唉 哎 嗯 啊 这 前 家里 外面 一共 总共"
    )
)
# After a predicate whose subject is dropped, these make it a question or a remark about people in general.
_GENERAL = re.compile(
    r"[吗么?]|多少|哪|是不是|会不会|能不能|的(?:人|话|同学|朋友|时候|可以)|患者|病人|[应可]该|可以|一般|通常|容易|需要|会|[很太].{1,3}的?$"
)
_FIGURATIVE = re.compile(
    r"(?:[写调改看搞学整卷气逼]|bug|代码).{0,3}(?:[得到出成]|的我).{0,4}(?:抑郁|心梗|脑梗|高血压|心脏病|精神|癌|症)|技术债|懒癌"
)

_I = (
    r"(?:\bi(?:'?m|'ve|'d)?|^(?=(?:just|got|been|was|recently|finally|diagnosed|started|came)\b))"
    r" ?(?:(?:am|was|have|had|has|been|being|got|get|will|be|just|also|still|now|actually|really|finally|recently|currently|officially|always|already|both|to|honestly|basically|deeply|deep) ){0,5}"
)
_CLAUSE = re.compile(r"(?:[^,.;!?\n 。、…~]|(?<=\d)[.,](?=\d)|(?<=[ -~]) | (?=[ -~]))+\??")
_NOT_WORDS = re.compile(r"⟦[^⟦⟧]{0,40}⟧|\[[^\[\]]{1,8}\]|[\W_]")
_PLAIN_MARKS = str.maketrans("，；！？：’（）\u3000", ",;!?:',, ")
_REACH = 30  # How many characters before or after a predicate can bear on it.


class _Matter(NamedTuple):
    telling: re.Pattern[str]
    after_me: re.Pattern[str]
    english: re.Pattern[str]


def is_confidence(text: str) -> bool:
    """Whether a message asks not to be passed on, or tells of its speaker's illness, sexuality, faith, politics or debts."""
    hinted = _hinted(text)
    if not hinted:
        return False
    plain = _plain(text)
    return (None in hinted and _asks_for_secrecy(plain)) or _discloses(plain, hinted)


def is_bare_request(text: str) -> bool:
    """Whether a message asks for secrecy and says nothing else, so that the confidence is in the messages around it."""
    hinted = _hinted(text)
    if None not in hinted:
        return False
    plain = _plain(text)
    if not _asks_for_secrecy(plain) or _discloses(plain, hinted):
        return False
    return len(_NOT_WORDS.sub("", _FRAMING.sub("", _REQUEST.sub(" ", plain)))) <= 2


def _hinted(text: str) -> set[int | None]:
    """The indexes of the matters that a text may touch, and None if it may hold a request."""
    return {owner for _, owners in _hints().iter(text.lower()) for owner in owners}


@cache
def _hints() -> Any:
    """Hints are listed in traditional script too, so that an ordinary message is never converted."""
    converters = [OpenCC("s2t"), OpenCC("s2tw")]
    automaton = ahocorasick.Automaton()
    for owner, hints in [(None, _REQUEST_HINTS), *enumerate(matter.hints for matter in MATTERS)]:
        for spelling in (hints, *(converter.convert(hints) for converter in converters)):
            for hint in spelling.split():
                word = hint.replace("_", " ")
                automaton.add_word(word, {owner, *automaton.get(word, ())})
    automaton.make_automaton()
    return automaton


@cache
def _compiled(wording: Wording) -> _Matter:
    english = rf"{_I}(?:{'|'.join(wording.after_i)})|\bmy (?:{'|'.join(wording.after_my)})"
    return _Matter(re.compile("|".join(wording.telling)), re.compile("|".join(wording.after_me)), re.compile(english))


def _plain(text: str) -> str:
    return simplified(text.encode("utf-8", "replace").decode()).lower().translate(_PLAIN_MARKS)


def _asks_for_secrecy(text: str) -> bool:
    return bool(_REQUEST.search(_ADVICE.sub("", text)))


def _discloses(text: str, hinted: set[int | None]) -> bool:
    matters = [_compiled(MATTERS[index]) for index in hinted if index is not None]
    return any(_tells(matter, clause, subject) for clause, subject in _clauses(text) for matter in matters)


def _clauses(text: str) -> Iterator[tuple[str, str | None]]:
    """Each clause, with the subject that it inherits: "me", "other" or None."""
    subject = None
    for match in _CLAUSE.finditer(text):
        clause = re.sub(r"^(?:\s|⟦[^⟦⟧]{0,40}⟧|\[[^\[\]]{1,8}\])+", "", match[0]).strip()
        yield clause, subject
        subject = _last_subject(clause)[0] or subject


def _last_subject(text: str) -> tuple[str | None, str]:
    """The last person that a text makes its subject, and the words after them."""
    subject, end = None, 0
    for match in _OTHER_SUBJECT.finditer(text):
        if match.lastgroup != "object":
            subject, end = match.lastgroup, match.end()
    return subject, text[end:]


def _tells(matter: _Matter, clause: str, inherited: str | None) -> bool:
    for pattern in matter:
        for match in pattern.finditer(clause):
            before = clause[max(0, match.start() - _REACH) : match.start()]
            after = clause[match.end() : match.end() + _REACH]
            if _SUPPOSED.search(before):
                continue
            if pattern is matter.english:
                return True
            if _is_about_speaker(before, match[0], after, inherited, needs_me=pattern is matter.after_me):
                return True
    return False


def _is_about_speaker(before: str, predicate: str, after: str, inherited: str | None, *, needs_me: bool) -> bool:
    if _DENIED.search(predicate) or _FIGURATIVE.search(before + predicate) or _last_subject(predicate)[0] == "other":
        return False
    subject, gap = _last_subject(before)
    if subject == "other" or _NOT_TOLD.search(gap):
        return False
    unexplained = _ADVERBS.sub("", gap).strip()
    if subject == "me":
        return len(unexplained) <= (2 if needs_me else 8)
    if _last_subject(predicate)[0] == "me":
        return True
    if unexplained or _GENERAL.search(after):
        return False
    return inherited == "me" if needs_me else inherited != "other"
