"""Which messages state a fact so plainly that it can be stored without a model.

Nothing checks the meaning afterwards, so two signs must agree: the scorer, and the wording. A textbook wording
needs little from the scorer. A free one needs a high score and a mark of its kind: a time, rule, habit or symptom.
"""

import re

from ...language import cues
from ...language.kinds import FactKind
from ...language.overlap import comparable, content
from ...language.secrets.kinds import Kind
from ...language.text import tokens
from ...language.voice import THIRD_PARTY, own_words
from ...packet.rows import Part
from ...system.deferred import large_pattern
from .fillers import UNLIKELY, is_familiar

_LONGEST, _SHORT, _LONGEST_OBJECT = 60, 18, 8
_MOST_DOUBT, _USUAL_DOUBT, _LITTLE_DOUBT = 0.5, 0.3, 0.2
_LIKELY, _SURE = 0.45, 0.6

CREDENTIAL = large_pattern("|".join(rf"\[{kind.label}\d*\]" for kind in Kind if kind.is_credential))
_NOT_MEANT = large_pattern(
    r"〈机器人〉|记住|如果|要是|假如|假设|万一|除非|好像|也许|可能|大概|应该|估计|梦[见到里]|以为|以前|曾经|小时候|下辈子|建议|觉得|可以定"
    r"|[他她]们?[是在住不喜]|还是.*[呢好]$|[交做去来]不了|就好了|来着|…$|\.\.\.$|[?？]|[（(]$"
    r"|\b(?:if|thinks|maybe|might|would|imagine|should|used to|when you)\b"
)
_OPENING = large_pattern(r"^(?:(?:大家好|对了|话说|其实|说真的|顺便说一?下|btw\b|fyi\b)\W*)+")
_CLAUSE_END = large_pattern(r"[，。；！,;!~]|\.(?: |$)|(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")
# These lean on the talk around them, so a later reader learns nothing.
_POINTER = large_pattern(r"[这那哪你您他她它啥谁]|什么|之类|\b(?:it|you|your|that|this|these|those|them|him|her)\b")
_CONTINUES = large_pattern(
    r"但|不过|而且|然后|所以|因为|还[是有]|比如|结果|[就也都又额嗯哦那]|这(?!周|星期|礼拜|个?月)|(?:but|and|so)\b"
)
_TURNS = large_pattern(r"^(?:但|不过|可是|除了|因为我)|[他她]|是不可能|个屁")

_HOW = r"(?:个人|一直|比较|现在|目前|从来|从小|平时|一般|其实|真的|特别|非常|已经|还是|[最很超挺也都还]){0,3}"
_ME = rf"(?:我|本人){_HOW}"
_JOB = r"[师员生士]|[电焊木钳技]工|司机|会计|经理|[前后]端|运维|开发|测试|产品|设计|运营|销售|算法"


def _shapes(*patterns: str) -> list[re.Pattern[str]]:
    return [large_pattern(pattern) for pattern in patterns]


# Each is a whole first clause. `what` must be concrete, and `fillers` knows the other slots.
_ABOUT_SELF: dict[FactKind, list[re.Pattern[str]]] = {
    FactKind.PREFERENCE: _shapes(
        rf"{_ME}(?:不太?)?(?:喜欢|讨厌|偏爱|爱(?=[吃喝用玩看听]))(?P<taste>.+)",  # 我喜欢喝咖啡
        rf"{_ME}(?:(?:从?不|不太?能|只)[吃喝]|[吃喝]不[了惯])(?![亏苦瓜])(?P<what>.+)",  # 我不吃香菜
        rf"我(?:平时|一直|一般)[都只]?在?[用喝](?P<what>.+)|{_ME}(?:吃素|是素食主?义?者)",  # 我平时用 Vim
        r"(?:以后|大家)?(?:可以|直接)?叫我(?P<what>\w{1,6})就(?:[行好]|可以)了?",  # 叫我团子就行
        r"(?:以后|请|大家)(?:可以|就|直接)?叫我 ?(?:[小阿老][^公婆大板爷]|[a-z]+)吧?",  # 以后叫我阿白
        r"(?:以后|请)?(?:回我消息|默认给我).{2,12}|请用.{1,6}回复我",  # 以后回我消息直接给结论就行
        r"i (?:really |don't |do not )?(?:prefer|like|love|hate) (?P<what>.+)",
        r"i (?:always|never|usually|only|don't|do not|can't) (?:use|drink|eat) (?P<what>.+)|i(?:'m| am) (?:a )?veg(?:etari)?an",
    ),
    FactKind.BACKGROUND: _shapes(
        rf"{_ME}对(?P<allergen>.+)过敏|{_ME}(?:乳糖不耐受?|是?色[盲弱]|有(?:糖尿病|哮喘|高血压|痛风|鼻炎))",  # 我对花生过敏
        rf"{_ME}(?:家?住在?|来自|老家[在是]?)(?P<town>.+?)的?",  # 我住在杭州
        rf"{_ME}(?:是(?=.+人$)|刚?搬家?[到去回])(?P<origin>.+)[人了]",  # 我是广东人, 我搬到上海了
        rf"{_ME}人?在(?P<employer>.+?)(?:工作|上班|实习|任职|读[书研博]|[做当]\w{{0,4}}(?:{_JOB}))",  # 我在星云科技做后端
        rf"{_ME}是(?:一[名个位]|个|做)?(?P<job>[\w +#]{{0,8}}(?:{_JOB}))的?",  # 我是一名护士
        rf"{_ME}(?:在?读|今年)?(?:大[一二三四]|[研博高][一二三])",  # 我还在读研二
        rf"{_ME}(?:家里?)?(?:养了?|有)[一两二三\d][只条个](?P<pet>.+)",  # 我养了一只橘猫
        rf"{_ME}正?在学习?(?![校院])(?P<what>.{{2,}})",  # 我在学日语
        r"我的(?:专业|职业|生日)是(?P<what>.+)",
        rf"{_ME}每?(?:周|星期)[一二三四五六日天末]\w{{0,4}}(?:有课|都(?:没空|要?[上加值]班))",  # 我周三晚上都有课
        r"i(?:'m| am) allergic to (?P<allergen>.+)|i(?:'m based in| live in| work (?:at|for|as)) (?P<what>.+)",
    ),
}
# Marks of something that lasts: 攻略我向来只看图文; 之前在顺丰做了三年安卓; 白天在供电所上班
_LASTING = large_pattern(
    r"向来|一向|从来[不都只]|从不|[从打]小|一[律概贯]|这么多年|这些年|这辈子|常年|习惯(?!了)|唯独|每[天周晚年]|这学期|一[口点滴][都就]"
    r"|我[^，。,]{0,4}(?:只[用认看吃喝玩坐买穿]|不[爱吃喝碰]|[吃喝]不[了惯]|过敏)|(?:一直|平时|一般)[都只]?[用吃喝]"
    r"|[\d一两三四五六七八九十]年(?![前后级])|在[^，。,]{2,10}(?:上班|实习|读[书研博])|在读|我是[做学干教开]"
)
# 我现在不吃辣了, 我戒咖啡了, 我搬到上海了, 我跳槽到小米了
_CHANGES: dict[FactKind, list[re.Pattern[str]]] = {
    FactKind.PREFERENCE: _shapes(
        rf"{_ME}(?:以后)?(?:不再?(?:喜欢[吃喝用]?|爱?[吃喝用])|戒)(?P<what>.+)了",
        r"(?:我改名了\W*)?以后改叫我(?P<what>\w{1,6})",
        rf"{_ME}改[吃喝用]\w+了[，,]不[吃喝用](?P<what>.+?)了?",
        r"i (?:no longer|don't) (?:like|eat|drink|use) (?P<what>.+?)(?: any ?more)?",
    ),
    FactKind.BACKGROUND: _shapes(
        rf"{_ME}刚?搬家?[到去回](?P<town>.+?)住?了",
        r"我现在住在?(?P<town>.+?)了?",
        rf"{_ME}不住在?(?P<town>.+)了",
        rf"{_ME}刚?(?:跳槽[到去]|入职)(?P<employer>.+)了",
        rf"{_ME}从(?P<employer>.+)[离辞]职了",
        rf"{_ME}对(?P<what>.+)不过敏了?",
        r"i(?:'ve| have)? moved to (?P<what>(?!the |an? |my |another )[a-z ]+)",
    ),
}

_WHEN = rf"(?:[这本]?{cues.WHEN}|[这本下]个?月|[十二三]\w{{0,2}}号)"
_AHEAD = large_pattern(r"明[天早晚]|后天|今晚|下个?(?:周|星期|礼拜|月)")
_WORK = r"(?:提?交|[发写改修补续订寄送换]|整理|处理|更新|部署|上线|联系|检查|准备|汇|统计|负责|申请|报名|迁移|备份|排查|出图)"
# 我周日交的表格, 我周六去了医院, 我周一提申请到现在还没批
_PAST = large_pattern(rf"[了过没]|上个?(?:周|星期|礼拜|月)|前天|{_WORK}[^，。,]{{0,3}}的|{_WHEN}[^，。,]{{0,4}}[就才]")
_OWN_TASK = large_pattern(
    rf"(?:[^，。,]{{0,16}}我{_WHEN}|{_WHEN}[^，。,]{{0,5}}我|{_WHEN}要?(?=提?交))[^，。,不没别]{{0,16}}?{_WORK}"  # 明天我去续证书
    rf"|我(?:来?负责|来(?={_WORK}))(?P<what>[^，。,]{{2,}})"  # 我负责整理会议纪要
    r"|i(?:'ll| will) (?:send|fix|write|book|prepare|submit|update) .{4,60}(?:tomorrow|tonight|day|next week)"
)
# 实验报告周五晚上前交到学习通; 下班前; 周三截止
_DEADLINE = large_pattern(rf"(?:{_WHEN}[^，。,]{{0,8}}|[班点会课])(?:(?<![提以目])前|截止)")
_UNSETTLED = large_pattern(r"[吧呗呢](?!\w)|得了|要不|先[排放定]|暂定|再说|看情况|[我还]想|差点|本来|^.{0,4}谁(?!的)")
# A change of plan, a rule, or an hour: 例会改到周四晚上; 广告一律撤回; 每周日上午八点半模考
_NOTICE = large_pattern(
    r"(?<![不没别])(?:[改挪换调][到在为成用]|定[在于为]|(?:推迟?|提前|延期?|固定)到|取消)|^\W*(?:通知|公告|群规)|^@全体成员"
    r"|以后|[今往]后|统一|一律|禁[止言]|严禁|不[准许得]|不允许|不[要能]?再|必须|只[能准许限]|最多|移出|每[人周月天晚]"
    rf"|(?:{_WHEN}|[天日月\d])(?:起|开始)|{_WHEN}.{{0,6}}[\d一二两三四五六七八九十][点:：]|\bis (?:moved|postponed) to\b|^from now on\b"
)
_PROHIBITION = large_pattern("(?:本群|群[里内])(?:一律)?(?:禁止|严禁|不[准许得]|不允许)")  # 群里不许发砍价链接
_SPEAKS_FOR_ALL = large_pattern(
    r"(?:(?:我们|咱们|最终|大家)决定|确[认定]采用|决定了[，,]).{4}|we(?:'ve| have)? (?:decided|agreed) "
)
# 会报错 and 报错的函数 explain something; they report no failure.
_EXPLAINS = large_pattern(
    r"会[^，。,]{0,4}(?:报错|失败|闪退|崩)|(?:报错|失败)的|怎么|[你您]|以前|当时|好了|通了|正常了|修复|解决|就行"
)
_SYMPTOM = large_pattern(
    r"[白黑花]屏|卡死|乱码|错误码|[挂崩坏]了|(?<![我看想懂找受搞做])不(?:[了开动通]|[进出上下]?去|出来)|[跳报]\s?[45]0\d|一直[卡报转]|提示|显示|超时"
    r"|没反应|失败|漏[水电]|error|exception|failed|timeout"
)


def is_meant(said: str, part: Part) -> bool:
    """`said` is the message's folded, masked text."""
    is_anothers = own_words(said) != said or (THIRD_PARTY.match(said) and not said.startswith("〈"))
    return not (
        is_anothers
        or part.doubt == 1
        or CREDENTIAL.search(said)
        or cues.QUESTION.search(said)
        or _NOT_MEANT.search(said)
    )


def wording(part: Part) -> str:
    """The message as the shapes see it. It is unmasked, since a member may be named after a drink or a town."""
    return _OPENING.sub("", cues.folded(part.record.text).replace("[图片]", "").strip())


def plainly_stated(part: Part) -> FactKind | None:
    """The kind of fact that a message states all by itself, if it leaves little doubt."""
    said = wording(part)
    if tokens(part.text) > _LONGEST or _CONTINUES.match(said):
        return None
    if part.record.by_admin and part.score >= _LIKELY and _PROHIBITION.match(said) and not _UNSETTLED.search(said):
        return FactKind.DECISION
    if part.doubt > _MOST_DOUBT:
        return None
    first, *rest = [clause.strip() for clause in _CLAUSE_END.split(said) if clause.strip()] or [""]
    is_bare = tokens(said) <= _SHORT and not rest
    for kind, shapes in _ABOUT_SELF.items():
        if any((found := shape.fullmatch(first)) and _is_believable(found, part, rest) for shape in shapes):
            return kind
    if part.doubt > _USUAL_DOUBT and not is_bare:
        return None
    if _is_notice(said, part):
        return FactKind.DECISION
    if _is_task(said, part, is_bare):
        return FactKind.TODO
    is_marked = _is_sure(part) and (_is_failure(said, part) or _is_lasting(said, part))
    return part.kind if is_marked and part.kind != "上下文" else None


def stated_change(part: Part) -> tuple[FactKind, str] | None:
    """The kind and the object of a message that says nothing but that something about its speaker has changed."""
    said = wording(part).rstrip("。！!.~ ")
    for kind, shapes in _CHANGES.items():
        for shape in shapes:
            if (found := shape.fullmatch(said)) and _is_concrete(found) and is_familiar(found):
                return kind, found[found.lastindex or 0]
    return None


def _is_believable(found: re.Match[str], part: Part, rest: list[str]) -> bool:
    """`rest` are the clauses after the statement. They may explain it (…，以后点外卖别放), but not turn it."""
    is_trusted = part.doubt <= _USUAL_DOUBT and (part.score >= _LIKELY or found.lastgroup == "town")
    is_open = found.lastgroup not in ("origin", "employer", "pet") and not UNLIKELY.search(found[found.lastgroup or 0])
    is_known = is_familiar(found) or (is_trusted and is_open)
    return is_known and _is_concrete(found) and not any(_TURNS.search(clause) for clause in rest)


def _is_concrete(found: re.Match[str]) -> bool:
    name = found[found.lastgroup] if found.lastgroup else ""
    is_a_phrase = _POINTER.search(name) or re.search(r"[了我啊呀吧呢，,⟦]|[的得]$", name)
    return not name or (not is_a_phrase and 0 < len(content(name)) <= _LONGEST_OBJECT)


def _is_sure(part: Part) -> bool:
    return part.score >= _SURE and part.doubt <= _LITTLE_DOUBT


def _is_lasting(said: str, part: Part) -> bool:
    is_own = "我" in said or (part.kind == FactKind.BACKGROUND and not re.search("[先别]|不$", said))
    is_own = is_own and not re.search("[你您他她它]|我[们妈爸家]|^[^，。,]{0,4}[这那][个种样]", said)
    return part.kind in _ABOUT_SELF and is_own and len(comparable(said)) >= 10 and bool(_LASTING.search(said))


def _is_notice(said: str, part: Part) -> bool:
    if _SPEAKS_FOR_ALL.match(said):
        names_a_choice = re.match(r".{0,4}(?:决定|确[认定])采?用 ?[a-z]", said)
        return bool(names_a_choice) or part.score >= _LIKELY or part.record.by_admin
    is_weighty = part.kind == FactKind.DECISION and (part.score >= _SURE or cues.cue_in(said) is cues.DECISION)
    return part.record.by_admin and is_weighty and bool(_NOTICE.search(said)) and not _UNSETTLED.search(said)


def _is_task(said: str, part: Part, is_bare: bool) -> bool:
    is_ahead = _AHEAD.search(said) or (_DEADLINE.search(said) and not re.search("[了过没]|的[，。,]|的$", said))
    if re.search("昨|已经|本来|刚(?![^，。,]{0,4}[，,])", said) or (_PAST.search(said) and not is_ahead):
        return False
    if own := _OWN_TASK.match(said):
        task = own["what"] or re.sub(rf"{_WHEN}|{_WORK}|[去再来给]|一下|[上下中]午|晚上|之?前", "", said)
        is_named = len(content(task)) >= 2 and not re.search("[这那它]个?(?![月周])", task)
        is_a_duty = is_bare and (re.search(_WORK, own["what"]) if own["what"] else part.doubt <= _LITTLE_DOUBT)
        return is_named and bool(is_a_duty or part.score >= (_SURE if own["what"] else _LIKELY))
    # 包间我来订，周三前把定位发群里; ⟦@…⟧ 班会的PPT你来弄一下，周四晚上发我
    has_a_doer = "我" in said or (said.startswith("⟦") and "你" in said) or part.record.by_admin
    is_named = (
        not re.match(r"(?:⟦[^⟧]+⟧ ?)*(?:[这那它]个?(?![月周])|交给我|我来\W)", said) and len(comparable(said)) >= 8
    )
    is_due = _DEADLINE.search(said) or re.search(rf"{_WHEN}(?![^，。,]{{0,6}}[不没有])", said)
    return (
        part.kind == FactKind.TODO
        and _is_sure(part)
        and has_a_doer
        and is_named
        and bool(is_due)
        and not _UNSETTLED.search(said)
    )


def _is_failure(said: str, part: Part) -> bool:
    is_reported = cues.FAILURE.pattern.search(said) or _SYMPTOM.search(said)
    is_whole = len(comparable(said)) >= 12 and not (part.record.reply_to or said.startswith("⟦"))
    return part.kind == FactKind.ERROR and is_whole and bool(is_reported) and not _EXPLAINS.search(said)
