"""Reads what a path is and holds. Every function blocks on the disk."""

import base64
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from daat_locus.core.events import FileState, Traits
from daat_locus.core.names import spell, under
from daat_locus.store.copies import sha256

UNREAD = "unread:"
"""Begins the content of a file that may not be read."""
# A file written within one clock tick of our look at it could change again and keep its timestamps.
SETTLED_NS = 50_000_000
REMEMBERED = 500_000
_digests: dict[tuple[int, int, int, int, int], str] = {}


def state_of(path: str | Path, status: os.stat_result | None = None) -> FileState | None:
    try:
        status = status or os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return FileState(kind="link", content=spell(os.readlink(path)))
        if stat.S_ISREG(status.st_mode):
            return FileState(kind="file", content=_digest(path, status), mode=stat.S_IMODE(status.st_mode))
    except FileNotFoundError, NotADirectoryError:
        return None
    return FileState(kind="folder", mode=stat.S_IMODE(status.st_mode)) if stat.S_ISDIR(status.st_mode) else None


def state_in(root: Path, name: str) -> FileState | None:
    """Below a link there is nothing, so that no change is ever made through one."""
    path = under(root, name)
    return state_of(path) if is_direct(path.parent) else None


def is_direct(folder: Path) -> bool:
    return os.path.realpath(folder) == str(folder)


def inode_of(status: os.stat_result) -> str:
    return f"{status.st_dev}-{status.st_ino}"


def traits_of(path: str | Path, status: os.stat_result | None = None) -> Traits:
    status, attributes = status or os.lstat(path), {}
    with suppress(OSError, AttributeError):  # not every system has them
        for name in os.listxattr(path, follow_symlinks=False):
            attributes[spell(name)] = base64.b64encode(os.getxattr(path, name, follow_symlinks=False)).decode()
    return Traits(
        modified_ns=status.st_mtime_ns,
        owner=(status.st_uid, status.st_gid),
        attributes=attributes,
        inode=inode_of(status) if stat.S_ISREG(status.st_mode) and status.st_nlink > 1 else "",
    )


def _digest(path: str | Path, status: os.stat_result) -> str:
    signature = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if digest := _digests.get(signature):
        return digest
    is_settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
    try:
        digest = sha256(path)
    except PermissionError:
        return f"{UNREAD}{inode_of(status)}-{status.st_size}-{status.st_mtime_ns}"
    if is_settled:
        if len(_digests) >= REMEMBERED:
            _digests.clear()
        _digests[signature] = digest
    return digest
