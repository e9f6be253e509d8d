"""The events of a conversation's log. Everything else is a view of them."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from daat_locus.core.model import Usage
from daat_locus.core.plan import Attachment, Candidate, Step, Survey
from daat_locus.core.tool import Effect, NoteEdit, ScheduleEdit

Status = Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
Verdict = Literal["passed", "failed", "unchecked"]
Source = Literal["api", "telegram", "schedule"]
Outcome = Literal["ok", "error", "failed", "not_found", "blocked", "unknown"]
Ending = Literal["answer", "ask", "decline"]
Ground = Literal["quotation", "agreement", "test", "judge"]
OPEN_STATUSES: tuple[Status, ...] = ("queued", "running", "waiting")


class Doubt(StrEnum):
    FALSE_CLAIM = "false_claim"
    NOTHING_DONE = "nothing_done"
    NOT_TRIED = "not_tried"
    NO_SOURCE = "no_source"
    INVENTED = "invented"
    AMBIGUOUS = "ambiguous"
    UNASKED_CHANGE = "unasked_change"
    UNASKED_EDIT = "unasked_edit"
    UNFORESEEN = "unforeseen"
    UNASKED_LOSS = "unasked_loss"
    WRONG = "wrong"
    ROUTES_DIFFER = "routes_differ"
    OTHER_RESULT = "other_result"
    TEST_FAILS = "test_fails"
    TEST_CHANGED = "test_changed"


class FileState(BaseModel):
    kind: Literal["file", "link", "folder"]
    content: str = ""
    """A file's SHA-256, or a link's target."""
    mode: int = 0

    @property
    def is_empty_file(self) -> bool:
        return self.content == hashlib.sha256().hexdigest()


class Traits(BaseModel):
    """What a file has besides its content and mode."""

    modified_ns: int = 0
    owner: tuple[int, int] | None = None
    attributes: dict[str, str] = {}
    """Its extended attributes, in base64."""
    inode: str = ""
    """Set if it has further hard links."""


class Change(BaseModel):
    path: str
    before: FileState | None
    after: FileState | None
    diff: str = ""
    lines_added: int = 0
    lines_removed: int = 0
    share_lost: float = 0
    """How much of the old text is not in the new. It is 1 where the two could not be compared."""
    modified_ns: int = 0
    """The time that a rehearsed file is to keep, as after a copy."""
    traits: Traits | None = None
    """Those that it had before a real change."""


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
    quoted: str = ""
    """Someone else's text that came with the request."""
    author: int = 0
    """The Telegram user who asked."""


class Restored(BaseEvent):
    """The turn was open in a backup, so it may have gone on after that was made."""

    type: Literal["restored"] = "restored"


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
    odds: dict[str, float] = {}
    survey: Survey = Survey()
    skills: str = ""
    """The skills that this turn names or resembles, as the model reads them."""
    escalated_to: str | None = None
    tells_a_fact: float = 0
    """The chance that the request holds something to remember."""
    is_for_later: bool = False
    """It surely asks for a reminder or job, or for one to be moved."""
    replay: list[Step] = []
    """The saved steps of a skill that the request asks for as it is."""


class PlanMade(BaseEvent):
    type: Literal["plan_made"] = "plan_made"
    steps: list[Step]
    thought: str = ""
    candidates: list[Candidate] = []
    doubts: list[str] = []
    fault: str = ""
    """Why there are no steps, if there are none."""
    reads_on: bool = False
    """Code made this move, to read the next page. The thought is then the notes on the last one."""
    from_request: bool = False
    """It was made from the person's words and notes alone, so no file or page had a say in it."""
    is_aside: bool = False
    """It keeps something that was told in passing. The job then starts as if it had not been."""
    question: str = ""
    """Why the person must be asked before its steps run."""
    remark: str = ""
    """What the reply is to add."""
    is_timed: bool = False
    """It holds a time, which was read by itself."""


class Divided(BaseEvent):
    """The request asks for several unrelated things, and each is worked on by itself."""

    type: Literal["divided"] = "divided"
    parts: list[str]


class PartEnded(BaseEvent):
    type: Literal["part_ended"] = "part_ended"
    answer: str
    verdict: Verdict


class StepFilled(BaseEvent):
    """Only in conversations that were stored by release 0.1."""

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
    reads: list[str] = []
    """Paths outside the workspace, which an approval opens for the rest of the turn."""
    folders: list[str] = []
    """What an approval with `always` opens for good."""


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
    rehearsed: bool = False


class ToolFinished(BaseEvent):
    type: Literal["tool_finished"] = "tool_finished"
    index: int
    outcome: Outcome
    """An error is in the call itself. The next three are facts about the world: a program failed, a file is
    missing, or the call is not allowed. Unknown follows a crash."""
    output: str
    summary: str = ""
    sources: list[str] = []
    changes: list[Change] = []
    """What it changed in the real files."""
    rehearsed: list[Change] = []
    """What it changed in the turn's draft."""
    edits: list[NoteEdit | ScheduleEdit] = []
    is_whole: bool = False
    rest: Step | None = None
    """The call that gives the next page."""
    attachments: list[Attachment] = []


class AnswerDrafted(BaseEvent):
    type: Literal["answer_drafted"] = "answer_drafted"
    text: str
    by_model: bool = False
    kind: Ending = "answer"


class Judged(BaseEvent):
    type: Literal["judged"] = "judged"
    verdict: Verdict
    action: Literal["pass", "rephrase", "replan"]
    evidence: list[str]
    answer: str = ""
    """The new wording, when the action is to rephrase."""
    grounds: list[Ground] = []
    doubts: list[Doubt] = []
    drops_draft: bool = False


class RolledBack(BaseEvent):
    type: Literal["rolled_back"] = "rolled_back"
    by: Literal["agent", "person"]
    changes: list[Change]
    """Each `before` is what the rollback displaced, which the checkpoint store keeps."""
    restored: list[str] = []
    """What it did to notes and schedules, in words."""
    kept: list[str] = []
    reasons: dict[str, str] = {}
    """Why each was kept."""
    already: list[str] = []
    """What was found as it had been before the turn. Undoing a later turn may bring the change back."""

    @property
    def has_effect(self) -> bool:
        return bool(self.changes or self.restored)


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
    | Restored
    | TurnStarted
    | IntentChosen
    | PlanMade
    | Divided
    | PartEnded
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
