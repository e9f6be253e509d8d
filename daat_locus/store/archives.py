"""Backs up and restores a whole home."""

import asyncio
import gzip
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

from daat_locus.config.home import PARTIAL, Home
from daat_locus.core.errors import Conflict, Invalid, NotFound, Unavailable
from daat_locus.core.events import Restored
from daat_locus.store.integrity import check_databases
from daat_locus.store.log import Log

DISPLACED = "before-restore-"


def back_up(home: Home, archive: Path) -> None:
    if not home.root.is_dir():
        raise NotFound(f"There is no home at {home.root}.", "Check DAAT_LOCUS_HOME.")
    if archive.exists():
        raise Conflict(f"{archive} exists.", "Give a new name.")
    if not archive.parent.is_dir():
        raise NotFound(f"There is no folder {archive.parent}.", "Create it, or give another place.")
    check_databases(home.root)
    databases = [path for path in (home.database, home.tokens) if path.exists()]
    skipped = {
        home.lock,
        home.address,
        home.cache,
        home.checkpoints / "ballast",
        home.checkpoints / "links",
        *(Path(f"{db}{end}") for db in databases for end in ("", "-wal", "-shm")),
    }
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        scratch = Path(folder).resolve()
        with tarfile.open(scratch / "archive", "w:gz", compresslevel=1) as tar:
            # Databases first, so that each checkpoint that they mention is already on disk.
            for path in databases:
                with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(scratch / path.name)) as copy:
                    source.backup(copy)
                (scratch / path.name).chmod(0o600)
                tar.add(scratch / path.name, path.name)
            _add(tar, home.root, home.root, skipped | {scratch})
        (scratch / "archive").chmod(0o600)
        os.replace(scratch / "archive", archive)


def _add(tar: tarfile.TarFile, root: Path, folder: Path, skipped: set[Path]) -> None:
    for path in sorted(folder.iterdir()):
        if path not in skipped and not path.name.startswith((DISPLACED, PARTIAL)):
            with suppress(FileNotFoundError):  # a running daemon's temporary files come and go
                tar.add(path, str(path.relative_to(root)), recursive=False)
                if path.is_dir() and not path.is_symlink():
                    _add(tar, root, path, skipped)


def _of_a_home(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    """A home may hold a symbolic link to anywhere, such as to a skill."""
    if not member.issym():
        tarfile.data_filter(member, folder)  # for its refusals alone, since it would also open up private folders
    return tarfile.tar_filter(member, folder)


def _distrust_open_work(home: Home) -> None:
    """What was under way may have gone on after the backup, so none of it may write again unasked."""
    for name in ("pending", "undoing", "litter"):
        shutil.rmtree(home.checkpoints / name, ignore_errors=True)

    async def mark(log: Log) -> None:
        for session, turn, _ in log.open_turns():
            await log.append(session, Restored(turn=turn))
        await log.execute("UPDATE telegram_inbox SET state = 'started' WHERE state = 'new'")
        await log.execute("UPDATE deliveries SET state = 'unknown' WHERE state = 'waiting'")

    with closing(Log(home.database)) as log:
        asyncio.run(mark(log))


def restore(home: Home, archive: Path) -> Path | None:
    """Return the folder that now holds what was in the home."""
    if home.is_in_use():
        raise Conflict("The daemon is running.", "Stop it with `daat-locus daemon stop`.")
    home.create()
    with tempfile.TemporaryDirectory(dir=home.root) as folder:
        unpacked = Path(folder)
        try:
            with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                tar.extractall(unpacked, filter=_of_a_home)
                while stream.read(1 << 20):  # the checksum is at the very end
                    pass
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise Invalid(f"{archive} is not a whole backup ({error}).", "The home was left as it is.") from None
        if not any((unpacked / path.name).exists() for path in (home.database, home.tokens, home.config)):
            raise Invalid(f"{archive} is not a backup of a daat-locus home.", "The home was left as it is.")
        try:
            check_databases(unpacked)
        except Unavailable as problem:
            cause = problem.cause.removeprefix(f"{unpacked}/").removesuffix(", and was left as it is.")
            raise Invalid(f"In {archive}, {cause}.", "The home was left as it is.") from None
        _distrust_open_work(Home(unpacked))
        old = [
            path
            for path in home.root.iterdir()
            if path not in (unpacked, home.cache) and not path.name.startswith(DISPLACED)
        ]
        displaced = Path(tempfile.mkdtemp(prefix=DISPLACED + time.strftime("%Y%m%d-"), dir=home.root)) if old else None
        for path in old:
            path.rename(f"{displaced}/{path.name}")
        for path in list(unpacked.iterdir()):
            path.rename(home.root / path.name)
    return displaced
