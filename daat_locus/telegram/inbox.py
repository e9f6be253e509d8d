"""Turns one update into a message, a command, an approval or an upload."""

import re
from collections.abc import AsyncIterator, Callable

from telegram import Bot, CallbackQuery, Document, Message, PhotoSize, Update, User
from telegram import Voice as VoiceNote
from telegram.error import BadRequest, TelegramError

from daat_locus.core.errors import Conflict, Invalid, TooLarge
from daat_locus.core.text import fenced, inline, is_command
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.runtime.voice import Voice
from daat_locus.schedules.book import Schedules, describe
from daat_locus.slash.commands import Commands
from daat_locus.store.log import Log
from daat_locus.store.notices import NoticeStore
from daat_locus.store.telegram import TelegramStore
from daat_locus.telegram.quoting import own_and_quoted

LARGEST_DOWNLOAD = 20 << 20


def thread_of(message: Message) -> int | None:
    return message.message_thread_id if message.is_topic_message else None


class Inbox:
    def __init__(
        self,
        bot: Bot,
        log: Log,
        sessions: Sessions,
        turns: Turns,
        commands: Commands,
        schedules: Schedules,
        voice: Voice,
        follow: Callable[[str], None],
    ) -> None:
        self._bot, self._log, self._store, self._follow = bot, log, TelegramStore(log), follow
        self._schedules, self._voice = schedules, voice
        self._sessions, self._turns, self._commands = sessions, turns, commands

    async def handle(self, update: Update, key: str, was_started: bool) -> str:
        """Return what to say at once, in Markdown. A turn's reply comes from its log."""
        if update.callback_query:
            return await self._press(update.callback_query)
        message = update.message or update.edited_message
        if message and message.migrate_to_chat_id:
            await self._store.move_chat(message.chat_id, message.migrate_to_chat_id)
        if not message or not message.from_user or message.sender_chat:
            return ""
        if not self._store.is_approved(message.from_user.id):
            return await self._pair(message.from_user) if message.chat.type == "private" else ""
        known = self._store.session_of(message.chat_id, thread_of(message))
        last = self._log.recent_turns(known, 1) if known else []
        text, quoted = own_and_quoted(message, "".join(turn.ended.answer for turn in last if turn.ended))
        if addressed := re.match(r"(/\w+)@(\w+)", text):
            if addressed[2].lower() != self._bot.username.lower():
                return ""
            text = addressed[1] + text[addressed.end() :]
        text = text.removeprefix(f"@{self._bot.username}").strip()
        file = message.document or (message.photo[-1] if message.photo else None)
        if not (text or quoted or file or message.voice):
            return "I can take text, documents, photos and voice notes." if message.effective_attachment else ""
        session = known or await self._open(message)
        if update.edited_message:
            return await self._edited(message, session, text, quoted, key)
        if is_command(text):
            if was_started:  # a second /undo would undo another turn
                raise Conflict("The daemon restarted during that command.", "Check what it did before you repeat it.")
            await self._store.mark_started(key)
            reply = await self._commands.run("/help" if text == "/start" else text, session)
            if reply.session:
                await self._open(message, reply.session)
            return reply.text
        if self._sessions.has_turn(session, key):
            return ""
        name, heard = await self._save(file, session) if file else "", ""
        if message.voice:
            heard = await self._voice.transcribe(await _download(message.voice))
            is_own = not (message.forward_origin or message.via_bot)
            text, quoted = (f"{heard} {text}".strip(), quoted) if is_own else (text, f"{heard}\n{quoted}".strip())
        if not text:
            saved = f"Saved as `{name}`." if name else "That is someone else's text, so I have not acted on it."
            if not quoted:
                return f"{saved} What shall I do with it?"
            await self._sessions.hold(session, "(passed on)", quoted, f"{saved} What shall I do with it?", key)
            return ""
        # An update that was restored from a backup may have been acted on since.
        approve_all = False if was_started else None
        request = TurnRequest(text=text if name in text else f"{text} ({name})", quoted=quoted, approve_all=approve_all)
        await self._sessions.say(session, request, key, "telegram", message.from_user.id)
        return f"I heard: {inline(heard)}" if heard else ""

    async def _edited(self, message: Message, session: str, text: str, quoted: str, key: str) -> str:
        """The old wording may have been acted on, so nothing is changed again unasked."""
        if text and not is_command(text) and message.from_user and not self._sessions.has_turn(session, key):
            request = TurnRequest(text=f"I meant: {text}", quoted=quoted, approve_all=False)
            await self._sessions.say(session, request, key, "telegram", message.from_user.id)
        return ""

    async def _open(self, message: Message, session: str | None = None) -> str:
        session = session or (await self._sessions.create(shared=message.chat.type != "private")).id
        await self._store.link(session, message.chat_id, thread_of(message))
        self._follow(session)
        return session

    async def _pair(self, stranger: User) -> str:
        name = f"{stranger.full_name} (@{stranger.username})" if stranger.username else stranger.full_name
        code = await self._store.pairing_code(stranger.id, name)
        command = fenced(f"daat-locus telegram approve {code}")
        return (
            f"Your pairing code is `{code}`. The owner can approve it in the dashboard, or run:\n\n{command}"
            if code
            else ""
        )

    async def _press(self, press: CallbackQuery) -> str:
        decision, _, approval = (press.data or "").partition(" ")
        is_allowed = self._store.is_approved(press.from_user.id)
        try:
            await press.answer(None if is_allowed else "Only an approved person can decide this.")
            if is_allowed:
                await press.edit_message_reply_markup(None)
        except TelegramError:
            pass  # only the look of the buttons
        if is_allowed and decision == "seen":
            await NoticeStore(self._log).mark_seen([int(approval)])
        elif is_allowed and decision == "snooze":
            return f"I will {describe(await self._schedules.snooze(*map(int, approval.split())))}"
        elif is_allowed and decision in ("approve", "always", "deny"):
            await self._turns.answer_approval(
                approval, "deny" if decision == "deny" else "approve", "", decision == "always"
            )
        return ""

    async def _save(self, file: Document | PhotoSize, session: str) -> str:
        given = file.file_name or "" if isinstance(file, Document) else "photo.jpg"
        name, data = re.sub(r"[/\\\x00-\x1f]", "_", given).lstrip(".~ ")[-60:] or "document", await _download(file)

        async def content() -> AsyncIterator[bytes]:
            yield data

        return await self._sessions.upload(session, name, content())


async def _download(file: Document | PhotoSize | VoiceNote) -> bytes:
    if (file.file_size or 0) > LARGEST_DOWNLOAD:
        raise TooLarge("Telegram lets a bot download 20 MB at most.", "Upload it in the dashboard.")
    try:
        return bytes(await (await file.get_file()).download_as_bytearray(read_timeout=120))
    except BadRequest as error:
        raise Invalid(f"Telegram did not give the file ({error.message}).", "Send it again.") from None
