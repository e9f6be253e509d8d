"""Slash commands: one registry for every transport."""

import difflib
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from pydantic import BaseModel

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.text import COMMAND, counted, fenced
from daat_locus.providers.models import Models
from daat_locus.runtime.alarms import typed_time
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.status import Status
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.schedules.book import Schedules
from daat_locus.store.log import Log
from daat_locus.undo.undoing import Undoing
from daat_locus.undo.wording import report

UNDO_LOOKS_BACK = 50


class CommandReply(BaseModel):
    text: str
    """Markdown."""
    session: str | None = None
    """A conversation to switch to."""
    turn: str | None = None
    """A turn that the command started."""


class Completion(BaseModel):
    text: str
    help: str


Handler = Callable[["Commands", str, str | None], Awaitable[CommandReply | str]]
REGISTRY: dict[str, tuple[str, Handler]] = {}


def command(name: str, usage: str = "") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        REGISTRY[name] = (usage, handler)
        return handler

    return register


def _needed(session: str | None) -> str:
    if session is None:
        raise Invalid("This command needs a conversation.", "Open one, or pass its id as `session`.")
    return session


class Commands:
    def __init__(
        self,
        store: Log,
        sessions: Sessions,
        turns: Turns,
        undoing: Undoing,
        status: Status,
        schedules: Schedules,
        models: Models,
        knowledge: Knowledge,
        settings: Callable[[], Settings],
    ) -> None:
        self._schedules, self._models, self._knowledge, self._settings = schedules, models, knowledge, settings
        self._store, self._sessions, self._turns, self._status = store, sessions, turns, status
        self._undoing = undoing

    async def run(self, text: str, session: str | None, workspace: str | None = None) -> CommandReply:
        """Without a conversation, /undo takes the last changes in `workspace`."""
        match = COMMAND.fullmatch(text)
        if not match:
            raise Invalid("A command begins with a slash.", "See /help.")
        name = match[1].lower()
        if name not in REGISTRY:
            nearest = difflib.get_close_matches(name, REGISTRY, 1, 0)[0]
            raise NotFound(f"There is no command /{name}.", f"Did you mean /{nearest}? See /help.")
        if session is not None:
            self._store.session(session)
        elif name == "undo" and workspace:
            latest = self._store.latest("workspace", os.path.realpath(workspace.replace("\0", "")), UNDO_LOOKS_BACK)
            return CommandReply(text=await self._undo_first(latest, match[2] or ""))
        reply = await REGISTRY[name][1](self, (match[2] or "").strip(), session)
        return reply if isinstance(reply, CommandReply) else CommandReply(text=reply)

    def completions(self, session: str | None) -> list[Completion]:
        skills = [skill for skill in self._knowledge.skills.all(self.workspace(session)) if not skill.fault]
        return [
            *(Completion(text=f"/{name}", help=handler.__doc__ or "") for name, (_, handler) in REGISTRY.items()),
            *(Completion(text=f"${skill.name}", help=skill.description) for skill in skills),
        ]

    def workspace(self, session: str | None) -> Path:
        default = self._settings().daemon.workspace.expanduser().resolve()
        return Path(self._store.session(session).workspace) if session else default

    @command("help")
    async def help(self, _: str, session: str | None) -> str:
        """List the commands."""
        return "\n".join(f"- `{f'/{name} {usage}'.strip()}`: {run.__doc__}" for name, (usage, run) in REGISTRY.items())

    @command("status")
    async def status(self, _: str, session: str | None) -> str:
        """Show the models, the sandbox and the open turns."""
        view = self._status.view()
        lines = [
            f"daat-locus {view.version} is {'ready' if view.ready else 'not ready'}.",
            *(f"Model `{m.key}` (`{m.model_id}`): {m.state}. {m.detail}".strip() for m in view.models),
            f"Sandbox: {view.sandbox}. {counted(view.open_turns, 'open turn')}.",
            f"Index: {view.index}",
            *(f"{name}: {state}" for name, state in view.connections.items()),
            *view.notices,
        ]
        return "\n".join(f"- {line}" for line in lines)

    @command("new", "[TITLE]")
    async def new(self, title: str, session: str | None) -> CommandReply:
        """Start a conversation in the same workspace."""
        old = self._store.session(session) if session else None
        created = await self._sessions.create(title[:200], old.workspace if old else None, bool(old and old.shared))
        return CommandReply(text="Started a new conversation.", session=created.id)

    @command("model", "[KEY]")
    async def model(self, key: str, session: str | None) -> str:
        """List the models, or choose this conversation's."""
        models = self._models
        if key:
            models.check(key)
            await self._store.update_session(_needed(session), model=key)
            return f"This conversation now uses `{key}`."
        current = (session and self._store.session(session).model) or models.roles["planner"]
        return "\n".join(
            f"- `{m.key}`: `{m.model_id}`{' (in use)' * (m.key == current)}" for m in models.states.values()
        )

    @command("plan", "REQUEST")
    async def plan(self, request: str, session: str | None) -> CommandReply:
        """Show the plan for a request, and change nothing."""
        turn = await self._sessions.say(_needed(session), TurnRequest(text=request, dry_run=True, wait=True))
        return CommandReply(text=turn.ended.answer if turn.ended else "The dry run is queued.", turn=turn.id)

    @command("cancel")
    async def cancel(self, _: str, session: str | None) -> str:
        """Stop this conversation's running and queued turns."""
        turns = self._store.open_turns(_needed(session))
        for owner, turn, _status in reversed(turns):
            await self._turns.cancel(owner, turn)
        return f"Stopped {counted(len(turns), 'turn')}."

    @command("undo", "[preview] [earlier]")
    async def undo(self, arguments: str, session: str | None) -> str:
        """Take back the last turn that changed files, notes or schedules."""
        return await self._undo_first(self._store.latest("session", _needed(session), UNDO_LOOKS_BACK), arguments)

    async def _undo_first(self, turns: list[tuple[str, str]], arguments: str) -> str:
        options = set(arguments.lower().split())
        if not options <= {"preview", "earlier"}:
            raise Invalid("That is not a form of /undo.", f"Use /undo {REGISTRY['undo'][0]}.")
        for session, turn_id in turns:
            turn = self._store.turn(session, turn_id)
            if not turn.can_be_undone or (turn.undone and "earlier" in options):
                continue
            # One that was found to be undone already is passed over, unless its change has come back since.
            if turn.undone and not turn.undone.kept and not (await self._undoing.preview(session, turn_id)).has_effect:
                continue
            if "preview" in options:
                return report(await self._undoing.preview(session, turn_id), is_preview=True)
            event = await self._undoing.undo(session, turn_id)
            again = "\n\n`/undo` tries this turn again, and `/undo earlier` passes over it."
            return report(event) + again * bool(event.kept)
        raise Conflict("No recent turn has changes to undo.")

    @command("compact")
    async def compact(self, _: str, session: str | None) -> str:
        """Summarise the earlier turns to free the model's context."""
        event = await self._sessions.compact(_needed(session))
        return (
            "Summarising failed, so the earlier turns were trimmed." if event.trimmed else f"Summary: {event.summary}"
        )

    @command("debug")
    async def debug(self, _: str, session: str | None) -> str:
        """Show the exact prompts of the last turn."""
        requests = self._turns.last_prompts.get(_needed(session))
        if not requests:
            return "No prompt has been sent in this conversation lately."
        prompts = ("\n\n".join(f"[{m.role}]\n{m.content}" for m in request.messages) for request in requests)
        return "\n\n".join(f"Call {number}:\n\n{fenced(text)}" for number, text in enumerate(dict.fromkeys(prompts), 1))

    @command("schedules", "[list | pause ID | resume ID | move ID TIME | delete ID]")
    async def schedules(self, arguments: str, session: str | None) -> str:
        """List, pause, resume, move or delete reminders and schedules."""
        match arguments.split():
            case [] | ["list"]:
                pass
            case ["pause" | "resume" as action, schedule]:
                await self._schedules.set_paused(schedule, action == "pause")
            case ["move", schedule, *when] if when:
                await self._schedules.move(schedule, await typed_time(self._models, " ".join(when)))
            case ["delete", schedule]:
                await self._schedules.delete(schedule)
            case _:
                raise Invalid("That is not a form of /schedules.", f"Use /schedules {REGISTRY['schedules'][0]}.")
        return self._schedules.listing(session)

    @command("skills", "[list | show NAME | disable NAME | enable NAME | reload]")
    async def skills(self, arguments: str, session: str | None) -> str:
        """List, show, disable, enable or reload skills."""
        library, workspace = self._knowledge.skills, self.workspace(session)
        action, _, name = arguments.partition(" ")
        if action == "reload":
            library.reload()
            return f"Found {counted(len(library.all(workspace)), 'skill')}."
        if action in ("", "list"):
            lines = [f"- `{s.name}` ({state}): {s.fault or s.description}" for s, state in library.states(workspace)]
            return (
                "\n".join(lines)
                or f"There are no skills. Put a folder with a SKILL.md in `{self._knowledge.home.skills}`."
            )
        if action not in ("show", "enable", "disable") or not name:
            raise Invalid("That is not a form of /skills.", f"Use /skills {REGISTRY['skills'][0]}.")
        skill = library.find(workspace, name.strip().removeprefix("$"))
        if action != "show":
            library.set_enabled(skill, action == "enable")
        state = dict(library.states(workspace))[skill]
        details = f"\n\n`{skill.path}`\n\n{fenced(skill.fault or skill.body)}" if action == "show" else ""
        return f"`{skill.name}` is {state}.{details}"
