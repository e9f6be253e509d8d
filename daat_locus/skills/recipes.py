"""A finished job as a SKILL.md, whose steps can be run again as they stand."""

import json
import re
from collections.abc import Sequence

import yaml
from pydantic import ValidationError

from daat_locus.core.plan import Step
from daat_locus.core.text import clip, fenced

BLOCK = re.compile(r"^(`{3,})\w+ step (\w+)(?: (\w+))?\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)


def frontmatter(name: str, description: str) -> str:
    fields = {"name": name, "description": " ".join(description.split())}
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}---"


def written(name: str, request: str, steps: Sequence[Step]) -> str:
    guide = "These steps did the job. Take them as they are, unless the request asks for a change."
    return "\n\n".join([frontmatter(name, clip(request, 1000)), guide, *map(_block, steps)]) + "\n"


def _block(step: Step) -> str:
    if len(step.args) == 1 and isinstance(text := next(iter(step.args.values())), str):
        return fenced(text, f"{step.tool} step {step.tool} {next(iter(step.args))}")
    return fenced(json.dumps(step.args, ensure_ascii=False, indent=1), f"json step {step.tool}")


def steps_in(body: str) -> list[Step]:
    """None of them, if an edit has broken one."""
    try:
        return [
            Step(tool=tool, args={argument: text} if argument else json.loads(text))
            for _, tool, argument, text in BLOCK.findall(body)
        ]
    except ValueError, ValidationError:
        return []
