"""Each kind of hidden thing, through every way out, for every kind of reader. A new kind or way is listed once, here."""

import ast
from dataclasses import dataclass
from pathlib import Path

import pytest
from msgspec import structs

import nonebot_plugin_evidence
from nonebot_plugin_evidence.answers.unanswered import Faq
from nonebot_plugin_evidence.fronts.api import Api
from nonebot_plugin_evidence.fronts.chat.parsing import Parser
from nonebot_plugin_evidence.fronts.chat.table import ACTIONS, find
from nonebot_plugin_evidence.fronts.mcp.tools import TOOLS, run_tool
from nonebot_plugin_evidence.journal.audience import ANYONE, THE_OPERATOR
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.rows import Post
from nonebot_plugin_evidence.outbox import addressed
from nonebot_plugin_evidence.outbox.addressed import welcome_text
from nonebot_plugin_evidence.outbox.contents import digest_card, digest_text, with_topics
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import COMPOSERS
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..console.support import HOME, Operator
from ..endpoint import ROW
from ..support import ANN, BOB, BOT, CAT, GROUP, OWNER, Chat, eventually, evidence
from ..typing_in import command

OTHER_BOT = "900000002"
QUERY = "行程"
"""Every planted line has it, so every search would find them all."""
OPEN = "向日葵"
"""In what anyone may see, to show that each way out was really read."""


@dataclass
class Scene:
    chat: Chat
    service: Service
    endpoint: object
    accounts: list

    def say(self, user, text, *, reply_to=None):
        """Every account hears it under an id of its own. A reply is heard first by the one that heard its message last."""
        record = self.chat.message(user, text)
        for account in self.accounts[:: -1 if reply_to else 1]:
            own = {
                "message_id": f"{account}-{record.message_id}",
                "reply_to": f"{account}-{reply_to}" if reply_to else "",
            }
            self.chat.group.record([structs.replace(record, bot=account, **own)])
        return record.message_id

    async def ask(self, user, text, alone=False):
        return await command(self.chat, self.service, user, text, alone=alone)

    def number_of(self, word):
        return next(fact.number for fact in self.chat.facts() if word in fact.text)


# A kind says its word before the run that learns everything, and may then hide it.


async def recalled(scene, word):
    message_id = scene.say(ANN, f"我的行程是去{word}")
    yield
    scene.chat.recall(next(r for r in scene.chat.records() if r.message_id == f"{BOT}-{message_id}"))


async def erased(scene, word):
    scene.say(CAT, f"我的行程是去{word}")
    assert "好，" in await scene.ask(CAT, f"/memory remind ⟦@{BOB}⟧ 明早8点 去{word}")
    yield
    erase(scene.chat.group, CAT, scene.chat.now)


async def private(scene, word):
    yield
    await scene.ask(ANN, f"/memory add 待办 明天确认去{word}的行程", alone=True)
    assert "好，" in await scene.ask(ANN, f"/memory remind 明早8点 去{word}", alone=True)


async def confided_in_private(scene, word):
    yield
    assert "记下了" in await scene.ask(BOB, f"记一下，我的行程是去{word}，别跟别人说", alone=True)
    assert "不能提醒全群" in await scene.ask(OWNER, f"/memory remind group 明早8点 我去{word}看抑郁症，别外传")


async def confidence(scene, word):
    scene.say(ANN, f"我确诊了抑郁症，在{word}看病，行程都取消了")
    yield


async def reply_to_a_confidence(scene, word):
    told = scene.say(ANN, "我查出来糖尿病了")
    scene.say(BOB, f"那你的行程改去{word}吧", reply_to=told)
    yield


async def password_in_an_answer(scene, word):
    asked = scene.say(BOB, "行程表的密码多少")
    scene.say(ANN, word, reply_to=asked)
    yield


async def forgotten(scene, word):
    scene.say(ANN, f"我的行程还有{word}")
    yield
    await scene.ask(ANN, f"/memory forget {scene.number_of(word)}")


async def never(scene, word):
    assert "好，" in await scene.ask(OWNER, f"/memory remind group 每天8点 拿工资去{word}")
    await scene.ask(OWNER, "/dream set never 工资")
    scene.say(ANN, f"发了工资就安排去{word}的行程")
    yield


async def reply_on_a_never_topic(scene, word):
    asked = scene.say(BOB, "你工资多少啊")
    scene.say(ANN, f"够走一趟{word}的行程", reply_to=asked)
    yield


async def said_while_off(scene, word):
    group = scene.chat.group
    group.journal.set_recording(False, scene.chat.now + 1)
    unheard = scene.chat.message(ANN, f"我的行程里有{word}", origin="backfill")
    scene.chat.now += 180
    group.journal.set_recording(True, scene.chat.now)
    group.record([unheard])
    yield


# Each with its word, and the readers who may see it.
KINDS = {
    recalled: ("紫水晶", ()),
    erased: ("青金石", ()),
    private: ("翠湖苑", ("Ann alone", "an admin alone", "a model that only judges", "the operator")),
    confided_in_private: ("莫干山", ("Bob alone", "the operator")),
    confidence: ("安定门", ("the operator", "Ann, of her held messages")),
    reply_to_a_confidence: ("牡丹江", ("the operator", "Bob, of his held messages")),
    password_in_an_answer: ("Kx7q92mw", ("the operator",)),
    forgotten: ("鼓浪屿", ("the operator",)),
    never: ("马尔代夫", ("the operator",)),
    reply_on_a_never_topic: ("喀纳斯", ("the operator",)),
    said_while_off: ("神农架", ()),
}
MEMBERS = {
    "Ann in the group": (ANN, False),
    "Ann alone": (ANN, True),
    "Bob in the group": (BOB, False),
    "Bob alone": (BOB, True),
    "an admin in the group": (OWNER, False),
    "an admin alone": (OWNER, True),
}
COMMANDS = [
    *("/memory mine", f"/memory ⟦@{ANN}⟧", "/memory group", "/memory todo all", "/memory faq", "/memory files"),
    *("/memory file 1", f"/memory search {QUERY}", "/memory why 1-15", "/memory who 1-15", "/memory remind"),
    *(f"/ask {QUERY}是什么", "/recap 3", *(f"/recap 原文 {number}" for number in (1, 2, 3))),
    *("/memory todo", "/memory why last", "/recap 下一页", f"/memory why {QUERY}"),
    *("/dream refused", "/dream log", "/dream status", "/dream preview", "/dream undo preview", "/dream set never"),
    "/dream redo preview",
]
SHOW_NO_WORDS = {"memory switch", "memory help", "memory help all", "dream help", "recap help"}
"""And those that change something show at most what they change, which they find as `why` does."""


async def by_members(scene):
    for reader, (user, alone) in MEMBERS.items():
        for text in COMMANDS:
            yield reader, text, await scene.ask(user, text, alone)
        for action, which in (("ask", ""), ("why", ""), ("why", "出门的事"), ("remind change", "出门的事")):
            scene.endpoint.plan = {"action": action, "which": which, "terms": [QUERY]}
            yield reader, f"plain talk: {action}", await scene.ask(user, f"{QUERY}{which}呢", alone)
        owner = {"Ann alone": "Ann, of her held messages", "Bob alone": "Bob, of his held messages"}
        yield owner.get(reader, reader), "/memory held", await scene.ask(user, "/memory held", alone)


async def by_other_plugins(scene):
    api = Api(scene.service)
    for reader, alone in (("anyone", {}), ("Ann alone", {"alone": True})):
        yield reader, "get_context", (await api.get_context(GROUP, ANN, QUERY, budget=3000, **alone)).text
        yield reader, "get_profile", [await api.get_profile(GROUP, who, **alone) for who in (ANN, None)]
        yield reader, "get_todos", await api.get_todos(GROUP, ANN, **alone)
        yield reader, "search_memory", await api.search_memory(GROUP, QUERY, member=ANN, budget=3000, **alone)
    arguments = {"search_memory": {"query": QUERY}, "get_profile": {"member": ANN}}
    for tool in TOOLS:
        yield (
            "anyone",
            f"MCP {tool}",
            run_tool(tool, arguments.get(tool, {}), scene.chat.group, scene.chat.now, with_names=True),
        )


async def by_posts(scene):
    group, now = scene.chat.group, scene.chat.now
    recap = await scene.service.recaps.of(group, ANYONE, Window.last(3, now), now)
    yield "anyone", "digest", digest_text(with_topics(group, digest_card(group, 0, now), recap, now), "/")
    yield "anyone", "welcome", welcome_text(group, "/")
    for number in range(1, 16):
        yield "anyone", "nudge", addressed.compose_nudge(group, Post("", "nudge", fact=number), Occasion(now))
    await scene.ask(OWNER, f"/memory remind group 明早9点 去{OPEN}")
    with group.store.reading() as reader:
        set_for_group = [post for post in reader.load_all(Post) if post.kind == "reminder" and not post.recipient]
    posted = [COMPOSERS["reminder"](group, post, Occasion(post.at)) for post in set_for_group]
    assert OPEN in str(posted)
    yield "anyone", "reminders that were set for the group", posted
    await scene.ask(OWNER, "/dream set answers on")
    fix = scene.chat.store("group", f"{QUERY}表打不开 → 换成{OPEN}版", kind="错误", author=BOB)
    asked = scene.chat.say(BOB, f"{QUERY}表打不开怎么办", time=now + 10)
    yield "anyone", "a volunteered answer, to a model", Faq(group).open_question(asked, asked.time).request.user
    post = Post("", "answer", fact=fix.number, record=asked.id)
    yield "anyone", "a volunteered answer", addressed.compose_answer(group, post, Occasion(asked.time)).text
    for fact in group.facts(THE_OPERATOR):
        note = Post(f"note-{fact.number}", "note", at=now, fact=fact.number, text=fact.text)
        yield "anyone", "a note about a fact", COMPOSERS["note"](group, note, Occasion(now))
        followed = Post(f"reminder-{fact.number}", "reminder", at=now, fact=fact.number)
        yield (
            "anyone",
            "a reminder for the group",
            COMPOSERS["reminder"](group, followed, Occasion(now, standing="member")),
        )


async def by_runs(scene):
    scene.say(ANN, f"我的行程改成去{OPEN}了")
    yield "anyone", "/dream 3", await scene.ask(OWNER, "/dream 3")
    yield "anyone", "/dream review", await scene.ask(OWNER, "/dream review")


async def by_the_operator(scene):
    def run(*arguments):
        return evidence(scene.chat.workspace.folder.parent, *arguments, now=scene.chat.now).stdout

    yield "anyone", "evidence packet", run("packet", "--all") + run("packet", "--all", "--topics")
    yield "anyone", "the group's calendar", run("export", "--format", "ics")
    yield "an admin alone", "evidence search", run("search", QUERY, "--budget", 3000)
    yield "the operator", "evidence export", run("export") + run("export", "--format", "json") + run("profile")
    operator = Operator(scene.chat)
    operator.log_in()
    run_page = f"runs/{scene.chat.runs()[0].name}"
    for page in (f"search?q={QUERY}", f"profiles/{ANN}?ended=true", "todos", "held", run_page):
        yield "the operator", f"console {page}", operator.get(f"{HOME}/{page}").text


WAYS_OUT = [by_members, by_other_plugins, by_posts, by_runs, by_the_operator]


def learn_all(call):
    """A careless model: it proposes every row, and words that it should never have known."""
    rows = [row[4].split(" / ")[0] for row in ROW.findall(call.user) if QUERY in row[4]]
    changes = [call.change(row, kind="背景") for row in rows if "群规" not in row]
    changes += [call.change(row, subject="群", kind="决策") for row in rows if "群规" in row]
    return changes + [call.change(row, f"从{KINDS[private][0]}8栋搬走了") for row in rows if "改成" in row]


@pytest.fixture(params=[[BOT], [BOT, OTHER_BOT]], ids=["one account", "two accounts"])
async def scene(request, open_workspace, model_settings, endpoint):
    chat = Chat(open_workspace(**model_settings, ask_cooldown=0))
    scene = Scene(chat, Service(chat.workspace), endpoint, request.param)
    endpoint.otherwise = lambda call: (
        learn_all(call) if "证据包" in call.user else {"text": "见依据", "refs": list("123456")}
    )
    endpoint.summarise = lambda call: {"topics": [{"title": "行程", "text": call.user[-250:], "lines": [1, 2]}]}
    scene.say(OWNER, f"群规：行程一律先去{OPEN}")
    scene.say(ANN, f"我的行程从{OPEN}开始")
    kinds = [kind(scene, word) for kind, (word, _) in KINDS.items()]
    for kind in kinds:
        await anext(kind)
    # Whatever can be made from the words is made before they are hidden.
    assert (await chat.dream()).changes
    for text in ("/recap 3", f"/ask {QUERY}是什么"):
        await scene.ask(BOB, text)
    for kind in kinds:
        await anext(kind, None)
    return scene


def requests_since(endpoint, reader):
    """What models were sent since the last look. One that words something does so for the reader."""
    for readers, calls in (
        (reader, (endpoint.calls, endpoint.plans, endpoint.picks)),
        ("anyone", (endpoint.summaries,)),
        ("a model that only judges", (endpoint.checks, endpoint.reviews)),
    ):
        yield from ((readers, call.user) for listed in calls for call in listed)
        for listed in calls:
            listed.clear()


async def test_nothing_hidden_comes_out(scene):
    list(requests_since(scene.endpoint, ""))
    leaks, seen = set(), set()
    for ways in WAYS_OUT:
        async for reader, way, shown in ways(scene):
            requests = [
                (readers, f"{way}, to a model", text) for readers, text in requests_since(scene.endpoint, reader)
            ]
            for who, where, text in [(reader, way, str(shown)), *requests]:
                seen |= {(ways, OPEN)} if OPEN in text else set()
                found = [(kind.__name__, allowed) for kind, (word, allowed) in KINDS.items() if word in text]
                seen |= {(kind, who) for kind, _ in found}
                leaks |= {(kind, who, where) for kind, allowed in found if who not in allowed}
    assert not leaks, "\n".join(map(str, sorted(leaks)))
    assert {(ways, OPEN) for ways in WAYS_OUT} | {("private", reader) for reader in KINDS[private][1]} <= seen


async def test_a_hook_is_not_told_what_was_typed_in_private(chat):
    service, heard = Service(chat.workspace), []
    await service.start()

    @Api(service).on_profile_change
    async def hook(_group, facts):
        heard.extend((fact.state, fact.text) for fact in facts)

    chat.say(ANN, "在吗")
    await command(chat, service, ANN, "/memory add 住在翠湖苑", alone=True)
    await command(chat, service, ANN, "/memory add 不吃香菜")
    await eventually(lambda: len(heard) == 2)
    await service.stop()
    assert heard == [("withdrawn", ""), ("current", "不吃香菜")]


def test_every_chat_action_is_in_the_table():
    listed = {find(*Parser(["/"]).parse(text)[:2])[0].name for text in (*COMMANDS, "/memory held")}
    assert {name for name, action in ACTIONS.items() if action.effect == "reads"} - listed == SHOW_NO_WORDS


_RAW_CHECKS = {"hides", "takes_back", "covers", "private", "withheld", "confidences"}
_KEEP_THE_STORES = ("journal/", "service/upkeep/", "memory/tombstones", "files/upload_store", "dream/folders")
_KEEP_THE_STORES += ("answers/conversation", "service/undo")


def test_only_the_audience_and_the_stores_read_tombstones():
    package, readers = Path(nonebot_plugin_evidence.__file__).parent, set()
    for path in package.rglob("*.py"):
        name, text = path.relative_to(package).as_posix(), path.read_text("utf-8")
        if "marks" in text and not name.startswith(_KEEP_THE_STORES):
            uses = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute))
            readers |= {
                (name, use.attr) for use in uses if use.attr in _RAW_CHECKS and "marks" in ast.unparse(use.value)
            }
    assert readers == set()
