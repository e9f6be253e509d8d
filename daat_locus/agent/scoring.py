"""Scores a candidate move before anything runs."""

from enum import StrEnum

from daat_locus.agent.conversation import Conversation
from daat_locus.core.plan import FINAL_ANSWER, Candidate, Step
from daat_locus.core.tool import READ_ONLY
from daat_locus.core.turn import Turn

WITHIN_BUDGET, PER_EXTRA_STEP = 20, -10
KNOWN_TOOLS, PER_UNKNOWN_TOOL = 3, -25
ACTS_AFTER_LOOKING, ACTS_FIRST = 2, -2


class Flaw(StrEnum):
    CUT_OFF = "cut_off"
    REPEATS = "repeats"


PENALTIES = {Flaw.CUT_OFF: -100, Flaw.REPEATS: -60}
FAULTS: dict[str, str] = {
    Flaw.CUT_OFF: "The step was cut off or malformed. Write a shorter one.",
    Flaw.REPEATS: "The same calls would give the same results again. Try something different, or end.",
}


def score(index: int, steps: list[Step], conversation: Conversation, budget: int) -> Candidate:
    tools, turn = conversation.tools, conversation.turn
    calls = [step for step in steps if step.tool != FINAL_ANSWER]
    extra = len(calls) + 1 - budget
    unknown = [(PER_UNKNOWN_TOOL, f"{step.tool} is not a tool.") for step in calls if step.tool not in tools]
    acts = [not READ_ONLY.issuperset(tools[step.tool].effects) for step in calls if step.tool in tools]
    flaws = [Flaw.CUT_OFF] if not steps else [Flaw.REPEATS] if _repeats(calls, turn) else []
    parts = [
        (PER_EXTRA_STEP * extra, f"{extra} steps over budget.")
        if extra > 0
        else (WITHIN_BUDGET, "Within the step budget."),
        *(unknown or [(KNOWN_TOOLS, "All its tools exist.")]),
        *((PENALTIES[flaw], FAULTS[flaw]) for flaw in flaws),
    ]
    if any(acts):
        has_looked = not acts[0] or any(call.finished for call in turn.calls) or turn.intents[-1].survey.previews
        parts.append(
            (ACTS_AFTER_LOOKING, "Looks before it acts.") if has_looked else (ACTS_FIRST, "Starts with a side effect.")
        )
    return Candidate(
        index=index,
        score=sum(points for points, _ in parts),
        tie_breaker=-extra,
        rationale=[f"{points:+d} {reason}" for points, reason in parts],
        response=steps,
        doubts=list(flaws),
    )


def _repeats(steps: list[Step], turn: Turn) -> bool:
    """Whether the same move was made already, and no other has changed anything since."""
    for attempt in reversed(turn.attempts):
        if attempt.intent is not turn.intents[-1] or attempt.applying or attempt.refusal:
            return False
        if steps and [call.step for call in attempt.calls] == steps:
            return True
        if any(result.changes or result.rehearsed for _, result in attempt.results) or any(
            call.is_lasting for call in attempt.calls
        ):
            return False
    return False
