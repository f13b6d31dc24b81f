"""A packet's `note.md`, and the words for how a run went."""

from zoneinfo import ZoneInfo

from ..journal.roster import Roster
from ..language.costs import estimate_note, money_text
from ..language.text import inert, stamp
from ..memory.facts import Change
from ..memory.runs import PacketRun, Refusal
from ..memory.view import subject_name

STATUS_NAMES = {"started": "进行中", "done": "完成", "failed": "失败", "interrupted": "中断", "undone": "已撤销"}
ORIGIN_NAMES = {
    "chat": "群里的命令",
    "nightly": "夜间任务",
    "early": "为及时提醒而提前整理",
    "cli": "命令行",
    "console": "控制台",
    "review": "画像复查",
}
OP_NAMES = {
    "add": "新增",
    "update": "更新",
    "confirm": "确认",
    "recur": "又被问到",
    "refile": "归类",
    "absorb": "并入重复的",
    "close": "完成",
    "remove": "移除",
    "merge": "合并",
    "expire": "过期",
    "forget": "删除",
}


def note_of(packet: PacketRun, changes: list[Change], roster: Roster, zone: ZoneInfo) -> str:
    details = packet.details
    lines = [
        f"# 整理记录 {packet.name}",
        "",
        f"- 结果：{STATUS_NAMES[packet.status]}" + (f"（{inert(packet.error)}）" if packet.error else ""),
        f"- 时间：{stamp(packet.started_at, zone)}，用时 {packet.seconds:.1f} 秒，来自{ORIGIN_NAMES[packet.origin]}",
        f"- 模型：{inert(packet.model) or '无（内置规则）'}",
        f"- 用量：调用 {packet.calls} 次，输入 {packet.input_tokens} tokens，输出 {packet.output_tokens} tokens"
        + estimate_note(packet.usage),
        *(
            [f"- 费用：{money_text(packet.usage)}，输入中 {packet.cached_tokens} tokens 命中缓存"]
            if packet.priced_tokens
            else []
        ),
        *_what_was_read(packet, roster),
        f"- 改动：写入 {packet.applied} 条，拒绝 {len(details.refusals)} 条",
        *(f"- 注意：{warning}" for warning in details.warnings),
    ]
    if details.subject:
        lines += ["", "画像没有变化。"] if packet.status == "done" and not packet.applied else []
    elif not packet.applied and any(refusal.guard == "undone" for refusal in details.refusals):
        lines += ["", "这些消息带来的改动撤销或删除过，画像没有变化。"]
    elif packet.status == "done" and not packet.applied and "证据不足" not in packet.note:
        lines += ["", "证据不足，画像没有变化。"]
    if packet.note:
        lines += ["", "## 模型的说明", "", f"> {inert(packet.note)}"]
    if changes:
        lines += ["", "## 写入的改动", "", *(_change_line(change, packet, roster) for change in changes)]
    if details.refusals:
        lines += ["", "## 被拒绝的改动", "", *(_refusal_line(refusal, roster) for refusal in details.refusals)]
    return "\n".join(lines) + "\n"


def _what_was_read(packet: PacketRun, roster: Roster) -> list[str]:
    details = packet.details
    if details.subject:
        return [f"- 复查：{inert(subject_name(details.subject, roster))}的 {details.reviewed} 条记忆"]
    dropped = "；".join(f"{reason}{count}" for reason, count in details.dropped.items())
    return [f"- 消息：扫描 {packet.scanned} 条，保留 {packet.kept} 条", f"- 丢弃：{dropped or '无'}"]


def _change_line(change: Change, packet: PacketRun, roster: Roster) -> str:
    line = f"- {OP_NAMES[change.op]} #{change.fact}，{inert(subject_name(change.subject, roster))}"
    rows = ",".join(map(str, sorted({evidence.line for evidence in change.evidence})))
    return line if packet.details.subject else f"{line}，依据第 {rows} 行"


def _refusal_line(refusal: Refusal, roster: Roster) -> str:
    parts = [
        OP_NAMES.get(refusal.op, ""),
        refusal.subject and inert(subject_name(refusal.subject, roster)),
        refusal.text and f"「{inert(refusal.text)}」",
        f"引用第 {','.join(map(str, refusal.lines))} 行" if refusal.lines else "",
        inert(refusal.why),
    ]
    about = "，".join(filter(None, parts))
    return f"- {refusal.reason}（{refusal.guard}）" + (f"：{about}" if about else "")
