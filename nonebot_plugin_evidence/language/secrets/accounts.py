"""Find e-mail addresses and the names of chat accounts."""

from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern, rule
from .values import is_ordinary

_any = lists_in("secrets/accounts")
_FILE = rf"{_any('file endings')}\b"
_DOMAIN = rf"(?:[a-z\d-]{{1,63}}\.){{1,6}}(?!{_FILE})[a-z]{{2,}}\b(?!\.{_FILE})"
_DOT = r"[ ]?(?:[.点。]|[(\[]?dot[)\]]?|\[\.\])[ ]?"
_PROVIDER = _any("mail providers")

emails = rule(
    Kind.EMAIL,
    rf"""(?<![\w.%+-])(?!git@)[\w.%+-]{{1,64}}
         (?: @{_DOMAIN}                                                                  # ann@example.com
           | [ ]?(?:[(（\[【](?:at|@)[)）\]】]|艾特|@(?=[\w-]{{1,63}}[点。](?:com|cn|net)))[ ]?(?:[a-z\d-]{{1,63}}{_DOT}){{1,4}}[a-z]{{2,}}   # ann(at)example点com
           | [ ]at[ ][a-z\d-]{{1,63}}(?:[ ]dot[ ][a-z]{{2,20}}){{1,3}}                   # ann at example dot com
           | [ ]?(?:[@\#]|[ ]at[ ])[ ]?{_PROVIDER}(?:{_DOT}(?:com|net|cn)|\b(?!\.))   # ann#163.com, ann@gmail
         )
       | (?<=[^\x00-\x7f])@{_DOMAIN}                                                     # 白鹭@example.com
    """,
)
_SERVICE = rf"""(?:[微薇威徽v][ ]?[信芯心]|[加+][ ]?我?[ ]?[v微薇]|我[ ]?v|{_any("services")}   # 薇信, 加我v
    |(?<=[加我+])卫星|(?:卫星|(?<![\u4e00-\u9fff])[薇微])(?=[号:]|[ 是]?(?-i:[a-z]){{1,20}}[\d_]\w)   # 卫星 lulu_07, but not 卫星 landsat8
    |(?<![a-z])(?:v[ ]?x|{_any("services in letters")}|line(?=[ ]?(?:id|:))|v(?=:)))"""
# lxm_1990 or amy.lin_99, but not wx.request
_HANDLE = r"[a-z](?:[\w-]{4,39}|\w{1,20}\.[a-z]{0,20}[\d_]\w{0,20})(?![\w(/-]|\.\w)"
_ACCOUNT = pattern(
    rf"""(?P<before>[加我搜的])?{_SERVICE}
         (?P<link>(?:[ ]?(?:账号|号码?|名|id|搜索?|就?是|为|叫|加我?|[改换]成?了|[改换]成|联系|一?下|我|吧|[:=,，@“「【(（👉])){{0,5}})
         \s?(?<![a-z])(?P<after>{_HANDLE})
       | (?<![\w-])(?P<first>{_HANDLE})[ ，,(（]{{0,2}}(?:这是|就?是|加)?我的?{_SERVICE}
       | (?<![\w-])(?P<certain>wxid_\w+)"""
)
# After a word that names a part of the service: 微信 emoji 不好看, 钉钉 robot 接口.
_FEATURE = pattern(rf"[ ]?(?:[a-z]|{_any('features')})")


def announced(text: str) -> Iterator[Claim]:
    """加我微信 zhangsan and vx lxm_1990, but not 微信 Windows 版."""
    for found in _ACCOUNT.finditer(text):
        group = found.lastgroup or 0
        is_bare_word = group == "after" and not found["before"] and not found["link"] and found[group].isalpha()
        is_topic = is_bare_word and (_FEATURE.match(text, found.end()) or found[group][0].isupper())
        if not is_topic and not is_ordinary(found[group]):
            yield *found.span(group), Kind.ACCOUNT
