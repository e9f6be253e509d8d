"""Makes a draft real. Doing it twice is the same as doing it once, so an interrupted run can be finished."""

import hashlib
import os
import shutil
from contextlib import suppress

from daat_locus.core.changes import moves
from daat_locus.core.errors import Conflict
from daat_locus.core.events import Change
from daat_locus.core.text import listed
from daat_locus.rehearsal.draft import Draft

CHANGED_MEANWHILE = "These files changed meanwhile, so nothing was applied"


def fingerprint(draft: Draft) -> str:
    rows = (draft.changes[name].model_dump_json(include={"path", "before", "after"}) for name in sorted(draft.changes))
    return hashlib.sha256("".join(rows).encode()).hexdigest()


def outstanding(draft: Draft) -> list[Change]:
    """The changes still to make, parents first. It raises if the files are not as the draft found them."""
    now = {name: draft.real_state(name) for name in sorted(draft.changes)}
    stale = [
        name
        for name, state in now.items()
        if state not in (draft.changes[name].before, draft.changes[name].after) or _is_diverted(draft, name)
    ]
    if stale:
        raise Conflict(f"{CHANGED_MEANWHILE}: {listed(stale, 12)}.", "Look at them again, and redo the work.")
    return [draft.changes[name] for name, state in now.items() if state != draft.changes[name].after]


def apply(draft: Draft, changes: list[Change]) -> None:
    """What is new is put in place before anything is removed, unless that stands in its way."""
    root, store = draft.root, draft.store
    in_the_way = {c.path for c in changes if c.before and c.after and c.before.kind != c.after.kind}
    delayed = {c.path for c in changes if c.after and any(f"{c.path}/".startswith(f"{name}/") for name in in_the_way)}
    sources = {new: old for old, new in moves(changes).items() if new not in delayed}
    for change in changes:
        copied = change.after if change.after and change.after.kind == "file" and change.path not in sources else None
        if copied and store.keep(draft.content(copied)) != copied.content:
            raise Conflict(f"{CHANGED_MEANWHILE}: {change.path}.", "Redo the work.")

    def place(change: Change) -> None:
        assert change.after
        path = root / change.path
        if change.path in sources:
            shutil.move(root / sources[change.path], path)
            path.chmod(change.after.mode)
            return
        # A folder stays writable until all is in it.
        wanted = change.after.model_copy(update={"mode": 0o700}) if change.after.kind == "folder" else change.after
        store.put(path, None if change.path in delayed else change.before, wanted)
        if change.modified_ns:
            os.utime(path, ns=(change.modified_ns, change.modified_ns))

    for change in changes:
        if change.after and change.path not in delayed:
            place(change)
    for change in reversed(changes):
        if change.before and (not change.after or change.path in in_the_way):
            if change.before.kind == "folder":
                with suppress(OSError):  # the person has put something into it since
                    (root / change.path).rmdir()
            else:
                (root / change.path).unlink(missing_ok=True)
    for change in changes:
        if change.path in delayed:
            place(change)
    for change in reversed(changes):
        if change.after and change.after.kind == "folder":
            (root / change.path).chmod(change.after.mode)


def _is_diverted(draft: Draft, name: str) -> bool:
    """Whether a folder above it has become a link or a file, or has gone."""
    parent = (draft.root / name).parent
    is_drafted = name.rpartition("/")[0] in draft.changes
    return not is_drafted and not (parent.is_dir() and parent.resolve() == parent)
