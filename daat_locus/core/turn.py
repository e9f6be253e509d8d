"""A turn's state, folded from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from daat_locus.core import events as e
from daat_locus.core.model import Usage
from daat_locus.core.plan import FINAL_ANSWER, PLAN_MORE, Step
from daat_locus.core.tool import READ_ONLY, Effect


@dataclass
class Call:
    index: int
    step: Step
    approval: e.ApprovalRequested | None = None
    decision: e.ApprovalDecided | None = None
    started: e.ToolStarted | None = None
    finished: e.ToolFinished | None = None

    @property
    def only_reads(self) -> bool:
        return self.started is not None and READ_ONLY.issuperset(self.started.effects)

    @property
    def denied(self) -> bool:
        return self.decision is not None and self.decision.decision == "deny"

    @property
    def failed(self) -> bool:
        return self.finished is not None and self.finished.outcome not in ("ok", "unknown")


@dataclass
class Attempt:
    """One plan, and what came of it."""

    intent: e.IntentChosen
    plan: e.PlanMade
    calls: list[Call]
    changes: list[e.Change] = field(default_factory=list)
    answer: e.AnswerDrafted | None = None
    judged: e.Judged | None = None
    rolled_back: e.RolledBack | None = None
    repeats: bool = False
    """It made the same calls as the attempt before, with the same results."""

    @property
    def plans_more(self) -> bool:
        return bool(self.plan.steps) and self.plan.steps[-1].tool == PLAN_MORE

    @property
    def results(self) -> list[tuple[Step, e.ToolFinished]]:
        return [(call.step, call.finished) for call in self.calls if call.finished]

    @property
    def fault(self) -> str | None:
        """Why this attempt cannot stand. A plan that asks to plan more takes a failed step as news."""
        if not self.plan.steps:
            return "The model did not produce a whole plan."
        if self.repeats:
            return "The same calls gave the same results again."
        for call in self.calls:
            if call.denied and call.decision:
                return f"The user refused {call.step.tool}. {call.decision.feedback}".strip()
            if call.failed and call.finished and not self.plans_more:
                return call.finished.output
        return " ".join(self.judged.evidence) if self.judged and self.judged.action == "replan" else None


@dataclass
class Turn:
    id: str
    queued: e.TurnQueued
    status: e.Status = "queued"
    intents: list[e.IntentChosen] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    ended: e.TurnEnded | None = None
    undone: e.RolledBack | None = None
    compacted: e.Compacted | None = None
    usage: Usage = field(default_factory=Usage)
    starts_without_progress: int = 0

    @property
    def text(self) -> str:
        return self.queued.text

    @property
    def is_question(self) -> bool:
        return self.text.rstrip().endswith(("?", "？"))

    @property
    def changes(self) -> list[e.Change]:
        """What this turn changed and has not rolled back, oldest first."""
        return [
            change
            for attempt in self.attempts
            for change in attempt.changes
            if not attempt.rolled_back or change.path in attempt.rolled_back.kept
        ]

    @property
    def kept(self) -> list[str]:
        """What this turn did to the notes and the schedules, in the tools' own words."""
        calls = [call for attempt in self.attempts for call in attempt.calls]
        keeping = [call.finished for call in calls if call.started and Effect.KEEPS in call.started.effects]
        return [result.summary for result in keeping if result and result.outcome == "ok"]

    @property
    def asked_at(self) -> datetime:
        return self.queued.at.astimezone(ZoneInfo(self.queued.timezone) if self.queued.timezone else None)

    @property
    def has_results(self) -> bool:
        return any(attempt.results for attempt in self.attempts)

    @property
    def pending_approval(self) -> e.ApprovalRequested | None:
        calls = self.attempts[-1].calls if self.attempts and not self.ended else []
        return next((call.approval for call in calls if call.approval and not call.decision), None)

    def apply(self, event: e.Event) -> None:
        self.status = status_after(event) or self.status
        if event.usage:
            self.usage += event.usage
        if isinstance(event, e.TurnStarted):
            self.starts_without_progress += 1
        elif not isinstance(event, e.ToolStarted):
            self.starts_without_progress = 0
        match event:
            case e.IntentChosen():
                self.intents.append(event)
            case e.PlanMade():
                steps = [step for step in event.steps if step.tool not in (FINAL_ANSWER, PLAN_MORE)]
                self.attempts.append(Attempt(self.intents[-1], event, [Call(*pair) for pair in enumerate(steps)]))
            case e.Compacted():
                self.compacted = event
            case e.TurnEnded():
                self.ended = event
            case e.RolledBack(by="person"):
                self.undone = event
            case _ if self.attempts:
                _apply_to_attempt(self.attempts[-1], event)
        if isinstance(event, e.ToolFinished) and len(self.attempts) > 1 and self.attempts[-2].plans_more:
            before, now = ([(step, result.output) for step, result in a.results] for a in self.attempts[-2:])
            latest = self.attempts[-1]
            latest.repeats = before == now and len(now) == len(latest.calls) and not latest.changes


def _apply_to_attempt(attempt: Attempt, event: e.Event) -> None:
    match event:
        case e.StepFilled():
            attempt.calls[event.index].step = event.step
        case e.ApprovalRequested():
            attempt.calls[event.index].approval, attempt.calls[event.index].decision = event, None
        case e.ApprovalDecided():
            next(call for call in attempt.calls if call.approval and call.approval.id == event.id).decision = event
        case e.ToolStarted():
            # An approval is good for one start.
            attempt.calls[event.index] = Call(event.index, attempt.calls[event.index].step, started=event)
        case e.ToolFinished():
            call = attempt.calls[event.index]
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


def net_changes(changes: Iterable[e.Change]) -> list[e.Change]:
    """One change for each path, from its first state to its last."""
    net: dict[str, e.Change] = {}
    for change in changes:
        if earlier := net.get(change.path):
            change = change.model_copy(
                update={
                    "before": earlier.before,
                    "diff": earlier.diff + change.diff,
                    "lines_added": earlier.lines_added + change.lines_added,
                    "lines_removed": earlier.lines_removed + change.lines_removed,
                }
            )
        net[change.path] = change
    return [change for change in net.values() if change.before != change.after]
