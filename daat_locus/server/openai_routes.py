"""The OpenAI-compatible routes, over the configured models."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from fastapi import Request as HttpRequest
from fastapi.responses import JSONResponse, StreamingResponse

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Busy, Invalid, NotFound, Problem
from daat_locus.core.model import Finished, Model, Request, Text, Usage, complete
from daat_locus.providers.models import Models
from daat_locus.runtime import tool_calling
from daat_locus.server import errors
from daat_locus.server.openai_shapes import ChatRequest
from daat_locus.store.log import new_id

MAX_COMPLETIONS = 128
Delta = dict[str, Any]
Ending = tuple[str, Usage]


async def _deltas(model: Model, body: ChatRequest) -> AsyncGenerator[Delta | Ending]:
    request, spent = body.as_request(), Usage()
    if functions := body.callable_functions():
        choosing = replace(request, schema=tool_calling.call_schema(functions, body.may_skip_tools), stop=())
        text, finished = await complete(model, choosing)
        if finished.reason == "length":
            yield "length", finished.usage
            return
        if (call := json.loads(text))["name"] != tool_calling.NO_TOOL:
            function = {"name": call["name"], "arguments": json.dumps(call["arguments"], ensure_ascii=False)}
            yield {"tool_calls": [{"index": 0, "id": f"call_{new_id()}", "type": "function", "function": function}]}
            yield "tool_calls", finished.usage
            return
        request, spent = _without_tools(body), Usage(generated_tokens=finished.usage.generated_tokens)
    async with aclosing(model.stream(request)) as chunks:
        async for chunk in chunks:
            if isinstance(chunk, Text):
                yield {"reasoning_content" if chunk.reasoning else "content": chunk.text}
            elif isinstance(chunk, Finished):
                yield chunk.reason, chunk.usage + spent


def _without_tools(body: ChatRequest) -> Request:
    """With the tool list still in view, a small model would write another call as prose."""
    return body.model_copy(update={"tools": None, "tool_choice": None}).as_request()


def _usage(usage: Usage) -> dict[str, Any]:
    prompt = usage.read_tokens + usage.cached_tokens
    return {
        "prompt_tokens": prompt,
        "completion_tokens": usage.generated_tokens,
        "total_tokens": prompt + usage.generated_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


async def _whole(head: dict[str, Any], deltas: AsyncIterator[Delta | Ending]) -> Response:
    message: dict[str, Any] = {"role": "assistant", "content": ""}
    async for delta in deltas:
        if isinstance(delta, tuple):
            reason, usage = delta
        elif "tool_calls" in delta:
            message |= delta | {"content": None}
        else:
            message |= {key: message.get(key, "") + text for key, text in delta.items()}
    choice = {"index": 0, "message": message, "finish_reason": reason, "logprobs": None}
    return JSONResponse(head | {"object": "chat.completion", "choices": [choice], "usage": _usage(usage)})


async def _streamed(head: dict[str, Any], deltas: AsyncGenerator[Delta | Ending], with_usage: bool) -> Response:
    first = await anext(deltas)  # an early error still gets its own status

    def event(choices: list[dict[str, Any]], **extra: Any) -> str:
        return f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | extra)}\n\n"

    def events(delta: Delta | Ending) -> str:
        if isinstance(delta, dict):
            return event([{"index": 0, "delta": delta, "finish_reason": None}])
        usage = event([], usage=_usage(delta[1])) if with_usage else ""
        return event([{"index": 0, "delta": {}, "finish_reason": delta[0]}]) + usage + "data: [DONE]\n\n"

    async def lines() -> AsyncIterator[str]:
        async with aclosing(deltas):
            yield events({"role": "assistant", "content": ""}) + events(first)
            try:
                async for delta in deltas:
                    yield events(delta)
            except Problem as problem:
                yield f"data: {json.dumps(errors.body(problem))}\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream")


def router(models: Models, settings: Callable[[], Settings]) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    slots = asyncio.Semaphore(MAX_COMPLETIONS)

    async def limited(body: ChatRequest) -> AsyncGenerator[Delta | Ending]:
        if slots.locked():
            raise Busy(f"{MAX_COMPLETIONS} completions are in progress.", "Try again shortly.")
        async with slots, aclosing(_deltas(await models.get(body.model), body)) as deltas:
            async for delta in deltas:
                yield delta

    @routes.get("/models")
    async def list_models() -> dict[str, Any]:
        data = [
            {"id": key, "object": "model", "created": 0, "owned_by": model.provider}
            for key, model in settings().models.items()
        ]
        return {"object": "list", "data": data}

    @routes.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
    async def create_chat_completion(body: ChatRequest, http: HttpRequest) -> Response:
        head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": body.model}
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        work = asyncio.ensure_future(
            _streamed(head, limited(body), with_usage) if body.stream else _whole(head, limited(body))
        )
        hung_up = asyncio.ensure_future(http.receive())
        try:
            await asyncio.wait([work, hung_up], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else Response(status_code=499)
        except Invalid as problem:
            problem.status = 400
            raise
        except NotFound as problem:
            problem.code = "model_not_found"
            raise
        finally:
            work.cancel()
            hung_up.cancel()

    return routes
