"""What code can see is amiss in a draft or a reply, beside the request's words and intent."""

import re
from collections import Counter
from functools import reduce
from itertools import product

from daat_locus.agent import intent, sources
from daat_locus.agent.conversation import Conversation
from daat_locus.core import changes
from daat_locus.core.events import Change, Doubt
from daat_locus.core.names import DELIMITED, is_test
from daat_locus.core.text import listed
from daat_locus.core.tool import Effect
from daat_locus.search.index import rank, weight

UNLIKELY_CHANGE, UNLIKELY_LOSS = 0.1, 0.05
DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d")
OPENING = re.compile(r'[^"\n]{1,20}"|(?:\S+ ){4}')
CELL_END = re.compile(r"[,;\t|]")
ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+")
CHECKED_FILES, CHECKED_LINES, MOST_FIGURES = 10, 50, 40
# Counts, days and list numbers are too common to tell anything.
SMALLEST_TELLING = 13
TELLING_WORD = 0.3
# A word that fits more lines than this picks out none of them.
MOST_RIVALS = 3


def in_draft(conversation: Conversation, draft: list[Change], small: bool) -> list[tuple[Doubt, str]]:
    """Each doubt, with what it is about."""
    turn, lost = conversation.turn, set(changes.losses(draft))
    chosen = turn.intents[-1]
    gone = [c.path for c in draft if c.path in lost and (not c.after or 0 < c.lines_added < c.lines_removed / 2)]
    edited = [change.path for change in changes.shown_diffs(draft) if change.before and change.after]
    only_adds_named = all(not each.before and each.path.rpartition("/")[2] in turn.text for each in draft)
    # A small model that cannot do a thing may act it out in the person's files.
    is_unforeseen = small and intent.chance(chosen, *intent.CHANGING, "keep") < UNLIKELY_CHANGE
    is_explained = only_adds_named or chosen.survey.named or any(map(changes.is_in_git, draft))
    values, twins = _invented(conversation, draft), _rivals(conversation, draft)
    tests = [name for name in edited if is_test(name) and name not in chosen.survey.named]
    found = [
        (Doubt.UNASKED_CHANGE, not only_adds_named and intent.is_surely(chosen, *intent.ASKING), ""),
        (Doubt.UNASKED_LOSS, gone and intent.chance(chosen, "delete") < UNLIKELY_LOSS, listed(gone, 5)),
        (Doubt.UNASKED_EDIT, edited and intent.is_surely(chosen, "create"), listed(edited, 5)),
        (Doubt.UNFORESEEN, is_unforeseen and not is_explained, "The request does not read as one to change files."),
        (Doubt.TEST_CHANGED, chosen.intent == "fix" and tests and tests == edited, listed(tests, 5)),
        (Doubt.INVENTED, values, listed(values, 3)),
        (Doubt.AMBIGUOUS, twins, " | ".join(twins[:5])),
    ]
    return [(doubt, detail) for doubt, holds, detail in found if holds]


def _lines(change: Change, mark: str) -> list[str]:
    return [line[1:] for line in change.diff.split("\n")[2:] if line.startswith(mark)]


def _invented(conversation: Conversation, draft: list[Change]) -> list[str]:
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
        # A new row's figure may be a copy of another row's.
        is_new_row = all(change.path.lower().endswith(DELIMITED) and not change.lines_removed for change in shown)
        known = sources.known_text(conversation, [change.path for change in shown]) if is_new_row else known
        figures = sources.unfounded(DATE_OR_TIME.sub(" ", added), sources.figures(known))
        values += [figure for figure in figures if _is_telling(figure) and not _follows(figure, conversation, shown)]
    return [value for value in values if value in typed]


def _is_telling(figure: str) -> bool:
    return not 0 < max(sources.figures(figure)) < SMALLEST_TELLING


def _follows(figure: str, conversation: Conversation, made: list[Change]) -> bool:
    """Whether one step of arithmetic leads to it, from a figure of the request and one that was there."""
    said = list(sources.figures(conversation.turn.text))[:MOST_FIGURES]
    around = "\n".join(line for change in made for mark in "- " for line in _lines(change, mark))
    old = list(sources.figures(around))[:MOST_FIGURES]
    results = {value + 1 for value in old}  # the next number of a series
    for first, second in product([*old, *said], said):
        share = first * second / 100
        results |= {first + second, abs(first - second), first * second, first + share, first - share}
    return not sources.unfounded(figure, results - {0})


def _rivals(conversation: Conversation, draft: list[Change]) -> list[str]:
    """If just one line or file was taken, and another fits the request's words as well: the two of them."""
    turn, shown = conversation.turn, [change for change in draft if change.before and change.before.kind == "file"]
    if len(shown) != 1 or len(conversation.turns) > 1 or any(attempt.refusal for attempt in turn.attempts):
        return []
    change = shown[0]
    if not change.after:
        return [] if turn.intents[-1].survey.named else _equals(turn.text, change.path, turn.intents[-1].survey.listing)
    taken = _lines(change, "-")
    lines = [line for source in sources.seen(turn) if source.name == change.path for line in source.text.split("\n")]
    # In prose, two lines that share the request's words are no sign of anything.
    is_table = change.path.lower().endswith(DELIMITED)
    is_one_meant = len(taken) == 1 or _are_made_alike(taken, _lines(change, "+"))
    # The new values say nothing of which row is meant.
    cells = [{cell for line in _lines(change, mark) for cell in CELL_END.split(line)} for mark in "+-"]
    request = reduce(lambda text, cell: text.replace(cell, " "), filter(None, cells[0] - cells[1]), turn.text)
    return _equals(request, taken[0], lines) if is_one_meant and is_table and taken[0] in lines[1:] else []


def _are_made_alike(old: list[str], new: list[str]) -> bool:
    """Rows that each had a text of their own in some column now all have the same."""
    if not 1 < len(old) == len(new):
        return False
    before, after = ([set(CELL_END.split(line)) for line in lines] for lines in (old, new))
    lost, gained = ([a - b for a, b in zip(*pair, strict=True)] for pair in ((before, after), (after, before)))
    is_text = any(not sources.FIGURE.fullmatch(cell) for cell in set.intersection(*gained))
    return is_text and not set.intersection(*lost)


def _equals(request: str, chosen: str, others: list[str]) -> list[str]:
    texts = list(dict.fromkeys([chosen, *others]))
    matched = {hit.row: {w for w in hit.words if weight(w) >= TELLING_WORD} for hit in rank(request, texts)}
    counts = Counter(word for found in matched.values() for word in found)
    telling = {word for word in matched.get(0, ()) if counts[word] <= MOST_RIVALS}
    equal = [texts[row] for row, found in sorted(matched.items()) if telling and telling <= found]
    return equal if len(equal) > 1 else []


def mimics_keeping(answer: str, conversation: Conversation) -> bool:
    """Whether a line begins as a call that stores something does, or as its result in the examples."""
    tools = [tool for tool in conversation.own_tools if Effect.KEEPS in tool.effects]
    has_seen = conversation.turn.intents[-1].survey.schedules or conversation.turn.calls
    results = [
        result
        for tool in tools
        for example in tool.examples
        for move, result in zip(example.exchanges[::2], example.exchanges[1::2], strict=False)
        # Of a schedule that it has been shown, it may well speak in the same words.
        if f"{tool.name}(" in move and not (tool.group == "schedules" and has_seen)
    ]
    starts = [f'{tool.name}("' for tool in tools] + [start[0] for text in results if (start := OPENING.match(text))]
    return any(line.startswith(tuple(starts)) for line in answer.split("\n"))
