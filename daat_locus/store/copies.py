"""Copies of files, stored once by content. Every method blocks on the disk."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from daat_locus.config.home import PARTIAL
from daat_locus.config.settings import CheckpointSettings
from daat_locus.core.errors import DiskFull

# The log must still be writable after any copy. On a small disk a tenth of it is kept instead.
RESERVE = 256 << 20
BLOCK = 4096
# Past this many files, flushing everything at once is quicker than flushing each.
FLUSHED_SINGLY = 200


def sha256(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Copies:
    def __init__(self, folder: Path, settings: CheckpointSettings) -> None:
        self._blobs, self._links, self._settings = folder / "blobs", folder / "links", settings
        for path in (folder, self._blobs, self._links):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def path(self, digest: str) -> Path:
        return self._blobs / digest

    def held_link(self, inode: str) -> Path:
        """A further name for a deleted file that has other hard links, through which it can rejoin them."""
        return self._links / inode

    def fault(self, digest: str) -> str:
        """Why this content cannot be brought back."""
        try:
            return "" if sha256(self.path(digest)) == digest else "its saved copy is damaged"
        except OSError:
            return "its saved copy has expired, or none could be made"

    def keep(self, path: Path) -> str:
        digest = sha256(path)
        self.keep_all({digest: path})
        return digest

    def keep_bytes(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if self.fault(digest):
            self.check_room(len(data))
            with tempfile.TemporaryDirectory(dir=self._blobs, prefix=PARTIAL) as folder:
                Path(folder, digest).write_bytes(data)
                Path(folder, digest).replace(self.path(digest))
        self.touch(digest)
        return digest

    def keep_all(self, files: Mapping[str, Path], verify: bool = True) -> None:
        """All of them, by digest, or none. Without `verify`, a copy of the right size is taken to be whole."""
        sizes = {digest: path.stat().st_size for digest, path in files.items()}
        missing = {
            digest for digest in files if (self.fault(digest) if verify else self._size(digest) != sizes[digest])
        }
        for digest in files.keys() - missing:
            self.touch(digest)
        if not missing:
            return
        self.check_room(sum(sizes[digest] + BLOCK for digest in missing))
        with tempfile.TemporaryDirectory(dir=self._blobs, prefix=PARTIAL) as folder:
            for digest in missing:
                with open(shutil.copyfile(files[digest], Path(folder, digest)), "rb") as copy:
                    if hashlib.file_digest(copy, "sha256").hexdigest() != digest:
                        raise OSError(f"{files[digest].name!a} changed while it was being copied.")
                    if len(missing) <= FLUSHED_SINGLY:
                        os.fsync(copy.fileno())
            if len(missing) > FLUSHED_SINGLY:
                os.sync()
            for digest in missing:
                Path(folder, digest).replace(self.path(digest))

    def touch(self, digest: str) -> None:
        """A copy's time limit counts from its last use."""
        with suppress(FileNotFoundError):
            os.utime(self.path(digest))

    def check_room(self, size: int) -> None:
        disk = shutil.disk_usage(self._blobs)
        if disk.free - size < min(RESERVE, disk.total // 10):
            raise DiskFull(
                f"The disk of the daemon's home has no room for {size >> 20} MB of copies.", "Free some disk space."
            )

    def expire(self) -> None:
        """Drop copies past their age, then the oldest until the store is within its cap."""
        oldest, room = time.time() - self._settings.keep_days * 86400, 4 * self._settings.max_mb << 20
        blobs = [(blob.stat(), blob) for blob in self._blobs.iterdir() if not blob.name.startswith(PARTIAL)]
        for status, blob in sorted(blobs, key=lambda pair: -pair[0].st_mtime):
            room -= status.st_size
            if status.st_mtime < oldest or room < 0:
                blob.unlink()
        for link in self._links.iterdir():
            if link.stat().st_ctime < oldest:
                link.unlink()

    def sweep(self) -> None:
        """Remove what a kill left half copied."""
        for path in self._blobs.iterdir():
            if path.is_dir():
                shutil.rmtree(path)

    def _size(self, digest: str) -> int | None:
        try:
            return self.path(digest).stat().st_size
        except FileNotFoundError:
            return None
