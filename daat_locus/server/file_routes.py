"""Uploads into a workspace, and downloads from it."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from daat_locus.core.errors import Invalid, NotFound
from daat_locus.core.names import spell
from daat_locus.runtime.sessions import Sessions
from daat_locus.server.guard import MAX_UPLOAD, check_length

BINARY = "application/octet-stream"
BINARY_CONTENT = {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}
Name = Annotated[str, Query(min_length=1, max_length=1000)]


class Uploaded(BaseModel):
    path: str


def router(sessions: Sessions) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post("/sessions/{session}/files", openapi_extra={"requestBody": BINARY_CONTENT})
    async def upload_file(session: str, name: Name, request: Request) -> Uploaded:
        if re.search(r"[/\\\x00-\x1f]", name) or not name.strip(".") or name[0] == "~" or len(name.encode()) > 200:
            raise Invalid(f"{name!r} cannot name a file.", "Give a short name without a folder.")
        check_length(request, 0, MAX_UPLOAD)

        async def content() -> AsyncIterator[bytes]:
            received = 0
            async for data in request.stream():
                check_length(request, received := received + len(data), MAX_UPLOAD)
                yield data

        return Uploaded(path=await sessions.upload(session, name, content()))

    @routes.get("/sessions/{session}/files", response_class=FileResponse, responses={200: BINARY_CONTENT})
    async def download_file(session: str, path: Name) -> FileResponse:
        try:
            file = sessions.paths(session).own_file(path)
        except OSError as error:
            raise Invalid(f"That path cannot be read: {error.strerror}.") from None
        return FileResponse(file, media_type=BINARY, filename=spell(file.name))

    @routes.get("/checkpoints/{digest}", response_class=FileResponse, responses={200: BINARY_CONTENT})
    async def download_checkpoint(
        digest: str, name: Annotated[str, Query(pattern=r"^[\w.-]{0,80}$")] = ""
    ) -> FileResponse:
        """A file as it was. The digest is the `content` of a change's `before` or `after`, or of an attachment."""
        if not re.fullmatch("[0-9a-f]{64}", digest) or not sessions.stored_copy(digest).exists():
            raise NotFound("There is no such copy.", "It may have expired; see checkpoints.keep_days.")
        return FileResponse(sessions.stored_copy(digest), media_type=BINARY, filename=name or digest[:12])

    return routes
