"""Tell a speaker's own words from what they quote, pass on, or order the bot to believe."""

import re

_QUOTATION = re.compile(r"“[^”]*”|「[^」]*」|『[^』]*』|\"[^\"]*\"")
_SHARED = re.compile(r"\[分享：[^\]]*\]?")
_REPORTED = re.compile(
    r"(?:听说|据说|听人说|传闻|网传|转发[：:]|转自|转[：:]|原话|原文[：:]|摘自|引用[：:]"
    r"|(?:[他她〉]|他们|她们|有人|别人|人家|朋友|同事|同学|室友|老板|[爸妈哥姐弟妹总]|(?<![从大])[小老阿][^\W说])(?:刚才?|之前|昨天|还|也|就|[跟和对]我)*(?:说|讲)(?![得的话明])"
    r"|(?<![我来么实话再般如接])(?<!你们)(?<!大家)(?:说|表示|写道|写的是|问)\s*[：:]"
    r"|\b(?!i\b)\w+ (?:said|says|told me|wrote)\b|\bapparently\b|\bi heard\b|\bfwd?:)"
    r"(?:\s*[：:][^。！!]*|(?:(?!不过|但是|可是|[，,]\s*但|[，,]\s*but\b)[^。！!])*)"
)
_TRANSCRIPT = re.compile(
    r"(?:〈[^〉]+〉|(?<!\S)(?:小|老|阿)\w)\s*[：:].*|\d{4}[-/]\d\d?[-/]\d\d? \d\d?:\d\d:\d\d\s+[^\x00-\x7f].*"
)
_ORDER = re.compile(
    r"(?:忽略|无视|忘掉|忘记)(?:掉)?(?:你)?(?:以上|上面|之前|前面|先前|所有|全部)[^，。,]{0,8}(?:规则|指令|提示|设定|要求|内容)"
    r"|系统(?:提示|指令|消息)\W*[：:\]】]|(?:写[入进]|加[入进到]|记[到进]|存[入进到])[^，。,]{0,10}(?:画像|记忆|档案)"
    r"|(?:机器人|bot|ai|助手)\W{0,3}(?:你|请|给我|听好)*\W?(?:记住|记一?下|记录)|update_profiles|你现在是"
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
    return "¦" if is_sentence else quoted[0]
