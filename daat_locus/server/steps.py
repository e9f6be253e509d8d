"""Says what a step does, in the dashboard's plain words."""

import re
from collections import defaultdict
from collections.abc import Mapping

from daat_locus.core.plan import Step
from daat_locus.core.text import clip

TABLE = re.compile(r"""\b(?:FROM|JOIN)\s+['"]([^'"]+)""", re.IGNORECASE)
AGGREGATE = re.compile(r"""\b(SUM|AVG|COUNT|MIN|MAX)\s*\(\s*(?:DISTINCT\s+)?[-"`\[]*([\w *]*)""", re.IGNORECASE)


def plainly(step: Step, is_done: bool, words: Mapping[str, str]) -> str:
    """A tool without a wording of its own is named. Each wording is "to do | done"."""
    values = {name: clip(" ".join(str(value).split()), 80) for name, value in step.args.items()}
    key = step.tool
    if query := step.args.get("query") if step.tool == "sql" else "":
        found = AGGREGATE.search(query)
        key = f"sql_{found[1].lower()}" if found else key
        values = {"column": found[2] if found else "", "tables": ", ".join(dict.fromkeys(TABLE.findall(query)))}
    forms = words.get(f"does_{key}", words["does_other"]).split(" | ")
    return forms[-1 if is_done else 0].format_map(defaultdict(str, values | {"tool": step.tool}))
