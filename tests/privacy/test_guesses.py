"""What is held back with a confidence or a forgotten fact, and that all of it can be reversed."""

import json

import pytest
from msgspec import structs

from nonebot_plugin_evidence.answers.recap.contents import talk_in
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal import screening
from nonebot_plugin_evidence.journal.audience import ANYONE, Audience
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.language.confidences import is_confidence
from nonebot_plugin_evidence.memory.facts import GROUP, Change, Evidence, quote_of
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import edits, group_settings, held, undo
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.edits import AS_OPERATOR, Person
from nonebot_plugin_evidence.service.upkeep import erasure

from .. import typing_in
from ..ask.support import ask
from ..console.support import HOME, Operator
from ..support import ANN, BOB, CAT, OWNER

SECOND = "900000002"
ILLNESS = "我查出来乙肝小三阳了"
RULES = "群规如下：\n1. 禁止发广告链接\n2. 每周五提交周报\n3. 晚上十点后不要刷屏"


async def command(chat, user, text, *, alone=True):
    return await typing_in.command(chat, Service(chat.workspace), user, text, alone=alone)


def found(chat, words):
    retrieval = Retrieval(chat.group, chat.now, Audience(member=CAT))
    return " ".join(hit.shown for hit in retrieval.search(words, 2000) if not hit.fact)


def ways_out(chat, words):
    """Whether the model, search and a recap get them."""
    talk = " ".join(record.text for record in talk_in(chat.records(), chat.group.snapshot(ANYONE)))
    return {words in shown for shown in (chat.packet().text, found(chat, words), talk)}


def is_held(chat, record):
    return record.id in chat.group.journal.marks().private


def learn(chat, record, text, subject=None):
    words = Evidence(record=record.id, member=record.user, said_at=record.time, quote=quote_of(record), line=1)
    return chat.store(subject or record.user, text, author=record.user, evidence=(words,)).number


def quotes(chat, number):
    return [words.quote for words in edits.explain(chat.group, AS_OPERATOR, number, chat.now)[1]]


def never(chat, topics):
    group_settings.change(chat.group, group_settings.BY_NAME["never"], topics, chat.now)


def heard_twice(chat, told, order):
    """Capitals are the second account's reports of the Told message and the Reply."""
    start = chat.now
    reports = {
        "t": chat.message(ANN, told, message_id="11", time=start),
        "T": chat.message(ANN, told, message_id="21", time=start, bot=SECOND),
        "r": chat.message(BOB, "我也是每月八千块", message_id="12", reply_to="11", time=start + 900),
        "R": chat.message(BOB, "我也是每月八千块", message_id="22", reply_to="21", time=start + 900, bot=SECOND),
    }
    for batch in order.split():
        chat.group.record([reports[report] for report in batch])


ORDERS = ["t T R r", "t R T r", "R t T", "R r T t", "t R r", "tTRr", "t r"]


@pytest.mark.parametrize("order", ORDERS)
def test_a_reply_to_a_confidence_is_held_whichever_account_hears_what_first(chat, order):
    heard_twice(chat, ILLNESS, order)
    assert ways_out(chat, "八千") == {False}


@pytest.mark.parametrize("order", ORDERS)
def test_a_reply_on_a_never_topic_is_kept_back_until_the_setting_is_cleared(chat, order):
    never(chat, "工资")
    heard_twice(chat, "你们工资都多少", order)
    assert ways_out(chat, "八千") == {False}
    never(chat, "")
    assert ways_out(chat, "八千") == {True}


def test_a_reply_on_a_never_topic_is_known_days_later_and_through_another_reply(chat):
    never(chat, "工资")
    asked = chat.say(ANN, "你们工资都多少")
    between = chat.say(CAT, "你先说说看", reply_to=asked.message_id, time=chat.now + 86_400)
    reply = chat.say(BOB, "我每月八千块", reply_to=between.message_id, time=chat.now + 3 * 86_400)
    assert not list(talk_in([reply], chat.group.snapshot(ANYONE))) and not found(chat, "八千")


def test_another_accounts_message_with_the_same_id_is_not_the_confidence(chat):
    chat.say(ANN, ILLNESS, message_id="7")
    chat.say(CAT, "谁去拿快递", message_id="7", bot=SECOND)
    assert not is_held(chat, chat.say(BOB, "我去拿吧", message_id="8", reply_to="7", bot=SECOND))


@pytest.mark.parametrize("typed", ["/memory add 我确诊了抑郁症，在吃药", "/ask 我确诊了抑郁症，该找谁请假"])
def test_a_reply_to_a_confiding_command_is_held(chat, typed):
    refused = chat.say(ANN, typed, command=True)
    chat.say(BOB, "舍曲林要按时吃", reply_to=refused.message_id)
    assert ways_out(chat, "舍曲林") == {False}
    assert not is_held(chat, refused), "a reminder that rests on a command must not be cancelled"


@pytest.mark.parametrize(
    ("told", "later", "is_repeat"),
    [
        (ILLNESS, "小三阳不用太担心，定期复查肝功能就行", True),
        (ILLNESS, "乙肝要忌酒，别熬夜", True),
        (ILLNESS, "成绩查出来了吗", False),
        (ILLNESS, "明天下午三点开组会", False),
        ("我确诊了抑郁症，周五的组会请假", "抑郁这事别硬扛", True),
        ("我确诊了抑郁症，周五的组会请假", "周五的组会改到三点", False),
        ("我今天去医院查出来糖尿病", "糖尿病要少吃主食", True),
        ("我今天去医院查出来糖尿病", "今天医院门口堵车了", False),
        ("我欠了二十万网贷还不上了", "网贷先还利息高的", True),
        ("我欠了二十万网贷还不上了", "服务器连不上了", False),
        ("I was diagnosed with diabetes last week", "with diabetes you should walk daily", True),
        ("I was diagnosed with diabetes last week", "the build was broken last week", False),
    ],
)
def test_advice_that_repeats_a_confidence_is_held_and_other_talk_is_not(chat, told, later, is_repeat):
    assert is_held(chat, chat.say(ANN, told))
    assert is_held(chat, chat.say(BOB, later, time=chat.now + 15)) == is_repeat


@pytest.mark.parametrize(
    ("user", "before", "is_covered"),
    [
        (OWNER, "期末考试1月8日9点在301", False),
        (OWNER, "下周三停课一次", False),
        (ANN, "我把复习资料传到群文件了", False),
        (ANN, "这是去年的真题和答案", False),
        (ANN, "周五前把作业交给我", False),
        (ANN, "我下个月要跳槽去杭州", True),
        (OWNER, "我爸妈在闹离婚", True),
        (OWNER, "下个月准备辞职了", True),
        (ANN, "期末考试挂了三科", True),
    ],
)
def test_a_bare_request_covers_personal_lines_and_no_notice_or_upload(chat, user, before, is_covered):
    upload = chat.say(user, "[文件]", kind="file", file=Upload("第三章.docx"))
    said = chat.say(user, before, time=chat.now + 10)
    chat.say(user, "别外传", time=chat.now + 10)
    assert (is_held(chat, said), is_held(chat, upload)) == (is_covered, False)


def test_forgetting_a_task_accepted_with_one_word_hides_only_that_until_undo(chat):
    other, answer = chat.say(ANN, "这家火锅很好吃"), chat.say(ANN, "好")
    again, ann = chat.say(ANN, "好"), Person(ANN, False)
    number = learn(chat, answer, "周五前订好会议室")
    edits.forget(chat.group, ann, number, chat.now)
    assert [is_held(chat, record) for record in (other, answer, again)] == [False, True, False]
    undo.undo_facts(chat.group, ann, [number], chat.now)
    assert not is_held(chat, answer) and quotes(chat, number) == ["好"]


def test_undo_and_redo_of_a_forget_reach_search_and_repeats(chat):
    chat.say(ANN, "再说一遍，我住在翠苑小区")
    number, ann = learn(chat, chat.say(ANN, "我住在翠苑小区"), "住在翠苑小区"), Person(ANN, False)
    edits.forget(chat.group, ann, number, chat.now)
    for _ in range(2):
        assert ways_out(chat, "翠苑") == {False}
        undo.undo_facts(chat.group, ann, [number], chat.now)
        assert "再说一遍" in found(chat, "翠苑") and quotes(chat, number) == ["我住在翠苑小区"]
        undo.redo_facts(chat.group, ann, [number], chat.now)


@pytest.mark.parametrize("medium", ["announcement", ""])
def test_forgetting_one_of_three_rules_changes_only_that_rule(chat, medium):
    said, owner = chat.say(OWNER, RULES, medium=medium), Person(OWNER, True)
    numbers = [learn(chat, said, rule, GROUP) for rule in ("禁止发广告链接", "每周五提交周报", "晚上十点后不要刷屏")]
    whole = quotes(chat, numbers[0])
    edits.forget(chat.group, owner, numbers[1], chat.now)
    for shown in (quotes(chat, numbers[0])[0], quotes(chat, numbers[2])[0], found(chat, "广告")):
        assert "广告" in shown and "刷屏" in shown and "周报" not in shown
    assert not found(chat, "周报")
    edits.forget(chat.group, owner, numbers[2], chat.now)
    undo.undo_facts(chat.group, owner, [numbers[1]], chat.now)
    assert "周报" in found(chat, "广告") and "刷屏" not in found(chat, "广告")
    undo.undo_facts(chat.group, owner, [numbers[2]], chat.now)
    assert [quotes(chat, number) for number in numbers] == [whole] * 3


async def test_a_question_is_answered_from_the_rest_of_a_partly_forgotten_message(model_chat, endpoint):
    chat, said = model_chat, model_chat.say(OWNER, RULES)
    numbers = [learn(chat, said, rule, GROUP) for rule in ("禁止发广告链接", "每周五提交周报")]
    edits.forget(chat.group, Person(OWNER, True), numbers[1], chat.now)
    endpoint.then({"text": "十点后不要刷屏", "refs": ["1"]})
    await ask(chat, "几点后不要刷屏")
    sent = "".join(call.user for call in endpoint.calls)
    assert "晚上十点" in sent and "周报" not in sent


def test_a_forgotten_word_leaves_the_clause_that_another_fact_needs(chat):
    said = chat.say(ANN, "我对花生和海鲜过敏")
    first, second = learn(chat, said, "对花生过敏"), learn(chat, said, "对海鲜过敏")
    edits.forget(chat.group, Person(ANN, False), first, chat.now)
    assert quotes(chat, second) == ["我…和海鲜过敏"]


async def test_a_member_lists_and_releases_only_in_private(chat):
    told = chat.say(ANN, ILLNESS)
    chat.say(BOB, "乙肝要忌酒，别熬夜", time=chat.now + 15)
    assert not is_held(chat, chat.say(OWNER, "乙肝疫苗要打三针", time=chat.now + 600))
    chat.say(CAT, "多注意休息呀", reply_to=told.message_id)
    other = chat.say(ANN, "我有糖尿病", time=chat.now + 3600)
    for typed in ("/memory held", "/记忆 公开 1"):
        answer = await command(chat, ANN, typed, alone=False)
        assert "私聊" in answer and "乙肝" not in answer
    listed = await command(chat, ANN, "/记忆 私密")
    assert "乙肝" in listed and "忌酒" not in listed
    assert "别人的私事" in await command(chat, BOB, "/memory release 1")
    assert ways_out(chat, "小三阳") == {False}
    assert "2 条" in await command(chat, ANN, "/memory release 1")
    assert ways_out(chat, "小三阳") == ways_out(chat, "忌酒") == {True} and is_held(chat, other)
    assert "\n2. " in await command(chat, ANN, "/memory held")
    with pytest.raises(InputError):
        held.held_messages(chat.group, Person(ANN, True))


def screen_again(chat):
    with chat.group.journal.locked() as state:
        chat.group.journal.save_state(structs.replace(state, screening=0))
    screening.screen_stored(chat.group.journal)


def test_a_release_restores_facts_and_outlasts_screening_but_frees_nothing_held_for_another_reason(chat):
    said = chat.say(ANN, "我下个月要跳槽去杭州")
    number = learn(chat, said, "下个月跳槽去杭州")
    chat.say(ANN, "别外传", time=chat.now + 10)
    confiding = chat.say(BOB, "我有糖尿病", reply_to=said.message_id)
    assert not chat.texts()
    held.release(chat.group, said.id, chat.now)
    screen_again(chat)
    assert chat.texts() == ["下个月跳槽去杭州"] and quotes(chat, number) == [said.text]
    assert is_held(chat, confiding) and not is_held(chat, said)


async def test_the_next_run_reads_a_released_message_once(chat):
    said = chat.say(ANN, "我对花生过敏")
    chat.say(ANN, "别外传", time=chat.now + 10)
    await chat.dream()
    assert not chat.texts()
    held.release(chat.group, said.id, chat.now)
    await chat.dream()
    assert chat.texts() == ["我对花生过敏"]
    assert not (await chat.dream()).packets


def test_the_operator_releases_in_the_console(chat):
    said = chat.say(ANN, ILLNESS)
    with Operator(chat) as operator:
        operator.log_in()
        assert "乙肝" in operator.read(f"{HOME}/held")
        operator.press(f"{HOME}/held", "/release")
        assert "没有私密消息" in operator.read(f"{HOME}/held") and not is_held(chat, said)


def test_screening_again_keeps_what_a_recalled_message_held(chat):
    line = chat.say(ANN, "我爸妈在闹离婚")
    request = chat.say(ANN, "别外传", time=chat.now + 10)
    chat.recall(request)
    erasure.scrub(chat.group, chat.now)
    screen_again(chat)
    assert is_held(chat, line)


def test_what_the_last_release_hid_is_checked_again(chat, open_workspace, monkeypatch):
    journal = chat.group.journal
    with monkeypatch.context() as earlier:
        earlier.setattr(screening, "is_confidence", lambda _text: False)
        notice = chat.say(OWNER, "期末考试1月8日9点在301")
        request = chat.say(OWNER, "别外传", time=chat.now + 10)
        told = chat.say(ANN, ILLNESS, time=chat.now + 900)
        advice = chat.say(BOB, "乙肝要忌酒，别熬夜", time=chat.now + 15)
        lunch, answer, home = (chat.say(CAT, text) for text in ("这家火锅很好吃", "好", "我住在翠苑小区"))
    exam, task, address = (
        learn(chat, notice, notice.text, GROUP),
        learn(chat, answer, "订会议室"),
        learn(chat, home, home.text),
    )
    old = [Mark("secrecy", request.time, user=OWNER)]
    old += [Mark("confidence", r.time, r.id, message_id=r.message_id) for r in (notice, request, told)]
    old += [Mark("forget", chat.now, r.id) for r in (lunch, answer, home)]
    with chat.group.bookkeeping.writing() as transaction:
        for number, revoked in ((task, ""), (address, "retract")):
            stated = {
                "subject": CAT,
                "kind": "背景",
                "text": "",
                "author": CAT,
                "source": "person",
                "said_at": chat.now,
            }
            transaction.write(Change(**stated, op="forget", fact=number, made_at=chat.now, revoked=revoked))
        for change in transaction.changes("fact", [exam, address]):
            transaction.set_quote(change, notice.id if change.fact == exam else home.id, "")
        transaction.revoke(transaction.changes("fact", [exam]), "confidence", chat.now)
    journal.add_marks(old)
    state = json.loads((journal.folder / "state.json").read_bytes())
    del state["screening"]
    (journal.folder / "state.json").write_text(json.dumps(state | {"is_screened": True}))

    chat.group = open_workspace().group(chat.group.id)
    assert (quotes(chat, exam), quotes(chat, address)) == ([notice.text], [home.text])
    hidden = [r for r in (notice, request, told, advice, lunch, answer, home) if is_held(chat, r)]
    assert hidden == [request, told, advice, answer] and not chat.group.journal.state().pause


async def test_advice_that_reads_like_a_confidence_is_not_its_speakers_to_release(chat):
    chat.say(ANN, "我网贷欠了八万多还不上了")
    advice = chat.say(BOB, "网贷欠了八万还不上，得先跟家里坦白", time=chat.now + 20)
    assert is_confidence(advice.text)
    assert "别人的私事" in await command(chat, BOB, "/memory release 1")
    assert ways_out(chat, "跟家里坦白") == {False}
