"""The stored index: passages of files, notes and conversations, by their words and their meaning. It blocks."""

import hashlib
import heapq
import math
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from daat_locus.search.index import MOST_WORDS, UNSPACED, WORD, weight

SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (
    id INTEGER PRIMARY KEY, scope TEXT, name TEXT, stamp TEXT, omitted TEXT, size INTEGER, UNIQUE (scope, name));
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER REFERENCES sources ON DELETE CASCADE, scope TEXT,
    place TEXT, text TEXT, gist TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS passages_by_source ON passages (source);
CREATE INDEX IF NOT EXISTS passages_by_gist ON passages (gist) WHERE vector IS NOT NULL;
CREATE INDEX IF NOT EXISTS unembedded ON passages (scope) WHERE vector IS NULL AND gist != '';
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    scope, body, tokenize = 'porter unicode61 remove_diacritics 2', detail = column, columnsize = 0);
CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON passages BEGIN DELETE FROM words WHERE rowid = old.id; END;
"""
JOINED = "sources JOIN passages ON source = sources.id"
UNSPACED_RUN = re.compile(f"{UNSPACED.pattern}+")
# A word that stands in more passages than this says too little to be worth the time.
COMMON = 4000
CANDIDATES, BLOCK = 40, 20_000
KEPT_MATRICES = 4
# A vector takes a byte for each number. With so many, none comes near a third.
SCALE = 3 * 127
WORDS_WEIGHT, SOURCE_WEIGHT, NAME_WEIGHT = 0.7, 0.3, 0.15
# A passage's score is its cosine, and about as much again for the request's words.
WEAK, FAIR, STRONG, MARGIN = 0.4, 0.55, 0.85, 0.25
ABSENT_WEIGHT, UNKNOWN_COSINE = 0.5, 0.3


@dataclass(frozen=True)
class Entry:
    name: str
    stamp: str
    passages: Sequence[tuple[str, str]] = ()
    """Each is a place, such as "page 2", and a text."""
    title: str = ""
    omitted: str = ""
    embedded: int = 1 << 30
    """How many of the passages are also found by their meaning."""


@dataclass
class Found:
    row: int
    name: str
    place: str
    text: str
    omitted: str
    size: int
    """The characters of its whole source."""
    cosine: float | None = None
    share: float = 0
    """How much of the query's words it holds, by their rarity."""
    source_share: float = 0
    words: list[str] = field(default_factory=list)

    @cached_property
    def score(self) -> float:
        meaning = UNKNOWN_COSINE if self.cosine is None else self.cosine
        is_named = any(len(word) > 2 and word in self.words for word in WORD.findall(Path(self.name).stem.casefold()))
        return meaning + WORDS_WEIGHT * self.share + SOURCE_WEIGHT * self.source_share + NAME_WEIGHT * is_named


def near_best(hits: list[Found]) -> list[Found]:
    return [hit for hit in hits if hit.score >= hits[0].score - MARGIN]


def _paired(text: str) -> str:
    """These scripts put no spaces between words, so each pair of characters stands as one."""
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} ", text)


def _token(scope: str) -> str:
    return str(int(hashlib.sha256(scope.encode(errors="replace")).hexdigest()[:14], 16))


class PassageStore:
    """A scope is a workspace's path, or the notes, or the conversations."""

    def __init__(self, path: Path) -> None:
        try:
            self._database = self._open(path)
        except sqlite3.DatabaseError:  # it is only a cache
            for suffix in ("", "-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            self._database = self._open(path)
        self._lock = threading.RLock()
        self._matrices: dict[str, tuple[list[int], Any]] = {}

    @staticmethod
    def _open(path: Path) -> sqlite3.Connection:
        path.touch(mode=0o600)
        database = sqlite3.connect(path, check_same_thread=False, timeout=10)
        pragmas = ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON")
        database.executescript("".join(f"PRAGMA {pragma};" for pragma in pragmas) + SCHEMA)
        with suppress(sqlite3.OperationalError), database:  # before SQLite 3.42, deleted words linger until a merge
            database.execute("INSERT INTO words (words, rank) VALUES ('secure-delete', 1)")
        return database

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def scopes(self) -> list[str]:
        return [scope for (scope,) in self._query("SELECT DISTINCT scope FROM sources")]

    def holds_any(self, scope: str) -> bool:
        return bool(self._query("SELECT 1 FROM sources WHERE scope = ? AND size LIMIT 1", scope))

    def stamps(self, scope: str) -> dict[str, str]:
        return dict(self._query("SELECT name, stamp FROM sources WHERE scope = ?", scope))

    def remove(self, scope: str, names: Iterable[str]) -> None:
        if rows := [(scope, name) for name in names]:
            with self._lock, self._database:
                self._database.executemany("DELETE FROM sources WHERE scope = ? AND name = ?", rows)
                self._matrices.pop(scope, None)

    def put(self, scope: str, entries: Sequence[Entry]) -> None:
        """A passage that was already known, here or elsewhere, keeps its vector."""
        with self._lock, self._database as database:
            for entry in entries:
                rows = []
                for number, (place, text) in enumerate(entry.passages):
                    gist = (text if number else f"{entry.title}\n{text}".strip()) if number < entry.embedded else ""
                    sql = "SELECT vector FROM passages WHERE gist = ? AND vector IS NOT NULL"
                    rows.append((place, text, gist, *(database.execute(sql, (gist,)).fetchone() or [None])))
                database.execute("DELETE FROM sources WHERE scope = ? AND name = ?", (scope, entry.name))
                about = (scope, entry.name, entry.stamp, entry.omitted, sum(len(row[1]) + 1 for row in rows))
                source = database.execute("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?)", about).lastrowid
                for row in rows:
                    sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)"
                    passage = database.execute(sql, (source, scope, *row)).lastrowid
                    indexed = (passage, _token(scope), _paired(f"{entry.title} {row[1]}"))
                    database.execute("INSERT INTO words (rowid, scope, body) VALUES (?, ?, ?)", indexed)
                self._matrices.pop(scope, None)

    def unembedded(self, scope: str, limit: int, among: Sequence[int] | None = None) -> list[tuple[int, str]]:
        chosen = "" if among is None else f"AND id IN ({', '.join(map(str, among))})"
        sql = f"SELECT id, gist FROM passages WHERE scope = ? AND vector IS NULL AND gist != '' {chosen} LIMIT ?"
        return self._query(sql, scope, limit)

    def count_unembedded(self) -> int:
        return int(self._query("SELECT count(*) FROM passages WHERE vector IS NULL AND gist != ''")[0][0])

    def set_vectors(self, scope: str, rows: Sequence[int], vectors: Any) -> None:
        packed = (vectors * SCALE).round().clip(-127, 127).astype("int8")
        with self._lock, self._database:
            pairs = zip(map(bytes, packed), rows, strict=True)
            self._database.executemany("UPDATE passages SET vector = ? WHERE id = ?", pairs)
            self._matrices.pop(scope, None)

    def find(self, scope: str, query: str, vector: Any = None, name: str | None = None) -> list[Found]:
        """The best first. With a name, only in that source."""
        with self._lock:
            holders, worth, whole = self._holders(scope, query)
            cosines = self._cosines(scope, vector) if vector is not None else {}
            shares, by_source = defaultdict[int, float](float), defaultdict[int, float](float)
            matched: defaultdict[int, list[str]] = defaultdict(list)
            for word, rows in holders.items():
                for row, _ in rows:
                    shares[row] += worth[word] / whole
                    matched[row].append(word)
                for source in {source for _, source in rows}:
                    by_source[source] += worth[word] / whole
            sql = f"SELECT passages.id, name, place, text, omitted, size, source FROM {JOINED}"
            if name is None:
                candidates = {
                    row
                    for scores in (cosines, shares)
                    for row in heapq.nlargest(CANDIDATES, scores, scores.__getitem__)
                }
                rows = self._query(f"{sql} WHERE passages.id IN ({', '.join(map(str, candidates))})")
            else:
                rows = self._query(f"{sql} WHERE sources.scope = ? AND name = ?", scope, name)
        found = [
            Found(
                row, title, place, text, omitted, size, cosines.get(row), shares[row], by_source[source], matched[row]
            )
            for row, title, place, text, omitted, size, source in rows
        ]
        return sorted((each for each in found if each.words or each.cosine), key=lambda each: (-each.score, each.row))

    def _holders(self, scope: str, query: str) -> tuple[dict[str, list[Any]], dict[str, float], float]:
        """The passages and sources that hold each word, what each word is worth, and what all of them are."""
        total = self._query("SELECT sum(size) FROM sources WHERE scope = ?", scope)[0][0] or 0
        passages, holders, worth, whole = total / 150 + 10, {}, {}, 0.0
        sql = "SELECT id, source FROM words JOIN passages ON id = words.rowid WHERE words MATCH ? LIMIT ?"
        for word in list(dict.fromkeys(WORD.findall(_paired(query.casefold()))))[:MOST_WORDS]:
            if not (telling := 1 if UNSPACED.match(word) else math.sqrt(weight(word))):
                continue
            try:
                rows = self._query(sql, f'scope : {_token(scope)} AND body : "{word}"', COMMON)
            except sqlite3.OperationalError:  # SQLite takes it for several words, which this index cannot match
                continue
            if len(rows) < COMMON:
                holders[word], worth[word] = rows, telling * math.log(1 + passages / max(len(rows), 1))
                whole += worth[word] * (1 if rows else ABSENT_WEIGHT)
        return holders, worth, whole or 1

    def _cosines(self, scope: str, vector: Any) -> dict[int, float]:
        import numpy as np

        if scope not in self._matrices:
            sql = f"SELECT passages.id, vector FROM {JOINED} WHERE sources.scope = ? AND vector IS NOT NULL"
            stored = self._query(sql, scope)
            matrix = np.frombuffer(b"".join(data for _, data in stored), np.int8).reshape(len(stored), len(vector))
            self._matrices = dict(list(self._matrices.items())[1 - KEPT_MATRICES :])
            self._matrices[scope] = ([row for row, _ in stored], matrix)
        rows, matrix = self._matrices[scope]
        blocks = [
            np.einsum("ij,j->i", matrix[n : n + BLOCK].astype(np.float32), vector) for n in range(0, len(rows), BLOCK)
        ]
        return dict(zip(rows, (np.concatenate(blocks) / SCALE).tolist(), strict=True)) if rows else {}

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._database.execute(sql, parameters).fetchall()
