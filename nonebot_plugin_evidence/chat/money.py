"""The lines about money in `/dream`'s replies. What all groups spend together is only for a superuser, in private."""

from ..dream.run import Preview
from ..language.costs import estimate_note, money_text, yuan
from ..service.spending import spending_of
from ..workspace import PRIVATE
from .request import Request


def may_see(request: Request) -> bool:
    """Anyone is the admin of their own private chat, which does not make the bill theirs."""
    return request.group.settings.has_prices and (request.is_superuser or not request.group.id.startswith(PRIVATE))


def _may_see_total(request: Request) -> bool:
    return request.is_superuser and (request.is_private or request.group.id.startswith(PRIVATE))


def preview_lines(request: Request, preview: Preview) -> list[str]:
    if not preview.calls:
        return []
    lines = [f"最多花费 {yuan(preview.most.cost, round_up=True)}。"] if may_see(request) else []
    if preview.money_left is not None:
        left = f"只剩 {yuan(preview.money_left)}" if _may_see_total(request) else "不多了"
        lines.append(f"这个月的额度{left}，可能整理不完。")
    return lines


def status_lines(request: Request) -> list[str]:
    if not may_see(request):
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
