"""Where a program is rehearsed: an overlay on the workspace, or else a copy of it. Every method blocks on the disk."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from daat_locus.core.events import Change
from daat_locus.core.names import spell, under, unspell
from daat_locus.rehearsal.draft import Draft
from daat_locus.sandbox.backends import Layers
from daat_locus.store.states import state_of

Signature = tuple[int, int, int, int]


class OverlayStage:
    def __init__(self, draft: Draft, folder: Path) -> None:
        self._draft = draft
        self.workspace = draft.root
        self.layers: Layers | None = Layers(folder / "upper", folder / "work")
        self._upper = self.layers.upper
        self._upper.mkdir()
        self.layers.work.mkdir()
        for name, change in sorted(draft.changes.items()):
            parent = draft.changes.get(name.rpartition("/")[0])
            if change.after or not parent or (parent.after and parent.after.kind == "folder"):
                self._make_parents(name)
                if change.after:
                    _lay(draft, change, under(self._upper, name))
                else:
                    os.mknod(under(self._upper, name), stat.S_IFCHR, 0)  # an overlay's mark for a deleted path

    def collect(self) -> None:
        """Set the draft to what the program left."""
        draft, found = self._draft, dict[str, os.stat_result | None]()
        for name, status in _entries(self._upper, opens=True):
            if not stat.S_ISDIR(status.st_mode) or _is_opaque(under(self._upper, name)):
                found |= {f"{name}/{below}": None for below, _ in self._real_entries(name)}
            found[name] = status
        for name in draft.changes.keys() - found.keys():
            draft.set(name, draft.changes[name].before)
        for name, entry in found.items():
            _note(draft, name, under(self._upper, name), entry)

    def _real_entries(self, name: str) -> Iterator[tuple[str, os.stat_result]]:
        path = under(self._draft.root, name)
        return _entries(path, self._draft.store.hidden) if path.is_dir() and path.resolve() == path else iter(())

    def _make_parents(self, name: str) -> None:
        for parent in map(str, reversed(Path(name).parents)):
            if not under(self._upper, parent).exists():
                under(self._upper, parent).mkdir()
                shutil.copymode(under(self._draft.root, parent), under(self._upper, parent))


class CopyStage:
    def __init__(self, draft: Draft, folder: Path) -> None:
        self._draft = draft
        self.workspace = folder / (draft.root.name or "workspace")
        self.layers: Layers | None = None
        self.workspace.mkdir()
        for name, status in _entries(draft.root, draft.store.hidden):
            with suppress(PermissionError, FileNotFoundError, NotADirectoryError):
                if name in draft.changes and not (stat.S_ISDIR(status.st_mode) and draft.changes[name].after):
                    continue
                if stat.S_ISDIR(status.st_mode) and name not in draft.changes:
                    under(self.workspace, name).mkdir()
                    under(self.workspace, name).chmod(status.st_mode | 0o700)
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    shutil.copy2(under(draft.root, name), under(self.workspace, name), follow_symlinks=False)
                elif name in draft.changes and (after := draft.changes[name].after) and after.kind == "folder":
                    under(self.workspace, name).mkdir()
        for name, change in sorted(draft.changes.items()):
            if change.after:
                _lay(draft, change, under(self.workspace, name))
        self._laid = {name: _signature(status) for name, status in _entries(self.workspace)}

    def collect(self) -> None:
        found = dict(_entries(self.workspace, opens=True))
        for name in sorted(self._laid.keys() | found.keys()):
            status = found.get(name)
            if not status or _signature(status) != self._laid.get(name):
                _note(self._draft, name, under(self.workspace, name), status)


def _signature(status: os.stat_result) -> Signature:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, 0, 0, 0
    return status.st_mode, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _entries(
    top: Path, hidden: frozenset[str] = frozenset(), opens: bool = False
) -> Iterator[tuple[str, os.stat_result]]:
    """Parents first. With `opens`, whatever a program has closed to its owner is opened, after its mode is noted."""
    pending, prefix = [str(top)], len(str(top)) + 1
    while pending:
        with suppress(PermissionError, FileNotFoundError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.path not in hidden:
                    status = entry.stat(follow_symlinks=False)
                    needed = 0o500 if stat.S_ISDIR(status.st_mode) else 0o400 * stat.S_ISREG(status.st_mode)
                    if opens and status.st_mode & needed != needed:
                        os.chmod(entry.path, status.st_mode | needed)
                    yield spell(entry.path[prefix:]), status
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)


def _is_opaque(folder: Path) -> bool:
    """Whether it was removed and made again, so that nothing of the real one shows through."""
    return "user.overlay.opaque" in os.listxattr(folder) and os.getxattr(folder, "user.overlay.opaque") == b"y"


def _lay(draft: Draft, change: Change, path: Path) -> None:
    assert change.after
    if change.after.kind == "link":
        path.symlink_to(unspell(change.after.content))
        return
    if change.after.kind == "folder":
        path.mkdir(exist_ok=True)
    else:
        shutil.copyfile(draft.content(change.after), path)
    path.chmod(change.after.mode)
    if change.modified_ns:
        os.utime(path, ns=(change.modified_ns, change.modified_ns))


def _note(draft: Draft, name: str, path: Path, status: os.stat_result | None) -> None:
    state = state_of(path) if status else None
    if not (state and status):
        draft.set(name, None)
        return
    if state.kind != "link":
        state.mode = stat.S_IMODE(status.st_mode)
    if state.kind == "file" and state != draft.state(name):
        draft.store.copies.keep(path)
    draft.set(name, state, status.st_mtime_ns if state.kind == "file" else 0)
