"""What a list of changes to files comes to."""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import islice

from daat_locus.core.events import Change
from daat_locus.core.text import counted, listed

NAMED_FILES = 12


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """One change for each path, from its first state to its last."""
    net: dict[str, Change] = {}
    for change in changes:
        if earlier := net.get(change.path):
            change = change.model_copy(
                update={
                    "before": earlier.before,
                    "traits": earlier.traits,
                    "diff": earlier.diff + change.diff,
                    "lines_added": earlier.lines_added + change.lines_added,
                    "lines_removed": earlier.lines_removed + change.lines_removed,
                }
            )
        net[change.path] = change
    return [change for change in net.values() if change.before != change.after]


def moves(net: list[Change]) -> dict[str, str]:
    """The new path of each file that went from one place and appeared, unchanged, in another."""
    arrived: defaultdict[str, deque[str]] = defaultdict(deque)
    for change in net:
        if change.after and not change.before and change.after.kind == "file":
            arrived[change.after.content].append(change.path)
    moved = {}
    for change in net:
        if change.before and not change.after and (twins := arrived.get(change.before.content)):
            name = change.path.rpartition("/")[2]
            moved[change.path] = next(
                (path for path in islice(twins, 200) if f"/{path}".endswith(f"/{name}")), twins[0]
            )
            twins.remove(moved[change.path])
    return moved


def losses(net: list[Change]) -> list[str]:
    """The files that are deleted, or that lose most of their text."""
    moved = moves(net)
    return [
        change.path
        for change in net
        if change.before and change.before.kind != "folder" and change.path not in moved
        if not change.after or change.after.kind != change.before.kind or change.share_lost > 0.5
    ]


def is_in_git(change: Change | str) -> bool:
    return "/.git/" in f"/{change if isinstance(change, str) else change.path}/"


def shown_diffs(net: list[Change]) -> list[Change]:
    """The changes whose lines say something: not moves, and not git's own files."""
    moved = moves(net)
    unchanged = {*moved, *moved.values()}
    return [change for change in net if change.diff and change.path not in unchanged and not is_in_git(change)]


def describe(changes: Iterable[Change]) -> str:
    return " ".join(sentences(changes))


def sentences(changes: Iterable[Change], most: int = NAMED_FILES, space: str = " ") -> list[str]:
    net = net_changes(changes)
    repositories = {f"/{change.path}/".partition("/.git/")[0][1:] or "." for change in net if is_in_git(change)}
    stores = {c.path[:-5] or ".": c for c in net if f"/{c.path}".endswith("/.git") and not (c.before and c.after)}
    net = [change for change in net if not is_in_git(change)]
    moved = moves(net)
    implied = {*moved, *moved.values(), *(change.path.rpartition("/")[0] for change in net if change.after)}
    groups = {"Moved": [f"`{old}` to `{new}`" for old, new in moved.items()]}
    groups |= {"Created": [], "Changed": [], "Deleted": []}
    for change in net:
        name = f"`{change.path}{'/' * any(s and s.kind == 'folder' for s in (change.before, change.after))}`"
        if change.before and change.after:
            groups["Changed"].append(name + _detail(change))
        elif change.path not in implied:
            groups["Deleted" if change.before else "Created"].append(name)
    for folder in sorted(repositories):
        verb = "Updated" if folder not in stores else "Created" if stores[folder].after else "Removed"
        groups.setdefault(f"{verb} the git repository in", []).append(f"`{folder}`")
    return [f"{verb} {listed(items, most, space)}." for verb, items in groups.items() if items]


def _detail(change: Change) -> str:
    if change.lines_added or change.lines_removed:
        return f" ({counted(change.lines_added, 'line')} added, {change.lines_removed} removed)"
    is_mode = change.before and change.after and change.before.mode != change.after.mode
    return f" (mode {change.after.mode:o})" if is_mode and change.after else ""
