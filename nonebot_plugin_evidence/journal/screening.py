"""Mark the messages that are confidences, so that every reader of the journal leaves them out."""

from collections.abc import Sequence

from ..language.confidences import is_bare_request, is_confidence
from .journal import Journal
from .marks import Mark
from .passwords import mark_secrets
from .readings import words_in
from .records import Record
from .window import said_order

REQUEST_SECONDS = 180
"""A request such as 别外传 covers what its speaker says this long before and after it."""
_REPLY_REACH = 7 * 86_400


def mark_confidences(journal: Journal, records: Sequence[Record]) -> None:
    """Also what a bare request for secrecy is about, and replies to a confidence, which tend to repeat it."""
    with journal.locked():
        marks = journal.live_marks()
        messages = [record for record in records if _is_talk(record) and record.id not in marks.confidences]
        held = {record.id for record in messages if is_confidence(words_in(record))}
        if not (held or marks.confidences):
            return
        requests = [record for record in messages if record.id in held and is_bare_request(record.text)]
        journal.add_marks([Mark("secrecy", request.time, user=request.user) for request in requests])
        asked_about = {(request.user, request.reply_to) for request in requests if request.reply_to}
        message_ids, new = set(marks.confidences.values()), {}
        for record in sorted([*_stored_around(journal, requests), *messages], key=said_order):
            asked_at = marks.secrecy_requests.get(record.user, ())
            if record.id not in marks.confidences and (
                record.id in held
                or (record.user, record.message_id) in asked_about
                or any(abs(record.time - time) <= REQUEST_SECONDS for time in asked_at)
                or (record.reply_to and record.reply_to in message_ids)
            ):
                new[record.id] = Mark("confidence", record.time, record.id, message_id=record.message_id)
                message_ids.add(record.message_id)
        journal.add_marks(list(new.values()))


def screen_stored(journal: Journal) -> None:
    """Once for a journal that an earlier release wrote, or whose marks were damaged."""
    if journal.state().is_screened:
        return
    for shard in journal.shards():
        mark_confidences(journal, journal.read(shard))
        mark_secrets(journal, journal.read(shard, verbatim=True))
    with journal.locked() as state:
        state.is_screened = True
        journal.save_state(state)


def _is_talk(record: Record) -> bool:
    return record.kind in ("message", "file", "reading") and not record.command


def _stored_around(journal: Journal, requests: list[Record]) -> list[Record]:
    shards = {
        shard
        for request in requests
        for shard in journal.shards(
            request.time - (_REPLY_REACH if request.reply_to else REQUEST_SECONDS), request.time + REQUEST_SECONDS
        )
    }
    return [record for shard in sorted(shards) for record in journal.read(shard) if _is_talk(record)]
