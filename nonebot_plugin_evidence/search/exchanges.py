"""Pass a message's match on to the turns around it, since an answer seldom repeats its question."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..system.deferred import np
from .matching import Scores
from .messages import IndexedMessage

REACH = 20
"""In turns, either way."""
LONGEST_PAUSE = 86_400
_NEXT, _HALVED_AFTER = 0.9, 5
_PREVIOUS, _HALVED_BEFORE = 0.6, 3
"""The share that the nearest turn gets, and how many turns further it is half of that."""
_HALVING_SECONDS = 7200
_SAME_SPEAKER = 0.5
"""The least share of a speaker's later turns: whoever raised a matter tells how it ended."""
_ADDRESS = re.compile(r"⟦@([^⟧]+)⟧|@(\S+)")


def spread(
    turns: Sequence[IndexedMessage], by_term: Scores, users_by_name: Mapping[str, str]
) -> tuple[Scores, np.typing.NDArray[np.intp]]:
    """For turns in order of time: each one's score, and the turn to which it owes most, which may be itself.

    Each term counts once, where it is strongest, so an exchange gains by covering the question and not by repeating it.
    """
    count, own = len(turns), by_term.sum(0)
    by_term = by_term[by_term.any(1)]
    times = np.array([turn.time for turn in turns])
    numbers = {turn.user: number for number, turn in enumerate(turns)}
    users = np.array([numbers[turn.user] for turn in turns])
    addressed = np.array([numbers.get(_addressee(turn.text, users_by_name), -1) for turn in turns])
    best, owed, sources = by_term.copy(), own.copy(), np.arange(count)
    positions = np.arange(count)

    def lend(givers: slice, takers: slice, shares: Scores) -> None:
        np.maximum(best[:, takers], by_term[:, givers] * shares, out=best[:, takers])
        lent = own[givers] * shares
        np.copyto(sources[takers], positions[givers], where=lent > owed[takers])
        np.maximum(owed[takers], lent, out=owed[takers])

    for step in range(1, min(REACH, count - 1) + 1):
        earlier, later = slice(None, -step), slice(step, None)
        pause = times[later] - times[earlier]
        nearness = ((pause <= LONGEST_PAUSE) / (1 + pause / _HALVING_SECONDS)).astype(np.float32)
        onward = np.maximum(_NEXT / (1 + (step - 1) / _HALVED_AFTER), _SAME_SPEAKER * (users[later] == users[earlier]))
        onward = np.where(addressed[later] == users[earlier], _NEXT, onward).astype(np.float32)
        lend(earlier, later, onward * nearness)
        lend(later, earlier, np.float32(_PREVIOUS / (1 + (step - 1) / _HALVED_BEFORE)) * nearness)
    for reply, original in reply_links(turns).items():
        if own[original] or own[reply]:
            lend(slice(original, original + 1), slice(reply, reply + 1), np.ones(1, np.float32))
            lend(slice(reply, reply + 1), slice(original, original + 1), np.full(1, _PREVIOUS, np.float32))
    return best.sum(0), sources


def reply_links(turns: Sequence[IndexedMessage]) -> dict[int, int]:
    """The turn that each reply quotes. A gateway may use an id again, so it is the last that had it."""
    links, by_id = {}, dict[str, int]()
    for number, turn in enumerate(turns):
        if turn.reply_to and turn.reply_to in by_id:
            links[number] = by_id[turn.reply_to]
        by_id[turn.message_id] = number
    return links


def _addressee(text: str, users_by_name: Mapping[str, str]) -> str:
    """An export has only the typed @card."""
    found = _ADDRESS.search(text) if "@" in text else None
    return (found[1] or users_by_name.get(found[2], "")) if found else ""
