"""Shows the daemon's own sentences in the dashboard's language. The log keeps them in English, for the model."""

import functools
import re
from collections.abc import Iterable
from datetime import datetime

from daat_locus.schedules.phrases import MONTHS, WEEKDAYS, is_typed

SLOT = re.compile(r"\{(\d?)\}")
CODE_BLOCK = re.compile(r"^(`{3,}).*?^\1", re.MULTILINE | re.DOTALL)
MOMENT = re.compile(rf"({'|'.join(WEEKDAYS)}) (\d\d?) ({'|'.join(MONTHS)}) (\d{{4}}) at (\d\d):(\d\d)")
# Text that is settled is taken out, and its number stands in its place between two NULs.
SETTLED = re.compile(r"\0(\d+)\0")
SENTENCE_START = r"(?:^|(?<=[.?!:\0] )|(?<=^- ))"
ANY_PART, FIRST_PART = r"([^\0\n]{0,600}?)", r"((?:(?!\. [A-Z`])[^\0\n]){0,600}?)"
LONGEST = 20_000


@functools.cache
def _pattern(sentence: str) -> re.Pattern[str]:
    """A last slot takes the rest of the line."""
    parts = [re.escape(part) for part in sentence.split("{}")]
    body = ANY_PART.join(parts) if parts[0] else FIRST_PART + ANY_PART.join(parts[1:])
    may_go_on = sentence[-1] in ".?" or (sentence[-1] == ":" and len(parts) == 1)
    return re.compile(SENTENCE_START + body + (r"(?=\s|$)" if may_go_on else "$"), re.MULTILINE)


class Translator:
    def __init__(self, tables: dict[str, dict[str, str]]) -> None:
        self._words, self._sentences = tables.get("words", {}), tables.get("sentences", {})
        self._fragments = [
            (re.compile(r"(\S+)".join(map(re.escape, fragment.split("{}")))), translation)
            for fragment, translation in tables.get("fragments", {}).items()
        ]
        longest_first = sorted(self._sentences, key=lambda sentence: -len(sentence.replace("{}", "")))
        self._rules = [(max(sentence.split("{}"), key=len), sentence) for sentence in longest_first]

    def __call__(self, text: str, foreign: Iterable[str] = ()) -> str:
        """`foreign` are the parts that a person or a model wrote. They stay as they are."""
        if not self._rules or len(text) > LONGEST or "\0" in text:
            return text
        settled: list[str] = []

        def settle(piece: str) -> str:
            settled.append(piece)
            return f"\0{len(settled) - 1}\0"

        for piece in filter(None, foreign):
            text = re.sub(f"(?m)^{re.escape(piece)}", lambda found: settle(found[0]), text, count=1)
        text = CODE_BLOCK.sub(lambda block: block[0] if "\0" in block[0] else settle(block[0]), text)
        for mark, sentence in self._rules:
            if mark in text:
                filled = functools.partial(self._filled, self._sentences[sentence])
                text = _pattern(sentence).sub(lambda found: settle(filled(found)), text)  # noqa: B023
        return SETTLED.sub(lambda number: settled[int(number[1])], MOMENT.sub(self._moment, text))

    def _filled(self, translation: str, found: re.Match[str]) -> str:
        in_order = iter(found.groups())
        return SLOT.sub(lambda slot: self.part(found[int(slot[1])] if slot[1] else next(in_order)), translation)

    def part(self, text: str) -> str:
        """A count, a time or a cause. Anything else is the person's own."""
        if not self._words:
            return text
        for pattern, translation in self._fragments:
            if found := pattern.fullmatch(text):
                return translation.format(*found.groups())
        rule, mark, moment = text.partition(", next on ")
        if is_typed(rule) or re.fullmatch(r"[\d,]+ (open )?(line|tool|turn)s?", rule):
            rule = " ".join(re.sub("[A-Za-z-]+", lambda word: self._words.get(word[0], word[0]), rule).split())
        return MOMENT.sub(self._moment, f"{rule}{mark and ', '}{moment}")

    def _moment(self, found: re.Match[str]) -> str:
        weekday, day, month, year, hour, minute = found.groups()
        moment = datetime(max(int(year), 1), MONTHS.index(month) + 1, 1, int(hour) % 24, int(minute) % 60)
        return self._words["moment"].format(moment=moment, day=day, weekday=self._words[weekday])
