"""What every export reader yields, and the fields that they all have to interpret."""

import re
from collections.abc import Callable
from datetime import datetime
from hashlib import blake2b
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from ...journal.records import LAST_SECOND, Record
from ...language.text import well_formed
from ...messages import OperatorLine, say

T = TypeVar("T")
NUMBERLESS = "x-"
_FIRST_SECOND = 915_148_800  # 1999, when QQ began
_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"[0-9]{1,20}(?:\.0)?")
_UNIX_TIME = re.compile(r"\d{1,16}(?:\.\d+)?")
_WRITTEN_TIME = re.compile(
    r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?[ T]+(?:(?:星期|周). +)?(上午|下午)? ?(\d\d?):(\d\d)(?::(\d\d))?(?:[.,]\d+)?"
    r" ?([AP]M)? ?(Z|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)


class Chat(NamedTuple):
    id: str = ""
    name: str = ""
    is_group: bool = True
    doubt: str = ""
    """What it is, if it is neither plainly a QQ group nor plainly private."""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id and self.name else self.id or self.name or "unnamed"


class Unreadable(NamedTuple):
    place: str
    cause: str


ExportEntry = tuple[Chat, Record | None] | Unreadable
"""A message of a chat; None stands for a system notice, which is not kept."""


def at_line(number: int) -> str:
    return say("line {number}", number=number)


def chat_of(number: object, name: object, kind: object) -> Chat:
    """`kind` is the export's word for the type of chat."""
    word = str(kind or "group").strip().lower()[:40]
    doubt = say("a chat whose type {word!r} is neither 'group' nor 'private'", word=word)
    is_known = word in ("group", "private", "friend", "temp")
    return Chat(str(number or "").strip(), str(name or ""), word == "group", "" if is_known else doubt)


def entry(chat: Chat, place: str, read: Callable[[T], Record | None], item: T) -> ExportEntry:
    try:
        return chat, read(item)
    except KeyError as error:
        return Unreadable(place, say("it has no {error}", error=error))
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        own = next((cause for cause in error.args if isinstance(cause, OperatorLine)), None)
        return Unreadable(place, own or OperatorLine(str(error)[:120], untranslated="它的格式不对"))


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, (dict, list)):
        raise TypeError("a field holds a structure where text belongs")
    text = str(value)
    if not text.isascii() and _SURROGATE.search(text):
        if re.search("[\udc80-\udcff]", text):
            raise ValueError(say("its bytes do not fit the file's encoding"))
        text = well_formed(text)
    return text.replace("\r\n", "\n")


def user_of(value: object) -> str:
    """A QQ number. Any other id, often an e-mail address, is hashed."""
    written = text_of(value).strip()
    if not written:
        raise ValueError(say("it has no sender"))
    if _NUMBER.fullmatch(written):
        return written.removesuffix(".0")
    return NUMBERLESS + blake2b(written.lower().encode(), digest_size=5).hexdigest()


def seconds_of(value: object, zone: ZoneInfo) -> int:
    """Unix seconds or milliseconds, or a date written year first; without an offset, in `zone`."""
    written, seconds = str(value).strip(), 0.0
    if found := _WRITTEN_TIME.fullmatch(written):
        year, month, day, half, hour, minute, second, english_half, offset = found.groups()
        if half := half or english_half:
            hour = int(hour) % 12 + 12 * (half.upper() in ("下午", "PM"))
        where = datetime.strptime(offset.upper(), "%z").tzinfo if offset else zone
        seconds = datetime(
            int(year), int(month), int(day), int(hour), int(minute), int(second or 0), tzinfo=where
        ).timestamp()
    elif _UNIX_TIME.fullmatch(written):
        seconds = float(written) / (1000 if float(written) > LAST_SECOND else 1)
    if not _FIRST_SECOND <= seconds <= LAST_SECOND:
        wanted = say("Unix time or a date with the year first, between 1999 and 2100")
        raise ValueError(say("its time {written!r} is not {wanted}", written=written[:30], wanted=wanted))
    return int(seconds)
