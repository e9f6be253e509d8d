r"""A file name is bytes, and the log holds text. A byte that is not UTF-8 is spelled as in `caf\xe9`."""

import os
import re
from pathlib import Path

DELIMITED, SHEETS = (".csv", ".tsv"), (".xlsx", ".xlsm", ".xls", ".ods")
TABLES, RECORDS = (*DELIMITED, *SHEETS), (".json", ".jsonl", ".ndjson")
_CODE = r"x(5c|[89a-f][0-9a-f])"
# A real backslash is spelled out only where it would read as the start of such a code.
_UNSPELLED = re.compile(rf"[\udc80-\udcff]|\\(?={_CODE})")
_SPELLED = re.compile(rf"\\{_CODE}")


def spell(raw: str) -> str:
    return _UNSPELLED.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", raw)


def unspell(name: str) -> str:
    return _SPELLED.sub(lambda match: os.fsdecode(bytes.fromhex(match[1])), name)


def under(root: Path, name: str) -> Path:
    return root / unspell(name)


def parent_of(name: str) -> str:
    return name.rpartition("/")[0]


def is_test(name: str) -> bool:
    """By the names that test runners look for."""
    return bool(re.search(r"(?:^|/)(?:tests?/|test_)|[._](?:test|spec)\.\w+$", name))
