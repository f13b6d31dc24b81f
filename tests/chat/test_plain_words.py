from ..room import adding
from ..support import ANN, BOB, OWNER


async def test_the_report_counts_talk_and_keeps_personal_facts_and_costs_out(room, endpoint):
    await room.say(ANN, "说真的我从来不吃香菜")
    await room.ask(BOB, "/记忆")
    endpoint.then(adding("我从来不吃香菜"))
    report = await room.dream("/做梦")
    assert "看了 1 条消息" in report and "有 1 条是成员个人的" in report and "/记忆" in report
    assert not any(word in report for word in ("香菜", "token", "行证据"))
    assert "1 条消息，1 处改动" in await room.ask(OWNER, "/dream log")
