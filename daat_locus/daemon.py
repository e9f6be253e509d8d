"""The only place where the parts are wired together."""

import asyncio
import importlib
import json
import logging
import os
import signal
import socket
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn

from daat_locus.auth.certificate import Certificate, fingerprints
from daat_locus.auth.tokens import Tokens
from daat_locus.config import editing, loading
from daat_locus.config.home import Home, write_atomically
from daat_locus.config.settings import CodexProvider, McpServer, Settings, TelegramSettings
from daat_locus.core.errors import Problem
from daat_locus.core.tool import Tool
from daat_locus.indexing.indexer import Indexer
from daat_locus.indexing.meaning import Meaning
from daat_locus.notes.notebook import Notebook
from daat_locus.providers.models import Models
from daat_locus.rehearsal.locks import WorkspaceLocks
from daat_locus.runtime.agent_chat import AgentChat
from daat_locus.runtime.alarms import Alarms
from daat_locus.runtime.configuring import Configuring
from daat_locus.runtime.connections import Connections, Report, Runner
from daat_locus.runtime.courier import Courier
from daat_locus.runtime.gate import Gate
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.pulls import Pulls
from daat_locus.runtime.recovery import recover
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.status import Status
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.voice import Voice
from daat_locus.runtime.warmup import warm_up
from daat_locus.sandbox.policy import Policy
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.schedules.book import Schedules
from daat_locus.server import (
    admin_routes,
    assistant_routes,
    conversation_routes,
    file_routes,
    openai_routes,
    page_routes,
    setup_routes,
    stream_route,
    trial_routes,
)
from daat_locus.server.app import create_app
from daat_locus.server.doorway import PATIENCE_SECONDS, Doorway
from daat_locus.server.guard import MAX_BODY
from daat_locus.server.pages import Pages
from daat_locus.slash.commands import Commands
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.log import Log
from daat_locus.tools.catalogue import built_in_tools
from daat_locus.trial.running import Trials
from daat_locus.undo.undoing import Undoing

log = logging.getLogger(__name__)
LOG_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)
NEEDS_RESTART = (
    "daemon.host",
    "daemon.port",
    "daemon.tls_certificate",
    "daemon.tls_key",
    "daemon.names",
    "engine",
    "index",
)
CONFIG_CHECK_SECONDS = 1
MAINTENANCE_SECONDS = 3600
MAX_CONNECTIONS = 2000
STARTING = "Starting."


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the daemon stops its own parts first


class Daemon:
    def __init__(self, home: Home, loaded: loading.Loaded) -> None:
        self._home, self._started_with = home, loaded.settings
        self._config_stamp = self._stamp()
        self._settings, self._locks = loaded.settings, WorkspaceLocks()
        self._models, notes = Models(home, loaded.settings), Notebook(home.notes)
        self._warming: asyncio.Task[None] | None = None
        self._reloading = asyncio.Lock()
        self.stopping = asyncio.Event()
        self.certificate = Certificate(home.certificate, loaded.settings.daemon)
        self.tokens, self.store = Tokens(home.tokens), Log(home.database)
        meaning = Meaning(self._models.engines.files, loaded.settings)
        index = Indexer(home, self.store, notes, meaning, lambda root: self._gate.workspace(root), self._is_busy)
        self._schedules, self._mcp_tools = Schedules(self.store), dict[str, Tool]()
        self._knowledge = Knowledge(home, notes, index, self._schedules, self._models)
        self._gate = self._new_gate(loaded.settings)
        store, models, knowledge, streams = self.store, self._models, self._knowledge, Streams(self.store)
        settings, gate = lambda: self._settings, lambda: self._gate
        self.turns = turns = Turns(store, streams, models, knowledge, gate, settings, self._allow_reading)
        self._undoing = Undoing(store, lambda: self._gate.checkpoints, self._locks, knowledge.notes, self._schedules)
        self.status = Status(store, models, knowledge, lambda: self._gate.sandbox)
        self.status.config_notices = loaded.warnings
        sessions = Sessions(store, streams, turns, models, knowledge, gate, settings)
        commands = Commands(
            store, sessions, turns, self._undoing, self.status, self._schedules, models, knowledge, settings
        )
        self._courier = Courier(home, store, streams, settings)
        self._pulls, pages = Pulls(models.engines), Pages(lambda: self._settings.locale)
        voice, self._configuring = (
            Voice(sessions, self._pulls, settings),
            Configuring(home, models, settings, gate, self.reload),
        )
        self._telegram_parts = (home, store, streams, sessions, turns, commands, self._schedules, voice)
        self._connections = Connections(self.status.connections)
        self._trials = Trials(store, sessions, models, self._schedules)
        self.routers = [
            conversation_routes.router(store, sessions, turns, self._undoing, commands, pages),
            stream_route.router(store, streams, sessions, turns, self.tokens, pages),
            file_routes.router(store, sessions, index, voice),
            openai_routes.router(models, AgentChat(store, streams, sessions, turns), meaning, settings),
            admin_routes.router(self.tokens, self.status, turns, self.certificate, loaded.settings.daemon),
            setup_routes.router(self._configuring, knowledge, sessions, self.status, self._pulls),
            page_routes.router(
                pages,
                store,
                knowledge,
                self.status,
                sessions,
                self.tokens,
                self._pulls,
                self._schedules,
                self._configuring,
                self._trials,
            ),
            trial_routes.router(self._trials),
            assistant_routes.router(store, self._schedules, knowledge.notes, turns, models),
        ]
        self.app = create_app(self.routers, self.tokens, pages, lambda: self._settings.daemon)

    async def serve(self, listener: socket.socket, url: str, on_listening: Callable[[], None]) -> None:
        """Run until `stopping` is set."""
        config = uvicorn.Config(
            self.app,
            log_config=None,
            access_log=False,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            ws_max_size=MAX_BODY,
            ws_per_message_deflate=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
            ws_ping_interval=PATIENCE_SECONDS / 2,
            ws_ping_timeout=PATIENCE_SECONDS / 2,
        )
        config.load()
        await recover(self._home, self.store, self._gate.checkpoints, self._undoing)
        await self._gate.sandbox.select_backend()
        server = _Server(config)
        serving = asyncio.create_task(server.serve([]))
        accepting = asyncio.create_task(Doorway(server, lambda: self.certificate.context).run(listener))
        self._url = url
        self._write_address()
        on_listening()
        self._warming = asyncio.create_task(self._warm())
        alarms = Alarms(self.store, self._schedules, self.turns, self._models, lambda: self._settings)
        jobs = (self._watch_config, self._maintain, alarms.run, self._courier.run, self._recollect)
        chores = [asyncio.create_task(job()) for job in jobs]
        chores += [accepting, asyncio.create_task(self._knowledge.index.run())]
        await self._connect(self._started_with)
        self.turns.resume_all()
        try:
            await self.stopping.wait()
        finally:
            server.should_exit = True
            for task in [*chores, self._warming]:
                task.cancel()
            disconnecting = asyncio.create_task(self._connections.keep({}))
            await self._trials.cancel()
            await asyncio.gather(self.turns.close(), self._pulls.close())
            await asyncio.gather(serving, self._models.close(), asyncio.wait([disconnecting, *chores], timeout=3))
            self._home.address.unlink(missing_ok=True)
            self.store.close()
            self.tokens.close()

    def stop_on_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.stopping.set)

    async def reload(self) -> None:
        async with self._reloading:
            self._config_stamp = self._stamp()
            try:
                loaded = loading.load(self._home)
            except Problem as problem:
                self.status.config_notices = [f"{problem} The running settings stay as they were."]
                log.error("%s", self.status.config_notices[0])
                return
            old, new = (_flat(settings) for settings in (self._started_with, loaded.settings))
            stale = [key for key in new if new[key] != old[key] and key.startswith(NEEDS_RESTART)]
            self.status.config_notices = loaded.warnings + [f"{key} applies after a restart." for key in stale]
            settings = loaded.settings.model_copy(update={"engine": self._started_with.engine})
            gate = self._new_gate(settings)
            await gate.sandbox.select_backend()
            self._models.configure(settings)
            self._settings, self._gate = settings, gate
            await self._connect(settings)
            if self._warming:
                self._warming.cancel()
            self._warming = asyncio.create_task(self._warm())

    def _new_gate(self, settings: Settings) -> Gate:
        logging.getLogger("daat_locus").setLevel(LOG_LEVELS[settings.verbosity])
        logins = [provider.auth_file for provider in settings.providers.values() if isinstance(provider, CodexProvider)]
        policy = Policy.for_home(
            self._home,
            *logins,
            *filter(None, [settings.daemon.tls_key or settings.daemon.tls_certificate, settings.planner.debug_log]),
            readable=settings.sandbox.readable,
        )
        sandbox = Sandbox(settings.sandbox, policy, settings.executor.command_timeout_secs)
        checkpoints = Checkpoints(self._home.checkpoints, settings.checkpoints, policy.hidden)
        services = [settings, self._home, self._knowledge.notes, self._knowledge.skills, self._schedules]
        return Gate(ChainMap(built_in_tools(), self._mcp_tools), sandbox, checkpoints, self._locks, services)

    async def _connect(self, settings: Settings) -> None:
        """Their libraries are slow to import and large, so they load on a thread, and only if they are used."""

        async def mcp(name: str, server: McpServer, report: Report) -> None:
            report(STARTING)
            module = await asyncio.to_thread(importlib.import_module, "daat_locus.tools.mcp_client")
            await module.McpConnection(name, server, self._home, self._mcp_tools, report).run()

        async def telegram(bot: TelegramSettings, report: Report) -> None:
            report(STARTING)
            module = await asyncio.to_thread(importlib.import_module, "daat_locus.telegram.transport")
            await module.Transport(*self._telegram_parts, report).run(bot)

        wanted: dict[str, tuple[object, Runner]] = {
            f"MCP {name}": (server, partial(mcp, name, server)) for name, server in settings.mcp.items()
        }
        if settings.telegram.is_on:
            wanted["Telegram"] = (settings.telegram, partial(telegram, settings.telegram))
        await self._connections.keep(wanted)

    async def _warm(self) -> None:
        with suppress(Exception):  # each model logs its own failure, and status shows it
            await warm_up(self._models, self._gate.tools, self._home.read_persona())
            log.info("Ready. Commands run under: %s.", self._gate.sandbox.backend or "no sandbox backend")
        self.status.warm = True
        if self._models.engines.loaded:  # with remote models alone, it is pulled when there is something to index
            await self._knowledge.index.meaning.pull()

    async def _recollect(self) -> None:
        while not self.status.warm:
            await asyncio.sleep(CONFIG_CHECK_SECONDS)
        await self._knowledge.recollection.run()

    def _is_busy(self) -> bool:
        is_generating = any(engine.open_requests for engine in self._models.engines.loaded.values())
        return not self.status.warm or is_generating or any(turn[2] == "running" for turn in self.store.open_turns())

    def _stamp(self) -> list[int]:
        return [path.stat().st_mtime_ns for path in (self._home.config, self._home.env) if path.exists()]

    async def _watch_config(self) -> None:
        while True:
            await asyncio.sleep(CONFIG_CHECK_SECONDS)
            if self._stamp() != self._config_stamp:
                await self.reload()
            for key in self._models.mended():
                with suppress(Exception):  # its state says what is still wrong
                    await self._models.get(key)
                    await self.reload()

    async def _maintain(self) -> None:
        while True:
            await asyncio.to_thread(self._gate.checkpoints.maintain)
            await asyncio.sleep(MAINTENANCE_SECONDS)
            try:
                served = self.certificate.pem
                await asyncio.to_thread(self.certificate.refresh)
                if self.certificate.pem != served:
                    self._write_address()
                    log.info("The certificate is new. Its fingerprint is %s.", fingerprints(self.certificate.pem)[0])
            except (Problem, OSError) as problem:
                log.error("%s The old certificate is still served.", problem)

    def _write_address(self) -> None:
        address = {"pid": os.getpid(), "url": self._url, "secret": self.tokens.local_secret}
        write_atomically(
            self._home.address, json.dumps(address | {"pin": fingerprints(self.certificate.pem)[1]}).encode()
        )

    async def _allow_reading(self, folders: list[str]) -> None:
        allowed = [*map(str, self._settings.sandbox.readable), *folders]
        editing.update(self._home, {("sandbox", "readable"): list(dict.fromkeys(allowed))})
        await self.reload()


def _flat(settings: Settings) -> dict[str, object]:
    tables = settings.model_dump(include={"daemon", "engine", "index"})
    return {f"{table}.{key}": value for table, values in tables.items() for key, value in values.items()}
