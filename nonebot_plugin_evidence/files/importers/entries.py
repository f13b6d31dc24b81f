"""What the readers of exports share: what they yield, the fields that all interpret, and reading a file of any size."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from hashlib import blake2b
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import ijson

from ...errors import InputError
from ...journal.records import LAST_SECOND, Record
from ...language.text import well_formed
from ...messages import OperatorLine, say
from ...system.decoding import open_text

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
_LONGEST_LINE = 16 * 2**20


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


def own_text(text: str, quoted: str = "") -> str:
    """Without what an exporter flattened into it. `quoted` is the message replied to, where the export gives it separately."""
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


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    "Line {number} of {path} is longer than 16 million characters.", number=number, path=path.name
                )
            yield number, line


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each value after its place. None stands for a line that is not JSON."""
    for number, line in numbered_lines(path):
        if (line := line.strip()) and not line.startswith("#"):
            try:
                yield at_line(number), json.loads(line)
            except (ValueError, RecursionError):
                yield at_line(number), None


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at one place in a JSON file of any size."""
    with open_text(path) as file:
        as_utf8 = SimpleNamespace(read=lambda size: file.read(size).encode("utf-8", "surrogateescape"))
        try:
            yield from ijson.items(as_utf8, prefix)
        except (ijson.JSONError, UnicodeError) as error:
            cause = re.split(r"\n|\\n", re.sub(r"^b['\"]", "", str(error)))[0][:120].rstrip(".")
            raise InputError(
                "{path} is cut off or is not valid JSON ({cause}). Export it again.", path=path.name, cause=cause
            ) from None


def json_messages(path: Path) -> Iterator[tuple[str, Any]]:
    """Each item of a JSON export's `messages`, after its place."""
    number = 0
    for number, message in enumerate(json_items(path, "messages.item"), 1):
        yield say("message {number}", number=number), message
    if not number and next(json_items(path, "messages"), None) != []:
        raise InputError('{path} has no list called "messages", so this kind of export cannot be read.', path=path.name)


def first_object(path: Path, prefix: str) -> dict[str, Any]:
    return as_object(next(json_items(path, prefix), None))


def as_object(value: object) -> dict[str, Any]:
    """Empty for anything else."""
    return value if isinstance(value, dict) else {}
