"""The dashboard's pages. They only read; every change goes through the API."""

import asyncio
import functools
from collections import deque
from typing import Annotated, Any
from zoneinfo import available_timezones

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from daat_locus.auth.tokens import Tokens
from daat_locus.config import editing, loading
from daat_locus.runtime import browsing
from daat_locus.runtime.configuring import Configuring
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.pulls import Pulls
from daat_locus.runtime.sessions import DEFAULT_WORKSPACE, Sessions
from daat_locus.runtime.status import Status
from daat_locus.schedules.book import Schedules
from daat_locus.server.conversation_routes import Position
from daat_locus.server.file_routes import PICTURE_TYPES, Folder
from daat_locus.server.pages import Pages
from daat_locus.store.log import Log
from daat_locus.store.notices import NoticeStore
from daat_locus.store.telegram import TelegramStore
from daat_locus.trial.running import Trials

TURNS_PER_PAGE, MOST_TURNS = 8, 500
SESSIONS_PER_PAGE, SHOWN_NOTICES, LISTED_NOTICES = 100, 3, 200
PLOTTED_TURNS = 60
LOG_LINES = 300
Words = Annotated[str, Query(max_length=200)]


def router(
    pages: Pages,
    store: Log,
    knowledge: Knowledge,
    status: Status,
    sessions: Sessions,
    tokens: Tokens,
    pulls: Pulls,
    schedules: Schedules,
    configuring: Configuring,
    trials: Trials,
) -> APIRouter:
    routes, notices = APIRouter(include_in_schema=False, default_response_class=HTMLResponse), NoticeStore(store)

    def frame(query: str = "", current: str = "", most: int = SESSIONS_PER_PAGE) -> dict[str, Any]:
        found = store.sessions(query, most + 1)
        return {
            "sessions": found[:most],
            "more": most + SESSIONS_PER_PAGE if len(found) > most else 0,
            "hits": store.hits(query, [each.id for each in found]),
            "waiting": {session for session, _, state in store.open_turns() if state == "waiting"},
            "unread": notices.sessions_with_unseen(),
            "unseen": notices.latest(SHOWN_NOTICES, unseen_only=True),
            "unseen_count": notices.count_unseen(),
            "daemon": status.view(),
            "query": query,
            "current": current,
        }

    def framed(name: str, page: str = "", /, **values: Any) -> HTMLResponse:
        values = {"page": page or name, "session": None} | values
        return pages.page(name, **frame(current=values["session"].id if values["session"] else ""), **values)

    def page_of(session: str, before: int = 1 << 53, count: int = TURNS_PER_PAGE) -> dict[str, Any]:
        recent = store.recent_turns(session, count + 1, before)
        return {"turns": recent[-count:], "has_older": len(recent) > count, "session_id": session}

    @routes.get("/login")
    async def login() -> HTMLResponse:
        return pages.page("login")

    @routes.get("/")
    async def start() -> HTMLResponse:
        blank = {"turns": [], "has_older": False, "after": 0, "session_id": ""}
        return framed("chat", **blank, default_workspace=configuring.running().daemon.workspace.expanduser())

    @routes.get("/c/{session}")
    async def conversation(session: str, at: str = "") -> HTMLResponse:
        count = min(max(store.turns_since(session, at), TURNS_PER_PAGE), MOST_TURNS)
        about, after = store.session(session), store.last_seq(session)
        return framed("chat", session=about, after=after, **page_of(session, count=count))

    @routes.get("/c/{session}/older")
    async def older_turns(session: str, before: Position) -> HTMLResponse:
        return pages.page("turns", **page_of(session, before))

    @routes.get("/c/{session}/turns/{turn}/files")
    async def made_files(session: str, turn: str) -> HTMLResponse:
        return framed("made", "files", session=store.session(session), item=store.turn(session, turn))

    @routes.get("/parts/frame")
    async def frame_parts(
        q: Words = "", current: str = "", most: Annotated[int, Query(ge=1, le=100_000)] = 100
    ) -> HTMLResponse:
        return pages.page("parts", **frame(q.strip(), current, most))

    @routes.get("/files")
    async def files(
        session: str = DEFAULT_WORKSPACE, path: Folder = "", q: Words = "", offset: Position = 0
    ) -> HTMLResponse:
        workspace, path = sessions.workspace(session), path.strip("/")
        about = {"place": session, "root": workspace.root, "path": path, "words": q}
        if q.strip():
            return framed("files", **about, listing=await browsing.search(workspace, knowledge.index, q), offset=0)
        if path and not workspace.is_folder(path):
            is_picture = workspace.paths.own_file(path).suffix.lower() in PICTURE_TYPES
            text, omitted = ("", "") if is_picture else await browsing.text_of(workspace, path)
            return framed("file", "files", **about, is_picture=is_picture, text=text, omitted=omitted)
        listing = await asyncio.to_thread(browsing.folder, workspace, path, offset)
        return framed("files", **about, listing=listing, offset=offset, page_size=browsing.PAGE)

    @routes.get("/notices")
    async def notice_list() -> HTMLResponse:
        return framed("notices", notices=notices.latest(LISTED_NOTICES))

    @routes.get("/schedules")
    async def schedule_list() -> HTMLResponse:
        found = schedules.store.all()
        return framed("schedules", schedules=found, housed={s.session for s in found if store.has_session(s.session)})

    @routes.get("/notes")
    async def notes(q: Words = "", title: str = "") -> HTMLResponse:
        book = knowledge.notes
        titles = [] if title else await asyncio.to_thread(book.titles_with, q)
        return framed(
            "notes", title=title, text=book.read(title) if title else None, titles=titles, words=q, folder=book.folder
        )

    @routes.get("/telegram")
    async def telegram() -> HTMLResponse:
        return framed("telegram", people=TelegramStore(store).people())

    @routes.get("/skills")
    async def skills(edit: str = "") -> HTMLResponse:
        library, root = knowledge.skills, sessions.paths(DEFAULT_WORKSPACE).root
        if edit:
            return framed("skill", "skills", skill=library.find(root, edit))
        return framed("skills", skills=library.states(root), roots=library.roots(root))

    @routes.get("/models")
    async def models() -> HTMLResponse:
        about = {"saved": configuring.running(), "logins": configuring.logins, "trial": trials.latest}
        return framed("models", installed=pulls.installed(), pulls=pulls.all(), **about)

    @routes.get("/persona")
    async def persona() -> HTMLResponse:
        return framed("persona", text=knowledge.home.read_persona())

    @routes.get("/tokens")
    async def token_list() -> HTMLResponse:
        return framed("tokens", tokens=tokens.all())

    @routes.get("/settings")
    async def settings() -> HTMLResponse:
        described, zones = editing.describe(loading.load(knowledge.home)), await asyncio.to_thread(_zones)
        return framed("settings", settings=described, file=knowledge.home.config, zones=zones)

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
        return framed("status", latencies=[took.total_seconds() for took, _ in ended], cached=hits)

    return routes


@functools.cache
def _zones() -> list[str]:
    return sorted(available_timezones())
