"""Heavy libraries and patterns, each loaded by its first use, so that a host bot does not pay for them as it starts.

What uses them blocks, and so runs in a thread. A module that takes a library from here postpones its annotations, and
uses it only inside functions. `tests/gateway/test_loading.py` checks that loading imports none.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

__all__ = ["Image", "ImageDraw", "ImageFont", "charset_normalizer", "httpx2", "np", "sa"]
_compilers: list[Callable[[], object]] = []


class _Deferred:
    """Stands for what `load` returns, which must be the same each time. `known` attributes need no loading."""

    def __init__(self, load: Callable[[], object], **known: object) -> None:
        vars(self).update(known, _load=load)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._load(), name))


def module(name: str) -> Any:
    # importlib's LazyLoader is not safe between threads before Python 3.12.3, and would change the host's imports too.
    return _Deferred(lambda: import_module(name))


def large_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled by its first use. Call its methods, since the functions of `re` do not take it."""
    _compilers.append(compiled := cache(lambda: re.compile(source, flags)))
    return cast(re.Pattern[str], _Deferred(compiled, pattern=source))


def compile_patterns() -> None:
    """Call it in a thread, ahead of code that uses them on the event loop."""
    for compiled in _compilers:
        compiled()


if TYPE_CHECKING:
    import charset_normalizer
    import httpx2
    import numpy as np
    import sqlalchemy as sa
    from PIL import Image, ImageDraw, ImageFont
else:
    charset_normalizer, httpx2, np, sa = map(module, ("charset_normalizer", "httpx2", "numpy", "sqlalchemy"))
    Image, ImageDraw, ImageFont = map(module, ("PIL.Image", "PIL.ImageDraw", "PIL.ImageFont"))
