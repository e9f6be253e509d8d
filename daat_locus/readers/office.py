"""Word, PowerPoint and OpenDocument, as they read with every tracked change accepted."""

import posixpath
import re
import zipfile
from pathlib import Path
from typing import Any

from lxml import etree

from daat_locus.readers.document import Document, Options, open_package

# Deleted text, field codes, the twin that is kept for old programs, and the tab stops among a paragraph's properties.
SKIPPED = {"del", "moveFrom", "instrText", "Fallback", "pPr", "tracked-changes", "note-citation", "creator", "date"}
BLOCKS = {"p", "h", "txbxContent"}
CELLS, ROWS = {"tc", "table-cell"}, {"tr", "table-row"}
MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "noBreakHyphen": "-", "s": " "}
WORD_PARTS = re.compile(r"word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
PICTURE = re.compile(r"(/media/|^Pictures/)")
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def _root(package: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))


def _text(element: Any, is_mixed: bool) -> str:
    """OpenDocument mixes text with its elements. Word and PowerPoint keep all of it in `t`."""
    name = etree.QName(element).localname if isinstance(element.tag, str) else "del"
    if name in SKIPPED:
        return ""
    inside = [_text(child, is_mixed) + (child.tail or "") * is_mixed for child in element]
    text = (element.text or "") * (is_mixed or name == "t") + "".join(inside)
    if name in CELLS:
        return " ".join(text.split()) + " | "
    if name in ROWS:
        return text.rstrip(" |") + "\n"
    return f"\n{text}\n" if name in BLOCKS else MARKS.get(name, text)


def _lines(element: Any, is_mixed: bool = False) -> str:
    return "\n".join(line.strip() for line in _text(element, is_mixed).split("\n") if line.strip())


def _with_pictures(document: Document, package: zipfile.ZipFile, options: Options) -> Document:
    """A large one may be a pasted scan. Small ones are logos."""
    from daat_locus.readers.documents import PICTURES, open_enclosed

    for each in package.infolist():
        is_large = each.file_size > 20_000 or not document.text
        if PICTURE.search(each.filename) and each.filename.lower().endswith(PICTURES) and is_large:
            document.include(
                f"picture {Path(each.filename).name}", open_enclosed(each.filename, package.read(each), options)
            )
    return document


def read_word(path: Path, options: Options) -> Document:
    with open_package(path) as package:
        document = Document([("", _lines(_root(package, "word/document.xml")))])
        others = [(found[1], name) for name in package.namelist() if (found := WORD_PARTS.fullmatch(name))]
        document.parts += dict.fromkeys((kind, _lines(_root(package, name))) for kind, name in others)
        return _with_pictures(document, package, options)


def _relations(package: zipfile.ZipFile, part: str) -> dict[str, str]:
    folder, name = posixpath.split(part)
    listing = f"{folder}/_rels/{name}.rels"
    relations = _root(package, listing) if listing in package.namelist() else []
    return {
        each.get("Id"): posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/") for each in relations
    }


def read_slides(path: Path, options: Options) -> Document:
    document, main = Document(), "ppt/presentation.xml"
    with open_package(path) as package:
        parts = _relations(package, main)
        for number, slide in enumerate(_root(package, main).iter("{*}sldId"), 1):
            part = parts[slide.get(RELATION)]
            attached = [
                name for name in _relations(package, part).values() if re.search("notesSlides/|diagrams/data", name)
            ]
            document.parts.append(
                (f"slide {number}", "\n".join(_lines(_root(package, name)) for name in [part, *attached]))
            )
            if any("charts/" in name for name in _relations(package, part).values()):
                document.omitted.append(f"the chart on slide {number}")
        return _with_pictures(document, package, options)


def read_open_document(path: Path, options: Options) -> Document:
    with open_package(path) as package:
        body = _root(package, "content.xml").find("{*}body")
        slides = [(f"slide {number}", _lines(page, True)) for number, page in enumerate(body.iter("{*}page"), 1)]
        document = Document(slides or [("", _lines(body, True))])
        for part in (
            _root(package, "styles.xml").iter("{*}header", "{*}footer") if "styles.xml" in package.namelist() else ()
        ):
            document.parts.append((etree.QName(part).localname, _lines(part, True)))
        return _with_pictures(document, package, options)
