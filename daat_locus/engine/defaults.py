"""Chooses the model for a machine whose owner named none."""

from daat_locus.engine.hardware import Hardware

# For when the hub refuses Qwen3. The larger needs this much for its weights, its KV cache and the conversion.
FALLBACK, SMALL_FALLBACK = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
FALLBACK_GIGABYTES = 4
GB = 1 << 30

# Size, gigabytes for Q4_K_M weights with an 8,192-token KV cache, and the CPU cores that keep a turn to seconds.
TIERS = (("32B", 22, None), ("14B", 10.5, None), ("8B", 6.5, 16), ("4B", 5, 8), ("1.7B", 3, 2))


def choose(hardware: Hardware) -> tuple[str, str]:
    """Return a model spec, and the reason for it."""
    size = next(
        (
            size
            for size, gigabytes, cores in TIERS
            if hardware.gpu_bytes >= gigabytes * GB
            or (cores and hardware.cores >= cores and hardware.free_bytes >= gigabytes * GB)
        ),
        "0.6B",
    )
    gpu = f"{hardware.gpu_bytes / GB:.0f} GB of GPU memory" if hardware.gpu_bytes else "no GPU"
    machine = f"{hardware.cores} cores, {hardware.free_bytes / GB:.0f} GB of free memory and {gpu}"
    reason = f"Qwen3-{size} is the largest Qwen3 that should answer in seconds with {machine}."
    return _spec(size), reason


def fallback(hardware: Hardware) -> str:
    return FALLBACK if max(hardware.free_bytes, hardware.gpu_bytes) >= FALLBACK_GIGABYTES * GB else SMALL_FALLBACK


def stand_ins(hardware: Hardware) -> list[str]:
    """The models that this machine can use in place of the preferred one, which comes first."""
    specs = [*(_spec(size) for size, _, _ in TIERS), fallback(hardware), SMALL_FALLBACK, _spec("0.6B")]
    return list(dict.fromkeys([*specs[specs.index(choose(hardware)[0]) :], SMALL_FALLBACK]))


def _spec(size: str) -> str:
    return f"bartowski/Qwen_Qwen3-{size}-GGUF:Qwen_Qwen3-{size}-Q4_K_M.gguf"
