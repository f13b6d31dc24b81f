"""Find passwords and one-time codes. They have no form of their own, so the words around them decide."""

import re
from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern, rule
from .values import CLAUSE_END, HAN, is_description, is_made_up, is_ordinary, is_quantity, is_spelt_chinese

_any = lists_in("secrets/passwords")
ANNOUNCER = pattern(
    rf"""[密秘][ ._*-]?[码马🐴](?![学本]) | 口[ ]?令 | {_any("announcers")}              # 密 码, but not 密码学
      | (?<![\u4e00-\u9fff])码(?=[是:]) | (?:提取|解压)(?=:)                           # 码是…, 提取:…
      | \bp/w\b | \bmi[ ]?ma\b | (?<![\w.])mm(?=[ ]?[:是]?[ ]?(?:\w{{0,20}}\d|多少|啥|发我))   # mm 123456
      | (?:验[ ]?证|{_any("kinds of code")})[ ]?码                                     # 提取码
      | pass[ ]?(?:word|wd|phrase|code)(?![a-z]) | (?:(?<![a-z]){_any("short announcers")}|pwd)(?![a-z])码?
      | (?<![a-z])(?:pin[ ]?码|(?:pass|pin)(?=["']?[ ]?[:=是])|pin(?=[ ]?\d{{4}})|pass(?=[ ][a-z]\S{{0,30}}\d))   # pin 1234
      | {_any("kinds of code in letters")}[ ]code | \bcode(?=[ ]is[ ]\d{{6}}\b)        # your code, code is 482913"""
)
# What may stand between the word and its value: ： or 是 or 我改成了 or （区分大小写）：
_ASSIGNS = pattern(
    rf"""["'】\]]?(?:[ ]?[(（][^)）]{{1,12}}[)）])?\s?
      (?: (?:{HAN}{{0,6}}?(?:(?<![不但可要])[是系]|(?<![因以认])为|[改换设置变]成|改回|就用|默认|如下)了?|is\b|was\b)[ ,，]?:?
        | {HAN}{{0,6}}[ ]?(?:[-=]+>|:=|:|==?|→|👉) )\s?"""
)
# Anything but these small words makes the sentence about something else: 密码的截止时间是, 验证码服务换成.
_OTHER_SUBJECT = re.compile(rf"(?!{_any('linking characters')}){HAN}")
_GAP = pattern(r"\s?(?:-{1,2}[ ])?")
# Small words after which a value still comes straight away: 密码就 qwerty, 密码是小写的 woaini.
_SMALL_WORDS = pattern(rf"(?:[ ]?{_any('small words')}){{1,4}}[ ,，:]{{0,2}}(?=[a-z]{{4}})")
_QUOTED = pattern(r"""[“‘「『【《（`"']([^”’」』】》）`"'\n\0]{1,64})[”’」』】》）`"']""")
# Spaced digits (884 213), or all up to the next space without the closing punctuation (Abc,12345).
_VALUE = pattern(r"\d{1,4}(?:[ ]\d{1,4}(?![\w:.-]|[ ]?[分位个点]))+|(?![\[\"'(,:;])[!-~]*[!#-&*+\-/-9=>@-Z^_a-z~]")
_WORD = pattern(r"[\w!@#$%^&*][\w!@#$%^&*+./~-]*(?:(?<=\d):\d\d)?(?<![./])")
_REPEATED = pattern(r"[4-9四六八]个[\d零一六八](?![\d小月])")  # 六个8
_PHRASE = pattern(rf"{HAN}{{2,12}}(?!{HAN})[!-~]*")
# A phrase with one of these speaks about the password: 明天发给大家, 我的生日, 收不到.
_DESCRIBES = re.compile(_any("descriptions"))
# After a word that names a tool or a part of a program: 密码 passlib 加密.
_IS_METHOD = pattern(rf"[ ]?{_any('methods')}")
_LEADS_TO_VALUE = pattern(rf"(?:{_any('leads')}|\bis)了?\s?$")
# What may stand between a value and the word after it: 这是 or 是您的登录 or （
_POINTS_BACK = pattern(
    rf"""[”」】"']?[\s,，(（←<-]{{0,4}}(?:(?P<is>(?:这个?|那个?|上面)?就?[是为]|is\b)[^\n，。,]{{0,14}}|(?:wi-?fi|qq|ssh|root)?[ ]?{HAN}{{0,4}})[ ]?"""
)
_REACH = 50

in_commands = rule(
    Kind.PASSWORD,
    r"""(?: \b(?:mysql\w*|mariadb|7z|(?:un)?rar)[ ][^\n]{0,80}?(?<=[ ])(?-i:-p)          # mysql -uroot -pS3cret
          | \b(?:sshpass|mongo\w*|docker[ ]login)\b[^\n]{0,80}?[ ](?-i:-p)[ ]?           # sshpass -p S3cret
          | \b(?:(?:un)?zip|sqlcmd)\b[^\n]{0,80}?[ ](?-i:-P)[ ]?                         # unzip -P S3cret
          | \bredis-cli\b[^\n]{0,80}?[ ](?:-a|auth)[ ]                                   # redis-cli -a S3cret
          | \bcurl\b[^\n]{0,200}?[ ](?:-u|--user)[ ]?["']?[\w.@-]{1,64}:                 # curl -u admin:S3cret
          | (?:--pass(?:word)?|requirepass|masterauth|-storepass|\bidentified[ ](?:with[ ]\w{1,30}[ ])?by)[ ](?!-)
          | \bldap\w+[ ][^\n]{0,200}?(?<=[ ])(?-i:-w)[ ] | \bsmbclient[ ][^\n]{0,80}?-U[ ]?\w{1,30}%
          | \bnet[ ]user[ ]\w{1,30}[ ](?!/) | \bsqlplus[ ]\w{1,30}/
        )["']?([!#-&(-~]+)
      | <password>([^<]{1,64})</ | \b(?:user(?:name)?)[ ]\w{1,30}[ ]pass[ ]([!-~]+)
      | \becho[ ]["']?(?:\w{1,30}:)?([!#-&(-{]{1,64})["']?[ ]?\|[ ]?(?:sudo|chpasswd|passwd)  # echo root:S3cret | chpasswd
      | (?<![\w:])(?!mailto)\w{1,30}:([!-9;-~]{1,64})@(?:tcp\(|localhost|\d{1,3}\.\d|[\w.-]{1,64}:\d)  # root:S3cret@tcp(…)
    """,
)
_LOGIN = pattern(
    rf"""(?:{_any("logins")}[^\n!-~]{{0,6}}:?[ ]?[\w.@\0-]{{2,40}}|(?<![\w/\\])(?:root|admin|administrator))
          (?:[ ]?[/|][ ]?|-{{2,4}})([!-.0-~]{{4,}})                       # 登录用 root/S3cret, admin / 123456
      | (?<![\w/\\-])(?:root|admin)(?::|[ ](?=\d{{6}}))([!-.0-~]{{6,}})   # admin:admin123
      | 短信[^\n!-~]{{0,4}}:?[ ]?(\d{{6}})\b                              # 短信收到 482913
      | \bmysql[ ][^\n]{{0,80}}?-p[ ]([!-~]+)                             # meant as -pS3cret
      | (?:账[号户]|用户名)[ :是]{{0,3}}[\w.@\0-]{{2,40}}[ ，,]密?:?([!-.0-~]{{4,}})   # 账号 admin S3cret
      | {_any("locks")}[ :是按输入改换成了]{{0,4}}([\#*]?[a-z]*\d{{4}}[!-~]*)       # 门禁 8848#"""
)
# Capitals, small letters, digits and an inner sign, as password rules demand: Abc@12345, P@ssw0rd.
unannounced = rule(
    Kind.PASSWORD,
    r"""(?<![!-.0-9;<>-~])(?-i:(?=[!-~]{0,24}[A-Z])(?=[!-~]{0,24}[a-z]))(?=[!-~]{0,24}\d)(?=[a-z\d]{1,20}[!@\#$][a-z\d]{3})
        [a-z\d!@\#$%&*]{8,24}(?![!-+\--~])""",
)


def stated(text: str) -> Iterator[Claim]:
    """The value straight after the word, which may be any word at all: 密码是 hunter, wifi密码 woaizhongguo."""
    done = 0
    for word in ANNOUNCER.finditer(text):
        if word.start() >= done and (span := _stated_after(word)):
            done = span[1]
            yield *span, Kind.PASSWORD


def nearby(text: str) -> Iterator[Claim]:
    """A made-up value further on, or before the word: 密码我改了，新的 Zx9!kq2m; 884213 是您的验证码."""
    for word in ANNOUNCER.finditer(text):
        for value in _WORD.finditer(text, word.end(), word.end() + 4 * _REACH):
            if value.start() - word.end() <= _REACH and _could_be_one(value) and _is_offered(value):
                yield *value.span(), Kind.PASSWORD
        for value in _WORD.finditer(text, max(word.start() - 2 * _REACH, 0), word.start()):
            if _is_named_by(value, word):
                yield *value.span(), Kind.PASSWORD


def in_logins(text: str) -> Iterator[Claim]:
    """Where a lock or an account is named, and the word for a password is left out."""
    for found in _LOGIN.finditer(text):
        start, end = found.span(found.lastindex or 0)
        if is_made_up(text[start:end]) and not is_ordinary(text[start:end]) and not is_quantity(text, start, end):
            yield start, end, Kind.PASSWORD


def _stated_after(word: re.Match[str]) -> tuple[int, int] | None:
    text = word.string
    assigns = _ASSIGNS.match(text, word.end())
    at = (assigns or _GAP.match(text, word.end()) or word).end()
    link = text[word.end() : at].strip()
    if small_words := _SMALL_WORDS.match(text, word.end()):
        at, link = small_words.end(), "是"
    if repeated := _REPEATED.match(text, at):
        return repeated.span()
    if quoted := _QUOTED.match(text, at):
        return quoted.span(1) if _is_quoted_value(quoted, link) else None
    if value := _VALUE.match(text, at, at + 200):
        return value.span() if _is_stated_value(word[0], link, value) else None
    phrase = _PHRASE.match(text, at)
    if phrase and link and not _OTHER_SUBJECT.search(link) and not _DESCRIBES.search(phrase[0]):
        return phrase.span()
    return None


def _is_quoted_value(quoted: re.Match[str], link: str) -> bool:
    # In input("password: ") + "x", the first sign closes a quotation.
    is_closing = quoted[0][0] in "\"'`" and (quoted[1][0] in " )," or not (link or quoted[1].isalnum()))
    is_remark = (quoted[0][0] == "（" or not link) and not quoted[1].isascii() and _DESCRIBES.search(quoted[1])
    return not (is_closing or is_remark or is_description(quoted[1]))


def _is_stated_value(word: str, link: str, value: re.Match[str]) -> bool:
    text = value.string
    if len(value[0]) < 3 or is_description(value[0]) or is_quantity(text, *value.span()):
        return False
    is_direct, ends_clause = not _OTHER_SUBJECT.search(link), bool(CLAUSE_END.match(text, value.end()))
    if is_ordinary(value[0]) or not re.search(r"[A-Za-z]|\d\D?\d\D?\d\D?\d", value[0]):  # postgres, 2008.08.08, 123
        return is_direct and ends_clause
    if is_made_up(value[0]):
        return is_direct or not value[0].isdigit() or ends_clause or len(value[0]) >= 6
    is_english_prose = word.isascii() and not link and not ends_clause
    return is_direct and not is_english_prose and not _IS_METHOD.match(text, value.end())


def _could_be_one(value: re.Match[str]) -> bool:
    is_odd = is_made_up(value[0]) or is_spelt_chinese(value[0])
    return is_odd and not is_ordinary(value[0]) and not is_quantity(value.string, *value.span())


def _is_offered(value: re.Match[str]) -> bool:
    """What may as well be a year, a room, a mobile number or a commit needs a word that leads to it."""
    if not re.fullmatch(r"\d{4,5}|1[3-9]\d{9}|[\d-]+-\d+|(?=.*[a-f]\d+[a-f])[\da-f]{7}", value[0]):
        return True
    return bool(_LEADS_TO_VALUE.search(value.string, max(value.start() - 5, 0), value.start()))


def _is_named_by(value: re.Match[str], word: re.Match[str]) -> bool:
    text = value.string
    between = _POINTS_BACK.fullmatch(text, value.end(), word.start())
    if not between or not (CLAUSE_END.match(text, word.end()) or text.startswith(" ", word.end())):
        return False
    if "\0" in text[word.end() : word.end() + 4]:  # 账号 user01 密码 …: the value came after the word
        return False
    return _could_be_one(value) or bool(between["is"] and len(value[0]) >= 4 and not is_ordinary(value[0]))
