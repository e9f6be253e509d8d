"""Works out which of a turn's changes to files can be taken back, and touches nothing. It blocks on the disk."""

import os
from collections import defaultdict
from pathlib import Path

from daat_locus.core.changes import moves
from daat_locus.core.events import Change, FileState
from daat_locus.core.names import parent_of, spell, under
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.states import is_direct, state_in
from daat_locus.store.transition import CHANGED, NO_FOLDER, NOT_EMPTY, Shift
from daat_locus.undo import repositories

MOVED_ON = "its repository has changed since, so take a commit back with `git revert`"
LOST = "a saved copy from its repository is damaged or has expired"


def _is_folder(state: FileState | None) -> bool:
    return state is not None and state.kind == "folder"


class FilePlan:
    def __init__(self, root: Path, store: Checkpoints, net: list[Change]) -> None:
        self.kept: dict[str, str] = {}
        """Each path that stays as it is, with the reason."""
        self.already: list[str] = []
        """The paths that are as they were before the turn."""
        self._root, self._store = root, store
        stores = {c.path for c in net if not c.before and c.path == repositories.store_of(c.path)}
        self._changes = {
            change.path: change.model_copy()
            for change in sorted(net, key=lambda change: change.path)
            if not repositories.is_new_object(change) or repositories.store_of(change.path) in stores
        }
        self._now = {name: self._state(name) for name in self._changes}
        repositories.with_refreshed_indexes(list(self._changes.values()), self._now, root, store.copies)
        moved = moves(list(self._changes.values()))
        for change in self._changes.values():
            self._weigh(change)
        # Where the old name is back, the new one is an ordinary file to remove.
        already = set(self.already)
        moved = {old: new for old, new in moved.items() if old not in already}
        self._twins = moved | {new: old for old, new in moved.items()}
        self.kept |= {new: "it is gone" for new in moved.values() if new in already}
        self.already = [name for name in self.already if name not in self.kept]
        self._spread()

    @property
    def shifts(self) -> list[Shift]:
        return [
            Shift(
                path=name,
                before=self._now[name],
                after=change.before,
                traits=change.traits,
                source=self._twins.get(name, "") if change.before else "",
            )
            for name, change in self._open().items()
        ]

    def _open(self) -> dict[str, Change]:
        settled = {*self.kept, *self.already}
        return {name: change for name, change in self._changes.items() if name not in settled}

    def _state(self, name: str) -> FileState | None:
        try:
            return state_in(self._root, name)
        except OSError:
            self.kept[name] = "its folder cannot be read"
            return None

    def _weigh(self, change: Change) -> None:
        name, before, now = change.path, change.before, self._now[change.path]
        if name in self.kept:
            return
        if now == before or (_is_folder(now) and _is_folder(before) and not change.after):
            self.already.append(name)
        elif now != change.after:
            self.kept[name] = CHANGED if now and change.after else "another file has its name" if now else "it is gone"

    def _spread(self) -> None:
        """Whatever depends on a path that stays must stay too."""
        for name, change in self._open().items():
            before, now = change.before, self._now[name]
            is_written = before and before.kind == "file" and not (now and now.content == before.content)
            if (
                before
                and is_written
                and name not in self._twins
                and (fault := self._store.copies.fault(before.content))
            ):
                self.kept[name] = fault
        count = -1
        while count != (count := len(self.kept)):
            self._keep_twins()
            self._keep_folders()
            self._keep_repositories()

    def _keep_twins(self) -> None:
        for name in self._open():
            if (twin := self._twins.get(name)) in self.kept:
                self.kept[name] = (
                    f"it was moved {'to' if self._changes[name].before else 'from'} {twin}, and {self.kept[twin]}"
                )

    def _keep_folders(self) -> None:
        changes, faults = self._open(), dict[str, str]()
        for name, change in changes.items():
            parent = parent_of(name)
            if parent in changes and parent not in self.kept:
                fault = NO_FOLDER if change.before and not _is_folder(changes[parent].before) else ""
            else:
                fault = faults[parent] = faults[parent] if parent in faults else self._fault_of_folder(parent)
            if fault:
                self.kept[name] = fault
        for name, change in reversed(changes.items()):
            if _is_folder(self._now[name]) and not _is_folder(change.before) and name not in self.kept:
                try:
                    inside = [f"{name}/{spell(child)}" for child in os.listdir(under(self._root, name))]
                except OSError:  # it is opened first, and what is in it then shows
                    continue
                if any(child not in changes or child in self.kept for child in inside):
                    self.kept[name] = NOT_EMPTY

    def _fault_of_folder(self, name: str) -> str:
        folder = under(self._root, name)
        if not (os.path.isdir(folder) and is_direct(folder)):
            return NO_FOLDER
        return "" if os.access(folder, os.W_OK) else "its folder is read-only"

    def _keep_repositories(self) -> None:
        """One of its files that is as it was before is a change too: git packs a branch's file away."""
        stores = {repositories.store_of(name) for name in self._open()} - {""}
        faults: defaultdict[str, list[str]] = defaultdict(list)
        for name, reason in (dict.fromkeys(self.already, CHANGED) | self.kept).items():
            store = repositories.store_of(name)
            # A folder for branches or logs that the person has added to does no harm.
            if store and (store in stores or name in self.kept) and (reason != NOT_EMPTY or name == store):
                faults[store].append(reason)
        for store, reasons in faults.items():
            reason = LOST if all("saved copy" in each for each in reasons) else MOVED_ON
            names = [
                *self._open(),
                *(name for name in [*self.kept, *self.already] if repositories.store_of(name) == store),
            ]
            self.kept |= {name: reason for name in names if name.startswith(repositories.project_of(store))}
            self.already = [name for name in self.already if name not in self.kept]
