"""`/recap`."""

from ...answers.recap.contents import FEW_MESSAGES, Recap
from ...answers.recap.spans import span_in
from ...answers.recap.wording import label_of, recap_text
from ...journal.window import Window
from ...language.text import stamp
from ...system.threads import in_thread
from .arguments import NUMBERS, Arguments, text
from .request import Request
from .table import Action, manual


@Action("recap", "", "回顾群里聊了什么", text("[今天/昨天/本周/小时数]"), advice="回顾群聊(今天/昨天/本周/小时数/空)")
async def recap(request: Request, given: Arguments) -> str:
    return await recap_of(request, await in_thread(span_in, given.text, request.local))


@Action("recap next", "下一页 下页 更多 继续 more", "接着看回顾", advice="下一页")
async def next_page(request: Request, _given: Arguments) -> str:
    return _page(request, await request.service.recaps.next_page(request.group, request.audience), "接上页", [])


@Action("recap source", "原文 原话", "回顾里某一项的原话", NUMBERS, advice="回顾第几项的原话")
def originals(request: Request, given: Arguments) -> str:
    return request.service.recaps.originals(request.group, request.audience, next(iter(given.numbers), 0))


@Action("recap help", "帮助 用法 说明 菜单", "")
def show_help(request: Request, _given: Arguments) -> str:
    return request.with_prefix(f"【记忆·回顾用法】不写时间，就从我上次发言算起。\n{manual('recap')}")


async def recap_of(request: Request, window: Window | None) -> str:
    zone = request.group.settings.zone
    made = await request.service.recap(request.group, request.person, window, request.now)
    label = label_of(made, request.now, zone)
    since_spoke = window is None and not made.window.hours
    if since_spoke:
        label = f"你上次发言（{stamp(made.window.since, zone, '%m-%d %H:%M')}）之后"
    is_unsummarised = made.items and not request.group.settings.llm_model
    hints = ["没有配置模型：只摘了原话，通知只列管理员的。"] if is_unsummarised else []
    if window is None and made.messages < FEW_MESSAGES:
        hints.append("没错过多少。想多看些：§recap " + ("今天" if since_spoke else "本周"))
    return _page(request, made, label, hints)


def _page(request: Request, made: Recap, label: str, hints: list[str]) -> str:
    lead = "跟我说 " if request.person.is_talking else "§recap "
    hints += [f"看下一页：{lead}下一页"] if made.left_out else []
    hints += [f"看原话：{lead}原文 {made.told + 1}"] if made.items else []
    page = recap_text(made, label, request.group.settings.zone, request.now)
    return "\n\n".join(filter(None, [page, request.with_prefix("\n".join(hints))]))
