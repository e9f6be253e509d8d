"""Finds the skills of a workspace, and says which of them a model sees."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from daat_locus.config.home import Home, write_atomically
from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.plan import Step
from daat_locus.core.text import clip
from daat_locus.search.index import rank, weight, words
from daat_locus.skills.recipes import steps_in
from daat_locus.skills.skill import Skill, parse_skill, read_skill

PROJECT_MARKERS = (".git", "AGENTS.md", "Cargo.toml", "package.json", "pyproject.toml", "go.mod")
MAX_DEPTH = 6
MAX_FOLDERS = 2000
INDEX_CHARACTERS = {False: 8000, True: 800}  # by whether the model is small
BODY_CHARACTERS = {False: 60_000, True: 4000}
NAME = re.compile(r"\w[\w .:-]{0,63}")
COMMON_VARIABLES = frozenset({"HOME", "PATH", "USER", "SHELL", "PWD", "TMPDIR", "TEMP", "TMP", "LANG", "TERM"})
OFFERED = 3
CLEAR_MATCH = 1.75


class SkillLibrary:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._scanned: dict[Path, list[Skill]] = {}

    def roots(self, workspace: Path) -> list[Path]:
        upward = [workspace, *workspace.parents]
        project = next((n for n, f in enumerate(upward) if any((f / mark).exists() for mark in PROJECT_MARKERS)), 0)
        local = [folder / ".agents" / "skills" for folder in reversed(upward[: project + 1])]
        return [*local, self._home.skills, Path.home() / ".agents" / "skills"]

    def reload(self) -> None:
        self._scanned.clear()

    def all(self, workspace: Path) -> list[Skill]:
        found: dict[Path, Skill] = {}
        for root in self.roots(workspace):
            if root not in self._scanned:
                self._scanned[root] = list(_scan(root))
            for skill in self._scanned[root]:
                found.setdefault(skill.path, skill)
        return list(found.values())

    def find(self, workspace: Path, name: str) -> Skill:
        matches = [skill for skill in self.all(workspace) if name in (skill.name, str(skill.path))]
        if len(matches) > 1:
            paths = ", ".join(str(skill.path) for skill in matches)
            raise Conflict(f"{len(matches)} skills are named {name}.", f"Give one of their paths: {paths}")
        if not matches:
            raise NotFound(f"There is no skill named {name!r}.", "See /skills list.")
        return matches[0]

    def disabled(self) -> set[str]:
        try:
            paths = tomllib.loads(self._home.skill_overrides.read_text("utf-8-sig"))["disabled_paths"]
            return set(map(str, paths))
        except OSError, ValueError, KeyError, TypeError:
            return set()

    def set_enabled(self, skill: Skill, enabled: bool) -> None:
        paths = self.disabled() - {str(skill.path)} if enabled else self.disabled() | {str(skill.path)}
        if paths:
            write_atomically(self._home.skill_overrides, tomli_w.dumps({"disabled_paths": sorted(paths)}).encode())
        else:
            self._home.skill_overrides.unlink(missing_ok=True)

    def states(self, workspace: Path) -> list[tuple[Skill, str]]:
        disabled = self.disabled()

        def state(skill: Skill) -> str:
            if skill.fault:
                return "broken"
            return "disabled" if str(skill.path) in disabled else "enabled" if skill.implicit else "explicit only"

        return [(skill, state(skill)) for skill in self.all(workspace)]

    def index(self, workspace: Path, small: bool) -> str:
        """The stable part of the prompt. Skills that do not fit are offered to the requests that they match."""
        lines, room = [], INDEX_CHARACTERS[small]
        for skill in self._automatic(workspace):
            if (room := room - len(_line(skill))) < 0:
                break
            lines.append(_line(skill))
        guide = "When a skill applies, read its SKILL.md and follow it."
        return "\n".join(["<skills>", guide, *lines, "</skills>"]) if lines else ""

    def for_request(self, workspace: Path, text: str, small: bool) -> str:
        chosen = self._named(workspace, text)
        matching = [] if chosen else self._matching(workspace, text)
        # A small model does not think of reading a skill first, so code reads the clear match for it.
        if chosen := chosen or (matching[:1] if small else []):
            room = BODY_CHARACTERS[small] // len(chosen)
            return "\n\n".join(f"{_heading(skill)}\n{clip(skill.body, room)}" for skill in chosen)
        return "\n".join(["Skills that may apply:", *map(_line, matching)]) if matching else ""

    def saved_steps(self, workspace: Path, text: str) -> list[Step]:
        """Those of the skill that the request asks for, if it adds nothing that could call for a change."""
        for skill in (self._named(workspace, text) or self._matching(workspace, text))[:1]:
            added = set(words(text)) - set(words(f"{skill.name} {skill.description} skill"))
            is_whole = f"${skill.name}" in text or set(words(skill.description)) <= set(words(text))
            if is_whole and not any(word.isdigit() or weight(word) >= 0.5 for word in added):
                return steps_in(skill.body)
        return []

    def check_new(self, name: str) -> Path:
        if not NAME.fullmatch(name):
            raise Invalid(f"{name!r} cannot name a skill.", "Use up to 64 letters, digits, spaces and . _ : -")
        if (path := self._home.skills / name / "SKILL.md").exists():
            raise Conflict(f"There is already a skill named {name}.", "Choose another name.")
        return path

    def write(self, name: str, text: str, existing: Skill | None) -> None:
        path = existing.path if existing else self.check_new(name)
        if fault := parse_skill(text, path, name).fault:
            raise Invalid(f"That is not a skill: {fault}.")
        write_atomically(path, text.encode(), path.stat().st_mode & 0o777 if existing else 0o600)
        self.reload()

    def _named(self, workspace: Path, text: str) -> list[Skill]:
        """At each $, the longest name that stands there whole. One that two skills share names neither."""
        usable = [skill for skill in self.all(workspace) if not skill.fault and skill.name not in COMMON_VARIABLES]
        names = "|".join(map(re.escape, sorted({skill.name for skill in usable}, key=len, reverse=True)))
        found = re.findall(rf"\$({names})(?![:.-]?[A-Za-z0-9_])", text) if usable else []
        return [s for s in usable if s.name in found and sum(other.name == s.name for other in usable) == 1]

    def _automatic(self, workspace: Path) -> list[Skill]:
        return [skill for skill, state in self.states(workspace) if state == "enabled"]

    def _matching(self, workspace: Path, text: str) -> list[Skill]:
        skills = self._automatic(workspace)
        hits = rank(text[:2000], [f"{skill.name} {skill.description}" for skill in skills])[:OFFERED]
        return [skills[hit.row] for hit in hits if hit.share > 1 / 3 and sum(map(weight, hit.words)) >= CLEAR_MATCH]


def _heading(skill: Skill) -> str:
    """Told of a folder, a small model looks for a script there. So it is named only if it holds more."""
    has_files = any(path != skill.path for path in skill.path.parent.glob("*"))
    return f"Follow the skill {skill.name}{f' ({skill.path.parent})' * has_files}:"


def _line(skill: Skill) -> str:
    return f"- {skill.name}: {clip(skill.description, 300)} ({skill.path})"


def _scan(root: Path) -> Iterator[Skill]:
    seen: set[str] = set()
    for folder, children, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or len(seen) >= MAX_FOLDERS:
            children.clear()
            continue
        seen.add(real)
        deep = len(Path(folder).parts) - len(root.parts) >= MAX_DEPTH
        children[:] = sorted(name for name in children if name[0] != "." and not deep)
        if "SKILL.md" in files:
            yield read_skill(Path(folder, "SKILL.md").resolve(), Path(folder).name)
