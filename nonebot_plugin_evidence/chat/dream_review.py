"""`/dream review`."""

import asyncio

from ..dream.run import Report
from ..errors import InputError
from ..reports.contents import news_of
from .dream_reports import cause_of, personal_note, section
from .request import Request

_HEADINGS = {"merge": "重复的，已合并", "remove": "被后来的说法取代", "expire": "已经过期"}


async def serve(request: Request, rest: str) -> None:
    if rest:
        raise InputError("No argument.", request.with_prefix("§dream review 后面不用写别的"))
    running = request.service.start_review(request.group, request.now)
    await request.say("收到，开始复查……")
    await request.say(await asyncio.to_thread(_worded, request, await running))


def _worded(request: Request, report: Report) -> str:
    news = news_of(request.group, request.audience, report.changes, request.now)
    ended = [entry for entry in news if entry.op in _HEADINGS]
    filed = len({change.fact for change in report.changes if change.op == "refile"})
    if report.error:
        saved = "出错前的改动已经保存。" if report.changes else "记忆没有改动。"
        lines = [f"【记忆复查】失败：{cause_of(request, report.error)}。{saved}"]
    elif not report.packets:
        return "【记忆复查】没有要复查的：还没有记忆，或者一天之内刚复查过，之后没有变化。"
    else:
        outcome = f"清理了 {len(ended)} 条记忆" if ended else "没有重复、矛盾或过期的记忆"
        lines = [f"【记忆复查】看了 {report.reviewed} 份画像，{outcome}。"]
    for op, heading in _HEADINGS.items():
        lines += section(request, heading, [entry.fact for entry in ended if entry.op == op])
    notes = [
        personal_note(request, [entry.fact for entry in ended]),
        f"给 {filed} 条记忆归了类或标了期限。" if filed else "",
        f"另有 {report.refused} 处清理没通过核对，没有做。" if report.refused else "",
        request.with_prefix(f"还有 {report.left} 份没看，再发 §dream review 可以接着看。") if report.left else "",
        request.with_prefix("弄错了就发 §dream undo") if report.changes else "",
    ]
    return "\n".join([*lines, *([""] if len(lines) > 1 else []), *filter(None, notes)]).strip()
