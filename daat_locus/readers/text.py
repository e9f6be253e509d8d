"""Plain text files."""

from pathlib import Path

from daat_locus.core.errors import Conflict, TooLarge

LARGEST_TEXT = 512 << 20


def decode(path: Path, name: str) -> str:
    if path.stat().st_size > LARGEST_TEXT:
        raise TooLarge(f"{name} is over {LARGEST_TEXT >> 20} MB.", "Use a shell command on it.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Conflict(f"{name} is not UTF-8 text.", "If it is a text file, save it as UTF-8.")
    return text


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, a form feed or a Unicode separator ends no line."""
    return text.removesuffix("\n").split("\n") if text else []
