"""The path guard: which real paths a name may stand for."""

import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from daat_locus.core.errors import Forbidden, Invalid, NotFound, TooLarge
from daat_locus.sandbox.sandbox import Sandbox

UNSEARCHED = frozenset({"node_modules", "__pycache__"})
MAX_FILES = 1_000_000


def is_listed(name: str) -> bool:
    return name[0] != "." and name not in UNSEARCHED and name.isprintable()


class Paths:
    def __init__(self, root: Path, sandbox: Sandbox) -> None:
        self.root = root.resolve()
        self._sandbox = sandbox

    @property
    def can_be_workspace(self) -> bool:
        return self.root != Path("/") and not self._sandbox.policy.protects(self.root)

    def name(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.root}/") if path != self.root else "."

    def readable(self, name: str) -> Path:
        path = self._locate(name).resolve()
        if self._sandbox.policy.hides(path) or (self._sandbox.enabled and path.parts[1:2] in (("proc",), ("dev",))):
            raise Forbidden(f"{name} is private to the daemon or holds credentials, so no tool may read it.")
        return path

    def own_file(self, name: str) -> Path:
        path = self.readable(name)
        if not path.is_relative_to(self.root):
            raise Forbidden(f"{name} is outside the workspace.")
        if path.is_dir():
            raise Invalid(f"{name} is a folder, not a file.")
        if not path.is_file():
            raise NotFound(f"There is no file named {name} in the workspace.")
        return path

    def adopt(self, upload: Path, name: str) -> str:
        """Move a finished upload into place. It never replaces a file: it takes the next free name."""
        wanted = path = self.writable(name, follow=False)
        for number in itertools.count(2):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        upload.chmod(path.stat().st_mode)
        return self.name(upload.replace(path))

    def writable(self, name: str | Path, follow: bool = True) -> Path:
        """Without `follow`, a final symlink is itself the thing to move or delete."""
        path = self._locate(name)
        path = path.resolve() if follow or not path.is_symlink() else path.parent.resolve() / path.name
        if self._sandbox.enabled and not path.is_relative_to(self.root):
            raise Forbidden(f"{name} is outside the workspace, so it cannot be changed.")
        if self._sandbox.enabled and self._sandbox.policy.protects(path):
            raise Forbidden(f"{name} is protected: tools cannot change git hooks or config, skills or credentials.")
        return path

    def walk(self, folder: Path, deep: bool = True) -> Iterator[str]:
        """The names of the files in a folder, without hidden ones, dependency folders and links to folders."""
        policy, pending, count = self._sandbox.policy, [folder], 0
        hidden = {str(path) for path in policy.hidden}
        while pending:
            current = pending.pop()
            prefix = "" if current == self.root else f"{self.name(current)}/"
            try:
                entries = sorted(os.scandir(current), key=lambda entry: entry.name)
            except OSError:
                continue
            for entry in entries:
                if entry.path in hidden or not is_listed(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if deep:
                        pending.append(Path(entry.path))
                elif entry.is_file() and not (entry.is_symlink() and self._is_private(entry.path)):
                    if (count := count + 1) > MAX_FILES:
                        raise TooLarge(f"There are more than {MAX_FILES:,} files here.", "Name a smaller folder.")
                    yield prefix + entry.name

    def _is_private(self, name: str) -> bool:
        try:
            self.readable(name)
        except Forbidden:
            return True
        return False

    def _locate(self, name: str | Path) -> Path:
        if "\0" in str(name):
            raise Invalid("A path cannot hold a NUL character.")
        return self.root / os.path.expanduser(name)
