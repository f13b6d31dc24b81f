"""Real documents, built in memory."""

import io
import tarfile
import zipfile

import docx
import openpyxl
import pptx
import xlwt
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf(*pages, password=None):
    def named(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def scan():
    return saved(lambda buffer: Image.new("RGB", (40, 40), "grey").save(buffer, "PDF"))


def word(heading, text):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(text)
    return saved(document.save)


def slides(title, text, notes=""):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = title
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 10, 10).text_frame.text = text
    slide.notes_slide.notes_text_frame.text = notes
    return saved(deck.save)


def xlsx(rows):
    book = openpyxl.Workbook()
    book.active.title = "预算"
    for row in rows:
        book.active.append(row)
    book.create_sheet("空表")
    return saved(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet, dated = book.add_sheet("预算"), xlwt.easyxf(num_format_str="YYYY-MM-DD hh:mm")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            if value == "#DIV/0!":
                sheet.row(number).set_cell_error(column, value)
            else:
                sheet.write(number, column, value, *([dated] if hasattr(value, "isoformat") else []))
    book.add_sheet("空表")
    return saved(book.save)


def zipped(members):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(save)


def tarred(members, encoding="utf-8"):
    def save(buffer):
        with tarfile.open(fileobj=buffer, mode="w:gz", format=tarfile.GNU_FORMAT, encoding=encoding) as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    return saved(save)
