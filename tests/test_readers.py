"""Documents are read whole, or what was left out is named."""

import io
import shutil
import tarfile
import zipfile
from datetime import date, timedelta
from email.message import EmailMessage
from pathlib import Path

import docx
import pypdf
import pytest
from docx.oxml import parse_xml
from PIL import Image, ImageDraw, ImageFont
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

from daat_locus.core.errors import Conflict
from daat_locus.readers.document import Options
from daat_locus.readers.documents import open_document

CASES = Path(__file__).parent / "fixtures" / "cases"


def text_of(path, **options):
    return open_document(path, Options(**options)).text


def picture(*rows):
    image, font = Image.new("RGB", (900, 400), "white"), ImageFont.load_default(32)
    for number, (left, right) in enumerate(rows):
        ImageDraw.Draw(image).text((40, 60 + 70 * number), left, "black", font)
        ImageDraw.Draw(image).text((700, 60 + 70 * number), right, "black", font)
    return image


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("lease.docx", "is not allowed to keep pets"),
        ("lease.docx", "975"),
        ("hotel.eml", "17 April"),
        ("plan.pptx", "aunch"),
    ],
)
async def test_reported_documents_are_read(use, workspace, name, wanted):
    shutil.copy(CASES / name, workspace)
    assert wanted in (await use("read", path=name)).output


async def test_a_pdf_asks_for_its_password(use, workspace):
    shutil.copy(CASES / "payslip.pdf", workspace)
    for password, cause in (("", "needs a password"), ("0000", "wrong")):
        with pytest.raises(Conflict, match=cause):
            await use("read", path="payslip.pdf", password=password)
    assert "net pay" in (await use("read", path="payslip.pdf", password="1234")).output.lower()


async def test_a_scanned_page_is_read_or_named(use, workspace):
    writer, scan = pypdf.PdfWriter(CASES / "policy.pdf"), io.BytesIO()
    picture(("Storm damage is covered up to", "9000")).save(scan, "PDF")
    writer.append(scan)
    writer.write(workspace / "a.pdf")
    (workspace / "b.txt").touch()
    assert "Not read in `a.pdf`: pages 2 to 4" in (await use("search", text="storm")).summary
    assert "[page 4]\nStorm damage is covered up to 9000" in (await use("read", path="a.pdf")).output


def test_a_tilted_photo_keeps_each_price_beside_its_item(tmp_path):
    picture(("Oat milk", "2.15"), ("Total to pay", "14.80")).rotate(4, fillcolor="white").save(tmp_path / "a.jpg")
    assert text_of(tmp_path / "a.jpg") == "Oat milk 2.15\nTotal to pay 14.80"


def test_a_pdfs_form_fields_are_read(tmp_path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(200, 200)
    values = {"/Subtype": NameObject("/Widget"), "/FT": NameObject("/Tx"), "/Rect": RectangleObject([0, 0, 9, 9])}
    values |= {"/T": TextStringObject("Surname"), "/V": TextStringObject("Okoro")}
    writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in values.items()}))
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): writer.pages[0]["/Annots"]})
    writer.write(tmp_path / "a.pdf")
    assert text_of(tmp_path / "a.pdf") == "Surname: Okoro"


def test_word_boxes_controls_tables_and_headers_are_read_once(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Ref 77"
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Rent", "975"), strict=True):
        cell.text = text
    box = "<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>"
    inside = f"<w:sdt><w:sdtContent><w:r><w:t>Chosen</w:t></w:r></w:sdtContent></w:sdt><w:r><m:Choice>{box}</m:Choice>"
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:m="urn:m"'
    document.element.body.insert(0, parse_xml(f"<w:p {spaces}>{inside}<m:Fallback>{box}</m:Fallback></w:r></w:p>"))
    document.save(tmp_path / "a.docx")
    assert text_of(tmp_path / "a.docx") == "Chosen\nBoxed\nRent | 975\n[header]\nRef 77"


def test_open_document_text_leaves_out_what_was_deleted(tmp_path):
    body = (
        "<t:tracked-changes><t:p>old</t:p></t:tracked-changes><t:h>Lease</t:h><t:p>No <t:span>pets</t:span> here</t:p>"
    )
    with zipfile.ZipFile(tmp_path / "a.odt", "w") as package:
        package.writestr("content.xml", f'<d xmlns:t="urn:t"><t:body>{body}</t:body></d>')
    assert text_of(tmp_path / "a.odt") == "Lease\nNo pets here"


async def test_a_page_is_read_as_text_and_edited_as_source(use, workspace):
    source = "<title>T</title><script>x()</script><p>Caf&eacute; <b>op</b>en<table><tr><td>a</td><td>1</td></table>"
    (workspace / "a.html").write_text(source)
    result = await use("read", path="a.html")
    assert result.output.startswith("T\nCafé open\na | 1\n") and not result.is_whole
    assert (await use("read", path="a.html", raw=True)).output == source


def test_a_mails_attachments_are_read_or_named(tmp_path):
    mail = EmailMessage()
    mail.set_content("<p>See <b>these</b></p>", "html")
    for name in ("lease.docx", "payslip.pdf"):
        mail.add_attachment((CASES / name).read_bytes(), "application", "octet-stream", filename=name)
    (tmp_path / "a.eml").write_bytes(mail.as_bytes())
    document = open_document(tmp_path / "a.eml", Options())
    assert document.text.startswith("See these\n[attachment lease.docx]") and "975" in document.text
    assert document.omitted == ["attachment payslip.pdf: It needs a password"]


def test_a_calendars_repeats_are_written_out_in_the_persons_zone(tmp_path):
    first = date.today() - timedelta(days=700)
    skipped, next_one = first + timedelta(days=707), first + timedelta(days=714)
    event = f"UID:1\nSUMMARY:Choir\nDTSTART:{first:%Y%m%d}T100000Z\nRRULE:FREQ=WEEKLY\nEXDATE:{skipped:%Y%m%d}T100000Z"
    (tmp_path / "a.ics").write_text(f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n")
    text = text_of(tmp_path / "a.ics", zone="Asia/Tokyo")
    assert f" {next_one:%-d %B %Y} 19:00: Choir" in text and f" {skipped:%-d %B %Y}" not in text


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
async def test_an_archive_is_read_within_limits(use, workspace, name):
    members = {"small.txt": b"heron", "bomb.txt": bytes(60 << 20)}
    if name == "a.zip":
        with zipfile.ZipFile(workspace / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in members.items():
                archive.writestr(member, data)
    else:
        with tarfile.open(workspace / name, "w:gz", compresslevel=1) as archive:
            for member, data in members.items():
                (info := tarfile.TarInfo(member)).size = len(data)
                archive.addfile(info, io.BytesIO(data))
    result = await use("read", path=name)
    assert "small.txt, 5 bytes" in result.output and "heron" in result.output and "bomb.txt (past" in result.summary


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_text_is_read_and_edited_in_its_own_encoding(use, workspace, encoding):
    text = "Crème fraîche for the café, £3.50 \x1b[0m\n"
    (workspace / "a.txt").write_bytes(text.encode(encoding))
    assert (await use("read", path="a.txt")).output == text.strip()
    await use("append", path="a.txt", text="thé")
    assert (workspace / "a.txt").read_bytes() == f"{text}thé\n".encode(encoding)
