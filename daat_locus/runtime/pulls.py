"""Model downloads that a person starts from the dashboard."""

import asyncio
from dataclasses import dataclass
from typing import Any

from daat_locus.core.errors import Busy, Invalid
from daat_locus.core.threads import in_abandonable_thread
from daat_locus.engine.model_files import is_path
from daat_locus.providers.engines import Engines

MAX_PULLS = 3


@dataclass
class PullView:
    spec: str
    detail: str = "Starting"
    progress: float | None = None
    running: bool = True


class Pulls:
    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._pulls: dict[str, tuple[PullView, asyncio.Task[None]]] = {}

    def all(self) -> list[PullView]:
        return [view for view, _ in self._pulls.values()]

    def installed(self) -> list[dict[str, Any]]:
        return self._engines.files.installed()

    def start(self, spec: str, revision: str) -> PullView:
        if is_path(spec):
            raise Invalid("A local file needs no pull.", "Set it as a model's model_id.")
        self._engines.files.path(spec, revision)
        if self._engines.settings.passthrough:
            raise Invalid("Nothing is downloaded, because TESTING_PASSTHROUGH is set.", "Unset it and restart.")
        if spec not in self._pulls or not self._pulls[spec][0].running:
            if sum(view.running for view in self.all()) >= MAX_PULLS:
                raise Busy(f"{MAX_PULLS} models are being pulled.", "Wait for one to finish.")
            view = PullView(spec)
            self._pulls[spec] = (view, asyncio.create_task(self._pull(view, revision)))
        return self._pulls[spec][0]

    async def _pull(self, view: PullView, revision: str) -> None:
        def report(detail: str, progress: float | None) -> None:
            view.detail, view.progress = detail, progress

        try:
            await in_abandonable_thread(lambda: self._engines.files.pull(view.spec, revision, report))
            report("Done", 1)
        except Exception as error:
            report(str(error), None)
        view.running = False
