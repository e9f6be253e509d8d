"""Tools that move, copy and delete files. Code expands each pattern, and nothing is overwritten."""

import asyncio
import os
from pathlib import Path

from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.names import under, unspell
from daat_locus.core.tool import Arguments, Effect, Example, Name, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.paths import GLOB_CHARACTERS


def _selected(workspace: Workspace, pattern: str) -> list[Path]:
    path = Path(os.path.normpath(workspace.root / os.path.expanduser(unspell(pattern))))
    is_own_link = path.is_symlink() and path.parent.resolve().is_relative_to(workspace.root)
    if not is_own_link and workspace.paths.readable(pattern) == workspace.root:
        raise Invalid("That is the whole workspace.", "Name the files or give a pattern.")
    if workspace.kind(path):
        return [path.parent.resolve() / path.name]
    if names := workspace.matching(pattern, deep=False) or workspace.matching(pattern):
        return [under(workspace.root, name) for name in names]
    raise NotFound(f"There are no files that match {pattern}.")


def _target(workspace: Workspace, source: Path, pattern: str, to: str) -> Path:
    if GLOB_CHARACTERS.search(to) and not to.endswith("/"):
        if not Path(to).name.startswith("*."):
            raise Invalid(f"{to} is not a place to put files.", "For new names by a rule, write a program.")
        return source.with_suffix(Path(to).suffix)
    destination = workspace.paths.writable(to)
    is_pattern = bool(GLOB_CHARACTERS.search(pattern)) and not workspace.kind(workspace.root / pattern)
    is_file_name = bool(destination.suffix or not source.suffix) and not is_pattern
    if workspace.kind(destination) == "folder" or to.endswith("/") or not is_file_name:
        return destination / source.name
    # A bare new name renames a file where it is.
    return source.with_name(to) if "/" not in to and source.is_relative_to(workspace.root) else destination


def _transfer(workspace: Workspace, pattern: str, to: str, moving: bool) -> ToolResult:
    paths = workspace.paths
    for top in _selected(workspace, pattern):
        target = paths.writable(_target(workspace, top, pattern, to))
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


class Transfer(Arguments):
    path: Name
    to: Name


@tool(
    Effect.WRITES_WORKSPACE,
    examples=[
        Example(
            "organize",
            "inbox/: alto.mid, bass.mid, tides.txt\nchoir/",
            "the midi files belong under choir, in their own folder",
            [
                'Thought: Both .mid files go to a new folder choir/midi/.\nmove("inbox/*.mid", "choir/midi/")',
                "Moved `inbox/alto.mid` to `choir/midi/alto.mid`, `inbox/bass.mid` to `choir/midi/bass.mid`.",
                "Done.",
            ],
            shown="3 files in inbox\ninbox/alto.mid, 910 bytes, today\ninbox/bass.mid, 870 bytes, today\n"
            "inbox/tides.txt, 204 bytes, today",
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
    ],
)
async def move(args: Transfer, workspace: Workspace) -> ToolResult:
    """Rename or move a file, a folder or a pattern such as a/*.txt. Missing folders are created."""
    return await asyncio.to_thread(_transfer, workspace, args.path, args.to, True)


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
async def copy(args: Transfer, workspace: Workspace) -> ToolResult:
    """Copy a file, a folder or a pattern."""
    return await asyncio.to_thread(_transfer, workspace, args.path, args.to, False)


class Delete(Arguments):
    path: Name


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
    ],
)
async def delete(args: Delete, workspace: Workspace) -> ToolResult:
    """Delete a whole file, a folder or a pattern."""

    def remove() -> None:
        for top in _selected(workspace, args.path):
            for path in reversed(workspace.contents(top)):
                workspace.delete(workspace.paths.writable(path, follow=False, in_folder=path != top))
        workspace.refuse_protected()

    await asyncio.to_thread(remove)
    return ToolResult()
