"""Converts a Whisper checkpoint to the file format of whisper.cpp, which is older than GGUF."""

import json
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

MAGIC, HALF_PRECISION = 0x67676D6C, 1
SAMPLE_RATE, FREQUENCIES = 16_000, 201
SHAPE = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
).split()
RENAMED = {
    r"^model\.": "",
    r"embed_positions\.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"decoder\.layer_norm": "decoder.ln",
    "layers": "blocks",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def write(source: Path, target: Path, config: dict[str, Any]) -> None:
    with target.open("wb") as file, safe_open(source / "model.safetensors", framework="numpy") as tensors:

        def numbers(*values: int) -> None:
            file.write(struct.pack(f"<{len(values)}i", *values))

        numbers(MAGIC, *(config[name] for name in SHAPE), HALF_PRECISION, config["num_mel_bins"], FREQUENCIES)
        file.write(_mel_filters(config["num_mel_bins"]).tobytes())
        tokens = _tokens(json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"])
        numbers(len(tokens))
        for token in tokens:
            numbers(len(token))
            file.write(token)
        for name in [name for name in tensors.keys() if name.startswith("model.")]:  # noqa: SIM118  (not iterable)
            tensor = tensors.get_tensor(name)
            is_half = tensor.ndim > 1 and "positions" not in name
            tensor = tensor.reshape(-1, 1) if re.search(r"conv\d\.bias", name) else tensor
            for old, new in RENAMED.items():
                name = re.sub(old, new, name)
            numbers(tensor.ndim, len(name), is_half, *reversed(tensor.shape))
            file.write(name.encode() + tensor.astype("<f2" if is_half else "<f4").tobytes())


def _tokens(vocabulary: dict[str, int]) -> list[bytes]:
    """The tokenizer spells each unprintable byte as a character from 256 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    by_character = {chr(byte): byte for byte in printable} | {chr(256 + n): byte for n, byte in enumerate(others)}
    return [bytes(map(by_character.__getitem__, token)) for token in sorted(vocabulary, key=vocabulary.__getitem__)]


def _mel_filters(count: int) -> Any:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz and logarithmic above."""
    knee, step = 15, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(SAMPLE_RATE / 2 / 1000) / step, count + 2)
    edges = np.where(mels < knee, mels * 1000 / knee, 1000 * np.exp(step * (mels - knee)))
    frequencies = np.linspace(0, SAMPLE_RATE / 2, FREQUENCIES)
    corners = (edges[n : n + 3] for n in range(count))
    return np.array([np.interp(frequencies, each, [0, 2 / (each[2] - each[0]), 0]) for each in corners], "<f4")
