"""Find contact details, credentials and transport debris in text."""

import re

_WORD = "A-Za-z0-9"
_URL_END = r"""[^\s"'<>()（）\[\]〈〉，。；！？、|¦\u3000-\u303f\u4e00-\u9fff]"""
URL = re.compile(rf"(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{{1,20}}://{_URL_END}+")
_DOWNLOAD = re.compile(
    r"^(?:file|base64|ftp|ed2k|thunder|ssr?|vmess|vless|trojan)://|ftn_handler|\.ftn\.qq\.com|qpic\.cn|\.nt\.qq\.com"
    r"|\.vip\.qq\.com|//pan\.|//[^/]*(?:lanzou|aliyundrive|alipan|weiyun)|/download\b|[?&](?:rkey|fileid|sign\w*)="
    r"|/[^/?]+\.(?:zip|rar|7z|gz|exe|apk|dmg|msi|iso|pdf|docx?|xlsx?|pptx?|jpe?g|png|gif|mp[34])(?:$|\?)",
    re.IGNORECASE,
)
_SECRET_NAME = (
    r"(?:密[码碼钥鑰]|秘钥|口令|令牌|提取[码碼]|[验驗][证證][码碼]|授权码|激活码|门禁码?"
    r"|(?<![a-z])(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|(?:api|access|secret|private|app)[ _-]?key|cookie|pin)"
    r"(?![a-z]))"
)
_LINKING = r"(?:[\s:：=＝\"'“「,，]|[是为為就还還也都的了我给給]|改[成为為]|[换換设設][成为為]|设置[成为]|现在|已经|默认|统一|is\b|to\b)"
_VALUE = r"[!#-&(-+\--~]"
_LOOKS_RANDOM = rf"(?={_VALUE}{{0,80}}[\d!@#$%^&*_])"

# Order matters: a longer form goes before any that matches a piece of it.
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\[CQ:[^\]]*\]?", "[消息段]"),
        (r"-----BEGIN [A-Z ]+-----.*?(?:-----END [A-Z ]+-----|$)", "[密钥]"),
        (
            rf"(?<![{_WORD}])(?:[sprx]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf|tvly)[-_](?=[\w-]*\d|\w{{16}})[{_WORD}_-]{{8,}}",
            "[密钥]",
        ),
        (
            rf"(?<![{_WORD}])(?:(?-i:AKIA|LTAI|AKID|AIza)[{_WORD}_-]{{12,}}|eyJ[{_WORD}_-]{{8,}}\.[{_WORD}._-]+)",
            "[密钥]",
        ),
        (rf"\b(Bearer\s+)[{_WORD}._~+/=-]{{8,}}", r"\1[密钥]"),
        (rf"({_SECRET_NAME}[\"']?\s*[:：=＝]\s*[\"'“「]?)(?!\[)[^\s,，。；;\"'”」]+", r"\1[密码]"),
        (rf"({_SECRET_NAME}{_LINKING}{{0,8}})(?!\[){_LOOKS_RANDOM}{_VALUE}{{4,}}", r"\1[密码]"),
        (
            rf"((?:密[码碼钥鑰]|口令|提取[码碼]){_LINKING}{{0,8}}|pass(?:word|phrase) is\s+)(?!\[){_VALUE}{{4,}}",
            r"\1[密码]",
        ),
        (r"((?:密[码碼]|口令|暗号)(?:就?是|改[成为為]))(?![\[啥什多不])[^\s,，。；;?？]{2,20}", r"\1[密码]"),
        (rf"((?<![a-z])key{_LINKING}{{1,4}})(?!\[){_LOOKS_RANDOM}{_VALUE}{{8,}}", r"\1[密钥]"),
        (
            rf"(?<![{_WORD}._%+-])(?:[{_WORD}._%+-]{{1,64}}|(?<=\w))(?:@|\s?[(\[]at[)\]]\s?)[{_WORD}-]+(?:\.[{_WORD}-]+)*\.[a-z]{{2,}}",
            "[邮箱]",
        ),
        (r"(?<!\d)\d{6}[ -]?(?:19|20)\d{6}[ -]?\d{3}[\dx](?!\d)", "[证件号]"),
        (r"(?<!\d)\d{4}(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?(?!\d)", "[号码]"),
        (r"(?<!\d)(?:\+?86[ -]?)?1[3-9]\d(?:[ .-]?\d){8}(?!\d)", "[电话]"),
        (
            r"(?<![\d-])(?:\(?0\d{2,3}[)-] ?\d{3,4}[ -]?\d{4}|09\d\d[ -]\d{3}[ -]\d{3}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?!\d)",
            "[电话]",
        ),
        (r"\+\d{1,3}(?:[ -]?\d){8,12}(?!\d)|[一幺][三四五六七八九][〇零一幺二三四五六七八九]{9}", "[电话]"),
        (rf"((?:微信号?|(?<![a-z])(?:vx|wx|wechat))\s*[:：是]\s*)[a-z][{_WORD}_-]{{5,}}|wxid_\w+", r"\1[账号]"),
        (r"((?:qq号?|扣扣|群号?|学号|工号|电话|手机号?)[\s:：是为]{0,3})\d{5,}", r"\1[号码]"),
        (r"(?<!\d)(?<!\d\.)\d{9,}", "[号码]"),
        (rf"(?<![{_WORD}+])(?=(?:[a-z+]*\d){{3}})(?=[\d+]*[a-z])[{_WORD}+]{{24,}}={{0,2}}", "[密钥]"),
    )
]


def hide_secrets(text: str) -> str:
    text = URL.sub(_safe_link, text)
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def _safe_link(found: re.Match[str]) -> str:
    """A page's address stays. Its credentials, query and fragment go, since any of them can be a key."""
    if _DOWNLOAD.search(found[0]):
        return "[下载链接]"
    return re.sub(r"[?#].*", "", re.sub(r"(?<=://).*@", "", found[0]))
