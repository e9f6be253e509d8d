"""Tools that move, copy and delete files. Code expands each pattern, and nothing is overwritten."""

import asyncio
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.core.names import spell
from daat_locus.core.tool import Effect, Example, Name, Occasion, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS
from daat_locus.tools.selecting import Selection, selected

PLACEHOLDER = re.compile(r"\{(name|stem|ext|year|month|day|n)(?::0(\d)d?)?\}")
# What the examples are shown.
INBOX = (
    "3 files in inbox\ninbox/alto.mid, 910 bytes, 9 days old (2025-10-05)\ninbox/bass.mid, 870 bytes, "
    "today\ninbox/tides.txt, 204 bytes, today"
)


def _filled(workspace: Workspace, to: str, source: Path, number: int, zone: str) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] in ("year", "month", "day"):
            modified = workspace.size_and_time(workspace.paths.name(source))[1]
            return f"{getattr(datetime.fromtimestamp(modified / 1e9, ZoneInfo(zone)), found[1]):02}"
        parts = {"name": source.name, "stem": source.stem, "ext": source.suffix[1:], "n": str(number)}
        return spell(parts[found[1]]).zfill(int(found[2] or 0))

    filled = PLACEHOLDER.sub(value, to)
    # A rule that makes a name says nothing of the file's type, so that stays.
    return filled + source.suffix * (not filled.endswith("/") and "." not in Path(to).name and "{name}" not in to)


def _target(workspace: Workspace, source: Path, args: Transfer, number: int, zone: str) -> Path:
    to, is_rule = args.to, bool(PLACEHOLDER.search(args.to))
    if is_rule:
        to = _filled(workspace, to, source, number, zone)
    elif GLOB_CHARACTERS.search(to) and not to.endswith("/"):
        if not Path(to).name.startswith("*."):
            raise Invalid(f"{to} is not a place to put files.", "For new names by a rule, use {name} or {n} in it.")
        return source.with_suffix(Path(to).suffix)
    destination = workspace.paths.writable(to)
    is_pattern = bool(GLOB_CHARACTERS.search(args.path)) and not workspace.kind(workspace.root / args.path)
    is_file_name = is_rule or (bool(destination.suffix or not source.suffix) and not (is_pattern or args.is_narrowed))
    if workspace.kind(destination) == "folder" or to.endswith("/") or not is_file_name:
        return destination / source.name
    # A bare new name renames a file where it is.
    return source.with_name(to) if "/" not in to and source.is_relative_to(workspace.root) else destination


def _transfer(workspace: Workspace, args: Transfer, zone: str, moving: bool) -> ToolResult:
    paths = workspace.paths
    for number, top in enumerate(selected(workspace, args), 1):
        target = paths.writable(_target(workspace, top, args, number, zone))
        if target == top:
            continue
        if workspace.kind(target):
            raise Conflict(f"{paths.name(target)} already exists, so nothing was changed.", "Choose another name.")
        if target.is_relative_to(top):
            raise Invalid(f"{paths.name(top)} cannot go inside itself.")
        contents = workspace.contents(top)
        for path in contents:
            paths.readable(path.parent if workspace.kind(path) == "link" else path)
            workspace.copy(path, paths.writable(target / path.relative_to(top), in_folder=True), moving)
        for path in reversed(contents) if moving else ():
            workspace.delete(paths.writable(path, follow=False, in_folder=path != top))
    workspace.refuse_protected()
    return ToolResult()


class Transfer(Selection):
    to: Name


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            "organize",
            "",
            "the midi files belong under choir, in their own folder",
            [
                'Thought: Both .mid files go to a new folder choir/midi/.\nmove("inbox/*.mid", "choir/midi/")',
                "Moved `inbox/alto.mid` to `choir/midi/alto.mid`, `inbox/bass.mid` to `choir/midi/bass.mid`.",
                "Done.",
            ],
            shown=INBOX,
        ),
        Example(
            "organize",
            "hives/: neu.md, neu2.md, south.md",
            "neu.md soll east heißen, neu2.md west",
            [
                'move("hives/neu.md", "hives/east.md")\nmove("hives/neu2.md", "hives/west.md")',
                "Moved `hives/neu.md` to `hives/east.md`, `hives/neu2.md` to `hives/west.md`.",
                "Done.",
            ],
        ),
        Example(
            "organize",
            "",
            "what came in this last week goes to fresh, apart from the tides",
            [
                'Thought: Files of the last 7 days move, and tides.txt stays.\nmove("inbox/*", "fresh/", '
                'newer_than_days=7, but="tides.txt")',
                "Moved `inbox/bass.mid` to `fresh/bass.mid`.",
                "Done.",
            ],
            shown=INBOX,
        ),
        Example(
            "organize",
            "",
            "mets l'année devant le nom des midi, dans un dossier par jour",
            [
                "Thought: Each file gets its year before its name, in a folder for its day.\n"
                'move("inbox/*.mid", "inbox/{day}/{year}-{name}")',
                "Moved `inbox/alto.mid` to `inbox/05/2025-alto.mid`, `inbox/bass.mid` to `inbox/14/2025-bass.mid`.",
                "Done.",
            ],
            shown=INBOX,
        ),
    ],
)
async def move(args: Transfer, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Rename or move a file, a folder or a pattern such as a/*.txt. Missing folders are created. to may hold each
    file's {name}, {stem}, {ext}, {year}, {month}, {day} and number {n}."""
    return await asyncio.to_thread(_transfer, workspace, args, occasion.timezone, True)


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            "organize",
            "stall/: prices.csv, sign.txt",
            "i want a second prices.csv to play with, call it prices-fair",
            ['copy("stall/prices.csv", "stall/prices-fair.csv")', "Created `stall/prices-fair.csv`.", "Done."],
        )
    ],
)
async def copy(args: Transfer, workspace: Workspace, occasion: Occasion) -> ToolResult:
    """Copy a file, a folder or a pattern."""
    return await asyncio.to_thread(_transfer, workspace, args, occasion.timezone, False)


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            "delete",
            "",
            "bin the .orig leftovers",
            [
                'Thought: Two files end in .orig, and both are meant.\ndelete("kiln/*.orig")',
                "Deleted `kiln/firing.md.orig`, `kiln/glazes.txt.orig`.",
                "Done.",
            ],
            shown="3 files in kiln\nkiln/firing.md, 90 bytes, today\nkiln/firing.md.orig, 88 bytes, today\n"
            "kiln/glazes.txt.orig, 140 bytes, today",
        ),
        Example(
            "delete",
            "",
            "get rid of the programme",
            [
                "Thought: The user means one file, and two fit.\nAsk: Which one: choir/programme-may.md or "
                "choir/programme-june.md?",
            ],
            shown="2 files in choir\nchoir/programme-june.md, 310 bytes, today\nchoir/programme-may.md, 295 bytes, "
            "today",
        ),
        Example(
            "delete",
            "",
            "lösch die Aufnahmen über 2 kB, wenn sie älter als 3 Wochen sind",
            [
                'Thought: Two conditions: over 2 kB, and older than 21 days.\ndelete("audio/*.wav", '
                "older_than_days=21, over_kb=2)",
                "Deleted `audio/a1.wav`.",
                "Done.",
            ],
            shown="2 files in audio\naudio/a1.wav, 5120 bytes, 40 days old (2025-09-04)\naudio/a2.wav, 960 bytes, 9 "
            "days old (2025-10-05)",
        ),
        Example(
            "delete",
            "",
            "empty the inbox, the tide table can stay",
            [
                'Thought: All go, but for tides.txt.\ndelete("inbox/*", but="tides.txt")',
                "Deleted `inbox/alto.mid`, `inbox/bass.mid`.",
                "Done.",
            ],
            shown=INBOX,
        ),
    ],
)
async def delete(args: Selection, workspace: Workspace) -> ToolResult:
    """Delete a whole file, a folder or a pattern."""

    def remove() -> None:
        for top in selected(workspace, args):
            for path in reversed(workspace.contents(top)):
                workspace.delete(workspace.paths.writable(path, follow=False, in_folder=path != top))
        workspace.refuse_protected()

    await asyncio.to_thread(remove)
    return ToolResult()
