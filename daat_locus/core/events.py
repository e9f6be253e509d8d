"""The events of a conversation's log. Everything else is a view of them."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from daat_locus.core.model import Usage
from daat_locus.core.plan import Candidate, Step, Survey
from daat_locus.core.tool import Effect

Status = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
Verdict = Literal["passed", "failed", "unchecked"]
Source = Literal["api", "telegram", "schedule"]
OPEN_STATUSES: tuple[Status, ...] = ("queued", "running", "waiting")


class FileState(BaseModel):
    kind: Literal["file", "link", "folder"]
    content: str = ""
    """A file's SHA-256, or a link's target."""
    mode: int = 0

    @property
    def is_empty_file(self) -> bool:
        return self.content == hashlib.sha256().hexdigest()


class Change(BaseModel):
    path: str
    before: FileState | None
    after: FileState | None
    diff: str = ""
    lines_added: int = 0
    lines_removed: int = 0


class BaseEvent(BaseModel):
    seq: int = 0
    turn: str | None = None
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    usage: Usage | None = None


class Scheduled(BaseModel):
    id: str
    kind: Literal["reminder", "task", "watch"]
    due: datetime
    late: bool


class TurnQueued(BaseEvent):
    type: Literal["turn_queued"] = "turn_queued"
    text: str
    approve_all: bool = False
    dry_run: bool = False
    timezone: str | None = None
    source: Source = "api"
    scheduled: Scheduled | None = None


class TurnStarted(BaseEvent):
    """Also written each time that a turn resumes."""

    type: Literal["turn_started"] = "turn_started"


class IntentChosen(BaseEvent):
    type: Literal["intent_chosen"] = "intent_chosen"
    intent: str
    label: str = ""
    """The word that the model picked."""
    confidence: float = 1.0
    runner_up: str | None = None
    survey: Survey = Survey()
    skills: str = ""
    """The skills that this turn names or resembles, as the model reads them."""
    escalated_to: str | None = None


class PlanMade(BaseEvent):
    type: Literal["plan_made"] = "plan_made"
    steps: list[Step]
    candidates: list[Candidate] = []
    doubts: list[str] = []


class StepFilled(BaseEvent):
    type: Literal["step_filled"] = "step_filled"
    index: int
    step: Step


class ApprovalRequested(BaseEvent):
    type: Literal["approval_requested"] = "approval_requested"
    id: str
    index: int
    step: Step
    effects: list[Effect]
    reason: str
    preview: str
    fingerprint: str


class ApprovalDecided(BaseEvent):
    type: Literal["approval_decided"] = "approval_decided"
    id: str
    decision: Literal["approve", "deny"]
    feedback: str = ""


class ToolStarted(BaseEvent):
    type: Literal["tool_started"] = "tool_started"
    index: int
    step: Step
    effects: list[Effect]


class ToolFinished(BaseEvent):
    type: Literal["tool_finished"] = "tool_finished"
    index: int
    outcome: Literal["ok", "error", "failed", "not_found", "blocked", "unknown"]
    """An error is in the call itself. The next three are facts about the world: a program failed, a file is
    missing, or the call is not allowed. Unknown follows a crash."""
    output: str
    summary: str = ""
    changes: list[Change] = []


class AnswerDrafted(BaseEvent):
    type: Literal["answer_drafted"] = "answer_drafted"
    text: str
    by_model: bool = False


class Judged(BaseEvent):
    type: Literal["judged"] = "judged"
    verdict: Verdict
    action: Literal["pass", "rephrase", "replan"]
    evidence: list[str]
    answer: str = ""
    """The new wording, when the action is to rephrase."""


class RolledBack(BaseEvent):
    type: Literal["rolled_back"] = "rolled_back"
    by: Literal["agent", "person"]
    changes: list[Change]
    """Each `before` is what the rollback displaced, which the checkpoint store keeps."""
    kept: list[str] = []


class TurnEnded(BaseEvent):
    type: Literal["turn_ended"] = "turn_ended"
    status: Literal["done", "failed", "cancelled"]
    answer: str
    verdict: Verdict = "unchecked"


class Compacted(BaseEvent):
    type: Literal["compacted"] = "compacted"
    summary: str
    keep_from: int
    """Turns queued from this event number on stay in the prompt."""
    trimmed: bool = False
    """Summarising failed, so the older turns were dropped."""


Event = Annotated[
    TurnQueued
    | TurnStarted
    | IntentChosen
    | PlanMade
    | StepFilled
    | ApprovalRequested
    | ApprovalDecided
    | ToolStarted
    | ToolFinished
    | AnswerDrafted
    | Judged
    | RolledBack
    | TurnEnded
    | Compacted,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class Live(BaseModel):
    """Sent to open streams and never stored."""

    type: Literal["text_delta", "reasoning_delta", "progress", "title"]
    turn: str | None = None
    text: str = ""
    data: dict[str, Any] = {}
