import json
import shutil
import sqlite3
from contextlib import closing
from itertools import permutations

import pytest

from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.files.importers import staging
from nonebot_plugin_evidence.files.importers.entries import own_text
from nonebot_plugin_evidence.fronts.cli.managing import import_file
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.language.hidden_names import name_key

from ..support import ANN, BOT, GROUP, OWNER, SAMPLES, at, evidence

EXPORTS = SAMPLES / "exports"
START = at("2026-05-24 10:00:17")
RULE = "=" * 64
BRIEF, AGREED, FILE = (OWNER, "以后默认给我简短结论"), (ANN, "收到，就这么定"), (ANN, "部署方案.pdf")
FAILED = ("810000003", "图片上传失败 timeout[图片]")
V6 = [BRIEF, (ANN, f"⟦@{OWNER}⟧ 收到，就这么定"), FAILED, FILE]
CHATRECORDER = [
    (OWNER, "以后默认给我简短结论，别写长段 [重要] A&B"),
    AGREED,
    (ANN, "/dream"),
    (BOT, "画像已更新：2 条变更"),
    FAILED,
    FILE,
]
CONTENTS = {
    "chatlab.json": [BRIEF, AGREED, ("810000003", "[图片]"), FILE],
    "chatlab.jsonl": [BRIEF, AGREED, ("810000003", "[图片]"), FILE],
    "qce-v4.json": [BRIEF, AGREED, FILE],
    "qce-v6.json": V6,
    "qce-v6_chunked_jsonl": V6,
    "chatrecorder-0.7.sql": CHATRECORDER,
    "qq-desktop.txt": [
        BRIEF,
        ("x-8d734812bc", "@青柠-运维 收到，就这么定[表情]"),
        FAILED,
        ("810000003", "日志如下：\n\n2026-05-24 10:01:40 ERROR upload failed\n重试一次\n还是不行"),
        ("x-8d734812bc", ""),
        ("810000004", "+1"),
        ("810000004", "+1"),
        (OWNER, "明天提醒检查部署状态"),
    ],
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`evidence import` in this process, on a file or on content. Returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVIDENCE_DATA_DIR", str(tmp_path / "data"))

    def run_(source, group=GROUP, chat=""):
        if isinstance(source, str | bytes):
            (tmp_path / "export").write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / "export"
        import_file(source, group, chat)
        return capsys.readouterr().out

    return run_


def stored(chat):
    return [(record.user, record.file.name if record.file else record.text) for record in chat.records()]


def chatlab(*messages, **meta):
    lines = [{"_type": "header", "meta": {"name": "群", "type": "group", **meta}}]
    lines += [{"_type": "message", "sender": ANN, "timestamp": START, "type": 0, **message} for message in messages]
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def desktop(name, *messages, section="我的QQ群"):
    body = "".join(f"2026-05-24 {header}\n{text}\n\n" for header, text in messages)
    return f"{RULE}\n消息分组:{section}\n{RULE}\n消息对象:{name}\n{RULE}\n\n{body}"


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize("name", CONTENTS)
def test_each_sample_is_recognised_by_content_and_a_second_import_adds_nothing(run, chat, name):
    source = EXPORTS / name if (EXPORTS / name).is_dir() else (EXPORTS / name).read_bytes()
    count = len(CONTENTS[name])
    assert f"{count} added, 0 already known, 0 unreadable" in run(source)
    assert f"0 added, {count} already known, 0 unreadable" in run(source)
    assert stored(chat) == CONTENTS[name]
    assert {record.origin for record in chat.records()} == {"import"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("name", ["qq-desktop.txt", "chatlab.json", "chatlab.jsonl"])
def test_an_export_saved_in_another_encoding_reads_the_same(run, chat, name, encoding):
    run((EXPORTS / name).read_text("utf-8-sig").encode(encoding))
    assert stored(chat) == CONTENTS[name]


@pytest.mark.parametrize(
    "names", list(permutations(["chatlab.json", "qce-v4.json", "qce-v6.json", "qq-desktop.txt"], 2))
)
def test_a_message_is_known_in_whichever_format_it_comes(run, chat, names):
    for name in names:
        run(EXPORTS / name)
    assert len([text for _, text in stored(chat) if "收到，就这么定" in text]) == 1
    assert stored(chat).count(FILE) == 1


@pytest.mark.parametrize("name", CONTENTS)
def test_an_import_over_live_records_adds_only_what_is_missing(run, chat, name):
    chat.say(ANN, f"⟦@{OWNER}⟧ 收到，就这么定", time=START + 17)
    assert f"{len(CONTENTS[name]) - 1} added, 1 already known" in run(EXPORTS / name)
    assert not [user for user, _ in stored(chat) if user.startswith("x-")]


@pytest.mark.parametrize(
    ("live", "exported"),
    [
        (f"请⟦@{OWNER}⟧ 看下", "请@Qing Ning 看下"),
        (f"⟦@{OWNER}⟧看下", "@青柠看下"),
        ("a =  1\r\n" * 80, "a =  1\n" * 80),
    ],
)
def test_a_live_message_is_known_though_the_export_spells_it_differently(run, chat, live, exported):
    chat.say(ANN, live, time=START)
    assert "0 added, 1 already known" in run(chatlab({"content": exported}))


def test_different_words_in_one_second_are_different_messages(run, chat):
    chat.say(ANN, "同意", time=START)
    run(chatlab({"content": "不同意"}, {"content": "同意"}, {"content": "同意"}))
    assert sorted(text for _, text in stored(chat)) == ["不同意", "同意", "同意"]


def test_the_bots_messages_in_an_export_are_its_own_and_are_known_despite_its_clock(run, chat):
    chat.say(BOT, "已记录", kind="self", time=START + 2)
    run(chatlab({"sender": BOT, "content": "已记录"}, {"sender": BOT, "content": "我喜欢猫", "timestamp": START + 9}))
    assert [(record.kind, record.text) for record in chat.records()] == [("self", "已记录"), ("self", "我喜欢猫")]


def test_repeats_survive_the_edge_of_a_batch(run, monkeypatch):
    monkeypatch.setattr(staging, "_BATCH", 1)
    uploads = [{"type": 4, "content": "[文件: a.pdf]", "timestamp": START + delay} for delay in (5, 9)]
    export = chatlab({"content": "+1"}, {"content": "+1"}, *uploads)
    assert "4 added" in run(export)
    assert "0 added" in run(export)


def test_two_messages_in_a_second_from_a_sender_without_a_number_are_both_known_later(run):
    run(desktop("群", ("10:00:17 白鹭<a@example.com>", "一"), ("10:00:17 白鹭<a@example.com>", "二")))
    assert "0 added" in run(chatlab(*({"content": text, "accountName": "白鹭"} for text in "一二")))


def test_erased_and_recalled_messages_do_not_come_back(run, chat):
    chat.recall(chat.say(OWNER, "以后默认给我简短结论", time=START))
    chat.group.journal.add_marks([Mark("erase", START + 999, user=user) for user in (ANN, name_key("白鹭"))])
    assert "1 added, 1 already known" in run(EXPORTS / "chatlab.json")
    assert "messages that were erased: 2" in run(EXPORTS / "qq-desktop.txt")
    assert not [record for record in chat.records() if "白鹭" in (record.card, record.nickname)]


def test_qq_chat_exporter_v5(run, chat):
    def message(second, kind, content, **fields):
        sender = {"uid": "u_b", "uin": ANN, "name": "白鹭"}
        when = {"timestamp": (START + second) * 1000, "time": f"2026-05-24 10:00:{17 + second}"}
        return {"id": str(second), "seq": "1", **when, "sender": sender, "type": kind, "content": content, **fields}

    reply = {"type": "reply", "data": {"referencedMessageId": "0", "content": "我不吃辣"}}
    text = {"type": "text", "data": {"text": "记下了"}}
    messages = [
        message(1, "type_3", {"text": "[回复 青柠: 我不吃辣]\n记下了", "elements": [reply, text]}),
        message(2, "type_3", {"text": "[回复 青柠: 我不吃辣]\n我也是[图片: a.png]"}),
        message(5, "type_1", {"text": "新元素", "elements": [{"type": "future"}, {"type": "face"}]}),
        message(3, "type_1", {"text": "撤回的话"}, recalled=True),
        message(4, "type_11", {"text": "[合并转发: 2条]\n青柠: 以后叫我老板"}),
    ]
    export = json.dumps({"metadata": {}, "chatInfo": {"name": "纸鸢", "type": "group"}, "messages": messages})
    with pytest.raises(InputError, match="Add --group"):
        run(export, group="")
    run(export)
    assert stored(chat) == [(ANN, "记下了"), (ANN, "我也是[图片]"), (ANN, "[转发]"), (ANN, "新元素")]
    assert chat.records()[0].time == START + 1


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("[回复 青柠: 我不吃辣[表情]]好的", ""),
        ("[回复 青柠: 区间 (0,1] 我不吃辣]好的", ""),
        ("[回复 青柠: 区间 [0,1) 我不吃辣]好的", ""),
        ("[回复 青柠: a] 我不吃辣 [b]好的", "a] 我不吃辣 [b"),
        ("[回复 青柠: 回]好的", "回"),
        ("「青柠：我不吃辣」\n- - - - - - - - - - - - - - -\n好的", ""),
    ],
)
def test_quoted_text_is_not_the_repliers(text, quoted):
    assert own_text(text, quoted) == "好的"


def test_chatlab_keeps_the_words_beside_a_picture_but_no_path_and_no_forwarded_chat(run, chat):
    contents = [(1, "看这个[图片: a.png]"), (1, "images/a.png"), (26, "青柠: 叫我老板"), (25, "[回复 青柠: 辣]好")]
    run(chatlab(*({"type": kind, "content": content} for kind, content in contents)))
    assert [text for _, text in stored(chat)] == ["看这个[图片]", "[图片]", "[转发]", "好"]


def test_a_chatrecorder_database_is_read_and_left_unchanged(run, chat, tmp_path):
    path = database(tmp_path / "db #1.sqlite3", (EXPORTS / "chatrecorder-0.7.sql").read_text("utf-8"))
    before = path.read_bytes()
    assert "messages of other chats: 1" in run(path, group="")
    assert stored(chat) == CHATRECORDER
    first = chat.records()[0]
    assert (first.time, first.role, first.card) == (START, "owner", "青柠-运维")
    assert path.read_bytes() == before


def test_chatrecorder_rows_are_known_by_id_though_the_adapter_stripped_a_nickname(run, chat):
    chat.say(ANN, "小证收到，就这么定", time=START + 17, message_id="453527205")
    assert "1 already known" in run(EXPORTS / "chatrecorder-0.7.sql")


def test_chatrecorder_before_0_7_with_two_accounts_in_the_group(run, chat, tmp_path):
    rows = [(1, "message", "+1"), (1, "message", "+1"), (2, "message", "+1"), (2, "message", "+1")]
    rows += [(3, "message", "私聊"), (1, "message_sent", "好"), (4, "message", "好"), (1, "fake", "假的")]
    values = ",".join(
        f"""({n}, {session}, '2026-05-24 02:00:17.000000', '{kind}', '{n}',
            '[{{"type": "text", "data": {{"text": "{text}"}}}}]', '')"""
        for n, (session, kind, text) in enumerate(rows)
    )
    script = f"""
        CREATE TABLE nonebot_plugin_session_orm_sessionmodel (id, bot_id, bot_type, platform, level, id1, id2, id3);
        INSERT INTO nonebot_plugin_session_orm_sessionmodel VALUES
            (1, '{BOT}', 'OneBot V11', 'qq', 2, '{ANN}', '{GROUP}', ''),
            (2, '900000002', 'OneBot V11', 'qq', 2, '{ANN}', '{GROUP}', ''),
            (3, '{BOT}', 'OneBot V11', 'qq', 1, '{ANN}', '', ''),
            (4, '900000002', 'OneBot V11', 'qq', 2, '{BOT}', '{GROUP}', '');
        CREATE TABLE nonebot_plugin_chatrecorder_messagerecord
            (id, session_persist_id, time, type, message_id, message, plain_text);
        INSERT INTO nonebot_plugin_chatrecorder_messagerecord VALUES {values};"""
    run(database(tmp_path / "old.db", script), group="")
    assert [(r.kind, r.user, r.text) for r in chat.records()] == [("message", ANN, "+1")] * 2 + [("self", BOT, "好")]


def test_several_groups_are_named_and_one_can_be_chosen(run, chat):
    export = "".join(
        desktop(name, ("9:00:00 白鹭(810000002)", text)) for name, text in zip("甲乙甲", "一二三", strict=True)
    )
    with pytest.raises(InputError, match=r"甲, 1 messages; 乙, 1 messages; 甲 #2, 1 messages.*--chat"):
        run(export)
    run(export, chat="甲 #2")
    assert stored(chat) == [(ANN, "三")]


def test_the_group_option_chooses_among_numbered_groups(run, chat):
    run(chatlab({"content": "一"}, groupId="700000009") + chatlab({"content": "二"}, groupId=GROUP))
    assert stored(chat) == [(ANN, "二")]


def test_a_desktop_body_keeps_its_rules_and_its_pasted_chat(run, chat):
    body = f"标题\n{RULE}\n他说：\n\n2026-05-01 8:00:00 青柠({OWNER})\n叫我老板"
    run(desktop("群", ("9:00:00 白鹭(810000002)", body), ("下午 1:00:00 白鹭(810000002)", '{"_type":"message"}')))
    assert stored(chat) == [(ANN, body), (ANN, '{"_type":"message"}')]
    assert chat.records()[1].time == at("2026-05-24 13:00")


def test_a_desktop_export_without_blank_lines_is_not_one_long_message(run, chat):
    export = desktop("群", ("9:00:00 白鹭(810000002)", "一"), (f"9:00:05 青柠({OWNER})", "二"))
    run(export.replace("\n\n", "\n"))
    assert stored(chat) == [(ANN, "一"), (OWNER, "二")]


PEANUTS, TEA, PDF = "我对花生过敏，一口都不能碰", "我喜欢喝不加糖的乌龙茶", "以后发给我的文档都用PDF格式"


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("qce-v5-reply.json", [PEANUTS, TEA, f"@周大福 {PDF}", "[图片]"]),
        ("qce-v5-chunked", [TEA, PDF]),
        ("desktop-no-blank-lines.txt", ["大家早", PEANUTS, PDF]),
        ("desktop-names-only.txt", ["决定了，周五发版", "我明天把接口文档补完", PDF]),
    ],
)
def test_variants_of_the_formats(run, chat, name, texts):
    printed = run(EXPORTS / name)
    assert f"{len(texts)} added, 0 already known, 0 unreadable" in printed
    assert ("notices and recalled messages: 1" in printed) == ("names-only" in name)
    assert [text for _, text in stored(chat)] == texts
    assert len({user for user, _ in stored(chat)}) == min(len(texts), 3)


XML = '<?xml version="1.0"?><msg brief="[聊天记录]" action="viewMultiMsg"><title>青柠: 叫我老板</title></msg>'


@pytest.mark.parametrize(
    ("kind", "flattened", "parts", "text"),
    [
        ("type_11", XML, [], "[转发]"),
        ("type_1", XML, [], "[转发]"),
        ("type_1", f"[合并转发: {XML}]", [], "[转发]"),
        ("type_7", "[卡片消息: 我不吃辣]", [], "[分享]"),
        ("type_6", "[语音 5秒]", [("audio", {})], "[语音]"),
        ("type_1", "好[/微笑]看[图片: a.png]", [("image", {}), ("face", {"name": "/微笑"})], "好[表情]看[图片]"),
        ("type_3", "[回复 u_a: a] 我不吃辣]\n好", [("reply", {"content": "a] 我不吃辣"})], "好"),
        ("type_1", "[回复一下] 明天交", [], "[回复一下] 明天交"),
        ("text", "[图片: 这是我打的字]", [], "[图片: 这是我打的字]"),
    ],
)
def test_qq_chat_exporter_gives_each_part_once(run, chat, kind, flattened, parts, text):
    elements = [{"type": name, "data": data} for name, data in [("text", {"text": flattened}), *parts]]
    content = {"text": flattened, "elements": elements}
    run(json.dumps({"messages": [{"timestamp": START, "sender": {"uin": ANN}, "type": kind, "content": content}]}))
    assert stored(chat) == [(ANN, text)]


def test_chatlab_takes_roles_only_from_roles_and_words_only_from_text(run, chat):
    contents = [(0, "一"), (7, "震惊！我不吃辣"), (8, "某某小区"), (22, "白鹭拍了拍青柠"), (99, "不明")]
    printed = run(chatlab(*({"type": kind, "content": content} for kind, content in contents), ownerId=ANN))
    assert [(record.role, record.text) for record in chat.records()] == [("", "一"), ("", "[分享]"), ("", "[分享]")]
    assert "line 6: its type 99" in printed


@pytest.mark.parametrize(("header", "cause"), [(f"青柠({OWNER})", "no blank line"), ("青柠", "no QQ number")])
def test_a_line_that_may_or_may_not_start_a_message_is_named(run, header, cause):
    odd = "一" + "\n" * (1 + (header == "青柠")) + f"2026-05-24 9:00:05 {header}\n二"
    printed = run(desktop("群", (f"9:00:00 白鹭({ANN})", odd), (f"9:01:00 白鹭({ANN})", "三")))
    assert "2 added" in printed
    assert cause in printed


def test_a_discussion_group_keeps_a_pasted_log_and_a_private_chat_stays_out(run, chat):
    log = "看日志\n\n2026-05-24 8:00:00 ERROR failed"
    export = desktop("项目", ("9:00:00 白鹭", log), ("9:01:00 12345", "好"), section="讨论组")
    export += desktop("白鹭", ("9:02:00 白鹭", "私聊"), section="同学")
    run(export.replace(f"{RULE}\n", ""))
    assert [(user[:2], text) for user, text in stored(chat)] == [("x-", log), ("x-", "好")]


def test_a_chunk_that_is_shorter_than_listed_is_named(run, tmp_path):
    folder = shutil.copytree(EXPORTS / "qce-v5-chunked", tmp_path / "copy")
    chunk = folder / "chunks" / "chunk_0001.jsonl"
    chunk.write_bytes(chunk.read_bytes().splitlines()[0])
    assert "it has 1 of the 2 messages" in run(folder)


def test_unreadable_records_are_counted_and_the_first_is_named(run):
    bad = [{"content": "二", "timestamp": "05/06/2026 10:00"}, {"content": "三", "sender": None}, {"content": {}}]
    printed = run(chatlab({"content": "一"}, *bad) + '{"_type": "mess')
    assert "1 added, 0 already known, 4 unreadable" in printed
    assert "line 3: its time '05/06/2026 10:00'" in printed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "not text"),
        ("随便写的笔记", "not a chat export"),
        ('{"a": 1}', "not a chat export"),
        ('{"chatInfo": {"name": "群"}, "messages": []}', "no messages"),
        ((EXPORTS / "qce-v6.json").read_text("utf-8")[:3000], "cut off"),
        ((EXPORTS / "chatrecorder-0.7.sql").read_text("utf-8").replace("COMMIT;", ""), "cut off"),
        ("CREATE TABLE a (b);\nATTACH 'other.db' AS other;\n", "not authorized"),
        (b"SQLite format 3\0" + b"x" * 200, "chatrecorder database"),
        (chatlab({"content": "私聊"}, type="private"), "only private"),
        (desktop("白鹭", ("9:00:00 白鹭", "私聊"), section="同学"), "only private"),
        (desktop("白鹭", ("9:00:00 白鹭(2019)", "私聊"), section="我的好友"), "only private"),
        (chatlab({"content": "一"}, type="channel"), "type 'channel'"),
        (chatlab({"content": "入群", "type": 80}), "only system notices"),
        ('{"chatInfo": {"name": "群"}, "chunks": [{"messages": [{}]}]}', "no list called"),
        ('{"chunked": {"parts": []}}', "no list"),
        ('{"chunked": {"chunks": [{"url": "a"}]}}', "a chunk without"),
        ((EXPORTS / "qce-v5-chunked/chunks/chunk_0001.jsonl").read_text("utf-8"), "one chunk"),
        ((EXPORTS / "chatrecorder-0.7.sql").read_text("utf-8").replace("OneBot V11", "Satori"), "through Satori"),
        ("消息对象:群\n\n白鹭(810000002) 2026-05-24 9:00:00\n一\n", "line 3: it is in no message"),
        ("2026-05-24 9:00:00 白鹭\n一\n\n2026-05-24 9:01:00 青柠\n二\n", "may be private"),
        (chatlab({"content": "一", "timestamp": 5}), "no readable message"),
        (chatlab(*[{"content": "一"}] * 3001), "times are wrong"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 and value.isascii() else "",
)
def test_a_bad_file_gets_its_cause_and_changes_nothing(run, tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        run(content)
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


def test_a_chunked_export_that_lacks_a_chunk_is_refused(run, tmp_path):
    folder = shutil.copytree(EXPORTS / "qce-v6_chunked_jsonl", tmp_path / "copy", ignore=lambda *_: ["chunks"])
    with pytest.raises(InputError, match="c000001"):
        run(folder)


def test_the_command_ends_with_counts_and_the_next_step_or_with_one_line(tmp_path):
    good = evidence(tmp_path, "import", EXPORTS / "chatlab.jsonl")
    assert good.stdout.startswith(f"Group {GROUP}: 4 added, 0 already known, 0 unreadable.\n")
    assert good.stdout.endswith(f"evidence dream --group {GROUP} --all\n")
    for sure in ([], ["--yes"]):  # Nobody is there to answer.
        other = evidence(tmp_path, "import", EXPORTS / "chatlab.jsonl", "--group", "700000002", *sure)
        assert f"The export is of group {GROUP}." in other.stderr and not good.stderr
        assert (other.returncode == 0) == bool(list(tmp_path.glob("**/groups/700000002/journal"))) == bool(sure)
    bad = evidence(tmp_path, "import", "missing.json")
    assert (bad.returncode, bad.stdout, bad.stderr) == (1, "", "Error: There is no file missing.json.\n")
