"""PDF: the text of each page, its form fields, and scans by OCR."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from daat_locus.readers.document import Document, Options
from daat_locus.readers.text import with_plain_line_ends

MOST_PAGES = 5000
# A scan often has a stamp or a page number as real text.
LITTLE_TEXT, PICTURE_SHARE = 200, 0.2
SCAN_PIXELS = 1800


def read(path: Path, options: Options) -> Document:
    try:
        pdf = pdfium.PdfDocument(path, options.password or None)
    except pdfium.PdfiumError as error:
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise ValueError("It is damaged, or not a PDF.") from None
        raise ValueError("That password is wrong." if options.password else "It needs a password.") from None
    document, unread = Document(), defaultdict[str, list[int]](list)
    fields = _fields(path, options.password) if pdf.get_formtype() else {}
    for index in range(min(len(pdf), MOST_PAGES)):
        try:
            page = pdf[index]
            text = with_plain_line_ends(page.get_textpage().get_text_bounded()).replace("\x02", "").strip()
        except pdfium.PdfiumError:
            unread["damaged"].append(index + 1)
            continue
        if _is_scan(page, text):
            if options.scans_left:
                from daat_locus.readers.pictures import recognise

                options.scans_left -= 1
                scanned = recognise(page.render(scale=SCAN_PIXELS / max(page.get_size())).to_pil())
                if len(scanned) <= len(text) and not fields.get(index):
                    unread["a picture in which no text was made out"].append(index + 1)
                text = max(text, scanned, key=len)
            else:
                document.has_scans_left = True
                unread["scanned, and past the limit of pages for OCR"].append(index + 1)
        document.parts.append((f"page {index + 1}", "\n".join([text, *fields.get(index, [])])))
        page.close()
    unread["past the limit of pages"] += range(MOST_PAGES + 1, len(pdf) + 1)
    document.omitted = [f"{_pages(numbers)} ({reason})" for reason, numbers in unread.items() if numbers]
    return document


def _is_scan(page: Any, text: str) -> bool:
    if len(text) >= LITTLE_TEXT:
        return False
    boxes = [picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    # Letters that were turned into outlines are neither text nor a picture.
    return bool(
        covered > PICTURE_SHARE * page.get_width() * page.get_height() or (not text and any(page.get_objects()))
    )


def _fields(path: Path, password: str) -> dict[int, list[str]]:
    import pypdf

    found: dict[int, list[str]] = {}
    for index, page in enumerate(pypdf.PdfReader(path, password=password or None).pages):
        widgets = [each.get_object() for each in page.annotations or ()]
        owners = [
            each if "/T" in each else each.get("/Parent", {}) for each in widgets if each.get("/Subtype") == "/Widget"
        ]
        fields = [each.get_object() for each in owners if each]
        lines = (
            f"{each.get('/TU') or each.get('/T')}: {str(each.get('/V') or '(empty)').lstrip('/')}" for each in fields
        )
        found[index] = list(dict.fromkeys(lines))
    return found


def _pages(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return f"page{'s' * (len(numbers) > 1)} " + ", ".join(f"{a} to {b}" if a != b else str(a) for a, b in runs)
