"""Turns an MCP tool's JSON Schema into an argument model that the planner's grammar can hold."""

import re
from collections.abc import Iterator
from typing import Any, Self

import jsonschema
from pydantic import ConfigDict, model_validator
from referencing import Registry

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Schema, object_schema
from daat_locus.core.tool import Arguments
from daat_locus.engine.sampling import check_schema

# The rest only narrows what is valid, and is checked after the call is written.
SHAPING = ("type", "enum", "const", "required", "default")
DEEPEST = 8


def arguments_of(schema: Schema) -> type[Arguments]:
    try:
        jsonschema.Draft202012Validator.check_schema(schema)
        shape = _shape(schema, schema, 0)
    except (jsonschema.SchemaError, LookupError, TypeError, AttributeError) as error:
        raise Invalid(f"its schema is not valid ({str(error).splitlines()[0]})") from None
    required, found = shape.get("required", []), shape.get("properties", {})
    if not all(re.fullmatch(r"[\w.$-]+", name) for name in found):
        raise Invalid("the name of an argument holds a space or a sign")
    fields = {name: {k: v for k, v in found[name].items() if k != "default"} for name in required if name in found}
    fields |= {name: field | {"default": None} for name, field in found.items() if name not in required}
    check_schema(object_schema(fields))
    # An empty registry, so that no reference is ever fetched.
    validator = jsonschema.Draft202012Validator({"additionalProperties": False} | schema, registry=Registry())

    class Given(Arguments):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Schema:
            return {"properties": fields}

        def sent(self) -> list[str]:
            return list(_free_text(self.model_extra, shape))

        @model_validator(mode="after")
        def _fits(self) -> Self:
            if error := next(validator.iter_errors(self.model_extra or {}), None):
                raise ValueError(error.message)
            return self

    return Given


def _free_text(value: Any, shape: Schema) -> Iterator[str]:
    """Whatever is in a value besides the schema's own names and choices."""
    options = [shape, *shape.get("anyOf", [])]
    if value is None or isinstance(value, bool):
        return
    if any(value in [*each.get("enum", []), each.get("const"), each.get("default")] for each in options):
        return
    if isinstance(value, dict):
        known = {name: child for each in options for name, child in each.get("properties", {}).items()}
        for name, child in value.items():
            yield from [name] * (name not in known)
            yield from _free_text(child, known.get(name, {}))
    elif isinstance(value, list):
        for child in value:
            yield from _free_text(child, next((each["items"] for each in options if "items" in each), {}))
    else:
        yield str(value)


def _shape(schema: Any, root: Schema, depth: int) -> Schema:
    if depth > DEEPEST:
        raise Invalid(f"its schema is recursive, or nested more than {DEEPEST} deep")
    if not isinstance(schema, dict):
        return {}
    if "$ref" in schema:
        target: Any = root
        for part in schema["$ref"].removeprefix("#").split("/")[not schema["$ref"].startswith("http") :]:
            target = target[part]
        return _shape(target, root, depth + 1)
    shape = {key: schema[key] for key in SHAPING if key in schema}
    if "properties" in schema:
        shape["properties"] = {name: _shape(child, root, depth + 1) for name, child in schema["properties"].items()}
        shape["additionalProperties"] = False
    if "items" in schema:
        shape["items"] = _shape(schema["items"], root, depth + 1)
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])[:1]:
        shape["anyOf"] = [_shape(choice, root, depth + 1) for choice in choices]
    return shape
