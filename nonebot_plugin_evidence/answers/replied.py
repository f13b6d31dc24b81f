"""The message that a question replies to. 这个什么时候截止 would never find it by its words."""

from datetime import datetime

from ..journal.readings import words_in
from ..journal.records import ANONYMOUS, Record
from ..language.dates.writing import annotate
from ..language.text import Masked, stamp, tokens
from ..packet.clean import is_bot
from ..search.hits import Hit
from ..search.retrieval import Retrieval
from ..search.snippets import snippet
from ..search.words import key_of, terms_in

_SHOWN_TOKENS = 60


def replied_hit(retrieval: Retrieval, record: Record | None, asked: str, budget: float) -> Hit | None:
    """None if search would not show it either. A long one keeps its opening and what matches `asked` best."""
    snapshot = retrieval.snapshot
    if not record or record.kind not in ("message", "reading") or record.command or record.user == ANONYMOUS:
        return None
    said = record.id, record.user, record.time
    words = snapshot.rest_of(*said) or " ".join(words_in(record).split())
    if not snapshot.shows_words(words, *said, record.reply_to) or is_bot(record.user, snapshot):
        return None
    terms = set(terms_in(key_of(asked)))

    def match(part: str) -> float:
        return len(terms.intersection(terms_in(key_of(part))))

    masked = annotate(retrieval.masker.mask(words), datetime.fromtimestamp(record.time, snapshot.zone).date())
    text, shown = (
        snippet(masked, budget / 2, match) if tokens(masked) > budget else masked,
        snippet(retrieval.as_said(words), _SHOWN_TOKENS, match),
    )
    heading = f"{stamp(record.time, snapshot.zone, '%Y-%m-%d %H:%M')} 提问者回复的消息"
    return Hit("上下文", record.time, record.user, Masked(text), shown, words, heading, record.id)
