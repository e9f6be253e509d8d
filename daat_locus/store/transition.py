"""Takes real files from one state to another, for applying a draft and for undo alike.

A path is touched only while it is as the plan found it, or part of the way. So a run that was killed can be repeated,
and it overwrites nothing that a person wrote meanwhile.
"""

import base64
import errno
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from daat_locus.core.events import FileState, Traits
from daat_locus.core.names import under, unspell
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.states import inode_of, is_direct, state_in, state_of, traits_of

CHANGED = "it has changed since"
NOT_EMPTY = "it holds other files"
NO_FOLDER = "its folder is gone"
CHUNK = 1 << 20


class Shift(BaseModel):
    path: str
    before: FileState | None
    after: FileState | None
    traits: Traits | None = None
    """What it is to have. A file that already is that inode is written in place, so its hard links stay."""
    source: str = ""
    """The path that it is renamed from, which has a shift of its own."""


class _Left(Exception):
    pass


def is_on_the_way(shift: Shift, now: FileState | None, path: Path, store: Checkpoints) -> bool:
    """Whether a kill can have left it so."""
    before, after = shift.before, shift.after
    if now is None:
        return bool(before and after and before.kind != after.kind)
    if now.kind != "file":
        return now.kind == "folder" and any(state and state.kind == "folder" for state in (before, after))
    if not after or after.kind != "file":
        return False
    if now.content == after.content:
        return bool(shift.source or before)
    is_linked = before is not None and path.stat().st_nlink > 1
    with suppress(OSError):
        return is_linked and _begins(store.copies.path(after.content), path)
    return False


def _begins(whole: Path, part: Path) -> bool:
    with whole.open("rb") as first, part.open("rb") as second:
        return all(first.read(len(chunk)) == chunk for chunk in iter(lambda: second.read(CHUNK), b""))


class Transition:
    def __init__(self, root: Path, store: Checkpoints, shifts: Sequence[Shift]) -> None:
        self._root, self._store = root, store
        self._shifts = sorted(shifts, key=lambda shift: shift.path)
        self._moving = {shift.source: shift.path for shift in shifts if shift.source}
        self._by_name = {shift.path: shift for shift in shifts}
        self._linked: dict[str, Path] = {}
        self._has_searched = False

    def run(self) -> dict[str, str]:
        """Return the paths that were left, each with the reason."""
        folders = [s for s in self._shifts if any(state and state.kind == "folder" for state in (s.before, s.after))]
        for shift in folders:
            self._set_folder_mode(shift.path, None)
        # What is new is put in place before anything is removed. Whatever stood in its way is gone by the next round.
        waiting = [shift for shift in self._shifts if shift.after]
        waiting += [shift for shift in reversed(self._shifts) if not shift.after]
        while True:
            left: dict[str, str] = {}
            for shift in waiting:
                try:
                    if self._moving.get(shift.path) in left:
                        raise _Left(left[self._moving[shift.path]])
                    self._make(shift)
                except _Left as reason:
                    left[shift.path] = str(reason)
                except OSError as error:
                    left[shift.path] = NOT_EMPTY if error.errno == errno.ENOTEMPTY else str(error.strerror).lower()
            if len(left) in (0, len(waiting)):
                break
            waiting = [shift for shift in waiting if shift.path in left]
        for shift in reversed(folders):
            self._set_folder_mode(shift.path, shift.before if shift.path in left else shift.after, shift.traits)
        return left

    def _set_folder_mode(self, name: str, state: FileState | None, traits: Traits | None = None) -> None:
        """A folder stays open to its owner until all is in it."""
        with suppress(OSError):
            if (now := state_in(self._root, name)) and now.kind == "folder":
                if state and state.kind == "folder":
                    _finish(under(self._root, name), state, traits)
                elif now.mode & 0o700 != 0o700:
                    under(self._root, name).chmod(now.mode | 0o700)

    def _make(self, shift: Shift) -> None:
        path, now, after = under(self._root, shift.path), state_in(self._root, shift.path), shift.after
        if now != after and now != shift.before and not is_on_the_way(shift, now, path, self._store):
            raise _Left(CHANGED)
        if now and not (after and (after.kind == "folder") == (now.kind == "folder")):
            self._remove(path, now)
            now = None
        if not after:
            return
        if not now and not (path.parent.is_dir() and is_direct(path.parent)):
            raise _Left(NO_FOLDER)
        if not now and os.path.lexists(path):  # a pipe, a socket or a device
            raise _Left(CHANGED)
        if after.kind == "folder":
            return path.mkdir(exist_ok=True)
        if now and (now.kind, now.content) == (after.kind, after.content):
            _finish(path, after, shift.traits)
        elif shift.source:
            self._move(shift, path, after)
        else:
            self._write(shift, path, now, after)
        if shift.traits and shift.traits.inode:
            self._linked[shift.traits.inode] = path
            self._store.copies.held_link(shift.traits.inode).unlink(missing_ok=True)

    def _remove(self, path: Path, now: FileState) -> None:
        if now.kind == "folder":
            return path.rmdir()
        self._hold_links(path, now)
        path.unlink()

    def _hold_links(self, path: Path, now: FileState | None) -> None:
        if now and now.kind == "file" and (status := path.stat()).st_nlink > 1:
            with suppress(OSError):  # the home may be on another disk
                self._store.copies.held_link(inode_of(status)).hardlink_to(path)

    def _move(self, shift: Shift, path: Path, after: FileState) -> None:
        source = under(self._root, shift.source)
        if state_in(self._root, shift.source) != self._by_name[shift.source].before:
            raise _Left(CHANGED)
        try:
            source.rename(path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            with self._store.litter.partial(path.parent) as partial:
                _copy(source, partial, "xb")
                _finish(partial, after, traits_of(source))
                partial.rename(path)
        _finish(path, after, shift.traits)

    def _write(self, shift: Shift, path: Path, now: FileState | None, after: FileState) -> None:
        traits, copies = shift.traits or Traits(), self._store.copies
        if after.kind == "file" and (fault := copies.fault(after.content)):
            raise _Left(fault)
        if now and now.kind == after.kind == "file" and traits.inode == inode_of(path.stat()):
            if not os.access(path, os.W_OK):
                path.chmod(now.mode | 0o200)
            try:
                _copy(copies.path(after.content), path, "wb")
            except OSError:
                _copy(copies.path(now.content), path, "wb")
                raise
            return _finish(path, after, traits)
        with self._store.litter.partial(path.parent) as partial:
            if after.kind == "link":
                partial.symlink_to(unspell(after.content))
            elif not self._relink(partial, after, traits.inode):
                _copy(copies.path(after.content), partial, "xb")
            # What the plan does not give, a rewritten file keeps, and a new one takes its owner from its folder.
            inherited = traits_of(path) if now else Traits(owner=traits_of(path.parent).owner)
            given = traits.model_dump(exclude_defaults=True)
            _finish(partial, after, inherited.model_copy(update={"modified_ns": 0} | given))
            self._hold_links(path, now)
            partial.replace(path)

    def _relink(self, path: Path, state: FileState, inode: str) -> bool:
        """Make it one more name of the file that it was, if that still has the same content."""
        held = self._store.copies.held_link(inode)
        if inode and inode not in self._linked and not held.exists() and not self._has_searched:
            self._has_searched = True
            self._linked = self._store.files_by_inode(self._root) | self._linked
        with suppress(OSError):
            if inode and state_of(twin := self._linked.get(inode, held)) == state:
                path.hardlink_to(twin)
                return True
        return False


def _copy(source: Path, target: Path, mode: str) -> None:
    with source.open("rb") as given, open(target, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        shutil.copyfileobj(given, file, CHUNK)
        file.flush()
        os.fsync(file.fileno())


def _finish(path: Path, state: FileState, traits: Traits | None) -> None:
    """In this order, since a new owner clears some bits of the mode, and the mode may forbid setting attributes."""
    traits = traits or Traits()
    if traits.owner:
        with suppress(OSError):
            os.chown(path, *traits.owner, follow_symlinks=False)
    for name, value in traits.attributes.items():
        with suppress(OSError):
            os.setxattr(path, unspell(name), base64.b64decode(value), follow_symlinks=False)
    if state.kind != "link" and path.stat().st_mode & 0o7777 != state.mode:
        path.chmod(state.mode)
    if traits.modified_ns:
        with suppress(PermissionError):
            os.utime(path, ns=(path.lstat().st_atime_ns, traits.modified_ns), follow_symlinks=False)
