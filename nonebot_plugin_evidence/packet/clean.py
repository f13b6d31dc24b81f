"""The cheap first pass: drop what cannot be evidence, and put the rest on one line."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import islice

from ..journal.cards import HAS_CARD
from ..journal.readings import shortened, words_in
from ..journal.records import ANONYMOUS, READABLE, Record
from ..language.kinds import FACT_KINDS
from ..language.text import letters
from ..language.vocabulary import lists_in, words
from .commands import SIGNS, is_command
from .lines import Line
from .rows import Drop, Snapshot, Tally

MAX_CHARACTERS = 2000
_MIN_LETTERS, _LONGEST_NOISE = 3, 39
_BLOCK = 1000
_KINDS = "|".join((*FACT_KINDS, "上下文"))
_OFFICIAL_BOTS = re.compile(r"66600000|3328144510|2854(?:19[6-9]|20\d|21[0-6])\d{3}|3889\d{6}|401\d{7}")
# 【记忆整理】看了 9 条消息
_OWN_REPORT = re.compile(r"【(?:记忆|群记忆)[^】]{0,12}】")
# 9 | 决策 | 05-24 10:00 | …;  #4 〔背景〕…;  the lines of a header
_OWN_LINE = re.compile(
    rf"(?:\d+\s*[|｜¦]\s*(?:{_KINDS})\s*[|｜¦]|(?:#\d+\s*)?〔(?:{_KINDS})〕|^字段顺序：|^窗口：\d|^丢弃：空命令|^管理员：(?:用户|未知$)).*",
    re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^\s*> .*", re.MULTILINE)
_MAY_BE_PASTED = re.compile(r"[\n|｜¦〔【>]")
_MARKUP = re.compile(r"[\n|｜¦〔【>\[⟦]")
_OPENINGS = frozenset(SIGNS + "字窗丢管")
"""A text that has no markup and opens otherwise is neither a command nor pasted, and is read as it stands."""
# ⟦@810000001⟧, [图片], [doge]
_NOT_WORDS = re.compile(r"⟦[^⟧]*⟧|\[(?:[^\[\]\x00-\x7f]{1,5}|doge)\]")
_PICTURES = re.compile(r"\[表情\]|(?<=\[图片\])(?:\s*\[图片\])+")
_NOISE = re.compile(f"(?:{lists_in('packet')('noise')}|233+)+")
_NOISE_LETTERS = frozenset("".join(words("packet", "noise")) + "23")
_FINAL_PARTICLES = "啊呀哦噢呢啦哈嘛"


def read_lines(records: Iterable[Record], snapshot: Snapshot, tally: Tally, member: str = "") -> Iterator[Line]:
    """A line that is too slight to stand alone is marked `unfit`, and not yet counted as dropped."""
    from .characters import letters_of_each  # Most of this module's users need no NumPy.

    stream, is_a_bot = iter(records), cache(partial(is_bot, snapshot=snapshot))
    while block := list(islice(stream, _BLOCK)):
        block = _allowed([record for record in block if record.kind in READABLE], snapshot, tally, member, is_a_bot)
        texts = [record.text for record in block]
        for record, text, key in zip(block, texts, letters_of_each(texts), strict=True):
            is_special = record.medium or record.file or record.command or HAS_CARD.search(record.segments)
            is_plain = not is_special and key and text[0] not in _OPENINGS and len(text) <= MAX_CHARACTERS
            line = _line(record, text, key) if is_plain and not _MARKUP.search(text) else _read(record)
            if isinstance(line, str):
                tally.drop(record, line)
            else:
                yield line


def _allowed(
    records: list[Record], snapshot: Snapshot, tally: Tally, member: str, is_a_bot: Callable[[str], bool]
) -> list[Record]:
    """Count them, and drop those whose words are not to be read at all."""
    causes = snapshot.audience.kept_among(snapshot.marks, records)
    if causes:
        records = [record for record in records if record.kind != "reading" or causes.get(record.id) != "撤回"]
    tally.scan([record.time for record in records])
    bots = set(filter(is_a_bot, {record.user for record in records}))
    has_forbidden, allowed = bool(snapshot.never.written), []
    for record in records:
        if record.kind == "self" or record.user in bots:
            tally.drop(record, "机器人")
        elif cause := "撤回" if record.kind == "recalled" else causes.get(record.id):
            tally.drop(record, cause)
        elif has_forbidden and snapshot.is_forbidden(record):
            tally.drop(record, "不记")
        elif member and record.user != member:
            tally.drop(record, "他人")
        elif record.user == ANONYMOUS:
            tally.drop(record, "噪声")
        else:
            allowed.append(record)
    return allowed


def read_line(record: Record) -> Line | Drop:
    line = "噪声" if record.user == ANONYMOUS else _read(record)
    return line.unfit if isinstance(line, Line) and line.unfit else line


def _read(record: Record) -> Line | Drop:
    if record.file:
        return Line(record, record.file.name, record.id)
    text = words_in(record)
    cleaned = _cleaned(shortened(text, MAX_CHARACTERS)) if text and not record.command else "空命令"
    return cleaned if isinstance(cleaned, str) else _line(record, *cleaned)


@lru_cache(256)  # Half of these are [图片] or the like.
def _cleaned(text: str) -> tuple[str, str] | Drop:
    if is_command(text):
        return "空命令"
    if (own := own_words(text)) is None:
        return "机器人"
    key = letters(_NOT_WORDS.sub("", own))
    return (_PICTURES.sub("", own), key) if key else "噪声"


def _line(record: Record, text: str, key: str) -> Line:
    text, size = " ".join(text.split()), len(key)
    if _NOISE_LETTERS.issuperset(key) and size <= _LONGEST_NOISE and _NOISE.fullmatch(key):
        return Line(record, text, key, unfit="噪声")
    if size < _MIN_LETTERS and key != "搞定":
        return Line(record, text, key, unfit="过短")
    return Line(record, text, key.rstrip(_FINAL_PARTICLES))


def own_words(text: str) -> str | None:
    """Without what it quotes, or pastes from a packet. None for a copy of the bot's report."""
    if text[:1] not in _OPENINGS and not _MAY_BE_PASTED.search(text):
        return text
    return None if _OWN_REPORT.search(text) else _QUOTED_LINE.sub("", _OWN_LINE.sub("", text))


def is_bot(user: str, snapshot: Snapshot) -> bool:
    member = snapshot.roster.members.get(user)
    return user in snapshot.ignored or bool(member and member.is_bot) or bool(_OFFICIAL_BOTS.fullmatch(user))


def is_small_talk(text: str) -> bool:
    key = letters(text)
    return not key or (len(key) <= _LONGEST_NOISE and bool(_NOISE.fullmatch(key)))
