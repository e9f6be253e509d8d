"""Temporary folders. Each bears its daemon's process id, so that those of a killed one can be found."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

PREFIX = "daat-locus-scratch-"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=f"{PREFIX}{os.getpid()}-", ignore_cleanup_errors=True)


def sweep_scratch() -> None:
    """For the start, when this process has none of its own. In a container, it may have the last one's id."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*-*"):
        with suppress(ValueError, OSError):
            owner = int(folder.name.removeprefix(PREFIX).partition("-")[0])
            is_orphan = owner == os.getpid() or not psutil.pid_exists(owner)
            if is_orphan and not folder.is_symlink() and folder.stat().st_uid == os.getuid():
                for parent, children, _ in os.walk(folder):
                    for child in (Path(parent, name) for name in children):
                        if not child.is_symlink():
                            child.chmod(0o700)
                shutil.rmtree(folder)
