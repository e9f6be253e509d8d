"""Asks public questions through REST: `python -m tests.bench.public FOLDER tables sums documents-en --count 30`.

The folder holds samples of WikiTableQuestions, GSM8K and XQuAD as JSON Lines, and a `check.py` with `is_right`.
Questions at even places may be studied, and those at odd places give totals alone.
"""

import argparse
import json
import runpy
import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.agent import CACHE
from tests.bench.tasks import check
from tests.process import REFERENCE, DaemonProcess, by_meaning, local_model, model_file, until


def groups(folder, name, start, count):
    """Each is a workspace's files, and the questions that are asked in it."""
    if not name.startswith("documents"):
        return [(each.get("files", {}), [each]) for each in check.load(folder / f"{name}.jsonl")[start::2][:count]]
    sets = [
        each for each in check.load(folder / "documents.jsonl") if (each["language"] == "en") == name.endswith("en")
    ]
    return [(each["files"], each["questions"][start::2][: count // len(sets)]) for each in sets]


def ask(daemon, files, questions):
    with tempfile.TemporaryDirectory() as workspace:
        check.lay_out({"files": files}, Path(workspace))
        if len(questions) > 1:
            daemon.say(daemon.session(workspace), "hello")
            until(lambda: daemon.get("/api/status")["index"] == "Up to date.", 3600)
        for question in questions:
            session, started = daemon.session(workspace), time.perf_counter()
            turn = daemon.say(session, question["prompt"], approve_all=True)
            yield question, turn, time.perf_counter() - started, daemon.events(session)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+", choices=["tables", "sums", "documents-en", "documents-other"])
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--study", type=Path, help="ask the part that may be read, and write its events to this file")
    options = parser.parse_args()
    is_right, studied = runpy.run_path(str(options.folder / "check.py"))["is_right"], []
    config = local_model(model_file(REFERENCE)) | by_meaning()
    with tempfile.TemporaryDirectory() as folder, DaemonProcess(folder, config, CACHE) as daemon:
        for name in options.sets:
            results = []
            for files, questions in groups(options.folder, name, 0 if options.study else 1, options.count):
                for question, turn, seconds, events in ask(daemon, files, questions):
                    # The lines that code adds after the answer quote the source, and must not count as one.
                    right = is_right((turn["answer"] or "").partition("\n\nFrom `")[0], question["target"])
                    results.append((right, turn["verdict"] == "passed", seconds, turn["usage"]["read_tokens"]))
                    if options.study:
                        faults = [] if right else [question["target"]]
                        studied.append(
                            {"task": question, "turn": turn, "seconds": seconds, "events": events, "faults": faults}
                        )
                        options.study.write_text(json.dumps(studied))
            rights, passes, times, tokens = zip(*results, strict=True)
            totals = {"asked": len(results), "right": sum(rights), "passed": sum(passes)}
            totals["right and passed"] = sum(map(all, zip(rights, passes, strict=True)))
            totals |= {
                "median seconds": round(statistics.median(times), 1),
                "median tokens read": statistics.median(tokens),
            }
            print(name, json.dumps(totals), flush=True)


if __name__ == "__main__":
    main()
