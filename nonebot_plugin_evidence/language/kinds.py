"""The kinds of fact."""

from enum import Enum


class FactKind(str, Enum):
    """The value is what is stored, and what people and models read."""

    PREFERENCE = "偏好"
    BACKGROUND = "背景"
    TODO = "待办"
    DECISION = "决策"
    ERROR = "错误"
    FILE = "文件"

    def __str__(self) -> str:
        return self.value


FACT_KINDS = tuple(FactKind)
CLOSABLE_KINDS = (FactKind.TODO, FactKind.ERROR)
DATED_KINDS = (FactKind.TODO, FactKind.DECISION)
