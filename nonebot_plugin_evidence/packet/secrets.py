"""Find contact details, credentials and transport debris in text."""

import re

from .passwords import hide_passwords

_WORD = "A-Za-z0-9"
_URL_END = r"""[^\s"'<>()（）\[\]〈〉，。；！？、|¦\u3000-\u303f\u4e00-\u9fff]"""
URL = re.compile(rf"(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{{1,20}}://{_URL_END}+")
_DOWNLOAD = re.compile(
    r"^(?:file|base64|ftp|ed2k|thunder|ssr?|vmess|vless|trojan)://|ftn_handler|\.ftn\.qq\.com|qpic\.cn|\.nt\.qq\.com"
    r"|\.vip\.qq\.com|//pan\.|//[^/]*(?:lanzou|aliyundrive|alipan|weiyun)|/download\b|[?&](?:rkey|fileid|sign\w*)="
    r"|/[^/?]+\.(?:zip|rar|7z|gz|exe|apk|dmg|msi|iso|pdf|docx?|xlsx?|pptx?|jpe?g|png|gif|mp[34])(?:$|\?)",
    re.IGNORECASE,
)

_CREDENTIALS = re.compile(r"://[^\s/]{1,200}@")
_DOMAIN = rf"[{_WORD}-]+(?:\.[{_WORD}-]+)*\.[a-z]{{2,}}"


def _compiled(*rules: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in rules]


# Order matters: a longer form goes before any that matches a piece of it.
_KEYS = _compiled(
    (r"\[CQ:[^\]]*\]?", "[消息段]"),
    (r"-----BEGIN [A-Z ]+-----.*?(?:-----END [A-Z ]+-----|$)", "[密钥]"),
    (
        rf"(?<![{_WORD}])(?:[sprx]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf|tvly)[-_](?=[\w-]*\d|\w{{16}})[{_WORD}_-]{{8,}}",
        "[密钥]",
    ),
    (rf"(?<![{_WORD}])(?:(?-i:AKIA|LTAI|AKID|AIza)[{_WORD}_-]{{12,}}|eyJ[{_WORD}_-]{{8,}}\.[{_WORD}._-]+)", "[密钥]"),
    (rf"\b(Bearer\s+)[{_WORD}._~+/=-]{{8,}}", r"\1[密钥]"),
    (r"(?<![a-z])(?:pan\.[a-z]+\.(?:com|cn)|[a-z]*\.?lanzou[a-z]?\.com)/[!-~]+", "[下载链接]"),
    (rf"(?<![{_WORD}._%+-])(?!git@)[{_WORD}._%+-]{{1,64}}(?:@|\s?[(\[]at[)\]]\s?){_DOMAIN}", "[邮箱]"),
    (
        rf"(?<![{_WORD}._-])[{_WORD}._-]{{3,64}}(?:#| @ ?)(?:qq|163|126|gmail|outlook|foxmail|hotmail|sina)\.com|(?<=[^\x00-\x7f])@{_DOMAIN}",
        "[邮箱]",
    ),
    (r"(?<!\d)\d{6}[ -]?(?:19|20)\d{6}[ -]?\d{3}[\dx](?!\d)", "[证件号]"),
    (r"(?<!\d)(?:\+?86[ -]?)?1[3-9]\d(?:[ .-]?\d){8}(?!\d)", "[电话]"),
)
_NUMBERS = _compiled(
    (r"(?<!\d)(?:[45]\d|6[0-5])\d\d(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?(?!\d)", "[号码]"),
    (r"(?<![\d-])(?:\(?0\d{2,4}[) -] ?\d{3,4}[ -]?\d{3,4}|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})(?!\d)", "[电话]"),
    (r"\+\d{1,3}(?:[ -]?\d){8,12}(?!\d)|[一幺][三四五六七八九][〇零一幺二三四五六七八九]{9}", "[电话]"),
    (
        rf"((?:微信号?|加v|(?<![a-z])(?:vx|wx|wechat))[\s:：是]{{0,3}})(?:(?<=[:：是])|(?=[a-z_-]*[\d_]))[a-z][{_WORD}_-]{{5,}}|wxid_\w+",
        r"\1[账号]",
    ),
    (
        r"((?:(?<![a-z])qq?|扣扣|群|学号|工号|[电電][话話]|手[机機]|座[机機]|[护護]照)[号號]?[码碼]?[\s:：是为]{0,3})[a-z]{0,2}\d(?:[ -]?\d){4,}",
        r"\1[号码]",
    ),
    (r"(?<!\d)(?<!\d\.)\d{9,}", "[号码]"),
    (rf"(?<![{_WORD}+])(?=(?:[a-z+]*\d){{3}})(?=[\d+]*[a-z])[{_WORD}+]{{24,}}={{0,2}}", "[密钥]"),
)


def hide_secrets(text: str) -> str:
    text = URL.sub(_safe_link, _CREDENTIALS.sub("://", text))
    for pattern, replacement in _KEYS:
        text = pattern.sub(replacement, text)
    text = hide_passwords(text)
    for pattern, replacement in _NUMBERS:
        text = pattern.sub(replacement, text)
    return text


def _safe_link(found: re.Match[str]) -> str:
    """A page's address stays. Its query and fragment go, and a webhook's path, since any of them can be a key."""
    if _DOWNLOAD.search(found[0]):
        return "[下载链接]"
    return re.sub(
        r"[?#].*|(?<=hook/).*|(?<=hooks/).*|(?<=hooks\.slack\.com/).*|[0-9a-f]{8}-[0-9a-f-]{27}", "", found[0]
    )
