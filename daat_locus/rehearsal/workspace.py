"""A tool's only way to files and processes: the workspace as it would be with the turn's draft applied."""

import asyncio
import difflib
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from pathlib import Path

from daat_locus.core.errors import Conflict, Forbidden, Invalid, NotFound
from daat_locus.core.events import FileState
from daat_locus.core.names import under
from daat_locus.core.threads import uninterrupted
from daat_locus.core.tool import Effect
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.stages import CopyStage, OverlayStage
from daat_locus.sandbox.paths import GLOB_CHARACTERS, Paths, is_listed
from daat_locus.sandbox.sandbox import KEPT_OUTPUT, Exit, Sandbox
from daat_locus.sandbox.scratch import scratch_folder

IN_REPOSITORY = re.compile(r"((?:.*/)?\.git)(/.*|)", re.DOTALL)
COMPARED_NAMES = 5000
UMASK = os.umask(0o022)
os.umask(UMASK)


class Workspace:
    """Methods that are not coroutines may block on the disk."""

    def __init__(
        self, draft: Draft, sandbox: Sandbox, effects: frozenset[Effect] = frozenset(), turn: str = ""
    ) -> None:
        self.draft, self.root = draft, draft.root
        self.paths = Paths(draft.root, sandbox)
        self._sandbox, self.effects, self._turn = sandbox, effects, turn

    def kind(self, path: Path) -> str | None:
        if change := self.draft.changes.get(self.paths.name(path)):
            return change.after.kind if change.after else None
        return "link" if path.is_symlink() else "folder" if path.is_dir() else "file" if path.is_file() else None

    def is_folder(self, name: str) -> bool:
        return self.kind(self.paths.readable(name)) == "folder"

    def content(self, name: str) -> Path:
        """Where a file's bytes are now. That may be in the daemon's home, which a child process cannot read."""
        path = self.paths.readable(name)
        if self.kind(path) == "folder":
            raise Invalid(f"{name} is a folder, not a file.")
        if self.kind(path) != "file":
            raise self.missing(name)
        change = self.draft.changes.get(self.paths.name(path))
        return self.draft.content(change.after) if change and change.after else path

    def size_and_time(self, name: str) -> tuple[int, int]:
        """In bytes and nanoseconds."""
        status, change = self.content(name).stat(), self.draft.changes.get(name)
        return status.st_size, change.modified_ns if change and change.modified_ns else status.st_mtime_ns

    def namesakes(self, name: str) -> list[str]:
        ending = f"/{Path(name).name.casefold()}"
        return [other for other in self.walk(self.root) if f"/{other.casefold()}".endswith(ending)]

    def missing(self, name: str) -> NotFound:
        near = self.namesakes(name)[:5]
        if not near:
            names = [other for other, _ in zip(self.walk(self.root), range(COMPARED_NAMES), strict=False)]
            near = difflib.get_close_matches(name, names, 3, 0.5)
        return NotFound(f"There is no {name}.", f"Similar names: {', '.join(near)}" if near else "")

    def walk(self, folder: Path, deep: bool = True) -> Iterator[str]:
        changes = self.draft.changes
        yield from (name for name in self.paths.walk(folder, deep) if name not in changes)
        prefix = "" if folder == self.root else f"{self.paths.name(folder)}/"
        for name, change in sorted(changes.items()):
            if change.after and change.after.kind == "file" and name.startswith(prefix):
                parts = name.removeprefix(prefix).split("/")
                if all(map(is_listed, parts)) and (deep or len(parts) == 1):
                    yield name

    def contents(self, path: Path) -> list[Path]:
        """A path and all beneath it, hidden files too, parents first."""
        if self.kind(path) != "folder":
            return [path]
        drafted = (
            under(self.root, name) for name in self.draft.changes if name.startswith(f"{self.paths.name(path)}/")
        )
        return [path, *(each for each in sorted({*path.rglob("*"), *drafted}) if self.kind(each))]

    def matching(self, pattern: str, deep: bool = True) -> list[str]:
        """The files that a name, a folder or a glob stands for. With `deep`, a glob also matches in subfolders."""
        path = self.paths.readable(pattern)
        if self.kind(path) == "folder":
            return list(self.walk(path))
        if not GLOB_CHARACTERS.search(pattern) or self.kind(path):
            self.content(pattern)
            return [self.paths.name(path)]
        parts = Path(pattern).parts
        fixed = next(index for index, part in enumerate(parts) if GLOB_CHARACTERS.search(part))
        folder, rest = self.paths.readable(str(Path(*parts[:fixed]))), [part for part in parts[fixed:] if part != "**"]
        glob = re.compile(translate("/".join(rest) or "*"), re.IGNORECASE)
        names = self.walk(folder, deep or len(parts) - fixed > 1)
        return [name for name in names if glob.match("/".join(name.split("/")[-max(len(rest), 1) :]))]

    def write(self, path: Path, data: bytes) -> None:
        old = self.draft.state(self.paths.name(path))
        mode = old.mode if old and old.kind == "file" else 0o666 & ~UMASK
        self._put(path, FileState(kind="file", content=self.draft.store.copies.keep_bytes(data), mode=mode))

    def copy(self, source: Path, target: Path, moving: bool = False) -> None:
        """One file, link or folder, without what is in it."""
        name = self.paths.name(source)
        state, modified = self.draft.state(name), 0
        if state and state.kind == "file":
            modified = self.size_and_time(name)[1]
            if not moving:
                self.draft.store.copies.keep(self.content(name))
        self._put(target, state, modified)

    def delete(self, path: Path) -> None:
        self._put(path, None)

    async def run(self, command: list[str]) -> Exit:
        """A program is rehearsed, and what it changes joins the draft, unless the call may act outside."""
        assert Effect.RUNS_CODE in self.effects, "a tool must declare that it runs code"
        writes = Effect.WRITES_WORKSPACE in self.effects
        if Effect.OUTSIDE in self.effects:
            network, end_mark = Effect.NETWORK in self.effects, self.draft.store.end_mark(self._turn)
            return await self._sandbox.run(command, self.root, writes, network, end_mark=end_mark)
        kind = OverlayStage if await self._sandbox.can_overlay(self.root) else CopyStage
        folder = scratch_folder()
        try:
            stage: OverlayStage | CopyStage = await uninterrupted(kind, self.draft, Path(folder.name).resolve())
            ended = await self._sandbox.opening([self.root]).run(command, stage.workspace, writes, layers=stage.layers)
            if not ended.stopped:
                await uninterrupted(stage.collect)
        finally:
            await uninterrupted(folder.cleanup)
        await asyncio.to_thread(self.refuse_protected)
        return Exit(ended.code, ended.output.replace(str(stage.workspace), str(self.root)), ended.stopped)

    async def run_reader(self, command: list[str], keep: int = KEPT_OUTPUT, reads: Sequence[str] = ()) -> Exit:
        """For our own code, which sees the real folder and can change nothing."""
        return await self._sandbox.opening(reads).run(command, self.root, keep=keep)

    def refuse_protected(self) -> None:
        """A repository may be made, deleted or moved whole. Its hooks and config may not change."""
        policy, changes = self._sandbox.policy, self.draft.changes
        removed = {name for name, change in changes.items() if not change.after}
        gone = {name: found for name in removed if (found := IN_REPOSITORY.fullmatch(name)) and found[1] in removed}
        carried = {(found[2], str(changes[name].before)) for name, found in gone.items()}
        for name, change in changes.items() if self._sandbox.enabled else ():
            path, after = under(self.root, name), change.after
            if not policy.protects(path) or name in gone:
                continue
            found = IN_REPOSITORY.fullmatch(name)
            is_carried = found and (found[2], str(after)) in carried
            content = self.draft.content(after) if after and after.kind == "file" else None
            if change.before or not (
                after and (after.kind == "folder" or is_carried or not policy.forbids_creating(path, content))
            ):
                raise Forbidden(
                    f"That changes {name}, and tools cannot change git hooks or config, skills or credentials."
                )

    def _put(self, path: Path, state: FileState | None, modified_ns: int = 0) -> None:
        assert Effect.WRITES_WORKSPACE in self.effects, "a tool must declare that it writes"
        if state and not self.kind(path.parent):
            self._put(path.parent, FileState(kind="folder", mode=0o777 & ~UMASK))
        elif state and self.kind(path.parent) != "folder":
            raise Conflict(f"{self.paths.name(path.parent)} is not a folder.")
        self.draft.set(self.paths.name(path), state, modified_ns)
