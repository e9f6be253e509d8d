"""The WebSocket: events and text deltas out; turns, approvals and cancels in."""

import asyncio
import itertools
import json
import time
from contextlib import aclosing, suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from daat_locus.auth.tokens import Tokens
from daat_locus.core.errors import NotFound, Problem
from daat_locus.core.events import Event, Live
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.server import errors, markup
from daat_locus.server.conversation_routes import Decision, Position, refuse_command
from daat_locus.server.pages import Pages
from daat_locus.store.log import Log

SEND_SECONDS = 20
TOKEN_CHECK_SECONDS, CHECKS_PER_PULSE = 1, 3
REDRAW_SECONDS = 0.08
REVOKED, DELETED, TOO_SLOW = 4401, 4404, 4408


class SendTurn(TurnRequest):
    type: Literal["turn"]
    idempotency_key: Annotated[str, Field(max_length=200)] | None = None


class SendApproval(Decision):
    type: Literal["approval"]
    id: str


class SendCancel(BaseModel, extra="forbid"):
    type: Literal["cancel"]
    turn: str


Order = SendTurn | SendApproval | SendCancel
ORDER: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="type")])


class _Drawing:
    """Adds the dashboard's HTML to each message of one socket."""

    def __init__(self, store: Log, streams: Streams, pages: Pages, session: str) -> None:
        self._store, self._streams, self._pages, self._session = store, streams, pages, session
        self._text, self._drawn_at = "", 0.0

    async def html(self, message: Event | Live) -> str | None:
        if not isinstance(message, Live):
            turn = self._store.turn(self._session, message.turn) if message.turn else None
            spoken = self._streams.spoken(self._session, message.turn)
            return self._pages.turn(turn, self._session, spoken) if turn else None
        if message.type == "progress":
            return self._pages.said(message.text)
        if message.type != "text_delta" or self._streams.spoken(self._session, message.turn) in ("", self._text):
            return None
        await asyncio.sleep(self._drawn_at + REDRAW_SECONDS - time.monotonic())
        self._text, self._drawn_at = self._streams.spoken(self._session, message.turn), time.monotonic()
        return markup.markdown(self._text) if self._text else None


def router(store: Log, streams: Streams, sessions: Sessions, turns: Turns, tokens: Tokens, pages: Pages) -> APIRouter:
    routes = APIRouter()

    async def obey(session: str, order: Order) -> dict[str, Any]:
        match order:
            case SendTurn():
                refuse_command(order.text)
                turn = (await sessions.say(session, order.model_copy(update={"wait": False}), order.idempotency_key)).id
            case SendApproval():
                turn = (await turns.answer_approval(order.id, order.decision, order.feedback or "", order.always)).turn
            case SendCancel():
                turn = (await turns.cancel(session, order.turn)).id
        return {"type": "accepted", "turn": turn}

    @routes.websocket("/api/sessions/{session}/stream")
    async def stream(socket: WebSocket, session: str, after: Position = 0, html: bool = False) -> None:
        try:
            store.session(session)
        except NotFound as problem:
            return await socket.send_denial_response(errors.response(problem))

        async def send(payload: dict[str, Any]) -> None:
            async with asyncio.timeout(SEND_SECONDS):
                await socket.send_text(json.dumps(payload, ensure_ascii=False))

        async def write() -> int:
            drawing = _Drawing(store, streams, pages, session)
            try:
                if html and (so_far := streams.speaking(session))[1]:
                    await send({"type": "text_delta", "turn": so_far[0], "html": markup.markdown(so_far[1])})
                # A title is not in the log, and may have changed since the page was drawn.
                async with aclosing(streams.follow(session, after, with_title=html)) as messages:
                    async for message in messages:
                        drawn = {"html": await drawing.html(message)} if html else {}
                        await send(message.model_dump(mode="json") | drawn)
            except TimeoutError:
                return TOO_SLOW
            except NotFound:
                pass
            return DELETED

        async def read() -> int:
            while (frame := await socket.receive())["type"] == "websocket.receive":
                if not tokens.still_valid(socket.state.caller):
                    return REVOKED
                try:
                    order = ORDER.validate_json(frame.get("text") or frame.get("bytes") or "")
                    await send(await asyncio.shield(obey(session, order)))
                except ValidationError as error:
                    await send({"type": "error"} | errors.body(errors.from_validation(error.errors())))
                except Problem as problem:
                    await send({"type": "error"} | errors.body(problem))
            return 1000

        async def watch_token() -> int:
            """A page's script cannot see pings, so it gets a pulse that tells a quiet socket from a dead one."""
            for count in itertools.count(1):
                if not tokens.still_valid(socket.state.caller):
                    break
                await asyncio.sleep(TOKEN_CHECK_SECONDS)
                if html and count % CHECKS_PER_PULSE == 0:
                    await send({"type": "pulse"})
            return REVOKED

        await socket.accept()
        tasks = [asyncio.create_task(job()) for job in (write, read, watch_token)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
            await asyncio.wait_for(socket.close(done.pop().result()), 1)

    return routes
