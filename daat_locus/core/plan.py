"""Plans, and the survey of a workspace that grounds them."""

from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from daat_locus.core.words import stems

FINAL_ANSWER = "final_answer"
PLAN_MORE = "plan_more"
# Words for a place in a file, which say nothing of its text even where the file holds them too.
PLACES = stems("line row first second third last final top bottom content text")


class Step(BaseModel):
    tool: str
    args: dict[str, Any] = {}
    """None stands for an argument that the executor fills from earlier results."""

    @property
    def is_complete(self) -> bool:
        return None not in self.args.values()


class Candidate(BaseModel):
    index: int
    score: float
    tie_breaker: int
    rationale: list[str]
    response: list[Step]
    doubts: list[str] = []
    confidence: float = 1.0


class Column(BaseModel):
    name: str
    numeric: bool
    examples: list[str]
    mentioned: bool = False
    """The examples are values that the request mentions."""


class FileView(BaseModel):
    path: str
    size: int
    lines: list[str] = []
    """The lines that best match the request, or else the first ones."""
    matches: bool = False
    columns: list[Column] = []


class Survey(BaseModel):
    """What code found out about the workspace for one request."""

    named: list[str] = []
    """Existing files that the request names."""
    missing: list[str] = []
    """File names in the request that do not exist."""
    folders: list[str] = []
    patterns: list[str] = []
    """Globs that the request's words suggest and that match something."""
    kinds: list[str] = []
    """Those of the patterns that stand for a file type, which the request surely means."""
    focus: list[FileView] = []
    """The files that the request is most likely about."""
    resembles: bool = False
    """The focus matches the request's words or follows from the last turn, and is no mere default."""
    others: list[str] = []
    file_count: int = 0
    urls: list[str] = []
    repeats: str = ""
    """A repeating time that the request states."""
    notes: list[str] = []
    """The lines of the person's notes that match the request."""
    tools: list[str] = []
    """The MCP tools that match it."""

    def spoken_text(self, view: FileView, request: str) -> set[str]:
        """The request's words, file names aside, that stand in the file's text."""
        for name in (*self.named, *self.missing):
            request = request.replace(name, " ")
        return stems(request) & stems(" ".join(view.lines)) - stems(view.path) - PLACES

    def covers(self, path: str) -> bool:
        """Whether the request speaks of this path."""
        known = [*self.named, *self.missing, *self.folders, *(view.path for view in self.focus if self.resembles)]
        is_known = any(f"/{path}/".endswith(f"/{name}/") or path.startswith(f"{name}/") for name in known)
        return is_known or any(PurePosixPath(path.casefold()).match(glob.casefold()) for glob in self.patterns)
