"""The console's list of every message that holds some words."""

import pytest

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.search.retrieval import Retrieval

from ..ask.support import APART, found
from ..support import ANN, BOB, CAT, OWNER, at


@pytest.fixture
def listed(chat, settle):
    def list_(*queries):
        settle()
        holding = Retrieval(chat.group, chat.now, THE_OPERATOR).holding
        return [[said.text for said in holding(query, 100)] for query in queries]

    return list_


def test_a_word_beside_a_name_is_a_word_though_a_card_holds_it(chat, listed):
    for user, card, texts in [
        (ANN, "Tom Lee", ["产品方案发了", "中午吃面"]),
        (BOB, "张三-产品", ["我先下班", "方案我看看"]),
        (CAT, "方案", ["路过"]),
    ]:
        for text in texts:
            chat.say(user, text, card=card)
    assert listed("Tom Lee 产品", "产品 tom lee", "Tom Lee 方案") == [["产品方案发了"]] * 3
    assert listed("张三 下班", "Tom Lee") == [["我先下班"], ["中午吃面", "产品方案发了"]]
    assert listed("Tom Lee 张三-产品 中午") == [["中午吃面"]]


def test_a_part_of_a_number_is_found(chat, listed):
    chat.say(ANN, f"{mention('820293847')} 你的件到了")
    for text in ("单号SF1029384756", "订单 20261220-X7K9Q2"):
        chat.say(BOB, text, time=chat.now + APART)
    assert listed("4756", "293847", "sf1029", "单号 4756") == [["单号SF1029384756"]] * 4
    assert listed("7k9q", "4757") == [["订单 20261220-X7K9Q2"], []]
    assert found(chat, "尾号4756") == ["单号[号码1]"]


def test_a_name_with_an_at_sign_finds_what_its_owner_said_and_was_told(chat, listed):
    told = f"{mention(ANN)} 发票呢"
    for user, text in ((ANN, "发票到了"), (ANN, "我先走了"), (BOB, "发票丢了"), (OWNER, told)):
        chat.say(user, text)
    assert listed("@白鹭 发票", "发票 ＠白鹭", "@山雀 发票") == [[told, "发票到了"]] * 2 + [["发票丢了"]]


def test_a_date_in_digits_is_a_filter_and_also_a_word(chat, listed):
    chat.say(ANN, "发票到了", time=at("2026-12-20 10:00"))
    chat.say(BOB, "发票要重开", time=at("2026-12-22 10:00"))
    chat.say(BOB, "3.14 的发票模块坏了", time=at("2026-12-24 10:00"))
    assert listed("12-20 发票", "发票 12/20", "12.20 发票", "白鹭 12-20") == [["发票到了"]] * 4
    assert listed("3.14 发票", "12-21 发票") == [["3.14 的发票模块坏了"], []]
    assert found(chat, "12-20 发票") == ["发票到了"]
