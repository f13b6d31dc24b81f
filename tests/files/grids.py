"""One table with merged cells, in every format that has them. `<` belongs to the cell on its left, `^` to the one above."""

import io
from itertools import takewhile

import docx
import openpyxl
import pptx
import xlwt

from . import tabled
from .documents import saved


def rows_in(drawing):
    return [[cell.strip() for cell in line.split("|")] for line in drawing.strip("\n").rstrip().splitlines()]


def cells(rows):
    """Each as its text, top, left, bottom and right."""
    for top, row in enumerate(rows):
        for left, text in enumerate(row):
            if text not in ("<", "^"):
                down = takewhile("^".__eq__, ("".join(lower[left : left + 1]) for lower in rows[top + 1 :]))
                yield text, top, left, top + len([*down]), left + len([*takewhile("<".__eq__, row[left + 1 :])])


def xlsx(rows):
    book = openpyxl.Workbook()
    for text, top, left, bottom, right in cells(rows):
        book.active.cell(top + 1, left + 1, text or None)
        if (top, left) != (bottom, right):
            book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return saved(book.save)


def xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Sheet")
    for text, top, left, bottom, right in cells(rows):
        sheet.write_merge(top, bottom, left, right, text)
    return saved(book.save)


def _fill(table, rows):
    for text, top, left, bottom, right in cells(rows):
        cell = table.cell(top, left)
        if (top, left) != (bottom, right):
            cell.merge(table.cell(bottom, right))
        if text:
            cell.text = text


def word(rows):
    _fill((document := docx.Document()).add_table(len(rows), len(rows[0])), rows)
    return saved(document.save)


def slides(rows):
    shapes = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6]).shapes
    _fill(shapes.add_table(len(rows), len(rows[0]), 0, 0, 10**6, 10**6).table, rows)
    return saved(deck.save)


def _markup(rows, row_start, cell):
    lines = [row_start] * len(rows)
    for text, top, left, bottom, right in cells(rows):
        lines[top] += cell(text, left, bottom - top, right - left)
    return "\n".join(lines)


def html(rows):
    """In GBK and without end tags, as old systems write it."""
    body = _markup(
        rows, "<TR>", lambda text, _, down, across: f"<TD rowspan={down + 1} colspan={across + 1}>{text}&nbsp;"
    )
    return f"<html><style>td {{color: red}}</style><table><tr><td><table>{body}</table></table>".encode("gbk")


def excel_xml(rows):
    def cell(text, left, down, across):
        return f'<Cell ss:Index="{left + 1}" ss:MergeDown="{down}" ss:MergeAcross="{across}"><Data>{text}</Data></Cell>'

    body = _markup(rows, "<Row>", cell).replace("\n", "</Row>")
    return f'<?xml version="1.0"?><Workbook><Worksheet><Table>{body}</Row></Table></Worksheet></Workbook>'.encode()


def pdf(rows, *, like_word=False):
    """Word draws its rules as thin filled boxes, and shades cells with thick ones."""
    drawn = ""
    for text, top, left, bottom, right in cells(rows):
        x, y, width, height = 20 + left * 120, 760 - bottom * 20, (right - left + 1) * 120, (bottom - top + 1) * 20
        sides = [(x, y, width, 0.5), (x, y + height, width, 0.5), (x, y, 0.5, height), (x + width, y, 0.5, height)]
        boxes = [(x + 5, y + 2, width - 10, 14), *sides] if like_word else [(x, y, width, height)]
        drawn += "".join(f"{' '.join(map(str, box))} re {'f' if like_word else 'S'}\n" for box in boxes)
        drawn += tabled.written(text, x + 6, y + height / 2 - 4)
    return tabled.drawn_pdf([drawn])


def turned_pdf(rows):
    """A landscape page, stored upright with its content on its side."""
    (writer := tabled.PdfWriter(clone_from=io.BytesIO(pdf(rows)))).pages[0].add_transformation((0, 1, -1, 0, 800, 0))
    writer.pages[0].rotate(90)
    return saved(writer.write)


FORMATS = {
    "a.xlsx": xlsx,
    "a.xls": xls,
    "a.docx": word,
    "a.pptx": slides,
    "html.xls": html,
    "html.doc": html,
    "xml.xls": excel_xml,
    "a.pdf": pdf,
    "word.pdf": lambda rows: pdf(rows, like_word=True),
    "turned.pdf": turned_pdf,
}
