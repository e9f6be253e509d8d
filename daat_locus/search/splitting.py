"""Cuts a text into the passages that are indexed: a sentence or a few short lines each."""

import re
from collections.abc import Iterator

# Short lines are taken together. A longer sentence stands alone, since others would blur its meaning.
WHOLE_THOUGHT, SHORTEST, LONGEST = 45, 110, 420
SENTENCE = re.compile(
    rf".{{1,{LONGEST}}}?(?:(?<=[^\W\d_]{{2}}[.!?]|[\d)\"”]{{2}}[.!?])\s+(?![a-z])|[。！？]|$)|.{{1,{LONGEST}}}(?:\s|(?<=[，、]))|.{{1,{LONGEST}}}"
)


def sentences(line: str) -> list[str]:
    return [found.strip() for found in SENTENCE.findall(line) if found.strip()]


def passages(text: str) -> Iterator[str]:
    held = ""
    for line in text.split("\n"):
        for number, sentence in enumerate(sentences(line) if len(line) > SHORTEST else [line.strip()]):
            if held and (
                len(held) >= (SHORTEST if len(line) < WHOLE_THOUGHT else WHOLE_THOUGHT)
                or len(held) + len(sentence) > LONGEST
                or (not sentence and len(held) > 60)
            ):
                yield held
                held = ""
            if sentence:
                held += (" " if number else "\n") * bool(held) + sentence
    if held:
        yield held
