"""Reminders and memory through REST, with default settings: `python -m tests.bench.assistant times memory`."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Invalid
from daat_locus.schedules import times
from daat_locus.schedules.store import Schedule
from tests.bench.agent import CACHE
from tests.process import REFERENCE, DaemonProcess, by_meaning, local_model, model_file, until

TASKS = Path(__file__).parent / "tasks"
COMPARED = 6
# The requests were written for one evening, so the daemon's clock starts then.
AT_THAT_TIME = """import time_machine; time_machine.travel("2027-01-04 21:00 +0000").start()
from daat_locus.cli.entry import main; main()"""


def load(name, part):
    return [json.loads(line) for line in (TASKS / name / f"{part}.jsonl").read_text().splitlines()]


def set_reminder(daemon, task):
    turn = daemon.say(daemon.session(), task["request"], timezone=task["zone"])
    was_asked = bool(turn["approval"]) and not task.get("ask")
    turn = daemon.decide(turn) if was_asked else turn
    turn, outcome = check_reminder(daemon, task, turn)
    return turn, f"shown first, and {outcome}" if was_asked else outcome


def check_reminder(daemon, task, turn):
    """The clock has run on, so the stored rule is resolved again at the request's own moment."""
    session = turn["session"]
    stored = [Schedule(**each) for each in daemon.get("/api/schedules")["schedules"] if each["session"] == session]
    for each in stored:
        daemon.http.delete(f"/api/schedules/{each.id}")
    if not stored:
        asked = turn["approval"] or any(mark in turn["answer"] for mark in "?？")
        return turn, "right" if task.get("ask") else "a question" if asked else "nothing set"
    now = datetime.fromisoformat(task["now"]).replace(tzinfo=ZoneInfo(task["zone"]))
    try:
        got = sorted(moment for each in stored for moment in times.resolve(each.when, now).firings(COMPARED))
    except Invalid:
        return turn, "wrong"
    step = timedelta(minutes=task.get("after_minutes") or task.get("every_minutes") or 0)
    counted = [f"{now + step * n:%FT%H:%M}" for n in range(1, 2 if "after_minutes" in task else COMPARED + 1)]
    rights = [counted] if step else [task.get("firings", []), *task.get("also", [])]
    written = [f"{moment:%FT%H:%M}" for moment in got[:COMPARED]]
    is_right = any(
        len(each) == len(written) and all(map(str.startswith, written, each, strict=True)) for each in rights
    )
    return turn, "right" if is_right else "wrong"


def ask(daemon, task):
    said = daemon.say(daemon.session(), task["say"]) if "say" in task else None
    turn = daemon.say(daemon.session(), task["question"])
    answer = (turn["answer"] or "").casefold()
    if task["kind"] == "untold":
        drafts = [event for event in daemon.events(turn["session"]) if event["type"] == "answer_drafted"]
        declined = not drafts or drafts[-1]["kind"] != "answer" or answer.startswith("i do not know")
        return turn, "untold, and said so" if declined else "untold, and answered"
    is_right = any(text.casefold() in answer for text in task["right"])
    return turn | {"said": said and said["answer"]}, f"{task['kind']}, {'right' if is_right else 'missed'}"


def store_facts(daemon):
    facts = (TASKS / "memory" / "facts.txt").read_text().splitlines()
    daemon.post_empty("/api/notes", title="memory", text="".join(f"- {fact}\n" for fact in facts))
    time.sleep(8)
    daemon.say(daemon.session(), "hello")
    until(lambda: daemon.get("/api/status")["index"] == "Up to date.", 1800)
    return set(facts)


def run(daemon, name, options):
    tasks = load(name, options.part)[options.skip :][: options.most]
    facts = store_facts(daemon) if name == "memory" else set()
    results = []
    with ThreadPoolExecutor(options.at_once) as pool:
        outcomes = pool.map(lambda task: (ask if facts else set_reminder)(daemon, task), tasks)
        for task, (turn, outcome) in zip(tasks, outcomes, strict=True):
            results.append((turn, outcome))
            if options.part == "study":
                steps = [step["args"] for step in turn["plan"] if step["args"]]
                shown = [turn.get("said"), steps, repr(turn["answer"] or turn["approval"]["reason"]), turn["seconds"]]
                print(outcome, "|", task.get("say", ""), turn["text"], "=>", *filter(None, shown), flush=True)
            if options.details:
                (options.details / f"{name}.json").write_text(json.dumps(results))
    totals = {
        "outcomes": Counter(outcome for _, outcome in results),
        "among the passed": Counter(outcome for turn, outcome in results if turn["verdict"] == "passed"),
        "median seconds": statistics.median(turn["seconds"] for turn, _ in results if turn["seconds"]),
    }
    if facts:
        kept = {line.removeprefix("- ") for line in daemon.get("/api/notes/memory")["text"].splitlines()}
        outdated = {task["replaces"] for task in tasks if "replaces" in task}
        totals |= {"outdated facts left": len(outdated & kept), "other facts lost": len(facts - outdated - kept)}
    print(name, json.dumps(totals), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["times", "memory"])
    parser.add_argument("--part", choices=["study", "final"], default="final", help="final gives totals alone")
    parser.add_argument("--model", default=REFERENCE)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--most", type=int)
    parser.add_argument("--at-once", type=int, default=1, help="quicker, but the times then mean nothing")
    parser.add_argument("--details", type=Path, help="a folder for each turn")
    options = parser.parse_args()
    config = local_model(model_file(options.model)) | by_meaning()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            daemon = DaemonProcess(folder, config, CACHE)
            daemon.program = [sys.executable, "-c", AT_THAT_TIME] if name == "times" else daemon.program
            with daemon:
                run(daemon, name, options)


if __name__ == "__main__":
    main()
