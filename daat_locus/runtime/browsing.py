"""A person's own view of a workspace: a folder's entries, a search, and a file's text."""

import asyncio
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from daat_locus.core.errors import Forbidden, NotFound, Problem
from daat_locus.core.text import clip, folded
from daat_locus.indexing.indexer import Indexer
from daat_locus.readers.document import Options
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search.store import FAIR, near_best
from daat_locus.tools.text_files import read_text

PAGE, SHOWN_TEXT = 500, 100_000
SCAN_SECONDS, SCANNED_PIECE = 3, 1 << 20


class Entry(BaseModel):
    path: str
    is_folder: bool
    bytes: int
    modified: datetime
    passage: str = ""
    """What matched a search, if its name did not."""


class Listing(BaseModel):
    entries: list[Entry]
    total: int
    is_partial: bool = False
    """A search for part of a word ran out of time."""


def _entry(workspace: Workspace, name: str, passage: str = "") -> list[Entry]:
    """Nothing, for what is gone or may not be read."""
    with suppress(Problem, OSError, ValueError):
        status = (path := _inside(workspace, name)).stat()
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        return [Entry(path=name, is_folder=path.is_dir(), bytes=status.st_size, modified=modified, passage=passage)]
    return []


def _inside(workspace: Workspace, name: str) -> Path:
    with suppress(NotFound, Forbidden):
        if (path := workspace.paths.readable(name or ".")).is_relative_to(workspace.paths.root):
            return path
    raise Forbidden(f"{name} is outside the workspace.")


def folder(workspace: Workspace, name: str, offset: int = 0) -> Listing:
    """It blocks. Folders come first and hidden names last, and 9 comes before 10."""
    try:
        found = list(os.scandir(_inside(workspace, name)))
    except OSError as error:
        raise NotFound(f"The folder {name or workspace.root} cannot be read ({error.strerror}).") from None
    found.sort(key=lambda each: (each.name[0] == ".", not each.is_dir(), _padded(folded(each.name))))
    names = [workspace.paths.name(Path(each.path)) for each in found[offset : offset + PAGE]]
    return Listing(entries=[entry for each in names for entry in _entry(workspace, each)], total=len(found))


def _padded(name: str) -> str:
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), name)


def _holding(workspace: Workspace, names: list[str], query: str) -> tuple[dict[str, str], bool]:
    """The index has whole words, and only the start of a large file. This reads the bytes, until time is up."""
    found, wanted, deadline = {}, query.strip().encode(errors="replace").lower(), time.monotonic() + SCAN_SECONDS
    for name in names:
        with suppress(Problem, OSError), workspace.paths.own_file(name).open("rb") as file:
            while name not in found and time.monotonic() < deadline:
                data = file.read(SCANNED_PIECE) + file.readline(SCANNED_PIECE)
                if not data or b"\0" in data:
                    break
                if (place := data.lower().find(wanted)) >= 0:
                    start = max(data.rfind(b"\n", 0, place) + 1, place - 60)
                    found[name] = data[start : start + 160].splitlines()[0].decode(errors="ignore")
        if time.monotonic() > deadline:
            return found, True
    return found, False


async def search(workspace: Workspace, index: Indexer, query: str) -> Listing:
    """By name, then by what the files say."""
    names, parts = await asyncio.to_thread(lambda: list(workspace.walk(workspace.root))), folded(query).split()
    found = await asyncio.to_thread(lambda: {n: "" for n in names if all(part in folded(n) for part in parts)})
    for hit in near_best(await index.in_files(workspace, names, query)):
        if hit.score >= FAIR:
            found.setdefault(hit.name, clip(" ".join(hit.text.split()), 160))
    found, is_partial = (found, False) if found else await asyncio.to_thread(_holding, workspace, names, query)
    shown = list(found.items())[:PAGE]
    entries = await asyncio.to_thread(lambda: [entry for pair in shown for entry in _entry(workspace, *pair)])
    return Listing(entries=entries, total=len(found), is_partial=is_partial)


async def text_of(workspace: Workspace, name: str) -> tuple[str, str]:
    """The start of its text, and a sentence on what is not shown."""
    workspace.paths.own_file(name)
    try:
        text, omitted = await read_text(workspace, name, Options(), raw=True)
    except (Problem, OSError) as problem:
        return "", str(problem)
    return text[:SHOWN_TEXT], omitted or "Only its start is shown." * (len(text) > SHOWN_TEXT)
