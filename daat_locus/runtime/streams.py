"""Follows a conversation: stored events come from the log, so a slow reader loses none of them."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncGenerator

from daat_locus.core.events import Event, Live
from daat_locus.store.log import Log

PAGE = 200
LIVE_BACKLOG = 2000


class _Follower:
    def __init__(self) -> None:
        self.wake = asyncio.Event()
        self.log_grew = True
        self.live: deque[tuple[int, Live]] = deque(maxlen=LIVE_BACKLOG)


class Streams:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._followers: defaultdict[str, set[_Follower]] = defaultdict(set)
        self._spoken: dict[str, tuple[str | None, str]] = {}
        self._change = asyncio.Event()
        log.on_append = self._log_grew

    def next_change(self) -> asyncio.Event:
        """It is set when any conversation or notice next changes."""
        return self._change

    def note_change(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    def speaking(self, session: str) -> tuple[str | None, str]:
        """The turn whose answer is streaming, and the text so far."""
        return self._spoken.get(session, (None, ""))

    def spoken(self, session: str, turn: str | None) -> str:
        return self.speaking(session)[1] * (self.speaking(session)[0] == turn)

    def hush(self, session: str, turn: str) -> None:
        if self.spoken(session, turn):
            del self._spoken[session]

    def publish(self, session: str, message: Live) -> None:
        if message.type == "text_delta":
            self._spoken[session] = (message.turn, self.spoken(session, message.turn) + message.text)
        if followers := self._followers.get(session):
            position = self._log.last_seq(session)
            for follower in followers:
                follower.live.append((position, message))
                follower.wake.set()

    async def follow(self, session: str, after: int, with_title: bool = False) -> AsyncGenerator[Event | Live]:
        """Runs until it is closed, or raises NotFound once the conversation is deleted."""
        follower = _Follower()
        self._followers[session].add(follower)
        try:
            if with_title and (title := self._log.session(session).title):
                follower.live.append((after, Live(type="title", text=title)))
            while True:
                follower.wake.clear()
                while follower.live and follower.live[0][0] <= after:
                    yield follower.live.popleft()[1]
                if follower.log_grew or follower.live:
                    follower.log_grew = False
                    self._log.session(session)
                    # Stop where the next live message belongs, to keep the two in order.
                    limit = min(follower.live[0][0] - after, PAGE) if follower.live else PAGE
                    for event in self._log.events(session, after, limit):
                        after, follower.log_grew = event.seq, True
                        yield event
                    await asyncio.sleep(0)
                else:
                    await follower.wake.wait()
        finally:
            self._followers[session].discard(follower)
            if not self._followers[session]:
                del self._followers[session]

    def _log_grew(self, session: str) -> None:
        self.note_change()
        for follower in self._followers.get(session, ()):
            follower.log_grew = True
            follower.wake.set()
