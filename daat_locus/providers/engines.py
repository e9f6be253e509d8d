"""Downloads and loads GGUFs, once each, within the memory budget."""

import asyncio
import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from daat_locus.config.home import Home
from daat_locus.config.settings import AUTOMATIC, EngineSettings, ModelSettings
from daat_locus.core.errors import Unavailable
from daat_locus.core.threads import in_abandonable_thread
from daat_locus.engine import defaults, hardware
from daat_locus.engine.model_files import HubRefused, ModelFiles, Progress

if TYPE_CHECKING:
    from daat_locus.engine.engine import Engine

log = logging.getLogger(__name__)


class Engines:
    def __init__(self, home: Home, settings: EngineSettings) -> None:
        self.files = ModelFiles(home.models)
        self.settings = settings
        self.notice = ""
        """Says so when the automatic model is not the preferred one."""
        self.automatic = ""
        """The model that `auto` stands for, once it is on disk."""
        self.loaded: dict[Path, Engine] = {}
        self._home = home
        self._loading = asyncio.Lock()

    async def get(self, model: ModelSettings, progress: Progress) -> Engine:
        if self.settings.passthrough:
            raise Unavailable("No local model is loaded, because TESTING_PASSTHROUGH is set.", "Unset it and restart.")
        path = await in_abandonable_thread(lambda: self._pull(model, progress))
        async with self._loading:
            if path not in self.loaded:
                progress("Loading the model", None)
                self.loaded[path] = await in_abandonable_thread(lambda: self._load(path, model.context_window_tokens))
        return self.loaded[path]

    async def forget(self, owner: str) -> None:
        for engine in list(self.loaded.values()):
            await engine.forget(owner)
        if self._home.prompt_cache.exists():
            from daat_locus.engine.prompt_cache import forget_on_disk

            await asyncio.to_thread(forget_on_disk, self._home.prompt_cache, owner)

    async def close(self) -> None:
        await asyncio.gather(*(asyncio.to_thread(engine.close) for engine in self.loaded.values()))
        for marker in self._home.root.glob(f"loading-*-{id(self)}"):
            marker.unlink(missing_ok=True)

    def _machine(self) -> hardware.Hardware:
        return hardware.measure(uses_gpu=self.settings.gpu_layers != 0)

    def _pull(self, model: ModelSettings, progress: Progress) -> Path:
        if model.model_id != AUTOMATIC:
            return self.files.pull(model.model_id, model.revision, progress)
        machine = self._machine()
        preferred, reason = defaults.choose(machine)
        log.info("%s", reason)
        # Whatever an earlier start pulled is used as it is, so that later starts need no network.
        pulled = [spec for spec in defaults.stand_ins(machine) if self.files.path(spec).exists()]
        spec = pulled[0] if pulled else preferred
        try:
            path = self.files.pull(spec, "main", progress)
        except HubRefused as error:
            spec = defaults.fallback(machine)
            log.warning("%s Going on with %s.", error.cause, spec)
            path = self.files.pull(spec, "main", progress)
        self.automatic = spec
        if spec != preferred:
            self.notice = (
                f"Using {spec} in place of the preferred model, which is not downloaded. "
                f"To get that, run `daat-locus model pull {preferred}` and restart."
            )
            log.warning("%s", self.notice)
        return path

    def _load(self, path: Path, window: int | None) -> Engine:
        from daat_locus.engine.engine import Engine

        attempt = f"{path} {path.stat().st_mtime_ns} {window} {self.settings}"
        name = f"loading-{hashlib.sha256(attempt.encode()).hexdigest()[:16]}"
        if crashed := next(self._home.root.glob(f"{name}-*"), None):
            raise Unavailable(
                f"The daemon died while it last loaded {path.name}, so it did not try again.",
                f"Use another model or other [engine] settings, or delete {crashed} to try again.",
            )
        machine, used = self._machine(), sum(engine.bytes for engine in self.loaded.values())
        limit = self.settings.memory_budget_mb
        budget = (limit << 20) - used if limit else machine.model_bytes
        marker = self._home.root / f"{name}-{id(self)}"
        marker.touch()
        try:
            return Engine(path, self.settings, self._home.prompt_cache, window, budget)
        finally:
            marker.unlink(missing_ok=True)
