"""Generates the settings reference and the JSON Schema from the settings model."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from daat_locus.config.loading import PROVIDER_TYPES, fixed_fields, marks
from daat_locus.config.settings import McpServer, ModelSettings, Settings


def schema() -> str:
    return json.dumps(Settings.model_json_schema(), indent=1) + "\n"


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def _table(title: str, fields: Iterable[tuple[str, FieldInfo]]) -> str:
    rows = []
    for name, info in fields:
        default = (
            "required"
            if info.is_required()
            else ""
            if info.default is None
            else f"`{json.dumps(info.default, default=str)}`"
        )
        listed = f" One of {', '.join(f'`{c}`' for c in choices(info.annotation))}." if choices(info.annotation) else ""
        variable = f"`{marks(info)['env']}`" if "env" in marks(info) else ""
        rows += [f"| `{name}` | {default} | {variable} | {info.description}{listed} |"] if name != "type" else []
    return (
        "\n".join([f"## {title}", "", "| Key | Default | Variable | Meaning |", "|---|---|---|---|", *rows])
        if rows
        else ""
    )


def page() -> str:
    tables = [
        _table(f"`[{table[0]}]`" if table else "Top level", ((key[-1], info) for key, info in fields))
        for table, fields in groupby(fixed_fields(), lambda pair: pair[0][:-1])
    ]
    tables.append(_table("`[models.NAME]`", ModelSettings.model_fields.items()))
    tables += [
        _table(f'`[providers.NAME]` with `type = "{name}"`', kind.model_fields.items())
        for name, kind in PROVIDER_TYPES.items()
    ]
    tables.append(_table("`[mcp.NAME]`", McpServer.model_fields.items()))
    intro = "# Settings reference\n\n`make generated` writes this page. "
    intro += "[Configuration](configuration.md) says how to change a setting."
    return "\n\n".join([intro, *filter(None, tables)]) + "\n"
