"""Find the private parts of links. A page's address is left to be read."""

import re
from collections.abc import Iterator

from .kinds import Claim, Kind, pattern
from .values import HAN, is_random

_CHARACTER = r"""[^\s"'<>()（）\[\]〈〉，。；！？、|¦“”\u3000-\u303f\u4e00-\u9fff]"""
URL = re.compile(rf"(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{{1,20}}://{_CHARACTER}+")
_LINK = pattern(
    rf"""(?: (?<![a-z])[a-z][a-z\d+]{{1,20}}://(?:(?P<login>[!-.0-~]{{1,200}})@)?          # postgres://user:secret@
           | (?<![\w.@-])(?=(?:[a-z\d-]{{1,40}}\.){{1,4}}(?:com|cn|net|org|io|tv)/)         # pan.baidu.com/s/1abc
           | \bmagnet:(?=\?) )
         (?P<address>(?:{_CHARACTER}|(?<==){HAN}{{1,40}}|{HAN}{{1,40}}(?=[!-~]{{0,40}}[?&]\w+=))+)   # …/搜索?q=中文&sid=1"""
)
_PROXY = pattern(r"(?:ssr?|vmess|vless|trojan|hysteria2?|otpauth)://")
_DOWNLOAD = pattern(
    r"""^(?:file|base64|ftp|ed2k|thunder|magnet): | ftn_handler | \.(?:ftn|nt|vip)\.qq\.com | qpic\.cn
      | (?:^|//)pan\. | lanzou | aliyundrive | alipan | weiyun | 123pan | /download\b | [?&](?:rkey|fileid)=
      | /[^/?]+\.(?:zip|rar|7z|gz|exe|apk|dmg|msi|iso|pdf|docx?|xlsx?|pptx?|jpe?g|png|gif|mp[34])(?:$|\?)"""
)
_CREDENTIAL = pattern(
    r"""[?&\#;](?:[\w.-]{0,30}(?:token|key|secret|pass(?:word|wd|code)?|pwd|session(?:_?id)?|sessid|signature|credential|ticket)
                |sid|sig|sign|auth\w{0,12}|code|jwt|pw|otp)=([^&\#]+)          # ?access_token=…, &pwd=…
      | (?:hooks?/|hooks\.slack\.com/|api\.telegram\.org/bot|api\.day\.app/|ftqq\.com/)([^?\#]{8,})   # a webhook's path
      | /(?:reset|verify|magic|token|subscribe)[\w-]{0,12}/([\w.-]{10,})       # /reset-password/…"""
)
_QUERY = pattern(r"[?\#].+")
_SEGMENT = pattern(r"(?<=/)[\w-]{7,}")
# Whoever has such a link can open the document or join the meeting.
_SHARED = pattern(
    r"(?:docs?|meeting|drive|forms?)\.(?:qq|weixin|tencent|google)|kdocs|feishu|shimo|zoom\.|qm\.qq|/(?:s|share|invite)/"
)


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
