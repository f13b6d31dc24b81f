"""Take what is not the sender's own out of the text that an exporter flattened a message into."""

import re

_REPLY = re.compile(r"\s*\[(?:回复|引用)")
_BALANCED = re.compile(r"\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_RULED_OFF = re.compile(r"\s*「.*?」\s*(?:- ){3,}-?", re.DOTALL)
_MEDIA = re.compile(r"\[(图片|表情|语音|视频|文件)[:：][^\[\]]*\]")
_OTHERS_TEXT = re.compile(r"\[(?:合并转发|转发消息|聊天记录|卡片消息).*", re.DOTALL)


def own_text(text: str, quoted: str = "") -> str:
    """`quoted` is the message replied to, where the export gives it separately."""
    if "[" not in text and "「" not in text:
        return text.strip()
    return _OTHERS_TEXT.sub("[转发]", _MEDIA.sub(r"[\1]", text[_quotation_end(text, quoted) :])).strip()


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
