"""Searching the whole text of uploads."""

import hashlib
from pathlib import Path

import msgspec
import pytest
from msgspec import structs

from nonebot_plugin_evidence.answers.summaries import summarise_file
from nonebot_plugin_evidence.files import parsers
from nonebot_plugin_evidence.files.intake import Quota, extract, extraction_of, read_again
from nonebot_plugin_evidence.files.upload_store import EXTRACTED, PLACES, UploadEntry
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.search import engine, passage_index, retrieval
from nonebot_plugin_evidence.search.passage_index import PassageIndex
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service.upkeep import erasure

from ..ask.support import ask, chatter, citing, found, search
from ..files import tabled
from ..support import ANN, BOB, Chat, eventually, files_holding
from ..upkeep.test_retention import night

PHYSICS = "考试.pdf 第2页「期末考试安排」：课程：大学物理；考试时间：6月23日 14:00；地点：实验楼C303；备注：闭卷"
LOGINS = "姓名,密码,家长电话\n王芳,sunflower,62345678\n李强,我去年确诊了抑郁症,\n"


def upload(chat, user, name, content):
    """As the bot does it, but without a process for the parser."""
    content, shelf = content.encode() if isinstance(content, str) else content, chat.group.files
    record = chat.say(user, "[文件]", kind="file", file=Upload(name, len(content)))
    entry = UploadEntry(record=record.id, user=user, time=record.time, name=name, parser=parsers.parser_for(name))
    shelf.begin(entry)
    (original := shelf.download_folder(entry) / name).write_bytes(content)
    parsed = parsers.parse(original, entry.parser, 600)
    for file, written in extraction_of(original, entry.parser, parsed).contents.items():
        original.with_name(file).write_bytes(written)
    shelf.finish(entry, parsed.status, original.parent, hashlib.sha256(content).hexdigest())
    return record


def rows(count):
    return "宿舍,通知\n" + "".join(f"{number}号,聚会报名第{number}批\n" for number in range(count))


def test_a_row_of_the_oldest_upload_is_found_and_cited(chat):
    upload(chat, ANN, "考试.pdf", tabled.exam_pdf())
    for number in range(205):
        upload(chat, BOB, f"{number}.txt", f"第{number}周的考试复习资料")
    PassageIndex(chat.group.files).catch_up()
    assert search(chat, "物理在哪考啊")[0].shown == PHYSICS


def test_a_member_finds_their_own_row_by_name_or_as_me(chat):
    chat.say(ANN, "大家好")
    name = chat.group.journal.roster().name_of(ANN)
    upload(chat, BOB, "值日.csv", "姓名,值日\n" + "".join(f"路人{n},周一\n" for n in range(99)) + f"{name},周四\n")
    for question in (f"{name}哪天值日", "我哪天值日", name):
        hit = next(hit for hit in search(chat, question, member=ANN) if hit.category == "文件")
        assert f"{name}；值日：周四" in hit.shown and name not in hit.text


def test_a_long_table_crowds_out_neither_the_chat_nor_other_files(chat):
    chatter(chat, 40)
    upload(chat, ANN, "须知.txt", "各位同学请注意，这次的聚会需要提前报名，名额一共只有三十个，先到先得。")
    upload(chat, BOB, "名单.csv", rows(3000))
    chat.say(ANN, "聚会报名找班长")
    hits = Retrieval(chat.group, chat.now, Audience(is_admin=True)).briefly("聚会报名")
    assert "聚会报名找班长" in [hit.shown for hit in hits]
    assert len([hit for hit in hits if hit.category == "文件"]) == 2
    assert any("三十个" in text for text in found(chat, "聚会报名", 1500))


async def test_a_search_says_when_it_has_not_seen_every_file(chat, monkeypatch):
    monkeypatch.setattr(passage_index, "_STEP_CHARACTERS", 3000)
    monkeypatch.setattr(retrieval, "_INDEXING_SECONDS", 1e-9)
    upload(chat, BOB, "名单.csv", rows(400) + "末尾,紫水晶\n")
    first = Retrieval(chat.group, chat.now, Audience(is_admin=True))
    with monkeypatch.context() as patch:
        patch.setattr(PassageIndex, "catch_up_later", lambda _index: None)
        assert (first.search("紫水晶", 600), first.unread_files) == ([], 1)
    Retrieval(chat.group, chat.now, Audience(is_admin=True)).search("紫水晶", 600)
    await eventually(lambda: not engine._unfinished)
    assert first.search("紫水晶", 600) and not first.unread_files


async def test_what_an_earlier_release_read_is_found_at_once_and_then_gets_its_pages(chat):
    entry = chat.group.files.entry(upload(chat, ANN, "考试.pdf", tabled.exam_pdf()).id)
    folder = chat.group.files.folder / entry.folder
    (folder / PLACES).unlink()
    (folder / EXTRACTED).write_text((folder / EXTRACTED).read_text("utf-8").replace("\t", " "), "utf-8")
    assert search(chat, "物理在哪考")[0].shown == PHYSICS.replace("第2页", "提取文字第6行")
    await read_again(chat.group.files)
    assert search(chat, "物理在哪考")[0].shown == PHYSICS


def as_released(chat, name, content, status, text=""):
    """What 0.2.0 left of a file that it misread or refused."""
    shelf = chat.group.files
    entry = shelf.entry(upload(chat, ANN, name, content).id)
    folder = shelf.folder / entry.folder
    for file in (EXTRACTED, PLACES):
        (folder / file).unlink(missing_ok=True)
    if text:
        (folder / EXTRACTED).write_text(text, "utf-8")
        (folder / PLACES).write_text('[["工作表「Sheet」",1,0]]', "utf-8")
    (shelf.folder / "uploads" / f"{entry.record}.json").write_bytes(
        msgspec.json.encode(structs.replace(entry, status=status))
    )
    return shelf.entry(entry.record)


async def test_what_was_misread_or_refused_is_read_again_once(chat, monkeypatch):
    shelf, samples = chat.group.files, Path(__file__).parents[1] / "samples/uploads"
    dates = as_released(
        chat, "a.xlsx", (samples / "chinese_dates.xlsx").read_bytes(), "extracted", "课程\t考试日期\n陶艺\t46399\n"
    )
    refused = as_released(chat, "b.xls", (samples / "web_page.xls").read_bytes(), "unsupported")
    shelf.set_model_summary(dates, "两门考试")
    assert "46399" in found(chat, "陶艺")[0]
    await read_again(shelf)
    assert "考试日期：2027-01-12" in found(chat, "陶艺考试日期")[0] and "艺术楼305" in found(chat, "书法教室")[0]
    assert (shelf.entry(refused.record).status, shelf.model_summary(dates)) == ("extracted", "两门考试")
    assert "2027-01-12" in shelf.entry(dates.record).preview
    assert shelf.outdated() == []


async def test_reading_again_costs_no_text_and_keeps_the_masks(chat):
    shelf = chat.group.files
    as_released(chat, "a.xlsx", b"PK\3\4 damaged since", "extracted", "暗格里有紫水晶\n")
    dropped = as_released(chat, "b.xlsx", b"dropped", "extracted", "姓名\t密码\n班⻓\n王芳\tsunflower\n")
    shelf.original(dropped).unlink()
    await read_again(shelf)
    assert found(chat, "紫水晶") and found(chat, "班长") and shelf.outdated() == []
    assert search(chat, "王芳")[0].shown == "b.xlsx 工作表「Sheet」第3行：姓名：王芳；密码：[密码]"


async def test_a_new_upload_mends_content_whose_original_was_dropped(chat):
    content = tabled.workbook(表=[["课程", "教室"], ["陶艺", "艺术楼201"]])
    chat.group.files.original(as_released(chat, "a.xlsx", content, "extracted", "陶艺 读错了\n")).unlink()
    upload(chat, BOB, "b.xlsx", content)
    assert "教室：艺术楼201" in found(chat, "陶艺")[0]


def test_the_quota_takes_only_the_original(chat):
    entry = chat.group.files.entry(upload(chat, ANN, "考试.pdf", tabled.exam_pdf()).id)
    Quota(chat.workspace.folder, 0).enforce()
    assert not chat.group.files.original(entry) and search(chat, "物理")[0].shown == PHYSICS


def test_shared_content_goes_with_its_last_upload(chat):
    first, second = (upload(chat, user, f"{user}.txt", "暗格里有紫水晶") for user in (ANN, BOB))
    assert [hit.record for hit in search(chat, "紫水晶")] == [second.id]
    chat.group.journal.add_marks([Mark("recall", chat.now, second.id)])
    assert [hit.record for hit in search(chat, "紫水晶")] == [first.id]
    erasure.erase(chat.group, ANN, chat.now)
    assert not files_holding(chat.workspace.folder, "紫水晶") and not found(chat, "紫水晶")


@pytest.mark.parametrize("damaged", ["passages/passages.db", "files/*/.passages.jsonl"])
def test_what_is_derived_can_be_deleted(chat, damaged):
    upload(chat, ANN, "a.txt", "暗格里有紫水晶")
    assert found(chat, "紫水晶")
    next(chat.group.folder.glob(damaged)).unlink()
    assert found(chat, "紫水晶")


async def test_no_request_holds_a_secret_column_or_a_confidence(model_chat, endpoint, tmp_path):
    entry = model_chat.group.files.entry(upload(model_chat, BOB, "账号.csv", LOGINS).id)
    endpoint.then(citing("王芳", "是[电话1]"), {"summary": "一份名单"})
    reply = await ask(model_chat, "王芳和李强的家长电话和密码")
    assert reply.retrieval.restore(reply.text, reply.cited) == "是62345678"
    assert reply.cited[0].shown == "账号.csv 第2行：姓名：王芳；密码：[密码]；家长电话：62345678"
    await summarise_file(model_chat.group, entry, 2000, model_chat.now)
    sent = "".join(call.user for call in endpoint.calls)
    assert sent.count("姓名：王芳") == 2 and not [word for word in ("sunflower", "62345678", "抑郁") if word in sent]
    (tmp_path / "a.csv").write_text(LOGINS, "utf-8")
    assert (await extract(tmp_path / "a.csv")).preview.startswith("姓名,密码,家长电话 王芳,[密码],[电话]")


async def test_retention_takes_the_text_unless_a_newer_upload_shares_it(open_workspace):
    chat = Chat(open_workspace(journal_days=10))
    old = upload(chat, ANN, "考试.pdf", tabled.exam_pdf())
    upload(chat, ANN, "旧.txt", "暗格里有紫水晶")
    assert found(chat, "物理")
    await night(chat, 40)
    assert not found(chat, "物理") and not files_holding(chat.workspace.folder, "实验楼")
    assert chat.group.files.original(chat.group.files.entry(old.id))
    again = upload(chat, BOB, "新.txt", "暗格里有紫水晶")
    await night(chat, 1)
    assert [hit.record for hit in search(chat, "紫水晶")] == [again.id]
