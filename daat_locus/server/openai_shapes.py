"""An OpenAI chat request, and its translation to ours. Fields that we do not know are ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Function, Message, Request, Schema
from daat_locus.runtime.tool_calling import call_text, with_tools


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class FunctionCall(BaseModel):
    name: str
    arguments: str


class ToolCall(BaseModel):
    function: FunctionCall


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    tool_calls: list[ToolCall] | None = None

    def as_message(self) -> Message:
        text = "".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""
        calls = [call_text(call.function.name, call.function.arguments) for call in self.tool_calls or []]
        if self.role == "tool":
            return Message("user", f"The tool's result: {text}")
        return Message("system" if self.role == "developer" else self.role, "\n".join(filter(None, [text, *calls])))


class FunctionSpec(BaseModel):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: Schema | None = None


class ToolSpec(BaseModel):
    type: Literal["function"]
    function: FunctionSpec


class JsonSchemaSpec(BaseModel):
    schema_: Schema = Field({}, alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchemaSpec | None = None


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    seed: int | None = None
    n: Literal[1] | None = None
    stop: str | list[str] | None = None
    tools: list[ToolSpec] | None = Field(None, max_length=256)
    tool_choice: Literal["none", "auto", "required"] | ToolSpec | None = None
    response_format: ResponseFormat | None = None

    @property
    def may_skip_tools(self) -> bool:
        return self.tool_choice in (None, "auto")

    def callable_functions(self) -> list[Function]:
        specs = [] if self.tool_choice == "none" else [tool.function for tool in self.tools or []]
        if isinstance(self.tool_choice, ToolSpec):
            specs = [spec for spec in specs if spec.name == self.tool_choice.function.name]
        if not specs and self.tool_choice not in (None, "auto", "none"):
            raise Invalid("tool_choice asks for a tool that is not in `tools`.", "Add it there.")
        return [Function(spec.name, spec.description or "", spec.parameters or {}) for spec in specs]

    def as_request(self) -> Request:
        messages = [message.as_message() for message in self.messages]
        functions = self.callable_functions()
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or []
        if len(stops) > 16 or any(len(stop) > 256 for stop in stops):
            raise Invalid("`stop` is limited to 16 strings of 256 characters.")
        return Request(
            with_tools(messages, functions) if functions else messages,
            schema=self._schema(),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            temperature=self.temperature,
            top_p=1.0 if self.top_p is None else self.top_p,
            seed=self.seed,
            stop=stops,
        )

    def _schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        return wanted.json_schema.schema_ if wanted.type == "json_schema" and wanted.json_schema else {"type": "object"}
