"""Conversations as append-only logs. The other tables are indexes, written in the same transaction."""

import asyncio
import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from daat_locus.config.database import open_database, transaction
from daat_locus.core import events as e
from daat_locus.core.errors import NotFound
from daat_locus.core.text import folded
from daat_locus.core.turn import Turn, fold, status_after
from daat_locus.store.schema import MIGRATIONS, OPEN

MOST_SEARCH_WORDS = 8


class Session(BaseModel):
    id: str
    title: str
    workspace: str
    model: str | None = None
    created_at: datetime
    updated_at: datetime
    shared: bool = False
    """Other people can read it, as in a Telegram group, so notes stay out of it."""


def new_id() -> str:
    return secrets.token_hex(8)


class Log:
    """Reads are quick and run on the caller's thread. Writes wait for the disk, so they run on their own."""

    def __init__(self, path: Path) -> None:
        self._writer = open_database(path, MIGRATIONS)
        self._reader = open_database(path, MIGRATIONS)
        self._reader.create_function("folded", 1, folded, deterministic=True)
        self._thread = ThreadPoolExecutor(1, "log")
        self.on_append: Callable[[str], None] = lambda session: None

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return self._reader.execute(sql, parameters).fetchall()

    async def execute(self, sql: str, *parameters: object) -> int:
        """Return how many rows changed."""
        return await self.write(lambda database: database.execute(sql, parameters).rowcount)

    async def write[T](self, work: Callable[[sqlite3.Connection], T], session: str | None = None) -> T:
        def in_transaction() -> T:
            with transaction(self._writer) as database:
                return work(database)

        future = asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)
        if session:
            future.add_done_callback(lambda _: self.on_append(session))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            # Whoever cancelled will read the log next, and must see this write.
            await asyncio.wait([future])
            raise

    async def create_session(self, title: str, workspace: Path, shared: bool = False) -> Session:
        now = datetime.now(UTC).isoformat()
        row = (new_id(), title, str(workspace), now, now, shared)
        await self.execute("INSERT INTO sessions VALUES (?, ?, ?, NULL, ?, ?, ?)", *row)
        return self.session(row[0])

    async def update_session(self, session: str, title: str | None = None, model: str | None = None) -> Session:
        sql = "UPDATE sessions SET title = coalesce(?, title), model = coalesce(?, model) WHERE id = ?"
        await self.execute(sql, title, model, session)
        return self.session(session)

    async def delete_session(self, session: str) -> None:
        await self.write(lambda database: database.execute("DELETE FROM sessions WHERE id = ?", (session,)), session)

    async def append(self, session: str, *events: e.Event, idempotency_key: str | None = None) -> None:
        def insert(database: sqlite3.Connection) -> None:
            touch = "UPDATE sessions SET updated_at = ? WHERE id = ?"
            if not database.execute(touch, (datetime.now(UTC).isoformat(), session)).rowcount:
                raise _no_session(session)
            for event in events:
                _insert(database, session, event, idempotency_key)

        await self.write(insert, session)

    def session(self, session: str) -> Session:
        row = self._reader.execute("SELECT * FROM sessions WHERE id = ?", (session,)).fetchone()
        if row is None:
            raise _no_session(session)
        return Session(**row)

    def has_session(self, session: str) -> bool:
        return bool(self.query("SELECT 1 FROM sessions WHERE id = ?", session))

    def sessions(
        self, query: str = "", limit: int = 100, offset: int = 0, workspace: str | None = None
    ) -> list[Session]:
        """The most recently active first. Each of a query's words must be in the title, a request or a reply."""
        words = _search_words(query)
        tests = [
            f"(instr(folded(title), folded(?)) OR id IN (SELECT session FROM events WHERE id IN ({_holders(word)})))"
            for word in words
        ]
        values = [value for word in words for value in (word, _needle(word))]
        where = " AND ".join(["workspace = coalesce(?, workspace)", *tests])
        sql = f"SELECT * FROM sessions WHERE {where} ORDER BY updated_at DESC LIMIT ? OFFSET ?"
        return [Session(**row) for row in self.query(sql, workspace, *values, limit, offset)]

    def hits(self, query: str, sessions: list[str]) -> dict[str, str]:
        """In each of those conversations, the latest of the turns that hold most of the query's words."""
        counts = Counter[tuple[str, str, int]]()
        for word in _search_words(query):
            sql = f"""SELECT DISTINCT turns.session, turns.id, turns.seq FROM events JOIN turns ON turns.id = turn
                WHERE events.id IN ({_holders(word)}) AND events.session IN (SELECT value FROM json_each(?))"""
            counts.update(tuple(row) for row in self.query(sql, _needle(word), json.dumps(sessions)))
        return {session: turn for session, turn, _ in sorted(counts, key=lambda row: (counts[row], row[2]))}

    def turns_since(self, session: str, turn: str) -> int:
        sql = "SELECT count(*) FROM turns WHERE session = ? AND seq >= (SELECT seq FROM turns WHERE id = ?)"
        return int(self.query(sql, session, turn)[0][0])

    def events(self, session: str, after: int = 0, limit: int = -1) -> list[e.Event]:
        return self._events("session = ? AND seq > ? ORDER BY seq LIMIT ?", session, after, limit)

    def last_seq(self, session: str) -> int:
        return _last_seq(self._reader, session)

    def turn(self, session: str, turn: str) -> Turn:
        turns = fold(self._events("turn = ? AND +session = ? ORDER BY seq", turn, session))
        if not turns:
            raise NotFound(f"This conversation has no turn {turn}.", "List its events to see its turns.")
        return turns[0]

    def recent_turns(self, session: str, limit: int, before: int = 1 << 62) -> list[Turn]:
        sql = "SELECT id FROM turns WHERE session = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        return [self.turn(session, row[0]) for row in self._reader.execute(sql, (session, before, limit))][::-1]

    def latest(self, scope: Literal["session", "workspace"], value: str, limit: int) -> list[tuple[str, str]]:
        """The session and id of the last turns in a conversation or a workspace, the newest first."""
        sql = f"SELECT session, turns.id FROM turns JOIN sessions ON sessions.id = session WHERE {scope} = ?"
        return [tuple(row) for row in self.query(f"{sql} ORDER BY turns.rowid DESC LIMIT ?", value, limit)]

    def latest_turns(self, limit: int) -> list[Turn]:
        rows = self._reader.execute("SELECT session, id FROM turns ORDER BY rowid DESC LIMIT ?", (limit,)).fetchall()
        return [self.turn(*row) for row in reversed(rows)]

    def turn_with_key(self, session: str, key: str) -> Turn | None:
        sql = "SELECT id FROM turns WHERE session = ? AND idempotency_key = ?"
        row = self._reader.execute(sql, (session, key)).fetchone()
        return self.turn(session, row[0]) if row else None

    def open_turns(self, session: str | None = None) -> list[tuple[str, str, e.Status]]:
        """The session, turn and status of each turn that has not ended, in order."""
        sql = f"SELECT session, id, status FROM turns INDEXED BY open_turns WHERE {OPEN}"
        rows = self._reader.execute(
            f"{sql} {'AND session = ?' if session else ''} ORDER BY session, seq", (session,) if session else ()
        )
        return [tuple(row) for row in rows]

    def context(self, session: str) -> tuple[e.Compacted | None, list[Turn]]:
        """The latest compaction, and the turns that it kept or that came after it. Long lists of files are left out."""
        latest = self._events("session = ? AND type = 'compacted' ORDER BY seq DESC LIMIT 1", session)
        compacted = next((event for event in latest if isinstance(event, e.Compacted)), None)
        return compacted, self._brief_turns(
            "session = ? AND seq >= ?", session, compacted.keep_from if compacted else 0
        )

    def brief_turn(self, turn: str) -> list[Turn]:
        return self._brief_turns("turn = ?", turn)

    def private_turns(self, limit: int, only_done: bool = True) -> list[tuple[str, str]]:
        """The session and id of the last turns where nobody else reads, the newest first."""
        sql = "SELECT session, turns.id FROM turns CROSS JOIN sessions ON sessions.id = session"
        return [
            tuple(row)
            for row in self.query(
                f"{sql} WHERE (status = 'done' OR NOT ?) AND NOT shared ORDER BY turns.rowid DESC LIMIT ?",
                only_done,
                limit,
            )
        ]

    def _brief_turns(self, where: str, *parameters: object) -> list[Turn]:
        sql = "SELECT coalesce(briefs.body, events.body) FROM events LEFT JOIN briefs USING (id)"
        return fold(
            e.EVENT.validate_json(row[0]) for row in self.query(f"{sql} WHERE {where} ORDER BY seq", *parameters)
        )

    def _events(self, where: str, *parameters: object) -> list[e.Event]:
        rows = self._reader.execute(f"SELECT body FROM events WHERE {where}", parameters)
        return [e.EVENT.validate_json(row[0]) for row in rows]


def _search_words(query: str) -> list[str]:
    return list(dict.fromkeys(query.replace("\0", " ").split()))[:MOST_SEARCH_WORDS]


def _holders(word: str) -> str:
    """The trigram index needs three characters."""
    return f"SELECT rowid FROM messages WHERE {'messages MATCH ?' if len(word) > 2 else 'instr(folded(text), ?)'}"


def _needle(word: str) -> str:
    return '"' + word.replace('"', '""') + '"' if len(word) > 2 else folded(word)


def _no_session(session: str) -> NotFound:
    return NotFound(f"There is no conversation {session}.", "List the conversations, or create one.")


def _last_seq(database: sqlite3.Connection, session: str) -> int:
    return int(database.execute("SELECT max(seq) FROM events WHERE session = ?", (session,)).fetchone()[0] or 0)


def _insert(database: sqlite3.Connection, session: str, event: e.Event, idempotency_key: str | None) -> None:
    event.seq = _last_seq(database, session) + 1
    row = (session, event.seq, event.turn, event.type, event.model_dump_json())
    row_id = database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
    if isinstance(event, e.TurnQueued):
        database.execute(
            "INSERT INTO turns VALUES (?, ?, ?, 'queued', ?)", (event.turn, session, event.seq, idempotency_key)
        )
    elif status := status_after(event):
        database.execute("UPDATE turns SET status = ? WHERE id = ?", (status, event.turn))
    if isinstance(event, e.TurnQueued | e.TurnEnded):
        text = event.text if isinstance(event, e.TurnQueued) else event.answer
        database.execute("INSERT INTO messages (rowid, text) VALUES (?, ?)", (row_id, text))
    if isinstance(event, e.ApprovalRequested | e.ApprovalDecided | e.TurnEnded):
        _note_for_the_absent(database, session, event)


def _note_for_the_absent(
    database: sqlite3.Connection, session: str, event: e.ApprovalRequested | e.ApprovalDecided | e.TurnEnded
) -> None:
    """Nobody waits for what a schedule began, so it leaves a notice, in the same transaction."""
    row = database.execute("SELECT body FROM events WHERE turn = ? ORDER BY seq LIMIT 1", (event.turn,)).fetchone()
    if not row or not (cause := (queued := e.TurnQueued.model_validate_json(row[0])).scheduled):
        return
    answered = "UPDATE notices SET seen = 1, approval = '' WHERE session = ? AND turn = ? AND kind = 'approval'"
    database.execute(answered, (session, event.turn))
    if isinstance(event, e.ApprovalRequested):
        about = ("approval", queued.text, event.id)
    elif isinstance(event, e.TurnEnded) and event.status != "cancelled":
        about = (cause.kind, event.answer, "")
    else:
        return
    sql = "INSERT INTO notices (session, turn, kind, text, approval, author, at) VALUES (?, ?, ?, ?, ?, ?, ?)"
    database.execute(sql, (session, event.turn, *about, queued.author, event.at.isoformat()))
