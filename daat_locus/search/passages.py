"""The part of a long text that bears on a request."""

import re

from daat_locus.search.index import leading, rank, weight, words

PASSAGE_CHARACTERS = 400
PASSAGE = re.compile(rf"[^\n]{{1,{PASSAGE_CHARACTERS}}}(?:(?<=[.!?]) |$)|[^\n]{{1,{PASSAGE_CHARACTERS}}}", re.M)
MOST_PASSAGES = 6
RANKED_PASSAGES = 2000
GAP = "…"


def excerpt(text: str, request: str, room: int, opening: int = 0) -> str:
    """All of it if that fits. Else its opening lines, the passages that match best, and their neighbours."""
    if len(text := text.strip("\n")) <= room:
        return text
    passages = text.split("\n")
    if max(map(len, passages)) > PASSAGE_CHARACTERS:
        passages = PASSAGE.findall(text)
    places = _likely(passages, request)
    best = [places[hit.row] for hit in leading(rank(request, [passages[n] for n in places]), MOST_PASSAGES)]
    around = [place + step for step in (1, -1, 2, 3) for place in best[:2]]
    start = range(opening if best else len(passages))
    shown: set[int] = set()
    for place in [*start[:1], *best[:1], *start[1:opening], *best[1:], *around, *start[opening:]]:
        if 0 <= place < len(passages) and place not in shown:
            if (room := room - len(passages[place]) - 1) < 0 and len(shown) > bool(best):
                break
            shown.add(place)
    lines = [f"{GAP}\n" * (place > 0 and place - 1 not in shown) + passages[place] for place in sorted(shown)]
    return "\n".join(lines + [GAP] * (len(passages) - 1 not in shown))


def _likely(passages: list[str], request: str) -> list[int]:
    """Indexing a huge file takes seconds, so only the passages that hold the request's rarest words are ranked."""
    if len(passages) <= RANKED_PASSAGES:
        return list(range(len(passages)))
    whole = "\n".join(passages).casefold()
    counts = {word[:6]: whole.count(word[:6]) for word in words(request)[:40] if weight(word) > 0.3}
    rare = [word for word in sorted(counts, key=counts.__getitem__) if counts[word]][:3]
    folded = whole.split("\n")
    found = (place for word in rare for place, passage in enumerate(folded) if word in passage)
    return sorted({place for place, _ in zip(found, range(RANKED_PASSAGES), strict=False)})
