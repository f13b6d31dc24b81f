"""Keep a model from passing on a link that it was not shown."""

import re

from ..language.overlap import unsupported_link

_PRINTABLE = re.compile(r"[!-~]+")


def without_links(text: str, shown: str, instead: str) -> str:
    """Word by word, since a made-up link may be the beginning of a real one."""

    def checked(found: re.Match[str]) -> str:
        word = found[0]
        if not re.search(r"[.:]", word):
            return word
        while link := unsupported_link(word, shown):
            word = word.replace(link, instead)
        return word

    return _PRINTABLE.sub(checked, text)
