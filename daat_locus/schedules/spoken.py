"""Writes spoken times of day, such as "fünf nach halb neun", in figures. A small model cannot work those out."""

import functools
import re

from unicode_rbnf import RbnfEngine

# Each form has an hour, and may have minutes that count `on` from it or `back` from it.
FORMS = {
    "en": (
        r"(?<!from )(?:a )?(?P<back>{part})(?: minutes)? to {hour}",
        r"(?:a )?(?P<on>{minutes})(?: minutes)? past {hour}",
        r"(?:(?<=\bat )|(?<=day )|(?<=morrow )|(?<=, ))(?P<on>half) {hour}",
    ),
    "de": (
        r"(?:(?P<back>{minutes})(?: minuten)? vor |(?P<on>{minutes})(?: minuten)? nach )?(?P<short>halb) {hour}",
        r"(?P<back>dreiviertel) {hour}",
        r"(?:(?P<back>{part})(?: minuten)? vor|(?P<on>{part})(?: minuten)? nach) {hour}",
    ),
    "es": (r"(?:(?<=la )|(?<=las )){hour} (?:menos (?P<back>{minutes})|y (?P<on>{minutes}))",),
    "zh": (
        r"差(?P<back>{minutes})分?钟?{hour}[点點]",
        r"{hour}[点點]差(?P<back>{minutes})分?",
        # In 周二十点, the 二 belongs to the weekday. In 一点一定, the second 一 is no minute.
        r"(?!(?<=[周期拜])二){hour}[点點](?:[零过]|(?![一二两三四五六七八九1-9](?![十刻分0-9])))(?P<on>{minutes})(?![0-9个次天])分?",
    ),
}
FRACTIONS = {
    "en": {"quarter": 15, "half": 30},
    "de": {"viertel": 15, "dreiviertel": 15},
    "es": {"cuarto": 15, "media": 30},
    "zh": {"一刻": 15, "半": 30, "三刻": 45},
}
# "2 to 4" is a span of hours. Only these amounts come before "to" in a time.
PARTS = (5, 10, 15, 20, 25)


def in_figures(text: str) -> str:
    for language in FORMS:
        for pattern in _patterns(language):
            text = pattern.sub(functools.partial(_clock, language), text)
    return text


@functools.cache
def _values(language: str) -> dict[str, int]:
    speller = RbnfEngine.for_language(language)
    spelled = {
        form.replace("\N{SOFT HYPHEN}", ""): number
        for number in range(1, 60)
        for rules, form in speller.format_number(number).text_by_ruleset.items()
        if "days" not in rules
    }
    return spelled | {form.replace("-", " "): number for form, number in spelled.items()} | FRACTIONS[language]


@functools.cache
def _patterns(language: str) -> list[re.Pattern[str]]:
    def any_of(words: list[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))

    values = _values(language)
    hours = [word for word, value in values.items() if value <= 24 and word not in FRACTIONS[language]]
    parts = {
        "hour": f"(?P<hour>{any_of(hours)}|2[0-4]|1[0-9]|0?[0-9])",
        "minutes": f"{any_of(list(values))}|[0-5]?[0-9]",
        "part": any_of([word for word, value in values.items() if value in PARTS]),
    }
    starts, ends = (r"(?<![0-9])", "") if language == "zh" else (r"(?<![\w:.-])", r"(?:(?=[ap]m\b)|(?![\w-]|[:.]\d))")
    return [re.compile(starts + form.format(**parts) + ends, re.IGNORECASE) for form in FORMS[language]]


def _clock(language: str, found: re.Match[str]) -> str:
    def value(name: str) -> int:
        word = found.groupdict().get(name) or "0"
        return int(word) if word.isdigit() else _values(language).get(word.lower(), 0)

    minutes = 60 * value("hour") + value("on") - value("back") - 30 * bool(found.groupdict().get("short"))
    hour, minute = divmod(minutes, 60)
    return f"{12 if value('hour') == 1 and not hour else hour % 24}:{minute:02}"
