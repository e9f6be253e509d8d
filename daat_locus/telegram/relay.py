"""Follows one conversation, and turns its replies, approvals and files into letters for its chat."""

import time
from contextlib import aclosing, suppress

from telegram.error import TelegramError

from daat_locus.core import events as e
from daat_locus.core.changes import net_changes
from daat_locus.core.errors import NotFound
from daat_locus.core.text import clip, fenced
from daat_locus.core.turn import Turn
from daat_locus.runtime.streams import Streams
from daat_locus.store.log import Log
from daat_locus.store.notices import Notice, NoticeStore
from daat_locus.store.telegram import Letter, Link, TelegramStore
from daat_locus.telegram.formatting import messages
from daat_locus.telegram.outbox import Outbox

PREVIEW_SECONDS = {False: 1.2, True: 3.5}  # by whether the chat is a group, within Telegram's rates
SENT_FILES = 5


def letters_for(markdown: str, thread: int | None) -> list[Letter]:
    return [part | {"thread": thread} for part in messages(markdown)]


def _approval_letters(event: e.ApprovalRequested, thread: int | None) -> list[Letter]:
    about = f"**{event.step.tool} needs approval** ({', '.join(event.effects)}). {event.reason}"
    letters = letters_for(f"{about}\n\n{fenced(event.preview or str(event.step))}", thread)
    letters[-1]["buttons"] = [("Approve", f"approve {event.id}"), ("Deny", f"deny {event.id}")]
    if event.folders:
        letters[-1]["buttons"].append((clip(f"Always allow {', '.join(event.folders)}", 60), f"always {event.id}"))
    return letters


def _notice_buttons(notice: Notice) -> list[tuple[str, str]]:
    snoozes = [("In 10 minutes", f"snooze {notice.id} 10"), ("In an hour", f"snooze {notice.id} 60")]
    return [("Seen", f"seen {notice.id}"), *snoozes * (notice.kind == "reminder")]


def notice_letters(log: Log, number: int) -> list[Letter]:
    """For a notice from a conversation that is not in Telegram."""
    notice = NoticeStore(log).get(number)
    if notice.kind == "approval":
        pending = log.turn(notice.session, notice.turn).pending_approval
        is_waiting = pending and pending.id == notice.approval
        return (
            [*letters_for(fenced(notice.text), None), *_approval_letters(pending, None)]
            if pending and is_waiting
            else []
        )
    letters = letters_for(notice.text, None) or letters_for("Done.", None)
    letters[-1]["buttons"] = _notice_buttons(notice)
    return letters


class Relay:
    def __init__(self, session: str, log: Log, streams: Streams, store: TelegramStore, outbox: Outbox) -> None:
        self._session, self._log, self._streams, self._store, self._outbox = session, log, streams, store, outbox
        self._text, self._shown_at = "", 0.0

    async def run(self) -> None:
        with suppress(NotFound):  # the conversation was deleted
            async with aclosing(self._streams.follow(self._session, self._link.cursor)) as events:
                async for event in events:
                    if isinstance(event, e.TurnEnded | e.ApprovalRequested):
                        link = self._link
                        await self._store.finish_event(link, event.seq, self._letters(link, event))
                        self._outbox.wake()
                    if not isinstance(event, e.Live):
                        self._text = ""
                    elif event.type == "text_delta":
                        await self._preview(event)

    @property
    def _link(self) -> Link:
        if link := self._store.link_of(self._session):
            return link
        raise NotFound("The conversation was deleted.")

    def _turn_for(self, link: Link, turn_id: str | None) -> Turn | None:
        """What was asked elsewhere is answered there, and a revoked person hears nothing more."""
        turn = self._log.turn(self._session, turn_id or "")
        return turn if turn.queued.source != "api" and (link.chat < 0 or self._store.is_approved(link.chat)) else None

    def _letters(self, link: Link, event: e.TurnEnded | e.ApprovalRequested) -> list[Letter]:
        if not (turn := self._turn_for(link, event.turn)):
            return []
        if isinstance(event, e.ApprovalRequested):
            letters = _approval_letters(event, link.thread)
        else:
            letters = letters_for(event.answer, link.thread) or letters_for("Done.", link.thread)
            if (notice := NoticeStore(self._log).of_turn(link.session, turn.id)) and notice.kind != "approval":
                letters[-1]["buttons"] = _notice_buttons(notice)
            letters += [{"session": link.session, "file": path, "thread": link.thread} for path in _written(turn)]
            letters += [{"copy": each.content, "file": each.name, "thread": link.thread} for each in turn.attachments]
        letters[0]["edits"] = link.preview
        return letters

    async def _preview(self, delta: e.Live) -> None:
        if not self._text:
            self._shown_at = time.monotonic()
        self._text += delta.text
        link = self._link
        if time.monotonic() - self._shown_at < PREVIEW_SECONDS[link.chat < 0] or self._outbox.is_busy(link.chat):
            return
        if self._turn_for(link, delta.turn):
            letter: Letter = {
                "text": f"{clip(self._text, 2000)} …",
                "entities": [],
                "thread": link.thread,
                "edits": link.preview,
            }
            with suppress(TelegramError):  # the whole reply follows through the outbox
                await self._store.set_preview(self._session, await self._outbox.show(link.chat, letter))
        self._shown_at = time.monotonic()


def _written(turn: Turn) -> list[str]:
    """The files with new content, if they are few. A moved file has none."""
    changes = net_changes(turn.changes)
    old = {change.before.content for change in changes if change.before}
    new = [
        c.path
        for c in changes
        if c.after and c.after.kind == "file" and c.after.content not in old and not c.after.is_empty_file
    ]
    return new if len(new) <= SENT_FILES else []
