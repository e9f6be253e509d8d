"""The part of a long text that bears on a request."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

from daat_locus.search.index import leading, rank, weight, words

PASSAGE_CHARACTERS = 400
PASSAGE = re.compile(rf"[^\n]{{1,{PASSAGE_CHARACTERS}}}(?:(?<=[.!?]) |$)|[^\n]{{1,{PASSAGE_CHARACTERS}}}", re.M)
MOST_PASSAGES = 6
RANKED_PASSAGES = 2000
BLOCK, KEPT_BLOCKS = 16_000, 60
GAP = "…"


def excerpt(text: str, request: str, room: int, opening: int = 0) -> str:
    """All of it if that fits. Else its opening lines, the passages that match best, and their neighbours."""
    if len(text := text.strip("\n")) <= room:
        return text
    text = _condensed(text, request) if len(text) > BLOCK * KEPT_BLOCKS else text
    passages = text.split("\n")
    if max(map(len, passages)) > PASSAGE_CHARACTERS:
        passages = PASSAGE.findall(text)
    # Indexing many passages takes seconds.
    is_long = len(passages) > RANKED_PASSAGES
    places = sorted(_rarest(request, passages)[:RANKED_PASSAGES]) if is_long else range(len(passages))
    best = [places[hit.row] for hit in leading(rank(request, [passages[n] for n in places]), MOST_PASSAGES)]
    around = [place + step for step in (1, -1, 2, 3) for place in best[:2]]
    start = range(opening if best else len(passages))
    shown: set[int] = set()
    for place in [*start[:1], *best[:1], *start[1:opening], *best[1:], *around, *start[opening:]]:
        if 0 <= place < len(passages) and place not in shown:
            if (room := room - len(passages[place]) - 1) < 0 and len(shown) > bool(best):
                break
            shown.add(place)
    # A passage is shown under the mark of its page.
    marks = [n for n, passage in enumerate(passages) if passage.startswith(("[page ", "[slide ", "[sheet ", "[attach"))]
    shown |= {marks[before - 1] for place in shown if (before := bisect(marks, place))}
    lines = [f"{GAP}\n" * (place > 0 and place - 1 not in shown) + passages[place] for place in sorted(shown)]
    return "\n".join(lines + [GAP] * (len(passages) - 1 not in shown))


def _rarest(request: str, texts: Sequence[str]) -> list[int]:
    """The places of the texts that hold the request's rarest words, the rarest first."""
    starts = {word[:6] for word in words(request)[:40] if weight(word) > 0.3}
    holders: dict[str, list[int]] = {start: [] for start in sorted(starts)}
    for place, text in enumerate(map(str.casefold, texts)):
        for start in starts:
            if start in text:
                holders[start].append(place)
    return list(
        dict.fromkeys(place for places in sorted(filter(None, holders.values()), key=len)[:3] for place in places)
    )


def _condensed(text: str, request: str) -> str:
    """Split into lines, a huge text would take several times its size. So only its likely blocks are kept."""
    starts = [0]
    while end := text.find("\n", starts[-1] + BLOCK) + 1:
        starts.append(end)
    blocks = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    kept = sorted({0, *_rarest(request, blocks)[:KEPT_BLOCKS]})
    return "".join(blocks[n] + f"{GAP}\n" * (n + 1 not in kept and n + 1 < len(blocks)) for n in kept).strip("\n")
