"""Which files a call means: a name or a pattern, narrowed by age, size and exceptions."""

import os
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated

from pydantic import Field

from daat_locus.core.errors import Invalid, NotFound
from daat_locus.core.names import under, unspell
from daat_locus.core.text import listed
from daat_locus.core.tool import Arguments, Name
from daat_locus.rehearsal.workspace import Workspace

Amount = Annotated[int, Field(ge=0)]
DAY_NANOSECONDS = 86_400 * 10**9


class Selection(Arguments):
    path: Name
    older_than_days: Amount = 0
    newer_than_days: Amount = 0
    over_kb: Amount = 0
    but: str = ""

    @property
    def is_narrowed(self) -> bool:
        return bool(self.older_than_days or self.newer_than_days or self.over_kb or self.but)


def selected(workspace: Workspace, selection: Selection) -> list[Path]:
    if not selection.is_narrowed:
        return _matching(workspace, selection.path)
    is_folder = workspace.is_folder(selection.path)
    inside = list(workspace.walk(workspace.paths.readable(selection.path), deep=False)) if is_folder else []
    names = inside if is_folder else [workspace.paths.name(path) for path in _matching(workspace, selection.path)]
    folders = {under(workspace.root, name).parent for name in names} if selection.but else set()
    around = [*names, *(name for folder in folders for name in workspace.walk(folder, deep=False))]
    for exception in filter(None, (each.strip() for each in selection.but.split(","))):
        kept = {name for name in around if _is_excepted(name, exception)}
        if not kept:  # a misspelt one would put the very file at risk that was to be spared
            raise Invalid(f'No file there fits but="{exception}".', f"There are: {listed(names, 30)}")
        names = [name for name in names if name not in kept]
    if not (names := [name for name in names if _fits(workspace, name, selection)]):
        raise NotFound(f"No file in {selection.path} meets those conditions.")
    return [under(workspace.root, name) for name in names]


def _is_excepted(name: str, exception: str) -> bool:
    path = name if "/" in exception else name.rpartition("/")[2]
    return exception.casefold() in path.casefold() or fnmatch(path.casefold(), exception.casefold())


def _fits(workspace: Workspace, name: str, selection: Selection) -> bool:
    size, modified = workspace.size_and_time(name)
    days = (time.time_ns() - modified) / DAY_NANOSECONDS
    is_old_enough = not selection.older_than_days or days > selection.older_than_days
    is_new_enough = not selection.newer_than_days or days < selection.newer_than_days
    return is_old_enough and is_new_enough and (not selection.over_kb or size > selection.over_kb * 1000)


def _matching(workspace: Workspace, pattern: str) -> list[Path]:
    path = Path(os.path.normpath(workspace.root / os.path.expanduser(unspell(pattern))))
    is_own_link = path.is_symlink() and path.parent.resolve().is_relative_to(workspace.root)
    if not is_own_link and workspace.paths.readable(pattern) == workspace.root:
        raise Invalid("That is the whole workspace.", "Name the files or give a pattern.")
    if workspace.kind(path):
        return [path.parent.resolve() / path.name]
    if names := workspace.matching(pattern, deep=False) or workspace.matching(pattern):
        return [under(workspace.root, name) for name in names]
    raise NotFound(f"There are no files that match {pattern}.")
