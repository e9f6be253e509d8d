"""REST for sessions, turns, events, approvals and commands."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response
from pydantic import BaseModel, Field

from daat_locus.core.errors import Invalid
from daat_locus.core.events import Event, RolledBack
from daat_locus.core.text import is_command
from daat_locus.core.turn import fold
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import ApprovalView, TurnRequest, TurnView, turn_view
from daat_locus.server import markup
from daat_locus.server.pages import Pages
from daat_locus.slash.commands import CommandReply, Commands, Completion
from daat_locus.store.log import Log, Session
from daat_locus.undo.undoing import Undoing

Position = Annotated[int, Query(ge=0, le=1 << 53)]
PageSize = Annotated[int, Query(ge=1, le=1000)]
Title = Annotated[str, Field(max_length=200)]


class NewSession(BaseModel, extra="forbid"):
    title: Title | None = None
    workspace: str | None = None


class Rename(BaseModel, extra="forbid"):
    title: Title


class Decision(BaseModel, extra="forbid"):
    decision: Literal["approve", "deny"]
    feedback: Annotated[str, Field(max_length=4000)] | None = None
    always: bool = Field(False, description="Also add the approval's `folders` to sandbox.readable.")


class CommandRequest(BaseModel, extra="forbid"):
    text: str
    session: str | None = None
    workspace: str | None = Field(None, description="Without a session, /undo takes the last changes in this folder.")


class RenderedReply(CommandReply):
    html: str


class SessionList(BaseModel):
    sessions: list[Session]


class TurnList(BaseModel):
    turns: list[TurnView]


class EventPage(BaseModel):
    events: list[Event]
    more: bool


class ApprovalList(BaseModel):
    approvals: list[ApprovalView]


class CompletionList(BaseModel):
    completions: list[Completion]


def refuse_command(text: str) -> None:
    if is_command(text):
        raise Invalid("A slash command is not a message.", "Send it to POST /api/commands.")


def router(
    store: Log, sessions: Sessions, turns: Turns, undoing: Undoing, commands: Commands, pages: Pages
) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/sessions")
    async def create_session(body: NewSession | None = None) -> Session:
        body = body or NewSession()
        return await sessions.create(body.title or "", body.workspace)

    @routes.get("/sessions")
    async def list_sessions(
        q: Annotated[str, Query(max_length=200)] = "",
        limit: PageSize = 100,
        offset: Position = 0,
        workspace: str | None = None,
    ) -> SessionList:
        return SessionList(sessions=store.sessions(q.strip(), limit, offset, workspace))

    @routes.get("/sessions/{session}")
    async def read_session(session: str) -> Session:
        return store.session(session)

    @routes.patch("/sessions/{session}")
    async def rename_session(session: str, body: Rename) -> Session:
        return await sessions.rename(session, body.title)

    @routes.delete("/sessions/{session}", status_code=204)
    async def delete_session(session: str) -> None:
        await sessions.delete(session)

    @routes.get("/sessions/{session}/export", responses={200: {"content": {"text/markdown": {}}}})
    async def export_session(session: str, format: Literal["json", "md"] = "json") -> Response:
        about, events = store.session(session), store.events(session)
        headers = {"Content-Disposition": f'attachment; filename="conversation-{about.id}.{format}"'}
        if format == "md":
            return Response(markup.transcript(about, fold(events)), headers=headers, media_type="text/markdown")
        text = f'{{"session": {about.model_dump_json()}, "events": [{", ".join(e.model_dump_json() for e in events)}]}}'
        return Response(text, headers=headers, media_type="application/json")

    @routes.post("/sessions/{session}/turns")
    async def create_turn(
        session: str, body: TurnRequest, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> TurnView:
        refuse_command(body.text)
        return turn_view(session, await sessions.say(session, body, idempotency_key))

    @routes.get("/sessions/{session}/turns")
    async def list_turns(session: str, limit: PageSize = 50, before: Position = 1 << 53) -> TurnList:
        recent = store.recent_turns(store.session(session).id, limit, before)
        return TurnList(turns=[turn_view(session, turn) for turn in recent])

    @routes.get("/sessions/{session}/turns/{turn}")
    async def read_turn(session: str, turn: str, wait: bool = False) -> TurnView:
        found = store.turn(session, turn)
        return turn_view(session, await turns.wait(session, turn) if wait else found)

    @routes.post("/sessions/{session}/turns/{turn}/cancel")
    async def cancel_turn(session: str, turn: str) -> TurnView:
        return turn_view(session, await turns.cancel(session, turn))

    @routes.post("/sessions/{session}/turns/{turn}/undo")
    async def undo_turn(session: str, turn: str) -> RolledBack:
        return await undoing.undo(session, turn)

    @routes.get("/sessions/{session}/turns/{turn}/undo")
    async def preview_undo(session: str, turn: str) -> RolledBack:
        """What an undo would restore and keep. Nothing is touched."""
        return await undoing.preview(session, turn)

    @routes.get("/sessions/{session}/events")
    async def list_events(session: str, after: Position = 0, limit: PageSize = 500) -> EventPage:
        events = store.events(store.session(session).id, after, limit + 1)
        return EventPage(events=events[:limit], more=len(events) > limit)

    @routes.get("/approvals")
    async def list_approvals() -> ApprovalList:
        return ApprovalList(approvals=turns.approvals())

    @routes.post("/approvals/{approval}")
    async def answer_approval(approval: str, body: Decision) -> TurnView:
        pending = await turns.answer_approval(approval, body.decision, body.feedback or "", body.always)
        return turn_view(pending.session, store.turn(pending.session, pending.turn))

    @routes.post("/commands")
    async def run_command(body: CommandRequest) -> RenderedReply:
        reply = await commands.run(body.text, body.session, body.workspace)
        return RenderedReply(**dict(reply), html=markup.markdown(pages.said(reply.text)))

    @routes.get("/completions")
    async def list_completions(session: str | None = None) -> CompletionList:
        found = commands.completions(session)
        for each in found:
            each.help = pages.said(each.help) if each.text.startswith("/") else each.help
        return CompletionList(completions=found)

    return routes
