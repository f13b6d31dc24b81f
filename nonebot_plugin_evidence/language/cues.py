"""Wordings that say outright what a message is. They name a row's reason, and back up the learned scorer."""

import re
from enum import Enum
from typing import NamedTuple

from ..system.deferred import large_pattern
from .kinds import FactKind
from .text import simplified

_SOFTENERS = r"(?:个人|一直|比较|还是|现在|从来|从小|平时|一般|其实|真的|特别|非常|已经|以后|又|最|很|超|挺|也|都|更|就|是|还|只|不太|不再|不|从|周末){0,4}"
WHEN = (
    r"(?:今[天晚]|明[天早晚]|后天|下午|晚上|下?(?:周|星期|礼拜)[一二三四五六日天末]|下周|这周|本周|月底|下个?月"
    r"|\d+月\d+|\d+号|\d+-\d+|回头|稍后)"
)
_TASK = (
    r"(?:交|提交|发|写|改|修|补|做|完成|整理|处理|更新|部署|上线|续|订|约|联系|确认|检查|准备|汇总|统计|搞定|负责|跟进|对接"
    r"|申请|报名|带|寄|测|迁移|备份|排查|买|还|看)"
)
_ENGLISH_WHEN = r"(?:tomorrow|tonight|today|(?:mon|tues|wednes|thurs|fri|satur|sun)day|next week|this week|eod)"


class Reason(Enum):
    """The value is the label in a row's last field. It is only ever shown."""

    GUESS = "像"
    WEAK = "待判断"
    DONE = "完成汇报"
    AGREED = "拍板"
    PREFERENCE = "明确偏好"
    BACKGROUND = "自述背景"
    COMMITMENT = "待办承诺"
    ASSIGNMENT = "任务或期限"
    DECISION = "决定或通知"
    FAILURE = "故障报告"
    UPLOAD = "文件事件"
    ESSENCE = "群精华"
    ANNOUNCEMENT = "群公告"
    POSTED_NOTICE = "贴出的通知"
    FOCUS = "本群关注"
    ADMIN_NOTICE = "管理员通知"
    SETTLED_PROPOSAL = "被拍板的提议"
    REVERSAL = "改了说法"
    KNOWN = "再次提到"
    RETURN = "改回原话"
    ADMIN_ANSWER = "管理员答复"
    RESPONSE = "回应前文"
    RESPONDED_TO = "被回应的话"


class Cue(NamedTuple):
    kind: FactKind
    reason: Reason
    pattern: re.Pattern[str]


def _cue(kind: FactKind, reason: Reason, *patterns: str) -> Cue:
    return Cue(kind, reason, large_pattern("|".join(patterns)))


# 搞定, 写完了, 已提交
DONE = _cue(
    FactKind.TODO,
    Reason.DONE,
    r"搞定(?:[了啦]|\W*$)|(?:[做写改弄办发交续订补买传搞][完好]|完成|提交|上线|交|办妥)[了啦]|已经?(?:完成|提交|发|交|处理|续|订|上线)",
    r"\b(?:done|finished|submitted|merged|shipped)\b",
)
# 就这么定, 就按你说的办
AGREED = _cue(
    FactKind.DECISION,
    Reason.AGREED,
    r"就这么[定办]|就这样定|那就这样|就按.{1,10}[来办]|就这个了|敲定|拍板|^(?:好的?|行|那就?)?\W*定了",
    r"\b(?:that's settled|it's settled|let's do that|agreed)\b",
)
# 我一直喜欢喝茶, 我不吃辣, 以后叫我阿青
PREFERENCE = _cue(
    FactKind.PREFERENCE,
    Reason.PREFERENCE,
    rf"我{_SOFTENERS}(?:喜欢|爱[吃喝用玩看听]|讨厌|偏好|偏爱|习惯|受不了|[吃喝]不[了惯]|常用|改[用喝吃]|戒.{{0,4}}了|吃素|不太?能[吃喝]|是素食)",
    rf"我{_SOFTENERS}(?:不|只|从不)[吃喝]|我{_SOFTENERS}(?:一直|只|平时|一般|从来)(?:都|是|在|不){{0,3}}[用喝吃玩]",
    r"(?:以后|请|可以|直接|大家|就)叫我|叫我.{1,8}就[行好]|别(?:给我打电话|艾特我|@我|给我发)|回我消息|请用.{1,6}回复?我|(?:以后|默认).{0,6}[给回跟找]我",
    r"\bi (?:really |much |still |just |don't |do not |no longer )*(?:prefer|like|love|hate|dislike|can't stand)\b",
    r"\bi (?:always|never|usually|only) (?:use|drink|eat|work|play)\b|\bcall me\b|\bmy favou?rite\b",
    r"\bi (?:don't|do not|can't) (?:eat|drink)\b|\bi(?:'m| am) (?:a )?(?:vegetarian|vegan)\b",
)
# 我住在杭州, 我在医院实习, 我对花生过敏
BACKGROUND = _cue(
    FactKind.BACKGROUND,
    Reason.BACKGROUND,
    r"(?:我|本人)(?:现在|目前|已经|之前|以前|一直|还|也|又|刚|家|人){0,3}(?:住在?|搬[到去回]|来自|老家|入职|跳槽|[辞离]职了|生日是?\d|转行|毕业|在读|在学|主要[做写搞负]"
    r"|今年\d+|[大研高博][一二三四]|在[^，。,]{1,14}(?:工作|上班|读[研博书大]|实习|上学|任职|[做当搞][^，。,]{0,6}(?:开发|端|师|运维|测试|产品|设计|运营))"
    r"|是(?:一[名个位]|个)?[^，。,]{0,8}(?:师|员|学生|专业|医生|护士|经理|[前后]端|运维|开发|测试)|是[做学搞干])",
    r"(?:我[^，。,]{0,8}|就是对[^，。,]{1,6})(?:过敏|不耐受|色盲|色弱)|我有\w{1,5}[病症炎]|我是\w{2,3}人$|我的(?:专业|工作|生日|职业)是",
    r"\bi (?:work|live|study|teach) (?:at|in|as|for|on)\b|\bi(?:'m| am) (?:allergic|based in|from|studying|an? \w+ (?:at|in))\b",
    r"^i(?:'m| am) an? \w+(?:er|ist|or|ian|ent|se)$|\bi moved to\b|\bmy (?:time ?zone|birthday|job|major) is\b",
)
# 明天我去续证书, 交给我
COMMITMENT = _cue(
    FactKind.TODO,
    Reason.COMMITMENT,
    rf"(?:{WHEN}[^，。,]{{0,10}}我|我[^，。,]{{0,3}}{WHEN})[^，。,]{{0,14}}{_TASK}|我来(?:负责|{_TASK})|我负责|交给我|包在我",
    rf"\bi(?:'ll| will)\b.{{0,80}}{_ENGLISH_WHEN}|\bi(?:'ll| will) (?:take care|handle|send|fix|write|book|prepare)\b",
)
# 记得带学生证, 周五前把报告交了
ASSIGNMENT = _cue(
    FactKind.TODO,
    Reason.ASSIGNMENT,
    rf"(?<!我)(?<!不)(?<!还)记得[^，。,]{{0,10}}{_TASK}|别忘[了记]|提醒(?:我|大家|检查)|截止(?!到?(?:目前|现在))|待办|{WHEN}[^，。,]{{0,10}}前[^，。,]{{0,12}}{_TASK}",
    rf"{WHEN}(?:\([\d-]+\))?要?(?:交|提交)|\btodo\b|\bdeadline\b|\bdon't forget\b|\bremind me\b|\b(?:by|due) {_ENGLISH_WHEN}",
)
# 我们决定用蓝色, 例会改到周四
DECISION = _cue(
    FactKind.DECISION,
    Reason.DECISION,
    r"(?:我们|咱们?|最终|最后|大家)决定|决定[了：:用采]|确[认定]采?用|(?:以后|今后|起)[^，。,]{0,12}(?:统一|一律|禁止|不准|不许|必须)",
    r"统一[用改走]|一律|(?:时间|地点|会|活动|课|聚餐)[^，。,]{0,8}(?:改[到在为成]|定[在为]|推迟|提前到|取消)|就定|定在|(?:通知|公告|群规)[：:】]|@全体成员|[本群]群?(?:禁止|严禁|不允许)|\bis (?:moved|postponed) to\b",
    r"\bwe(?:'ve| have)? (?:decided|agreed)\b|\b(?:let's|we'll|we will) go (?:with|for)\b|\bfrom now on\b|\bdecision:",
)
# 打印机坏了, 部署失败, 一直502
FAILURE = _cue(
    FactKind.ERROR,
    Reason.FAILURE,
    r"(?<!不)(?<!不再)(?:报错|闪退)|(?:机|器|仪|灯|门|锁|空调|电脑)坏了|崩溃了|宕机|蓝屏|(?:服务器?|接口|网站|数据库|线上|系统)[^，。,]{0,4}[挂崩炸]了|(?:连|登|装|打|跑|启动|编译)不[上开了起过]",
    r"(?:上传|下载|编译|构建|部署|安装|启动|登录|连接|请求|支付|同步|备份)[^，。,]{0,3}(?:失败|超时)|(?:还是|返回|一直|报)\s?[45]0\d\b|修好了|已修复",
    r"traceback|segfault|\w(?:error|exception):|\b(?:keeps crashing|crashes|fails with|failed with|timed out|is down)\b",
)
CUES = (AGREED, PREFERENCE, BACKGROUND, COMMITMENT, DECISION, ASSIGNMENT, FAILURE, DONE)
ABOUT_SELF = (PREFERENCE, BACKGROUND, COMMITMENT)

RESOLVED = large_pattern(DONE.pattern.pattern + r"|修好了|已修复|解决了|恢复了|\bfixed\b|works now")
QUESTION = large_pattern(r"[?？]\W*$|[吗么嘛]\W*$|^(?:请问|有没有|有人|谁)|是不是|要不要|能不能|怎么办|为什么|为啥")
JOKING = large_pattern(
    r"开玩笑|骗你|逗你|才怪|狗头|doge|滑稽|bushi|[（(](?:不是|雾|误|逃|笑|划掉)|🐶|🙃|个鬼|反话|[（(]并不|\blol$|\bjk\b|just kidding|/s$"
)
CHANGE = large_pattern(
    r"不再|不.{1,8}了|[改换][成用到回了]|搬|戒|取消|作废|辞|其实|现在|no longer|any ?more|switched|moved|quit"
)
PERSONAL = large_pattern(
    rf"(?:其实|对了|话说)?\W*(?:我|本人)(?:是(?!不是|说|真|觉得|想)|有(?![点个些])|会说|不[能会]|从[小来]|每|叫|姓|属|今年|家[里有在]|的.{{1,4}}是|{WHEN})"
    r"|i(?:'m| am) an? |i have (?:an?|two|three|\d) |my \w+ is "
)
# What a member cannot do or eat, often said without 我: 周三有课, 周末要值班, 不吃辣, 海鲜过敏
LIMIT = large_pattern(
    rf"我?也?(?:每?{WHEN}[^，。,你他她]{{0,4}}(?:有[课事]|没空|不行|不在|[加值]班|出差)|不能?[吃喝](?!了)\w|[吃喝]不了|\w{{1,4}}过敏$)"
)
FIRST_PERSON = large_pattern(r"[我俺咱]|本人|\b(?:i|my|me|we)\b")


def folded(text: str) -> str:
    """The form in which cues are written: lower case, simplified characters, plain apostrophes."""
    return simplified(text.lower()).replace("’", "'")


def cue_in(text: str) -> Cue | None:
    """The first cue in folded text."""
    return next((cue for cue in CUES if cue.pattern.search(text)), None)
