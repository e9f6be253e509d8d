"""Starts, restarts and stops the connections that the settings name: Telegram and MCP servers."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

Report = Callable[[str], None]
Runner = Callable[[Report], Coroutine[Any, Any, None]]


class Connections:
    def __init__(self, states: dict[str, str]) -> None:
        self._states = states
        self._running: dict[str, tuple[object, asyncio.Task[None]]] = {}

    async def keep(self, wanted: Mapping[str, tuple[object, Runner]]) -> None:
        """One whose settings are the same is left alone."""
        stale = [name for name, (old, _) in self._running.items() if name not in wanted or wanted[name][0] != old]
        tasks = [self._running.pop(name)[1] for name in stale]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for name in stale:
            self._states.pop(name, None)
        for name, (settings, run) in wanted.items():
            if name not in self._running:
                self._running[name] = (settings, asyncio.create_task(run(partial(self._states.__setitem__, name))))
