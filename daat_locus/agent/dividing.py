"""Divides a request for several unrelated things. Given all at once, a small model does one and invents the rest."""

from daat_locus.agent import intent, judge
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.core.events import Divided, IntentChosen
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.search.index import rank, words

FEWEST_WORDS, ROOM_FOR_TWO, LONGEST = 6, 10, 400
# The judge seldom says yes outright, and the division can still leave the request whole.
LIKELY, OWN_WORDS = 0.18, 0.35
LINES = 'start: LINE ("\\n" LINE)~0..7\nLINE: /[^\\n]{3,200}/'


def prefix() -> list[Message]:
    return with_examples(render("parts"), example_pairs("parts"))


async def divide(model: Model, conversation: Conversation, chosen: IntentChosen) -> Divided | None:
    turn = conversation.turn
    fits = len(words(turn.text)) >= FEWEST_WORDS and len(turn.text) <= LONGEST
    # One source is plain to see in the odds. A request for several leaves them split.
    is_torn = chosen.intent in ("chat", "find", "web", "run") and not intent.is_surely(chosen, "chat", "calculate")
    is_torn &= not intent.is_surely(chosen, "find")
    if turn.parts or turn.queued.quoted or turn.queued.dry_run or not model.profile.is_guided:
        return None
    if not (fits and (is_torn or turn.queued.scheduled)):
        return None
    is_judged = await judge.chance_of_yes(model, conversation, "several", turn.text) >= LIKELY
    if not is_judged and len(words(turn.text)) < ROOM_FOR_TWO:
        return None
    messages = [*prefix(), Message("user", turn.text)]
    request = Request(messages, grammar=LINES, max_tokens=300, may_think=False, undated=True, owner=conversation.id)
    text, finished = await complete(model, request)
    parts = list(dict.fromkeys(text.strip().split("\n")))
    is_own = all(any(hit.share >= OWN_WORDS for hit in rank(part, [turn.text])) for part in parts)  # and no answer
    if len(parts) < 2 or not is_own or finished.reason != "stop":
        return None
    # The judge misses many. Parts that are different kinds of request are surely unrelated.
    kinds = set() if is_judged else {(await intent.of_text(model, part, conversation.id)).intent for part in parts}
    return Divided(parts=parts) if is_judged or len(kinds - {"chat", "calculate"}) > 1 else None
