"""The engine beside llama-server, both through /v1/chat/completions: `python -m tests.bench.engine`."""

import json
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx2
import psutil

from daat_locus.config.settings import EngineSettings
from daat_locus.core.model import object_schema
from tests.bench import llama_server
from tests.process import SMALL, DaemonProcess, local_model, model_file

TEXT, WHOLE, TRUTH = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
STORIES = [
    f"Write a long story about {hero}."
    for hero in ("a lighthouse keeper", "two rival bakers", "a lost kite", "a night train")
]
OBJECTS = {
    "Describe Ines Duarte, a 44-year-old pilot who is married.": {
        "full_name": TEXT,
        "age_in_years": WHOLE,
        "occupation": TEXT,
        "is_married": TRUTH,
    },
    "Book a table for 6 at Osteria Blu, indoors, for dinner.": {
        "restaurant_name": TEXT,
        "party_size": WHOLE,
        "meal": {"type": "string", "enum": ["breakfast", "lunch", "dinner"]},
        "outdoor_seating": TRUTH,
    },
    "Get the 3-day forecast for Tromso, Norway, in Celsius.": {
        "city": TEXT,
        "country": TEXT,
        "days": WHOLE,
        "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]},
    },
}
CODE = """def merge_ranges(ranges):
    ordered = sorted(ranges, key=lambda pair: pair[0])
    merged = []
    for start, end in ordered:
        if merged and start <= merged[-1][1]:
            previous_start, previous_end = merged.pop()
            merged.append((previous_start, max(previous_end, end)))
        else:
            merged.append((start, end))
    if not merged:
        raise ValueError("there are no ranges to merge")
    return merged
"""
LETTER = (
    "Dear neighbours, the water will be turned off on Tuesday from nine until noon while the council replaces the "
    "valve outside number twelve. Please fill a kettle beforehand and avoid running your washing machine. If the "
    "water looks cloudy afterwards, let the cold tap run for a few minutes. Parking will be suspended on the north "
    "side of the street, and the bins will be collected a day late. Thank you for your patience."
)
REPEATS = [
    f"Repeat this code exactly, and write nothing else:\n\n{CODE}",
    f"Copy this letter word for word, but change Tuesday to Friday:\n\n{LETTER}",
]
KV_MB = 9420 * 24 * 2 * 32 * 64 * 2 / 2**20  # cells, layers, keys and values, heads, head size, bytes
BEST_FLAGS = ["--spec-type", "ngram-simple", "--cache-reuse", "64"]


@dataclass
class Timing:
    first: float
    total: float
    tokens: int
    text: str


def ask(http, messages, **body):
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    body = {"model": "local", "messages": messages, "temperature": 0, "max_tokens": 160, "stream": True} | body
    started, first, text = time.perf_counter(), None, ""
    with http.stream("POST", "/v1/chat/completions", json=body | {"stream_options": {"include_usage": True}}) as reply:
        for line in reply.raise_for_status().iter_lines():
            chunk = json.loads(line[6:]) if line.startswith("data: {") else {}
            text += "".join(choice["delta"].get("content") or "" for choice in chunk.get("choices", []))
            first = first or (time.perf_counter() - started if text else None)
            if chunk.get("usage"):
                tokens = chunk["usage"]["completion_tokens"]
    return Timing(first, time.perf_counter() - started, tokens, text)


def generation(http, prompt, **body):
    """The median of three runs, with the prompt already cached on both sides."""
    ask(http, prompt, max_tokens=1)
    return sorted((ask(http, prompt, **body) for _ in range(3)), key=lambda timing: timing.total)[1]


def rate(timings):
    return sum(timing.tokens for timing in timings) / sum(timing.total for timing in timings)


def workloads(http):
    def shaped(fields):
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": object_schema(fields)}}

    objects = [
        generation(http, f"{text} Reply in JSON.", response_format=shaped(fields)) for text, fields in OBJECTS.items()
    ]
    assert all(json.loads(timing.text) for timing in objects)
    return {
        "prose tokens/s": rate([generation(http, story, max_tokens=64) for story in STORIES[:2]]),
        "objects/s": len(objects) / sum(timing.total for timing in objects),
        "repeated tokens/s": rate([generation(http, prompt) for prompt in REPEATS]),
    }


def four_streams(http):
    for story in STORIES:
        ask(http, story, max_tokens=1)
    alone = rate([ask(http, story, max_tokens=64) for story in STORIES])
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda story: ask(http, story, max_tokens=64), STORIES))
    return sum(timing.tokens for timing in together) / max(timing.total for timing in together) / alone


def status_latency(daemon):
    def median():
        times = []
        for _ in range(100):
            time.sleep(0.01)
            times.append(daemon.http.get("/api/status").elapsed.total_seconds())
        return statistics.median(times)

    idle = median()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(ask, daemon.http, STORIES[2], max_tokens=120)
        return {"idle ms": idle * 1000, "busy ms": median() * 1000}


def returning(http):
    conversations = [
        [{"role": "user", "content": f"Log {number}:\n{prose(108, number)}Say OK."}] for number in range(8)
    ]
    cold = [ask(http, messages, max_tokens=3) for messages in conversations]
    follow_up = {"role": "user", "content": "Thanks. Who came first?"}
    warm = [
        ask(http, [*messages, {"role": "assistant", "content": first.text}, follow_up], max_tokens=1)
        for messages, first in zip(conversations, cold, strict=True)
    ]
    return {
        "reading again s": statistics.median(t.first for t in cold),
        "returning s": statistics.median(t.first for t in warm),
    }


def first_turn(daemon):
    """From the model being loaded to the first token of a reply, so that warming up counts."""
    from websockets.sync.client import connect

    daemon.start(wait_until_ready=False)
    session = daemon.session()
    while daemon.get("/api/status")["models"][0]["state"] != "ready":
        time.sleep(0.02)
    started = time.perf_counter()
    with connect(
        f"ws://127.0.0.1:{daemon.port}/api/sessions/{session}/stream", additional_headers=daemon.headers, proxy=None
    ) as socket:
        socket.send(json.dumps({"type": "turn", "text": "Name a large river."}))
        while (kind := json.loads(socket.recv())["type"]) != "text_delta":
            assert kind != "turn_ended"
    return time.perf_counter() - started


def prose(lines, seed):
    subjects = ["The committee", "Our supplier", "The night shift", "A visitor", "The north depot", "The auditor"]
    verbs = ["reviewed", "postponed", "approved", "questioned", "repainted", "measured"]
    objects = ["the loading bay", "the spring rota", "a damaged pallet", "the canteen menu", "the fire drill"]
    pick = random.Random(seed).choice
    return "".join(f"{pick(subjects)} {pick(verbs)} {pick(objects)} in week {n % 52 + 1}.\n" for n in range(lines))


def report(name, figures):
    print(name, json.dumps({key: round(value, 2) for key, value in figures.items()}), flush=True)


def main(quick):
    model = model_file(SMALL)
    baselines = {}
    for name, flags in {"llama-server": [], "llama-server, best flags": BEST_FLAGS}.items():
        with (
            llama_server.running(model, *flags) as url,
            httpx2.Client(base_url=url, timeout=600, trust_env=False) as http,
        ):
            baselines[name] = workloads(http)
            report(name, baselines[name])
    with tempfile.TemporaryDirectory() as folder:
        # With small = false nothing is warmed, which these requests would not use anyway.
        with DaemonProcess(f"{folder}/api", local_model(model, small=False)) as daemon:
            ours = workloads(daemon.http)
            report("daat-locus", ours)
            for name, theirs in baselines.items():
                report(f"ratio to {name}", {key: ours[key] / theirs[key] for key in ours})
            report("four streams", {"ratio": four_streams(daemon.http)})
            report("status", status_latency(daemon))
            if quick:
                return
            report("eight conversations", returning(daemon.http))
            resident = psutil.Process(daemon.process.pid).memory_info().rss / 2**20
            allowed = model.stat().st_size / 2**20 + KV_MB + EngineSettings().ram_cache_mb + 250
            report("memory", {"resident MB": resident, "allowed MB": allowed})
        daemon, times = DaemonProcess(f"{folder}/agent", local_model(model)), {}
        for name in ("empty cache s", "after a restart s"):
            try:
                times[name] = first_turn(daemon)
            finally:
                daemon.stop()
        report("first turn", times)


if __name__ == "__main__":
    main("--quick" in sys.argv)
