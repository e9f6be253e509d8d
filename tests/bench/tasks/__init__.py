"""The benchmark's tasks, all model-written.

A seeded shuffle deals each kind into three parts: `study` may be read while designing, `compare` is for totals
alone, and `final` is set aside for the reported figure. `everyday` is a separate set of thirty.
"""

import random
from pathlib import Path

from tests.bench.tasks import assistant_tasks, changes, check, extra_study, fresh_study, questions

PARTS = ("study", "compare", "final")
EXTRA = {"extra": extra_study.TASKS, "fresh": fresh_study.TASKS}
KINDS = {
    **{kind: getattr(questions, kind.upper()) for kind in "chat math read search data long crowded honest".split()},
    **{kind: getattr(changes, kind.upper()) for kind in "write edit organize steps".split()},
    "follow-up": questions.FOLLOW_UP_QUESTIONS + changes.FOLLOW_UP_CHANGES,
}


def load(part):
    if part == "everyday":
        return check.load(Path(__file__).with_name("everyday.jsonl"))
    if part in EXTRA:
        return [task | {"id": f"{part}-{index}", "kind": part} for index, task in enumerate(EXTRA[part])]
    if part.startswith("assistant"):
        found = assistant_tasks.STUDY if part == "assistant-study" else assistant_tasks.SET_ASIDE
        return [{"id": f"assistant-{index}", "files": {}} | task for index, task in enumerate(found)]
    dealt = []
    for kind, tasks in KINDS.items():
        numbered = [task | {"id": f"{kind}-{index + 101}", "kind": kind} for index, task in enumerate(tasks)]
        random.Random(kind).shuffle(numbered)
        dealt += numbered[PARTS.index(part) :: len(PARTS)]
    return dealt
