"""What a document is cut into, and what of that may be shown."""

import docx
import pytest

from nonebot_plugin_evidence.files.passage_privacy import is_held_back, protected
from nonebot_plugin_evidence.language.masking import Masker

from . import documents, tabled
from .tabled import FIRST, HEADER, SECOND

PHYSICS = "课程：大学物理；考试时间：6月23日 14:00；地点：实验楼C303；备注：闭卷"
TITLED = [["期末考试安排"], ["制表：教务处", "", "", "日期：6月1日"], [], HEADER, *FIRST, *SECOND]
MARKDOWN = [["# 期末考试安排"], [], ["", *HEADER, ""], ["", *["---"] * 4, ""], *(["", *r, ""] for r in FIRST + SECOND)]


def masked(passages):
    masker = Masker({}, "1")
    return "\n".join(masker.mask(protected(passage)) for passage in passages)


TABLES = {
    "ruled.pdf": (tabled.exam_pdf, "第2页"),
    "unruled.pdf": (lambda: tabled.exam_pdf(ruled=False), "第2页"),
    "header-again.pdf": (lambda: tabled.exam_pdf(more=[HEADER, *SECOND]), "第2页"),
    "a.docx": (lambda: tabled.word("#期末考试安排", [HEADER, *FIRST, *SECOND]), "表格1第4行"),
    "halves.docx": (lambda: tabled.word("期末考试安排", [HEADER, *FIRST], "", SECOND), "表格2第1行"),
    "a.pptx": (lambda: tabled.slides(("期末考试安排", [HEADER, *FIRST]), ("期末考试安排", SECOND)), "第2页"),
    "a.xlsx": (lambda: tabled.workbook(名单=[["姓名", "学号"], ["甲", 1]], 考试=TITLED), "工作表「考试」第7行"),
    "a.xls": (lambda: documents.xls(TITLED), "工作表「预算」第7行"),
    "a.csv": (lambda: tabled.lines(TITLED), "第7行"),
    "semicolons.csv": (lambda: tabled.lines(TITLED, ";"), "第7行"),
    "a.md": (lambda: tabled.lines(MARKDOWN, "|"), "第7行"),
    "a.txt": (lambda: tabled.lines([TITLED[0], [], *TITLED[3:]], "   "), "第6行"),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_row_carries_its_headings_its_title_and_its_place(passages, name):
    build, place = TABLES[name]
    assert (place, "期末考试安排", PHYSICS) in [(p.place, p.title, p.words) for p in passages(name, build())]


def test_each_table_has_its_own_headings(passages):
    duty = [["星期", "值日生", "任务", "检查人"], ["周一", "王芳", "擦黑板", "李强"]]
    for name, content in {
        "a.xlsx": tabled.workbook(表=[HEADER, *FIRST, [], *duty]),
        "a.docx": tabled.word([HEADER, *FIRST], "值日", duty),
        "a.pdf": tabled.pdf([HEADER, *FIRST], duty),
    }.items():
        assert passages(name, content)[-1].words == "星期：周一；值日生：王芳；任务：擦黑板；检查人：李强", name
    on_page_two = passages("b.pdf", tabled.pdf(duty, [["周二", "赵敏", "拖地", "李强"]]))[-1]
    assert on_page_two.words == "星期：周二；值日生：赵敏；任务：拖地；检查人：李强"


def test_merged_cells_and_a_header_of_two_lines(passages):
    rows = [["姓名", "成绩", None, "名次"], [None, "平时", "期末"], ["王芳", 90, 85, 3]]
    assert passages("a.xlsx", tabled.workbook(表=rows))[-1].words == "姓名：王芳；成绩/平时：90；成绩/期末：85；名次：3"
    table = (document := docx.Document()).add_table(3, 2)
    for (row, column), text in {(0, 0): "日期", (0, 1): "活动", (1, 1): "报到", (2, 1): "晚会"}.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "9月1日"
    assert passages("a.docx", documents.saved(document.save))[-1].words == "日期：9月1日；活动：晚会"


def test_no_word_is_lost_and_no_passage_is_long(passages):
    prose = "".join(f"第{number}条规定写在这里，请遵守。" for number in range(300))
    found = passages("a.md", f"# 守则\n\n{prose}\n{'长' * 3000}\n|甲|乙|空列|\n|-|-|-|\n|一|{'宽' * 3000}||\n")
    everything = "".join(passage.words for passage in found)
    assert prose in everything and everything.count("长") == everything.count("宽") == 3000 and "空列" in everything
    assert max(len(passage.words) for passage in found) < 600
    assert (found[5].place, found[5].title) == ("第3行", "守则")


PEOPLE = [["姓名", "初始密码（必填）", "护照", "家长电话2"], ["王芳", "sunflower", "E7731906", "62345678"]]
MORE_PEOPLE = [["李强", "482913", "G5520418", "663201"]]


@pytest.mark.parametrize(
    ("name", "build"),
    {
        "a.xlsx": lambda: tabled.workbook(表=[["名单"], *PEOPLE, *MORE_PEOPLE]),
        "a.csv": lambda: tabled.lines(PEOPLE + MORE_PEOPLE),
        "a.pdf": lambda: tabled.exam_pdf(PEOPLE, MORE_PEOPLE),
        "unruled.pdf": lambda: tabled.exam_pdf(PEOPLE, [*MORE_PEOPLE, ["赵敏", "", "", "663201"]], ruled=False),
        "form.docx": lambda: tabled.word([*map(list, zip(*PEOPLE, strict=True))], "另一位", [PEOPLE[0], *MORE_PEOPLE]),
    }.items(),
)
def test_a_column_is_masked_by_its_heading(passages, name, build):
    found = passages(name, build())
    for_model, for_people = masked(found), " ".join(map(protected, found))
    assert "王芳" in for_model and "李强" in for_model
    assert [value for value in PEOPLE[1][1:] + MORE_PEOPLE[0][1:] if value in for_model] == []
    assert "62345678" in for_people and "sunflower" not in for_people and "E7731906" not in for_people


def test_a_mere_list_of_passwords_is_masked(passages):
    assert masked(passages("a.csv", "密码\nsunflower\nmoonlight\nriverside\n")) == "\n".join(["密码：[密码]"] * 3)


def test_ordinary_columns_stay(passages):
    rows = [["会议室", "会议时间", "金额", "证件", "密码学"], ["A101", "2026-06-01", "125000", "学生证", "100"]]
    assert all(value in masked(passages("a.csv", tabled.lines(rows))) for value in rows[1])


def test_no_cut_hides_a_secret_from_the_masks(passages):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "abcdefghabcdefgh\n" * 60 + "-----END RSA PRIVATE KEY-----\n"
    assert "abcdefgh" not in masked(passages("a.txt", key))
    for length in range(60, 190, 3):
        text = f"{'字' * length}机房的密码是\nsunflower\n{'字' * length}物业电话 6234 5678，证件 110101 19900307 123X"
        for_model = masked(passages("a.txt", text))
        assert not [part for part in ("sunflower", "6234", "5678", "19900307", "123X") if part in for_model], length
    assert "5678" not in masked(passages("a.pdf", tabled.pdf(["字" * 40 + "1381", "2345678"])))


def test_a_confidence_is_held_back_and_the_rest_is_not(passages):
    rows = [["姓名", "备注"], ["王芳", "我去年确诊了抑郁症"], ["李强", "想坐前排"]]
    assert [is_held_back(passage) for passage in passages("a.csv", tabled.lines(rows))] == [True, False]
