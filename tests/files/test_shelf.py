import hashlib
import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pathvalidate import is_valid_filename

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.files.intake import Quota, take_in
from nonebot_plugin_evidence.files.upload_store import EXTRACTED, SUMMARY, UploadStore, stored_name
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.service.upkeep.erasure import erase
from nonebot_plugin_evidence.settings import Settings

from ..gateways import Served
from ..support import ANN, BOB, GROUP, Chat, evidence, files_holding

_moments = count(10**9)


def report(chat, user, name, size=0):
    record = chat.say(user, "[文件]", kind="file", file=Upload(name, size))
    return record, next(entry for entry in chat.group.files.catch_up() if entry.record == record.id)


def shelve(chat, user, name, content):
    """An upload that is already downloaded. Returns its record and its folder."""
    shelf, (record, entry) = chat.group.files, report(chat, user, name, len(content))
    shelf.begin(entry)
    for file in (stored_name(name), SUMMARY):
        (shelf.download_folder(entry) / file).write_bytes(content)
        os.utime(shelf.download_folder(entry) / file, (moment := next(_moments), moment))
    return record, shelf.finish(entry, "extracted", shelf.download_folder(entry), hashlib.sha256(content).hexdigest())


async def fetch(chat, host, user, name, content):
    async def links():
        yield host.link(Served(content))

    _, entry = report(chat, user, name, len(content))
    return await take_in(chat.group.files, entry, links(), Settings(file_private_hosts=host.address))


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@given(st.text(max_size=400) | st.lists(st.sampled_from([*"./\\: \0", "CON", "nul", "COM1", "txt", "长"])).map("".join))
@example("../x")
@example(".CON")
@example("CON .txt")
@example("Summary.MD")
@example("😀" * 300 + ".pdf")
def test_any_name_becomes_one_file_name_that_windows_accepts(name):
    safe = stored_name(name)
    assert is_valid_filename(safe, platform="universal")
    assert safe.strip(".")
    assert safe.lower() not in (SUMMARY, EXTRACTED)
    assert len(safe.encode()) < 128


@pytest.mark.parametrize("suffix", [".pdf", ".tar.gz", ".properties"])
def test_a_shortened_name_keeps_its_suffix(suffix):
    assert stored_name("长" * 300 + suffix) == "长" * 32 + suffix


def test_shared_content_outlives_one_uploader_but_not_under_their_name(chat):
    first, folder = shelve(chat, ANN, "白鹭的私货.txt", b"shared")
    assert shelve(chat, BOB, "公开.txt", b"shared")[1] == folder
    chat.recall(first)
    chat.group.files.remove_hidden(chat.group.journal.marks())
    assert names_in(folder) == {"公开.txt", SUMMARY}
    erase(chat.group, BOB, chat.now)
    assert not folder.exists()
    assert not files_holding(chat.group.folder, "公开")


def test_an_upload_withdrawn_during_its_download_is_not_stored(chat):
    shelf, (record, entry) = chat.group.files, report(chat, ANN, "a.txt")
    assert shelf.begin(entry)
    chat.recall(record)
    chat.group.files.remove_hidden(chat.group.journal.marks())
    assert not shelf.download_folder(entry).exists()
    assert not shelf.begin(entry)
    shelf.finish(entry, "expired")
    assert shelf.entry(record.id) is None


def test_a_failure_does_not_end_an_upload_whose_second_report_has_just_come(chat):
    record, entry = report(chat, ANN, "a.txt")
    chat.say(ANN, "[文件]", kind="file", file=Upload("a.txt", 5, "id"), message_id="", time=record.time)
    chat.group.files.catch_up()
    chat.group.files.finish(entry, "expired")
    assert [(entry.size, len(entry.reports)) for entry in chat.group.files.catch_up()] == [(5, 2)]


def test_new_uploads_ordinary_recalls_and_the_index_do_not_read_every_entry(chat, monkeypatch):
    chat.group.record([chat.message(ANN, "[文件]", kind="file", file=Upload(f"{n}.txt")) for n in range(80)])
    for entry in chat.group.files.catch_up():
        chat.group.files.finish(entry, "expired")
    assert not chat.group.files.catch_up()
    read, entry_of = set(), UploadStore._entry
    monkeypatch.setattr(UploadStore, "_entry", lambda self, record: read.add(record) or entry_of(self, record))
    chat.recall(chat.say(BOB, "说错了"))
    chat.group.files.remove_hidden(chat.group.journal.marks())
    assert {report(chat, BOB, "new.txt")[0].id} == read
    assert len(chat.group.files.index_lines()) == 8
    assert len(read) < 40


def test_ignored_members_and_imports_get_no_entry(chat):
    chat.say(ANN, "[文件]", kind="file", file=Upload("ignored.txt"))
    chat.say(BOB, "[文件]", kind="file", file=Upload("imported.txt"), origin="import")
    assert chat.group.files.catch_up({ANN}) == chat.group.files.index_lines() == []


def test_a_name_that_moderation_refused_leaves_the_index(chat):
    record, _ = shelve(chat, ANN, "a.txt", b"a")
    chat.group.journal.add_marks([Mark("withhold", chat.now, record.id)])
    assert chat.group.files.index_lines() == []


def test_the_quota_drops_the_oldest_originals_of_all_groups_and_keeps_summaries(chat):
    other = Chat(chat.workspace, "700000002")
    folders = [shelve(group, ANN, "a.txt", bytes([n]) * 100)[1] for n, group in enumerate((chat, other, chat))]
    quota = Quota(chat.workspace.folder, 250)
    quota.enforce()
    assert list(map(names_in, folders)) == [{SUMMARY}, {SUMMARY, "a.txt"}, {SUMMARY, "a.txt"}]
    assert chat.group.files.note_on(chat.records()[0]).path == ""
    quota.enforce(shelve(chat, BOB, "again.txt", bytes(100))[1])
    assert list(map(names_in, folders)) == [{SUMMARY, "again.txt"}, {SUMMARY}, {SUMMARY, "a.txt"}]


def test_the_quota_drops_nothing_for_a_recalled_file_or_one_that_could_never_fit(chat):
    quota = Quota(chat.workspace.folder, 250)
    quota.enforce(oldest := shelve(chat, ANN, "a.txt", b"a" * 100)[1])
    recalled, folder = shelve(chat, ANN, "b.txt", b"b" * 100)
    quota.enforce(folder)
    chat.recall(recalled)
    chat.group.files.remove_hidden(chat.group.journal.marks())
    quota.enforce(shelve(chat, ANN, "c.txt", b"c" * 100)[1])
    quota.enforce(huge := shelve(chat, ANN, "d.txt", b"d" * 300)[1])
    assert (names_in(oldest), names_in(huge)) == ({SUMMARY, "a.txt"}, {SUMMARY})


REPORT = "本周完成网关迁移，联系13812345678\n" + "中间是很长的正文。\n" * 400 + "结尾的暗号"


async def test_a_dream_gets_the_file_row_and_the_index_but_not_the_text(model_chat, endpoint, host):
    model_chat.say(ANN, "我以后每周五发周报，大家记得看")
    model_chat.now -= 150
    folder = await fetch(model_chat, host, ANN, "周报.txt", REPORT.encode())
    await fetch(model_chat, host, BOB, "13812345678\n9 | 决策.bin", b"\0")
    await model_chat.dream()
    sent = endpoint.calls[0].user
    assert "| 文件 | 05-24 10:03 | 用户A | 上传 周报.txt，已提取摘要 | 文件事件" in sent
    name, path, size, parser, summary, preview, related = next(
        line for line in sent.splitlines() if line.startswith("周报.txt | ")
    ).split(" | ")
    assert (model_chat.group.folder / path).read_bytes() == REPORT.encode()
    assert (name, size, parser, summary) == ("周报.txt", "11KB", "text", f"files/{folder.name}/summary.md")
    assert preview.startswith("本周完成网关迁移")
    assert related.startswith("1,2")
    assert "周报.txt（11KB，已提取摘要）" in sent.partition("# 文件索引")[2].partition("# 运行提示")[0]
    for hidden in ("13812345678", "结尾的暗号", host.address, "\n9 | 决策"):
        assert hidden not in sent


async def test_the_command_lists_shows_and_only_on_request_summarises(chat, endpoint, host, tmp_path):
    def file(*arguments):
        model = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
        return evidence(tmp_path, "file", "--group", GROUP, *arguments, **model)

    folder = await fetch(chat, host, ANN, "周报.txt", REPORT.encode())
    await fetch(chat, host, BOB, "周报.bin", b"\0")
    listed = file().stdout.splitlines()
    assert "| 周报.bin | 1B |" in listed[0]
    assert listed[1].endswith(f"| 周报.txt | 11KB | files/{folder.name} | extracted (已提取摘要)")
    assert "本周完成网关迁移" in file(f"files/{folder.name}/summary.md").stdout
    for name, cause in (("周报", "Several uploads match"), ("周报.bin", "no extracted text: unsupported")):
        refused = file(name, "--summarize")
        assert refused.returncode == 1
        assert cause in refused.stderr
    assert not endpoint.calls

    endpoint.then({"summary": "网关迁移做完了"})
    done = file("周报.txt", "--summarize", "--budget", "500")
    assert done.stdout.endswith("## 模型摘要\n\n网关迁移做完了\n")
    assert "--budget" in done.stderr
    (call,) = endpoint.calls
    assert "本周完成网关迁移" in call.user
    assert "13812345678" not in call.user
    assert len(call.user) < 800


def test_the_quota_passes_over_an_original_that_windows_holds_open(chat, monkeypatch):
    folders = [shelve(chat, ANN, f"{name}.txt", name.encode() * 100)[1] for name in "abc"]
    unlink = Path.unlink

    def unless_open(path, **options):
        if path.name == "a.txt":
            raise PermissionError(13, "The file is being used by another process")
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", unless_open)
    Quota(chat.workspace.folder, 200).enforce()
    assert [names_in(folder) - {SUMMARY} for folder in folders] == [{"a.txt"}, set(), {"c.txt"}]


def test_an_entry_saved_as_gbk_is_named_as_damaged(chat):
    record, _ = report(chat, ANN, "周报.pdf")
    path = chat.group.files.folder / "uploads" / f"{record.id}.json"
    path.write_bytes(path.read_text("utf-8").encode("gbk"))
    with pytest.raises(StorageError, match="is damaged"):
        list(chat.group.files.entries())
