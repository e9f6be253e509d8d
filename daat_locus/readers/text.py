"""Plain text, in any common encoding."""

from pathlib import Path

from daat_locus.core.errors import Conflict, TooLarge

LARGEST_TEXT = 512 << 20
ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 koi8-r "
    "gb18030 big5 cp932 euc-jp cp949"
).split()


def decoded(data: bytes, name: str) -> tuple[str, str]:
    """The text, and the encoding that writes it back."""
    import chardet

    # A log's colour codes would pass for binary data.
    sample = data.replace(b"\x1b", b" ")
    found = chardet.detect(sample, max_bytes=len(data) or 1, include_encodings=ENCODINGS, compat_names=False)
    if not (encoding := found["encoding"]):
        raise Conflict(f"{name} is not text, nor a kind of document that can be read.")
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        raise Conflict(f"{name} mixes encodings, at byte {error.start}.", "Save it as UTF-8.") from None


def read(path: Path, name: str) -> tuple[str, str]:
    if path.stat().st_size > LARGEST_TEXT:
        raise TooLarge(f"{name} is over {LARGEST_TEXT >> 20} MB.", "Use a shell command on it.")
    return decoded(path.read_bytes(), name)


def decode(path: Path, name: str) -> str:
    return read(path, name)[0]


def encoded(text: str, encoding: str, name: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        cause = f"{name} is saved as {encoding}, which has no {text[error.start]!r}, so it was not changed."
        raise Conflict(cause, "Use another character, or save the file as UTF-8.") from None


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, a form feed or a Unicode separator ends no line."""
    return text.removesuffix("\n").split("\n") if text else []
