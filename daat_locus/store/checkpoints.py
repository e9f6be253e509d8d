"""Records how files stand before a writing step, and tells afterwards what it changed."""

import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from daat_locus.config.home import PARTIAL, write_atomically
from daat_locus.config.settings import CheckpointSettings
from daat_locus.core.changes import moves
from daat_locus.core.errors import Conflict, DiskFull, TooLarge
from daat_locus.core.events import Change, FileState, Traits
from daat_locus.core.names import spell, under, unspell
from daat_locus.store.copies import Copies
from daat_locus.store.diffs import with_diffs
from daat_locus.store.litter import Litter
from daat_locus.store.states import UNREAD, inode_of, is_direct, state_of, traits_of

MAX_ENTRIES = 500_000
BALLAST = 8 << 20


@dataclass
class _Look:
    statuses: dict[str, os.stat_result] = field(default_factory=dict)
    closed: list[str] = field(default_factory=list)
    """The folders that could not be looked into."""


class Checkpoints:
    """Every method blocks on the disk.

    A record is lines of JSON. The first has the paths, or null for all, with each one's kind, content, mode and traits,
    and then the closed folders. Each further line is a file that a person uploaded meanwhile.
    """

    def __init__(self, folder: Path, settings: CheckpointSettings, hidden: Iterable[Path] = ()) -> None:
        self.copies, self.litter = Copies(folder, settings), Litter(folder / "litter")
        self.hidden = frozenset(map(str, hidden))
        self.journals, self._pending, self._ballast = folder / "undoing", folder / "pending", folder / "ballast"
        self._limit = settings.max_mb << 20
        for path in (self.journals, self._pending):
            path.mkdir(mode=0o700, exist_ok=True)

    def take(self, turn: str, root: Path, changes: list[Change] | None) -> None:
        """Record the paths that are about to change, or the whole workspace. That outlives a crash, until `discard`."""
        paths = None if changes is None else [unspell(change.path) for change in changes]
        look = self._look(root, paths)
        # A moved file is undone by moving it back. Git rewrites its index at any look, so that is copied to compare.
        moved = {unspell(name) for name in moves(changes or []) if not name.endswith(".git/index")}
        self._check_size(status for name, status in look.statuses.items() if name not in moved)
        manifest, files = {}, {}
        for name, status in look.statuses.items():
            if state := state_of(path := root / name, status):
                traits = traits_of(path, status).model_dump(exclude_defaults=True)
                manifest[name] = (state.kind, unspell(state.content), state.mode, traits)
                if state.kind == "file" and name not in moved and (changes or not state.content.startswith(UNREAD)):
                    files[state.content] = path
        self.copies.keep_all(files, verify=changes is not None)
        write_atomically(self._pending / turn, json.dumps([paths, manifest, *look.closed]).encode())

    def end_mark(self, turn: str) -> Path:
        """A command's supervisor makes this when all of it has ended. Whatever changes later is not its work."""
        return self._pending / f"{turn}.ended"

    def note_upload(self, path: Path) -> None:
        for record in self._pending.iterdir():
            if not record.suffix and not record.name.startswith(PARTIAL):
                with suppress(OSError), open(os.open(record, os.O_WRONLY | os.O_APPEND), "w") as file:
                    file.write("\n" + json.dumps(str(path)))

    def changes_since(self, turn: str, root: Path) -> list[Change]:
        if not (self._pending / turn).exists():
            return []
        try:
            (paths, manifest, *closed), *uploads = map(json.loads, (self._pending / turn).read_bytes().split(b"\n"))
        except ValueError:
            raise Conflict("Its checkpoint is damaged, so what it changed is not known and cannot be undone.") from None
        look, changes = self._look(root, paths), []
        unseen = tuple(f"{name}/".lstrip("/") for name in [*closed, *look.closed])
        ended_ns = self.end_mark(turn).stat().st_mtime_ns if self.end_mark(turn).exists() else None
        for name in sorted(manifest.keys() | look.statuses.keys()):
            status, row = look.statuses.get(name), manifest.get(name)
            before = row and FileState(kind=row[0], content=spell(row[1]), mode=row[2])
            after = status and state_of(root / name, status)
            if before == after or name.startswith(unseen) or str(root / name) in uploads:
                continue
            if status and ended_ns and status.st_ctime_ns > ended_ns and not stat.S_ISDIR(status.st_mode):
                continue
            traits = Traits(**row[3]) if row and row[3:] else None
            if before and after and status and traits and _is_only_opened_or_closed(before, after, status, traits):
                before.content = after.content
            changes.append(Change(path=spell(name), before=before, after=after, traits=traits))
        return self._described(root, changes)

    def discard(self, turn: str) -> None:
        for path in (self._pending / turn, self.end_mark(turn)):
            path.unlink(missing_ok=True)

    def check_size(self, root: Path) -> None:
        """Raise if the whole workspace is too large to copy."""
        self._check_size(status for _, status in self._walk(root, []))

    def files_by_inode(self, root: Path) -> dict[str, Path]:
        return {inode_of(status): root / name for name, status in self._walk(root, []) if stat.S_ISREG(status.st_mode)}

    def tidy(self, open_turns: Collection[str]) -> None:
        """At start, remove what a kill left behind."""
        self.copies.sweep()
        self.litter.sweep()
        for path in self._pending.iterdir():
            if path.stem not in open_turns:
                path.unlink()

    def maintain(self) -> None:
        if not any(self._pending.iterdir()) and not any(self.journals.iterdir()):
            self.copies.expire()
        if not self._ballast.exists():
            with suppress(DiskFull, OSError):
                self.copies.check_room(BALLAST)
                write_atomically(self._ballast, os.urandom(BALLAST))

    def make_room(self) -> None:
        """On a disk that others have filled, free enough to record a stop."""
        self._ballast.unlink(missing_ok=True)

    def _check_size(self, statuses: Iterable[os.stat_result]) -> None:
        size = 0
        for count, status in enumerate(statuses):
            size += status.st_size * stat.S_ISREG(status.st_mode)
            if size > self._limit or count >= MAX_ENTRIES:
                raise TooLarge(f"The files are over checkpoints.max_mb ({self._limit >> 20} MB), or too many.")

    def _look(self, root: Path, paths: list[str] | None) -> _Look:
        look = _Look()
        if paths is None:
            for name, status in self._walk(root, look.closed):
                look.statuses[name] = status
                if len(look.statuses) > 2 * MAX_ENTRIES:
                    raise TooLarge(f"There are more than {MAX_ENTRIES:,} files here.")
        folders = {name.rpartition("/")[0] for name in paths or ()}
        direct = {folder for folder in folders if is_direct(root / folder)}
        for name in paths or ():
            try:
                if (folder := name.rpartition("/")[0]) in direct:
                    look.statuses[name] = os.lstat(root / name)
            except PermissionError:
                look.closed.append(folder)
            except FileNotFoundError, NotADirectoryError:
                continue
        return look

    def _walk(self, root: Path, closed: list[str]) -> Iterator[tuple[str, os.stat_result]]:
        pending, prefix = [str(root)], len(str(root).rstrip("/")) + 1
        while pending:
            try:
                with os.scandir(folder := pending.pop()) as entries:
                    for entry in entries:
                        if entry.path not in self.hidden and not entry.name.startswith(PARTIAL):
                            with suppress(FileNotFoundError):
                                yield entry.path[prefix:], entry.stat(follow_symlinks=False)
                            if entry.is_dir(follow_symlinks=False):
                                pending.append(entry.path)
            except PermissionError:
                closed.append(folder[prefix:])
            except FileNotFoundError:
                continue

    def _described(self, root: Path, changes: list[Change]) -> list[Change]:
        """The new contents are copied too where there is room, so that each version can be downloaded."""
        arrived = set(moves(changes).values())
        new = {
            change.after.content: under(root, change.path)
            for change in changes
            if change.after and change.after.kind == "file" and change.path not in arrived
            if not change.after.content.startswith(UNREAD)
        }
        with suppress(OSError, DiskFull, TooLarge):
            self._check_size(path.stat() for path in new.values())
            self.copies.keep_all(new, verify=False)
        return with_diffs(changes, lambda state: new.get(state.content) or self.copies.path(state.content))


def _is_only_opened_or_closed(before: FileState, after: FileState, status: os.stat_result, was: Traits) -> bool:
    """A file that could not be read at one of the two looks is known by its time."""
    was_same_file = before.content == f"{UNREAD}{inode_of(status)}-{status.st_size}-{status.st_mtime_ns}"
    is_closed = before.kind == "file" and after.content.startswith(UNREAD)
    return was_same_file or (is_closed and status.st_mtime_ns == was.modified_ns)
