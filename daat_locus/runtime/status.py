"""Whether the daemon is ready, and what it runs on."""

import time
from importlib.metadata import version

from pydantic import BaseModel

from daat_locus.providers.models import ModelState
from daat_locus.runtime.turns import Turns
from daat_locus.store.log import Log


class StatusView(BaseModel):
    ready: bool
    version: str
    uptime_seconds: float
    models: list[ModelState]
    roles: dict[str, str]
    sandbox: str
    notices: list[str]
    open_turns: int
    connections: dict[str, str]
    """The state of Telegram and of each MCP server."""


class Status:
    def __init__(self, store: Log, turns: Turns) -> None:
        self.warm = False
        self.connections: dict[str, str] = {}
        self.config_notices: list[str] = []
        self._store, self._turns = store, turns
        self._started = time.monotonic()
        self._version = version("daat-locus")

    def view(self) -> StatusView:
        rig = self._turns.rig
        models = rig.models
        failed = [state.detail for state in models.states.values() if state.state == "failed"]
        gap = rig.gate.sandbox.gap(rig.home.root, writes=False)
        loaded = all(models.states[key].state == "ready" for key in models.roles.values())
        return StatusView(
            ready=self.warm and (loaded or rig.settings.engine.passthrough),
            version=self._version,
            uptime_seconds=round(time.monotonic() - self._started, 1),
            models=list(models.states.values()),
            roles={str(role): key for role, key in models.roles.items()},
            sandbox=rig.gate.sandbox.backend or "none",
            notices=[*filter(None, [models.engines.notice, gap]), *failed, *self.config_notices],
            open_turns=len(self._store.open_turns()),
            connections=self.connections,
        )
