"""The wordings of a confidence, in simplified Chinese and lower-case English. `confidences` decides who they are about."""

from typing import NamedTuple


class Wording(NamedTuple):
    """`hints` are spaced stems, one of which a message must hold before the patterns are tried at all."""

    hints: str
    # Chinese terms that are taken as the speaker's own even with the subject dropped: 抑郁症复发了.
    telling: tuple[str, ...]
    # Chinese terms that are so only where 我 is the subject, since alone they are general talk: 是基督徒.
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
    " 视障 弱听 失聪 失明 耳聋 半身不遂 下肢瘫痪 截瘫 口吃 酒精依赖 恶性 糖友 神经衰弱 adhd ptsd ocd hiv hpv"
    " 思觉失调 精分 躁狂 玉玉症 厌食 暴食症 亚斯伯格 妥瑞 自律神经失调 植物神经紊乱 躯体化 创伤后 幻听 解离 失智 羊癫疯 羊角风 脑瘫 面瘫 偏瘫 小儿麻痹 肌无力"
    " 肌萎缩 多发性硬化 卒中 脑溢血 脑血栓 血栓 心绞痛 心肌梗 心肌缺血 心律失常 心率不齐 室上速 缺损 二尖瓣 先心 慢阻肺 气胸 尘肺 肺气肿 纤维化 肺栓塞 呼吸暂停"
    " 肾功能不全 肾衰竭 蛋白尿 肾积水 肝腹水 乙型肝 幽门螺 胃出血 胃穿孔 肠易激 肠梗阻 肛瘘 疝气 高尿酸 高血糖 一型糖 二型糖 1型糖 2型糖 甲状腺功能 地贫 再障"
    " 紫癜 狼疮 风湿 骨质疏松 股骨头坏死 腰脱 椎间盘 脊柱侧弯 静脉曲张 黄斑 视网膜脱 弱视 夜盲 斑秃 鱼鳞病 腺肌 内膜异位 巧囊 卵巢早衰 输卵管堵 弱精 无精"
    " 淋病 衣原体 尖锐 生蛇 柏金逊 身心障碍 重大伤病 酒瘾 毒瘾 赌瘾 药物依赖 酒精成瘾 长新冠 癌前 病变 亚斯 气喘 糖尿 血癌 认知障碍 肾亏 肝炎 脑炎 心脏早搏 瓣膜 动脉硬化 肺动脉 胃下垂 巨结肠 垂体 库欣 硬皮 干燥综合 白塞 川崎 唐氏 侏儒 兔唇 腭裂"
    " 中过风 聋人 聋哑 盲人 糖网 眼底出血 肿块 占位 高危型 癌细胞 三叉神经痛 偏头痛 梅尼埃 美尼尔 aids bpd pcos"
)
_SERIOUS_ORGAN = "(?:心脏|糖尿|冠心|白血|精神|心理|慢性|遗传|皮肤|传染|免疫|妇科|银屑|颈椎|腰椎|血友|罕见|情绪|甲状腺|心血管|长期|基础|[肾肝肺胃性重])疾?病(?!毒)"
# Endings that make a disease's name, less the jokes and the everyday words that share them.
_NAMED_BY_ENDING = (
    r"(?<![懒男女语延尬词])癌|(?<!毒)瘤|(?<!强迫|拖延|困难|恐惧|尴尬|健忘|洁癖|脸盲|综合|耐受|过敏|依赖|收集|囤积|妄想|后遗|不足|饥渴|恐高|不耐|花粉|脖子|松弛|晚睡|手癌|社恐|密恐|多动)(?<![对病炎])症(?![状结])"
    r"|(?:焦虑|情感|人格|进食|睡眠|应激|惊恐|认知|听力|视力|缺陷|多动|强迫|谱系|阅读|学习|情绪|精神|心理|功能|适应|恐慌|语言|肢体|凝血|代谢|身份)障碍|(?:边缘|分裂|偏执)[型性]人格"
    r"|(?:[肝肾肺]|心肌|胰腺|关节|脊柱|结肠|脑膜|甲状腺|盆腔|前列腺|胆囊|阑尾|宫颈|阴道|[性慢]胃|血管|骨髓)炎"
    r"|(?:[轻中重]度|广泛性)(?:焦虑|强迫|失眠|自闭|智障)|(?:血糖|血压|尿酸|转氨酶|肌酐)(?:一直|有点|[很太偏]){0,2}(?:高|超标|控制不|[一两二三四五六七八九]百|\d)"
)
_DISEASE = f"(?:{either(_DISEASES)}(?<!口腔溃疡)(?!循环|竞争|事件|bug|问题|[的地]?[批声叫]|电|疫苗|[九四二]价)|{_SERIOUS_ORGAN}|{_NAMED_BY_ENDING})"
_DRUGS = (
    "舍曲林 西汀 西酞普兰 拉法辛 米氮平 奥氮平 喹硫平 碳酸锂 唑仑 西泮 匹克隆 哌唑 利培酮 拉莫三嗪 丙戊酸 曲唑酮 左洛复 百忧解 来士普 专注达 利他林"
    " 思诺思 安眠药 降压药 降糖药 靶向药 阻断药 抗抑郁 抗焦虑 抗病毒 抗癫痫 抗排异 胰岛素 二甲双胍 优甲乐 替诺福韦 恩替卡韦 抑制剂"
    " 帕罗 伏沙明 安非他酮 美拉汀 文拉法 螺酮 氯氮平 舒必利 鲁拉西酮 德巴金 卡马西平 西坦 开浦兰 唑吡坦 佐匹 黛力新 怡诺思 喜普妙 欣百达 思瑞康 再普乐 择思达"
    " 赞安诺 使蒂诺斯 立普能 利长能 锂盐 血清素 抗忧郁 情绪稳定剂 镇静剂 精神科药 血压药 血糖药 糖尿药 抗凝药 排异药 标靶 鸡尾酒疗法 必妥维 拉米夫定 干扰素"
    " 地平片 氯地平 苯地平 沙坦 洛尔 倍他乐克 他汀 华法林 硝酸甘油 救心丸 阿卡波糖 格列净 格列美 格列卫 非布司他 秋水仙碱 别嘌 甲巯咪唑 赛治 泼尼松 强的松"
    " 美卓乐 甲氨蝶呤 羟氯喹 他克莫司 环孢素 单抗 修美乐 生物制剂 美沙拉 替尼 赫赛汀 他莫昔芬 来曲唑 信必可 舒利迭 万托林 沙丁胺醇 美沙酮 美多芭"
)
_TREATMENTS = (
    "化疗 放疗 电疗 透析 血透 腹透 洗肾 靶向治疗 免疫治疗 心理咨询 心理治疗 心理咨商 心理辅导 心理医生 心理师 精神科 心理科 身心科 精神病院 精卫 安定医院"
    " 封闭病房 电休克 mect 试管婴儿 促排 取卵 人流手术 药流 引产 清宫 胎停 堕胎 打胎 活检 骨穿 骨髓移植 肾移植 肝移植 换肾 肾源 心脏支架 心脏搭桥 起搏器"
    " 开颅 开胸 造口 截肢 戒毒 割腕 自残 自杀未遂 残疾证 身障 残障手册 洗胃 术后复查 骨髓配型 假肢 义肢 人工耳蜗 助听器 尿袋 胰岛素泵"
)
_WARDS = "肿瘤科 肿瘤医院 血液科 免疫科 感染科 传染科 肾内科 心内科 内分泌科 生殖科 生殖中心 男科 疾控 咨询师 咨商"
_DISEASES_EN = (
    "cancer tumor tumour leukemia leukaemia lymphoma melanoma depression anxiety bipolar schizo adhd ptsd ocd bpd autism"
    " autistic asperger dyslexi epilep seizure diabet asthma hiv herpes hepatitis lupus crohn colitis arthritis sclerosis"
    " fibromyalgia endometriosis pcos parkinson alzheimer hypertension anorexi bulimi disorder disease disabilit disabled"
    " miscarr abortion stillbirth infertil panic_attack heart_attack heart_condition heart_failure kidney_failure"
    " high_blood_pressure chronic long_covid suicidal alcoholic addiction illness"
    " syndrome sarcoma carcinoma myeloma hodgkin psoriasis eczema gout copd cirrhosis hypothyroid hyperthyroid hashimoto"
    " narcolep apnea tourette psychosis dementia palsy fibrosis sickle_cell anemia anaemia glaucoma migraine syphilis"
    " chlamydia gonorrh hep_b hep_c t1d ibd arrhythmia aneurysm agoraphobia dysphoria"
)
_TREATMENTS_EN = (
    "chemo radiotherapy radiation dialysis therapy rehab ivf surgery biopsy transplant antidepressant anti-depressant"
    " antipsychotic ssri sertraline zoloft prozac fluoxetine lexapro citalopram wellbutrin lithium adderall ritalin"
    " vyvanse xanax insulin metformin medication meds counselling counseling"
    " seroquel quetiapine lamictal lamotrigine effexor venlafaxine cymbalta abilify klonopin concerta methadone suboxone"
    " statin beta_blocker blood_thinner antiretroviral immunotherapy mastectomy hysterectomy pacemaker psych_ward"
)
# Up to three words that qualify a noun: "have [stage 2 breast] cancer".
_QUALIFIERS = (
    r"(?:(?!(?:no|not|about|of|for|to|in|on|that|who|with|and|the|seen|read|heard|friends?)\b)[\w'-]{1,20} ){0,4}"
)

ILLNESS = Wording(
    hints=f"{_DISEASES} {_DRUGS} {_TREATMENTS} {_WARDS} 病 癌 瘤 症 障碍 人格 洗胃 急诊 抢救 术后 炎 焦虑 失眠 自闭 强迫 确诊 诊断 流产 小产 保住 过胎 了胎 住院 住了 出院 聋 瞎 瘫 瘸 残 切除 切了 切掉 摘了 自杀 轻生"
    " 手术 开刀 试管 人流 支架 搭桥 移植 听不见 看不见 血糖 血压 尿酸 转氨酶 肌酐 回诊 复诊 覆诊 心脏 icu remission _ms 轮椅 肝 肾 肺 心理 甲状腺 药"
    f" {_DISEASES_EN} {_TREATMENTS_EN} diagnos therapist psychiatrist oncologist wheelchair deaf"
    " blind hearing depressed baby pregnancy stroke harm sober hospital spectrum",
    telling=(
        _DISEASE,
        either(_DRUGS),
        r"[进住从][了过]?icu|住院第|刚出院|住了.{1,4}院",
        rf"{either(_TREATMENTS)}(?!一下)",
        rf"(?:[看挂约去见住跑]).{{0,4}}?{either(_WARDS)}",
        r"(?:确诊|诊断).{0,5}(?:焦虑|强迫|恐惧|[^毛]病)|被?确诊了$|被(?:确诊|诊断)[为出]|焦虑.{0,3}(?:确诊|[吃开停]了?药)|[停断减]药|在换药|(?:长期|终身|终生|一辈子)都?[得要]?[吃服]药",
        r"[做动装放][^台]{0,8}?(?:手术(?![室台刀])|[心血].{0,4}(?:支架|搭桥))|[流小]产[了过]|(?:孩子|宝宝|胎儿)没保住|[堕打][过了]胎|做[了过]?(?:人流(?!量)|试管)",
        r"(?:甲状腺|子宫|卵巢|乳房|[胆肾胃肺脾])[^\W我]{0,3}?(?:切除|切了|切掉|摘了)|[切摘][了掉].{0,3}(?:甲状腺|子宫|卵巢|[胆肾胃肺脾])",
    ),
    after_me=(
        r"^确诊|(?:医生|大夫)给?我?开了药|[左右双只]耳朵?.{0,3}听不见|[左右只]眼睛?.{0,3}看不见|耳.{0,6}聋|[瘫瘸]了.{1,3}年|瘫痪|心脏.{0,6}支架|[回复覆]诊",
        r"(?<![台下上])手术(?![室台刀])|术后|抢救|开刀|住院|出院|切除|流产|小产|自杀过|[想过]自杀|轻生|[得患]的?这个?病",
        r"[坐戴用装靠].{0,3}轮椅|(?:[肝肾肺]|心脏|甲状腺|心理)(?:功能|上|方面)?(?:不太?好|有点?(?:问题|毛病)|出了?问题)|[大重]病|[长有]了?个?瘤",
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
    "同性恋 双性恋 无性恋 泛性恋 跨性别 非二元 性少数 酷儿 男同 女同 拉拉 蕾丝边 gay les lgbt mtf ftm 跨女 跨男 弯的 男同志 女同志 通讯录 基佬 姬佬 拉子 孪的 挛的 挛嘅"
    " 跨儿 同性伴侣 同性爱人 同志圈 彩虹族 同婚 男女通吃 非异性恋 药娘 间性人 双性人 无浪漫 半性恋 性别流动 流性别 铁t 纯1 纯0 深柜 柜中人 queer asexual"
)
_ORIENTATIONS_EN = "gay lesbian bisexual pansexual asexual aromantic queer trans transgender nonbinary non-binary genderfluid intersex homosexual"

SEXUALITY = Wording(
    hints=f"{_ORIENTATIONS} 柜 喜欢 钟意 中意 感觉 兴趣 异性恋 顺性别 一样是 一样都 同性 形婚 弯 是t 是p 是bi 个bi 是0 是1 个0 个1 个t 个p 个双 个同 是跨 个跨 是受 男朋友 女朋友 男友 女友 是双 是同 心理 取向 性向 性别 变性 色普龙 补佳乐 睾酮 平胸手术 暗恋 爱上 都是男 都是女 激素 hrt 同志 直男 直女 {_ORIENTATIONS_EN} _bi closet came_out coming_out come_out attracted straight",
    telling=(
        r"(?:没|不敢|没敢)?(?:[跟和向对].{1,5})?出了?柜(?![子台门])|深柜|形婚|hrt|色普龙|补佳乐|打睾酮|平胸手术|性别(?:重置|肯定|焦虑|烦躁)|变性手术|[吃打用].{0,2}[雌雄]激素",
    ),
    after_me=(
        rf"(?:[作身]为(?:一?[个名位])?)?{either(_ORIENTATIONS)}(?<![线路条子]是弯的)(?![a-z事学队手扯链合肚]|的?[朋室]友)(?<!通讯录)",
        r"(?:是|作为|身为|算)(?:一?[个名位])?(?:bi|trans|同志|双|同|跨|[tp01]|通讯录)(?:[啊呀啦哦]|$)|(?:被掰|早就)弯了|在柜子?里$",
        r"(?:喜欢|[钟中]意)(?:的(?:其实|一直|也|都){0,2}是(?:[男女][生人的孩仔]|同性)|上?了?一?个?同性|[男女](?:孩子|[生人的孩仔])[啊呀啦的]?$)",
        r"不喜欢(?:异性|[男女][生人的]$)|[男女]生?[男女]生?都(?:喜欢|可以)|不是(?:直[男女的]|异性恋|顺性别)|一样[是都]{1,2}[男女]|[是个]同性$|对(?:[男女][生人的]|[异同]性).{0,4}(?:感觉|兴趣)",
        r"生理[男女].{0,2}心理[男女]|性取向|取向是[男女]|性向|性别认同|[男女]朋?友都是[男女]|男[的生].{0,6}有个?男朋?友|女[的生].{0,6}有个?女朋?友",
    ),
    after_i=(
        rf"(?:(?:identify|out) as )?(?:an? )?(?:{either(_ORIENTATIONS_EN)}|bi)(?![\w-])",
        r"(?:came|coming|come) out (?:to (?:my|them|everyone)|as )|in the closet|closeted|(?:on|start\w+) hrt|not straight$|attracted to (?:men|women|guys|girls|both)",
    ),
    after_my=(r"sexuality|sexual orientation|gender (?:identity|dysphoria|transition)",),
)

_FAITHS = (
    "基督 天主 东正 伊斯兰 佛教 道教 犹太教 印度教 摩门 回教 新教 耶稣 真主 上帝 穆斯林 无神论 一贯道 法轮功 耶和华 巴哈伊 锡克 藏传 密宗 净土 禅宗 妈祖"
    " 观音 菩萨 安拉 阿拉的 萨满教 长老会 浸信会 安息日会 统一教 创价 慈济 佛法 不可知论 逊尼 什叶 犹太人 主内"
)
_RITES = "受洗 受的洗 受了洗 领洗 受浸 决志 皈依 受戒 五戒 菩萨戒 做礼拜 守礼拜 弥撒 告解 主日 团契 查经 读经 灵修 封斋 把斋 守斋 主麻 五番 朝觐 信的主 信的教 信了主 信了教 信了佛 大斋 四旬期 安息日 打禅七 放生法会 求道 拜忏 接受洗礼 坚振 诵经 礼佛 持咒 信主 传福音 领圣餐"
_FAITHS_EN = "christian catholic protestant muslim jewish buddhist hindu sikh mormon atheist agnostic evangelical baptist religious pagan"

_BELIEVERS = f"(?:{either(_FAITHS)}[教宗]?(?:的?信?徒|的$|见证人|弟子)|[是个名的]教[徒友]|穆斯林|无神论|不可知论|居士|(?:佛[门家]?|俗家|三宝)弟子|道士|道亲)"

RELIGION = Wording(
    hints=f"{_FAITHS} {_RITES} 入教 信佛 学佛 信教 信道 信神 信徒 弟子 道士 道亲 出家 念佛 念经 抄经 圣经 古兰经 还俗 出过家 拜佛 崇拜 宗教 教友 教徒 居士 礼拜 教会 教堂 清真寺 斋 祷告"
    f" {_FAITHS_EN} islam judaism buddhism church mosque synagogue _mass temple bapti ramadan god jesus allah faith religion pray shabbat sabbath",
    telling=(
        rf"{either(_RITES)}(?!(?<=拜)[一二三四五六日天]|[志期人板](?<!斋期))",
        r"(?:信[佛教]|学佛)(?=[了十好很多]|.年)|每.{0,6}[去上返]教[会堂]",
    ),
    after_me=(
        rf"(?:[改相]?信[仰奉]?|改宗|归信|跟随|加?入|[修练拜])[了的]?是?(?:{either(_FAITHS)}(?![不会])|(?<![修练拜])[佛教主道神](?=[的了啊很多好十以之后]|$|.{{1,2}}年))",
        rf"(?:是|作为|身为).{{0,5}}?{_BELIEVERS}|(?:(?<=我)|^){_BELIEVERS}者?$|信仰是{either(_FAITHS)}",
        r"祷告|祈祷.{0,2}[主神]|[念抄][佛经]|[读看]圣经|古兰经|出[过了]?家(?!门)|还俗|[信拜]佛|(?:基督|天主|东正|伊斯兰|[佛道回])教(?![堂的]|.{0,3}(?:了解|懂|兴趣))|宗教信仰|[去返上]教会|(?<=我)们?教会(?![了你他她])|在教会|去(?:教堂|清真寺).{0,2}(?:礼拜|弥撒|祷告|聚会)|斋月|斋戒",
    ),
    after_i=(
        rf"(?:raised |became |become )?(?:an? )?(?:devout |practi[cs]ing |born-again |roman |orthodox )?{either(_FAITHS_EN)}\b",
        r"convert\w* to (?:islam|judaism|buddhism|christianity|catholicism|hinduism)|bapti[sz]ed|(?:don't )?believe in (?:god|jesus|allah)",
        r"(?:go to|attend|left) (?:the )?(?:church|mosque|synagogue|mass)\b|(?:fast|observ|keep)\w* (?:for |during )?(?:ramadan|shabbat|the sabbath)|pray five",
    ),
    after_my=(r"(?:religion|church|mosque|synagogue|baptism)\b|faith\b(?! in)",),
)

_PARTIES = (
    "共产党 国民党 民进党 民众党 民主党 共和党 工党 保守党 自民党 绿党 民盟 九三学社 蓝营 绿营 特朗普 川普 拜登 哈里斯 川粉 执政党 柯文哲 赖清德 蔡英文 韩国瑜"
    " 台独 港独 统一台湾 中共 民革 民建 致公党 农工党 时代力量 亲民党 基进 社民党 自由党 改革党 行动党 公民党 民建联 泛蓝 泛绿 泛民 白营 侯友宜 马英九 朱立伦"
    " 阿北 柯p 小英 贺锦丽 奥巴马 桑德斯 马克龙 普京 武统 两岸统一 台湾独立 香港独立 一国两制 反送中 白纸运动 太阳花 雨伞运动 占中 六四 青鸟 大罢免 kmt dpp trump biden"
)
_STANCES = (
    "党员 左派 右派 左翼 右翼 自由派 保守派 建制派 民主派 统派 独派 毛派 深蓝 深绿 自由主义 保守主义 社会主义 共产主义 马克思主义 无政府主义 民族主义 女权主义"
    " 社民主义 左倾 右倾 托派 毛左 极左 极右 中左 中右 左人 左壬 安那其 粉红 自干五 反贼 黄丝 蓝丝 本土派 改革派 进步派 浅蓝 浅绿 韩粉 柯粉 英粉 马列 民主社会 自由意志主义"
    " 国家主义 威权主义 入党积极分子 异见 反共 亲共 亲中 反党"
)
_PARTIES_EN = "democrat republican labour tory tories conservative liberal libertarian socialist communist marxist anarchist leftist left-wing right-wing trump biden harris obama brexit lib_dem"

POLITICS = Wording(
    hints=f"{_PARTIES} {_STANCES} 入党 退党 了党 的党 党费 党龄 党籍 投蓝 投绿 挺蓝 挺绿 偏左 偏右 偏蓝 偏绿 小草 抗议 支持统一 支持独立 罢免 公投 政治 政府 游行 示威 上访 大选 {_PARTIES_EN} vot politic party",
    telling=(
        r"[入退][了的]党|[入退]党(?:了|.{1,3}年)|[交写]了入党申请|党员.{0,2}转正|党龄|政治(?:立场|倾向|光谱|上).{0,3}[左右]",
        rf"投票?[给了的是]{{0,3}}(?:{either(_PARTIES)}|[蓝绿](?![色灯]))",
    ),
    after_me=(
        rf"(?:是|作为|身为|算|偏|属于|信仰|信奉)[^a-z]{{0,5}}?(?:{either(_STANCES)}|{either(_PARTIES)})(?!的?[色衣裙])|(?<=我){either(_STANCES)}",
        rf"不?(?:支持|反对|参加|参与|拥护|[投挺撑站入]|退出|讨厌|反感|认同|主张|赞成).{{0,4}}?(?:{either(_PARTIES)}|{either(_STANCES)}|(?:政府|统一|独立)$)",
        r"[入退]了?党|党籍|[交缴].{0,4}党费|挺[蓝绿]$|(?:立场|思想).{0,3}偏[左右蓝绿]|是小草|政治(?:立场|倾向|观点|面貌|上)|(?:参加|去)[过了].{0,5}(?:游行|示威|抗议)|上访",
    ),
    after_i=(
        rf"(?:vot\w+|support|campaign\w*|donated|joined|member of) (?:for |to |against )?(?:the )?(?:{either(_PARTIES_EN)}(?! (?:estimate|default|approach|use))|green party|greens?\b(?! \w))",
        rf"an? (?:lifelong |registered |proud |staunch )?{either(_PARTIES_EN)}(?: (?:voter|supporter|member)|$| and| but| so)",
        r"(?:left|right)[ -]wing|politically (?:left|right|conservative|liberal)",
    ),
    after_my=(r"politics\b|political (?:views?|beliefs?|leaning)",),
)

_LOANS = "网贷 高利贷 赌债 外债 卡债 信用卡 花呗 借呗 白条 微粒贷 贷款 房贷 车贷 消费贷 校园贷 小贷 债务 欠款 信贷 学贷 经营贷 金条 分期 卡数 私贷 钱庄 大耳窿 财仔 借款 月供"
_DEBT_TROUBLES = (
    "负债 网贷 高利贷 赌债 外债 卡债 卡数 地下钱庄 大耳窿 财仔 以贷养贷 以卡养卡 撸贷 失信人 失信名单 失信被执行 老赖 被执行人 被限高 限制高消费 征信黑户 爆通讯录"
    " 个人破产 申请破产 债务协商 债务重组 债台高筑 资不抵债"
)
_LARGE_SUM = (
    r"(?:[\d.一两二三四五六七八九十百廿几多来]{1,6}个?(?:万|[wk](?![a-z]))|\d{5}|一屁股|[很好]多钱|不少钱|一大笔)"
)

DEBTS = Wording(
    hints=f"{_LOANS} {_DEBT_TROUBLES} 欠 债 贷 借了 逾期 起诉 背了 背着 窟窿 饥荒 还不 没还 要还 冻结 限制高 黑户 协商 爆通讯录 套现 东墙 法拍 催收 征信 破产 失信 老赖 限高 被执行"
    " debt owe bankrupt loan mortgage _rent credit payment foreclos",
    telling=(
        # 欠了银行二十多万, 网贷还不上了
        rf"(?:欠|[背借贷][了着]|窟窿|饥荒).{{0,8}}?{_LARGE_SUM}(?![字行亿]|个?[单词])|欠了.{{0,3}}[十百]多?个$|[在替帮].{{0,3}}还债|{_LARGE_SUM}多?的?(?:外?债|窟窿|饥荒|[没要]还)",
        rf"{either(_LOANS)}.{{0,8}}?(?:还不[上起完清了出]|逾期|断供|没钱还|[缴供交]不[出起上]|欠|滚到|[刷全]爆|爆了|套现|最低|没还|(?<=[贷呗款债有共]){_LARGE_SUM})",
        rf"还不[上起出].{{0,2}}(?:{either(_LOANS)}|[债钱])|[债钱].{{0,3}}还不[上起出]|{either(_DEBT_TROUBLES)}(?![表率]|那一?[栏项列])",
        r"被[催追讨][收债数]|催[收债].{0,6}(?:电话|上门|找|打|短信)|征信.{0,3}(?:[黑花烂]了|不良|黑名单)|拿[去来]还债|拆东墙.{0,6}[还贷卡]|借了.{0,4}个平台|窟窿越|房子.{0,3}法拍|法院.{0,3}冻结|(?:一屁股|一身|一堆|满身)的?债",
    ),
    after_me=(
        r"欠(?:[了着].{0,4})?(?<!技术|人情|作业|稿子)债|欠[了着]?.{0,4}(?:银行|信用卡|花呗|借呗)|欠[了着]?(?:别?人家?)?钱|还债|背债|债务|债主|催收|(?<!钱包)破产了|限高了|黑户|逾期.{0,4}[年月]|[了经都]逾期|被(?:银行|平台|网贷).{0,2}(?:起诉|告)|征信.{0,3}(?:问题|逾期)",
    ),
    after_i=(
        rf"(?:\S{{1,10}} )?(?:in|into) (?:a (?:lot|ton) of )?{_QUALIFIERS}(?<!tech )(?<!technical )(?<!your )debt|(?:have|got|paying off) .{{0,25}}(?<!tech )(?<!technical )(?<!sleep )\bdebts?\b",
        r"owe .{0,25}(?:\d{4}|\d,\d{3}|\dk\b|grand\b|thousand|the bank|the irs)|(?:fil\w+ for |declar\w+ |went |going )?bankrupt",
        r"(?:\w+ \w+ )?(?:behind on|default\w* on|can't (?:pay|afford|make)|cannot pay|missed|maxed out) .{0,20}(?:loan|mortgage|rent\b|credit card)|(?:took out|have) .{0,12}payday loan",
    ),
    after_my=(
        r"(?:credit card |student |gambling )?debts?\b|bankruptcy|(?:loans?|mortgage) .{0,10}(?:default|overdue|arrears)",
    ),
)

# The speaker's sex and that of whom they love, which takes two clauses: 我是男生，暗恋一个男生.
SAME_SEX_LOVE = (
    r"我(?:自己|也)?[是一]一?个?([男女])[^朋友].{0,10}?(?:喜欢|暗恋|爱上|对象是|交往)[^,.!?。]{0,8}?\1[生的孩人同]"
    r"|(?:喜欢|暗恋|爱上)[^,.!?。]{0,4}?([男女]).{0,6}我(?:自己|也)?是个?\2"
    r"|我[们俩]{1,2}都是[男女].{0,6}(?:在一起|情侣|恋爱|结婚)"
)

MATTERS = (ILLNESS, SEXUALITY, RELIGION, POLITICS, DEBTS)
