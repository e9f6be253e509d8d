"""Converts a BERT sentence encoder with a Unigram vocabulary, such as the multilingual MiniLM, to a GGUF."""

import base64
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import safe_open

from daat_locus.core.errors import Invalid

UNUSED = ("embeddings.position_ids", "pooler.")


def write(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    _add_vocabulary(writer, json.loads((source / "tokenizer.json").read_bytes()), config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    with safe_open(source / "model.safetensors", framework="numpy") as tensors:
        for name in [name for name in tensors.keys() if not name.startswith(UNUSED)]:  # noqa: SIM118  (not iterable)
            tensor = tensors.get_tensor(name)
            is_exact = tensor.ndim == 1 or "position_" in name or "token_type" in name
            gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias")) or name
            writer.add_tensor(gguf_name, tensor.astype(np.float32 if is_exact else np.float16))


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], size: int) -> None:
    if tokenizer["model"].get("type") != "Unigram":
        raise Invalid("Only an encoder with a Unigram vocabulary can be converted.", "Pull a GGUF of this model.")
    vocabulary, special = (
        tokenizer["model"]["vocab"],
        {each["content"]: each["id"] for each in tokenizer["added_tokens"]},
    )
    rows = [
        (text, score, gguf.TokenType.CONTROL if text in special else gguf.TokenType.NORMAL)
        for text, score in vocabulary
    ]
    rows += [(f"[PAD{index}]", -1e4, gguf.TokenType.UNUSED) for index in range(len(rows), size)]
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    writer.add_token_list([text for text, _, _ in rows])
    writer.add_token_scores([score for _, score, _ in rows])
    writer.add_token_types([kind for _, _, kind in rows])
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_bos_token_id(special["<s>"])
    writer.add_eos_token_id(special["</s>"])
    writer.add_unk_token_id(special["<unk>"])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
