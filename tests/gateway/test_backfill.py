import time

import pytest

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.gaps import Gap, add_gap, narrow_gaps, note_absence, open_gaps, read_gaps
from nonebot_plugin_evidence.journal.records import SPOKEN
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..gateways import (
    GATEWAYS,
    IMPATIENT,
    File,
    FileHost,
    GoCqhttp,
    Lagrange,
    LLOneBot,
    NapCat,
    Served,
    SnowLuma,
    StrictLagrange,
    Stuck,
    renamed,
)
from ..loopback import running_bot
from ..support import ANN, BOB, BOT, OWNER, eventually

CAP = 250
HOUR = 3600


@pytest.fixture(scope="module")
def host():
    with FileHost() as started:
        yield started


@pytest.fixture(scope="module")
def bot(tmp_path_factory, host):
    variables = {"EVIDENCE_BACKFILL_MESSAGES": str(CAP), "EVIDENCE_FILE_PRIVATE_HOSTS": host.address}
    with running_bot(tmp_path_factory.mktemp("bot"), variables, IMPATIENT) as running:
        yield running
    assert "Traceback" not in running.log.read_text("utf-8")


@pytest.fixture
def group(bot, group_number):
    return Workspace(Settings(), bot.data).group(str(group_number))


def texts(group, origin=None):
    spoken = (record for record in Window().read(group.journal) if record.kind in SPOKEN and record.kind != "self")
    return [record.text for record in spoken if origin in (None, record.origin)]


async def heard_then_away(bot, gateway, group, missed, ago=5 * HOUR):
    """The bot hears one message, then misses some, three to a second. Returns their texts."""
    gateway.post(int(group.id), ANN, "机器人进群之前", ago + HOUR)
    async with gateway.connected(bot):
        await gateway.say(int(group.id), ANN, "掉线之前", ago)
        await eventually(lambda: texts(group))
    gateway.restart()
    return [gateway.post(int(group.id), BOB, f"第{n}句", ago - 2 - n // 3).content for n in range(missed)]


async def filled(group, last):
    await eventually(lambda: last in texts(group) and not open_gaps(group.journal))


async def status(gateway, group):
    await gateway.say(int(group.id), OWNER, "/dream status")
    return await gateway.peer.reply()


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_what_was_missed_is_fetched_once_in_order_and_commands_never_run(bot, group, kind):
    gateway, number = kind(), int(group.id)
    missed = await heard_then_away(bot, gateway, group, 220)
    for text in ("+1", "+1", "/dream off", "[CQ:at,qq=all]"):
        missed.append(text)
        gateway.post(number, OWNER, text).time = gateway.posts[number][-1].time
    gateway.post(number, ANN, "撤回了的话", HOUR).recalled = True
    gateway.post(number, gateway.account, "机器人自己的话", HOUR)
    for greeting in ("回来了", "又回来了"):
        async with gateway.connected(bot) as peer:
            await gateway.say(number, ANN, greeting)
            await filled(group, greeting)
            assert peer.sent.empty()
    assert texts(group) == ["掉线之前", *missed, "回来了", "又回来了"]
    assert texts(group, "backfill")[: len(missed)] == missed
    assert [record.text for record in Window().read(group.journal) if record.command] == ["/dream off"]
    assert group.journal.state().recording
    assert not read_gaps(group.journal)


@pytest.mark.parametrize("kind", [kind for kind in GATEWAYS if kind is not Lagrange])
async def test_a_quiet_group_is_fetched_without_waiting_for_it_to_speak(bot, group, kind):
    missed = await heard_then_away(bot, gateway := kind(), group, 5)
    async with gateway.connected(bot):
        await filled(group, missed[-1])
    assert (texts(group, "backfill"), len(gateway.history_calls)) == (missed, 1)


async def test_lagrange_keeps_even_a_short_gap_open_until_the_group_speaks(bot, group):
    missed = await heard_then_away(bot, gateway := Lagrange(), group, 5, ago=20)
    async with gateway.connected(bot):
        await eventually(lambda: gateway.history_calls)
        await gateway.say(int(group.id), ANN, "回来了")
        await filled(group, missed[-1])
    assert texts(group) == ["掉线之前", *missed, "回来了"]


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_the_cap_keeps_the_newest_and_the_rest_shows_in_the_status(bot, group, kind):
    missed = await heard_then_away(bot, gateway := kind(), group, 2 * CAP)
    gateway.post(int(group.id), ANN, "回来了")
    async with gateway.connected(bot):
        await gateway.deliver(gateway.posts[int(group.id)][-1])
        await filled(group, missed[-1])
        assert texts(group) == ["掉线之前", *missed[1 - CAP :], "回来了"]
        assert "补不回来了" in await status(gateway, group)
    posts = gateway.posts[int(group.id)]
    assert read_gaps(group.journal) == [Gap(posts[1].time, posts[-CAP - 1].time, given_up=True)]


@pytest.mark.parametrize("kind", [NapCat, LLOneBot])
async def test_a_history_that_ends_early_leaves_a_gap(bot, group, kind):
    missed = await heard_then_away(bot, gateway := kind(), group, 90)
    del gateway.posts[int(group.id)][:32]
    async with gateway.connected(bot):
        await filled(group, missed[-1])
        assert texts(group, "backfill") == missed[30:]
        assert "补不回来了" in await status(gateway, group)


async def test_one_failed_page_loses_nothing(bot, group):
    missed = await heard_then_away(bot, gateway := NapCat(), group, 120)
    gateway.history_failures = {2}
    async with gateway.connected(bot):
        await filled(group, missed[-1])
    assert (texts(group, "backfill"), read_gaps(group.journal)) == (missed, [])


async def test_a_gap_outlasts_a_gateway_without_history_and_later_messages(bot, group):
    missed = await heard_then_away(bot, gateway := LLOneBot(), group, 5)
    gateway.history_failures = range(1000)
    async with gateway.connected(bot):
        for _ in range(6):
            assert "还没补上" in await status(gateway, group)
    assert 1 <= len(gateway.history_calls) <= 3
    gateway.history_failures = ()
    async with gateway.connected(bot):
        await filled(group, missed[-1])
        assert "缺口" not in await status(gateway, group)
    assert texts(group, "backfill") == missed


async def test_a_message_stored_before_its_group_is_reached_does_not_hide_the_gap(bot, group):
    missed = await heard_then_away(bot, gateway := LLOneBot(), group, 5)
    gateway.history_failures, gateway.lists_groups = range(1000), False
    async with gateway.connected(bot):
        await gateway.say(int(group.id), ANN, "刚连上就说话", ago=HOUR)
        await eventually(lambda: "刚连上就说话" in texts(group))
    gateway.history_failures, gateway.lists_groups = (), True
    async with gateway.connected(bot):
        await filled(group, missed[-1])
    assert texts(group) == ["掉线之前", *missed, "刚连上就说话"]


async def test_a_connection_lost_between_pages_is_made_up_by_the_next(bot, group):
    missed = await heard_then_away(bot, gateway := LLOneBot(), group, 120)
    gateway.hangs_up_at = 2
    async with gateway.connected(bot):
        await eventually(lambda: len(gateway.history_calls) == 2)
    async with gateway.connected(bot):
        await filled(group, missed[0])
    assert (sorted(texts(group, "backfill")), read_gaps(group.journal)) == (sorted(missed), [])


async def test_a_missed_upload_is_downloaded(bot, group, host):
    await heard_then_away(bot, gateway := NapCat(), group, 0)
    gateway.post(int(group.id), BOB, File("a.bin", 6, host.link(Served(b"missed"))), HOUR)
    async with gateway.connected(bot):
        (entry,) = await eventually(lambda: [entry for entry in group.files.entries() if entry.folder])
    assert group.files.original(entry).read_bytes() == b"missed"


async def test_a_group_that_is_off_is_not_fetched(bot, group):
    await heard_then_away(bot, gateway := LLOneBot(), group, 5)
    group.journal.set_recording(False, int(time.time()))
    async with gateway.connected(bot):
        assert "缺口" not in await status(gateway, group)
    assert (texts(group), gateway.history_calls) == (["掉线之前"], [])


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_switching_on_fetches_the_last_72_hours_for_the_first_dream(bot, group, kind):
    gateway, number = kind(), int(group.id)
    gateway.post(number, ANN, "太久以前的话", 73 * HOUR)
    recent = [gateway.post(number, BOB, f"第{n}句", 71 * HOUR - n).content for n in range(70)]
    recent.append(gateway.post(number, ANN, "以后回我消息直接给结论就行", HOUR).content)
    async with gateway.connected(bot) as peer:
        await gateway.say(number, OWNER, "/dream on")
        await peer.reply()
        assert "71 条" in await peer.reply()
        assert texts(group) == [*recent, "/dream on"]
        await gateway.say(number, OWNER, "/dream")
        await peer.reply()
        assert "更新了 1 条" in await peer.reply()
        assert [fact.text for fact in group.facts(THE_OPERATOR)] == [recent[-1]]


async def test_switching_on_shows_what_the_cap_left_out(bot, group):
    gateway = LLOneBot()
    for n in range(2 * CAP):
        gateway.post(int(group.id), BOB, f"第{n}句", HOUR - n)
    async with gateway.connected(bot) as peer:
        await gateway.say(int(group.id), OWNER, "/dream on")
        await peer.reply()
        await peer.reply()
        assert "补不回来了" in await status(gateway, group)


async def test_switching_on_says_when_there_is_no_history(bot, group):
    (gateway := LLOneBot()).history_failures = range(1000)
    async with gateway.connected(bot) as peer:
        await gateway.say(int(group.id), OWNER, "/dream on")
        await peer.reply()
        assert "没能取到" in await peer.reply()


async def switch_on(gateway, group):
    await gateway.say(int(group.id), OWNER, "/dream on")
    await gateway.peer.reply()
    return await gateway.peer.reply()


def recent_posts(gateway, group, count):
    return [gateway.post(int(group.id), BOB, f"第{n}句", HOUR - n) for n in range(count)]


@pytest.mark.parametrize("kind", [SnowLuma, *map(renamed, (SnowLuma, NapCat, GoCqhttp, Lagrange))])
async def test_any_known_way_of_paging_is_found_whatever_the_gateway_is_called(bot, group, kind):
    missed = await heard_then_away(bot, gateway := kind(), group, 130)
    gateway.post(int(group.id), ANN, "回来了")
    async with gateway.connected(bot):
        await gateway.deliver(gateway.posts[int(group.id)][-1])
        await filled(group, missed[0])
    assert (texts(group), read_gaps(group.journal)) == (["掉线之前", *missed, "回来了"], [])


async def test_entries_without_sender_or_time_are_left_out_even_a_whole_page_of_them(bot, group):
    posts = recent_posts(gateway := SnowLuma(), group, 130)
    for post in posts[10:120]:
        post.recalled = True
    async with gateway.connected(bot):
        assert "补记了 20 条" in await switch_on(gateway, group)
    assert texts(group, "backfill") == [post.content for post in posts if not post.recalled]
    assert not read_gaps(group.journal)


@pytest.mark.parametrize("kind", [*GATEWAYS, SnowLuma])
@pytest.mark.parametrize("count", [7, 98])
async def test_a_young_group_has_no_gap(bot, group, kind, count):
    recent_posts(gateway := kind(), group, count)
    async with gateway.connected(bot):
        assert f"补记了 {count} 条消息，QQ 提供的聊天记录最早到" in await switch_on(gateway, group)
    assert not read_gaps(group.journal)


@pytest.mark.parametrize("name", ["SomeFork", LLOneBot.name, NapCat.name, Lagrange.name])
async def test_switching_on_says_that_the_history_stalled(bot, group, name):
    (gateway := Stuck()).name = name
    posts = recent_posts(gateway, group, 130)
    async with gateway.connected(bot):
        reply = await switch_on(gateway, group)
        assert "只补记了 49 条" in reply
        assert "没能取到" in reply
        assert "缺口" in await status(gateway, group)
    assert [gap.until for gap in read_gaps(group.journal)] == [posts[-49].time]


async def test_a_stall_after_a_reconnection_is_a_gap(bot, group):
    missed = await heard_then_away(bot, gateway := Stuck(), group, 130)
    async with gateway.connected(bot):
        await filled(group, missed[-1])
        assert "补不回来了" in await status(gateway, group)
    assert texts(group, "backfill") == missed[-50:]


@pytest.mark.parametrize("readable", [0, 9, 137])
async def test_switching_on_takes_all_that_follows_a_message_that_fails_its_page(bot, group, readable):
    posts = recent_posts(gateway := StrictLagrange(), group, 200)
    posts[-readable - 1].recalled = True
    async with gateway.connected(bot):
        assert "没能取到" in await switch_on(gateway, group)
    assert texts(group, "backfill") == [post.content for post in posts[200 - readable :]]
    assert len(gateway.history_calls) < 40
    assert bool(open_gaps(group.journal)) == bool(readable)


async def test_a_departed_members_message_leaves_the_rest_of_the_gap_open(bot, group):
    missed = await heard_then_away(bot, gateway := StrictLagrange(), group, 200)
    posts = gateway.posts[int(group.id)]
    posts[-71].user = 810000099
    gateway.departed.add(810000099)
    async with gateway.connected(bot):
        await gateway.say(int(group.id), ANN, "回来了")
        await eventually(lambda: read_gaps(group.journal) == [Gap(posts[1].time, posts[-71].time)])
        assert "还没补上" in await status(gateway, group)
    assert texts(group, "backfill") == missed[-70:]


async def test_a_stall_leaves_no_gap_in_a_group_that_was_recorded_all_along(bot, group):
    gateway, number = Stuck(), int(group.id)
    async with gateway.connected(bot) as peer:
        await gateway.say(number, ANN, "很久以前", 80 * HOUR)
        for post in recent_posts(gateway, group, 60)[:-1]:
            await gateway.deliver(post)
        assert "补记了最近 72 小时的 1 条" in await switch_on(gateway, group)
        assert peer.sent.empty()
    assert not read_gaps(group.journal)


async def test_what_was_said_between_two_gaps_is_not_taken(bot, group):
    await heard_then_away(bot, gateway := LLOneBot(), group, 0)
    number, now = int(group.id), int(time.time())
    gateway.posts[number].clear()
    for text, hours in (("更早", 12), ("缺口里的话", 9), ("关闭记录时的话", 7), ("掉线时的话", 1)):
        gateway.post(number, BOB, text, hours * HOUR)
    add_gap(group.journal, Gap(now - 10 * HOUR, now - 8 * HOUR))
    async with gateway.connected(bot):
        await filled(group, "掉线时的话")
    assert texts(group, "backfill") == ["缺口里的话", "掉线时的话"]


def test_a_gap_starts_at_the_last_message_that_the_bot_itself_heard(chat):
    journal, heard = chat.group.journal, chat.say(ANN, "最后听到的").time
    chat.say(BOT, "机器人的钟快一点", kind="self", time=heard + 60)
    chat.say(BOB, "导入的", origin="import", time=heard + 600)
    chat.say(BOB, "时间错乱的", time=heard + 100 * HOUR)
    note_absence(journal, heard + HOUR)
    note_absence(journal, heard + 2 * HOUR)
    assert read_gaps(journal) == [Gap(heard, heard + 2 * HOUR)]


def test_a_gap_does_not_reach_behind_the_journals_limit(chat):
    journal, now = chat.group.journal, chat.now
    note_absence(journal, now)
    assert not read_gaps(journal)
    note_absence(journal, now, earliest=now - HOUR)
    assert read_gaps(journal) == [Gap(now - HOUR, now)]


def test_many_gaps_are_merged_rather_than_forgotten(chat):
    journal = chat.group.journal
    for start in range(100, 5100, 100):
        add_gap(journal, Gap(start, start + 10))
    gaps = read_gaps(journal)
    assert (len(gaps), gaps[0].since, gaps[-1].until) == (20, 100, 5010)
    narrow_gaps(journal, gaps, 105, give_up=False)
    assert open_gaps(journal) == [Gap(100, 105)]
