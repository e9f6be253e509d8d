"""Assembles the routers behind the guard."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles

from daat_locus.auth.tokens import Tokens
from daat_locus.config.settings import DaemonSettings
from daat_locus.server import errors
from daat_locus.server.guard import OPEN_PATHS, Guard
from daat_locus.server.pages import WEBUI, Pages


def create_app(
    routers: Sequence[APIRouter], tokens: Tokens, pages: Pages, settings: Callable[[], DaemonSettings]
) -> FastAPI:
    failures: dict[int | str, dict[str, Any]] = {
        status: {"model": errors.ErrorBody, "description": "The cause and the remedy"} for status in ("4XX", "5XX")
    }
    app = FastAPI(title="daat-locus", version=version("daat-locus"), docs_url=None, redoc_url=None, responses=failures)
    for router in routers:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=WEBUI / "static"))
    errors.install(app)
    app.state.pages = pages
    app.add_middleware(Guard, tokens=tokens, settings=settings)
    generate = app.openapi

    def with_security() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if OPEN_PATHS.fullmatch(path) else [{"token": []}]
        return schema

    app.openapi = with_security  # type: ignore[method-assign]
    return app
