"""Tools for notes and single facts."""

import asyncio

from daat_locus.core.errors import Conflict, NotFound
from daat_locus.core.text import clip, counted, listed
from daat_locus.core.tool import Arguments, Effect, Example, KeptText, Name, ToolResult, said, tool
from daat_locus.notes.notebook import Line, Notebook

MEMORY = "memory"
LISTED = 200
FOUND = 8


def _the_line(notebook: Notebook, text: str) -> Line:
    lines = notebook.search(text, FOUND, 0.99)
    lines = [line for line in lines if line.text == text][:1] or lines
    if not lines:
        raise NotFound(f'No note says "{text}".')
    if len(lines) > 1:
        raise Conflict(f"Several notes match: {'; '.join(line.text for line in lines)}.", "Say which one.")
    return lines[0]


class Remember(Arguments):
    text: KeptText
    replaces: str = ""
    note: KeptText = MEMORY


@tool(
    Effect.KEEPS,
    group="notes",
    examples=[
        Example(
            "keep",
            "",
            "keep in mind that my bike is in bay 12",
            ['remember("my bike is in bay 12")', 'Noted: "my bike is in bay 12".', "Done."],
        ),
        Example(
            "keep",
            "",
            "Ida wohnt jetzt in Bath",
            [
                'remember("Ida wohnt jetzt in Bath", replaces="Ida lives in Hull")',
                'Noted: "Ida wohnt jetzt in Bath". That replaces "Ida lives in Hull".',
                "Done.",
            ],
            shown="From the user's notes:\nIda lives in Hull",
        ),
        Example(
            "keep",
            "",
            "the yard has put me on buoy 15",
            [
                'read("boat/mooring.txt")',
                "Summer: buoy 12\nWinter: shed C",
                "Thought: This file holds the old buoy, so I correct it there.\n"
                'edit("boat/mooring.txt", "buoy 12", "buoy 15")',
                "Changed `boat/mooring.txt` (1 line added, 1 removed).",
                "Done.",
            ],
            shown="Words of the request are in:\nboat/mooring.txt: Summer: buoy 12",
        ),
        Example(
            "keep",
            "",
            "put fenders on my Regatta note",
            ['remember("fenders", note="Regatta")', "Added to the note Regatta: fenders", "Done."],
        ),
    ],
)
async def remember(args: Remember, notebook: Notebook) -> ToolResult:
    """Keep a fact for later conversations, perhaps in place of an old one, or add text to a named note."""

    def keep() -> ToolResult:
        fact = " ".join(args.text.split())
        if args.replaces:
            old = _the_line(notebook, args.replaces)
            return said(f'Noted: "{fact}". That replaces "{old.text}".', *notebook.replace(old, fact))
        if args.note.casefold() != MEMORY:
            verb = "Added to" if notebook.exists(args.note) else "Created"
            return said(f"{verb} the note {args.note}: {clip(args.text, 600)}", notebook.append(args.note, args.text))
        if any(line.text.casefold() == fact.casefold() for line in notebook.search(fact, FOUND)):
            return said(f'I already have that: "{fact}".')
        return said(f'Noted: "{fact}".', notebook.append(MEMORY, f"- {fact}"))

    return await asyncio.to_thread(keep)


class Forget(Arguments):
    line: Name


@tool(
    Effect.KEEPS,
    group="notes",
    examples=[
        Example(
            "keep",
            "",
            "erase what i told you about the spare key",
            [
                'forget("the spare key is in the shed")',
                'Removed "the spare key is in the shed" from the note memory.',
                "Done.",
            ],
            shown="From the user's notes:\nthe spare key is in the shed",
        )
    ],
)
async def forget(args: Forget, notebook: Notebook) -> ToolResult:
    """Remove one line from the notes."""
    line = await asyncio.to_thread(_the_line, notebook, args.line)
    edits = await asyncio.to_thread(notebook.replace, line, "")
    return said(f'Removed "{line.text}" from the note {line.title}.', *edits)


class Recall(Arguments):
    about: str = ""


@tool(Effect.READS, group="notes")
async def recall(args: Recall, notebook: Notebook) -> ToolResult:
    """List the notes that you keep for the user, or give a note's title or words to search them for."""
    titles = await asyncio.to_thread(notebook.titles)
    if title := next((title for title in titles if title.casefold() == args.about.strip().casefold()), None):
        return ToolResult(await asyncio.to_thread(notebook.read, title) or "(the note is empty)")
    if lines := await asyncio.to_thread(notebook.search, args.about, FOUND):
        return ToolResult("\n".join(f"- {clip(line.text, 400)} ({line.title})" for line in lines))
    missing = f'No note mentions "{args.about}". ' if args.about else ""
    return ToolResult(f"{missing}{counted(len(titles), 'note')}: {listed(titles, LISTED) or 'none yet'}.")
