"""What code does with a review's findings, which here are a mock's."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nonebot_plugin_evidence.dream.review.prompt import Ending, Findings
from nonebot_plugin_evidence.dream.review.rules import ReviewGuards
from nonebot_plugin_evidence.dream.review.run import preview_review, review
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.language.costs import Usage
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import AS_OPERATOR, Person
from nonebot_plugin_evidence.service.undo import redo, undo
from nonebot_plugin_evidence.service.upkeep.erasure import erase, private_record, scrub
from nonebot_plugin_evidence.service.upkeep.nightly import run_night

from ..endpoint import Raw, replacing
from ..support import ANN, BOB, OWNER, add_fact, evidence, files_holding

DAY = 86_400
SAID = ["我在杭州做后端", "我一口辣都不能吃", "这学期当助教", "我不吃辣椒", "搬来成都一个月了", "我在读大三"]
FOUND = {
    "repeats": [{"keep": 2, "drop": 4}],
    "outdated": [{"fact": 1, "by": 5}],
    "temporary": [{"fact": 3, "until": "2026-07-15"}, {"fact": 6, "until": "2027-08-31"}],
    "topics": [{"topic": "过敏忌口", "facts": [2, 4]}, {"topic": "所在地", "facts": [5]}],
}
LEFT = ["我一口辣都不能吃", "搬来成都一个月了", "我在读大三"]


@pytest.fixture
async def said(model_chat, endpoint):
    """Ann's untidy profile, half a year on. Returns her messages."""
    records = [model_chat.say(ANN, text) for text in SAID]
    endpoint.then(lambda call: list(map(call.change, SAID)))
    await model_chat.dream()
    model_chat.now += 180 * DAY
    endpoint.review = FOUND
    return records


async def reviewed(chat):
    chat.now += 1
    report = await review(chat.group, chat.now)
    assert report.error is None
    return report


def quotes(chat, number):
    return [words.quote for words in edits.explain(chat.group, AS_OPERATOR, number, chat.now)[1]]


async def nights(chat, count):
    async def served(_group, report):
        assert not report.error

    for _ in range(count):
        chat.now += DAY
        await run_night(chat.workspace, lambda: chat.now, served)


async def test_it_merges_settles_ends_and_files_and_is_undone_like_any_run(model_chat, endpoint, said):
    before, ceiling = model_chat.facts(), preview_review(model_chat.group, model_chat.now)
    report = await reviewed(model_chat)
    after = model_chat.facts()
    assert [(f.text, f.topic, f.until) for f in after] == list(
        zip(LEFT, ["过敏忌口", "所在地", ""], ["", "", "2027-08-31"], strict=True)
    )
    assert quotes(model_chat, 2) == ["我一口辣都不能吃", "我不吃辣椒"]
    assert "-- #1 " in report.diff and report.diff == (model_chat.runs()[-1] / "profile.diff").read_text("utf-8")
    (request,), check = endpoint.reviews, endpoint.checks[-1]
    assert all(f"{text}（2026-05-24）" in request.user for text in SAID) and "白鹭" not in request.user
    assert "check_changes" not in json.dumps(request.body) and "review_profiles" not in json.dumps(check.body)
    assert sum(tokens(call.system + call.user) for call in (request, check)) < ceiling.most.input_tokens
    undo(model_chat.group, model_chat.now)
    assert (model_chat.facts(), quotes(model_chat, 2)) == (before, ["我一口辣都不能吃"])
    redo(model_chat.group)
    assert model_chat.facts() == after


async def test_what_was_undone_is_not_ended_again(model_chat, said):
    await reviewed(model_chat)
    undo(model_chat.group, model_chat.now)
    await reviewed(model_chat)
    assert (model_chat.texts(), {fact.until for fact in model_chat.facts()}) == (SAID, {""})


async def test_nothing_ends_without_the_second_opinion(model_chat, endpoint, said):
    endpoint.check = replacing(None, None, None, None)
    assert (await reviewed(model_chat)).refused == 4
    assert (model_chat.texts(), {fact.until for fact in model_chat.facts()}) == (SAID, {""})


@pytest.mark.parametrize(
    ("recalled", "texts"),
    [(1, ["我不吃辣椒", *LEFT[1:]]), (3, LEFT), (4, ["我在杭州做后端", LEFT[0], LEFT[2]])],
)
async def test_a_recall_takes_its_own_words_and_brings_back_what_they_ended(model_chat, said, recalled, texts):
    await reviewed(model_chat)
    model_chat.recall(said[recalled])
    scrub(model_chat.group, model_chat.now)
    assert model_chat.texts() == texts
    assert not files_holding(model_chat.workspace.folder, SAID[recalled])


async def test_an_erasure_leaves_nothing_of_a_review(model_chat, said):
    await reviewed(model_chat)
    erase(model_chat.group, ANN, model_chat.now)
    assert not any(files_holding(model_chat.workspace.folder, words) for words in (*SAID, "所在地", "白鹭"))


async def test_code_keeps_rights_order_and_privacy(model_chat, endpoint):
    model_chat.say(OWNER, "在吗")
    model_chat.store("group", "例会在周一", author=OWNER, kind="决策", by_admin=True)
    model_chat.store("group", "例会在周三", author=BOB, kind="决策")
    model_chat.store(ANN, "住在杭州")
    model_chat.store(ANN, "住在成都")
    add_fact(
        model_chat.group, Person(ANN, False, True), ANN, "住在成都翠湖苑", model_chat.now, private_record(ANN, "7", 1)
    )
    before = model_chat.facts()
    endpoint.review = {
        "repeats": [{"keep": 2, "drop": 1}, {"keep": 4, "drop": 5}, {"keep": 3, "drop": 3}, {"keep": 4, "drop": 2}],
        "outdated": [{"fact": 1, "by": 2}, {"fact": 4, "by": 3}, {"fact": 3, "by": 99}],
        "temporary": [{"fact": 3, "until": "很快"}],
        "topics": [{"topic": "用户B是骗子", "facts": [1, 3]}],
    }
    report = await reviewed(model_chat)
    assert (model_chat.facts(), report.reviewed, endpoint.checks) == (before, 2, [])


async def test_a_fact_that_is_edited_during_the_call_is_left_alone(model_chat, endpoint, said):
    def answer(_call):
        edits.correct(model_chat.group, Person(ANN, False), 1, "在成都做后端", model_chat.now)
        return FOUND

    endpoint.review = answer
    await reviewed(model_chat)
    assert model_chat.texts() == ["在成都做后端", *LEFT]


@pytest.mark.parametrize("failure", [Raw(401, {"error": "no"}), {"changes": []}, {"repeats": ["1和2"]}])
async def test_a_failure_is_on_record_and_changes_nothing(model_chat, endpoint, said, failure):
    endpoint.review = failure
    report = await review(model_chat.group, model_chat.now)
    assert report.error and [packet.status for packet in report.packets] == ["failed"]
    assert model_chat.texts() == SAID
    endpoint.review = FOUND
    await reviewed(model_chat)
    assert model_chat.texts() == LEFT


async def test_the_night_reviews_an_old_profile_once(model_chat, endpoint, said):
    await nights(model_chat, 3)
    model_chat.now += 40 * DAY
    await nights(model_chat, 1)
    assert (model_chat.texts(), len(endpoint.reviews)) == (LEFT, 1)


async def test_the_nights_spend_a_tenth_of_what_dreams_do(model_chat, endpoint):
    model_chat.say(ANN, "哈哈哈")
    for member in range(820_000_001, 820_000_021):
        model_chat.store(str(member), "住在杭州")
    await nights(model_chat, 2)
    assert not endpoint.reviews
    model_chat.now += 70 * DAY
    await nights(model_chat, 2)
    assert len(endpoint.reviews) == 1
    model_chat.group.meter("dream", model_chat.now).reserve(Usage(100_000, 0))
    await nights(model_chat, 2)
    assert 1 < len(endpoint.reviews) <= 5  # The mock counts 2,000 tokens a call.


async def test_the_command_previews_reviews_and_then_has_nothing_to_do(model_chat, endpoint, said, tmp_path):
    def run(*arguments, url=endpoint.url, model="mock"):
        return evidence(
            tmp_path, "review", *arguments, now=model_chat.now, EVIDENCE_LLM_BASE_URL=url, EVIDENCE_LLM_MODEL=model
        )

    assert "Would review 6 fact(s) in 1 profile(s)" in run("--dry-run").stdout
    assert not endpoint.reviews
    assert "-- #3 " in run().stdout
    assert "Nothing to review" in run().stderr
    without = evidence(tmp_path, "review")
    assert without.returncode and "needs a model" in without.stderr


numbers = st.integers(0, 7)
endings = st.builds(
    Ending, st.sampled_from(["merge", "remove", "expire"]), numbers, numbers, st.sampled_from(["", "2030-01-01"])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(endings, max_size=8))
def test_whatever_is_found_makes_no_claim_and_keeps_the_latest_word(model_chat, said, found):
    with model_chat.group.store.rehearsing() as transaction:
        facts = {fact.number: fact for fact in transaction.facts(THE_OPERATOR)}
        ReviewGuards(transaction, facts, model_chat.workspace.today(model_chat.now), model_chat.now, "").apply(
            Findings(found, {})
        )
        left = transaction.facts(THE_OPERATOR)
    assert left and all(fact.text == facts[fact.number].text for fact in left)
    assert max(fact.said_at for fact in left) == said[-1].time
