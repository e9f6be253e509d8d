"""What a reader is given, and what it gives back."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

LARGEST_UNPACKED = 512 << 20


@dataclass
class Options:
    password: str = ""
    zone: str = "UTC"
    scans_left: int = 20
    """How many more pages or pictures may be read by OCR, which takes a second or two each."""
    depth: int = 0
    """How many archives or mails it is inside."""


@dataclass
class Document:
    parts: list[tuple[str, str]] = field(default_factory=list)
    """Each is a place, such as "page 3", and its text."""
    omitted: list[str] = field(default_factory=list)
    """What could not be read, and why."""
    has_scans_left: bool = False

    @property
    def text(self) -> str:
        parts = [(place, text.strip()) for place, text in self.parts if text.strip()]
        return "\n".join(f"[{place}]\n" * bool(place and len(self.parts) > 1) + text for place, text in parts)

    def include(self, name: str, other: Document) -> None:
        self.parts += [(f"{name}, {place}" if place else name, text) for place, text in other.parts]
        self.omitted += [f"{name}: {each}" for each in other.omitted]
        self.has_scans_left |= other.has_scans_left


def open_package(path: Path) -> zipfile.ZipFile:
    """An office file, which is a zip archive inside."""
    with path.open("rb") as file:
        if file.read(4) == b"\xd0\xcf\x11\xe0":
            raise ValueError("It has a password, or is in the old Office format. Save a copy without either.")
    package = zipfile.ZipFile(path)
    if sum(each.file_size for each in package.infolist() if each.filename.endswith(".xml")) > LARGEST_UNPACKED:
        raise ValueError(f"It unpacks to more than {LARGEST_UNPACKED >> 20} MB.")
    return package
