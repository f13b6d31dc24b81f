"""Replacing, reviewing and the solved problems, as members meet them in a running bot. The model is a mock."""

from ..endpoint import replacing
from ..room import adding, at_sign, text
from ..support import ANN, BOB, OWNER


async def test_remembering_replaces_what_it_contradicts_and_says_so(room, endpoint):
    await room.say(ANN, "最近在准备考研")
    endpoint.then(adding("最近在准备考研"))
    await room.dream()
    endpoint.check = replacing([1])
    reply = await room.ask(ANN, [at_sign(str(room.peer.self_id)), text(" 记住我不考研了，保研了")])
    assert reply.index("记下了") < reply.index("取代了") < reply.index("最近在准备考研") < reply.index("/记忆 撤销 1")
    profile = await room.ask(ANN, "/memory")
    assert "共 1 条" in profile and "保研了" in profile
    assert "最近在准备考研" in await room.ask(ANN, "/memory undo 1")


async def test_an_admin_reviews_now_and_can_undo_it(room, endpoint):
    for said in ("例会定在周一上午", "以后每周四下午碰头"):
        await room.say(OWNER, said)
    await room.say(ANN, "我这学期当助教")
    endpoint.then(
        lambda call: (
            adding("例会定在周一上午", "以后每周四下午碰头", subject="群", kind="决策")(call)
            + adding("我这学期当助教")(call)
        )
    )
    await room.dream()
    endpoint.review = lambda call: (
        {"outdated": [{"fact": 1, "by": 2}]}
        if "群的画像" in call.user
        else {"temporary": [{"fact": 3, "until": "2020-01-31"}]}
    )
    assert "只有群主和管理员" in await room.ask(ANN, "/dream review")
    report = await room.dream("/做梦 复查")
    assert "看了 2 份画像，清理了 2 条" in report and "例会定在周一上午" in report and "助教" not in report
    assert "复查 2 份画像" in await room.ask(OWNER, "/dream log")
    assert "没有要复查的" in await room.dream("/dream review")
    await room.ask(OWNER, "/dream undo")
    assert "共 2 条" in await room.ask(BOB, "/memory group")


async def test_the_solved_problems_are_listed_most_asked_first(room, endpoint):
    assert "还没有" in await room.ask(ANN, "/memory faq")
    fixes = {OWNER: "登录不上就清缓存", ANN: "端口被占就加 --port"}
    for user, said in fixes.items():
        await room.say(user, said)
    endpoint.then(adding(*fixes.values(), subject="群", kind="错误"))
    await room.dream()
    await room.say(BOB, "我又登录不上了咋办")
    endpoint.then(adding("我又登录不上了咋办", op="confirm", fact=1, subject="群", kind="错误"))
    await room.dream()
    assert (await room.ask(BOB, "/记忆常见问题")).splitlines()[1:] == [
        "#1 登录不上就清缓存（出现过 2 次）",
        "#2 端口被占就加 --port（出现过 1 次）",
    ]
