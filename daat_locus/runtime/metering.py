"""Wraps a model to add up what a turn spends and to report its progress."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

from daat_locus.core.events import Live
from daat_locus.core.model import Chunk, Finished, Model, Reading, Request, Text, Usage


class Meter:
    def __init__(self, publish: Callable[[Live], None]) -> None:
        self.publish = publish
        self.usage = Usage()
        self.requests: list[Request] = []

    def take(self) -> Usage | None:
        usage, self.usage = self.usage, Usage()
        return usage if usage.model_calls else None


class MeteredModel:
    def __init__(self, model: Model, meter: Meter, has_begun: bool) -> None:
        self._model, self._meter, self._has_begun = model, meter, has_begun
        self.profile = model.profile

    def count_tokens(self, text: str) -> int:
        return self._model.count_tokens(text)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        request = replace(request, follows_up=self._has_begun or bool(self._meter.requests))
        self._meter.requests.append(request)
        async with aclosing(self._model.stream(request)) as chunks:
            async for chunk in chunks:
                match chunk:
                    case Finished():
                        self._meter.usage += chunk.usage
                    case Reading(done, total):
                        self._meter.publish(Live(type="progress", text="Reading", data={"done": done, "total": total}))
                    case Text(text, reasoning=True):
                        self._meter.publish(Live(type="reasoning_delta", text=text))
                yield chunk
