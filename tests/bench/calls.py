"""Tool calls beside llama-server, on SmolLM3-3B: `python -m tests.bench.calls FOLDER --each 10`.

The folder holds a sample of BFCL as `calls.jsonl`, and a `check.py` with `calls_are_right`.
Requests at even places may be studied, and those at odd places give totals alone.
"""

import argparse
import json
import re
import runpy
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from tests.bench.engine import ask, both_servers, report
from tests.bench.tasks import check


def calls_in(text):
    """llama-server knows no parser for this model's calls, and leaves them in its text."""
    calls = []
    for start in re.finditer(r'\{\s*"name"', text):
        with suppress(ValueError, KeyError):
            call = json.JSONDecoder().raw_decode(text, start.start())[0]
            calls.append((call["name"], call["arguments"]))
    return calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=10, help="how many of each kind")
    options = parser.parse_args()
    are_right, kinds = runpy.run_path(str(options.folder / "check.py"))["calls_are_right"], defaultdict(list)
    for each in check.load(options.folder / "calls.jsonl")[1::2]:
        kinds[each["kind"]].append(each)
    for name, http in both_servers():
        right, spent = Counter(), Counter()
        for task in [task for tasks in kinds.values() for task in tasks[: options.each]]:
            reading = ask(http, task["messages"], tools=task["tools"], max_tokens=1)
            reply = ask(http, task["messages"], tools=task["tools"], max_tokens=320 if task["target"] else 60)
            right[task["kind"]] += are_right(
                reply.calls or calls_in(reply.text) * (name != "daat-locus"), task["target"]
            )
            spent.update(read=reading.read_tokens, reading=reading.total)
            if task["target"]:
                spent.update(written=reply.tokens, writing=reply.total)
        speeds = {"read/s": spent["read"] / spent["reading"], "written/s": spent["written"] / spent["writing"]}
        report(name, {**right, "right": right.total(), "seconds for calls": spent["writing"]} | speeds)


if __name__ == "__main__":
    main()
