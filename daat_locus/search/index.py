"""An index of texts in memory. SQLite splits and stems the words, and a rarer word counts for more."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

# These scripts put no spaces between words, so each character stands as one.
UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
WORD = re.compile(r"[^\W_]+")
MOST_WORDS = 80
TITLE_WEIGHT = 2
TELLING = 0.4
TELLING_LENGTH = 5


def pieces(text: str) -> list[str]:
    """Words, and single signs, spaces and unspaced characters. Joined, they are the text."""
    return re.findall(rf"(?:(?!{UNSPACED.pattern})\w)+|.", text, re.DOTALL)


def words(text: str) -> list[str]:
    return WORD.findall(_spaced(text.casefold()))


def is_telling(word: str) -> bool:
    return weight(word) >= TELLING


def weight(word: str) -> float:
    """In any language, the short words are mostly those that say little."""
    if UNSPACED.match(word):
        return 0.5
    return min(1, (len(word) / TELLING_LENGTH) ** (1 if word.isdigit() else 2)) if len(word) > 1 else 0


def _spaced(text: str) -> str:
    return text if text.isascii() else UNSPACED.sub(r" \g<0> ", text.encode(errors="replace").decode())


@dataclass
class Hit:
    row: int
    score: float = 0
    share: float = 0
    """How much of the query it holds, by weight."""
    words: list[str] = field(default_factory=list)


class Index:
    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE texts USING fts5 "
            "(title, body, tokenize = 'porter unicode61 remove_diacritics 2', detail = column, columnsize = 0)"
        )
        self._size = 0

    def add(self, rows: Iterable[tuple[int, str, str]]) -> None:
        """Each is a number of the caller's choosing, a title and a body."""
        spaced = ((row, _spaced(title), _spaced(body)) for row, title, body in rows)
        self._size += self._database.executemany(
            "INSERT INTO texts (rowid, title, body) VALUES (?, ?, ?)", spaced
        ).rowcount

    def remove(self, rows: Iterable[int]) -> None:
        self._size -= self._database.executemany("DELETE FROM texts WHERE rowid = ?", ((row,) for row in rows)).rowcount

    def find(self, query: str) -> list[Hit]:
        """The best first."""
        wanted = [word for word in dict.fromkeys(words(query)) if weight(word)][:MOST_WORDS]
        whole = sum(map(weight, wanted))
        hits: defaultdict[int, Hit] = defaultdict(lambda: Hit(0))
        for word in wanted:
            holders, titled = self._matching(f'"{word}"'), set(self._matching(f'title : "{word}"'))
            worth = weight(word) * math.log(1 + self._size / max(len(holders), 1))
            worth_in_title = TITLE_WEIGHT * weight(word) * math.log(1 + self._size / max(len(titled), 1))
            for row in holders:
                hit = hits[row]
                hit.row, hit.share = row, hit.share + weight(word) / whole
                hit.score += worth_in_title if row in titled else worth
                hit.words.append(word)
        return sorted(hits.values(), key=lambda hit: (-hit.score, hit.row))

    def close(self) -> None:
        self._database.close()

    def _matching(self, phrase: str) -> list[int]:
        try:
            return [row for (row,) in self._database.execute("SELECT rowid FROM texts WHERE texts MATCH ?", (phrase,))]
        except sqlite3.OperationalError:  # SQLite takes it for several words, which this index cannot match in order
            return []


def rank(query: str, texts: Sequence[str], titles: Sequence[str] = ()) -> list[Hit]:
    """For texts that are searched once. A hit's row is the text's position."""
    with closing(Index()) as index:
        index.add((row, titles[row] if titles else "", text) for row, text in enumerate(texts))
        return index.find(query)


def leading(hits: Sequence[Hit], most: int, margin: float = 0.6) -> list[Hit]:
    return [hit for hit in hits[:most] if hit.score >= hits[0].score * margin]
