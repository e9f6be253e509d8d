"""Runs a worker in the sandbox."""

import json
import sys
from typing import Any

from daat_locus.core.errors import Conflict, Invalid
from daat_locus.sandbox.workspace import Workspace

LARGEST_REPLY = 64 << 20


async def in_child(workspace: Workspace, worker: str, *arguments: object) -> Any:
    command = [sys.executable, "-I", "-m", "daat_locus.tools.workers", worker, json.dumps(arguments)]
    result = await workspace.run(command, keep=LARGEST_REPLY)
    if result.code or result.stopped:
        raise Invalid(f"The {worker} worker did not finish. {result.stopped or result.output[-300:]}")
    reply = json.loads(result.output.splitlines()[-1])
    if "error" in reply:
        raise (Invalid if reply["in_call"] else Conflict)(reply["error"])
    return reply["result"]
