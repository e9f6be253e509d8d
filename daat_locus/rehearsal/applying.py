"""Makes a draft real. Doing it twice is the same as doing it once, so an interrupted run can be finished."""

import hashlib
import os
from collections import Counter

from daat_locus.core.changes import moves
from daat_locus.core.errors import Conflict, Forbidden
from daat_locus.core.events import Change, FileState, Traits
from daat_locus.core.names import parent_of, under
from daat_locus.core.text import listed
from daat_locus.rehearsal.draft import Draft
from daat_locus.store.states import is_direct, traits_of
from daat_locus.store.transition import NOT_EMPTY, Shift, Transition, is_on_the_way

CHANGED_MEANWHILE = "These files changed meanwhile, so nothing was applied"


def fingerprint(draft: Draft) -> str:
    rows = (draft.changes[name].model_dump_json(include={"path", "before", "after"}) for name in sorted(draft.changes))
    return hashlib.sha256("".join(rows).encode()).hexdigest()


def is_drafted(draft: Draft, name: str, now: FileState | None) -> bool:
    """Whether applying the draft, in whole or in part, explains a path's state. If not, it is a person's work."""
    if not (change := draft.changes.get(name)):
        return False
    shift = Shift(path=name, before=change.before, after=change.after)
    return now == change.after or is_on_the_way(shift, now, under(draft.root, name), draft.store)


def outstanding(draft: Draft) -> list[Change]:
    """The changes still to make, parents first. It raises if the files are not as the draft found them."""
    now = {name: draft.real_state(name) for name in sorted(draft.changes)}
    stale = [name for name, state in now.items() if state != draft.changes[name].before]
    stale = [name for name in stale if not is_drafted(draft, name, now[name])]
    changes = [
        draft.changes[name].model_copy(update={"before": state})
        for name, state in now.items()
        if state != draft.changes[name].after
    ]
    folders = {
        name: under(draft.root, name) for name in sorted({parent_of(c.path) for c in changes} - draft.changes.keys())
    }
    stale += [name or "." for name, folder in folders.items() if not (folder.is_dir() and is_direct(folder))]
    if stale:
        raise Conflict(f"{CHANGED_MEANWHILE}: {listed(stale, 12)}.", "Look at them again, and redo the work.")
    if closed := [name or "." for name, folder in folders.items() if not os.access(folder, os.W_OK)]:
        raise Forbidden(f"These folders are read-only, so nothing was applied: {listed(closed, 12)}.")
    return changes


def apply(draft: Draft, changes: list[Change]) -> None:
    sources = {new: old for old, new in moves(changes).items()}
    written = {
        change.after.content: change
        for change in changes
        if change.after and change.after.kind == "file" and change.path not in sources
        if not change.before or change.before.content != change.after.content
    }
    draft.store.copies.keep_all({digest: draft.content(c.after) for digest, c in written.items() if c.after})
    inodes = _edited_in_place(draft, changes)
    shifts = [
        Shift(
            path=change.path,
            before=change.before,
            after=change.after,
            traits=Traits(modified_ns=change.modified_ns, inode=inodes.get(change.path, "")),
            source=sources.get(change.path, ""),
        )
        for change in changes
    ]
    left = Transition(draft.root, draft.store, shifts).run()
    # A folder that the person has put something into simply stays.
    if faults := [f"{name} ({why})" for name, why in left.items() if why != NOT_EMPTY or draft.changes[name].after]:
        raise Conflict(f"These could not be changed: {listed(faults, 12)}.")


def _edited_in_place(draft: Draft, changes: list[Change]) -> dict[str, str]:
    """The inode of each hard-linked file that is edited, unless it is replaced by another or its names part ways."""
    files = [change for change in changes if change.before and change.before.kind == "file"]
    inodes = {change.path: traits_of(under(draft.root, change.path)).inode for change in files}
    fates = Counter(inode for inode, _ in {(inodes[c.path], c.after and c.after.content) for c in files})
    old = {change.before.content for change in files if change.before}
    edits = [
        change.path
        for change in files
        if change.after and change.after.kind == "file" and change.after.content not in old
    ]
    return {name: inodes[name] for name in edits if fates[inodes[name]] == 1}
