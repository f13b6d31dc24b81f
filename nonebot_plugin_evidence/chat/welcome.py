"""What a new member is told."""

from ..audience import ANYONE
from ..language.text import clip
from ..memory.facts import GROUP
from ..memory.sections import in_order, is_rule
from ..workspace import Group

_RULES = 10
_RULE_TOKENS = 80
_CHARACTERS = 450


def welcome_text(group: Group, prefix: str) -> str:
    """It blocks."""
    roster, rules = group.journal.roster(), in_order(filter(is_rule, group.facts(ANYONE, [GROUP])))
    lines: list[str] = []
    for rule in rules[:_RULES]:
        line = f"· {clip(roster.with_names(rule.text), _RULE_TOKENS)}"
        if sum(map(len, lines)) + len(line) > _CHARACTERS:
            break
        lines.append(line)
    if more := len(rules) - len(lines):
        lines.append(f"还有 {more} 条，发送 {prefix}记忆 本群 查看。")
    if group.journal.state().recording:
        notice = f"我会记录本群的消息和文件，用来整理记忆、回答问题。不想被记录，发送 {prefix}记忆 忘记我，私聊我也行。"
    else:
        notice = "我现在没有记录本群的消息。"
    return "\n".join(["欢迎！本群的规矩：" if rules else "欢迎！", *lines, notice])
