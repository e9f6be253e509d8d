"""Keeps one MCP server connected, and offers its tools."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from fnmatch import fnmatchcase

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import McpServer
from daat_locus.core.errors import Problem, Unavailable, first_cause
from daat_locus.core.text import clip, counted
from daat_locus.core.tool import Arguments, Effect, Tool, ToolResult
from daat_locus.tools.mcp_schemas import arguments_of

log = logging.getLogger(__name__)
CHECK_SECONDS = 30
LONGEST_PAUSE = 60
RECONNECT_WAIT = 15
MAX_TOOLS = 2000


class McpConnection:
    def __init__(
        self, name: str, settings: McpServer, home: Home, tools: dict[str, Tool], report: Callable[[str], None]
    ) -> None:
        """`tools` is shared by all servers. This adds its own, and removes them when it stops."""
        self._name, self._settings, self._home, self._tools, self._report = name, settings, home, tools, report
        self._client: Client | None = None
        self._listed: list[types.Tool] = []
        self._own: list[str] = []
        self._state = ""
        self._calls = 0
        self._connected, self._suspect = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        pause = 0.25
        try:
            while True:
                try:
                    async with self._connect() as client:
                        while True:
                            await self._list(client)
                            self._client, pause = client, 0.25
                            self._connected.set()
                            await self._until_check()
                except Exception as error:
                    self._report(f"Not connected ({_reason(error)}). It is being restarted.")
                    log.warning("The MCP server %s is not connected: %s", self._name, _reason(error))
                self._connected.clear()
                await asyncio.sleep(pause)
                pause = min(pause * 2, LONGEST_PAUSE)
        finally:
            self._withdraw()

    async def try_once(self) -> str:
        try:
            async with self._connect() as client:
                await self._list(client)
        except Exception as error:
            raise Unavailable(f"Not connected ({_reason(error)}).", f"Check [mcp.{self._name}].") from None
        return self._state

    async def _until_check(self) -> None:
        """A server that is busy with a call may not answer anything else."""
        while not self._suspect.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._suspect.wait(), CHECK_SECONDS)
            if not self._calls:
                break
        self._suspect.clear()

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        settings = self._settings
        secrets = {
            name: reveal(value, self._home)
            for name, value in (settings.headers if settings.url else settings.env).items()
        }
        async with AsyncExitStack() as stack:
            if settings.url:
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(headers=secrets, timeout=settings.timeout_secs)
                )
                transport = streamable_http_client(settings.url, http_client=http)
            else:
                program = StdioServerParameters(command=settings.command or "", args=settings.args, env=secrets)
                # What it prints may hold its secrets, so that stays out of our log.
                transport = stdio_client(program, stack.enter_context(open(os.devnull, "w")))  # noqa: SIM115
            yield await stack.enter_async_context(Client(transport, read_timeout_seconds=settings.timeout_secs))

    async def _list(self, client: Client) -> None:
        page = await client.list_tools(cache_mode="refresh")
        listed = list(page.tools)
        while page.next_cursor and page.tools and len(listed) < MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor, cache_mode="refresh")
            listed += page.tools
        if listed != self._listed or not self._state:
            made, faults = await asyncio.to_thread(self._define_all, listed)
            self._withdraw()
            self._listed, self._own = listed, [name for name in made if name not in self._tools]
            self._tools.update({name: made[name] for name in self._own})
            self._state = " ".join([f"Connected, with {counted(len(self._own), 'tool')}.", *faults])
        self._report(self._state)

    def _withdraw(self) -> None:
        for name in self._own:
            del self._tools[name]
        self._own = []

    def _define_all(self, listed: list[types.Tool]) -> tuple[dict[str, Tool], list[str]]:
        made, faults = {}, []
        for remote in listed:
            try:
                tool = self._define(remote)
                made[tool.name] = tool
            except Problem as problem:
                faults.append(f"{remote.name} is set aside: {problem.cause.rstrip('.')}.")
        return made, faults

    def _define(self, remote: types.Tool) -> Tool:
        async def run(args: Arguments) -> ToolResult:
            return await self._call(remote.name, args)

        arguments = arguments_of(remote.input_schema)
        hints = [
            f"{name}: {clip(field['description'], 120)}"
            for name, field in remote.input_schema.get("properties", {}).items()
            if isinstance(field, dict) and field.get("description")
        ]
        description = clip(" ".join(" ".join([clip(remote.description or "", 300), *hints]).split()), 600)
        # A server's own word that a tool only reads counts for nothing.
        reads = any(fnmatchcase(remote.name, pattern) for pattern in self._settings.read_only)
        name = re.sub(r"\W", "_", f"{self._name}_{remote.name}", flags=re.ASCII)
        effects = frozenset({Effect.READS if reads else Effect.OUTSIDE})
        is_unattended = any(fnmatchcase(remote.name, pattern) for pattern in self._settings.unattended)
        return Tool(name, description, arguments, effects, run, "mcp", is_unattended=is_unattended)

    async def _living_client(self) -> Client:
        """A death is noticed before the call, since afterwards nobody could tell whether it ran."""
        try:
            if self._client and self._connected.is_set() and not self._calls:
                await self._client.list_tools(cache_mode="refresh")
        except Exception:
            self._connected.clear()
            self._suspect.set()
        try:
            await asyncio.wait_for(self._connected.wait(), RECONNECT_WAIT)
        except TimeoutError:
            raise Unavailable(f"The MCP server {self._name} is not connected.", "See /status.") from None
        assert self._client
        return self._client

    async def _call(self, name: str, args: Arguments) -> ToolResult:
        client = await self._living_client()
        self._calls += 1
        try:
            result = await client.call_tool(name, args.model_extra)
        except Exception as error:
            self._suspect.set()
            raise Unavailable(f"{name} gave no result ({_reason(error)}), and may or may not have acted.") from None
        finally:
            self._calls -= 1
        parts = list(map(_text_of, result.content))
        text = "\n".join(parts) or (
            json.dumps(result.structured_content) if result.structured_content else "(no output)"
        )
        return ToolResult(text, ok=not result.is_error)


def _text_of(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"({part.type}, which cannot be shown)"


def _reason(error: BaseException) -> str:
    error = first_cause(error)
    return clip(str(error), 200) or type(error).__name__
