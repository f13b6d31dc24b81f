"""The FAQ answers unasked. The mock always says yes, so every silence here is the code's."""

import asyncio
import json
import time

import pytest

from nonebot_plugin_evidence.answers.unanswered import WAIT_SECONDS
from nonebot_plugin_evidence.memory.facts import GROUP
from nonebot_plugin_evidence.outbox import posts
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import take
from nonebot_plugin_evidence.service import group_settings
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.service.volunteer import Volunteer

from ..loopback import LOAD_PLUGIN, running_bot
from ..posting import rows
from ..room import NEVER, Pause, entered
from ..support import ANN, BOB, BOT, CAT, OWNER
from ..typing_in import command

FIX = "启动时端口被占用 → 命令后面加 --port 8081"
QUESTION = "一启动就说端口被占用了，咋办"
YES = {"text": "同一个问题 http://example.invalid", "refs": ["1"]}


class Support:
    def __init__(self, chat):
        self.chat, self.service = chat, Service(chat.workspace)
        self._volunteer = Volunteer(self.service)
        chat.say(BOB, "大家好")
        chat.store(GROUP, FIX, kind="错误", author=BOB)
        self.set("answers", "on")
        chat.now += 600

    def set(self, name, value):
        group_settings.change(self.chat.group, group_settings.BY_NAME[name], value, self.chat.now)

    def say(self, user, text, **fields):
        record = self.chat.say(user, text, time=self.chat.now + 5, **fields)
        self._volunteer.stored(self.chat.group, [record])
        return record

    async def posted(self, seconds=WAIT_SECONDS):
        """What goes out after so long."""
        group, sent = self.chat.group, []
        self.chat.now += seconds
        await self._volunteer.look(group)
        for post in (post for post in rows(group) if post.is_open):
            if ready := take(group, post, BOT, Occasion(self.chat.now)):
                posts.settle(group, ready[0], "sent", self.chat.now, ready[1])
                sent.append(ready[2])
        return sent


@pytest.fixture
async def support(model_chat, endpoint):
    endpoint.otherwise = YES
    made = Support(model_chat)
    yield made
    await made.service.stop()


async def test_a_question_that_is_left_alone_gets_the_fix_in_its_own_words_and_its_source(support, endpoint):
    asked = support.say(ANN, f"{QUESTION}，我电话13800138000")
    support.say(CAT, "中午谁去食堂")
    assert not await support.posted(60) and not endpoint.calls
    (post,) = await support.posted(60)
    assert FIX in post.text and "山雀" in post.text and "/记忆 来源 1" in post.text and "example" not in post.text
    (call,) = endpoint.calls
    assert post.reply_to == asked.message_id and "食堂" in call.user and "13800138000" not in call.user
    assert not await support.posted() and len(endpoint.calls) == 1


async def test_ordinary_chat_and_questions_for_someone_else_cost_no_call(support, endpoint):
    for words in ("今晚吃什么？", "端口被占用那个问题我搞明白了", "@山雀 端口被占用了咋办", f"⟦@{BOB}⟧ {QUESTION}"):
        support.say(ANN, words)
        assert not await support.posted(300)
    for fields in ({"origin": "backfill"}, {"to_me": True}, {"reply_to": "1"}, {"kind": "self"}):
        support.say(CAT, QUESTION, **fields)
        assert not await support.posted(300)
    assert not endpoint.calls


ENDINGS = {
    "a quoted reply": lambda support, asked: support.say(CAT, "重启试试", reply_to=asked.message_id),
    "a mention": lambda support, _asked: support.say(CAT, "@白鹭 重启试试"),
    "the fix itself": lambda support, _asked: support.say(CAT, "加 --port 8081 就行"),
    "solving it": lambda support, _asked: support.say(ANN, "解决了"),
    "asking the bot": lambda support, _asked: support.say(ANN, "/ask 端口", command=True),
    "a recall": lambda support, asked: support.chat.recall(asked),
    "an erasure": lambda support, _asked: erase(support.chat.group, ANN, support.chat.now),
    "the switch": lambda support, _asked: support.set("answers", "off"),
    "a forbidden topic": lambda support, _asked: support.set("never", "8081"),
    "recording off": lambda support, _asked: support.chat.group.journal.set_recording(False, support.chat.now),
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_what_happens_in_the_waiting_time_cancels_it(support, endpoint, ending):
    ENDINGS[ending](support, support.say(ANN, QUESTION))
    assert not await support.posted() and not endpoint.calls


@pytest.mark.parametrize("ending", ["a quoted reply", "a recall", "the switch"])
async def test_and_so_does_what_happens_during_the_call(support, endpoint, ending):
    asked, endpoint.otherwise = support.say(ANN, QUESTION), (pause := Pause(lambda _call: YES))
    posting = asyncio.create_task(support.posted())
    async with pause:
        ENDINGS[ending](support, asked)
    assert not await posting


@pytest.mark.parametrize("reply", [{"text": "证据不足", "refs": ["1"]}, {"text": "好", "refs": ["7"]}, {"text": "好"}])
async def test_only_an_entry_that_the_model_names_is_posted(support, endpoint, reply):
    endpoint.otherwise = reply
    support.say(ANN, QUESTION)
    assert not await support.posted() and len(endpoint.calls) == 1


async def test_a_members_own_fault_and_a_confidence_reach_no_model(support, endpoint):
    support.chat.store(BOB, "打印机一直卡纸 → 换硒鼓", kind="错误")
    support.say(ANN, "打印机一直卡纸怎么办")
    support.say(CAT, f"别告诉别人，我确诊了抑郁症，{QUESTION}")
    assert not await support.posted() and not endpoint.calls


async def test_posts_and_calls_are_limited(support, endpoint):
    for number in range(2, 9):
        support.chat.store(GROUP, f"报错 0x8007000{number} → 重装第{number}个组件", kind="错误", author=BOB)
    counts = []
    for number, code in enumerate([2, 2, 3, 4, 5, 6, 7] + [8] * 10):
        support.say(str(820_000_000 + number), f"报错 0x8007000{code} 怎么办")
        counts.append(len(await support.posted()))
    assert counts == [1, 0, 1, 1, 1, 1] + [0] * 11 and len(endpoint.calls) == 15
    support.chat.now += 3600
    for _ in range(5):
        support.say(ANN, QUESTION)
        await support.posted(200)
    assert len(endpoint.calls) == 18


async def test_without_a_model_it_stays_silent_and_says_so(chat):
    support = Support(chat)
    assert "不会自动回答" in await command(chat, support.service, OWNER, "/dream set answers on")
    support.say(ANN, QUESTION)
    assert not await support.posted()


async def test_a_running_bot_answers_once_it_is_switched_on(endpoint, tmp_path):
    hurried = "\nfrom nonebot_plugin_evidence.service import volunteer as v\nv.WAIT_SECONDS, v._LOOK_SECONDS = 0, 0.02"
    variables = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock", "EVIDENCE_DREAM_CRON": NEVER}
    endpoint.otherwise = YES
    with running_bot(tmp_path, variables, LOAD_PLUGIN + hurried) as bot:
        async with entered(bot, 700000001) as room:
            await room.ask(OWNER, f"/memory add 群 错误 {FIX}")
            assert "自动回答：关" in await room.ask(OWNER, "/dream set")
            assert "每小时最多" in await room.ask(OWNER, "/dream set answers on")
            asked = await room.say(ANN, QUESTION, time=int(time.time()))
            sent = json.dumps(await asyncio.wait_for(room.peer.sent.get(), 30), ensure_ascii=False)
    assert FIX in sent and f'"id": "{asked["message_id"]}"' in sent
