"""What the operator reads in a terminal or a log: Chinese where the locale or EVIDENCE_LANGUAGE asks for it."""

import errno
import io
import locale
import os
import re
import sys
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NewType, TextIO
from unicodedata import normalize

from dotenv.parser import parse_stream

Line = NewType("Line", str)
"""Text in the operator's language. Make one with `say(english, chinese)`, or take an error's `line`."""

_OS_CAUSES = {
    errno.EACCES: "没有权限",
    errno.EPERM: "不允许这个操作",
    errno.ENOENT: "文件或目录不存在",
    errno.EEXIST: "已经有同名的文件",
    errno.ENOTDIR: "路径里有一段不是目录",
    errno.EISDIR: "这是目录，不是文件",
    errno.ENAMETOOLONG: "名字太长",
    errno.ENOSPC: "磁盘已满",
    errno.EROFS: "磁盘是只读的",
    errno.EADDRINUSE: "端口已被占用",
}
_language = ""
FOR_CONSOLE = ContextVar("for_console", default=False)
"""Set where the lines are for the console, which is always Chinese."""


def say(english: str, chinese: str) -> Line:
    """Both give the same facts and the same remedy. Not for constants: on import, the language is not yet known."""
    return Line(chinese if is_chinese() else english)


def os_cause(error: OSError) -> str:
    """The system's reason, for a Chinese line."""
    return _OS_CAUSES.get(error.errno or 0) or error.strerror or str(error)[:300]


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
