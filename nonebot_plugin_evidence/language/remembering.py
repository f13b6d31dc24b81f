"""记住… said to the bot, and whom a line that is to be remembered is about."""

import re
from collections.abc import Iterable

from . import cues
from .markup import MENTION
from .voice import own_words

# 记住我不吃香菜, 请帮我记一下：周五交报告, 麻烦你记下来
_REQUEST = re.compile(
    r"[\s,，:：]*(?:(?:请|請|麻烦|麻煩|你|[给給帮幫][我忙]?)\s?){0,4}"
    r"[记記](?:住|着|好|一?下来?|一笔|[录錄]一?下)(?:一下)?(?:[哈啊哦呀](?=\W))?[\s,，:：!！。]*"
)
_PLEASE = re.compile(r"[\s,，]?(?:(?:好|行|可以)[吗么嘛不]|好不好|谢谢你?)\W{0,3}$")
# 记住了, 记住没有, 记住的东西, 记住我了, 记住我叫什么, 记住我
_NO_STATEMENT = re.compile(
    r"^(?:[了的得过啦]|没有?\W*$|(?:我|me)了?\W*$)|了没有?\W*$|什么|啥|哪[个些里儿天]|多少|[几谁呢]\W*$"
)
_POINTS = re.compile(r"(?:这|上面)[个条句些张]?(?:话|消息|图)?\W*")
_SELF = re.compile(r"[我俺](?![们班校院])|本人|\b(?:i|my|me)\b")
_EVERYONE = re.compile(
    r"[群班][规费会]|[本全][群班]|群里|全[体员]|大家|所有人|每个?人|各位|同学们|[我咱]们|[我咱]班|通知|公告|例会"
    r"|统一|一律|禁止|严禁|不[许准得](?!不)|\b(?:everyone|rules?|we)\b"
)
_PRONOUN = re.compile(r"[他她你您]|(?:he|she|they|you)\b")
# 张三是骗子, 老王不吃辣, 小李对花生过敏, but not 生日是5月1日 or 平时喜欢跑步
_SOMEBODY_IS = re.compile(
    r"(?!平时|一直|从来|最近|现在|以后|比较|非常|特别|不太|生日|专业|老家|家乡|宿舍|工作|爱好|名字|昵称)[一-鿿]{2,3}?"
    r"(?:是(?!\d)|[不很最]?(?:喜欢|讨厌|爱)|不[吃喝]|住在|欠|对\w{1,6}过敏)"
)


def asked_to_remember(text: str) -> str | None:
    """The words to remember, which are empty where a replied-to message is meant. None for anything else."""
    if not (request := _REQUEST.match(text)):
        return None
    words = _PLEASE.sub("", text[request.end() :]).strip()
    if cues.QUESTION.search(cues.folded(words)) or _NO_STATEMENT.search(cues.folded(words)):
        return None
    return "" if _POINTS.fullmatch(words) else words


def is_about_speaker(text: str) -> bool:
    folded = cues.folded(text)
    return bool(_SELF.search(own_words(folded))) and not _EVERYONE.search(folded)


def is_about_group(text: str) -> bool:
    """Plainly so: a rule, a notice or a decision in which the speaker does not figure."""
    folded = cues.folded(text)
    return not _SELF.search(folded) and bool(_EVERYONE.search(folded) or cues.cue_in(folded) is cues.DECISION)


def is_about_another(text: str, names: Iterable[str], *, with_strangers: bool = True) -> bool:
    """`names` are the other members'. 我周五和山雀去体检 is still about the speaker. A stranger is only a guess."""
    folded = cues.folded(text)
    named = [folded.find(cues.folded(name)) for name in names if len(name) > 1]
    named += [found.start() for found in MENTION.finditer(folded)]
    speaker = _SELF.search(folded)
    if any(0 <= start < (speaker.start() if speaker else len(folded)) for start in named):
        return True
    somebody = _SOMEBODY_IS.match(folded)
    is_stranger = somebody and not (speaker and speaker.start() < somebody.end()) and not re.match(cues.WHEN, folded)
    return bool(_PRONOUN.match(folded) or (with_strangers and is_stranger))
