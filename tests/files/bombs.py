"""Small files that unpack to far more than a parser may hold."""

import bz2
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import xlwt

from .documents import saved, slides, word, xlsx

MILLION = 1_000_000


def stuffed(document, part, before, filler, millions, opening=b"", closing=b""):
    """An Office file with millions of `filler` inserted into one part."""

    def save(buffer):
        with (
            zipfile.ZipFile(io.BytesIO(document)) as source,
            zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
        ):
            for name in source.namelist():
                content = source.read(name)
                with target.open(name, "w") as member:
                    if name == part:
                        place = content.index(before)
                        member.write(content[:place] + opening)
                        for _ in range(millions):
                            member.write(filler * MILLION)
                        content = closing + content[place:]
                    member.write(content)

    return saved(save)


def paragraphs(filler, millions, opening=b"", closing=b""):
    return stuffed(word("a", "b"), "word/document.xml", b"<w:sectPr", filler, millions, opening, closing)


def shapes(filler, millions):
    return stuffed(slides("a", "b"), "ppt/slides/slide1.xml", b"</p:spTree>", filler, millions)


def rows(filler, millions, opening=b"", closing=b""):
    return stuffed(xlsx([[1]]), "xl/worksheets/sheet1.xml", b"</sheetData>", filler, millions, opening, closing)


def cell(filler, millions):
    return rows(filler, millions, b'<row><c t="inlineStr"><is><t>', b"</t></is></c></row>")


def sparse_xls():
    """A cell in the last column makes the reader fill its whole row."""
    book = xlwt.Workbook()
    sheets = [book.add_sheet(name) for name in map(str, range(40))]
    for row in range(5000):
        sheets[0].write(row, 255, 1)
    content = sheets[0].get_biff_data()
    for sheet in sheets:
        sheet.get_biff_data = lambda: content
    return saved(book.save)


def pdf_stream(filler, millions, *, in_form=False):
    packer = zlib.compressobj()  # After a full flush, the same text packs to the same bytes.
    first, again = (packer.compress(filler * MILLION) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    packed = first + again * (millions - 1) + packer.flush()
    fonts = b"/Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/Resources<<%b/XObject<</X 4 0 R>>>>/Contents %d 0 R>>" % (fonts, 4 + in_form),
        b"<</Subtype/Form/Resources<<%b>>/Filter/FlateDecode/Length %d>>stream\n%b\nendstream"
        % (fonts, len(packed), packed),
        b"<</Length 5>>stream\n/X Do\nendstream",
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    return body + table + b"trailer<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)


def tar_entries(kind, millions):
    member = tarfile.TarInfo("a")
    member.type = kind
    return lzma.compress(member.tobuf() * 10_000, preset=0) * 100 * millions


def tar_name(millions):
    member = tarfile.TarInfo("a")
    member.type, member.size = tarfile.GNUTYPE_LONGNAME, millions * MILLION
    return bz2.compress(member.tobuf()) + bz2.compress(b"a" * MILLION, 1) * millions


def zip_entries(millions):
    """Only the directory, which is all that a listing reads."""
    directory = (b"PK\1\2" + bytes(24) + struct.pack("<H", 2) + bytes(16) + b"ab") * millions * MILLION
    return directory + b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 0xFFFF, 0xFFFF, len(directory), 0, 0)


BOMBS = {
    "empty-paragraphs.docx": lambda: paragraphs(b"<w:p/>", 7),
    "attributes.docx": lambda: paragraphs(b'<w:p a="" b="" c=""/>', 2),
    "one-word.docx": lambda: paragraphs(b"a", 40, b"<w:p><w:r><w:t>", b"</w:t></w:r></w:p>"),
    "attributes.pptx": lambda: shapes(b'<p:sp a="" b="" c=""/>', 2),
    "huge-cell.xlsx": lambda: cell(b"ab ", 48),
    "one-word.xlsx": lambda: cell(b"a", 60),
    "endless-row.xlsx": lambda: rows(b"<c/>", 20, b"<row>", b"</row>"),
    "far-row.xlsx": lambda: rows(b"", 0, b'<row r="2000000000"/>'),
    "sparse.xls": sparse_xls,
    "stream.pdf": lambda: pdf_stream(b" ", 180),
    "form.pdf": lambda: pdf_stream(b" ", 180, in_form=True),
    "folders.tar.xz": lambda: tar_entries(tarfile.DIRTYPE, 3),
    "name.tar.bz2": lambda: tar_name(2000),
    "entries.zip": lambda: zip_entries(2),
}
