"""Prompt files, and the smallest model call: choosing one of a few words."""

import functools
import json
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

import jinja2

from daat_locus.core.errors import Unavailable
from daat_locus.core.model import Message, Model, Request, complete, object_schema

WORTH_TELLING_APART = 0.1
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("daat_locus.agent", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(name: str, **values: Any) -> str:
    return _templates.get_template(f"{name}.jinja").render(values).strip()


def exchange(question: str, reply: str) -> list[Message]:
    return [Message("user", question), Message("assistant", reply)]


@functools.cache
def example_file(name: str) -> list[Any]:
    source = files("daat_locus.agent").joinpath("prompts", "examples", f"{name}.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(source)["examples"])


def example_pairs(name: str) -> list[tuple[str, str]]:
    """Each is what the model reads, and what it should write."""
    return [(question, reply) for question, reply in example_file(name)]


def with_examples(system: str, pairs: Sequence[tuple[str, str]]) -> list[Message]:
    return [Message("system", system), *(message for pair in pairs for message in exchange(*pair))]


async def choose(model: Model, request: Request, options: Sequence[str]) -> dict[str, float]:
    """Each option's probability, read from one token where the model tells it."""
    request = replace(request, temperature=0, may_think=False, undated=True)
    if model.profile.local:
        text, finished = await complete(model, replace(request, grammar=f"start: {one_of(options)}", max_tokens=1))
        odds = dict.fromkeys(options, 0.0)
        for start, chance in (finished.odds or {text: 1.0}).items():
            begun = [option for option in options if option.startswith(start)]
            for option, share in (await _shares(model, request, begun, chance)).items():
                odds[option] += chance * share
        return odds
    schema = object_schema({"choice": {"type": "string", "enum": list(options)}})
    # Examples in another form than the reply's leave a small model guessing.
    messages = [
        replace(message, content=json.dumps({"choice": message.content})) if message.role == "assistant" else message
        for message in request.messages
    ]
    text, finished = await complete(model, replace(request, messages=messages, schema=schema))
    if finished.reason != "stop":
        raise Unavailable(f"The model {model.profile.key} was cut off.", "Raise its output limit.")
    return {option: float(option == json.loads(text)["choice"]) for option in options}


def one_of(texts: Sequence[str]) -> str:
    """As alternatives in a grammar."""
    return " | ".join(json.dumps(text, ensure_ascii=False) for text in texts)


async def _shares(model: Model, request: Request, options: list[str], chance: float) -> dict[str, float]:
    """In some vocabularies options share their first token, and the model has to write on to tell them apart."""
    if len(options) < 2 or chance < WORTH_TELLING_APART:
        return {option: 1 / len(options) for option in options}
    text, finished = await complete(model, replace(request, grammar=f"start: {one_of(options)}", max_tokens=32))
    rest = (1 - finished.confidence) / (len(options) - 1)
    return {option: finished.confidence if option == text else rest for option in options}
