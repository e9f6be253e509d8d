"""Tools that read the web."""

import asyncio

from daat_locus.config.home import Home
from daat_locus.config.settings import Settings
from daat_locus.core.text import clip
from daat_locus.core.tool import Arguments, Effect, Example, Occasion, ToolResult, Url, WebQuery, tool
from daat_locus.tools.reading import Page, paged
from daat_locus.web import fetching, searching

CHARACTERS_PER_HIT = 800


class Search(Arguments):
    query: WebQuery

    def sent(self) -> list[str]:
        return [self.query]


@tool(
    Effect.READS_WEB,
    examples=[
        Example(
            "web",
            "",
            "is the lock at Tarn Weir open again?",
            [
                'web_search("Tarn Weir lock open")',
                "Canal notices\nhttps://canals.example/tarn\nTarn Weir lock stays shut until 9 April.",
                "Answer: Not yet. It stays shut until 9 April.",
            ],
        )
    ],
)
async def web_search(args: Search, occasion: Occasion, settings: Settings, home: Home) -> ToolResult:
    """Search the web, for public and current facts."""
    hits = await searching.search(args.query, min(occasion.room // CHARACTERS_PER_HIT + 1, 8), settings.search, home)
    texts = (
        f"{clip(hit.title, 100) or hit.url}\n{hit.url}\n{clip(hit.snippet, 300) or hit.title or hit.url}"
        for hit in hits
    )
    return ToolResult("\n\n".join(texts) or "The search found nothing.", sources=[hit.url for hit in hits])


class Fetch(Arguments):
    url: Url
    page: Page = 1


@tool(
    Effect.READS_WEB,
    examples=[
        Example(
            "web",
            "",
            "what does https://clay.example/stoneware charge for a bag",
            [
                'web_fetch("https://clay.example/stoneware")',
                "# Stoneware\nA bag of 12.5 kg costs 14.90.",
                "Answer: 14.90 for a bag of 12.5 kg.",
            ],
        )
    ],
)
async def web_fetch(args: Fetch, occasion: Occasion, settings: Settings) -> ToolResult:
    """Read a web page."""
    text = (await fetching.fetch(args.url, settings.web)).strip() or "It has no text. It may need a browser."
    return ToolResult(await asyncio.to_thread(paged, text, args.page, occasion), sources=[args.url])
