"""What a turn has read, and where in that an answer's words and figures stand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from daat_locus.agent.conversation import Conversation
from daat_locus.core.names import RECORDS, TABLES
from daat_locus.core.text import URL, clip, inline
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Turn
from daat_locus.search.index import TELLING, leading, rank, weight, words
from daat_locus.search.splitting import sentences

FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
PLACE = re.compile(r"^\[((?:page|slide|sheet|attachment|mail) [^\]\n]+)\]$", re.MULTILINE)
NAMED = 3


@dataclass(frozen=True)
class Source:
    name: str
    """A file or a page, if it came from just one."""
    text: str
    is_result: bool = True


def seen(turn: Turn) -> list[Source]:
    survey = turn.intents[-1].survey
    found = [Source(preview.path, preview.text, False) for preview in survey.previews]
    found += [Source("", line, False) for line in [*survey.notes, *survey.schedules]]
    for result in (call.finished for call in turn.calls if call.finished and call.succeeded):
        names = result.sources
        if len(names) > 1:
            parts = result.output.split("\n\n" if URL.match(names[0]) else "\n")
            found += [Source(name, "\n".join(part for part in parts if name in part)) for name in names]
        found.append(Source(names[0] if len(names) == 1 else "", result.output))
    return found


def used_for(answer: str, turn: Turn) -> list[str]:
    """The sources that share most with the answer. A mere hint must hold something that the request does not."""
    own = " ".join(set(words(answer)) - set(words(turn.text)))
    named = [source for source in seen(turn) if source.name]
    results = [source for source in named if source.is_result]
    hits = [hit for hit in rank(own, [s.text for s in results or named]) if sum(map(weight, hit.words)) >= TELLING]
    last = [call.finished.sources for call in turn.calls if call.finished and call.succeeded][-1:]
    latest = [source for source in results if last and source.name in last[0]]
    best = [(results or named)[hit.row] for hit in leading(hits, NAMED, 0.7)] or latest
    return list(dict.fromkeys(source.name for source in best))


def _readings(figure: str) -> set[float]:
    """A comma or a point may mark thousands or decimals."""
    forms = (figure.replace(",", ""), figure.replace(".", "").replace(",", "."))
    return {float(form) for form in forms if form.count(".") < 2}


def figures(text: str) -> set[float]:
    whole = {value for figure in FIGURE.findall(text) for value in _readings(figure)}
    return whole | {float(part) for part in re.findall(r"\d+", text)}


def known_text(conversation: Conversation, without: Sequence[str] = ()) -> str:
    """All that was said or read, but for what those files hold."""
    turn = conversation.turn
    survey = turn.intents[-1].survey
    known = [source.text for source in seen(turn) if source.name not in without]
    known += [*survey.listing, *survey.matches * (not without), f"{turn.asked_at:%F %H:%M %I}"]
    known += [
        f"{each.text} {each.queued.quoted} {each.ended.answer if each.ended else ''}" for each in conversation.turns
    ]
    known += [call.finished.output for call in turn.calls if call.finished and (call.failed or not without)]
    known += [attempt.refusal.feedback for attempt in turn.attempts if attempt.refusal]
    return "\n".join([*known, *conversation.profile, turn.intents[-1].skills])


def unfounded(answer: str, known: set[float]) -> list[str]:
    """The answer's figures that are none of the known ones, even when those are rounded."""

    def is_known(figure: str) -> bool:
        places = len(re.split("[.,]", figure)[-1]) if not figure.isdigit() else 0
        near = (abs(value - other) <= 0.501 * 10**-places for value in _readings(figure) for other in known)
        parts = [float(part) for part in re.split("[.,]", figure)]
        return any(near) or (len(parts) > 2 and known.issuperset(parts))

    return [figure for figure in dict.fromkeys(FIGURE.findall(LIST_NUMBER.sub("", answer))) if not is_known(figure)]


def bears_out(line: str, answer: str, request: str) -> bool:
    """Whether the line holds each figure that the answer adds to the request, or if it adds none, half of its words."""
    if added := unfounded(answer, figures(request)):
        return not unfounded(" ".join(added), figures(line))
    own = " ".join(set(words(answer)) - set(words(request)))
    return any(hit.share >= 0.5 for hit in rank(own, [line]))


def citation(answer: str, turn: Turn) -> str:
    """The file, the page and the sentence that bear the answer out, if there is one such."""
    found = quotation(answer, turn)
    is_computed = any(call.started and Effect.RUNS_CODE in call.started.effects for call in turn.calls)
    if not found or not found[0] or URL.match(found[0]) or is_computed or not bears_out(found[1], answer, turn.text):
        return ""
    name, line = found
    above = next(source.text for source in seen(turn) if source.name == name and line in source.text).partition(line)[0]
    place = "".join(f", {each}" for each in PLACE.findall(above)[-1:])
    is_quotable = not name.lower().endswith((*TABLES, *RECORDS)) and line.strip() not in answer
    return f"From `{name}`{place}" + (f": {inline(clip(line.strip(), 300))}" if is_quotable else ".")


def quotation(answer: str, turn: Turn) -> tuple[str, str] | None:
    """The source and the line that best bear out what the answer adds to the request."""
    own = set(words(answer)) - set(words(turn.text))
    lines = [
        (source.name, line)
        for source in seen(turn)
        for row in source.text.split("\n")
        for line in (sentences(row) if len(row) > 200 else [row])
        if line.strip()
    ]
    hits = rank(f"{answer} {turn.text}", [line for _, line in lines])
    best = next((hit for hit in hits if own.intersection(hit.words)), None)
    return lines[best.row] if best else None
