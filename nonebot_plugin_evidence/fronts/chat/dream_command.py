"""`/dream`: run it, and see how it goes. For a group's owner and admins, and for superusers."""

import re
from collections.abc import Sequence

from ...dream.notes import OP_NAMES, STATUS_NAMES
from ...dream.run import Preview, Report, members_messages, preview
from ...errors import EvidenceError, InputError
from ...journal.audience import THE_OPERATOR
from ...journal.state import pause_for_chat
from ...journal.window import Window
from ...language.costs import cost_text, estimate_note, money_text, yuan
from ...language.text import stamp
from ...memory.facts import GROUP, MINOR_OPS, Fact
from ...memory.runs import PacketRun, Refusal, by_run
from ...memory.workspace import PRIVATE, Group
from ...outbox.card import image_of
from ...outbox.contents import News, news_of, run_card
from ...service.agenda import count_ticks
from ...service.group_settings import token_ceiling
from ...service.ops.health import health_of
from ...service.status import recent_packets, spending_of
from ...settings import MAX_WINDOW_HOURS
from ...system.threads import in_thread
from .arguments import Arguments, text
from .listings import joined
from .request import Request
from .table import Action, manual

_HOURS = text("[小时数]", is_as_typed=False)._replace(fields="")
_RUNS_SHOWN = 6
_IMPORTS = "还有导入的历史记录没学过，请机器人的主人运行 evidence dream --all。"


@Action("dream", "", "把新消息整理成记忆", _HOURS, "changes", advice="整理记忆")
async def run(request: Request, given: Arguments) -> str:
    running = request.service.start_dream(request.group, request.now, _window(given.text, request.now))
    await request.say("收到，开始整理……")
    whole, notes, image = await in_thread(_worded, request, await running)
    trouble = _recording_trouble(request)
    return "" if image and await request.show(image, notes + trouble) else whole + trouble


@Action("dream preview", "预览", "先看条数和花费", _HOURS, advice=None)
def show_preview(request: Request, given: Arguments) -> str:
    return preview_report(request, preview(request.group, request.now, _window(given.text, request.now)))


@Action("dream status", "状态", "运行状态和用量", advice="运行状态")
def status(request: Request, _given: Arguments) -> str:
    report = joined(status_report(request.group, request.now), *money_lines(request))
    return request.with_prefix(report) + _recording_trouble(request)


@Action("dream log", "日志 记录", "最近几次整理", advice=None)
def log(request: Request, _given: Arguments) -> str:
    return request.with_prefix(log_report(request.group, may_see_money(request)))


@Action("dream help", "帮助 用法 说明 菜单", "")
def show_help(request: Request, _given: Arguments) -> str:
    return request.with_prefix(f"【记忆整理·用法】\n{manual('dream')}")


def _window(hours: str, now: int) -> Window | None:
    if not hours:
        return None
    found = re.fullmatch(r"(\d{1,7})\s*(?:h|小时)?", hours, re.IGNORECASE)
    if not found or not 1 <= int(found[1]) <= MAX_WINDOW_HOURS:
        raise InputError("Bad hours.", f"小时数要写成 1 到 {MAX_WINDOW_HOURS} 的整数，比如 24")
    return Window.last(int(found[1]), now)


def _worded(request: Request, report: Report) -> tuple[str, str, bytes | None]:
    """The whole report as text, the warnings that go beside a card, and the card if one is to be sent."""
    group, now = request.group, request.now
    if report.error and not report.changes:
        return run_report(request, report, []), "", None  # The storage may be what failed.
    news = news_of(group, request.audience, report.changes, now)
    shown = [entry for entry in news if may_show(request, entry.fact)]
    image = (
        image_of(group, run_card(group, request.audience, report.packets, shown, now))
        if report.packets and not report.error
        else None
    )
    whole = run_report(request, report, news)
    if pause := group.journal.state().pause:
        whole += request.with_prefix(f"\n{pause_for_chat(pause)}。")
    elif not group.journal.state().recording:
        whole += request.with_prefix("\n本群的记录关着，新消息不会记下。发送 §dream on 开启。")
    personal = personal_note(request, [entry.fact for entry in news if entry.op not in MINOR_OPS])
    notes = [personal, *refusal_notes(request, report), *warnings_of(request, report)]
    return whole, "\n".join(notes).strip(), image


def _recording_trouble(request: Request) -> str:
    recorder = request.service.recorder
    trouble = recorder.troubles.get(request.group.id)
    if not trouble:
        return ""
    return f"\n注意：{trouble.error.chinese}。{recorder.waiting(request.group.id)} 条暂存在内存里，{trouble.lost} 条已丢失。"


def run_report(request: Request, report: Report, news: Sequence[News]) -> str:
    """The whole group may read it, so it has no costs, and only counts members' own facts."""
    changed = [entry for entry in news if entry.op not in MINOR_OPS]
    read = f"看了 {report.messages} 条消息"
    ticks = 0 if report.error else count_ticks(request.group, report.packets)
    if report.error:
        saved = "出错前的改动已经保存。" if report.changes else "记忆没有改动。"
        lines = [f"【记忆整理】失败：{cause_of(request, report.error)}。", saved]
    elif not report.packets:
        lines = ["【记忆整理】没有新消息，记忆没有变化。"]
    elif not changed and ticks:
        lines = [f"【记忆整理】{read}。"]
    elif not changed and any(refusal.guard == "undone" for refusal in _refusals(report.packets)):
        lines = [f"【记忆整理】{read}，记忆没有变化。"]
    elif not changed:
        lines = [f"【记忆整理】{read}，证据不足，记忆没有变化。"]
    else:
        lines = [f"【记忆整理】{read}，更新了 {len(changed)} 条记忆。"]
    for op, name in OP_NAMES.items():
        lines += section(request, name, [entry.fact for entry in changed if entry.op == op])
    confirmed = len(news) - len(changed)
    notes = [
        personal_note(request, [entry.fact for entry in changed]),
        request.with_prefix(f"记下了 {ticks} 人次完成群任务。看进度：§memory who 编号") if ticks else "",
        f"{confirmed} 条已有的记忆得到了再次确认。" if confirmed else "",
        *refusal_notes(request, report),
        *warnings_of(request, report),
        "没有配置模型，只记了说得很直白的话，都标为未确认。" if changed and not report.total("calls") else "",
    ]
    return "\n".join([*lines, *([""] if len(lines) > 2 else []), *filter(None, notes)]).strip()


def cause_of(request: Request, error: EvidenceError) -> str:
    return request.with_prefix(error.chinese if request.person.is_alone else error.plain)


def refusal_notes(request: Request, report: Report) -> list[str]:
    refusals = _refusals(report.packets)
    undone, refused = sum(r.guard == "undone" for r in refusals), sum(not r.is_settled for r in refusals)
    notes = [
        f"{undone} 条改动之前撤销或删除过，不会再记。撤销错了可以发 §dream redo" if undone else "",
        f"{refused} 条改动没通过核对，没有写入。看原因：§dream refused" if refused else "",
    ]
    return [request.with_prefix(note) for note in notes if note]


def _refusals(packets: Sequence[PacketRun]) -> list[Refusal]:
    return [refusal for packet in packets for refusal in packet.details.refusals]


def may_show(request: Request, fact: Fact) -> bool:
    """A report is about everyone, so where the group reads it, members' own facts are only counted."""
    return fact.is_for_group or request.person.is_alone


def personal_note(request: Request, facts: Sequence[Fact]) -> str:
    hidden = {fact.number for fact in facts if not may_show(request, fact)}
    note = f"有 {len(hidden)} 条是成员个人的，不在群里列出。各自私聊我发 §memory 就能看到。"
    return request.with_prefix(note) if hidden else ""


def section(request: Request, title: str, facts: Sequence[Fact]) -> list[str]:
    if not (shown := [fact for fact in facts if may_show(request, fact)]):
        return []
    view = request.view
    return ["", f"{title}：", *(view.line(fact, named=fact.subject != GROUP) for fact in shown)]


def warnings_of(request: Request, report: Report) -> list[str]:
    """What went wrong on the way is technical, and left to the log unless the admin is alone."""
    warnings = [warning + "。" for warning in report.warnings]
    if warnings and not request.person.is_alone:
        warnings = [request.with_prefix("有些内容这次没能整理，管理员可以发 §dream log 看原因。")]
    return [
        *warnings,
        *([f"还有 {report.left} 条消息这次没有整理。"] if report.left else []),
        *([_IMPORTS] if report.unlearnt_imports else []),
    ]


def preview_report(request: Request, preview: Preview) -> str:
    has_model = request.group.settings.llm_model
    lines = [f"【记忆·预览】待整理 {preview.messages} 条消息。"]
    if preview.calls:
        lines.append(
            f"最多调用模型 {preview.calls} 次（整理和复核），最多输入 {preview.most.input_tokens}、输出 {preview.most.output_tokens} tokens（不含出错重试）。"
        )
    else:
        lines.append("不需要调用模型，没有花费。" if has_model else "没有配置模型，会用内置规则，没有花费。")
    if preview.allowance is not None:
        lines.append(f"今天的额度只剩 {preview.allowance} tokens，可能整理不完。")
    if preview.left:
        lines.append(f"另有 {preview.left} 条超出单次上限。")
    lines += [_IMPORTS] * preview.unlearnt_imports
    if preview.calls and may_see_money(request):
        lines.append(f"最多花费 {yuan(preview.most.cost, round_up=True)}。")
    if preview.calls and preview.money_left is not None:
        left = f"只剩 {yuan(preview.money_left)}" if _may_see_total(request) else "不多了"
        lines.append(f"这个月的额度{left}，可能整理不完。")
    return joined(*lines)


def status_report(group: Group, now: int) -> str:
    settings, zone, health = group.settings, group.settings.zone, health_of(group.workspace, group.id, now)
    if health.has("unreadable") or health.has("lost"):  # Their commands hold paths, which chat never gets.
        return f"【记忆·状态】{health.label}\n{health.problems[0].chinese}。请机器人的主人运行 evidence groups"
    status, spent = health.runs, spending_of(group.workspace, group.workspace.today(now), group.id).today.tokens
    night, options = health.next_run, group.own_settings()
    switches = {"卡片": options.card, "早报": options.digest_since, "提醒": options.remind_since}
    outcome = "" if health.alarms else "，成功"
    lines = [
        f"【记忆·状态】{health.label}",
        *(f"注意：{p.chinese}。" + (p.command and f"请机器人的主人运行：{p.command}") for p in health.problems),
        f"记录：{'开启' if health.is_recorded else '已关闭'}",
        f"模型：{settings.llm_model or '未配置，使用内置规则'}",
        f"现有记忆：{len(group.facts(THE_OPERATOR))} 条",
        f"上次整理：{stamp(status.last_attempt, zone)}{outcome}" if status.last_attempt else "上次整理：还没有",
        f"下次整理：{stamp(night, zone)}" if night else "下次整理：不会自动进行",
        f"今日用量：{spent} / {token_ceiling(group)} tokens" if settings.llm_model else "",
        "，".join(f"{name}：{'开' if is_on else '关'}" for name, is_on in switches.items()),
    ]
    return "\n".join(filter(None, lines))


def log_report(group: Group, in_yuan: bool = False) -> str:
    every = recent_packets(group)
    runs = by_run(every)[:_RUNS_SHOWN]
    lines = ["【记忆·整理记录】" + ("" if runs else "还没有整理过。")]
    for run in runs:
        packets = [packet for packet in every if packet.run == run.name]
        messages = sum(members_messages(packet.scanned, packet.details.dropped) for packet in packets)
        is_review = run.origin == "review"
        read = (
            f"复查 {len({packet.details.subject for packet in packets})} 份画像" if is_review else f"{messages} 条消息"
        )
        warnings = dict.fromkeys(warning for packet in packets for warning in packet.details.warnings)
        cost = f"，{cost_text(run.usage, in_yuan)}" if run.calls else ""
        lines += [
            f"{run.name} {STATUS_NAMES[run.status]}",
            f"　{run.error or f'{read}，{run.applied} 处改动{cost}'}",
            *(f"　注意：{warning}" for warning in warnings),
        ]
        if not is_review and (refused := sum(not refusal.is_settled for refusal in _refusals(packets))):
            lines.append(f"　{refused} 条没通过核对，见 §dream refused")
    return "\n".join(lines)


def may_see_money(request: Request) -> bool:
    """Anyone is the admin of their own private chat, which does not make the bill theirs."""
    return request.group.settings.has_prices and (request.is_superuser or not request.group.id.startswith(PRIVATE))


def _may_see_total(request: Request) -> bool:
    """What all groups spend together is only for a superuser, in private."""
    return request.is_superuser and (request.is_private or request.group.id.startswith(PRIVATE))


def money_lines(request: Request) -> list[str]:
    if not may_see_money(request):
        return []
    workspace = request.group.workspace
    today = workspace.today(request.now)
    own = spending_of(workspace, today, request.group.id)
    lines = [f"今日花费：{money_text(own.today)}", f"本月花费：{money_text(own.month)}{estimate_note(own.month)}"]
    if _may_see_total(request):
        every = spending_of(workspace, today)
        ceiling = "不设上限" if every.ceiling is None else f"上限 {yuan(every.ceiling)}"
        lines.append(f"所有群本月：{money_text(every.month)}（{ceiling}）")
    return lines
