"""The lines about money in `/dream`'s replies. Members read whatever is said in a group, so sums are told in private."""

from ..language.costs import estimate_note, money_text, yuan
from ..service.jobs import Preview
from ..service.spending import spending_of
from ..workspace import PRIVATE
from .request import Request


def may_see(request: Request) -> bool:
    """Anyone is the admin of their own private chat, which does not make the bill theirs."""
    is_own_chat = request.group.id.startswith(PRIVATE)
    return request.group.settings.has_prices and (request.is_superuser if is_own_chat else request.is_private)


def where_to_see(request: Request) -> list[str]:
    is_withheld = request.group.settings.has_prices and not request.is_private
    return (
        ["金额不在群里显示，管理员可以私聊我发同样的命令。"]
        if is_withheld and not request.group.id.startswith(PRIVATE)
        else []
    )


def preview_lines(request: Request, preview: Preview) -> list[str]:
    if not preview.calls:
        return []
    if not may_see(request):
        return [
            *(["这个月的额度不多了，可能整理不完。"] if preview.money_left is not None else []),
            *where_to_see(request),
        ]
    lines = [f"最多花费 {yuan(preview.most.cost, round_up=True)}。"]
    if preview.money_left is not None:
        lines.append(f"这个月的额度只剩 {yuan(preview.money_left)}，可能整理不完。")
    return lines


def status_lines(request: Request) -> list[str]:
    if not may_see(request):
        return where_to_see(request)
    workspace = request.group.workspace
    today = workspace.today(request.now)
    own = spending_of(workspace, today, request.group.id)
    lines = [f"今日花费：{money_text(own.today)}", f"本月花费：{money_text(own.month)}{estimate_note(own.month)}"]
    if request.is_superuser:
        every = spending_of(workspace, today)
        ceiling = "不设上限" if every.ceiling is None else f"上限 {yuan(every.ceiling)}"
        lines.append(f"所有群本月：{money_text(every.month)}（{ceiling}）")
    return lines
