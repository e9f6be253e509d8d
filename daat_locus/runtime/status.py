"""Whether the daemon is ready, and what it runs on."""

import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from daat_locus.providers.models import Models, ModelState
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.store.log import Log


class StatusView(BaseModel):
    ready: bool
    failed: bool
    """A model that is in use could not be loaded, or failed its last call."""
    version: str
    uptime_seconds: float
    models: list[ModelState]
    roles: dict[str, str]
    sandbox: str
    notices: list[str]
    open_turns: int
    index: str
    connections: dict[str, str]
    """The state of Telegram and of each MCP server."""


class Status:
    def __init__(self, store: Log, models: Models, knowledge: Knowledge, sandbox: Callable[[], Sandbox]) -> None:
        self.warm = False
        self.connections: dict[str, str] = {}
        self.config_notices: list[str] = []
        self._store, self._models, self._sandbox = store, models, sandbox
        self._index, self._recollection = knowledge.index, knowledge.recollection
        self._started = time.monotonic()
        self._version = version("daat-locus")

    def view(self) -> StatusView:
        models, sandbox = self._models, self._sandbox()
        failed = [state.detail for state in models.states.values() if state.state == "failed"]
        gap = sandbox.gap(Path(), writes=False)
        loaded = all(models.states[key].state == "ready" for key in models.roles.values())
        return StatusView(
            ready=self.warm and (loaded or models.engines.settings.passthrough),
            failed=any(models.states[key].state == "failed" for key in models.roles.values()),
            version=self._version,
            uptime_seconds=round(time.monotonic() - self._started, 1),
            models=list(models.states.values()),
            roles={str(role): key for role, key in models.roles.items()},
            sandbox=sandbox.backend or "none",
            notices=[
                *filter(None, [models.engines.notice, self._index.meaning.fault, gap]),
                *failed,
                *self.config_notices,
            ],
            open_turns=len(self._store.open_turns()),
            index="The model is reading the notes." if self._recollection.is_reading else self._index.progress,
            connections=self.connections,
        )
