"""The planner's and executor's prompt. It is a function of the log that only grows as the log does."""

from collections.abc import Mapping, Sequence

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.intent import GENERAL, TOOLS_BY_INTENT
from daat_locus.agent.notation import Calls, Json
from daat_locus.agent.offers import open_offers
from daat_locus.agent.prompting import examples, exchange, render, with_examples
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message
from daat_locus.core.plan import FINAL_ANSWER, Step
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Attempt, Call, Turn
from daat_locus.core.words import clip

TABLE = "table"
BRANCHES = (*TOOLS_BY_INTENT, TABLE)


def branch(intent: IntentChosen) -> str:
    """Questions about a table have their own examples, which keeps both prefixes short."""
    focus = intent.survey.focus
    about_table = bool(focus and focus[0].columns and (intent.survey.named or intent.survey.resembles))
    return TABLE if intent.intent == "find" and about_table else intent.intent


def small_prefix(name: str, notation: Calls | Json) -> list[Message]:
    def written(question: str, reply: str) -> str:
        is_plan = not question.startswith("Result:")
        return notation.write(Calls().read(reply) + [Step(tool=FINAL_ANSWER)] * is_plan)

    pairs = [(question, written(question, reply)) for question, reply in examples(name)]
    return with_examples(render("plan_small"), pairs)


def messages(
    conversation: Conversation, tools: Mapping[str, Tool], notation: Calls | Json, small: bool
) -> list[Message]:
    """Ends with a question for the next plan, unless the current attempt is still under way."""
    name = branch(conversation.turn.intents[-1])
    if name == GENERAL:
        # A local window is short, so there an MCP tool is shown only with a request that it matches.
        local = isinstance(notation, Calls)
        offers = open_offers(tool for tool in tools.values() if tool.group != "mcp" or not local)
        system = render("plan", offers=offers, conversation=conversation, calls=local)
        prompt = [Message("system", system)]
    else:
        prompt = small_prefix(name, notation)
    for previous, turn in conversation.with_previous(recent_only=small):
        if not turn.intents:
            continue
        current = turn is conversation.turn
        question = _brief(turn, previous, tools)
        for attempt in turn.attempts:
            if attempt.intent.intent == turn.intents[-1].intent and attempt.plan.steps:
                prompt += _attempt(question, attempt, notation)
                question = render("outcome", attempt=attempt, results=_results(attempt, notation, small))
        last = turn.attempts[-1] if turn.attempts else None
        if current and not (last and last.intent is turn.intents[-1] and _under_way(last)):
            prompt.append(Message("user", question))
        elif not current and not last:
            prompt += exchange(question, notation.write([Step(tool=FINAL_ANSWER)]))
    return prompt


def gathered(attempt: Attempt, call: Call) -> list[str]:
    return [result.output for _, result in attempt.results if result.index < call.index and not result.changes]


def fill_question(results: Sequence[str], step: Step, notation: Calls | Json) -> str:
    return render("fill", results=results, step=notation.write([step]))


def _under_way(attempt: Attempt) -> bool:
    return not attempt.fault and any(call.finished is None for call in attempt.calls)


def _attempt(question: str, attempt: Attempt, notation: Calls | Json) -> list[Message]:
    prompt = exchange(question, notation.write(attempt.plan.steps))
    for call, planned in zip(attempt.calls, attempt.plan.steps, strict=False):
        if call.step != planned:
            prompt += exchange(fill_question(gathered(attempt, call), planned, notation), notation.write([call.step]))
    return prompt


def _results(attempt: Attempt, notation: Calls | Json, small: bool) -> list[tuple[str, str]]:
    return [] if small and attempt.rolled_back else [(step.tool, result.output) for step, result in attempt.results]


def _brief(turn: Turn, previous: Turn | None, tools: Mapping[str, Tool]) -> str:
    intent = turn.intents[-1]
    general = intent.intent == GENERAL
    reply = previous.ended.answer if previous and previous.ended else ""
    return render(
        "brief",
        request=turn.text,
        branch=branch(intent),
        survey=intent.survey,
        skills=intent.skills,
        offers=open_offers(tools[name] for name in intent.survey.tools if name in tools),
        previous=reply if general else clip(reply, 500),
        now=f"{turn.asked_at:%A %Y-%m-%d %H:%M %Z}" if general else "",
    )
