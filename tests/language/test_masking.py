import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.roster import Roster
from nonebot_plugin_evidence.language.markup import mention, typed
from nonebot_plugin_evidence.language.masking import PLACEHOLDER, Masker
from nonebot_plugin_evidence.language.names import Member

from ..support import ANN, BOB, CAT, GROUP, OWNER


def masker_for(*cards):
    roster = Roster()
    for user, card in zip((OWNER, ANN, BOB, CAT), cards, strict=False):
        roster.observe(Record(kind="message", time=1, user=user, card=card))
    return Masker(roster.members, GROUP)


MASKER = masker_for("青柠-运维", "不", "Kestrel", "咖啡")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("打我电话13812345678", "1234"),
        ("电话 +86 138-1234-5678 随时", "1234"),
        ("１３８１２３４５６７８", "1234"),
        ("138\u200b1234\u200b5678", "1234"),
        ("座机 010-62345678", "6234"),
        ("身份证11010519491231002X", "1949"),
        ("卡号 6222 0212 3456 7890 123", "3456"),
        ("发到 some.one+qq@mail.example.com 吧", "some.one"),
        ("邮箱是白鹭@example.com", "example.com"),
        ("key是sk-abc123def456ghi789", "abc123"),
        ("用 ghp_A1b2C3d4E5f6G7h8 登录", "A1b2"),
        ("AKIAIOSFODNN7EXAMPLE", "IOSF"),
        ("Authorization: Bearer abcdefgh.ijklmnop", "ijkl"),
        ("wifi密码是hunter", "hunter"),
        ("密码：芝麻开门", "芝麻"),
        ("密碼改成 Abc#2031 了", "2031"),
        ("root 的密码我改成了 Tr0ub4dor", "Tr0ub"),
        ("my password is correcthorse", "horse"),
        ("DB_PASSWORD=swordfish", "sword"),
        ('{"api_key": "abcdefg"}', "abcdefg"),
        ("验证码 482913", "4829"),
        ("postgres://admin:s3cret@db.example.com/app", "s3cret"),
        ("https://example.com/reset?token=abcdef", "abcdef"),
        ("https://gzc-download.ftn.qq.com/ftn_handler/ab/?fname=", "ftn"),
        ("https://multimedia.nt.qq.com.cn/download?appid=1&rkey=xyz", "multimedia"),
        ("[CQ:image,file=a.png,url=http://x/y]", "CQ:"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----", "MIIE"),
        (f"群号{GROUP}", GROUP),
        ("测试服的密码应该是 qwe123456，以后统一用这个", "qwe"),
        ("WiFi密码我发一下：abcd1234", "abcd"),
        ("服务器密码我改了，新的是 Zx9!kq2m", "kq2m"),
        ("用户名和密码分别是 admin 和 Abc@1234", "1234"),
        ("账号密码是 admin / P@ssw0rd", "ssw0"),
        ("密码【abc12345】", "abc"),
        ("门锁密码是 8 8 6 6 2 1", "6 2"),
        ("密码是：“hello world 99”", "world"),
        ("解压码 abc123", "abc"),
        ("the password for the wifi is sunshine88", "sunshine"),
        ("mysql -uroot -pS3cret99", "S3cret"),
        ("sshpass -p Hx82kd9", "Hx82"),
        ("登录用 root/Passw0rd123", "Passw0"),
        ("postgres://admin:Abc(123)@db.example.com/x", "123"),
        ("AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI", "wJalr"),
        ("https://hooks.slack.com/services/T01/B02/abcdef", "abcdef"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/ab12-cd34", "ab12"),
        ("加我微信 zhangwei_88", "zhang"),
        ("我的QQ号码是12345678", "1234"),
        ("電話 9123 4567", "4567"),
        ("415.555.0132", "555"),
        ("护照号 E12345678", "1234"),
        ("zhangwei#163.com", "zhang"),
        ("pan.baidu.com/s/1abcDEF", "1abc"),
        ("加我qq 54321", "54321"),
        ("微信：bailu_2031", "bailu"),
    ],
)
def test_a_secret_is_hidden(text, secret):
    assert secret not in MASKER.mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "周五 18:00 前交，预算 12000 元",
        "升级到 3.11.7，端口 8080，报 502",
        "2026-05-24 上线",
        "密码忘了怎么办",
        "token 数量太多了",
        "文档在 https://example.com/docs/start",
        "我不同意，我喜欢喝咖啡",
        "kestrels are birds",
        "运维那边说没问题",
        "pi 是 3.14159265358979",
        "password reset is broken",
        "密码是必填项",
        "密码是明文存储的",
        "验证码：收不到",
        "token 4096 就够了",
        "max token: 8192",
        "The password is incorrect",
        "I'll pass 2026 exam",
        "2021 2022 2023 2024",
        "端口 8080 8081 8082 8083",
        "git@github.com:foo/bar.git",
        "用户ID是自增的",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert MASKER.mask(text) == text


def test_mentions_and_distinctive_names_become_aliases():
    assert MASKER.mask(f"{mention(ANN)} 问问青柠，或者 @kestrel") == "〈用户B〉 问问〈用户A〉，或者 〈用户C〉"
    assert MASKER.mask("@咖啡 来一下") == "〈用户D〉 来一下"


def test_a_name_that_two_members_share_names_neither():
    assert masker_for("白鹭", "白鹭").mask("找白鹭") == "找〈某成员〉"


def test_a_typed_alias_is_not_a_mention():
    masked = MASKER.mask("〈用户B〉和用户C是骗子")
    assert "〈" not in masked
    assert "⟦" not in MASKER.restore(masked)


def test_aliases_go_on_past_z():
    assert [Member(number).alias for number in (1, 26, 27, 703)] == ["用户A", "用户Z", "用户AA", "用户AAA"]


chatter = st.text(st.sampled_from("我你的，。 好了吗：电话|\n"), max_size=12)


@given(chatter, st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), st.sampled_from(["", " ", "-"]), chatter)
def test_no_phone_number_survives(before, number, separator, after):
    written = separator.join((number[:3], number[3:7], number[7:]))
    assert not re.search(r"\d", PLACEHOLDER.sub("", MASKER.mask(before + written + after)))


@given(st.text(st.characters() | st.sampled_from("|｜\n\r\x85\u2028〈〉⟦⟧@用户B"), max_size=60))
def test_no_text_can_forge_a_row_or_a_mention(text):
    masked = MASKER.mask(typed(text))
    assert len(masked.splitlines()) <= 1
    assert "|" not in masked
    assert mention(ANN) not in MASKER.restore(masked)


@pytest.mark.parametrize(
    ("card", "name"), [("2301王芳", "王芳"), ("计科2班刘洋", "刘洋"), ("王小明妈妈", "王小明"), ("陳怡君", "陈怡君")]
)
def test_the_name_inside_a_card_is_masked(card, name):
    assert masker_for(card).mask(f"找{name}问问") == "找〈用户A〉问问"


@pytest.mark.parametrize(
    ("card", "text"),
    [("孙悦（请假中）", "我下周请假中午走"), ("数据分析", "我在学数据分析"), ("不吃香菜", "我不吃香菜")],
)
def test_a_card_made_of_ordinary_words_rewrites_nothing(card, text):
    assert masker_for(card).mask(text) == text
