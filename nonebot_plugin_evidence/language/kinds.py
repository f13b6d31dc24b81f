"""The kinds of fact."""

from typing import Literal, get_args

FactKind = Literal["偏好", "背景", "待办", "决策", "错误", "文件"]
FACT_KINDS: tuple[FactKind, ...] = get_args(FactKind)
CLOSABLE_KINDS: tuple[FactKind, ...] = ("待办", "错误")
DATED_KINDS: tuple[FactKind, ...] = ("待办", "决策")
