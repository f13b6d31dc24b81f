"""The packet's fixed layout, and the source map that never leaves the machine."""

import math
from collections.abc import Iterator, Sequence

import msgspec

from ..journal.window import Window
from ..language.masking import Masker
from ..language.text import Masked, clip, size_text, stamp
from .rows import Drop, Packet, PacketRow, Snapshot, Tally

_ALWAYS_SHOWN: tuple[Drop, ...] = ("空命令", "噪声", "重复", "过短", "机器人", "撤回", "低分")
FIELDS = "字段顺序：序号 | 类别 | 时间 | 用户 | 内容 | 原因\n"
FILE_HEADING = "\n文件字段：文件名 | 相对路径 | 大小 | 解析器 | 摘要路径 | 文本预览 | 关联聊天\n"
_PREVIEW_TOKENS = 45
_NAME_TOKENS = 30
_RELATED_SECONDS = 300
_RELATED_ROWS = 4


def row_line(number: int, category: str, time: str, alias: str, text: Masked, reason: str) -> Masked:
    return Masked(f"{number} | {category} | {time} | {alias} | {text} | {reason}\n")


class Renderer:
    def __init__(self, snapshot: Snapshot, masker: Masker, window: Window | None, damaged: int) -> None:
        self._snapshot = snapshot
        self._masker = masker
        self._window = window
        self._damaged = damaged

    def packet(self, rows: Sequence[PacketRow], tally: Tally) -> Masked:
        uploads = [row for row in rows if row.parts[0].record.file]
        body = "".join(map(self.row, rows))
        table = FILE_HEADING + "".join(self.file_row(row, rows) for row in uploads) if uploads else ""
        return Masked(self._header(rows, tally, len(uploads)) + ("\n" if rows else "") + body + table)

    def row(self, row: PacketRow) -> str:
        time = stamp(row.parts[0].record.time, self._snapshot.zone, "%m-%d %H:%M")
        return row_line(row.number, row.category, time, self._masker.alias(row.user), row.text, row.reason)

    def file_name(self, name: str) -> str:
        return clip(self._masker.mask(name), _NAME_TOKENS) or "未命名文件"

    def file_row(self, row: PacketRow, rows: Sequence[PacketRow]) -> str:
        record = row.parts[0].record
        assert record.file
        note = self._snapshot.note_on(record)
        folder, _, name = note.path.rpartition("/")
        nearest = sorted(rows, key=lambda other: abs(other.parts[0].record.time - record.time))[:_RELATED_ROWS]
        related = {
            row.number,
            *(o.number for o in nearest if abs(o.parts[0].record.time - record.time) <= _RELATED_SECONDS),
        }
        related.update(o.number for o in rows if record.message_id and o.parts[0].record.reply_to == record.message_id)
        size = note.size or record.file.size
        fields = (
            self.file_name(record.file.name or note.name),
            f"{folder}/{self.file_name(name)}" if name else "",
            size_text(size) if size else "",
            note.parser,
            note.summary_path,
            clip(self._masker.mask(note.preview), _PREVIEW_TOKENS),
            ",".join(map(str, sorted(related))),
        )
        return " | ".join(field or "-" for field in fields) + "\n"

    def _header(self, rows: Sequence[PacketRow], tally: Tally, files: int) -> str:
        drops = {**dict.fromkeys(_ALWAYS_SHOWN, 0), **+tally.dropped}
        damage = f"；损坏{self._damaged}行" if self._damaged else ""
        return (
            f"{FIELDS}窗口：{self._span(tally)}；扫描{tally.scanned}条；保留{len(rows)}条；文件{files}个{damage}\n"
            f"丢弃：{'；'.join(f'{reason}{count}' for reason, count in drops.items())}\n"
            f"管理员：{self._admins(rows)}\n"
        )

    def _admins(self, rows: Sequence[PacketRow]) -> str:
        records = [part.record for row in rows for part in row.parts]
        admins = dict.fromkeys(self._masker.alias(record.user) for record in records if record.by_admin)
        with_role = {record.user for record in records if record.role}
        are_known = with_role and all(row.user in with_role for row in rows)
        return "、".join(admins) or ("无" if are_known else "未知")

    def _span(self, tally: Tally) -> str:
        since, until = tally.first, tally.last
        if self._window:
            since, until = self._window.span(since, until)
        if not until:
            return "0小时（没有消息）"
        zone = self._snapshot.zone
        return f"{max(math.ceil((until - since) / 3600), 1)}小时（{stamp(since, zone)} 至 {stamp(until, zone)}）"


class RowSource(msgspec.Struct):
    """One line of the source map."""

    row: int
    user: str
    records: list[str]


def source_map(packet: Packet) -> Iterator[bytes]:
    for row in packet.rows:
        yield msgspec.json.encode(RowSource(row.number, row.user, [part.record.id for part in row.parts])) + b"\n"
