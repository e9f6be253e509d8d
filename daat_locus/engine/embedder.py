"""Turns texts into vectors of their meaning, with an encoder GGUF on the CPU."""

import ctypes
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from daat_locus.core.errors import Unavailable
from daat_locus.engine.hardware import usable_cores
from daat_locus.engine.native import Weights

# Attention spans a whole batch, so small ones are quickest.
BATCH, SEQUENCES, LONGEST = 192, 16, 128


class Embedder:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        """This blocks for about a second."""
        self._weights = Weights(path)
        llama = self._llama = self._weights.llama
        parameters = llama.llama_context_default_params()
        parameters.n_ctx = parameters.n_batch = parameters.n_ubatch = BATCH
        parameters.n_seq_max, parameters.embeddings, parameters.kv_unified = SEQUENCES, True, True
        parameters.n_threads = parameters.n_threads_batch = threads or usable_cores()
        self._context = llama.llama_init_from_model(self._weights.model, parameters)
        if not self._context or llama.llama_pooling_type(self._context) == llama.LLAMA_POOLING_TYPE_NONE:
            raise Unavailable(f"{path} is not an embedding model.", "Correct index.embedding_model.")
        self.size: int = llama.llama_model_n_embd(self._weights.model)
        self._batch, self._lock = llama.llama_batch_init(BATCH, 0, 1), threading.Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length one for each text. Only the start of a long text counts."""
        return _unit(self._vectors([self.tokenize(text) for text in texts]))

    def embed_whole(self, texts: Sequence[str]) -> tuple[NDArray[np.float32], int]:
        """A long text is the mean of its parts. The number of tokens comes with the rows."""
        parts, owners = list[list[int]](), list[int]()
        for number, text in enumerate(texts):
            first, *body, last = self._all_tokens(text)
            for start in range(0, len(body) or 1, LONGEST - 2):
                parts.append([first, *body[start : start + LONGEST - 2], last])
                owners.append(number)
        sums = np.zeros((len(texts), self.size), np.float32)
        np.add.at(sums, owners, _unit(self._vectors(parts)) * np.array([[len(part)] for part in parts], np.float32))
        return _unit(sums), sum(map(len, parts))

    def tokenize(self, text: str) -> list[int]:
        tokens = self._all_tokens(text[: LONGEST * 10])
        return tokens if len(tokens) <= LONGEST else [*tokens[: LONGEST - 1], tokens[-1]]

    def _all_tokens(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        buffer = (ctypes.c_int32 * (len(data) * 6 + 8))()
        count = self._llama.llama_tokenize(self._weights.vocabulary, data, len(data), buffer, len(buffer), True, False)
        return list(buffer[:count])

    def _vectors(self, sequences: list[list[int]]) -> NDArray[np.float32]:
        vectors, waiting = list[NDArray[np.float32]](), list[list[int]]()
        for tokens in sequences:
            if len(waiting) == SEQUENCES or sum(map(len, waiting)) + len(tokens) > BATCH:
                vectors += self._run(waiting)
                waiting = []
            waiting.append(tokens)
        return np.array(vectors + self._run(waiting), np.float32).reshape(len(sequences), self.size)

    def _run(self, sequences: list[list[int]]) -> list[NDArray[np.float32]]:
        with self._lock:
            batch, row = self._batch, 0
            for sequence, tokens in enumerate(sequences):
                for position, token in enumerate(tokens):
                    batch.token[row], batch.pos[row], batch.logits[row] = token, position, True
                    batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
                    row += 1
            batch.n_tokens = row
            if memory := self._llama.llama_get_memory(self._context):
                self._llama.llama_memory_clear(memory, True)
            if row and self._llama.llama_decode(self._context, batch):
                raise Unavailable("The embedding model failed.", "Correct index.embedding_model.")
            pointers = (self._llama.llama_get_embeddings_seq(self._context, n) for n in range(len(sequences)))
            return [np.ctypeslib.as_array(pointer, (self.size,)).copy() for pointer in pointers]


def _unit(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))
