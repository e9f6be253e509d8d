"""Routes about the daemon itself: health, login, status, metrics, tokens and pairing."""

import asyncio

import psutil
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from daat_locus.auth.certificate import Certificate, lan_addresses
from daat_locus.auth.pairing import Pairings
from daat_locus.auth.tokens import COOKIE_SECONDS, Scope, TokenInfo, Tokens
from daat_locus.config.settings import DaemonSettings
from daat_locus.core.errors import Conflict, Forbidden
from daat_locus.runtime.status import Status, StatusView
from daat_locus.runtime.turns import Turns
from daat_locus.server.guard import COOKIE, client_address

CERTIFICATE = "application/x-x509-ca-cert"
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Login(BaseModel):
    token: str


class NewToken(BaseModel, extra="forbid"):
    name: str
    scope: Scope = "full"
    expires_in_days: float | None = Field(None, gt=0, le=36500)


class PairingCode(BaseModel):
    code: str


class PairingView(BaseModel):
    address: str
    svg: str
    """The address as a QR code."""


def router(
    tokens: Tokens, status: Status, turns: Turns, certificate: Certificate, listening: DaemonSettings
) -> APIRouter:
    routes, pairings = APIRouter(), Pairings(tokens)

    async def admit(token: str, request: Request, response: Response) -> None:
        caller = await tokens.verify(token, client_address(request))
        if caller.scope != "full":
            raise Forbidden("This token reaches only the /v1 routes.", "Use a token with the full scope.")
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        cookie = tokens.issue_cookie(caller)
        response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, httponly=True, samesite="strict", secure=secure)

    @routes.get("/healthz")
    async def health() -> dict[str, bool]:
        return {"alive": True}

    @routes.get("/certificate.pem", response_class=Response, responses={200: {"content": {CERTIFICATE: {}}}})
    async def download_certificate() -> Response:
        """To trust on a device, once its fingerprint has been compared."""
        headers = {"Content-Disposition": 'attachment; filename="daat-locus.crt"'}
        return Response(certificate.pem, headers=headers, media_type=CERTIFICATE)

    @routes.post("/api/login", status_code=204)
    async def log_in(body: Login | PairingCode, request: Request, response: Response) -> None:
        await admit(body.token.strip() if isinstance(body, Login) else pairings.redeem(body.code), request, response)

    @routes.post("/api/logout", status_code=204)
    async def log_out(request: Request, response: Response) -> None:
        tokens.end_cookie(request.state.caller)
        response.delete_cookie(COOKIE)

    @routes.get("/api/status")
    async def read_status() -> StatusView:
        return status.view()

    @routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def read_metrics() -> Response:
        view = status.view()
        gauges = {"ready": int(view.ready), "open_turns": view.open_turns, "uptime_seconds": view.uptime_seconds}
        gauges["resident_bytes"] = psutil.Process().memory_info().rss
        rows = [(name, "gauge", value) for name, value in gauges.items()]
        rows += [(f"{name}_total", "counter", value) for name, value in turns.spent]
        lines = (f"# TYPE daat_locus_{name} {kind}\ndaat_locus_{name} {value}\n" for name, kind, value in rows)
        return PlainTextResponse("".join(lines))

    @routes.get("/api/tokens")
    async def list_tokens() -> dict[str, list[TokenInfo]]:
        return {"tokens": tokens.all()}

    @routes.post("/api/tokens")
    async def create_token(body: NewToken) -> Login:
        lifetime = body.expires_in_days and body.expires_in_days * 86400
        return Login(token=tokens.create(body.name, body.scope, lifetime, await asyncio.to_thread(tokens.mint)))

    @routes.delete("/api/tokens/{name}", status_code=204)
    async def revoke_token(name: str) -> None:
        tokens.revoke(name)

    @routes.post("/api/tokens/{name}/rotate")
    async def rotate_token(name: str, request: Request, response: Response) -> Login:
        """A browser that was logged in with it stays logged in."""
        token, caller = tokens.rotate(name), request.state.caller
        if caller.cookie_hash and not tokens.still_valid(caller):
            await admit(token, request, response)
        return Login(token=token)

    @routes.post("/api/pairings")
    async def offer_pairing(request: Request) -> PairingView:
        """An address that logs one device in, once, within five minutes."""
        import segno

        address = f"{_address_for_others(request, listening)}/login#pair={pairings.offer(request.state.caller)}"
        picture = segno.make(address, error="m").svg_inline(scale=5, dark="#000", light="#fff", title="QR")
        return PairingView(address=address, svg=picture)

    return routes


def _address_for_others(request: Request, listening: DaemonSettings) -> str:
    if request.url.hostname not in LOOPBACK:
        return request.headers.get("origin") or f"{request.url.scheme}://{request.url.netloc}"
    hosts = lan_addresses() if listening.host in ("0.0.0.0", "::") else [listening.host]
    if not hosts or hosts[0] in LOOPBACK:
        raise Conflict(
            "No other device can reach the daemon.", "Join a network, set daemon.host to 0.0.0.0 and restart."
        )
    return f"https://{f'[{hosts[0]}]' if ':' in hosts[0] else hosts[0]}:{listening.port}"
