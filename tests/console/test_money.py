"""Costs on the console's pages. Each call to the mock costs ¥0.0048."""

from nonebot_plugin_evidence.fronts.console.app import PATH

from ..llm.talk import remember, with_liking
from ..support import BOB, Chat
from .support import HOME, Operator


async def test_pages_show_yuan_once_prices_are_set_and_earlier_runs_as_not_priced(
    model_chat, open_workspace, model_settings, endpoint
):
    model_chat.say(BOB, "我对花生过敏")
    earlier = await model_chat.dream()
    with Operator(model_chat) as operator:
        operator.log_in()
        assert not {"¥", "价"} & set(operator.read(f"{PATH}/") + operator.read(HOME))
    chat = Chat(open_workspace(**model_settings, price_input=2, price_output=8, monthly_yuan=0.05, llm_max_tokens=500))
    chat.now += 600
    endpoint.otherwise = remember
    later = await with_liking(chat).dream()
    with Operator(chat) as operator:
        operator.log_in()
        for page in (f"{PATH}/", HOME):
            words = operator.read(page)
            assert all(part in words for part in ("¥0.0096", "2100 tokens 未计价", "¥0.05", "¥0.04"))
        assert all(part in operator.read(f"{HOME}/runs") for part in ("¥0.0096", "未计价"))
        assert "¥0.0096" in operator.read(f"{HOME}/runs/{later.packets[0].name}")
        assert "未计价" in operator.read(f"{HOME}/runs/{earlier.packets[0].name}")
