"""A GGUF's own chat template, as text: it renders messages, and shows where a reply starts and ends."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import jinja2
import jinja2.ext
from jinja2.nodes import Node
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from daat_locus.core.errors import Invalid

Row = dict[str, Any]
THINK, END_THINK = "<think>", "</think>"
QUESTION: Row = {"role": "user", "content": "QUESTIONPROBE"}
ANSWER: Row = {"role": "assistant", "content": "ANSWERPROBE"}
TAG = re.compile("<[^<>]+>")


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own filter sorts keys and escapes HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, default=list, **layout)


class _GenerationTag(jinja2.ext.Extension):
    """`{% generation %}` marks the assistant's text for training, and means nothing here."""

    tags = {"generation"}  # noqa: RUF012  (the base class declares it so)

    def parse(self, parser: Parser) -> list[Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class ChatTemplate:
    def __init__(self, source: str, bos: str, eos: str) -> None:
        # A template comes with a downloaded file, so it is not trusted.
        environment = SandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        environment.globals.update(raise_exception=_refuse, bos_token=bos, eos_token=eos, functions="[]", datetime="")
        environment.filters["tojson"] = _to_json
        try:
            self._template = environment.from_string(source)
        except jinja2.TemplateError as error:
            raise Invalid(f"The model's chat template cannot be read: {error}.", "Set engine.template.") from None
        self._stop_short, self._go_on, self.ending = "", "", ""
        with suppress(Invalid, ValueError):  # each request will then say what is wrong
            self._find_reply()

    def render(
        self,
        rows: Sequence[Row],
        tools: Sequence[Row] = (),
        think: bool = False,
        reply: bool = False,
        today: Callable[[str], str] = lambda _: "",
    ) -> str:
        """With `reply` it ends where the answer starts, or inside an open thought with `think`."""
        offered = {"tools": list(tools)} if tools else {}
        text = self._rendered(rows, add_generation_prompt=reply, enable_thinking=think, strftime_now=today, **offered)
        if not reply:
            return text
        if think:
            return text if text.rstrip().endswith(THINK) else f"{text}{THINK}\n"
        return text.removesuffix(self._stop_short) + self._go_on

    def _find_reply(self) -> None:
        """Some templates stop short of the answer's own header, and some open a thought that nobody asked for."""
        prompt = self._rendered([QUESTION], add_generation_prompt=True).partition(QUESTION["content"])[2]
        header, self.ending = (
            self._rendered([QUESTION, ANSWER]).rpartition(QUESTION["content"])[2].split(ANSWER["content"])
        )
        shared = shared_start(prompt, header)
        beyond = prompt[len(shared) :]
        if not beyond:
            self._go_on = header[len(shared) :].rstrip(" ")
        elif prompt.rstrip().endswith(THINK):
            self._go_on = f"\n{END_THINK}\n\n"
        elif len(TAG.findall(beyond)) < 2 and END_THINK not in beyond:
            self._stop_short, self._go_on = beyond, header[len(shared) :]
        if (prompt + self._go_on).rstrip().endswith(THINK):
            self._go_on += f"\n{END_THINK}\n\n"

    def _rendered(self, rows: Sequence[Row], **given: Any) -> str:
        values = {"add_generation_prompt": False, "enable_thinking": False, "strftime_now": lambda _: ""} | given
        faults = []
        for reshape in (list, _with_empty_thoughts, _with_written_arguments, _alternating):
            try:
                return self._template.render(values, messages=reshape(rows))
            except (jinja2.TemplateError, TypeError, AttributeError, LookupError) as error:
                faults.append(error)
        raise Invalid(f"The model's chat template refused these messages: {faults[0]}.")


def shared_start(*texts: str) -> str:
    """It never ends inside a tag."""
    return re.sub("<[^<>]*$", "", os.path.commonprefix(texts))  # noqa: RUF071  (these are not paths)


def _with_empty_thoughts(rows: Sequence[Row]) -> list[Row]:
    return [row | {"reasoning_content": ""} if row["role"] == "assistant" else row for row in rows]


def _with_written_arguments(rows: Sequence[Row]) -> list[Row]:
    def written(call: Row) -> Row:
        return call | {"function": call["function"] | {"arguments": _to_json(call["function"]["arguments"])}}

    return [row | {"tool_calls": [*map(written, row["tool_calls"])]} if "tool_calls" in row else row for row in rows]


def _alternating(rows: Sequence[Row]) -> list[Row]:
    """The same text for templates that know no system role, or that insist on taking turns."""
    merged: list[Row] = []
    for row in rows:
        role = "user" if row["role"] == "system" else row["role"]
        if merged and merged[-1]["role"] == role != "tool" and "tool_calls" not in merged[-1]:
            merged[-1] = row | {"role": role, "content": f"{merged[-1]['content']}\n\n{row['content']}"}
        else:
            merged.append(row | {"role": role})
    return merged
