"""A second route to a calculation: in words, without sight of the program. Small models are best trained at that."""

from daat_locus.agent import sources
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import render
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.search.index import words

# A shorter request is its own formula, and a program cannot misread it.
FEWEST_WORDS, LONGEST, MOST_TOKENS = 14, 1500, 320
RESULT = "Result:"


def is_word_problem(conversation: Conversation) -> bool:
    """All that it needs is in the request."""
    turn = conversation.turn
    is_bare = not any(source.name for source in sources.seen(turn)) and len(conversation.turns) == 1
    fits = len(words(turn.text)) >= FEWEST_WORDS and len(turn.text) < LONGEST
    return turn.intents[-1].intent == "calculate" and is_bare and fits


async def work_out(model: Model, conversation: Conversation) -> tuple[str, str]:
    """The working and its result. The result is empty if it came to no figure."""
    turn = conversation.turn
    prompt = render("reckon", day=f"{turn.asked_at:%A %-d %B %Y}", request=turn.text)
    request = Request(
        [Message("user", prompt)],
        max_tokens=MOST_TOKENS,
        may_think=False,
        stop_loops=True,
        undated=True,
        owner=conversation.id,
    )
    working, finished = await complete(model, request)
    _, mark, result = working.rpartition(RESULT)
    has_result = mark and finished.reason == "stop" and sources.figures(result)
    return working.strip(), result.strip(" *\n") if has_result else ""


def agrees(result: str, answer: str, request: str) -> bool:
    """Figures that both only repeat from the request prove nothing."""
    own = sources.unfounded(result, sources.figures(request)) or sources.FIGURE.findall(result)[-1:]
    return not sources.unfounded(" ".join(own), sources.figures(answer))
