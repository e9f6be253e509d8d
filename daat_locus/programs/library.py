"""The functions that a program has without importing them."""

import ast
import errno
import glob
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from daat_locus.core.text import listed
from daat_locus.readers import documents, text
from daat_locus.readers.document import Options

OFFERED = ("read", "write", "delete", "copy", "move", "pack", "unpack")
TAR_MODES: dict[str, Any] = {".tar": "x", ".gz": "x:gz", ".tgz": "x:gz", ".bz2": "x:bz2", ".xz": "x:xz"}
Location = str | Path


def move(path: Location, to: Location) -> None:
    for each in _matches(path):
        _transfer(each, to if each == path else f"{to}/", shutil.move)


def copy(path: Location, to: Location) -> None:
    for each in _matches(path):
        _transfer(each, to if each == path else f"{to}/", shutil.copytree if os.path.isdir(each) else shutil.copy2)


def _matches(path: Location) -> list[Location]:
    """The tools of the same names take patterns, so a model gives these some too."""
    return [path] if os.path.lexists(path) else [*sorted(glob.glob(str(path)))] or [path]


def _transfer(path: Location, to: Location, action: Callable[[Location, Location], object]) -> None:
    """Missing folders are made, and nothing is overwritten."""
    loses_its_suffix = os.path.isfile(path) and Path(path).suffix and not Path(to).suffix
    is_folder = os.path.isdir(to) or str(to).endswith("/") or loses_its_suffix
    target = Path(to, Path(path).name) if is_folder else Path(to)
    if target.resolve() == Path(path).resolve():
        return
    if os.path.lexists(target):
        raise FileExistsError(f"{target} already exists")
    target.parent.mkdir(parents=True, exist_ok=True)
    action(path, target)


def pack(paths: Location | Iterable[Location], archive: Location) -> None:
    """Files, folders or patterns go into a new zip or tar archive, by the ending of its name."""
    given = [paths] if isinstance(paths, str | Path) else paths
    tops = [Path(each) for path in given for each in _matches(path)]
    files = [
        (p, p.relative_to(top.parent)) for top in tops for p in (sorted(top.rglob("*")) if top.is_dir() else [top])
    ]
    Path(archive).parent.mkdir(parents=True, exist_ok=True)
    if str(archive).lower().endswith(".zip"):
        with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
            for path, name in files:
                packed.write(path, name)
    else:
        with tarfile.open(archive, TAR_MODES[Path(archive).suffix.lower()]) as tar:
            for path, name in files:
                tar.add(path, name, recursive=False)


def unpack(archive: Location, to: Location = ".", only: str = "") -> None:
    """With `only`, just the files of that name or pattern, without their folders. Nothing is overwritten."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(archive, scratch)
        files = sorted(path.relative_to(scratch) for path in Path(scratch).rglob("*") if not path.is_dir())
        if not (chosen := [name for name in files if not only or name.match(only)]):
            raise FileNotFoundError(f"{archive} has no {only}. It has {listed(list(map(str, files)), 20)}")
        for name in chosen:
            _transfer(Path(scratch, name), Path(to, name.name if only else name), shutil.move)


def read(path: Location) -> str:
    """A document comes as its text, and a text file as it is."""
    if str(path).lower().endswith(documents.MARKUP):
        return text.decode(Path(path), str(path))
    document = documents.open_document(Path(path), Options(zone=os.environ["TZ"]))
    if document.omitted:
        print(f"Not read in {path}: {'; '.join(document.omitted)}.")
    return document.text if str(path).lower().endswith(documents.SUFFIXES) else document.parts[0][1]


def write(path: Location, content: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)


def delete(path: Location) -> None:
    for each in _matches(path):
        Path(each).unlink()


def let_folders_be_renamed() -> None:
    """An overlay refuses that, as if the folder were on another disk."""
    rename = os.rename

    def renaming(source: Any, target: Any, **options: Any) -> None:
        try:
            rename(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or not os.path.isdir(source):
                raise
            shutil.copytree(source, target, symlinks=True)
            shutil.rmtree(source)

    os.rename = renaming  # type: ignore[assignment]


def is_a_write(node: ast.expr) -> bool:
    """Such a call returns a count of characters, which would read as an answer."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr.startswith("write")
