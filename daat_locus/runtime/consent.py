"""Whether a call may run at all, and whether a person must be asked first."""

from daat_locus.agent.citations import search_hits
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Forbidden
from daat_locus.core.tool import LASTING, READ_ONLY, Effect, Tool
from daat_locus.core.turn import Call, Turn
from daat_locus.core.words import stems, urls


def check_allowed(tool: Tool, conversation: Conversation) -> None:
    if tool.group == "notes" and conversation.shared:
        raise Forbidden("Notes are never used in a group.", "Ask in a private chat.")
    if tool.group == "schedules" and Effect.KEEPS in tool.effects and conversation.turn.queued.scheduled:
        raise Forbidden("A scheduled task cannot change the schedules.")


def is_implied(tool: Tool, call: Call, effects: frozenset[Effect], turn: Turn) -> bool:
    """Whether the request is consent enough. Text from a file or page must not get into a note or a schedule."""
    if turn.queued.approve_all or READ_ONLY.issuperset(effects):
        return True
    new = [str(value) for name, value in call.step.args.items() if _holds(tool, name) != "note_line"]
    is_own = stems(" ".join(new)) <= stems(turn.text)
    return Effect.KEEPS in effects and is_own and not any(a.results for a in turn.attempts if not a.fault)


def insistence(tool: Tool, call: Call, conversation: Conversation) -> str:
    """Why a person must be asked even under approve-all."""
    if call.finished:
        return f"{call.finished.output} Approve to run it again."
    for attempt in conversation.turn.attempts[:-1]:
        for earlier in attempt.calls:
            if earlier.step == call.step and earlier.started:
                undone = attempt.rolled_back and not attempt.rolled_back.kept
                lasting = earlier.finished and earlier.finished.changes and not undone
                if lasting or not LASTING.isdisjoint(earlier.started.effects):
                    return "This turn already ran the same step, and its effect was not undone."
    addresses = {_bare(value) for name, value in call.step.args.items() if _holds(tool, name) == "url"}
    if addresses and not addresses <= _known_addresses(conversation):
        return "This address came from neither you nor a search. Fetching it could send data away."
    return ""


def _holds(tool: Tool, name: str) -> str:
    return str(tool.parameters.get(name, {}).get("holds"))


def _bare(url: str) -> str:
    return url.partition("://")[2].rstrip("/")


def _known_addresses(conversation: Conversation) -> set[str]:
    texts = [turn.text for turn in conversation.turns]
    for turn in conversation.turns:
        for step, result in (pair for attempt in turn.attempts for pair in attempt.results):
            if step.tool == "web_search" and result.outcome == "ok":
                texts += search_hits(result.output)
    return {_bare(url) for text in texts for url in urls(text)}
