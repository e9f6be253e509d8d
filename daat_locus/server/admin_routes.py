"""Routes about the daemon itself: health, login, status, metrics, tokens, persona, models and settings."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import psutil
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from daat_locus.auth.certificate import Certificate
from daat_locus.auth.tokens import COOKIE_SECONDS, Scope, TokenInfo, Tokens
from daat_locus.config import editing, loading
from daat_locus.config.home import Home, write_atomically
from daat_locus.core.errors import Forbidden, Invalid
from daat_locus.runtime.pulls import Pulls, PullView
from daat_locus.runtime.status import Status, StatusView
from daat_locus.runtime.turns import Turns
from daat_locus.server.guard import COOKIE, client_address

CERTIFICATE = "application/x-x509-ca-cert"


class Login(BaseModel):
    token: str


class NewToken(BaseModel, extra="forbid"):
    name: str
    scope: Scope = "full"
    expires_in_days: float | None = Field(None, gt=0, le=36500)


class Persona(BaseModel, extra="forbid"):
    text: Annotated[str, Field(max_length=20_000)]


class Pull(BaseModel, extra="forbid"):
    spec: Annotated[str, Field(max_length=150)]
    revision: Annotated[str, Field(pattern=r"^[A-Za-z0-9_./-]{1,40}$")] = "main"


class SettingChange(BaseModel, extra="forbid"):
    key: str
    value: str = Field(description="TOML, or plain text. Empty restores the default.")


class SettingList(BaseModel):
    settings: list[editing.SettingView]
    notices: list[str]


def router(
    home: Home,
    tokens: Tokens,
    status: Status,
    turns: Turns,
    pulls: Pulls,
    certificate: Certificate,
    reload: Callable[[], Awaitable[None]],
) -> APIRouter:
    routes = APIRouter()

    @routes.get("/healthz")
    async def health() -> dict[str, bool]:
        return {"alive": True}

    @routes.get("/certificate.pem", response_class=Response, responses={200: {"content": {CERTIFICATE: {}}}})
    async def download_certificate() -> Response:
        """To trust on a device, once its fingerprint has been compared."""
        headers = {"Content-Disposition": 'attachment; filename="daat-locus.crt"'}
        return Response(certificate.pem, headers=headers, media_type=CERTIFICATE)

    @routes.post("/api/login", status_code=204)
    async def log_in(body: Login, request: Request, response: Response) -> None:
        caller = await tokens.verify(body.token.strip(), client_address(request))
        if caller.scope != "full":
            raise Forbidden("This token reaches only the /v1 routes.", "Use a token with the full scope.")
        secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        cookie = tokens.issue_cookie(caller)
        response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, httponly=True, samesite="strict", secure=secure)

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

    @routes.get("/api/persona")
    async def read_persona() -> Persona:
        return Persona.model_construct(text=home.read_persona())

    @routes.put("/api/persona", status_code=204)
    async def write_persona(body: Persona) -> None:
        await asyncio.to_thread(write_atomically, home.persona.resolve(), body.text.encode())

    @routes.get("/api/models")
    async def list_model_files() -> dict[str, list[Any]]:
        return {"installed": pulls.installed(), "pulls": pulls.all()}

    @routes.post("/api/models")
    async def pull_model(body: Pull) -> PullView:
        return pulls.start(body.spec.strip(), body.revision)

    @routes.get("/api/settings")
    async def read_settings() -> SettingList:
        return SettingList(settings=editing.describe(loading.load(home)), notices=status.config_notices)

    @routes.patch("/api/settings")
    async def change_setting(body: SettingChange) -> SettingList:
        if editing.MASK in body.value:
            raise Invalid("That is the mask, not the secret.", "Type the new value, or a reference such as $NAME.")
        editing.update(home, {editing.split_key(body.key): editing.from_text(body.value.strip())})
        await reload()
        return await read_settings()

    return routes
