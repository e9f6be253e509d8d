"""Tools for notes and single facts."""

import asyncio
import re
from typing import Annotated

from pydantic import Field

from daat_locus.core import lists
from daat_locus.core.text import clip, counted, folded, inert_markdown, listed
from daat_locus.core.tool import Arguments, Effect, Example, KeptText, Outdated, Review, ToolResult, said, tool
from daat_locus.notes.notebook import MEMORY, PROFILE, Line, Notebook
from daat_locus.search.picking import the_one

LISTED = 200
FOUND = 8
FIGURE = re.compile(r"\d[\d.,:/ -]*")


def _the_line(notebook: Notebook, words: str) -> tuple[Line, str]:
    lines, words = notebook.all_lines(), re.sub(f"^{lists.MARKER}(?:{lists.BOX})?", "", words)
    texts = [re.sub(f"^{lists.BOX}", "", line.text) for line in lines]
    position, doubt = the_one(words, texts, [f"{line.text} ({line.title})" for line in lines], "note")
    return lines[position], doubt


def _quoted(text: str) -> str:
    return f'"{inert_markdown(text)}"'


class Remember(Arguments):
    text: KeptText
    replaces: Outdated = ""
    note: KeptText = MEMORY


async def _review_fact(args: Remember, notebook: Notebook) -> Review:
    if not args.replaces:
        return Review(f"Add to the note {args.note}:\n{args.text}")
    old, doubt = await asyncio.to_thread(_the_line, notebook, args.replaces)
    if len(FIGURE.findall(old.text)) > max(len(FIGURE.findall(args.text)), 1):
        doubt = "The old line holds more than the new one, and that would be lost."
    return Review(f"In the note {old.title}, replace:\n{old.text}\nwith:\n{args.text}", doubt)


@tool(
    Effect.KEEPS,
    group="notes",
    review=_review_fact,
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
        Example(
            ("keep", "edit"),
            "",
            "the flares are packed, mark that on the Regatta list",
            ['remember("[x] flares", replaces="flares")', 'Noted: "[x] flares". That replaces "[ ] flares".', "Done."],
            shown="From the user's notes:\nThe note Regatta:\n[ ] fenders\n[ ] flares",
        ),
    ],
)
async def remember(args: Remember, notebook: Notebook) -> ToolResult:
    """Keep a fact that the user tells, even in passing, perhaps in place of an old line, or add text to a named note.
    The note "profile" is for who they are: name, home, diet, health."""

    def keep() -> ToolResult:
        fact = " ".join(args.text.split())
        if args.replaces:
            old, _ = _the_line(notebook, args.replaces)
            return said(f"Noted: {_quoted(fact)}. That replaces {_quoted(old.text)}.", *notebook.replace(old, fact))
        if args.note.casefold() not in (MEMORY, PROFILE):
            verb = "Added to" if notebook.exists(args.note) else "Created"
            return said(f"{verb} the note {args.note}: {clip(args.text, 600)}", notebook.append(args.note, args.text))
        known = [line.text for line in notebook.all_lines() if line.title in (args.note.casefold(), PROFILE)]
        if folded(fact) in map(folded, known):
            return said(f"I already have that: {_quoted(fact)}.")
        return said(f"Noted: {_quoted(fact)}.", notebook.append(args.note.casefold(), f"- {fact}"))

    return await asyncio.to_thread(keep)


class Forget(Arguments):
    line: Annotated[Outdated, Field(min_length=1)]


async def _review_removal(args: Forget, notebook: Notebook) -> Review:
    line, doubt = await asyncio.to_thread(_the_line, notebook, args.line)
    if len(FIGURE.findall(line.text)) > 1 and folded(args.line) != folded(line.text):
        doubt = "The line holds more than that, and all of it would go."
    return Review(f"Remove from the note {line.title}:\n{line.text}", doubt)


@tool(
    Effect.KEEPS,
    group="notes",
    review=_review_removal,
    examples=[
        Example(
            ("keep", "delete"),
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
    line, _ = await asyncio.to_thread(_the_line, notebook, args.line)
    edits = await asyncio.to_thread(notebook.replace, line, "")
    return said(f"Removed {_quoted(line.text)} from the note {line.title}.", *edits)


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
