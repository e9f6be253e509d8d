"""Whether a call may run at all, and whether a person must be asked first."""

from contextlib import suppress

from daat_locus.agent import intent, provenance
from daat_locus.agent.conversation import Conversation
from daat_locus.core import changes
from daat_locus.core.errors import Invalid
from daat_locus.core.events import Change, Doubt
from daat_locus.core.text import listed
from daat_locus.core.tool import LASTING, Effect, Tool
from daat_locus.core.turn import Call
from daat_locus.search.index import is_telling, words

WARNINGS = {
    Doubt.UNASKED_CHANGE: "The request reads as a question, and this changes files.",
    Doubt.UNASKED_EDIT: "The request reads as one for a new file, and this changes an old one.",
    Doubt.UNFORESEEN: "The request does not read as one to change files, and this does.",
    Doubt.INVENTED: "This writes a value that came from neither you nor your files.",
    Doubt.AMBIGUOUS: "More than one fits the request, and I chose this one.",
    Doubt.TEST_CHANGED: "This changes a test, and not the code that it tests.",
    Doubt.WRONG: "The judge doubts that this is what you asked for.",
}


def refusal(tool: Tool, conversation: Conversation, small: bool) -> str:
    chosen = conversation.turn.intents[-1]
    if tool.group in ("notes", "skills") and conversation.shared:
        return "Notes are never used in a group, and no skill is saved there. Ask in a private chat."
    if tool.group == "schedules" and Effect.KEEPS in tool.effects and conversation.turn.queued.scheduled:
        return "A scheduled task cannot change the schedules."
    if small and tool.holding("web_query") and not intent.is_about_the_web(chosen):
        return "This may be about the user's own things, so it must not go to a search engine."
    return ""


def is_implied(tool: Tool, call: Call, effects: frozenset[Effect], conversation: Conversation) -> bool:
    """Whether the request is consent enough. Text from a file or page must not get into a note or a schedule."""
    turn = conversation.turn
    if Effect.NETWORK in effects or Effect.OUTSIDE in tool.effects:
        return turn.queued.approve_all and tool.is_unattended
    new = " ".join(str(call.step.args.get(name) or "") for name in tool.holding("kept_text"))
    is_own = {word for word in words(new) if is_telling(word) or word.isdigit()} <= set(words(turn.text))
    has_read = any(each.succeeded and not each.is_lasting for each in turn.calls)
    is_untainted = not provenance.has_read(conversation, counting_notes=False) and not _sent(tool, call)
    is_own = (is_own and not has_read) or is_untainted or turn.attempts[-1].plan.from_request
    return turn.queued.approve_all or (Effect.KEEPS in tool.effects and is_own)


def _sent(tool: Tool, call: Call) -> list[str]:
    with suppress(Invalid):
        return tool.parse(call.step.args).sent()
    return []


def insistence(tool: Tool, call: Call, effects: frozenset[Effect], conversation: Conversation) -> str:
    """Why a person must be asked even under approve-all."""
    turn, is_lasting = conversation.turn, not LASTING.isdisjoint(effects)
    if call.finished:
        return f"{call.finished.output} Approve to run it again."
    if any(each.step == call.step and each.is_lasting and each.succeeded for each in turn.calls):
        return "This turn already ran the same step, and its effect was not undone."
    if is_lasting and (reason := _distrust(conversation)):
        return reason
    if (plan := turn.attempts[-1].plan).from_request or (is_lasting and plan.question):
        return plan.question
    if is_lasting and Effect.RUNS_CODE not in effects and intent.is_surely(turn.intents[-1], "calculate", "find"):
        return "The request reads as a question, and this step changes something."
    return _leak(tool, call, conversation)


def insistence_on_draft(conversation: Conversation, draft: list[Change]) -> str:
    applying, judged = conversation.turn.attempts[-1].applying, conversation.turn.attempts[-1].judged
    if reason := _distrust(conversation):
        return reason
    if applying and applying.finished and applying.is_open:
        return f"{applying.finished.output} Approve to finish it."
    if (lost := changes.losses(draft)) and not (judged and judged.verdict == "passed"):
        return f"This deletes or rewrites {listed(lost, 5)}, and I could not confirm that it is right."
    return next((WARNINGS[doubt] for doubt in (judged.doubts if judged else ()) if doubt in WARNINGS), "")


def _distrust(conversation: Conversation) -> str:
    if conversation.turn.is_restored:
        return "This turn comes from a backup, and may have been done after that was made."
    return "Someone else's text is in this conversation, and this may follow from it." * bool(conversation.quoting)


def _leak(tool: Tool, call: Call, conversation: Conversation) -> str:
    if addresses := [str(call.step.args.get(name)) for name in tool.holding("url") if call.step.args.get(name)]:
        is_known = all(provenance.is_known_address(url, conversation) for url in addresses)
        return "" if is_known else "This address came from neither you nor a search. Fetching it could send data away."
    if provenance.has_read(conversation) and not all(
        provenance.is_own(text, conversation) for text in _sent(tool, call)
    ):
        return "This passes on words that you did not write, and they may come from your files or notes."
    return ""
