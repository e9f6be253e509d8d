"""One turn at a time writes to a workspace, nested ones included."""

import asyncio
from pathlib import Path


class WorkspaceLocks:
    def __init__(self) -> None:
        self._held: dict[str, tuple[Path, asyncio.Event]] = {}

    async def acquire(self, holder: str, root: Path) -> None:
        while holder not in self._held:
            rivals = [
                free for path, free in self._held.values() if path.is_relative_to(root) or root.is_relative_to(path)
            ]
            if rivals:
                await rivals[0].wait()
            else:
                self._held[holder] = (root, asyncio.Event())

    def release(self, holder: str) -> None:
        if holder in self._held:
            self._held.pop(holder)[1].set()
