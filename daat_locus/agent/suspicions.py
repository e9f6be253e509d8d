"""What code can see is amiss in a draft, without knowing what the request means."""

import re
from collections import Counter

from daat_locus.agent import sources
from daat_locus.agent.conversation import Conversation
from daat_locus.core import changes
from daat_locus.core.events import Change
from daat_locus.core.turn import Turn
from daat_locus.search.index import rank, weight

DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d")
ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+")
CHECKED_FILES, CHECKED_LINES = 10, 50
# Counts, days and list numbers are too common to tell anything.
SMALLEST_TELLING = 13
TELLING_WORD = 0.3
# A word that fits more lines than this picks out none of them.
MOST_RIVALS = 3


def _lines(change: Change, mark: str) -> list[str]:
    return [line[1:] for line in change.diff.split("\n")[2:] if line.startswith(mark)]


def invented(conversation: Conversation, draft: list[Change]) -> list[str]:
    """Values that the model typed into a file of its own accord: nobody said them, and no file or program gave them.

    A new text, such as a poem, may hold figures of its own. Nothing may hold an address of its own.
    """
    turn, known = conversation.turn, sources.known_text(conversation)
    typed = " ".join(str(call.step) for call in turn.calls if call.succeeded)
    shown = changes.shown_diffs(draft)[:CHECKED_FILES]
    added = "\n".join(line for change in shown for line in _lines(change, "+")[:CHECKED_LINES])
    values = [
        address for address in dict.fromkeys(ADDRESS.findall(added)) if address.casefold() not in known.casefold()
    ]
    if turn.intents[-1].intent in ("edit", "keep"):
        figures = sources.unfounded(DATE_OR_TIME.sub(" ", added), sources.figures(known))
        values += [figure for figure in figures if max(sources.figures(figure)) >= SMALLEST_TELLING]
    return [value for value in values if value in typed]


def rivals(conversation: Conversation, draft: list[Change]) -> list[str]:
    """If just one line or file was taken, and another fits the request's words as well: the two of them."""
    turn, shown = conversation.turn, [change for change in draft if change.before and change.before.kind == "file"]
    if len(shown) != 1 or len(conversation.turns) > 1 or any(attempt.refusal for attempt in turn.attempts):
        return []
    change = shown[0]
    if not change.after:
        return [] if turn.intents[-1].survey.named else _equals(turn, change.path, turn.intents[-1].survey.listing)
    taken = _lines(change, "-")
    lines = [line for source in sources.seen(turn) if source.name == change.path for line in source.text.split("\n")]
    # In prose, two lines that share the request's words are no sign of anything.
    is_table = change.path.lower().endswith((".csv", ".tsv"))
    return _equals(turn, taken[0], lines) if len(taken) == 1 and is_table and taken[0] in lines[1:] else []


def _equals(turn: Turn, chosen: str, others: list[str]) -> list[str]:
    texts = list(dict.fromkeys([chosen, *others]))
    matched = {hit.row: {w for w in hit.words if weight(w) >= TELLING_WORD} for hit in rank(turn.text, texts)}
    counts = Counter(word for found in matched.values() for word in found)
    telling = {word for word in matched.get(0, ()) if counts[word] <= MOST_RIVALS}
    equal = [texts[row] for row, found in sorted(matched.items()) if telling and telling <= found]
    return equal if len(equal) > 1 else []
