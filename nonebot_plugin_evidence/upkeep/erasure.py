"""Erase a member or a group, and scrub recalled words. The tombstone comes first; scrubbing can resume."""

import shutil
from collections.abc import Collection
from contextlib import suppress

import msgspec
from msgspec import structs

from ..ask import conversation
from ..disk import replace_file
from ..dream import folders
from ..errors import EvidenceError, StorageError
from ..journal.clocks import DAY, last_steady_talk, rewind_to_clock
from ..journal.marks import EVERYONE, NAME_KEY, Mark, Marks, name_key
from ..journal.scrubbing import scrub_shards
from ..language.markup import MENTION, mention
from ..memory.rows import MarkProgress
from ..memory.runs import PacketRun
from ..memory.tombstones import without_words
from ..packet.render import Source
from ..search.index import Index
from ..workspace import Group


def erase(group: Group, member: str, now: int, *, opt_out: bool = False) -> None:
    """`member` may be EVERYONE. With `opt_out`, what they say later is not recorded either."""
    journal = group.journal
    members = journal.roster().members
    whose = {member, *(user for user, known in members.items() if known.is_bot)}
    # Whatever is stored is covered, however it is dated. Once it is deleted, a time in the future is rewound.
    later = (record for shard in journal.shards(now) for record in journal.read(shard) if record.time > now)
    ahead = {record.id: record.time for record in later if member == EVERYONE or record.user in whose}
    heard = last_steady_talk(journal)
    until = max(now, heard.time, _last_dated(group, member), *ahead.values())
    # The gateway's history may bring these again after the rewind.
    marks = [Mark("recall", now, record) for record, time in ahead.items() if time > max(now, heard.time) + DAY]
    # An export may give only a name for them.
    users = [member, *map(name_key, members[member].names if member in members else ())]
    marks += [Mark("erase", until, user=user, heard=heard.time, is_steady=heard.is_steady) for user in users]
    with journal.locked() as state:
        # While it is unknown who had opted out, an erasure may be the repeat of a member's own.
        opt_out = member != EVERYONE and (opt_out or bool(state.pause))
        earlier = journal.mark_count()
        journal.add_marks(marks + [Mark("opt-out", until, user=user) for user in users if opt_out])
    try:
        # A database that outlived a restored journal may claim more progress than there are marks.
        _scrub_after(group, min(_progress(group), earlier), now)
        _conclude(group, now)
    except (EvidenceError, OSError) as error:
        raise StorageError(
            f"The words are no longer used, but not all are deleted yet. {str(error).rstrip('.')}. "
            "Run this again, or the bot finishes it at its next start or night.",
            "这些内容已经不再使用，但磁盘上还没删干净，机器人会在夜间或重启后接着删",
        ) from error


def _last_dated(group: Group, member: str) -> int:
    """The latest time on anything in the database that the erasure must cover."""
    with suppress(EvidenceError), group.store.reading() as reader:  # The tombstone must not wait for a database.
        changes = reader.changes("fact", [fact.number for fact in reader.facts(ended=True)])
        times = [change.said_at for change in changes if member in (EVERYONE, change.subject, change.author)]
        runs = [packet.started_at for packet in reader.packets(1) if member == EVERYONE]
        return max([0, *times, *runs])
    return 0


def has_opted_out(group: Group, member: str) -> bool:
    return member in group.journal.marks().opted_out


def opt_in(group: Group, member: str, time: int) -> bool:
    """Returns whether the member had opted out."""
    since = group.journal.marks().off_since
    if member in since:
        # Their names were opted out in the same step as their number.
        names = [user for user in since if user.startswith(NAME_KEY) and since[user] == since[member]]
        group.journal.add_marks([Mark("opt-in", time, user=user) for user in (member, *names)])
    return member in since


def scrub(group: Group, now: int) -> None:
    """Remove from every file and row whatever a tombstone covers."""
    done = _progress(group)
    _scrub_after(group, done if done <= group.journal.mark_count() else 0, now)
    _conclude(group, now)


def _conclude(group: Group, now: int) -> None:
    """Note which erasures are complete, after which their times can be corrected."""
    journal, done = group.journal, _progress(group)
    with journal.locked():
        marks = journal.live_marks()
        if marks.unscrubbed and not any(mark.kind == "erase" for mark in journal.marks_after(done)):
            journal.add_marks([Mark("scrubbed", marks.erased[user], user=user) for user in sorted(marks.unscrubbed)])
    rewind_to_clock(journal, now)


def _progress(group: Group) -> int:
    journal_id = group.journal.state().id
    with group.store.reading() as reader:
        return reader.load(MarkProgress(journal_id, "files")).marks


def _scrub_after(group: Group, done: int, now: int) -> None:
    journal, journal_id = group.journal, group.journal.state().id
    if not (new := journal.marks_after(done)):
        return
    marks = journal.marks()
    erased = {mark.user: marks.erased[mark.user] for mark in new if mark.kind == "erase"}
    recalled = {mark.target: mark.time for mark in new if mark.kind == "recall" and mark.target}
    failures = []
    if erased:
        _drop_notes(group)
        _unname_facts(group, erased)
    if erased or recalled:
        _scrub_runs(group, marks, erased, recalled)
        scrub_shards(journal, marks, erased, recalled)
        _scrub_roster(group, erased)
        failures = group.files.remove_hidden(marks)
        conversation.drop_all(group)
        Index(journal).drop()
        _render_again(group, erased, recalled)
    if erased:
        _drop_drafts(group)
        group.workspace.database.purge()
    if failures:
        raise StorageError(
            f"Everything else is deleted, but an upload is in use or protected: {failures[0]}.",
            "有群文件正被别的程序占用，还没删掉，之后会再试",
        )
    with group.store.writing() as transaction:
        transaction.save(MarkProgress(journal_id, "files", done + len(new)))


def _drop_notes(group: Group) -> None:
    """Of every run, since one may have begun between the tombstone's time and its writing."""
    with group.store.writing() as transaction:
        for packet in transaction.packets():
            if (cleaned := without_words(packet)) != packet:
                transaction.save_packet(structs.replace(cleaned, rendered=False))


def _unname_facts(group: Group, erased: Collection[str]) -> None:
    """Where others' facts and quotes spell out an erased member, leave a reference, which shows no name."""
    roster = group.journal.roster()
    with group.store.writing() as transaction:
        changes = transaction.changes("fact", [fact.number for fact in transaction.facts(ended=True)])
        for change in changes:
            text = roster.link_typed(change.text, erased)
            if text != change.text:
                transaction.amend(change, text=text)
                transaction.rebuild([change.fact])
            # A bare name may be an ordinary word, unless the fact shows that it meant the member.
            named = [user for user in MENTION.findall(text) if user in erased and user in roster.members]
            for evidence in change.evidence:
                quote = roster.link_typed(evidence.quote, erased)
                for user in named:
                    for name in sorted(roster.members[user].names, key=len, reverse=True):
                        quote = quote.replace(name, mention(user)) if not name.isdecimal() else quote
                if quote != evidence.quote:
                    transaction.set_quote(change, evidence.record, quote)


def _drop_drafts(group: Group) -> None:
    """What a crash left of a half-made rewrite. A member's upload may be named like a draft, and stays."""
    with group.journal.locked():
        for pattern in ("*.tmp", "journal/*.tmp", "runs/*/*.tmp", "files/uploads/*.tmp", "files/*/summary.md.tmp"):
            for draft in group.folder.glob(pattern):
                draft.unlink()


def _scrub_roster(group: Group, erased: Collection[str]) -> None:
    with group.journal.locked() as state:
        roster = group.journal.live_roster()
        group.journal.save_state(state)
        roster.erase(roster.members if EVERYONE in erased else erased)
        group.journal.save_roster()


def _scrub_runs(group: Group, marks: Marks, erased: dict[str, int], recalled: Collection[str]) -> None:
    with group.store.reading() as reader:
        packets = {packet.name: packet for packet in reader.packets()}
    aliases = {group.journal.roster().alias_of(user) for user in erased}
    for folder in group.folder.glob("runs/*"):
        packet = packets.get(folder.name)
        with group.journal.locked():
            if erased and not packet and folder.is_dir():
                shutil.rmtree(folder)  # Its group was erased, or its run died before it was noted.
            elif packet and (erased or any(record in recalled for row in packet.details.rows for record in row)):
                _drop_rows(group, packet, folders.recalled_rows(packet, marks), aliases)


def _drop_rows(group: Group, packet: PacketRun, numbers: set[int], aliases: Collection[str]) -> None:
    folder = folders.folder_of(group, packet.name)
    if (folder / folders.PACKET).exists():
        text, numbers = folders.without_rows((folder / folders.PACKET).read_text("utf-8"), numbers, aliases)
        replace_file(folder / folders.PACKET, text.encode())
    if (folder / folders.SOURCE_MAP).exists():
        sources = (folder / folders.SOURCE_MAP).read_bytes().splitlines(keepends=True)
        replace_file(
            folder / folders.SOURCE_MAP,
            b"".join(s for s in sources if msgspec.json.decode(s, type=Source).row not in numbers),
        )


def _render_again(group: Group, erased: dict[str, int], recalled: Collection[str]) -> None:
    """A diff shows its subject's other facts too, so every later one may hold the words."""
    with group.store.reading() as reader:
        citing = reader.citing("record", recalled)
        # By the order of their changes too, since a wrong clock gives a run a name that is out of order.
        later = reader.changes("id", range(citing[0].id, reader.run_status().last_change + 1)) if citing else []
        first = "" if erased else min((change.packet for change in later if change.packet), default=None)
        packets = [
            packet
            for packet in reader.packets()
            if first is not None and packet.name >= first and packet.status != "started"
        ]
    for packet in packets:
        if (folders.folder_of(group, packet.name) / folders.NOTE).exists():
            folders.render(group, packet.name)
    folders.render_pending(group)
