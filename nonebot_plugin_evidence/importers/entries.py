"""What every export reader yields, and the fields that they all have to interpret."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import ijson

from ..bilingual import say
from ..decoding import open_text
from ..errors import InputError
from ..journal.records import LAST_SECOND, Record
from ..language.text import well_formed

T = TypeVar("T")
NUMBERLESS = "x-"
_FIRST_SECOND = 915_148_800  # 1999, when QQ began
_LONGEST_LINE = 16 * 2**20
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
    return say(f"line {number}", f"第 {number} 行")


def chat_of(number: object, name: object, kind: object) -> Chat:
    """`kind` is the export's word for the type of chat."""
    word = str(kind or "group").strip().lower()
    is_known = word in ("group", "private", "friend", "temp")
    doubt = (
        ""
        if is_known
        else say(
            f"a chat whose type {word[:40]!r} is neither 'group' nor 'private'",
            f"一个类型为 {word[:40]!r} 的会话，既不是 'group' 也不是 'private'",
        )
    )
    return Chat(str(number or "").strip(), str(name or ""), word == "group", doubt)


def entry(chat: Chat, place: str, read: Callable[[T], Record | None], item: T) -> ExportEntry:
    try:
        return chat, read(item)
    except KeyError as error:
        return Unreadable(place, say(f"it has no {error}", f"缺少 {error}"))
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        return Unreadable(place, str(error)[:120])


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, (dict, list)):
        raise TypeError("a field holds a structure where text belongs")
    text = str(value)
    if not text.isascii() and _SURROGATE.search(text):
        if re.search("[\udc80-\udcff]", text):
            raise ValueError(say("its bytes do not fit the file's encoding", "它的字节不符合文件的编码"))
        text = well_formed(text)
    return text.replace("\r\n", "\n")


def user_of(value: object) -> str:
    """A QQ number. Any other id, often an e-mail address, is hashed."""
    written = text_of(value).strip()
    if not written:
        raise ValueError(say("it has no sender", "它没有发送人"))
    if _NUMBER.fullmatch(written):
        return written.removesuffix(".0")
    return NUMBERLESS + blake2b(written.lower().encode(), digest_size=5).hexdigest()


def seconds_of(value: object, zone: ZoneInfo) -> int:
    """Unix seconds or milliseconds, or a date written year first; without an offset, in `zone`."""
    written = str(value).strip()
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
    else:
        raise ValueError(
            say(
                f"its time {written[:40]!r} is neither Unix time nor a date with the year first",
                f"它的时间 {written[:40]!r} 既不是 Unix 时间，也不是年份在前的日期",
            )
        )
    if not _FIRST_SECOND <= seconds <= LAST_SECOND:
        raise ValueError(
            say(
                f"its time {written[:40]!r} is not between 1999 and 2100",
                f"它的时间 {written[:40]!r} 不在 1999 到 2100 年之间",
            )
        )
    return int(seconds)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    f"Line {number} of {path.name} is longer than 16 million characters.",
                    operator=f"{path.name} 的第 {number} 行超过了 1600 万个字符。",
                )
            yield number, line


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]] | Unreadable]:
    for number, line in numbered_lines(path):
        if (line := line.strip()) and not line.startswith("#"):
            try:
                item = json.loads(line)
            except (ValueError, RecursionError):
                item = None
            yield (
                (at_line(number), item)
                if isinstance(item, dict)
                else Unreadable(at_line(number), say("it is not a JSON object", "它不是 JSON 对象"))
            )


class _AsUtf8:
    def __init__(self, read: Callable[[int], str]) -> None:
        self._read = read

    def read(self, size: int) -> bytes:
        return self._read(size).encode("utf-8", "surrogateescape")


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at one place in a JSON file of any size."""
    with open_text(path) as file:
        try:
            yield from ijson.items(_AsUtf8(file.read), prefix)
        except (ijson.JSONError, UnicodeError) as error:
            cause = re.split(r"\n|\\n", re.sub(r"^b['\"]", "", str(error)))[0][:120].rstrip(".")
            raise InputError(
                f"{path.name} is cut off or is not valid JSON ({cause}). Export it again.",
                operator=f"{path.name} 不完整，或者不是合法的 JSON（{cause}）。请重新导出。",
            ) from None


def json_messages(path: Path) -> Iterator[tuple[str, Any]]:
    """Each item of a JSON export's `messages`, after its place."""
    number = 0
    for number, message in enumerate(json_items(path, "messages.item"), 1):
        yield say(f"message {number}", f"第 {number} 条消息"), message
    if not number and next(json_items(path, "messages"), None) != []:
        raise InputError(
            f'{path.name} has no list called "messages", so this kind of export cannot be read.',
            operator=f'{path.name} 里没有叫 "messages" 的列表，读不了这种导出文件。',
        )


def first_object(items: Iterable[Any]) -> dict[str, Any]:
    return next((item if isinstance(item, dict) else {} for item in items), {})
