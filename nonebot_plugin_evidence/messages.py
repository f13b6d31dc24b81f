"""What the operator reads: English, or Chinese from `zh.po` where the locale or EVIDENCE_LANGUAGE asks for it."""

import errno
import io
import locale
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

from dotenv.parser import parse_stream

_language = ""
FOR_CONSOLE = ContextVar("for_console", default=False)
"""Set in a thread whose lines are all for the console, which is always Chinese."""


class OperatorLine(str):
    """Text in the operator's language, which can also be had in either."""

    _template: str
    _parameters: Mapping[str, object]
    _untranslated: str

    def __new__(cls, template: str, parameters: Mapping[str, object] = {}, untranslated: str = "") -> "OperatorLine":
        """`untranslated` is the Chinese to use if the catalogue has none."""
        line = super().__new__(cls, _filled(template, parameters, untranslated, is_chinese()))
        line._template, line._parameters, line._untranslated = template, parameters, untranslated
        return line

    @property
    def english(self) -> str:
        return _filled(self._template, self._parameters, "", in_chinese=False)

    @property
    def chinese(self) -> str:
        return _filled(self._template, self._parameters, self._untranslated, in_chinese=True)


def say(template: str, /, **parameters: object) -> OperatorLine:
    """A parameter may be a line or an error. Not for constants: on import, the language is not yet known."""
    return OperatorLine(template, parameters)


def joined(*lines: OperatorLine) -> OperatorLine:
    """Sentences in a row."""
    return OperatorLine(" ".join(line.english for line in lines), untranslated="".join(line.chinese for line in lines))


def from_library(text: str) -> OperatorLine:
    """Typer, pydantic and NoneBot give finished English, so it is matched against the catalogue's entries for them."""
    chinese = text
    for template, translation in _catalogue("library").items():
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(template)) + "$" * template.endswith("}")
        chinese = re.sub(pattern, re.sub(r"{(\w+)}", r"\\g<\1>", translation), chinese)
    return OperatorLine(text, untranslated=chinese)


def _filled(template: str, parameters: Mapping[str, object], untranslated: str, in_chinese: bool) -> str:
    if in_chinese and untranslated and template not in _catalogue():
        return untranslated
    text = _catalogue().get(template, template) if in_chinese else template
    return (
        text.format_map({name: _worded(value, in_chinese) for name, value in parameters.items()})
        if parameters
        else text
    )


def _worded(value: object, in_chinese: bool) -> object:
    if isinstance(value, OSError):
        known = in_chinese and _catalogue("errno").get(errno.errorcode.get(value.errno or 0, ""))
        value = known or value.strerror or str(value)[:300]
    value = getattr(value, "line", value) if isinstance(value, Exception) else value
    if isinstance(value, OperatorLine):
        return value.chinese if in_chinese else value.english
    return value


@cache
def _catalogue(context: str | None = None) -> dict[str, str]:
    import polib

    entries = polib.pofile((files(__package__) / "zh.po").read_text("utf-8"))
    return {entry.msgid: entry.msgstr for entry in entries if entry.msgctxt == context}


def is_chinese() -> bool:
    if not _language:
        choose_language(_written_setting())
    return _language == "zh" or FOR_CONSOLE.get()


def choose_language(setting: str) -> None:
    global _language
    _language = language_in(setting) or _system_language()


def language_in(names: str) -> str:
    """The first that we speak: zh for `zh_CN.UTF-8`, `zh-Hans` or `fr:zh:en`, and nothing for `fr_FR`."""
    found = re.search(r"(?:^|:)(zh|en)(?![a-z])", normalize("NFKC", names).strip().lower())
    return found[1] if found else ""


def fit_encoding(stream: TextIO, *, is_result: bool = False) -> None:
    """A terminal, and any Chinese line, keeps an encoding such as GBK. A result in a pipe is always UTF-8."""
    if not isinstance(stream, io.TextIOWrapper):
        return
    spells_chinese = "错误".encode(stream.encoding, "replace") != b"??"
    # Git Bash is a pipe that reads UTF-8, and Python would give it Windows' code page.
    is_git_bash = sys.platform == "win32" and "utf" in _locale_name().lower()
    keeps = spells_chinese and not is_git_bash and (stream.isatty() or (not is_result and is_chinese()))
    stream.reconfigure(encoding=stream.encoding if keeps else "utf-8", errors="replace")


def _locale_name() -> str:
    return os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")


def _system_language() -> str:
    """As in gettext: LANGUAGE comes first, unless the locale is C."""
    name = _locale_name()
    if name.partition(".")[0] in ("C", "POSIX"):
        return "en"
    return language_in(os.environ.get("LANGUAGE", "")) or language_in(name or _windows_language()) or "en"


def _windows_language() -> str:
    if sys.platform == "win32":
        from ctypes import windll

        return locale.windows_locale.get(windll.kernel32.GetUserDefaultUILanguage(), "")
    return ""


def _written_setting() -> str:
    """Found without NoneBot and whatever else is wrong, since the error may be about these very files."""
    environment = {name.upper(): value for name, value in os.environ.items()}
    first = _values(Path(".env"))
    second = _values(Path(f".env.{(first | environment).get('ENVIRONMENT', 'prod')}"))
    return (first | second | environment).get("EVIDENCE_LANGUAGE", "")


def _values(path: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        text = path.read_text("ascii", "ignore").replace("\0", "")  # The names survive in GBK and UTF-16.
        return {line.key.upper(): line.value or "" for line in parse_stream(io.StringIO(text)) if line.key}
    return {}
