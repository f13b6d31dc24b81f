"""The ways in which others write a member's card or nickname."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from ..text import simplified

_PIECES = re.compile(r"[^\W_丶丨]+")
_RUNS = re.compile(r"[a-z]+|[\u4e00-\u9fff]+")
_CLASS_OR_TITLE = re.compile(r"^.*[班级届系院组部]|(?:的?(?:妈妈?|爸爸?|家长|爷爷|奶奶)|老师|同学)$")
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦"
    "付方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤小老阿"
)


@cache
def common_words() -> frozenset[str]:
    return frozenset((files(__package__) / "common_words.txt").read_text("utf-8").split())


@lru_cache(20_000)
def spellings(name: str) -> frozenset[str]:
    """For a lower-case name: the whole, its first piece, and any personal name inside, as in 计科2班刘洋 or 王小明妈妈."""
    found: set[str] = set()
    for written in {name, simplified(name)}:
        pieces = _PIECES.findall(written)
        inner = (_CLASS_OR_TITLE.sub("", run) for run in _RUNS.findall(written))
        personal = [run for run in inner if 2 <= len(run) <= 3 and simplified(run[0]) in _SURNAMES]
        found.update([written, *pieces[:1], *personal], [piece for piece in pieces if not _is_remark(piece, written)])
    return frozenset(filter(_is_distinctive, found))


def _is_remark(piece: str, name: str) -> bool:
    """As in 孙悦（请假中）."""
    return name[: name.index(piece)].endswith(("(", "（", "[", "【"))


def _is_distinctive(name: str) -> bool:
    """A card such as 不, 咖啡 or 数据分析 is also words, and replacing it would change what was said."""
    words = common_words()
    is_two_words = any(name[:cut] in words and name[cut:] in words for cut in range(2, len(name) - 1))
    return sum(map(str.isalpha, name)) >= (3 if name.isascii() else 2) and name not in words and not is_two_words
