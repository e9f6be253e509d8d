"""Markdown files in one folder, which a person may also edit. Each line is a fact of its own."""

import codecs
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from daat_locus.config.home import write_atomically
from daat_locus.core import lists
from daat_locus.core.errors import Conflict, Invalid, NotFound, Problem, TooLarge
from daat_locus.core.text import folded
from daat_locus.core.tool import NoteEdit
from daat_locus.search.index import leading, rank

MEMORY, PROFILE = "memory", "profile"
LARGEST_NOTE = 2 << 20
BULLET = re.compile(r"^\s*(?:[-*+]|#+)\s+")


@dataclass(frozen=True, slots=True)
class Line:
    title: str
    text: str


class Notebook:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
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
        with self._lock:
            old = path.read_bytes() if path.exists() else b""
            mark = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8)
            write_atomically(path, mark + (data.replace(b"\n", b"\r\n") if b"\r\n" in old else data))

    def exists(self, title: str) -> bool:
        return self._path(title).exists()

    def create(self, title: str, text: str) -> None:
        with self._lock:
            if self.exists(title):
                raise Conflict(f"There is already a note named {title}.", "Add to it, or choose another title.")
            self.append(title, text)

    def text_or_none(self, title: str) -> str | None:
        return self.read(title) if self.exists(title) else None

    def exchange(self, title: str, old: str | None, new: str | None) -> bool:
        """Give a note the new text unless it has neither that nor the old. None is no note."""
        with self._lock:
            if (now := self.text_or_none(title)) == old != new:
                self.delete(title) if new is None else self.write(title, new)
            return now in (old, new)

    def append(self, title: str, text: str) -> NoteEdit:
        with self._lock:
            old = self.text_or_none(title)
            added = lists.continued(old or "", text.replace("\r\n", "\n").strip("\n"))
            kept = (old or "") + "\n" * ((old or "")[-1:] not in "\n")
            self.write(title, f"{kept}{added}\n")
            return NoteEdit(title=title, line=kept.count("\n"), added=added.split("\n"), is_new=old is None)

    def delete(self, title: str) -> None:
        if not self.exists(title):
            raise NotFound(f"There is no note named {title}.", "List the notes.")
        self._path(title).unlink()

    def replace(self, old: Line, new: str) -> list[NoteEdit]:
        """Rewrite a line wherever it stands in its note, or remove it if `new` is empty."""
        with self._lock:
            lines, edits = self.read(old.title).split("\n"), []
            for place in reversed([place for place, line in enumerate(lines) if _plain(line) == old.text]):
                removed, added = [lines[place]], [_reworded(lines[place], new)] * bool(new)
                lines[place : place + 1] = added
                repeats = lines.count(removed[0])
                edits.append(NoteEdit(title=old.title, line=place, removed=removed, added=added, repeats=repeats))
            self.write(old.title, "\n".join(lines))
            return edits

    def all_lines(self) -> list[Line]:
        """A note that cannot be read is passed over."""
        found = []
        for title in self.titles():
            with suppress(OSError, Problem):
                found += [Line(title, text) for text in self.lines(title)]
        return found

    def search(self, query: str, limit: int) -> list[Line]:
        """The lines that hold each of the query's words, or a part of one. Failing that, those with most of them."""
        lines, parts = self.all_lines(), folded(query).split()
        texts = [f"{line.title} {line.text}" for line in lines]
        whole = [line for line, text in zip(lines, map(folded, texts), strict=True) if all(p in text for p in parts)]
        return (whole[:limit] or [lines[hit.row] for hit in leading(rank(query, texts), limit)]) * bool(parts)

    def titles_with(self, query: str) -> list[str]:
        """Those that hold the query come before those whose text does."""
        named = [title for title in self.titles() if folded(query.strip()) in folded(title)]
        return list(dict.fromkeys([*named, *(line.title for line in self.search(query, LARGEST_NOTE))]))

    def profile(self, room: int) -> list[str]:
        """The first lines of the note about the person that fit."""
        kept = []
        with suppress(OSError, Problem):
            kept = [line for line in self.lines(PROFILE) if (room := room - len(line)) >= 0]
        return kept

    def lines(self, title: str) -> list[str]:
        """Without their bullets."""
        return list(filter(None, map(_plain, self.read(title).split("\n"))))

    def stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for title, entry in self._files().items():
            with suppress(OSError):
                stamps[title] = (entry.stat().st_mtime_ns, entry.stat().st_size)
        return stamps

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


def _reworded(line: str, text: str) -> str:
    return lists.reworded(line, text) if lists.ITEM.fullmatch(line) else line.replace(_plain(line), text)


def _plain(line: str) -> str:
    return BULLET.sub("", line).strip()
