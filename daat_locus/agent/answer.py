"""Words the reply. What it says was changed always comes from the diff."""

from collections import defaultdict

from daat_locus.agent import citations
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.intent import GENERAL, SURE_INTENT
from daat_locus.agent.notation import Calls
from daat_locus.agent.prompting import examples, exchange, render, with_examples
from daat_locus.core.events import AnswerDrafted, Change, Scheduled, ToolFinished, TurnEnded
from daat_locus.core.model import Listener, Message, Model, Request, complete
from daat_locus.core.times import spelled
from daat_locus.core.turn import Turn, net_changes
from daat_locus.core.words import clip, counted, fenced, relevance, stems

NAMED_FILES = 12
SMALL_ANSWER_TOKENS = 400
DECLINED = (
    "I can't do that: I have no tool for it, so I ran nothing. "
    "I can work with files, tables, numbers, commands, notes, reminders and web pages."
)


def prefix(persona: str, skills_index: str, small: bool) -> list[Message]:
    system = render("answer", persona=persona, skills_index=skills_index)
    return with_examples(system, examples("answer") if small else [])


def messages(conversation: Conversation, small: bool) -> list[Message]:
    prompt = prefix(conversation.persona, conversation.skills_index, small)
    if conversation.summary:
        prompt += exchange("What have we talked about so far?", conversation.summary)
    for turn in conversation.turns[:-1]:
        if turn.ended:
            was_worded = bool(turn.attempts and turn.attempts[-1].answer and turn.attempts[-1].answer.by_model)
            prompt += exchange(_question(turn, with_results=was_worded), turn.ended.answer)
    return [*prompt, Message("user", _question(conversation.turn, with_results=True))]


def standing_results(turn: Turn) -> list[tuple[str, ToolFinished]]:
    """The results of the attempts that were not given up, each with the file or tool that it came from."""
    return [
        (str(step.args.get("path") or step.args.get("url") or step.tool), result)
        for attempt in turn.attempts
        if not attempt.fault or attempt is turn.attempts[-1]
        for step, result in attempt.results
    ]


def best_line(turn: Turn) -> str:
    """The one line of what was read that matches the request best, if one does. A small model mixes up lines."""
    read = [(source, result.output) for source, result in standing_results(turn) if not result.summary]
    lines = [line for _, text in read for line in text.split("\n") if not line.startswith("[Cut")]
    scores = relevance(turn.text, lines, ignored=" ".join(source for source, _ in read))
    best = (
        [line for line, score in zip(lines, scores, strict=True) if score and score == max(scores)]
        if len(lines) < 400
        else []
    )
    return clip(best[0], 400) if len(best) == 1 < len(lines) and len(stems(best[0]) - stems(turn.text)) else ""


def _question(turn: Turn, with_results: bool) -> str:
    results = [(source, result.summary or result.output) for source, result in standing_results(turn)]
    skills = turn.intents[-1].skills if turn.intents else ""
    line = best_line(turn) if with_results and turn.intents and turn.intents[-1].intent != GENERAL else ""
    notes = turn.intents[-1].survey.notes if turn.intents else []
    shown = results if with_results else []
    return render("question", request=turn.text, results=shown, line=line, skills=skills, notes=notes)


async def speak(model: Model, conversation: Conversation, listener: Listener) -> str:
    small = model.profile.small
    limit = SMALL_ANSWER_TOKENS if small and conversation.turn.attempts else None
    request = Request(messages(conversation, small), max_tokens=limit, stop_loops=True, owner=conversation.id)
    text, finished = await complete(model, request, listener)
    return text.strip() + ("\n\n(The reply was cut off here.)" if finished.reason == "length" else "")


async def draft(model: Model, conversation: Conversation, listener: Listener) -> AnswerDrafted:
    """A small model rewords only what needs it, since each word costs time and may be wrong."""
    turn = conversation.turn
    results = [result for _, result in standing_results(turn)]
    plain = bool(results) and not conversation.persona and not turn.intents[-1].skills
    if model.profile.small and (turn.changes or turn.kept or (plain and all(result.summary for result in results))):
        return AnswerDrafted(text="\n\n".join(result.summary for result in results if result.summary))
    return AnswerDrafted(text=await speak(model, conversation, listener), by_model=True)


def reply(turn: Turn) -> TurnEnded:
    attempt = turn.attempts[-1]
    assert attempt.answer
    judged = attempt.judged
    text = judged.answer if judged and judged.action == "rephrase" and judged.answer else attempt.answer.text
    kept = [line for line in turn.kept if line not in text]
    text = "\n\n".join(filter(None, [citations.with_sources(text, turn), *kept, describe_changes(turn.changes)]))
    return TurnEnded(status="done", answer=text, verdict=judged.verdict if judged else "unchecked")


def decline(turn: Turn) -> TurnEnded:
    is_sure = turn.intents[-1].confidence >= SURE_INTENT
    return TurnEnded(status="done", answer=DECLINED, verdict="passed" if is_sure else "unchecked")


def give_up(turn: Turn) -> TurnEnded:
    attempt = turn.attempts[-1]
    if any(call.denied for call in attempt.calls):
        text = f"You refused that step, so I did not run it. {describe_changes(turn.changes)}"
        return TurnEnded(status="cancelled", answer=text.strip())
    missing = [result for _, result in attempt.results if result.outcome == "not_found"]
    if missing and attempt.intent.intent == "find" and attempt.intent.survey.missing:
        # That the file is not there answers a question about it, and code has checked that.
        return TurnEnded(status="done", answer=missing[0].output, verdict="passed")
    cause = "" if attempt.fault else "I ran out of plans (planner.max_plans) before the job was finished."
    return TurnEnded(status="failed", answer=describe_failure(turn, cause), verdict="failed")


def late_note(cause: Scheduled) -> str:
    return f"\n\n(Late: this was due on {spelled(cause.due)}.)"


def quoted_results(turn: Turn) -> str:
    def quoted(source: str, text: str) -> str:
        is_silent = not any(relevance(turn.text, [text], ignored=source))
        lead = f"I did not find those words in {source}. It says" if is_silent else f"This is what I found in {source}"
        return f"{lead}:\n\n{fenced(clip(text, 2000))}"

    return "\n\n".join(result.summary or quoted(source, result.output) for source, result in standing_results(turn))


def describe_changes(changes: list[Change]) -> str:
    net = net_changes(changes)
    created = defaultdict(list)
    for change in net:
        if change.after and not change.before and change.after.kind == "file":
            created[change.after.content].append(change.path)
    groups: dict[str, list[str]] = {"Moved": [], "Created": [], "Changed": [], "Deleted": []}
    arrived = set()
    for change in net:
        if change.before and not change.after and (twins := created.get(change.before.content)):
            name = change.path.rpartition("/")[2]
            target = next((path for path in twins[:200] if path.endswith(f"/{name}")), twins[0])
            twins.remove(target)
            arrived.add(target)
            groups["Moved"].append(f"`{change.path}` to `{target}`")
        elif change.before and change.after:
            lines = f" ({counted(change.lines_added, 'line')} added, {change.lines_removed} removed)"
            groups["Changed"].append(f"`{change.path}`" + (lines if change.lines_added or change.lines_removed else ""))
        elif change.before:
            groups["Deleted"].append(f"`{change.path}`")
    groups["Created"] = [f"`{change.path}`" for change in net if not change.before and change.path not in arrived]
    return " ".join(
        f"{verb} {', '.join(items[:NAMED_FILES])}"
        + (f" and {len(items) - NAMED_FILES} more." if len(items) > NAMED_FILES else ".")
        for verb, items in groups.items()
        if items
    )


def describe_failure(turn: Turn, cause: str = "") -> str:
    tried = [
        (
            clip(Calls().write([call.step for call in attempt.calls]).replace("\n", "; "), 300),
            clip(attempt.fault or "", 1500),
        )
        for attempt in turn.attempts
        if attempt.calls and attempt.fault
    ]
    undone = any(attempt.rolled_back for attempt in turn.attempts)
    return render(
        "failure", cause=cause, tried=tried, undone=undone, kept=turn.kept, changes=describe_changes(turn.changes)
    )
