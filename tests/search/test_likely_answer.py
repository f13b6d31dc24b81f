"""Without a model, a question is shown the turn that answers it, and little else."""

import pytest

from nonebot_plugin_evidence.fronts.chat.listings import result_lines
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.search.retrieval import Retrieval

from ..support import ANN, BOB, CAT, OWNER


@pytest.mark.parametrize(
    ("question", "notice", "remark", "after"),
    [
        ("作业什么时候交", "概率论第五章习题本周五下午5点前交到学习通", "又是作业啊啊啊", "我饿了"),
        ("作业啥时候交啊", "线代第三章练习周三晚上10点前传到雨课堂", "作业好多啊", "明早6点50东门集合去体检"),
        ("团建在哪", "周六去南湖公园烧烤", "终于团建了", "谁去食堂"),
        ("班费多少", "每人给思雨转五十", "又要收班费", "困死了"),
    ],
)
def test_a_remark_brings_the_notice_that_it_is_about(chat, question, notice, remark, after):
    for user, text in ((CAT, "早啊各位"), (OWNER, notice), (ANN, "收到"), (BOB, remark), (CAT, after)):
        chat.say(user, text)
    retrieval = Retrieval(chat.group, chat.now, Audience(member=ANN).searching())
    _, *lines = result_lines(retrieval, retrieval.briefly(question))
    assert [line.partition("：")[2] for line in lines] == [notice, remark]
