from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.errors import CeilingError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.marks import EVERYONE
from nonebot_plugin_evidence.language.costs import Usage
from nonebot_plugin_evidence.memory import tables
from nonebot_plugin_evidence.memory.facts import Change, Evidence
from nonebot_plugin_evidence.memory.runs import Details, PacketRun
from nonebot_plugin_evidence.service.undo import undo
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..llm.talk import LIKING, remember, with_liking
from ..support import ANN, BOB, GROUP, Chat

OTHER = "700000002"


def change(text, **fields):
    stated = {"op": "add", "subject": ANN, "author": ANN, "kind": "背景", "source": "model", "said_at": 2**33}
    return Change(**{**stated, **fields}, text=text, made_at=1)


def rows_of(workspace, group):
    with workspace.database.reading() as connection:
        selects = (sa.select(table).filter_by(group_id=group) for table in tables.metadata.sorted_tables)
        return sorted(str(row) for select in selects for row in connection.execute(select))


def together(count, work):
    barrier = Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: (barrier.wait(), work(number))[1], range(count)))


def test_text_comes_back_as_it_went_in(open_shared):
    store, text = open_shared().group(GROUP).store, "𠮷野家 🍜 100% ' \" \\ %s :name ; -- "
    quotes = tuple(Evidence(record=record, member=ANN, said_at=n, quote=text) for n, record in enumerate("aA"))
    run = PacketRun(name="a", run="a", origin="cli", started_at=1, seconds=0.1, details=Details(rows=[[text]] * 5000))
    with store.writing() as transaction:
        transaction.write(change(text, evidence=quotes))
        transaction.write(change("a\0b"))
        for _ in range(2):
            transaction.save_packet(run)
    with store.reading() as reader:
        assert [(fact.text, fact.said_at) for fact in reader.facts(THE_OPERATOR)] == [(text, 2**33), ("ab", 2**33)]
        assert reader.citing("record", ["A"])[0].evidence == quotes
        assert reader.packets() == [run]
        assert reader.fact(THE_OPERATOR, 10**30) is None
        assert len(reader.changes("id", range(2000))) == 2


def test_a_transaction_that_fails_leaves_nothing(open_shared):
    workspace = open_shared()
    with pytest.raises(ZeroDivisionError), workspace.group(GROUP).store.writing() as transaction:
        transaction.write(change("半截"))
        transaction.set_run_status(last_attempt=1 / 0)
    assert rows_of(workspace, GROUP) == []


def test_writers_that_meet_on_a_new_group_number_their_facts_apart(open_shared):
    workspace = open_shared()

    def write(group, number):
        with workspace.group(group).store.writing() as transaction:
            return transaction.write(change(str(number))).number

    for group in "12345":
        assert sorted(together(6, partial(write, group))) == [1, 2, 3, 4, 5, 6]


def test_calls_in_flight_together_cannot_pass_the_ceiling(open_shared):
    workspace = open_shared(daily_tokens=3500)

    def reserve(number):
        try:
            workspace.group(str(number)).meter("dream", 0).reserve(Usage(600, 400))
        except CeilingError:
            return False
        return True

    assert sum(together(8, reserve)) == 3


async def test_a_dream_an_update_a_recall_and_an_undo(open_shared, model_settings, endpoint):
    chat, later = with_liking(Chat(open_shared(**model_settings))), "我现在改喝黑咖啡了，不喝乌龙茶"
    endpoint.then(remember, lambda call: [call.change(later, "改喝黑咖啡", op="update", fact=1, kind="偏好")])
    assert LIKING[1:] in (await chat.dream()).diff
    assert not (await chat.dream()).packets
    said = chat.say(ANN, later)
    await chat.dream()
    assert chat.texts() == ["改喝黑咖啡"]
    chat.recall(said)
    assert chat.texts() == [LIKING[1:]]
    undo(chat.group, chat.now, chat.runs()[0].name)
    assert chat.texts() == []


@pytest.mark.parametrize("whom", [ANN, EVERYONE])
async def test_an_erasure_leaves_no_row_with_the_words_and_spares_the_others(
    open_shared, model_settings, endpoint, whom
):
    workspace, chore = open_shared(**model_settings), "我下周一去把护照换了"
    endpoint.otherwise = lambda call: {"changes": [*remember(call), call.change("把护照换了")], "note": LIKING}
    for chat in (Chat(workspace, OTHER), Chat(workspace)):
        with_liking(chat).say(BOB, chore)
        assert len((await chat.dream()).changes) == 2
    others = rows_of(workspace, OTHER)
    erase(chat.group, whom, chat.now)
    assert "乌龙茶" not in str(rows_of(workspace, GROUP))
    assert chat.texts() == (["把护照换了"] if whom == ANN else [])
    assert rows_of(workspace, OTHER) == others
