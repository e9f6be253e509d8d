"""What this process may really use, container limits included."""

import ctypes
import math
import os
from dataclasses import dataclass
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
GPU_DEVICE_TYPES = (1, 2)  # ggml's discrete and integrated GPUs


@dataclass(frozen=True)
class Hardware:
    cores: int
    free_bytes: int
    gpu_bytes: int = 0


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


def gpu_memory() -> int:
    import llama_cpp

    llama_cpp.llama_backend_init()
    if not llama_cpp.llama_supports_gpu_offload():
        return 0
    # The binding does not wrap ggml's device list, but its library links to it.
    ggml = llama_cpp.llama_cpp._lib
    ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    total = 0
    for index in range(ggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        if ggml.ggml_backend_dev_type(device) in GPU_DEVICE_TYPES:
            free, size = ctypes.c_size_t(), ctypes.c_size_t()
            ggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(size))
            total += free.value
    return total


def measure(uses_gpu: bool = True) -> Hardware:
    return Hardware(usable_cores(), free_memory(), gpu_memory() if uses_gpu else 0)
