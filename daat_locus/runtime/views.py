"""What clients are told about turns and approvals."""

from pydantic import BaseModel, Field

from daat_locus.core import events as e
from daat_locus.core.changes import net_changes
from daat_locus.core.model import Usage
from daat_locus.core.plan import Attachment, Step
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Turn


class TurnRequest(BaseModel, extra="forbid"):
    text: str
    wait: bool = False
    approve_all: bool | None = None
    dry_run: bool = False
    timezone: str | None = None
    quoted: str = Field("", description="Someone else's text, such as a forwarded message. It is never an order.")


class ApprovalView(BaseModel):
    id: str
    session: str
    turn: str
    seq: int
    step: Step
    effects: list[Effect]
    reason: str
    preview: str
    reads: list[str]
    folders: list[str]


class TurnView(BaseModel):
    id: str
    session: str
    seq: int
    text: str
    status: e.Status
    answer: str | None
    verdict: e.Verdict | None
    evidence: list[str]
    plan: list[Step]
    changed: list[str]
    attachments: list[Attachment]
    approval: ApprovalView | None
    usage: Usage
    seconds: float | None


def approval_view(session: str, turn: Turn) -> ApprovalView | None:
    pending = turn.pending_approval
    return ApprovalView(session=session, **dict(pending)) if pending else None


def turn_view(session: str, turn: Turn) -> TurnView:
    attempt = turn.attempts[-1] if turn.attempts else None
    return TurnView(
        id=turn.id,
        session=session,
        seq=turn.queued.seq,
        text=turn.queued.text,
        status=turn.status,
        answer=turn.ended.answer if turn.ended else None,
        verdict=turn.ended.verdict if turn.ended else None,
        evidence=attempt.judged.evidence if attempt and attempt.judged else [],
        plan=[step for each in turn.all_attempts for step in each.plan.steps],
        changed=[change.path for change in net_changes(turn.changes)],
        attachments=turn.attachments,
        approval=approval_view(session, turn),
        usage=turn.usage,
        seconds=(turn.ended.at - turn.queued.at).total_seconds() if turn.ended else None,
    )
