"""The two OpenAI wire formats, each written once. A stream that ends without its closing signal yields no Finished."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from openai import AsyncOpenAI

from daat_locus.core.errors import ContextOverflow, Unavailable
from daat_locus.core.model import Finished, FunctionCall, Message, Request, Text, Usage


@dataclass(frozen=True)
class Options:
    model: str
    effort: str | None
    cap_field: str
    """Chat servers differ on the name of the output limit."""


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _usage(prompt: int, generated: int, details: Any) -> Usage:
    cached = getattr(details, "cached_tokens", 0) or 0
    return Usage(read_tokens=(prompt or 0) - cached, cached_tokens=cached, generated_tokens=generated or 0)


def _sampling(request: Request) -> dict[str, Any]:
    return _present(temperature=request.temperature, top_p=None if request.top_p == 1 else request.top_p)


def _tool_rules(request: Request) -> dict[str, Any]:
    choice = None if request.tool_choice == "auto" else request.tool_choice
    return (
        _present(tool_choice=choice, parallel_tool_calls=False if request.one_call else None)
        if request.functions
        else {}
    )


def _chat_message(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    extras = _present(tool_calls=calls or None, tool_call_id=message.call_id or None)
    return {"role": message.role, "content": message.content} | extras


def _response_items(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.content}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    return calls or [{"role": message.role, "content": message.content}]


async def chat(client: AsyncOpenAI, request: Request, options: Options) -> AsyncGenerator[Text | Finished]:
    shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    body = (
        _sampling(request)
        | _tool_rules(request)
        | _present(
            model=options.model,
            messages=list(map(_chat_message, request.messages)),
            tools=[{"type": "function", "function": vars(function)} for function in request.functions] or None,
            stream_options={"include_usage": True},
            reasoning_effort=options.effort,
            response_format=None if request.schema is None else shape,
            seed=request.seed,
            presence_penalty=request.presence_penalty or None,
            frequency_penalty=request.frequency_penalty or None,
            stop=list(request.stop) or None,
            **{options.cap_field: request.max_tokens},
        )
    )
    reason, usage, calls = None, Usage(), dict[object, FunctionCall]()
    async with await client.chat.completions.create(stream=True, **body) as stream:
        async for chunk in stream:
            if chunk.usage:
                usage = _usage(
                    chunk.usage.prompt_tokens, chunk.usage.completion_tokens, chunk.usage.prompt_tokens_details
                )
            for choice in chunk.choices or []:
                if thought := getattr(choice.delta, "reasoning_content", None) or getattr(
                    choice.delta, "reasoning", None
                ):
                    yield Text(thought, reasoning=True)
                if text := getattr(choice.delta, "content", None):
                    yield Text(text)
                for part in getattr(choice.delta, "tool_calls", None) or []:
                    # Some servers give no index, or the same one to each call, and then send each call whole.
                    is_new = part.index not in calls or (part.id and part.id != calls[part.index].id)
                    if is_new and part.index in calls:
                        calls = {(object() if key == part.index else key): call for key, call in calls.items()}
                    call = FunctionCall(part.id or "", "", "") if is_new else calls[part.index]
                    name, arguments = (getattr(part.function, field, None) or "" for field in ("name", "arguments"))
                    calls[part.index] = FunctionCall(call.id, call.name or name, call.arguments + arguments)
                reason = choice.finish_reason or reason
    if reason == "content_filter":
        raise Unavailable("The provider's content filter stopped the reply.")
    if reason:
        yield Finished("length" if reason == "length" else "stop", usage, calls=list(calls.values()))


async def responses(client: AsyncOpenAI, request: Request, options: Options) -> AsyncGenerator[Text | Finished]:
    system = "\n\n".join(message.content for message in request.messages if message.role == "system")
    shape = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": False}
    body = (
        _sampling(request)
        | _tool_rules(request)
        | _present(
            model=options.model,
            instructions=system or "Follow the user's request.",
            input=[
                item for message in request.messages if message.role != "system" for item in _response_items(message)
            ],
            tools=[{"type": "function", "strict": False, **vars(function)} for function in request.functions] or None,
            store=False,
            reasoning={"effort": options.effort} if options.effort else None,
            text=None if request.schema is None else {"format": shape},
            max_output_tokens=request.max_tokens and max(request.max_tokens, 16),
        )
    )
    calls = []
    async with await client.responses.create(stream=True, **body) as stream:
        async for event in stream:
            match event.type:
                case "response.output_text.delta":
                    yield Text(event.delta)
                case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                    yield Text(event.delta, reasoning=True)
                case "response.output_item.done" if event.item.type == "function_call":
                    calls.append(FunctionCall(event.item.call_id, event.item.name, event.item.arguments))
                case "response.completed" | "response.incomplete":
                    used = event.response.usage
                    usage = (
                        _usage(used.input_tokens, used.output_tokens, used.input_tokens_details) if used else Usage()
                    )
                    yield Finished("stop" if event.type == "response.completed" else "length", usage, calls=calls)
                    return
                case "response.failed" | "error":
                    error = event if event.type == "error" else event.response.error
                    kind = ContextOverflow if getattr(error, "code", "") == "context_length_exceeded" else Unavailable
                    raise kind(f"The provider failed: {getattr(error, 'message', 'no reason given')}")
