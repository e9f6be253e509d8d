"""Web search, through the backend that the settings name."""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import SearchSettings
from daat_locus.core.errors import Unavailable

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


async def search(query: str, count: int, settings: SearchSettings, home: Home) -> list[Hit]:
    if settings.searxng_url:
        reply = await _get(f"{settings.searxng_url.rstrip('/')}/search", {"q": query, "format": "json"})
        if not reply.get("results") and reply.get("unresponsive_engines"):
            raise _failed("none of SearXNG's engines answered")
        rows, fields = reply.get("results", []), ("title", "url", "content")
    elif settings.google_api_key and settings.google_cx:
        keys = {"key": reveal(settings.google_api_key, home), "cx": settings.google_cx}
        try:
            reply = await _get(settings.google_url, keys | {"q": query, "num": str(count)})
        except Unavailable as problem:  # Google announced the end of this API
            log.warning("%s Searching without Google.", problem.cause)
            return await search(query, count, settings.model_copy(update={"google_cx": None}), home)
        rows, fields = reply.get("items", []), ("title", "link", "snippet")
    else:
        rows, fields = await asyncio.to_thread(_keyless, query, count, settings.region), ("title", "href", "body")
    return [Hit(*(" ".join(str(row.get(field) or "").split()) for field in fields)) for row in rows[:count]]


def _failed(reason: str) -> Unavailable:
    return Unavailable(f"The search failed: {reason}.", "Check the connection and the [search] settings.")


async def _get(url: str, parameters: dict[str, str]) -> Any:
    import httpx2

    # An error's own text may hold the address, and so the key.
    try:
        async with httpx2.AsyncClient(timeout=TIMEOUT_SECONDS) as client:
            return (await client.get(url, params=parameters)).raise_for_status().json()
    except httpx2.HTTPStatusError as error:
        hint = ". SearXNG needs json under search.formats" * (
            error.response.status_code == 403 and "format" in parameters
        )
        raise _failed(f"the server answered {error.response.status_code}{hint}") from None
    except httpx2.HTTPError, httpx2.InvalidURL, ValueError:
        raise _failed("the search server could not be reached, or sent no JSON") from None


def _keyless(query: str, count: int, region: str) -> list[dict[str, Any]]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return list(DDGS(timeout=5).text(query, region=region, max_results=count))
    except DDGSException:
        raise _failed("no search engine gave a result") from None
