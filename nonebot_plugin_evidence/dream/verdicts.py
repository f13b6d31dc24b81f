"""`check_changes`: the shape of a second opinion, and the list of standing facts that it may name."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..language.masking import Masker, plain
from ..language.secrets.finder import hide_secrets
from ..language.text import Masked, clip
from ..llm.dialects import Function, Question, strict_object
from ..memory.facts import GROUP, Fact
from ..memory.profiles import by_subject
from ..memory.view import for_model

STANDING_TOKENS = 6000
"""What a second opinion may hold beyond a packet's worth. A context of 16,384 tokens then still suffices."""
REPLACES_RULE = """\
replaces 列出同一个人（或群）的现有记忆里，因为这条改动而不再成立或变得多余的编号，没有就留空。逐条对照，看意思而不是字面：说的是同一方面（住处、工作、惯用的东西、同一件事的规矩或做法）而两者不能同时为真，或者新的已经包含了旧的，就要列出。能并存的不列：另添一样、别的方面、一次例外、临时的安排。"""
_WHY_TOKENS = 60
_SCHEMA = strict_object(
    verdicts={
        "type": "array",
        "items": strict_object(
            change={"type": "integer"},
            holds={"type": "boolean"},
            why={"type": "string"},
            replaces={"type": "array", "items": {"type": "integer"}},
        ),
    }
)


class Verdict(NamedTuple):
    objection: str
    """Empty if the change holds."""
    replaces: tuple[int, ...] | None = None
    """The facts that it ends or repeats. None if the answer left that out."""


Verdicts = dict[int, Verdict]
"""By change number. Every change has one."""


def question(system: Masked, text: Masked, changes: int, max_tokens: int) -> Question[Verdicts]:
    """An answer that passes over a change is sent back once. After that, a few gaps count as refusals."""
    was_sent_back = False

    def read(arguments: dict[str, Any]) -> Verdicts:
        nonlocal was_sent_back
        given = _given(arguments)
        missing = [number for number in range(1, changes + 1) if number not in given]
        if missing and (not was_sent_back or 2 * len(missing) > changes):
            was_sent_back = True
            raise ValueError(f"第 {'、'.join(map(str, missing[:10]))} 条没有结论，每条都要有 change 和 holds")
        return {number: given.get(number, Verdict("没有给出结论")) for number in range(1, changes + 1)}

    return Question(system, text, Function("check_changes", "提交复核结论", _SCHEMA, read), max_tokens)


def _given(arguments: dict[str, Any]) -> Verdicts:
    given = arguments.get("verdicts")
    if not isinstance(given, list):
        raise ValueError("缺少 verdicts 数组")
    verdicts: Verdicts = {}
    for verdict in (verdict for verdict in given if isinstance(verdict, dict)):
        number, holds = str(verdict.get("change")).strip("# ")[:9], str(verdict.get("holds")).lower()
        if number.isdecimal() and holds in ("true", "false") and not verdicts.get(int(number), Verdict("")).objection:
            why = clip(plain(hide_secrets(str(verdict.get("why") or "")[:500])), _WHY_TOKENS) or "没有说明原因"
            replaces = verdict.get("replaces")
            verdicts[int(number)] = Verdict(
                "" if holds == "true" else why, None if replaces is None else numbers_in(replaces)
            )
    return verdicts


def numbers_in(value: object) -> tuple[int, ...]:
    """Small models write `3`, `"#3"` or `"3,4"` for `[3, 4]`."""
    return tuple(dict.fromkeys(map(int, re.findall(r"(?<![\d-])\d{1,9}(?!\d)", str(value)))))


def whose(subject: str, masker: Masker) -> str:
    return "群" if subject == GROUP else masker.alias(subject)


def standing_line(fact: Fact, masker: Masker) -> str:
    return f"- #{fact.number} {for_model(masker.mask(fact.text), fact.due)}"


def standing_text(facts: Iterable[Fact], masker: Masker) -> Masked:
    sections = (
        [f"{whose(subject, masker)}的现有记忆：", *(standing_line(fact, masker) for fact in own), ""]
        for subject, own in by_subject(facts).items()
    )
    return Masked("".join(line + "\n" for lines in sections for line in lines))
