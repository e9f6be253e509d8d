"""Codes that log one more device in. Each works once, for a few minutes, and is no token."""

import hashlib
import secrets
import time

from daat_locus.auth.tokens import Caller, Tokens
from daat_locus.core.errors import Unauthorized

LIFETIME_SECONDS = 300
MOST_CODES = 20


class Pairings:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._codes: dict[bytes, tuple[Caller, float]] = {}

    def offer(self, caller: Caller) -> str:
        code = secrets.token_urlsafe(18)
        self._codes = dict(list(self._codes.items())[1 - MOST_CODES :])
        self._codes[hashlib.sha256(code.encode()).digest()] = (caller, time.time() + LIFETIME_SECONDS)
        return code

    def redeem(self, code: str) -> str:
        """The device gets a token of its own, which can be revoked alone and ends when its sponsor's does."""
        caller, ends = self._codes.pop(hashlib.sha256(code.encode()).digest(), (None, 0))
        if not caller or time.time() > ends or not self._tokens.still_valid(caller):
            raise Unauthorized("This pairing code is used or has expired.", "Make a new one on the Tokens page.")
        name = f"paired {time.strftime('%Y-%m-%d')} {secrets.token_hex(2)}"
        return self._tokens.create(name, "full", self._tokens.seconds_left(caller))
