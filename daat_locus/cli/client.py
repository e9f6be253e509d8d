"""Reaches the daemon: the one on this home, or the one that DAAT_LOCUS_URL and DAAT_LOCUS_TOKEN name."""

import http.client
import json
import os
import ssl
from typing import TYPE_CHECKING, Any

from daat_locus.config.home import Home
from daat_locus.core.errors import Problem, Unavailable

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

START_IT = "Start it with `daat-locus daemon start`."


class Client:
    def __init__(self, home: Home) -> None:
        self._tls: ssl.SSLContext | None = None
        if url := os.environ.get("DAAT_LOCUS_URL"):
            self.url, self._token = url.rstrip("/"), os.environ.get("DAAT_LOCUS_TOKEN", "")
            return
        if not home.address.exists() or not home.is_in_use():
            raise Unavailable("The daemon is not running.", START_IT)
        address = json.loads(home.address.read_bytes())
        self.url, self._token = address["url"], address["secret"]
        if address["certificate"]:
            # The daemon's own certificate is the trust anchor, whatever name it was issued for.
            self._tls = ssl.create_default_context(cafile=address["certificate"])
            self._tls.check_hostname = False
            self._tls.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN

    def request(self, method: str, path: str, body: object = None) -> Any:
        scheme, _, host = self.url.partition("://")
        connection = (
            http.client.HTTPSConnection(host, context=self._tls)
            if scheme == "https"
            else http.client.HTTPConnection(host)
        )
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            reply = json.loads(response.read() or "null")
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unavailable(f"The daemon at {self.url} does not answer ({error}).", START_IT) from error
        finally:
            connection.close()
        if response.status >= 400:
            raise Problem(reply["error"]["cause"], reply["error"]["remedy"])
        return reply

    def follow(self, session: str, after: int) -> "ClientConnection":
        from websockets.sync.client import connect

        url = f"ws{self.url.removeprefix('http')}/api/sessions/{session}/stream?after={after}"
        headers = {"Authorization": f"Bearer {self._token}"}
        return connect(url, additional_headers=headers, ssl=self._tls, proxy=None, max_size=None)
