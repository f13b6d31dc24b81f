"""The wordings of a confidence, in simplified Chinese and lower-case English. `confidences` decides who they are about."""

from typing import NamedTuple


class Wording(NamedTuple):
    """`hints` are spaced stems, one of which a message must hold before the patterns are tried at all."""

    hints: str
    # Chinese predicates that tell of the speaker even with the subject dropped: 确诊抑郁了.
    telling: tuple[str, ...]
    # Chinese predicates that do so only after 我, since alone they are general talk: 是基督徒.
    after_me: tuple[str, ...]
    # What follows "I", "I'm" or "I've", once auxiliaries and adverbs are skipped.
    after_i: tuple[str, ...]
    # What follows "my".
    after_my: tuple[str, ...]


def either(words: str) -> str:
    """A pattern for any of some spaced words, longest first. An underscore stands for a space."""
    return "(?:" + "|".join(sorted(words.split(), key=len, reverse=True)).replace("_", "[ -]") + ")"


_DISEASES = (
    "抑郁 忧郁症 躁郁 双相 双向情感 精神分裂 惊恐发作 自闭症 阿斯伯格 癫痫 哮喘 痛风 高血压 高血脂 三高 甲亢 甲减 桥本 乙肝 丙肝 b肝 c肝 大三阳 小三阳"
    " 脂肪肝 肝硬化 艾滋 爱滋 梅毒 湿疣 疱疹 结核 结节 结石 囊肿 息肉 溃疡 红斑狼疮 类风湿 强直 克罗恩 帕金森 阿尔茨海默 渐冻 中风 脑梗 心梗 脑出血"
    " 房颤 早搏 心律不齐 心衰 肾衰 贫血 腰突 间盘突出 青光眼 白内障 白癜风 牛皮癣 痔疮 多囊 不孕 不育 宫外孕 阳痿 早泄 色盲 色弱 残疾 残障 听障"
    " 视障 弱听 失聪 失明 耳聋 瘫痪 截瘫 口吃 酒精依赖 恶性 糖友 神经衰弱 adhd ptsd ocd hiv hpv"
)
_SERIOUS_ORGAN = (
    "(?:心脏|糖尿|冠心|白血|精神|心理|慢性|遗传|皮肤|传染|免疫|妇科|银屑|颈椎|腰椎|血友|罕见|[肾肝肺胃性重])疾?病(?!毒)"
)
# Endings that make a disease's name, less the jokes and the everyday words that share them.
_NAMED_BY_ENDING = (
    r"(?<![懒男女语延尬词])癌|(?<!毒)瘤|(?<!强迫|拖延|困难|恐惧|尴尬|健忘|洁癖|脸盲|综合|耐受|过敏|依赖|收集|囤积|妄想|后遗|不足|饥渴|恐高|不耐|花粉)(?<![对病炎])症(?![状结])"
    r"|(?:焦虑|情感|人格|进食|睡眠|应激|惊恐|认知|听力|视力|缺陷|多动|强迫|谱系)障碍|(?:[肝肾肺]|心肌|胰腺|关节|脊柱|结肠|脑膜|甲状腺|盆腔)炎"
    r"|(?:[轻中重]度|广泛性)(?:焦虑|强迫)"
)
_DISEASE = f"(?:{either(_DISEASES)}(?<!口腔溃疡)(?!循环|竞争|事件|bug)|{_SERIOUS_ORGAN}|{_NAMED_BY_ENDING})"
_DRUGS = (
    "舍曲林 西汀 西酞普兰 拉法辛 米氮平 奥氮平 喹硫平 碳酸锂 唑仑 西泮 匹克隆 哌唑 利培酮 拉莫三嗪 丙戊酸 曲唑酮 左洛复 百忧解 来士普 专注达 利他林"
    " 思诺思 安眠药 降压药 降糖药 靶向药 阻断药 抗抑郁 抗焦虑 抗病毒 抗癫痫 抗排异 胰岛素 二甲双胍 优甲乐 替诺福韦 恩替卡韦 抑制剂"
)
_TREATMENTS = "化疗 放疗 透析 心理咨询 心理治疗 心理医生 咨询师 精神科 心理科 肿瘤科 电休克 试管 人流 引产 清宫 活检 移植手术 搭桥 手术 戒毒"
_DISEASES_EN = (
    "cancer tumor tumour leukemia leukaemia lymphoma melanoma depression anxiety bipolar schizo adhd ptsd ocd bpd autism"
    " autistic asperger dyslexi epilep seizure diabet asthma hiv herpes hepatitis lupus crohn colitis arthritis sclerosis"
    " fibromyalgia endometriosis pcos parkinson alzheimer hypertension anorexi bulimi disorder disease disabilit disabled"
    " miscarr abortion stillbirth infertil panic_attack heart_attack heart_condition heart_failure kidney_failure"
    " high_blood_pressure chronic long_covid suicidal alcoholic addiction illness"
)
_TREATMENTS_EN = (
    "chemo radiotherapy radiation dialysis therapy rehab ivf surgery biopsy transplant antidepressant anti-depressant"
    " antipsychotic ssri sertraline zoloft prozac fluoxetine lexapro citalopram wellbutrin lithium adderall ritalin"
    " vyvanse xanax insulin metformin medication meds counselling counseling"
)
# Up to three words that qualify a noun: "have [stage 2 breast] cancer".
_QUALIFIERS = (
    r"(?:(?!(?:no|not|about|of|for|to|in|on|that|who|with|and|the|seen|read|heard|friends?)\b)[\w'-]{1,20} ){0,4}"
)

_YEARS = r"[\d一两二三四五六七八九十几多半]个?多?[年月]多?(?:了|$)"

ILLNESS = Wording(
    hints=f"{_DISEASES} {_DRUGS} {_TREATMENTS} 病 癌 瘤 症 障碍 炎 焦虑 确诊 诊断 流产 小产 胎停 保住 堕胎 打胎 住院 住了 出院 切除 截肢 自残 自杀 轻生 割腕"
    f" 支架 起搏器 移植 听不见 看不见 icu remission _ms 轮椅 助听器 耳蜗 义肢 假肢 药 {_DISEASES_EN} {_TREATMENTS_EN} diagnos therapist psychiatrist oncologist wheelchair deaf"
    " blind hearing depressed baby pregnancy stroke harm sober hospital spectrum",
    telling=(
        # 查出来是甲状腺癌, 得了抑郁症, 医生说是中度焦虑
        rf"(?:确诊|诊断|查出|检出|测出|[得患]了|患有|患上|得过|染上|感染了?|(?:医生|大夫|报告|结果)(?:说|显示|是)).{{0,10}}?{_DISEASE}",
        r"(?:确诊|诊断).{0,5}(?:焦虑|强迫|恐惧|[^毛]病)|被?确诊了$|是恶性的",
        # 抑郁症又复发了, 糖尿病十年了
        rf"(?:[^\W我]{{0,3}}?){_DISEASE}症?.{{0,3}}?(?:复发|发作|犯了|加重|恶化|确诊|转移|[晚早中]期了|阳性|携带|{_YEARS}|休学|休假|请假|住院)",
        r"惊恐发作.{0,3}[次了]",
        # 一直在吃舍曲林, 下周去做第三次化疗
        rf"(?:[吃服打停换开]|注射|靠).{{0,6}}?(?:{either(_DRUGS)}|{_DISEASE}.{{0,2}}药|精神.{{0,2}}药)",
        rf"[^\W我]{{0,2}}?{either(_DRUGS)}.{{0,2}}?(?:[吃打用停]了|[吃打]{_YEARS}|[加减]量|[加减]到|吃完了)",
        r"(?:做|去|在|开始|接受|第.{1,2}[次期]).{0,5}?(?:化疗|放疗|透析(?![一下])|心理咨询|心理治疗|电休克|试管婴儿|人流(?!量)|引产|清宫|活检|戒毒)",
        r"(?:[看挂约去见住]).{0,4}?(?:心理医生|心理咨询师|精神科|心理科|肿瘤科|精神病院)|(?:化疗|放疗|透析)(?:完|结束|了|中|第|掉|做完|.{1,2}次)",
        r"[做动装放].{0,8}?(?:手术(?![室台刀])|(?:心脏|血管).{0,3}(?:支架|搭桥)|起搏器|(?:[肾肝肺]|骨髓)移植)",
        r"(?:流产|小产|截肢)[了过]|胎停|(?:孩子|宝宝|胎儿)没保住|[堕打][过了]胎",
    ),
    after_me=(
        rf"(?:有|是|患|得|因为?|作为).{{0,7}}?{_DISEASE}",
        rf"(?<=我)[^\W我都]{{0,4}}?{_DISEASE}(?!了$)",
        # A clause that is only a diagnosis, after one about the speaker: 我这病治不好了，尿毒症
        rf"^[^\W我]{{0,4}}?{_DISEASE}症?$",
        r"(?:抑郁|焦虑|强迫症).{0,3}确诊|^确诊|(?:医生|大夫)给?我?开了药|[左右双]耳听不见|[左右]眼看不见|[进住从][了过]?icu",
        r"透析|手术(?![室台刀])|住院|住了.{0,5}院|出院|切除|化疗|放疗|做试管|流产|小产|胎停|自残|割腕|自杀(?:过|未遂)|轻生|(?:长期|终身|终生)[吃服]药",
        r"[坐戴用装靠].{0,3}(?:轮椅|助听器|耳蜗|义肢|假肢)",
    ),
    after_i=(
        r"diagnosed (?:with|as)|(?:a|my) diagnosis|miscarried|lost (?:the|my|our) (?:baby|pregnancy)|hospitali[sz]ed",
        r"in remission|(?:have|got) ms(?:$| and| so)",
        rf"(?!\w+ (?:\w+ )?disabled)(?:have|has|had|got|developed|(?:suffer|struggl|liv|deal|cop)\w* (?:from|with)|recover\w* from|battling|fighting|positive for|treat\w* for|leave for) {_QUALIFIERS}{either(_DISEASES_EN)}",
        rf"(?!.{{0,30}}(?:physical|retail) therapy)(?:on|in|off|tak\w+|took|start\w*|stopped|began|doing|having|have|had|need|finished|undergoing|through|go\w* (?:to|for|in for)|prescribed) {_QUALIFIERS}{either(_TREATMENTS_EN)}",
        r"(?:an? )?(?:type \w+ |clinically |severely |legally |partially |recovering )?(?:bipolar|diabetic|autistic|epileptic|asthmatic|dyslexic|schizophrenic|anorexic|bulimic|infertile|suicidal|alcoholic|deaf|hard of hearing|hiv|cancer (?:survivor|patient))\b",
        r"(?:clinically|severely) depressed|(?:legally|partially|colou?r) ?blind|disabled(?:$| and| so)|on the (?:autism )?spectrum|self[ -]harm|had a stroke\b(?! of)",
        r"(?:see|seeing|saw) an? (?:therapist|psychiatrist|oncologist)|(?:use|in|need) a wheelchair|\w+ (?:years?|months?) sober",
    ),
    after_my=(
        rf"(?:own |next |first |last |new |\w+ )?(?<!'s )(?:{either(_DISEASES_EN)}|{either(_TREATMENTS_EN)}|therapist|psychiatrist|oncologist)(?<!disabled)",
    ),
)

_ORIENTATIONS = (
    "同性恋 双性恋 无性恋 泛性恋 跨性别 非二元 性少数 酷儿 男同 女同 拉拉 蕾丝边 gay les lgbt mtf ftm 跨女 跨男 弯的"
)
_ORIENTATIONS_EN = "gay lesbian bisexual pansexual asexual aromantic queer trans transgender nonbinary non-binary genderfluid intersex homosexual"

SEXUALITY = Wording(
    hints=f"{_ORIENTATIONS} 柜 喜欢 是双 是同 心理 取向 性别 变性 激素 hrt 同志 直男 直女 {_ORIENTATIONS_EN} _bi closet came_out coming_out come_out attracted straight",
    telling=(
        r"(?:[跟和向对].{1,5})?出柜[了过]|(?:没|还没|不敢)(?:[跟和向对].{1,5})?出柜|(?:做|在|开始).{0,3}(?:hrt|性别重置|变性手术|性别肯定)",
        rf"hrt ?{_YEARS}",
    ),
    after_me=(
        rf"(?:是|作为|身为|算)(?:一?[个名位])?(?:{either(_ORIENTATIONS)}(?![a-z事学队])|(?:bi|trans|同志|双|同)(?:[啊呀啦哦]|$))",
        r"喜欢(?:的(?:其实|一直|也)?是(?:[男女][生人的孩]|同性)|同性|[男女][生人的][啊呀啦的]?$)|不喜欢(?:异性|[男女][生人的]$)|[男女]生?[男女]生?都喜欢|不是直[男女的]",
        rf"(?<=我){either(_ORIENTATIONS)}(?![a-z事学队])|生理[男女].{{0,2}}心理[男女]",
        r"出柜|性取向|性别(?:认同|焦虑|烦躁)|[吃打用].{0,2}[雌雄]激素",
    ),
    after_i=(
        rf"(?:(?:identify|out) as )?(?:an? )?(?:{either(_ORIENTATIONS_EN)}|bi)(?![\w-])",
        r"(?:came|coming|come) out (?:to (?:my|them|everyone)|as )|in the closet|closeted|(?:on|start\w+) hrt|not straight$|attracted to (?:men|women|guys|girls|both)",
    ),
    after_my=(r"sexuality|sexual orientation|gender (?:identity|dysphoria|transition)",),
)

_FAITHS = "基督 天主 东正 伊斯兰 佛教 道教 犹太教 印度教 摩门 回教 新教 耶稣 真主 上帝 穆斯林 无神论"
_FAITHS_EN = "christian catholic protestant muslim jewish buddhist hindu sikh mormon atheist agnostic evangelical baptist religious pagan"

_BELIEVERS = f"(?:{either(_FAITHS)}教?徒|[是个名]教徒|穆斯林|无神论|居士|佛弟子)"

RELIGION = Wording(
    hints=f"{_FAITHS} 信佛 信教 信主 信道 教徒 居士 佛弟子 受洗 皈依 受戒 礼拜 弥撒 教会 教堂 清真寺 斋 团契 祷告 {_FAITHS_EN} islam judaism buddhism"
    " church mosque synagogue _mass temple bapti ramadan god jesus allah faith religion pray shabbat sabbath",
    telling=(r"(?:受洗|皈依|受戒).{0,4}[了过]|(?:[要得]|每周.?).{0,3}(?:做礼拜|望弥撒|做弥撒|封斋|把斋)",),
    after_me=(
        rf"(?:[改相]?信[仰奉]?|加?入)[了的]?是?(?:{either(_FAITHS)}|[佛教主道](?=[的了啊很多好十以之后]|$|.年))",
        rf"(?:是|作为|身为).{{0,5}}?{_BELIEVERS}|(?:(?<=我)|^){_BELIEVERS}者?$|信仰是{either(_FAITHS)}",
        r"受洗|皈依|[做守](?:礼拜(?![一二三四五六日天])|弥撒|祷告)|去(?:教会|团契)|去(?:教堂|清真寺).{0,2}(?:礼拜|弥撒|祷告|聚会)|[封把守]斋",
    ),
    after_i=(
        rf"(?:raised |became |become )?(?:an? )?(?:devout |practi[cs]ing |born-again |roman |orthodox )?{either(_FAITHS_EN)}\b",
        r"convert\w* to (?:islam|judaism|buddhism|christianity|catholicism|hinduism)|bapti[sz]ed|(?:don't )?believe in (?:god|jesus|allah)",
        r"(?:go to|attend|left) (?:the )?(?:church|mosque|synagogue|mass)\b|(?:fast|observ|keep)\w* (?:for |during )?(?:ramadan|shabbat|the sabbath)|pray five",
    ),
    after_my=(r"(?:religion|church|mosque|synagogue|baptism)\b|faith\b(?! in)",),
)

_PARTIES = "共产党 国民党 民进党 民众党 民主党 共和党 工党 保守党 自民党 绿党 民盟 九三学社 蓝营 绿营 特朗普 川普 拜登 哈里斯 川粉 执政党 柯文哲 赖清德 蔡英文 韩国瑜 台独 港独 统一台湾"
_STANCES = "党员 左派 右派 左翼 右翼 自由派 保守派 建制派 民主派 统派 独派 毛派 深蓝 深绿 自由主义 保守主义 社会主义 共产主义 马克思主义 无政府主义 民族主义 女权主义"
_PARTIES_EN = "democrat republican labour tory tories conservative liberal libertarian socialist communist marxist anarchist leftist left-wing right-wing trump biden harris obama brexit lib_dem"

POLITICS = Wording(
    hints=f"{_PARTIES} {_STANCES} 入党 退党 了党 政治 政府 游行 示威 上访 大选 {_PARTIES_EN} vot politic party",
    telling=(r"[入退]了?党了|(?:交|写|递交)了入党申请", rf"票?投给?[了的]是?{either(_PARTIES)}"),
    after_me=(
        rf"(?:是|作为|身为|算|偏|属于|信仰|信奉)[^a-z]{{0,5}}?(?:{either(_STANCES)}|{either(_PARTIES)})",
        rf"(?:支持|反对|拥护|投|挺|加入|退出).{{0,4}}?(?:{either(_PARTIES)}|{either(_STANCES)}|政府$)",
        r"[入退]了?党|政治(?:立场|倾向|观点|面貌|上)|(?:参加|去)[过了].{0,5}(?:游行|示威)|上访",
    ),
    after_i=(
        rf"(?:vot\w+|support|campaign\w*|donated|joined|member of) (?:for |to |against )?(?:the )?(?:{either(_PARTIES_EN)}(?! (?:estimate|default|approach|use))|green party|greens?\b(?! \w))",
        rf"an? (?:lifelong |registered |proud |staunch )?{either(_PARTIES_EN)}(?: (?:voter|supporter|member)|$| and| but| so)",
        r"(?:left|right)[ -]wing|politically (?:left|right|conservative|liberal)",
    ),
    after_my=(r"politics\b|political (?:views?|beliefs?|leaning)",),
)

_LOANS = "网贷 高利贷 赌债 外债 卡债 信用卡 花呗 借呗 白条 微粒贷 贷款 房贷 车贷 消费贷 校园贷 小贷 债务 欠款"
_LARGE_SUM = r"(?:[\d.一两二三四五六七八九十百几多来]{1,6}个?(?:万|w(?![a-z]))|\d{5}|一屁股|[很好]多钱|不少钱|一大笔)"

DEBTS = Wording(
    hints=f"{_LOANS} 欠 债 贷 法拍 催收 征信 破产 失信 老赖 限高 被执行 debt owe bankrupt loan mortgage _rent credit payment foreclos",
    telling=(
        # 欠了银行二十多万, 网贷还不上了
        rf"(?:欠|负债|背[了着]).{{0,8}}?(?:{_LARGE_SUM}(?![字行])|网贷|高利贷|赌债|外债)|负债累累|以贷养贷",
        rf"{either(_LOANS)}.{{0,8}}?(?:还不[上起完清了]|逾期|断供|没钱还|还欠|欠了|滚到)|还不[上起].{{0,2}}(?:{either(_LOANS)}|债)",
        r"[借撸碰]了.{0,6}(?:网贷|高利贷)|被催[收债]|催收.{0,6}(?:电话|上门|找我)|征信.{0,2}[黑花]了|(?:成了?|被列[为入])(?:失信|老赖|被执行)|申请了?个人破产|房子.{0,2}被法拍",
    ),
    after_me=(
        r"负债|欠(?:[了着].{0,4})?(?<!技术)(?<!人情)债|欠[了着]?.{0,4}(?:银行|网贷|信用卡|花呗|借呗)|(?:有|在还|背).{0,6}(?:网贷|高利贷|外债|赌债|卡债|欠款)|在还债|被限高|征信.{0,3}(?:不良|问题|逾期)",
    ),
    after_i=(
        rf"(?:\S{{1,10}} )?(?:in|into) {_QUALIFIERS}(?<!tech )(?<!technical )(?<!your )debt|(?:have|got|paying off) .{{0,25}}(?<!tech )(?<!technical )(?<!sleep )\bdebts?\b",
        r"owe .{0,25}(?:\d{4}|\d,\d{3}|\dk\b|grand\b|thousand|the bank|the irs)|(?:fil\w+ for |declar\w+ |went |going )?bankrupt",
        r"(?:behind on|default\w* on|can't (?:pay|afford|make)|cannot pay|missed|maxed out) .{0,20}(?:loan|mortgage|rent\b|credit card)|(?:took out|have) .{0,12}payday loan",
    ),
    after_my=(
        r"(?:credit card |student |gambling )?debts?\b|bankruptcy|(?:loans?|mortgage) .{0,10}(?:default|overdue|arrears)",
    ),
)

MATTERS = (ILLNESS, SEXUALITY, RELIGION, POLITICS, DEBTS)
