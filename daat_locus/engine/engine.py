"""A loaded model, and the one thread that drives it."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import llguidance

from daat_locus.config.settings import EngineSettings
from daat_locus.core.errors import ContextOverflow, Unavailable
from daat_locus.core.model import Chunk, Finished, Request
from daat_locus.engine.call_grammar import CallGrammar
from daat_locus.engine.call_stream import CallStream
from daat_locus.engine.chat_format import ChatFormat
from daat_locus.engine.drafts import HitRates
from daat_locus.engine.generation import Generation, Job
from daat_locus.engine.native import Context, Weights, gains_by_repacking, state_bytes
from daat_locus.engine.prompt_cache import PromptCache
from daat_locus.engine.sampling import Grammar, schema_grammar
from daat_locus.engine.scheduler import Scheduler
from daat_locus.engine.slots import Slots, common_length

log = logging.getLogger(__name__)
MB = 1 << 20
PERSIST_SECONDS = 2.0
STATE_SETTINGS = {"kv_type", "flash_attention", "rope_freq_base", "rope_freq_scale"}


class Engine:
    def __init__(
        self, path: Path, settings: EngineSettings, cache_folder: Path, window: int | None = None, budget: int = 1 << 60
    ) -> None:
        """Load a model within `budget` bytes. This blocks for seconds."""
        from llguidance.llamacpp import lltokenizer_from_vocab

        self._settings = settings
        file = path.stat()
        _check_fits(path, file.st_size, budget)
        self.weights = Weights(path, settings.gpu_layers, repack=gains_by_repacking(path))
        try:
            trained = self.weights.shape("context_length") or settings.default_context_size
            self.window = window or min(trained, settings.context_cap)
            cells = self.window * (100 + settings.context_margin_percent) // 100
            self.bytes = file.st_size + state_bytes(self.weights, cells, settings)
            _check_fits(path, self.bytes, budget)
            self.format = ChatFormat(self.weights, settings.template)
            self._text_grammar = (
                llguidance.grammar_from("gbnf", settings.grammar.read_text()) if settings.grammar else None
            )
            self.context = Context(self.weights, cells, settings)
        except BaseException:
            self.weights.close()
            raise
        self.parameters: int = self.weights.llama.llama_model_n_params(self.weights.model)
        self._tokenizer = lltokenizer_from_vocab(self.weights.vocabulary, eos_token=sorted(self.format.end_tokens))
        named = {text: token for text, token in self.format.specials.items() if self._tokenizer.is_special_token(token)}
        self._call_grammar = CallGrammar(self.format.calls, named)
        self._hit_rates = {has_grammar: HitRates() for has_grammar in (False, True)}
        # Cached state may use what the model leaves, up to its own cap.
        ram = min(settings.ram_cache_mb * MB, (budget - self.bytes) // 2)
        self.cache = PromptCache(cache_folder, ram, settings.disk_cache_mb * MB)
        identity = (path, file.st_size, file.st_mtime_ns, self.weights.llama.__version__)
        self._slots = Slots(self.context, self.cache, f"{identity} {settings.model_dump_json(include=STATE_SETTINGS)}")
        self._scheduler = Scheduler(self.context, self._slots, settings.max_streams)
        self._inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._closed = False
        self.open_requests = 0
        self._thread = threading.Thread(target=self._serve, name="engine", daemon=True)
        self._thread.start()

    async def stream(self, request: Request, thinking_tokens: int = 0) -> AsyncGenerator[Chunk]:
        if self._closed:
            raise Unavailable("The model was unloaded.", "Send the request again.")
        loop = asyncio.get_running_loop()
        chunks: asyncio.Queue[Chunk | Exception] = asyncio.Queue()

        def emit(chunk: Chunk | Exception) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(chunks.put_nowait, chunk)

        generation = await asyncio.to_thread(self._prepare, request, thinking_tokens, emit)
        calls = CallStream(self.format.calls, request.functions) if request.may_call else None
        self._inbox.put(lambda: self._scheduler.add(generation))
        self.open_requests += 1
        try:
            while True:
                chunk = await chunks.get()
                if isinstance(chunk, Exception):
                    raise chunk
                for part in calls.feed(chunk) if calls else [chunk]:
                    yield part
                if isinstance(chunk, Finished):
                    return
        finally:
            generation.cancelled = True
            self.open_requests -= 1

    def count_tokens(self, text: str) -> int:
        if self._closed:
            raise Unavailable("The model was unloaded.", "Send the request again.")
        return len(self.weights.tokenize(text))

    async def forget(self, owner: str) -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def forget() -> None:
            try:
                self._scheduler.drop_cancelled()
                self._slots.forget(owner)
            finally:
                loop.call_soon_threadsafe(done.set)

        self._inbox.put(forget)
        await done.wait()

    def close(self) -> None:
        self._closed = True
        self._inbox.put(None)
        self._thread.join()

    def _prepare(self, request: Request, thinking_tokens: int, emit: Callable[[Chunk | Exception], None]) -> Generation:
        generates = request.max_tokens != 0
        thinks = generates and thinking_tokens > 0 and self.format.end_of_thought is not None
        prompt = self.format.tokens(request, thinks) if generates else self.format.lasting_tokens(request)
        room = self.window - len(prompt)
        if room < 8:
            raise ContextOverflow(
                f"The prompt has {len(prompt)} tokens, and the model's window holds {self.window}.",
                "Shorten it, or raise the model's context_window_tokens.",
            )
        thinking_tokens = min(thinking_tokens, room // 2) if thinks else 0
        max_tokens = min(room - thinking_tokens - 4, room if request.max_tokens is None else request.max_tokens)
        source = request.grammar or self._text_grammar if request.schema is None else schema_grammar(request.schema)
        source = self._call_grammar.lark(request) if request.may_call else source
        grammar = Grammar(self._tokenizer, source) if source and generates else None
        marks = () if self.context.can_rewind or not generates else self._marks(request, prompt, thinks)
        job = Job(request, prompt, max_tokens, thinking_tokens, request.temperature or 0, grammar, emit, marks)
        drafts = self._settings.speculation and self.context.can_rewind
        return Generation(job, self.weights, self.format, self._hit_rates[bool(grammar)] if drafts else None)

    def _marks(self, request: Request, prompt: list[int], thinks: bool) -> tuple[int, ...]:
        """Where another last message would start, and where the next turn will leave this prompt."""
        starts = [replace(request, messages=request.messages[:-1]), request][len(request.messages) == 1 :]
        lengths = (common_length(prompt, self.format.lasting_tokens(each, thinks)) for each in starts)
        return tuple(length for length in lengths if 0 < length < len(prompt))

    def _serve(self) -> None:
        while True:
            try:
                if self._inbox.empty() and self._scheduler.generations:
                    self._scheduler.step()
                elif order := self._inbox.get():
                    order()
                else:
                    break
            except Exception as error:
                log.exception("The engine failed")
                self._fail_all(error)
        self._slots.persist(time.monotonic() + PERSIST_SECONDS)
        self._fail_all(Unavailable("The model was unloaded.", "Send the request again."))
        self.context.close()
        self.weights.close()

    def _fail_all(self, error: Exception) -> None:
        for generation in self._scheduler.generations:
            self._scheduler.fail(generation, error)


def _check_fits(path: Path, needed: int, budget: int) -> None:
    if needed > budget:
        raise Unavailable(
            f"{path.name} needs at least {needed // MB:,} MB of memory, and {max(budget, 0) // MB:,} MB are available.",
            "Use a smaller model, lower engine.context_cap, or raise engine.memory_budget_mb.",
        )
