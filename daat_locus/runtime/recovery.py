"""Clears up after a kill, before any turn or request can see its traces."""

import time

from daat_locus.config.home import PARTIAL, Home
from daat_locus.sandbox.scratch import sweep_scratch
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.log import Log
from daat_locus.undo.undoing import Undoing


async def recover(home: Home, store: Log, checkpoints: Checkpoints, undoing: Undoing) -> None:
    checkpoints.tidy({turn for _, turn, _ in store.open_turns()})
    sweep_scratch()
    for path in (*home.root.glob(f"{PARTIAL}*"), *home.notes.glob(f"{PARTIAL}*")):
        if path.is_file() and time.time() - path.stat().st_mtime > 1:  # or the command line is writing it now
            path.unlink(missing_ok=True)
    await undoing.finish_interrupted()
