import pytest

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.answers.recap.contents import compose
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory import facts
from nonebot_plugin_evidence.memory.copying import copy_rows
from nonebot_plugin_evidence.memory.database import Database
from nonebot_plugin_evidence.memory.store import Store
from nonebot_plugin_evidence.memory.ticks import ticked_by
from nonebot_plugin_evidence.outbox import addressed
from nonebot_plugin_evidence.service import agenda, edits
from nonebot_plugin_evidence.service.undo import redo, undo

from ..console.support import HOME, Operator
from ..posting import rows
from ..support import ANN, BOB, CAT, GROUP, OWNER, add_fact


@pytest.fixture
def group(chat):
    """白鹭 has handed in the report, and the day for the form has passed."""
    chat.say(ANN, "早")
    for task in ("待办 2026-05-25 交实验报告", "待办 2026-05-20 交体测表"):
        add_fact(chat.group, edits.Person(OWNER, True), facts.GROUP, task, chat.now)
    agenda.finish(chat.group, edits.Person(ANN, False), 1, chat.now)
    return chat.group


@pytest.mark.parametrize(("member", "expected"), [(ANN, []), (BOB, [1])])
def test_what_is_ticked_or_past_leaves_lists_recaps_and_answers(chat, group, member, expected):
    assert [fact.number for fact in agenda.listed(group, Audience(member=member), chat.now)] == expected
    assert [
        fact.number for fact in compose(group, Audience(member=member), Window(chat.now - 600, chat.now)).tasks
    ] == expected
    hits = context_block(group, Audience(member=member), "我有什么待办", 600, chat.now)[2]
    assert [hit.fact for hit in hits if hit.fact] == expected


def test_a_crowd_is_not_mentioned_and_a_mention_that_never_went_out_can_be_asked_for_again(chat, group):
    with pytest.raises(InputError, match="Too many"):
        addressed.queue_nudge(group, 1, list(map(str, range(101))), "", chat.now)
    addressed.queue_nudge(group, 1, [BOB], "", chat.now)
    addressed.queue_nudge(group, 1, [CAT], "", chat.now + 600)
    assert [post.mentions for post in rows(group)] == [CAT]


def test_a_question_about_a_ticked_task_still_finds_it(chat, group):
    assert "本人已完成" in context_block(group, Audience(member=ANN), "实验报告什么时候交", 600, chat.now)[0]


def test_the_console_lists_the_same_and_says_who_ticked(chat, group):
    with Operator(chat) as operator:
        operator.log_in()
        page = operator.read(f"{HOME}/todos")
        assert "1 人已完成" in page and "白鹭" in page and "体测表" in page and "已逾期" in page


def test_ticks_go_along_to_another_database(group, tmp_path):
    other = Database(None, tmp_path)
    copy_rows(group.workspace.database, other)
    assert ticked_by(Store(other, GROUP), ANN, group.facts(THE_OPERATOR)) == {1}
    other.close()


async def test_without_a_model_a_member_who_names_the_task_ticks_it(chat, group):
    chat.say(BOB, "我的实验报告已经交了")
    chat.say(CAT, "搞定了")
    await chat.dream()
    assert agenda.progress(group, edits.AS_OPERATOR, 1, chat.now)[1] == [ANN, BOB]


async def test_a_run_that_only_ticks_is_undone_and_redone_like_any_other(chat, group):
    chat.say(CAT, "我不吃香菜")
    await chat.dream()
    chat.say(BOB, "我的实验报告已经交了")
    await chat.dream()
    assert undo(group, chat.now).changes == 1
    assert not ticked_by(group.store, BOB, group.facts(THE_OPERATOR)) and "我不吃香菜" in chat.texts()
    undo(group, chat.now)
    assert redo(group).changes == 1 and "我不吃香菜" in chat.texts()
    assert not ticked_by(group.store, BOB, group.facts(THE_OPERATOR))
    assert redo(group).changes == 1 and ticked_by(group.store, BOB, group.facts(THE_OPERATOR)) == {1}
