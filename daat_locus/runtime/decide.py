"""Chooses a turn's next action from its state alone. Resuming after a crash is this same function."""

from enum import Enum, auto

from daat_locus.agent.intent import CHAT, GENERAL, UNSUPPORTED
from daat_locus.config.settings import Settings
from daat_locus.core.turn import Attempt, Call, Turn

MAX_STARTS_WITHOUT_PROGRESS = 3


class Action(Enum):
    REST = auto()
    CHOOSE_INTENT = auto()
    SWITCH_INTENT = auto()
    ESCALATE = auto()
    CHAT = auto()
    DECLINE = auto()
    SEARCH = auto()
    PLAN = auto()
    SHOW_PLAN = auto()
    FILL = auto()
    CALL = auto()
    MARK_UNKNOWN = auto()
    ANSWER = auto()
    JUDGE = auto()
    ROLL_BACK = auto()
    REPLY = auto()
    GIVE_UP = auto()
    ABANDON = auto()


def next_call(attempt: Attempt) -> Call | None:
    return next((call for call in attempt.calls if not call.finished or call.finished.outcome == "unknown"), None)


def was_interrupted(turn: Turn) -> bool:
    call = next_call(turn.attempts[-1]) if turn.attempts else None
    return bool(call and call.started and not call.finished and not call.only_reads)


def decide(turn: Turn, settings: Settings) -> Action:
    if turn.ended or turn.pending_approval:
        return Action.REST
    if was_interrupted(turn):
        return Action.MARK_UNKNOWN
    if turn.starts_without_progress > MAX_STARTS_WITHOUT_PROGRESS:
        return Action.ABANDON
    if not turn.intents:
        return Action.CHOOSE_INTENT
    intent = turn.intents[-1]
    if not turn.attempts or turn.attempts[-1].intent is not intent:
        if intent.intent == "web" and not (
            settings.intent.disable_search or intent.survey.urls or intent.survey.missing
        ):
            return Action.SEARCH
        return {CHAT: Action.CHAT, UNSUPPORTED: Action.DECLINE}.get(intent.intent, Action.PLAN)
    attempt = turn.attempts[-1]
    if attempt.fault:
        return _after_fault(turn, attempt, settings)
    if turn.queued.dry_run:
        return Action.SHOW_PLAN
    if call := next_call(attempt):
        return Action.CALL if call.step.is_complete else Action.FILL
    if attempt.plans_more:
        return Action.PLAN if len(turn.attempts) < settings.planner.max_plans else Action.GIVE_UP
    if not attempt.answer:
        return Action.ANSWER
    return Action.JUDGE if settings.judge.enabled and not attempt.judged and turn.has_results else Action.REPLY


def _after_fault(turn: Turn, attempt: Attempt, settings: Settings) -> Action:
    if denied := next((call.decision for call in attempt.calls if call.denied), None):
        # What the person approved before this stays.
        return Action.PLAN if denied.feedback else Action.GIVE_UP
    if attempt.changes and not attempt.rolled_back:
        return Action.ROLL_BACK
    intent = turn.intents[-1]
    if intent.intent != GENERAL and (is_conclusive(attempt) or turn.kept or intent.intent == "schedule"):
        return Action.GIVE_UP
    escalated = intent.escalated_to is not None
    faults = [a for a in turn.attempts if a.fault and (a.intent.escalated_to is not None) == escalated]
    stuck = not attempt.plan.steps
    if len(faults) < settings.planner.max_attempts and len(turn.attempts) < settings.planner.max_plans:
        if intent.runner_up and (stuck or attempt.judged or len(faults) > 1):
            return Action.SWITCH_INTENT
        if not stuck and (intent.intent == GENERAL or attempt.changes or not attempt.judged):
            return Action.PLAN
    return Action.ESCALATE if settings.escalation_model and not escalated else Action.GIVE_UP


def is_conclusive(attempt: Attempt) -> bool:
    """The world said no. A small model that tried again would do something other than what was asked."""
    return any(
        result.outcome in ("not_found", "blocked") or (result.outcome == "failed" and step.tool == "run_script")
        for step, result in attempt.results
    )
