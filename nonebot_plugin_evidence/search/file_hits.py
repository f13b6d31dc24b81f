"""Score the passages of uploads on the scale of the chat's messages, and keep the few that may stand beside them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..files.passage_privacy import is_held_back
from ..files.passages import Passage
from ..files.upload_store import UploadEntry
from ..language.markup import MENTION
from ..language.names import Member
from ..system.deferred import np
from .matching import Matcher
from .passage_index import Candidates
from .questions import Wanted
from .words import kept_key_of, key_of, literal_runs, needle, weighed, without_asking

_FEWEST = 200
"""In fewer passages than this, a word is not common for standing in several."""
_NAME, _TITLE = 0.4, 0.6
"""A word counts for less in the file's name or the heading above than in the passage itself."""
_WEAKEST = 0.3
_SAME_SECTION, _LEAST_SHARE = 0.8, 0.55
_ME = re.compile("我(?!们)")


class FileHit(NamedTuple):
    score: float
    upload: UploadEntry
    passage: Passage

    @property
    def source(self) -> str:
        """Such as 通知.pdf 第2页「考试安排」."""
        place, title = self.passage.place, self.passage.title
        is_said = title in place or self.passage.text.startswith(title)
        return f"{self.upload.name[:200]} {place}{'' if is_said and place else title and f'「{title}」'}".strip()


def terms_for(wanted: Wanted, text: str, members: Mapping[str, Member], asker: str | None) -> dict[str, float]:
    """In the chat a name says who spoke. In a file it is a word like any other, and 我 is the asker's."""
    if not wanted.has_topic:
        return {} if wanted.only_users or wanted.kind else weighed([text])
    users = [*MENTION.findall(text), *([asker] if asker and _ME.search(text) else [])]
    names = weighed(name for user in users if user in members for name in members[user].names[-3:])
    spelt = weighed([without_asking(MENTION.sub(" ", text))]) if wanted.users else {}
    return names | wanted.terms | spelt


def best_passages(
    found: Candidates,
    terms: dict[str, float],
    matcher: Matcher,
    is_visible: Callable[[UploadEntry], bool],
    adjusted: Callable[[float, UploadEntry], float],
    literally: str = "",
) -> Iterator[FileHit]:
    """Best first. With `literally`, a bare name or date, only those that hold all of it."""
    count = max(found.total, _FEWEST)
    # The chat sets the scale. Within it, a heading that every row carries tells less than the word in one row.
    rarity = {term: math.log(1 + count / n) for term, n in found.frequency.items() if n}
    rarest = max(rarity.values(), default=1)
    matcher = matcher.with_terms({term: terms[term] * rarity.get(term, rarest) / rarest for term in terms})
    visible = [
        (upload, offset, passage)
        for content, offset, passage in found.passages
        if (upload := next(filter(is_visible, content.uploads), None))
    ]
    keys = [key_of(passage.words) for _, _, passage in visible]
    own = matcher.by_term(keys)
    titles = matcher.by_term([key_of(passage.title) for _, _, passage in visible])
    names = matcher.by_term([kept_key_of(upload.name[:200]) for upload, _, _ in visible])
    scores = np.max([own, _TITLE * titles, _NAME * names], 0).sum(0)
    is_match, is_named = matcher.is_match(own + titles), matcher.is_match(names)
    runs = [needle(run) for run in literal_runs(literally)]
    hits = [
        FileHit(adjusted(float(scores[n]), upload), upload, passage)
        for n, (upload, offset, passage) in enumerate(visible)
        if (is_match[n] or (is_named[n] and not offset)) and all(run in keys[n] for run in runs)
    ]
    best, seen = 0.0, set()
    for hit in sorted(_spread(hits), key=lambda hit: -hit.score):
        if hit.score <= _WEAKEST * best:
            return
        if hit.passage.words not in seen and not is_held_back(hit.passage):
            best = best or hit.score
            yield hit
        seen.add(hit.passage.words)


def _spread(hits: list[FileHit]) -> Iterator[FileHit]:
    """Each further row of one table counts for less, so that the other parts get a place."""
    taken = Counter[tuple[str, str]]()
    for hit in sorted(hits, key=lambda hit: -hit.score):
        section = hit.upload.record, hit.passage.title
        yield hit._replace(score=hit.score * max(_SAME_SECTION ** taken[section], _LEAST_SHARE))
        taken[section] += 1
