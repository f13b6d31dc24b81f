"""What of a passage may be shown. Its neighbours and its column headings have a say in that."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

from ..language.confidences import is_bare_request, is_confidence
from ..language.markup import guarded
from ..language.secrets.finder import Secret, find_secrets
from ..language.secrets.kinds import Kind
from ..language.text import spliced
from .headers import LONGEST_HEADING, announced_by
from .passages import Passage, cut
from .places import FilePlace

_CARD_DIGITS = 12
_DAY = r"(?!(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?![\d-]))"
_NUMBER = re.compile(rf"(?<![A-Za-z\d.-]){_DAY}[A-Za-z(+]{{0,4}}\d(?:[ )-]{{0,2}}\d){{4,}}[\dA-Za-z]*")
_VALUES = {
    Kind.PASSWORD: re.compile(r"[!-~]{3,}"),
    Kind.KEY: re.compile(r"[!-~]{8,}"),
    Kind.ACCOUNT: re.compile(r"[!-~]{5,}"),
}


def is_held_back(passage: Passage) -> bool:
    """A confidence, or what stands beside a bare 别外传."""
    beside = passage.before.rpartition("\n")[2], passage.after.partition("\n")[0]
    own = passage.words, passage.title, *(value for _, value in passage.cells)
    return any(map(is_confidence, own)) or any(map(is_bare_request, beside))


def protected(passage: Passage) -> str:
    """Its words without credentials, and with the other secrets guarded: people see those, and a model does not."""
    words, shift = passage.words, len(passage.before) + 1
    secrets, in_cells = find_secrets(words), list(_in_cells(passage))
    for start, end, kind in find_secrets(f"{passage.before}\n{words}\n{passage.after}"):
        secrets.append(Secret(max(start - shift, 0), min(end - shift, len(words)), kind))
    # Its own heading knows best: a phone number may stand in the column beside the passwords.
    placed = {at for start, end, _ in in_cells for at in range(start, end)}
    guesses = {one for one in secrets if one.kind is Kind.PASSWORD and placed.issuperset(range(one.start, one.end))}
    secrets = in_cells + [secret for secret in secrets if secret.start < secret.end and secret not in guesses]
    edits = (
        (start, end, f"[{kind.label}]" if kind.is_credential else guarded(kind.label, words[start:end]))
        for start, end, kind in _merged(secrets)
    )
    return spliced(words, edits)


def opening_of(passages: Iterable[Passage], length: int) -> list[str]:
    """The first passages that may be shown, protected, until they are longer than `length`."""
    shown = []
    for passage in passages:
        if length < 0:
            break
        length -= len(passage.words)
        if not is_held_back(passage):
            shown.append(protected(passage))
    return shown


def without_column_secrets(text: str, places: Sequence[FilePlace], parser: str) -> str:
    """For a short text. Its layout stays."""
    kinds = {row.words[start:end]: kind for row in cut(text, places, parser) for start, end, kind in _in_cells(row)}
    for value in sorted(kinds, key=len, reverse=True):
        text = text.replace(value, f"[{kinds[value].label}]")
    return text


def _in_cells(passage: Passage) -> Iterator[Secret]:
    """Only the column's heading says what a value is, or in a form the cell to its left. They may overlap."""
    at, left = 0, ""
    for (heading, value), label in zip(passage.cells, chain(passage.labels, repeat("")), strict=False):
        at += len(heading) + bool(heading)
        for kind in announced_by(label or heading) + (announced_by(left) if len(left) <= LONGEST_HEADING else ()):
            for found in _VALUES.get(kind, _NUMBER).finditer(value):
                is_short = kind is Kind.BANK_CARD and len(found[0]) < _CARD_DIGITS  # Under 账号, it is then no card's.
                yield Secret(at + found.start(), at + found.end(), Kind.NUMBER if is_short else kind)
        at, left = at + len(value) + 1, value


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            last = merged.pop()
            secret = Secret(last.start, max(last.end, secret.end), last.kind if last.is_credential else secret.kind)
        merged.append(secret)
    return merged
