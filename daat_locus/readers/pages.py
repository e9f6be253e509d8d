"""HTML: all the text that a browser would show, with each table row on one line."""

import re
from pathlib import Path
from typing import Any

from lxml import html

from daat_locus.readers.document import Document, Options
from daat_locus.readers.text import decode

HIDDEN = {"script", "style", "template", "noscript"}
BLOCKS = {*html.defs.block_tags, "br", "title", "section", "article", "header", "footer", "nav", "main"} - {"td", "th"}


def read(path: Path, options: Options) -> Document:
    return Document([("", text_of(decode(path, "It")))])


def text_of(markup: str) -> str:
    root = html.document_fromstring(markup.encode() + b"<p>", html.HTMLParser(encoding="utf-8", huge_tree=True))
    return "\n".join(filter(None, (" ".join(line.split()).strip("| ") for line in _shown(root).split("\n"))))


def _shown(element: Any, keeps_lines: bool = False) -> str:
    def plain(text: str | None) -> str:
        return (text or "") if keeps_lines else re.sub(r"\s+", " ", text or "")

    if not isinstance(element.tag, str) or element.tag in HIDDEN:
        return ""
    keeps_lines |= element.tag == "pre"
    text = plain(element.text) + "".join(_shown(child, keeps_lines) + plain(child.tail) for child in element)
    if element.tag in ("td", "th"):
        return (text if element.find(".//table") is not None else " ".join(text.split())) + " | "
    return f"\n{text}\n" if element.tag in BLOCKS else element.get("alt", "") + text
