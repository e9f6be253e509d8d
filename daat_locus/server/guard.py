"""One check in front of every route, HTTP and WebSocket alike: closed unless it is listed as open."""

import ipaddress
import json
import re
from collections.abc import Callable
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daat_locus.auth.tokens import Caller, Tokens
from daat_locus.config.settings import DaemonSettings
from daat_locus.core.errors import Busy, Forbidden, Invalid, Problem, TooLarge, Unauthorized
from daat_locus.server import errors

COOKIE = "daat_locus"
OPEN_PATHS = re.compile(r"/healthz|/certificate\.pem|/login|/api/login|/static/[\w./-]+")
UPLOAD_PATH = re.compile(r"/api/sessions/\w+/files|/api/transcriptions")
MAX_BODY = 4 << 20
MAX_OPEN_BODY = 4 << 10
MAX_UPLOAD = 1 << 30
MAX_NESTING = 64
MAX_SOCKETS = 1000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def check_json(data: bytes | str) -> None:
    """Refuse what parses but would fail later: deep nesting, and text that is not Unicode."""
    too_deep = TooLarge(f"The JSON is nested more than {MAX_NESTING} deep.", "Flatten it.")
    try:
        level = [json.loads(data)]
        json.dumps(level, ensure_ascii=False).encode()
    except RecursionError:
        raise too_deep from None
    except UnicodeError:
        raise Invalid("The body is not valid Unicode.", "Send JSON in UTF-8.") from None
    except ValueError:
        return  # the route says what is wrong with it
    for _ in range(MAX_NESTING):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    if level:
        raise too_deep


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens, settings: Callable[[], DaemonSettings]) -> None:
        self._app, self._tokens, self._settings = app, tokens, settings
        self._sockets = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in (HEADERS | cross_site).items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        connection, is_socket = HTTPConnection(scope), scope["type"] == "websocket"
        is_open = not is_socket and OPEN_PATHS.fullmatch(scope["path"]) is not None
        is_page, cross_site = errors.wants_page(connection), self._cross_site_headers(connection)
        try:
            if self._is_in_the_clear(connection):
                address = str(connection.url.replace(scheme="wss" if is_socket else "https"))
                if is_page:
                    return await RedirectResponse(address, 307)(scope, receive, send_with_headers)
                raise Forbidden(
                    "Plain HTTP is served only on loopback, since it shows a token to the whole network.",
                    f"Use {address}, and rotate any token sent this way. For a proxy, set daemon.plain_http_from.",
                )
            if scope.get("method") == "OPTIONS" and scope["path"].startswith("/v1/") and "origin" in connection.headers:
                self._check_origin(connection)
                return await Response(status_code=204)(scope, receive, send_with_headers)
            if not is_open:
                scope["state"]["caller"] = await self._caller(connection)
                scope["state"]["admit"]()
            elif scope["method"] == "POST" and "origin" in connection.headers:
                self._check_origin(connection)
            if is_socket and self._sockets >= MAX_SOCKETS:
                raise Busy(f"{MAX_SOCKETS} sockets are open.", "Close some.")
            if not is_socket and not UPLOAD_PATH.fullmatch(scope["path"]):
                receive = await _with_checked_body(connection, receive, MAX_OPEN_BODY if is_open else MAX_BODY)
        except Problem as problem:
            asked = f"{quote(scope['path'])}?{connection.url.query}".removesuffix("?")
            login = RedirectResponse("/login" + f"?{urlencode({'next': asked})}" * (asked != "/"), 303)
            refusal = login if is_page and problem.status == 401 else errors.response(problem, connection=connection)
            return await refusal(scope, receive, send_with_headers)
        self._sockets += is_socket
        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            self._sockets -= is_socket

    def _is_allowed(self, origin: str) -> bool:
        return origin in [entry.rstrip("/") for entry in self._settings().allowed_origins]

    def _cross_site_headers(self, connection: HTTPConnection) -> dict[str, str]:
        """A page on an allowed origin may call /v1 with a token of its own, and never with the cookie."""
        origin = connection.headers.get("origin", "")
        if not (connection.scope["path"].startswith("/v1/") and origin and self._is_allowed(origin)):
            return {}
        return {
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Allow-Methods": "GET, POST",
            "Access-Control-Allow-Headers": connection.headers.get("access-control-request-headers", "authorization"),
            "Access-Control-Max-Age": "600",
            "Vary": "Origin",
        }

    def _is_in_the_clear(self, connection: HTTPConnection) -> bool:
        if connection.scope["scheme"] in ("https", "wss"):
            return False
        client = ipaddress.ip_address(client_address(connection) or "0.0.0.0")
        return not client.is_loopback and not any(client in network for network in self._settings().plain_http_from)

    async def _caller(self, connection: HTTPConnection) -> Caller:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            caller = await self._tokens.verify(token.strip(), client_address(connection))
        elif COOKIE in connection.cookies:
            caller = self._tokens.verify_cookie(connection.cookies[COOKIE])
            if "origin" in connection.headers or connection.scope.get("method") not in ("GET", "HEAD"):
                self._check_origin(connection)
        else:
            raise Unauthorized("This route needs a token.", "Send `Authorization: Bearer TOKEN`.")
        if caller.scope == "inference" and not connection.scope["path"].startswith("/v1/"):
            raise Forbidden("This token reaches only the /v1 routes.", "Use a token with the full scope.")
        return caller

    def _check_origin(self, connection: HTTPConnection) -> None:
        origin = connection.headers.get("origin", "")
        is_own = origin and origin.partition("://")[2] == connection.headers.get("host")
        if not (is_own or self._is_allowed(origin)):
            raise Forbidden(
                "The request came from another site.", "If that is your proxy, add it to daemon.allowed_origins."
            )


def client_address(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else ""


def check_length(connection: HTTPConnection, received: int, limit: int) -> None:
    declared = connection.headers.get("content-length", "")
    if max(received, int(declared) if declared.isdigit() else 0) > limit:
        raise TooLarge(f"The body is over the limit of {limit:,} bytes.", "Send less at once.")


async def _with_checked_body(connection: HTTPConnection, receive: Receive, limit: int) -> Receive:
    data, more = bytearray(), True
    check_length(connection, 0, limit)
    while more:
        message = await receive()
        data += message.get("body", b"")
        more = message.get("more_body", False)
        check_length(connection, len(data), limit)
    if data:
        check_json(bytes(data))
    replay: list[Message] = [{"type": "http.request", "body": bytes(data)}]

    async def replayed() -> Message:
        return replay.pop() if replay else await receive()

    return replayed
