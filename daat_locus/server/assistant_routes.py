"""REST for schedules, notices, notes and Telegram pairing."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from daat_locus.core.errors import Conflict
from daat_locus.notes.notebook import Notebook
from daat_locus.providers.models import Models
from daat_locus.runtime.alarms import typed_time
from daat_locus.runtime.turns import Turns
from daat_locus.schedules.book import Schedules
from daat_locus.schedules.store import Schedule
from daat_locus.store.log import Log
from daat_locus.store.notices import Notice, NoticeStore
from daat_locus.store.telegram import Person, TelegramStore

Number = Annotated[int, Field(ge=0, le=1 << 53)]


class ScheduleChange(BaseModel, extra="forbid"):
    paused: bool | None = None
    when: str | None = Field(None, min_length=1, max_length=400, description="A new time, in any words.")


class Seen(BaseModel, extra="forbid"):
    ids: list[Number] | None = Field(None, description="Unset: all that do not wait for an approval.")
    session: str | None = Field(None, description="Without ids: only those of this conversation.")


class Snooze(BaseModel, extra="forbid"):
    minutes: int = Field(10, ge=1, le=9999)


class NoteText(BaseModel, extra="forbid"):
    text: str


class Note(NoteText):
    title: str


class NoteChange(NoteText):
    was: str | None = None
    """The text that was edited. If the note no longer has it, nothing is written."""


class Pairing(BaseModel, extra="forbid"):
    code: str


def router(store: Log, schedules: Schedules, notes: Notebook, turns: Turns, models: Models) -> APIRouter:
    routes, telegram, notices = APIRouter(prefix="/api"), TelegramStore(store), NoticeStore(store)

    @routes.get("/schedules")
    async def list_schedules() -> dict[str, list[Schedule]]:
        return {"schedules": schedules.store.all()}

    @routes.patch("/schedules/{schedule}")
    async def change_schedule(schedule: str, body: ScheduleChange) -> Schedule:
        changed = schedules.store.get(schedule)
        if body.when:
            changed = await schedules.move(schedule, await typed_time(models, body.when.strip()))
        return changed if body.paused is None else await schedules.set_paused(schedule, body.paused)

    @routes.delete("/schedules/{schedule}", status_code=204)
    async def delete_schedule(schedule: str) -> None:
        await schedules.delete(schedule)

    @routes.get("/notices")
    async def list_notices(
        unseen: bool = False, limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> dict[str, list[Notice]]:
        """The newest first."""
        return {"notices": notices.latest(limit, unseen)}

    @routes.post("/notices/seen", status_code=204)
    async def mark_seen(body: Seen) -> None:
        await (notices.mark_all_seen(body.session) if body.ids is None else notices.mark_seen(body.ids))

    @routes.post("/notices/{notice}/snooze")
    async def snooze(notice: Number, body: Snooze) -> Schedule:
        return await schedules.snooze(notice, body.minutes)

    @routes.get("/notes")
    async def list_notes(q: Annotated[str, Query(max_length=200)] = "") -> dict[str, list[str]]:
        return {"notes": await asyncio.to_thread(notes.titles_with, q)}

    @routes.post("/notes", status_code=204)
    async def create_note(body: Note) -> None:
        await asyncio.to_thread(notes.create, body.title, body.text)

    @routes.get("/notes/{title}")
    async def read_note(title: str) -> Note:
        return Note(title=title, text=await asyncio.to_thread(notes.read, title))

    @routes.put("/notes/{title}", status_code=204)
    async def write_note(title: str, body: NoteChange) -> None:
        if body.was is None:
            await asyncio.to_thread(notes.write, title, body.text)
        elif not await asyncio.to_thread(notes.exchange, title, body.was.replace("\r\n", "\n"), body.text):
            raise Conflict("It was changed elsewhere while you edited it.", "Nothing was saved.")

    @routes.delete("/notes/{title}", status_code=204)
    async def delete_note(title: str) -> None:
        notes.delete(title)

    @routes.get("/telegram/people")
    async def list_people() -> dict[str, list[Person]]:
        return {"people": telegram.people()}

    @routes.post("/telegram/people")
    async def approve_person(body: Pairing) -> Person:
        return await telegram.approve(body.code)

    @routes.delete("/telegram/people/{person}", status_code=204)
    async def revoke_person(person: Annotated[int, Path(ge=0, le=1 << 53)]) -> None:
        await telegram.revoke(person)
        await schedules.pause_all_by(person)
        await turns.cancel_all_by(person)

    return routes
