"""A turn's state, folded from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from daat_locus.core import events as e
from daat_locus.core.changes import net_changes
from daat_locus.core.model import Usage
from daat_locus.core.plan import APPLY, ENDINGS, Attachment, Step
from daat_locus.core.tool import LASTING, READ_ONLY, Effect, NoteEdit, ScheduleEdit


@dataclass
class Call:
    index: int
    step: Step
    approval: e.ApprovalRequested | None = None
    decision: e.ApprovalDecided | None = None
    started: e.ToolStarted | None = None
    finished: e.ToolFinished | None = None

    @property
    def can_run_again(self) -> bool:
        return self.started is not None and (self.started.rehearsed or READ_ONLY.issuperset(self.started.effects))

    @property
    def is_lasting(self) -> bool:
        return self.started is not None and not LASTING.isdisjoint(self.started.effects)

    @property
    def denied(self) -> bool:
        return self.decision is not None and self.decision.decision == "deny"

    @property
    def succeeded(self) -> bool:
        return self.finished is not None and self.finished.outcome == "ok"

    @property
    def failed(self) -> bool:
        return self.finished is not None and self.finished.outcome not in ("ok", "unknown")

    @property
    def is_open(self) -> bool:
        return not (self.denied or self.failed or self.succeeded)


@dataclass
class Attempt:
    """One move of the model, which is some calls or else a reply, and what came of it."""

    intent: e.IntentChosen
    plan: e.PlanMade
    calls: list[Call]
    applying: Call | None = None
    changes: list[e.Change] = field(default_factory=list)
    answer: e.AnswerDrafted | None = None
    judged: e.Judged | None = None
    rolled_back: e.RolledBack | None = None

    @property
    def all_calls(self) -> list[Call]:
        return [*self.calls, *filter(None, [self.applying])]

    @property
    def results(self) -> list[tuple[Step, e.ToolFinished]]:
        return [(call.step, call.finished) for call in self.calls if call.finished]

    @property
    def refusal(self) -> e.ApprovalDecided | None:
        return next((call.decision for call in self.all_calls if call.denied), None)

    @property
    def is_rejected(self) -> bool:
        return self.judged is not None and self.judged.action == "replan"

    @property
    def fault(self) -> str | None:
        """Why the job cannot go on from this attempt as it was meant to."""
        if self.refusal:
            return f"The user refused that. {self.refusal.feedback}".strip()
        if failed := next((call.finished for call in self.all_calls if call.failed), None):
            return failed.output
        if self.judged and self.is_rejected:
            return " ".join(self.judged.evidence)
        return None if self.calls or self.answer else self.plan.fault or "The model gave no whole step."


@dataclass
class Turn:
    id: str
    queued: e.TurnQueued
    status: e.Status = "queued"
    intents: list[e.IntentChosen] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    settled: list[Attempt] = field(default_factory=list)
    """Asides, and the work on earlier parts. They came before `attempts`, and the model no longer sees them."""
    parts: list[str] = field(default_factory=list)
    ended_parts: list[e.PartEnded] = field(default_factory=list)
    rehearsed: list[e.Change] = field(default_factory=list)
    """What its steps have changed in the draft, and not yet in the real files."""
    ended: e.TurnEnded | None = None
    undone: e.RolledBack | None = None
    """The latest undo."""
    is_restored: bool = False
    opened: list[str] = field(default_factory=list)
    """The paths outside the workspace that the person has let it read."""
    compacted: e.Compacted | None = None
    usage: Usage = field(default_factory=Usage)
    starts_without_progress: int = 0

    @property
    def text(self) -> str:
        """The request, or the part of it that is being worked on."""
        return self.parts[len(self.ended_parts)] if self.parts and not self.ended else self.queued.text

    @property
    def all_attempts(self) -> list[Attempt]:
        return [*self.settled, *self.attempts]

    @property
    def asides(self) -> list[Attempt]:
        return [attempt for attempt in self.settled if attempt.plan.is_aside]

    @property
    def calls(self) -> list[Call]:
        return [call for attempt in self.attempts for call in attempt.calls]

    @property
    def draft(self) -> list[e.Change]:
        return net_changes(self.rehearsed)

    @property
    def changes(self) -> list[e.Change]:
        """What it changed in the real files and has not rolled back, oldest first. Until it ends, in this part."""
        return _changes_of(self.all_attempts if self.ended else self.attempts)

    @property
    def _left_by_undo(self) -> set[str] | None:
        return {*self.undone.kept, *self.undone.already} if self.undone else None

    @property
    def changes_in_force(self) -> list[e.Change]:
        left = self._left_by_undo
        return [change for change in net_changes(self.changes) if left is None or change.path in left]

    @property
    def edits_in_force(self) -> list[NoteEdit | ScheduleEdit]:
        left = self._left_by_undo
        edits = [edit for attempt in self.all_attempts for _, result in attempt.results for edit in result.edits]
        return [edit for edit in edits if left is None or edit.name in left]

    @property
    def can_be_undone(self) -> bool:
        return bool(self.ended and (self.changes_in_force or self.edits_in_force))

    @property
    def kept(self) -> list[str]:
        """What this turn did to the notes and the schedules, in the tools' own words."""
        calls = [call for attempt in [*self.asides, *self.attempts] for call in attempt.calls]
        keeping = [call.finished for call in calls if call.started and Effect.KEEPS in call.started.effects]
        return [result.summary for result in keeping if result and result.outcome == "ok"]

    @property
    def seen(self) -> frozenset[str]:
        shown = [preview.path for chosen in self.intents[-1:] for preview in chosen.survey.previews]
        return frozenset(shown).union(*(call.finished.sources for call in self.calls if call.finished))

    @property
    def touched(self) -> list[str]:
        """The files that it changed, then those that it read."""
        changed = [change.path for change in net_changes(self.changes) if change.after and change.after.kind == "file"]
        return list(dict.fromkeys([*changed, *sorted(self.seen)]))

    @property
    def seen_whole(self) -> frozenset[str]:
        shown = [preview.path for chosen in self.intents[-1:] for preview in chosen.survey.previews if preview.is_whole]
        results = [call.finished for call in self.calls if call.finished and call.finished.is_whole]
        return frozenset(shown).union(*(result.sources for result in results))

    @property
    def attachments(self) -> list[Attachment]:
        """Those of the result that the answer rests on."""
        results = [call.finished for call in self.calls if call.finished and call.succeeded]
        return results[-1].attachments if results and not self.changes else []

    @property
    def has_drafted(self) -> bool:
        """Whether a step changed the draft, even one that was dropped since."""
        return any(call.finished and call.finished.rehearsed for call in self.calls)

    @property
    def has_acted(self) -> bool:
        return bool(self.draft or self.changes) or any(call.is_lasting and call.succeeded for call in self.calls)

    @property
    def asked_at(self) -> datetime:
        return self.queued.at.astimezone(ZoneInfo(self.queued.timezone) if self.queued.timezone else None)

    @property
    def pending_approval(self) -> e.ApprovalRequested | None:
        calls = self.attempts[-1].all_calls if self.attempts and not self.ended else []
        return next((call.approval for call in calls if call.approval and not call.decision), None)

    def apply(self, event: e.Event) -> None:
        self.status = status_after(event) or self.status
        if event.usage:
            self.usage += event.usage
        if isinstance(event, e.TurnStarted):
            self.starts_without_progress += 1
        elif not isinstance(event, e.ToolStarted):
            self.starts_without_progress = 0
        if isinstance(event, e.ApprovalDecided) and event.decision == "approve" and self.pending_approval:
            self.opened += self.pending_approval.reads
        match event:
            case e.IntentChosen():
                self.intents.append(event)
            case e.PlanMade():
                steps = [step for step in event.steps if step.tool not in ENDINGS]
                self.attempts.append(Attempt(self.intents[-1], event, [Call(*pair) for pair in enumerate(steps)]))
            case e.Divided():
                self.parts = event.parts
            case e.PartEnded():
                self.ended_parts.append(event)
                self.settled, self.attempts, self.intents = self.all_attempts, [], []
            case e.Compacted():
                self.compacted = event
            case e.TurnEnded():
                self.ended = event
            case e.RolledBack(by="person"):
                self.undone = event
            case e.Restored():
                self.is_restored = True
                for call in self.attempts[-1].all_calls if self.attempts else ():
                    if call.decision and not call.denied:
                        call.approval = call.decision = None
            case _ if self.attempts:
                _apply_to_attempt(self.attempts[-1], event)
        if self._ends_draft(event):
            self.rehearsed = []
        elif isinstance(event, e.ToolFinished):
            self.rehearsed = self.rehearsed + event.rehearsed
        last = self.attempts[-1] if self.attempts else None
        if last and last.plan.is_aside and (last.fault or not any(call.is_open for call in last.calls)):
            self.settled.append(self.attempts.pop())

    def _ends_draft(self, event: e.Event) -> bool:
        match event:
            case e.ToolFinished():
                return event.index == len(self.attempts[-1].calls) and event.outcome != "unknown"
            case e.ApprovalDecided():
                return event.decision == "deny"
            case e.Judged():
                return event.drops_draft
        return isinstance(event, e.IntentChosen | e.PartEnded | e.TurnEnded)


def _changes_of(attempts: list[Attempt]) -> list[e.Change]:
    return [
        change
        for attempt in attempts
        for change in attempt.changes
        if not attempt.rolled_back or change.path in attempt.rolled_back.kept
    ]


def _apply_to_attempt(attempt: Attempt, event: e.Event) -> None:
    def call_at(index: int) -> Call:
        if index == len(attempt.calls):
            attempt.applying = attempt.applying or Call(index, Step(tool=APPLY))
        return attempt.all_calls[index]

    match event:
        case e.StepFilled():
            call_at(event.index).step = event.step
        case e.ApprovalRequested():
            call = call_at(event.index)
            call.approval, call.decision = event, None
        case e.ApprovalDecided():
            next(c for c in attempt.all_calls if c.approval and c.approval.id == event.id).decision = event
        case e.ToolStarted():
            # An approval is good for one start.
            call = call_at(event.index)
            call.started, call.finished, call.approval, call.decision = event, None, None, None
        case e.ToolFinished():
            call = call_at(event.index)
            call.finished, call.approval, call.decision = event, None, None
            attempt.changes += event.changes
        case e.AnswerDrafted():
            attempt.answer = event
        case e.Judged():
            attempt.judged = event
        case e.RolledBack():
            attempt.rolled_back = event


def status_after(event: e.Event) -> e.Status | None:
    match event:
        case e.TurnStarted():
            return "running"
        case e.ApprovalRequested():
            return "waiting"
        case e.ApprovalDecided():
            return "queued"
        case e.TurnEnded():
            return event.status
    return None


def fold(events: Iterable[e.Event]) -> list[Turn]:
    """Turns in the order that they were queued. Events of a turn queued before this range are passed over."""
    turns: dict[str, Turn] = {}
    for event in events:
        if isinstance(event, e.TurnQueued) and event.turn:
            turns[event.turn] = Turn(event.turn, event)
        elif event.turn in turns:
            turns[event.turn].apply(event)
    return list(turns.values())
