"""Take what is not the sender's own out of the text that an exporter flattened a message into."""

import re

_REPLY = re.compile(r"\s*\[(?:回复|引用)")
_BALANCED = re.compile(r"\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_RULED_OFF = re.compile(r"\s*「.*?」\s*(?:- ){3,}-?", re.DOTALL)
# [图片: a.png]    [语音 5秒]
_MEDIA = re.compile(r"\[(图片|表情|语音|视频|文件)(?:[:：][^\[\]]*| \d+秒)\]")
# [合并转发: 2条]    <?xml version="1.0"?><msg action="viewMultiMsg" …
_FORWARD = re.compile(
    r"(?:\[(?:合并转发|转发消息|聊天记录)|(?:<\?xml[^<>]*>\s*)?<msg\b[^<>]*viewMultiMsg).*", re.DOTALL
)
_CARD = re.compile(r"\[卡片消息.*", re.DOTALL)


def own_text(text: str, quoted: str = "") -> str:
    """`quoted` is the message replied to, where the export gives it separately."""
    return with_placeholders(text[_quotation_end(text, quoted) :])


def with_placeholders(text: str) -> str:
    """Media, forwards and cards as a live message would show them."""
    return _CARD.sub("[分享]", _FORWARD.sub("[转发]", _MEDIA.sub(r"[\1]", text))).strip()


def _quotation_end(text: str, quoted: str) -> int:
    if ruled := _RULED_OFF.match(text):
        return ruled.end()
    if not _REPLY.match(text):
        return 0
    for lead in (": ", ":", "："):
        if quoted and (start := text.find(whole := f"{lead}{quoted}]")) >= 0:
            return start + len(whole)
    if text.count("[") == text.count("]") and (balanced := _BALANCED.match(text)):
        return balanced.end()
    # Stray brackets hide where it ends. Better to lose some of the reply than to credit the quotation to it.
    return text.rfind("]") + 1
