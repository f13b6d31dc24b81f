"""The user message of a dream: the packet, and the little else that the model may see, within a fixed budget."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from ..journal.records import Record
from ..language.masking import Masker
from ..language.text import Masked, clip, terms, tokens
from ..llm.dialects import Question
from ..memory.facts import GROUP, Fact
from ..memory.profiles import by_subject
from ..memory.view import for_model
from ..packet.rows import Packet, PacketRow, Snapshot
from .prompt import SYSTEM, UPDATE_PROFILES, Proposed
from .shown_facts import size_of, within
from .verdicts import standing_line, whose

PROFILE_TOKENS = 3000
HINT_TOKENS = 400
_GROUP_IN_BOTH_CALLS, _LEAST_FOR_GROUP = 7000, 700
_SETTING_TOKENS = 400
"""More than the longest setting takes, unless masking makes it much longer."""


def question(packet_text: Masked, max_tokens: int, background: str = "") -> Question[Proposed]:
    return Question(SYSTEM, Masked(f"{background}# 证据包\n{packet_text}"), UPDATE_PROFILES, max_tokens)


def group_settings(snapshot: Snapshot, masker: Masker, *, with_focus: bool) -> Masked:
    """The second opinion is not shown the focus, which must not sway it. Empty when nothing is set."""
    texts = {"关注": snapshot.focus.written if with_focus else "", "不记": snapshot.never.written}
    lines = [f"{name}：「{clip(masker.mask(text), _SETTING_TOKENS)}」\n" for name, text in texts.items() if text]
    return Masked("".join(["# 本群设置\n", *lines, "\n"]) if lines else "")


def background(
    packet: Packet,
    facts: Sequence[Fact],
    files: Sequence[str],
    errors: Sequence[Record],
    masker: Masker,
    now: datetime,
    snapshot: Snapshot,
) -> tuple[Masked, list[Fact]]:
    """Also returns the facts that had room. `files` are lines of the file index, and `errors` the new error records."""
    speakers = {GROUP, *(row.user for row in packet.rows)}
    relevant = [fact for fact in facts if fact.subject in speakers]
    settings = group_settings(snapshot, masker, with_focus=True)
    line = partial(_line, masker=masker, now=now)
    # The second opinion is shown all of the group's facts, so a long list of them is cut short here.
    repeated = size_of((fact for fact in relevant if fact.subject == GROUP), partial(standing_line, masker=masker))
    group_room = max(_GROUP_IN_BOTH_CALLS - repeated, _LEAST_FOR_GROUP)
    shown = within(relevant, line, terms_said(packet.rows), PROFILE_TOKENS - tokens(settings), group_room)
    lines = ["# 现有记忆"]
    for subject, own in by_subject(shown).items():
        lines += [f"## {whose(subject, masker)}", *map(line, own)]
    if not shown:
        lines.append("（无）")
    lines += ["", "# 文件索引", clip("\n".join(map(masker.mask, files)), HINT_TOKENS * 0.55) or "（无）"]
    lines += ["", "# 运行提示", f"今天是 {now.date()}。"]
    if len(shown) < len(relevant):
        lines.append(f"另有{len(relevant) - len(shown)}条关系较远的记忆没有列出。")
    # Only the kind of error: its message may quote anything.
    for cause, count in Counter(record.error.partition(":")[0] for record in errors).most_common(3):
        lines.append(f"这段时间机器人出错{count}次：{clip(masker.mask(cause), 24)}")
    return Masked(settings + "\n".join(lines) + "\n\n"), shown


def terms_said(rows: Iterable[PacketRow]) -> dict[str, set[str]]:
    """By subject. Anyone's words may be about the group."""
    said: dict[str, set[str]] = {}
    for row in rows:
        for subject in (GROUP, row.user):
            said.setdefault(subject, set()).update(terms(row.text))
    return said


def _line(fact: Fact, masker: Masker, now: datetime) -> str:
    notes = [
        "已逾期" if fact.is_overdue(now) else "",
        f"{datetime.fromtimestamp(fact.said_at, now.tzinfo):%Y-%m}说",
        "解法" if fact.is_solution else "",
        f"{masker.alias(fact.author)}说的" if fact.subject == GROUP else "",
        "管理员" if fact.subject == GROUP and fact.by_admin else "",
        {"person": "人工", "builtin": "未确认"}.get(fact.source, ""),
    ]
    due = f"{fact.due} {fact.due_time}".strip()
    return f"#{fact.number} {fact.kind} {for_model(masker.mask(fact.text), due, fact.until, *notes)}"
