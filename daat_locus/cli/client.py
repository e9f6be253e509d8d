"""Reaches the daemon: the one on this home, or the one that DAAT_LOCUS_URL and DAAT_LOCUS_TOKEN name."""

import http.client
import json
import os
import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from daat_locus.config.home import Home
from daat_locus.core.errors import Forbidden, Problem, Unavailable

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

START_IT = "Start it with `daat-locus daemon start`."
PIN_IT = "Set DAAT_LOCUS_FINGERPRINT to the key fingerprint that `daat-locus daemon certificate` prints there."


class Client:
    def __init__(self, home: Home) -> None:
        self._tls: ssl.SSLContext | None = None
        if url := os.environ.get("DAAT_LOCUS_URL"):
            self.url, self._token = url.rstrip("/"), os.environ.get("DAAT_LOCUS_TOKEN", "")
            pin = os.environ.get("DAAT_LOCUS_FINGERPRINT")
            if self.url.startswith("http:") and urlsplit(self.url).hostname not in ("127.0.0.1", "localhost", "::1"):
                self._exchange("GET", "/healthz", None, {})  # a refusal must come before the token is sent
        elif home.address.exists() and home.is_in_use():
            address = json.loads(home.address.read_bytes())
            self.url, self._token, pin = address["url"], address["secret"], address.get("pin")
        else:
            raise Unavailable("The daemon is not running.", START_IT)
        if pin and self.url.startswith("https:"):
            self._tls = self._pinned(pin.replace(":", "").strip().lower())

    def request(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        return self._exchange(method, path, None if body is None else json.dumps(body), headers)

    def follow(self, session: str, after: int) -> ClientConnection:
        from websockets.sync.client import connect

        url = f"ws{self.url.removeprefix('http')}/api/sessions/{session}/stream?after={after}"
        headers = {"Authorization": f"Bearer {self._token}"}
        # With no bound on its queue, it goes on answering pings while a person thinks about an approval.
        return connect(url, additional_headers=headers, ssl=self._tls, proxy=None, max_size=None, max_queue=None)

    def _exchange(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> Any:
        scheme, _, host = self.url.partition("://")
        connection = (
            http.client.HTTPSConnection(host, context=self._tls)
            if scheme == "https"
            else http.client.HTTPConnection(host)
        )
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = json.loads(response.read() or "null")
        except ssl.SSLCertVerificationError as error:
            raise Forbidden(f"The certificate of {self.url} is not trusted ({error.verify_message}).", PIN_IT) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise self._silent(error) from error
        finally:
            connection.close()
        if response.status >= 400:
            raise Problem(reply["error"]["cause"], reply["error"]["remedy"])
        return reply

    def _pinned(self, pin: str) -> ssl.SSLContext:
        """A certificate with that fingerprint is the one trust anchor, whatever name it was issued for."""
        from daat_locus.auth.certificate import fingerprints

        address = urlsplit(self.url)
        try:
            pem = ssl.get_server_certificate((address.hostname or "", address.port or 443), timeout=20)
        except OSError as error:
            raise self._silent(error) from error
        if pin not in fingerprints(pem.encode()):
            raise Forbidden(f"The certificate of {self.url} is not the pinned one, so nothing was sent.", PIN_IT)
        context = ssl.create_default_context(cadata=pem)
        context.check_hostname, context.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def _silent(self, error: Exception) -> Unavailable:
        return Unavailable(f"The daemon at {self.url} does not answer ({error}).", START_IT)
