"""Which headings a row gets. A wrong one makes a false statement, so a table in doubt gives none."""

import io
from pathlib import Path

import docx
import openpyxl
import pytest
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.styles import Font, PatternFill
from pypdf import PdfWriter

from nonebot_plugin_evidence.files.passage_privacy import protected

from . import grids, tabled
from .documents import saved
from .grids import rows_in
from .tabled import FIRST, HEADER, SECOND

SAMPLES = Path(__file__).parents[1] / "samples/uploads"


@pytest.fixture
def rows(passages):
    return lambda name, content: [passage.words for passage in passages(name, content) if passage.cells]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("second_table.pdf", "序号：1；课程名称：陶艺；学分：2；教师：甲老师"),
        ("second_table.pdf", "节次：3-4；星期二：篆刻(1-16周)"),
        ("free_period.xlsx", "节次：第3-4节；星期二：陶艺 艺术楼201"),
        ("merged_day.xlsx", "日期：1月12日；科目：书法；考场：艺术楼305"),
        ("chinese_dates.xlsx", "课程：陶艺；考试日期：2027-01-12；补考日期：2027-03-01；开始：14:30；平时分占比：30%"),
        ("null_picture.docx", "陶艺社周六上午在东门集合。"),
        ("web_page.xls", "课程：书法；教室：艺术楼305"),
        ("radicals.docx", "大一新生在西门集合，由班长点名。\n食堂一楼领水。"),
        (
            "libreoffice_timetable.pdf",
            "时间：上午；时间：第2节；星期一/1月11日：高等数学 甲老师 A101；星期二/1月12日：陶艺",
        ),
    ],
)
def test_a_sample_reads_as_it_looks(passages, name, expected):
    assert expected in [passage.words for passage in passages(name, (SAMPLES / name).read_bytes())]


TIMETABLE = """
秋季课表     | <     | <       | <        | <
班级：一班   | <     |         | 制表：乙 | <
时间         | <     | 星期一  | 星期二   | 星期三
^            | ^     | 1月11日 | 1月12日  | 1月13日
上午         | 第1节 | 数学    |          | 英语
^            | 第2节 | ^       | 陶艺     |
午休         | <     | <       | <        | <
下午         | 第3节 | 班会    | <        | 书法
备注         | 单周停课 | <    | <        | <
             |       |         |          |
序号         | 课程名称 | 学分 | 教师     | 周学时
1            | 陶艺  | 2       | 甲老师   | 4
合计         | <     | 2       |          | 4
"""


@pytest.mark.parametrize("name", grids.FORMATS)
def test_a_timetable_reads_the_same_in_every_format(rows, name):
    assert rows(name, grids.FORMATS[name](rows_in(TIMETABLE))) == [
        "班级：一班；制表：乙",
        "时间：上午；时间：第1节；星期一/1月11日：数学；星期三/1月13日：英语",
        "时间：上午；时间：第2节；星期一/1月11日：数学；星期二/1月12日：陶艺",
        "时间：下午；时间：第3节；星期一/1月11日、星期二/1月12日：班会；星期三/1月13日：书法",
        "备注；单周停课",
        "序号：1；课程名称：陶艺；学分：2；教师：甲老师；周学时：4",
        "合计；学分：2；周学时：4",
    ]


LAST_ROWS = {
    "three levels": (
        "姓名|成绩|<|<\n^|笔试|<|面试\n^|语文|数学|^\n王芳|90|85|70",
        "姓名：王芳；成绩/笔试/语文：90；成绩/笔试/数学：85；成绩/面试：70",
    ),
    "numbers as a level": ("姓名|第一周|<\n^|1|2\n王芳|到|假", "姓名：王芳；第一周/1：到；第一周/2：假"),
    "a level without fields": (
        "理论|<|实验|<\n时间|地点|时间|地点\n周一|东楼|周三|西楼",
        "理论/时间：周一；理论/地点：东楼；实验/时间：周三；实验/地点：西楼",
    ),
    "a class above the header": (
        "计科1班|<|王芳\n课程|教室|开始\n陶艺|东楼|9:00",
        "课程：陶艺；教室：东楼；开始：9:00",
    ),
    "words that end like fields": ("菜名|口味\n豆腐|麻辣\n青菜|清淡", "菜名：青菜；口味：清淡"),
    "values that end like fields": (
        "类别|课程名称|学分|学期|考核\n必修课程|陶艺|2|秋|考查",
        "类别：必修课程；课程名称：陶艺；学分：2；学期：秋；考核：考查",
    ),
    "an empty corner": ("|周一|周二\n早读|语文|英语\n晚修||数学", "晚修；周二：数学"),
    "days down the side": ("星期|第1节|第2节\n周一|语文|\n周二||数学", "星期：周二；第2节：数学"),
    "a free first period": (
        "时间|<|周一|周二\n上午|第1节||\n^|第2节|书法|陶艺",
        "时间：上午；时间：第2节；周一：书法；周二：陶艺",
    ),
    "a free last period": ("节次|周一|周二\n第一节|语文|数学\n第二节||", "节次：第二节"),
    "an empty row for lunch": (
        "节次|周一|周二\n上午|语文|数学\n||\n下午|书法|陶艺",
        "节次：下午；周一：书法；周二：陶艺",
    ),
    "an empty row under the header": ("课程|教室\n|\n陶艺|东楼", "课程：陶艺；教室：东楼"),
    "a margin": ("||\n|课程|教室\n|陶艺|东楼", "课程：陶艺；教室：东楼"),
    "pairs above the header": (
        "班级|一班|学期|秋\n节次|周一|周二|周三\n1|语文|体育|数学",
        "节次：1；周一：语文；周二：体育；周三：数学",
    ),
    "unknown words above numbers": ("水果|斤两\n苹果|3\n梨|5", "水果：梨；斤两：5"),
    "a table right under another": (
        "节次|周一|周二\n1-2|语文|数学\n课程|学分|教师\n陶艺|2|甲老师",
        "课程：陶艺；学分：2；教师：甲老师",
    ),
    "a table under a title": (
        "节次|周一|周二\n1-2|语文|数学\n选修||\n课程|周时|谁教\n陶艺|2|甲老师",
        "课程：陶艺；周时：2；谁教：甲老师",
    ),
    "a table after an empty row": (
        "节次|周一|周二\n1-2|语文|数学\n||\n课程|周时|谁教\n陶艺|2|甲老师",
        "课程：陶艺；周时：2；谁教：甲老师",
    ),
    "an unknown table after an empty row": ("姓名|任务\n王芳|拖地\n|\n水果|来自\n苹果|烟台", "苹果；烟台"),
    "a signature": ("节次|周一|周二\n1-2|语文|数学\n制表人：王芳||审核：李强", "制表人：王芳；审核：李强"),
    "a seating plan": ("王芳|李强|赵敏\n孙杰|周丽|吴平", "孙杰；周丽；吴平"),
    "no header": ("周一|王芳|62\n周二|李强|75", "周二；李强；75"),
    "a form of two columns": ("活动名称|迎新晚会\n主办方|学生会\n地点|礼堂\n嘉宾|王芳", "嘉宾；王芳"),
    "a form of four columns": (
        "姓名|王芳|性别|女\n专业|计算机专业|班级|一班\n特长|唱歌|爱好|读书",
        "特长；唱歌；爱好；读书",
    ),
}


@pytest.mark.parametrize("name", ["a.xls", "a.pdf"])
@pytest.mark.parametrize("case", LAST_ROWS)
def test_a_row_gets_only_its_own_headings(rows, case, name):
    drawing, expected = LAST_ROWS[case]
    assert rows(name, grids.FORMATS[name](rows_in(drawing)))[-1] == expected


@pytest.mark.parametrize(
    ("second_page", "expected"),
    [
        (["某某大学", SECOND[0]], "课程：大学物理；考试时间：6月23日 14:00；地点：实验楼C303；备注：闭卷"),
        (["某某大学", "续表", SECOND[0]], "课程：大学物理；考试时间：6月23日 14:00；地点：实验楼C303；备注：闭卷"),
        (["某某大学", "去年的安排", *SECOND[::-1]], "大学物理；6月23日 14:00；实验楼C303；闭卷"),
        (["某某大学", ["水果", "来自", "颜色", "口味"], ["苹果", "烟台", "红", "高"]], "苹果；烟台；红；高"),
        (["某某大学", *(row[1:] for row in SECOND)], "6月24日 8:00；东操场；穿运动鞋"),
    ],
)
@pytest.mark.parametrize("ruled", [True, False])
def test_a_table_goes_on_over_a_page_only_if_it_looks_the_same(rows, second_page, expected, ruled):
    content = tabled.pdf(["某某大学", HEADER, *FIRST, "第 1 页 共 2 页"], second_page, ruled=ruled)
    assert rows("a.pdf", content)[-1] == expected


def set_off(rows, count):
    """In each format, with so many rows bold or shaded."""
    bold, shaded, old, drawn = openpyxl.Workbook(), openpyxl.Workbook(), xlwt.Workbook(), ""
    sheet, table = old.add_sheet("Sheet"), (document := docx.Document()).add_table(len(rows), len(rows[0]))
    for text, top, left, _, _ in grids.cells(rows):
        is_on, x, y = top < count, 20 + 120 * left, 760 - 20 * top
        bold.active.cell(top + 1, left + 1, text).font = Font(b=is_on)
        shaded.active.cell(top + 1, left + 1, text).fill = PatternFill("solid" if is_on else None, "DDDDDD")
        sheet.write(top, left, text, xlwt.easyxf(f"font: bold {int(is_on)}"))
        table.cell(top, left).paragraphs[0].add_run(text).bold = is_on
        drawn += f"{x} {y} 120 20 re S {2 * is_on} Tr " + tabled.written(text, x + 6, y + 6)
    books = {"bold.xlsx": bold, "shaded.xlsx": shaded, "a.xls": old, "a.docx": document}
    files = {name: saved(book.save) for name, book in books.items()} | {"a.pdf": tabled.drawn_pdf([drawn])}
    for name, start in {"th.html": "<th>", "b.html": "<td><b>"}.items():
        lines = ("".join((start if top < count else "<td>") + text for text in row) for top, row in enumerate(rows))
        files[name] = "<table><tr>" + "<tr>".join(lines)
    return files


@pytest.mark.parametrize(("count", "expected"), [(1, "水果：梨；来自：莱阳"), (0, "梨；莱阳"), (3, "梨；莱阳")])
def test_any_words_are_a_header_if_they_alone_are_set_off(rows, count, expected):
    for name, content in set_off(rows_in("水果|来自\n苹果|烟台\n梨|莱阳"), count).items():
        assert rows(name, content)[-1] == expected, name


@pytest.mark.parametrize("mark", ["<w:tblHeader {}/>", '<w:cnfStyle {} w:val="100000000000"/>'])
def test_word_may_mark_a_header(rows, mark):
    document = docx.Document(io.BytesIO(tabled.word(rows_in("水果|来自\n苹果|烟台"))))
    document.tables[0].rows[0]._tr.get_or_add_trPr().append(parse_xml(mark.format(nsdecls("w"))))
    assert rows("a.docx", saved(document.save)) == ["水果：苹果；来自：烟台"]


def test_a_slides_table_says_whether_it_has_a_header(rows):
    assert rows("a.pptx", grids.slides(rows_in("水果|来自\n苹果|烟台"))) == ["水果：苹果；来自：烟台"]


def test_a_bold_row_like_the_others_is_no_header(rows):
    for name, content in set_off(rows_in("第一名|王芳\n第二名|李强\n第三名|赵敏"), 1).items():
        assert rows(name, content)[-1] == "第三名；赵敏", name


def test_a_pdf_reads_the_same_however_it_was_saved(passages):
    original = (SAMPLES / "libreoffice_timetable.pdf").read_bytes()

    def resaved(change):
        change(writer := PdfWriter(clone_from=io.BytesIO(original)))
        return saved(writer.write)

    variants = {
        "text before": b"\xef\xbb\xbf\r\n" + original,
        "a page after": original + b"<html>done</html>",
        "a wrong index": original.replace(b"startxref\n", b"startxref\n1"),
        "no copying": resaved(lambda writer: writer.encrypt("", "owner", algorithm="AES-128")),
        "shown sideways": resaved(lambda writer: writer.pages[0].rotate(90)),
        "upside down": resaved(lambda writer: writer.pages[0].add_transformation((-1, 0, 0, -1, 792, 612))),
        "on its side": resaved(lambda writer: writer.pages[0].add_transformation((0, 0.7, -0.7, 0, 600, 0))),
        "smaller": resaved(lambda writer: writer.pages[0].scale_by(0.7)),
        "larger": resaved(lambda writer: writer.pages[0].scale_by(1.41)),
    }
    expected = passages("a.pdf", original)
    assert [name for name, content in variants.items() if passages("a.pdf", content) != expected] == []


def test_a_word_written_downwards_is_whole(rows):
    drawn = "20 700 120 60 re S 140 700 120 60 re S " + tabled.written("陶艺", 150, 730)
    drawn += tabled.written("上", 70, 740) + tabled.written("午", 70, 725)
    assert rows("a.pdf", tabled.drawn_pdf([drawn])) == ["上午；陶艺"]
    assert rows("a.xls", grids.xls([["上\n午", "王　芳", "数学 王芳"]])) == ["上午；王芳；数学 王芳"]


def test_a_page_may_begin_with_a_free_period(rows):
    pages = rows_in("节次|周一|周二\n第1节|语文|数学"), rows_in("第2节||\n第3节||陶艺")
    assert rows("a.pdf", tabled.pdf(*pages))[-1] == "节次：第3节；周二：陶艺"


def test_an_empty_cell_keeps_its_column_without_rules(rows):
    timetable = rows_in("节次|星期一|星期二|星期三\n1-2|陶艺||书法\n3-4||篆刻 东楼|")
    assert rows("a.pdf", tabled.pdf(timetable, ruled=False))[-1] == "节次：3-4；星期二：篆刻 东楼"


def test_each_class_keeps_its_own_title(passages):
    drawing = (
        "一班课表|<|<\n节次|周一|周二\n1|语文|数学\n午休|<|<\n2|体育|音乐\n二班课表|<|<\n节次|周一|周二\n1|陶艺|书法"
    )
    found = passages("a.xls", grids.xls(rows_in(drawing)))
    assert [passage.title for passage in found if passage.cells] == ["一班课表", "一班课表", "二班课表"]


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize(
    "second_page",
    [
        [["李强", "moonlight", "北楼"]],
        ["另一批", ["李强", "moonlight", "北楼"], ["赵敏", "riverside", "西楼"]],
        [["moonlight", "北楼"], ["riverside", "西楼"]],
    ],
)
def test_a_heading_in_doubt_still_masks(passages, second_page, ruled):
    content = tabled.pdf([["姓名", "密码", "宿舍"], ["王芳", "sunflower", "南楼"]], second_page, ruled=ruled)
    shown = " ".join(map(protected, passages("a.pdf", content)))
    assert "北楼" in shown and not [word for word in ("sunflower", "moonlight", "riverside") if word in shown]


def test_a_character_whose_font_is_missing_is_read(rows):
    assert rows("a.pdf", tabled.pdf([["姓名", "性别"], ["梨", "女"]])) == ["姓名：梨；性别：女"]


def test_a_numbered_list_is_no_table(rows):
    assert rows("a.docx", tabled.word("1.\t带学生证", "2.\t不得带饮料")) == []
    assert rows("a.pdf", tabled.pdf([["1.", "带学生证"], ["2.", "不得带饮料"]], ruled=False)) == []
