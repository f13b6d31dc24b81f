"""`/memory`: members see and change their own facts, admins any in their group."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from datetime import datetime

from ..errors import InputError
from ..files.upload_store import UploadEntry
from ..language.subjects import Forbidden
from ..language.text import letters
from ..memory.facts import GROUP, Fact
from ..memory.spoken import spoken_text
from ..service import reading
from ..service.faq import solutions
from ..service.search import search_briefly
from ..upkeep import erasure
from . import memory_agenda, memory_edits, memory_held, own_reminders, undoing, usage
from . import memory_reports as reports
from .arguments import addressee
from .group_choice import FORGET_ME
from .near_misses import suggestion
from .request import Request

_HINT = "\n聊天整理过后才会出现在这里。用法见 §memory help"
_DIGITS = 3
"""Up to so many digits are a file's number, and never a part of its name."""
_IN_PRIVATE = "\n私聊里记的不在群里显示，私聊我发 §memory 查看。"
_WHAT_STAYS = "别人说到你的话、别人发的文件和截图，还有机器人主人的备份，都会留着。旧转发里认不出是你说的话也会留着。"
_WAY_BACK = "想恢复记录，请发送：\n§memory remember me"


async def serve(request: Request) -> None:
    word, rest = request.split_action([*_ACTIONS, "mine"])
    if not word and re.fullmatch(r"#\d+", rest):
        word = "why"
    action = _ACTIONS.get(word) or (_profile if word or not rest or rest.isdecimal() or rest.startswith("⟦") else None)
    await request.say(await action(request, rest) if action else request.with_prefix(suggestion("memory", rest)))


async def _help(request: Request, _rest: str) -> str:
    return request.with_prefix(usage.MEMORY + f"\n{usage.MEMORY_FOR_ADMINS}" * request.person.is_admin)


def _number(written: str, default: int | None = None) -> int:
    if not written and default:
        return default
    if not re.fullmatch(r"#?\d{1,9}", written):
        raise InputError("Not a number.", "后面要跟一个编号或页码，比如 3")
    return int(written.lstrip("#"))


async def _listing(request: Request, title: str, command: str, page: str, facts: list[Fact]) -> str:
    rows = await asyncio.to_thread(reports.profile_rows, request.group, facts, request.now)
    command, hint = request.with_prefix(f"§memory{command}"), request.with_prefix(_HINT)
    size = reports.IN_PARTS if request.person.is_alone else reports.FOLDED
    return reports.paged(title, rows, _number(page, 1), command, hint, size=size)


async def _profile(request: Request, rest: str) -> str:
    member, page = addressee(rest)
    facts = await asyncio.to_thread(reading.profile, request.group, request.person, member or request.person.id)
    roster = await asyncio.to_thread(request.group.journal.roster)
    # In a busy group, a reply must say whose memory it shows.
    title, command = roster.name_of(member or request.person.id), " @成员" if member else ""
    if not member and await asyncio.to_thread(erasure.has_opted_out, request.group, request.person.id):
        return request.with_prefix(f"【记忆】按你的要求，没有记录你。{_WAY_BACK}")
    private = [] if member else await asyncio.to_thread(reading.private_ones, request.group, request.person)
    return await _listing(request, title, command, page, facts) + request.with_prefix(_IN_PRIVATE) * bool(private)


async def _switch(request: Request, _rest: str) -> str:
    return "换群是私聊时用的。在群里，看的就是本群的记忆。"


async def _group(request: Request, page: str) -> str:
    facts = await asyncio.to_thread(reading.profile, request.group, request.person, GROUP)
    return await _listing(request, "本群", " group", page, facts)


async def _faq(request: Request, page: str) -> str:
    def rows() -> list[tuple[str, str]]:
        roster, now = request.group.journal.roster(), datetime.fromtimestamp(request.now, request.group.settings.zone)
        return [
            ("", f"#{fact.number} {spoken_text(fact, roster, now)}（出现过 {times} 次）")
            for fact, times in solutions(request.group, request.audience)
        ]

    hint = "\n群里的问题有了确认有效的解法，整理之后就会列在这里。"
    command = request.with_prefix("§memory faq")
    return reports.paged("常见问题", await asyncio.to_thread(rows), _number(page, 1), command, hint)


def _uploads(request: Request) -> list[tuple[int, UploadEntry]]:
    """Newest first, and numbered from the oldest, so that a new upload changes no number."""
    never = Forbidden(request.group.own_settings().never)
    numbered = enumerate(reversed(list(request.group.files.entries(request.audience))), 1)
    return [(n, entry) for n, entry in numbered if request.audience.sees_words(f"{entry.name} {entry.preview}", never)][
        ::-1
    ]


async def _files(request: Request, page: str) -> str:
    if page and not page.isdecimal():
        return await _file(request, page)

    def lines() -> list[str]:
        roster = request.group.journal.roster()
        return [reports.file_line(request.group, number, entry, roster) for number, entry in _uploads(request)]

    found = [("", line) for line in await asyncio.to_thread(lines)]
    listing = reports.paged("文件", found, _number(page, 1), request.with_prefix("§memory files"), item="§memory file")
    return listing + request.with_prefix("\n看摘要：§memory file 编号或名字") * bool(found)


async def _file(request: Request, wanted: str) -> str:
    if not wanted:
        return await _files(request, "")

    def report() -> str:
        uploads, name = _uploads(request), letters(wanted) or wanted
        is_number = name.isdecimal() and len(name) <= _DIGITS
        found = (
            [(number, entry) for number, entry in uploads if wanted.lstrip("#") == str(number)]
            or [(number, entry) for number, entry in uploads if name == letters(entry.name)][:1]
            or [(number, entry) for number, entry in uploads if name in letters(entry.name) and not is_number]
        )
        if not found:
            raise InputError("No such upload.", request.with_prefix("没有这个文件。§memory files 可以列出全部"))
        if len({entry.name for _, entry in found}) == 1:
            return reports.file_report(request.group, *found[0])
        roster = request.group.journal.roster()
        lines = [reports.file_line(request.group, *upload, roster) for upload in found[: reports.PAGE_LINES]]
        hint = request.with_prefix(f"请用编号选一个，比如 §memory file {found[0][0]}")
        return "\n".join([f"【记忆·文件】有 {len(found)} 个文件的名字相符：", *lines, hint])

    return await asyncio.to_thread(report)


async def _search(request: Request, query: str) -> str:
    if not query:
        raise InputError("No query.", "要搜什么？请把关键词写在后面")

    def lines() -> list[str]:
        hits, retrieval = search_briefly(request.group, request.audience, query, request.now)
        return reports.result_lines(retrieval, hits) + reports.unread_note(retrieval)

    return "\n".join(["【记忆·搜索】", *(await asyncio.to_thread(lines) or ["没有找到。"])])


async def _forget(request: Request, rest: str) -> str:
    if found := FORGET_ME.fullmatch(rest):
        return await _forget_me(request, confirmed=bool(found[1]))
    return await memory_edits.forget(request, rest)


async def _forget_me(request: Request, confirmed: bool) -> str:
    if not await request.service.forget_member(request.group, request.person.id, request.now, confirmed=confirmed):
        return request.with_prefix(
            "【记忆】这会永久删除你在本群的全部消息、文件和记忆，之后也不再记录你，无法恢复。\n"
            f"{_WHAT_STAYS}\n确定的话，请在 5 分钟内发送：\n§memory forget me confirm"
        )
    return request.with_prefix(f"【记忆】已经全部删除，以后也不再记录你。{_WAY_BACK}\n{_WHAT_STAYS}")


async def _remember(request: Request, rest: str) -> str:
    if rest.lower() not in ("me", "我"):
        return await memory_edits.remember(request, rest)
    was_out = await asyncio.to_thread(erasure.opt_in, request.group, request.person.id, request.said_at)
    return "【记忆】好的，从现在起重新记录你的消息。" if was_out else "【记忆】你的消息一直在记录。"


_ACTIONS: dict[str, Callable[[Request, str], Awaitable[str]]] = {
    "help": _help,
    "switch": _switch,
    "group": _group,
    "remind": own_reminders.serve,
    "todo": memory_agenda.todo,
    "faq": _faq,
    "files": _files,
    "file": _file,
    "search": _search,
    "why": memory_edits.why,
    "add": memory_edits.add,
    "done": memory_agenda.done,
    "edit": memory_edits.edit,
    "undo": undoing.undo_in_memory,
    "redo": undoing.redo_in_memory,
    "held": memory_held.listing,
    "release": memory_held.release,
    "who": memory_agenda.who,
    "forget": _forget,
    "remember": _remember,
}
