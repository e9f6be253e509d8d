"""Reads one SKILL.md."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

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


def read_skill(path: Path, folder_name: str) -> Skill:
    """A broken skill comes back with its fault."""
    try:
        if path.stat().st_size > LARGEST:
            raise ValueError("it is over 1 MB")
        match = FRONTMATTER.fullmatch(path.read_text(encoding="utf-8-sig"))
        if not match:
            raise ValueError("it does not begin with frontmatter between two --- lines")
        fields = _fields(match[1])
        name, description = fields.get("name") or folder_name, fields.get("description")
        if not isinstance(description, str) or not description.strip() or not isinstance(name, str):
            raise ValueError("its frontmatter needs a description, as text")
    except UnicodeDecodeError:
        return Skill(folder_name, path, fault="it is not UTF-8 text")
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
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
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return True
