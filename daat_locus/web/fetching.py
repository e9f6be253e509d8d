"""Fetches a page as readable text, from public addresses only."""

import asyncio
import ipaddress
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from daat_locus.config.settings import WebSettings
from daat_locus.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, Unavailable

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 8
NAT64 = ipaddress.ip_network("64:ff9b::/96")
IPV4_COMPATIBLE = ipaddress.ip_network("::/96")
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; daat-locus)", "Accept": "text/html, text/*;q=0.9, */*;q=0.5"}


def is_allowed(host: str, address: str, allowed: Sequence[str]) -> bool:
    """`allowed` holds host names, addresses and networks."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        carries_ipv4 = ip.ipv4_mapped or ip in NAT64 or (ip in IPV4_COMPATIBLE and not ip.is_loopback)
        ip = ipaddress.IPv4Address(ip.packed[-4:]) if carries_ipv4 else ip.sixtofour or ip
    for entry in allowed:
        with suppress(ValueError):
            if ip in ipaddress.ip_network(entry, strict=False):
                return True
    is_public = ip.is_global and not ip.is_multicast and not getattr(ip, "is_site_local", False)
    return is_public or host.lower() in map(str.lower, allowed)


async def fetch(url: str, settings: WebSettings) -> str:
    import httpx2

    try:
        async with asyncio.timeout(settings.timeout_secs):
            target = httpx2.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                response, data = await _get(target, settings)
                if not response.has_redirect_location:
                    break
                target = target.join(response.headers["location"])
            else:
                raise Conflict(f"{url} redirects more than {MAX_REDIRECTS} times.")
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Invalid(f"{url} is not a web address ({error}).") from None
    except (httpx2.HTTPError, OSError) as error:
        raise Unavailable(f"{url} could not be fetched ({str(error) or 'it took too long'}).") from None
    if not response.is_success:
        raise NotFound(f"{url} answered {response.status_code} {response.reason_phrase}.")
    kind = response.headers.get("content-type", "text/html").partition(";")[0].lower()
    if "html" in kind:
        return await asyncio.to_thread(_readable, data)
    if not any(word in kind for word in ("text", "json", "xml")):
        raise Conflict(f"{url} is {kind}, not a page of text.")
    return data.decode(response.encoding or "utf-8", "replace")


async def _get(url: httpx2.URL, settings: WebSettings) -> tuple[httpx2.Response, bytes]:
    """Connect to the very address that was checked, so that a second lookup cannot change it."""
    import httpx2

    if url.scheme not in ("http", "https") or not url.host:
        raise Invalid(f"{url} is not an http or https address.")
    host = url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(is_allowed(host, address, settings.allowed_hosts) for address in addresses):
        raise Forbidden(f"{host} is a private address.", "To allow it, add it to web.allowed_hosts.")
    headers, limit = HEADERS | {"Host": url.netloc.decode()}, settings.max_page_mb << 20
    timeout = httpx2.Timeout(None, connect=max(settings.timeout_secs / len(addresses), 3))
    async with httpx2.AsyncClient(trust_env=False, timeout=timeout, headers=headers) as client:
        while True:
            pinned, data = url.copy_with(host=addresses.pop(0)), bytearray()
            try:
                async with client.stream("GET", pinned, extensions={"sni_hostname": host}) as response:
                    async for part in response.aiter_bytes():
                        data += part
                        if len(data) > limit:
                            raise TooLarge(f"{url} is over {settings.max_page_mb} MB.", "Raise web.max_page_mb.")
                return response, bytes(data)
            except httpx2.ConnectError, httpx2.ConnectTimeout:
                if not addresses:
                    raise


def _readable(page: bytes) -> str:
    import trafilatura

    return trafilatura.extract(page, output_format="markdown", favor_recall=True, include_comments=False) or ""
