"""Runs a reader in the sandbox, since it parses files from anywhere and may run a model's query."""

import asyncio
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.sandbox import OWN_MODULE
from daat_locus.sandbox.scratch import scratch_folder

LARGEST_REPLY = 64 << 20


async def in_child(
    workspace: Workspace,
    function: str,
    names: Sequence[str],
    *arguments: object,
    contents: Mapping[str, bytes] | None = None,
) -> Any:
    """The function gets each name's path, then the arguments. `contents` are further files, by their names."""

    def reachable(name: str, folder: Path) -> str:
        content = workspace.content(name)
        if content == workspace.paths.readable(name):
            return str(content)
        folder.mkdir()
        return str(shutil.copyfile(content, folder / Path(name).name))

    with scratch_folder() as scratch:
        paths = {name: await asyncio.to_thread(reachable, name, Path(scratch, str(n))) for n, name in enumerate(names)}
        for number, (name, data) in enumerate((contents or {}).items()):
            paths[name] = str(Path(scratch, f"given-{number}"))
            await asyncio.to_thread(Path(paths[name]).write_bytes, data)
        command = [*OWN_MODULE, "readers", function, json.dumps([paths, *arguments])]
        result = await workspace.run_reader(command, LARGEST_REPLY, [scratch])
    if result.code or result.stopped:
        raise Invalid(f"The reader did not finish. {result.stopped or result.output[-300:]}")
    reply = json.loads(result.output.splitlines()[-1])
    if "error" in reply:
        raise (Invalid if reply["in_call"] else Conflict)(reply["error"])
    return reply["result"]
