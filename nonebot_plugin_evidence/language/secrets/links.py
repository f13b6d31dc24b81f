"""Find the private parts of links. A page's address is left to be read."""

import re
from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern
from .values import HAN, is_random

_any = lists_in("secrets/links")
_CHARACTER = r"""[^\s"'<>()（）\[\]〈〉，。；！？、|¦“”\u3000-\u303f\u4e00-\u9fff]"""
URL = re.compile(rf"(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{{1,20}}://{_CHARACTER}+")
_LINK = pattern(
    rf"""(?: (?<![a-z])[a-z][a-z\d+]{{1,20}}://(?:(?P<login>[!-.0-~]{{1,200}})@)?          # postgres://user:secret@
           | (?<![\w.@-])(?=(?:[a-z\d-]{{1,40}}\.){{1,4}}{_any("domains")}/)       # pan.baidu.com/s/1abc
           | \bmagnet:(?=\?) )
         (?P<address>(?:{_CHARACTER}|(?<==){HAN}{{1,40}}|{HAN}{{1,40}}(?=[!-~]{{0,40}}[?&]\w+=))+)   # …/搜索?q=中文&sid=1"""
)
_PROXY = pattern(rf"{_any('proxy schemes')}://")
_DOWNLOAD = pattern(
    rf"""^{_any("download schemes")}: | {_any("download hosts")}
      | (?:^|//)pan\. | /download\b | [?&](?:rkey|fileid)=   # pan.baidu.com, …/download?rkey=…
      | /[^/?]+\.{_any("file endings")}(?:$|\?)             # …/notes.pdf"""
)
_CREDENTIAL = pattern(
    rf"""[?&\#;](?:[\w.-]{{0,30}}{_any("parameter endings")}|{_any("parameters")}|auth\w{{0,12}})=([^&\#]+)   # ?access_token=…
      | {_any("webhooks")}([^?\#]{{8,}})                       # hooks.slack.com/services/…
      | /{_any("one-time paths")}[\w-]{{0,12}}/([\w.-]{{10,}})   # /reset-password/…"""
)
_QUERY = pattern(r"[?\#].+")
_SEGMENT = pattern(r"(?<=/)[\w-]{7,}")
# Whoever has such a link can open the document or join the meeting.
_SHARED = pattern(rf"{_any('shared services')}\.{_any('their owners')}|{_any('shared places')}")


def parts(text: str) -> Iterator[Claim]:
    for link in _LINK.finditer(text):
        start, end = link.span("address")
        if _PROXY.match(link[0]):
            yield *link.span(), Kind.KEY
        if link["login"]:
            yield *link.span("login"), Kind.PASSWORD
        for found in _CREDENTIAL.finditer(text, start, end):
            yield *found.span(found.lastindex or 0), Kind.KEY
        if _DOWNLOAD.search(link[0]):
            yield *link.span(), Kind.DOWNLOAD
        if query := _QUERY.search(text, start, end):
            yield *query.span(), Kind.LINK_PART
        is_shared = bool(_SHARED.search(link[0]))
        for segment in _SEGMENT.finditer(text, start, end):
            if _is_id(segment[0], is_shared):
                yield *segment.span(), Kind.LINK_PART
        yield *link.span(), None


def _is_id(segment: str, is_shared: bool) -> bool:
    if re.search(r"\d{9}|[\da-f]{24}|[\da-f]{8}-[\da-f]{4}-", segment):
        return True
    return bool(re.search(r"[\dA-Z]", segment)) if is_shared else len(segment) >= 16 and is_random(segment)
