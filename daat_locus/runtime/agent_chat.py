"""The agent as a chat model. A chat app keeps no conversation id, so its last reply shows which one it means."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from daat_locus.core import events as e
from daat_locus.core.errors import Invalid, Problem
from daat_locus.core.model import Chunk, Finished, Message, Text
from daat_locus.core.text import fenced, without_middle
from daat_locus.core.turn import Turn
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.store.log import Log

SEARCHED_TURNS, QUOTED_MESSAGES, LONGEST_QUOTE = 200, 4, 600
YES, NO = ("yes", "y"), ("no", "n")
HOW_TO_ANSWER = "Say yes to go ahead, no to leave it, or what to do instead."
ALREADY_ANSWERED = "That was already answered elsewhere, so nothing more was done."


def _question(approval: e.ApprovalRequested) -> str:
    """The id makes sure that a yes can reach no other approval."""
    return f"{approval.reason}\n\n{fenced(approval.preview or str(approval.step))}\n\n{HOW_TO_ANSWER} ({approval.id})"


def _plain(text: str) -> str:
    return " ".join(text.split())


class AgentChat:
    def __init__(self, store: Log, streams: Streams, sessions: Sessions, turns: Turns) -> None:
        self._store, self._streams, self._sessions, self._turns = store, streams, sessions, turns

    async def reply(self, messages: Sequence[Message]) -> AsyncGenerator[Chunk]:
        """Closing it early stops the turn."""
        *earlier, last = [each for each in messages if each.role in ("user", "assistant")] or messages[-1:]
        if last.role != "user":
            raise Invalid("The last message must be the user's.")
        session, turn, after = await asyncio.shield(self._start(earlier, last.content))
        shown, is_over = "", False
        try:
            yield Text("")
            async with aclosing(self._streams.follow(session, after)) as events:
                async for event in events:
                    if event.turn == turn and isinstance(event, e.TurnEnded | e.ApprovalRequested):
                        break
                    if isinstance(event, e.Live):  # progress keeps the connection alive
                        text = event.text * (event.type == "text_delta" and event.turn == turn)
                        shown += text
                        yield Text(text)
            is_over = True
        finally:
            if not is_over:
                with suppress(Problem):
                    await asyncio.shield(self._turns.cancel(session, turn))
        whole = _question(event) if isinstance(event, e.ApprovalRequested) else _answer(self._store.turn(session, turn))
        yield Text(whole.removeprefix(shown.strip()) if whole.startswith(shown.strip()) else f"\n\n{whole}")
        yield Finished("stop", self._store.turn(session, turn).usage)

    async def _start(self, earlier: list[Message], text: str) -> tuple[str, str, int]:
        """The conversation, the turn, and the place in the log from which to follow it."""
        said = _plain(earlier[-1].content) if earlier and earlier[-1].role == "assistant" else ""
        for approval in self._turns.approvals():
            if said.endswith(f"({approval.id})"):
                word, after = text.strip(" .!\n").casefold(), self._store.last_seq(approval.session)
                feedback = text * (word not in (*YES, *NO))
                await self._turns.answer_approval(approval.id, "approve" if word in YES else "deny", feedback)
                return approval.session, approval.turn, after
        if HOW_TO_ANSWER in said and len(text.split()) == 1:
            raise Invalid(ALREADY_ANSWERED, "Start a new chat, or say what you want now.")
        session = self._session_of(said, earlier) if said else None
        is_foreign = not session and any(each.role == "user" for each in earlier)
        quoted = [f"{each.role}: {without_middle(each.content, LONGEST_QUOTE)}" for each in earlier[-QUOTED_MESSAGES:]]
        request = TurnRequest(text=text, quoted="\n".join(quoted) * is_foreign)
        if not text.strip():
            raise Invalid("The message is empty.")
        session = session or (await self._sessions.create()).id
        after = self._store.last_seq(session)
        return session, (await self._sessions.say(session, request)).id, after

    def _session_of(self, said: str, earlier: list[Message]) -> str | None:
        asked = {_plain(each.content) for each in earlier if each.role == "user"}
        for session, turn_id in self._store.private_turns(SEARCHED_TURNS, only_done=False):
            for turn in self._store.brief_turn(turn_id):
                if _plain(turn.queued.text) in asked and (
                    HOW_TO_ANSWER in said or said.endswith(_plain(_answer(turn)))
                ):
                    return session
        return None


def _answer(turn: Turn) -> str:
    return (turn.ended.answer if turn.ended else "") or "Done."
