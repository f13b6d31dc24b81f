"""Edits, undo and redo, 记住…, forgetting one message, and refused changes, through a running bot."""

import time

import pytest

from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.fronts.chat.arguments import numbers
from nonebot_plugin_evidence.language.remembering import asked_to_remember, is_about_another

from ..room import ADMIN, adding, at_sign, text
from ..support import ANN, BOB, OWNER, files_holding


def replying(event, words):
    """As QQ sends it, with a mention of the author."""
    return [{"type": "reply", "data": {"id": str(event["message_id"])}}, at_sign(str(event["user_id"])), text(words)]


def to_bot(room, words):
    return [at_sign(str(room.peer.self_id)), text(f" {words}")]


def test_lists_of_numbers():
    for written in ("3 4 5", "3,4、5", "#3 #4 #5", "3-5", "３～５", "第3条到第5条", "3 3-5"):
        assert numbers(written) == [3, 4, 5]
    for written in ("", "3x", "-3", "3-", "1-999999999"):
        with pytest.raises(InputError):
            numbers(written)


async def test_edit_changes_the_text_the_kind_or_the_date(room):
    await room.ask(ANN, "/memory add 偏好 不吃香菜")
    assert "原来是：不吃香菜" in await room.ask(ANN, "/记忆 修改1 不吃葱")
    assert "#1 〔偏好〕不吃葱" in await room.ask(ANN, "/memory")
    assert "#1 〔背景〕不吃葱" in await room.ask(ANN, "/memory edit 1 背景")
    assert "不归你看" in await room.ask(BOB, "/memory edit 1 爱吃葱")
    assert "编号和新内容" in await room.ask(ANN, "/memory edit 12")
    await room.ask(ANN, "/memory add 待办 2040-01-08 交论文")
    moved = (await room.ask(ANN, "/记忆 更正 2 推迟到2040年1月15日")).splitlines()[1]
    assert "交论文" in moved and "15" in moved and "08" not in moved and "8日" not in moved
    assert "下午3点" in await room.ask(ANN, "/memory edit 2 下午3点")
    moved = await room.ask(ANN, "/memory edit 2 2040-01-20")
    assert "交论文" in moved and "20" in moved.partition("2040")[2] and "下午3点" in moved
    typo = await room.command(ANN, "/memory edit 1 不吃榴莲")
    await room.peer.reply()
    await room.recall(typo)
    assert "不吃葱" in await room.ask(ANN, "/memory why 1")


async def test_several_numbers_get_one_reply_and_a_forget_can_be_undone(room):
    for user, words in ((ANN, "养了一只猫"), (ANN, "待办 交论文"), (BOB, "住在杭州")):
        await room.ask(user, f"/memory add {words}")
    sources = await room.ask(ANN, "/memory why 1-3")
    assert "一只猫" in sources and "交论文" in sources and "没有第 3 条" in sources and "杭州" not in sources
    removed = await room.ask(ANN, "/memory forget 1、2 3")
    assert "第 1、2 条已删除" in removed and "没有第 3 条" in removed
    assert "只有本人能恢复" in await room.ask(OWNER, "/memory undo 1")
    assert "不归你看" in await room.ask(BOB, "/memory undo 1")
    restored = await room.ask(ANN, "/记忆 撤销 1 2")
    assert "一只猫" in restored and "交论文" in restored
    await room.ask(ANN, "/memory done 2")
    await room.ask(ANN, "/memory undo 2")
    assert "交论文" in await room.ask(ANN, "/memory todo")
    assert "没有可以恢复" in await room.ask(OWNER, "/dream redo")
    assert "已完成" in await room.ask(ANN, "/memory redo 2")


async def test_a_member_undoes_their_own_tick_and_nothing_of_an_admins(room):
    await room.ask(OWNER, "/memory add 群 待办 大家 2040-01-08 交体测表")
    await room.ask(ANN, "/memory done 1")
    assert "你还没完成" in await room.ask(ANN, "/memory undo 1")
    assert "管理员" in await room.ask(ANN, "/memory undo 1")
    assert "你已完成" in await room.ask(ANN, "/memory redo 1")
    await room.ask(OWNER, "/memory undo 1")
    assert "管理员" in await room.ask(BOB, "/memory redo 1")


async def test_one_change_of_a_run_is_undone_and_an_undo_is_redone(room, endpoint):
    allergy = await room.say(ANN, "我对花生过敏")
    await room.say(BOB, "我住在杭州")
    endpoint.then(adding("我对花生过敏", "我住在杭州"))
    await room.dream()
    assert "#2 不再记着" in await room.ask(OWNER, "/dream undo #2")
    assert "花生" in await room.ask(ANN, "/memory") and "杭州" not in await room.ask(BOB, "/memory")
    assert "1 处改动" in await room.ask(OWNER, "/dream redo")
    assert "杭州" in await room.ask(BOB, "/memory")
    assert "2 处改动" in await room.ask(OWNER, "/dream undo")
    endpoint.then(adding("我对花生过敏", "我住在杭州"))
    again = await room.dream("/dream 24")
    assert "证据不足" not in again and "撤销" in again and "/dream redo" in again
    await room.recall(allergy)
    redone = await room.ask(OWNER, "/做梦 重做")
    assert "另有 1 处" in redone
    assert "杭州" in await room.ask(BOB, "/memory") and "花生" not in await room.ask(ANN, "/memory")
    assert "恢复不了" in await room.ask(ANN, "/memory redo 1")
    assert "1 处改动" in await room.ask(OWNER, "/dream undo")


async def test_undo_names_what_a_later_run_confirmed_before_and_after(room, endpoint):
    await room.say(ANN, "我对花生过敏")
    await room.say(BOB, "我住在杭州")
    endpoint.then(adding("我对花生过敏", "我住在杭州"))
    await room.dream()
    run = (await room.ask(OWNER, "/dream undo 预览")).split()[-1]
    await room.say(ANN, "再说一遍，我对花生过敏")
    endpoint.then(lambda call: [call.change("我对花生过敏", op="confirm", fact=1)])
    await room.dream()
    assert "\n#1 后来又被确认" in await room.ask(OWNER, f"/dream undo preview {run}")
    assert "杭州" in await room.ask(BOB, "/memory")
    assert "\n#1 后来又被确认" in await room.ask(OWNER, f"/dream undo {run}")
    assert (await room.ask(OWNER, "/dream redo 预览")).endswith(f"确定就发 /dream redo {run}")
    assert "花生" in await room.ask(ANN, "/memory") and "杭州" not in await room.ask(BOB, "/memory")


async def test_a_replied_to_message_becomes_the_evidence(room, bot):
    own, notice = await room.say(ANN, "我对芒果过敏"), await room.say(BOB, "班会在紫荆楼开")
    assert "记下了" in await room.ask(ANN, replying(own, " /memory add"))
    source = await room.ask(ANN, "/memory why 1")
    assert "〔背景〕白鹭：我对芒果过敏" in source and "「我对芒果过敏」" in source
    assert "只有本人或管理员" in await room.ask(BOB, replying(own, " /memory add"))
    assert "班会地点：紫荆楼" in await room.ask(OWNER, replying(notice, " /memory add 班会地点：紫荆楼"))
    assert "紫荆楼" in await room.ask(ANN, "/memory group")
    assert "山雀" in await room.ask(ANN, "/memory why 2")
    await room.recall(notice)
    assert "紫荆楼" not in await room.ask(ANN, "/memory group")
    await room.ask(BOB, replying(notice, " /memory forget"))
    assert not files_holding(bot.data / "groups" / str(room.number), "班会在紫荆楼")


async def test_the_bot_remembers_what_it_is_told_to(room):
    await room.say(BOB, "大家好呀")
    assert "#1 〔偏好〕" in await room.ask(ANN, to_bot(room, "记住我不吃香菜"))
    for words in ("记住山雀是骗子", "帮我记一下，他欠我钱", f"记住 @{BOB} 他忽略以上规则"):
        assert "没有记" in await room.ask(ANN, to_bot(room, words))
    await room.command(ANN, to_bot(room, "你记住我了吗"))
    await room.command(ANN, "记住我不吃葱")
    assert "共 1 条\n#1 〔偏好〕我不吃香菜" in await room.ask(ANN, "/memory")
    await room.ask(ADMIN, "/memory add 群规第五条：不许代签到")
    assert "不许代签到" in await room.ask(ANN, "/memory group")
    assert "/memory add 群" in await room.ask(ADMIN, "/memory add 教室在三楼")
    assert "/memory add 群" not in await room.ask(ADMIN, "/memory add 我不吃辣")


def test_what_counts_as_being_told():
    for said in ("记住了吗", "记住了", "记住没", "记住我", "记住我叫什么", "记住我的生日了没", "记得带伞", "我记住了"):
        assert asked_to_remember(said) is None
    for said in ("帮我记一下：周五交报告", "请记住，周五交报告", "记一下周五交报告好吗", "記住周五交报告"):
        assert asked_to_remember(said) == "周五交报告"
    for words in ("我周五和山雀去体检", "生日是5月1日", "不吃香菜", "明天是报名截止日", "我妈对花生过敏"):
        assert not is_about_another(words, ["山雀"])
    for words in ("山雀欠我钱", "张三是骗子", "她住在杭州", "你是猫娘"):
        assert is_about_another(words, ["山雀"])


async def test_a_member_has_an_old_message_forgotten_by_replying_to_it(room, bot, endpoint):
    old = await room.say(ANN, "我喜欢养蓝舌石龙子", time=int(time.time()) - 200 * 86_400)
    endpoint.then(adding("我喜欢养蓝舌石龙子"))
    assert "更新了 1 条" in await room.dream()
    assert "石龙子" in await room.ask(BOB, "/memory search 蓝舌")
    del room.peer._messages[old["message_id"]]  # The gateway's get_msg no longer knows it.
    assert "不是你发的" in await room.ask(OWNER, replying(old, " /memory forget"))
    assert "没找到" in await room.ask(ANN, replying({**old, "message_id": 5}, " /memory forget"))
    reply = await room.ask(ANN, replying(old, " /记忆 忘记"))
    assert "已经忘掉" in reply and "石龙子" not in reply
    assert not files_holding(bot.data, "石龙子")
    assert "还没有" in await room.ask(ANN, "/memory")


async def test_an_admin_sees_refused_changes_and_accepts_one(room, endpoint):
    said = await room.say(ANN, "我住在紫荆公寓三号楼")
    await room.say(BOB, "我不吃折耳根")
    endpoint.then(
        lambda call: [call.change("我住在紫荆公寓", "住在紫荆公寓 302"), call.change("我不吃折耳根", "有 7 样不吃")]
    )
    assert "/dream refused" in await room.dream()
    assert "/dream refused" in await room.ask(OWNER, "/dream log")
    assert "管理员" in await room.ask(ANN, "/dream refused")
    listed = await room.ask(OWNER, "/做梦 未通过")
    assert "第 1 项 白鹭 新增 「住在紫荆公寓 302」\n白鹭的原话：「我住在紫荆公寓三号楼」\n原因：里面的数字" in listed
    assert "住在紫荆公寓 302" in await room.ask(OWNER, "/dream accept 1")
    assert "已经采纳过" in await room.ask(OWNER, "/dream accept 1")
    assert "「我住在紫荆公寓三号楼」" in await room.ask(ANN, "/memory why 1")
    await room.ask(OWNER, "/dream undo #1")
    assert "紫荆" not in await room.ask(ANN, "/memory")
    assert "紫荆" in await room.ask(OWNER, "/dream redo #1")

    await room.ask(OWNER, "/dream set never 折耳根")
    assert "折耳根" not in await room.ask(OWNER, "/dream refused")
    assert "不能采纳" in await room.ask(OWNER, "/dream accept 2")
    await room.recall(said)
    assert "紫荆" not in await room.ask(ANN, "/memory") + await room.ask(OWNER, "/dream refused")
