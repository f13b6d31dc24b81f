"""Changes made in the console: once each, reversible, and truthfully reported."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from nonebot_plugin_evidence.dream.attempts import run_lock
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.service.undo import undo

from ..support import ANN, BOB, CAT, GROUP, NAMES, OWNER, evidence
from .support import ALLERGY, HOME, TODO, Operator, words_of


def history(chat):
    with chat.group.store.reading() as reader:
        return [(change.op, change.revoked) for change in reader.changes("fact", range(1, 10))]


def fact(chat, number):
    with chat.group.store.reading() as reader:
        return reader.fact(THE_OPERATOR, number)


@pytest.mark.parametrize(
    ("page", "action", "fields", "added"),
    [
        ("/facts/1", "/correct", {"text": "对芒果过敏"}, 1),
        ("/facts/1", "/remove", {}, 1),
        ("/facts/1", "/undo", {}, 0),
        ("/facts/2", "/finish", {}, 1),
        ("/facts/2", "/due", {"day": "2027-01-15"}, 1),
        (f"/profiles/{BOB}", BOB, {"kind": "偏好", "text": "不吃香菜"}, 1),
        ("/runs/RUN", "/undo", {}, 0),
    ],
)
def test_a_form_sent_many_times_at_once_is_one_success(chat, said, operator, page, action, fields, added):
    address, data = operator.form(HOME + page.replace("RUN", chat.runs()[0].name), action, **fields)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: operator.post(address, data=data), range(4)))
    assert not any("notice bad" in answer.text for answer in answers)
    assert "notice good" in operator.post(address, data=data).text
    assert len(history(chat)) == 3 + added


def test_erasing_and_logging_out_twice_succeed(said, operator):
    _, data = operator.form(f"{HOME}/erase?member={BOB}", "/logout")
    for _ in range(2):
        assert "已清除" in operator.post(f"{HOME}/erase?member={BOB}", data=data | {"confirm": BOB}).text
    for _ in range(2):
        assert operator.post("/evidence/logout", data=data).url.path == "/evidence/login"


def test_the_same_form_is_a_new_change_with_other_words_or_after_another(chat, said, operator):
    address, data = operator.form(f"{HOME}/facts/1", "/correct")
    for text in ("对芒果过敏", "对海鲜过敏", "对芒果过敏"):
        operator.post(address, data=data | {"text": text})
        assert fact(chat, 1).text == text


def test_a_refused_form_can_be_sent_again(chat, said, operator):
    address, data = operator.form(f"{HOME}/runs/{chat.runs()[0].name}", "/undo")
    with run_lock(chat.group):
        assert "正在整理" in operator.post(address, data=data).text
    assert "已撤销这次整理" in operator.post(address, data=data).text
    operator.press(f"{HOME}/runs/{chat.runs()[0].name}", "/redo")
    assert len(chat.facts()) == 3


async def confirmed_later(chat, endpoint):
    chat.say(BOB, ALLERGY)
    chat.say(ANN, "我住在杭州")
    endpoint.then(lambda call: [call.change(ALLERGY), call.change("我住在杭州")])
    first = (await chat.dream()).packets[0].name
    chat.say(BOB, "再说一遍，我对花生过敏")
    endpoint.then(lambda call: [call.change("再说一遍", ALLERGY, op="confirm", fact=1, quote=ALLERGY)])
    assert (await chat.dream()).changes
    return first


async def test_undo_names_what_stays_and_then_shows_what_stands_now(model_chat, endpoint):
    page = f"{HOME}/runs/{await confirmed_later(model_chat, endpoint)}"
    with Operator(model_chat) as operator:
        operator.log_in()
        assert re.search(f"会去掉： #2 我住在杭州.*撤销之后还留着： #1 {ALLERGY}", operator.read(page))
        assert f"{ALLERGY} 还留着" in words_of(operator.press(page, "/undo"))
        assert model_chat.texts() == [ALLERGY]
        operator.press(f"{HOME}/facts/1", "/correct", text="对芒果过敏")
        assert f"{ALLERGY} 现在是：对芒果过敏" in operator.read(page) and "还留着" not in operator.read(page)


def test_a_redo_brings_back_what_its_preview_named_once(chat, said, operator):
    page, (_, todo, preference) = f"{HOME}/runs/{chat.runs()[0].name}", chat.texts()
    operator.press(f"{HOME}/facts/1", "/undo")
    operator.press(page, "/undo")
    chat.store(OWNER, preference + "。", kind="偏好")
    preview = re.search("恢复这次整理(.*)确认恢复", operator.read(page))[1]
    assert re.findall(r"会恢复成|不会重复|#\d", preview) == ["会恢复成", "#2", "不会重复", "#4"]
    operator.press(page, "/redo")
    assert chat.texts() == [todo, preference + "。"]
    assert "就是 #4" in words_of(operator.press(f"{HOME}/facts/3", "/redo"))


def test_a_to_do_that_was_typed_again_does_not_return_beside_itself(chat, said, operator):
    page = f"{HOME}/runs/{chat.runs()[0].name}"
    operator.press(page, "/undo")
    operator.submit(f"{HOME}/profiles/{said[1].user}", kind="待办", text=said[1].text)
    operator.press(page, "/redo")
    assert [fact.number for fact in chat.facts()] == [1, 3, 4]


async def test_the_command_line_names_what_stays(model_chat, endpoint, tmp_path):
    first = await confirmed_later(model_chat, endpoint)
    for options, left in ((["--dry-run"], 2), ([], 1)):
        printed = evidence(tmp_path, "undo", "--group", GROUP, first, *options).stdout
        assert (re.findall(r"Fact (\d+) stays", printed), len(model_chat.facts())) == (["1"], left)


async def test_undoing_the_confirmation_first_leaves_nothing_standing(model_chat, endpoint):
    await confirmed_later(model_chat, endpoint)
    assert [undo(model_chat.group, model_chat.now).staying for _ in range(2)] == [[], []]


def test_one_change_is_undone_and_redone_but_not_from_a_stale_page(chat, said, operator):
    page = f"{HOME}/facts/1"
    stale, data = operator.form(page, "/undo")
    operator.press(page, "/correct", text="对芒果过敏")
    assert "刚刚又变过" in operator.post(stale, data=data).text
    operator.press(page, "/undo")
    assert fact(chat, 1).text == ALLERGY
    operator.press(page, "/redo")
    assert fact(chat, 1).text == "对芒果过敏"


def test_a_to_do_gets_a_date_loses_it_and_is_reopened(chat, said, operator):
    page = f"{HOME}/facts/2"
    assert "2027-01-15 18:30 到期" in words_of(operator.press(page, "/due", day="2027-01-15", time="18:30"))
    for wrong in ({"day": "2027-02-30"}, {"time": "18:30"}, {"day": "0027-01-15"}, {"day": "2027-01-15", "time": "25"}):
        assert "notice bad" in operator.press(page, "/due", **wrong).text
    assert (fact(chat, 2).due, fact(chat, 2).due_time) == ("2027-01-15", "18:30")
    assert fact(chat, 2).text == "2027-01-15 我去续证书"
    operator.press(page, "/due")
    assert (fact(chat, 2).due, fact(chat, 2).due_time) == ("", "")
    operator.press(page, "/finish")
    operator.press(page, "/reopen")
    assert (fact(chat, 2).state, fact(chat, 2).text) == ("current", "我去续证书")


@pytest.mark.parametrize("days", [2, 40])
def test_an_overdue_task_for_everyone_is_open_also_when_reopened(chat, operator, days):
    chat.say(ANN, "早")
    chat.store("group", "大家交学期计划", kind="待办", due="2026-05-25", author=OWNER)
    chat.now += 2 * 86_400
    operator.log_in()
    assert "2026-05-25 已逾期" in operator.read(f"{HOME}/todos")
    operator.press(f"{HOME}/facts/1", "/finish")
    chat.now += (days - 2) * 86_400
    operator.log_in()
    operator.press(f"{HOME}/facts/1", "/reopen")
    assert "2026-05-25 已逾期" in operator.read(f"{HOME}/todos")
    assert "学期计划" not in operator.read(f"{HOME}/todos?ended=1")


async def test_a_to_do_that_a_run_closed_reads_as_itself(model_chat, endpoint):
    model_chat.say(ANN, TODO)
    endpoint.then(lambda call: [call.change(TODO, "续证书", kind="待办")])
    await model_chat.dream()
    model_chat.say(ANN, "证书我续好了")
    endpoint.then(lambda call: [call.change("证书我续好了", op="close", fact=1, kind="待办")])
    report = await model_chat.dream()
    with Operator(model_chat) as operator:
        operator.log_in()
        assert re.search(r"写入的改动 1 \S+ #1 续证书", operator.read(f"{HOME}/runs/{report.packets[0].name}"))


@pytest.mark.parametrize("letter", ["长", "-", "7"])
def test_the_box_the_error_and_the_store_have_one_limit(chat, said, operator, letter):
    page = f"{HOME}/profiles/{BOB}"
    limit = int(re.search(r'maxlength="(\d+)"', operator.get(page).text)[1])
    refused = operator.press(page, BOB, kind="错误", text=letter * (limit + 1))
    assert f"请写在 {limit} 字以内" in refused.text
    assert "<option selected>错误" in refused.text
    operator.press(page, BOB, kind="错误", text=letter * limit)
    assert chat.texts()[-1] == letter * limit


async def test_a_refusal_names_its_fact_quote_and_member_and_can_be_accepted(model_chat, endpoint):
    model_chat.say(BOB, "我住在杭州")
    endpoint.then(lambda call: [call.change("我住在杭州")])
    await model_chat.dream()
    model_chat.say(BOB, "我现在不住杭州了，搬到成都了")
    endpoint.then(lambda call: [call.change("搬到成都了", "住在成都", op="update", fact=1, quote="没说过的一句话")])
    page = f"{HOME}/runs/{(await model_chat.dream()).packets[0].name}"
    with Operator(model_chat) as operator:
        operator.log_in()
        quotes = f"模型引的话：“没说过的一句话” 实际说的是：我现在不住杭州了，搬到成都了{NAMES[BOB]}"
        assert f"#1 我住在杭州想记成：住在成都{quotes}" in operator.read(page)
        assert "已采纳 #1" in words_of(operator.press(page, "/accept"))
    assert model_chat.texts() == ["住在成都"]


def test_members_are_found_by_any_name_that_they_have_had(chat, operator):
    chat.say(ANN, "早", card="一班李雷", nickname="Ｓｕｎｎｙ Day")
    chat.say(ANN, "早啊", card="二班小雷")
    chat.say(BOB, "早上好")
    for query in ("一班", "sunnyday", "@二班", ANN):
        found = operator.read(f"{HOME}/profiles?q={query}")
        assert "二班小雷" in found
        assert BOB not in found


@pytest.mark.parametrize("card", ["\u3164", "\u200b\u200d", "\u2800 \ufe0f", "\u0301\u0301"])
def test_an_invisible_name_gives_way(chat, card):
    chat.say(ANN, "早", card=card, nickname="小雷")
    chat.say(CAT, "早啊", card=card)
    assert [chat.group.journal.roster().name_of(user) for user in (ANN, CAT)] == ["小雷", CAT]
