"""The functions that a program has without importing them."""

import ast
import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from daat_locus.readers import documents, text
from daat_locus.readers.document import Options

OFFERED = ("read", "write", "delete", "copy", "move")
Location = str | Path


def move(path: Location, to: Location) -> None:
    _transfer(path, to, shutil.move)


def copy(path: Location, to: Location) -> None:
    _transfer(path, to, shutil.copytree if os.path.isdir(path) else shutil.copy2)


def _transfer(path: Location, to: Location, action: Callable[[Location, Location], object]) -> None:
    """Missing folders are made, and nothing is overwritten."""
    is_folder = os.path.isdir(to) or str(to).endswith("/")
    target = Path(to, Path(path).name) if is_folder else Path(to)
    if target.resolve() == Path(path).resolve():
        return
    if os.path.lexists(target):
        raise FileExistsError(f"{target} already exists")
    target.parent.mkdir(parents=True, exist_ok=True)
    action(path, target)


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
    Path(path).unlink()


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
