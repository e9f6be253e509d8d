"""The arguments that a model may give each tool. A small model is held to what exists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from daat_locus.core import times
from daat_locus.core.model import Schema
from daat_locus.core.plan import Column, FileView, Survey
from daat_locus.core.tool import FILLED_BY_CODE, Tool
from daat_locus.core.turn import Turn
from daat_locus.core.words import FILLER, clauses, numbers, phrases, quotations, stems, terms

DAY = r"(today|[0-9]{4}-[0-9]{2}-[0-9]{2})"
FUNCTIONS = "sqrt|round|mean|median|min|max|abs|factorial|gcd|lcm|log|log2|log10|exp|sin|cos|tan|floor|ceil"
EXPRESSION = rf"([0-9.+*/%() -]|, |pi|({FUNCTIONS})\(){{1,120}}"
LONGEST_ERRAND = 60
SETTING = re.compile(r"""([A-Za-z_][\w. -]*?)["']?\s*(?:=|(?<!\d):|:(?!\d))""")


@dataclass(frozen=True)
class Offer:
    tool: Tool
    arguments: dict[str, Schema]

    def is_optional(self, name: str) -> bool:
        return "default" in self.arguments.get(name, {})

    def may_defer(self, name: str) -> bool:
        return self.tool.parameters[name].get("holds") in ("content", "expression", "value") and not self.is_optional(
            name
        )


def open_offers(tools: Iterable[Tool]) -> list[Offer]:
    return [
        Offer(
            tool,
            {
                name: {key: value for key, value in schema.items() if key != "holds"}
                for name, schema in tool.parameters.items()
                if schema.get("holds") not in FILLED_BY_CODE
            },
        )
        for tool in tools
    ]


def grounded_offers(tools: Iterable[Tool], turn: Turn, previous: str) -> list[Offer]:
    """Leave out a tool if one of its arguments has nothing real to hold."""
    request, survey = turn.text, turn.intents[-1].survey
    values = _real_values(request, previous, survey) | _own_words(turn, survey)
    tables = [view for view in survey.focus if view.columns]
    patterns = {"day": DAY, "expression": EXPRESSION, "sql": _sql_pattern(tables, request) if tables else ""}
    offers = open_offers(tools)
    for offer in offers:
        for name, schema in offer.arguments.items():
            holds = offer.tool.parameters[name].get("holds")
            if holds in values:
                schema["enum"] = list(dict.fromkeys(values[holds]))
            elif holds in patterns:
                schema["pattern"] = f"^{patterns[holds]}$"
    return [offer for offer in offers if all(schema.get("enum", True) for schema in offer.arguments.values())]


def _real_values(request: str, previous: str, survey: Survey) -> dict[str, list[str]]:
    stated = [*survey.named, *survey.missing]
    likely = stated or [view.path for view in survey.focus] or survey.others
    groups = [*survey.patterns, *survey.folders]
    quoted = quotations(request)
    spans = [*quoted, *(span for span in phrases(request) if span not in stated)]
    keys = [key.strip() for view in survey.focus for line in view.lines for key in SETTING.findall(line)]
    words = [term for term in terms(request)[:80] if term.casefold() not in FILLER]
    matching = [line for view in survey.focus if view.matches for line in view.lines]
    scope = [*stated, *groups] if stated else [*groups, *([] if survey.folders else ["."]), *likely[:3]]
    values = {
        "file": likely,
        "table": [view.path for view in survey.focus if view.columns and view.path in likely],
        "files": [*stated, *groups] or likely,
        "unwanted": [*stated, *(group for group in groups if not _is_narrowed(group, survey))] or likely,
        "folder": [] if stated else survey.folders or ["."],
        "scope": scope if stated else survey.kinds or scope,
        "search_scope": scope,
        "destination": [
            *words,
            *quoted,
            *survey.folders,
            *(f"*{word}" for word in words if re.fullmatch(r"\.\w+", word)),
        ],
        "phrase": quoted or spans,
        "file_text": [span for span in spans if any(span.casefold() in line.casefold() for line in matching)]
        + [line.strip() for line in matching if not line.endswith("…")],
        "value": [
            *(span for span in spans if span not in keys),
            *quoted,
            *stated,
            "true",
            "false",
            "yes",
            "no",
            "on",
            "off",
        ],
        "key": _spoken_of(keys, request) or _spoken_of(keys, previous),
    }
    if stated or survey.resembles:
        values |= {"target": likely, "new": survey.missing}
    return values


def _is_narrowed(pattern: str, survey: Survey) -> bool:
    return any(f"{folder}/{pattern}" in survey.patterns for folder in survey.folders)


def _own_words(turn: Turn, survey: Survey) -> dict[str, list[str]]:
    values = {"url": survey.urls, "note_line": survey.notes}
    # Only English times are found by code. In other scripts the model translates, and the reply states the result.
    if len(turn.text.split()) <= LONGEST_ERRAND and ((runs := times.mentions(turn.text)) or turn.text.isascii()):
        values["when"] = times.readings(turn.text, turn.asked_at) or [""]
        rests = [re.sub(one_of(runs), "", turn.text)] if len(values["when"]) == 1 and runs else []
        rests = rests or [turn.text.replace(when, "") for when in values["when"]]
        values |= {"clause": clauses(turn.text), "errand": [clause for rest in rests for clause in clauses(rest)]}
    return values


def _spoken_of(keys: list[str], text: str) -> list[str]:
    words = stems(text)
    return [
        key for key in keys if words & stems(key) or any(len(word) > 3 and word in key.casefold() for word in words)
    ]


def one_of(texts: Iterable[str]) -> str:
    return "(" + "|".join(re.sub(r"([.+*?()\[\]{}|^$])", r"\\\1", text) for text in dict.fromkeys(texts)) + ")"


def _sql_tests(columns: list[Column], request: str) -> list[str]:
    """A filter may hold only values that the request states, since a small model invents filters."""
    figures = [f"{number:.15g}" for number in sorted(numbers(request))]
    # Names, dates and codes may lie further down the table than the survey reads.
    unusual = (word for word in terms(request)[1:] if not word.islower() and "." not in word and len(word) > 1)
    names = [*quotations(request), *unusual]
    others = [] if any(column.mentioned for column in columns) else names
    tests = []
    for column in columns:
        values = [
            text for text in (column.examples if column.mentioned else others) if not re.search(r"""['"\\\n]""", text)
        ]
        if column.numeric:
            tests += [rf"{column.name} (=|!=|>|<|>=|<=) -?{one_of(figures)}"] if figures else []
        elif column.examples[0:1] in (["true"], ["false"]):
            tests.append(f"{column.name} = (true|false)")
        elif column.examples and re.match(r"\d{4}-\d\d-\d\d", column.examples[0]):
            tests += [rf"{column.name} (=|>|<|>=|<=|LIKE) '[0-9%-]{{1,10}}'"] if names else []
        elif values:
            tests.append(rf"{column.name} ((=|!=) '{one_of(values)}'|LIKE '%?{one_of(values)}%?')")
    return tests


def _sql_pattern(tables: list[FileView], request: str) -> str:
    columns = [column for view in tables for column in view.columns]
    column = one_of(column.name for column in columns)
    figure = one_of(each.name for each in [each for each in columns if each.numeric] or columns)
    amount = rf"{figure}( [*+/-] {figure})?"
    term = rf"({column}|{amount}|COUNT\((\*|DISTINCT {column})\)|(MIN|MAX)\({column}\)|(SUM|AVG|MIN|MAX)\({amount}\))"
    test = "|".join(_sql_tests(columns, request))
    where = rf"( WHERE ({test})( (AND|OR) ({test})){{0,2}})?" if test else ""
    return (
        rf"SELECT (\*|(DISTINCT )?{term}(, {term}){{0,3}}) FROM t{where}"
        rf"( GROUP BY {column})?( ORDER BY {term}( DESC| ASC)?)?( LIMIT [0-9]{{1,3}})?"
    )
