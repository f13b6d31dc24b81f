"""Find the mistakes in .env files that dotenv passes over. One that drops a protection stops the bot.

A mistake names a known setting and a line, never the text of the line, which may be a secret.
"""

import io
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import Binding, parse_stream

from ..errors import SettingsError
from ..messages import OperatorLine, say
from ..settings import PREFIX, Settings

_OURS = [(PREFIX + name).upper() for name in Settings.model_fields]
_ADAPTERS = [f"ONEBOT_{name}" for name in ("ACCESS_TOKEN", "SECRET", "WS_URLS", "API_ROOTS")]
_KNOWN = [*_OURS, *_ADAPTERS, "ENVIRONMENT"]
_CREDENTIALS = ("ONEBOT_ACCESS_TOKEN", "ONEBOT_SECRET")
# The data folder holds who opted out, and which groups are off.
_PROTECTIVE = (*_CREDENTIALS, "EVIDENCE_GROUPS", "EVIDENCE_IGNORE_USERS", "EVIDENCE_JOURNAL_DAYS", "EVIDENCE_DATA_DIR")
_CEILINGS = ("EVIDENCE_DAILY_TOKENS", "EVIDENCE_GROUP_DAILY_TOKENS", "EVIDENCE_MONTHLY_YUAN")
# What a line means to set: `NAME: 1`, `set NAME=1`, `$env:NAME=1`, `- "NAME"=1`
_MEANT = re.compile(r"[^\w#;/]*(?:EXPORT\s+|SETX?\s+|ENV[:\s]+)?\W?((?:EVIDENCE_|ONEBOT_)\w+|ENVIRONMENT\b)", re.ASCII)
# `PORT=8080 EVIDENCE_GROUPS=1`, but not `URL=https://example.com/?onebot_secret=1`
_INSIDE = re.compile(rf"(?<![?&])({'|'.join(_PROTECTIVE)})\s*=")


class Mistake(NamedTuple):
    setting: str
    line: OperatorLine

    @property
    def drops_a_protection(self) -> bool:
        return self.setting in (*_PROTECTIVE, *_CEILINGS, "ENVIRONMENT", "EVIDENCE_DATABASE_URL")


def refuse_dangerous(mistakes: Iterable[Mistake]) -> None:
    if found := next((mistake for mistake in mistakes if mistake.drops_a_protection), None):
        raise SettingsError(found.line)


def bad_lines(path: Path) -> Iterator[Mistake]:
    """The lines that mean to set one of our settings, and do not."""
    seen: dict[str, str] = {}
    previous = ""
    for number, binding in _bindings(path):
        if found := _fault_of(binding, previous, seen):
            yield _mistake(found[0], _place(path, number), found[1])
        key = (binding.key or "").upper()
        seen[key], previous = binding.value or "", _one_spelling(key)


def _fault_of(binding: Binding, previous: str, seen: dict[str, str]) -> tuple[str, str] | None:
    """The setting that suffers, and why."""
    first, *rest = binding.original.string.strip().splitlines()
    key, value = (binding.key or "").upper(), binding.value
    name, meant = _one_spelling(key), _MEANT.match(_plain(first))
    for line in rest:
        if found := _INSIDE.match(_plain(line).strip().removeprefix("EXPORT ")) or re.match("(ENVIRONMENT)=", line):
            return found[1], say("this line's quote is not closed, and swallows it")
    if found := _INSIDE.search(_plain(first if binding.error and not meant else value or "")):
        return found[1], say("it needs a line of its own")
    if meant and not meant[1].startswith("ONEBOT_V12_") and (value is None or meant[1] != name):
        closest = get_close_matches(meant[1], _KNOWN, n=1, cutoff=0)[0]
        return closest, say("write NAME=value, with a plain = and paired quotes")
    if value is None and previous in _PROTECTIVE and re.fullmatch(r"[!-~][ -~]*", first) and "=" not in first:
        return previous, say("its value must be on the same line as its name")
    if name in _CREDENTIALS and (rest or (value or "").startswith(tuple("“”‘’＂＇「"))):
        return name, say("use a pair of plain quotes, or none")
    if name in _PROTECTIVE and seen.get(key) and seen[key] != value:
        return name, say("it is set twice, and only the last would count")
    return None


def lost_protections(paths: Sequence[Path], in_effect: Collection[str]) -> Iterator[Mistake]:
    """Those that someone wrote down, and that are not among the upper-case names `in_effect`."""
    missing = [name for name in _PROTECTIVE if name not in in_effect]
    written = [(_place(path, number), name, True) for path in paths for number, name in _given(path)]
    written += [(say("the environment"), _one_spelling(name.upper()), False) for name in os.environ]
    for where, name, is_in_file in written:
        if is_in_file and name in missing:
            cause = say(
                "it ends up empty. Check whether an empty value in the environment, another file or another spelling overrides it"
            )
            yield _mistake(name, where, cause)
        if (meant := _misspelt(name, loosely=is_in_file)) in missing:
            yield _mistake(meant, where, say("its name is misspelt"))
    read = ", ".join(map(str, paths))
    for path in _unread(paths):
        for name in (name for _, name in _given(path) if name in missing):
            yield _mistake(name, str(path), say("only {read} are read. Move it there", read=read))


def harmless_mistakes(paths: Sequence[Path]) -> Iterator[Mistake]:
    """What is left once the bot has started: lines and names that have no effect."""
    for path in paths:
        yield from bad_lines(path)
    for name in sorted({*(name for path in paths for _, name in _given(path)), *map(str.upper, os.environ)}):
        if re.fullmatch(r"EVIDENCE_\w+", name, re.ASCII) and name not in _OURS:
            meant = get_close_matches(name, _OURS, n=1, cutoff=0)[0]
            line = say("{name} is not a setting and has no effect. Did you mean {meant}?", name=name, meant=meant)
            yield Mistake(meant, line)


def _mistake(setting: str, where: str, cause: str) -> Mistake:
    return Mistake(
        setting, say("Bad setting {setting} in {where}: {cause}.", setting=setting, where=where, cause=cause)
    )


def _place(path: Path, number: int) -> str:
    return say("{path}, line {number}", path=path, number=number)


def _bindings(path: Path) -> Iterable[tuple[int, Binding]]:
    """With their line numbers, and without comments."""
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        text = None
    # UTF-16 without a byte order mark is valid UTF-8, full of NULs.
    if text is None or "\0" in text:
        raise SettingsError("{path} is not UTF-8, and NoneBot reads nothing else. Save it as UTF-8.", path=path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.key or binding.error:
            written = binding.original.string
            blank = written[: len(written) - len(written.lstrip())]
            yield binding.original.line + blank.count("\n"), binding


def _given(path: Path) -> list[tuple[int, str]]:
    return [(number, _plain(line.key)) for number, line in _bindings(path) if line.key and (line.value or "").strip()]


def _unread(paths: Sequence[Path]) -> list[Path]:
    """Notepad adds .txt to a name, and a misspelt ENVIRONMENT leaves .env.prod out."""
    unread = [path.with_name(path.name + ".txt") for path in paths]
    return unread + [path.with_name(".env.prod") for path in paths[1:] if not path.is_file()]


def _plain(text: str) -> str:
    """As it looks to a person: no full-width forms, invisible characters or case."""
    visible = (char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return _one_spelling("".join(visible).upper())


def _one_spelling(text: str) -> str:
    return text.replace("ONEBOT_V11_", "ONEBOT_")


@lru_cache(1024)
def _misspelt(name: str, loosely: bool) -> str | None:
    """EVIDENSE_GROUPS is a slip of the finger. ONEBOT_TOKEN is a loose guess."""
    if name in _KNOWN or name.startswith("ONEBOT_V12_"):
        return None
    if close := get_close_matches(name, _KNOWN, n=1, cutoff=0.92):
        return close[0]
    family, _, rest = name.partition("_")
    siblings = [known.partition("_")[2] for known in _KNOWN if known.startswith(f"{family}_")]
    close = get_close_matches(rest, siblings, n=1, cutoff=0.56) if loosely else []
    return f"{family}_{close[0]}" if close else None
