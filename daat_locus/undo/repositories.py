"""A repository is undone whole or not at all, since its files mean something only together."""

import re
import struct
from contextlib import suppress
from pathlib import Path

from daat_locus.core.events import Change, FileState
from daat_locus.core.names import under
from daat_locus.store.copies import Copies

STORE = re.compile(r"(?:^|/)([^/]*\.git|\.hg|\.svn|\.jj|\.bzr)(?=/|$)")
ENTRY, STATUS, MODE_AT, EXTENDED = 62, 40, 24, 0x4000


def store_of(name: str) -> str:
    """The folder of version history that a path is in, if any."""
    return name[: found.end()] if (found := STORE.search(name)) else ""


def project_of(store: str) -> str:
    """What the names of its working files begin with. A bare repository has none."""
    folder, slash, name = store.rpartition("/")
    return folder + slash if name.startswith(".") else f"{store}/"


def is_new_object(change: Change) -> bool:
    """These are never removed from a repository that stays. Later work may rest on them, and git prunes the others."""
    store = store_of(change.path)
    return not change.before and store.endswith(".git") and "/objects/" in change.path[len(store) :]


def with_refreshed_indexes(changes: list[Change], now: dict[str, FileState | None], root: Path, copies: Copies) -> None:
    """`git status` rewrites the index. If the same things are staged, that counts as no change."""
    for change in [change for change in changes if change.path.endswith(".git/index")]:
        if change.after and (state := now[change.path]) and state != change.after:
            with suppress(OSError, ValueError, struct.error):
                if _staged(copies.path(change.after.content)) == _staged(under(root, change.path)):
                    change.after = state


def _staged(index: Path) -> list[bytes]:
    """Its entries without the cached times and inodes. See gitformat-index(5)."""
    data, position, entries = index.read_bytes(), 12, []
    _, version, count = struct.unpack_from(">4sII", data)
    if version not in (2, 3):
        raise ValueError("a format that is not read here")
    for _ in range(count):
        (flags,) = struct.unpack_from(">H", data, position + ENTRY - 2)
        end = data.index(b"\0", position + ENTRY + 2 * bool(flags & EXTENDED))
        entries.append(data[position + MODE_AT : position + MODE_AT + 4] + data[position + STATUS : end])
        position += (end - position + 8) // 8 * 8
    return entries
