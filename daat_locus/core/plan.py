"""Steps, candidates for the next steps, and what was found out before the first."""

import json
from typing import Any

from pydantic import BaseModel

FINAL_ANSWER = "final_answer"
APPLY = "apply_changes"
"""The step that makes a turn's rehearsed changes real. Code takes it, never a model."""
# Stored plans of format 1 may also end in plan_more.
ENDINGS = (FINAL_ANSWER, "plan_more")


class Step(BaseModel):
    tool: str
    args: dict[str, Any] = {}

    def __str__(self) -> str:
        given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.args.items())
        return f"{self.tool}({', '.join(given)})"


class Candidate(BaseModel):
    index: int
    score: float
    tie_breaker: int
    rationale: list[str]
    response: list[Step]
    doubts: list[str] = []
    confidence: float = 1.0


class Preview(BaseModel):
    path: str
    text: str
    omitted: str = ""
    """A sentence on what could not be read."""
    is_whole: bool = False
    """Whether this is all of the file's own text."""
    rest: Step | None = None
    """The call that reads it in full."""


class Attachment(BaseModel):
    """A result that the person can see or download. It is not in the workspace."""

    name: str
    content: str
    """Its digest in the checkpoint store."""
    shown: str = ""
    """Markdown that shows it."""


class Survey(BaseModel, extra="allow"):
    """What code found for one request. These are hints, and rule no choice out. Format 1 had further fields."""

    listing: list[str] = []
    """File names, and "folder/ (N files)" where they are too many."""
    named: list[str] = []
    """The files whose whole name stands in the request."""
    located: list[str] = []
    """The files and folders that a small model said it needs."""
    previews: list[Preview] = []
    matches: list[str] = []
    """Other files that hold words of the request, each with its best line."""
    likely: list[str] = []
    """The names of those that match strongly."""
    notes: list[str] = []
    """The lines of the person's notes that match the request."""
    answers: list[str] = []
    """Those that the judge finds to give what is asked."""
    concerns: list[tuple[str, str]] = []
    """Each is a fact of the person's profile, and a line of a preview that names the same thing."""
    schedules: list[str] = []
    """The schedules that it may be about."""
    tools: list[str] = []
    """The MCP tools that match it."""
