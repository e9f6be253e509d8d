"""A GGUF in this process, as a Model."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from daat_locus.config.settings import EngineSettings, ModelSettings
from daat_locus.core.errors import Unavailable
from daat_locus.core.model import Chunk, Finished, Request, with_instruction
from daat_locus.engine.engine import Engine
from daat_locus.providers.profiles import profile_of

THINKING_TOKENS = {None: 0, "none": 0, "minimal": 64, "low": 256, "medium": 1024, "high": 4096, "max": 1 << 20}
SMALL_PARAMETERS = 10_000_000_000
# Offered tools, a small model calls one even for a greeting.
RESTRAINT = (
    "Use a tool only if the user's last message asks for what that tool does."
    " If the answer is already known, or no tool is meant for it, answer in words yourself."
)


class LocalModel:
    def __init__(self, key: str, settings: ModelSettings, engine: Engine, engine_settings: EngineSettings) -> None:
        self._settings, self._engine, self._engine_settings = settings, engine, engine_settings
        window = min(settings.context_window_tokens or engine.window, engine.window)
        self.profile = profile_of(key, settings, window, engine.parameters < SMALL_PARAMETERS, local=True)

    def count_tokens(self, text: str) -> int:
        return self._engine.count_tokens(text)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        temperatures = (self._engine_settings.temperature, request.temperature, self._settings.temperature, 0)
        cap = self._settings.max_completion_tokens
        request = replace(
            request,
            temperature=next(value for value in temperatures if value is not None),
            max_tokens=cap if request.max_tokens is None else min(request.max_tokens, cap),
        )
        if not request.may_call:  # with the tools in view, it would write a call as prose
            request = replace(request, functions=())
        elif self._engine.parameters < SMALL_PARAMETERS:
            request = replace(request, messages=with_instruction(request.messages, RESTRAINT))
        thinking = THINKING_TOKENS[self._settings.thinking_budget] if request.may_think else 0
        started, limit = time.perf_counter(), self._engine_settings.timeout_secs
        deadline = asyncio.get_running_loop().time() + limit if limit and request.max_tokens else None
        async with aclosing(self._engine.stream(request, thinking)) as chunks:
            while True:
                try:
                    async with asyncio.timeout_at(deadline):
                        chunk = await anext(chunks)
                except TimeoutError:
                    raise Unavailable(f"The model took over {limit:g} seconds.", "Raise engine.timeout_secs.") from None
                if isinstance(chunk, Finished):
                    chunk.usage.model_seconds = time.perf_counter() - started
                    yield chunk
                    return
                yield chunk
