"""The thirty everyday tasks on smolagents and on daat-locus, in one run: `python -m tests.bench.peers`.

smolagents is installed into a scratch environment. It gets llama-server with the same GGUF, tools to read, write
and run commands, the file names, temperature 0, three steps and 200 tokens a step. Each task runs under bubblewrap.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench import agent, llama_server, tasks
from tests.bench.tasks import check
from tests.process import REFERENCE, local_model, model_file

ENVIRONMENT = Path(tempfile.gettempdir()) / "daat-locus-peers"
RUNNER = Path(__file__).with_name("smolagents_runner.py")


def run_peer(kind, url, task):
    with tempfile.TemporaryDirectory() as folder:
        before = check.lay_out(task, Path(folder))
        confined = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", folder, folder, "--chdir", folder]
        prompt = task["prompt"] + (
            f"\n\nFiles in the current folder: {', '.join(task['files'])}" if task["files"] else ""
        )
        command = [*confined, ENVIRONMENT / "bin" / "python", "-I", RUNNER, kind, url, prompt]
        output = subprocess.run(command, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout
        result = json.loads(output.splitlines()[-1])
        faults = check.faults(task, Path(folder), before, result["answer"])
        print(f"  {task['id']}, {result['seconds']:.0f} s: {result['answer'][:100]!r} {faults}", flush=True)
        return not faults, result["seconds"]


def main():
    if not ENVIRONMENT.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin" / "pip", "install", "-q", "smolagents[openai]"], check=True)
    model = model_file(REFERENCE)
    agent.run(["everyday"], local_model(model))
    for kind in ("CodeAgent", "ToolCallingAgent"):
        with llama_server.running(model, "--jinja") as url:
            rights, seconds = zip(*(run_peer(kind, url, task) for task in tasks.load("everyday")), strict=True)
        print(
            kind, json.dumps({"right": sum(rights), "median seconds": round(statistics.median(seconds), 2)}), flush=True
        )


if __name__ == "__main__":
    main()
