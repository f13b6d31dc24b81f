"""The kinds of secret, and how a rule reports one."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum

from ...system.deferred import large_pattern


class Kind(Enum):
    PASSWORD = "密码"
    KEY = "密钥"
    IDENTITY = "证件号"
    BANK_CARD = "卡号"
    SEGMENT = "消息段"
    PHONE = "电话"
    EMAIL = "邮箱"
    ACCOUNT = "账号"
    NUMBER = "号码"
    DOWNLOAD = "下载链接"
    LINK_PART = "参数"

    @property
    def label(self) -> str:
        return self.value

    @property
    def is_credential(self) -> bool:
        """A credential is never shown again. The other kinds are kept only from models."""
        return self in (Kind.PASSWORD, Kind.KEY, Kind.IDENTITY, Kind.BANK_CARD)


Claim = tuple[int, int, Kind | None]
"""A span of folded text. Without a kind it is known to be harmless, and later rules leave it alone."""

Rule = Callable[[str], Iterable[Claim]]


def pattern(source: str) -> re.Pattern[str]:
    """In any case. A Chinese character is no word character, so that `\\b` falls between 的 and key."""
    return large_pattern(source, re.IGNORECASE | re.ASCII | re.VERBOSE)


def rule(kind: Kind | None, source: str) -> Rule:
    """Claims the group that took part in each match, or else the whole match."""
    compiled = pattern(source)

    def claims(text: str) -> Iterator[Claim]:
        for found in compiled.finditer(text):
            yield *found.span(found.lastindex or 0), kind

    return claims
