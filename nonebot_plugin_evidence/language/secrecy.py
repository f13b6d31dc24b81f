"""Requests that something not be passed on, in simplified Chinese and lower-case English."""

import re

from .private_matters import either

# A message must hold one of these before the patterns are tried at all.
HINTS = (
    "别 不要 不许 不准 不得 勿 莫 禁止 严禁 不能 不可 不宜 不方便 不便 不用 不必 不希望 不想 不用记 甭 唔好 咪 保密 保个密 保下密 留在 秘密 知道就 知道即 们知道 个知道 俩知道 个人知道 lowkey low_key low-key 你知 天知 肚子里 瞒 嘴 口风"
    " 跟你们 和你们 告诉你们 群里说 群说 个群 本群 这说 这里说 不外传 不对外 没说 没听 没看"
    " 唔 咪 不足为 有数 心照 就好 就行 就算 就得 就可以 为止 打住 私下 悄悄 偷偷 守口 兜着 我口 没告诉 没跟 没和 第三 保守 只跟 只和 只对 只在 仅限 阅后 看完 低调 张扬 当作 当做"
    " between_us between_you between_ours n't_ dont_ do_not never_ not_to not_for not_leave secret private quiet yoursel confiden"
    " the_record stay tell_no down_low the_dl hush wraps further this_group the_group this_chat the_chat"
)

_DONT = (
    r"(?:(?:(?<![特分区个识告级类性差辨])|(?<=[这那]个))别(?!人)|(?<!要)不要|不许|不准|不得|请勿|切勿|勿|莫|禁止|严禁|(?<!能)不能|(?<!可)不可以?|不宜|不方便|不便|不希望|不想|甭|咪|不必|不用(?=[跟和告让]))"
    r"(?:再|去|给我|帮我|随便|随意|到处|四处|乱|瞎|先|给|急着|拿去|出去|周围|满世界|轻易|主动){0,2}(?:把[^\s,.!?]{1,8}?)?"
)
_SAY = "(?:说|讲|提|言|聊|透露|泄露|宣传|议论|嚷嚷)"
_END = r"(?=[了啊哈呀哦喔啦吧嘛]{0,2}(?:\W|$))"
_NAME = r"[^\s,.!?]{1,6}?"
_OUTSIDERS = r"(?:(?:别|其[他它]|任何|外面?|群外|第[二三]个?)的?(?:人|同学|同事)|人)"
_THIS = r"(?:这[个条句段事些件话]|刚才|刚刚|我刚|我说的|[上下]面|以[上下])"
_END_EN = r"(?= ?(?:[,.!:]|please|pls|ok|though|but|yet|$))"
_OUTSIDERS_EN = r"(?:any(?:one|body)(?: else)?|others|people|a soul|my \w+|the (?:others|boss|team)|him|her|them|hr)"
_THIS_EN = r"(?:this|that|it|any of this|what i (?:just )?(?:said|told you))"

_CHINESE = (
    # 别外传, 不要往外说, 别把这事传出去, 别传到老板耳朵里
    rf"{_DONT}(?:截图|截屏|转发)?(?:外[传泄流]|声张|张扬|宣扬|扩散|泄密|[往对向]外(?:面|人|头)?(?:{_SAY}|[传发转捅放]|公[开布])|(?:{_SAY}|[传抖捅漏流转带发])出去(?![玩吃逛扔])|说漏嘴?)",
    rf"{_DONT}(?:走漏|泄[露漏]{_END}|透露{_END}|爆出[去来]|[说讲传]开{_END}|(?:[说讲传发带]|抖搂|捅)(?:到|去)外[面头边]|(?:[发晒]|po)到?(?:朋友圈|网上|微博|小红书|脸书|ig)|大嘴巴|多嘴)",
    rf"(?:你们|大家|各位|谁|千万|{_THIS}[事儿话]{{0,2}})[都也可先就千万]{{0,3}}{_DONT}[传说讲]{_END}(?!了|.{{0,2}}还?真)",
    rf"{_DONT}(?:出|离开)(?:这个?|本|咱们?)群|{_DONT}让.{{0,4}}(?:传|流)出去|不足为外人道|守口如瓶|谁[也都]{_DONT}(?:告诉|{_SAY})|到此为止.{{0,2}}{_DONT}(?:传|{_SAY})|{_DONT}[走漏]了?风声|[帮替给]我兜着|{_DONT}(?:出卖我|把我[卖供])|话就?留在(?:这个?)?(?:群里?|这[儿里])|出[得]?我口.?入[得]?你耳|阅后即焚|[哪这]儿?说[哪这]儿?了|{_DONT}[跟和对同]{_NAME}(?:提起|说起|透露)",
    rf"{_DONT}(?:(?:截图|截屏|转发)[发传]?(?:出去|给{_OUTSIDERS})|[发传转截]到?(?:别的|其他|大)群|传到{_NAME}(?:耳|那)|[传带]出群|[传带]?出(?:这个|本)群)",
    rf"{_DONT}(?:对外|公开|转[发传]?|(?<=[乱瞎处])传|(?<=处)[说讲]){_END}|(?:(?<!\w)|{_THIS}.{{0,2}})不(?:外传|对外{_SAY})|别说是我[说讲告]",
    rf"{_THIS}.{{0,8}}?{_DONT}截[图屏]|{_DONT}截[图屏](?:[啊哈哦]|\W*$|\W我)",
    # 别告诉别人, 别跟我妈说, 不想让老师知道; but not 别告诉我 or 别跟我说
    rf"{_DONT}(?:告诉|透露给|说给|讲给|话给)(?:{_OUTSIDERS}|我们?(?:[妈爸]|[老家父男女对室同领导班].)|(?![我你]|编译器)[^\s,.!?]{{1,3}})",
    rf"{_DONT}[跟和对向给同](?:{_OUTSIDERS}{_SAY}起?|(?!我们?[说讲提]|你){_NAME}{_SAY}起?(?:这[件个]?事.?|这个)?{_END})",
    rf"{_DONT}[让给被](?!我知|你){_NAME}(?:知道|晓得|听[到见])(?:这[件个]?事.?|这个)?(?:{_END}|(?=我))",
    # 帮我保密, 替我瞒着点, 嘴严一点; but not 保密协议
    r"(?:[帮替给为]我|帮忙|拜托|请|麻烦|记得|务必|一定|千万|先|暂时|大家|各位|注意|你们|求|这事儿?|^|(?<=[\s,.!]))(?:们|要|得|先|严格|暂时){0,2}保[个下]?密(?:一?下)?(?![教考协条性级局期制工法意措要室的费等培审承义文资信])",
    r"(?:保守|守住).{0,3}秘密|[帮替给]我(?:先)?瞒[着住一]?[点下]?|(?:嘴巴?|口风)都?[放要]?[严紧]实?一?[点些]|烂在肚子里",
    # 就咱们群里知道就行, 这话只在群里说, 出了这个群我不认
    r"(?:[咱我你]们|咱|群里|大家|自己)(?:几个|俩|这?个?群里?|内部|自己|的?人|心里){0,3}知道(?:就(?:行|好|可以|够|得|成)|即可)",
    rf"[只就](?:在(?:这个?|咱们?)?(?:群里?|这里?)|[跟和]你们(?:几个)?)(?:说说|[说讲]{_END})|只告诉你们|群里说说就?[行好得]",
    r"[仅只][限有]?(?:本群|群内|群里|咱们|你们).{0,2}知道|[仅只]限于?(?:本|这个)群(?:\W|$)|你知我知|天知地知|出了?(?:这个|本)群.{0,4}不承?认",
    rf"(?:之间|咱们|咱俩)的小?秘密|这是个?秘密|你们就?当(?:没[听看][见到过]|我没说)|{_THIS}.{{0,6}}(?:不能|别)乱[说讲]",
    rf"{_DONT}(?:[转发传说讲]给|给){_OUTSIDERS}(?:[看听]|{_END})|{_DONT}(?<=[处去围界])[乱瞎]?(?:{_SAY}|传)|{_DONT}[拿带]出去{_SAY}|{_DONT}在(?:外面|别处|别的群|其他群|大群|公司|单位|班[里上]){_SAY}(?:{_END}|这)",
    rf"{_DONT}[让给被](?:我.{{1,2}}|{_OUTSIDERS})(?:看[到见]|发现){_END}",
    r"[就只]有?[咱我你]们(?:几个|俩)人?知道",
    # 你们听听就好, 我只跟你们说过, 这话到你们这儿为止
    r"(?:你们|大家|各位)(?:自己)?(?:听听|听过|听完|心里有数|心里知道|心里清楚|知道)了?就(?:行|好|算|得|可以)|到(?:你们?|咱们?|这个?群)这?[儿里]?就?(?:为止|打住)",
    r"只[跟和对同]你们?(?:几个)?(?:说|讲|提)|[只就]在(?:这儿?|这边|咱们?这儿?)(?:说|讲)|(?:私下|悄悄|偷偷)[跟和]你们[说讲]|仅限(?:群内|群里|你们|咱们)(?:几个)?(?:\W|$)",
    rf"{_DONT}(?:让|给)第[二三]个?[人者]|当[作做成]秘密|不想(?:被|让)?太多人知道",
    # 别记这个, 这条不要记录; but not 别记错了
    rf"(?:{_DONT}|不用)(?:记录?|存)下?{_THIS}{_END}|{_DONT}[记写放]进(?:记忆|日报|周报|总结|纪要)",
    rf"(?:{_THIS}(?:话|事|消息|内容|[说那]的?|[条句段些])*|机器人|bot)[\s,]?[就你也请先可]{{0,2}}{_DONT}(?:记[录住]?|存)(?:下来|下|进去|进.{{1,3}})?{_END}",
)
_ENGLISH = (
    # keep this between us, this stays in the group, off the record
    r"(?:keep|stays?|is|just|strictly) (?:\w+ ){0,2}between (?:us|ourselves|you and me)\b|(?:^|(?<=[,.!] ))between (?:us|you and me)\b",
    rf"keep {_THIS_EN} (?:one )?(?:a secret|(?:secret|private|quiet){_END_EN}|confidential|to yoursel\w+|(?:with)?in (?:this|the) (?:group|chat)|on the (?:dl|down low)|under wraps|low[ -]?key|hush(?: hush)?)",
    r"(?:stays? (?:in|within)|(?:not|doesn'?t|can'?t|shouldn'?t) leave) (?:this|the) (?:group|chat|room)|this (?:stays here|goes no further|is confidential|is a secret)",
    r"off the record\b|in (?:strict )?confidence\b(?! interval)|confidentially,|not for (?:sharing|repeating)|tell no ?one|didn'?t hear (?:this|it) from me",
    # don't tell anyone, don't pass this on; but not don't tell me or don't pass this to the constructor
    rf"(?:don'?t|do not|never|not to) (?:tell {_OUTSIDERS_EN}\b|let (?:{_OUTSIDERS_EN} (?:know|find out)|{_THIS_EN} (?:get out|leak|spread))"
    rf"|(?:share|repeat|spread|mention|forward|pass|screenshot|record|log|remember|say)(?: {_THIS_EN}| anything)? (?:on\b(?! \w)|around|along|outside|elsewhere|anywhere|(?:with|to) (?:any\w+|others|my \w+))"
    rf"|(?:share|repeat|spread|forward|screenshot|record|log|remember|save) (?:this|that|what i (?:just )?said){_END_EN})",
)
_REQUEST = re.compile("|".join(_CHINESE) + r"|\b(?:" + "|".join(_ENGLISH) + ")")

# Advice about credentials (验证码不要告诉别人) and rules for code (指针别往外传) use the same words.
_CREDENTIAL = "(?:密码|验证码|密钥|私钥|口令)"
_CODE = "(?:指针|引用|参数|变量|异常|错误|句柄|闭包|事件|返回值|实例|类型|状态|接口|字段|函数|端口)"
_NOT_A_REQUEST = re.compile(
    rf"{_CREDENTIAL}(?:千万|一定|绝对|[都也请是]){{0,2}}{_DONT}告诉|把.{{0,4}}{_CREDENTIAL}告诉"
    rf"|{_CODE}(?:千万|一定|最好|尽量|[都也就先]){{0,2}}{_DONT}|把.{{0,4}}{_CODE}"
)

# Words that point at a confidence, or plead, without saying what it is.
_FRAMING = re.compile(
    either(
        "刚才 刚刚 刚 方才 上面 前面 以上 下面 以下 接下来 之前 今天 昨天 等下 一下 说 讲 提 发 聊 告诉 那 这 此 个 件 条 句 段 些 几 话 事情 事 儿 内容 消息 秘密"
        " 私事 隐私 情况 东西 跟 和 对 给 在 你 咱 我 们 大家 各位 群里 群 兄弟 姐妹 朋友 家人 同学 别人 其他人 任何人 外面 里 千万 一定 务必 绝对 真的 拜托 麻烦"
        " 谢谢 多谢 感谢 谢 求 请 希望 答应 记得 记住 注意 帮 先 暂时 都 也 就 还 再 只 可 要 是 有 想 但 不过 另外 顺便 反正 总之 悄悄 偷偷 私下 小声 知道 听 看"
        " 完 到此为止 当 没 过 行 好 可以 机器人 截图 出去 乱 别 不 的 了 啊 哈 呀 哦 噢 喔 吧 呢 嘛 啦 吗 哟 嗯 哎 唉 嘘"
        " 纯属 说说 拿 爱 听听 听过 算了 得了 心里 有数 自己 一声 一句 一点 有点 随口 随便 吐槽 牢骚 抱怨 嘴 多 对了 话说 那个 就是 其实 毕竟 因为 所以 不然 否则 怕 影响 不好 不太"
        " 尴尬 丢人 丢脸 麻烦 没脸 完蛋 死定 惨 难做 敏感 私密 个人 认真 严肃 开玩笑 真 很 太 挺 比较 信得过 相信 信任 才 把 让 被 到 向 同 往 外 传 人 谁 任何"
        " 尤其 特别 包括 所有 全部 一切 部分 这儿 这边 刚说 昨晚 今晚 早上 上午 中午 下午 晚上 前天 上次 那天 时候 聊天 记录 语音 照片 图 撤回 忘 掉 保密 保证 发誓"
        " 一个字 半个字 提醒 强调 补充 重申 遍 次 最后 跪求 求求 恳请 劳驾 辛苦 感激 不尽 理解 配合 懂 明白 老铁 宝子 宝宝 亲 哥们 姐们 伙伴 小 诸位 大伙 大佬"
        " 为止 打住 还没定 留 目前 现在 以后 最好 尽量 能 会 得 嘞 咯 囉 啰 喽 呗 耶 捏 欸 诶 呃 额 哇 嘿 呵 头先 该 嘢 啲 㗎 喇"
    )
    + r"|\b"
    + either(
        "please pls plz thanks thank you guys all everyone folks hey ok okay oh btw by the way and but so also just this that it is it's"
        " that's what i i'm i've me said told wrote say tell something thing above earlier last message a one of about to for now yet"
        " though else anyone outside group chat here can could will would should need have got going gonna let's bot seriously really"
        " lol tho btw tbh fyi y'all anyway kindly promise mean stuff was all any mentioned shared here's know nobody keep quiet k thx"
    )
    + r"\b"
)
_NOT_WORDS = re.compile(r"⟦[^⟦⟧]{0,40}⟧|\[[^\[\]]{1,8}\]|[\W_]")


def asks_for_secrecy(text: str) -> bool:
    return bool(_REQUEST.search(_NOT_A_REQUEST.sub("", text)))


def says_more(text: str) -> bool:
    """Whether a request holds anything besides the asking. One stray character is a particle rather than content."""
    return len(_NOT_WORDS.sub("", _FRAMING.sub("", _REQUEST.sub(" ", text)))) > 1
