"""Polls the Bot API. An update is stored before it is confirmed, and handled from the store."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from telegram import Bot, Message, Update
from telegram.error import InvalidToken, NetworkError, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import TelegramSettings
from daat_locus.core.errors import Problem, TooLarge, Unavailable, first_cause
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.voice import Voice
from daat_locus.schedules.book import Schedules
from daat_locus.slash.commands import REGISTRY, Commands
from daat_locus.store.log import Log
from daat_locus.store.telegram import Letter, TelegramStore
from daat_locus.telegram.inbox import Inbox, thread_of
from daat_locus.telegram.outbox import Outbox, seconds_to_wait
from daat_locus.telegram.relay import Relay, letters_for, notice_letters

log = logging.getLogger(__name__)
LONGEST_PAUSE = 30
LARGEST_UPLOAD = 50 << 20
DOWNLOAD_TRIES = 4
OUTBOX_SECONDS = 1
PRIVACY_MODE = "In a group it hears only commands and replies, until you turn off /setprivacy at BotFather."


def make_bot(settings: TelegramSettings, home: Home) -> Bot:
    base = settings.api_url.rstrip("/")
    patient = HTTPXRequest(read_timeout=30, write_timeout=30, pool_timeout=30)
    return Bot(reveal(settings.bot_token, home).strip(), f"{base}/bot", f"{base}/file/bot", patient)


def explained(error: BaseException) -> Problem:
    """The library's own text for a refused token holds that token."""
    error = first_cause(error)
    if isinstance(error, InvalidToken):
        return Unavailable("Telegram refused the bot token.", "Run `daat-locus config set-telegram`.")
    if isinstance(error, NetworkError):
        return Unavailable(f"Telegram does not answer ({type(error).__name__}).", "Check the connection.")
    if "getUpdates request" in str(error):
        return Unavailable("Another program polls this bot (409).", "Stop it, or make a second bot.")
    return error if isinstance(error, Problem) else Unavailable(f"Telegram failed ({error}).")


class Transport:
    def __init__(
        self,
        home: Home,
        store: Log,
        streams: Streams,
        sessions: Sessions,
        turns: Turns,
        commands: Commands,
        schedules: Schedules,
        voice: Voice,
        report: Callable[[str], None],
    ) -> None:
        self._log, self._streams, self._sessions, self._turns, self._commands = (
            store,
            streams,
            sessions,
            turns,
            commands,
        )
        self._home, self._store, self._report = home, TelegramStore(store), report
        self._schedules, self._voice, self._pause = schedules, voice, 1

    async def run(self, settings: TelegramSettings) -> None:
        while True:
            try:
                async with make_bot(settings, self._home) as bot, asyncio.TaskGroup() as tasks:
                    await self._serve(bot, tasks, settings.poll_timeout_secs)
            except Exception as error:
                await self._stall(error)

    async def _stall(self, error: Exception) -> None:
        self._report(f"Stalled, and trying again. {explained(error)}")
        log.warning("%s", explained(error))
        await asyncio.sleep(seconds_to_wait(error) if isinstance(error, RetryAfter) else self._pause)
        self._pause = min(self._pause * 2, LONGEST_PAUSE)

    def _locate(self, letter: Letter) -> Path:
        if "copy" in letter:
            return self._sessions.stored_copy(letter["copy"])
        path = self._sessions.paths(letter["session"]).own_file(letter["file"])
        if path.stat().st_size > LARGEST_UPLOAD:
            raise TooLarge("Telegram takes 50 MB at most.", "Download it in the dashboard.")
        return path

    async def _serve(self, bot: Bot, tasks: asyncio.TaskGroup, poll_seconds: int) -> None:
        outbox, busy_chats = (
            Outbox(bot, self._store, tasks, self._locate, partial(notice_letters, self._log)),
            set[int](),
        )

        def follow(session: str) -> None:
            tasks.create_task(Relay(session, self._log, self._streams, self._store, outbox).run())

        inbox = Inbox(bot, self._log, self._sessions, self._turns, self._commands, self._schedules, self._voice, follow)

        async def send_what_others_post() -> None:
            while True:
                outbox.wake()
                await asyncio.sleep(OUTBOX_SECONDS)

        def dispatch() -> None:
            """One update at a time in each chat, so that a slow one holds up no other chat."""
            for key, body, state in self._store.unhandled():
                update = Update.de_json(json.loads(body), bot)
                if (chat := update.effective_chat.id if update.effective_chat else 0) not in busy_chats:
                    busy_chats.add(chat)
                    tasks.create_task(handle(update, chat, key, state == "started"))

        async def handle(update: Update, chat: int, key: str, was_started: bool) -> None:
            text, message = await _reply_to(inbox, update, key, was_started), update.effective_message
            await self._store.finish_update(
                key, chat, letters_for(text, thread_of(message) if isinstance(message, Message) else None)
            )
            busy_chats.discard(chat)
            outbox.wake()
            dispatch()

        for link in self._store.links():
            follow(link.session)
        tasks.create_task(send_what_others_post())
        with suppress(TelegramError):  # only the menu
            await bot.set_my_commands([(name, handler.__doc__ or name) for name, (_, handler) in REGISTRY.items()])
        offset, is_well = None, False
        hint = f" {PRIVACY_MODE}" * bool(bot.can_join_groups and not bot.can_read_all_group_messages)
        while True:
            dispatch()
            try:
                # After a fault, a poll that returns at once shows the recovery at once.
                updates = await bot.get_updates(
                    offset,
                    timeout=poll_seconds * is_well,
                    allowed_updates=["message", "edited_message", "callback_query"],
                )
            except TelegramError as error:
                if "webhook" in error.message.lower():
                    await bot.delete_webhook()
                is_well = False
                await self._stall(error)
                continue
            self._report(f"Connected as @{bot.username}.{hint}")
            self._pause, is_well = 1, True
            if updates:
                await self._store.receive({f"telegram {bot.id} {each.update_id}": each.to_json() for each in updates})
            # An offset is sent once, since ids start anew after an idle week.
            offset = updates[-1].update_id + 1 if updates else None


async def _reply_to(inbox: Inbox, update: Update, key: str, was_started: bool) -> str:
    for pause in range(DOWNLOAD_TRIES):
        try:
            return await inbox.handle(update, key, was_started)
        except (Problem, OSError) as problem:
            return str(problem)
        except TelegramError as error:
            await asyncio.sleep(seconds_to_wait(error) if isinstance(error, RetryAfter) else 2**pause)
        except Exception:
            log.exception("A Telegram update could not be handled")
            break
    return "That message could not be handled. Please send it again."
