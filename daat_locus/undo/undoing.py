"""Plans an undo, writes the plan down, and carries it out. After a crash, the next start finishes it."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from daat_locus.config.home import write_atomically
from daat_locus.core.errors import Conflict, DiskFull, NotFound, Problem
from daat_locus.core.events import Change, RolledBack
from daat_locus.core.names import under
from daat_locus.core.threads import uninterrupted
from daat_locus.core.tool import NoteEdit, ScheduleEdit
from daat_locus.core.turn import Turn
from daat_locus.notes.notebook import Notebook
from daat_locus.rehearsal.locks import WorkspaceLocks
from daat_locus.schedules.book import Schedules
from daat_locus.schedules.store import Schedule
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.diffs import with_diffs
from daat_locus.store.log import Log
from daat_locus.store.transition import CHANGED, Shift, Transition
from daat_locus.undo import notes
from daat_locus.undo.files import FilePlan

log = logging.getLogger(__name__)


class Plan(BaseModel):
    session: str
    turn: str
    after_event: int
    shifts: list[Shift]
    notes: dict[str, tuple[str | None, str | None]] = {}
    """By title, the text that a note has and the one that it is to have."""
    schedules: list[ScheduleEdit] = []
    kept: dict[str, str]
    already: list[str]


class Undoing:
    def __init__(
        self,
        store: Log,
        checkpoints: Callable[[], Checkpoints],
        locks: WorkspaceLocks,
        notebook: Notebook,
        schedules: Schedules,
    ) -> None:
        self._log, self._checkpoints, self._locks = store, checkpoints, locks
        self._notebook, self._schedules = notebook, schedules
        self._one_at_a_time = asyncio.Lock()

    async def preview(self, session: str, turn_id: str) -> RolledBack:
        """What `undo` would do now."""
        return self._outcome(await self._plan(session, self._log.turn(session, turn_id)), {})

    async def undo(self, session: str, turn_id: str) -> RolledBack:
        # A client that hangs up does not stop it half way.
        return await asyncio.shield(self._undo(session, turn_id))

    async def finish_interrupted(self) -> None:
        for journal in self._checkpoints().journals.iterdir():
            try:
                plan = Plan.model_validate_json(journal.read_bytes())
                undone = self._log.turn(plan.session, plan.turn).undone
                if not undone or undone.seq <= plan.after_event:
                    await self._carry_out(plan)
                    log.info("Finished the undo of turn %s, which a stop had interrupted.", plan.turn)
            except ValidationError, NotFound:
                log.warning("The record of an undo cannot be used. Undo turn %s again to finish it.", journal.name)
            except DiskFull:
                log.exception("An interrupted undo could not be recorded")
                continue
            journal.unlink()

    async def _undo(self, session: str, turn_id: str) -> RolledBack:
        holder, root = f"undo {turn_id} {id(asyncio.current_task())}", self._root(session)
        await self._locks.acquire(holder, root)
        try:
            async with self._one_at_a_time:
                plan = await self._plan(session, self._log.turn(session, turn_id))
                await uninterrupted(self._keep_displaced, root, plan)
                journal = self._checkpoints().journals / turn_id
                await uninterrupted(lambda: write_atomically(journal, plan.model_dump_json().encode()))
                event = await self._carry_out(plan)
                journal.unlink()
                return event
        finally:
            self._locks.release(holder)

    def _root(self, session: str) -> Path:
        return Path(self._log.session(session).workspace)

    async def _plan(self, session: str, turn: Turn) -> Plan:
        if not turn.ended:
            raise Conflict("This turn has not ended.", "Cancel it first.")
        if not turn.can_be_undone:
            raise Conflict("This turn is already undone." if turn.undone else "This turn has no changes to undo.")
        root, changes = self._root(session), turn.changes_in_force
        if changes and not root.is_dir():
            raise Conflict(f"The workspace {root} no longer exists.", "Restore it, and undo again.")
        files = await asyncio.to_thread(FilePlan, root, self._checkpoints(), changes)
        plan = Plan(
            session=session,
            turn=turn.id,
            after_event=self._log.last_seq(session),
            shifts=await asyncio.to_thread(lambda: files.shifts),
            kept=files.kept,
            already=files.already,
        )
        for edit in reversed(turn.edits_in_force):
            if isinstance(edit, NoteEdit):
                await asyncio.to_thread(self._plan_note, plan, edit)
            elif self._schedules.store.has(edit.id) == bool(edit.removed):
                plan.already.append(edit.name)
            else:
                plan.schedules.append(edit)
        return plan

    def _plan_note(self, plan: Plan, edit: NoteEdit) -> None:
        if edit.name in plan.kept:
            return
        try:
            now, so_far = plan.notes.get(edit.title) or (self._notebook.text_or_none(edit.title),) * 2
            plan.notes[edit.title] = (now, notes.without(edit, so_far))
        except LookupError, Problem:
            plan.notes.pop(edit.title, None)
            plan.kept[edit.name] = CHANGED

    def _keep_displaced(self, root: Path, plan: Plan) -> None:
        """A diff cannot tell who wrote a file, so nothing is removed or overwritten without a copy."""
        moved = {shift.source for shift in plan.shifts}
        displaced = {
            shift.before.content: under(root, shift.path)
            for shift in plan.shifts
            if shift.before and shift.before.kind == "file" and shift.path not in moved
            if not shift.after or shift.after.content != shift.before.content
        }
        try:
            self._checkpoints().copies.keep_all(displaced)
        except OSError as error:
            raise Conflict(f"Nothing was undone, because a file could not be copied first: {error}") from None

    async def _carry_out(self, plan: Plan) -> RolledBack:
        left = await uninterrupted(Transition(self._root(plan.session), self._checkpoints(), plan.shifts).run)
        for title, (now, wanted) in plan.notes.items():
            if not await uninterrupted(self._notebook.exchange, title, now, wanted):
                left[NoteEdit(title=title).name] = CHANGED
        for edit in plan.schedules:
            if not edit.removed:
                await self._schedules.store.delete(edit.id)
            elif not self._schedules.store.has(edit.id):
                await self._schedules.add(Schedule(**edit.removed), edit.page)
        event = await asyncio.to_thread(self._outcome, plan, left)
        await self._log.append(plan.session, event)
        return event

    def _outcome(self, plan: Plan, left: dict[str, str]) -> RolledBack:
        kept, copies = plan.kept | left, self._checkpoints().copies
        changes = [Change(path=s.path, before=s.before, after=s.after) for s in plan.shifts if s.path not in kept]
        edits = [NoteEdit(title=title).name for title in plan.notes]
        restored = [f"Took back the change to {name}." for name in edits if name not in kept]
        restored += [f"{'Set again' if edit.removed else 'Removed'} {edit.name}." for edit in plan.schedules]
        return RolledBack(
            turn=plan.turn,
            by="person",
            changes=with_diffs(changes, lambda state: copies.path(state.content)),
            restored=restored,
            kept=sorted(kept),
            reasons=kept,
            already=plan.already,
        )
