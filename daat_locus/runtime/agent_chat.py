"""The agent as a chat model. A chat app keeps no conversation id, so its last reply shows which one it means."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from daat_locus.core import events as e
from daat_locus.core.errors import Invalid, Problem
from daat_locus.core.model import Chunk, Finished, Message, Text, Usage
from daat_locus.core.text import fenced, without_middle
from daat_locus.core.turn import Turn
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import ApprovalView, TurnRequest
from daat_locus.store.log import Log

SEARCHED_TURNS, QUOTED_MESSAGES, LONGEST_QUOTE = 200, 4, 600
# No model decides whether a person has agreed.
YES = re.compile(r"(?:(?:yes|y|yeah|yep|ok|okay|sure|go ahead|do it|ja|sí|si|oui|是|好|好的)(?: please| thanks)? ?)+")
NO = re.compile(r"(?:no|n|nope|nein|non|不|不要)(?: thanks| thank you)?(?P<instead> .+)?")
HOW_TO_ANSWER = 'Say "yes" to go ahead or "no" to leave it. After the "no", you can say what to do instead.'
ALREADY_ANSWERED = "That was already answered elsewhere, so nothing more was done."


def _question(approval: e.ApprovalRequested | ApprovalView) -> str:
    """The id makes sure that a yes can reach no other approval."""
    about = f"This has not been done yet, and needs your approval. {approval.reason}".strip()
    return f"{about}\n\n{fenced(approval.preview or str(approval.step))}\n\n{HOW_TO_ANSWER} (approval {approval.id})"


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[\w?？]+", text.casefold()))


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
        said = _plain(earlier[-1].content) if earlier and earlier[-1].role == "assistant" else ""
        asked = next((each for each in self._turns.approvals() if said.endswith(f"(approval {each.id})")), None)
        if asked and not (YES.fullmatch(_bare(last.content)) or NO.fullmatch(_bare(last.content))):
            yield Text(f"I could not take that as a yes or a no. {_question(asked)}")
            yield Finished("stop", Usage())
            return
        starting = self._decide(asked, last.content) if asked else self._start(earlier, said, last.content)
        session, turn, after = await asyncio.shield(starting)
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

    async def _decide(self, approval: ApprovalView, text: str) -> tuple[str, str, int]:
        refusal, after = NO.fullmatch(_bare(text)), self._store.last_seq(approval.session)
        feedback = text * bool(refusal and refusal["instead"])
        await self._turns.answer_approval(approval.id, "deny" if refusal else "approve", feedback)
        return approval.session, approval.turn, after

    async def _start(self, earlier: list[Message], said: str, text: str) -> tuple[str, str, int]:
        """The conversation, the turn, and the place in the log from which to follow it."""
        if HOW_TO_ANSWER in said and (YES.fullmatch(_bare(text)) or NO.fullmatch(_bare(text))):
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
