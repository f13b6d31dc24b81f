"""Secrets in a table, where only the column's heading or the cell to the left says what a value is."""

import re
from functools import lru_cache

from ..language.secrets.finder import Secret, find_secrets
from ..language.secrets.kinds import Kind

LONGEST_HEADING = 30
_CARD_DIGITS = 12
_SAMPLES = ("83749261", "837492615038", "lxm_1990", "Zx9kq2m7Lp")
"""A heading announces what the masks would take one of these for, if it stood after the heading in a message."""
# 家长电话2, 密码（必填）, 姓名/学号
_BETWEEN_LABELS = re.compile(r"[\d*/、()（）:：]+")
_DAY = r"(?!(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?![\d-]))"
_NUMBER = re.compile(rf"(?<![A-Za-z\d.-]){_DAY}[A-Za-z(+]{{0,4}}\d(?:[ )-]{{0,2}}\d){{4,}}[\dA-Za-z]*")
_VALUES = {
    Kind.PASSWORD: re.compile(r"[!-~]{3,}"),
    Kind.KEY: re.compile(r"[!-~]{8,}"),
    Kind.ACCOUNT: re.compile(r"[!-~]{5,}"),
}


@lru_cache(4096)
def announced_by(heading: str) -> tuple[Kind, ...]:
    """Credentials come first, since they are hidden from more readers."""
    labels = filter(None, map(str.strip, _BETWEEN_LABELS.split(heading[: 4 * LONGEST_HEADING])))
    kinds = {
        secret.kind
        for label in labels
        for sample in _SAMPLES
        for secret in find_secrets(f"{label}：{sample}")
        if secret.kind not in _kinds_alone(sample)
    }
    return tuple(sorted(kinds, key=lambda kind: (not kind.is_credential, kind.name)))


def secrets_in_cell(cell: str, heading: str, left: str) -> list[Secret]:
    """They may overlap. `left` is the cell before, which in a form is the label."""
    kinds = announced_by(heading) + (announced_by(left) if len(left) <= LONGEST_HEADING else ())
    return [
        # Under 账号, only a long number is a card's.
        Secret(*value.span(), Kind.NUMBER if kind is Kind.BANK_CARD and len(value[0]) < _CARD_DIGITS else kind)
        for kind in kinds
        for value in _VALUES.get(kind, _NUMBER).finditer(cell)
    ]


@lru_cache
def _kinds_alone(sample: str) -> set[Kind]:
    return {secret.kind for secret in find_secrets(sample)}
