"""Markdown and diffs as HTML. Raw HTML and images are off, so text from anywhere stays text."""

from itertools import pairwise

from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from daat_locus.core.text import fenced
from daat_locus.core.turn import Turn
from daat_locus.store.log import Session
from daat_locus.undo.wording import report

LONGEST_HIGHLIGHTED = 20_000
DIFF_CLASSES = (("@@", "place"), ("+", "added"), ("-", "removed"))


def _highlighted(code: str, language: str, _: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) < LONGEST_HIGHLIGHTED else "")
    except ClassNotFound:
        return ""
    return str(highlight(code, lexer, HtmlFormatter(nowrap=True)))


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _highlighted})
_parser.enable(["table", "strikethrough"]).disable("image")


def markdown(text: str) -> Markup:
    tokens = _parser.parse(text)
    for token in tokens:
        # A table's alignment comes as an inline style, which the content security policy forbids.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
    return Markup(_parser.renderer.render(tokens, _parser.options, {}))


def diff(text: str) -> Markup:
    """No line is hidden, since a line of a file can look like any heading of a diff."""
    lines = text.removesuffix("\n").split("\n")
    kinds = [next((kind for start, kind in DIFF_CLASSES if line.startswith(start)), "same") for line in lines]
    for number, (line, following) in enumerate(pairwise(lines)):
        if line.startswith("--- ") and following == f"+++{line[3:]}":
            kinds[number : number + 2] = ["file", "file"]
    spans = (Markup('<span class="{}">{}\n</span>').format(*pair) for pair in zip(kinds, lines, strict=True))
    return Markup("").join(spans)


def transcript(session: Session, turns: list[Turn]) -> str:
    parts = [f"# {session.title or 'Conversation'}"]
    for turn in turns:
        parts += ["## You", turn.queued.text, "## daat-locus"]
        for attempt in turn.all_attempts:
            parts += [fenced(f"{step}\n{result.output}") for step, result in attempt.results]
            parts += [f"You denied this. {attempt.refusal.feedback}".strip()] if attempt.refusal else []
        parts += [turn.ended.answer, f"Verdict: {turn.ended.verdict}"] if turn.ended else [f"({turn.status})"]
        parts += [report(turn.undone)] if turn.undone else []
    return "\n\n".join(parts) + "\n"
