"""People see what was said, and a model sees placeholders."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import AS_OPERATOR

from ..endpoint import ROW
from ..language.test_masking import masker_for
from ..room import adding
from ..support import ANN, BOB, CAT, OWNER, SAMPLES, add_fact

RESTORED = [
    case for case in map(json.loads, (SAMPLES / "masking.jsonl").read_text("utf-8").splitlines()) if "restore" in case
]


def copying(words, **fields):
    """A step that proposes the whole row that holds `words`, as it was shown."""

    def step(call):
        row = next(row[4] for row in ROW.findall(call.user) if words in row[4])
        return [call.change(row, **fields)]

    return step


def sent(endpoint):
    return "".join(call.user for call in endpoint.calls + endpoint.checks)


@pytest.mark.parametrize(
    ("card", "said"), [("芋圆波波", "我不喝芋圆波波"), ("李娜-绵阳", "我住在绵阳"), ("可乐", "我不喝可乐")]
)
async def test_a_word_that_is_also_a_card_survives_a_renaming_and_an_erasure(room, endpoint, card, said):
    await room.say(BOB, "大家早上好呀", name=card)
    await room.say(ANN, said)
    endpoint.then(copying(said[:3]))
    await room.dream()
    await room.command(BOB, "改个名字", name="白开水")
    assert (await room.ask(ANN, "/memory why 1")).count(said) == 2
    await room.ask(BOB, "/memory forget me")
    await room.ask(BOB, "/memory forget me confirm")
    assert (await room.ask(ANN, "/memory why 1")).count(said) == 2


async def test_the_doer_of_a_group_todo_and_a_real_mention_follow_a_renaming(model_chat, endpoint):
    model_chat.say(BOB, "大家早上好呀", card="林小满")
    model_chat.say(OWNER, f"小满记得把报告交给{mention(CAT)}")
    endpoint.then(copying("记得把报告", subject="群", kind="待办"))
    await model_chat.dream()
    assert model_chat.texts() == [f"{mention(BOB)}记得把报告交给{mention(CAT)}"]


async def test_numbers_and_links_come_back_in_facts_quotes_search_and_answers(room, endpoint):
    for number, case in enumerate(RESTORED, 1):
        await room.say(OWNER, f"通知：事项{number}号 {case['text']}")
        endpoint.then(copying(f"事项{number}号", subject="群", kind="决策"))
        await room.dream()
        assert (await room.ask(ANN, f"/memory why {number}")).count(case["text"]) == 2
        assert case["text"] in await room.ask(ANN, f"/memory search 事项{number}号 {case['restore']}")


async def test_an_answer_carries_a_number_that_the_model_never_saw_but_no_password(room, endpoint):
    await room.say(OWNER, "王老师电话13812345678，机房密码 Abc@12345")

    def answer(call):
        return {"text": "电话是" + re.search(r"\[电话\d+\]", call.user)[0] + "，密码是[密码]", "refs": ["1"]}

    endpoint.then(answer, {"text": "就是[电话1]，不是[电话7]", "refs": ["对话"]})
    replies = [await room.ask(ANN, "/ask 王老师电话多少"), await room.ask(ANN, "/ask 再说一遍")]
    assert all("13812345678" in reply.splitlines()[0] for reply in replies)
    assert "Abc@" not in "".join(replies) + await room.ask(ANN, "/memory search 机房")
    assert "5678" not in sent(endpoint)


async def test_a_restored_value_stays_from_the_model_without_the_word_that_announced_it(model_chat, endpoint):
    model_chat.say(ANN, "我的微信是 linxiaoman")
    endpoint.then(lambda call: [call.change("我的微信是", "可以找 " + re.search(r"\[账号\d+\]", call.user)[0])])
    await model_chat.dream()
    assert model_chat.group.journal.roster().with_names(model_chat.texts()[0]) == "可以找 linxiaoman"
    model_chat.say(ANN, "我对花生过敏")
    await model_chat.dream()
    assert "可以找 [账号" in endpoint.calls[-1].user
    assert "linxiaoman" not in sent(endpoint)


async def test_a_quote_has_no_date_added(room, endpoint):
    await room.say(OWNER, "通知：作业下周一课前交")
    endpoint.then(adding("作业下周一课前交", text="交作业", subject="群", kind="待办"))
    await room.dream()
    assert "「通知：作业下周一课前交」" in await room.ask(ANN, "/memory why 1")


@pytest.mark.parametrize(
    "typed", ["王老师电话 13812345678", "值班时间(09-18)不接电话", "👩‍💻", "a|b", "明天交１份报告"]
)
async def test_what_a_person_types_is_stored_as_typed(room, typed):
    assert typed in await room.ask(OWNER, f"/memory add 群 {typed}")
    assert typed in await room.ask(ANN, "/memory group")


async def test_a_typed_password_is_refused_with_the_reason(room):
    assert "密码" in await room.ask(OWNER, "/memory add 群 wifi密码 Abc@12345")
    assert "还没有" in await room.ask(ANN, "/memory group")


@pytest.mark.parametrize(
    ("corrected", "due"),
    [
        ("交论文，从 2027-01-08 推迟到 2027-01-15", "2027-01-15"),
        ("1/15 交论文", "2027-01-15"),
        ("1.15 交论文", "2027-01-15"),
        ("交论文，时间待定", ""),
        ("2027-01-08 交毕业论文", "2027-01-08"),
    ],
)
def test_a_correction_sets_or_clears_the_date(chat, corrected, due):
    chat.say(ANN, "大家早上好呀", time=chat.now + 210 * 86_400)
    add_fact(chat.group, AS_OPERATOR, ANN, "待办 2027-01-08 交论文", chat.now)
    assert edits.correct(chat.group, AS_OPERATOR, 1, corrected, chat.now).due == due


PIECES = [
    "我不喝",
    "芋圆波波",
    mention(BOB),
    "，电话13812345678",
    "，发到 a.b@example.com",
    "a|b",
    "用户B",
    "[电话1]",
    "👩‍💻",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("，".join))
def test_restoring_a_masked_text_gives_it_back(text):
    masker = masker_for("青柠", "白鹭", "芋圆波波")
    assert masker.restore(masker.mask(text), [text]) == text
