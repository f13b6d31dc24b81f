"""A member's names and alias, and the ways in which others write them."""

import re
from functools import cache, lru_cache
from string import ascii_uppercase

from msgspec import Struct

from .text import simplified
from .vocabulary import lists_in, words

NAME_PIECE = re.compile(r"[^\W_丶丨]+")
_RUNS = re.compile(r"[a-z]+|[\u4e00-\u9fff]+")
_CLASS = re.compile(r"^.*[班级届系院组部栋室]")
_TITLE = re.compile(f"的?{lists_in('names')('titles')}$")
# A card with one of these is a sentence, and a name in it is somebody else's: 喜欢周杰伦.
_SENTENCE = re.compile("[爱吃喝想要的不是我在了]|喜欢")
_FAMILIAR = "小老阿"
_DOUBLE_SURNAMES = words("names", "double surnames")
_SURNAMES = "".join(words("names", "surnames"))


class Member(Struct, frozen=True, omit_defaults=True, gc=False):
    number: int
    name: str = ""
    names: tuple[str, ...] = ()
    last_day: int = 0
    is_bot: bool = False
    was_erased: bool = False
    fingerprints: tuple[str, ...] = ()
    """Of names that are not kept, and that masking must still find."""

    @property
    def alias(self) -> str:
        """用户A to 用户Z, then 用户AA."""
        suffix, rest = "", self.number
        while rest:
            rest, letter = divmod(rest - 1, 26)
            suffix = ascii_uppercase[letter] + suffix
        return "用户" + suffix


@cache
def common_words() -> frozenset[str]:
    """Words that no member's card can own. A fixed list, whose origin is in training/README.md."""
    return frozenset(words("common"))


@lru_cache(20_000)
def spellings(name: str) -> frozenset[str]:
    """For a lower-case name: the whole, its first piece, and any personal name inside, with or without its surname."""
    found: set[str] = set()
    for written in {name, simplified(name)}:
        pieces = NAME_PIECE.findall(written)
        personal = [name for run in _RUNS.findall(written) for name in _personal_names(run) if is_distinctive(name)]
        given = [name[-2:] for name in personal if len(name) >= 3 and name[0] not in _FAMILIAR]
        found.update([written, *pieces[:1], *personal, *given])
        found.update(piece for piece in pieces if not _is_remark(piece, written))
    return frozenset(filter(is_distinctive, found))


def _personal_names(run: str) -> list[str]:
    """刘洋洋 in 刘洋洋, 二班刘洋洋, 刘洋洋爸爸, 产品经理刘洋洋 or 刘洋洋销售."""
    if run.isascii():
        return []
    rest = _CLASS.sub("", run)
    name = _TITLE.sub("", rest)
    if _is_personal(name) or (name != rest and 2 <= len(name) <= 3):
        return [name]
    cuts = [cut for size in (4, 3, 2) for cut in ((name[-size:], name[:-size]), (name[:size], name[size:]))]
    return [part for part, role in cuts if _is_beside_role(simplified(part), simplified(role))][:1]


def _is_personal(name: str) -> bool:
    name = simplified(name)
    if name.startswith(_DOUBLE_SURNAMES):
        return 3 <= len(name) <= 4
    return 2 <= len(name) <= 3 and name[0] in _SURNAMES + _FAMILIAR


def _is_beside_role(name: str, role: str) -> bool:
    """产品经理刘洋洋 and 运维小王, but not 快乐小狗 or 高级工程师."""
    common = common_words()
    if len(role) < 2 or _SENTENCE.search(role) or name[:2] in common or not _is_personal(name):
        return False
    if name[0] in _FAMILIAR:
        return len(name) == 2 and name[1] in _SURNAMES
    return len(name) >= 3 or role[-2:] in common or role[-1] in "师员长管监理维端委售"


def _is_remark(piece: str, name: str) -> bool:
    """As in 孙悦（请假中）."""
    return name[: name.index(piece)].endswith(("(", "（", "[", "【"))


def is_distinctive(name: str) -> bool:
    """A card such as 不, 咖啡 or 数据分析 is also words, and replacing it would change what was said."""
    common = common_words()
    is_two_words = any(name[:cut] in common and name[cut:] in common for cut in range(2, len(name) - 1))
    return sum(map(str.isalpha, name)) >= (3 if name.isascii() else 2) and name not in common and not is_two_words
