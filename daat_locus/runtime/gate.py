"""Every call passes here. It is validated, then rehearsed, or else approved and run, and it comes back as events."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from daat_locus.core import changes
from daat_locus.core import events as e
from daat_locus.core.errors import DiskFull, Invalid, NotFound, OutOfBounds, Problem, TooLarge
from daat_locus.core.model import Usage
from daat_locus.core.names import under, unspell
from daat_locus.core.plan import APPLY, Step
from daat_locus.core.text import without_middle
from daat_locus.core.threads import uninterrupted
from daat_locus.core.tool import LASTING, Arguments, Effect, Occasion, Tool, ToolResult
from daat_locus.rehearsal import applying
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.locks import WorkspaceLocks
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.runtime import previews
from daat_locus.sandbox.paths import Paths, lasting_grants
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.log import new_id
from daat_locus.store.transition import Shift, Transition

LISTED_CHANGES = 500
Events = AsyncGenerator[e.Event]


@dataclass(frozen=True)
class Order:
    """One call, and all that the gate needs to know about it."""

    turn: str
    root: Path
    index: int
    step: Step
    occasion: Occasion = field(default_factory=Occasion)
    draft: Sequence[e.Change] = ()
    is_implied: bool = False
    """The request, or approve-all, is consent enough."""
    insistence: str = ""
    """Why a person must be asked all the same."""
    refusal: str = ""
    caption: str = ""
    """What the diff cannot show."""
    approved: str | None = None
    """The fingerprint of what the person approved."""
    opened: Sequence[str] = ()
    """The paths outside the workspace that it may read."""


class Gate:
    def __init__(
        self,
        tools: Mapping[str, Tool],
        sandbox: Sandbox,
        checkpoints: Checkpoints,
        locks: WorkspaceLocks,
        services: Sequence[object],
    ) -> None:
        self.tools, self.sandbox, self.checkpoints = tools, sandbox, checkpoints
        self._locks, self._services = locks, services

    def paths(self, root: Path) -> Paths:
        return Paths(root, self.sandbox)

    def workspace(self, root: Path, draft: Sequence[e.Change] = ()) -> Workspace:
        return Workspace(Draft(root, self.checkpoints, draft), self.sandbox)

    async def effects(self, step: Step, root: Path) -> frozenset[Effect]:
        """A program that cannot be rehearsed acts outside. A call that is not valid has no effects."""
        try:
            tool, arguments = self._parsed(step)
        except Invalid:
            return frozenset()
        effects = arguments.effects(tool.effects)
        return effects | {Effect.OUTSIDE} if Effect.RUNS_CODE in effects and await self._obstacle(root) else effects

    async def call(self, order: Order) -> Events:
        """Yields a request for approval, or else the call's start and end."""
        started, effects = time.perf_counter(), await self.effects(order.step, order.root)
        is_live = not LASTING.isdisjoint(effects)
        checkpointed = is_live and Effect.WRITES_WORKSPACE in effects
        sandbox = self.sandbox.opening([unspell(path) for path in order.opened])
        workspace = Workspace(Draft(order.root, self.checkpoints, order.draft), sandbox, effects, order.turn)
        try:
            tool, arguments = self._parsed(order.step)
            if order.refusal:
                raise Problem(order.refusal)
            provided = [workspace, order.occasion, *self._services]
            review = await tool.reviewed(arguments, provided)
            insistence = order.insistence or review.doubt
            if checkpointed:
                insistence = insistence or self.sandbox.gap(order.root, writes=True) or ""
                insistence = await self._checkpoint(order, None) or insistence
            runs_code = Effect.RUNS_CODE in effects
            reads = await asyncio.to_thread(workspace.paths.outside, previews.shown(order.step)) if runs_code else []
            if reads or insistence or (is_live and not order.is_implied):
                fingerprint = await asyncio.to_thread(previews.fingerprint, order.step, order.root, review.doubt)
                if reads or fingerprint != order.approved:
                    reason = insistence or (await self._obstacle(order.root) if runs_code else "")
                    shown = review.preview or previews.shown(order.step)
                    yield self._question(order, effects, reason, shown, fingerprint, reads)
                    return
            rehearsed = not is_live and Effect.WRITES_WORKSPACE in effects
            yield e.ToolStarted(index=order.index, step=order.step, effects=sorted(effects), rehearsed=rehearsed)
            result = await tool.run(arguments, provided)
            finished = _finished(order, "ok" if result.ok else "failed", result)
            if rehearsed and (made := await asyncio.to_thread(workspace.draft.since_start)):
                finished.rehearsed = made if result.ok else []
                finished.output += "" if result.ok else "\nWhat it had changed was dropped."
        except (Problem, OSError) as error:
            if isinstance(error, OutOfBounds) and not is_live:
                fingerprint = await asyncio.to_thread(previews.fingerprint, order.step, order.root)
                yield self._question(order, effects, "", previews.shown(order.step), fingerprint, error.paths)
                return
            finished = _refused(order, error)
        if checkpointed:
            await uninterrupted(self._add_changes, order, finished)
            await uninterrupted(self._remove_protected, order, finished)
        finished.usage = Usage(tool_seconds=time.perf_counter() - started)
        yield finished
        if checkpointed:
            self.release(order.turn, with_checkpoint=True)

    async def apply(self, order: Order) -> Events:
        """Make the draft real, exactly as it was shown."""
        started, draft = time.perf_counter(), Draft(order.root, self.checkpoints, order.draft)
        effects = frozenset({Effect.WRITES_WORKSPACE})
        try:
            await self._locks.acquire(order.turn, order.root)
            outstanding = await asyncio.to_thread(applying.outstanding, draft)
            lasting = await self._checkpoint(order, outstanding)
            effects |= {Effect.OUTSIDE} if lasting else set()
            reason, fingerprint = order.insistence or lasting, applying.fingerprint(draft)
            if (reason or not order.is_implied) and fingerprint != order.approved:
                shown = order.caption + await self.preview(order.root, order.draft)
                yield self._question(order, effects, reason, shown, fingerprint)
                return
            yield e.ToolStarted(index=order.index, step=Step(tool=APPLY), effects=sorted(effects))
            await uninterrupted(applying.apply, draft, outstanding)
            finished = _finished(order, "ok", ToolResult())
        except (Problem, OSError) as error:
            finished = _refused(order, error)
        await uninterrupted(self._add_changes, order, finished)
        finished.output = finished.output or await asyncio.to_thread(changes.describe, finished.changes)
        finished.usage = Usage(tool_seconds=time.perf_counter() - started)
        yield finished
        self.release(order.turn, with_checkpoint=True)

    async def preview(self, root: Path, draft: Sequence[e.Change]) -> str:
        whole = await asyncio.to_thread(Draft(root, self.checkpoints, draft).whole)
        diffs = "".join(change.diff for change in changes.shown_diffs(whole))
        return "\n".join([*changes.sentences(whole, LISTED_CHANGES, "\n  "), diffs]).rstrip("\n")

    async def mark_unknown(self, order: Order, why: str) -> Events:
        finished = e.ToolFinished(index=order.index, outcome="unknown", output=why)
        await uninterrupted(self._add_changes, order, finished)
        yield finished
        self.release(order.turn, with_checkpoint=True)

    def release(self, turn: str, with_checkpoint: bool = False) -> None:
        self._locks.release(turn)
        if with_checkpoint:
            self.checkpoints.discard(turn)

    def _parsed(self, step: Step) -> tuple[Tool, Arguments]:
        if step.tool not in self.tools:
            raise Invalid(f"{step.tool} is not a tool.")
        return self.tools[step.tool], self.tools[step.tool].parse(step.args)

    async def _obstacle(self, root: Path) -> str:
        """Why no program can be rehearsed in this workspace."""
        if self.sandbox.backend is None:
            return "There is no sandbox, so this cannot be rehearsed."
        try:
            if not await self.sandbox.can_overlay(root):
                await asyncio.to_thread(self.checkpoints.check_size, root)
        except TooLarge as error:
            return f"This cannot be rehearsed. {error}"
        return ""

    async def _checkpoint(self, order: Order, made: list[e.Change] | None) -> str:
        """Say so if none can be taken."""
        await self._locks.acquire(order.turn, order.root)
        self.checkpoints.discard(order.turn)
        try:
            await uninterrupted(self.checkpoints.take, order.turn, order.root, made)
        except (TooLarge, DiskFull, OSError) as error:
            return f"This cannot be undone. {error}"
        return ""

    def _add_changes(self, order: Order, finished: e.ToolFinished) -> None:
        try:
            finished.changes = self.checkpoints.changes_since(order.turn, order.root)
        except (Problem, OSError) as error:
            finished.output = f"{finished.output} {error}".strip()
        if order.step.tool == APPLY:
            draft = Draft(order.root, self.checkpoints, order.draft)
            finished.changes = [each for each in finished.changes if applying.is_drafted(draft, each.path, each.after)]

    def _question(
        self,
        order: Order,
        effects: frozenset[Effect],
        reason: str,
        preview: str,
        fingerprint: str,
        reads: Sequence[str] = (),
    ) -> e.ApprovalRequested:
        self.release(order.turn, with_checkpoint=True)
        if reads:
            reason = f"{reason} {OutOfBounds(list(reads))}".strip()
        return e.ApprovalRequested(
            id=new_id(),
            index=order.index,
            step=order.step,
            effects=sorted(effects),
            reason="The files changed while this waited for approval." if order.approved and not reads else reason,
            preview=preview,
            fingerprint=fingerprint,
            reads=list(reads),
            folders=lasting_grants(reads),
        )

    def _remove_protected(self, order: Order, finished: e.ToolFinished) -> None:
        """A mount can guard only a path that exists, so one that a command has created is taken back."""
        planted = []
        for change in finished.changes if self.sandbox.enabled and self.sandbox.backend else ():
            path = under(order.root, change.path)
            content = path if change.after and change.after.kind == "file" else None
            if change.after and change.after.kind != "folder" and self.sandbox.policy.forbids_creating(path, content):
                planted.append(Shift(path=change.path, before=change.after, after=change.before, traits=change.traits))
        if planted:
            removed = {shift.path for shift in planted} - Transition(order.root, self.checkpoints, planted).run().keys()
            finished.changes = [change for change in finished.changes if change.path not in removed]
            finished.outcome = "blocked"
            finished.output = f"The command wrote {planted[0].path}, which is protected, so that was taken back."


def _finished(order: Order, outcome: e.Outcome, result: ToolResult) -> e.ToolFinished:
    # A little over the room, so that a tool's own page is never cut.
    output = without_middle(result.output.encode(errors="replace").decode(), order.occasion.room + 100)
    return e.ToolFinished(
        index=order.index,
        outcome=outcome,
        output=output,
        summary=result.summary,
        sources=list(result.sources),
        edits=list(result.edits),
        is_whole=result.is_whole,
        rest=result.rest,
        attachments=list(result.attachments),
    )


def _refused(order: Order, error: Exception) -> e.ToolFinished:
    outcome: e.Outcome = (
        "error" if isinstance(error, Invalid) else "not_found" if isinstance(error, NotFound) else "blocked"
    )
    return _finished(order, outcome, ToolResult(str(error)))
