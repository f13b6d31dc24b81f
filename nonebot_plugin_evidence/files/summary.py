"""A file's summary as members may see it."""

from itertools import islice
from typing import NamedTuple

from ..language.masking import one_line, without_credentials
from .passage_privacy import is_held_back, opening_of
from .passage_store import PassageStore
from .passages import Passage
from .upload_store import UploadEntry, UploadStore

_OPENING_CHARACTERS = 200
_OUTLINED_PASSAGES, _TITLES = 2000, 12


class FileSummary(NamedTuple):
    by_model: str
    outline: str
    opening: str


def summary_of(uploads: UploadStore, entry: UploadEntry) -> FileSummary:
    """Not `summary.md`, which is the operator's and holds nothing back."""
    passages = list(islice(PassageStore(uploads).of(entry), _OUTLINED_PASSAGES))
    titles = filter(None, dict.fromkeys(passage.title for passage in passages))
    outline = islice((title for title in titles if not is_held_back(Passage("", title))), _TITLES)
    return FileSummary(
        uploads.model_summary(entry) if passages else "",
        without_credentials("；".join(outline)),
        "\n".join(map(one_line, opening_of(passages, _OPENING_CHARACTERS))),
    )
