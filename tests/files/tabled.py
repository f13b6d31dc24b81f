"""Documents with tables, as a class group shares them."""

import docx
import openpyxl
import pptx
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject

from .documents import saved

HEADER = ["课程", "考试时间", "地点", "备注"]
FIRST = [["高等数学", "6月20日 9:00", "A101", "可带计算器"], ["大学英语", "6月21日 9:00", "B202", "带耳机"]]
SECOND = [["大学物理", "6月23日 14:00", "实验楼C303", "闭卷"], ["体育", "6月24日 8:00", "东操场", "穿运动鞋"]]


def written(text, x, y):
    return f"BT /F1 9 Tf {x} {y} Td <{text.encode('utf-16-be').hex()}> Tj ET\n"


def drawn_pdf(pages):
    """It uses one of the Chinese fonts that need no embedding."""

    def named(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, name = PdfWriter(), NameObject("/STSong-Light")
    glyphs = named(Type=NameObject("/Font"), Subtype=NameObject("/CIDFontType0"), BaseFont=name)
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type0"), BaseFont=name)
    font.update(named(Encoding=NameObject("/Identity-H"), ToUnicode=NameObject("/Identity-H")))
    font.update(named(DescendantFonts=ArrayObject([glyphs])))
    for drawn in pages:
        page, stream = writer.add_blank_page(800, 800), DecodedStreamObject()
        stream.set_data(drawn.encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(stream)
    return saved(writer.write)


def pdf(*pages, ruled=True):
    """A page is a list of lines and rows."""

    def drawn(line, y):
        if isinstance(line, str):
            return written(line, 20, y + 6)
        cells = zip(range(20, 800, 180), line, strict=False)
        return "".join(written(cell, x + 3, y + 6) + f"{x} {y} 180 20 re S\n" * ruled for x, cell in cells)

    return drawn_pdf("".join(map(drawn, lines, range(760, 0, -20))) for lines in pages)


def exam_pdf(rows=(HEADER, *FIRST), more=SECOND, ruled=True):
    return pdf(["期末考试安排", *rows, "第 1 页"], [*more, "第 2 页"], ruled=ruled)


def word(*blocks):
    document = docx.Document()
    for block in blocks:
        if isinstance(block, str):
            (document.add_heading if block.startswith("#") else document.add_paragraph)(block.lstrip("#"))
        else:
            _fill(document.add_table(len(block), len(block[0])), block)
    return saved(document.save)


def slides(*tables):
    deck = pptx.Presentation()
    for title, rows in tables:
        shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
        shapes.title.text = title
        _fill(shapes.add_table(len(rows), len(rows[0]), 0, 0, 10**6, 10**6).table, rows)
    return saved(deck.save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def lines(rows, between=","):
    return "".join(between.join(row) + "\n" for row in rows).encode()


def _fill(table, rows):
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            table.cell(number, column).text = text
