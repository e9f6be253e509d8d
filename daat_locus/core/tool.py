"""What a tool is: a name, a description, an argument model, its effects and a function."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Schema


class Effect(StrEnum):
    READS = "reads"
    WRITES_WORKSPACE = "writes_workspace"
    RUNS_CODE = "runs_code"
    """What it touches is not known beforehand, so the sandbox holds it to its other effects."""
    NETWORK = "network"
    OUTSIDE = "outside"
    """Cannot be undone."""
    READS_WEB = "reads_web"
    KEEPS = "keeps"
    """Changes the notes or the schedules."""


NOTHING_FOUND = "(nothing found)"
"""How a tool's output begins when its search came up empty."""
Group = Literal["", "notes", "schedules", "mcp"]
READ_ONLY = frozenset({Effect.READS, Effect.RUNS_CODE, Effect.READS_WEB})
LASTING = frozenset({Effect.OUTSIDE, Effect.KEEPS})


def _holds(kind: str, **bounds: Any) -> Any:
    """Say what an argument holds, so that a small model's grammar can offer only real values."""
    return Field(json_schema_extra={"holds": kind}, **bounds)


ExistingFile = Annotated[str, _holds("file", min_length=1)]
TableFile = Annotated[str, _holds("table", min_length=1)]
TargetFile = Annotated[str, _holds("target", min_length=1)]
NewFile = Annotated[str, _holds("new", min_length=1)]
Files = Annotated[str, _holds("files", min_length=1)]
"""A file, a folder or a glob pattern."""
UnwantedFiles = Annotated[str, _holds("unwanted", min_length=1)]
"""As Files. A folder in the request can be no destination here, so it narrows the patterns."""
Folder = Annotated[str, _holds("folder", min_length=1)]
Scope = Annotated[str, _holds("scope", min_length=1)]
"""As Files, or "." for the whole workspace."""
SearchScope = Annotated[str, _holds("search_scope", min_length=1)]
"""As Scope. A file type in the request may be the very word to search for, so it narrows nothing."""
Destination = Annotated[str, _holds("destination", min_length=1)]
Phrase = Annotated[str, _holds("phrase", min_length=1)]
FileText = Annotated[str, _holds("file_text", min_length=1)]
Key = Annotated[str, _holds("key", min_length=1)]
Value = Annotated[str, _holds("value", min_length=1)]
Day = Annotated[str, _holds("day")]
Sql = Annotated[str, _holds("sql")]
Expression = Annotated[str, _holds("expression")]
Content = Annotated[str, _holds("content")]
"""Free text, which the executor writes if it may depend on an earlier result."""
Url = Annotated[str, _holds("url", min_length=1, max_length=4000)]
When = Annotated[str, _holds("when")]
Clause = Annotated[str, _holds("clause", min_length=1, max_length=2000)]
"""A part of the request that can stand alone."""
Errand = Annotated[str, _holds("errand", min_length=1, max_length=2000)]
"""As Clause, with the request's time words left out."""
NoteLine = Annotated[str, _holds("note_line", min_length=1)]
TheConversation = Annotated[str, _holds("conversation")]
TheRequest = Annotated[str, _holds("request")]
"""Filled with the person's request by code, never by the model. So is TheConversation, with its id."""
FILLED_BY_CODE = ("request", "conversation")


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        """Override where the effects depend on the arguments."""
        return declared


@dataclass(frozen=True)
class ToolResult:
    output: str
    """What the model reads."""
    summary: str = ""
    """A full answer for a person, where the result needs no wording."""
    ok: bool = True


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    effects: frozenset[Effect]
    run: Callable[[Any, Any], Awaitable[ToolResult]]
    group: Group = ""

    @cached_property
    def parameters(self) -> dict[str, Schema]:
        properties: dict[str, Schema] = self.arguments.model_json_schema().get("properties", {})
        return {name: {k: v for k, v in schema.items() if k != "title"} for name, schema in properties.items()}

    def parse(self, values: dict[str, Any]) -> Arguments:
        try:
            return self.arguments.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise Invalid(f"{self.name} got bad arguments ({faults}).") from error


def tool(*effects: Effect, group: Group = "") -> Callable[[Callable[[Any, Any], Awaitable[ToolResult]]], Tool]:
    def define(function: Callable[[Any, Any], Awaitable[ToolResult]]) -> Tool:
        arguments = get_type_hints(function)["args"]
        return Tool(function.__name__, inspect.getdoc(function) or "", arguments, frozenset(effects), function, group)

    return define
