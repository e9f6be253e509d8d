"""Changes the settings of the running daemon, and refuses what would leave it unable to start or to chat."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from daat_locus.auth.certificate import Certificate
from daat_locus.config import editing, loading
from daat_locus.config.home import Home
from daat_locus.config.loading import Key
from daat_locus.config.settings import DaemonSettings, LlamaProvider, Settings
from daat_locus.core.errors import Conflict, Invalid, NotFound, Problem
from daat_locus.core.model import Message, Request, complete
from daat_locus.core.threads import in_abandonable_thread
from daat_locus.providers.models import Models
from daat_locus.runtime.gate import Gate


class Configuring:
    def __init__(
        self,
        home: Home,
        models: Models,
        running: Callable[[], Settings],
        gate: Callable[[], Gate],
        reload: Callable[[], Awaitable[None]],
    ) -> None:
        self._home, self._models, self._gate, self._reload = home, models, gate, reload
        self.running, self._listening = running, running().daemon
        self.logins: dict[str, str] = {}
        """By provider, where to log in, or why that failed."""
        self._logging_in: dict[str, asyncio.Task[None]] = {}

    @property
    def saved(self) -> Settings:
        return loading.load(self._home).settings

    async def change(self, values: Mapping[Key, Any]) -> None:
        variables = loading.environment(self._home)
        for name, key in loading.VARIABLES.items():
            if variables.get(name) and values.get(key) is not None:
                raise Conflict(f"The variable {name} sets {'.'.join(key)}, so nothing was saved.", "Unset it first.")
        try:
            editing.update(self._home, values, lambda settings: self._check(settings.daemon, set(values)))
        except Invalid as problem:
            if not problem.cause.startswith(place := f"{self._home.config}: "):
                raise
            raise Invalid(problem.cause.removeprefix(place), "Nothing was saved.") from None
        await self._reload()

    async def add_provider(self, name: str, kind: str, api_key: str | None, base_url: str | None) -> None:
        """One that needs a login is added once the person has done that."""
        from daat_locus.providers.adding import provider_table

        if name in self.saved.providers:
            raise Conflict(f"There is already a provider named {name}.", "Choose another name.")

        def show(text: str) -> None:
            self.logins[name] = text

        async def add() -> None:
            table = await in_abandonable_thread(lambda: provider_table(self._home, name, kind, api_key, base_url, show))
            await self.change({("providers", name): table})
            self.logins.pop(name, None)

        async def add_later() -> None:
            try:
                await add()
            except Problem as problem:
                show(str(problem))

        if kind == "openai-codex-oauth" or (kind == "github-copilot" and not api_key):
            show("Starting.")
            self._logging_in[name] = asyncio.create_task(add_later())
        else:
            await add()

    async def add_model(self, key: str, provider: str, model_id: str, revision: str, is_main: bool) -> None:
        table = {"provider": provider, "model_id": model_id} | ({"revision": revision} if revision != "main" else {})
        known = self.saved.models.get(key)
        if known and (known.provider, known.model_id) != (provider, model_id):
            raise Conflict(f"There is already a model named {key}.", "Choose another name.")
        values: dict[Key, Any] = {} if known else {("models", key): table}
        await self.change(values | ({("main_model",): key} if is_main else {}))

    async def remove(self, table: str, name: str) -> None:
        saved = self.saved
        if name not in getattr(saved, table):
            raise NotFound(f"There is no [{table}.{name}] table.")
        if table == "models" and (name == saved.main_model or name in self._models.roles.values()):
            raise Conflict(f"The model {name} is in use.", "Make another model the main one first.")
        if table == "providers" and any(model.provider == name for model in saved.models.values()):
            raise Conflict(f"A model uses the provider {name}.", "Remove that model first.")
        await self.change({(table, name): None})

    async def try_provider(self, name: str) -> list[str]:
        """The ids of its models."""
        from daat_locus.providers.remote import offered_models

        if (provider := self.saved.providers.get(name)) is None:
            raise NotFound(f"There is no [providers.{name}] table.")
        if isinstance(provider, LlamaProvider):
            return [each["spec"] for each in self._models.engines.files.installed()]
        return await offered_models(name, provider, self._home)

    async def try_model(self, key: str) -> str:
        request = Request([Message("user", "Say hi.")], max_tokens=16, may_think=False)
        return (await complete(await self._models.get(key), request))[0].strip()

    def _check(self, daemon: DaemonSettings, keys: set[Key]) -> None:
        changed = {key[-1] for key in keys if key[0] == "daemon"}
        if changed & {"host", "port"}:
            _check_address(daemon.host, 0 if daemon.port == self._listening.port else daemon.port)
        if "tls_key" in changed and daemon.tls_key and not daemon.tls_key.expanduser().is_file():
            raise Invalid(f"There is no file {daemon.tls_key}.", "Nothing was saved.")
        if changed & {"tls_certificate", "tls_key"} and daemon.tls_certificate:
            try:
                Certificate(self._home.certificate, daemon)
            except Problem as problem:
                raise Invalid(
                    problem.cause, "Nothing was saved. If its key is a second file, set that first."
                ) from None
        if "workspace" in changed:
            self._check_workspace(Path(os.path.expanduser(daemon.workspace)))

    def _check_workspace(self, root: Path) -> None:
        nearest = next((path for path in (root, *root.parents) if os.path.lexists(path)), root)
        if not (root.is_absolute() and nearest.is_dir() and (nearest == root or os.access(nearest, os.W_OK))):
            raise Invalid(f"{root} is not a folder, and cannot be made one.", "Give the full path of a folder.")
        if not self._gate().paths(root).can_be_workspace:
            raise Invalid(f"{root} is protected, so it cannot be a workspace.", "Choose another folder.")


def _check_address(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError) as error:
        raise Conflict(f"The daemon could not listen there ({error}).", "Nothing was saved.") from None
