"""KV state outside the context: blocks of tokens in RAM, then on disk, each evicted least recently used first."""

import hashlib
import logging
import os
import zlib
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)
State = NDArray[np.uint8]
CHECKSUM_BYTES = 4


def block_key(parent: str, tokens: Sequence[int]) -> str:
    """A block's key covers all that came before it, so prompts with a common start share blocks."""
    return hashlib.blake2b(parent.encode() + array("i", tokens).tobytes(), digest_size=16).hexdigest()


def _owner_tag(owner: str) -> str:
    return hashlib.blake2b(owner.encode(), digest_size=8).hexdigest()


def forget_on_disk(folder: Path, owner: str) -> None:
    for file in folder.glob(f"*.{_owner_tag(owner)}"):
        file.unlink(missing_ok=True)


class PromptCache:
    def __init__(self, folder: Path, ram_bytes: int, disk_bytes: int) -> None:
        self._folder, self._ram_limit, self._disk_limit = folder, ram_bytes, disk_bytes
        self._ram: OrderedDict[str, tuple[str, State]] = OrderedDict()
        self.ram_bytes = 0
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._disk = {file.stem: file for file in folder.iterdir()}
        self._unchecked_bytes = 0
        self._trim_disk()

    def __contains__(self, key: str) -> bool:
        return key in self._ram or key in self._disk

    def get(self, key: str) -> State | None:
        if key in self._ram:
            self._ram.move_to_end(key)
            return self._ram[key][1]
        with suppress(OSError):
            data = np.fromfile(self._disk[key], np.uint8)
            if data[:CHECKSUM_BYTES].tobytes() == _checksum(key, data[CHECKSUM_BYTES:]):
                os.utime(self._disk[key])
                return data[CHECKSUM_BYTES:]
        self._disk.pop(key).unlink(missing_ok=True)
        return None

    def put(self, key: str, owner: str, state: State, durable: bool) -> None:
        if durable:
            self._write(key, owner, state)
            return
        self._ram[key] = (owner, state)
        self.ram_bytes += state.size
        self.spill(self._ram_limit)

    def spill(self, keep_bytes: int) -> None:
        while self.ram_bytes > keep_bytes:
            key, (owner, state) = self._ram.popitem(last=False)
            self.ram_bytes -= state.size
            self._write(key, owner, state)

    def forget(self, owner: str) -> None:
        for key in [key for key, entry in self._ram.items() if entry[0] == owner]:
            self.ram_bytes -= self._ram.pop(key)[1].size
        forget_on_disk(self._folder, owner)
        tag = f".{_owner_tag(owner)}"
        self._disk = {key: file for key, file in self._disk.items() if file.suffix != tag}

    def _write(self, key: str, owner: str, state: State) -> None:
        if key in self._disk or state.size > self._disk_limit:
            return
        path = self._folder / f"{key}.{_owner_tag(owner)}"
        try:
            # No fsync or rename: the checksum catches a torn file.
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(_checksum(key, state))
                file.write(state.data)
        except OSError as error:
            log.warning("The prompt cache could not write to disk: %s", error)
            path.unlink(missing_ok=True)
            return
        self._disk[key] = path
        self._unchecked_bytes += state.size
        if self._unchecked_bytes > self._disk_limit // 20:
            self._trim_disk()

    def _trim_disk(self) -> None:
        """Leave a twentieth of the cap free, so that the folder need not be listed after each write."""
        self._unchecked_bytes, kept, files = 0, 0, []
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):  # another model's engine trims the same folder
                files.append((file.stat(), file))
        for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime_ns):
            kept += status.st_size
            if kept > self._disk_limit * 0.95:
                file.unlink(missing_ok=True)
                self._disk.pop(file.stem, None)


def _checksum(key: str, state: State) -> bytes:
    return zlib.crc32(state.data, zlib.crc32(key.encode())).to_bytes(CHECKSUM_BYTES, "little")
