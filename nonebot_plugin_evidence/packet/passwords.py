"""Find passwords. They have no form of their own, so the words that announce them decide."""

import re

_HIDDEN = "[密码]"
_PASSWORD = r"密[码碼]|口令|暗号|(?:提取|解压|解壓|[验驗][证證]|授权|激活|门禁|取件)[码碼]|(?<![a-z])(?:pass(?:word|wd|phrase|code)|pwd?)(?![a-z])"
_KEY = r"密[钥鑰]|秘钥|令牌|(?<![a-z])(?:secret|token|(?:api)?key|cookie|pass|pin)(?![a-z])"
_ANNOUNCES = re.compile(rf"(?P<password>{_PASSWORD}|登[录錄陆]用|sshpass)|{_KEY}", re.IGNORECASE)
_VALUE = re.compile(r"(?:\d ){3,}\d|[!#-&*+\--9;<>-Z\\^-z~()]+")
_ASSIGNS = re.compile(r"[\"']?\s*(?:[:：=＝]|(?:就|还)?[是为為係]|(?:改|换|換|设|設)置?[成为為]了?|is\b)\s*[:：]?\s*")
_QUOTED = re.compile(r"[“「【\"']([^”」】\"']{1,60})[”」】\"']")
_PHRASE = re.compile(r"[\u4e00-\u9fff]{2,12}(?![\u4e00-\u9fff])\d*")
_DESCRIBES = re.compile(r"[的了吗么啥呢吧不没错对必至忘位]|多少|明文|原来|那个|哪个|默认|一样|什")
_DESCRIPTIONS = re.compile(
    r"(?:incorrect|wrong|required|invalid|expired|not|too|the|a|an|in|on|same|stored|hashed|weak|empty|null|none|missing|still|my|your"
    r"|\d{1,3}k?|md5|sha\d*|bcrypt)\W*",
    re.IGNORECASE,
)
_IS_NO_SECRET = re.compile(r"\d{4}-\d\d-\d\d|v?\d+(?:\.\d+)+|//.*|(?:20|19)\d\d")
_COMMAND_LINE = re.compile(r"(\bmysql\w* .{0,80}? -p|\bsshpass -p ?)\S+")
_REACH = 60


def hide_passwords(text: str) -> str:
    spans = sorted(
        span for found in _ANNOUNCES.finditer(text) for span in _announced(text, found.end(), bool(found["password"]))
    )
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], _HIDDEN] if start >= done else []
        done = max(done, end)
    return _COMMAND_LINE.sub(rf"\1{_HIDDEN}", "".join(pieces) + text[done:])


def _announced(text: str, at: int, is_password: bool) -> list[tuple[int, int]]:
    """The value that follows directly, and anything nearby that looks made up."""
    nearby = (value for value in _VALUE.finditer(text, at, at + 8 * _REACH) if value.start() <= at + _REACH)
    spans = [value.span() for value in nearby if _looks_made_up(value[0], is_password)]
    if assigned := _ASSIGNS.match(text, at):
        quoted, value, phrase = (pattern.match(text, assigned.end()) for pattern in (_QUOTED, _VALUE, _PHRASE))
        is_code = bool(re.search("[:=]", assigned[0]))
        if quoted:
            spans.append(quoted.span(1))
        elif value and not _DESCRIPTIONS.fullmatch(value[0]) and (is_password or (is_code and len(value[0]) >= 6)):
            spans.append(value.span())
        elif phrase and is_password and not _DESCRIBES.search(phrase[0]):
            spans.append(phrase.span())
    return spans


def _looks_made_up(value: str, is_password: bool) -> bool:
    value = value.strip("().;")
    if _IS_NO_SECRET.fullmatch(value):
        return False
    has_letter, has_digit = bool(re.search("[A-Za-z]", value)), bool(re.search(r"\d", value))
    if is_password:
        has_sign = bool(re.search(r"\w[!@#$%^&*]", value))
        return len(value) >= (6 if has_letter else 4) and (has_digit or has_sign)
    return len(value) >= 8 and has_letter and has_digit and "/" not in value[:12]
