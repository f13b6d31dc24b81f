"""Everything that holds words from messages. Recall, erasure and retention go through `STORES` and name none."""

import re
import shutil
from collections.abc import Collection

from msgspec import structs

from ...answers import conversation
from ...dream import folders
from ...errors import StorageError
from ...journal.audience import THE_OPERATOR
from ...journal.clocks import DAY
from ...journal.forwards import without_words_of
from ...journal.marks import EVERYONE, TakenBack
from ...journal.reading_log import log_file
from ...journal.records import time_of
from ...journal.scrubbing import erased_as_of, scrub_shards
from ...language.markup import ERASED, MENTION, mention
from ...memory.rows import GroupSettings, Post
from ...memory.tombstones import withdraw_lines, without_words
from ...memory.upgrade.backup import UpgradeBackup
from ...memory.workspace import Group
from ...outbox.posts import KEPT_SECONDS, is_wanted
from ...search import topic_index
from ...search.index import Index
from ...search.passage_index import PassageIndex


class Derived:
    """One store of one group. Every method is safe to repeat. `name` is the step of its `MarkProgress` row."""

    name: str

    def __init__(self, group: Group) -> None:
        self.group = group

    def catch_up(self, now: int, believed: int) -> None:
        """Each night: take in what is new, and let go of what has lapsed. `believed` doubts a clock that has leapt."""

    def forget(self, gone: TakenBack) -> None:
        """After recalls: remove these records, without reading the others."""

    def rebuild(self, gone: TakenBack) -> None:
        """After an erasure, whose member may be named anywhere: look everywhere, and change only that. It covers the recalls too."""
        self.forget(gone)

    def trim(self, records: Collection[str]) -> None:
        """Retention has deleted these records. What was learnt from them stays, but a mere copy goes."""


class Forwards(Derived):
    """An erased member's lines in others' forwards. What was made from them goes first, while they can be found."""

    name = "forwards"

    def rebuild(self, gone: TakenBack) -> None:
        group, journal = self.group, self.group.journal
        if not (cut := without_words_of(journal, gone.erased)):
            return
        with group.store.writing() as transaction:
            for new in journal.without_secrets(cut.values()):
                if old := journal.find(new.id):
                    withdraw_lines(transaction, old, new, group.workspace.clock())
            packets = transaction.packets_showing(cut)
        as_if_recalled = TakenBack(gone.marks.copy(), ())
        as_if_recalled.marks.recalled.update(cut)
        for packet in packets:
            folders.drop_rows(group, packet, as_if_recalled)
        for shard in {shard for time in map(time_of, cut) for shard in journal.shards(time, time)}:
            with journal.locked():  # Or a recap could be made from the old text, between the two.
                topic_index.drop_covering(group, cut.keys() & {record.id for record in journal.read(shard)})
                journal.rewrite(shard, lambda record: cut.get(record.id, record))


class Names(Derived):
    """Facts are withdrawn before any read, by `Group.store`. This is what an erasure leaves in the other rows."""

    name = "references"

    def rebuild(self, gone: TakenBack) -> None:
        roster = self.group.journal.roster()
        with self.group.store.writing() as transaction:
            # Of every run, since one may have begun between the tombstone's time and its writing.
            for packet in transaction.packets() if gone.marks.unscrubbed else ():
                if (cleaned := without_words(packet)) != packet:
                    transaction.save_packet(structs.replace(cleaned, rendered=False))
            # Where others' facts and quotes spell out the member, leave a mention of nobody.
            for change in transaction.changes(
                "fact", [fact.number for fact in transaction.facts(THE_OPERATOR, ended=True)]
            ):
                erased = erased_as_of(change.said_at, gone.erased, gone.marks)
                text = roster.without(change.text, erased)
                if text != change.text:
                    transaction.amend(change, text=text)
                    transaction.rebuild([change.fact])
                # A bare name may be an ordinary word, unless the fact shows that it meant the member.
                meant = MENTION.findall(roster.link_typed(change.text, erased))
                named = [user for user in meant if user in erased and user in roster.members]
                for evidence in change.evidence:
                    quote = roster.without(evidence.quote, erased)
                    for user in named:
                        for name in sorted(roster.members[user].names, key=len, reverse=True):
                            quote = quote.replace(name, mention(ERASED)) if not name.isdecimal() else quote
                    if quote != evidence.quote:
                        transaction.set_quote(change, evidence.record, quote)


class SettingTexts(Derived):
    """An admin's focus and forbidden topics may name a member, with or without an @."""

    name = "settings"

    def rebuild(self, gone: TakenBack) -> None:
        roster = self.group.journal.roster()
        erased = [user for user in roster.members if user in gone.erased or EVERYONE in gone.erased]
        theirs = {name for user in erased for name in roster.members[user].names if len(name) > 1}
        # A reference stays as it is, though a short name may be found inside it.
        names = "|".join(["⟦[^⟧]*⟧", *map(re.escape, sorted(theirs, key=len, reverse=True))])

        def without_names(text: str) -> str:
            text = roster.without(text, erased)
            return re.sub(names, lambda found: mention(ERASED) if found[0] in theirs else found[0], text)

        with self.group.store.writing() as transaction:
            own = transaction.load(GroupSettings())
            cleaned = structs.replace(own, focus=without_names(own.focus)[:1000], never=without_names(own.never)[:1000])
            if cleaned != own:
                transaction.save(cleaned)


class Outbox(Derived):
    name = "reminders"

    def catch_up(self, now: int, believed: int) -> None:
        with self.group.store.writing() as transaction:
            reader = transaction.as_of(str(self.group.workspace.today(believed)))
            for post in transaction.load_all(Post):
                is_old = 0 < post.last_event < believed - KEPT_SECONDS and not (post.rule and post.is_open)
                if is_old or not is_wanted(reader, post, self.group.journal.marks()):
                    transaction.remove(post)

    def forget(self, gone: TakenBack) -> None:
        roster = self.group.journal.roster()
        with self.group.store.writing() as transaction:
            for post in transaction.load_all(Post):
                mentions = " ".join(user for user in post.mentions.split() if user not in gone.erased)
                if not is_wanted(transaction, post, gone.marks) or (post.mentions and not mentions):
                    transaction.remove(post)
                elif gone.erased:
                    transaction.save(
                        structs.replace(post, text=roster.without(post.text, gone.erased), mentions=mentions)
                    )


class Shards(Derived):
    """The journal itself, with the bot's replies that repeat a message."""

    name = "shards"

    def forget(self, gone: TakenBack) -> None:
        scrub_shards(self.group.journal, gone.marks, gone.erased, gone.recalled)

    def rebuild(self, gone: TakenBack) -> None:
        self.forget(gone)
        with self.group.journal.locked():
            # What a crash left of a half-made rewrite. A member's upload may be named like a draft, and stays.
            for pattern in ("*.tmp", "journal/*.tmp", "runs/*/*.tmp", "files/uploads/*.tmp", "files/*/summary.md.tmp"):
                for draft in self.group.folder.glob(pattern):
                    draft.unlink()


class RosterNames(Derived):
    """The stores before it need the names, to find where the member is addressed."""

    name = "roster"

    def rebuild(self, gone: TakenBack) -> None:
        erased = gone.marks.unscrubbed.intersection(gone.erased)  # Since an older erasure, they may have come back.
        with self.group.journal.locked() as state:
            roster = self.group.journal.live_roster()
            self.group.journal.save_state(state)
            roster.erase([*roster.members, *roster.left] if EVERYONE in erased else erased)
            self.group.journal.save_roster()


class Conversations(Derived):
    name = "conversations"

    def catch_up(self, now: int, believed: int) -> None:
        conversation.drop_lapsed(self.group, now)

    def forget(self, gone: TakenBack) -> None:
        """All of them: they are few and short-lived, and any question may repeat the words."""
        conversation.drop_all(self.group)


class SearchIndex(Derived):
    name = "index"

    def catch_up(self, now: int, believed: int) -> None:
        if (index := Index(self.group.journal)).exists:
            index.catch_up()  # This spares the first search of the day.

    def forget(self, gone: TakenBack) -> None:
        self.trim(gone.recalled)

    def rebuild(self, gone: TakenBack) -> None:
        if EVERYONE in gone.erased:
            Index(self.group.journal).drop()
        else:
            Index(self.group.journal).forget(gone.recalled, gone.erased)

    def trim(self, records: Collection[str]) -> None:
        Index(self.group.journal).forget(records)


class Topics(Derived):
    """Its readers check the marks too, which covers the words behind a forgotten fact."""

    name = "topics"

    def catch_up(self, now: int, believed: int) -> None:
        topic_index.sweep(self.group)

    def forget(self, gone: TakenBack) -> None:
        topic_index.sweep(self.group)

    def rebuild(self, gone: TakenBack) -> None:
        self.forget(gone)
        topic_index.drop_naming(self.group, gone.erased.keys() - {EVERYONE})

    def trim(self, records: Collection[str]) -> None:
        topic_index.drop_covering(self.group, records)


class PictureDigests(Derived):
    name = "pictures"

    def catch_up(self, now: int, believed: int) -> None:
        with log_file(self.group.journal).changing() as log:
            log.drop_old(believed)

    def forget(self, gone: TakenBack) -> None:
        with log_file(self.group.journal).changing() as log:
            log.drop_hidden(gone.marks)


class RunFolders(Derived):
    name = "runs"

    def catch_up(self, now: int, believed: int) -> None:
        folders.expire(self.group, believed)

    def forget(self, gone: TakenBack) -> None:
        with self.group.store.reading() as reader:
            packets, citing = reader.packets_showing(gone.recalled), reader.citing("record", gone.recalled)
            # A diff shows its subject's other facts too, so that subject's later ones may hold the words.
            related = reader.changes("subject", {change.subject for change in citing})
        for packet in packets:
            folders.drop_rows(self.group, packet, gone)
        folders.render_again(self.group, {c.packet for c in related if c.packet and c.id >= citing[0].id})

    def rebuild(self, gone: TakenBack) -> None:
        with self.group.store.reading() as reader:
            packets = {packet.name: packet for packet in reader.packets()}
        for folder in self.group.folder.glob("runs/*"):
            if folder.name in packets:
                folders.drop_rows(self.group, packets[folder.name], gone)
            elif folder.is_dir():
                with self.group.journal.locked():
                    shutil.rmtree(folder)  # Its group was erased, or its run died before it was noted.
        folders.render_again(self.group, [name for name, packet in packets.items() if packet.status != "started"])


class DatabaseFile(Derived):
    name = "database"

    def forget(self, gone: TakenBack) -> None:
        self.group.workspace.database.purge(thoroughly_for=self.group.id if gone.erased else "")


class Passages(Derived):
    """The index holds only hashes. The words lie in each upload's folder."""

    name = "passages"

    def catch_up(self, now: int, believed: int) -> None:
        if days := self.group.settings.journal_days:
            self.group.files.expire_text(believed - days * DAY)
        PassageIndex(self.group.files).prune()

    def forget(self, gone: TakenBack) -> None:
        PassageIndex(self.group.files).prune()


class BackupBeforeUpgrade(Derived):
    name = "upgrade backup"

    def catch_up(self, now: int, believed: int) -> None:
        UpgradeBackup(self.group.workspace.folder).drop_if_lapsed(believed)

    def forget(self, gone: TakenBack) -> None:
        UpgradeBackup(self.group.workspace.folder).drop_if_taken_back(self.group.journal)


class Uploads(Derived):
    name = "uploads"

    def forget(self, gone: TakenBack) -> None:
        if failures := self.group.files.remove_hidden(gone.marks):
            raise StorageError(
                "Everything else is deleted, but an upload is in use or protected: {failures}.",
                "有群文件正被别的程序占用，还没删掉，之后会再试",
                failures=failures[0],
            )


STORES: list[type[Derived]] = [
    Forwards,
    Names,
    SettingTexts,
    Outbox,
    Shards,
    Conversations,
    SearchIndex,
    Topics,
    RosterNames,
    PictureDigests,
    RunFolders,
    DatabaseFile,
    Passages,
    BackupBeforeUpgrade,
    Uploads,
]
"""Each may be made from those before it. Uploads are last, since an open file must hold up nothing else."""
