"""What could not be read in a group, and why, for `/dream status` and `evidence doctor`. It holds nobody's words."""

from typing import Literal, NamedTuple

import msgspec

from ..bilingual import Line, say
from ..disk import replace_file
from .clocks import DAY
from .journal import Journal
from .shards import encode

_FILE = "unread.json"
_NEWS_SECONDS = 14 * DAY

Source = Literal["voice", "picture", "forward", "announcement", "essence"]
Reason = Literal[
    "unsupported",
    "failed",
    "unanswered",
    "malformed",
    "no-engine",
    "engine",
    "corrupt",
    "oversized",
    "expired",
    "unreachable",
    "refused",
    "daily-limit",
    "too-many",
    "overflow",
    "error",
    "slow",
    "switched-off",
    "blank",
    "unrecorded",
]


class Wording(NamedTuple):
    english: str
    chinese: str


_SOURCES: dict[Source, Wording] = {
    "voice": Wording("Voice", "语音"),
    "picture": Wording("Pictures", "图片"),
    "forward": Wording("Forwards", "合并转发"),
    "announcement": Wording("Announcements", "群公告"),
    "essence": Wording("Essence messages", "精华消息"),
}
_REASONS: dict[Reason, Wording] = {
    "unsupported": Wording("the gateway has no call for that", "QQ 协议端没有这个功能"),
    "failed": Wording("the gateway reported a failure", "QQ 协议端读取失败"),
    "unanswered": Wording("the gateway did not answer", "QQ 协议端没有回应"),
    "malformed": Wording("the gateway's answer has an unknown shape", "QQ 协议端返回的内容无法解析"),
    "no-engine": Wording(
        "the gateway has no working OCR, so the ocr extra is needed",
        "QQ 协议端识别不了图片文字，需要机器人的主人安装 ocr 组件",
    ),
    "engine": Wording("the OCR engine crashed or ran out of time", "文字识别出错或超时"),
    "corrupt": Wording("the picture is damaged or in an unknown format", "图片已损坏或格式不支持"),
    "oversized": Wording("the picture is too large", "图片太大"),
    "expired": Wording("the link has expired", "链接已过期"),
    "unreachable": Wording("the download failed", "下载失败"),
    "refused": Wording(
        "the link is not a public http address. EVIDENCE_FILE_PRIVATE_HOSTS can allow a private one",
        "链接不是允许下载的地址",
    ),
    "daily-limit": Wording("the group has used up EVIDENCE_PICTURES_PER_DAY", "当天识别的图片数已到上限"),
    "too-many": Wording("one message holds too many pictures", "一条消息里的图片太多"),
    "overflow": Wording("too many came at once", "一下子来得太多"),
    # These are told to the member who asked for a reading, and are not noted.
    "error": Wording("something went wrong. See the log", "出了点问题，详情请看机器人日志"),
    "slow": Wording("it is still being read", "还在识别，请稍后再试"),
    "switched-off": Wording("reading is switched off", "这个功能没有开启"),
    "blank": Wording("it holds no text", "里面没有文字"),
    "unrecorded": Wording("the message is not recorded, or is private", "它没有被记录，或者是私密的内容"),
}
_REMEDIES: dict[Reason, str] = {
    "refused": "内网地址可以用 EVIDENCE_FILE_PRIVATE_HOSTS 放行。",
    "daily-limit": "上限由 EVIDENCE_PICTURES_PER_DAY 设置。",
}


class NotRead(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(_REASONS[reason].english)
        self.reason = reason


class Unread(msgspec.Struct, frozen=True):
    source: Source
    count: int
    """The failures since a reading last worked."""
    reason: Reason
    """Of the latest."""
    time: int

    @property
    def explanation(self) -> Wording:
        source, reason = _SOURCES[self.source], _REASONS[self.reason]
        return Wording(
            f"{source.english} could not be read {self.count:,} time(s): {reason.english}.",
            f"{source.chinese}有 {self.count} 次没读出来：{reason.chinese}",
        )

    @property
    def line(self) -> Line:
        """For the operator, who is also told what to install or set."""
        english, chinese = self.explanation
        return say(english, f"{chinese}。{_REMEDIES.get(self.reason, '')}")


def explain(reason: Reason) -> Wording:
    return _REASONS[reason]


def note_unread(journal: Journal, source: Source, reason: Reason, now: int, count: int = 1) -> None:
    with journal.locked():
        notes = _load(journal)
        earlier = notes[source].count if source in notes else 0
        notes[source] = Unread(source, earlier + count, reason, now)
        _save(journal, notes)


def clear_unread(journal: Journal, source: Source) -> None:
    """Call when a reading has worked."""
    with journal.locked():
        notes = _load(journal)
        if notes.pop(source, None):
            _save(journal, notes)


def list_unread(journal: Journal, now: int) -> list[Unread]:
    with journal.locked():
        return [note for note in _load(journal).values() if now - note.time < _NEWS_SECONDS]


def _load(journal: Journal) -> dict[Source, Unread]:
    try:
        notes = msgspec.json.decode((journal.folder / _FILE).read_bytes(), type=list[Unread])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return {}  # Only counts are lost, and the next failure is noted afresh.
    return {note.source: note for note in notes}


def _save(journal: Journal, notes: dict[Source, Unread]) -> None:
    replace_file(journal.folder / _FILE, encode(list(notes.values())))
