"""What a model's next move may be. Left alone, a small one guesses at files and gives up at the first error."""

from collections.abc import Sequence
from dataclasses import dataclass

from daat_locus.agent import intent
from daat_locus.agent.conversation import Conversation
from daat_locus.core.events import Doubt, Ending, IntentChosen
from daat_locus.core.names import RECORDS, TABLES, is_test
from daat_locus.core.plan import Preview
from daat_locus.core.tool import Effect, Tool
from daat_locus.core.turn import Attempt, Call, Turn

ENDINGS: tuple[Ending, ...] = ("answer", "ask", "decline")
PLAIN_RESULT, MOST_IN_VAIN = 120, 4
WRITING = ("chat", "edit", "create")
# Told of these, a small model makes the same guess again.
NEEDS_THE_PERSON = frozenset({Doubt.INVENTED, Doubt.AMBIGUOUS})


@dataclass(frozen=True)
class Options:
    tools: Sequence[Tool]
    endings: Sequence[Ending] = ENDINGS
    has_acted: bool = False
    most_calls: int = 8
    """Only changes can come several at once. Once it has begun a list of reads, a small model goes on with any file."""
    quoted: Sequence[str] = ()
    """If there are any, the texts that a passage must come from."""
    defers: bool = False
    """It leaves a file's text empty, for a prompt that does nothing else."""
    thinks: bool = False
    """It first says in a line what it has found and will do."""


def is_only_talk(conversation: Conversation) -> bool:
    """Nothing suggests that a tool is needed. If a check finds otherwise, the next move has them all."""
    turn, chosen = conversation.turn, conversation.turn.intents[-1]
    survey = chosen.survey
    has_hints = survey.previews or survey.notes or survey.tools or survey.schedules or chosen.skills
    return intent.chance(chosen, "chat") >= intent.LIKELY and not (has_hints or turn.attempts or conversation.quoting)


def is_text_from_files(conversation: Conversation) -> bool:
    """A text for the chat is asked for, and all that it is made from is in view."""
    chosen = conversation.turn.intents[-1]
    is_for_chat = chosen.label == "write_text" and chosen.intent in ("chat", "find")
    return is_for_chat and _is_first_try_at_a_text(conversation)


def is_answer_in_view(conversation: Conversation) -> bool:
    """A question on short texts that are shown whole. If a check doubts the answer, the next move has the tools."""
    turn, chosen = conversation.turn, conversation.turn.intents[-1]
    previews, survey = chosen.survey.previews, chosen.survey
    is_shown = bool(previews) and not any(each.rest or _may_hold_rows(each) for each in previews)
    has_more = turn.attempts or conversation.quoting or chosen.skills or survey.tools or survey.schedules
    is_asked = chosen.intent in ("find", "chat") and intent.chance(chosen, "calculate") < intent.WORTH_ASKING
    return is_asked and is_shown and not has_more


def _is_first_try_at_a_text(conversation: Conversation) -> bool:
    chosen = conversation.turn.intents[-1]
    has_more = conversation.turn.attempts or conversation.quoting or chosen.skills or chosen.survey.notes
    return _sees_all(chosen) and not (has_more or intent.is_on_tables(chosen) or _may_need_sums(chosen))


def for_move(conversation: Conversation, small: bool) -> Options:
    turn, tools = conversation.turn, conversation.offered_tools
    chosen, last = turn.intents[-1], turn.attempts[-1] if turn.attempts else None
    if not small:
        return Options(tools, has_acted=turn.has_acted)
    if last is None and chosen.is_for_later:
        return Options([t for t in tools if t.holding("time") or t.holding("opened")], ("ask",), most_calls=1)
    if last and last.judged and last.is_rejected and NEEDS_THE_PERSON.intersection(last.judged.doubts):
        return Options([], ("ask",))
    if sum(map(_is_in_vain, turn.calls)) >= MOST_IN_VAIN and not turn.has_acted:
        return Options([], ("ask", "decline"))
    if not any(call.failed for call in turn.calls) and (last is None or chosen.intent == "organize"):
        tools = [tool for tool in tools if _is_for_first_try(tool, conversation)]
    tools = [tool for tool in tools if not _has_failed_twice(tool, turn)]
    if silent := _first_silence(turn):
        return Options([tool for tool in conversation.offered_tools if tool.name != silent], (), most_calls=1)
    if last is None and chosen.intent == "edit" and chosen.survey.previews:
        quoted = [preview.text for preview in chosen.survey.previews if _sees_all(chosen)]
        return Options(tools, _endings(turn), quoted=quoted, thinks=True)
    if chosen.intent == "fix" and not turn.has_acted and (code := _code_in_view(chosen)):
        return Options(tools, _endings(turn), most_calls=1, quoted=code, thinks=True)
    is_open_ended = chosen.intent in ("calculate", "run") and not (chosen.survey.named or intent.is_on_tables(chosen))
    is_open_ended |= bool(chosen.survey.located) and chosen.intent in intent.CHANGING
    thinks = not _is_settled(last, conversation) if last else is_open_ended
    most_calls = Options.most_calls if chosen.intent == "organize" else 1
    defers = chosen.intent == "create" and _is_first_try_at_a_text(conversation)
    return Options(tools, _endings(turn), turn.has_acted, most_calls, defers=defers, thinks=thinks)


def _is_for_first_try(tool: Tool, conversation: Conversation) -> bool:
    """Of the tools that change files, those that the examples show. A program can do the work of any other."""
    chosen = conversation.turn.intents[-1]

    def is_shown(tool: Tool) -> bool:
        return any(example.is_for(intent.situation(chosen)) or not example.intent for example in tool.examples)

    if Effect.RUNS_CODE in tool.effects:
        languages = [each for each in conversation.own_tools if Effect.RUNS_CODE in each.effects]
        # Its programs fail far more often than its queries, or than what it writes out itself.
        is_needless = intent.is_on_tables(chosen) or _is_writing(chosen)
        return not is_needless and (is_shown(tool) or not any(map(is_shown, languages)))
    if tool.fence:  # a query, which it would try on any text
        return not chosen.survey.previews or any(map(_may_hold_rows, chosen.survey.previews))
    if tool.group or Effect.WRITES_WORKSPACE not in tool.effects or not tool.examples:
        return True
    return intent.chance(chosen, chosen.intent) < intent.LIKELY or is_shown(tool)


def _code_in_view(chosen: IntentChosen) -> list[str]:
    """Without its tests, which a small model would rather change than the code."""
    return [each.text for each in chosen.survey.previews if _sees_all(chosen) and not is_test(each.path)]


def _may_need_sums(chosen: IntentChosen) -> bool:
    return intent.chance(chosen, "calculate") >= intent.TORN


def _is_writing(chosen: IntentChosen) -> bool:
    return chosen.intent in WRITING and _sees_all(chosen) and not _may_need_sums(chosen)


def _may_hold_rows(preview: Preview) -> bool:
    return preview.path.lower().endswith((*TABLES, *RECORDS, "/"))


def _sees_all(chosen: IntentChosen) -> bool:
    return bool(chosen.survey.previews) and all(preview.is_whole for preview in chosen.survey.previews)


def _is_in_vain(call: Call) -> bool:
    result = call.finished
    return call.failed or (result is not None and not (result.output or result.rehearsed or result.changes))


def _first_silence(turn: Turn) -> str:
    """The tool of a first program that was to answer a question, and printed nothing. That is no "none"."""
    is_asked = intent.is_surely(turn.intents[-1], "find", "calculate")
    calls = [call for call in turn.calls if _is_in_vain(call)]
    is_last = len(calls) == 1 and any(call is calls[0] for call in turn.attempts[-1].calls)
    return calls[0].step.tool if is_asked and is_last and not calls[0].failed else ""


def _has_failed_twice(tool: Tool, turn: Turn) -> bool:
    """A small model that could not mend its program once will write it a third time."""
    calls = turn.calls[-2:]
    return (
        bool(tool.fence)
        and len(calls) == 2
        and all(_is_in_vain(call) and call.step.tool == tool.name for call in calls)
    )


def _endings(turn: Turn) -> list[Ending]:
    chosen, failures = turn.intents[-1], sum(call.failed for call in turn.calls)
    last = turn.attempts[-1] if turn.attempts else None
    doubts = set(last.judged.doubts if last and last.judged else ())
    is_change_owed = intent.is_surely(chosen, *intent.ALTERING) or chosen.is_for_later or Doubt.NOTHING_DONE in doubts
    is_miscalled = last and any(result.outcome == "error" for _, result in last.results)
    needs_a_step = is_miscalled or doubts & {Doubt.NO_SOURCE, Doubt.WRONG, Doubt.OTHER_RESULT}
    is_unsummed = (
        not turn.calls and chosen.intent == "calculate" and intent.is_on_tables(chosen) and not _sees_all(chosen)
    )
    is_unknown = chosen.intent == "find" and not chosen.survey.named and (last or not chosen.survey.previews)
    is_doable = intent.is_surely(chosen, *intent.ABOUT_FILES, "calculate")
    # A refusal is not checked against the source, and a small model says what the source holds in one all the same.
    is_shown = last is None and bool(chosen.survey.previews) and intent.is_surely(chosen, *intent.ASKING)
    barred = {
        "answer": needs_a_step or is_unsummed or (is_change_owed and not turn.has_acted and failures < 2),
        "decline": is_shown or (is_doable and not (failures or is_unknown)),
    }
    return [ending for ending in ENDINGS if not barred.get(ending)]


def _is_settled(attempt: Attempt, conversation: Conversation) -> bool:
    """A change that worked, or a program's short result, leaves nothing to work out."""
    results = [result for _, result in attempt.results]
    if attempt.fault or any(result.rehearsed or result.changes or result.summary for result in results):
        return not attempt.fault
    is_computed = all(conversation.tools[step.tool].fence for step, _ in attempt.results)
    return is_computed and 0 < sum(len(result.output) for result in results) <= PLAIN_RESULT
