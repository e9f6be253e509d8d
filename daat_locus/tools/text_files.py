"""Reading a file's text, and staging an edit that keeps its line ends and byte order mark."""

import ast
import asyncio
import codecs
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from daat_locus.core.errors import Conflict, Invalid, TooLarge
from daat_locus.sandbox.workspace import Edit, Workspace
from daat_locus.tools.child import in_child

DOCUMENTS = (".pdf", ".docx")
PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads, ".py": ast.parse}
LARGEST_TEXT = 512 << 20


def decode(path: Path) -> str:
    if path.stat().st_size > LARGEST_TEXT:
        raise TooLarge(f"{path.name} is over {LARGEST_TEXT >> 20} MB.", "Use a shell command on it.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Conflict(f"{path.name} is not UTF-8 text.", "If it is a text file, save it as UTF-8.")
    return text


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, a form feed or a Unicode separator ends no line."""
    return text.removesuffix("\n").split("\n") if text else []


async def read_text(workspace: Workspace, name: str) -> str:
    path = workspace.file(name)
    if path.suffix.lower() in DOCUMENTS:
        return str(await in_child(workspace, "documents", str(path)))
    return await asyncio.to_thread(lambda: with_plain_line_ends(decode(path)))


async def stage_edit(workspace: Workspace, name: str, change: Callable[[str], str]) -> None:
    """`change` sees and returns text with plain line ends."""
    path = workspace.writable(name)
    if path.suffix.lower() in (*DOCUMENTS, ".xlsx"):
        raise Conflict(f"{name} is not a text format, so it cannot be written.", "Ask for a .txt, .md or .csv file.")

    def edited() -> bytes:
        if not path.exists():
            return change("").encode()
        original = decode(workspace.file(name))
        before = with_plain_line_ends(original)
        after = change(before)
        if (fault := _syntax_fault(path, after)) and not _syntax_fault(path, before):
            raise Invalid(f"That edit would break the syntax of {name} ({fault}), so it was not made.")
        with path.open("rb") as file:
            mark = codecs.BOM_UTF8 if file.read(3) == codecs.BOM_UTF8 else b""
        return mark + (_with_line_ends_of(original, after) if "\r" in original else after).encode()

    workspace.stage(Edit("write", path, data=await asyncio.to_thread(edited)))


def _syntax_fault(path: Path, text: str) -> str | None:
    try:
        PARSERS.get(path.suffix.lower(), str)(text)
    except (ValueError, SyntaxError, RecursionError) as error:
        return str(error)
    return None


def _with_line_ends_of(original: str, text: str) -> str:
    """A line that stays keeps its own ending, even in a file that mixes them. A new line takes the first one's."""
    endings: dict[str, list[str]] = {}
    pairs = re.findall(r"([^\r\n]*)(\r\n|\r|\n)", original)
    for line, ending in reversed(pairs):
        endings.setdefault(line, []).append(ending)
    *lines, last = text.split("\n")
    return "".join(line + (endings.get(line) or [pairs[0][1]]).pop() for line in lines) + last
