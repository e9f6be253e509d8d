"""The dashboard's pages. They only read; every change goes through the API."""

import asyncio
from collections import deque
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from daat_locus.auth.tokens import Tokens
from daat_locus.config import editing, loading
from daat_locus.core.errors import Problem
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.pulls import Pulls
from daat_locus.runtime.status import Status
from daat_locus.schedules.book import Schedules
from daat_locus.server.assistant_routes import note_titles
from daat_locus.server.conversation_routes import Position
from daat_locus.server.pages import Pages
from daat_locus.slash.commands import Commands
from daat_locus.store.log import Log
from daat_locus.store.telegram import TelegramStore

TURNS_PER_PAGE = 8
PLOTTED_TURNS = 60
LOG_LINES = 300


def router(
    pages: Pages,
    store: Log,
    knowledge: Knowledge,
    status: Status,
    commands: Commands,
    tokens: Tokens,
    pulls: Pulls,
    schedules: Schedules,
) -> APIRouter:
    routes = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)

    def framed(name: str, code: int = 200, **values: Any) -> HTMLResponse:
        frame = {"page": name, "sessions": store.sessions(), "daemon": status.view(), "session": None, "query": ""}
        return pages.page(name, code, **(frame | {"default_workspace": commands.workspace(None)} | values))

    def page_of(session: str, before: int = 1 << 53) -> dict[str, Any]:
        recent = store.recent_turns(session, TURNS_PER_PAGE + 1, before)
        return {"turns": recent[-TURNS_PER_PAGE:], "has_older": len(recent) > TURNS_PER_PAGE}

    @routes.get("/login")
    async def login() -> HTMLResponse:
        return pages.page("login")

    @routes.get("/")
    async def start() -> HTMLResponse:
        return framed("chat", turns=[], has_older=False, after=0)

    @routes.get("/c/{session}")
    async def conversation(session: str) -> HTMLResponse:
        try:
            return framed("chat", session=store.session(session), after=store.last_seq(session), **page_of(session))
        except Problem as problem:
            return framed("problem", problem.status, problem=problem)

    @routes.get("/c/{session}/older")
    async def older_turns(session: str, before: Position) -> HTMLResponse:
        return pages.page("turns", **page_of(session, before))

    @routes.get("/parts/sessions")
    async def session_list(q: str = "", current: str = "") -> HTMLResponse:
        return pages.page("session_list", sessions=store.sessions(q.strip()[:200]), query=q, current=current)

    @routes.get("/parts/banner")
    async def banner() -> HTMLResponse:
        return pages.page("banner", daemon=status.view())

    @routes.get("/parts/models")
    async def model_files() -> HTMLResponse:
        return pages.page("model_files", installed=pulls.installed(), pulls=pulls.all())

    @routes.get("/schedules")
    async def schedule_list() -> HTMLResponse:
        return framed("schedules", schedules=schedules.store.all())

    @routes.get("/notes")
    async def notes(q: str = "", title: str = "") -> HTMLResponse:
        book = knowledge.notes
        try:
            text = book.read(title) if title else None
        except Problem as problem:
            return framed("problem", problem.status, problem=problem)
        titles = [] if title else await asyncio.to_thread(note_titles, book, q[:200])
        return framed("notes", title=title, text=text, titles=titles, words=q, folder=book.folder)

    @routes.get("/telegram")
    async def telegram() -> HTMLResponse:
        return framed("telegram", people=TelegramStore(store).people())

    @routes.get("/skills")
    async def skills() -> HTMLResponse:
        library, workspace = knowledge.skills, commands.workspace(None)
        return framed("skills", skills=library.states(workspace), roots=library.roots(workspace))

    @routes.get("/models")
    async def models() -> HTMLResponse:
        return framed("models", installed=pulls.installed(), pulls=pulls.all())

    @routes.get("/persona")
    async def persona() -> HTMLResponse:
        return framed("persona", text=knowledge.home.read_persona())

    @routes.get("/tokens")
    async def token_list() -> HTMLResponse:
        return framed("tokens", tokens=tokens.all())

    @routes.get("/settings")
    async def settings() -> HTMLResponse:
        try:
            return framed(
                "settings", settings=editing.describe(loading.load(knowledge.home)), file=knowledge.home.config
            )
        except Problem as problem:
            return framed("problem", problem=problem)

    @routes.get("/logs")
    async def logs() -> HTMLResponse:
        with knowledge.home.log.open(errors="replace") as file:
            return framed("logs", lines=deque(file, LOG_LINES))

    @routes.get("/status")
    async def status_page() -> HTMLResponse:
        ended = [
            (turn.ended.at - turn.queued.at, turn.usage) for turn in store.latest_turns(PLOTTED_TURNS) if turn.ended
        ]
        hits = [100 * usage.cached_tokens / max(usage.cached_tokens + usage.read_tokens, 1) for _, usage in ended]
        return framed("status", latencies=[took.total_seconds() for took, _ in ended], hits=hits)

    return routes
