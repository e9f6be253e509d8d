"""Says what an undo did, or would do."""

from daat_locus.core.changes import describe, is_in_git
from daat_locus.core.events import RolledBack
from daat_locus.core.text import listed

NAMED = 12


def reasons(event: RolledBack) -> list[str]:
    """One line for each reason, since a repository's many files share one."""
    groups: dict[str, dict[str, None]] = {}
    for name in event.kept:
        shown = f"/{name}".partition("/.git/")[0][1:] + "/.git" if is_in_git(name) else name
        reason = event.reasons.get(name, "it has changed since, or its saved copy has expired")
        groups.setdefault(reason, {})[shown.lstrip("/")] = None
    lines = [f"{listed([f'`{name}`' for name in names], NAMED)}: {reason}." for reason, names in groups.items()]
    return lines[:NAMED] + [f"And {len(lines) - NAMED} more."] * (len(lines) > NAMED)


def report(event: RolledBack, is_preview: bool = False) -> str:
    if is_preview:
        head = "Nothing has been touched. An undo would report:" if event.has_effect else "Undo would change nothing."
    else:
        head = "Nothing was undone." if not event.has_effect else "Partly undone." if event.kept else "Undone."
    restored = " ".join(event.restored)
    already = f"I found no trace of the change to {listed([f'`{name}`' for name in event.already], NAMED)}." * bool(
        event.already
    )
    text = " ".join(filter(None, [head, describe(event.changes), restored, already]))
    if event.kept:
        text += "\n\nKept as it is now:\n\n" + "\n".join(f"- {line}" for line in reasons(event))
    return text
