import asyncio
from datetime import date
from datetime import time as time_of_day

import docx
import psutil
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from msgspec import structs

from nonebot_plugin_evidence.files import intake, office, parsers
from nonebot_plugin_evidence.files.child import Parsed

from ..support import eventually
from . import documents
from .documents import OLE, pdf, saved, slides, tarred, word, xls, xlsx, zipped

ROWS = [
    ["五月预算"],
    [],
    ["项目", "金额", "日期"],
    ["服务器\n续费", 1200.0, date(2026, 5, 24)],
    [0.1 + 0.2, True, "#DIV/0!", time_of_day(9, 30), 13812345678],
]
SHEET = "# 预算\n五月预算\n项目\t金额\t日期\n服务器 续费\t1200\t2026-05-24\n0.3\tTrue\t#DIV/0!\t09:30\t13812345678\n"
TABLE = "五月预算\n项目,金额\n服务器,1200\n"


@pytest.fixture
def parse(tmp_path):
    def parse_(name, content, seconds=600):
        (tmp_path / name).write_bytes(content)
        return structs.replace(parsers.parse(tmp_path / name, parsers.parser_for(name), seconds), places=[])

    return parse_


READABLE = {
    "a.pdf": (lambda: pdf("Gateway moved", "Page two"), "Gateway moved\nPage two\n"),
    "no-copying.PDF": (lambda: pdf("Opens freely", password=""), "Opens freely\n"),
    "a.docx": (lambda: word("周报", "完成网关迁移"), "# 周报\n完成网关迁移\n"),
    "a.pptx": (lambda: slides("路线图", "六月上线", "别提预算"), "# 路线图\n六月上线\n别提预算\n"),
    "a.xlsx": (lambda: xlsx(ROWS), SHEET),
    "a.xls": (lambda: xls(ROWS), SHEET),
    "really-xlsx.xls": (lambda: xlsx(ROWS), SHEET),
    "really-xls.xlsx": (lambda: xls(ROWS), SHEET),
    "a.md": (lambda: "# 说明\r\n\r\n先装依赖".encode(), "# 说明\n先装依赖\n"),
    "a.py": (lambda: b"def f():\n    return 1\n", "def f():\n    return 1\n"),
    "Makefile": (lambda: b"all:\n", "all:\n"),
    "colours.log": (lambda: b"\x1b[32mok\x1b[0m\x07\n\0\0\0again\n", "ok\nagain\n"),
}


@pytest.mark.parametrize("name", READABLE)
def test_each_format_gives_its_text(parse, name):
    build, text = READABLE[name]
    assert parse(name, build()) == Parsed("extracted", text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_table_with_a_title_reads_the_same_however_it_was_saved(parse, encoding):
    assert parse("a.csv", TABLE.replace("\n", "\r\n").encode(encoding)).text == TABLE


def test_word_text_is_found_in_tables_boxes_and_form_fields_once_each(parse):
    document = docx.Document()
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "排班"
    table.cell(1, 0).text = "周一"
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = "白鹭"
    box = "<w:txbxContent><w:p><w:r><w:t>框里的字</w:t></w:r></w:p></w:txbxContent>"
    field = (
        f'<w:sdt {nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"><w:sdtContent><w:p>'
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>"
        "<w:del><w:r><w:delText>删掉的</w:delText></w:r></w:del><w:ins><w:r><w:t>补上的</w:t></w:r></w:ins>"
        "</w:p></w:sdtContent></w:sdt>"
    )
    document.element.body.insert(1, parse_xml(field))
    assert parse("a.docx", saved(document.save)).text == "排班\n周一\t白鹭\n框里的字\n补上的\n"


def test_archives_are_listed_and_never_unpacked(parse, tmp_path):
    members = {"../escape.txt": b"inside", "资料/周报.txt": b"x" * 2048}
    gbk = zipped({"../escape.txt": b"inside", "AAAA/BBBB.txt": b"x" * 2048}).replace(
        b"AAAA/BBBB", "资料/周报".encode("gbk")
    )
    archives = {"a.zip": zipped(members), "b.zip": gbk, "a.tar.gz": tarred(members), "b.tgz": tarred(members, "gbk")}
    for name, content in archives.items():
        assert parse(name, content) == Parsed("listed", "../escape.txt\t6B\n资料/周报.txt\t2KB\n")
    assert {path.name for path in tmp_path.iterdir()} == set(archives)


UNREADABLE = {
    "locked.pdf": (lambda: pdf("secret", password="1234"), "encrypted"),
    "locked.docx": (lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "locked.xlsx": (lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    # A FILEPASS record in place of the code page's.
    "locked.xls": (lambda: xls(ROWS).replace(b"\x42\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00"), "encrypted"),
    "scan.pdf": (documents.scan, "scanned"),
    "half.pdf": (lambda: pdf("text")[:200], "corrupt"),
    "half.docx": (lambda: word("a", "b")[:2000], "corrupt"),
    "half.pptx": (lambda: slides("a", "b")[:2000], "corrupt"),
    "half.xlsx": (lambda: xlsx(ROWS)[:2000], "corrupt"),
    "half.xls": (lambda: xls(ROWS)[:700], "corrupt"),
    "half.zip": (lambda: zipped({"a": b"b"})[:30], "corrupt"),
    "half.tgz": (lambda: tarred({"a": b"b"})[:30], "corrupt"),
    "really-doc.docx": (lambda: OLE + bytes(600), "unsupported"),
    "really-html.xls": (lambda: b"<html><table></table></html>", "empty"),
    "old.doc": (lambda: OLE + bytes(600), "unsupported"),
    "really-rtf.doc": (lambda: rb"{\rtf1 text}", "unsupported"),
    "binary.txt": (lambda: b"ELF\0\0\0\1\2\3", "unsupported"),
    "bomb.docx": (lambda: zipped({"word/document.xml": bytes(office.MAX_XML_BYTES + 1)}), "oversized"),
    "nothing.pdf": (lambda: b"", "empty"),
    "blank.txt": (lambda: b" \n\n", "empty"),
    "blank.xlsx": (lambda: xlsx([]), "empty"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_gives_no_text_says_why(parse, name):
    build, status = UNREADABLE[name]
    assert parse(name, build()) == Parsed(status)


@pytest.mark.parametrize("name", ["a.exe", "a.ppt", "a.rar", "a.gz", "pdf", ""])
def test_other_formats_have_no_parser(name):
    assert not parsers.parser_for(name)


def test_what_passes_a_limit_is_cut_and_says_so(parse, monkeypatch):
    monkeypatch.setattr(parsers, "MAX_LISTED", 2)
    assert not parse("two.zip", zipped(dict.fromkeys("ab", b""))).is_cut
    assert parse("three.zip", zipped(dict.fromkeys("abc", b""))) == Parsed("listed", "a\t0B\nb\t0B\n", True)
    assert parse("slow.pdf", pdf("one", "two"), seconds=-1) == Parsed("extracted", "one\n", True)
    long = parse("long.txt", b"x" * (parsers.MAX_CHARACTERS + 9))
    assert (len(long.text), long.is_cut) == (parsers.MAX_CHARACTERS, True)


async def test_the_summary_is_short_and_shows_markup_as_text(tmp_path):
    text = "# 周报\n![x](http://127.0.0.1/a.png) <img src=x>\n## 进展\n" + ("很长的一行" * 200 + "\n") * 100
    (tmp_path / "a.md").write_bytes(text.encode())
    found = await intake.extract(tmp_path / "a.md")
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert (tmp_path / "extracted.txt").read_text("utf-8") == text
    assert found.preview.startswith("周报 ![x]")
    assert "## 提纲\n\n- 周报\n- 进展\n" in summary
    assert r"![x]\(http://127.0.0.1/a.png) \<img" in summary
    assert len(summary) < 1500


@pytest.mark.parametrize("number", ["13812345678", "138 1234 5678"])
async def test_a_preview_never_ends_in_half_a_phone_number(tmp_path, number):
    (tmp_path / "a.txt").write_bytes(("字" * 390 + number + "完").encode())
    assert (await intake.extract(tmp_path / "a.txt")).preview == "字" * 390 + "…"


async def test_a_parser_that_runs_out_of_time_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "TIME_LIMIT", 0.001)
    (tmp_path / "a.pdf").write_bytes(pdf("text"))
    assert (await intake.extract(tmp_path / "a.pdf")).status == "timeout"
    assert "读得太久" in (tmp_path / "summary.md").read_text("utf-8")


async def test_a_parser_that_dies_is_not_taken_for_a_damaged_file(tmp_path, monkeypatch):
    (tmp_path / "pypdfium2.py").write_text("import os; os._exit(3)", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a.pdf").write_bytes(pdf("text"))
    assert (await intake.extract(tmp_path / "a.pdf")).status == "crashed"


async def test_stopping_the_bot_ends_a_stuck_parser(tmp_path, monkeypatch):
    marker = tmp_path / "pid"
    stuck = f"import os, pathlib, time; pathlib.Path({str(marker)!r}).write_text(str(os.getpid())); time.sleep(600)"
    (tmp_path / "pypdfium2.py").write_text(stuck, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a.pdf").write_bytes(pdf("text"))
    task = asyncio.create_task(intake.extract(tmp_path / "a.pdf"))
    pid = int(await eventually(lambda: marker.exists() and marker.read_text("utf-8")))
    task.cancel()
    await eventually(lambda: not psutil.pid_exists(pid))
    assert task.cancelled()
