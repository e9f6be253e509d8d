"""Reading a file's text, and rewriting it so that it keeps its line ends and byte order mark."""

import ast
import asyncio
import codecs
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.readers import documents
from daat_locus.readers.text import decode, with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.child import in_child

DOCUMENTS = documents.SUFFIXES
PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads, ".py": ast.parse}


async def read_text(workspace: Workspace, name: str) -> str:
    if name.lower().endswith(DOCUMENTS):
        return str(await in_child(workspace, "documents.read", [name]))
    return await asyncio.to_thread(lambda: with_plain_line_ends(decode(workspace.content(name), name)))


def rewrite(workspace: Workspace, name: str, change: Callable[[str], str]) -> None:
    """`change` sees and returns text with plain line ends."""
    path = workspace.paths.writable(name)
    if path.suffix.lower() in (*DOCUMENTS, ".xlsx"):
        raise Conflict(f"{name} is not a text format, so it cannot be written.", "Ask for a .txt, .md or .csv file.")
    original, mark = "", b""
    if workspace.kind(path):
        original = decode(workspace.content(name), name)
        with workspace.content(name).open("rb") as file:
            mark = codecs.BOM_UTF8 * (file.read(3) == codecs.BOM_UTF8)
    before = with_plain_line_ends(original)
    after = change(before)
    if (fault := _syntax_fault(path, after)) and not (before and _syntax_fault(path, before)) and after:
        raise Invalid(f"That would break the syntax of {name} ({fault}), so it was not written.")
    workspace.write(path, mark + (_with_line_ends_of(original, after) if "\r" in original else after).encode())


def _syntax_fault(path: Path, text: str) -> str | None:
    try:
        PARSERS.get(path.suffix.lower(), str)(text)
    except (ValueError, SyntaxError, RecursionError) as error:
        return str(error)
    return None


def _with_line_ends_of(original: str, text: str) -> str:
    """A line that stays keeps its own ending, even in a file that mixes them. A new line takes the first one's."""
    if original.count("\r") == original.count("\r\n") == original.count("\n"):
        return text.replace("\n", "\r\n")
    endings: dict[str, list[str]] = {}
    pairs = re.findall(r"([^\r\n]*)(\r\n|\r|\n)", original)
    for line, ending in reversed(pairs):
        endings.setdefault(line, []).append(ending)
    *lines, last = text.split("\n")
    return "".join(line + (endings.get(line) or [pairs[0][1]]).pop() for line in lines) + last
