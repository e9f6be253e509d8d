"""REST for schedules, notes and Telegram pairing."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel

from daat_locus.core.errors import Conflict
from daat_locus.notes.notebook import Notebook
from daat_locus.runtime.turns import Turns
from daat_locus.schedules.book import Schedules
from daat_locus.schedules.store import Schedule
from daat_locus.store.telegram import Person, TelegramStore

FOUND_LINES = 200


class Pause(BaseModel, extra="forbid"):
    paused: bool


class NoteText(BaseModel, extra="forbid"):
    text: str


class Note(NoteText):
    title: str


class NoteChange(NoteText):
    was: str | None = None
    """The text that was edited. If the note no longer has it, nothing is written."""


class Pairing(BaseModel, extra="forbid"):
    code: str


def note_titles(notes: Notebook, query: str) -> list[str]:
    return list(dict.fromkeys(line.title for line in notes.search(query, FOUND_LINES))) if query else notes.titles()


def router(schedules: Schedules, notes: Notebook, telegram: TelegramStore, turns: Turns) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/schedules")
    async def list_schedules() -> dict[str, list[Schedule]]:
        return {"schedules": schedules.store.all()}

    @routes.patch("/schedules/{schedule}")
    async def pause_schedule(schedule: str, body: Pause) -> Schedule:
        return await schedules.set_paused(schedule, body.paused)

    @routes.delete("/schedules/{schedule}", status_code=204)
    async def delete_schedule(schedule: str) -> None:
        await schedules.delete(schedule)

    @routes.get("/notes")
    async def list_notes(q: Annotated[str, Query(max_length=200)] = "") -> dict[str, list[str]]:
        return {"notes": await asyncio.to_thread(note_titles, notes, q)}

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
            raise Conflict("The note changed while you edited it.", "Copy your text, and open the note again.")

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
