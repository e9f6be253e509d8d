"""Copies of files from before and after each writing step, stored once by content."""

import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from daat_locus.config.home import write_atomically
from daat_locus.config.settings import CheckpointSettings
from daat_locus.core.changes import net_changes
from daat_locus.core.errors import TooLarge
from daat_locus.core.events import Change, FileState
from daat_locus.store.diffs import with_diffs

State = tuple[str, str, int]
"""A FileState as a tuple, since a workspace has many."""
Manifest = dict[str, State]
Signature = tuple[int, int, int, int]
MAX_ENTRIES = 500_000
# A file written within one clock tick of our look at it could change again and keep its timestamps.
SETTLED_NS = 50_000_000


class Checkpoints:
    """Every method blocks on the disk."""

    def __init__(self, folder: Path, settings: CheckpointSettings, hidden: Iterable[Path] = ()) -> None:
        self._blobs, self._pending = folder / "blobs", folder / "pending"
        self._settings = settings
        self.hidden = frozenset(map(str, hidden))
        self._digests: dict[str, tuple[Signature, str]] = {}
        for path in (folder, self._blobs, self._pending):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def take(self, turn: str, root: Path, paths: list[str] | None) -> None:
        """Record `paths`, or the whole workspace. The record outlives a crash, until `discard`."""
        manifest = self._manifest(root, paths, self._settings.max_mb << 20)
        write_atomically(self._pending / turn, json.dumps([paths, manifest]).encode())

    def changes_since(self, turn: str, root: Path) -> list[Change]:
        if not (self._pending / turn).exists():
            return []
        paths, recorded = json.loads((self._pending / turn).read_bytes())
        before: Manifest = {name: tuple(state) for name, state in recorded.items()}
        after = self._manifest(root, paths, None)
        names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
        return self._described([(name, _public(before.get(name)), _public(after.get(name))) for name in names])

    def discard(self, turn: str) -> None:
        (self._pending / turn).unlink(missing_ok=True)

    def restore(self, root: Path, changes: list[Change]) -> tuple[list[Change], list[str]]:
        """Undo changes. Return what was undone, and the paths that were kept because they changed since."""
        undone, kept = [], []
        # Remove children before their folders, then create folders before their children.
        net = sorted(net_changes(changes), key=lambda change: change.path)
        for change in [c for c in reversed(net) if not c.before] + [c for c in net if c.before]:
            path = root / change.path
            current = _public(self._manifest(root, [change.path], 1 << 60).get(change.path))
            if current == change.before:
                continue
            try:
                if current != change.after or path.parent.resolve() != path.parent:
                    raise FileExistsError(path)
                self.put(path, current, change.before)
                undone.append((change.path, current, change.before))
            except OSError:
                kept.append(change.path)
        return self._described(undone), kept

    def blob(self, digest: str) -> Path:
        return self._blobs / digest

    def state(self, path: Path) -> FileState | None:
        """Without keeping a copy."""
        with suppress(FileNotFoundError, NotADirectoryError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                return FileState(kind="file", content=_sha256(str(path)), mode=stat.S_IMODE(status.st_mode))
            return _public(_plain_state(str(path), status))
        return None

    def keep(self, path: Path) -> str:
        """Copy a file in, and return its digest."""
        digest = path.name if path.parent == self._blobs else _sha256(str(path))
        return self._touch(digest) if self.blob(digest).exists() else self._copy_in(str(path))

    def keep_bytes(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self.blob(digest).exists():
            write_atomically(self.blob(digest), data)
        return self._touch(digest)

    def check_size(self, root: Path) -> None:
        """Raise if the whole workspace is too large to copy."""
        self._sorted_out(root, None, self._settings.max_mb << 20)

    def expire(self) -> None:
        """Drop copies past their age, then the oldest until the store is within its cap."""
        if any(self._pending.iterdir()):
            return
        oldest, room = time.time() - self._settings.keep_days * 86400, 4 * self._settings.max_mb << 20
        for status, blob in sorted(((b.stat(), b) for b in self._blobs.iterdir()), key=lambda pair: -pair[0].st_mtime):
            room -= status.st_size
            if status.st_mtime < oldest or room < 0:
                blob.unlink()
                self._digests.clear()

    def put(self, path: Path, current: FileState | None, wanted: FileState | None) -> None:
        if wanted and wanted.kind == "file" and not self.blob(wanted.content).exists():
            raise FileNotFoundError(f"the checkpoint of {path} has expired")
        if current and not (wanted and wanted.kind == current.kind != "link"):
            path.rmdir() if current.kind == "folder" else path.unlink()
        if wanted is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if wanted.kind == "link":
            path.symlink_to(wanted.content)
        elif wanted.kind == "folder":
            path.mkdir(exist_ok=True)
            path.chmod(wanted.mode)
        else:
            owner = (path if path.exists() else path.parent).stat()
            write_atomically(path, self.blob(wanted.content).read_bytes(), wanted.mode)
            if os.geteuid() == 0:
                os.chown(path, owner.st_uid, owner.st_gid)

    def _entries(self, root: Path, paths: list[str] | None) -> Iterator[tuple[str, str, os.stat_result]]:
        for name in paths or ():
            with suppress(FileNotFoundError, NotADirectoryError):
                yield name, str(root / name), os.lstat(root / name)
        pending, prefix = [str(root)] if paths is None else [], len(str(root).rstrip("/")) + 1
        while pending:
            with suppress(PermissionError, FileNotFoundError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if entry.path not in self.hidden:
                        with suppress(FileNotFoundError):
                            yield entry.path[prefix:], entry.path, entry.stat(follow_symlinks=False)
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)

    def _sorted_out(
        self, root: Path, paths: list[str] | None, limit: int | None
    ) -> tuple[Manifest, list[tuple[str, str, os.stat_result]]]:
        """The states of the links and folders, and the files, which are yet to be read."""
        manifest: Manifest = {}
        files, size = [], 0
        for name, path, status in self._entries(root, paths):
            if stat.S_ISREG(status.st_mode):
                files.append((name, path, status))
                size += status.st_size
                if limit is not None and (size > limit or len(files) > MAX_ENTRIES):
                    raise TooLarge(f"The files are over checkpoints.max_mb ({limit >> 20} MB), or too many.")
            elif state := _plain_state(path, status):
                manifest[name] = state
        return manifest, files

    def _manifest(self, root: Path, paths: list[str] | None, limit: int | None) -> Manifest:
        """With a limit, keep a copy of each file, and refuse before copying if they are too large."""
        manifest, files = self._sorted_out(root, paths, limit)
        for name, path, status in files:
            with suppress(FileNotFoundError, PermissionError):
                keep = limit is not None or status.st_size <= self._settings.max_mb << 20
                manifest[name] = ("file", self._digest(path, status, keep), stat.S_IMODE(status.st_mode))
        return manifest

    def _digest(self, path: str, status: os.stat_result, keep: bool) -> str:
        signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (known := self._digests.get(path)) and known[0] == signature:
            return known[1]
        digest = _sha256(path)
        if keep and not self.blob(digest).exists():
            digest = self._copy_in(path)
        if keep and time.time_ns() - status.st_ctime_ns > SETTLED_NS:
            self._digests[path] = (signature, digest)
        return digest

    def _copy_in(self, path: str) -> str:
        descriptor, copy = tempfile.mkstemp(dir=self._blobs)
        os.close(descriptor)
        try:
            shutil.copyfile(path, copy)
            digest = _sha256(copy)  # the file may have changed while it was read
            os.replace(copy, self.blob(digest))
        finally:
            Path(copy).unlink(missing_ok=True)
        return digest

    def _touch(self, digest: str) -> str:
        """A copy's time limit counts from its last use."""
        with suppress(FileNotFoundError):
            os.utime(self.blob(digest))
        return digest

    def _described(self, rows: list[tuple[str, FileState | None, FileState | None]]) -> list[Change]:
        changes = [Change(path=_printable(name), before=before, after=after) for name, before, after in rows]
        for state in (state for change in changes for state in (change.before, change.after)):
            if state and state.kind == "file":
                self._touch(state.content)
        return with_diffs(changes, lambda state: self.blob(state.content))


def _plain_state(path: str, status: os.stat_result) -> State | None:
    if stat.S_ISLNK(status.st_mode):
        return "link", os.readlink(path), 0
    return ("folder", "", stat.S_IMODE(status.st_mode)) if stat.S_ISDIR(status.st_mode) else None


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _public(state: State | None) -> FileState | None:
    return FileState.model_validate(dict(zip(("kind", "content", "mode"), state, strict=True))) if state else None
