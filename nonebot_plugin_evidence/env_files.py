"""Find the mistakes in .env files that dotenv passes over, and that would silently drop a protection.

An error names a known setting and a line, never the text of the line, which may be a secret.
"""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from .bilingual import say
from .errors import SettingsError
from .settings import PREFIX, Settings

_OURS = [(PREFIX + name).upper() for name in Settings.model_fields]
_ADAPTERS = [f"ONEBOT_{name}" for name in ("ACCESS_TOKEN", "SECRET", "WS_URLS", "API_ROOTS")]
_KNOWN = [*_OURS, *_ADAPTERS, "ENVIRONMENT"]
_CREDENTIALS = ("ONEBOT_ACCESS_TOKEN", "ONEBOT_SECRET")
# The data folder holds who opted out, and which groups are off.
_PROTECTIVE = (*_CREDENTIALS, "EVIDENCE_GROUPS", "EVIDENCE_IGNORE_USERS", "EVIDENCE_JOURNAL_DAYS", "EVIDENCE_DATA_DIR")
# What a line means to set: `NAME: 1`, `set NAME=1`, `$env:NAME=1`, `- "NAME"=1`
_MEANT = re.compile(r"[^\w#;/]*(?:EXPORT\s+|SETX?\s+|ENV[:\s]+)?\W?((?:EVIDENCE_|ONEBOT_)\w+|ENVIRONMENT\b)", re.ASCII)
_INSIDE = re.compile(rf"({'|'.join(_PROTECTIVE)}|ENVIRONMENT)\s*=")


def check_lines(path: Path) -> None:
    """Every line that means to set one of our settings does so."""
    seen: dict[str, str] = {}
    previous = ""
    for number, binding in _bindings(path):
        first, *rest = binding.original.string.strip().splitlines()
        key, value = (binding.key or "").upper(), binding.value
        name, where = _one_spelling(key), _place(path, number)
        swallowed = [line for line in rest if not line.lstrip().startswith("#")]
        if found := _INSIDE.search(_plain("\n".join(swallowed))):
            raise SettingsError(
                f"Bad setting in {where}: its quote is not closed, and swallows {found[1]} below.",
                operator=f"设置有误（{where}）：引号没有闭合，把下面的 {found[1]} 也包了进去。",
            )
        meant = _MEANT.match(_plain(first))
        if meant and not meant[1].startswith("ONEBOT_V12_") and (value is None or meant[1] != name):
            closest = get_close_matches(meant[1], _KNOWN, n=1, cutoff=0)[0]
            raise SettingsError(
                f"Bad setting {closest} in {where}: write NAME=value, with a plain = and paired quotes.",
                operator=f"{closest} 设置有误（{where}）：请写成 名字=值，等号用半角，引号要成对。",
            )
        if not rest and (found := _INSIDE.search(_plain(first if binding.error else value or ""))):
            raise SettingsError(
                f"Bad setting {found[1]} in {where}: it needs a line of its own.",
                operator=f"{found[1]} 设置有误（{where}）：它要单独写一行。",
            )
        if value is None and previous in _PROTECTIVE and re.fullmatch(r"[!-~][ -~]*", first) and "=" not in first:
            raise SettingsError(
                f"Bad setting {previous} in {where}: its value must be on the same line as its name.",
                operator=f"{previous} 设置有误（{where}）：值要和名字写在同一行。",
            )
        if name in _CREDENTIALS and (rest or (value or "").startswith(tuple("“”‘’＂＇「"))):
            raise SettingsError(
                f"Bad setting {name} in {where}: use a pair of plain quotes, or none.",
                operator=f"{name} 设置有误（{where}）：请用一对半角引号，或者不加引号。",
            )
        if name in _PROTECTIVE and seen.get(key) and seen[key] != value:
            raise SettingsError(
                f"Bad setting {name} in {where}: it is set twice, and only the last would count.",
                operator=f"{name} 设置有误（{where}）：写了两次，只有最后一次会生效。",
            )
        seen[key], previous = value or "", name


def check_protections(paths: list[Path], in_effect: Mapping[str, object]) -> None:
    """A protection that someone wrote down is in effect. `in_effect` has the final values, by upper-case name."""
    missing = [name for name in _PROTECTIVE if in_effect.get(name) in (None, "")]
    for path in paths:
        for number, name in _given(path):
            where = _place(path, number)
            if name in missing:
                raise SettingsError(
                    f"Bad setting {name} in {where}: it ends up empty. Check whether an empty value in the environment, "
                    "another file or another spelling overrides it.",
                    operator=f"{name} 设置有误（{where}）：最后生效的是空值。请检查它是不是被环境变量、另一个文件或另一种写法里的空值覆盖了。",
                )
            if (meant := _misspelt(name, loosely=True)) in missing:
                raise SettingsError(
                    f"Bad setting in {where}: there is no such name. Did you mean {meant}?",
                    operator=f"设置有误（{where}）：没有这个名字。是不是想写 {meant}？",
                )
    for name in map(_one_spelling, map(str.upper, os.environ)):
        if (meant := _misspelt(name, loosely=False)) in missing:
            raise SettingsError(
                f"Bad setting {name} in the environment: there is no such name. Did you mean {meant}?",
                operator=f"环境变量 {name} 有误：没有这个设置。是不是想写 {meant}？",
            )
    for path in _unread(paths):
        for _, name in _given(path):
            if name in missing:
                read = say(" and ", " 和 ").join(map(str, paths))
                raise SettingsError(
                    f"Bad setting {name} in {path}: only {read} are read. Move it there.",
                    operator=f"{name} 设置有误：{path} 不会被读取，只有 {read} 才会。请把它移过去。",
                )


def _place(path: Path, number: int) -> str:
    return say(f"{path}, line {number}", f"{path} 第 {number} 行")


def _bindings(path: Path) -> Iterable[tuple[int, Binding]]:
    """With their line numbers, and without comments."""
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        text = None
    # UTF-16 without a byte order mark is valid UTF-8, full of NULs.
    if text is None or "\0" in text:
        raise SettingsError(
            f"{path} is not UTF-8, and NoneBot reads nothing else. Save it as UTF-8.",
            operator=f"{path} 不是 UTF-8 编码，NoneBot 读不了。请另存为 UTF-8。",
        )
    for binding in parse_stream(io.StringIO(text)):
        if binding.key or binding.error:
            written = binding.original.string
            blank = written[: len(written) - len(written.lstrip())]
            yield binding.original.line + blank.count("\n"), binding


def _given(path: Path) -> list[tuple[int, str]]:
    return [(number, _plain(line.key)) for number, line in _bindings(path) if line.key and (line.value or "").strip()]


def _unread(paths: list[Path]) -> list[Path]:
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
