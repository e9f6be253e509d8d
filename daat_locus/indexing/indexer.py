"""Brings the index up to date: a little before each search, and the rest while nobody is waiting."""

import asyncio
import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from daat_locus.config.home import Home
from daat_locus.core.errors import Problem
from daat_locus.core.names import under
from daat_locus.core.text import counted
from daat_locus.indexing import entries
from daat_locus.indexing.meaning import Meaning
from daat_locus.notes.notebook import Notebook
from daat_locus.readers.document import Document, Options
from daat_locus.readers.documents import PICTURES
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search.files import by_name
from daat_locus.search.store import Entry, Found, PassageStore
from daat_locus.store.log import Log
from daat_locus.tools.documents import read_documents

log = logging.getLogger(__name__)
NOTES, CONVERSATIONS = "notes", "conversations"
MOST_FILES, MOST_PICTURES, MOST_TURNS = 100_000, 2000, 5000
# What a request may wait for. A small folder is thus found by meaning from the first question on.
WAIT_SECONDS, WAITED_FILES, WAITED_DOCUMENTS, WAITED_PASSAGES, WAITED_CANDIDATES = 0.5, 200, 12, 160, 12
STEP_FILES, STEP_DOCUMENTS, STEP_PASSAGES = 50, 8, 8
RESCAN_SECONDS, WATCHED_SECONDS = 60, 3600


@dataclass
class _Backlog:
    used_at: float
    scanned_at: float = 0
    stamps: dict[str, str] = field(default_factory=dict)
    """The files that are yet to be read."""


def _or_nothing[**P](search: Callable[P, Awaitable[list[Found]]]) -> Callable[P, Awaitable[list[Found]]]:
    """The index gives hints, so a turn goes on without them if its disk is full or its file is damaged."""

    async def guarded(*arguments: P.args, **options: P.kwargs) -> list[Found]:
        try:
            return await search(*arguments, **options)
        except (sqlite3.Error, OSError) as error:
            log.warning("The index could not be used: %s", error)
            return []

    return guarded


class Indexer:
    def __init__(
        self,
        home: Home,
        store: Log,
        notes: Notebook,
        meaning: Meaning,
        workspace_at: Callable[[Path], Workspace],
        is_busy: Callable[[], bool],
    ) -> None:
        self.meaning, self._home, self._log, self._notes = meaning, home, store, notes
        self._workspace_at, self._is_busy = workspace_at, is_busy
        self._backlogs: dict[Path, _Backlog] = {}
        self._unembedded, self._wake = 0, asyncio.Event()

    @cached_property
    def _store(self) -> PassageStore:
        """One file for each home and model, since vectors of two models do not compare."""
        home, model = (
            hashlib.sha256(os.fsencode(text)).hexdigest()[:12] for text in (self._home.root, self.meaning.spec)
        )
        for old in self._home.cache.glob(f"index-{home}-*"):
            if model not in old.name:
                old.unlink()
        return PassageStore(self._home.cache / f"index-{home}-{model}.db")

    @property
    def progress(self) -> str:
        files = sum(len(backlog.stamps) for backlog in self._backlogs.values())
        left = [f"{counted(files, 'file')} to read"] * bool(files)
        left += [f"{counted(self._unembedded, 'passage')} to learn the meaning of"] * bool(self._unembedded)
        return f"{' and '.join(left).capitalize()}. Until then, words alone serve." if left else "Up to date."

    @_or_nothing
    async def in_files(self, workspace: Workspace, names: list[str], query: str) -> list[Found]:
        """A file that has changed or gone is never quoted as it was."""
        backlog = self._backlogs.setdefault(workspace.root, _Backlog(0))
        backlog.used_at = time.monotonic()
        await asyncio.to_thread(self._scan, workspace.root, names, backlog)
        waiting = by_name([name for name, stamp in backlog.stamps.items() if entries.UNFINISHED not in stamp], query)
        await self._read(workspace, backlog, waiting[:WAITED_FILES], WAITED_DOCUMENTS)
        self._wake.set()
        return await self._find(str(workspace.root), query)

    @_or_nothing
    async def in_file(self, workspace: Workspace, name: str, query: str) -> list[Found]:
        return await self._find(str(workspace.root), query, name)

    @_or_nothing
    async def in_notes(self, query: str) -> list[Found]:
        await asyncio.to_thread(self._update_notes)
        return await self._find(NOTES, query)

    @_or_nothing
    async def in_conversations(self, query: str, but: str) -> list[Found]:
        await self._update_conversations(20)
        found = await self._find(CONVERSATIONS, query)
        return [each for each in found if (session := each.name.split()[0]) != but and self._log.has_session(session)]

    async def forget_unused(self) -> None:
        """Drop deleted conversations, and the folders that no conversation works in or that are gone."""
        sessions = dict(map(tuple, self._log.query("SELECT id, workspace FROM sessions")))
        used = {NOTES, CONVERSATIONS, *filter(os.path.isdir, set(sessions.values()))}

        def forget() -> None:
            for scope in set(self._store.scopes()) - used:
                self._backlogs.pop(Path(scope), None)
                self._store.remove(scope, self._store.stamps(scope))
            names = self._store.stamps(CONVERSATIONS)
            self._store.remove(CONVERSATIONS, [name for name in names if name.split()[0] not in sessions])

        with suppress(sqlite3.Error, OSError):  # it is tried again at the next deletion or start
            await asyncio.to_thread(forget)

    async def run(self) -> None:
        await self.forget_unused()
        for (root,) in self._log.query("SELECT workspace FROM sessions ORDER BY updated_at DESC LIMIT 1"):
            self._backlogs.setdefault(Path(root), _Backlog(time.monotonic()))
        while True:
            self._wake.clear()
            try:
                while await self._step():
                    while self._is_busy():
                        await asyncio.sleep(0.5)
            except Exception:
                log.exception("The index could not be brought up to date")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), RESCAN_SECONDS)
            await asyncio.sleep(0.5)

    async def _step(self) -> bool:
        """Do a moment's work, the cheapest kind first. Return whether there was any."""
        if self._is_busy():
            return True
        now = time.monotonic()
        backlogs = sorted(self._backlogs.copy().items(), key=lambda pair: -pair[1].used_at)
        for root, backlog in backlogs:
            workspace = self._workspace_at(root)
            if now - backlog.used_at < WATCHED_SECONDS and now - backlog.scanned_at > RESCAN_SECONDS:
                await asyncio.to_thread(lambda: self._scan(root, list(workspace.walk(root)), backlog))  # noqa: B023
                return True
            if quick := [name for name, stamp in backlog.stamps.items() if entries.UNFINISHED not in stamp][
                :STEP_FILES
            ]:
                await self._read(workspace, backlog, quick, STEP_DOCUMENTS)
                return True
        await asyncio.to_thread(self._update_notes)
        if await self._update_conversations(STEP_FILES):
            return True
        self._unembedded = await asyncio.to_thread(self._store.count_unembedded) if self.meaning.is_wanted else 0
        if self._unembedded:
            await self.meaning.pull()
            for scope in [*(str(root) for root, _ in backlogs), *await asyncio.to_thread(self._store.scopes)]:
                if await self._embed_while_idle(scope):
                    return True
        for root, backlog in backlogs:
            for name in list(backlog.stamps)[:1]:
                await self._read_with_ocr(self._workspace_at(root), backlog, name)
                return True
        return False

    async def _embed_while_idle(self, scope: str) -> bool:
        rows = await asyncio.to_thread(self._store.unembedded, scope, 30 * STEP_PASSAGES)
        for start in range(0, len(rows), STEP_PASSAGES):
            if self._is_busy() or not await self._embed(scope, rows[start : start + STEP_PASSAGES]):
                break
        return bool(rows) and self.meaning.is_at_hand

    async def _embed(self, scope: str, rows: Sequence[tuple[int, str]]) -> bool:
        if not rows or (vectors := await self.meaning.embed([gist for _, gist in rows])) is None:
            return False
        await asyncio.to_thread(self._store.set_vectors, scope, [row for row, _ in rows], vectors)
        return True

    async def _find(self, scope: str, query: str, name: str | None = None) -> list[Found]:
        if not self.meaning.is_at_hand or not await asyncio.to_thread(self._store.holds_any, scope):
            return await asyncio.to_thread(self._store.find, scope, query, None, name)
        missing = await asyncio.to_thread(self._store.unembedded, scope, WAITED_PASSAGES + 1)
        if len(missing) > WAITED_PASSAGES:
            best = await asyncio.to_thread(self._store.find, scope, query, None, name)
            missing = self._store.unembedded(scope, WAITED_CANDIDATES, [each.row for each in best[:WAITED_CANDIDATES]])
        await self._embed(scope, missing)
        vectors = await self.meaning.embed([query])
        return await asyncio.to_thread(self._store.find, scope, query, None if vectors is None else vectors[0], name)

    def _scan(self, root: Path, names: list[str], backlog: _Backlog) -> None:
        known, now = (
            self._store.stamps(str(root)),
            {name: entries.stamp_of(under(root, name)) for name in names[:MOST_FILES]},
        )
        stale = {name for name, stamp in known.items() if stamp.removesuffix(entries.UNFINISHED) != now.get(name)}
        self._store.remove(str(root), stale)
        unread = {name: stamp for name, stamp in now.items() if name in stale or name not in known}
        unfinished = [name for name, stamp in known.items() if entries.UNFINISHED in stamp and name not in stale]
        # In a large collection of photos, few hold text.
        if sum(name.lower().endswith(PICTURES) for name in now) > MOST_PICTURES:
            unfinished = [name for name in unfinished if not name.lower().endswith(PICTURES)]
        backlog.stamps, backlog.scanned_at = unread | {name: known[name] for name in unfinished}, time.monotonic()

    async def _read(self, workspace: Workspace, backlog: _Backlog, names: list[str], most_documents: int) -> None:
        """Without OCR, and for a limited time."""
        stamps, deadline = (
            {name: backlog.stamps[name] for name in names if name in backlog.stamps},
            time.monotonic() + WAIT_SECONDS,
        )
        pictures = [name for name in stamps if name.lower().endswith(PICTURES)]
        parsed = [name for name in stamps if entries.is_document(name) and name not in pictures][:most_documents]

        def read_plain() -> list[Entry]:
            plain = (name for name in stamps if not entries.is_document(name) and time.monotonic() < deadline)
            return [entries.of_text_file(workspace.root, name, stamps[name]) for name in plain]

        made = await asyncio.to_thread(read_plain)
        found = await read_documents(workspace, parsed, Options(scans_left=0)) | dict.fromkeys(
            pictures, Document(has_scans_left=True)
        )
        made += await asyncio.to_thread(lambda: [_entry(name, stamps[name], each) for name, each in found.items()])
        await self._put(workspace, backlog, made)

    async def _read_with_ocr(self, workspace: Workspace, backlog: _Backlog, name: str) -> None:
        """OCR takes the processor for seconds, so it is dropped as soon as someone asks for something."""
        stamp = backlog.stamps[name].removesuffix(entries.UNFINISHED)
        reading = asyncio.create_task(read_documents(workspace, [name], Options()))
        try:
            while not (await asyncio.wait([reading], timeout=0.2))[0]:
                if self._is_busy():
                    return
        finally:
            reading.cancel()
        entry = _entry(name, stamp, reading.result()[name])
        await self._put(workspace, backlog, [replace(entry, stamp=stamp)])

    async def _put(self, workspace: Workspace, backlog: _Backlog, made: list[Entry]) -> None:
        await asyncio.to_thread(self._store.put, str(workspace.root), made)
        if made and self.meaning.is_wanted:
            self._unembedded = await asyncio.to_thread(self._store.count_unembedded)
        for entry in made:
            backlog.stamps.pop(entry.name, None)
            backlog.stamps |= {entry.name: entry.stamp} if entries.UNFINISHED in entry.stamp else {}

    def _update_notes(self) -> None:
        known, now = self._store.stamps(NOTES), self._notes.stamps()
        self._store.remove(NOTES, known.keys() - now.keys())
        changed = [title for title, stamp in now.items() if known.get(title) != str(stamp)]
        self._store.put(NOTES, [entries.of_note(self._notes, title, str(now[title])) for title in changed])

    async def _update_conversations(self, most: int) -> bool:
        known = await asyncio.to_thread(self._store.stamps, CONVERSATIONS)
        turns = [
            (session, turn) for session, turn in self._log.private_turns(MOST_TURNS) if f"{session} {turn}" not in known
        ][:most]
        made = [entries.of_turn(session, turn) for session, name in turns for turn in self._log.brief_turn(name)]
        await asyncio.to_thread(self._store.put, CONVERSATIONS, made)
        return bool(made)


def _entry(name: str, stamp: str, read: Document | Problem) -> Entry:
    return entries.of_document(
        name, stamp, read if isinstance(read, Document) else Document(omitted=[f"all of it. {read.cause}"])
    )
