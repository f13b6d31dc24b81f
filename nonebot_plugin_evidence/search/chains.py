"""Of a 接龙 that was posted again and again, a search shows the latest form."""

from collections.abc import Callable, Sequence

from msgspec import structs

from ..journal.readings import LABELS
from ..language.chains import Chains
from .messages import IndexedMessage

_LABEL = LABELS["chain"] + " "


def latest_forms(turns: Sequence[IndexedMessage], is_admins: Callable[[str], bool]) -> list[IndexedMessage]:
    """`turns` come in the order said. An admin's opening post stays too. `is_admins` takes a record's id."""
    # A search passes its best turns through twice.
    talk = [
        structs.replace(said, text=said.text.removeprefix(_LABEL)) if _LABEL in said.text else said for said in turns
    ]
    chains, kept = Chains[IndexedMessage](lambda said: said), {said.place: said for said in turns}
    for at, said in enumerate(talk):
        if earlier := chains.follow(talk, at)[1]:
            kept[said.place] = structs.replace(said, text=_LABEL + said.text)
            if earlier.is_repost or not is_admins(earlier.message.id):
                kept.pop(earlier.message.place, None)
    return list(kept.values())
