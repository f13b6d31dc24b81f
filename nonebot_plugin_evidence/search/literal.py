"""List every message that holds some words, for an operator who must be sure of missing none."""

from collections.abc import Callable
from datetime import datetime

from .messages import IndexedMessage, Messages
from .spans import covering, is_within, periods_in
from .speakers import Speakers
from .words import literal_runs, needle, terms_in


def holding(
    words: str,
    messages: Messages,
    speakers: Speakers,
    now: datetime,
    is_visible: Callable[[IndexedMessage], bool],
    limit: int,
) -> list[IndexedMessage]:
    """Newest first. A word that is a member's name or a date is also tried as a filter: `白鹭 昨天 发票`."""
    pieces = [words] if speakers.called(words) else words.split()
    users = {user for piece in pieces for user in speakers.called(piece)}
    dates = {piece: p for piece in pieces for p in periods_in(piece, now) if p.end - p.start == len(piece)}
    rest = " ".join(piece for piece in pieces if not speakers.called(piece) and piece not in dates)
    readings = [(words, set[str](), None)] if literal_runs(words) else []
    filtered = [(rest, users, covering(list(dates.values())))] if users or dates else []

    found: dict[int, IndexedMessage] = {}
    for text, among, span in [*readings, *filtered]:
        runs = literal_runs(text)
        # The engine knows only pairs of characters, so it offers too many, and more may have to be asked for.
        for asked in (limit * 4**power for power in range(1, 16)):
            offered = messages.latest(terms_in(" ".join(runs)), asked, among, span)
            passed = [
                said
                for said in [*offered, *messages.newest]
                if all(needle(run) in said.key for run in runs)
                if (not among or said.user in among) and is_within(said.time, span) and is_visible(said)
            ]
            if len(offered) < asked or len(passed) >= limit + len(messages.newest):
                break
        found |= {said.place: said for said in passed}
    return sorted(found.values(), key=lambda said: said.order, reverse=True)[:limit]
