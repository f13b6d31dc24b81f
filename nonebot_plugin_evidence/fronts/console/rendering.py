"""The template engine, and the words and formats that templates use."""

import secrets
from datetime import datetime
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from ...dream import notes
from ...files import upload_store
from ...journal.readings import words_in
from ...journal.roster import initial_of
from ...language import costs
from ...language.kinds import CLOSABLE_KINDS, DATED_KINDS, FACT_KINDS
from ...language.masking import plain
from ...language.text import size_text
from ...memory import view
from ...memory.facts import GROUP, OPERATOR
from ...memory.workspace import PRIVATE, Group
from ...service.edits import MAX_TYPED_CHARACTERS
from ...service.ops.health import Health

_NEAR_DAYS = {-1: "昨天", 0: "今天", 1: "明天"}


@pass_context
def _when(context: Context, time: int, form: str = "") -> str:
    ctx = context["ctx"]
    moment = datetime.fromtimestamp(time, ctx.settings.zone)
    if form:
        return moment.strftime(form)
    year = "" if moment.year == ctx.today.year else f"{moment.year}年"
    day = _NEAR_DAYS.get((moment.date() - ctx.today).days, f"{year}{moment.month}月{moment.day}日")
    return f"{day} {moment:%H:%M}"


def _amount(number: int) -> str:
    if number < 100_000:
        return f"{number:,}"
    return f"{round(number / 1e4, 1):g} 万" if number < 10**8 else f"{round(number / 1e8, 2):g} 亿"


def _caveats(usage: costs.Usage) -> str:
    return f"{_amount(usage.tokens)} tokens{costs.unpriced_note(usage).replace('另有', '其中')}{costs.estimate_note(usage)}"


def _group_name(group: Group | Health) -> str:
    number = f"私聊 {group.id.removeprefix(PRIVATE)}" if group.id.startswith(PRIVATE) else f"群 {group.id}"
    # The isolates keep a name that is written from right to left from turning the number round.
    return f"\u2068{name}\u2069（{number}）" if (name := group.name) else number


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    when=_when,
    amount=_amount,
    yuan=costs.yuan,
    figure=costs.figure,
    money=costs.money_text,
    caveats=_caveats,
    group_name=_group_name,
    size=size_text,
    plain=plain,
    initial=initial_of,
    words=words_in,
    segment=lambda text: quote(text, safe=""),
    subject=view.subject_name,
    author=view.author_name,
    topic=view.topic_name,
    until=view.until_note,
)
templates.globals.update(
    GROUP=GROUP,
    OPERATOR=OPERATOR,
    KINDS=FACT_KINDS,
    CLOSABLE_KINDS=CLOSABLE_KINDS,
    DATED_KINDS=DATED_KINDS,
    MAX_TYPED_CHARACTERS=MAX_TYPED_CHARACTERS,
    nonce=lambda: secrets.token_urlsafe(9),
    STATES=view.STATE_NAMES,
    OPS=notes.OP_NAMES,
    ORIGINS=notes.ORIGIN_NAMES,
    RUN_STATUSES=notes.STATUS_NAMES,
    FILE_STATUSES=upload_store.STATUS_NAMES,
)
