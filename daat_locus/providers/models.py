"""The configured models by key and by role, each made when it is first needed."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args

from daat_locus.config.home import Home
from daat_locus.config.settings import AUTOMATIC, LlamaProvider, ModelSettings, RoleSettings, Settings
from daat_locus.core.errors import NotFound, Problem
from daat_locus.core.model import Model, Role
from daat_locus.providers.engines import Engines

log = logging.getLogger(__name__)
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass
class ModelState:
    key: str
    provider: str
    model_id: str
    state: Literal["idle", "loading", "ready", "failed"] = "idle"
    detail: str = ""
    progress: float | None = None

    def report(self, detail: str, progress: float | None) -> None:
        if detail != self.detail or int((progress or 0) * 10) != int((self.progress or 0) * 10):
            log.info("%s%s", detail, "" if progress is None else f": {progress:.0%}")
        self.detail, self.progress = detail, progress

    def note_call(self, fault: Problem | None) -> None:
        """A remote model is as well as its last call."""
        if fault:
            log.error("%s", fault)
        self.state, self.detail = ("failed", str(fault)) if fault else ("ready", "")


def assign_roles(settings: Settings) -> tuple[dict[Role, str], dict[str, ModelSettings]]:
    """Each role's model key, and all the models, with one added for each role that names its own file."""
    models = dict(settings.models)

    def key_for(role: str, table: RoleSettings, default: str) -> str:
        if table.model_spec:
            models[f"{role}-spec"] = ModelSettings(provider="", model_id=table.model_spec, revision=table.model_branch)
        return f"{role}-spec" if table.model_spec else table.model or default

    intent, efficient = settings.intent, settings.efficient_model or settings.main_model
    planner = key_for("planner", settings.planner, settings.main_model)
    intent_spec = intent.model_repo and f"{intent.model_repo}:{intent.model_file}"
    return {
        "planner": planner,
        "executor": key_for("executor", settings.executor, settings.main_model),
        "intent": key_for("intent", RoleSettings(model=intent.model, model_spec=intent_spec), planner),
        "judge": key_for("judge", settings.judge, efficient),
        "rephraser": key_for("rephraser", settings.search, efficient),
        "efficient": efficient,
    }, models


class Models:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.engines = Engines(home, settings.engine)
        self._home = home
        self._made: dict[str, asyncio.Task[Model]] = {}
        self._definitions: dict[str, tuple[ModelSettings, object]] = {}
        self._unloadable: dict[str, object] = {}
        """The state of each one's file when its load failed."""
        self.states: dict[str, ModelState] = {}
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take new settings. A model whose definition is the same is kept."""
        self._settings = settings
        self.roles, self._models = assign_roles(settings)
        definitions = {key: (model, settings.providers.get(model.provider)) for key, model in self._models.items()}
        same = {key for key in definitions if definitions[key] == self._definitions.get(key)}
        self._made = {key: task for key, task in self._made.items() if key in same}
        self._unloadable = {key: state for key, state in self._unloadable.items() if key in same}
        self._definitions = dict(definitions)
        self.states = {
            key: self.states[key] if key in same else ModelState(key, model.provider or "local", model.model_id)
            for key, model in self._models.items()
        }

    def check(self, key: str) -> None:
        if key not in self._models:
            raise NotFound(f"There is no model {key!r}.", f"The models are: {', '.join(self._models)}.")

    async def get(self, key: str) -> Model:
        self.check(key)
        if key not in self._made or key in self._unloadable:
            self._unloadable.pop(key, None)
            self.states[key].state, self.states[key].detail = "loading", ""
            self._made[key] = asyncio.create_task(self._make(key, self.states[key]))
        return await asyncio.shield(self._made[key])

    def mended(self) -> list[str]:
        """The models that failed to load, and whose file has changed since."""
        return [key for key, then in self._unloadable.items() if key in self._models and self._file_state(key) != then]

    def _file_state(self, key: str) -> object:
        with suppress(Problem, OSError, KeyError):
            status = self.engines.files.path(self._models[key].model_id, self._models[key].revision).stat()
            return status.st_size, status.st_ctime_ns
        return None

    async def close(self) -> None:
        for task in self._made.values():
            task.cancel()
        await asyncio.gather(*self._made.values(), return_exceptions=True)
        await self.engines.close()

    async def _make(self, key: str, state: ModelState) -> Model:
        model = self._models[key]
        provider = self._settings.providers.get(model.provider, LlamaProvider())
        made: Model
        try:
            if isinstance(provider, LlamaProvider):
                engine = await self.engines.get(model, state.report)
                state.model_id = self.engines.automatic if model.model_id == AUTOMATIC else model.model_id
                from daat_locus.providers.local import LocalModel

                made = LocalModel(key, model, engine, self.engines.settings)
            else:
                from daat_locus.providers.remote import RemoteModel

                made = RemoteModel(key, model, provider, self._home, state.note_call)
        except Exception as error:
            state.state, state.detail, state.progress = "failed", str(error), None
            self._unloadable[key] = self._file_state(key)
            log.error("The model %s is not available: %s", key, error, exc_info=not isinstance(error, Problem))
            raise
        state.state, state.detail, state.progress = "ready", "", None
        return made
