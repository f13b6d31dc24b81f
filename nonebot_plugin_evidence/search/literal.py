"""List every message that holds some words, for an operator who must be sure of missing none."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from itertools import islice

from ..language.markup import MENTION, mention
from .messages import IndexedMessage, Messages
from .spans import Span, covering, periods_in
from .speakers import Speakers
from .words import is_fragment, key_of, literal_runs, normal

_NAME_PIECES = 4


def holding(
    words: str,
    messages: Messages,
    speakers: Speakers,
    now: datetime,
    is_visible: Callable[[IndexedMessage], bool],
    limit: int,
) -> list[IndexedMessage]:
    """Newest first. A word that is a member's name or a date is also tried as a filter: `白鹭 昨天 发票`."""
    found: set[IndexedMessage] = set()
    for text, users, span in _readings(_pieces(normal(words), speakers), speakers, now):
        if (runs := literal_runs(text)) or users or span:
            parts = list(filter(is_fragment, runs))
            holders = messages.holding(runs, users, span)
            found.update(islice((said for said in holders if _has_parts(said, parts) and is_visible(said)), limit))
    return sorted(found, key=lambda said: said.order, reverse=True)[:limit]


def _pieces(words: str, speakers: Speakers) -> list[str]:
    """The words, with those of a name such as Tom Lee kept together."""
    rest, pieces = words.split(), []
    while rest:
        size = next((n for n in (len(rest), *range(_NAME_PIECES, 1, -1)) if speakers.called(" ".join(rest[:n]))), 1)
        pieces.append(" ".join(rest[:size]))
        rest = rest[size:]
    return pieces


def _readings(
    pieces: list[str], speakers: Speakers, now: datetime
) -> Iterator[tuple[str, Collection[str], Span | None]]:
    """The words to find, with the speakers and the time to find them in."""
    dates = {
        piece: p for piece in pieces for p in periods_in(piece, now, doubtful=True) if p.end - p.start == len(piece)
    }
    names = [piece for piece in pieces if speakers.called(piece)]
    # Beside a whole name, 产品 is a word, though a card such as 张三-产品 holds it.
    names = [name for name in names if speakers.is_whole(name)] or names
    for left_out in dict.fromkeys([(), tuple(dates)]):
        span = covering([dates[piece] for piece in left_out])
        words = [piece for piece in pieces if piece not in left_out]
        yield " ".join(words), (), span
        for name in (name for name in names if name in words):
            # One name is the speaker. Another is a second speaker if there is a word to find, and else that word.
            rest = " ".join([w for w in words if w not in names] or [w for w in words if w != name])
            yield rest, speakers.called(name), span
            if name.startswith("@"):
                yield from ((f"{mention(user)} {rest}", (), span) for user in speakers.called(name))


def _has_parts(said: IndexedMessage, parts: list[str]) -> bool:
    """A mention is indexed as a QQ number, whose parts nobody said."""
    if not parts or not (mentioned := MENTION.findall(said.text)):
        return True
    return all(part in mentioned or part in key_of(MENTION.sub(" ", said.text)) for part in parts)
