"""The doctor's checks. Each returns what it found, or raises a Problem that names the remedy."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial

from telegram.error import TelegramError

from daat_locus.cli import serving
from daat_locus.config import loading
from daat_locus.config.home import Home
from daat_locus.config.settings import AUTOMATIC, LlamaProvider, McpServer, ModelSettings, RemoteProvider, Settings
from daat_locus.core.errors import NotFound, Problem
from daat_locus.core.model import Message, Request, complete
from daat_locus.core.text import counted
from daat_locus.engine import defaults, hardware
from daat_locus.engine.model_files import ModelFiles, is_path
from daat_locus.engine.native import Weights
from daat_locus.providers.models import assign_roles
from daat_locus.providers.remote import RemoteModel, offered_models
from daat_locus.sandbox.policy import Policy
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.store.integrity import check_databases
from daat_locus.telegram.transport import explained, make_bot
from daat_locus.tools.mcp_client import McpConnection
from daat_locus.web.searching import search


def run_all(home: Home) -> Iterator[tuple[str, bool, str]]:
    try:
        loaded = loading.load(home)
    except Problem as problem:
        yield "config", False, str(problem)
        return
    yield "config", not loaded.warnings, " ".join(loaded.warnings) or str(home.config)
    settings = loaded.settings
    checks: dict[str, Callable[[], str]] = {
        **{
            f"model {key}": partial(_model, home, settings, key, model)
            for key, model in assign_roles(settings)[1].items()
        },
        **{
            f"provider {name}": partial(_provider, home, name, provider)
            for name, provider in settings.providers.items()
            if not isinstance(provider, LlamaProvider)
        },
        "search": partial(_search, home, settings),
        **{f"mcp {name}": partial(_mcp, home, name, server) for name, server in settings.mcp.items()},
        "databases": partial(_databases, home),
        "sandbox": partial(_sandbox, home, settings),
        "port": partial(_port, home, settings),
        "telegram": lambda: asyncio.run(_telegram(home, settings)),
    }
    for subject, check in checks.items():
        try:
            yield subject, True, check()
        except Problem as problem:
            yield subject, False, str(problem)


def _model(home: Home, settings: Settings, key: str, model: ModelSettings) -> str:
    provider = settings.providers.get(model.provider, LlamaProvider())
    if not isinstance(provider, LlamaProvider):
        request = Request([Message("user", "Say hi.")], max_tokens=16)
        asyncio.run(complete(RemoteModel(key, model, provider, home), request))
        return f"{model.model_id} answers through {model.provider}."
    if model.model_id == AUTOMATIC:
        return defaults.choose(hardware.measure(uses_gpu=settings.engine.gpu_layers != 0))[1]
    path = ModelFiles(home.models).path(model.model_id, model.revision)
    if not path.exists():
        remedy = "Correct model_id." if is_path(model.model_id) else f"Run `daat-locus model pull {model.model_id}`."
        raise NotFound(f"{model.model_id} is not on disk.", remedy)
    Weights(path, vocabulary_only=True).close()
    return str(path)


def _provider(home: Home, name: str, provider: RemoteProvider) -> str:
    offered = asyncio.run(offered_models(name, provider, home))
    return f"it offers {counted(len(offered), 'model')}." if offered else "its login holds."


def _search(home: Home, settings: Settings) -> str:
    if settings.intent.disable_search:
        return "off."
    return f"a query gave {counted(len(asyncio.run(search('weather', 3, settings.search, home))), 'result')}."


def _mcp(home: Home, name: str, server: McpServer) -> str:
    return asyncio.run(McpConnection(name, server, home, {}, lambda _: None).try_once())


def _databases(home: Home) -> str:
    check_databases(home.root)
    return "whole."


def _sandbox(home: Home, settings: Settings) -> str:
    if not settings.sandbox.enabled or settings.sandbox.strong_filesystem == "off":
        return "no backend, by your settings. Commands can read and write whatever you can."
    sandbox = asyncio.run(Sandbox(settings.sandbox, Policy.for_home(home)).select_backend())
    if sandbox.backend is None:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in sandbox.refusals.items())
        raise Problem(f"No backend works ({reasons}).", sandbox.remedy)
    return sandbox.backend


def _port(home: Home, settings: Settings) -> str:
    if home.is_in_use():
        return "the daemon is running."
    serving.listen(settings.daemon).close()
    return f"{settings.daemon.port} is free."


async def _telegram(home: Home, settings: Settings) -> str:
    if not settings.telegram.is_on:
        return "off."
    try:
        async with make_bot(settings.telegram, home) as bot:
            return f"the token is that of @{bot.username}."
    except TelegramError as error:
        raise explained(error) from None
