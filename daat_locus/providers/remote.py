"""A remote model, as a Model. It learns what its server refuses, and asks again without that."""

import asyncio
import functools
import json
import re
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import httpx2
import jsonschema
import openai
from referencing import Registry
from referencing.exceptions import Unresolvable

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import (
    CodexProvider,
    CompatibleProvider,
    CopilotProvider,
    ModelSettings,
    OpenAIProvider,
    RemoteProvider,
)
from daat_locus.core.errors import ContextOverflow, Invalid, Problem, Unavailable
from daat_locus.core.model import Chunk, Finished, Message, Request, Schema, Text, Usage
from daat_locus.providers import wire
from daat_locus.providers.access import Access, Credentials
from daat_locus.providers.codex import CodexCredentials
from daat_locus.providers.copilot import CopilotCredentials
from daat_locus.providers.profiles import profile_of

DEFAULT_WINDOW = 128_000
BYTES_PER_TOKEN = 3
RETRIES = 3
SHAPE_TRIES = 3
RATE_WINDOW_SECONDS = 60
OVERFLOW = re.compile(
    "context_length_exceeded|exceed_context_size|maximum context length|than the context length|exceeds the limit of"
)
# What a refusal mentions, by the thing that it refuses.
REFUSALS = {
    "chat": "unsupported_api_for_model",
    "effort": "reasoning|thinking",
    "schema": "response_format|json_schema|text.format|grammar",
    "temperature": "temperature|top_p",
    "stop": r"\bstop\b",
    "seed": r"\bseed\b",
    "penalties": "_penalty",
    "one_call": "parallel_tool_calls",
    "cap_name": "max_tokens|max_completion_tokens",
}
LEFT_OUT: dict[str, dict[str, Any]] = {
    "stop": {"stop": ()},
    "seed": {"seed": None},
    "penalties": {"presence_penalty": 0, "frequency_penalty": 0},
    "one_call": {"one_call": False},
}
ONE_SCHEMA = re.compile("invalid schema|invalid_json_schema|anyOf|oneOf|schema conversion", re.I)
KEPT_SCHEMAS, THINKING_ROOM = 100, 8192


class _Key:
    def __init__(self, provider: OpenAIProvider | CompatibleProvider, home: Home) -> None:
        self._provider, self._home = provider, home

    def current(self, refused: Access | None = None) -> Access:
        # Never empty, or the library would send OPENAI_API_KEY to whichever server this is.
        return Access(self._provider.base_url, reveal(self._provider.api_key, self._home) or "no-key")


def credentials_for(provider: RemoteProvider, home: Home) -> Credentials:
    if isinstance(provider, CopilotProvider):
        return CopilotCredentials(provider.api_url, lambda: reveal(provider.github_token, home))
    return CodexCredentials(provider) if isinstance(provider, CodexProvider) else _Key(provider, home)


async def offered_models(name: str, provider: RemoteProvider, home: Home) -> list[str]:
    """Codex lists none, so only its login is tried."""
    access = await asyncio.to_thread(credentials_for(provider, home).current)
    if isinstance(provider, CodexProvider):
        return []
    options = {"base_url": access.base_url, "api_key": access.key, "default_headers": access.headers}
    try:
        async with openai.AsyncOpenAI(**options, max_retries=0, timeout=15) as client:  # type: ignore[arg-type]
            return sorted(model.id for model in (await client.models.list()).data)
    except openai.APIStatusError as error:
        cause = "refused the credentials" if error.status_code in (401, 403) else f"answered {error.status_code}"
        raise Unavailable(f"The provider {name} {cause}.", "Check its address and its key.") from None
    except openai.APIError, httpx2.HTTPError, httpx2.InvalidURL, AttributeError, TypeError, ValueError:
        raise Unavailable(f"The provider {name} gave no list of models.", f"Check {access.base_url}.") from None


class RemoteModel:
    def __init__(
        self,
        key: str,
        settings: ModelSettings,
        provider: RemoteProvider,
        home: Home,
        note_call: Callable[[Problem | None], None] = lambda _: None,
    ) -> None:
        self._note_call = note_call
        self.profile = profile_of(
            key, settings, settings.context_window_tokens or DEFAULT_WINDOW, small=False, local=False
        )
        self._settings, self._provider = settings, provider
        self._credentials = credentials_for(provider, home)
        self._is_codex = isinstance(provider, CodexProvider)
        self._refused = {"chat"} if self._is_codex or getattr(provider, "api_style", "") == "responses" else set()
        timeout = httpx2.Timeout(settings.stream_idle_timeout_secs, connect=10)
        self._client = openai.AsyncOpenAI(api_key="no-key", max_retries=RETRIES, timeout=timeout)
        self._refused_schemas: set[str] = set()
        self._thinks = self._settings.thinking_budget not in (None, "none")
        self._sent_at: deque[float] = deque(maxlen=settings.rpm)

    def count_tokens(self, text: str) -> int:
        return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        try:
            async with aclosing(self._valid(request)) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, Finished):
                        self._note_call(None)
                    yield chunk
        except Unavailable as problem:
            self._note_call(problem)
            raise

    async def _valid(self, request: Request) -> AsyncGenerator[Chunk]:
        """Output under a schema is held back until it is valid, since no remote server is sure to enforce one."""
        started, spent = time.perf_counter(), Usage()
        for _ in range(SHAPE_TRIES):
            text = ""
            async with aclosing(self._adapting(request)) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, Finished):
                        finished = chunk
                    elif chunk.reasoning or request.schema is None:
                        yield chunk
                    else:
                        text += chunk.text
            spent += finished.usage + Usage(model_calls=1)
            if request.schema is not None and finished.reason == "stop":
                text = _bare_json(text)
                if fault := _fault(text, request.schema):
                    retry = f"That is not valid: {fault[:300]}\n{_shape_note(request.schema)}"
                    request = replace(
                        request, messages=[*request.messages, Message("assistant", text), Message("user", retry)]
                    )
                    continue
            if text:
                yield Text(text)
            spent.model_seconds = time.perf_counter() - started
            yield Finished(finished.reason, spent, calls=finished.calls)
            return
        raise Unavailable(
            f"The model {self.profile.key} gave no valid JSON in {SHAPE_TRIES} tries.", "Use another model."
        )

    async def _adapting(self, request: Request) -> AsyncGenerator[Text | Finished]:
        refused: Access | None = None
        while True:
            access, known = await asyncio.to_thread(self._credentials.current, refused), self._refusals(request)
            had_room, is_silent = self._thinks, True
            try:
                async with aclosing(self._once(request, access)) as chunks:
                    async for chunk in chunks:
                        is_silent &= not (chunk.calls if isinstance(chunk, Finished) else not chunk.reasoning)
                        # The limit counts thoughts too, and some servers think unasked.
                        if isinstance(chunk, Finished) and chunk.reason == "length" and is_silent and not had_room:
                            self._thinks = True
                            break
                        yield chunk
                    else:
                        return
            except openai.APIStatusError as error:
                said = f"{error.message} {error.body}"
                if error.status_code == 401 and refused is None and not isinstance(self._credentials, _Key):
                    refused = access
                elif (
                    error.status_code in (400, 422, 500)
                    and not OVERFLOW.search(said)
                    and (thing := _refusal(said, known))
                ):
                    self._note_refusal(thing, request, said)
                else:
                    raise self._problem(error, access) from None
            except (openai.APIError, httpx2.HTTPError, TimeoutError, ValueError) as error:
                raise self._problem(error, access) from None

    def _refusals(self, request: Request) -> set[str]:
        return self._refused | ({"schema"} if json.dumps(request.schema) in self._refused_schemas else set())

    def _note_refusal(self, thing: str, request: Request, said: str) -> None:
        """A server that finds fault with one schema still takes others."""
        if thing == "schema" and ONE_SCHEMA.search(said) and len(self._refused_schemas) < KEPT_SCHEMAS:
            self._refused_schemas.add(json.dumps(request.schema))
        else:
            self._refused.add(thing)

    async def _once(self, request: Request, access: Access) -> AsyncGenerator[Text | Finished]:
        await self._keep_rate()
        headers = dict(access.headers)
        if isinstance(self._provider, CopilotProvider):
            # It bills the calls that a person began.
            headers["X-Initiator"] = "agent" if request.follows_up or request.messages[-1].role != "user" else "user"
        client = self._client.with_options(base_url=access.base_url, api_key=access.key, default_headers=headers)
        path = wire.responses if "chat" in self._refused else wire.chat
        deadline = asyncio.get_running_loop().time() + self._settings.request_timeout_secs
        async with aclosing(path(client, self._lowered(request), self._options())) as chunks:
            while True:
                async with asyncio.timeout_at(deadline):
                    chunk = await anext(chunks, None)
                if chunk is None:
                    raise Unavailable(f"The reply of {self.profile.key} was cut short.", "Send the request again.")
                yield chunk
                if isinstance(chunk, Finished):
                    return

    async def _keep_rate(self) -> None:
        if self._settings.rpm:
            now = time.monotonic()
            due = max(now, self._sent_at[0] + RATE_WINDOW_SECONDS) if len(self._sent_at) == self._settings.rpm else now
            self._sent_at.append(due)
            await asyncio.sleep(due - now)

    def _options(self) -> wire.Options:
        budget = None if "effort" in self._refused else self._settings.thinking_budget
        effort = ("xhigh" if self._is_codex else "high") if budget == "max" else budget
        modern = isinstance(self._provider, OpenAIProvider) != ("cap_name" in self._refused)
        return wire.Options(self._settings.model_id, effort, "max_completion_tokens" if modern else "max_tokens")

    def _lowered(self, request: Request) -> Request:
        cap = self._settings.max_completion_tokens
        temperature = self._settings.temperature if request.temperature is None else request.temperature
        limit = min(request.max_tokens or cap, cap) + THINKING_ROOM * self._thinks
        request = replace(request, temperature=temperature, max_tokens=None if self._is_codex else min(limit, cap))
        for thing in self._refused & LEFT_OUT.keys():
            request = replace(request, **LEFT_OUT[thing])
        if self._is_codex or "temperature" in self._refused:
            request = replace(request, temperature=None, top_p=1.0)
        if request.schema is not None and "schema" in self._refusals(request):
            *earlier, last = request.messages
            last = replace(last, content=f"{last.content}\n\n{_shape_note(request.schema)}")
            request = replace(request, messages=[*earlier, last], schema=None)
        return request

    def _problem(self, error: Exception, access: Access) -> Problem:
        name = f"The model {self.profile.key}"
        if isinstance(error, TimeoutError):
            return Unavailable(f"{name} took too long.", "Raise its request_timeout_secs.")
        if isinstance(error, openai.APITimeoutError | httpx2.TimeoutException):
            return Unavailable(f"{name} went silent.", "Check its server, or raise its stream_idle_timeout_secs.")
        if isinstance(error, openai.APIConnectionError) or not isinstance(error, openai.APIError):
            return Unavailable(f"{name} could not be reached, or its reply was cut short.", f"Check {access.base_url}.")
        said = error.message.replace(access.key, "[the key]")[:500]
        if OVERFLOW.search(f"{said} {error.body}"):
            return ContextOverflow(f"{name} cannot hold this prompt.", "Lower its context_window_tokens.")
        if getattr(error, "status_code", 0) == 401:
            # A provider's own words here quote part of the key.
            return Unavailable(f"{name} refused the credentials.", f"Check [providers.{self._settings.provider}].")
        return Unavailable(
            f"{name} failed: {said.rstrip('.')}.", "Check its settings, and your credit if it is paid for."
        )


def _refusal(said: str, known: set[str]) -> str | None:
    return next(
        (thing for thing, words in REFUSALS.items() if thing not in known and re.search(words, said, re.I)), None
    )


def _shape_note(schema: Schema) -> str:
    return f"Reply with JSON alone, valid under this schema: {json.dumps(schema)}"


def _bare_json(text: str) -> str:
    """An unconstrained model wraps its JSON in a code fence or in prose."""
    start, end = text.find("{"), text.rfind("}")
    return text[start : end + 1] if 0 <= start < end and not text.lstrip().startswith(("[", '"')) else text.strip()


@functools.lru_cache(maxsize=32)
def _validator(schema_text: str) -> jsonschema.protocols.Validator:
    """Checking the planner's schema takes a tenth of a second, so it is done once."""
    schema = json.loads(schema_text)
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema, registry=Registry())  # an empty registry keeps a $ref from being fetched


def _fault(text: str, schema: Schema) -> str | None:
    try:
        fault = jsonschema.exceptions.best_match(_validator(json.dumps(schema)).iter_errors(json.loads(text)))
    except (jsonschema.SchemaError, Unresolvable) as error:
        raise Invalid(f"The schema is not valid: {str(error).partition(chr(10))[0]}") from None
    except ValueError as error:
        return str(error)
    return str(fault.message) if fault else None
