"""The words of the commands in English and Chinese, and hints written in either."""

import re

COMMANDS = {"dream": "做梦", "memory": "记忆", "ask": "问", "recap": "回顾"}
_HELP = "帮助 用法 说明 菜单"
ACTIONS = {
    "memory": {
        "mine": "我的 我 me my list 列表 查看",
        "group": "本群 群 群规 rules",
        "todo": "待办 日程 安排 todos",
        "faq": "常见问题",
        "files": "文件 群文件",
        "file": "摘要",
        "search": "搜索 搜 查找 查询 find",
        "why": "来源 为什么",
        "add": "添加 新增",
        "edit": "修改 更正",
        "done": "完成",
        "who": "进度 谁完成了",
        "remind": "提醒",
        "forget": "删除 忘记 忘掉",
        "undo": "撤销",
        "redo": "重做 恢复",
        "held": "私密 私密消息",
        "release": "公开",
        "remember": "记住",
        "switch": "切换 换群 切换群 选群",
        "help": _HELP,
    },
    "dream": {
        "preview": "预览",
        "review": "复查",
        "status": "状态",
        "log": "日志 记录",
        "undo": "撤销",
        "redo": "重做 恢复",
        "refused": "未通过 没通过",
        "accept": "采纳 接受",
        "set": "设置 设定",
        "on": "开启 开",
        "off": "关闭 关",
        "card": "卡片",
        "digest": "早报",
        "remind": "提醒",
        "help": _HELP,
    },
    "recap": {"help": _HELP},
    "ask": {},
}
"""Each action's other spellings. Chinese hints use the first."""
TAKES_WORDS = {"files", "file", "search", "add", "edit", "remind", "remember", "switch", "set"}
"""What follows these is kept as typed. The others take only numbers and a few fixed words."""
SPELLINGS = {
    command: {word: action for action, words in actions.items() for word in (action, *words.split())}
    for command, actions in ACTIONS.items()
}

_PHRASES = {"forget me": "忘记我", "remember me": "记住我", "confirm": "确认", "default": "默认", "all": "全部"}
_PHRASES |= {"cancel": "取消"}
# §memory why, §dream card on/off
_HINT = re.compile(rf"§({'|'.join(COMMANDS)})((?:[ /][a-z]+\b)*)", re.ASCII)
_HINT_WORD = re.compile(r"\w+ me\b|\w+")


def spelled(text: str, prefix: str, chinese: bool) -> str:
    """Our own text, with each `§memory why` as `/memory why` or as `/记忆 来源`."""

    def command(hint: re.Match[str]) -> str:
        if not chinese:
            return prefix + hint[0][1:]
        forms = _PHRASES | {action: words.split()[0] for action, words in ACTIONS[hint[1]].items()}
        return prefix + COMMANDS[hint[1]] + _HINT_WORD.sub(lambda word: forms.get(word[0], word[0]), hint[2])

    return _HINT.sub(command, text)
