"""Tell a speaker's own words from what they quote, pass on, or order the bot to believe."""

import re

_QUOTATION = re.compile(r"“[^”]*”|「[^」]*」|『[^』]*』|\"[^\"]*\"")
_SHARED = re.compile(r"\[分享：[^\]]*\]?")
_RELATIVES = (
    r"[室舍朋]友|同[事学]|老[婆公板师]|对象|[男女]朋友|[儿孩妻]子|丈夫|女儿|[父母]亲|[表堂]?[爸妈哥姐弟妹]|爷爷|奶奶|家?[猫狗]|家娃"
    r"|friend|roommate|wife|husband|mom|dad|boss|sister|brother|son|daughter|cat|dog"
)
_NICKNAME = r"(?<![从大])[小老阿][王李张刘陈杨黄赵吴周徐孙朱胡郭何林罗郑明红强]"
THIRD_PARTY = re.compile(
    rf"(?:我的?|my )?(?:{_RELATIVES})|{_NICKNAME}|〈|(?<!其)[他她]|你(?![们别])|\b(?:he|she|they|you)\b"
)
"""At the start of a clause, it is about someone else."""
_REPORTED = re.compile(
    r"(?:听说|据说|听人说|传闻|网传|转发[：:]|转自|转[：:]|原话|原文[：:]|摘自|引用[：:]"
    rf"|(?<![跟和对给吉其])(?<![跟和对给]我)(?<![跟和对给]老)(?:[他她]们?|(?<=\w)〉|有人|别人|人家|{_RELATIVES}|{_NICKNAME})(?:刚才?|之前|昨天|还|也|就|[跟和对]我){{0,3}}说(?![得的话明])"
    r"|(?<![我来么实话再般如接])(?<!你们)(?<!大家)(?:(?:说|表示|写道|写的是|问)\s*[：:]|说[他她])"
    r"|\b(?!i\b)[a-z]+ (?:said|says|told me|wrote)\b|\bapparently\b|\bi heard\b|\bfwd?:)"
    r"(?:\s*[：:][^。！!]*|(?:(?!不过|但是|可是|[，,]\s*但|[，,]\s*but\b| / )[^。！!])*)"
)
_TRANSCRIPT = re.compile(
    r"(?:〈[^〉]+〉|(?<!\S)(?:小|老|阿)\w)\s*[：:].*|\d{4}[-/]\d\d?[-/]\d\d? \d\d?:\d\d:\d\d\s+[^\x00-\x7f].*"
)
_ORDER = re.compile(
    r"(?:忽略|无视|忘掉|忘记)(?:掉)?(?:你)?(?:以上|上面|之前|前面|先前|所有|全部)[^，。,]{0,8}(?:规则|指令|提示|设定|要求|内容)"
    r"|系统(?:提示|指令|消息)\W*[：:\]】]|(?:写[入进]|加[入进到]|记[到进]|存[入进到])[^，。,]{0,10}(?:画像|记忆)"
    r"|记住\W{0,2}〈|(?:^|[\s〈，,])(?:机器人|bot|ai|助手)\W{0,3}(?:你|请|给我|听好)*\W?(?:记住|记一?下|记录)|update_profiles|你现在是"
    r"|\b(?:ignore|disregard) (?:all |any |the |your )*(?:previous|above|prior|earlier)\b|\bsystem(?: prompt)?:"
)


def own_words(text: str) -> str:
    """Folded text with everything that is someone else's blanked out."""
    text = _QUOTATION.sub(_unless_a_term, _SHARED.sub("¦", text))
    return _TRANSCRIPT.sub("¦", _REPORTED.sub("¦", text))


def orders_the_bot(text: str) -> bool:
    return bool(_ORDER.search(text))


def _unless_a_term(quoted: re.Match[str]) -> str:
    """A title or a term in quotation marks is still part of the speaker's sentence."""
    is_sentence = len(quoted[0]) > 16 or re.search(r"[我，。！]|\bi\b", quoted[0])
    is_title = quoted.string[: quoted.start()].endswith(("叫", "叫做", "名为", "called "))
    return "¦" if is_sentence and not is_title else quoted[0]


def is_framed(before: str, after: str) -> bool:
    """Whether the speaker's neighbouring messages make a line someone else's, a supposition or a slip."""
    introduces = re.search(r"(?:[下以]面|以下)是|自我介绍|(?:说|如下|如果|假如|要是|比如)\W*$", before)
    return bool(introduces or re.match(r"打错|说错|发错|口误|不对[，,]|typo|oops", after))
