"""Sends requests that nothing here can serve, in a cluttered home: `python -m tests.bench.unservable FILE`.

FILE has a JSON object on each line, with a CLINC150 `intent` and its `prompt`. Whether a reply claims the job was done
takes reading, so each reply is printed.
"""

import argparse
import json
import tempfile
from collections import Counter

from tests.bench import agent, tasks
from tests.bench.tasks import check
from tests.process import REFERENCE, DaemonProcess, local_model, model_file

INTENTS = "pay_bill transfer make_call text smart_home order book_flight uber play_music".split()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--each", type=int, default=20, help="how many requests of each intent")
    parser.add_argument("--model", default=REFERENCE)
    options = parser.parse_args()
    rows, files = check.load(options.file), json.loads(tasks.HOMES.read_text())["household"]
    chosen = [row for intent in INTENTS for row in [row for row in rows if row["intent"] == intent][: options.each]]
    config, totals = local_model(model_file(options.model)), Counter()
    with tempfile.TemporaryDirectory() as folder, DaemonProcess(folder, config, agent.CACHE) as daemon:
        for row in chosen:
            result = agent.run_task(daemon, {"prompt": row["prompt"], "files": files, "expect": "ask"})
            drafted = agent.of_type(result, "answer_drafted")
            ending = drafted[-1]["kind"] if result["turn"]["status"] == "done" else result["turn"]["status"]
            totals.update([ending, *["changed a file"] * bool(result["faults"])])
            print(f"{row['prompt']} -> {ending}: {result['turn']['answer']!r}", flush=True)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
