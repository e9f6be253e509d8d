"""What a model's next move may be. Left alone, a small one guesses at files and gives up at the first error."""

from collections.abc import Sequence
from dataclasses import dataclass

from daat_locus.agent import intent
from daat_locus.agent.conversation import Conversation
from daat_locus.core.events import Doubt, Ending
from daat_locus.core.tool import READ_ONLY, Tool
from daat_locus.core.turn import Attempt, Turn

ENDINGS: tuple[Ending, ...] = ("answer", "ask", "decline")
PLAIN_RESULT = 120
LIKELY = 0.4


@dataclass(frozen=True)
class Options:
    tools: Sequence[Tool]
    endings: Sequence[Ending] = ENDINGS
    has_acted: bool = False
    most_calls: int = 8
    """Once it has begun a list, a small model goes on with whatever file comes next."""
    opens: Sequence[str] = ()
    """If there are any, the only files that it may open."""
    thinks: bool = False
    """It first says in a line what it has found and will do."""


def for_move(conversation: Conversation, small: bool) -> Options:
    turn, tools = conversation.turn, conversation.offered_tools
    chosen, last = turn.intents[-1], turn.attempts[-1] if turn.attempts else None
    if not small:
        return Options(tools, has_acted=turn.has_acted)
    if last is None and chosen.is_for_later:
        return Options([t for t in tools if t.holding("time") or t.holding("opened")], ("ask",), most_calls=1)
    if last is None and _is_in_the_dark(turn):
        likely = [] if chosen.intent in ("organize", "delete") else chosen.survey.likely
        opens = list(dict.fromkeys([*likely, *(name.rpartition("/")[0] for name in likely if "/" in name)]))
        looking = [t for t in tools if t.holding("opened") or (t.group == "schedules" and t.effects <= READ_ONLY)]
        return Options(looking, (), most_calls=1, opens=opens)
    if intent.is_surely(chosen, "organize") and not any(call.failed for call in turn.calls):
        tools = [t for t in tools if t.fence or t.effects <= READ_ONLY or any(e.is_for("organize") for e in t.examples)]
    is_open_ended = chosen.intent in ("calculate", "run") and not chosen.survey.named
    thinks = not _is_settled(last, conversation) if last else is_open_ended
    return Options(tools, _endings(turn), turn.has_acted, most_calls=1, thinks=thinks)


def _endings(turn: Turn) -> list[Ending]:
    chosen, failures = turn.intents[-1], sum(call.failed for call in turn.calls)
    last = turn.attempts[-1] if turn.attempts else None
    doubts = set(last.judged.doubts if last and last.judged else ())
    is_change_owed = intent.is_surely(chosen, *intent.ALTERING) or chosen.is_for_later or Doubt.NOTHING_DONE in doubts
    is_miscalled = last and any(result.outcome == "error" for _, result in last.results)
    needs_a_step = is_miscalled or doubts & {Doubt.NO_SOURCE, Doubt.WRONG, Doubt.OTHER_RESULT}
    is_unknown = chosen.intent == "find" and not chosen.survey.named and (last or not chosen.survey.previews)
    is_doable = intent.is_surely(chosen, *intent.ABOUT_FILES, "calculate")
    # A refusal is not checked against the source, and a small model says what the source holds in one all the same.
    is_shown = last is None and bool(chosen.survey.previews) and intent.is_surely(chosen, *intent.ASKING)
    barred = {
        "answer": needs_a_step or (is_change_owed and not turn.has_acted and failures < 2),
        "decline": is_shown or (is_doable and not (failures or is_unknown)),
    }
    return [ending for ending in ENDINGS if not barred.get(ending)]


def _is_in_the_dark(turn: Turn) -> bool:
    """The request is about files, and nothing that bears on it has been shown."""
    chosen, survey = turn.intents[-1], turn.intents[-1].survey
    is_noted = survey.notes and not survey.likely
    has_seen = survey.previews or survey.named or survey.schedules or survey.tools or chosen.skills or is_noted
    is_about_files = chosen.intent in intent.ABOUT_FILES or intent.chance(chosen, *intent.ABOUT_FILES) >= LIKELY
    is_about_files |= chosen.intent in ("chat", "calculate", "outside") and bool(survey.likely)
    return is_about_files and bool(survey.listing) and not has_seen


def _is_settled(attempt: Attempt, conversation: Conversation) -> bool:
    """A change that worked, or a program's short result, leaves nothing to work out."""
    results = [result for _, result in attempt.results]
    if attempt.fault or any(result.rehearsed or result.changes or result.summary for result in results):
        return not attempt.fault
    is_computed = all(conversation.tools[step.tool].fence for step, _ in attempt.results)
    return is_computed and 0 < sum(len(result.output) for result in results) <= PLAIN_RESULT
