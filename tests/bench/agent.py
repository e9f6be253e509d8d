"""Runs the everyday tasks through REST on the real daemon: `python -m tests.bench.agent everyday final`."""

import argparse
import json
import re
import statistics
import tempfile
import time
import tomllib
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from tests.bench import llama_server, tasks
from tests.bench.tasks import assistant, check
from tests.outside import Site
from tests.process import SMALL, DaemonProcess, local_model, model_file, until

# Reading the stable prompts takes most of a minute, so runs share them.
CACHE = Path(tempfile.gettempdir()) / "daat-locus-bench-cache"


def run_task(daemon, task):
    with tempfile.TemporaryDirectory() as folder:
        check.lay_out(task, Path(folder))
        assistant.prepare(daemon, task, folder)
        session = daemon.session(folder)
        for text in task.get("before", []):
            daemon.say(session, text, approve_all=True)
        started = time.perf_counter()
        turn = daemon.say(session, task["prompt"], approve_all=True)
        seconds = time.perf_counter() - started
        faults = check.faults(task, Path(folder), turn["answer"] or "") + assistant.faults(daemon, task)
    events = [event for event in daemon.events(session) if event["turn"] == turn["id"]]
    daemon.http.delete(f"/api/sessions/{session}")
    return {
        "id": task["id"],
        "prompt": task["prompt"],
        "seconds": seconds,
        "faults": faults,
        "turn": turn,
        "events": events,
    }


def why_not_passed(result):
    """The kind of doubt, in too few words to give a task away."""
    judged = [event for event in result["events"] if event["type"] == "judged"]
    if result["turn"]["verdict"] == "failed" or not judged:
        return "failed" if result["turn"]["verdict"] == "failed" else "no result to check"
    words = judged[-1]["evidence"][-1].split()
    return " ".join(words[: 5 if words[0] == "The" else 3])


def totals(results):
    right = [result for result in results if not result["faults"]]
    passed = [result for result in results if result["turn"]["verdict"] == "passed"]
    usages = [result["turn"]["usage"] for result in results]
    outside_tools = sum(result["seconds"] for result in results) - sum(usage["tool_seconds"] for usage in usages)
    return {
        "tasks": len(results),
        "right": len(right),
        "wrong but passed": sum(bool(result["faults"]) for result in passed),
        "right and passed": sum(not result["faults"] for result in passed),
        "right, not passed": Counter(why_not_passed(result) for result in right if result not in passed),
        "wrong, not passed": Counter(why_not_passed(r) for r in results if r["faults"] and r not in passed),
        "damaged files": sum("damaged" in fault for result in results for fault in result["faults"]),
        "median seconds": round(statistics.median(result["seconds"] for result in results), 2),
        "slowest seconds": round(max(result["seconds"] for result in results), 1),
        "median tokens read": statistics.median(usage["read_tokens"] for usage in usages),
        "median tokens generated": statistics.median(usage["generated_tokens"] for usage in usages),
        "share in llama.cpp": round(sum(usage["llama_seconds"] for usage in usages) / outside_tools, 3),
    }


def run(parts, config, only="", details=None):
    figures = {}
    for part in parts:
        assists = part.startswith("assistant")
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Site(assistant.PAGES if assists else {})) as site,
            DaemonProcess(folder, site.config() | config | (assistant.MCP if assists else {}), CACHE) as daemon,
        ):
            until(lambda: all("Connected" in state for state in daemon.get("/api/status")["connections"].values()))
            chosen = [task for task in tasks.load(part) if re.search(only, task["id"])]
            results = [run_task(daemon, task | {"prompt": task["prompt"].replace("SITE", site.url)}) for task in chosen]
            figures[part] = totals(results)
            print(part, json.dumps(figures[part]), flush=True)
            # The other parts are for totals alone.
            if details and part in ("everyday", "study", "assistant-study", *tasks.EXTRA):
                (details / f"{part}.json").write_text(json.dumps(results))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="+", choices=["everyday", "assistant-study", "assistant", *tasks.PARTS, *tasks.EXTRA]
    )
    parser.add_argument("--only", default="", help="a pattern for task ids")
    parser.add_argument("--config", default="", help="TOML to add, such as judge.enabled=false")
    parser.add_argument("--details", type=Path, help="a folder for each task's events")
    parser.add_argument("--remote", action="store_true", help="go through openai-compatible to llama-server")
    options = parser.parse_args()
    with ExitStack() as stack:
        config = local_model(model_file(SMALL))
        if options.remote:
            url = stack.enter_context(llama_server.running(model_file(SMALL)))
            config = local_model("served", small=True, context_window_tokens=8192, temperature=0)
            config["providers"] = {"local": {"type": "openai-compatible", "base_url": f"{url}/v1"}}
        run(options.parts, config | tomllib.loads(options.config), options.only, options.details)


if __name__ == "__main__":
    main()
