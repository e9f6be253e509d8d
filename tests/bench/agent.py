"""Runs tasks through REST on the real daemon, under approve-all: `python -m tests.bench.agent everyday final`."""

import argparse
import json
import re
import statistics
import tempfile
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from tests.bench import llama_server, tasks
from tests.bench.tasks import assistant, check
from tests.outside import Site
from tests.process import REFERENCE, DaemonProcess, by_meaning, local_model, model_file, until

# Reading the stable prompts takes minutes, so runs share them.
CACHE = Path(tempfile.gettempdir()) / "daat-locus-bench-cache"


def run_task(daemon, task, assists=False):
    with tempfile.TemporaryDirectory() as folder:
        before = check.lay_out(task, Path(folder))
        if assists:
            assistant.prepare(daemon, task, folder)
        session = daemon.session(folder)
        for text in task.get("before", []):
            if (earlier := daemon.say(session, text, approve_all=True))["approval"]:
                daemon.decide(earlier, "deny")
        started = time.perf_counter()
        turn = daemon.say(session, task["prompt"], approve_all=True)
        seconds = time.perf_counter() - started
        faults = check.faults(task, Path(folder), before, turn["answer"] or "")
        if turn["status"] == "waiting":  # as good as a question, where one is needed
            faults = [fault for fault in faults if not fault.startswith("answer")] if asks(task) else ["it waits"]
        faults += assistant.faults(daemon, task) if assists else []
        events = [event for event in daemon.events(session) if event["turn"] == turn["id"]]
        if assists:
            daemon.http.delete(f"/api/sessions/{session}")
    return {"task": task, "seconds": seconds, "faults": faults, "turn": turn, "events": events}


def asks(task):
    return task.get("expect") == "ask"


def of_type(result, kind):
    return [event for event in result["events"] if event["type"] == kind]


def right_of(results):
    return f"{sum(not result['faults'] for result in results)} of {len(results)}"


def grouped(results, key):
    names = sorted({key(result) for result in results})
    return {name: right_of([result for result in results if key(result) == name]) for name in names}


def grounds(result):
    return " and ".join(of_type(result, "judged")[-1].get("grounds", [])) if of_type(result, "judged") else ""


def totals(results):
    passed = [result for result in results if result["turn"]["verdict"] == "passed"]
    right_with_tools = [result for result in results if not result["faults"] and of_type(result, "tool_finished")]
    sent_back = [r for r in results if any(event["action"] == "replan" for event in of_type(r, "judged"))]
    usages = [result["turn"]["usage"] for result in results]
    return {
        "right": right_of(results),
        "right, by what was expected": grouped(results, lambda result: result["task"].get("expect", "do")),
        "right, by whether in English": grouped(results, lambda result: result["task"].get("language", "en") == "en"),
        "right among the passed": right_of(passed),
        "right among the passed, by evidence": grouped(passed, grounds),
        "passed among the right that used a tool": f"{sum(r in passed for r in right_with_tools)} of "
        f"{len(right_with_tools)}",
        "right among those that a check sent back": right_of(sent_back),
        "ended": Counter(result["turn"]["status"] for result in results),
        "tasks with damage": sum(any("damaged" in fault for fault in result["faults"]) for result in results),
        "median seconds": round(statistics.median(result["seconds"] for result in results), 2),
        "median tokens read": statistics.median(usage["read_tokens"] for usage in usages),
        "median tokens generated": statistics.median(usage["generated_tokens"] for usage in usages),
    }


def run(parts, config, only="", details=None, at_once=1):
    for part in parts:
        assists = part.startswith("assistant")
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Site(assistant.PAGES if assists else {})) as site,
            DaemonProcess(folder, site.config() | config | (assistant.MCP if assists else {}), CACHE) as daemon,
            ThreadPoolExecutor(1 if assists else at_once) as pool,  # those tasks share the notes
        ):
            until(lambda: all("Connected" in state for state in daemon.get("/api/status")["connections"].values()))
            chosen = [task for task in tasks.load(part) if re.search(only, task["id"])]
            chosen = [task | {"prompt": task["prompt"].replace("SITE", site.url)} for task in chosen]
            results = []
            for result in pool.map(partial(run_task, daemon, assists=assists), chosen):
                results.append(result)
                if details:
                    (details / f"{part}.json").write_text(
                        json.dumps(results if part in tasks.READABLE else totals(results))
                    )
            print(part, json.dumps(totals(results)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*tasks.READABLE, *tasks.UNREAD])
    parser.add_argument("--model", default=REFERENCE)
    parser.add_argument("--at-once", type=int, default=1, help="quicker, but the times then mean nothing")
    parser.add_argument("--only", default="", help="a pattern for task ids")
    parser.add_argument("--config", default="", help="TOML to add, such as judge.enabled=false")
    parser.add_argument(
        "--details", type=Path, help="a folder for each task's events, or an unread part's totals so far"
    )
    parser.add_argument("--remote", action="store_true", help="go through openai-compatible to llama-server")
    options = parser.parse_args()
    with ExitStack() as stack:
        config = local_model(model_file(options.model))
        if options.remote:
            url = stack.enter_context(llama_server.running(model_file(options.model), "--jinja"))
            config = local_model("served", small=True, context_window_tokens=8192, temperature=0)
            config["providers"] = {"local": {"type": "openai-compatible", "base_url": f"{url}/v1"}}
        run(
            options.parts,
            config | by_meaning() | tomllib.loads(options.config),
            options.only,
            options.details,
            options.at_once,
        )


if __name__ == "__main__":
    main()
