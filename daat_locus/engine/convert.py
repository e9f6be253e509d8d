"""Converts a Llama or SmolLM3 safetensors checkpoint to a quantized GGUF, without torch."""

import ctypes
import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 type that checkpoints use)
import numpy as np
from safetensors import safe_open

from daat_locus.core.errors import Invalid, Unavailable
from daat_locus.engine import convert_encoder, convert_whisper
from daat_locus.engine.native import library

# Below this size, four bits cost much quality and save little time.
SMALLEST_Q4_BYTES = 1_600_000_000
# These share their tensor layout, and a checkpoint names them as GGUF does.
ARCHITECTURES = ("llama", "smollm3")
ENCODER, SPEECH = "bert", "whisper"
USE_GGUF = "Pull a GGUF repo of this model instead."


def check_convertible(config: dict[str, Any]) -> None:
    if config.get("model_type") not in (*ARCHITECTURES, ENCODER, SPEECH):
        raise Invalid(f"Only Llama and SmolLM3 can be converted, not {config.get('model_type')!r}.", USE_GGUF)
    if config.get("rope_scaling") or config.get("quantization_config"):
        raise Invalid("A checkpoint with RoPE scaling or its own quantization cannot be converted.", USE_GGUF)


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    check_convertible(config)
    if config["model_type"] == SPEECH:
        return convert_whisper.write(source, target, config)
    unquantized = target.with_suffix(".f16")
    writer = gguf.GGUFWriter(unquantized, config["model_type"], use_temp_file=True)
    if config["model_type"] == ENCODER:
        convert_encoder.write(writer, source, config)
    else:
        _add_shape(writer, config)
        _add_tokenizer(writer, source, config)
        _add_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    _quantize(unquantized, target)
    unquantized.unlink()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_parameters", config).get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _pre_tokenizer(tokenizer: dict[str, Any]) -> str:
    root = tokenizer.get("pre_tokenizer") or {}
    stages = root.get("pretokenizers", [root])
    kinds = [stage.get("type") for stage in stages]
    if kinds == ["Digits", "ByteLevel"]:
        return "smollm"
    if kinds == ["ByteLevel"]:
        return "gpt-2"
    if kinds == ["Split", "ByteLevel"] and r"\p{N}{1,3}" in stages[0]["pattern"].get("Regex", ""):
        return "llama-bpe"
    raise Invalid("This checkpoint's tokenizer is not a byte-level BPE that llama.cpp knows.", USE_GGUF)


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    entries = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    rows = [entries.get(index, (f"[PAD{index}]", gguf.TokenType.UNUSED)) for index in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(tokenizer))
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    special = gguf.SpecialVocab(source, load_merges=True)
    # Told nothing, llama.cpp starts each prompt with Llama 3's opening token, even for a model that never saw one.
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _add_tensors(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    query_heads = config["num_attention_heads"]
    rotated = {"q_proj": query_heads, "k_proj": config.get("num_key_value_heads", query_heads)}
    for shard in sorted(source.glob("model*.safetensors")):
        with safe_open(shard, framework="numpy") as tensors:
            for name in tensors.keys():  # noqa: SIM118  (not iterable)
                if name.endswith("inv_freq"):
                    continue
                gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
                if gguf_name is None:
                    raise Invalid(f"The tensor {name} has no place in a Llama GGUF.", USE_GGUF)
                tensor = tensors.get_tensor(name)
                if heads := rotated.get(name.split(".")[-2]):
                    # Checkpoints keep a head's rotary halves apart; llama.cpp wants them in pairs.
                    tensor = tensor.reshape(heads, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
                writer.add_tensor(gguf_name, tensor.astype(np.float32 if tensor.ndim == 1 else np.float16))


def _quantize(source: Path, target: Path) -> None:
    llama = library()
    parameters = llama.llama_model_quantize_default_params()
    large = source.stat().st_size >= SMALLEST_Q4_BYTES
    parameters.ftype = llama.LLAMA_FTYPE_MOSTLY_Q4_K_M if large else llama.LLAMA_FTYPE_MOSTLY_Q8_0
    if llama.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(parameters)):
        raise Unavailable("llama.cpp could not quantize the model.", "Check that the cache folder's disk has room.")
