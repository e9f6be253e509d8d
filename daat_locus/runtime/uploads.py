"""Saves an upload in a workspace."""

import asyncio
import errno
import itertools
import os
from collections.abc import AsyncIterable
from pathlib import Path

from daat_locus.core.errors import Conflict, DiskFull, NotFound
from daat_locus.sandbox.paths import Paths
from daat_locus.store.checkpoints import Checkpoints


async def receive(paths: Paths, checkpoints: Checkpoints, name: str, content: AsyncIterable[bytes]) -> str:
    """It never replaces a file: it takes the next free name, and returns that."""
    wanted = paths.writable(name, follow=False)
    if not wanted.parent.is_dir() and paths.root.is_dir():
        raise NotFound(f"There is no folder {paths.name(wanted.parent)}.")
    try:
        with checkpoints.litter.partial(paths.root) as partial:
            with partial.open("xb") as file:
                async for data in content:
                    await asyncio.to_thread(file.write, data)
                file.flush()
                await asyncio.to_thread(os.fsync, file.fileno())
            numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
            path = next(path for path in itertools.chain([wanted], numbered) if _claim(partial, path))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull("The disk is full, so the upload was not saved.", "Free some space.") from None
        cause = f"cannot be written to ({error.strerror})" if os.path.isdir(paths.root) else "no longer exists"
        raise Conflict(f"The workspace {paths.root} {cause}.", "Mend that, or start a new conversation.") from None
    checkpoints.note_upload(path)
    return paths.name(path)


def _claim(partial: Path, path: Path) -> bool:
    try:
        path.hardlink_to(partial)
    except OSError:  # the name is taken, or the file system has no links
        if os.path.lexists(path):
            return False
        partial.rename(path)
    return True
