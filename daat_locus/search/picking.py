"""Picks the one stored item that some words name, before it is changed or removed."""

from collections.abc import Sequence

from daat_locus.core.errors import Conflict, NotFound
from daat_locus.core.text import clip, folded
from daat_locus.search.index import rank

# Words that are less than this share of an item could be about another that was never stored.
TELLING_SHARE = 0.3
NAMED = 5


def the_one(words: str, texts: Sequence[str], contexts: Sequence[str], noun: str) -> tuple[int, str]:
    """Its position, and why a person should confirm it, if they should. Each context is a text with what is around it.

    A whole text beats a part of one, so "milk" is not "oat milk".
    """
    fitting = [position for position, text in enumerate(texts) if folded(text) == folded(words.strip())]
    fitting = fitting or [hit.row for hit in rank(words, contexts) if hit.share > 0.99]
    if not fitting:
        raise NotFound(f'No {noun} says "{clip(words, 200)}". Nothing was changed.')
    if len({contexts[position] for position in fitting}) > 1:
        rivals = "; ".join(clip(contexts[position], 200) for position in fitting[:NAMED])
        raise Conflict(f"Several fit: {rivals}.", "Ask which one is meant.")
    text = texts[fitting[0]]
    is_plain = folded(text) in folded(words) or any(hit.share >= TELLING_SHARE for hit in rank(text, [words]))
    return fitting[0], "" if is_plain else f"I am not sure that this is the {noun} that you mean."
