"""Half-written files in workspaces. Each is noted in the home first, so that a kill leaves none for long."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from daat_locus.config.home import PARTIAL


class Litter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def partial(self, folder: Path) -> Iterator[Path]:
        """A free name in the folder. Whatever still has it at the end is removed."""
        note = self._folder / (PARTIAL + secrets.token_hex(8))
        note.symlink_to(folder)
        try:
            yield folder / note.name
        finally:
            _clear(note)

    def sweep(self) -> None:
        for note in self._folder.iterdir():
            _clear(note)


def _clear(note: Path) -> None:
    with suppress(OSError):
        (note / note.name).unlink()
    note.unlink()
