"""`evidence search`."""

import re
import sys
from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...journal.audience import Audience
from ...memory.workspace import Group
from ...messages import say
from ...search.index import Index
from ...search.passage_index import PassageIndex
from ...search.questions import Query
from ...search.retrieval import Retrieval
from ...settings import MAX_PACKET_TOKENS
from .common import GroupId, now, progress, recorded_group, tell

_AUDIENCE = Audience(is_admin=True, is_alone=True)
"""Not the operator's own, since these masked rows are made to be passed on."""
_INDEXING_SECONDS = 2


def print_results(
    group_id: GroupId,
    words: Annotated[list[str], Argument(metavar="QUERY", help="Words or a question, in Chinese or English.")],
    terms: Annotated[str, Option(metavar="A,B,C", help="Other words that the answer may use.")] = "",
    budget: Annotated[int, Option(min=80, max=MAX_PACKET_TOKENS, metavar="TOKENS")] = 1500,
    wait: Annotated[bool, Option("--wait", help="Finish the index first, however long that takes.")] = False,
) -> None:
    if not (query := " ".join(words)).strip():
        raise InputError("The query is empty.")
    with recorded_group(group_id) as group:
        prepare_indexes(group, wait)
        retrieval = Retrieval(group, now(), _AUDIENCE)
        hits = retrieval.search(Query(query, re.findall("[^,，、]+", terms)), budget)
    if hits:
        print(retrieval.table(hits), end="")
        if retrieval.unread_day:
            tell(_partial_note(retrieval))
    elif retrieval.unread_day:
        sys.exit(_partial_note(retrieval))
    elif retrieval.too_long:
        raise InputError("There are matches, but none fits the budget. Raise --budget.")
    else:
        retrieval.check_complete()
        tell("Nothing found.")


def prepare_indexes(group: Group, wait: bool) -> None:
    """All the files, and the messages for a few seconds or, with `wait`, to the end."""
    with progress() as bar:
        bar.add_task("Indexing", total=None)
        PassageIndex(group.files).catch_up()
        if not Index(group.journal).catch_up(_INDEXING_SECONDS) and wait:
            tell(say("Building the search index first. This happens once."))
            Index(group.journal).catch_up()


def _partial_note(retrieval: Retrieval) -> str:
    day = retrieval.unread_day
    return say(
        "The index is still being built, so messages of {day} and earlier were not all searched. Add --wait to finish it first. A running bot does that by itself.",
        day=day,
    )
