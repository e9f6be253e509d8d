"""Tools that read, list and search."""

import asyncio
import re
from typing import Annotated

from pydantic import Field

from daat_locus.core.errors import Invalid, NotFound, Problem
from daat_locus.core.names import SHEETS, TABLES
from daat_locus.core.plan import Step
from daat_locus.core.text import clip, counted, listed
from daat_locus.core.tool import Arguments, Effect, Example, Name, Occasion, Opened, ToolResult, tool
from daat_locus.readers.document import Document, Options
from daat_locus.readers.documents import ARCHIVES, MARKUP, PICTURES
from daat_locus.readers.text import decode, split_lines, with_plain_line_ends
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS
from daat_locus.search.passages import excerpt
from daat_locus.tools.documents import read_documents
from daat_locus.tools.previews import listing, preview
from daat_locus.tools.text_files import is_converted, omission, read_text

Page = Annotated[int, Field(ge=1)]
SHOWN_MATCHES, COUNTED_FILES = 10, 50


class Read(Arguments):
    path: Opened
    page: Page = 1
    password: str = ""
    raw: bool = False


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
            "",
            "which hive did i see the queen in last",
            [
                "Answer: The south hive, on 21 May. In the north hive you last saw her on 2 May.",
            ],
            shown="hives/north.md:\n2 May: queen seen\n30 May: no queen seen\n\nhives/south.md:\n9 May: added a "
            "frame\n21 May: queen seen",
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
    """Read any file or document, or list a folder with sizes and dates."""
    name = args.path
    if workspace.is_folder(name) or (GLOB_CHARACTERS.search(name) and not workspace.kind(workspace.root / name)):
        return ToolResult(paged(await asyncio.to_thread(listing, workspace, name, occasion), args.page, occasion))
    name = await asyncio.to_thread(found, workspace, name)
    if name.lower().endswith(SHEETS) and args.page == 1:
        return ToolResult((await preview(workspace, name, occasion, occasion.room // 2)).text, sources=[name])
    text, omitted = await read_text(workspace, name, Options(args.password, occasion.timezone), args.raw)
    text, is_last = await asyncio.to_thread(page_of, text.strip("\n") or "(it holds no text)", args.page, occasion)
    is_own_text = not is_converted(name, args.raw)
    source = "[That is its text. raw=true gives its source.]" * (not is_own_text and name.lower().endswith(MARKUP[:2]))
    return ToolResult(
        "\n".join(filter(None, [f"{name}:" * (name != args.path), omitted, text, source])),
        omitted,
        sources=[name],
        is_whole=is_last and is_own_text,
        rest=None
        if is_last or name.lower().endswith(TABLES)
        else Step(tool="read", args=args.model_dump(exclude_defaults=True) | {"page": args.page + 1}),
    )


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
    return page_of(text, page, occasion)[0]


def page_of(text: str, page: int, occasion: Occasion) -> tuple[str, bool]:
    """The page, and whether it is the last. The first also has the later passages that match the request."""
    if len(text) <= occasion.room and page == 1:
        return text, True
    size, starts = occasion.room * 2 // 3, [0]
    while len(text) - starts[-1] > size:
        starts.append(text.rfind("\n", starts[-1] + size // 2, starts[-1] + size) + 1 or starts[-1] + size)
    if page > len(starts):
        raise Invalid(f"There is no page {page}. The last is {len(starts)}.")
    end = starts[page] if page < len(starts) else len(text)
    note = f"[Page {page} of {len(starts)}. Do not count or total from one page.]"
    later = f"\n[From later pages:]\n{excerpt(text[end:], occasion.request, size // 4)}" if page == 1 else ""
    return f"{text[starts[page - 1] : end].rstrip()}\n{note}{later}", page == len(starts)


class Search(Arguments):
    text: Name
    path: Name = "."


@tool(Effect.READS)
async def search(args: Search, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Find and count the lines that contain a word or phrase, in all files or under one path."""
    names = await asyncio.to_thread(workspace.matching, args.path)
    # As in most editors, a capital letter asks for an exact match.
    patterns = [re.compile(re.escape(args.text), flags) for flags in (0, re.IGNORECASE)][args.text.islower() :]
    # OCR and unpacking take too long for a whole folder.
    options, slow = (
        Options(zone=occasion.timezone, scans_left=20 * (len(names) == 1)),
        (*PICTURES, *ARCHIVES) * (len(names) > 1),
    )
    converted = [name for name in names if is_converted(name) and not name.lower().endswith((*slow, *MARKUP[:2]))]
    read = await read_documents(workspace, converted, options)
    documents = {name: each.text for name, each in read.items() if isinstance(each, Document)}
    for pattern in patterns:
        hits, skipped = await asyncio.to_thread(_search, workspace, names, documents, pattern)
        if hits:
            break
    if skipped == names and len(names) == 1:
        await read_text(workspace, names[0], options)
    named = [name for name in names if patterns[-1].search(name)]
    notes = [f"In the names of: {listed(named, SHOWN_MATCHES)}"] if named and len(names) > 1 else []
    gaps = [omission(name, each) for name, each in read.items() if isinstance(each, Document) and each.omitted][:3]
    gaps += [f"Not searched, since they could not be read as text: {listed(skipped, 3)}."] * bool(skipped)
    notes += gaps
    lines = [f"{name}: {clip(line.strip(), 240)}" for name, each in hits.items() for line in each[:SHOWN_MATCHES]]
    if not lines:
        return ToolResult("\n".join([f'No line contains "{args.text}".', *notes]), " ".join(gaps))
    total = sum(map(len, hits.values()))
    head = f'"{args.text}" is on {counted(total, "line")} in {counted(len(hits), "file")}.'
    if total > SHOWN_MATCHES:
        counts = [f"{name} ({len(each)})" for name, each in hits.items()]
        lines = [listed(counts, COUNTED_FILES), "The first:", *lines[:3]]
    return ToolResult(
        "\n".join([head, *lines, *notes]), " ".join(gaps[: -1 if skipped else None]), sources=list(hits)[:SHOWN_MATCHES]
    )


def _search(
    workspace: Workspace, names: list[str], documents: dict[str, str], pattern: re.Pattern[str]
) -> tuple[dict[str, list[str]], list[str]]:
    hits, skipped = {}, []
    for name in names:
        try:
            # The walk has checked the real files, and checking each again would take most of the time.
            path = workspace.content(name) if name in workspace.draft.changes else workspace.root / name
            if name not in documents and is_converted(name, raw=True):
                raise Invalid(name)
            text = documents[name] if name in documents else decode(path, name)
        except Problem, OSError:
            skipped.append(name)
            continue
        if pattern.search(text):
            hits[name] = list(filter(pattern.search, split_lines(with_plain_line_ends(text))))
    return hits, skipped
