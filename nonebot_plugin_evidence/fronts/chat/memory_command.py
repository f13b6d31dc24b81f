"""The `/memory` actions that show something: profiles, sources, files, search, held messages and the help."""

from collections.abc import Sequence
from datetime import datetime

from ...errors import InputError
from ...files.passage_store import summary_of
from ...files.upload_store import STATUS_NAMES, UploadEntry
from ...language.masking import plain
from ...language.subjects import Forbidden
from ...language.text import clip, letters, size_text
from ...memory.facts import GROUP, SOURCE_NOTE, Fact
from ...memory.sections import GENERAL_HEADINGS, needs_headings, sections_of
from ...memory.view import STATE_NAMES, FactView, author_name, spoken_moment, topic_name
from ...search.retrieval import Retrieval
from ...service import edits, held, reading
from ...service.reading import solutions
from ...service.upkeep import erasure
from .arguments import ALL, ITEMS, NUMBERS, PAGE, Arguments, text
from .choosing import facts
from .listings import IN_A_FORWARD, IN_PARTS, PAGE_LINES, for_each, joined, paged, result_lines, unread_note
from .request import Request
from .table import Action, manual

TO_BE_RECORDED = "想恢复记录，请发送：\n§memory remember me"
_EXAMPLES = {
    "组会是什么时候": "§ask 组会是什么时候",
    "今天群里聊了什么": "§recap 今天",
    "记住我不吃香菜": "§memory add 我不吃香菜",
    "明早8点提醒我交作业": "§memory remind 明早8点 交作业",
    "把香菜那条删了": "§memory forget 香菜",
}
_QUOTES = 3
_DIGITS = 3
"""Up to so many digits are a file's number, and never a part of its name."""
_HELD_TOKENS, _SUMMARY_TOKENS = 60, 200
_READ = ("extracted", "listed")


@Action("memory", "", "", PAGE)
@Action("memory mine", "我的 我 me my list 列表 查看", "关于我的全部记忆", PAGE, advice="关于我的记忆")
def profile(request: Request, given: Arguments) -> str:
    group, member = request.group, given.member or request.person.id
    known = reading.profile(group, request.person, member)
    if not given.member and erasure.has_opted_out(group, member):
        return request.with_prefix(f"【记忆】按你的要求，没有记录你。{TO_BE_RECORDED}")
    has_private = not given.member and bool(reading.private_ones(group, request.person))
    # In a busy group, a reply must say whose memory it shows.
    listing = _profile(request, request.view.roster.name_of(member), " @成员" * bool(given.member), given.page, known)
    return listing + request.with_prefix("\n私聊里记的不在群里显示，私聊我发 §memory 查看。") * has_private


@Action("memory group", "本群 群 群规 rules", "群规和群的记忆", PAGE, advice="群规")
def group_profile(request: Request, given: Arguments) -> str:
    return _profile(request, "本群", " group", given.page, reading.profile(request.group, request.person, GROUP))


@Action("memory faq", "常见问题", "列出常见问题", PAGE, advice="常见问题")
def faq(request: Request, given: Arguments) -> str:
    view, solved = request.view, solutions(request.group, request.audience)
    rows = [("", f"#{fact.number} {view.text(fact)}（出现过 {times} 次）") for fact, times in solved]
    none = "还没有。\n群里的问题有了确认有效的解法，整理之后就会列在这里。"
    return paged("常见问题", rows, given.page, request.with_prefix("§memory faq"), none, "§memory why")


@Action("memory why", "来源 为什么", "一条记忆或回答的出处", ITEMS, among=facts(), otherwise=("ask",), advice="问出处")
def why(request: Request, given: Arguments) -> str:
    view = request.view

    def sources(number: int) -> str:
        fact, evidence = edits.explain(request.group, request.person, number, request.now)
        lines = [
            "【记忆·来源】" + f"（{STATE_NAMES[fact.state]}）" * (fact.state != "current"),
            view.line(fact, named=True),
        ]
        for words in evidence[-_QUOTES:]:
            verb = "手动记下" if not words.line else "发" if SOURCE_NOTE.search(fact.text) else "说"
            lines.append(f"{spoken_moment(words.said_at, view.now)}，{author_name(words.member, view.roster)}{verb}：")
            lines.append(f"「{view.roster.as_said(words.quote)}」")
        earlier = f"更早还有 {len(evidence) - _QUOTES} 条原话。" * (len(evidence) > _QUOTES)
        return joined(*lines, earlier if evidence else "原话已经应本人的要求隐藏了。")

    return "\n\n".join(for_each(given.numbers, sources))


@Action("memory search", "搜索 搜 查找 查询 find", "搜索聊天原文", text("词"), advice=None)
def search(request: Request, given: Arguments) -> str:
    if not given.text:
        raise InputError("No query.", "要搜什么？请把关键词写在后面")
    retrieval = Retrieval(request.group, request.now, request.audience.searching())
    hits = retrieval.briefly(given.text)
    return joined("【记忆·搜索】", *(result_lines(retrieval, hits) + unread_note(retrieval) or ["没有找到。"]))


@Action("memory files", "文件 群文件", "列出群文件", text("")._replace(fields=""), advice="列文件")
def files(request: Request, given: Arguments) -> str:
    if given.text and not given.text.isdecimal():
        return file(request, given)
    rows = [("", _file_line(request, *upload)) for upload in _uploads(request)]
    page, command = PAGE.read(given.text).page, request.with_prefix("§memory files")
    hint = request.with_prefix("\n看摘要：§memory file 编号或名字") * bool(rows)
    return paged("文件", rows, page, command, item="§memory file") + hint


@Action("memory file", "摘要", "一个文件的摘要", text("名字或编号"), advice="文件摘要")
def file(request: Request, given: Arguments) -> str:
    if not (wanted := given.text):
        return files(request, given)
    uploads, name = _uploads(request), letters(wanted) or wanted
    is_number = name.isdecimal() and len(name) <= _DIGITS
    found = (
        [(number, entry) for number, entry in uploads if wanted.lstrip("#") == str(number)]
        or [(number, entry) for number, entry in uploads if name == letters(entry.name)][:1]
        or [(number, entry) for number, entry in uploads if name in letters(entry.name) and not is_number]
    )
    if not found:
        raise InputError("No such upload.", "没有这个文件。§memory files 可以列出全部")
    if len({entry.name for _, entry in found}) > 1:
        lines = [_file_line(request, *upload) for upload in found[:PAGE_LINES]]
        hint = request.with_prefix(f"请用编号选一个，比如 §memory file {found[0][0]}")
        return joined(f"【记忆·文件】有 {len(found)} 个文件的名字相符：", *lines, hint)
    number, entry = found[0]
    summary, roster = summary_of(request.group.files, entry), request.view.roster
    parts = zip(("摘要", "提纲", "开头"), summary, strict=True)
    lines = [f"{title}：{clip(roster.with_names(part), _SUMMARY_TOKENS)}" for title, part in parts if part]
    why_none = "开头是私密的内容" if entry.status in _READ else STATUS_NAMES[entry.status]
    return joined("【记忆·文件】", _file_line(request, number, entry), *(lines or [f"没有摘要：{why_none}。"]))


@Action("memory held", "私密 私密消息", "被当成私事的消息", PAGE, advice=None)
def held_messages(request: Request, given: Arguments) -> str:
    view, rows = request.view, []
    for one in held.held_messages(request.group, request.person):
        line = f"{one.number}. {spoken_moment(one.record.time, view.now)}「{clip(view.roster.as_said(one.words), _HELD_TOKENS)}」"
        rows.append(("", line + "（说到了别人的私事）" * one.is_anothers))
    none = "还没有。\n像是私事的消息不会被记住，别人也搜不到。有这样的消息，会列在这里。"
    hint = "\n这些消息像是私事，所以不会被记住，别人也搜不到。判断错了的话，发 §memory release 编号" * bool(rows)
    return paged("私密消息", rows, given.page, request.with_prefix("§memory held"), none) + request.with_prefix(hint)


@Action("memory release", "公开", "公开被当成私事的消息", NUMBERS, "wide", advice=None)
def release(request: Request, given: Arguments) -> str:
    def one(number: int) -> str:
        others = held.release_own(request.group, request.person, number, request.now)
        along = f"，连同因为它才隐藏的 {others} 条" * bool(others)
        return f"第 {number} 条已公开{along}。群里的人可以搜到，下次整理也会读到。"

    held.check_alone(request.person)
    return "【记忆】" + joined(*for_each(given.numbers, one))


@Action("memory switch", "切换 换群 切换群 选群", "私聊时换群", text("")._replace(fields=""), advice=None)
def switch(request: Request, _given: Arguments) -> str:
    """A private chat takes this command before it comes here."""
    in_private = request.with_prefix("换群请发 §memory switch")
    return in_private if request.person.is_alone else "换群是私聊时用的。在群里，看的就是本群的记忆。"


@Action("memory help", "帮助 用法 说明 菜单", "怎么用", advice="问用法")
def show_help(request: Request, _given: Arguments) -> str:
    for_admins = "，整理和设置：§dream help" * request.person.is_admin
    return request.with_prefix(f"【记忆·用法】{examples(bool(request.service.settings.plain_talk))}{for_admins}")


@Action("memory help all", "帮助 全部", "", pattern=f"{ALL}|2|更多|more")
def show_manual(request: Request, _given: Arguments) -> str:
    listed = manual("ask", "recap", "memory", for_admins=request.person.is_admin)
    return request.with_prefix(f"【记忆·全部命令】编号也可以换成那条里的词，私聊我发也行。\n{listed}")


def examples(in_plain_talk: bool) -> str:
    lead = "我记着群里说过的事。" + ("@我或者私聊我，直接说就行：" if in_plain_talk else "比如这样用：")
    return joined(lead, *(_EXAMPLES if in_plain_talk else _EXAMPLES.values()), "全部命令：§memory help all")


def profile_rows(view: FactView, known: Sequence[Fact]) -> list[tuple[str, str]]:
    """One subject's facts. A line has a tag where no heading says what it is about."""
    sections = sections_of(known)
    is_headed = needs_headings(sections)

    def tag(heading: str, fact: Fact) -> str:
        if is_headed:
            return fact.topic if heading in GENERAL_HEADINGS else ""
        return heading if fact.is_solution else fact.topic or fact.kind

    return [
        (topic_name(heading, view.roster) * is_headed, view.line(fact, tag=tag(heading, fact)))
        for heading, listed in sections
        for fact in listed
    ]


def _profile(request: Request, title: str, word: str, page: int, known: list[Fact]) -> str:
    none = request.with_prefix("还没有。\n聊天整理过后才会出现在这里。用法见 §memory help")
    rows, size = profile_rows(request.view, known), IN_PARTS if request.person.is_alone else IN_A_FORWARD
    return paged(title, rows, page, request.with_prefix(f"§memory{word}"), none, "§memory why", size)


def _uploads(request: Request) -> list[tuple[int, UploadEntry]]:
    """Newest first, and numbered from the oldest, so that a new upload changes no number."""
    never, entries = Forbidden(request.group.own_settings().never), list(request.group.files.entries(request.audience))
    numbered = zip(range(len(entries), 0, -1), entries, strict=True)
    return [(n, entry) for n, entry in numbered if request.audience.sees_words(f"{entry.name} {entry.preview}", never)]


def _file_line(request: Request, number: int, entry: UploadEntry) -> str:
    """A file that was read needs no word on its state."""
    day = datetime.fromtimestamp(entry.time, request.group.settings.zone)
    notes = [request.view.roster.name_of(entry.user), f"{day.month}月{day.day}日", size_text(entry.size)]
    notes += [] if entry.status in _READ else [STATUS_NAMES[entry.status]]
    return f"#{number} {clip(plain(entry.name), 24) or '未命名文件'}（{'，'.join(notes)}）"
