"""Picks the reader for a file. Each is imported only when it is needed."""

import importlib
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from daat_locus.core.names import SHEETS
from daat_locus.readers.document import Document, Options
from daat_locus.readers.text import decode, with_plain_line_ends

PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp")
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
MARKUP = (".html", ".htm", ".eml", ".mbox", ".ics")
"""These are text files too, so they can be edited."""
READERS = {
    (".pdf",): "pdf.read",
    (".docx", ".doc"): "office.read_word",
    (".pptx", ".ppt"): "office.read_slides",
    (".odt", ".odp"): "office.read_open_document",
    (".html", ".htm"): "pages.read",
    (".eml",): "mail.read",
    (".mbox",): "mail.read_box",
    (".ics",): "calendars.read",
    PICTURES: "pictures.read",
    ARCHIVES: "archives.read",
    SHEETS: "tables.sheets.as_document",
}
SUFFIXES = tuple(suffix for suffixes in READERS for suffix in suffixes)
DEEPEST = 2


def open_document(path: Path, options: Options) -> Document:
    reader = next((reader for suffixes, reader in READERS.items() if path.name.lower().endswith(suffixes)), None)
    if reader is None:
        return Document([("", with_plain_line_ends(decode(path, "It")))])
    module, _, function = reader.rpartition(".")
    document: Document = getattr(importlib.import_module(f"daat_locus.readers.{module}"), function)(path, options)
    return document


def open_enclosed(name: str, data: bytes, options: Options) -> Document:
    """An attachment, or a file in an archive. One that cannot be read does not spoil the rest."""
    if options.depth >= DEEPEST:
        return Document(omitted=["it is nested too deeply"])
    inner = replace(options, depth=options.depth + 1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "file" + "".join(Path(name).suffixes[-2:])[-12:])
            path.write_bytes(data)
            return open_document(path, inner)
    except Exception as error:  # each library has errors of its own
        return Document(omitted=[str(error).rstrip(".") or "it is damaged"])
    finally:
        options.scans_left = inner.scans_left


def read(paths: dict[str, str], options: dict[str, Any]) -> dict[str, Any]:
    """For each name, its document or the reason that there is none."""
    found: dict[str, Any] = {}
    for name, path in paths.items():
        try:
            found[name] = asdict(open_document(Path(path), Options(**options)))
        except Exception as error:
            found[name] = f"{name} cannot be read. {str(error) or type(error).__name__}"
    return found
