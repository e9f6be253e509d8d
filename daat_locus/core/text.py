"""Small, pure helpers for text that is shown to people and models."""

import re
import unicodedata
from datetime import datetime

COMMAND = re.compile(r"\s*/([A-Za-z_-]*)(?:\s+(.*))?", re.DOTALL)  # a path such as /etc/hosts is not one
COMMAND_NAMES = "help status new model plan cancel undo compact debug schedules skills".split()
URL = re.compile(r"""https?://(?:[^\s<>"`()\[\]，。]|\([^\s()]*\)|(?<=//)\[[\da-f:]+\])+(?<![.,;:!?'*])""", re.I)


def is_command(text: str) -> bool:
    """A lone word is taken for a mistyped command, and "/tmp is full, why?" is a request."""
    found = COMMAND.fullmatch(text)
    return found is not None and (found[1].lower() in COMMAND_NAMES or not (found[2] or "").strip())


def urls(text: str) -> list[str]:
    return list(dict.fromkeys(URL.findall(text)))


def folded(text: str) -> str:
    """Without case or accents, for comparing."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def without_middle(text: str, length: int) -> str:
    """Keep the start and the end, since errors come last."""
    if len(text) <= length:
        return text
    note = f"[Cut: {len(text) - length} of {len(text)} characters are left out here.]"
    return f"{text[: length - length // 3]}\n{note}\n{text[len(text) - length // 3 :]}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def listed(items: list[str], most: int, space: str = " ") -> str:
    return f",{space}".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def inert_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&]", r"\\\g<0>", " ".join(text.split()))


def inline(quotation: str) -> str:
    return f"“{inert_markdown(quotation)}”"


def spelled(moment: datetime) -> str:
    return f"{moment:%A} {moment.day} {moment:%B %Y} at {moment:%H:%M} ({moment.tzinfo})"
