"""The parts of a request that code can match against files and plans."""

import math
import re
from collections.abc import Sequence

WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
QUOTED = re.compile(r"""(?<!\w)(?:'((?:[^'\n]|'(?=\w))+)'|"([^"\n]+)"|`([^`\n]+)`|“([^”\n]+)”|‘([^’\n]+)’)(?!\w)""")
NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?")
COMMAND = re.compile(r"\s*/([A-Za-z_-]*)(?:\s+(.*))?", re.DOTALL)  # a path such as /etc/hosts is not one
URL = re.compile(r"""https?://(?:[^\s<>"`()\[\]，。]|\([^\s()]*\)|(?<=//)\[[\da-f:]+\])+(?<![.,;:!?'*])""", re.I)
FILLER = frozenset(
    "a about all an and any are as at be by can could did do does file files for from had has have how i if in "
    "into is it its me many much my of on one or our please s so tell that the their them then there these this to "
    "us was we were what when where which who why will with would you your".split()
)
ENDINGS = ("ing", "ies", "es", "ed", "e", "ys", "s", "y")
ENDING = re.compile(rf"(?<=\w{{3}})({'|'.join(ENDINGS)})(?<!ss)$")
EDGE_PUNCTUATION = "\"'`“”‘’,;:!?()[]<>，。？！"


def stem(word: str) -> str:
    word = word.casefold()
    return ENDING.sub("", word) if word.isalpha() else word


def stems(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text.casefold()) if word not in FILLER}


def terms(text: str) -> list[str]:
    """Split at spaces and drop the punctuation around each part, which keeps paths whole."""
    parts = (part.strip(EDGE_PUNCTUATION).rstrip("." + EDGE_PUNCTUATION) for part in text.split())
    return [part.removesuffix("'s") for part in parts if part]


def quotations(text: str) -> list[str]:
    return [next(filter(None, groups)) for groups in QUOTED.findall(text)]


def phrases(text: str, longest: int = 4) -> list[str]:
    words = terms(text)[:80]
    spans = (words[start : start + size] for start in range(len(words)) for size in range(1, longest + 1))
    return list(dict.fromkeys(" ".join(span) for span in spans if span[0].casefold() not in FILLER))


def urls(text: str) -> list[str]:
    return list(dict.fromkeys(URL.findall(text)))


def clauses(text: str) -> list[str]:
    """Each part that runs from a word to the end of the text, or to the end of a sentence."""
    words = text.split()
    ends = [n for n, word in enumerate(words, 1) if n == len(words) or (word[-1] in ".?!" and len(word) > 4)]
    spans = (" ".join(words[start:end]).strip(" ,.;:?!") for end in ends for start in range(end))
    return list(dict.fromkeys(span for span in spans if stems(span)))


def numbers(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in NUMBER.findall(text)}


def relevance(request: str, texts: Sequence[str], ignored: str = "") -> list[float]:
    """Score each text by the request's words that it holds; a word counts for more the rarer it is."""
    whole, scores = "\n".join(texts).casefold(), [0.0] * len(texts)
    wanted = sorted(word for word in stems(request) - stems(ignored) if word in whole)
    folded = [text.casefold() for text in texts] if wanted else []
    for word in wanted:
        # Searching for a word's forms is far quicker than stemming every word of a long file.
        forms = [word + ending for ending in ("", *ENDINGS) if stems(word + ending) == {word}]
        is_whole = re.compile("|".join(map(_alone, forms)) or "(?!)").search
        holders = [index for index, text in enumerate(folded) if word in text and is_whole(text)]
        weight = math.log(1 + len(texts) / max(len(holders), 1))
        for index in holders:
            scores[index] += weight
    return scores


def _alone(word: str) -> str:
    """A pattern for the word where no letter or digit touches it. A Chinese character is a word by itself."""
    letter = r"[^\W_\u3400-\u9fff]"
    return rf"{re.escape(word)}(?<!{letter}.{{{len(word)}}})(?!{letter})" if re.match(letter, word) else word


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"
