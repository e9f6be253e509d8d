"""The embedding model, which is pulled in the background and loaded when it is first needed."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Problem
from daat_locus.core.threads import in_abandonable_thread
from daat_locus.engine.model_files import ModelFiles

if TYPE_CHECKING:
    from daat_locus.engine.embedder import Embedder

log = logging.getLogger(__name__)


class Meaning:
    def __init__(self, files: ModelFiles, settings: Settings) -> None:
        self.spec = "" if settings.engine.passthrough else settings.index.embedding_model
        self.fault = ""
        self._files, self._threads = files, settings.engine.threads
        self._embedder: Embedder | None = None
        self._loading = asyncio.Lock()

    @property
    def is_wanted(self) -> bool:
        return bool(self.spec) and not self.fault

    @property
    def is_at_hand(self) -> bool:
        return self.is_wanted and self._files.path(self.spec).exists()

    async def pull(self) -> None:
        if self.is_wanted:
            try:
                await in_abandonable_thread(lambda: self._files.pull(self.spec, "main", lambda *_: None))
            except Problem as problem:
                self._give_up(problem)

    async def embed(self, texts: Sequence[str]) -> Any:
        """None until the model is on disk."""
        return await self._run(lambda embedder: embedder.embed(texts))

    async def embed_whole(self, texts: Sequence[str]) -> Any:
        return await self._run(lambda embedder: embedder.embed_whole(texts))

    async def _run(self, work: Callable[[Embedder], Any]) -> Any:
        try:
            async with self._loading:
                if not self._embedder and self.is_at_hand:
                    self._embedder = await asyncio.to_thread(self._load)
            return await asyncio.to_thread(work, self._embedder) if self._embedder else None
        except Problem as problem:
            return self._give_up(problem)

    def _load(self) -> Embedder:
        from daat_locus.engine.embedder import Embedder

        return Embedder(self._files.path(self.spec), self._threads)

    def _give_up(self, problem: Problem) -> None:
        self.fault, self._embedder = f"Files are found by their words alone until the next start. {problem}", None
        log.warning("%s", self.fault)
