"""Of a 接龙 that was posted again and again, a search shows the latest form."""

from collections.abc import Callable, Sequence

from msgspec import structs

from ..journal.readings import LABELS
from ..language.chains import Chains
from .messages import IndexedMessage

_LABEL = LABELS["chain"] + " "


def latest_forms(turns: Sequence[IndexedMessage], is_admins: Callable[[str], bool]) -> list[IndexedMessage]:
    """`turns` come in the order said. An admin's opening post stays too. `is_admins` takes a record's id."""
    chains, kept = Chains[IndexedMessage](), {said.place: said for said in turns}
    for said in turns:
        text = said.text.removeprefix(_LABEL)  # A search passes its best turns through twice.
        _, earlier = chains.follow(said, said.user, said.time, text)
        if earlier:
            kept[said.place] = structs.replace(said, text=_LABEL + text)
            if earlier.is_repost or not is_admins(earlier.message.id):
                kept.pop(earlier.message.place, None)
    return list(kept.values())
