"""Costs in yuan. The prices are made up, and the mock reports 2,000 tokens in and 100 out for each call."""

import asyncio
import socket
import subprocess
import sys
import time
from datetime import date
from decimal import Decimal

import pytest
from pydantic import ValidationError

from nonebot_plugin_evidence.dream.run import preview
from nonebot_plugin_evidence.errors import ModelError
from nonebot_plugin_evidence.language.costs import PICOYUAN, Usage, bound_text, cost_text, yuan
from nonebot_plugin_evidence.llm.client import Endpoint
from nonebot_plugin_evidence.llm.dialects import Function, Question, strict_object
from nonebot_plugin_evidence.memory.usage import MonthlyCeilingError
from nonebot_plugin_evidence.outbox.alerts import alert_for, mark_told
from nonebot_plugin_evidence.service.status import spending_of
from nonebot_plugin_evidence.settings import Settings

from ..endpoint import Raw, completion
from ..memory.conftest import database_url  # noqa: F401
from ..support import GROUP, Chat
from .talk import LIKING, RISK, error, remember, with_liking

PRICES = {"price_input": "2", "price_cached": "0.2", "price_output": "8"}
QUESTION = Question("system", "json", Function("report", "回报", strict_object(), lambda arguments: arguments), 500)
DAY, MAY = 86_400, date(2026, 5, 24)
PLAIN = {"prompt_tokens": 1000, "completion_tokens": 100}


def pico(amount):
    return int(Decimal(amount) * PICOYUAN)


def reporting(usage, content="{}", **fields):
    return Raw(200, {**completion(content, **fields).body, "usage": usage})


@pytest.fixture
def priced(open_workspace, model_settings):
    return lambda **more: Chat(open_workspace(**{**model_settings, **PRICES, **more}))


async def ask(chat, model="mock", purpose="ask"):
    endpoint = Endpoint(chat.workspace.settings, model, chat.workspace.folder)
    await endpoint.ask(QUESTION, chat.group.meter(purpose, chat.now))


def spent(chat):
    return spending_of(chat.workspace, MAY).month


@pytest.mark.parametrize(
    "typed", [0.5, "0.5", ".5", "￥0.5", "¥ 0.50", "0.5元", "０．５ 元", "0.5 RMB", "0.5元/百万tokens"]
)
def test_a_price_is_read_as_people_type_it(typed):
    assert Settings(price_input=typed, price_output=2).prices() == (Decimal("0.5"), Decimal("0.5"), 2)


@pytest.mark.parametrize(
    "typed", ["$2", "-1", "0,5", "0,500", "两元", "元", ".", "nan", "1e9", "2元/千tokens", "0.0000001", True]
)
def test_a_price_that_could_be_misread_is_refused(typed):
    with pytest.raises(ValidationError, match="amount in yuan"):
        Settings(price_input=typed, price_output=2)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"price_input": 2}, "set EVIDENCE_PRICE_OUTPUT too"),
        ({"price_cached": 0}, "set EVIDENCE_PRICE_INPUT and EVIDENCE_PRICE_OUTPUT too"),
        ({"monthly_yuan": "30元"}, "EVIDENCE_MONTHLY_YUAN is set"),
        ({**PRICES, "fast_price_output": 1}, "set EVIDENCE_FAST_PRICE_INPUT too"),
        ({**PRICES, "price_cached": 3}, "swapped"),
    ],
)
def test_half_set_prices_are_an_error(given, said):
    with pytest.raises(ValidationError, match=said):
        Settings(**given)


def test_sums_are_worded_without_hiding_small_unknown_or_unpriced_ones():
    sums = ["0", "0.000000000001", "0.000214", "0.0348", "0.0999", "0.5", "1234.565"]
    words = ["¥0.00", "¥0.000000000001", "¥0.00021", "¥0.035", "¥0.10", "¥0.50", "¥1,234.57"]
    assert [yuan(pico(amount)) for amount in sums] == words
    prices, old = Settings(**PRICES).prices(), Usage(500)
    assert bound_text(Usage(1001).at(prices)) == "1001 tokens，¥0.0021"
    assert [cost_text(old, True), cost_text(old, False)] == ["500 tokens，未计价", "500 tokens"]
    assert cost_text(old + Usage(1000).at(prices), True) == "1500 tokens，¥0.002，另有 500 tokens 未计价"
    assert "约 ¥0.002（含估算" in cost_text(Usage(1000, estimated_tokens=1000).at(prices), True)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        (PLAIN, "0.0028"),
        ({**PLAIN, "prompt_tokens_details": {"cached_tokens": 500}}, "0.0019"),
        ({**PLAIN, "prompt_cache_hit_tokens": 500, "prompt_cache_miss_tokens": 500}, "0.0019"),
        ({**PLAIN, "cached_tokens": 500, "prompt_tokens_details": None}, "0.0019"),
        ({"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": {"cached_tokens": 500}}, "0.0019"),
        ({"input_tokens": 500, "output_tokens": 100, "cache_read_input_tokens": 500}, "0.0019"),
        ({**PLAIN, "cached_tokens": 5000}, "0.001"),
        ({**PLAIN, "cached_tokens": -5, "total_tokens": "many"}, "0.0028"),
        ({**PLAIN, "total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}, "0.0028"),
        ({**PLAIN, "total_tokens": 1160, "completion_tokens_details": {"reasoning_tokens": 60}}, "0.00328"),
        ({**PLAIN, "total_tokens": 1400}, "0.0052"),
        ({**PLAIN, "reasoning_tokens": 300}, "0.0052"),
    ],
)
async def test_reported_usage_is_priced_exactly_in_each_spelling(priced, endpoint, usage, cost):
    endpoint.then(reporting(usage))
    await ask(chat := priced())
    assert (spent(chat).cost, spent(chat).estimated_tokens) == (pico(cost), 0)


async def test_usage_that_is_not_reported_is_marked_as_an_estimate(priced, endpoint):
    endpoint.then(completion('{"changes": []}', usage=False))
    report = await with_liking(chat := priced()).dream()
    assert report.usage == spent(chat) and report.usage.estimated_tokens == report.usage.tokens
    note = (chat.runs()[0] / "note.md").read_text("utf-8")
    assert "费用：约 ¥0.00" in note and "估算" in note


async def test_failed_and_repeated_calls_cost_what_was_billed(priced, endpoint):
    failed = Raw(500, {"error": {"message": "upstream"}, "usage": {"prompt_tokens": 1000}})
    cut, filtered = reporting(PLAIN, finish="length"), reporting(PLAIN, finish="content_filter")
    endpoint.then(error(429, "slow down"), failed, cut, filtered, RISK)
    chat = priced()
    for _ in range(2):
        with pytest.raises(ModelError, match="moderation"):
            await ask(chat)
    assert (spent(chat).cost, spent(chat).estimated_tokens) == (pico("0.0076"), 0)


@pytest.mark.parametrize(
    "lost",
    [
        Raw(200, '{"choices": [', {"Content-Length": "5000"}),
        Raw(200, 'data: {"choices": []}'),
        lambda _call: time.sleep(0.6) or {},
    ],
    ids=["broken off", "a stream", "too late"],
)
async def test_an_answer_that_is_lost_keeps_its_booking_as_an_estimate(priced, endpoint, lost):
    endpoint.then(lost, RISK)
    with pytest.raises(ModelError):
        await ask(chat := priced(llm_timeout=0.5 if callable(lost) else 60))
    used = spent(chat)
    assert (used.output_tokens, used.estimated_tokens) == (500, used.tokens) and used.cost > pico("0.004")


async def test_a_call_that_never_connected_is_free(priced):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="Cannot reach"):
            await ask(chat := priced(llm_base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"))
    assert spent(chat) == Usage()


async def test_each_call_keeps_the_prices_of_its_model_and_its_day(priced, model_chat, endpoint):
    endpoint.otherwise = reporting(PLAIN)
    await ask(model_chat)
    await ask(priced(llm_fast_model="quick"), "quick")
    chat = priced(price_input=4, llm_fast_model="quick", fast_price_input=1, fast_price_output=0)
    await ask(chat)
    await ask(chat, "quick")
    assert (spent(chat).cost, spent(chat).tokens, spent(chat).priced_tokens) == (pico("0.0086"), 4400, 3300)


async def test_the_ceiling_defers_a_run_to_the_next_month_and_is_told_once(priced, endpoint):
    endpoint.otherwise = remember
    chat = with_liking(priced(monthly_yuan="1元"))
    Chat(chat.workspace, "700000002").group.meter("file", chat.now - 23 * DAY).correct(Usage(cost=pico("0.99")))
    planned = preview(chat.group, chat.now)
    assert planned.money_left == pico("0.01") < planned.most.cost
    report = await chat.dream()
    assert (type(report.error), report.left, endpoint.calls) == (MonthlyCeilingError, 1, [])
    assert report.error.plain == "这个月的额度不够了，下个月恢复"
    alert = alert_for(chat.group, report, chat.now)
    assert "¥0.99" in alert.text and "¥1.00" in alert.text
    mark_told(chat.group, alert, chat.now)
    assert not alert_for(chat.group, report, chat.now + 7 * DAY)
    assert alert_for(priced(monthly_yuan="1.01").group, report, chat.now)
    chat.now += 8 * DAY
    report = await chat.dream()
    assert (chat.texts(), report.usage.cost) == ([LIKING[1:]], pico("0.0096"))
    assert "费用：¥0.0096" in (chat.runs()[-1] / "note.md").read_text("utf-8")


async def test_calls_of_every_kind_in_flight_together_stay_under_the_ceiling(priced, endpoint):
    endpoint.otherwise = reporting({"prompt_tokens": 10, "completion_tokens": 500})
    chat, purposes = priced(monthly_yuan="0.01"), ["dream", "ask", "summary", "recap", "file", "doctor"]
    results = await asyncio.gather(*(ask(chat, purpose=purpose) for purpose in purposes), return_exceptions=True)
    assert sum(isinstance(result, MonthlyCeilingError) for result in results) == 4
    assert (len(endpoint.calls), spent(chat).cost) == (2, pico("0.00804"))


BOOKER = """
import sys
from pathlib import Path
from nonebot_plugin_evidence.language.costs import Usage
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.memory.workspace import Workspace
settings = Settings(database_url=sys.argv[2], price_input=1000, price_output=1000, monthly_yuan=1)
meter = Workspace(settings, Path(sys.argv[1])).group(sys.argv[3]).meter("dream", 0)
print(flush=True)
input()
while True:
    meter.reserve(Usage(30).at(settings.prices()))
"""


def test_processes_share_one_ceiling(open_workspace, database_url):  # noqa: F811
    workspace = open_workspace(database_url=database_url)
    assert spending_of(workspace, date(1970, 1, 1)).month.cost == 0
    command = [sys.executable, "-c", BOOKER, str(workspace.folder), database_url]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    bookers = [subprocess.Popen([*command, group], **pipes) for group in (GROUP, "700000002")]
    for booker in bookers:
        booker.stdout.readline()
    for booker in bookers:
        booker.stdin.write(b"\n")
        booker.stdin.flush()
    assert all(b"MonthlyCeilingError" in booker.communicate()[1] for booker in bookers)
    assert spending_of(workspace, date(1970, 1, 1)).month.cost == pico("0.99")
