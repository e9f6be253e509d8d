"""Each backend turns a command and its permissions into an order for the supervisor."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from daat_locus.sandbox import system
from daat_locus.sandbox.policy import Policy

Order = dict[str, Any]
DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom")]
OWN_MOUNTS = ("dev", "proc")


@dataclass(frozen=True)
class Layers:
    """The folders of an overlay. What is written to the workspace lands in the upper one."""

    upper: Path
    work: Path


@dataclass(frozen=True)
class Grant:
    policy: Policy
    workspace: Path
    scratch: Path
    writes: bool
    network: bool
    layers: Layers | None = None

    @cached_property
    def readable(self) -> list[Path]:
        """By the names that a command may use, which can lead through links."""
        paths = (*system.programs(), *self.policy.readable)
        return [path for path in (*paths, self.workspace) if os.path.exists(path)]

    @cached_property
    def visible(self) -> list[Path]:
        return _outermost(path for path in map(Path.resolve, self.readable) if not self.policy.hides(path))

    @cached_property
    def hidden(self) -> list[Path]:
        """The holes in what is visible."""
        paths = (path for path in (*self.policy.hidden, *system.private_settings()) if os.path.exists(path))
        return _outermost(path for path in paths if self.shows(path) and not self.workspace.is_relative_to(path))

    @property
    def skills(self) -> list[Path]:
        return [path for path in self.policy.skill_folders if path.exists()]

    def shows(self, path: Path) -> bool:
        return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in self.visible))


def _outermost(paths: Iterable[Path]) -> list[Path]:
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(path.parents))


def _closed_root(grant: Grant) -> tuple[list[object], list[object]]:
    """Mounts that cover all but what is visible, and those that seal the covers once the rest is mounted.

    The real root stays beneath, so that `df` tells the truth. A covered folder cannot be listed, so it does not pass
    for an empty one.
    """
    tops = [top for top in Path("/").iterdir() if not (top.is_symlink() or grant.shows(top) or top.name in OWN_MOUNTS)]
    covers = [top for top in tops if top.is_dir()]
    mounts: list[object] = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for top in tops:
        mounts += ["--tmpfs", top] if top in covers else ["--ro-bind", "/dev/null", top]
    bound = [path for path in grant.visible if not {path, *path.parents}.isdisjoint(tops)]
    for path in bound:
        mounts += ["--ro-bind", path, path]
    steps = {step for path in grant.readable for step in (path, *path.parents)}
    links = {step.parent.resolve() / step.name for step in steps if step.is_symlink()}
    links = {link for link in links if len(link.parts) > 2 and not grant.shows(link)}
    for link in sorted(links):
        mounts += ["--symlink", link.resolve(), link]
    mounts += ["--bind", grant.scratch, grant.scratch, "--bind", grant.scratch, "/dev/shm"]
    ways = {way for path in (*bound, *links, grant.scratch, *grant.skills) for way in path.parents[:-1]}
    seals: list[object] = ["--remount-ro", "/dev"]
    for way in sorted(
        {way for way in {*ways, *covers} if not grant.shows(way) and way.parts[1] not in OWN_MOUNTS}, reverse=True
    ):
        seals += ["--chmod", "0111", way]
    return mounts, [*seals, *(word for top in covers for word in ("--remount-ro", top))]


def bubblewrap(command: list[str], grant: Grant) -> Order:
    mounts, seals = _closed_root(grant)
    protected = grant.policy.protected_in(grant.workspace) if grant.writes and not grant.layers else []
    if grant.layers:
        mounts += [
            "--overlay-src",
            grant.workspace,
            "--overlay",
            grant.layers.upper,
            grant.layers.work,
            grant.workspace,
        ]
    elif grant.writes:
        # A mount point cannot be renamed, so nothing guarded can be moved aside and replaced.
        parents = {parent for path in [*protected, *grant.hidden] for parent in path.parents}
        for folder in sorted({grant.workspace} | {path for path in parents if path.is_relative_to(grant.workspace)}):
            mounts += ["--bind", folder, folder]
    for path in grant.hidden:
        mounts += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", "/dev/null", path]
    for path in [*protected, *grant.skills]:
        mounts += ["--ro-bind", path, path]
    for path in filter(Path.is_dir, grant.hidden):
        mounts += ["--remount-ro", path]
    isolation = ["--unshare-all", *(["--share-net"] if grant.network else []), "--die-with-parent", "--cap-drop", "ALL"]
    return {
        "command": ["bwrap", *isolation, *map(str, mounts + seals), "--chdir", str(grant.workspace), "--", *command],
        # Without the network, internet sockets reach only the sandbox's own loopback.
        "seccomp": {"internet": True, "metadata": True},
    }


def landlock(command: list[str], grant: Grant) -> Order:
    holes = [*grant.hidden, Path("/dev")]
    readable = [*(path for top in grant.visible for path in _all_but(top, holes)), Path("/proc"), *grant.skills]
    writable = [grant.scratch, *DEVICES, *(_all_but(grant.workspace, grant.hidden) if grant.writes else [])]
    return {
        "command": command,
        "landlock": {"readable": [str(path) for path in readable], "writable": [str(path) for path in writable]},
        "seccomp": {"internet": grant.network, "metadata": grant.writes},
    }


def _all_but(root: Path, excluded: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a tree with holes is allowed as the siblings of each hole's ancestors."""
    if root in excluded or root.is_symlink():
        return
    if inside := [path for path in excluded if str(path).startswith(os.path.join(root, ""))]:
        for child in root.iterdir():
            yield from _all_but(child, inside)
    else:
        yield root


def seatbelt(command: list[str], grant: Grant) -> Order:
    def rule(verdict: str, operations: str, paths: list[Path]) -> str:
        filters = " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
        return f"({verdict} {operations} {filters})" if paths else ""

    writable = [grant.scratch, *map(Path, DEVICES), *([grant.workspace] if grant.writes else [])]
    profile = [  # the last matching rule wins
        "(version 1) (allow default) (deny file-write* network* appleevent-send lsopen job-creation)",
        "(deny signal process-info*) (allow signal process-info* (target same-sandbox))",
        '(allow network* (remote ip) (literal "/private/var/run/mDNSResponder"))' if grant.network else "",
        '(deny file-read-data) (allow file-read-data (literal "/") (subpath "/dev"))',
        rule("allow", "file-read-data", [*grant.visible, grant.scratch]),
        rule("allow", "file-write*", writable),
        rule("deny", "file-read* file-write*", list(grant.policy.hidden)),
        rule("allow", "file-read*", grant.skills),
        r'(deny file-write* (regex #"/\.git/(hooks|config)(/|$)") (regex #"/\.agents/skills(/|$)"))',
    ]
    return {"command": ["sandbox-exec", "-p", "\n".join(profile), *command]}


BACKENDS: dict[str, tuple[str, Callable[[list[str], Grant], Order]]] = {
    "bubblewrap": ("linux", bubblewrap),
    "landlock": ("linux", landlock),
    "seatbelt": ("darwin", seatbelt),
}
