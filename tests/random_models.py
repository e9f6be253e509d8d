"""Tiny random-weight GGUFs of other architectures, with the vocabulary of a real model."""

import gguf
import numpy as np

WIDTH, HEADS, HIDDEN, LAYERS, STATE = 64, 2, 128, 2, 16
# As in Qwen3.5, the last reply has an empty thought and earlier ones have none.
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)
ATTENTION = {
    **{f"attn_{part}.weight": (WIDTH, WIDTH) for part in ("q", "k", "v", "output")},
    "ffn_norm.weight": (WIDTH,),
    "ffn_down.weight": (WIDTH, HIDDEN),
    **{f"ffn_{part}.weight": (HIDDEN, WIDTH) for part in ("gate", "up")},
}
BLOCKS = {
    "qwen3": ATTENTION | {f"attn_{part}_norm.weight": (WIDTH // HEADS,) for part in "qk"},
    "gemma2": ATTENTION | {f"post_{part}_norm.weight": (WIDTH,) for part in ("attention", "ffw")},
    "mamba": {
        "ssm_in.weight": (2 * HIDDEN, WIDTH),
        "ssm_conv1d.weight": (HIDDEN, 4),
        "ssm_conv1d.bias": (HIDDEN,),
        "ssm_x.weight": (4 + 2 * STATE, HIDDEN),
        "ssm_dt.weight": (HIDDEN, 4),
        "ssm_dt.bias": (HIDDEN,),
        "ssm_a": (HIDDEN, STATE),
        "ssm_d": (HIDDEN,),
        "ssm_out.weight": (WIDTH, HIDDEN),
    },
}
# A hybrid: a convolution with a state of its own, then attention.
BLOCKS["lfm2"] = BLOCKS["qwen3"]
CONVOLUTION = {name: shape for name, shape in ATTENTION.items() if name.startswith("ffn")} | {
    "shortconv.conv.weight": (WIDTH, 3),
    "shortconv.in_proj.weight": (3 * WIDTH, WIDTH),
    "shortconv.out_proj.weight": (WIDTH, WIDTH),
}


def write(architecture, vocabulary, path, template=TEMPLATE, tags=()):
    def field(name):
        return vocabulary.fields[f"tokenizer.ggml.{name}"].contents()

    writer, random = gguf.GGUFWriter(path, architecture), np.random.default_rng(7)
    tokens = [*field("tokens"), "<think>", "</think>"]
    tags = sorted({*tags} - {*tokens})
    tokens += tags
    writer.add_tokenizer_model(field("model"))
    writer.add_tokenizer_pre(field("pre"))
    writer.add_token_list(tokens)
    writer.add_token_types(
        [*field("token_type"), *[gguf.TokenType.USER_DEFINED] * 2, *[gguf.TokenType.CONTROL] * len(tags)]
    )
    writer.add_token_merges(field("merges"))
    writer.add_bos_token_id(field("bos_token_id"))
    writer.add_eos_token_id(field("eos_token_id"))
    writer.add_chat_template(template)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_feed_forward_length(0 if architecture == "mamba" else HIDDEN)
    writer.add_head_count(0 if architecture == "mamba" else HEADS)
    if architecture == "gemma2":
        writer.add_sliding_window(32)
    if architecture == "mamba":
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(HIDDEN)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(4)
    shapes = {"token_embd.weight": (len(tokens), WIDTH), "output_norm.weight": (WIDTH,)}
    if architecture == "lfm2":
        writer.add_head_count_kv([0, 1])
        writer.add_shortconv_l_cache(3)
        shapes["token_embd_norm.weight"] = shapes.pop("output_norm.weight")
    for layer in range(LAYERS):
        block = BLOCKS[architecture]
        if architecture == "lfm2":
            block = block | {f"attn_{part}.weight": (WIDTH // HEADS, WIDTH) for part in "kv"} if layer else CONVOLUTION
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in (block | {"attn_norm.weight": (WIDTH,)}).items()}
    for name, shape in shapes.items():
        values = np.ones(shape) if "norm" in name else random.normal(0, 0.05 if "embd" in name else 0.3, shape)
        writer.add_tensor(name, (-abs(values) if name.endswith("ssm_a") else values).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
