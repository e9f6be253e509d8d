"""The arguments that a model may give each tool. A small model is held to what exists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from daat_locus.core.model import Schema
from daat_locus.core.plan import FileView, Survey
from daat_locus.core.tool import Tool
from daat_locus.core.words import FILLER, phrases, quotations, terms

DAY = r"(today|[0-9]{4}-[0-9]{2}-[0-9]{2})"
FUNCTIONS = "sqrt|round|mean|median|min|max|abs|factorial|gcd|lcm|log|log2|log10|exp|sin|cos|tan|floor|ceil"
EXPRESSION = rf"([0-9.+*/%() -]|, |pi|({FUNCTIONS})\(){{1,120}}"
SETTING = re.compile(r"""([A-Za-z_][\w. -]*?)["']?\s*[=:]""")


@dataclass(frozen=True)
class Offer:
    tool: Tool
    arguments: dict[str, Schema]

    def is_optional(self, name: str) -> bool:
        return "default" in self.arguments[name]

    def may_defer(self, name: str) -> bool:
        return self.tool.parameters[name].get("holds") in ("content", "expression") and not self.is_optional(name)


def open_offers(tools: Iterable[Tool]) -> list[Offer]:
    return [
        Offer(
            tool,
            {
                name: {key: value for key, value in schema.items() if key != "holds"}
                for name, schema in tool.parameters.items()
                if schema.get("holds") != "request"
            },
        )
        for tool in tools
    ]


def grounded_offers(tools: Iterable[Tool], request: str, survey: Survey) -> list[Offer]:
    """Leave out a tool if one of its arguments has nothing real to hold."""
    values = _real_values(request, survey)
    tables = [view for view in survey.focus if view.columns]
    patterns = {"day": DAY, "expression": EXPRESSION, "sql": _sql_pattern(tables) if tables else ""}
    offers = open_offers(tools)
    for offer in offers:
        for name, schema in offer.arguments.items():
            holds = offer.tool.parameters[name].get("holds")
            if holds in values:
                schema["enum"] = list(dict.fromkeys(values[holds]))
            elif holds in patterns:
                schema["pattern"] = f"^{patterns[holds]}$"
    return [offer for offer in offers if all(schema.get("enum", True) for schema in offer.arguments.values())]


def _real_values(request: str, survey: Survey) -> dict[str, list[str]]:
    stated = [*survey.named, *survey.missing]
    likely = stated or [view.path for view in survey.focus] or survey.others
    groups = [*survey.patterns, *survey.folders]
    quoted = quotations(request)
    spans = [*quoted, *(span for span in phrases(request) if span not in stated)]
    lines = [line for view in survey.focus for line in view.lines]
    words = [term for term in terms(request)[:80] if term.casefold() not in FILLER]
    values = {
        "file": likely,
        "table": [view.path for view in survey.focus if view.columns and view.path in likely],
        "files": [*stated, *groups] or likely,
        "scope": [*stated, *groups] if stated else [*groups, *([] if survey.folders else ["."]), *likely[:3]],
        "destination": [
            *words,
            *quoted,
            *survey.folders,
            *(f"*{word}" for word in words if re.fullmatch(r"\.\w+", word)),
        ],
        "phrase": quoted or spans,
        "file_text": [span for span in spans if any(span.casefold() in line.casefold() for line in lines)]
        + [line.strip() for line in lines if not line.endswith("…")],
        "key": [key.strip() for line in lines for key in SETTING.findall(line)],
    }
    if stated or survey.resembles:
        values |= {"target": likely, "new": survey.missing}
    return values


def _sql_pattern(tables: list[FileView]) -> str:
    column = "(" + "|".join(column.name for view in tables for column in view.columns) + ")"
    amount = rf"{column}( [*+/-] {column})?"
    term = rf"({amount}|COUNT\((\*|DISTINCT {column})\)|(SUM|AVG|MIN|MAX)\({amount}\))"
    value = r"""(-?[0-9]{1,15}(\.[0-9]{1,6})?|true|false|'[^'"\\\n]{0,40}')"""
    test = rf"{column} ((=|!=|>|<|>=|<=|LIKE) {value}|IS (NOT )?NULL)"
    return (
        rf"SELECT (\*|(DISTINCT )?{term}(, {term}){{0,3}}) FROM t( WHERE {test}( (AND|OR) {test}){{0,2}})?"
        rf"( GROUP BY {column})?( ORDER BY {term}( DESC| ASC)?)?( LIMIT [0-9]{{1,3}})?"
    )
