"""Daemon tokens, stored as Argon2 hashes, and the browser cookies that stand for them."""

import asyncio
import hashlib
import hmac
import re
import secrets
import sqlite3
import time
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from daat_locus.config.database import open_database, transaction
from daat_locus.core.errors import Busy, Conflict, Invalid, NotFound, Unauthorized

Scope = Literal["full", "inference"]
TOKEN = re.compile(r"dl_([0-9a-f]{16})_[\w-]{43}", re.ASCII)
NAME = re.compile(r"\w[\w .@-]{0,63}")
COOKIE_SECONDS = 30 * 86400
FAILURES_PER_MINUTE = 10
WAITING_HASHES = 32
MIGRATIONS = [
    """
    CREATE TABLE IF NOT EXISTS tokens (
        id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, hash TEXT NOT NULL, scope TEXT NOT NULL,
        created_at REAL NOT NULL, expires_at REAL);
    CREATE TABLE IF NOT EXISTS cookies (
        hash TEXT PRIMARY KEY, token TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE, expires_at REAL NOT NULL)
    """
]
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


@dataclass(frozen=True)
class TokenInfo:
    name: str
    scope: Scope
    created_at: float
    expires_at: float | None


@dataclass(frozen=True)
class Caller:
    token_id: str
    scope: Scope
    cookie_hash: str | None = None


LOCAL = Caller("local", "full")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _refused() -> Unauthorized:
    return Unauthorized(
        "The token is missing, wrong, expired or revoked.", "Run `daat-locus daemon token create NAME`."
    )


class Tokens:
    """A token begins with a public id, so a guess costs a hash only if it names a real token."""

    def __init__(self, path: Path) -> None:
        self._database = open_database(path, MIGRATIONS)
        self.local_secret = secrets.token_urlsafe(32)
        """What the CLI on this machine presents. It lasts as long as the process."""
        self._verified: dict[str, str] = {}
        self._failures: OrderedDict[str, list[float]] = OrderedDict()
        self._hashing = asyncio.Lock()
        self._waiting = 0

    def close(self) -> None:
        self._database.close()

    @staticmethod
    def mint() -> tuple[str, str]:
        """A new token and its hash. This takes tens of milliseconds."""
        token = f"dl_{secrets.token_hex(8)}_{secrets.token_urlsafe(32)}"
        return token, _hasher.hash(token)

    def create(
        self, name: str, scope: Scope = "full", lifetime: float | None = None, minted: tuple[str, str] | None = None
    ) -> str:
        with transaction(self._database):
            return self._insert(name, scope, lifetime, minted or self.mint())

    def rotate(self, name: str) -> str:
        old, minted = self._named(name), self.mint()
        with transaction(self._database) as database:
            database.execute("DELETE FROM tokens WHERE name = ?", (name,))
            return self._insert(name, old.scope, old.expires_at and old.expires_at - old.created_at, minted)

    def revoke(self, name: str) -> None:
        with transaction(self._database) as database:
            database.execute("DELETE FROM tokens WHERE name = ?", (self._named(name).name,))

    def all(self) -> list[TokenInfo]:
        rows = self._database.execute("SELECT name, scope, created_at, expires_at FROM tokens ORDER BY name")
        return [TokenInfo(*row) for row in rows]

    async def verify(self, token: str, client: str) -> Caller:
        digest = _digest(token)
        if hmac.compare_digest(digest, _digest(self.local_secret)):
            return LOCAL
        match = TOKEN.fullmatch(token)
        row = self._live(match[1]) if match else None
        if row and hmac.compare_digest(self._verified.get(row["id"], ""), digest):
            return Caller(row["id"], row["scope"])
        # Failures count against one address and one token id, so guessing locks no other token out.
        bucket = f"{client} {row['id'] if row else ''}"
        failures = [moment for moment in self._failures.get(bucket, []) if moment > time.monotonic() - 60]
        if len(failures) >= FAILURES_PER_MINUTE or self._waiting >= WAITING_HASHES:
            raise Busy("There were too many failed logins.", "Wait a minute.")
        if row and row["id"] not in self._verified and await self._matches(row, token):
            return Caller(row["id"], row["scope"])
        self._failures[bucket] = [*self._failures.pop(bucket, [])[-FAILURES_PER_MINUTE:], time.monotonic()]
        if len(self._failures) > 10_000:
            self._failures.popitem(last=False)
        raise _refused()

    def issue_cookie(self, caller: Caller) -> str:
        if not self._live(caller.token_id):
            raise _refused()
        cookie = secrets.token_urlsafe(32)
        with transaction(self._database) as database:
            database.execute("DELETE FROM cookies WHERE expires_at < ?", (time.time(),))
            row = (_digest(cookie), caller.token_id, time.time() + COOKIE_SECONDS)
            database.execute("INSERT INTO cookies VALUES (?, ?, ?)", row)
        return cookie

    def verify_cookie(self, cookie: str) -> Caller:
        if caller := self._cookie_holder(_digest(cookie)):
            return caller
        raise _refused()

    def end_cookie(self, caller: Caller) -> None:
        with transaction(self._database) as database:
            database.execute("DELETE FROM cookies WHERE hash = ?", (caller.cookie_hash,))

    def seconds_left(self, caller: Caller) -> float | None:
        row = self._live(caller.token_id)
        return row["expires_at"] - time.time() if row and row["expires_at"] else None

    def still_valid(self, caller: Caller) -> bool:
        if caller.cookie_hash:
            return self._cookie_holder(caller.cookie_hash) is not None
        return caller == LOCAL or self._live(caller.token_id) is not None

    async def _matches(self, row: sqlite3.Row, token: str) -> bool:
        self._waiting += 1
        try:
            async with self._hashing:  # one at a time bounds Argon2's memory
                if row["id"] not in self._verified:
                    await asyncio.to_thread(_hasher.verify, row["hash"], token)
                    self._verified[row["id"]] = _digest(token)
                return hmac.compare_digest(self._verified[row["id"]], _digest(token))
        except VerificationError:
            return False
        finally:
            self._waiting -= 1

    def _cookie_holder(self, digest: str) -> Caller | None:
        sql = "SELECT token FROM cookies WHERE hash = ? AND expires_at > ?"
        cookie = self._database.execute(sql, (digest, time.time())).fetchone()
        row = self._live(cookie[0]) if cookie else None
        return Caller(row["id"], row["scope"], digest) if row else None

    def _live(self, token_id: str) -> sqlite3.Row | None:
        sql = "SELECT * FROM tokens WHERE id = ? AND (expires_at IS NULL OR expires_at > ?)"
        row: sqlite3.Row | None = self._database.execute(sql, (token_id, time.time())).fetchone()
        return row

    def _named(self, name: str) -> TokenInfo:
        for token in self.all():
            if token.name == name:
                return token
        raise NotFound(f"There is no token named {name!r}.", "See `daat-locus daemon token list`.")

    def _insert(self, name: str, scope: Scope, lifetime: float | None, minted: tuple[str, str]) -> str:
        if not NAME.fullmatch(name):
            raise Invalid(f"{name!r} cannot name a token.", "Use up to 64 letters, digits, spaces and . _ - @")
        now, (token, hashed) = time.time(), minted
        row = (token.split("_")[1], name, hashed, scope, now, now + lifetime if lifetime else None)
        try:
            self._database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        except sqlite3.IntegrityError:
            raise Conflict(f"A token named {name!r} exists.", "Rotate it, or choose another name.") from None
        return token
