"""The OpenAI-compatible routes, over the configured models, the embedding model and the agent."""

import asyncio
import base64
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from fastapi import Request as HttpRequest

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Busy, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from daat_locus.core.model import Chunk
from daat_locus.indexing.meaning import Meaning
from daat_locus.providers.models import Models
from daat_locus.runtime.agent_chat import AgentChat
from daat_locus.server import openai_replies
from daat_locus.server.openai_shapes import ChatRequest, EmbeddingRequest
from daat_locus.store.log import new_id

AGENT = "daat-locus"
MAX_COMPLETIONS, MAX_EMBEDDED = 128, 2048


def router(models: Models, agent: AgentChat, meaning: Meaning, settings: Callable[[], Settings]) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    slots = asyncio.Semaphore(MAX_COMPLETIONS)

    def offered(http: HttpRequest) -> list[dict[str, Any]]:
        owners = {key: model.provider for key, model in settings().models.items()}
        owners |= {AGENT: AGENT} if http.state.caller.scope != "inference" and AGENT not in owners else {}
        return [{"id": key, "object": "model", "created": 0, "owned_by": owner} for key, owner in owners.items()]

    async def choices(body: ChatRequest, http: HttpRequest) -> list[AsyncGenerator[Chunk]]:
        request = body.as_request()
        if body.model != AGENT or AGENT in settings().models:
            model, seed = await models.get(body.model), request.seed
            return [model.stream(replace(request, seed=None if seed is None else seed + n)) for n in range(body.n or 1)]
        if http.state.caller.scope == "inference":
            raise Forbidden(
                "The agent works on your files, and this token may not.", "Use a token with the full scope."
            )
        if (body.n or 1) > 1 or request.schema is not None or request.tool_choice == "required":
            raise Invalid("The agent gives one answer, in words.", "For n, JSON or your own tools, name another model.")
        return [agent.reply(request.messages)]

    async def limited(body: ChatRequest, http: HttpRequest) -> openai_replies.Numbered:
        if slots.locked():
            raise Busy(f"{MAX_COMPLETIONS} completions are in progress.", "Try again shortly.")
        async with slots, aclosing(openai_replies.merged(await choices(body, http))) as chunks:
            async for chunk in chunks:
                yield chunk

    @routes.get("/models")
    async def list_models(http: HttpRequest) -> dict[str, Any]:
        return {"object": "list", "data": offered(http)}

    @routes.get("/models/{key:path}")
    async def get_model(key: str, http: HttpRequest) -> dict[str, Any]:
        if found := next((model for model in offered(http) if model["id"] == key), None):
            return found
        raise NotFound(f"There is no model {key!r}.", "See /v1/models.")

    @routes.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
    async def create_chat_completion(body: ChatRequest, http: HttpRequest) -> Response:
        head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": body.model}
        reply = openai_replies.streamed if body.stream else openai_replies.whole
        work = asyncio.ensure_future(reply(head, limited(body, http), body))
        hung_up = asyncio.ensure_future(http.receive())
        try:
            await asyncio.wait([work, hung_up], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else Response(status_code=499)
        except NotFound as problem:
            problem.code = "model_not_found"
            raise
        finally:
            work.cancel()
            hung_up.cancel()

    @routes.post("/responses", include_in_schema=False)
    async def refuse_responses() -> None:
        raise Invalid("The Responses API is not served.", "Set your client to use chat completions.")

    @routes.post("/embeddings")
    async def create_embeddings(body: EmbeddingRequest) -> dict[str, Any]:
        """Whatever `model` says, it is the one of `index.embedding_model`, and the reply names it."""
        given = [body.input] if isinstance(body.input, str) else body.input
        if len(texts := [each for each in given if isinstance(each, str)]) < len(given):
            raise Invalid("Send text, and not token numbers.", "In LangChain, set check_embedding_ctx_length=False.")
        if len(texts) > MAX_EMBEDDED:
            raise TooLarge(f"There are over {MAX_EMBEDDED} texts.", "Send fewer at once.")
        if not meaning.spec:
            raise NotFound("No embedding model is set.", "Set index.embedding_model.")
        await meaning.pull()
        if not (embedded := await meaning.embed_whole(texts)):
            raise Unavailable(meaning.fault, "See index.embedding_model.")
        vectors, tokens = embedded
        if body.dimensions not in (None, vectors.shape[1]):
            raise Invalid(f"This model gives {vectors.shape[1]} dimensions.", "Leave `dimensions` out.")
        is_packed = body.encoding_format == "base64"
        rows = [base64.b64encode(row.tobytes()).decode() if is_packed else row.tolist() for row in vectors]
        data = [{"object": "embedding", "index": index, "embedding": row} for index, row in enumerate(rows)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "data": data, "model": meaning.spec, "usage": usage}

    return routes
