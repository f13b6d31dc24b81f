"""Who is a member, and where a private message goes, against what each OneBot gateway really does."""

import time

import pytest
from msgspec import structs

from nonebot_plugin_evidence.journal.clocks import DAY
from nonebot_plugin_evidence.journal.member_list import GroupMember, note_member_list

from ..gateways import IMPATIENT
from ..loopback import running_bot
from ..member_gateways import GATEWAYS, Lagrange, LLOneBot, NapCat, SnowLuma
from ..posting import rows
from ..room import NEVER
from ..support import ANN, BOB, CAT, OWNER, eventually
from .conftest import WITH_TRIGGER
from .test_protocols import staged

STRANGER = "810000099"


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    plugins = IMPATIENT + WITH_TRIGGER
    with running_bot(tmp_path_factory.mktemp("bot"), {"EVIDENCE_DREAM_CRON": NEVER}, plugins) as running:
        yield running


@pytest.fixture
def kind():
    return NapCat


@pytest.fixture
async def scene(bot, kind, file_host, group_number):
    async with staged(bot, kind(file_host), group_number) as opened, opened.connected():
        opened.gateway.friends |= {ANN, STRANGER}
        await opened.ask(OWNER, "/memory add 群 待办 2027-11-20 下午3点 交表")
        yield opened


async def test_nothing_private_reaches_the_group_when_napcat_cannot_look_the_member_up(scene):
    gateway = scene.gateway
    assert "提醒你" in await gateway.ask_in_private(BOB, "/memory remind 半小时后 拿药", via=scene.number)
    gateway.fails_lookups = True
    await gateway.whisper(BOB, "/memory remind", via=scene.number)
    await eventually(lambda: "could not be sent" in scene.bot.log.read_text("utf-8"))
    assert await scene.reminders_due() == []
    gateway.fails_lookups = False
    assert "拿药" in await gateway.ask_in_private(BOB, "/memory remind cancel 1", via=scene.number)


@pytest.mark.parametrize("kind", [NapCat, LLOneBot, SnowLuma])
async def test_a_temporary_session_that_the_member_opened_is_answered_and_none_is_started(scene):
    await scene.ask(CAT, "/memory remind 半小时后 拿药")
    assert "交表" in await scene.gateway.ask_in_private(BOB, "/memory todo", via=scene.number)
    assert [message.mentions for message in await scene.reminders_due()] == [[CAT]]
    assert not [
        params for _, params in scene.gateway.peer.calls if "message" in params and params.get("user_id") == int(CAT)
    ]
    await scene.ask(CAT, "/memory remind cancel 1")


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_a_stranger_is_refused_with_no_download_and_few_calls(scene):
    gateway = scene.gateway
    await eventually(lambda: gateway.list_calls)
    for command in ("/memory search 交表", "/memory group", f"/memory switch {scene.number}", "/recap"):
        assert "没找到你所在的群" in await gateway.ask_in_private(STRANGER, command)
    assert (gateway.downloads, gateway.list_calls) == (0, 1)


@pytest.mark.parametrize("kind", [LLOneBot, Lagrange])
async def test_twenty_groups_cost_one_cached_list_each(bot, kind, file_host):
    gateway = kind(file_host)
    gateway.friends |= {ANN, STRANGER}
    for number in range(20):
        gateway.join(gateway.account * 100 + number, *[ANN] * (number == 17))
    async with gateway.connected(bot):
        for _ in range(5):
            assert "没找到你所在的群" in await gateway.ask_in_private(STRANGER, "/memory")
        assert (gateway.downloads, gateway.list_calls) == (0, 20)
        for _ in range(5):
            assert "17" in await gateway.ask_in_private(ANN, "/memory")
        assert (gateway.downloads, gateway.list_calls) == (1, 20)


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_the_member_list_decides_when_a_lookup_finds_nobody(scene):
    gateway = scene.gateway
    gateway.route = lambda user, _group: user
    gateway.fails_lookups = True
    assert "交表" in await gateway.ask_in_private(ANN, "/memory todo")
    del gateway.roles[scene.number][ANN]  # No event tells of it.
    assert "已经不在" in await gateway.ask_in_private(ANN, "/memory todo")


async def test_napcat_without_lookups_or_a_list_never_tells_a_member_that_they_have_left(scene):
    gateway = scene.gateway
    assert "交表" in await gateway.ask_in_private(ANN, "/memory todo")
    gateway.route, gateway.fails_lookups = lambda user, _group: user, True
    gateway.peer.handlers["get_group_member_list"] = lambda _params: []
    for command in ("/memory todo", "/memory group"):
        assert "暂时没能向 QQ 确认" in await gateway.ask_in_private(ANN, command)


async def test_an_account_outside_the_group_does_not_take_a_member_for_gone(bot, file_host, group_number):
    outsider = LLOneBot(file_host)
    outsider.friends.add(ANN)
    outsider._members = outsider._groups = lambda _params: []
    async with staged(bot, LLOneBot(file_host), group_number) as scene:
        async with scene.connected():
            await scene.ask(OWNER, "/memory add 群 待办 2027-11-20 下午3点 交表")
            await scene.ask(ANN, "/memory remind 1")
        async with outsider.connected(bot):
            with scene.group.bookkeeping.writing() as transaction:
                transaction.save(*(structs.replace(row, at=int(time.time()) - 1) for row in rows(scene.group)))
            assert "交表" in await outsider.ask_in_private(ANN, "fire")


async def test_a_departure_that_was_heard_outranks_a_stale_cache(scene):
    await scene.gateway.kick(scene.number, ANN)
    scene.gateway.join(scene.number, ANN)
    await eventually(lambda: ANN in scene.group.journal.roster().left)
    assert "交表" not in await scene.gateway.ask_in_private(ANN, "/memory todo")
    await scene.gateway.admit(scene.number, ANN)
    await eventually(lambda: ANN not in scene.group.journal.roster().left)
    assert "交表" in await scene.gateway.ask_in_private(ANN, "/memory todo")


@pytest.mark.parametrize("how", ["heard", "unheard", "unknown"])
async def test_a_followed_todo_is_not_told_to_someone_who_was_kicked(scene, how):
    gateway = scene.gateway
    await scene.ask(ANN, "/memory remind 1")
    await scene.ask(ANN, "/memory remind 半小时后 自己的事")
    with scene.group.bookkeeping.writing() as transaction:  # It was set a while ago.
        for row in rows(scene.group):
            row.said_at -= 60
            transaction.save(row)
    if how == "heard":
        await gateway.kick(scene.number, ANN)
    gateway.roles[scene.number].pop(ANN, None)
    if how == "unknown":
        gateway.peer.handlers["get_group_member_list"] = lambda _params: []
    await scene.ask(OWNER, "/memory edit 1 2027-11-20 下午3点 到石榴巷交表")
    expected = {"【提醒】自己的事", *["【提醒】第 1 条快到时间了"] * (how == "unknown")}
    assert {message.text for message in await scene.reminders_due()} == expected


def test_a_whole_list_shows_who_left_unheard_and_who_is_back(chat):
    for user in (ANN, BOB, OWNER):
        chat.say(user, "早")
    journal, listed = chat.group.journal, [GroupMember(OWNER, "owner", "青柠")]
    chat.say(CAT, "刚进群", time=chat.now + 5 * DAY)
    note_member_list(journal, listed, chat.now)
    assert not journal.roster().left, "a list that may be cut short"
    note_member_list(journal, listed, chat.now, is_whole=True)
    assert journal.roster().left.keys() == {ANN, BOB}
    listed += [GroupMember(ANN, joined_at=chat.now + 60), GroupMember(BOB, joined_at=int(time.time()) - 999 * DAY)]
    note_member_list(journal, listed, chat.now + 120)
    assert journal.roster().left.keys() == {BOB}, "the gateway's copy may be stale"
