"""Which messages state a fact so plainly that it can be stored without a model.

Nothing checks the meaning afterwards, so a message must have one of a few known shapes, and the scorer must agree.
"""

import re

from ...language import cues
from ...language.kinds import FactKind
from ...language.overlap import comparable, content
from ...language.secrets import Kind
from ...language.text import tokens
from ...language.voice import THIRD_PARTY, own_words
from ...packet.rows import Part
from .vocabulary import FILLERS

_LONGEST, _SHORT, _LONGEST_OBJECT = 60, 18, 8
_MOST_DOUBT, _USUAL_DOUBT, _LITTLE_DOUBT = 0.5, 0.3, 0.1
_LIKELY, _SURE = 0.45, 0.65

_CREDENTIAL = re.compile("|".join(rf"\[{kind.label}\d*\]" for kind in Kind if kind.is_credential))
_NOT_MEANT = re.compile(
    r"〈机器人〉|记住|如果|要是|假如|假设|万一|除非|好像|也许|可能|大概|应该|估计|梦[见到里]|以为|以前|曾经|小时候|下辈子|建议|觉得|可以定"
    r"|[他她]们?[是在住不喜]|还是.*[呢好]$|[交做去来]不了|就好了|来着|…$|\.\.\.$|[?？]|[（(]$"
    r"|\b(?:if|thinks|maybe|might|would|imagine|should|used to|when you)\b"
)
_OPENING = re.compile(r"^(?:(?:大家好|对了|话说|其实|说真的|顺便说一?下|btw\b|fyi\b)\W*)+")
_CLAUSE_END = re.compile(r"[，。；！,;!~]|\.(?: |$)|(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")
# These lean on the talk around them, so a later reader learns nothing.
_POINTER = re.compile(r"[这那哪你您他她它啥谁]|什么|之类|\b(?:it|you|your|that|this|these|those|them|him|her)\b")
_CONTINUES = re.compile(r"但|不过|而且|然后|所以|因为|还是|还有|比如|结果|[就也都又额嗯哦那这]|(?:but|and|so)\b")

_HOW = r"(?:个人|一直|比较|现在|目前|从来|从小|平时|一般|其实|真的|特别|非常|已经|还是|[最很超挺也都还]){0,3}"
_ME = rf"(?:我|本人){_HOW}"
_JOB = r"(?:工程|设计|[老教律医药厨])师|程序员|公务员|研究生|学生|医生|护士|会计|经理|[前后]端|运维|开发|测试|产品|设计|运营|销售|算法"
_FIELD = (
    r" ?[a-z+#]+ ?|[软硬]件|[小中大]学?|[初高]中|[语数英][文学语]|[前后]端|算法|测试|产品|项目|\w{1,2}科|平面|室内|在读"
)


def _shapes(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


# Each is a whole first clause. `what` must be concrete, and any other slot must hold what it is named for.
_ABOUT_SELF: dict[FactKind, list[re.Pattern[str]]] = {
    "偏好": _shapes(
        rf"{_ME}(?:不太?)?(?:喜欢|讨厌|偏爱|爱(?=[吃喝用玩看听]))(?P<taste>.+)",  # 我喜欢喝咖啡
        rf"{_ME}(?:(?:从?不|不太?能|只)[吃喝]|[吃喝]不[了惯])(?![亏苦瓜])(?P<what>.+)",  # 我不吃香菜
        rf"我(?:平时|一直|一般)[都只]?在?[用喝](?P<what>.+)|{_ME}(?:吃素|是素食主?义?者)",  # 我平时用 Vim
        r"(?:以后|大家)?(?:可以|直接)?叫我(?P<what>\w{1,6})就(?:[行好]|可以)了?",  # 叫我团子就行
        r"(?:以后|请|大家)(?:可以|就|直接)?叫我 ?(?:[小阿老][^公婆大板爷]|[a-z]+)吧?",  # 以后叫我阿白
        r"(?:以后|请)?(?:回我消息|默认给我).{2,12}|请用.{1,6}回复我",  # 以后回我消息直接给结论就行
        r"i (?:really |don't |do not )?(?:prefer|like|love|hate) (?P<what>.+)",
        r"i (?:always|never|usually|only|don't|do not|can't) (?:use|drink|eat) (?P<what>.+)",
        r"i(?:'m| am) (?:a )?(?:vegetarian|vegan)",
    ),
    "背景": _shapes(
        rf"{_ME}对(?P<allergen>.+)过敏|{_ME}(?:乳糖不耐受?|是?色[盲弱]|有(?:糖尿病|哮喘|高血压|痛风|鼻炎))",  # 我对花生过敏
        rf"{_ME}(?:家?住在?|来自|老家[在是]?)(?P<place>.+)",  # 我住在杭州
        r"我是(?P<place>.+)人",
        rf"{_ME}刚?搬家?[到去回](?P<place>.+)了",
        rf"{_ME}人?在(?P<employer>.+?)(?:工作|上班|实习|任职|读[书研博]|[做当]\w{{0,4}}(?:{_JOB}))",  # 我在星云科技做后端
        rf"{_ME}是(?:一[名个位]|个|做)?(?:{_FIELD})?(?:{_JOB})的?",  # 我是一名护士
        rf"{_ME}(?:在?读|今年)?(?:大[一二三四]|[研博高][一二三])",  # 我还在读研二
        rf"{_ME}(?:家里?)?养了[一两二三\d][只条](?P<what>.+)",  # 我养了一只橘猫
        r"我的(?:专业|职业|生日)是(?P<what>.+)",
        r"i(?:'m| am) (?:allergic to (?P<allergen>.+)|based in (?P<what>.+))",
        r"i (?:live in|work (?:at|for|as)) (?P<what>.+)",
    ),
}
# Freer wordings that say outright that something lasts: 之前在顺丰做了三年安卓; 攻略我向来只看图文
_LASTING: dict[FactKind, re.Pattern[str]] = {
    "背景": re.compile(
        r"(?:我|之前|在)[^，。,]{0,12}[做干当写学教画][了过][\d一两三四五六七八九十]+年\w|(?:白天|平时)?在[^，。,]{2,8}[^上里家，。,]上班[，,]"
    ),
    "偏好": re.compile(
        r"[^，。,⟦]{2,8}我是?(?:(?:一直|向来|从来|从小|一律|一概)[都只不]*|只|从不)[用认看吃喝去][^，。,啊了]"
    ),
}
# 我现在不吃辣了, 我戒咖啡了, 我搬到上海了, 我跳槽到小米了
_CHANGES: dict[FactKind, list[re.Pattern[str]]] = {
    "偏好": _shapes(
        rf"{_ME}(?:以后)?(?:不再?(?:喜欢[吃喝用]?|爱?[吃喝用])|戒)(?P<what>.+)了",
        r"(?:我改名了\W*)?以后改叫我(?P<what>\w{1,6})",
        rf"{_ME}改[吃喝用]\w+了[，,]不[吃喝用](?P<what>.+?)了?",
        r"i (?:no longer|don't) (?:like|eat|drink|use) (?P<what>.+?)(?: any ?more)?",
    ),
    "背景": _shapes(
        rf"{_ME}刚?搬家?[到去回](?P<place>.+?)住?了",
        r"我现在住在?(?P<place>.+?)了?",
        rf"{_ME}不住在?(?P<place>.+)了",
        rf"{_ME}刚?(?:跳槽[到去]|入职)(?P<employer>.+)了",
        rf"{_ME}从(?P<employer>.+)[离辞]职了",
        rf"{_ME}对(?P<what>.+)不过敏了?",
        r"i(?:'ve| have)? moved to (?P<what>(?!the |an? |my |another )[a-z ]+)",
    ),
}

_WHEN = rf"(?:这|本)?{cues.WHEN}"
_AHEAD = re.compile(r"明[天早晚]|后天|下个?(?:周|星期|礼拜|月)")
_WORK = r"(?:提?交|[发写改修补续订寄送换]|整理|处理|更新|部署|上线|联系|检查|准备|汇|统计|负责|申请|报名|迁移|备份|排查|出图)"
# 我周日交的表格, 我周六去了医院, 我周一提申请到现在还没批
_PAST = re.compile(
    rf"[了过没刚昨]|已经|上个?(?:周|星期|礼拜|月)|前天|{_WORK}[^，。,]{{0,3}}的|{_WHEN}[^，。,]{{0,4}}[就才]"
)
_OWN_TASK = re.compile(
    rf"(?:[^，。,]{{0,16}}[，,]?我{_WHEN}|{_WHEN}[^，。,]{{0,5}}我|{_WHEN}要?(?=提?交))[^，。,不没别]{{0,16}}?{_WORK}"  # 明天我去续证书
    rf"|我(?:来?负责|来(?={_WORK}))(?P<what>[^，。,]{{2,}})"  # 我负责整理会议纪要
    r"|i(?:'ll| will) (?:send|fix|write|book|prepare|submit|update) .{4,60}(?:tomorrow|tonight|day|next week)"
)
# 实验报告周五晚上前交到学习通; ⟦@…⟧ 班会的PPT你来弄一下，周四晚上发我
_DEADLINE = re.compile(rf"{_WHEN}[^，。,]{{0,8}}前[^，。,不没别]{{0,10}}{_WORK}|{_WHEN}[^，。,]{{0,8}}截止")
_HANDED_OUT = re.compile(rf"(?:⟦@[^⟧]+⟧ ?)+[^，。,不没别]{{2,16}}你[^不没别]{{0,24}}?(?:{_WHEN}|给我)")
# 包间我来订，周三前把定位发群里; 常见问题我周末整理一份
_TAKEN_ON = re.compile(
    rf"[^，。,不没别⟦]{{2,16}}(?:(?:我[来包去找]|算我的|归我|交给我|我{_WORK})[^不没别]{{0,16}}?{_WHEN}|我{_WHEN}[^，。,不没别]{{2}})"
)
# 例会改到周四晚上; 2.4挪到下周二; 以后统一用 PostgreSQL
_NOTICE = re.compile(
    r"\w(?:[改挪换调][到在为成]|定[在于为]|(?:推迟?|提前|延期|顺延|固定)到)\w{2}|\w{2}取消|^\W*(?:通知|公告|群规)[：:】].{4}|^@全体成员.{6}"
    r"|(?:以后|今后|起|本群|群里).{0,12}(?:统一|禁止|严禁|不准|不许|不允许|必须).{2}|.{6}一律.{2}"
    rf"|(?:{_WHEN}|[下\d]月)起.{{5}}|每[周月天晚].{{1,12}}点.{{4}}|\w{{2}}(?:统一[用走成]|禁止|严禁).{{2}}|{_WHEN}.*点.*集合"
    r"|\bis (?:moved|postponed) to\b|^from now on\b"
)
_SPEAKS_FOR_ALL = re.compile(
    r"(?:(?:我们|咱们|最终|大家)决定|确[认定]采用|决定了[，,]).{4}|we(?:'ve| have)? (?:decided|agreed) "
)
# 会报错 and 报错的函数 explain something; they report no failure.
_EXPLAINS = re.compile(
    r"会[^，。,]{0,4}(?:报错|失败|闪退|崩)|(?:报错|失败)的|怎么|[你您]|以前|当时|好了|通了|正常了|修复|解决|就行"
)
_SYMPTOM = re.compile(
    r"白屏|黑屏|卡死|乱码|错误码|[挂崩坏]了|[过进上出]不去|[领用传刷填开]不[了开]|[跳报]\s?[45]0\d|一直(?:卡|提示|显示|报)|[就，,]提示|超时"
    r"|error|exception|failed|timeout"
)


def is_meant(said: str, part: Part) -> bool:
    """`said` is the message's folded, masked text."""
    is_anothers = own_words(said) != said or (THIRD_PARTY.match(said) and not said.startswith("〈"))
    return not (
        is_anothers
        or part.doubt == 1
        or _CREDENTIAL.search(said)
        or cues.QUESTION.search(said)
        or _NOT_MEANT.search(said)
    )


def wording(part: Part) -> str:
    """The message as the shapes see it. It is unmasked, since a member may be named after a drink or a town."""
    return _OPENING.sub("", cues.folded(part.record.text).replace("[图片]", "").strip())


def plainly_stated(part: Part) -> FactKind | None:
    """The kind of fact that a message states all by itself, if it leaves little doubt."""
    said = wording(part)
    if tokens(part.text) > _LONGEST or (_CONTINUES.match(said) and not re.match(_WHEN + "|这个月", said)):
        return None
    first, *rest = [clause.strip() for clause in _CLAUSE_END.split(said) if clause.strip()] or [""]
    is_bare = tokens(said) <= _SHORT and not rest
    if part.doubt > (_MOST_DOUBT if is_bare else _USUAL_DOUBT):
        return None
    if kind := _kind_of(first, _ABOUT_SELF):
        return kind if (is_bare and (kind == "偏好" or part.doubt <= _USUAL_DOUBT)) or part.score >= _LIKELY else None
    if _is_notice(said, part):
        return "决策"
    if _is_task(said, part, is_bare):
        return "待办"
    if _is_failure(said, part):
        return "错误"
    if part.score < _SURE or part.doubt > _LITTLE_DOUBT or _POINTER.search(first):
        return None
    return next((kind for kind, shape in _LASTING.items() if kind == part.kind and shape.match(said)), None)


def stated_change(part: Part) -> tuple[FactKind, str] | None:
    """The kind and the object of a message that says nothing but that something about its speaker has changed."""
    said = wording(part).rstrip("。！!.~ ")
    for kind, shapes in _CHANGES.items():
        for shape in shapes:
            if (found := shape.fullmatch(said)) and _is_concrete(found):
                return kind, found[found.lastindex or 0]
    return None


def _kind_of(clause: str, shapes: dict[FactKind, list[re.Pattern[str]]]) -> FactKind | None:
    for kind, patterns in shapes.items():
        if any((found := pattern.fullmatch(clause)) and _is_concrete(found) for pattern in patterns):
            return kind
    return None


def _is_concrete(found: re.Match[str]) -> bool:
    if not (slot := found.lastgroup):
        return True
    name = found[slot]
    if slot in FILLERS and not FILLERS[slot].search(name):
        return False
    is_a_phrase = _POINTER.search(name) or re.search(r"[了我啊呀吧呢，,⟦]|[的得]$", name)
    return not is_a_phrase and 0 < len(content(name)) <= _LONGEST_OBJECT


def _is_notice(said: str, part: Part) -> bool:
    if _SPEAKS_FOR_ALL.match(said):
        names_a_choice = re.match(r".{0,4}(?:决定|确[认定])采?用 ?[a-z]", said)
        return bool(names_a_choice) or part.score >= _LIKELY or part.record.by_admin
    is_undecided = re.search(r"[吧呗]|得了|要不|[不没别]\w?(?:[改挪换定]|取消)|我[把想]|差点", said)
    is_weighty = part.score >= _SURE or (cues.cue_in(said) is cues.DECISION and part.kind == "决策")
    return part.record.by_admin and is_weighty and bool(_NOTICE.search(said)) and not is_undecided


def _is_task(said: str, part: Part, is_bare: bool) -> bool:
    if re.search("[昨刚]|已经|本来", said) or (_PAST.search(said) and not _is_ahead(said)):
        return False
    if own := _OWN_TASK.match(said):
        task = own["what"] or re.sub(rf"{_WHEN}|{_WORK}|[去再来给]|一下|[上下中]午|晚上|之?前", "", said)
        is_named = len(content(task)) >= 2 and not re.search("[这那它]个?(?![月周])", task)
        is_a_duty = own["what"] and is_bare and re.search(_WORK, own["what"])
        return is_named and bool(is_a_duty or part.score >= (_LIKELY if is_bare and not own["what"] else _SURE))
    is_taken_on = _TAKEN_ON.match(said) and not _POINTER.search(said.partition("我")[0])
    is_set = is_taken_on or _HANDED_OUT.match(said) or (_DEADLINE.search(said) and part.record.by_admin)
    return bool(is_set) and part.kind == "待办" and part.score >= _SURE


def _is_ahead(said: str) -> bool:
    """我下周一去把护照换了 is still to come, and so is anything due before a day."""
    return bool(_AHEAD.search(said) or (_DEADLINE.search(said) and not re.search("[了过没]|的[，。,]|的$", said)))


def _is_failure(said: str, part: Part) -> bool:
    is_reported = cues.FAILURE.pattern.search(said) or _SYMPTOM.search(said)
    is_whole = len(comparable(said)) >= 12 and not (part.record.reply_to or said.startswith("⟦"))
    return part.kind == "错误" and part.score >= _SURE and is_whole and bool(is_reported) and not _EXPLAINS.search(said)
