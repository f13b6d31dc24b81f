"""The sender in a running bot, when the gateway, the connection, the process or a model lets it down."""

import asyncio
import sys
import time

import pytest

from benchmarks import reminders as benchmark
from nonebot_plugin_evidence.memory.rows import GroupSettings, Post
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.outbox import addressed, digest, posts, reminders
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import REPEAT_MARK, Pace, _coming, take
from nonebot_plugin_evidence.service.ops.health import undelivered_post
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.settings import Settings

from ..endpoint import first_lines
from ..loopback import LOAD_PLUGIN, running_bot
from ..member_gateways import TIMEOUT
from ..memory.conftest import database_url  # noqa: F401
from ..posting import DRAIN, rows
from ..room import NEVER, Pause, entered
from ..support import ANN, BOB, CAT, OWNER, Chat, eventually, files_holding

# "skip N" moves the clock on, and answers once what is then due is through. "tick" does not wait for that.
WITH_CLOCK = f"""{LOAD_PLUGIN}{DRAIN}
import time
offset, plugin.service.workspace.clock = [0], lambda: int(time.time()) + offset[0]
@nonebot.on_startswith("skip ").handle()
async def skip(bot: nonebot.adapters.Bot, event: nonebot.adapters.Event):
    offset[0] = int(event.get_plaintext()[5:])
    await drain()
    await bot.call_api("skipped")
@nonebot.on_fullmatch("tick").handle()
async def tick():
    await plugin.minute()
"""
MEMBERS = (OWNER, ANN, BOB, CAT)


@pytest.fixture(scope="module")
def bot(tmp_path_factory, shared_endpoint):
    variables = {"EVIDENCE_DREAM_CRON": NEVER, "EVIDENCE_DIGEST_CRON": "* * * * *", "API_TIMEOUT": "2"}
    variables |= {"EVIDENCE_LLM_BASE_URL": shared_endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    with running_bot(tmp_path_factory.mktemp("bot"), variables, WITH_CLOCK) as running:
        yield running


@pytest.fixture
def group(bot, group_number):
    workspace = Workspace(Settings(), bot.data)
    yield workspace.group(str(group_number))
    workspace.close()


def remind(group, *members):
    now = int(time.time())
    for member in members:
        wish = Post("", "reminder", at=now, recipient=member, member=member, text=f"事项{member[-1]}", said_at=now - 60)
        reminders.add(group, wish, now - 60)


async def skip(room, seconds):
    """What the bot has sent by that many seconds after the real time."""
    done = asyncio.Event()
    room.peer.handlers["skipped"] = lambda _params: done.set()
    await room.peer.say(1, 1, f"skip {seconds}", message_type="private")
    await asyncio.wait_for(done.wait(), 60)
    return [await room.peer.reply() for _ in range(room.peer.sent.qsize())]


@pytest.mark.skipif(sys.platform != "linux", reason="each start would take seconds")
def test_kills_and_disconnections_lose_no_reminder_and_mark_every_repeat(tmp_path):
    tally = benchmark.run(tmp_path, kills=2, disconnections=10, seed=7)
    assert (tally.faults.total(), tally.lost, tally.unmarked_repeats) == (12, 0, 0) and tally.reminders >= 4


def test_a_reminder_that_is_cut_short_every_time_goes_four_times_and_the_status_says_so(chat):
    group, now, texts = chat.group, chat.now + 60, []
    reminders.add(group, Post("", "reminder", at=now, recipient=ANN, member=ANN, text="关火"), chat.now)
    for delivery in ["refused"] * 40 + ["interrupted"] * 6:  # A refusal leaves no copy, so it does not count.
        if ready := take(group, rows(group)[0], "1", Occasion(now)):
            posts.settle(group, ready[0], delivery, now, ready[1])
            texts += [ready[2].text] * (delivery != "refused")
    assert texts == ["【提醒】关火", *["【提醒】关火" + REPEAT_MARK] * 3]
    assert [post.state for post in reminders.listed(group, ANN, now)] == ["unconfirmed"]
    [shown] = posts.undelivered(rows(group), now)
    assert "已经发了 4 次，不再重发" in undelivered_post(shown, now, group.settings.zone).chinese


def test_a_newcomer_is_greeted_whatever_has_become_of_the_last_welcome(chat):
    group, now = chat.group, chat.now
    with group.bookkeeping.writing() as transaction:
        transaction.save(GroupSettings(welcome=True))
    addressed.greet(group, ANN, "1", now)
    [waiting] = rows(group)
    addressed.greet(group, BOB, "1", now)  # The sender holds the post already, and waits for its turn.
    claimed, _, message = take(group, waiting, "1", Occasion(now))
    assert message.mentions == [ANN, BOB]
    posts.drop(group, posts.settle(group, claimed, "refused", now))
    addressed.greet(group, CAT, "1", now)
    assert [post.mentions for post in rows(group) if post.is_open] == [CAT]


async def test_a_gateway_that_answers_nothing_is_given_one_reminder_and_later_all(bot, group):
    async with entered(bot, int(group.id)) as room:
        await skip(room, 0)
        connection, calls = room.peer._connection, room.peer.calls
        send, connection.send = connection.send, lambda frame: asyncio.sleep(0) if '"echo"' in frame else send(frame)
        remind(group, *MEMBERS)
        await room.peer.say(1, 1, "tick", message_type="private")
        await eventually(lambda: any(post.state == "unconfirmed" for post in rows(group)))
        connection.send, first = send, await room.peer.reply()
        assert await skip(room, 1) == [] and sum(action.startswith("send_") for action, _ in calls) == 1
        later = await skip(room, 60)
    assert sorted(later) == sorted(f"【提醒】事项{m[-1]}" + REPEAT_MARK * first.endswith(m[-1]) for m in MEMBERS)
    assert {post.state for post in rows(group)} == {"sent"} and not any(post.text for post in rows(group))


async def test_a_reminder_that_times_out_comes_once_more_and_no_more(bot, group):
    sent = []

    def time_out(params):
        sent.append(params["message"][0]["data"]["text"])
        raise LookupError(TIMEOUT)

    async with entered(bot, int(group.id), send_private_msg=time_out) as room:
        await skip(room, 0)
        remind(group, ANN)
        for seconds in (1, 60, 600, 7200):
            await skip(room, seconds)
    assert sent == ["【提醒】事项2", "【提醒】事项2" + REPEAT_MARK]
    assert [post.state for post in reminders.listed(group, ANN, int(time.time()))] == ["unconfirmed"]


async def test_a_model_that_hangs_holds_up_only_its_own_digests(bot, group, endpoint):
    now, numbers = int(time.time()), [int(group.id) + step for step in (0, 1000, 2000, 3000)]
    async with entered(bot, numbers[0], get_group_list=lambda _params: [{"group_id": n} for n in numbers]) as room:
        await skip(room, 0)
        endpoint.summarise = hanging = Pause(first_lines)
        for number in numbers[1:]:
            chat = Chat(Workspace(Settings(), bot.data), str(number))
            for line in range(60):
                chat.say(MEMBERS[line % 4], f"第{line}个方案要改接口文档里的超时设置", time=now - 7200 + 20 * line)
            digest.switch(chat.group, "digest", True, now - 9000)
            chat.workspace.close()
        await room.peer.say(1, 1, "tick", message_type="private")
        async with hanging:
            remind(group, ANN)
            await room.peer.say(1, 1, "tick", message_type="private")
            assert await room.peer.reply() == "【提醒】事项2"
        assert [(await room.peer.reply())[:6] for _ in range(3)] == ["【记忆早报】"] * 3
        for number in numbers[1:]:
            digest.switch(group.workspace.group(str(number)), "digest", False, now)


async def test_a_note_waits_for_its_time_and_carries_its_mentions_and_its_reply(bot, group):
    async with entered(bot, int(group.id)) as room:
        await skip(room, 0)
        note = Post("n", "note", at=int(time.time()) + 120, text="发 §记忆 看", mentions=f"{ANN} {BOB}", reply_to="77")
        note.account = str(room.peer.self_id)
        for _ in range(2):
            posts.queue(group, note)
        assert await skip(room, 60) == []
        assert [words.strip() for words in await skip(room, 120)] == ["发 /记忆 看"]
    [message] = [params["message"] for action, params in room.peer.calls if action == "send_group_msg"]
    assert [part["data"] for part in message if part["type"] != "text"] == [{"id": "77"}, {"qq": ANN}, {"qq": BOB}]


@pytest.mark.parametrize("how", ["recall", "erasure"])
def test_a_note_goes_with_the_message_that_it_answers(chat, how):
    asked = chat.say(ANN, "端口被占怎么办")
    note = Post("n", "note", at=chat.now, text="加上紫水晶参数", member=ANN, said_at=asked.time, record=asked.id)
    posts.queue(chat.group, note)
    if how == "recall":
        chat.recall(asked)
    else:
        erase(chat.group, ANN, chat.now + 1)
        assert not files_holding(chat.workspace.folder, "紫水晶")
    assert not take(chat.group, note, "1", Occasion(chat.now)) and not rows(chat.group)


def test_a_recall_cancels_only_the_reminder_of_its_own_chat(database_url, open_workspace):  # noqa: F811
    """Milky counts each chat's messages from one, so the same id is in many."""
    chat = Chat(open_workspace(database_url=database_url))
    other = Chat(chat.workspace, "700000002")
    for group, is_private in ((chat.group, False), (other.group, False), (other.group, True)):
        wish = Post("", "reminder", at=chat.now + 60 + is_private, recipient=ANN, member=ANN, message_id="42")
        wish.is_private = is_private
        reminders.add(group, wish, chat.now)
    reminders.cancel_recalled(chat.workspace, chat.group.id, ANN, "42")
    assert (len(rows(chat.group)), len(rows(other.group))) == (0, 2)
    reminders.cancel_recalled(chat.workspace, f"private-{ANN}", ANN, "42")
    [(_, post)] = _coming(chat.workspace, chat.now + 60)
    claimed, composed, _ = take(other.group, post, "1", Occasion(post.at))
    assert not post.is_private and not take(other.group, post, "2", Occasion(post.at)), "a rival is too late"
    assert posts.settle(other.group, claimed, "sent", post.at, composed).state == "sent"


async def test_a_burst_goes_at_once_and_the_rest_is_spaced_for_each_key(monkeypatch):
    waits, pace = [], Pace(2, 3)

    async def note(seconds):
        waits.append(max(round(seconds), 0))

    monkeypatch.setattr(asyncio, "sleep", note)
    for key in "aaaaab":
        await pace.wait(key)
    assert waits == [0, 0, 0, 2, 4, 0]
