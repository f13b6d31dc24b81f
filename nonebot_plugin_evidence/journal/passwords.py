"""Mark the messages that give a password which only their exchange shows to be one."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

from ..language.secrets.exchanges import REACH_LINES, REACH_SECONDS, Said, answers_in, opens, takes_part
from .journal import Journal
from .marks import Mark
from .readings import medium_of
from .records import Record
from .replies import Replies


def mark_secrets(journal: Journal, records: Sequence[Record]) -> None:
    """`records` may be stored or about to be. The other half of an exchange may have been stored before them."""
    talk = [record for record in records if _is_talk(record)]
    if not any(takes_part(record.text) for record in talk):
        return
    with journal.locked():
        known = {record.id: record for record in (*_stored_around(journal, talk), *talk)}
        chat = sorted(known.values(), key=attrgetter("time"))
        places = {record.message_id: place for place, record in enumerate(chat) if record.kind == "message"}
        far = {r.reply_to: r for r in talk if r.reply_to and r.reply_to not in places and takes_part(r.text)}
        replies = Replies(journal, [record for record in talk if not record.seq])
        quoted = {message_id: found for message_id, reply in far.items() if (found := replies.parent_of(reply.id))}
        if not any(opens(record.text) for record in (*chat, *quoted.values())):
            return
        places |= {message_id: place for place, message_id in enumerate(quoted, len(chat))}
        said = [Said(r.text, r.time, places.get(r.reply_to) if r.reply_to else None) for r in chat]
        said += [Said(record.text, record.time) for record in quoted.values()]
        answers = (chat[place] for place in answers_in(said) if place < len(chat))
        marked = journal.live_marks().secrets
        journal.add_marks([Mark("secret", r.time, r.id) for r in answers if r.id not in marked and not r.command])


def _is_talk(record: Record) -> bool:
    is_said = record.kind in ("message", "reading") and bool(record.text)
    return is_said and medium_of(record) not in ("card", "announcement")


def _stored_around(journal: Journal, talk: Sequence[Record]) -> list[Record]:
    first, last = min(record.time for record in talk), max(record.time for record in talk)
    since, until = first - REACH_SECONDS, last + REACH_SECONDS
    # What is heard live comes after all the rest, so recording need not read the whole day.
    is_latest = all(record.origin == "live" and record.kind == "message" and not record.seq for record in talk)
    shards = journal.shards(since, until)
    stored = (r for shard in shards for r in (journal.tail(shard) if is_latest else journal.read(shard, verbatim=True)))
    near = sorted(
        (r for r in stored if since <= r.time <= until and r.kind in ("message", "reading")), key=attrgetter("time")
    )
    times = [record.time for record in near]
    start, end = max(bisect_left(times, first) - 2 * REACH_LINES, 0), bisect_right(times, last) + REACH_LINES
    return list(filter(_is_talk, near[start:end]))
