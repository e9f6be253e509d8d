"""Watches the memory, processes and disk space that a command takes."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from daat_locus.config.settings import SandboxSettings

LOOK_SECONDS = 0.1
OWN_MEMORY = re.compile(r"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
# Whatever its limit, a command that is filling a disk is stopped this far from the end.
LAST_ROOM = 128 << 20


class Watch:
    def __init__(self, settings: SandboxSettings, writable: Sequence[Path]) -> None:
        self._settings, self._writable = settings, writable
        self._free = [shutil.disk_usage(folder).free for folder in writable]
        self._began_ns = time.time_ns() - 20_000_000  # file times come from a coarser clock

    def breach(self, supervisor: int) -> str:
        """The limit that has been passed, if any. It blocks."""
        settings = self._settings
        with suppress(psutil.Error, OSError):
            processes = psutil.Process(supervisor).children(recursive=True)
            if len(processes) > settings.max_processes:
                return f"It was stopped at the limit of {settings.max_processes} processes (sandbox.max_processes)."
            if sum(map(_memory, processes)) > settings.memory_mb << 20:
                return f"It was stopped at the memory limit of {settings.memory_mb} MB (sandbox.memory_mb)."
            for folder, was_free in zip(self._writable, self._free, strict=True):
                disk = shutil.disk_usage(folder)
                if disk.free < min(LAST_ROOM, disk.total // 10, was_free // 2):
                    return "It was stopped because the disk is nearly full."
                # Free space is cheap to ask for, but other programs use it too.
                if was_free - disk.free > settings.disk_mb << 20 and self._written() > settings.disk_mb << 20:
                    return f"It was stopped at the disk limit of {settings.disk_mb} MB (sandbox.disk_mb)."
        return ""

    def _written(self) -> int:
        size = 0
        for folder, _, names in (entry for top in self._writable for entry in os.walk(top)):
            for name in names:
                with suppress(OSError):
                    status = os.lstat(os.path.join(folder, name))
                    size += status.st_blocks * 512 * (status.st_ctime_ns >= self._began_ns)
        return size


def _memory(process: psutil.Process) -> int:
    """Without mapped files where Linux tells them apart, since the system can drop those at any time."""
    with suppress(psutil.Error, OSError):
        if psutil.LINUX:
            return sum(map(int, OWN_MEMORY.findall(Path(f"/proc/{process.pid}/status").read_text("latin-1")))) << 10
        return int(process.memory_info().rss)
    return 0
