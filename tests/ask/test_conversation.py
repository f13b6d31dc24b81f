import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.answers import conversation
from nonebot_plugin_evidence.answers.conversation import MemberConversation, Turn, fit_dialogue
from nonebot_plugin_evidence.errors import BusyError
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.llm.client import ESTIMATE_MARGIN
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..endpoint import Raw
from ..support import ANN, BOB, Chat, files_holding
from .support import ADMIN, ask, chatter, citing, is_summary, note, section

RECAP = "我们刚才聊了什么"
DOWN = Raw(500, {"error": {"message": "down"}})


def replies(summary="先前问了例会", text="周四"):
    def step(call):
        if is_summary(call):
            return summary if isinstance(summary, Raw) else {"summary": summary}
        return {"text": text, "refs": ["1", "对话"]}

    return step


@pytest.fixture
def chat(model_chat, endpoint):
    model_chat.said = model_chat.say(BOB, "例会改到周四")
    model_chat.say(ANN, "我先到了", time=model_chat.now + 900)
    endpoint.otherwise = replies()
    return model_chat


async def turns(chat, count):
    for number in range(1, count + 1):
        await ask(chat, f"例会 q{number}")


def asked_in(text):
    return [int(number) for number in re.findall(r"q(\d+)", text)]


async def remembered(chat, endpoint, member=ANN, **options):
    """What the next request says of the conversation so far."""
    await ask(chat, f"{RECAP}，例会吗", member, **options)
    call = next(call for call in reversed(endpoint.calls) if not is_summary(call))
    return (section(call, "更早的对话") + section(call, "最近的对话")).replace("（无）", "")


async def test_older_turns_are_folded_once_the_threshold_is_passed(chat, endpoint):
    await turns(chat, 6)
    assert not any(map(is_summary, endpoint.calls))
    await ask(chat, "例会 q7")
    answered, folded = endpoint.calls[-2:]
    assert asked_in(section(answered, "最近的对话")) == [3, 4, 5, 6]
    assert asked_in(section(answered, "更早的对话")) == [1, 2]
    assert asked_in(folded.user) == [1, 2, 3, 4] and folded.body["temperature"] <= 0.3
    endpoint.then({"text": "聊了例会", "refs": ["对话"]})
    reply = await ask(chat, RECAP)
    assert section(endpoint.calls[-1], "更早的对话") == "先前问了例会"
    assert asked_in(section(endpoint.calls[-1], "最近的对话")) == [5, 6, 7]
    assert (reply.text, reply.cited) == ("聊了例会", [])


async def test_the_summary_rolls_stays_short_and_gains_no_link(chat, endpoint):
    endpoint.otherwise = replies("见 https://example.org/x " + "很长的摘要" * 200)
    await turns(chat, 11)
    old = section(endpoint.calls[-1], "旧摘要")
    assert "很长的摘要" in old and len(old) < 260 and "example.org" not in old


async def test_turns_are_kept_while_the_summariser_fails(chat, endpoint):
    endpoint.otherwise = replies(DOWN)
    await turns(chat, 8)
    endpoint.otherwise = replies()
    assert asked_in(await remembered(chat, endpoint)) == list(range(1, 9))
    assert asked_in(endpoint.calls[-1].user) == list(range(1, 7))


async def test_a_follow_up_is_searched_with_the_questions_before_it(chat, endpoint):
    for question in ("例会改了吗", "那后来呢", "为什么"):
        await ask(chat, question)
        assert "例会改到周四" in section(endpoint.calls[-1], "候选证据")


async def test_a_conversation_belongs_to_one_member_in_one_group(chat, endpoint):
    other = Chat(chat.workspace, "700000002")
    other.say(ANN, "这里也有例会")
    await turns(chat, 1)
    assert await remembered(chat, endpoint, BOB) == await remembered(other, endpoint) == ""


async def test_a_conversation_survives_a_restart_and_lapses_when_idle(chat, endpoint, open_workspace, model_settings):
    await turns(chat, 1)
    restarted = Chat(open_workspace(**model_settings))
    restarted.now = chat.now + 3500
    assert asked_in(await remembered(restarted, endpoint)) == [1]
    restarted.now += 3600
    assert await remembered(restarted, endpoint) == ""
    conversation.drop_lapsed(restarted.group, restarted.now + 3601)
    assert not list(chat.group.folder.glob("conversations/*"))


async def test_a_damaged_conversation_starts_afresh(chat, endpoint):
    await turns(chat, 1)
    (chat.group.folder / "conversations" / f"{ANN}.json").write_bytes(b'{"turns": [\xff')
    assert await remembered(chat, endpoint) == ""


TAKEN_BACK = {
    "forgotten": lambda chat, fact, said: edits.forget(chat.group, ADMIN, fact.number, chat.now),
    "corrected": lambda chat, fact, said: edits.correct(chat.group, ADMIN, fact.number, "例会在三楼", chat.now),
    "recalled": lambda chat, fact, said: chat.recall(said),
    "erased": lambda chat, fact, said: erase(chat.group, said.user, chat.now),
}


@pytest.fixture(params=TAKEN_BACK)
def take_back(request, chat):
    fact, said = note(chat, "group", "例会在紫藤厅"), chat.say(BOB, "例会备选紫藤厅")
    return lambda: TAKEN_BACK[request.param](chat, fact, said)


async def test_what_is_taken_back_does_not_live_on_even_if_it_was_never_cited(chat, endpoint, take_back):
    endpoint.then(citing("周四", "周四，在紫藤厅"))
    endpoint.otherwise = replies("例会在紫藤厅", "对话里说过")
    await turns(chat, 7)
    assert "紫藤厅" in await remembered(chat, endpoint)
    take_back()
    assert await remembered(chat, endpoint) == ""
    assert not files_holding(chat.group.folder / "conversations", "紫藤厅")


async def test_what_is_taken_back_while_the_model_thinks_is_neither_said_nor_kept(chat, endpoint, take_back):
    def slow(call):
        take_back()
        return {"text": "在紫藤厅", "refs": ["1"]}

    endpoint.then(slow)
    with pytest.raises(BusyError):
        await ask(chat, "例会在哪")
    assert not list(chat.group.folder.glob("conversations/*"))


async def test_what_is_taken_back_during_a_summary_is_not_written_again(chat, endpoint, take_back):
    await turns(chat, 6)
    endpoint.then(replies(), lambda call: (take_back(), {"summary": "例会在紫藤厅"})[1])
    await ask(chat, "例会在哪")
    assert is_summary(endpoint.calls[-1]) and not list(chat.group.folder.glob("conversations/*"))


async def test_recalling_a_question_ends_the_conversation_and_other_recalls_do_not(chat, endpoint):
    question = chat.say(ANN, "/ask 例会 q1", command=True)
    await ask(chat, "例会 q1", record=question.id)
    chat.recall(chat.say(BOB, "发错群的话"))
    assert asked_in(await remembered(chat, endpoint)) == [1]
    chat.recall(question)
    assert await remembered(chat, endpoint) == ""


async def test_a_former_admin_loses_what_only_admins_see(chat, endpoint):
    note(chat, BOB, "例会常迟到")
    await ask(chat, "例会 q1", is_admin=True)
    assert await remembered(chat, endpoint) == ""


async def test_nothing_is_kept_of_those_who_are_not_recorded(chat):
    erase(chat.group, ANN, chat.now, opt_out=True)
    assert (await ask(chat, "例会是周几")).text == "周四"
    chat.group.journal.set_recording(False, chat.now)
    assert (await ask(chat, "例会是周几", BOB)).text == "周四"
    assert not list(chat.group.folder.glob("conversations/*"))


@pytest.mark.parametrize(
    ("budget", "shares"),
    [(4000, "10,15,25,40,10"), (2000, "10,15,25,40,10"), (2000, "1,1,1,77,20"), (2500, "1,60,28,1,10")],
)
async def test_no_request_passes_the_budget(open_workspace, model_settings, endpoint, budget, shares):
    chat = Chat(open_workspace(**model_settings, ask_tokens=budget, ask_shares=shares))
    chatter(chat, 80, "例会第{}次，" + "议题很多，" * 30)
    endpoint.otherwise = replies("摘要" * 900, "回答" * 900)
    for number in range(10):
        await ask(chat, "例会" + "1" * 7 + "很长的问题" * 98 * (number % 2))
    for call in (call for call in endpoint.calls if not is_summary(call)):
        schema = json.dumps(call.body["response_format"]["json_schema"]["schema"])
        spent = ESTIMATE_MARGIN * tokens(call.system + call.user + schema) + call.body["max_tokens"]
        # The lower bound shows that unused shares are lent. The plan and a second look have 2,500 of 5,000 tokens.
        assert min(0.85 * budget, 2500) < spent <= budget


async def test_the_dialogue_borrows_what_the_evidence_leaves(chat, endpoint):
    endpoint.otherwise = replies(text="回答" * 200)
    for number in range(1, 6):
        await ask(chat, f"例会 q{number} " + "很长的问题" * 40)
    assert asked_in(section(endpoint.calls[-1], "最近的对话")) == [1, 2, 3, 4]


@given(st.text(max_size=300), st.lists(st.builds(Turn, st.text(), st.text()), max_size=12), st.integers(-50, 600))
def test_a_dialogue_fits_its_room(summary, spoken, room):
    assert fit_dialogue(MemberConversation(summary=summary, turns=spoken), room, 200).cost <= max(room, 0) + 1e-6
