"""Tools that move, copy and delete files. Code expands each pattern, and nothing is overwritten."""

import asyncio
import os
from datetime import datetime
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.tool import Arguments, Destination, Effect, Files, Folder, ToolResult, UnwantedFiles, tool
from daat_locus.sandbox.workspace import GLOB_CHARACTERS, Edit, Workspace

DONE = ToolResult("Done.")


def _selected(workspace: Workspace, pattern: str) -> list[Path]:
    path = workspace.root / os.path.expanduser(pattern)
    if workspace.readable(pattern) == workspace.root:
        raise Invalid("That is the whole workspace.", "Name the files or give a pattern.")
    if os.path.lexists(path):
        return [path]
    if names := workspace.matching(pattern, deep=False) or workspace.matching(pattern):
        return [workspace.root / name for name in names]
    raise NotFound(f"There are no files that match {pattern}.")


def _contents(path: Path) -> list[Path]:
    """A path and all beneath it, hidden files too, parents first."""
    return [path, *sorted(path.rglob("*"))] if path.is_dir() and not path.is_symlink() else [path]


def _target(workspace: Workspace, source: Path, files: str, to: str, several: bool) -> Path:
    if GLOB_CHARACTERS.search(to) and not to.endswith("/"):
        if not Path(to).name.startswith("*."):
            raise Invalid(f"{to} is not a place to put files.")
        return source.with_suffix(Path(to).suffix)
    destination = workspace.writable(to)
    is_pattern = several or source != workspace.root / files
    is_folder = destination.is_dir() or to.endswith("/") or is_pattern or bool(source.suffix and not destination.suffix)
    if is_folder:
        return destination / source.name
    # A bare new name renames a file where it is.
    return source.with_name(to) if "/" not in to and source.is_relative_to(workspace.root) else destination


def _transfer(workspace: Workspace, action: Literal["move", "copy"], files: str, to: str) -> ToolResult:
    sources, taken = _selected(workspace, files), set()
    for top in sources:
        target = workspace.writable(_target(workspace, top, files, to, len(sources) > 1))
        if target == top:
            continue
        if os.path.lexists(target) or target in taken:
            raise Conflict(f"{workspace.name(target)} already exists, so nothing was changed.", "Choose another name.")
        if target.is_relative_to(top):
            raise Invalid(f"{workspace.name(top)} cannot go inside itself.")
        taken.add(target)
        folders = []
        for path in _contents(top):
            workspace.readable(str(path))
            source = workspace.writable(path, follow=False) if action == "move" else path
            destination = workspace.writable(target / path.relative_to(top))
            if path.is_dir() and not path.is_symlink():
                folders.append(source)
                workspace.stage(Edit("make_folder", destination))
            else:
                workspace.stage(Edit(action, destination, source))
        for folder in reversed(folders) if action == "move" else ():
            workspace.stage(Edit("delete", folder))
    return DONE


class Transfer(Arguments):
    files: Files
    to: Destination


@tool(Effect.WRITES_WORKSPACE)
async def move(args: Transfer, workspace: Workspace) -> ToolResult:
    """Move files into a folder, which is created if need be."""
    return await asyncio.to_thread(_transfer, workspace, "move", args.files, args.to)


@tool(Effect.WRITES_WORKSPACE)
async def rename(args: Transfer, workspace: Workspace) -> ToolResult:
    """Give a file or folder a new name."""
    return await asyncio.to_thread(_transfer, workspace, "move", args.files, args.to)


@tool(Effect.WRITES_WORKSPACE)
async def copy(args: Transfer, workspace: Workspace) -> ToolResult:
    """Copy a file to a new name, or copy files into a folder."""
    return await asyncio.to_thread(_transfer, workspace, "copy", args.files, args.to)


class Tidy(Arguments):
    folder: Folder
    by: Literal["type", "year", "month"]


@tool(Effect.WRITES_WORKSPACE)
async def sort_into_folders(args: Tidy, workspace: Workspace) -> ToolResult:
    """Move the files that lie directly in a folder into subfolders, by extension or by when they last changed."""

    def subfolder(file: Path) -> str:
        changed = datetime.fromtimestamp(file.stat().st_mtime, ZoneInfo(workspace.timezone or "UTC"))
        return {"type": file.suffix[1:].lower(), "year": f"{changed:%Y}", "month": f"{changed:%Y-%m}"}[args.by]

    def stage() -> None:
        folder = workspace.readable(args.folder)
        if not folder.is_dir():
            raise NotFound(f"There is no folder named {args.folder}.")
        for file in sorted(folder.iterdir()):
            if file.is_file() and not file.is_symlink() and not file.name.startswith(".") and subfolder(file):
                _transfer(workspace, "move", str(file), f"{folder / subfolder(file)}/")

    await asyncio.to_thread(stage)
    return DONE


class Delete(Arguments):
    files: UnwantedFiles


@tool(Effect.WRITES_WORKSPACE)
async def delete_files(args: Delete, workspace: Workspace) -> ToolResult:
    """Delete a file, a folder, or the files that match a pattern."""

    def stage() -> None:
        for top in _selected(workspace, args.files):
            for path in reversed(_contents(top)):
                workspace.stage(Edit("delete", workspace.writable(path, follow=False)))

    await asyncio.to_thread(stage)
    return DONE


class MakeFolder(Arguments):
    path: Destination


@tool(Effect.WRITES_WORKSPACE)
async def make_folder(args: MakeFolder, workspace: Workspace) -> ToolResult:
    """Create an empty folder."""
    workspace.stage(Edit("make_folder", workspace.writable(args.path)))
    return DONE
