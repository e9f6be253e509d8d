"""Chooses a turn's next action from its state alone. Resuming after a crash is this same function."""

from enum import Enum, auto
from itertools import takewhile

from daat_locus.config.settings import Settings
from daat_locus.core.turn import Attempt, Call, Turn

MAX_STARTS_WITHOUT_PROGRESS = 3


class Action(Enum):
    REST = auto()
    LOOK = auto()
    MOVE = auto()
    CALL = auto()
    MARK_UNKNOWN = auto()
    CHECK = auto()
    APPLY = auto()
    REPLY = auto()
    ESCALATE = auto()
    GIVE_UP = auto()
    ABANDON = auto()


def open_calls(attempt: Attempt) -> list[Call]:
    return [] if attempt.fault else [call for call in attempt.calls if call.is_open]


def interrupted_call(turn: Turn) -> Call | None:
    calls = turn.attempts[-1].all_calls if turn.attempts else []
    return next((call for call in calls if call.started and not call.finished and not call.can_run_again), None)


def decide(turn: Turn, settings: Settings, most_moves: int) -> Action:
    if turn.ended or turn.pending_approval:
        return Action.REST
    if interrupted_call(turn):
        return Action.MARK_UNKNOWN
    if turn.starts_without_progress > MAX_STARTS_WITHOUT_PROGRESS:
        return Action.ABANDON
    if not turn.intents:
        return Action.LOOK
    attempts = [attempt for attempt in turn.attempts if attempt.intent is turn.intents[-1]]
    if not attempts:
        return Action.MOVE
    attempt = attempts[-1]
    if attempt.refusal:
        return Action.MOVE if attempt.refusal.feedback else Action.GIVE_UP
    if open_calls(attempt):
        return Action.CALL
    if attempt.answer and not attempt.fault:
        return Action.CHECK if not attempt.judged else Action.APPLY if turn.draft else Action.REPLY
    if (
        _setbacks(attempts) < settings.planner.max_attempts
        and sum(not each.plan.reads_on for each in attempts) < most_moves
    ):
        return Action.MOVE
    return Action.ESCALATE if settings.escalation_model and not turn.intents[-1].escalated_to else Action.GIVE_UP


def _setbacks(attempts: list[Attempt]) -> int:
    """Failures in a row, or rejections in all, since the person last spoke. A long job may fail a test often."""
    latest = list(takewhile(lambda attempt: not attempt.refusal, reversed(attempts)))
    in_a_row = len(list(takewhile(lambda attempt: attempt.fault, latest)))
    return max(in_a_row, sum(attempt.is_rejected for attempt in latest))
