"""A workspace's files: listing, upload and download. And a recording, as text."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from daat_locus.core.errors import Invalid, NotFound
from daat_locus.core.names import spell
from daat_locus.indexing.indexer import Indexer
from daat_locus.runtime import browsing
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.voice import LARGEST_RECORDING, Voice
from daat_locus.server.conversation_routes import Position
from daat_locus.server.guard import MAX_UPLOAD, check_length
from daat_locus.store.log import Log

BINARY = "application/octet-stream"
BINARY_CONTENT = {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}
Name = Annotated[str, Query(min_length=1, max_length=1000)]
Folder = Annotated[str, Query(max_length=1000)]
# None of these can hold a script.
PICTURE_TYPES = {".jpg": "image/jpeg"} | {f".{kind}": f"image/{kind}" for kind in ("jpeg", "png", "gif", "webp")}


class Uploaded(BaseModel):
    path: str


class Transcript(BaseModel):
    text: str


async def _content(request: Request, limit: int) -> AsyncIterator[bytes]:
    received = 0
    async for data in request.stream():
        check_length(request, received := received + len(data), limit)
        yield data


def router(store: Log, sessions: Sessions, index: Indexer, voice: Voice) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/sessions/{session}/files", openapi_extra={"requestBody": BINARY_CONTENT})
    async def upload_file(session: str, name: Name, request: Request, folder: Folder = "") -> Uploaded:
        """In these routes, `default` stands for a conversation in the default workspace."""
        if re.search(r"[/\\\x00-\x1f]", name) or not name.strip(".") or name[0] == "~" or len(name.encode()) > 200:
            raise Invalid(f"{name!r} cannot name a file.", "Give a short name without a folder.")
        check_length(request, 0, MAX_UPLOAD)
        place = f"./{folder}/{name}" if folder else name
        return Uploaded(path=await sessions.upload(session, place, _content(request, MAX_UPLOAD)))

    @routes.get("/sessions/{session}/files", response_class=FileResponse, responses={200: BINARY_CONTENT})
    async def download_file(session: str, path: Name, inline: bool = False) -> FileResponse:
        """With `inline`, a picture comes as one."""
        try:
            file = sessions.paths(session).own_file(path)
        except OSError as error:
            raise Invalid(f"That path cannot be read: {error.strerror}.") from None
        if inline and file.suffix.lower() in PICTURE_TYPES:
            return FileResponse(file, media_type=PICTURE_TYPES[file.suffix.lower()])
        return FileResponse(file, media_type=BINARY, filename=spell(file.name))

    @routes.get("/sessions/{session}/folder")
    async def list_folder(session: str, path: Folder = "", q: Folder = "", offset: Position = 0) -> browsing.Listing:
        """With `q`, the files of the whole workspace that match it."""
        if q.strip():
            return await browsing.search(sessions.workspace(session), index, q)
        return await asyncio.to_thread(browsing.folder, sessions.workspace(session), path, offset)

    @routes.get("/sessions/{session}/turns/{turn}/files", response_class=FileResponse, responses={200: BINARY_CONTENT})
    async def download_made_file(session: str, turn: str, path: Name) -> FileResponse:
        """A file as that turn left it."""
        file = await asyncio.to_thread(sessions.made_file, sessions.paths(session), store.turn(session, turn), path)
        return FileResponse(file, media_type=BINARY, filename=path.rpartition("/")[2])

    @routes.post("/transcriptions", openapi_extra={"requestBody": BINARY_CONTENT})
    async def transcribe(request: Request) -> Transcript:
        """The words of a recording in any common format."""
        check_length(request, 0, LARGEST_RECORDING)
        recording = b"".join([data async for data in _content(request, LARGEST_RECORDING)])
        return Transcript(text=await voice.transcribe(recording))

    @routes.get("/checkpoints/{digest}", response_class=FileResponse, responses={200: BINARY_CONTENT})
    async def download_checkpoint(
        digest: str, name: Annotated[str, Query(pattern=r"^[\w.-]{0,80}$")] = ""
    ) -> FileResponse:
        """A file as it was. The digest is the `content` of a change's `before` or `after`, or of an attachment."""
        if not re.fullmatch("[0-9a-f]{64}", digest) or not sessions.stored_copy(digest).exists():
            raise NotFound("There is no such copy.", "It may have expired; see checkpoints.keep_days.")
        return FileResponse(sessions.stored_copy(digest), media_type=BINARY, filename=name or digest[:12])

    return routes
