"""Tools for notes and single facts."""

import asyncio
import re

from daat_locus.core.errors import Conflict, NotFound
from daat_locus.core.tool import (
    NOTHING_FOUND,
    Arguments,
    Clause,
    Content,
    Effect,
    NoteLine,
    Phrase,
    Tool,
    ToolResult,
    tool,
)
from daat_locus.core.words import clip, counted, numbers, stems
from daat_locus.notes.notebook import Line, Notebook
from daat_locus.sandbox.workspace import Workspace

MEMORY = "memory"
LISTED = 200
FOUND = 8
SUBJECT = re.compile(r"(.+?)(?: is | are |: | = )")


class Fact(Arguments):
    fact: Clause


class Correction(Arguments):
    old: NoteLine
    new: Clause


class Forgetting(Arguments):
    fact: NoteLine


class Title(Arguments):
    title: Phrase


class Entry(Title):
    text: Content


class Query(Arguments):
    query: Phrase


def _gives_new_figure(old: str, new: str) -> bool:
    """Two facts about one subject can both hold, but not two figures for it."""
    subjects = [stems(match[1]) if (match := SUBJECT.match(text)) else set() for text in (old, new)]
    words = [{word for word in stems(text) if not numbers(word)} for text in (old, new)]
    is_same_figure = len(subjects[0]) > 1 or words[0] == words[1]
    return bool(subjects[0] and subjects[0] == subjects[1] and numbers(old) and numbers(new) and is_same_figure)


def _said(text: str) -> ToolResult:
    return ToolResult(text, text)


def note_tools(notes: Notebook) -> list[Tool]:
    async def the_line(text: str) -> Line:
        lines = await asyncio.to_thread(notes.search, text, FOUND, 0.99)
        lines = [line for line in lines if line.text == text][:1] or lines
        if not lines:
            raise NotFound(f'No note says "{text}".')
        if len(lines) > 1:
            raise Conflict(f"Several notes match: {'; '.join(line.text for line in lines)}.", "Say which one.")
        return lines[0]

    async def replace(old: Line, new: str) -> ToolResult:
        await asyncio.to_thread(notes.replace, old, new)
        return _said(f'Noted: "{new}". That replaces "{old.text}".')

    @tool(Effect.KEEPS, group="notes")
    async def remember(args: Fact, workspace: Workspace) -> ToolResult:
        """Keep one fact for later conversations."""
        fact = " ".join(args.fact.split())
        for line in await asyncio.to_thread(notes.search, fact, FOUND):
            if line.text.casefold() == fact.casefold():
                return _said(f'I already have that: "{line.text}".')
            if line.title == MEMORY and _gives_new_figure(line.text, fact):
                return await replace(line, fact)
        await asyncio.to_thread(notes.append, MEMORY, f"- {fact}")
        return _said(f'Noted: "{fact}".')

    @tool(Effect.KEEPS, group="notes")
    async def correct_fact(args: Correction, workspace: Workspace) -> ToolResult:
        """Replace a line of the notes that is no longer true."""
        return await replace(await the_line(args.old), " ".join(args.new.split()))

    @tool(Effect.KEEPS, group="notes")
    async def forget(args: Forgetting, workspace: Workspace) -> ToolResult:
        """Remove one line from the notes."""
        line = await the_line(args.fact)
        await asyncio.to_thread(notes.replace, line, "")
        return _said(f'Removed "{line.text}" from the note {line.title}.')

    @tool(Effect.KEEPS, group="notes")
    async def notes_create(args: Entry, workspace: Workspace) -> ToolResult:
        """Start a note."""
        await asyncio.to_thread(notes.create, args.title, args.text)
        return _said(f"Created the note {args.title}: {clip(args.text, 600)}")

    @tool(Effect.KEEPS, group="notes")
    async def notes_append(args: Entry, workspace: Workspace) -> ToolResult:
        """Add text to the end of a note."""
        await asyncio.to_thread(notes.append, args.title, args.text)
        return _said(f"Added to the note {args.title}: {clip(args.text, 600)}")

    @tool(Effect.READS, group="notes")
    async def notes_list(args: Arguments, workspace: Workspace) -> ToolResult:
        """List the titles of the notes."""
        titles = await asyncio.to_thread(notes.titles)
        more = " and more" * (len(titles) > LISTED)
        return _said(f"{counted(len(titles), 'note')}: {', '.join(titles[:LISTED]) or 'none yet'}{more}.")

    @tool(Effect.READS, group="notes")
    async def notes_read(args: Title, workspace: Workspace) -> ToolResult:
        """Show a note."""
        return _said(await asyncio.to_thread(notes.read, args.title) or "(the note is empty)")

    @tool(Effect.READS, group="notes")
    async def notes_search(args: Query, workspace: Workspace) -> ToolResult:
        """Find the lines of all notes that match some words."""
        lines = await asyncio.to_thread(notes.search, args.query, FOUND)
        if not lines:
            return ToolResult(NOTHING_FOUND, f'No note mentions "{args.query}".')
        return _said("\n".join(f"- {clip(line.text, 400)} ({line.title})" for line in lines))

    return [remember, correct_fact, forget, notes_create, notes_append, notes_list, notes_read, notes_search]
