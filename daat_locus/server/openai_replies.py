"""A model's chunks as an OpenAI reply, whole or streamed, with one choice or several."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse

from daat_locus.core.errors import Problem
from daat_locus.core.model import Chunk, Finished, Text, Usage
from daat_locus.server import errors
from daat_locus.server.openai_shapes import ChatRequest
from daat_locus.store.log import new_id

Numbered = AsyncGenerator[tuple[int, Text | Finished]]


async def merged(streams: Sequence[AsyncGenerator[Chunk]]) -> Numbered:
    """Each chunk comes with the number of its choice."""
    arrived: asyncio.Queue[tuple[int, Text | Finished] | Exception] = asyncio.Queue()

    async def pump(number: int) -> None:
        try:
            async with aclosing(streams[number]) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, Text | Finished):
                        arrived.put_nowait((number, chunk))
        except Exception as error:
            arrived.put_nowait(error)

    tasks, left = [asyncio.create_task(pump(number)) for number in range(len(streams))], len(streams)
    try:
        while left:
            if isinstance(item := await arrived.get(), Exception):
                raise item
            left -= isinstance(item[1], Finished)
            yield item
    finally:
        for task in tasks:
            task.cancel()


def _delta(chunk: Text | Finished, body: ChatRequest) -> dict[str, Any]:
    if isinstance(chunk, Text):
        return {"reasoning_content" if chunk.reasoning else "content": chunk.text}
    calls = [
        {"index": index, "id": call.id or f"call_{new_id()}", "type": "function"}
        | {"function": {"name": call.name, "arguments": call.arguments}}
        for index, call in enumerate(chunk.calls)
    ]
    if not calls:
        return {}
    return {"function_call": calls[0]["function"]} if body.is_older_form else {"tool_calls": calls}


def _reason(finished: Finished, body: ChatRequest) -> str:
    if finished.calls and finished.reason == "stop":
        return "function_call" if body.is_older_form else "tool_calls"
    return finished.reason


def _usage(spent: Sequence[Usage]) -> dict[str, Any]:
    prompt, generated = spent[0].read_tokens + spent[0].cached_tokens, sum(each.generated_tokens for each in spent)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": generated,
        "total_tokens": prompt + generated,
        "prompt_tokens_details": {"cached_tokens": min(each.cached_tokens for each in spent)},
    }


async def whole(head: dict[str, Any], chunks: Numbered, body: ChatRequest) -> Response:
    choices: list[dict[str, Any]] = [
        {"index": index, "message": {"role": "assistant", "content": ""}, "logprobs": None}
        for index in range(body.n or 1)
    ]
    spent = []
    async with aclosing(chunks):
        async for number, chunk in chunks:
            message, delta = choices[number]["message"], _delta(chunk, body)
            if isinstance(chunk, Text):
                message |= {key: message.get(key, "") + text for key, text in delta.items()}
                continue
            message |= delta | ({"content": message["content"].strip() or None} if delta else {})
            choices[number]["finish_reason"] = _reason(chunk, body)
            spent.append(chunk.usage)
    return JSONResponse(head | {"object": "chat.completion", "choices": choices, "usage": _usage(spent)})


async def streamed(head: dict[str, Any], chunks: Numbered, body: ChatRequest) -> Response:
    first, spent = await anext(chunks), list[Usage]()  # an early error still gets its own status

    def event(choices: list[dict[str, Any]], **extra: Any) -> str:
        return f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | extra)}\n\n"

    def change(number: int, delta: dict[str, Any], reason: str | None = None) -> str:
        return event([{"index": number, "delta": delta, "finish_reason": reason}])

    def events(number: int, chunk: Text | Finished) -> str:
        text = change(number, delta) if (delta := _delta(chunk, body)) else ""
        if isinstance(chunk, Text):
            return text
        spent.append(chunk.usage)
        return text + change(number, {}, _reason(chunk, body))

    async def lines() -> AsyncIterator[str]:
        async with aclosing(chunks):
            yield "".join(change(n, {"role": "assistant", "content": ""}) for n in range(body.n or 1)) + events(*first)
            try:
                async for number, chunk in chunks:
                    yield events(number, chunk)
            except Problem as problem:
                yield f"data: {json.dumps(errors.body(problem))}\n\n"
                return
        wants_usage = body.stream_options and body.stream_options.include_usage
        yield (event([], usage=_usage(spent)) if wants_usage else "") + "data: [DONE]\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream")
