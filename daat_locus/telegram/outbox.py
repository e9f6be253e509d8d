"""Sends each chat's stored letters in order, until Telegram has taken or refused them."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError

from daat_locus.core.errors import NotFound, Problem
from daat_locus.store.telegram import Letter, TelegramStore

log = logging.getLogger(__name__)
LONGEST_PAUSE = 60
UPLOAD_SECONDS = 300
# Telegram would fetch a link to preview it, and so send away whatever a model put in it.
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


def seconds_to_wait(error: RetryAfter) -> float:
    wait = error.retry_after
    return float(wait) if isinstance(wait, int) else wait.total_seconds()


class Outbox:
    def __init__(
        self,
        bot: Bot,
        store: TelegramStore,
        tasks: asyncio.TaskGroup,
        locate: Callable[[Letter], Path],
        unfold: Callable[[int], list[Letter]],
    ) -> None:
        self._bot, self._store, self._tasks, self._locate = bot, store, tasks, locate
        self._unfold = unfold
        self._sending: set[int] = set()

    def wake(self) -> None:
        for chat in set(self._store.chats_with_letters()) - self._sending:
            self._sending.add(chat)
            self._tasks.create_task(self._drain(chat))

    def is_busy(self, chat: int) -> bool:
        return chat in self._sending

    async def show(self, chat: int, letter: Letter) -> int:
        """Send or edit one message, and return its id."""
        buttons = [InlineKeyboardButton(label, callback_data=data) for label, data in letter.get("buttons", [])]
        options: dict[str, Any] = {
            "text": letter["text"],
            "chat_id": chat,
            "entities": [MessageEntity(**entity) for entity in letter["entities"]],
            "reply_markup": InlineKeyboardMarkup([buttons]) if buttons else None,
            "link_preview_options": NO_PREVIEW,
        }
        try:
            if not letter.get("edits"):
                return (await self._bot.send_message(message_thread_id=letter["thread"], **options)).message_id
            await self._bot.edit_message_text(message_id=letter["edits"], **options)
        except BadRequest as error:
            if "not modified" not in error.message.lower():
                # Give up the least that may be at fault: formatting, then the message to edit, then the topic.
                spare = next((part for part in ("entities", "edits", "thread") if letter.get(part)), None)
                if spare is None:
                    raise
                return await self.show(chat, letter | {spare: [] if spare == "entities" else None})
        return int(letter["edits"])

    async def _drain(self, chat: int) -> None:
        pause = 1
        try:
            while found := self._store.next_letter(chat):
                try:
                    await self._deliver(chat, found[1])
                except ChatMigrated as moved:
                    await self._store.move_chat(chat, moved.new_chat_id)
                    self.wake()
                    continue
                except (BadRequest, Forbidden) as error:
                    log.warning("Telegram refused a reply to chat %s: %s", chat, error)
                except TelegramError as error:
                    await asyncio.sleep(seconds_to_wait(error) if isinstance(error, RetryAfter) else pause)
                    pause = min(pause * 2, LONGEST_PAUSE)
                    continue
                await self._store.remove_letter(found[0])
                pause = 1
        finally:
            self._sending.discard(chat)

    async def _deliver(self, chat: int, letter: Letter) -> None:
        if "notice" in letter:
            with suppress(NotFound):  # its conversation was deleted
                for part in self._unfold(letter["notice"]):
                    await self.show(chat, part)
            return
        if "file" not in letter:
            await self.show(chat, letter)
            return
        try:
            data = await asyncio.to_thread(self._locate(letter).read_bytes)
        except (Problem, OSError) as error:
            await self.show(chat, letter | {"text": f"{letter['file']} was not sent. {error}", "entities": []})
            return
        name = Path(letter["file"]).name
        await self._bot.send_document(
            chat, data, filename=name, message_thread_id=letter["thread"], write_timeout=UPLOAD_SECONDS
        )
