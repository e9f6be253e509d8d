"""Puts tools, earlier calls and their results in the shape that a chat template takes."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from daat_locus.core.model import FunctionCall, Message
from daat_locus.engine.call_syntax import CALL_ID, COMMON, call_row
from daat_locus.engine.chat_template import Row

OFFER = (
    "These tools can be called:\n<tools>\n{tools}\n</tools>\n"
    f"For each call, write:\n{COMMON.opening}NAME{COMMON.after_name}ARGUMENTS{COMMON.closing}\n"
    "If no tool fits, or a result is already given, answer in words."
)
Escape = Callable[[Any], Any]


def native_rows(messages: Sequence[Message], escape: Escape, one_call_each: bool) -> list[Row]:
    names = {call.id: call.name for message in messages for call in message.calls}
    results = {message.call_id: message for message in messages if message.role == "tool"}
    rows: list[Row] = []

    def result_row(message: Message) -> Row:
        about = {"tool_call_id": _short(message.call_id), "name": escape(names.get(message.call_id, ""))}
        return {"role": "tool", "content": escape(message.content)} | about

    for message in messages:
        calls = [(_short(call.id), (escape(call.name), escape(_arguments(call)))) for call in message.calls]
        if calls and one_call_each:
            for call, row in zip(message.calls, calls, strict=True):
                rows += [call_row("", [row]), *([result_row(results[call.id])] if call.id in results else [])]
        elif calls:
            rows.append(call_row(escape(message.content), calls))
        elif message.role != "tool":
            rows.append({"role": message.role, "content": escape(message.content)})
        elif not (one_call_each and message.call_id in names):
            rows.append(result_row(message))
    return rows


def written_rows(messages: Sequence[Message], escape: Escape) -> list[Row]:
    """For a template that writes no calls."""
    rows: list[Row] = []
    for earlier, message in zip([None, *messages], messages, strict=False):
        content = escape(message.content)
        if message.calls:
            calls = [escape(f"{call.name}{COMMON.after_name}{call.arguments}") for call in message.calls]
            content = f"{content}\n{COMMON.opening}{str(COMMON.between).join(calls)}{COMMON.closing}".lstrip()
        if message.role != "tool":
            rows.append({"role": message.role, "content": content})
            continue
        before = f"{rows.pop()['content']}\n" if earlier and earlier.role == "tool" else ""
        rows.append({"role": "user", "content": f"{before}<tool_response>\n{content}\n</tool_response>"})
    return rows


def with_offer(rows: list[Row], tools: Sequence[Row]) -> list[Row]:
    """For a template that shows no tools."""
    offer = OFFER.replace("{tools}", "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools))
    has_own = rows[0]["role"] == "system"
    return [{"role": "system", "content": f"{rows[0]['content']}\n\n" * has_own + offer}, *rows[has_own:]]


def _arguments(call: FunctionCall) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(call.arguments or "{}"))
    return {"arguments": call.arguments}


def _short(call_id: str) -> str:
    """Mistral's templates refuse an id of another length."""
    return hashlib.sha256(call_id.encode()).hexdigest()[: len(CALL_ID)]
