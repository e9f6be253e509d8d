"""Runs a program as a notebook would: known names need no import, and a last expression is printed."""

import ast
import importlib
import os
import sys
import time
import traceback
import warnings
from typing import Any

from daat_locus.programs import library

MODULES = (
    "calendar collections csv glob hashlib itertools json math os random re shutil statistics subprocess sys tarfile "
    "time zipfile".split()
)
ALIASES = {"pd": "pandas", "np": "numpy"}
MEMBERS = {
    "pathlib": ("Path",),
    "datetime": ("date", "datetime", "timedelta"),
    "collections": ("Counter", "defaultdict"),
    "zoneinfo": ("ZoneInfo",),
    library.__name__: library.OFFERED,
    "daat_locus.programs.frames": ("load_table", "save_table"),
}
FILE = "<program>"


def _known(names: set[str]) -> dict[str, Any]:
    found = {name: importlib.import_module(ALIASES.get(name, name)) for name in names & {*MODULES, *ALIASES}}
    return found | {
        name: getattr(importlib.import_module(module), name)
        for module, members in MEMBERS.items()
        for name in names.intersection(members)
    }


def main(zone: str, source: str) -> int:
    os.environ["TZ"] = zone
    time.tzset()
    warnings.simplefilter("ignore")
    library.let_folders_be_renamed()
    tree = ast.parse(source)
    scope = _known({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}) | {"__name__": "__main__"}
    sys.argv, sys.path = [FILE], [*sys.path, os.getcwd()]
    last = tree.body[-1] if tree.body else None
    try:
        exec(compile(ast.Module(tree.body[: -1 if isinstance(last, ast.Expr) else None], []), FILE, "exec"), scope)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), FILE, "eval"), scope)
            if value is not None and not library.is_a_write(last.value):
                print(value)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
        place = f"In `{source.splitlines()[lines[-1] - 1].strip()}`:\n" if lines and lines[-1] else ""
        print(f"{place}{type(error).__name__}: {error}")
        return 1
    return 0


sys.exit(main(*sys.argv[1:]))
