"""`evidence search`."""

import re
from typing import Annotated

from typer import Argument, Option

from ..audience import Audience
from ..errors import InputError
from ..limits import MAX_PACKET_TOKENS
from ..search.index import Index
from ..service.search import PassageIndex, Query, search
from .common import now, progress, recorded_group, tell
from .options import GroupId

_AUDIENCE = Audience(is_admin=True, is_alone=True)
"""Not the operator's own, since these masked rows are made to be passed on."""


def print_results(
    group_id: GroupId,
    words: Annotated[list[str], Argument(metavar="QUERY", help="Words or a question, in Chinese or English.")],
    terms: Annotated[str, Option(metavar="A,B,C", help="Other words that the answer may use.")] = "",
    budget: Annotated[int, Option(min=80, max=MAX_PACKET_TOKENS, metavar="TOKENS")] = 1500,
) -> None:
    if not (query := " ".join(words)).strip():
        raise InputError("The query is empty.", operator="要搜的内容是空的。")
    with recorded_group(group_id) as group, progress() as bar:
        bar.add_task("Searching" if Index(group.journal).exists else "Building the index", total=None)
        PassageIndex(group.files).catch_up()
        hits, retrieval = search(group, _AUDIENCE, Query(query, re.findall("[^,，、]+", terms)), budget, now())
    if hits:
        print(retrieval.table(hits), end="")
    elif retrieval.too_long:
        raise InputError(
            "There are matches, but none fits the budget. Raise --budget.",
            operator="搜到了结果，但预算一条也放不下。请调大 --budget。",
        )
    else:
        tell("Nothing found.")
