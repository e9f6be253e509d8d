"""The changes that a turn has made so far, as data over the real folder. Every method may block on the disk."""

from collections.abc import Iterable
from pathlib import Path

from daat_locus.core.changes import net_changes
from daat_locus.core.errors import Conflict
from daat_locus.core.events import Change, FileState
from daat_locus.core.names import under
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.diffs import with_diffs
from daat_locus.store.states import state_in


class Draft:
    def __init__(self, root: Path, store: Checkpoints, changes: Iterable[Change] = ()) -> None:
        self.root, self.store = root, store
        self.changes = {change.path: change for change in net_changes(changes)}
        self._at_start = dict(self.changes)
        # A file that was only moved is never copied: its content is still at the old path.
        self._originals = {change.before.content: change.path for change in self.changes.values() if change.before}

    def state(self, name: str) -> FileState | None:
        return self.changes[name].after if name in self.changes else self.real_state(name)

    def real_state(self, name: str) -> FileState | None:
        return state_in(self.root, name)

    def set(self, name: str, after: FileState | None, modified_ns: int = 0) -> None:
        before = self.changes[name].before if name in self.changes else self.real_state(name)
        if before:
            self._originals[before.content] = name
        if before == after:
            self.changes.pop(name, None)
        elif name not in self.changes or self.changes[name].after != after:
            self.changes[name] = Change(path=name, before=before, after=after, modified_ns=modified_ns)

    def content(self, state: FileState) -> Path:
        if (copy := self.store.copies.path(state.content)).exists():
            return copy
        if state.content in self._originals:
            return under(self.root, self._originals[state.content])
        raise Conflict("A rehearsed file has expired.", "Make the change again.")

    def since_start(self) -> list[Change]:
        found = []
        for name in sorted(self.changes.keys() | self._at_start.keys()):
            old, new = self._at_start.get(name), self.changes.get(name)
            if old and not new:
                found.append(Change(path=name, before=old.after, after=old.before))
            elif new and not (old and old.after == new.after):
                found.append(new.model_copy(update={"before": old.after if old else new.before}))
        return with_diffs(found, self.content)

    def whole(self) -> list[Change]:
        return with_diffs([self.changes[name] for name in sorted(self.changes)], self.content)
