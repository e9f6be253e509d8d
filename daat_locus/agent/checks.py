"""What code can tell about a finished attempt, before any model is asked."""

import json
from posixpath import basename

from daat_locus.agent.answer import best_line, standing_results
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.intent import CHANGING, GENERAL, ON_FILES, SURE_INTENT
from daat_locus.core.events import Change
from daat_locus.core.tool import NOTHING_FOUND, Effect
from daat_locus.core.turn import Attempt, Turn, net_changes
from daat_locus.core.words import numbers, quotations, stems


def faults_in_work(conversation: Conversation) -> list[str]:
    turn = conversation.turn
    attempt = turn.attempts[-1]
    changes = net_changes(turn.changes)
    faults = []
    if attempt.intent.intent in CHANGING and not changes:
        faults.append("Nothing changed on disk.")
    # A script that the person named may change what it likes; so may a step that they saw and approved.
    trusted = not turn.queued.approve_all or any(call.step.tool == "run_script" for call in attempt.calls)
    if not trusted:
        strays = [change.path for change in changes if change.before and not _is_covered(change, conversation)]
        if strays:
            faults.append(f"It changed {', '.join(strays[:5])}, which the request does not mention.")
        if _ran_code(attempt) and (emptied := [change.path for change in changes if _was_emptied(change)]):
            faults.append(f"It left {emptied[0]} empty.")
    return faults


def faults_in_wording(turn: Turn, answer: str) -> list[str]:
    """A reply about results may hold no figure that is not in them, and must draw on them."""
    results = " ".join(f"{result.output} {result.summary}" for _, result in standing_results(turn))
    if not answer.strip():
        return ["The reply was empty."]
    if not results or turn.attempts[-1].intent.intent == GENERAL:
        return []
    # Up to ten, a figure may well be a list number or a count of what is in plain sight.
    invented = sorted(number for number in numbers(answer) - numbers(f"{results} {turn.text}") if number > 10)
    if invented:
        return [f"The reply said {invented[0]:g}, which is in no result."]
    if not (stems(answer) - stems(turn.text)) & stems(results) and not turn.intents[-1].skills:
        return ["The reply used nothing from the results."]
    return []


def doubts(turn: Turn) -> list[str]:
    """Reasons not to vouch for a result that may well be right."""
    attempt = turn.attempts[-1]
    found = list(attempt.plan.doubts)
    if attempt.intent.intent == GENERAL or not attempt.answer:
        return found
    # Among the intents on files, the plan's own probability says all that the intent's would.
    if attempt.intent.confidence < SURE_INTENT and attempt.intent.intent not in ON_FILES:
        found.append("The model was unsure what kind of request this is.")
    guessed = [result for step, result in attempt.results if step.args.get("text") not in quotations(turn.text)]
    if any(result.output.startswith(NOTHING_FOUND) for result in guessed):
        found.append("Nothing was found, which may mean that the wrong thing was looked for.")
    for call in attempt.calls:
        path, text = (str(call.step.args.get(name, "")) for name in ("path", "text"))
        if call.step.tool == "write_file" and path.endswith(".csv") and not all("," in x for x in text.splitlines()):
            found.append(f"What it wrote to {path} does not look like a table.")
    survey = attempt.intent.survey
    copied = [call.step.args["files"] for call in attempt.calls if call.step.tool == "copy"]
    parts = [view.path for view in survey.focus if view.path in copied and survey.spoken_text(view, turn.text)]
    found += [f"It copied all of {path}, and the request speaks of its text." for path in parts]
    found += [f"What it wrote uses nothing from {source}." for source in _unused_sources(turn)]
    is_structured = attempt.intent.intent == "mcp" and attempt.results[-1][1].output.startswith(("{", "["))
    if is_structured and attempt.answer.by_model:
        found.append("The result is structured data, which a small model often misreads.")
    line = best_line(turn) if attempt.answer.by_model else ""
    if line and not (stems(line) - stems(turn.text)) & stems(attempt.answer.text):
        found.append("The reply does not draw on the line that best matches the question.")
    return found


def _unused_sources(turn: Turn) -> list[str]:
    """Of several texts that were read in order to write one, those whose own words are not in it."""
    attempt = turn.attempts[-1]
    filled = [call.step for call, plan in zip(attempt.calls, attempt.plan.steps, strict=False) if call.step != plan]
    written = stems(" ".join(str(step.args.get("text", "")) for step in filled))
    if not written:
        return []
    read = {
        source: stems(result.output)
        for source, result in standing_results(turn)
        if result.outcome == "ok" and not (result.summary or result.changes)
    }
    if len(read) < 2:
        return []
    common = set.intersection(*read.values())
    return [source for source, words in read.items() if words - common and not (words - common) & written]


def _ran_code(attempt: Attempt) -> bool:
    return any(call.started and Effect.RUNS_CODE in call.started.effects for call in attempt.calls)


def _was_emptied(change: Change) -> bool:
    return bool(change.before and change.after and change.after.is_empty_file and not change.before.is_empty_file)


def _is_covered(change: Change, conversation: Conversation) -> bool:
    turn = conversation.turn
    intent = turn.attempts[-1].intent
    # Sorting a folder loses nothing, and is about all that is in it.
    if all(call.step.tool == "sort_into_folders" for call in turn.attempts[-1].calls):
        return True
    if intent.intent == GENERAL:
        calls = json.dumps([call.step.args for attempt in turn.attempts for call in attempt.calls], ensure_ascii=False)
        return _ran_code(turn.attempts[-1]) or basename(change.path) in calls or intent.survey.covers(change.path)
    return intent.survey.covers(change.path)
