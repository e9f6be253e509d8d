"""Scores candidate plans: the fixed rules first, then doubts that code can raise before anything runs."""

import json
from collections.abc import Mapping

from daat_locus.agent.intent import TOOLS_BY_LABEL
from daat_locus.core.plan import FINAL_ANSWER, PLAN_MORE, Candidate, Step
from daat_locus.core.tool import READ_ONLY, Effect, Tool
from daat_locus.core.turn import Turn
from daat_locus.core.words import numbers, quotations, stems

WITHIN_BUDGET, PER_EXTRA_STEP = 20, -10
ENDS_WELL, NO_ENDING = 15, -100
KNOWN_TOOLS, PER_UNKNOWN_TOOL = 3, -25
ACTS_AFTER_LOOKING, ACTS_FIRST = 2, -2
ALREADY_FAILED = "The same plan already failed."
UNSURE = "The model was unsure of this plan."
GUESSED = "The model only guessed at this plan."
HESITATIONS = {UNSURE, GUESSED}
# A mismatch that code found counts for more than the model's hesitation, and for less than a guess.
PER_MISMATCH = -12
PER_DOUBT = {UNSURE: -8, GUESSED: -16, ALREADY_FAILED: -60}


def score(index: int, steps: list[Step], tools: Mapping[str, Tool], budget: int, doubts: list[str]) -> Candidate:
    extra = len(steps) - budget
    calls = [step for step in steps if step.tool not in (FINAL_ANSWER, PLAN_MORE)]
    unknown = [step.tool for step in calls if step.tool not in tools]
    acts = [not READ_ONLY.issuperset(tools[step.tool].effects) for step in calls if step.tool in tools]
    ends = bool(steps) and steps[-1].tool in (FINAL_ANSWER, PLAN_MORE)
    parts = [
        (PER_EXTRA_STEP * extra, f"{extra} steps over budget.")
        if extra > 0
        else (WITHIN_BUDGET, "Within the step budget."),
        (ENDS_WELL, f"Ends with {steps[-1].tool}.") if ends else (NO_ENDING, "Does not end with final_answer."),
        *(
            [(PER_UNKNOWN_TOOL, f"{name} is not a tool.") for name in unknown]
            or [(KNOWN_TOOLS, "All its tools exist.")]
        ),
        *((PER_DOUBT.get(doubt, PER_MISMATCH), doubt) for doubt in doubts),
    ]
    if any(acts):
        parts.append(
            (ACTS_FIRST, "Starts with a side effect.") if acts[0] else (ACTS_AFTER_LOOKING, "Looks before it acts.")
        )
    return Candidate(
        index=index,
        score=sum(points for points, _ in parts),
        tie_breaker=-extra,
        rationale=[f"{points:+d} {reason}" for points, reason in parts],
        response=steps,
        doubts=doubts,
    )


def repeats_failure(steps: list[Step], turn: Turn) -> bool:
    return any(attempt.plan.steps == steps and attempt.fault for attempt in turn.attempts)


def mismatches(steps: list[Step], turn: Turn, tools: Mapping[str, Tool]) -> list[str]:
    """Things that the request states and the plan passes over."""
    intent, request = turn.intents[-1], turn.text
    if any(call.denied for attempt in turn.attempts for call in attempt.calls):
        return []  # the person's feedback outranks the request
    survey = intent.survey
    values = [value for step in steps for value in step.args.values() if value is not None]
    text = " ".join(value if isinstance(value, str) else json.dumps(value) for value in values)
    found = [f"It does not use {name}." for name in (*survey.named, *survey.missing, *survey.urls) if name not in text]
    found += [f'It does not use "{quote}".' for quote in quotations(request) if quote.casefold() not in text.casefold()]
    holding = {pattern.rpartition("/")[0] for pattern in survey.kinds if "/" in pattern}
    found += [f"It does not use the folder {folder}." for folder in sorted(holding) if folder not in text]
    if survey.repeats and not stems(survey.repeats) & stems(text) and len(survey.repeats.split()) > 1:
        found.append(f'It does not use "{survey.repeats}".')
    known = [step for step in steps if step.tool in tools]
    if (expected := TOOLS_BY_LABEL.get(intent.label)) and expected.isdisjoint(step.tool for step in known):
        found.append(f"The request reads as {intent.label}, which it does not do.")
    if any(step in known[:position] for position, step in enumerate(known)):
        found.append("It repeats a step.")
    stated = numbers(request) - numbers(" ".join((*survey.named, *survey.missing)))
    used = numbers(text)
    used |= {round(form, 9) for n in used for form in (n * 100, 100 - n * 100, n * 100 - 100)}
    # An edit may leave out the old value, but a calculation needs every number.
    needs_all = any(step.tool in ("calculate", "query_table") for step in known)
    edits = any(step.tool in ("change_value", "replace_text", "delete_line_at") for step in known)
    if needs_all or (edits and stated.isdisjoint(used)):
        found += [f"It does not use {number:.15g}." for number in sorted(stated - used)]
    if any(step.tool == "query_table" for step in known):
        cells = [
            c.examples
            for view in survey.focus
            for c in view.columns
            if c.mentioned and c.examples[0] not in ("true", "false")
        ]
        found += [f'It does not use "{each[0]}".' for each in cells if not any(cell in text for cell in each)]
    return found + _overreach(known, turn, tools)


def _overreach(steps: list[Step], turn: Turn, tools: Mapping[str, Tool]) -> list[str]:
    """Changing or deleting a whole file is suspect when the request speaks of something inside it."""
    if len(steps) != 1:
        return []
    step, tool, survey = steps[0], tools[steps[0].tool], turn.intents[-1].survey
    holds = {schema.get("holds") for schema in tool.parameters.values()}
    if Effect.WRITES_WORKSPACE not in tool.effects or not holds <= {"file", "unwanted", None} or holds == {None}:
        return []
    return [
        f"It acts on all of {view.path}, and the request speaks of its text."
        for view in survey.focus
        if view.path in step.args.values()
        and view.path in survey.named
        and survey.spoken_text(view, turn.text) - stems(f"{tool.name} {json.dumps(step.args)}")
    ]
