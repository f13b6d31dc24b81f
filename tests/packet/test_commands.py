import pytest

from nonebot_plugin_evidence.packet.commands import is_command

from ..support import ANN

ORDINARY = [
    *("#通知 周五例会取消", "！明天停课", "#3 已经修好了", "/etc 目录下的配置别动", "#12 合并", "!今晚断电"),
    *("#公告 换教室", "！实验室钥匙放门卫", "/var 满了", "/uploads 目录只读", "/usr/bin 里没有", ".env 别提交"),
]
COMMANDS = [
    *("/签到", "#抽卡", "！签到", "!help", ".r 1d100", "#点歌 晴天", "#今日运势", "#我的背包", "#雷电将军面板"),
    *("/天气 北京", "/ask 作业是明天交吗", "/memory add 群 周五不开会", "⟦@3889000123⟧ /签到", "#绑定 123456789"),
]


@pytest.mark.parametrize("text", ORDINARY)
def test_a_sentence_after_a_sign_is_no_command(text):
    assert not is_command(text)


@pytest.mark.parametrize("text", COMMANDS)
def test_a_command_is_one(text):
    assert is_command(text)


def test_only_commands_are_dropped(chat):
    for text in (*ORDINARY, *COMMANDS):
        chat.say(ANN, text)
    packet = chat.packet()
    assert packet.tally.dropped["空命令"] == len(COMMANDS)
    assert "#通知 周五例会取消" in [row.parts[0].record.text for row in packet.rows]
