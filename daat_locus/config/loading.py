"""Reads settings: the environment beats the file, and the file beats the default."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from daat_locus.config.home import Home
from daat_locus.config.settings import McpServer, ModelSettings, Provider, Settings
from daat_locus.core.errors import Invalid

Key = tuple[str, ...]
GUARDED_TABLES = ("sandbox", "daemon")
PROVIDER_TYPES: dict[str, type[BaseModel]] = {
    kind.model_fields["type"].default: kind for kind in get_args(get_args(Provider)[0])
}
REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)\}|env:(\w+)")


@dataclass
class Loaded:
    settings: Settings
    origins: dict[Key, str] = field(default_factory=dict)
    """The environment variable, or "file", behind each value that is not a default."""
    warnings: list[str] = field(default_factory=list)


def marks(info: FieldInfo) -> dict[str, Any]:
    return info.json_schema_extra if isinstance(info.json_schema_extra, dict) else {}


def fixed_fields(model: type[BaseModel] = Settings, table: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    """Every setting outside of [providers], [models] and [mcp]."""
    for name, info in model.model_fields.items():
        if isinstance(info.default, BaseModel):
            yield from fixed_fields(type(info.default), (*table, name))
        elif table or not isinstance(info.default, dict):
            yield (*table, name), info


VARIABLES: dict[str, Key] = {marks(info)["env"]: key for key, info in fixed_fields() if "env" in marks(info)}


def environment(home: Home) -> dict[str, str]:
    """The home's .env fills in what the process lacks, and stays out of the process so that no child inherits it."""
    from_file = dotenv_values(home.env, encoding="utf-8-sig", interpolate=False) if home.env.is_file() else {}
    return {name: value for name, value in from_file.items() if value is not None} | dict(os.environ)


def reveal(secret: str, home: Home) -> str:
    match = REFERENCE.fullmatch(secret.strip())
    if not match:
        return secret
    name = next(filter(None, match.groups()))
    if value := environment(home).get(name):
        return value
    raise Invalid(
        f"A secret in {home.config} refers to {name}, which is not set.", f"Export it, or add it to {home.env}."
    )


def read_text(home: Home) -> str:
    try:
        return home.config.read_bytes().decode("utf-8-sig") if home.config.exists() else ""
    except UnicodeDecodeError:
        raise Invalid(f"{home.config} is not UTF-8 text.", "Save it as UTF-8.") from None


def load(home: Home) -> Loaded:
    return parse(read_text(home), str(home.config), environment(home))


def parse(text: str, source: str, variables: Mapping[str, str]) -> Loaded:
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{source} is not valid TOML: {error}.", "Correct that line.") from None
    origins = dict.fromkeys(_keys(data), "file")
    for name, key in VARIABLES.items():
        table = data.setdefault(key[0], {}) if len(key) > 1 else data
        if variables.get(name) and isinstance(table, dict):
            table[key[-1]], origins[key] = variables[name], name
    warnings: list[str] = []
    while True:
        try:
            return Loaded(Settings.model_validate(data), origins, warnings)
        except ValidationError as error:
            for fault in error.errors():
                warnings.append(_forgive(fault, data, source, origins))


def _keys(table: dict[str, Any], path: Key = ()) -> Iterator[Key]:
    for name, value in table.items():
        yield from _keys(value, (*path, name)) if isinstance(value, dict) else [(*path, name)]


def _forgive(fault: Any, data: dict[str, Any], source: str, origins: dict[Key, str]) -> str:
    """Drop an unknown key and return a warning, or raise for a fault that cannot be passed over."""
    key: Key = tuple(map(str, fault["loc"]))
    known = [path[-1] for path, _ in fixed_fields() if path[:-1] == key[:-1]] if len(key) > 1 else Settings.model_fields
    if key[:1] == ("providers",) and len(key) > 3:
        known, key = PROVIDER_TYPES[key[2]].model_fields, key[:2] + key[3:]
    elif key[:1] in (("models",), ("mcp",)):
        known = (ModelSettings if key[0] == "models" else McpServer).model_fields
    name = ".".join(key)
    if fault["type"] != "extra_forbidden":
        place = source if origins.get(key, "file") == "file" else f"The variable {origins[key]}"
        message = fault["msg"].removeprefix("Value error, ")
        raise Invalid(
            f"{place}: {name + ': ' if name else ''}{message}.", "Correct it; docs/settings.md lists each key."
        )
    nearest = difflib.get_close_matches(key[-1].lower(), list(known), 1, 0.5)
    cause, remedy = f"{source}: {name} is not a setting.", f"Did you mean {nearest[0]}?" if nearest else "Remove it."
    # A typo must not weaken a guard, whether it is in a key or in the table's own name.
    if key[0] in GUARDED_TABLES or (
        len(key) == 1 and difflib.get_close_matches(key[0].lower(), GUARDED_TABLES, 1, 0.8)
    ):
        raise Invalid(cause, remedy)
    table = data
    for part in key[:-1]:
        table = table[part]
    del table[key[-1]]
    return f"{cause} {remedy}"
