"""The group's topic index: what a model made of each stretch of talk, kept so that it is paid for once."""

import logging
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from pathlib import Path

import msgspec

from ..journal.audience import ANYONE
from ..journal.marks import Marks
from ..journal.records import LAST_SECOND, time_of
from ..language.names import spellings
from ..memory.workspace import Group
from ..system.disk import replace_file

_FILE = re.compile(r"(\d+)-(\d+)-\w+\.json")
log = logging.getLogger(__name__)


class Topic(msgspec.Struct, frozen=True, kw_only=True):
    """Its words are unmasked, with members written as in the journal."""

    title: str
    """Empty when `text` is a member's own words."""
    text: str
    first: int
    last: int
    participants: tuple[str, ...]
    records: tuple[str, ...]
    is_notice: bool = False
    by_admin: bool = False
    """It is a notice that an admin gave."""
    is_excerpt: bool = False
    """`text` is a few lines, each with its speaker."""
    messages: int = 1
    """Its share of the conversations that it comes from."""
    around: tuple[str, ...] = ()
    """Other records that belong with its original lines."""
    change: str = ""
    """What became of it. That is worked out for each recap, and never stored."""


class Period(msgspec.Struct, kw_only=True):
    """One call's work. Any topic may repeat any line that was shown, so it all goes when one is taken back."""

    made_at: int
    covered: set[str]
    """The messages that were scanned. One that arrives later, by import or backfill, is thus seen to be new."""
    shown: dict[str, str]
    """The speaker of each record that the model saw."""
    erasures: int
    """An erasure during the call may have been of a member whom it names. Such a period is not saved."""
    topics: list[Topic]

    def stands(self, marks: Marks, ignored: Collection[str]) -> bool:
        return not any(
            ANYONE.kept_from(marks, record, user, time_of(record)) or user in ignored
            for record, user in self.shown.items()
        )


def erasures_in(marks: Marks) -> int:
    """Changes with every erasure, whose member may be named in anyone's line."""
    return sum(marks.erased.values())


def periods(group: Group, since: int = 0, until: int = LAST_SECOND) -> list[Period]:
    """Those that reach into the span and still stand. The others are deleted on the way."""
    return [period for path in _paths(group, since, until) if (period := _standing(group, path))]


def topics_between(group: Group, since: int = 0, until: int = LAST_SECOND) -> list[Topic]:
    """Oldest first. It never calls a model."""
    topics = (topic for period in periods(group, since, until) for topic in period.topics)
    return sorted((topic for topic in topics if topic.last >= since and topic.first <= until), key=lambda t: t.first)


def newest_topics(group: Group, count: int) -> list[Topic]:
    """For search, which cannot afford to read the index each time."""
    return _newest(group, tuple(_paths(group)), group.journal.mark_count(), count)


def save(group: Group, period: Period) -> None:
    """Unless a line was taken back meanwhile, or another process was quicker."""
    times = [time_of(record) for record in period.covered]
    first, last, content = min(times), max(times), msgspec.json.encode(period, order="sorted")
    path = group.folder / "topics" / f"{first}-{last}-{blake2b(content, digest_size=4).hexdigest()}.json"
    with group.journal.locked():
        is_new = all(period.covered.isdisjoint(kept.covered) for kept in periods(group, first, last))
        marks = group.journal.live_marks()
        if is_new and period.erasures == erasures_in(marks) and period.stands(marks, group.settings.ignore_users):
            path.parent.mkdir(exist_ok=True)
            replace_file(path, content)


def sweep(group: Group) -> None:
    """Delete what no longer stands, and what a crash left half written."""
    for path in _paths(group):
        _standing(group, path)
    with group.journal.locked():
        for draft in list(group.folder.glob("topics/*.tmp")):
            draft.unlink()


def drop_naming(group: Group, erased: Collection[str]) -> None:
    """While the roster still has their names. A bare name counts too, since a period can be made again."""
    members = group.journal.roster().members
    names = {name.lower() for user in erased if user in members for name in members[user].names}
    signs = {*erased, *(name for name in names if len(name) > 1), *(part for name in names for part in spellings(name))}

    def names_one(period: Period) -> bool:
        text = "\n".join(part for t in period.topics for part in (t.title, t.text, *t.participants)).lower()
        return any(sign in text for sign in signs)

    for path in _paths(group):
        _standing(group, path, names_one)


def drop_covering(group: Group, records: Collection[str]) -> None:
    times = [time_of(record) for record in records]
    for path in _paths(group, min(times), max(times)) if times else ():
        _standing(group, path, lambda period: not period.covered.isdisjoint(records))


@lru_cache(16)
def _newest(group: Group, paths: tuple[Path, ...], _marks: int, count: int) -> list[Topic]:
    """A file's name changes with its content, and only a new mark can end it."""
    standing = filter(None, (_standing(group, path) for path in reversed(paths)))
    return list(islice((topic for period in standing for topic in period.topics if topic.title), count))


def _paths(group: Group, since: int = 0, until: int = LAST_SECOND) -> list[Path]:
    names = ((path, _FILE.fullmatch(path.name)) for path in group.folder.glob("topics/*.json"))
    return sorted(path for path, name in names if name and int(name[2]) >= since and int(name[1]) <= until)


def _standing(group: Group, path: Path, must_go: Callable[[Period], bool] = lambda _period: False) -> Period | None:
    with group.journal.locked():
        try:
            period = msgspec.json.decode(path.read_bytes(), type=Period)
            if period.stands(group.journal.live_marks(), group.settings.ignore_users) and not must_go(period):
                return period
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, ValueError) as error:
            log.warning("%s is damaged, so its messages will be summarised again when asked for: %s", path, error)
        path.unlink()
        return None
