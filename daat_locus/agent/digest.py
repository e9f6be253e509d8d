"""Takes a small model through the whole of a long document, a page at a time, with notes on each."""

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, example_pairs, render, with_examples
from daat_locus.core.events import PlanMade
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import Step
from daat_locus.core.text import without_middle
from daat_locus.core.turn import Turn

MOST_PAGES, NOTE_TOKENS = 40, 90
EXTENTS = ("entire", "detail")


def prefix() -> list[Message]:
    return with_examples(render("extent"), example_pairs("extent"))


def unread(turn: Turn) -> Step | None:
    """The call that gives the next page of what was last read."""
    if not turn.attempts:
        return next((preview.rest for preview in turn.intents[-1].survey.previews[:1]), None)
    return next((result.rest for _, result in turn.attempts[-1].results[-1:]), None)


async def next_page(model: Model, conversation: Conversation) -> PlanMade | None:
    turn = conversation.turn
    pages, request = sum(each.plan.reads_on for each in turn.attempts), without_middle(turn.text, 400)
    if not (step := unread(turn)) or pages >= MOST_PAGES or turn.intents[-1].intent not in ("find", "chat", "create"):
        return None
    if not pages:
        asked = Request([*prefix(), Message("user", request)], owner=conversation.id)
        if (await choose(model, asked, EXTENTS))["entire"] < 0.5:
            return None
    notes = ""
    for _, result in turn.attempts[-1].results[-1:] if turn.attempts else ():
        prompt = [Message("user", render("notes", page=result.output.rpartition("\n[Page ")[0], request=request))]
        asked = Request(
            prompt, max_tokens=NOTE_TOKENS, may_think=False, stop_loops=True, undated=True, owner=conversation.id
        )
        notes = (await complete(model, asked))[0].strip() or "(nothing)"
    return PlanMade(steps=[step], thought=notes, reads_on=True)
