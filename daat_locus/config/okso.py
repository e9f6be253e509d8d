"""Reads an okso config.env without running it."""

import shlex
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from daat_locus.config.loading import VARIABLES, Key, fixed_fields
from daat_locus.core.errors import Invalid

RENAMED = {"VERBOSITY": "DAAT_LOCUS_VERBOSITY"}


def typed_settings(variables: Mapping[str, str]) -> dict[Key, Any]:
    """The settings that these variables name, each in its own type."""
    fields, values = dict(fixed_fields()), {}
    for name, text in variables.items():
        if text and (key := VARIABLES.get(name)):
            adapter: TypeAdapter[Any] = TypeAdapter(fields[key].rebuild_annotation())
            try:
                values[key] = adapter.dump_python(adapter.validate_python(text), mode="json")
            except ValidationError as error:
                raise Invalid(f"{name}: {error.errors()[0]['msg']}.", "Correct it.") from None
    return values


def read(text: str) -> tuple[dict[Key, Any], list[str]]:
    """Return the settings, and each thing that was left out with its reason."""
    variables, left_out = {}, []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            words = shlex.split(line, comments=True)
        except ValueError as error:
            raise Invalid(f"Line {number} cannot be read: {error}.", "Correct its quoting.") from None
        for word in words[words[:1] == ["export"] :]:
            name, equals, value = word.partition("=")
            if not equals:
                left_out.append(f"line {number}: not an assignment")
                break
            if RENAMED.get(name, name) not in VARIABLES:
                left_out.append(f"{name}: no such setting here")
            elif "$" in value or "`" in value:
                left_out.append(f"{name}: its value needs a shell")
            else:
                variables[RENAMED.get(name, name)] = value
    return typed_settings(variables), left_out
