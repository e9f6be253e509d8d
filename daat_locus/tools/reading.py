"""Tools that read, list and search."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from daat_locus.core.errors import Invalid, NotFound, Problem
from daat_locus.core.text import clip, counted, listed
from daat_locus.core.tool import Arguments, Effect, Example, Name, Occasion, Opened, ToolResult, tool
from daat_locus.readers import archives
from daat_locus.readers.text import decode, split_lines, with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS
from daat_locus.search import files
from daat_locus.search.passages import excerpt
from daat_locus.tools.child import in_child
from daat_locus.tools.previews import SHEETS, preview
from daat_locus.tools.text_files import DOCUMENTS, read_text

Page = Annotated[int, Field(ge=1)]
LISTED = 200
LISTED_LINE = 70
SHOWN_MATCHES = 10


class Read(Arguments):
    path: Opened
    page: Page = 1


@tool(
    Effect.READS,
    examples=[
        Example(
            None,
            "boat/: mooring.txt, engine-log.md\nchoir/: members.csv, rota.md",
            "wo liegt mein Boot im Winter?",
            [
                'read("boat/mooring.txt")',
                "Summer: buoy 12, Salt Creek\nWinter: shed C, Harker's yard",
                "Thought: The winter line says shed C at Harker's yard.\n"
                "Answer: Im Winter liegt es in Schuppen C bei Harker's yard.",
            ],
        ),
        Example(
            "find",
            "hives/: north.md, south.md, suppliers.txt",
            "which hive did i see the queen in last",
            [
                'read("hives/north.md")',
                "2 May: queen seen\n30 May: no queen seen",
                'Thought: I need the other hive too.\nread("hives/south.md")',
                "9 May: added a frame\n21 May: queen seen",
                "Thought: North: last seen on 2 May. South: last seen on 21 May, which is later.\n"
                "Answer: The south hive, on 21 May. In the north hive you last saw her on 2 May.",
            ],
        ),
        Example(
            "find",
            "choir/: members.csv, rota.md",
            "what am i bringing on the 12th in rota.md, and who with?",
            ["Answer: On 12 March you bring the tea urn, with Bodil."],
            shown="choir/rota.md:\n5 March: chairs (Ugo, Pat)\n12 March: tea urn (me, Bodil)",
        ),
    ],
)
async def read(args: Read, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Read a file, or list a folder with sizes and dates."""
    name = args.path
    if workspace.is_folder(name) or (GLOB_CHARACTERS.search(name) and not workspace.kind(workspace.root / name)):
        return ToolResult(paged(await asyncio.to_thread(_listing, workspace, name, occasion), args.page, occasion))
    name = await asyncio.to_thread(found, workspace, name)
    if name.lower().endswith(SHEETS):
        return ToolResult(await preview(workspace, name, occasion.request), sources=[name])
    is_archive = name.lower().endswith(archives.SUFFIXES)
    text = await (in_child(workspace, "archives.members", [name]) if is_archive else read_text(workspace, name))
    text = text.strip("\n") or "(the file is empty)"
    text = await asyncio.to_thread(paged, text, args.page, occasion)
    return ToolResult(text if name == args.path else f"{name}:\n{text}", sources=[name])


def found(workspace: Workspace, name: str) -> str:
    """For reading, a name without its folder will do where only one file has it."""
    try:
        workspace.content(name)
    except NotFound:
        if len(namesakes := workspace.namesakes(name)) != 1:
            raise
        return namesakes[0]
    return name


def paged(text: str, page: int, occasion: Occasion) -> str:
    """The first page of a long text also has the later passages that match the request."""
    if len(text) <= occasion.room and page == 1:
        return text
    size, starts = occasion.room * 2 // 3, [0]
    while len(text) - starts[-1] > size:
        starts.append(text.rfind("\n", starts[-1] + size // 2, starts[-1] + size) + 1 or starts[-1] + size)
    if page > len(starts):
        raise Invalid(f"There is no page {page}. The last is {len(starts)}.")
    end = starts[page] if page < len(starts) else len(text)
    note = f"[Page {page} of {len(starts)}. Do not count or total from one page.]"
    later = f"\n[From later pages:]\n{excerpt(text[end:], occasion.request, size // 4)}" if page == 1 else ""
    return f"{text[starts[page - 1] : end].rstrip()}\n{note}{later}"


def _listing(workspace: Workspace, pattern: str, occasion: Occasion) -> str:
    names = workspace.matching(pattern)
    if len(names) > min(LISTED, occasion.room // LISTED_LINE):
        return f"{counted(len(names), 'file')}: {', '.join(files.outline(names, occasion.room, []))}"
    lines, now = [f"{counted(len(names), 'file')} in {pattern}"], datetime.now(ZoneInfo(occasion.timezone))
    for name in names:
        with suppress(Problem, OSError):
            size, nanoseconds = workspace.size_and_time(name)
            day = datetime.fromtimestamp(nanoseconds / 1e9, now.tzinfo).date()
            age = f"{counted((now.date() - day).days, 'day')} old" if day != now.date() else "today"
            lines.append(f"{name}, {size} bytes, {age}" + f" ({day})" * (day != now.date()))
    return "\n".join(lines)


class Search(Arguments):
    text: Name
    path: Name = "."


@tool(Effect.READS)
async def search(args: Search, workspace: Workspace) -> ToolResult:
    """Find and count the lines that contain a word or phrase, in all files or under one path."""
    names = await asyncio.to_thread(workspace.matching, args.path)
    # As in most editors, a capital letter asks for an exact match.
    patterns = [re.compile(re.escape(args.text), flags) for flags in (0, re.IGNORECASE)][args.text.islower() :]
    documents: dict[str, str] = {}
    for name in names:
        if name.lower().endswith(DOCUMENTS):
            with suppress(Problem):
                documents[name] = await read_text(workspace, name)
    for pattern in patterns:
        hits, skipped = await asyncio.to_thread(_search, workspace, names, documents, pattern)
        if hits:
            break
    if skipped == names and len(names) == 1:
        await read_text(workspace, names[0])
    named = [name for name in names if patterns[-1].search(name)]
    notes = [f"In the names of: {listed(named, SHOWN_MATCHES)}"] if named and len(names) > 1 else []
    notes += [f"{counted(len(skipped), 'file')} could not be read as text."] if skipped else []
    lines = [f"{name}: {clip(line.strip(), 240)}" for name, each in hits.items() for line in each[:SHOWN_MATCHES]]
    if not lines:
        close = {} if named else await asyncio.to_thread(files.ranked, workspace.root, names, args.text, 3)
        notes += [f"Some of those words are in: {', '.join(close)}"] if close else []
        return ToolResult("\n".join([f'No line contains "{args.text}".', *notes]))
    total = sum(map(len, hits.values()))
    head = f'"{args.text}" is on {counted(total, "line")} in {counted(len(hits), "file")}.'
    if total > SHOWN_MATCHES:
        counts = [f"{name} ({len(each)})" for name, each in hits.items()]
        lines = [listed(counts, LISTED // 4), "The first:", *lines[:3]]
    return ToolResult("\n".join([head, *lines, *notes]), sources=list(hits)[:SHOWN_MATCHES])


def _search(
    workspace: Workspace, names: list[str], documents: dict[str, str], pattern: re.Pattern[str]
) -> tuple[dict[str, list[str]], list[str]]:
    hits, skipped = {}, []
    for name in names:
        try:
            # The walk has checked the real files, and checking each again would take most of the time.
            path = workspace.content(name) if name in workspace.draft.changes else workspace.root / name
            text = documents[name] if name in documents else decode(path, name)
        except (Problem, OSError):
            skipped.append(name)
            continue
        if pattern.search(text):
            hits[name] = list(filter(pattern.search, split_lines(with_plain_line_ends(text))))
    return hits, skipped
