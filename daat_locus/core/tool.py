"""What a tool is: a name, a description, an argument model, its effects, its examples and a function."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Schema
from daat_locus.core.plan import Attachment, Step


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


Group = Literal["", "notes", "schedules", "skills", "mcp"]
Intent = Literal[
    "chat", "calculate", "find", "edit", "create", "organize", "delete", "fix", "run", "keep", "web", "outside"
]
# These have examples of their own.
Situation = Intent | Literal["find in table", "edit table", "add"]
SITUATIONS: tuple[str, ...] = tuple(name for names in get_args(Situation) for name in get_args(names))
READ_ONLY = frozenset({Effect.READS, Effect.RUNS_CODE, Effect.READS_WEB})
LASTING = frozenset({Effect.OUTSIDE, Effect.KEEPS})

Name = Annotated[str, Field(min_length=1, max_length=4000)]
# What an argument holds tells the loop and the gate what a tool is for, without their knowing its name.
Url = Annotated[Name, Field(json_schema_extra={"holds": "url"})]
WebQuery = Annotated[str, Field(min_length=1, max_length=200, json_schema_extra={"holds": "web_query"})]
Opened = Annotated[Name, Field(json_schema_extra={"holds": "opened"})]
Passage = Annotated[Name, Field(json_schema_extra={"holds": "passage"})]
Composed = Annotated[str, Field(json_schema_extra={"holds": "composed"})]
Time = Annotated[str, Field(min_length=1, max_length=400, json_schema_extra={"holds": "time"})]
Outdated = Annotated[str, Field(json_schema_extra={"holds": "outdated"})]
KeptText = Annotated[str, Field(min_length=1, json_schema_extra={"holds": "kept_text"})]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def effects(self, declared: frozenset[Effect]) -> frozenset[Effect]:
        """Override where the effects depend on the arguments."""
        return declared

    def sent(self) -> list[str]:
        """Override to give the text that the call may pass to others, now or later. A `Url` has its own check."""
        return []


@dataclass(frozen=True)
class Occasion:
    """The turn that a call belongs to."""

    conversation: str = ""
    request: str = ""
    timezone: str = "UTC"
    room: int = 6000
    """How many characters of output the model can take."""
    seen: frozenset[str] = frozenset()
    """The files that the model has been shown in this turn."""
    seen_whole: frozenset[str] = frozenset()
    author: int = 0
    """The Telegram user who asked."""
    earlier_job: tuple[str, Sequence[Step]] = ("", ())
    """The request and the steps of the last job that this conversation finished."""


class NoteEdit(BaseModel):
    title: str
    line: int = 0
    removed: list[str] = []
    added: list[str] = []
    repeats: int = 0
    """How often the removed lines still stood in the note afterwards."""
    is_new: bool = False

    @property
    def name(self) -> str:
        return f"the note {self.title}"


class ScheduleEdit(BaseModel):
    id: str
    text: str
    removed: dict[str, Any] | None = None
    """The schedule, if it was deleted. Else it was added. A move is one of each."""
    page: str = ""

    @property
    def name(self) -> str:
        return f"the schedule {self.id}, {self.text[:80]}"


@dataclass(frozen=True)
class ToolResult:
    output: str = ""
    """What the model reads."""
    summary: str = ""
    """What the reply tells the person of it."""
    ok: bool = True
    sources: Sequence[str] = ()
    """The files or pages that the output came from."""
    edits: Sequence[NoteEdit | ScheduleEdit] = ()
    """What undo is to take back, apart from files."""
    is_whole: bool = False
    """Whether the model has now come to the end of its one source's own text."""
    rest: Step | None = None
    """The call that gives the next page."""
    attachments: Sequence[Attachment] = ()


@dataclass(frozen=True)
class Review:
    preview: str = ""
    """What the call would come to, in words, for an approval."""
    doubt: str = ""
    """Why a person must be asked first."""


def said(text: str, *edits: NoteEdit | ScheduleEdit) -> ToolResult:
    """A result that the model and the person read in the same words."""
    return ToolResult(text, text, edits=edits)


@dataclass(frozen=True)
class Example:
    """A worked job for a small model, shown in some situations, or for every one if that is None."""

    intent: Situation | tuple[Situation, ...] | None
    files: str
    request: str
    exchanges: Sequence[str]
    """What the model writes, then what it reads, by turns."""
    shown: str = ""

    def is_for(self, intent: str) -> bool:
        return intent == self.intent or (isinstance(self.intent, tuple) and intent in self.intent)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    effects: frozenset[Effect]
    function: Callable[..., Awaitable[ToolResult]]
    group: Group = ""
    examples: Sequence[Example] = ()
    fence: str = ""
    """If set, a local model writes the first argument as a code block in this language."""
    is_unattended: bool = False
    """The person lets approve-all run it, though it cannot be undone."""
    review: Callable[..., Awaitable[Review]] | None = None
    """Looks at a call before it starts, and changes nothing."""

    @cached_property
    def parameters(self) -> dict[str, Schema]:
        properties: dict[str, Schema] = self.arguments.model_json_schema().get("properties", {})
        return {name: {k: v for k, v in schema.items() if k != "title"} for name, schema in properties.items()}

    @cached_property
    def required(self) -> list[str]:
        return [name for name, schema in self.parameters.items() if "default" not in schema]

    def holding(self, kind: str) -> list[str]:
        return [name for name, schema in self.parameters.items() if schema.get("holds") == kind]

    def parse(self, values: Mapping[str, Any]) -> Arguments:
        try:
            return self.arguments.model_validate({name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise Invalid(f"{self.name} got bad arguments ({faults}).") from error

    async def run(self, arguments: Arguments, provided: Sequence[object]) -> ToolResult:
        return await _call(self.function, arguments, provided)

    async def reviewed(self, arguments: Arguments, provided: Sequence[object]) -> Review:
        return await _call(self.review, arguments, provided) if self.review else Review()


async def _call[T](function: Callable[..., Awaitable[T]], arguments: Arguments, provided: Sequence[object]) -> T:
    """Each parameter of the function after `args` gets the provided object of its type."""
    by_type = {type(thing): thing for thing in provided}
    needs = get_type_hints(function).items()
    return await function(arguments, **{name: by_type[kind] for name, kind in needs if kind in by_type})


def tool(
    *effects: Effect,
    group: Group = "",
    examples: Sequence[Example] = (),
    fence: str = "",
    review: Callable[..., Awaitable[Review]] | None = None,
) -> Callable[[Callable[..., Awaitable[ToolResult]]], Tool]:
    def define(function: Callable[..., Awaitable[ToolResult]]) -> Tool:
        arguments, description = get_type_hints(function)["args"], " ".join((inspect.getdoc(function) or "").split())
        return Tool(
            function.__name__,
            description,
            arguments,
            frozenset(effects),
            function,
            group,
            examples,
            fence,
            review=review,
        )

    return define
