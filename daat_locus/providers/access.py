"""What a request to a remote provider needs, and the HTTP calls that logins share."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx2

from daat_locus.core.errors import Unavailable


@dataclass(frozen=True)
class Access:
    base_url: str
    key: str = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict)


class Credentials(Protocol):
    def current(self, refused: Access | None = None) -> Access:
        """May block to renew. `refused` is what the provider just answered 401 to."""


def call(method: str, url: str, headers: dict[str, str] | None = None, **body: Any) -> tuple[int, dict[str, Any]]:
    try:
        response = httpx2.request(
            method, url, headers={"Accept": "application/json", **(headers or {})}, timeout=30, **body
        )
    except httpx2.HTTPError as error:
        raise Unavailable(f"Could not reach {url}: {error}.", "Check the network.") from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    return response.status_code, reply if isinstance(reply, dict) else {}
