"""Reading a file as text, and rewriting it so that it keeps its encoding and line ends."""

import ast
import asyncio
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from daat_locus.core.errors import Conflict, Invalid, Problem
from daat_locus.readers import documents, text
from daat_locus.readers.document import Document, Options
from daat_locus.readers.text import with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.tools.documents import read_documents

PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads, ".py": ast.parse}


def is_converted(name: str, raw: bool = False) -> bool:
    """Whether what is read differs from the file's own text."""
    return name.lower().endswith(documents.SUFFIXES) and not (raw and name.lower().endswith(documents.MARKUP))


async def read_text(workspace: Workspace, name: str, options: Options, raw: bool = False) -> tuple[str, str]:
    """Its text, and a sentence on what could not be read."""
    if not is_converted(name, raw):
        return await asyncio.to_thread(lambda: with_plain_line_ends(text.decode(workspace.content(name), name))), ""
    document = (await read_documents(workspace, [name], options))[name]
    if isinstance(document, Problem):
        raise document
    return document.text, omission(name, document)


def omission(name: str, document: Document | str) -> str:
    omitted = document if isinstance(document, str) else "; ".join(document.omitted[:8])
    return f"Not read in `{name}`: {omitted.rstrip('.')}." * bool(omitted)


def rewrite(workspace: Workspace, name: str, change: Callable[[str], str]) -> None:
    """`change` sees and returns text with plain line ends."""
    path = workspace.paths.writable(name)
    if is_converted(path.name, raw=True):
        raise Conflict(f"{name} is not a text format, so it cannot be written.", "Ask for a .txt, .md or .csv file.")
    original, encoding = text.read(workspace.content(name), name) if workspace.kind(path) else ("", "utf-8")
    before = with_plain_line_ends(original)
    after = change(before)
    if (fault := _syntax_fault(path, after)) and not (before and _syntax_fault(path, before)) and after:
        raise Invalid(f"That would break the syntax of {name} ({fault}), so it was not written.")
    workspace.write(
        path, text.encoded(_with_line_ends_of(original, after) if "\r" in original else after, encoding, name)
    )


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
