"""OpenAI-style tool calls for any model. The call is written under a schema, so it is valid by construction."""

import json
from collections.abc import Sequence
from typing import Any

from daat_locus.agent.prompting import render
from daat_locus.core.model import Function, Message, Schema, object_schema

NO_TOOL = "no_tool"


def call_text(name: str, arguments: str) -> str:
    return f'{{"name": {json.dumps(name)}, "arguments": {arguments}}}'


def with_tools(messages: Sequence[Message], functions: Sequence[Function]) -> list[Message]:
    own = messages[0].content if messages[0].role == "system" else ""
    tools = [json.dumps(vars(function), ensure_ascii=False) for function in functions]
    return [Message("system", render("tools", system=own, tools=tools, no_tool=NO_TOOL)), *messages[bool(own) :]]


def call_schema(functions: Sequence[Function], optional: bool) -> Schema:
    def call(name: str, **arguments: Schema) -> Schema:
        return object_schema({"name": {"type": "string", "enum": [name]}, **arguments})

    definitions = {
        f"tool{index}": {"type": "object", "additionalProperties": False}
        | _rerooted(function.parameters, f"#/$defs/tool{index}")
        for index, function in enumerate(functions)
    }
    calls = [call(f.name, arguments={"$ref": f"#/$defs/tool{index}"}) for index, f in enumerate(functions)]
    return {"anyOf": calls + [call(NO_TOOL)] * optional, "$defs": definitions}


def _rerooted(schema: Any, root: str) -> Any:
    if isinstance(schema, list):
        return [_rerooted(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: root + value[1:]
        if key == "$ref" and isinstance(value, str) and value[:1] == "#"
        else _rerooted(value, root)
        for key, value in schema.items()
    }
