"""The benchmark's tasks, all model-written.

Those in `blind/` were written without sight of the code or the prompts, each for one of three cluttered homes. Their
kinds are dealt into parts: `study` may be read while designing, and the others give totals alone.
"""

import json
from pathlib import Path

from tests.bench.tasks import assistant_tasks, check

FOLDER = Path(__file__).parent
HOMES = FOLDER / "blind" / "homes.json"
READABLE = ("everyday", "study", "assistant-study")
UNREAD = ("final", "reserve", "assistant")


def load(part):
    if part == "everyday":
        return check.load(FOLDER / "everyday.jsonl")
    if part.startswith("assistant"):
        found = assistant_tasks.STUDY if part == "assistant-study" else assistant_tasks.SET_ASIDE
        return [{"id": f"assistant-{index}", "files": {}} | task for index, task in enumerate(found)]
    homes = json.loads(HOMES.read_text())
    found = check.load(FOLDER / "blind" / f"{part}.jsonl")
    return [task | {"files": homes[task["home"]] | task.get("files", {})} for task in found]
