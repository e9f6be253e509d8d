"""Zip and tar archives: what they hold, and the text of as much as the limits allow."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from daat_locus.core.text import listed
from daat_locus.readers.document import Document, Options
from daat_locus.readers.documents import open_enclosed

LISTED, OPENED = 2000, 100
OPENED_BYTES = 20 << 20
# A tar archive has no index, so listing it unpacks it.
PASSED_BYTES = 1 << 30
Member = tuple[str, int, Callable[[], bytes]]


def read(path: Path, options: Options) -> Document:
    inside, lines, unopened, room, rest = Document(), [], [], OPENED_BYTES, ""
    passed, is_zip = 0, path.suffix.lower() == ".zip"
    for number, (name, size, content) in enumerate(_zipped(path, options.password) if is_zip else _tarred(path), 1):
        lines.append(f"{name}, {size} bytes")
        if number <= OPENED and size <= room:
            room -= size
            try:
                inside.include(name, open_enclosed(name, content(), options))
            except RuntimeError:
                inside.omitted.append(f"{name}: it needs a password")
        else:
            unopened.append(name)
        if number == LISTED or (not is_zip and (passed := passed + size) > PASSED_BYTES):
            rest = f"whatever comes after its first {number} files"
            break
    inside.parts.insert(0, ("", "\n".join(["An archive, which a program can unpack. It holds:", *lines])))
    limit = f"past the limit of {OPENED} files and {OPENED_BYTES >> 20} MB"
    inside.omitted += [f"{listed(unopened, 5)} ({limit})"] * bool(unopened) + [rest] * bool(rest)
    return inside


def _zipped(path: Path, password: str) -> Iterator[Member]:
    def content(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member, pwd=password.encode() or None) as file:
            return file.read(member.file_size)

    with zipfile.ZipFile(path) as archive:
        for each in archive.infolist():
            if not each.is_dir():
                yield each.filename, each.file_size, partial(content, each)


def _tarred(path: Path) -> Iterator[Member]:
    def content(member: tarfile.TarInfo) -> bytes:
        return file.read() if member.isfile() and (file := archive.extractfile(member)) else b""

    with tarfile.open(path) as archive:
        for each in archive:
            if not each.isdir():
                yield each.name, each.size, partial(content, each)
