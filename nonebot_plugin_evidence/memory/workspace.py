"""The data folder and the database, and each group's share of them. Every front starts here."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, LostMemoryError, StorageError
from ..files.upload_store import UploadStore
from ..journal.audience import Audience
from ..journal.journal import Journal
from ..journal.records import Record
from ..journal.replies import Replies
from ..journal.screening import screen_stored
from ..journal.state import SCREENING
from ..journal.writer import Writer
from ..language.subjects import Focus, Forbidden
from ..messages import say
from ..packet.rows import Known, Snapshot
from ..settings import SQLITE_FILE, Settings
from .facts import GROUP

if TYPE_CHECKING:
    from .database import Database
    from .facts import Fact
    from .rows import GroupSettings
    from .store import Store, Transaction
    from .usage import Meter, Purpose

PRIVATE = "private-"
_GROUP_ID = re.compile(rf"(?:{PRIVATE})?[0-9]{{1,20}}")
_GROUPS_CACHED = 128


class Workspace:
    """Creating one touches no file. Its methods and its groups' block, so async code calls them in a thread."""

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        clock: Callable[[], int] = lambda: int(time.time()),
        env_files: Sequence[Path] = (),
    ) -> None:
        self.env_files = env_files
        self.settings = settings
        self.folder = folder
        self.clock = clock
        self._database: Database | None = None
        self.on_change: Callable[[str, list[Fact]], object] | None = None
        self.on_post: Callable[[], object] = lambda: None
        """Called, in any thread, once a post is in the outbox."""
        self._opening = threading.Lock()
        self._group = lru_cache(_GROUPS_CACHED)(lambda group_id: Group(self, group_id))

    @property
    def database(self) -> "Database":
        # SQLAlchemy takes a third of a second to import, and recording needs none of it.
        from .database import Database
        from .upgrade.backup import UpgradeBackup

        with self._opening:
            url = self.settings.database_url
            self._database = self._database or Database(
                url.get_secret_value() if url else None, self.folder, UpgradeBackup(self.folder).around_migration
            )
            return self._database

    @property
    def has_database(self) -> bool:
        return bool(self._database or self.settings.database_url) or (self.folder / SQLITE_FILE).exists()

    def group(self, group_id: str) -> "Group":
        if not _GROUP_ID.fullmatch(group_id):
            raise InputError("{group_id!r} is not a group number.", "群号应该是一串数字", group_id=group_id[:40])
        return self._group(group_id)

    def folder_of(self, group_id: str) -> Path:
        return self.folder / "groups" / group_id

    def serves(self, scope: str) -> bool:
        return bool(_GROUP_ID.fullmatch(scope)) and (
            self.settings.private_chats if scope.startswith(PRIVATE) else self.settings.covers(scope)
        )

    def recorded(self, group_id: str) -> "Group":
        group = self.group(group_id)
        if not group.journal.exists:
            known = ", ".join(self.group_ids()[:10]) or say("none")
            raise InputError(
                "Group {group_id} has no journal in {folder}. Known groups: {known}.",
                "还没有这个群的聊天记录",
                group_id=group_id,
                folder=self.folder,
                known=known,
            )
        return group

    def group_ids(self) -> list[str]:
        folders = (journal.parent for journal in self.folder.glob("groups/*/journal"))
        return sorted(folder.name for folder in folders if _GROUP_ID.fullmatch(folder.name))

    def has_seen(self, group_id: str, user: str) -> bool:
        """Whether a group may hold something of theirs. Cheap enough to ask of every group."""
        roster_file = self.folder_of(group_id) / "members.json"
        if not roster_file.exists() or f'"{user}"'.encode() not in roster_file.read_bytes():
            return False
        roster = self.group(group_id).journal.roster()
        return (user in roster.members or user in roster.left) and not roster.is_erased(user)

    def today(self, now: int) -> date:
        return datetime.fromtimestamp(now, self.settings.zone).date()

    def close(self) -> None:
        if self._database:
            self._database.close()


class Group:
    def __init__(self, workspace: Workspace, group_id: str) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.id = group_id
        self.folder = workspace.folder_of(group_id)
        self.journal = Journal(self.folder, self.settings.timezone)
        self.writer = Writer(self.journal, self.settings.shard_bytes, lambda: workspace.clock())
        self.files = UploadStore(self.journal)
        self._is_repaired = False

    @property
    def name(self) -> str:
        """As a gateway last gave it. Empty if none has."""
        return self.journal.state().name

    @property
    def store(self) -> "Store":
        """The group's memory. Each use first brings it into line with the journal, so nothing taken back is read."""
        from .store import Store

        return Store(
            self.workspace.database, self.id, self._changed, self._follow_journal, self._today, self._follow_facts
        )

    @property
    def bookkeeping(self) -> "Store":
        """The same without that step, for counters and settings, which must work while the journal is damaged."""
        from .store import Store

        return Store(self.workspace.database, self.id, self._changed, today=self._today)

    def meter(self, purpose: "Purpose", now: int) -> "Meter":
        from .usage import Meter

        return Meter(self.workspace.database, self.settings, self.id, self.workspace.today(now).isoformat(), purpose)

    def record(self, records: Sequence[Record]) -> list[Record]:
        return self.writer.append(records)

    def _today(self) -> str:
        return self.workspace.today(self.workspace.clock()).isoformat()

    def _follow_facts(self, transaction: "Transaction") -> None:
        from .forgetting import follow_forgets

        follow_forgets(self.journal, transaction, transaction.changed, self.workspace.clock())

    def _follow_journal(self) -> None:
        from .rows import MarkProgress
        from .tombstones import apply_tombstones
        from .upgrade.repairs import repair

        # This runs before every use of the store, and usually ends with these few reads.
        state = self.journal.state()
        with self.bookkeeping.reading() as reader:
            applied, last_change = reader.load(MarkProgress(state.id, "facts")), reader.run_status().last_change
        if last_change != state.change_count:
            self.check_database()
        # Once, and again after a restore or after damage to the marks.
        if not self._is_repaired or state.change_count is None or state.screening != SCREENING:
            repair(self.bookkeeping, self.journal, self.id, self.settings.zone, self.workspace.clock())
            self._is_repaired, state = True, self.journal.state()
        if applied.marks != state.mark_count:
            with self.bookkeeping.writing() as transaction:
                gone = self.journal.taken_back(applied.marks)
                self.files.remove_hidden(gone.marks)
                apply_tombstones(transaction, gone, Replies(self.journal).find, self.workspace.clock())
                transaction.save(MarkProgress(state.id, "facts", gone.marks.count))

    def check_database(self, *, accept: bool = False) -> None:
        """Refuse a database that has lost changes: whatever was forgotten or undone would be learnt again."""
        count = self.journal.state().change_count
        known = self._known_changes() if count is None else count
        with self.bookkeeping.reading() as reader:
            held = reader.run_status().last_change
        if held < known and not accept:
            raise LostMemoryError(
                "The database lacks memory that group {id} had: it was emptied, replaced or rolled back. Bring it back with `evidence restore` or `evidence load-database`, or go on without it with `evidence accept-database`.",
                "数据库里少了本群原有的记忆，可能被清空或换掉了，请机器人的主人运行 evidence doctor",
                id=self.id,
            )
        if held != known or count is None:
            with self.journal.locked() as state:
                state.change_count = held if accept else max(held, state.change_count or 0)
                self.journal.save_state(state)

    def _known_changes(self) -> int:
        """Until they have been counted, a run's diff proves that there was one."""
        count = self.journal.state().change_count
        diffs = self.folder.glob("runs/*/profile.diff")
        return int(any(diff.stat().st_size for diff in diffs)) if count is None else count

    def _changed(self, group_id: str, facts: list["Fact"]) -> None:
        with suppress(StorageError):  # The change is committed, and the next reader counts it.
            self.check_database()
        if self.workspace.on_change:
            self.workspace.on_change(group_id, facts)

    def facts(self, audience: Audience, subjects: Sequence[str] | None = None, *, ended: bool = False) -> list["Fact"]:
        if not self.workspace.has_database and not self._known_changes():
            return []
        with self.store.reading() as reader:
            return reader.facts(audience, subjects, ended=ended)

    def own_settings(self) -> "GroupSettings":
        from .rows import GroupSettings

        if not self.workspace.has_database:
            return GroupSettings()
        with self.bookkeeping.reading() as reader:
            return reader.load(GroupSettings())

    def snapshot(self, audience: Audience, facts: Sequence["Fact"] = ()) -> Snapshot:
        screen_stored(self.journal)
        known = [Known(fact.author, fact.kind, fact.text, fact.subject == GROUP) for fact in facts]
        own = self.own_settings() if self.workspace.has_database else None  # Even its defaults need SQLAlchemy.
        with self.journal.locked():
            roster, marks = self.journal.roster(), self.journal.marks()
        return Snapshot(
            self.id,
            self.settings.zone,
            roster,
            marks,
            audience,
            self.settings.ignore_users,
            known,
            self.files.note_on,
            Focus(own.focus if own else ""),
            Forbidden(own.never if own else ""),
            Replies(self.journal),
        )
