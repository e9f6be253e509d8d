"""Markdown lists: what is added or changed keeps their bullets, numbers and boxes."""

import re

# A bullet, number or box belongs to the line and not to its text.
BOX = r"\[[ xX]\][ \t]+"
MARKER = rf"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+(?:{BOX})?)?"
ITEM = re.compile(rf"([ \t]*)(?:([-*+])|(\d+)([.)]))[ \t]+({BOX})?(.*)")


def continued(old: str, added: str) -> str:
    """The added lines as further items, if the old text ends in a list and they are plain items."""
    last, lines = ITEM.fullmatch(old.rstrip().rpartition("\n")[2]), added.strip("\n").split("\n")
    if not last or any(not line.strip() or line[0] in "# \t" for line in lines):
        return added
    indent, bullet, number, point, box, _ = last.groups()
    items = []
    for count, line in enumerate(lines, 1):
        text = item[0][item.start(5 if item[5] else 6) :] if (item := ITEM.fullmatch(line)) else line
        fresh_box = "[ ] " if box and not re.match(BOX, text) else ""
        items.append(f"{indent}{bullet or f'{int(number) + count}{point}'} {fresh_box}{text}")
    return "\n".join(items) + "\n" * added.endswith("\n")


def reworded(line: str, text: str) -> str:
    """An item with a new text. That may bring its own box."""
    new = item[0][item.start(5 if item[5] else 6) :] if (item := ITEM.fullmatch(text)) else text
    old = ITEM.fullmatch(line)
    return line[: old.start(5 if old[5] and re.match(BOX, new) else 6)] + new if old else text
