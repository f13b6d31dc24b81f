"""Chinese for what pydantic, Typer and NoneBot say about a bad value or command. They offer no catalogue."""

import re

# Tried in order. Each pattern is its own example, with `(.+)` for the part that is kept.
_PHRASES = {
    r"Value error, ": "",
    r"Input should be a valid integer.*": "应该是整数",
    r"Input should be a (?:valid|finite) (?:number|decimal).*": "应该是数字",
    r"Input should be a valid boolean.*": "应该是 true 或 false",
    r"Input should be a valid string.*": "应该是文字",
    r"Input should be a valid (?:dictionary|mapping).*": '应该是 JSON 对象，比如 {"名字": "值"}',
    r"Input should be a valid (?:set|list|tuple).*": '应该是 JSON 列表，比如 ["123456"]',
    r"Input should be greater than or equal to (\S+)": r"不能小于 \1",
    r"Input should be less than or equal to (\S+)": r"不能大于 \1",
    r"Input should be greater than (\S+)": r"必须大于 \1",
    r"Input should be less than (\S+)": r"必须小于 \1",
    r"Input should be ('.+') or ('.+')": r"只能是 \1 或 \2",
    r"Input is not a valid path.*": "应该是路径",
    r"Field required": "少写了一项",
    r"Tuple should have at most (\d+) items.*": r"最多写 \1 项",
    r"could not (?:parse value and unit from byte string|interpret byte unit.*)": "应该是大小，比如 8MiB 或字节数",
    r"value is not a valid IPv4 or IPv6 address": "应该是 IP 地址，比如 127.0.0.1",
    r"Port (?:could not be cast|out of range).*": "端口应该是 1 到 65535 的整数",
    r"Invalid IPv6 URL": "地址里的方括号不成对",
    r'error parsing env var "(.+)"': r"读不懂 \1 的值",
    r"No such command ('.*?')\.": r"没有 \1 这个命令。",
    r"No such option(?:: (\S+)| '(.+?)'\.)": r"没有 \1\2 这个选项。",
    r" (?:Did you mean (.+)\?|\(Possible options: (.+)\))": r"是不是想写 \1\2？",
    r"Missing command\.": "缺少命令。",
    r"Missing argument ('.+')\.": r"缺少参数 \1。",
    r"Missing option ('.+')\.": r"缺少选项 \1。",
    r"Option ('.+') requires an argument\.": r"选项 \1 后面要跟一个值。",
    r"Option ('.+') does not take a value\.": r"选项 \1 后面不能跟值。",
    r"Got unexpected extra argument\S* \((.*)\)": r"多了参数：\1",
    r"Invalid value for ('.+?'): ": r"\1 的值不对：",
    r"'[^']*' is not a valid int.*": "应该是整数",
    r"[\d.-]+ is not in the range (.+)<=x<=(.+)\.": r"不能小于 \1，也不能大于 \2",
    r"[\d.-]+ is not in the range x>=(.+)\.": r"不能小于 \1",
    r" is not one of (.+)\.": r" 不在可选的值里：\1。",
    r"(?:Path|File) ('.+') is not readable\.": r"没有权限读 \1。",
    r"Bad (minute|hour|day-of-month|month|day-of-week)": r"\1 这一段不对",
    r"^Usage: ": "用法：",
}


def in_chinese(message: str) -> str:
    """What is not known here stays as the library wrote it."""
    for pattern, chinese in _PHRASES.items():
        message = re.sub(pattern, chinese, message)
    return message
