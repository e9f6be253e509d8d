"""The engine beside llama-server, both through /v1/chat/completions: `python -m tests.bench.engine`."""

import json
import random
import tempfile
import time
import tomllib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import httpx2

from daat_locus.agent import context
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import render
from daat_locus.core.model import Message, Profile, object_schema
from daat_locus.engine.native import gains_by_repacking
from daat_locus.tools.catalogue import built_in_tools
from tests.bench import llama_server
from tests.process import REFERENCE, DaemonProcess, local_model, model_file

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
INPUTS = tomllib.loads(Path(__file__).with_name("engine_inputs.toml").read_text())


@dataclass
class Timing:
    first: float = 0
    total: float = 0
    tokens: int = 0
    read_tokens: int = 0
    text: str = ""
    calls: list = field(default_factory=list)


def ask(http, messages, **body):
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    body = {"model": "local", "messages": messages, "temperature": 0, "max_tokens": 160, "stream": True} | body
    started, timing = time.perf_counter(), Timing()
    calls = defaultdict(lambda: {"name": "", "arguments": ""})
    with http.stream("POST", "/v1/chat/completions", json=body | {"stream_options": {"include_usage": True}}) as reply:
        for line in reply.raise_for_status().iter_lines():
            chunk = json.loads(line[6:]) if line.startswith("data: {") else {}
            for delta in (choice["delta"] for choice in chunk.get("choices", [])):
                timing.text += delta.get("content") or ""
                for call in delta.get("tool_calls") or []:
                    for key, text in call["function"].items():
                        calls[call["index"]][key] += text
            timing.first = timing.first or (time.perf_counter() - started) * bool(timing.text)
            if usage := chunk.get("usage"):
                timing.tokens = usage["completion_tokens"]
                timing.read_tokens = usage["prompt_tokens"] - usage["prompt_tokens_details"]["cached_tokens"]
    timing.total = time.perf_counter() - started
    with suppress(ValueError):  # a call that the limit cut off
        timing.calls = [(call["name"], json.loads(call["arguments"])) for call in calls.values()]
    return timing


def generation(http, prompt, **body):
    """With the prompt already cached."""
    ask(http, prompt, max_tokens=1)
    return ask(http, prompt, **body)


def both_servers():
    model = model_file(REFERENCE)
    flags = ["--spec-type", "ngram-simple", "--cache-reuse", "64", "--reasoning", "off", "--ctx-size", "8192"]
    flags += ["--no-repack"] * (not gains_by_repacking(model))
    with llama_server.running(model, *flags) as url, httpx2.Client(base_url=url, timeout=900, trust_env=False) as http:
        yield "llama-server", http
    # With small = false nothing is warmed, which these requests would not use anyway.
    with tempfile.TemporaryDirectory() as folder, DaemonProcess(folder, local_model(model, small=False)) as daemon:
        yield "daat-locus", daemon.http


def as_the_planner(request):
    model = SimpleNamespace(profile=Profile("", 8192, 0, 0, 0, small=True, local=True))
    messages = context.prefix(model, Conversation("", "", "", "", [], built_in_tools()), "calculate")
    opening = render("opening", summary="", skills_index="", profile=())
    text = render("request", day=context.EXAMPLE_DAY, time=context.EXAMPLE_TIME, files="", shown=[], request=request)
    return [{"role": each.role, "content": each.content} for each in [*messages, Message("user", f"{opening}\n{text}")]]


def rate(timings):
    return sum(timing.tokens for timing in timings) / sum(timing.total for timing in timings)


def objects_a_minute(http):
    timings = []
    for text, fields in OBJECTS.items():
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": object_schema(fields)}}
        prompt = f"Reply in JSON of this schema: {json.dumps(object_schema(fields))}\n\n{text}"
        timings.append(generation(http, prompt, response_format=shape))
    assert all(json.loads(timing.text) for timing in timings)
    return 60 * len(timings) / sum(timing.total for timing in timings)


def workloads(http):
    objects = objects_a_minute(http)
    edits = [f"{order}, and write nothing else:\n\n{text}" for order, text in INPUTS["edits"]]
    reading = ask(http, prose(30, 1), max_tokens=1)
    return {
        "read/s": reading.read_tokens / reading.total,
        "prose": rate([generation(http, story, max_tokens=64) for story in STORIES]),
        "objects/min": objects,
        **{f"edit {number}": rate([generation(http, text, max_tokens=90)]) for number, text in enumerate(edits, 1)},
        "programs": rate([generation(http, as_the_planner(text), max_tokens=90) for text in INPUTS["programs"]]),
    }


def two_candidates(http):
    """Their time, against that of one."""
    prompts = [as_the_planner(text) for text in INPUTS["programs"]]
    options = {"max_tokens": 90, "temperature": 0.7, "seed": 1}
    one, two = (sum(generation(http, prompt, n=n, **options).total for prompt in prompts) for n in (1, 2))
    return two / one


def prose(lines, seed):
    subjects = ["The committee", "Our supplier", "The night shift", "A visitor", "The north depot", "The auditor"]
    verbs = ["reviewed", "postponed", "approved", "questioned", "repainted", "measured"]
    objects = ["the loading bay", "the spring rota", "a damaged pallet", "the canteen menu", "the fire drill"]
    pick = random.Random(seed).choice
    return "".join(f"{pick(subjects)} {pick(verbs)} {pick(objects)} in week {n % 52 + 1}.\n" for n in range(lines))


def report(name, figures):
    print(name, json.dumps({key: round(value, 2) for key, value in figures.items()}), flush=True)


def main():
    figures = {}
    for name, http in both_servers():
        figures[name] = workloads(http)
        report(name, figures[name])
        if name == "daat-locus":
            report("ratio", {key: value / figures["llama-server"][key] for key, value in figures[name].items()})
            report("two candidates", {"time against one": two_candidates(http)})


if __name__ == "__main__":
    main()
