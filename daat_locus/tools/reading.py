"""Tools that read, list, search and count."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from typing import Literal

from daat_locus.core.errors import Invalid, Problem
from daat_locus.core.tool import (
    NOTHING_FOUND,
    Arguments,
    Effect,
    ExistingFile,
    Files,
    Phrase,
    Scope,
    SearchScope,
    TheRequest,
    ToolResult,
    tool,
)
from daat_locus.core.words import clip, counted, fenced, relevance
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.text_files import DOCUMENTS, decode, read_text, split_lines, with_plain_line_ends

LISTED = 200
SHOWN_MATCHES = 8
PASSAGES = 4
PASSAGE_CHARACTERS = 400


class ReadFile(Arguments):
    path: ExistingFile
    request: TheRequest = ""


@tool(Effect.READS)
async def read_file(args: ReadFile, workspace: Workspace) -> ToolResult:
    """Read a text, PDF or Word file. Of a long one, read the passages that match the request."""
    text = (await read_text(workspace, args.path)).strip("\n") or "(the file is empty)"
    return await fitted(text, args.path, args.request, workspace.output_characters)


async def fitted(text: str, source: str, request: str, room: int) -> ToolResult:
    if len(text) <= room:
        return ToolResult(text)
    passages = await asyncio.to_thread(_passages, text, request, source) or text[:room]
    return ToolResult(f"{passages}\n[Cut: this is only part of {source}. Do not count or total from it.]")


def _passages(text: str, request: str, source: str) -> str:
    lines = split_lines(text)
    if max(map(len, lines)) > PASSAGE_CHARACTERS:
        lines = re.findall(
            rf"[^\n]{{1,{PASSAGE_CHARACTERS}}}(?:(?<=[.!?]) |$)|[^\n]{{1,{PASSAGE_CHARACTERS}}}", text, re.M
        )
    scores = relevance(request, lines, ignored=source)
    top = max(scores)
    best = sorted((i for i, score in enumerate(scores) if score > top * 0.6), key=lambda i: -scores[i])[:PASSAGES]
    shown = {*best, *(i for i in (best[0] - 1, best[0] + 1) if 0 <= i < len(lines))} if best else set()
    return "\n".join(lines[index] for index in sorted(shown))


class ReadLines(Arguments):
    path: ExistingFile
    first: int
    last: int


@tool(Effect.READS)
async def read_lines(args: ReadLines, workspace: Workspace) -> ToolResult:
    """Show a range of lines. The first line is 1 and the last is -1."""
    lines = split_lines(await read_text(workspace, args.path))
    first, last = (number + len(lines) + 1 if number < 0 else number for number in (args.first, args.last))
    first, last = max(first, 1), min(last, len(lines))
    if first > last:
        raise Invalid(f"{args.path} has {counted(len(lines), 'line')}, so there is nothing in that range.")
    text = "\n".join(lines[first - 1 : last])
    place = f"Line {first}" if first == last else f"Lines {first} to {last}"
    return ToolResult(text, f"{place} of {args.path}:\n\n{fenced(text)}")


def _place(scope: str) -> str:
    return "the workspace" if scope == "." else scope


def _listed(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")


class ListFiles(Arguments):
    files: Scope


@tool(Effect.READS)
async def list_files(args: ListFiles, workspace: Workspace) -> ToolResult:
    """List and count the files in a folder, or those that match a pattern."""
    names = await asyncio.to_thread(workspace.matching, args.files)
    where = f"in {_place(args.files)}" if workspace.readable(args.files).is_dir() else f"matching {args.files}"
    text = f"{counted(len(names), 'file')} {where}: {_listed(names)}" if names else f"There are no files {where}."
    return ToolResult(text, text)


class FindFile(Arguments):
    files: Scope
    which: Literal["largest", "smallest", "newest", "oldest"]


@tool(Effect.READS)
async def find_file(args: FindFile, workspace: Workspace) -> ToolResult:
    """Find the largest, smallest, newest or oldest file, with its size and date."""

    def find() -> ToolResult:
        files = {name: (workspace.root / name).stat() for name in workspace.matching(args.files)}
        if not files:
            raise Invalid(f"No files match {args.files}.")
        by_size, pick = args.which in ("largest", "smallest"), max if args.which in ("largest", "newest") else min
        name = pick(files, key=lambda name: files[name].st_size if by_size else files[name].st_mtime)
        changed = datetime.fromtimestamp(files[name].st_mtime)
        detail = counted(files[name].st_size, "byte") if by_size else f"changed {changed:%Y-%m-%d %H:%M}"
        return ToolResult(name, f"The {args.which} file in {_place(args.files)} is {name} ({detail}).")

    return await asyncio.to_thread(find)


class SearchText(Arguments):
    text: Phrase
    files: SearchScope


@tool(Effect.READS)
async def search_text(args: SearchText, workspace: Workspace) -> ToolResult:
    """Find and count the lines that contain some text, and the files that they are in."""
    names = await asyncio.to_thread(workspace.matching, args.files)
    # As in most editors, a capital letter asks for an exact match.
    pattern = re.compile(re.escape(args.text), re.IGNORECASE if args.text.islower() else 0)
    documents: dict[str, str] = {}
    for name in names:
        if name.lower().endswith(DOCUMENTS):
            with suppress(Problem):
                documents[name] = await read_text(workspace, name)
    found, skipped = await asyncio.to_thread(_search, workspace, names, documents, pattern)
    if skipped == names and len(names) == 1:
        await read_text(workspace, names[0])
    note = f" {counted(len(skipped), 'file')} could not be read as text." if skipped else ""
    lines = [(name, line) for name, hits in found.items() for line in hits]
    if not lines:
        text = f'No line in {_place(args.files)} contains "{args.text}".{note}'
        return ToolResult(f"{NOTHING_FOUND} 0 lines", text)
    times = sum(len(pattern.findall(line)) for _, line in lines)
    where = _listed(list(found)) if len(found) == 1 else f"{counted(len(found), 'file')} ({_listed(list(found))})"
    text = f'"{args.text}" is on {counted(len(lines), "line")} in {where}'
    text += f", {times} times in all.{note}" if times != len(lines) else f".{note}"
    if len(lines) > SHOWN_MATCHES:
        return ToolResult(text + "\nThe first:\n" + "\n".join(clip(line, 200) for _, line in lines[:3]), text)
    shown = "\n".join((f"{name}: " if len(found) > 1 else "") + clip(line.strip(), 300) for name, line in lines)
    return ToolResult(f"{text}\n{shown}", f"{text}\n\n{fenced(shown)}")


def _search(
    workspace: Workspace, names: list[str], documents: dict[str, str], pattern: re.Pattern[str]
) -> tuple[dict[str, list[str]], list[str]]:
    found, skipped = {}, []
    for name in names:
        try:
            text = documents[name] if name in documents else decode(workspace.root / name)
        except (Problem, OSError):
            skipped.append(name)
            continue
        if pattern.search(text):
            found[name] = list(filter(pattern.search, split_lines(with_plain_line_ends(text))))
    return found, skipped


class Count(Arguments):
    unit: Literal["lines", "words", "characters", "bytes"]
    files: Files


@tool(Effect.READS)
async def count(args: Count, workspace: Workspace) -> ToolResult:
    """Count all the lines, words, characters or bytes in files."""
    names = await asyncio.to_thread(workspace.matching, args.files)
    total = 0
    for name in names:
        if args.unit == "bytes":
            total += workspace.file(name).stat().st_size
        else:
            text = await read_text(workspace, name)
            total += len(split_lines(text) if args.unit == "lines" else text.split() if args.unit == "words" else text)
    subject = f"{names[0]} has" if len(names) == 1 else f"The {len(names)} files in {args.files} have"
    return ToolResult(str(total), f"{subject} {counted(total, args.unit[:-1])}.")
