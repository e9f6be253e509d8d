"""An OpenAI chat request, and its translation to ours. Fields that we do not know are ignored."""

import json
from typing import Any, Literal

from pydantic import BaseModel, Field

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Function, FunctionCall, Message, Request, Schema, with_instruction


class TextPart(BaseModel):
    type: str
    text: str = ""


class CalledFunction(BaseModel):
    name: str
    arguments: str | dict[str, Any] = "{}"


class ToolCall(BaseModel):
    id: str = ""
    function: CalledFunction


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[TextPart] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    function_call: CalledFunction | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if others := [part.type for part in self.content if part.type != "text"]:
            raise Invalid(f"A message holds a part of the type {others[0]}, and only text is taken.", "Leave it out.")
        return "\n".join(part.text for part in self.content)

    def as_message(self, place: int) -> Message:
        """In the older form a call has no id, and its result is the next message."""
        if self.role == "tool" or self.role == "function":
            return Message("tool", self.text, call_id=self.tool_call_id or f"call_{place - 1}")
        made = self.tool_calls or ([ToolCall(function=self.function_call)] if self.function_call else [])
        calls = [
            FunctionCall(call.id or f"call_{place}", call.function.name, _written(call.function.arguments))
            for call in made
        ]
        return Message("system" if self.role == "developer" else self.role, self.text, calls)


def _written(arguments: str | dict[str, Any]) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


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


class EmbeddingRequest(BaseModel):
    model: str = ""
    input: str | list[str | int | list[int]] = Field(min_length=1, description="Text, and not token numbers.")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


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
    n: int | None = Field(None, ge=1, le=8)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    stop: str | list[str] | None = None
    tools: list[ToolSpec] | None = Field(None, max_length=256)
    tool_choice: Literal["none", "auto", "required"] | ToolSpec | None = None
    parallel_tool_calls: bool | None = None
    functions: list[FunctionSpec] | None = Field(None, max_length=256, description="The older form of `tools`.")
    function_call: Literal["none", "auto"] | FunctionSpec | None = None
    response_format: ResponseFormat | None = None

    @property
    def is_older_form(self) -> bool:
        return bool(self.functions and not self.tools)

    def as_request(self) -> Request:
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or []
        if len(stops) > 16 or any(len(stop) > 256 for stop in stops):
            raise Invalid("`stop` is limited to 16 strings of 256 characters.")
        functions, choice = self._tools()
        max_tokens = self.max_completion_tokens or self.max_tokens
        messages, schema = [message.as_message(place) for place, message in enumerate(self.messages)], self._schema()
        # A grammar alone does not tell a model what the fields mean.
        written = json.dumps(schema, ensure_ascii=False)
        if schema and "properties" in schema and not any(written in message.content for message in messages):
            messages = with_instruction(messages, f"Reply in JSON of this schema: {written}")
        return Request(
            messages,
            schema=schema,
            functions=functions,
            tool_choice=choice,
            one_call=self.parallel_tool_calls is False or self.is_older_form or isinstance(self.tool_choice, ToolSpec),
            max_tokens=max_tokens,
            temperature=self.temperature,
            top_p=1.0 if self.top_p is None else self.top_p,
            presence_penalty=self.presence_penalty or 0,
            frequency_penalty=self.frequency_penalty or 0,
            seed=self.seed,
            stop=stops,
            stop_loops=max_tokens is None,
        )

    def _tools(self) -> tuple[list[Function], Literal["auto", "none", "required"]]:
        specs = [tool.function for tool in self.tools or []] or self.functions or []
        choice = self.tool_choice.function if isinstance(self.tool_choice, ToolSpec) else self.tool_choice
        choice = choice or self.function_call or "auto"
        if isinstance(choice, FunctionSpec):
            specs, choice = [spec for spec in specs if spec.name == choice.name], "required"
        if not specs and choice == "required":
            raise Invalid("tool_choice asks for a tool that is not in `tools`.", "Add it there.")
        return [Function(spec.name, spec.description or "", _parameters(spec)) for spec in specs], choice

    def _schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        return wanted.json_schema.schema_ if wanted.type == "json_schema" and wanted.json_schema else {"type": "object"}


def _parameters(spec: FunctionSpec) -> Schema:
    """Templates take these two keys for granted."""
    given = spec.parameters or {}
    properties = given.get("properties")
    is_whole = isinstance(properties, dict) or (properties is None and given.keys() - {"type"})
    return {"type": "object"} | given | ({} if is_whole else {"properties": {}})
