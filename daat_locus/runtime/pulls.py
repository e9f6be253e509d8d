"""Model downloads that the running daemon makes, and that a person can watch and cancel."""

import asyncio
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daat_locus.core.errors import Busy, Conflict, Invalid, NotFound, Unavailable
from daat_locus.engine.model_files import is_path
from daat_locus.providers.engines import Engines

MAX_PULLS = 3


@dataclass
class PullView:
    spec: str
    revision: str = "main"
    detail: str = "Starting"
    progress: float | None = None
    running: bool = True
    failed: bool = False


class Pulls:
    def __init__(self, engines: Engines) -> None:
        self._engines, self._files = engines, engines.files
        self._pulls: dict[str, tuple[PullView, asyncio.Task[None]]] = {}

    def all(self) -> list[PullView]:
        return [view for view, _ in self._pulls.values()]

    def installed(self) -> list[dict[str, Any]]:
        return self._files.installed()

    def start(self, spec: str, revision: str) -> PullView:
        if is_path(spec):
            raise Invalid("A local file needs no pull.", "Set it as a model's model_id.")
        self._files.path(spec, revision)
        if self._engines.settings.passthrough:
            raise Invalid("Nothing is downloaded, because TESTING_PASSTHROUGH is set.", "Unset it and restart.")
        if spec not in self._pulls or not self._pulls[spec][0].running:
            if sum(view.running for view in self.all()) >= MAX_PULLS:
                raise Busy(f"{MAX_PULLS} models are being pulled.", "Wait for one to finish.")
            view = PullView(spec, revision)
            self._pulls[spec] = (view, asyncio.create_task(self._pull(view)))
        return self._pulls[spec][0]

    async def ensure(self, spec: str) -> Path:
        if not (path := self._files.path(spec)).exists():
            view = self.start(spec, "main")
            await asyncio.wait([self._pulls[spec][1]])
            if view.failed:
                raise Unavailable(view.detail)
        return path

    async def cancel(self, spec: str) -> None:
        """One that has ended is taken off the list."""
        if spec not in self._pulls:
            raise NotFound(f"{spec} is not being pulled.")
        view, task = self._pulls[spec]
        if not view.running:
            del self._pulls[spec]
            return
        task.cancel()
        await asyncio.wait([task])
        view.detail, view.progress, view.running, view.failed = "Cancelled.", None, False, True
        await asyncio.to_thread(self._files.drop_partial, spec, view.revision)

    def remove(self, spec: str, revision: str) -> None:
        if self._files.path(spec, revision) in self._engines.loaded:
            raise Conflict(f"{spec} is loaded.", "Make another model the main one, and restart the daemon.")
        self._files.remove(spec, revision)

    async def close(self) -> None:
        """What has come so far is kept for the next try."""
        for _, task in self._pulls.values():
            task.cancel()
        await asyncio.gather(*(task for _, task in self._pulls.values()), return_exceptions=True)

    async def _pull(self, view: PullView) -> None:
        command = [sys.executable, "-P", "-m", "daat_locus.engine.pulling", str(self._files.folder), view.spec]
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        child = await asyncio.create_subprocess_exec(*command, view.revision, stdout=pipe, stderr=nowhere)
        try:
            assert child.stdout
            async for line in child.stdout:
                with suppress(ValueError):
                    view.detail, view.progress = json.loads(line)
            code = await child.wait()
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
        view.running, view.failed = False, code != 0
        if code != 1:
            view.detail, view.progress = ("It stopped before it was done.", None) if code else ("Done", 1)
