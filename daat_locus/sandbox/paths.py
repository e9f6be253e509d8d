"""The path guard: which real paths a name may stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from daat_locus.core.errors import Forbidden, Invalid, NotFound, OutOfBounds, TooLarge
from daat_locus.core.names import spell, unspell
from daat_locus.sandbox import system
from daat_locus.sandbox.sandbox import Sandbox

UNSEARCHED = frozenset({"node_modules", "__pycache__"})
MAX_FILES = 1_000_000
GLOB_CHARACTERS = re.compile(r"[*?\[]")
HOME_VARIABLE = re.compile(r'"?\$(?:HOME\b|\{HOME\})"?')
QUOTED = re.compile(r"""(?<=["'‘])[^"'‘’\n]{1,1000}(?=["'’])""")
WORD = re.compile(r"""[^\s"'‘’`=:;,|&<>(){}]{1,1000}""")
SCANNED_WORDS = 2000


def is_listed(name: str) -> bool:
    return name[0] != "." and name not in UNSEARCHED and name.isprintable()


def lasting_grants(names: Sequence[str]) -> list[str]:
    """What may be allowed for good: each file's folder, and never one as wide as the home folder."""

    def is_wide(path: Path) -> bool:
        return Path.home().resolve().is_relative_to(path.resolve()) or len(path.parts) < 3

    paths = [Path(unspell(name)) for name in names]
    grants = [path if os.path.isdir(path) or is_wide(path.parent) else path.parent for path in paths]
    return list(dict.fromkeys(spell(str(path)) for path in grants if not is_wide(path)))


class Paths:
    def __init__(self, root: Path, sandbox: Sandbox) -> None:
        self.root = root.resolve()
        self._sandbox = sandbox

    @property
    def can_be_workspace(self) -> bool:
        return self.root != Path("/") and not self._sandbox.policy.protects(self.root)

    def name(self, path: Path) -> str:
        return spell(str(path).removeprefix(f"{self.root}/")) if path != self.root else "."

    def readable(self, name: str | Path) -> Path:
        path = self._locate(name).resolve()
        if self._sandbox.policy.hides(path) or (self._sandbox.enabled and path.parts[1:2] in (("proc",), ("dev",))):
            raise Forbidden(
                f"{spell(str(name))} is private to the daemon or holds credentials, so no tool may read it."
            )
        if self._sandbox.enabled and not self._is_open(path):
            if not os.path.lexists(path) and not GLOB_CHARACTERS.search(str(name)):
                raise NotFound(f"There is no {spell(str(name))}.")
            raise OutOfBounds(self._names_to_open(name))
        return path

    def outside(self, text: str, is_output: bool = False) -> list[str]:
        """The existing paths in a program, or in what it printed, that it cannot see unless a person lets it."""
        if not self._sandbox.backend:
            return []
        seen, found = [*map(Path.resolve, system.programs()), Path("/proc"), Path("/dev")], []
        text = HOME_VARIABLE.sub("~", text)
        for word in list(dict.fromkeys([*QUOTED.findall(text), *WORD.findall(text)]))[:SCANNED_WORDS]:
            # In a program, these signs are more often operators.
            if not word.strip("/") or (not is_output and not word.strip("./~")):
                continue
            with suppress(OSError, ValueError, RuntimeError, Invalid):
                path = self._locate(_without_pattern(word)).resolve()
                is_known = self._is_open(path) or any(map(path.is_relative_to, seen)) or path == Path("/")
                if not is_known and path.exists() and not self._sandbox.policy.hides(path):
                    found += self._names_to_open(word)
        return list(dict.fromkeys(found))

    def own_file(self, name: str) -> Path:
        if not self._locate(name).resolve().is_relative_to(self.root):
            raise Forbidden(f"{name} is outside the workspace.")
        path = self.readable(name)
        if path.is_dir():
            raise Invalid(f"{name} is a folder, not a file.")
        if not path.is_file():
            raise NotFound(f"There is no file named {name} in the workspace.")
        return path

    def writable(self, name: str | Path, follow: bool = True, in_folder: bool = False) -> Path:
        """Without `follow`, a final symlink is itself the thing to move or delete.

        What goes along `in_folder` is judged with the whole draft, by `Workspace.refuse_protected`.
        """
        path = self._locate(name)
        path = path.resolve() if follow or not path.is_symlink() else path.parent.resolve() / path.name
        if self._sandbox.enabled and not path.is_relative_to(self.root):
            raise Forbidden(f"{name} is outside the workspace, so it cannot be changed.")
        policy = self._sandbox.policy
        if self._sandbox.enabled and (policy.hides(path) if in_folder else policy.protects(path)):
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
                    yield prefix + spell(entry.name)

    def _is_private(self, name: str) -> bool:
        try:
            self.readable(Path(name))
        except Forbidden, NotFound:
            return True
        return False

    def _is_open(self, path: Path) -> bool:
        return path.is_relative_to(self.root) or self._sandbox.policy.opens(path)

    def _names_to_open(self, name: str | Path) -> list[str]:
        """Its real path, and the name that was used if that leads there from outside the workspace."""
        given = self._locate(_without_pattern(str(name)))
        real, plain = given.resolve(), Path(os.path.normpath(given))
        is_alias = not plain.is_relative_to(self.root) and plain.resolve() == real
        return list(dict.fromkeys(spell(str(path)) for path in [real, *[plain] * is_alias]))

    def _locate(self, name: str | Path) -> Path:
        if "\0" in str(name):
            raise Invalid("A path cannot hold a NUL character.")
        return self.root / os.path.expanduser(name if isinstance(name, Path) else unspell(name))


def _without_pattern(name: str) -> str:
    found = GLOB_CHARACTERS.search(name)
    return name if not found or os.path.lexists(os.path.expanduser(name)) else os.path.dirname(name[: found.start()])
