"""The cheap first pass: drop what cannot be evidence, and put the rest on one line."""

import re
from collections.abc import Iterable, Iterator

from ..journal.readings import shortened, words_in
from ..journal.records import ANONYMOUS, READABLE, Record
from ..language.kinds import FACT_KINDS
from ..language.text import letters
from .commands import is_command
from .lines import Line
from .rows import Drop, Snapshot, Tally

MAX_CHARACTERS = 2000
_MIN_LETTERS = 3
_KINDS = "|".join((*FACT_KINDS, "上下文"))
_OFFICIAL_BOTS = re.compile(r"66600000|3328144510|2854(?:19[6-9]|20\d|21[0-6])\d{3}|3889\d{6}|401\d{7}")
_OWN_REPORT = re.compile(r"【(?:记忆|群记忆)[^】]{0,12}】")
_OWN_LINE = re.compile(
    rf"(?:\d+\s*[|｜¦]\s*(?:{_KINDS})\s*[|｜¦]|(?:#\d+\s*)?〔(?:{_KINDS})〕|^字段顺序：|^窗口：\d|^丢弃：空命令|^管理员：(?:用户|未知$)).*",
    re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^\s*> .*", re.MULTILINE)
_MAY_BE_PASTED = re.compile(r"[\n|｜¦〔【>]|^(?:字段顺序|窗口|丢弃|管理员)：")
_NOT_WORDS = re.compile(r"⟦[^⟧]*⟧|\[(?:[^\[\]\x00-\x7f]{1,5}|doge)\]")
_PICTURES = re.compile(r"\[表情\]|(?<=\[图片\])(?:\s*\[图片\])+")
_NOISE = re.compile(
    r"(?:[哈呵嘿嘻啊哦噢嗯额呃草艹呜嘤喵哇嗷好对是的了呀吧啦嘛6h+1w]|233+|收到|谢谢|多谢|感谢|晚安|早安|早上好|笑死我?|卧槽|我靠"
    r"|牛逼|厉害|确实|原来如此|大佬|欢迎|打卡|签到|ok(?:ay)?|yeah|yes|yep|lol|lmao|thanks|thx|mm|hmm|um|uh|right)+"
)
_FINAL_PARTICLES = "啊呀哦噢呢啦哈嘛"


def usable_lines(records: Iterable[Record], snapshot: Snapshot, tally: Tally, member: str = "") -> Iterator[Line]:
    """The lines that may be evidence by themselves."""
    for line in read_lines(records, snapshot, tally, member):
        if line.unfit:
            tally.drop(line.record, line.unfit)
        else:
            yield line


def read_lines(records: Iterable[Record], snapshot: Snapshot, tally: Tally, member: str = "") -> Iterator[Line]:
    """Also the lines that are too slight to stand alone. Those are marked `unfit`, and not yet counted as dropped."""
    marks, audience = snapshot.marks, snapshot.audience
    bots: dict[str, bool] = {}
    for record in records:
        if record.kind not in READABLE:
            continue
        cause = "撤回" if record.kind == "recalled" else audience.kept_from(marks, record.id, record.user, record.time)
        if record.kind == "reading" and cause == "撤回":
            continue
        tally.scanned += 1
        if not tally.first or record.time < tally.first:
            tally.first = record.time
        if record.time > tally.last:
            tally.last = record.time
        if record.user not in bots:
            bots[record.user] = is_bot(record.user, snapshot)
        if record.kind == "self" or bots[record.user]:
            tally.drop(record, "机器人")
        elif cause:
            tally.drop(record, cause)
        elif snapshot.is_forbidden(record):
            tally.drop(record, "不记")
        elif member and record.user != member:
            tally.drop(record, "他人")
        elif isinstance(line := _read(record, _MIN_LETTERS), Line):
            yield line
        else:
            tally.drop(record, line)


def read_line(record: Record, shortest: int = _MIN_LETTERS) -> Line | Drop:
    line = _read(record, shortest)
    return line.unfit if isinstance(line, Line) and line.unfit else line


def _read(record: Record, shortest: int) -> Line | Drop:
    if record.user == ANONYMOUS:
        return "噪声"
    if record.file:
        return Line(record, record.file.name, record.id)
    text = words_in(record)
    if not text or record.command or is_command(text):
        return "空命令"
    if (own := own_words(shortened(text, MAX_CHARACTERS))) is None:
        return "机器人"
    text = words = own
    if "[" in text or "⟦" in text:
        text, words = _PICTURES.sub("", text), _NOT_WORDS.sub("", text)
    key = letters(words)
    if not key:
        return "噪声"
    if _is_noise(key):
        return Line(record, " ".join(text.split()), key, unfit="噪声")
    if len(key) < shortest and key != "搞定":
        return Line(record, " ".join(text.split()), key, unfit="过短")
    return Line(record, " ".join(text.split()), key.rstrip(_FINAL_PARTICLES))


def own_words(text: str) -> str | None:
    """Without what it quotes, or pastes from a packet. None for a copy of the bot's report."""
    if not _MAY_BE_PASTED.search(text):
        return text
    return None if _OWN_REPORT.search(text) else _QUOTED_LINE.sub("", _OWN_LINE.sub("", text))


def is_bot(user: str, snapshot: Snapshot) -> bool:
    member = snapshot.roster.members.get(user)
    return user in snapshot.ignored or bool(member and member.is_bot) or bool(_OFFICIAL_BOTS.fullmatch(user))


def is_small_talk(text: str) -> bool:
    return _is_noise(letters(text))


def _is_noise(key: str) -> bool:
    return not key or (len(key) < 40 and bool(_NOISE.fullmatch(key)))
