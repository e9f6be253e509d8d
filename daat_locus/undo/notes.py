"""Takes one change back out of a note, whatever else has been written in it since."""

from daat_locus.core.tool import NoteEdit


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _places(part: list[str], whole: list[str]) -> list[int]:
    return [n for n in range(len(whole) - len(part) + 1) if whole[n : n + len(part)] == part]


def without(edit: NoteEdit, text: str | None) -> str | None:
    """None is no note. It raises LookupError if the lines that were written have been changed."""
    lines = _lines(text)
    if not edit.added:
        if len(_places(edit.removed, lines)) > edit.repeats:
            return text
        place = min(edit.line, len(lines))
    elif places := _places(edit.added, lines):
        place = min(places, key=lambda place: abs(place - edit.line))
    else:
        raise LookupError(edit.title)
    lines[place : place + len(edit.added)] = edit.removed
    return None if edit.is_new and not lines else "".join(f"{line}\n" for line in lines)
