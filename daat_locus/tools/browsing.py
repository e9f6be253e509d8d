"""Tools that read the web."""

from typing import Annotated

from pydantic import Field

from daat_locus.config.home import Home
from daat_locus.config.settings import Settings
from daat_locus.core.tool import NOTHING_FOUND, Arguments, Effect, TheRequest, Tool, ToolResult, Url, tool
from daat_locus.core.words import clip
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.reading import fitted
from daat_locus.web.fetching import fetch
from daat_locus.web.searching import search

CHARACTERS_PER_HIT = 800


class Search(Arguments):
    query: Annotated[str, Field(min_length=1, max_length=200)]


class Fetch(Arguments):
    url: Url
    request: TheRequest = ""


def web_tools(settings: Settings, home: Home) -> list[Tool]:
    @tool(Effect.READS_WEB)
    async def web_search(args: Search, workspace: Workspace) -> ToolResult:
        """Search the web. Gives each page's title, address and a snippet."""
        hits = await search(
            args.query, min(workspace.output_characters // CHARACTERS_PER_HIT + 1, 8), settings.search, home
        )
        if not hits:
            return ToolResult(NOTHING_FOUND, "The search found nothing, so I cannot say.")
        return ToolResult(
            "\n\n".join(
                f"{clip(hit.title, 100) or hit.url}\n{hit.url}\n{clip(hit.snippet, 300) or hit.title or hit.url}"
                for hit in hits
            )
        )

    @tool(Effect.READS_WEB)
    async def web_fetch(args: Fetch, workspace: Workspace) -> ToolResult:
        """Read a web page. Of a long one, read the passages that match the request."""
        text = await fetch(args.url, settings.web)
        if not text.strip():
            return ToolResult(NOTHING_FOUND, f"{args.url} has no text that I can read. It may need a browser.")
        return await fitted(text, args.url, args.request, workspace.output_characters)

    return [web_search, web_fetch]
