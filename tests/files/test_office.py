"""A cell reads as it is shown, and a file that Office opens is read."""

import io
import quopri
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from nonebot_plugin_evidence.files import parsers

from . import documents, tabled
from .documents import saved, zipped

SHOWN = [
    (46399, 'yyyy"年"m"月"d"日"', "2027-01-12"),
    (46399.6, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2027-01-12 星期二"),
    (46399, 'yyyy"年"m"月"', "2027-01"),
    (46399, "[$-804]aaaa;@", "星期二"),
    (46399.375, "m/d/yy h:mm", "2027-01-12 09:00"),
    (46399.375, "h:mm", "09:00"),
    (0.6041666666666666, '上午/下午h"时"mm"分"', "14:30"),
    (0.5000578703703704, "h:mm:ss", "12:00:05"),
    (1.5, "[h]:mm", "36:00"),
    (0.0026041666666666665, "mm:ss", "3:45"),
    (0.125, "0.0%", "12.5%"),
    (0.285, "0%", "29%"),
    (7, "000", "007"),
    (86.666666, "0.0_ ", "86.7"),
    (-1200.5, '"¥"#,##0.00;[Red]-"¥"#,##0.00', "-¥1200.50"),
    (3, '"第"0"周"', "第3周"),
    (2, '0" days"', "2 days"),
    (12345, '0!.0,"万"', "12345"),
    (202612345678, "General", "202612345678"),
    (6222021234567890, "General", "6222021234567890"),
    (12345, '#,##0,"千元"', "12345"),
    (0.3, "#%", "30%"),
    (-0.01, "0.0", "0.0"),
    (46399, 'yyyy"年"', "2027"),
    (9e9, "yyyy-mm-dd", "9000000000"),
]


def formatted_xlsx(epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    for row, (value, code, _) in enumerate(SHOWN, 1):
        book.active.cell(row, 1, value).number_format = code
    return saved(book.save)


def formatted_xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet")
    for row, (value, code, _) in enumerate(SHOWN):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=code))
    return saved(book.save)


@pytest.fixture
def text(passages):
    return lambda name, content: "\n".join(passage.words for passage in passages(name, content))


@pytest.mark.parametrize(("name", "build"), [("a.xlsx", formatted_xlsx), ("a.xls", formatted_xls)])
def test_a_cell_reads_as_it_is_shown(text, name, build):
    assert text(name, build()).splitlines()[1:] == [shown for _, _, shown in SHOWN]


def test_a_workbook_may_count_its_days_from_1904(text):
    assert text("a.xlsx", formatted_xlsx(CALENDAR_MAC_1904)).splitlines()[1] == "2031-01-13"


def test_dates_that_are_written_out_and_text_in_several_styles(text):
    (book := openpyxl.Workbook()).iso_dates = True
    rich = CellRichText("陶", TextBlock(InlineFont(b=True), "艺"))
    for value in (date(2027, 1, 12), datetime.fromisoformat("2027-01-12T09:00"), time(14, 30), rich):
        book.active.append([value])
    assert text("a.xlsx", saved(book.save)).splitlines()[1:] == ["2027-01-12", "2027-01-12 09:00", "14:30", "陶艺"]


def test_a_hidden_sheet_is_cited_as_hidden(passages):
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    (sheet := new.create_sheet("旧")).append(["陶艺"])
    sheet.sheet_state = "hidden"
    (sheet := old.add_sheet("旧")).write(0, 0, "陶艺")
    sheet.visibility = 1
    for name, book in (("a.xlsx", new), ("a.xls", old)):
        assert passages(name, saved(book.save))[-1].place == "隐藏的工作表「旧」第1行"


def changed(document, change):
    """`change` gives each part's new name and content, or nothing."""
    with zipfile.ZipFile(io.BytesIO(document)) as archive:
        return zipped(dict(filter(None, (change(name, archive.read(name)) for name in archive.namelist()))))


FLAWS = {
    "no theme": lambda name, part: None if "theme" in name else (name, part),
    "damaged styles": lambda name, part: (name, part[:99] if "styles" in name or "Layout" in name else part),
    "an empty fill": lambda name, part: (name, part.replace(b"</fills>", b"<fill/></fills>")),
    "damaged properties": lambda name, part: (name, b"<" if "docProps" in name else part),
    "backslashes": lambda name, part: (name.replace("/", "\\"), part),
    "strict": lambda name, part: (name, part.replace(b"schemas.openxmlformats.org", b"purl.oclc.org/ooxml")),
}
ROWS = [["课程", "教室"], ["陶艺", "艺术楼201"]]


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("a.docx", lambda: tabled.word(ROWS)),
        ("a.pptx", lambda: tabled.slides(("课表", ROWS))),
        ("a.xlsx", lambda: documents.xlsx(ROWS)),
    ],
)
def test_a_flaw_beside_the_text_does_no_harm(text, name, build):
    document = build()
    for flaw, change in FLAWS.items():
        assert text(name, changed(document, change)).endswith("课程：陶艺；教室：艺术楼201"), flaw


def test_a_workbook_whose_sheets_cannot_be_found_is_not_empty(tmp_path, text):
    book = documents.xlsx(ROWS)
    without_last = changed(book, lambda name, part: None if name.endswith("sheet2.xml") else (name, part))
    assert text("a.xlsx", without_last).endswith("教室：艺术楼201")
    (tmp_path / "a.xlsx").write_bytes(changed(book, lambda name, part: None if "_rels" in name else (name, part)))
    assert parsers.parse(tmp_path / "a.xlsx", "xlsx", 600).status == "corrupt"


def test_entities_reach_no_file_and_fill_no_memory(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("sunflower", "utf-8")
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(9)) + '<!ENTITY e9 "laugh">'
    for entities, status in ((laughs, "oversized"), (f'<!ENTITY e0 SYSTEM "{secret.as_uri()}">', "corrupt")):
        (tmp_path / "a.docx").write_bytes(
            zipped({"word/document.xml": f"<!DOCTYPE d [{entities}]><d><p><t>&e0;</t></p></d>"})
        )
        assert parsers.parse(tmp_path / "a.docx", "docx", 600).status == status


PAGE = "<p>须知</p><table><tr><td>课程<td>教室<tr><td>陶艺<td>艺术楼201</table>"
MIME = (
    b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html; charset="us-ascii"\n'
    b"Content-Transfer-Encoding: quoted-printable\n\n%b\n--b\nContent-Type: image/png\n\nAAAA\n--b--\n"
) % quopri.encodestring(PAGE.encode("gbk"))


def with_page(name, page):
    document = '<document xmlns:r="r"><body><altChunk r:id="1"/></body></document>'
    links = f'<Relationships><Relationship Id="1" Target="/word/{name}"/></Relationships>'
    return zipped({"word/document.xml": document, "word/_rels/document.xml.rels": links, f"word/{name}": page})


def word_xml(root):
    rows = ("".join(f"<w:tc><w:p><w:r><w:t>{cell}</w:t></w:r></w:p></w:tc>" for cell in row) for row in ROWS)
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    body = f"<w:p><w:r><w:t>须知</w:t><w:pict><w:binData>AAAA</w:binData></w:pict></w:r></w:p><w:tbl>{table}</w:tbl>"
    start = '<?xml version="1.0" encoding="GBK"?>\n<?mso-application progid="Word.Document"?>\n'
    return f'{start}<{root} xmlns:w="w" xmlns:pkg="p"><w:body>{body}</w:body></{root}>'.encode("gbk")


def test_what_a_server_exports_for_word_is_read(text):
    for name, content in {
        "mime.doc": MIME,
        "mime.xls": MIME,
        "mime.docx": with_page("a.mht", MIME),
        "page.docx": with_page("a.html", PAGE),
        "2003.doc": word_xml("w:wordDocument"),
        "flat.doc": word_xml("pkg:package"),
    }.items():
        assert text(name, content) == "须知\n课程：陶艺；教室：艺术楼201", name


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "export",
    [
        '课程\t教室\t编号\r\n陶艺\t艺术楼201\t="007"\r\n',
        '课程,教室,编号\n"陶艺",艺术楼201,007\n',
        "\r\n\r\n<meta charset=x><table><tr><th>课程<th>教室<th>编号<tr><td><b>陶</b>艺<td>艺术楼201<td>007",
    ],
)
def test_an_export_under_excels_suffix_is_read(text, export, encoding):
    assert text("a.xls", export.encode(encoding)) == "课程：陶艺；教室：艺术楼201；编号：007"


def test_a_web_page_gives_what_it_shows(text):
    page = "<script>let a = '<td>'</script><h1>须知</h1><p>带&ldquo;学生证&rdquo;<br>别迟到</p>"
    assert text("a.html", page) == "须知\n带“学生证”\n别迟到"


def test_radicals_become_their_characters(text):
    assert text("a.pdf", tabled.pdf(["⻘年⻋站在⻩河⻢路"])) == "青年车站在黄河马路"
    assert text("a.txt", "⻰⾈⽐赛，⻅第三⻚") == "龙舟比赛，见第三页"
