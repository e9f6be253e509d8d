"""A tool's only way to files and processes. Writes are staged, so the gate can show them before they happen."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path
from typing import Literal

from daat_locus.config.home import write_atomically
from daat_locus.core.errors import Forbidden, Invalid, NotFound, TooLarge
from daat_locus.core.tool import Effect
from daat_locus.sandbox.sandbox import KEPT_OUTPUT, Exit, Sandbox

UNSEARCHED = frozenset({"node_modules", "__pycache__"})
MAX_FILES = 1_000_000
GLOB_CHARACTERS = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Edit:
    action: Literal["write", "move", "copy", "delete", "make_folder"]
    path: Path
    source: Path | None = None
    data: bytes = b""

    def apply(self) -> None:
        if self.action == "delete":
            self.path.rmdir() if self.path.is_dir() and not self.path.is_symlink() else self.path.unlink()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.action == "make_folder":
            self.path.mkdir(exist_ok=True)
        elif self.source and self.action == "move":
            shutil.move(self.source, self.path)
        elif self.source:
            shutil.copy2(self.source, self.path, follow_symlinks=False)
        else:
            write_keeping_owner(self.path, self.data)


def write_keeping_owner(path: Path, data: bytes) -> None:
    if not path.exists():
        with path.open("xb") as file:
            file.write(data)
        return
    before = path.stat()
    write_atomically(path, data, before.st_mode & 0o7777)
    if os.geteuid() == 0:
        os.chown(path, before.st_uid, before.st_gid)


class Workspace:
    def __init__(
        self,
        root: Path,
        sandbox: Sandbox,
        effects: frozenset[Effect] = frozenset(),
        output_characters: int = 6000,
        timezone: str | None = None,
    ) -> None:
        self.root = root.resolve()
        self.edits: list[Edit] = []
        self.output_characters = output_characters
        self.timezone = timezone
        self._sandbox = sandbox
        self._effects = effects

    def name(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.root}/") if path != self.root else "."

    def readable(self, name: str) -> Path:
        path = self._locate(name).resolve()
        if self._sandbox.policy.hides(path) or (self._sandbox.enabled and path.parts[1:2] in (("proc",), ("dev",))):
            raise Forbidden(f"{name} is private to the daemon or holds credentials, so no tool may read it.")
        return path

    def file(self, name: str) -> Path:
        path = self.readable(name)
        if path.is_dir():
            raise Invalid(f"{name} is a folder, not a file.")
        if not path.is_file():
            raise NotFound(f"There is no file named {name} in the workspace.")
        return path

    def own_file(self, name: str) -> Path:
        if not self.readable(name).is_relative_to(self.root):
            raise Forbidden(f"{name} is outside the workspace.")
        return self.file(name)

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
                if entry.name[0] == "." or entry.path in hidden or not entry.name.isprintable():
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if deep and entry.name not in UNSEARCHED:
                        pending.append(Path(entry.path))
                elif entry.is_file() and not (entry.is_symlink() and self._is_private(entry.path)):
                    if (count := count + 1) > MAX_FILES:
                        raise TooLarge(f"There are more than {MAX_FILES:,} files here.", "Name a smaller folder.")
                    yield prefix + entry.name

    def matching(self, pattern: str, deep: bool = True) -> list[str]:
        """The files that a name, a folder or a glob stands for. With `deep`, a glob also matches in subfolders."""
        path = self.readable(pattern)
        if path.is_dir():
            return list(self.walk(path))
        if not GLOB_CHARACTERS.search(pattern) or path.exists():
            self.file(pattern)
            return [self.name(Path(os.path.normpath(self._locate(pattern))))]
        parts = Path(pattern).parts
        fixed = next(index for index, part in enumerate(parts) if GLOB_CHARACTERS.search(part))
        folder, rest = self.readable(str(Path(*parts[:fixed]))), [part for part in parts[fixed:] if part != "**"]
        glob = re.compile(translate("/".join(rest) or "*"), re.IGNORECASE)
        names = self.walk(folder, deep or len(parts) - fixed > 1)
        return [name for name in names if glob.match("/".join(name.split("/")[-max(len(rest), 1) :]))]

    def stage(self, edit: Edit) -> None:
        assert Effect.WRITES_WORKSPACE in self._effects, "a tool must declare that it writes"
        self.edits.append(edit)

    def apply_edits(self) -> None:
        for edit in self.edits:
            edit.apply()

    async def run(self, command: list[str], keep: int = KEPT_OUTPUT) -> Exit:
        writes = {Effect.RUNS_CODE, Effect.WRITES_WORKSPACE} <= self._effects
        return await self._sandbox.run(command, self.root, writes, Effect.NETWORK in self._effects, keep)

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
