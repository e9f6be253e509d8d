"""Unified diffs for people and the judge."""

import difflib
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from daat_locus.core.changes import is_in_git, moves
from daat_locus.core.errors import Conflict
from daat_locus.core.events import Change, FileState

LARGEST_DIFFED = 32 << 20
LONGEST_DIFF = 20_000
# difflib is quadratic at worst, so a longer changed region is shown as removed and added.
LONGEST_ALIGNED = 3000
CONTEXT = 2
DIFFED_FILES = 50


def with_diffs(changes: list[Change], locate: Callable[[FileState], Path]) -> list[Change]:
    def content(state: FileState | None) -> bytes:
        if state is None or state.kind != "file":
            return b""
        if locate(state).stat().st_size > LARGEST_DIFFED:
            raise OSError("too large to compare")
        return locate(state).read_bytes()

    moved, described, room = moves(changes), [], DIFFED_FILES
    unchanged = {*moved, *moved.values()}
    for original in changes:
        described.append(change := original.model_copy(update={"diff": "", "lines_added": 0, "lines_removed": 0}))
        files = [state.content for state in (change.before, change.after) if state and state.kind == "file"]
        is_rewritten = len(set(files)) == 2
        if (is_rewritten or len(files) == 1) and change.path not in unchanged and not is_in_git(change):
            change.share_lost, room = float(is_rewritten), room - 1
            with suppress(OSError, Conflict):
                if is_rewritten:
                    change.share_lost = _share_lost(content(change.before), content(change.after))
                if room >= 0:
                    texts = map(content, (change.before, change.after))
                    change.diff, change.lines_added, change.lines_removed = diff(change.path, *texts)
    return described


def _share_lost(before: bytes, after: bytes) -> float:
    """By words, so that sorting, reformatting or changing the case loses nothing."""
    if b"\0" in before:
        return 1
    old, new = (Counter(re.findall(rb"[\w\x80-\xff]+", data.lower())) for data in (before, after))
    return (old - new).total() / (old.total() or 1)


def _lines(data: bytes) -> list[str] | None:
    return None if b"\0" in data else data.decode(errors="replace").splitlines(keepends=True)


def _common(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))


def diff(path: str, before: bytes, after: bytes) -> tuple[str, int, int]:
    """Return the diff's text, which is cut if long, and the numbers of lines added and removed."""
    old, new = _lines(before), _lines(after)
    if old is None or new is None:
        return f"--- {path}\n+++ {path}\n(binary: {len(before)} to {len(after)} bytes)\n", 0, 0
    start = max(_common(old, new) - CONTEXT, 0)
    tail = max(_common(old[start:][::-1], new[start:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    if len(old) != len(new) and max(len(old), len(new)) > LONGEST_ALIGNED and old and new:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    elif len(old) == len(new) > LONGEST_ALIGNED:
        groups = [[("replace", i, i + 1, i, i + 1)] for i in range(len(old)) if old[i] != new[i]]
    else:
        groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
    lines = []
    for group in groups:
        lines.append(f"@@ line {start + group[0][1] + 1} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    text = "\n".join(line.rstrip("\r\n") for line in [f"--- {path}", f"+++ {path}", *lines]) + "\n"
    if len(text) > LONGEST_DIFF:
        text = text[:LONGEST_DIFF] + "\n(the rest of this diff is not shown)\n"
    return text, sum(line[0] == "+" for line in lines), sum(line[0] == "-" for line in lines)
