"""What a record says, when that is not simply what its sender typed."""

import re

from ..language.markup import typed
from ..language.masking import without_credentials
from ..language.repeating import without_parts
from ..language.text import letters, well_formed
from .cards import card_in
from .marks import Marks
from .records import Medium, Record, reading_id

MAX_READING_CHARACTERS = 8000
QUOTED: frozenset[Medium] = frozenset({"announcement", "card", "picture", "forward", "chain"})
"""Their text tells nothing of the member who posted it."""
LABELS: dict[Medium, str] = {
    "announcement": "[群公告]",
    "card": "[分享卡片]",
    "voice": "[语音转写]",
    "picture": "[图片文字]",
    "forward": "[转发内容]",
    "chain": "[接龙]",
}
_SHARE = re.compile(r"\[分享(?:：([^\[\]]*))?\]")  # [分享], [分享：标题]


def reading_of(message: Record, medium: Medium, text: str, authors: tuple[str, ...] = ()) -> Record:
    """The record that holds what was read from a stored message's voice, pictures or forward."""
    return Record(
        id=reading_id(message.id),
        kind="reading",
        time=message.time,
        user=message.user,
        role=message.role,
        text=shortened(typed(well_formed(text)).strip(), MAX_READING_CHARACTERS),
        medium=medium,
        authors=authors,
        message_id=message.message_id,
        reply_to=message.reply_to,
        target=message.id,
        origin=message.origin,
    )


def medium_of(record: Record) -> Medium:
    return _content(record)[0]


def is_quoted(record: Record) -> bool:
    return medium_of(record) in QUOTED


def words_in(record: Record) -> str:
    """The text, after a label that says where it came from unless it was typed."""
    medium, text = _content(record)
    return f"{LABELS[medium]} {text}" if medium and text else text


def cuttable_words(record: Record) -> str:
    """Credentials go first, since a cut could part one from the word by which it is recognised."""
    return without_credentials(words_in(record))


def words_left(record: Record, marks: Marks) -> str:
    """Of a partly forgotten record. Empty for any other."""
    if not marks.is_cut(record.id):
        return ""
    mark, words = marks.forgotten[record.id], cuttable_words(record)
    return without_parts(words, mark.cuts or ()) if len(words) == mark.length else ""


def shortened(text: str, characters: int) -> str:
    """The cut must not leave half a key or number, which masking would no longer recognise."""
    if len(text) <= characters:
        return text
    return re.sub(r"(?:⟦[^⟧]*|[ -~０-ｚ]{1,200})$", "", text[:characters]) + "…"


def _content(record: Record) -> tuple[Medium, str]:
    """A card is read from its segments each time, so those that an earlier release stored count too."""
    if record.medium or not (card := card_in(record.segments)) or not card.text:
        if record.medium or "[分享：" not in record.text:
            return record.medium, record.text
        return "card", _SHARE.sub(lambda share: share[1] or "", record.text)  # An export gives only the title.
    beside = _SHARE.sub("", record.text).strip()
    # A gateway may repeat markdown as plain text.
    text = card.text if letters(beside) in letters(card.text) else f"{beside}\n{card.text}"
    is_posted_on = card.medium == "announcement" and record.role == "member"
    return "card" if is_posted_on else card.medium, shortened(text, MAX_READING_CHARACTERS)
