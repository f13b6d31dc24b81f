"""A member who has left is marked so, wherever they are named."""

import json
import time
from itertools import permutations

import pytest

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.answers.recap.wording import people, topic_text
from nonebot_plugin_evidence.fronts.mcp.tools import run_tool
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.marks import EVERYONE
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.search.topic_index import Topic
from nonebot_plugin_evidence.service import reading
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..ask.support import ask, citing, note, section
from ..console.support import HOME, Operator
from ..room import adding, at_sign, text
from ..support import ANN, BOB, CAT, OWNER, Chat, files_holding

MARKED = "山雀（已退群）"


def leave(chat, user=BOB, kind="leave"):
    chat.now += 60
    chat.group.record([Record(kind=kind, time=chat.now, user=user)])


def name(chat, user=BOB):
    return chat.group.journal.roster().name_of(user)


async def test_a_bot_says_who_has_left_until_they_are_back(room, endpoint):
    async def notice(kind, sub_type, user):
        fields = {"post_type": "notice", "notice_type": kind, "sub_type": sub_type, "time": int(time.time())}
        await room.peer.emit({**fields, "group_id": room.number, "user_id": int(user), "operator_id": int(OWNER)})

    async def answer():
        endpoint.then(citing("Rust", "〈用户A〉会 Rust。"))
        return await room.ask(ANN, "/ask 谁会 Rust")

    await room.say(BOB, "我写 Rust 五年了")
    await room.say(ANN, [text("编译报错就问 "), at_sign(BOB)])
    endpoint.then(adding("我写 Rust 五年了"))
    await room.dream()
    await notice("group_decrease", "kick_me", OWNER)
    await notice("group_decrease", "leave", BOB)
    lines = (await answer()).splitlines()
    assert lines[0].endswith(f"{MARKED}会 Rust。") and lines[2].startswith(MARKED)
    assert section(endpoint.calls[-1], "候选证据").endswith("\n注：〈用户A〉已退群")
    assert MARKED in await room.ask(OWNER, [text("/memory "), at_sign(BOB)])
    assert f"{MARKED}：我写 Rust" in await room.ask(ANN, "/memory search 山雀说了什么")
    assert "白鹭：编译报错就问 山雀\n" in await room.ask(ANN, "/memory search 编译报错") + "\n"
    assert "已退群" not in await room.ask(OWNER, "/memory")
    await notice("group_increase", "approve", BOB)
    assert "已退群" not in await answer()


@pytest.mark.parametrize(
    ("kinds", "has_left"),
    [
        (("message", "leave"), True),
        (("message", "leave", "message"), False),
        (("message", "leave", "join"), False),
        (("message", "leave", "join", "leave"), True),
        (("leave", "message", "leave"), True),
    ],
)
@pytest.mark.parametrize("apart", [10, 100_000])
def test_the_order_of_arrival_does_not_matter(open_workspace, kinds, has_left, apart):
    for number, order in enumerate(permutations(range(len(kinds))), 1):
        chat = Chat(open_workspace(), str(number))
        start = chat.now
        for step in order:
            origin = "backfill" if kinds[step] == "message" else "live"
            chat.say(BOB, "在", kind=kinds[step], time=start + step * apart, origin=origin)
        assert name(chat) == (MARKED if has_left else "山雀"), order
        kept = chat.group.journal.roster()
        (chat.group.folder / "members.json").unlink()
        assert open_workspace().group(str(number)).journal.roster().left == kept.left, order


def test_one_who_never_spoke_takes_no_alias_and_is_marked_once_imported(chat):
    leave(chat)
    assert not chat.group.journal.roster().members
    chat.say(BOB, "去年说的话", time=chat.now - 9_000_000, origin="import")
    assert name(chat) == MARKED


def test_a_goodbye_in_the_same_second_is_no_return(chat):
    chat.say(BOB, "再见")
    chat.group.record([Record(kind="leave", time=chat.now, user=BOB)])
    chat.say(BOB, "各位", time=chat.now, origin="backfill")
    assert name(chat) == MARKED


@pytest.mark.parametrize("erased", [BOB, EVERYONE])
def test_an_erasure_takes_the_departure_too(chat, erased):
    chat.say(BOB, "再见")
    leave(chat)
    leave(chat, CAT)
    erase(chat.group, erased, chat.now)
    assert set(chat.group.journal.roster().left) == ({CAT} if erased == BOB else set())
    assert not files_holding(chat.group.journal.shard_folder, BOB)
    leave(chat)
    assert name(chat) == "已清除的成员"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("问〈用户B〉吧", f"问{MARKED}吧"),
        ("〈用户B〉（已退群）会", f"{MARKED}会"),
        ("〈用户B〉已经退群了", "山雀已经退群了"),
    ],
)
async def test_an_answer_says_it_once_even_of_a_name_that_was_only_typed(model_chat, endpoint, written, shown):
    model_chat.say(ANN, "大家好")
    model_chat.say(BOB, "来了")
    model_chat.say(CAT, "山雀会 Rust", time=model_chat.now + 90_000)
    leave(model_chat)
    endpoint.then(citing("Rust", written))
    reply = await ask(model_chat, "谁会 Rust")
    assert reply.retrieval.restore(reply.text, reply.cited) == shown
    assert reply.cited[0].shown == "山雀会 Rust"


@pytest.fixture
def left(chat):
    chat.say(BOB, "我写 Rust 五年了")
    chat.say(OWNER, "好")
    note(chat, BOB, "会 Rust")
    note(chat, "group", f"服务器归{mention(BOB)}管")
    leave(chat)
    return chat


def test_other_plugins_models_are_told(left):
    assert context_block(left.group, Audience(member=OWNER), "", 100, left.now)[0].endswith("注：〈用户A〉已退群\n")
    for tool, arguments in [
        ("search_memory", {"query": "Rust"}),
        ("get_profile", {}),
        ("get_profile", {"member": "山雀"}),
    ]:
        assert run_tool(tool, arguments, left.group, left.now, with_names=False).endswith("注：〈用户A〉已退群")
        assert run_tool(tool, arguments, left.group, left.now, with_names=True).endswith("注：〈山雀〉已退群")


def test_exports_mark_them_and_json_keeps_the_name_plain(left):
    assert f"# {MARKED}\n" in reading.export(left.group, THE_OPERATOR, "", as_json=False, with_ended=True)[0]
    facts = json.loads(reading.export(left.group, THE_OPERATOR, "", as_json=True, with_ended=True)[0])
    assert [(fact["name"], fact["has_left"]) for fact in facts] == [("山雀", True), ("本群", False)]


def test_the_console_marks_them_but_not_in_what_is_edited(left):
    with Operator(left) as operator:
        operator.log_in()
        assert MARKED in operator.read(f"{HOME}/profiles")
        page = operator.get(f"{HOME}/facts/2").text
        assert f"<h1>服务器归{MARKED}管" in page and "服务器归@山雀管" in page
        operator.submit(f"{HOME}/facts/2/correct", text="域名归@山雀管")
    assert left.texts()[1] == f"域名归{mention(BOB)}管"


def test_a_recap_marks_speakers_however_long_their_name_and_leaves_their_words(chat):
    chat.say(BOB, "在", card="山雀" * 10)
    leave(chat)
    roster, said = chat.group.journal.roster(), f"{mention(BOB)}：我是{mention(BOB)}"
    topic = Topic(title="", text=said, first=0, last=0, participants=(BOB,), records=(), is_excerpt=True)
    assert people(topic, roster).endswith("…（已退群）")
    assert topic_text(topic, roster).count("（已退群）") == topic_text(topic, roster).count("（已退群）：") == 1
