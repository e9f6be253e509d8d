"""Prints the words of the 16 kHz samples on standard input. It is a process, since whisper.cpp has its own ggml."""

import sys
from typing import Any

import numpy as np
from pywhispercpp.model import Model

SAMPLES_PER_POSITION, ALL_POSITIONS, SPARE_POSITIONS = 320, 1500, 256


def main(path: str, threads: str) -> None:
    samples = np.frombuffer(sys.stdin.buffer.read(), np.int16).astype(np.float32)
    samples /= 32768
    # The encoder takes as long for 3 seconds as for 30, unless it is told where the sound ends.
    positions = min(len(samples) // SAMPLES_PER_POSITION + SPARE_POSITIONS, ALL_POSITIONS)
    options: dict[str, Any] = {
        "n_threads": int(threads),
        "language": "auto",
        "audio_ctx": positions,
        "suppress_nst": True,
    }
    model = Model(path, redirect_whispercpp_logs_to=None, print_progress=False, **options)
    sys.stdout.buffer.write(" ".join(segment.text for segment in model.transcribe(samples)).encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
