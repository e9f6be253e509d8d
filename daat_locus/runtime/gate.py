"""Every tool call passes here: validation, approval, checkpoint, the call itself, and its record."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from daat_locus.agent.conversation import Conversation
from daat_locus.core import events as e
from daat_locus.core.errors import Invalid, NotFound, Problem, TooLarge
from daat_locus.core.model import Model, Usage
from daat_locus.core.tool import Effect, Tool, ToolResult
from daat_locus.core.turn import Call, Turn
from daat_locus.runtime import consent, previews
from daat_locus.runtime.locks import WorkspaceLocks
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.sandbox.workspace import Workspace
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.log import new_id

T = TypeVar("T")
Record = Callable[[e.Event], Awaitable[None]]
CHARACTERS_PER_TOKEN = 3
# Reading costs a small model seconds per hundred tokens, so it gets a long file's matching passages instead.
SMALL_READ_CHARACTERS = 2400
INTERRUPTED = "The daemon stopped while this step ran, so it is not known whether it finished."


async def uninterrupted(work: Callable[..., T], *arguments: Any) -> T:
    """Run in a thread, and let it end before a cancellation goes on."""
    future = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise


class Gate:
    def __init__(
        self, tools: Mapping[str, Tool], sandbox: Sandbox, checkpoints: Checkpoints, locks: WorkspaceLocks
    ) -> None:
        self.tools = tools
        self.sandbox = sandbox
        self.checkpoints = checkpoints
        self.locks = locks

    async def call(self, conversation: Conversation, call: Call, root: Path, reader: Model, record: Record) -> None:
        """Record either a request for approval, or the call's start and end."""
        turn, started = conversation.turn, time.perf_counter()
        outcome: Any
        try:
            result = await self._attempt(conversation, call, root, reader, record)
            if result is None:
                return
            outcome = "ok" if result.ok else "failed"
        except (Problem, OSError) as error:
            result = ToolResult(str(error))
            outcome = (
                "error" if isinstance(error, Invalid) else "not_found" if isinstance(error, NotFound) else "blocked"
            )
        changes = await uninterrupted(self.checkpoints.changes_since, turn.id, root)
        if breach := await self._revert_protected(root, changes):
            result, outcome, changes = ToolResult(breach), "blocked", []
        finished = e.ToolFinished(
            index=call.index,
            outcome=outcome,
            output=_cut(result.output, reader),
            summary=_cut(result.summary, reader),
            changes=changes,
            usage=Usage(tool_seconds=time.perf_counter() - started),
        )
        await record(finished)
        self.checkpoints.discard(turn.id)

    async def mark_unknown(self, turn: Turn, call: Call, root: Path, record: Record, why: str = INTERRUPTED) -> None:
        changes = await uninterrupted(self.checkpoints.changes_since, turn.id, root)
        await record(e.ToolFinished(index=call.index, outcome="unknown", output=why, changes=changes))
        self.checkpoints.discard(turn.id)

    async def roll_back(self, holder: str, root: Path, changes: list[e.Change]) -> tuple[list[e.Change], list[str]]:
        await self.locks.acquire(holder, root)
        return await uninterrupted(self.checkpoints.restore, root, changes)

    async def _attempt(
        self, conversation: Conversation, call: Call, root: Path, reader: Model, record: Record
    ) -> ToolResult | None:
        turn = conversation.turn
        self.checkpoints.discard(turn.id)
        if call.step.tool not in self.tools:
            raise Invalid(f"{call.step.tool} is not a tool.")
        tool = self.tools[call.step.tool]
        consent.check_allowed(tool, conversation)
        known = {"request": turn.text, "conversation": conversation.id}
        hidden = {name: known[each["holds"]] for name, each in tool.parameters.items() if each.get("holds") in known}
        arguments = tool.parse(call.step.args | hidden)
        effects = arguments.effects(tool.effects)
        room = reader.profile.tool_output_max_tokens * CHARACTERS_PER_TOKEN
        room = min(room, SMALL_READ_CHARACTERS) if reader.profile.small else room
        workspace = Workspace(root, self.sandbox, effects, room, turn.queued.timezone)
        writes, runs_code = Effect.WRITES_WORKSPACE in effects, Effect.RUNS_CODE in effects
        if runs_code and self.sandbox.backend is None:
            effects |= {Effect.OUTSIDE}
        if writes:
            await self.locks.acquire(turn.id, root)
        # A typed tool only stages its edits, so it can run before anyone has agreed to them.
        staged = await tool.run(arguments, workspace) if writes and not runs_code else None
        if runs_code and "path" in call.step.args:
            workspace.file(call.step.args["path"])
        insist = consent.insistence(tool, call, conversation) or (runs_code and self.sandbox.gap(root, writes)) or ""
        if writes:
            paths = None if runs_code else [workspace.name(path) for path in previews.touched(workspace)]
            try:
                await uninterrupted(self.checkpoints.take, turn.id, root, paths)
            except (TooLarge, OSError) as error:
                insist, effects = insist or f"This cannot be undone. {error}", effects | {Effect.OUTSIDE}
        if insist or not consent.is_implied(tool, call, effects, turn):
            fingerprint = await asyncio.to_thread(previews.fingerprint, call.step, workspace)
            if not (call.decision and call.approval and call.approval.fingerprint == fingerprint):
                self.checkpoints.discard(turn.id)
                reason = "The files changed while this waited for approval." if call.decision else insist
                shown = await asyncio.to_thread(previews.preview, call.step, workspace)
                about = {"index": call.index, "step": call.step, "effects": sorted(effects), "fingerprint": fingerprint}
                await record(
                    e.ApprovalRequested.model_validate(about | {"id": new_id(), "reason": reason, "preview": shown})
                )
                return None
        await record(e.ToolStarted(index=call.index, step=call.step, effects=sorted(effects)))
        if staged is None:
            return await tool.run(arguments, workspace)
        await uninterrupted(workspace.apply_edits)
        return staged

    async def _revert_protected(self, root: Path, changes: list[e.Change]) -> str:
        """A mount can guard only a path that exists, so a command that creates a protected one is rolled back."""
        if self.sandbox.enabled and self.sandbox.backend:
            for change in changes:
                if (
                    change.after
                    and change.after.kind != "folder"
                    and self.sandbox.policy.forbids_creating(root / change.path)
                ):
                    await uninterrupted(self.checkpoints.restore, root, changes)
                    return f"The command wrote {change.path}, which is protected, so its changes were rolled back."
        return ""


def _cut(text: str, reader: Model) -> str:
    limit = reader.profile.tool_output_max_tokens
    text = text.encode(errors="replace").decode()
    keep = min(len(text), limit * 8)
    while (tokens := reader.count_tokens(text[: keep - keep // 3] + text[len(text) - keep // 3 :])) > limit:
        keep = keep * limit // tokens - 1
    if keep == len(text):
        return text
    note = f"[Cut: {len(text) - keep} of {len(text)} characters are left out here.]"
    return f"{text[: keep - keep // 3]}\n{note}\n{text[len(text) - keep // 3 :]}"
