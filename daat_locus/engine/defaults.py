"""Chooses the model for a machine whose owner named none."""

from daat_locus.engine.hardware import Hardware

FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
GB = 1 << 30

# Size, gigabytes for Q4_K_M weights with an 8,192-token KV cache, and the CPU cores that keep a turn to seconds.
TIERS = (("32B", 24, None), ("14B", 12, None), ("8B", 7.5, 16), ("4B", 5, 8), ("1.7B", 3, 2))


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


def at_most(preferred: str) -> list[str]:
    """The models that can stand in for the preferred one, best first."""
    specs = [*(_spec(size) for size, _, _ in TIERS), FALLBACK, _spec("0.6B")]
    return list(dict.fromkeys([*specs[specs.index(preferred) :], FALLBACK]))


def _spec(size: str) -> str:
    return f"bartowski/Qwen_Qwen3-{size}-GGUF:Qwen_Qwen3-{size}-Q4_K_M.gguf"
