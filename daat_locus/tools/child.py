"""Runs a reader in the sandbox, since it parses files from anywhere and may run a model's query."""

import asyncio
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.rehearsal.workspace import Workspace

LARGEST_REPLY = 64 << 20


async def in_child(workspace: Workspace, function: str, names: Sequence[str], *arguments: object) -> Any:
    """The function gets each name's path, then the arguments."""

    def reachable(name: str, folder: Path) -> str:
        content = workspace.content(name)
        if content == workspace.paths.readable(name):
            return str(content)
        folder.mkdir()
        return str(shutil.copyfile(content, folder / Path(name).name))

    with tempfile.TemporaryDirectory(prefix="daat-locus-") as scratch:
        paths = {name: await asyncio.to_thread(reachable, name, Path(scratch, str(n))) for n, name in enumerate(names)}
        command = [sys.executable, "-I", "-m", "daat_locus.readers", function, json.dumps([paths, *arguments])]
        result = await workspace.run_reader(command, keep=LARGEST_REPLY)
    if result.code or result.stopped:
        raise Invalid(f"The reader did not finish. {result.stopped or result.output[-300:]}")
    reply = json.loads(result.output.splitlines()[-1])
    if "error" in reply:
        raise (Invalid if reply["in_call"] else Conflict)(reply["error"])
    return reply["result"]
