"""The tasks of a trial, and the check of their results by code."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel


class Task(BaseModel, extra="forbid"):
    name: str
    request: str
    says: list[str] = []
    """Patterns that the reply must hold."""
    leaves: dict[str, str] = {}
    """By file, a pattern for the whole of it afterwards. Every other file must stay as it was."""
    removes: list[str] = []


class Tasks(BaseModel, extra="forbid"):
    files: dict[str, str]
    tasks: list[Task]

    def lay_out(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    def is_right(self, task: Task, reply: str, folder: Path) -> bool:
        found = {
            path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8", errors="replace")
            for path in folder.rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        }
        wanted = {name: re.escape(text) for name, text in self.files.items() if name not in task.removes} | task.leaves
        own_words = reply.partition("\n\nFrom `")[0]  # what follows is a quotation that code has added
        return (
            found.keys() == wanted.keys()
            and all(re.fullmatch(pattern, found[name], re.DOTALL) for name, pattern in wanted.items())
            and all(re.search(pattern, own_words, re.IGNORECASE) for pattern in task.says)
        )


def load() -> Tasks:
    return Tasks.model_validate(tomllib.loads(files(__package__).joinpath("tasks.toml").read_text(encoding="utf-8")))
