"""Creating, naming, compacting and deleting conversations."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterable, Callable
from contextlib import suppress
from pathlib import Path

from daat_locus.agent import compaction
from daat_locus.config.settings import Settings
from daat_locus.core import events as e
from daat_locus.core.changes import net_changes
from daat_locus.core.errors import Conflict, DiskFull, Forbidden, Invalid, NotFound, Problem
from daat_locus.core.text import clip
from daat_locus.core.turn import Turn
from daat_locus.providers.models import Models
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.runtime.gate import Gate
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.uploads import receive
from daat_locus.runtime.views import TurnRequest
from daat_locus.sandbox.paths import Paths
from daat_locus.store.log import Log, Session, new_id

log = logging.getLogger(__name__)
TITLE_LENGTH = 120
DEFAULT_WORKSPACE = "default"
"""Stands for a conversation's id, where only its workspace matters."""


class Sessions:
    def __init__(
        self,
        store: Log,
        streams: Streams,
        turns: Turns,
        models: Models,
        knowledge: Knowledge,
        gate: Callable[[], Gate],
        settings: Callable[[], Settings],
    ) -> None:
        self._models, self._knowledge, self._gate, self._settings = models, knowledge, gate, settings
        self._store, self._streams, self._turns = store, streams, turns
        self._titling: dict[str, asyncio.Task[None]] = {}

    async def create(self, title: str = "", workspace: str | None = None, shared: bool = False) -> Session:
        try:
            root = Path(workspace or self._settings().daemon.workspace).expanduser()
            if not workspace:
                root.mkdir(parents=True, exist_ok=True)
            usable = root.is_absolute() and root.is_dir()
        except OSError, ValueError, RuntimeError:
            usable = False
        if not usable:
            raise Invalid(
                f"The workspace {workspace!r} is not a folder.", "Give the full path of one on the daemon's machine."
            )
        if not self._gate().paths(root).can_be_workspace:
            raise Forbidden(f"{root} is protected, so it cannot be a workspace.", "Choose another folder.")
        self._knowledge.skills.reload()
        return await self._store.create_session(title.strip(), root.resolve(), shared)

    def paths(self, session: str) -> Paths:
        return self.workspace(session).paths

    def workspace(self, session: str) -> Workspace:
        if session != DEFAULT_WORKSPACE:
            return self._gate().workspace(Path(self._store.session(session).workspace))
        root = self._settings().daemon.workspace.expanduser().resolve()
        with suppress(OSError):  # whatever uses it will say so
            root.mkdir(parents=True, exist_ok=True)
        if not self._gate().paths(root).can_be_workspace:
            raise Forbidden(f"{root} is protected, so it cannot be a workspace.", "Choose another folder.")
        return self._gate().workspace(root)

    def made_file(self, paths: Paths, turn: Turn, name: str) -> Path:
        """Where the bytes are that a turn left in a file. It blocks."""
        change = next((each for each in net_changes(turn.changes) if each.path == name), None)
        if not change or not change.after or change.after.kind != "file":
            raise NotFound(f"This turn made no file {name}.")
        if (copy := self.stored_copy(change.after.content)).exists():
            return copy
        with suppress(Problem, OSError), (path := paths.own_file(name)).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == change.after.content:
                return path
        raise NotFound(f"{name} has changed since this turn, and that version is no longer kept.")

    def stored_copy(self, digest: str) -> Path:
        return self._gate().checkpoints.copies.path(digest)

    async def upload(self, session: str, name: str, content: AsyncIterable[bytes]) -> str:
        return await receive(self.paths(session), self._gate().checkpoints, name, content)

    async def hold(self, session: str, label: str, quoted: str, reply: str, idempotency_key: str) -> None:
        """Store someone else's text as a turn that is already answered, so that no model acts on it."""
        turn = new_id()
        queued = e.TurnQueued(turn=turn, text=label, quoted=quoted, source="telegram")
        ended = e.TurnEnded(turn=turn, status="done", answer=reply)
        await self._store.append(session, queued, ended, idempotency_key=idempotency_key)

    async def say(
        self,
        session: str,
        request: TurnRequest,
        idempotency_key: str | None = None,
        source: e.Source = "api",
        author: int = 0,
    ) -> Turn:
        turn = await self._turns.submit(session, request, idempotency_key, source, author=author)
        if not self._store.session(session).title:
            text = " ".join(request.text.split())
            await self.rename(session, clip(text, TITLE_LENGTH))
            if len(text) > TITLE_LENGTH:
                self._titling[session] = asyncio.create_task(self._shorten_title(session, turn))
        return await self._turns.wait(session, turn.id) if request.wait else turn

    def has_turn(self, session: str, idempotency_key: str) -> bool:
        return self._store.turn_with_key(session, idempotency_key) is not None

    async def rename(self, session: str, title: str) -> Session:
        renamed = await self._store.update_session(session, title=title.strip())
        self._streams.publish(session, e.Live(type="title", text=renamed.title))
        return renamed

    async def delete(self, session: str) -> None:
        self._store.session(session)
        if titling := self._titling.get(session):
            titling.cancel()
            await asyncio.wait([titling])
        async with self._turns.paused(session):
            for _, turn, _ in self._store.open_turns(session):
                self._gate().release(turn, with_checkpoint=True)
            try:
                await self._store.delete_session(session)
            except DiskFull:
                self._gate().checkpoints.make_room()
                await self._store.delete_session(session)
        self._turns.last_prompts.pop(session, None)
        await self._models.engines.forget(session)
        await self._knowledge.index.forget_unused()

    async def compact(self, session: str) -> e.Compacted:
        async with self._turns.paused(session, halt=False):
            earlier, turns = self._store.context(session)
            if self._store.open_turns(session) or len(turns) < 2:
                raise Conflict("There is nothing to compact yet.", "It takes two turns, with none still open.")
            model, summary = await self._models.get(self._models.roles["efficient"]), earlier.summary if earlier else ""
            about = self._store.session(session)
            conversation = self._knowledge.conversation(about, summary, turns, self._gate().tools, model.profile)
            event = await compaction.compact(model, conversation, keep=0)
            event.turn = turns[-1].id
            await self._store.append(session, event)
            return event

    async def _shorten_title(self, session: str, turn: Turn) -> None:
        models, clipped = self._models, self._store.session(session).title
        try:
            await self._turns.wait(session, turn.id)
            title = await compaction.title(await models.get(models.roles["efficient"]), session, turn.text)
            if title and self._store.session(session).title == clipped:
                await self.rename(session, title)
        except Problem as error:
            log.debug("No title was made: %s", error)
        finally:
            del self._titling[session]
