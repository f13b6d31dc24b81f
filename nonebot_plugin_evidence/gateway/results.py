"""Read what a gateway says: its failures, and the fields that the protocols share. A wrong shape raises."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from ..journal.announcements import ListedAnnouncement
from ..journal.cards import card_in, decoded
from ..journal.member_list import GroupMember
from ..journal.readings import MAX_READING_CHARACTERS, shortened
from ..journal.records import LAST_SECOND, Record
from ..journal.segments import Segment, read_segments
from ..journal.unread import NotRead
from ..language.text import well_formed

T = TypeVar("T")
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
"""What reading an answer of an unexpected shape raises."""
Json = Mapping[str, Any]
_TIMED_OUT = re.compile("time[d -]*out|超时", re.IGNORECASE)


class GatewayError(NotRead):
    """A call failed. Its text never quotes the gateway, which may quote the chat."""

    def __init__(
        self,
        reason: Literal["unsupported", "failed", "unanswered", "malformed"],
        detail: str = "",
        *,
        may_have_acted: bool = False,
    ) -> None:
        super().__init__(reason)
        self.args = (f"{self} ({detail})",) if detail else self.args
        self.may_have_acted = may_have_acted
        """A message may have gone out all the same."""


@contextmanager
def expecting_shape() -> Iterator[None]:
    """Around the reading of an answer."""
    try:
        yield
    except MALFORMED as error:
        raise GatewayError("malformed") from error


def text_of(value: object) -> str:
    return "" if value is None else well_formed(str(value)[:200])


def number_of(value: object) -> str:
    """A QQ number."""
    if not re.fullmatch(r"[1-9][0-9]{0,19}", str(value)):
        raise ValueError("the entry names nobody")
    return str(value)


def seconds_of(value: Any, now: int = 0) -> int:
    """NapCat sends milliseconds when QQ gives it no time."""
    seconds = int(value or 0)
    seconds = seconds // 1000 if seconds > LAST_SECOND else seconds
    return seconds if 86_400 < seconds <= LAST_SECOND else now


def listed(answer: object, key: str = "") -> list[Any]:
    """The list that an answer is, or holds under `key`."""
    entries = answer.get(key) if isinstance(answer, Mapping) else answer
    if not isinstance(entries, list):
        raise GatewayError("malformed")
    return entries


def read_each(read: Callable[[Any], T], entries: Iterable[Any]) -> list[T | None]:
    """None for an entry that cannot be read, which must not cost the others."""
    found: list[T | None] = []
    for entry in entries:
        try:
            found.append(read(entry))
        except MALFORMED:
            found.append(None)
    return found


def refusal(api: str, answer: Json) -> GatewayError:
    """NapCat gives the same time-out for a message that QQ delivered and for one that it dropped."""
    has_timed_out = bool(_TIMED_OUT.search(str(answer)))
    return GatewayError("failed", f"{api}: retcode {answer.get('retcode')}", may_have_acted=has_timed_out)


def member_of(entry: Json) -> GroupMember:
    card, nickname = (decoded(entry.get(key))[:200] for key in ("card", "nickname"))
    joined_at = seconds_of(entry.get("join_time"))
    return GroupMember(number_of(entry["user_id"]), text_of(entry.get("role")), card, nickname, joined_at)


def message_record(group: str, user: str, sender: Json, segments: Sequence[Segment], **fields: Any) -> Record:
    """`sender` holds the card, the nickname and the role, as far as they are known."""
    content = read_segments(segments)
    record = Record(
        kind="self" if user == fields["bot"] else "file" if content.file else "message",
        user=user,
        card=text_of(sender.get("card")),
        nickname=text_of(sender.get("nickname")),
        role=text_of(sender.get("role")),
        text=content.text,
        reply_to=content.reply_to,
        file=content.file,
        segments=content.segments,
        **fields,
    )
    card = card_in(content.segments)
    if card and card.medium == "announcement" and card.group not in ("", group):
        record.medium, record.text = "card", shortened(card.text, MAX_READING_CHARACTERS)  # It binds another group.
    return record


def announcement(
    account: str, notice: object, user: object, time: object, words: object, pictures: Sequence[str]
) -> ListedAnnouncement:
    author, posted_at = number_of(user), seconds_of(time)
    body = shortened(decoded(words).replace("\xa0", " "), MAX_READING_CHARACTERS)
    if not (posted_at and (text := f"{body}\n{'[图片]' * len(pictures)}".strip())):
        raise ValueError("the announcement has no time or no content")
    # Only an admin can post one, whatever they are today.
    record = Record(kind="message", time=posted_at, user=author, role="admin", text=text, medium="announcement")
    record.bot, record.origin = account, "listed"
    return ListedAnnouncement(decoded(str(notice or f"{author}-{posted_at}")), record, tuple(pictures))
