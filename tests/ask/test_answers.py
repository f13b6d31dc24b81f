import pytest

from nonebot_plugin_evidence.answers.inquiry import NO_EVIDENCE
from nonebot_plugin_evidence.errors import CeilingError, InputError, ModelError
from nonebot_plugin_evidence.memory.usage import spending

from ..endpoint import Raw
from ..support import ANN, BOB, GROUP, Chat
from .support import ask, citing, is_summary, note, section


@pytest.fixture
def chat(model_chat):
    model_chat.say(BOB, "例会改到周四，纪要在 https://example.com/notes")
    model_chat.say(ANN, "我对花生过敏", time=model_chat.now + 900)
    return model_chat


async def test_only_offered_references_are_kept(chat, endpoint):
    endpoint.then({"text": "周四[1]。", "refs": ["99", "1", "[1]", 1, "0", "-1", None, "#1"]})
    reply = await ask(chat, "例会是周几")
    assert reply.text == "周四。" and [hit.user for hit in reply.cited] == [BOB]
    call = endpoint.calls[0]
    assert "只能从给出的序号里选" in call.system and "refs 只能取" in call.user.splitlines()[-1]


async def test_a_fact_may_be_cited_by_its_own_number(chat, endpoint):
    fact = note(chat, ANN, "住在杭州")
    endpoint.then({"text": "杭州", "refs": [f"#{fact.number}"]})
    assert [hit.fact for hit in (await ask(chat, "例会是周几")).cited] == [fact.number]


@pytest.mark.parametrize(
    ("text", "refs"), [("周五", []), ("周五", ["7"]), ("周五", ["对话"]), ("证据不足。", ["1"]), ("【1】", ["1"])]
)
async def test_an_answer_without_offered_evidence_becomes_no_evidence(chat, endpoint, text, refs):
    endpoint.then({"text": text, "refs": refs})
    reply = await ask(chat, "例会是周几")
    assert (reply.text, reply.cited) == (NO_EVIDENCE, [])


async def test_no_answer_is_asked_for_when_nothing_is_found(chat, endpoint):
    assert (await ask(chat, "量子力学")).text == NO_EVIDENCE
    assert not endpoint.calls


async def test_only_offered_links_are_kept(chat, endpoint):
    endpoint.then(citing("周四", "见 https://example.com/notes 和 https://example.com/no 和 www.example.org 的 a[0]"))
    reply = await ask(chat, "例会纪要在 www.example.org 吗")
    assert reply.text == "见 https://example.com/notes 和 [链接已略去] 和 [链接已略去] 的 a[0]"


async def test_the_request_holds_no_name_number_or_secret(chat, endpoint):
    endpoint.otherwise = citing("周四", "〈用户A〉说是周四")
    for _ in range(2):
        await ask(chat, f"山雀说例会是周几？我电话 13812345678，群 {GROUP}")
    sent = endpoint.plans[-1].user + endpoint.calls[-1].user
    assert section(endpoint.calls[-1], "最近的对话").startswith("问：〈用户A〉说例会是周几")
    assert not [secret for secret in ("山雀", "白鹭", "13812345678", GROUP, ANN, BOB) if secret in sent]


async def test_another_members_profile_is_offered_to_admins_only(chat, endpoint):
    note(chat, BOB, "在吃减脂餐")
    endpoint.otherwise = {"text": NO_EVIDENCE, "refs": []}
    await ask(chat, "山雀在吃什么餐，例会呢")
    await ask(chat, "山雀在吃什么餐，例会呢", is_admin=True)
    assert ["减脂餐" in call.user for call in endpoint.calls] == [False, True]


async def test_an_answer_changes_no_profile(chat, endpoint):
    change = {"op": "add", "subject": "群", "kind": "决策", "text": "例会取消", "lines": [1], "quote": "例会改到周四"}
    endpoint.then({"text": "记下了", "refs": ["1"], "changes": [change]})
    await ask(chat, "记住：例会取消")
    assert chat.facts() == []


async def test_without_an_endpoint_the_reply_is_the_best_results(chat, open_workspace):
    offline = Chat(open_workspace())
    reply = await ask(offline, "例会是周几")
    assert not reply.text and reply.cited[0].user == BOB
    assert (await ask(offline, "量子力学")).text == NO_EVIDENCE


async def test_a_failed_call_is_an_error_and_leaves_no_turn(chat, endpoint):
    endpoint.otherwise = Raw(500, {"error": {"message": "down"}})
    with pytest.raises(ModelError):
        await ask(chat, "例会是周几")
    endpoint.otherwise = citing("周四", "周四")
    await ask(chat, "例会是周几")
    assert section(endpoint.calls[-1], "最近的对话") == "（无）"


async def test_answers_use_the_fast_model_and_usage_is_kept_by_purpose(chat, open_workspace, model_settings, endpoint):
    fast = Chat(open_workspace(**model_settings, llm_fast_model="quick", ask_summary_turns=3))
    fast.now = chat.now
    await fast.dream()
    endpoint.otherwise = lambda call: {"summary": "问了例会", "text": "周四", "refs": ["1"]}
    for _ in range(4):
        await ask(fast, "例会是周几")
    assert [call.body["model"] for call in endpoint.calls] == ["mock", *["quick"] * 4, "mock"]
    assert [call.body["model"] for call in endpoint.plans] == ["quick"] * 4 and is_summary(endpoint.calls[-1])
    with fast.workspace.database.reading() as connection:
        spent = {row.purpose: (row.calls, row.tokens) for row in spending(connection, "2026", "2027")}
    assert spent == {"dream": (1, 2100), "ask": (8, 16_800), "summary": (1, 2100)}


async def test_questions_stop_at_their_share_of_the_ceiling_and_dreams_go_on(
    chat, open_workspace, model_settings, endpoint
):
    capped = Chat(open_workspace(**model_settings, group_daily_tokens=50_000, ask_daily_percent=9))
    capped.now = chat.now
    endpoint.then(citing("周四", "周四"))
    await ask(capped, "例会是周几")
    with pytest.raises(CeilingError, match="EVIDENCE_ASK_DAILY_PERCENT"):
        await ask(capped, "例会是周几")
    assert not (await capped.dream()).error and len(endpoint.calls) == 2 and len(endpoint.plans) == 1


async def test_shares_that_cannot_hold_the_question_are_refused(chat, open_workspace, model_settings, endpoint):
    with pytest.raises(InputError, match="EVIDENCE_ASK_SHARES"):
        await ask(Chat(open_workspace(**model_settings, ask_shares="1,1,1,1,96")), "例会是周几")
    assert not endpoint.calls and not endpoint.plans
