"""Each backend turns a command and its permissions into an order for the supervisor."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daat_locus.sandbox.policy import Policy

Order = dict[str, Any]
DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom")]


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

    @property
    def hidden(self) -> list[Path]:
        """The outermost hidden paths that exist."""
        paths = {path for path in self.policy.hidden if path.exists()}
        return sorted(path for path in paths if paths.isdisjoint(path.parents))

    @property
    def skills(self) -> list[Path]:
        return [path for path in self.policy.skill_folders if path.exists()]


def bubblewrap(command: list[str], grant: Grant) -> Order:
    mounts: list[object] = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    mounts += ["--bind", grant.scratch, grant.scratch]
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
        "command": ["bwrap", *isolation, *map(str, mounts), "--chdir", str(grant.workspace), "--", *command],
        # Without the network, internet sockets reach only the sandbox's own loopback.
        "seccomp": {"internet": True, "metadata": True},
    }


def landlock(command: list[str], grant: Grant) -> Order:
    readable = [*_all_but(Path("/"), [*grant.hidden, Path("/dev")]), *grant.skills]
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
    if any(root in path.parents for path in excluded):
        for child in root.iterdir():
            yield from _all_but(child, excluded)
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
