"""A packet's folder under `runs/`: what the model saw, and what came of it."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from pathlib import Path

import msgspec

from ..disk import replace_file
from ..journal.marks import EVERYONE, Marks
from ..journal.records import time_of
from ..journal.roster import Roster
from ..memory.facts import Change
from ..memory.profiles import diff_of, subject_name
from ..memory.runs import PacketRun
from ..packet.render import FILE_HEADING, source_map, stamp
from ..packet.rows import Packet
from ..text import inert
from ..workspace import Group

PACKET, SOURCE_MAP, DROPPED, DIFF, NOTE = "packet.txt", "source-map.jsonl", "dropped.json", "profile.diff", "note.md"
_ROW = re.compile(r"(\d+) \| (\S+) \| [^|]+ \| (\S+) \| ")
STATUS_NAMES = {"started": "进行中", "done": "完成", "failed": "失败", "interrupted": "中断", "undone": "已撤销"}
ORIGIN_NAMES = {"chat": "群里的命令", "nightly": "夜间任务", "cli": "命令行"}
OP_NAMES = {
    "add": "新增",
    "update": "更新",
    "confirm": "确认",
    "close": "完成",
    "remove": "移除",
    "expire": "过期",
    "forget": "删除",
}


def folder_of(group: Group, name: str) -> Path:
    return group.folder / "runs" / name


def fresh_name(group: Group, now: int) -> str:
    """Names sort in the order the packets were made."""
    base = stamp(now, group.settings.zone, "%Y%m%d-%H%M%S")
    with group.store.reading() as reader:
        taken = {packet.name for packet in reader.packets(started_at=now)}
    names = (f"{base}-{number:04d}" if number > 1 else base for number in count(1))
    return next(name for name in names if name not in taken and not folder_of(group, name).exists())


def write_packet(group: Group, name: str, packet: Packet) -> None:
    """The caller holds the journal's lock, so that an erasure sees these files or precedes them."""
    folder = folder_of(group, name)
    folder.mkdir(parents=True)
    dropped = defaultdict(list)
    for record, reason in (packet.tally.fates or {}).items():
        dropped[reason].append(record)
    replace_file(folder / SOURCE_MAP, b"".join(source_map(packet)))
    replace_file(folder / DROPPED, msgspec.json.encode(dropped))
    replace_file(folder / PACKET, packet.text.encode())


def recalled_rows(packet: PacketRun, marks: Marks) -> set[int]:
    """The rows that hold a recalled message, or one from before the whole group was erased."""
    wiped = marks.erased.get(EVERYONE, -1)
    return {
        number
        for number, records in enumerate(packet.details.rows, 1)
        if any(record in marks.recalled or time_of(record) <= wiped for record in records)
    }


def without_rows(text: str, numbers: Collection[int], aliases: Collection[str] = ()) -> tuple[str, set[int]]:
    """A packet's text without some rows, some speakers, and their files. Also returns the numbers that went."""
    head, heading, table = text.partition(FILE_HEADING)
    lines, gone, uploads = [], set(numbers), []
    for line in head.splitlines(keepends=True):
        if row := _ROW.match(line):
            number = int(row[1])
            gone.update([number] if row[3] in aliases else [])
            uploads += [number] if row[2] == "文件" else []
        if not row or number not in gone:
            lines.append(line)
    files = [line for line, number in zip(table.splitlines(keepends=True), uploads, strict=False) if number not in gone]
    return "".join([*lines, heading if files else "", *files]), gone


def render(group: Group, name: str) -> str:
    """Write the diff and the note from what the database holds. Returns the diff."""
    # The connection comes first: waiting for one must not hold up recording, or a writer that needs the journal.
    with group.store.reading() as reader, group.journal.locked():
        packets = reader.packets(name=name)
        if not packets:
            return ""
        roster, changes = group.journal.roster(), reader.changes("packet", [name])
        diff = diff_of(reader, changes, roster)
        folder = folder_of(group, name)
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(folder / DIFF, diff.encode())
        replace_file(folder / NOTE, _note(group, packets[0], changes, roster).encode())
    with group.store.writing() as ledger:
        if ledger.packets(name=name) == packets:
            ledger.save_packet(msgspec.structs.replace(packets[0], rendered=True))
    return diff


def render_pending(group: Group) -> None:
    with group.store.reading() as reader:
        pending = [packet.name for packet in reader.packets(rendered=False) if packet.status != "started"]
    for name in pending:
        render(group, name)


def _note(group: Group, packet: PacketRun, changes: list[Change], roster: Roster) -> str:
    details = packet.details
    lines = [
        f"# 整理记录 {packet.name}",
        "",
        f"- 结果：{STATUS_NAMES[packet.status]}" + (f"（{inert(packet.error)}）" if packet.error else ""),
        f"- 时间：{stamp(packet.started_at, group.settings.zone)}，用时 {packet.seconds:.1f} 秒，来自{ORIGIN_NAMES[packet.origin]}",
        f"- 模型：{inert(packet.model) or '无（内置规则）'}",
        f"- 用量：调用 {packet.calls} 次，输入 {packet.input_tokens} tokens，输出 {packet.output_tokens} tokens",
        f"- 消息：扫描 {packet.scanned} 条，保留 {packet.kept} 条",
        f"- 丢弃：{'；'.join(f'{reason}{count}' for reason, count in details.dropped.items()) or '无'}",
        f"- 改动：写入 {packet.applied} 条，拒绝 {len(details.refusals)} 条",
        *(f"- 注意：{warning}" for warning in details.warnings),
    ]
    if packet.status == "done" and not packet.applied and "证据不足" not in packet.note:
        lines += ["", "证据不足，画像没有变化。"]
    if packet.note:
        lines += ["", "## 模型的说明", "", f"> {inert(packet.note)}"]
    if changes:
        lines += ["", "## 写入的改动", ""]
    for change in changes:
        rows = ",".join(map(str, sorted({evidence.line for evidence in change.evidence})))
        lines.append(
            f"- {OP_NAMES[change.op]} #{change.fact}，{inert(subject_name(change.subject, roster))}，依据第 {rows} 行"
        )
    if details.refusals:
        lines += ["", "## 被拒绝的改动", ""]
    for refusal in details.refusals:
        about = [
            OP_NAMES.get(refusal.op, ""),
            refusal.subject and inert(subject_name(refusal.subject, roster)),
            refusal.text and f"「{inert(refusal.text)}」",
            f"引用第 {','.join(map(str, refusal.lines))} 行" if refusal.lines else "",
        ]
        lines.append(
            f"- {refusal.reason}（{refusal.guard}）" + ("：" if any(about) else "") + "，".join(filter(None, about))
        )
    return "\n".join(lines) + "\n"
