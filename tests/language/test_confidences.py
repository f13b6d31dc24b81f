import subprocess
import sys

import pytest

from nonebot_plugin_evidence.language.confidences import is_bare_request, is_confidence

BARE_REQUESTS = [
    "别外传啊",
    "刚才说的别告诉别人",
    "跟你们说个事，别往外说",
    "就咱们群里知道就行",
    "⟦@123⟧ 帮我保密",
    "别记这个",
    "你知我知就好",
    "别 外 传",
    "以下内容别截图",
    "剛才那些不要說出去喔",
    "刚才那事儿你们听听就行了啊千万别往外说",
    "求求了，一个字都别跟别人提",
    "頭先講嘅嘢唔好同人講",
    "Please keep this between us",
    "先别跟我妈说",
    "别外传[捂脸]",
]
CONFIDENCES = [
    "我下个月要离职了，先别跟老板说",
    "I'm interviewing elsewhere, don't tell anyone",
    "我最近抑郁症复发在吃药，可能会缺课，大家别外传",
    "离婚了，替我瞒着点",
    "确诊抑郁了",
    "得了哮喘以后我就没跑过步",
    "本人二级残疾",
    "舍曲林吃了半年了",
    "我妈不知道我有抑郁症",
    "还欠着同学十几万",
    "上周体检查出甲状腺癌",
    "我有糖尿病",
    "一直在吃舍曲林",
    "我確診了躁鬱症",
    "周三不来了\n要去做化疗",
    "其实我是同性恋",
    "昨天跟我妈出柜了",
    "我信佛",
    "我是基督徒",
    "我支持民进党",
    "网贷还不上了",
    "我欠了银行二十多万",
    "洗腎第三年了",
    "喹硫平加到两片了",
    "淋巴瘤，三期，刚知道",
    "我妈陪我去做的化疗",
    "我係基督徒",
    "我去年在五台山皈依的",
    "我是男生，暗恋我们班一个男生",
    "我不是异性恋",
    "我算是个自干五",
    "创业失败背了两百万",
    "这个别让第三个人知道，我拿了回扣",
    "I was diagnosed with ADHD last year",
    "I'm gay",
    "I voted Labour",
    "I'm drowning in debt",
    "我查出来乙肝小三阳了",
    "我今天做了透析",
    "我怀孕了，请勿外传",
]
ORDINARY = [
    "",
    "我对花生过敏",
    "我不吃猪肉",
    "我有乳糖不耐受",
    "周三有课",
    "我感冒了，今天请假",
    "我没有抑郁症",
    "抑郁症能治好吗",
    "确诊抑郁的人越来越多了",
    "我朋友确诊了抑郁症",
    "他最近不太好，确诊抑郁了",
    "如果我得了癌症怎么办",
    "我有强迫症，缩进必须对齐",
    "我懒癌犯了",
    "我信仰 Emacs",
    "我们欠了很多技术债",
    "我欠你一顿饭",
    "记得签保密协议",
    "别传参数",
    "错误不要往外传",
    "别截图了，贴代码",
    "我是做癌症研究的",
    "这代码看得我高血压",
    "得了糖尿病不能吃糖",
    "小王确诊抑郁了",
    "Don't pass this to the constructor",
    "别告诉我你还没写",
    "别记错了时间",
    "验证码不要告诉别人",
    "3床明天透析，记得交班",
    "我今天做了三台手术",
    "下周有艾滋病防治讲座",
    "周六团契改到下午三点",
    "客户房贷逾期两期了",
    "抑郁症现在太常见了",
    "我室友是gay",
    "我在看佛教的书",
    "我背了两万个单词",
    "I don't have diabetes",
    "I disabled the cache",
    "My sister has cancer",
    "别\ud800",
]
NOTICES_AND_WORK = [
    "期末考试1月8日9点在301，复习资料请勿外传",
    "请勿外传",
    "請勿外傳",
    "课件在群文件，别外传",
    "周五前交世界艾滋病日的海报",
    "我今天做了透析实验",
    "以后想打就点公告里那个小程序占位，满16人自动截止，我只看后台名单",
]


@pytest.mark.parametrize("text", BARE_REQUESTS)
def test_a_request_alone_is_bare(text: str) -> None:
    assert is_confidence(text)
    assert is_bare_request(text)


@pytest.mark.parametrize("text", CONFIDENCES)
def test_a_confidence_with_content_is_not_bare(text: str) -> None:
    assert is_confidence(text)
    assert not is_bare_request(text)


@pytest.mark.parametrize("text", ORDINARY + NOTICES_AND_WORK, ids=ascii)
def test_ordinary_talk_is_no_confidence(text: str) -> None:
    assert not is_confidence(text)
    assert not is_bare_request(text)


def test_a_confidence_is_found_at_the_end_of_a_long_message() -> None:
    padding = "别的癌症研究" * 5000
    assert not is_confidence(padding)
    assert is_confidence(padding + "。我有糖尿病")


def test_a_confidence_is_found_amid_other_talk() -> None:
    talk = "周六的活动改到下午三点，场地还是老地方。大家记得带水，迟到的请客。" * 20
    assert not is_confidence(talk)
    assert is_confidence(f"{talk}我上个月确诊了抑郁症。{talk}")


def test_an_ordinary_message_loads_no_weights() -> None:
    script = (
        "import sys; from nonebot_plugin_evidence.language import confidences as c; c.is_confidence('周三有课');"
        "sys.exit('numpy' in sys.modules or c._weights.cache_info().currsize)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
