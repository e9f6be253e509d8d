"""The one shape of an error, which OpenAI clients also understand."""

import errno
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from daat_locus.core.errors import DiskFull, Invalid, Problem

DASHBOARD = "x-dashboard"
OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ErrorDetail(BaseModel):
    code: str
    type: str
    message: str
    cause: str
    remedy: str
    param: str | None = None


class ErrorBody(BaseModel):
    error: ErrorDetail


def body(problem: Problem) -> dict[str, Any]:
    kind = OPENAI_TYPES.get(problem.status, "server_error" if problem.status >= 500 else "invalid_request_error")
    detail = ErrorDetail(code=problem.code, type=kind, message=str(problem), cause=problem.cause, remedy=problem.remedy)
    return ErrorBody(error=detail).model_dump()


def wants_page(connection: HTTPConnection) -> bool:
    return connection.scope.get("method") == "GET" and "text/html" in connection.headers.get("accept", "")


def response(problem: Problem, headers: Any = None, connection: HTTPConnection | None = None) -> Response:
    """A browser gets a page, and the dashboard's scripts get its language."""
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}.get(problem.status, {})
    content = body(problem)
    if connection and wants_page(connection):
        page: Response = connection.app.state.pages.page("problem", problem.status, problem=problem)
        return page
    if connection and DASHBOARD in connection.headers:
        content["error"]["message"] = connection.app.state.pages.said(problem)
    return JSONResponse(content, problem.status, {**extra, **(headers or {})})


def from_validation(faults: Sequence[Any]) -> Invalid:
    """Names each field but never repeats its value, which may be a secret."""
    text = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in faults[:5])
    return Invalid(f"The request is not valid ({text.encode(errors='replace').decode()}).", "See /openapi.json.")


def install(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def on_problem(request: Request, problem: Problem) -> Response:
        if isinstance(problem, Invalid) and request.url.path.startswith("/v1/"):
            problem.status = 400  # as OpenAI's clients expect
        return response(problem, connection=request)

    @app.exception_handler(RequestValidationError)
    async def on_invalid(request: Request, error: RequestValidationError) -> Response:
        return await on_problem(request, from_validation(error.errors()))

    @app.exception_handler(HTTPException)
    async def on_http(request: Request, error: HTTPException) -> Response:
        problem = Problem(f"{error.detail}.", "See /openapi.json.")
        if wants_page(request) and error.status_code == 404:
            problem = Problem("There is no page at this address.")
        problem.status, problem.code = error.status_code, "not_found" if error.status_code == 404 else "bad_request"
        return response(problem, error.headers, request)

    @app.exception_handler(Exception)
    async def on_other(request: Request, error: Exception) -> Response:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return response(DiskFull("The disk is full.", "Free some space."), connection=request)
        problem = Problem("The daemon hit an internal error.", "See `daat-locus daemon logs`.")
        problem.status, problem.code = 500, "internal"
        return response(problem, connection=request)
