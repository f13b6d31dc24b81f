from ..support import ANN, OWNER


async def test_each_setting_is_set_listed_and_reset_in_either_language(room):
    assert "只有群主和管理员" in await room.ask(ANN, "/dream set pictures all")
    defaults = await room.ask(OWNER, "/dream set")
    for typed, line in {
        "/做梦 设置 关注 我们是考研群，关注院校": "关注：我们是考研群，关注院校",
        "/做梦 设置 不记：工资，成绩排名 感情状况": "不记：工资、成绩排名、感情状况",
        "/dream set digest_time=早上7点半": "早报时间：07:30",
        "/做梦 设置 提醒 21点": "提醒时间：21:00",
        "/dream set reminder time 8:05": "提醒时间：08:05",
        "/做梦 设置 图片全部": "图片：全部",
        "/dream set Pictures none": "图片：不读",
        "/做梦 设置 每日上限 10万": "每日上限：100000",
        "/dream set welcome on": "欢迎：开",
        "/dream set digest on": "早报：开",
        "/dream remind on": "提醒：开",
        "/做梦 设置 卡片 开": "卡片：开",
    }.items():
        await room.ask(OWNER, typed)
        assert line in (await room.ask(OWNER, "/做梦 设置")).splitlines()
    assert "/ 100000 tokens" in await room.ask(OWNER, "/dream status")
    assert "07:30。" in await room.ask(OWNER, "/dream digest on")
    for line in defaults.splitlines()[1:11]:
        await room.ask(OWNER, f"/dream set {line.partition('：')[0]} 默认")
    assert await room.ask(OWNER, "/dream set") == defaults
    assert "管理员、全部、不读" in await room.ask(OWNER, "/dream set 图片")


async def test_a_bad_value_gets_one_line_and_changes_nothing(room):
    await room.ask(OWNER, "/dream set never 工资")
    before = await room.ask(OWNER, "/dream set")
    for typed, words in {
        "colour red": "没有这一项",
        "pictures some": "管理员、全部、不读",
        "早报时间 25点": "8:30",
        "digest maybe": "开、关",
        "tokens 999万": "不能高过",
        "tokens -1": "10万",
        "never ，，，": "工资",
        "never " + "长" * 201: "200 字",
        "focus 。。。": "院校",
        "focus 不要闲聊": "写在「不记」里",
        "focus 服务器，密码是 hunter2!x": "密码",
    }.items():
        reply = await room.ask(OWNER, f"/dream set {typed}")
        assert words in reply and "\n" not in reply
    assert await room.ask(OWNER, "/dream set") == before


async def test_forbidding_a_topic_points_to_standing_facts_without_repeating_them(room):
    await room.ask(ANN, "/memory add 我工资八千")
    await room.ask(ANN, "/memory add 我不吃香菜")
    reply = await room.ask(OWNER, "/dream set never 工资")
    assert "#1 白鹭（工资）" in reply and "/memory forget 1" in reply and "八千" not in reply and "#2" not in reply
    assert "不记的话题" in await room.ask(ANN, "/memory add 工资涨了")
    await room.ask(OWNER, "/memory forget 1")
    assert "#1" not in await room.ask(OWNER, "/dream set never")
    assert "原来的「工资」已不在其中" in await room.ask(OWNER, "/dream set never 成绩")
