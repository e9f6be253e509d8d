"""The one interface to a language model, local or remote."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

Schema = dict[str, Any]
Role = Literal["intent", "planner", "executor", "judge", "rephraser", "efficient"]


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class FunctionCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: Sequence[FunctionCall] = ()
    call_id: str = ""
    """The call that a tool's message answers."""


def with_instruction(messages: Sequence[Message], text: str) -> list[Message]:
    has_own = messages[0].role == "system"
    return [Message("system", f"{messages[0].content}\n\n" * has_own + text), *messages[has_own:]]


@dataclass(frozen=True)
class Dry:
    """Lowers a token that would extend a repeat, by multiplier * base ** (its length - allowed_length)."""

    multiplier: float
    base: float
    allowed_length: int
    last_tokens: int


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    schema: Schema | None = None
    grammar: str | None = None
    """In Lark. Only for a local model."""
    functions: Sequence[Function] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    one_call: bool = False
    max_tokens: int | None = None
    """Zero reads the messages into the cache and generates nothing."""
    temperature: float | None = None
    top_p: float = 1.0
    seed: int | None = None
    dry: Dry | None = None
    presence_penalty: float = 0
    frequency_penalty: float = 0
    stop: Sequence[str] = ()
    may_think: bool = True
    has_preamble: bool = False
    """The output's first line does not count towards its confidence."""
    stop_loops: bool = False
    undated: bool = False
    """Keeps a chat template from writing the date at the top, where each new day would spoil the cache."""
    background: bool = False
    follows_up: bool = False
    """It is not the first call for something that a person asked."""
    owner: str = ""
    """The conversation whose deletion also deletes this prompt's cached state."""

    @property
    def may_call(self) -> bool:
        return bool(self.functions) and self.tool_choice != "none"


class Usage(BaseModel):
    read_tokens: int = 0
    cached_tokens: int = 0
    generated_tokens: int = 0
    model_calls: int = 0
    model_seconds: float = 0
    llama_seconds: float = 0
    tool_seconds: float = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(**{name: value + getattr(other, name) for name, value in self})

    def __sub__(self, other: Usage) -> Usage:
        return Usage(**{name: value - getattr(other, name) for name, value in self})


@dataclass(frozen=True)
class Text:
    text: str
    reasoning: bool = False


@dataclass(frozen=True)
class Reading:
    done: int
    total: int


@dataclass(frozen=True)
class Finished:
    reason: Literal["stop", "length"]
    usage: Usage
    confidence: float = 1.0
    """The probability of the whole output under its schema; 1 where the provider does not tell."""
    odds: Mapping[str, float] = field(default_factory=dict)
    """Under a grammar, the likeliest texts of the first token that was a free choice."""
    calls: Sequence[FunctionCall] = ()


Chunk = Text | Reading | Finished
Listener = Callable[[Text | Reading], None]


@dataclass(frozen=True)
class Profile:
    key: str
    context_tokens: int
    max_completion_tokens: int
    tool_output_max_tokens: int
    compact_at_tokens: int
    small: bool
    """A small model gets worked examples and smaller budgets."""
    local: bool
    """A local model takes a Lark grammar, and tells its confidence."""

    @property
    def is_guided(self) -> bool:
        """It is led through a job by short questions, whose prompts stay in the cache."""
        return self.small and self.local


class Model(Protocol):
    @property
    def profile(self) -> Profile: ...

    def count_tokens(self, text: str) -> int: ...

    def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        """Yield progress and text, then exactly one Finished. Closing the generator cancels the work."""


async def complete(model: Model, request: Request, listener: Listener | None = None) -> tuple[str, Finished]:
    parts: list[str] = []
    async with aclosing(model.stream(request)) as chunks:
        async for chunk in chunks:
            if isinstance(chunk, Finished):
                return "".join(parts), chunk
            if isinstance(chunk, Text) and not chunk.reasoning:
                parts.append(chunk.text)
            if listener:
                listener(chunk)
    raise AssertionError("a model's stream must end in Finished")
