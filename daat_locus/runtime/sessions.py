"""Creating, naming, compacting and deleting conversations."""

import asyncio
import logging
from pathlib import Path

from daat_locus.agent import compaction
from daat_locus.agent.conversation import Conversation
from daat_locus.core import events as e
from daat_locus.core.errors import Conflict, Forbidden, Invalid, Problem
from daat_locus.core.turn import Turn
from daat_locus.core.words import clip
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.sandbox.workspace import Workspace
from daat_locus.store.log import Log, Session

log = logging.getLogger(__name__)
TITLE_LENGTH = 120


class Sessions:
    def __init__(self, store: Log, streams: Streams, turns: Turns) -> None:
        self._store, self._streams, self._turns = store, streams, turns
        self._titling: dict[str, asyncio.Task[None]] = {}

    async def create(self, title: str = "", workspace: str | None = None, shared: bool = False) -> Session:
        rig = self._turns.rig
        try:
            root = Path(workspace or rig.settings.daemon.workspace).expanduser()
            if not workspace:
                root.mkdir(parents=True, exist_ok=True)
            usable = root.is_absolute() and root.is_dir()
        except (OSError, ValueError, RuntimeError):
            usable = False
        if not usable:
            raise Invalid(
                f"The workspace {workspace!r} is not a folder.", "Give the full path of one on the daemon's machine."
            )
        if rig.gate.sandbox.policy.protects(root.resolve()) or root.resolve() == Path("/"):
            raise Forbidden(f"{root} is protected, so it cannot be a workspace.", "Choose another folder.")
        rig.skills.reload()
        return await self._store.create_session(title.strip(), root.resolve(), shared)

    def workspace(self, session: str) -> Workspace:
        return Workspace(Path(self._store.session(session).workspace), self._turns.rig.gate.sandbox)

    async def say(
        self, session: str, request: TurnRequest, idempotency_key: str | None = None, source: e.Source = "api"
    ) -> Turn:
        turn = await self._turns.submit(session, request, idempotency_key, source)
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
        rig = self._turns.rig
        async with self._turns.paused(session):
            for _, turn, _ in self._store.open_turns(session):
                rig.gate.checkpoints.discard(turn)
            await self._store.delete_session(session)
        self._turns.last_prompts.pop(session, None)
        await rig.models.engines.forget(session)

    async def compact(self, session: str) -> e.Compacted:
        rig = self._turns.rig
        async with self._turns.paused(session, halt=False):
            earlier, turns = self._store.context(session)
            if self._store.open_turns(session) or len(turns) < 2:
                raise Conflict("There is nothing to compact yet.", "It takes two turns, with none still open.")
            conversation = Conversation(session, rig.persona(), "", earlier.summary if earlier else "", turns)
            event = await compaction.compact(await rig.models.get(rig.models.roles["efficient"]), conversation, keep=0)
            event.turn = turns[-1].id
            await self._store.append(session, event)
            return event

    async def _shorten_title(self, session: str, turn: Turn) -> None:
        models, clipped = self._turns.rig.models, self._store.session(session).title
        try:
            await self._turns.wait(session, turn.id)
            title = await compaction.title(await models.get(models.roles["efficient"]), session, turn.text)
            if title and self._store.session(session).title == clipped:
                await self.rename(session, title)
        except Problem as error:
            log.debug("No title was made: %s", error)
        finally:
            del self._titling[session]
