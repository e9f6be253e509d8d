"""A thin, typed wrapper around one llama.cpp model and its context."""

import ctypes
import functools
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from daat_locus.config.settings import EngineSettings
from daat_locus.core.errors import Unavailable
from daat_locus.engine.hardware import usable_cores

SEQUENCES = 32
RECURRENT_SEQUENCES = 18  # each holds a whole state, used or not
MAX_OUTPUTS = 64
KV_TYPES = {"f16": (1, 2.0), "q8_0": (8, 1.0625), "q4_0": (2, 0.5625)}  # ggml type, bytes per value
K_QUANTS = [str(number) for number in range(10, 19)]  # the file types from Q2_K to Q6_K
GGML_ERROR = 4
_recent_errors: deque[str] = deque(maxlen=3)
_callbacks: list[Any] = []


@functools.cache
def library() -> Any:
    import llama_cpp

    def keep_errors(level: int, text: bytes, _: object) -> None:
        if level == GGML_ERROR:
            _recent_errors.append(text.decode(errors="replace").strip())

    _callbacks.append(llama_cpp.llama_log_callback(keep_errors))
    llama_cpp.llama_log_set(_callbacks[0], ctypes.c_void_p())
    llama_cpp.llama_backend_init()
    return llama_cpp


def gains_by_repacking(path: Path) -> bool:
    """With AVX2 alone, llama.cpp's tiled kernel reads K-quants faster, and it takes no repacked weights."""
    features = library().llama_print_system_info()
    if b"AVX2 = 1" not in features or b"AVX512" in features:
        return True
    with closing(Weights(path, vocabulary_only=True)) as weights:
        return weights.metadata("general.file_type") not in K_QUANTS


@dataclass(frozen=True)
class Span:
    """Tokens to decode in one sequence, of which the last `outputs` give logits."""

    sequence: int
    position: int
    tokens: Sequence[int]
    outputs: int


class Weights:
    """A GGUF's tensors, metadata and vocabulary. Its tokenizer may be called from any thread."""

    def __init__(self, path: Path, gpu_layers: int = 0, vocabulary_only: bool = False, repack: bool = True) -> None:
        self.llama = library()
        parameters = self.llama.llama_model_default_params()
        parameters.n_gpu_layers = gpu_layers
        parameters.vocab_only = vocabulary_only
        parameters.use_extra_bufts = repack
        # A mapped file would stay resident beside the copy that the CPU kernels repack.
        parameters.load_mode = self.llama.LLAMA_LOAD_MODE_NONE
        _recent_errors.clear()
        self.model = self.llama.llama_model_load_from_file(bytes(path), parameters)
        if not self.model:
            reason = _recent_errors[0] if _recent_errors else "no reason given"
            raise Unavailable(f"{path} is not a usable GGUF ({reason}).", "Remove it and pull it again.")
        self.vocabulary = self.llama.llama_model_get_vocab(self.model)
        self.vocabulary_size: int = self.llama.llama_vocab_n_tokens(self.vocabulary)

    def metadata(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(1 << 17)
        self.llama.llama_model_meta_val_str(self.model, key.encode(), buffer, len(buffer))
        return buffer.value.decode()

    def shape(self, key: str) -> int:
        value = self.metadata(f"{self.metadata('general.architecture')}.{key}")
        return int(value) if value.isdigit() else 0

    def kv_bytes_per_token(self, kv_type: str) -> float:
        heads = self.shape("attention.head_count") or 1
        head_size = self.shape("attention.key_length") or self.shape("embedding_length") // heads
        kv_heads = self.shape("attention.head_count_kv") or heads
        return 2 * self.shape("block_count") * kv_heads * head_size * KV_TYPES[kv_type][1]

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        buffer = (ctypes.c_int32 * (len(data) + 8))()
        count = self.llama.llama_tokenize(self.vocabulary, data, len(data), buffer, len(buffer), False, special)
        return list(buffer[:count])

    def piece(self, token: int, special: bool = False) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        size = self.llama.llama_token_to_piece(self.vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[:size]

    def close(self) -> None:
        self.llama.llama_model_free(self.model)


class Context:
    """The KV cache, shared by all sequences so that a common prefix is stored once. For one thread only."""

    def __init__(self, weights: Weights, cells: int, settings: EngineSettings) -> None:
        llama = self.llama = weights.llama
        recurrent = llama.llama_model_is_recurrent(weights.model) or llama.llama_model_is_hybrid(weights.model)
        self.can_rewind: bool = not recurrent and not llama.llama_model_n_swa(weights.model)
        self.tiles = self.can_rewind and settings.flash_attention and settings.kv_type == "f16"
        """Whether a large batch gets the tiled attention kernel."""
        self.sequences = RECURRENT_SEQUENCES if recurrent else SEQUENCES
        self.batch_size = min(settings.batch_size, cells)
        parameters = llama.llama_context_default_params()
        parameters.n_ctx = cells
        parameters.n_batch = parameters.n_ubatch = self.batch_size
        parameters.n_seq_max = self.sequences
        parameters.n_outputs_max = MAX_OUTPUTS
        parameters.kv_unified = True
        parameters.n_threads = parameters.n_threads_batch = settings.threads or usable_cores()
        parameters.flash_attn_type = int(settings.flash_attention)
        parameters.type_k = parameters.type_v = KV_TYPES[settings.kv_type][0]
        parameters.rope_freq_base = settings.rope_freq_base
        parameters.rope_freq_scale = settings.rope_freq_scale
        _recent_errors.clear()
        self._context = llama.llama_init_from_model(weights.model, parameters)
        if not self._context:
            raise Unavailable(
                f"llama.cpp could not make a context ({'; '.join(_recent_errors)}).",
                "Lower engine.context_cap, or check the other [engine] settings.",
            )
        self.threads: int = llama.llama_n_threads(self._context)
        self._memory = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(self.batch_size, 0, 1)
        self._vocabulary_size = weights.vocabulary_size
        self.seconds = 0.0
        """Time spent decoding and moving KV state."""

    def decode(self, spans: Sequence[Span]) -> bool:
        """Return False, with nothing changed, when the KV cache has no room."""
        batch, row = self._batch, 0
        for span in spans:
            first_output = len(span.tokens) - span.outputs
            for offset, token in enumerate(span.tokens):
                batch.token[row], batch.pos[row] = token, span.position + offset
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, span.sequence
                batch.logits[row] = offset >= first_output
                row += 1
        batch.n_tokens = row
        status = self._timed(self.llama.llama_decode, batch)
        self._timed(self.llama.llama_synchronize)
        if status not in (0, 1):
            raise Unavailable(f"llama.cpp failed to decode ({'; '.join(_recent_errors)}).", "Restart the daemon.")
        return bool(status == 0)

    def logits(self, row: int) -> NDArray[np.float32]:
        pointer = self.llama.llama_get_logits_ith(self._context, row)
        return np.ctypeslib.as_array(pointer, (self._vocabulary_size,))

    def share(self, source: int, target: int, start: int = -1, end: int = -1) -> None:
        self.llama.llama_memory_seq_cp(self._memory, source, target, start, end)

    def cut(self, sequence: int, keep: int = -1) -> None:
        self.llama.llama_memory_seq_rm(self._memory, sequence, keep, -1)

    def save(self, sequence: int) -> NDArray[np.uint8]:
        state = np.empty(self.llama.llama_state_seq_get_size(self._context, sequence), np.uint8)
        self._timed(self.llama.llama_state_seq_get_data, _pointer(state), state.size, sequence)
        return state

    def restore(self, sequence: int, state: NDArray[np.uint8]) -> bool:
        return bool(self._timed(self.llama.llama_state_seq_set_data, _pointer(state), state.size, sequence))

    def close(self) -> None:
        self.llama.llama_batch_free(self._batch)
        self.llama.llama_free(self._context)

    def _timed(self, function: Any, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(self._context, *arguments)
        self.seconds += time.perf_counter() - started
        return result


def _pointer(state: NDArray[np.uint8]) -> Any:
    return state.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))


def state_bytes(weights: Weights, cells: int, settings: EngineSettings) -> int:
    """What a context of that size takes. Where layers differ the metadata does not tell, so a small one is tried."""
    llama = weights.llama
    if weights.shape("attention.head_count_kv") and not llama.llama_model_is_hybrid(weights.model):
        return int(cells * weights.kv_bytes_per_token(settings.kv_type))
    with closing(Context(weights, 256, settings)) as context:
        sizes = []
        for position in range(2):
            context.decode([Span(0, position, [0], 1)])
            sizes.append(context.save(0).size)
        return cells * (sizes[1] - sizes[0]) + context.sequences * sizes[0]
