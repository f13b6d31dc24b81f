"""What the second call is shown, and what is done with its verdicts. The verdicts are a mock's."""

import json

import pytest

from nonebot_plugin_evidence.dream.run import preview
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.language.text import tokens

from ..endpoint import Raw, approve_all
from ..room import adding
from ..support import ANN, BOB, CAT, SAMPLES, at

CASES = [json.loads(line) for line in (SAMPLES / "proposals.jsonl").read_text("utf-8").splitlines()]


def verdict(change, holds, why=""):
    return {"change": change, "holds": holds, "why": why}


async def test_a_proposal_is_stored_unchanged_exactly_when_it_holds(model_chat, endpoint):
    model_chat.now = at("2026-12-28 09:00")
    for number, case in enumerate(CASES):
        user = str(820_000_001 + number)
        said = model_chat.say(user, case["said"], time=model_chat.now + 700)
        model_chat.group.journal.add_marks([Mark("essence", said.time, said.id)])
        endpoint.then(lambda call, case=case: [call.change(case["said"], case["proposed"], kind=case["kind"])])
        endpoint.check = {"verdicts": [verdict(1, case["holds"])]}
        await model_chat.dream()
        endpoint.script.clear()
        stored = [fact.text for fact in model_chat.facts() if fact.subject == user]
        assert stored == [case["proposed"]] * case["holds"], case


async def test_only_changes_with_a_yes_are_written_and_the_note_gives_the_reason(model_chat, endpoint):
    said = {ANN: "我喜欢喝乌龙茶", BOB: "我不吃香菜", CAT: "我对花生过敏"}
    for user, text in said.items():
        model_chat.say(user, text)
    endpoint.then(adding(*said.values()))
    endpoint.check = {"verdicts": [verdict(1, True), verdict(2, False, "他是在开玩笑"), verdict(9, True)]}
    report = await model_chat.dream()
    assert (model_chat.texts(), report.total("calls")) == (["我喜欢喝乌龙茶"], 3)  # It is asked once more.
    note = (model_chat.runs()[0] / "note.md").read_text("utf-8")
    assert "他是在开玩笑" in note
    assert "没有给出结论" in note


async def test_it_sees_the_old_fact_and_masked_neighbours_but_nothing_taken_back(model_chat, endpoint):
    model_chat.say(ANN, "我住在杭州")
    endpoint.then(adding("我住在杭州"))
    await model_chat.dream()
    model_chat.say(BOB, "白鹭打我电话13812345678")
    regretted = model_chat.say(CAT, "说漏嘴的话")
    model_chat.say(CAT, "我有抑郁症")
    model_chat.say(ANN, "我搬到月球了", time=model_chat.now + 5)
    model_chat.say(ANN, "哈哈哈", time=model_chat.now + 5)

    def propose(call):
        model_chat.recall(regretted)
        return [call.change("我搬到月球了", "住在月球", op="update", fact=1)]

    endpoint.then(propose)
    await model_chat.dream()
    check = endpoint.checks[-1]
    assert all(words in check.user for words in ("旧记忆：我住在杭州", "住在月球", "哈哈哈", "打我电话[电话"))
    assert not any(words in check.user for words in ("白鹭", "5678", "说漏嘴", "抑郁"))
    assert "update_profiles" not in json.dumps(check.body)
    assert "check_changes" not in json.dumps(endpoint.calls[-1].body)


@pytest.mark.parametrize("changes", [[], [{"op": "add", "subject": "群", "kind": "决策", "lines": [9], "quote": "无"}]])
async def test_there_is_no_second_call_without_a_change_to_check(model_chat, endpoint, changes):
    model_chat.say(ANN, "我对花生过敏")
    endpoint.then(changes)
    assert (await model_chat.dream()).total("calls") == 1


@pytest.mark.parametrize("failure", [Raw(500, {"error": "down"}), {"verdicts": "都对"}, {"verdicts": [{"ok": 1}]}])
async def test_without_a_second_opinion_the_run_fails_and_the_next_one_covers_it(model_chat, endpoint, failure):
    model_chat.say(ANN, "我对花生过敏")
    endpoint.otherwise, endpoint.check = adding("我对花生过敏"), failure
    assert (await model_chat.dream()).error
    assert model_chat.facts() == []
    endpoint.check = approve_all
    await model_chat.dream()
    assert model_chat.texts() == ["我对花生过敏"]


async def test_a_neighbour_that_moderation_refuses_does_not_block_the_group(model_chat, endpoint):
    model_chat.say(ANN, "我对花生过敏")
    model_chat.say(BOB, "嘿嘿")
    endpoint.then(adding("我对花生过敏"))
    refusal = Raw(400, {"error": {"message": "Content Exists Risk"}})
    endpoint.check = lambda call: refusal if "嘿嘿" in call.user else approve_all(call)
    await model_chat.dream()
    assert (model_chat.texts(), len(endpoint.checks)) == (["我对花生过敏"], 2)


async def test_the_preview_bounds_both_calls(model_chat, endpoint):
    said = [f"我对第{number}种坚果过敏" for number in range(50)]
    for number, text in enumerate(said):
        model_chat.say(str(820_000_001 + number), text)
    ceiling = preview(model_chat.group, model_chat.now)
    endpoint.then(adding(*said))
    await model_chat.dream()
    assert (ceiling.calls, len(model_chat.facts())) == (2, 50)
    assert sum(tokens(call.system + call.user) for call in endpoint.calls + endpoint.checks) < ceiling.most.input_tokens


async def test_words_borrowed_from_an_uncited_row_go_when_it_is_recalled(model_chat, endpoint):
    lender = model_chat.say(ANN, "我最喜欢紫水晶葡萄")
    model_chat.say(BOB, "我也喜欢吃这个")
    endpoint.then(lambda call: [call.change("我也喜欢吃这个", "喜欢紫水晶葡萄")])
    await model_chat.dream()
    assert model_chat.texts() == ["喜欢紫水晶葡萄"]
    model_chat.recall(lender)
    assert model_chat.texts() == []
