"""Find an erased member's words in the forwards that others posted."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import zip_longest

from msgspec import structs

from ..language.markup import MENTION
from ..language.text import letters
from .journal import Journal
from .records import Record

SOMEONE = "@某人"
"""How a forward's text writes any mention."""
_OWN_LETTERS = 4
"""Anyone may have said a shorter line."""


def authors_key(users: Iterable[str]) -> str:
    """For a line: whom its node, and each node around that, claims to be by. They may be strangers to the group."""
    return " ".join(blake2b(user.encode(), digest_size=5).hexdigest() for user in users)


def forwards_in(journal: Journal, *, verbatim: bool = False) -> Iterator[Record]:
    found = journal.search(journal.shards(), '"medium":"forward"', verbatim=verbatim)
    return (record for record in found if record.kind == "reading" and record.medium == "forward")


def without_words_of(journal: Journal, erased: Mapping[str, int]) -> dict[str, Record]:
    """By id, each forward that quotes the members, verbatim but for their lines. It needs their messages still."""
    forwards = list(forwards_in(journal, verbatim=True))
    keys = set(authors_key(erased).split())
    said = _lines_said(journal, erased) if any(not forward.authors for forward in forwards) else set()
    changed = {}
    for forward in forwards:
        lines = forward.text.split("\n")
        kept = [
            (line, authors)
            for line, authors in zip_longest(lines, forward.authors[: len(lines)], fillvalue="")
            # Release 0.2.0 noted no authors, so there only the words can tell.
            if (keys.isdisjoint(authors.split()) if forward.authors else letters(line) not in said)
        ]
        if len(kept) < len(lines):
            authors_kept = tuple(authors for _, authors in kept) if forward.authors else ()
            changed[forward.id] = structs.replace(
                forward, text="\n".join(line for line, _ in kept), authors=authors_kept
            )
    return changed


def _lines_said(journal: Journal, users: Collection[str]) -> set[str]:
    shards = journal.shards()
    found = (record for user in users for record in journal.search(shards, f'"user":"{user}"', verbatim=True))
    texts = (record.text for record in found if record.user in users and record.kind == "message")
    lines = (letters(line) for text in texts for line in MENTION.sub(SOMEONE, text).split("\n"))
    return {line for line in lines if len(line) >= _OWN_LETTERS}
