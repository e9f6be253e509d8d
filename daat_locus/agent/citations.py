"""Names a reply's sources, and holds its links to the pages that were really returned or fetched."""

import re

from daat_locus.core.turn import Turn
from daat_locus.core.words import URL, relevance, urls

NAMED_SOURCES = 3


def with_sources(text: str, turn: Turn) -> str:
    results = [
        pair for attempt in turn.attempts for pair in attempt.results if pair[0].tool in ("web_search", "web_fetch")
    ]
    if not results:
        return _with_files(text, turn)
    pages: dict[str, str] = {}
    for step, result in results:
        if result.outcome == "ok" and step.tool == "web_fetch":
            pages[step.args["url"]] = result.output
        elif result.outcome == "ok":
            pages |= search_hits(result.output)
    known = {url.rstrip("/") for url in [*pages, *urls(turn.text)]}
    text = re.sub(rf"\[([^\]\n]*)\]\(({URL.pattern})\)", lambda m: m[0] if m[2].rstrip("/") in known else m[1], text)
    text = URL.sub(lambda match: match[0] if match[0].rstrip("/") in known else "(unverified link removed)", text)
    if not pages:
        return "\n\n".join(dict.fromkeys([text, *(result.output for _, result in results if result.outcome != "ok")]))
    if any(url in text for url in pages):
        return text
    scores = dict(zip(pages, relevance(text, list(pages.values())), strict=True))
    used = [url for url in sorted(pages, key=lambda url: -scores[url]) if scores[url] >= max(scores.values()) / 2]
    return f"{text}\n\nSources: {', '.join(f'<{url}>' for url in used[:NAMED_SOURCES])}"


def _with_files(text: str, turn: Turn) -> str:
    """Where code chose the file, the person must be able to see which one it was."""
    attempt = turn.attempts[-1]
    read = [
        step.args["path"] for step, result in attempt.results if step.tool == "read_file" and result.outcome == "ok"
    ]
    chosen = [path for path in dict.fromkeys(read) if path not in attempt.intent.survey.named and path not in text]
    if not (chosen and attempt.intent.intent == "find"):
        return text
    return f"{text}\n\nFrom {', '.join(f'`{path}`' for path in chosen)}."


def search_hits(output: str) -> dict[str, str]:
    """Each hit by its address, which is its second line."""
    hits = [hit.split("\n") for hit in output.split("\n\n")]
    return {lines[1]: " ".join(lines) for lines in hits if len(lines) > 1 and URL.match(lines[1])}
