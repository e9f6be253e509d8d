"""Markdown as plain text with entities. No markup is sent, so none can be injected or cut in half."""

from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

LONGEST_MESSAGE = 4096
STYLES = {
    "strong": "bold",
    "heading": "bold",
    "th": "bold",
    "em": "italic",
    "s": "strikethrough",
    "blockquote": "blockquote",
}
Entity = dict[str, Any]
_parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _tokens(markdown: str) -> Iterator[Token]:
    for token in _parser.parse(markdown):
        yield from token.children or [token]


def _flatten(markdown: str) -> tuple[str, list[tuple[int, int, Entity]]]:
    text, spans = "", list[tuple[int, int, Entity]]()
    opened: list[tuple[int, Token]] = []
    for token in _tokens(markdown):
        kind = token.type.removesuffix("_open").removesuffix("_close")
        if token.nesting == 1:
            depth = sum(outer.type == "list_item_open" for _, outer in opened)
            text += "  " * depth + (f"{token.info}. " if token.info else "• ") if kind == "list_item" else ""
            opened.append((len(text), token))
        elif token.nesting == -1:
            start, opening = opened.pop()
            if kind in STYLES:
                spans.append((start, len(text.rstrip("\n")), {"type": STYLES[kind]}))
            elif kind == "link" and text[start:] != opening.attrs["href"]:
                text += f" ({opening.attrs['href']})"  # a person should see where a link leads
            if kind in ("td", "th"):
                text += " | "
            elif token.block:
                text = text.removesuffix(" | ") if kind == "tr" else text
                text = text.rstrip("\n") + ("\n" if opened else "\n\n")
        elif kind in ("fence", "code_block", "code_inline"):
            code = token.content.removesuffix("\n")
            spans.append((len(text), len(text) + len(code), {"type": "pre" if token.block else "code"}))
            text += code + "\n\n" * token.block
        else:
            text += "\n" if kind in ("softbreak", "hardbreak", "hr") else token.content
    return text.rstrip(), spans


def messages(markdown: str) -> list[dict[str, Any]]:
    """Parts that each fit one message, cut at a line end or a space where there is one."""
    (text, spans), parts, start = _flatten(markdown), [], 0
    while start < len(text):
        end = min(start + LONGEST_MESSAGE, len(text))
        while (excess := _units(text[start:end]) - LONGEST_MESSAGE) > 0:
            end -= (excess + 1) // 2
        if end < len(text):
            breaks = (text.rfind(mark, (start + end) // 2, end) + 1 for mark in "\n ")
            end = next(filter(None, breaks), end)
        entities = [
            entity | {"offset": _units(text[start : max(first, start)]), "length": _units(inside)}
            for first, last, entity in sorted(spans, key=lambda span: (span[0], -span[1]))
            if (inside := text[max(first, start) : min(last, end)])
        ]
        parts += [{"text": text[start:end], "entities": entities}] if text[start:end].strip() else []
        start = end
    return parts
