"""An invented group's card. `python -m tests.outbox.sample FILE` draws the picture that the manual shows."""

import sys
from pathlib import Path

from nonebot_plugin_evidence.outbox.card import draw_card, find_typeface
from nonebot_plugin_evidence.outbox.contents import Card, Item

CARD = Card(
    "记忆整理",
    "2026-05-25 21:40 周一",
    scanned=1284,
    kept=76,
    applied=3,
    refused=1,
    changes=[
        Item(12, "更新", "例会从周三改到每周五晚上八点", "青柠", "决策"),
        Item(31, "新增", "提问先给结论，再讲原因；代码一律贴文字，不要截图", "白鹭", "决策"),
        Item(27, "完成", "给官网续 HTTPS 证书", "山雀", "待办"),
    ],
    decisions=[
        Item(12, "05-25", "例会从周三改到每周五晚上八点", "青柠"),
        Item(24, "05-22", "新版本的数据库用 PostgreSQL", "青柠"),
    ],
    todos=[
        Item(22, "逾期", "整理上个月的活动账单", "阿澈", "05-23 到期"),
        Item(29, "今天", "把网关迁移的周报发到群文件", "山雀"),
        Item(30, "05-29", "订好线下聚会的场地", "白鹭"),
    ],
)

if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(draw_card(CARD, find_typeface(None)))
