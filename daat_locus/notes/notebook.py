"""Markdown files in one folder, which a person may also edit. Each line is searched on its own."""

import codecs
import heapq
import math
import os
import re
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from daat_locus.config.home import write_atomically
from daat_locus.core.errors import Conflict, Invalid, NotFound, TooLarge
from daat_locus.core.words import stems

LARGEST_NOTE = 2 << 20
BULLET = re.compile(r"^\s*(?:[-*+]|#+)\s+")


@dataclass(frozen=True, eq=False, slots=True)
class Line:
    title: str
    text: str
    words: tuple[str, ...]
    """Its own and its title's."""


class Notebook:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read: dict[str, tuple[tuple[int, int], list[Line]]] = {}
        self._holders: defaultdict[str, dict[Line, None]] = defaultdict(dict)
        """The lines that hold each word, as an ordered set."""
        self._lock = threading.RLock()

    def titles(self) -> list[str]:
        return sorted(self._files(), key=str.casefold)

    def read(self, title: str) -> str:
        path = self._path(title)
        if not path.is_file():
            raise NotFound(f"There is no note named {title}.", "List the notes.")
        if path.stat().st_size > LARGEST_NOTE:
            raise TooLarge(f"The note {title} is over {LARGEST_NOTE >> 20} MB.", "Split it.")
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise Conflict(f"The note {title} is not UTF-8 text.", "Save it as UTF-8.") from None

    def write(self, title: str, text: str) -> None:
        """An existing note keeps its line ends and byte order mark."""
        path, data = self._path(title).resolve(), text.replace("\r\n", "\n").encode()
        if len(data) > LARGEST_NOTE:
            raise TooLarge(f"A note holds at most {LARGEST_NOTE >> 20} MB.", "Split it.")
        old = path.read_bytes() if path.exists() else b""
        mark = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8)
        write_atomically(path, mark + (data.replace(b"\n", b"\r\n") if b"\r\n" in old else data))

    def exists(self, title: str) -> bool:
        return self._path(title).exists()

    def create(self, title: str, text: str) -> None:
        if self.exists(title):
            raise Conflict(f"There is already a note named {title}.", "Add to it, or choose another title.")
        self.append(title, text)

    def append(self, title: str, text: str) -> None:
        with self._lock:
            old = self.read(title) if self.exists(title) else ""
            self.write(title, old + "\n" * (old[-1:] not in "\n") + text.strip("\n") + "\n")

    def delete(self, title: str) -> None:
        if not self.exists(title):
            raise NotFound(f"There is no note named {title}.", "List the notes.")
        self._path(title).unlink()

    def replace(self, old: Line, new: str) -> None:
        """Rewrite one line, or remove it if `new` is empty."""
        with self._lock:
            lines = [
                line.replace(old.text, new) if _plain(line) == old.text else line
                for line in self.read(old.title).split("\n")
                if new or _plain(line) != old.text
            ]
            self.write(old.title, "\n".join(lines))

    def search(self, query: str, limit: int, share: float = 0) -> list[Line]:
        """The best lines among those that hold more than `share` of the query's words."""
        wanted = sorted(stems(query))
        scores: defaultdict[Line, float] = defaultdict(float)
        matches: Counter[Line] = Counter()
        with self._lock:
            self._refresh()
            total = sum(len(lines) for _, lines in self._read.values())
            for holders in filter(None, map(self._holders.get, wanted)):
                weight = math.log(1 + total / len(holders))
                matches.update(holders.keys())
                for line in holders:
                    scores[line] += weight
        needed = share * len(wanted)
        best = heapq.nlargest(limit, (line for line, count in matches.items() if count > needed), scores.__getitem__)
        return [line for line in best if scores[line] > scores[best[0]] * 0.6]

    def _refresh(self) -> None:
        """Only a file that changed is read again. One that cannot be read is passed over."""
        stamps = {}
        for title, entry in self._files().items():
            try:
                stamps[title] = (entry.stat().st_mtime_ns, entry.stat().st_size)
            except OSError:
                continue
        for title in [title for title, (stamp, _) in self._read.items() if stamps.get(title) != stamp]:
            for line in self._read.pop(title)[1]:
                for word in line.words:
                    del self._holders[word][line]
                    if not self._holders[word]:
                        del self._holders[word]
        for title in sorted(stamps.keys() - self._read.keys()):
            with suppress(OSError, Conflict, TooLarge, NotFound, Invalid):
                self._read[title] = (stamps[title], self._split(title))
                for line in self._read[title][1]:
                    for word in line.words:
                        self._holders[word][line] = None

    def _split(self, title: str) -> list[Line]:
        texts, own = filter(None, map(_plain, self.read(title).split("\n"))), stems(title)
        return [Line(title, text, tuple(stems(text) | own)) for text in texts]

    def _files(self) -> dict[str, os.DirEntry[str]]:
        entries = list(os.scandir(self.folder)) if self.folder.is_dir() else []
        return {e.name[:-3]: e for e in entries if e.name.lower().endswith(".md") and e.name[0] != "."}

    def _path(self, title: str) -> Path:
        title = title.strip().removesuffix(".md")
        if not title or title[0] == "." or "/" in title or not title.isprintable() or len(title.encode()) > 200:
            raise Invalid(f"{title!r} cannot name a note.", "Give a short title without a slash.")
        path = self.folder / f"{title}.md"
        if path.exists():
            return path
        same = (entry for name, entry in self._files().items() if name.casefold() == title.casefold())
        return Path(next(same, path))


def _plain(line: str) -> str:
    return BULLET.sub("", line).strip()
