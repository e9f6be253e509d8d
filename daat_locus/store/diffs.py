"""Unified diffs for people and the judge."""

import difflib

LARGEST_DIFFED = 32 << 20
LONGEST_DIFF = 20_000
# difflib is quadratic at worst, so a longer changed region is shown as removed and added.
LONGEST_ALIGNED = 3000
CONTEXT = 2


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
