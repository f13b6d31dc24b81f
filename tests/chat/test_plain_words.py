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


async def test_search_shows_what_matched_and_its_answer_but_no_neighbours(room):
    for seconds, (user, words) in enumerate(
        [
            (BOB, "今天食堂的面真难吃"),
            (ANN, "班费交多少啊"),
            (OWNER, "五十块"),
            (ANN, "实验报告周五交"),
            (BOB, "有人去打球不"),
        ]
    ):
        await room.say(user, words, time=room._time + 5 * seconds - 300 * seconds)
    fee, report = [await room.ask(BOB, f"/记忆搜索{word}") for word in ("班费", "实验报告")]
    assert "班费交多少" in fee.splitlines()[2] and "五十块" in fee and "食堂" not in fee
    assert report.splitlines()[2:] == ["白鹭：实验报告周五交"]
