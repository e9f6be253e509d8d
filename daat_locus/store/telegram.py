"""What the Telegram transport must not lose: people, chats, received updates and unsent replies."""

import json
import secrets
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from daat_locus.core.errors import NotFound
from daat_locus.store.log import Log

MAX_STRANGERS = 100
# Telegram offers an update for one day, so after two it cannot come again.
KEEP_SECONDS = 2 * 86400
APPROVED = "You have been approved. Send me a request, or /help."
Letter = dict[str, Any]


class Person(BaseModel):
    id: int
    name: str
    code: str
    approved: bool


@dataclass(frozen=True)
class Link:
    session: str
    chat: int
    thread: int | None
    cursor: int
    """The last event that has been turned into letters."""
    preview: int | None
    """The message that shows the reply in progress."""


class TelegramStore:
    def __init__(self, log: Log) -> None:
        self._log = log

    def people(self) -> list[Person]:
        return [Person(**row) for row in self._log.query("SELECT * FROM telegram_people ORDER BY approved, name")]

    def is_approved(self, person: int) -> bool:
        return bool(self._log.query("SELECT 1 FROM telegram_people WHERE id = ? AND approved", person))

    async def pairing_code(self, person: int, name: str) -> str | None:
        """None if they were given it in the last minute, or if too many wait."""

        def ask(database: sqlite3.Connection) -> str | None:
            now = time.time()
            database.execute("DELETE FROM telegram_people WHERE NOT approved AND asked_at < ?", (now - KEEP_SECONDS,))
            known = database.execute("SELECT code, asked_at FROM telegram_people WHERE id = ?", (person,)).fetchone()
            waiting = database.execute("SELECT count(*) FROM telegram_people WHERE NOT approved").fetchone()[0]
            if known["asked_at"] > now - 60 if known else waiting >= MAX_STRANGERS:
                return None
            code: str = known["code"] if known else secrets.token_hex(4).upper()
            database.execute("REPLACE INTO telegram_people VALUES (?, ?, ?, 0, ?)", (person, name, code, now))
            return code

        return await self._log.write(ask)

    async def approve(self, code: str) -> Person:
        code = code.strip().upper()
        if not (person := next((person for person in self.people() if person.code == code), None)):
            raise NotFound(f"Nobody has the pairing code {code}.", "Send the bot a message to get one.")
        letters = [{"text": APPROVED, "entities": list[Any](), "thread": None}] * (not person.approved)
        await self._post(person.id, letters, "UPDATE telegram_people SET approved = 1 WHERE code = ?", code)
        return person.model_copy(update={"approved": True})

    async def revoke(self, person: int) -> None:
        if not await self._log.execute("DELETE FROM telegram_people WHERE id = ?", person):
            raise NotFound(f"There is no Telegram user {person}.", "See `daat-locus telegram list`.")

    def links(self) -> list[Link]:
        return [Link(*row) for row in self._log.query("SELECT * FROM telegram_links")]

    def link_of(self, session: str) -> Link | None:
        return next(
            (Link(*row) for row in self._log.query("SELECT * FROM telegram_links WHERE session = ?", session)), None
        )

    def session_of(self, chat: int, thread: int | None) -> str | None:
        sql = "SELECT session FROM telegram_links WHERE chat = ? AND thread IS ? ORDER BY rowid DESC LIMIT 1"
        return next((row[0] for row in self._log.query(sql, chat, thread)), None)

    async def link(self, session: str, chat: int, thread: int | None) -> None:
        await self._log.execute("INSERT INTO telegram_links VALUES (?, ?, ?, 0, NULL)", session, chat, thread)

    async def set_preview(self, session: str, message: int) -> None:
        await self._log.execute("UPDATE telegram_links SET preview = ? WHERE session = ?", message, session)

    async def move_chat(self, old: int, new: int) -> None:
        for table in ("telegram_links", "telegram_outbox"):
            await self._log.execute(f"UPDATE {table} SET chat = ? WHERE chat = ?", new, old)

    async def receive(self, updates: dict[str, str]) -> None:
        def insert(database: sqlite3.Connection) -> None:
            now = time.time()
            database.execute("DELETE FROM telegram_inbox WHERE state = 'done' AND at < ?", (now - KEEP_SECONDS,))
            rows = [(key, body, now) for key, body in updates.items()]
            database.executemany("INSERT OR IGNORE INTO telegram_inbox VALUES (NULL, ?, ?, 'new', ?)", rows)

        await self._log.write(insert)

    def unhandled(self) -> list[sqlite3.Row]:
        return self._log.query("SELECT key, body, state FROM telegram_inbox WHERE state != 'done' ORDER BY id")

    async def mark_started(self, key: str) -> None:
        await self._log.execute("UPDATE telegram_inbox SET state = 'started' WHERE key = ?", key)

    async def finish_update(self, key: str, chat: int, letters: list[Letter]) -> None:
        await self._post(chat, letters, "UPDATE telegram_inbox SET state = 'done', body = '' WHERE key = ?", key)

    async def finish_event(self, link: Link, seq: int, letters: list[Letter]) -> None:
        sql = "UPDATE telegram_links SET cursor = ?, preview = NULL WHERE session = ?"
        await self._post(link.chat, letters, sql, seq, link.session)

    def chats_with_letters(self) -> list[int]:
        return [row[0] for row in self._log.query("SELECT DISTINCT chat FROM telegram_outbox")]

    def next_letter(self, chat: int) -> tuple[int, Letter] | None:
        rows = self._log.query("SELECT id, body FROM telegram_outbox WHERE chat = ? ORDER BY id LIMIT 1", chat)
        return (rows[0][0], json.loads(rows[0][1])) if rows else None

    async def remove_letter(self, letter: int) -> None:
        await self._log.execute("DELETE FROM telegram_outbox WHERE id = ?", letter)

    async def _post(self, chat: int, letters: list[Letter], sql: str, *parameters: object) -> None:
        """Letters are stored in one transaction with the mark that their cause is dealt with."""

        def insert(database: sqlite3.Connection) -> None:
            database.executemany(
                "INSERT INTO telegram_outbox VALUES (NULL, ?, ?)", [(chat, json.dumps(x)) for x in letters]
            )
            database.execute(sql, parameters)

        await self._log.write(insert)
