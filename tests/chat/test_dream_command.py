import pytest

from ..endpoint import Raw
from ..loopback import running_bot
from ..room import ADMIN, NEVER, SUPERUSER, Pause, Room, adding, entered, refuse
from ..support import ANN, BOB, OWNER, eventually, files_holding

SPICE = "我不吃香菜"


async def test_only_the_owner_admins_and_superusers_may_use_it(room, endpoint):
    await room.say(ANN, SPICE)
    for command in ("", "24", "preview", "status", "log", "undo", "off", "on", "card on", "digest on", "remind on"):
        assert "只有群主和管理员" in await room.ask(ANN, f"/dream {command}")
    assert not endpoint.calls
    for user in (OWNER, ADMIN, SUPERUSER):
        assert "记录：开启" in await room.ask(user, "/dream status")


async def test_a_missing_role_is_looked_up(room):
    room.peer.handlers["get_group_member_info"] = lambda _params: {"role": "admin"}
    assert "记录：开启" in await room.ask(ANN, "/dream status", role=None)
    room.peer.handlers["get_group_member_info"] = refuse
    assert "只有群主和管理员" in await room.ask(ANN, "/dream status", role=None)


async def test_a_run_is_previewed_reported_logged_and_undone(room, endpoint):
    await room.say(ANN, SPICE)
    assert "最多调用模型 2 次" in await room.ask(OWNER, "/做梦 预览")
    assert not endpoint.calls
    endpoint.then(adding(SPICE, kind="偏好"))
    report = await room.dream("/做梦")
    assert "更新了 1 条" in report and "4200 tokens" in await room.ask(OWNER, "/dream log")
    assert f"#1 〔偏好〕{SPICE}" in await room.ask(ANN, "/memory")
    assert "没有新消息" in await room.dream()
    assert len(endpoint.calls) == 1
    assert "现有记忆：1 条" in await room.ask(OWNER, "/DREAM Status")
    run = (await room.ask(OWNER, "/dream log")).splitlines()[1].split()[0]
    undone = await room.ask(OWNER, f"/dream undo {run}")
    assert "有 1 条是成员个人的" in undone and SPICE not in undone + await room.ask(ANN, "/memory")
    assert "没有可以撤销的" in await room.ask(OWNER, "/做梦 撤销")
    endpoint.then(adding(SPICE, kind="偏好"))
    assert "1 条改动之前撤销或删除过" in await room.dream("/dream 24")
    assert "已撤销" in await room.ask(OWNER, "/dream log")


@pytest.mark.parametrize("hours", ["0", "-3", "1.5", "99999999999", "²", "24 48"])
async def test_bad_hours_get_one_clear_line(room, hours):
    assert "小时数要写成" in await room.ask(OWNER, f"/dream {hours}")


async def test_an_unknown_word_gets_one_line(room):
    assert await room.ask(OWNER, "/dream offline") == "没看懂，用法见 /dream help"
    assert await room.ask(OWNER, "/做梦 撤消") == "是不是想发：/做梦 撤销"


async def test_a_failed_run_says_so_and_shows_in_the_status(room, endpoint):
    await room.say(ANN, SPICE)
    endpoint.otherwise = Raw(401, {"error": {"message": "bad key"}})
    report = await room.dream()
    assert "失败" in report and "证据不足" not in report
    assert "失败" in await room.ask(OWNER, "/dream status")


async def test_a_second_command_during_a_run_starts_nothing(room, endpoint):
    await room.say(ANN, SPICE)
    endpoint.then(pause := Pause(adding(SPICE)))
    await room.ask(OWNER, "/dream")
    async with pause:
        assert "正在整理" in await room.ask(ADMIN, "/dream")
        assert "正在整理" in await room.ask(ADMIN, "/dream undo")
    assert "更新了 1 条" in await room.peer.reply()
    assert len(endpoint.calls) == 1


async def test_nothing_is_recorded_while_it_is_off(bot, room):
    assert "已停止记录" in await room.ask(OWNER, "/dream off")
    await room.say(ANN, "关着的时候说的话")
    assert "记录关着" in await room.dream()
    assert "已开始记录" in await room.ask(OWNER, "/做梦 开启")
    assert "只能从现在记起" in await room.peer.reply()
    await room.say(ANN, "开着的时候说的话")
    await eventually(lambda: files_holding(bot.data / "groups" / str(room.number), "开着的时候说的话"))
    assert not files_holding(bot.data, "关着的时候说的话")


async def test_a_superuser_switches_a_group_from_elsewhere(bot, room):
    await room.ask(OWNER, "/dream digest on")
    other = Room(room.peer, room.number + 5_000_000)
    assert "只有机器人的超级用户" in await other.ask(OWNER, f"/dream off {room.number}")
    assert "已关闭群" in await other.ask(SUPERUSER, f"/dream digest off {room.number}")
    assert "还没有这个群" in await other.ask(SUPERUSER, "/dream off 12345")
    private = other.peer.message(0, int(SUPERUSER), f"/dream off {room.number}", message_type="private")
    del private["group_id"]
    await other.peer.emit(private)
    assert "已停止记录群" in await other.peer.reply()
    status = await room.ask(OWNER, "/dream status")
    assert "记录：已关闭" in status and "早报：关" in status
    assert not list(bot.data.glob("groups/private-*")) and not (bot.data / "groups" / "12345").exists()


async def test_two_accounts_answer_once(bot, room):
    async with entered(bot, room.number) as second:
        event = await room.command(OWNER, "/dream log")
        await room.peer.reply()
        await second.command(OWNER, "/dream log", time=event["time"])
        assert "【记忆·状态】" in await second.ask(OWNER, "/dream status")


async def _long_run(room, endpoint):
    topics = [
        "苹果",
        "钢琴",
        "围棋",
        "登山",
        "咖啡",
        "油画",
        "滑雪",
        "相声",
        "陶艺",
        "骑行",
        "天文",
        "书法",
        "烘焙",
        "钓鱼",
    ]
    sentences = [f"本群决定成立{topic}小组，以后{topic}相关的活动都由{topic}小组负责[CQ:at,qq=all]" for topic in topics]
    for number, words in enumerate(sentences):
        await room.say(str(820_000_000 + number), words, name=f"[CQ:face,id={number}]很长很长的群名片", role="admin")
    endpoint.then(adding(*(words.partition("[")[0] for words in sentences), subject="群", kind="决策"))
    return await room.dream()


async def test_a_long_report_goes_as_a_forward_whose_text_stays_text(room, endpoint):
    report = await _long_run(room, endpoint)
    assert "[CQ:face,id=13]" in report and "更新了 14 条" in report
    (forward,) = (params for action, params in room.peer.calls if action == "send_group_forward_msg")
    assert {segment["type"] for node in forward["messages"] for segment in node["data"]["content"]} == {"text"}


async def test_a_failing_forward_gives_a_short_reply_and_keeps_the_run(room, endpoint):
    room.peer.handlers["send_group_forward_msg"] = refuse
    report = await _long_run(room, endpoint)
    assert "更新了 14 条" in report and "只显示了开头" in report and len(report) < 400
    assert "现有记忆：14 条" in await room.ask(OWNER, "/dream status")


async def test_failing_sends_neither_repeat_nor_undo_a_run(room, endpoint):
    await room.say(BOB, SPICE)
    endpoint.then(adding(SPICE))
    room.peer.handlers["send_msg"] = refuse
    await room.command(OWNER, "/dream")
    await eventually(lambda: sum(action == "send_msg" for action, _ in room.peer.calls) == 2)
    del room.peer.handlers["send_msg"]
    assert SPICE in await room.ask(BOB, "/memory")
    assert len(endpoint.calls) == 1


async def test_another_command_start_is_obeyed_and_shown(tmp_path, group_number):
    with running_bot(tmp_path, {"COMMAND_START": '["#"]', "EVIDENCE_DREAM_CRON": NEVER}) as bot:
        async with entered(bot, group_number) as room:
            await room.command(OWNER, "/dream status")
            await room.command(OWNER, "#dreaming")
            help_text = await room.ask(ANN, "#记忆 帮助 全部")
            assert "#记忆 来源 3" in help_text and "/记忆" not in help_text and "§" not in help_text
            await room.say(ANN, "我不吃香菜，以后点外卖别放")
            assert "未确认" in await room.dream("#dream")
