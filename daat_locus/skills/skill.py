"""Reads one SKILL.md."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from daat_locus.core.errors import Conflict

LARGEST = 1 << 20
FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
UNQUOTED_COLON = re.compile(r"""^([\w-]+):[ \t]+([^\s"'|>\[{].*:(?: .*)?)$""", re.MULTILINE)
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every value stays text


@dataclass(frozen=True)
class Skill:
    name: str
    path: Path
    description: str = ""
    body: str = ""
    implicit: bool = True
    fault: str = ""

    def source(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except OSError, UnicodeDecodeError:
            raise Conflict(f"{self.path} cannot be read as UTF-8 text.") from None


def read_skill(path: Path, folder_name: str) -> Skill:
    """A broken skill comes back with its fault."""
    try:
        if path.stat().st_size > LARGEST:
            return Skill(folder_name, path, fault="it is over 1 MB")
        return parse_skill(path.read_text(encoding="utf-8-sig"), path, folder_name)
    except (OSError, UnicodeDecodeError) as error:
        return Skill(folder_name, path, fault=str(error) if isinstance(error, OSError) else "it is not UTF-8 text")


def parse_skill(text: str, path: Path, folder_name: str) -> Skill:
    try:
        match = FRONTMATTER.fullmatch(text)
        if not match:
            raise ValueError("it does not begin with frontmatter between two --- lines")
        fields = _fields(match[1])
        name, description = fields.get("name") or folder_name, fields.get("description")
        if not isinstance(description, str) or not description.strip() or not isinstance(name, str):
            raise ValueError("its frontmatter needs a description, as text")
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        return Skill(folder_name, path, fault=" ".join(str(error).split()))
    return Skill(name.strip(), path, " ".join(description.split()), match[2].strip(), _allows_implicit(path.parent))


def _fields(text: str) -> dict[str, Any]:
    try:
        fields = yaml.load(text, Loader)
    except yaml.YAMLError:
        # Authors often write a colon in a description without quoting it.
        fields = yaml.load(UNQUOTED_COLON.sub(r"\1: |-\n  \2", text), Loader)
    return fields if isinstance(fields, dict) else {}


def _allows_implicit(folder: Path) -> bool:
    try:
        settings = yaml.safe_load((folder / "agents" / "openai.yaml").read_bytes())
        return settings["policy"]["allow_implicit_invocation"] is not False
    except OSError, yaml.YAMLError, KeyError, TypeError:
        return True
