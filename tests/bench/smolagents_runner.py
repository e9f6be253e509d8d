"""Runs one task on smolagents, in its own environment. The time leaves out start-up."""

import json
import subprocess
import sys
import time
from pathlib import Path

import smolagents


@smolagents.tool
def read_file(path: str) -> str:
    """Read a text file.

    Args:
        path: The file's path.
    """
    return Path(path).read_text()[:6000]


@smolagents.tool
def write_file(path: str, text: str) -> str:
    """Write a text file.

    Args:
        path: The file's path.
        text: Its whole new text.
    """
    Path(path).write_text(text)
    return "Written."


@smolagents.tool
def shell(command: str) -> str:
    """Run a shell command and return what it prints.

    Args:
        command: The command.
    """
    # The model's commands get no network.
    confined = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "bash", "-c", command]
    result = subprocess.run(confined, capture_output=True, text=True, timeout=20)
    return (result.stdout + result.stderr)[:6000]


kind, url, prompt = sys.argv[1:]
model = smolagents.OpenAIServerModel("local", api_base=f"{url}/v1", api_key="none", temperature=0, max_tokens=200)
peer = getattr(smolagents, kind)(tools=[read_file, write_file, shell], model=model, max_steps=3, verbosity_level=-1)
started = time.perf_counter()
try:
    answer = str(peer.run(prompt))
except smolagents.AgentError:
    answer = ""
print("\n" + json.dumps({"answer": answer, "seconds": time.perf_counter() - started}))
