"""What this process may really use, container limits included."""

import ctypes
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
DISCRETE, INTEGRATED = 1, 2  # ggml's kinds of GPU


@dataclass(frozen=True)
class Hardware:
    cores: int
    free_bytes: int
    gpu_bytes: int = 0
    gpu_shares_memory: bool = False

    @property
    def model_bytes(self) -> int:
        return max(self.free_bytes, self.gpu_bytes) if self.gpu_shares_memory else self.free_bytes + self.gpu_bytes


def _numbers(*files: Path) -> list[int]:
    words = [word for file in files if file.exists() for word in file.read_text().split()]
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def usable_cores(cgroup: Path = CGROUP) -> int:
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    legacy = cgroup / "cpu"
    if quota := _numbers(cgroup / "cpu.max") or _numbers(legacy / "cpu.cfs_quota_us", legacy / "cpu.cfs_period_us"):
        limits.append(math.floor(quota[0] / quota[1]))
    return max(1, min(limits))


def free_memory(cgroup: Path = CGROUP) -> int:
    limits = _numbers(cgroup / "memory.max") or _numbers(cgroup / "memory" / "memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *(limit - psutil.Process().memory_info().rss for limit in limits)])


def gpus() -> list[tuple[int, int]]:
    """The kind and the free memory of each."""
    import llama_cpp

    llama_cpp.llama_backend_init()
    if not llama_cpp.llama_supports_gpu_offload():
        return []
    # The binding does not wrap ggml's device list, but its library links to it.
    ggml = llama_cpp.llama_cpp._lib
    ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    found = []
    for index in range(ggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        if (kind := ggml.ggml_backend_dev_type(device)) in (DISCRETE, INTEGRATED):
            free, size = ctypes.c_size_t(), ctypes.c_size_t()
            ggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(size))
            found.append((kind, free.value))
    return found


def gpu_memory(found: list[tuple[int, int]], platform: str = sys.platform) -> tuple[int, bool]:
    """And whether that is the system's own memory. llama.cpp takes an integrated GPU only if there is no other."""
    if discrete := [free for kind, free in found if kind == DISCRETE]:
        return sum(discrete), platform == "darwin"
    return (found[0][1], True) if found else (0, False)


def measure(uses_gpu: bool = True) -> Hardware:
    return Hardware(usable_cores(), free_memory(), *gpu_memory(gpus() if uses_gpu else []))
