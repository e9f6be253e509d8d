"""Starts child processes with a scrubbed environment, a time limit and an output limit."""

import asyncio
import copy
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from daat_locus.config.settings import SandboxSettings
from daat_locus.core.errors import Unavailable
from daat_locus.sandbox.backends import BACKENDS, Grant, Layers, Order
from daat_locus.sandbox.limits import LOOK_SECONDS, Watch
from daat_locus.sandbox.policy import Policy
from daat_locus.sandbox.scratch import scratch_folder

SUPERVISOR = Path(__file__).with_name("supervisor.py")
OWN_MODULE = (sys.executable, "-I", "-B", str(Path(__file__).with_name("launcher.py")))
KEPT_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "SSL_CERT_FILE")
# Keeps a program that only looks from leaving caches, which would count as changes.
NO_LITTER = {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_ADDOPTS": "-p no:cacheprovider", "GIT_OPTIONAL_LOCKS": "0"}
KEPT_OUTPUT = 1 << 20
MAX_OUTPUT = 256 << 20
INSTALL_BUBBLEWRAP = "Install bubblewrap, for example with `sudo apt install bubblewrap`."
ALLOW_BUBBLEWRAP = (
    "bubblewrap is installed, and may not make user namespaces. On Ubuntu 24.04 and later, give it an AppArmor profile"
    " as docs/sandbox-backend-selection.md shows."
)


@dataclass(frozen=True)
class Exit:
    code: int
    output: str
    stopped: str = ""
    """The limit that ended the process, if one did."""


def _keeps_attributes(folder: str) -> bool:
    """Without them an overlay mounts, but cannot mark a folder that was removed and made again."""
    try:
        os.setxattr(folder, "user.trial", b"")
    except OSError:
        return False
    return True


async def _enforce(watch: Watch, process: asyncio.subprocess.Process) -> str:
    assert process.stdin
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        if breach := await asyncio.to_thread(watch.breach, process.pid):
            process.stdin.close()
            return breach


class Sandbox:
    def __init__(self, settings: SandboxSettings, policy: Policy, timeout: float = 120) -> None:
        self.enabled = settings.enabled
        self.policy = policy if settings.enabled else Policy(())
        self.backend: str | None = None
        self.refusals: dict[str, str] = {}
        self._overlays: dict[Path, bool] = {}
        self._settings = settings
        self._timeout = timeout

    @property
    def remedy(self) -> str:
        return ALLOW_BUBBLEWRAP if "bubblewrap" in self.refusals and shutil.which("bwrap") else INSTALL_BUBBLEWRAP

    def opening(self, paths: Sequence[str | Path]) -> Sandbox:
        """The same, with more that may be read."""
        wider = copy.copy(self)
        wider.policy = self.policy.opening(paths)
        return wider

    async def select_backend(self) -> Sandbox:
        """Take the first backend under which a command really runs."""
        if not self.enabled or self._settings.strong_filesystem == "off":
            return self
        for name, (platform, _) in BACKENDS.items():
            if platform == sys.platform and self._settings.backend in (None, name):
                self.backend = name
                trial = await self.run(["true"], SUPERVISOR.parent)
                if trial.code == 0:
                    break
                self.backend, self.refusals[name] = None, trial.output.strip()
        return self

    async def can_overlay(self, workspace: Path) -> bool:
        """That takes bubblewrap 0.11 and Linux 5.11, and fails on some file systems and above a mount point."""
        if self.backend == "bubblewrap" and workspace not in self._overlays:
            with scratch_folder() as upper, scratch_folder() as work:
                layers = Layers(Path(upper).resolve(), Path(work).resolve())
                is_apart = not layers.upper.is_relative_to(workspace)
                works = is_apart and _keeps_attributes(upper)
                self._overlays[workspace] = works and not (await self.run(["true"], workspace, layers=layers)).code
        return self._overlays.get(workspace, False)

    def gap(self, workspace: Path, writes: bool) -> str | None:
        """A promise that the backend in force cannot keep for a command in this workspace."""
        if not self.enabled or self._settings.strong_filesystem == "off":
            return None
        if self.backend is None:
            return f"No sandbox backend works here, so this command would run unconfined. {self.remedy}"
        if self.backend == "landlock" and writes and (protected := self.policy.protected_in(workspace)):
            return f"Landlock cannot stop this command from writing to {protected[0]}. {self.remedy}"
        return None

    async def run(
        self,
        command: list[str],
        workspace: Path,
        writes: bool = False,
        network: bool = False,
        keep: int = KEPT_OUTPUT,
        layers: Layers | None = None,
        end_mark: Path | None = None,
    ) -> Exit:
        if self.backend is None and self.enabled and self._settings.strong_filesystem == "required":
            raise Unavailable('sandbox.strong_filesystem is "required", and no backend works.', self.remedy)
        with scratch_folder() as scratch:
            order: Order = {"command": command}
            if self.backend:
                grant = Grant(self.policy, workspace, Path(scratch).resolve(), writes, network, layers)
                order = await asyncio.to_thread(BACKENDS[self.backend][1], command, grant)
            order |= {"end_mark": end_mark and str(end_mark), "processes": self._settings.max_processes}
            watch = Watch(self._settings, [Path(scratch), *[layers.upper if layers else workspace] * writes])
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", str(SUPERVISOR)),
                cwd=workspace,
                env=self._environment() | NO_LITTER | {"TMPDIR": scratch},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
            assert process.stdin and process.stdout
            watching = asyncio.create_task(_enforce(watch, process))
            try:
                process.stdin.write(json.dumps(order).encode() + b"\n")
                output, stopped = await self._collect(process.stdout, keep)
                stopped = watching.result() if watching.done() else stopped
            finally:
                watching.cancel()
                process.stdin.close()
                await process.stdout.read()
                await process.wait()
        return Exit(process.returncode or 0, output, stopped)

    def _environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name in KEPT_VARIABLES or not self.enabled}
        # Last, so that `python` is found on a machine that has only `python3`.
        return kept | {"PATH": os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])}

    async def _collect(self, stream: asyncio.StreamReader, keep: int) -> tuple[str, str]:
        """Keep the start and the end of long output, since errors come last."""
        kept, total, stopped = bytearray(), 0, ""
        try:
            async with asyncio.timeout(self._timeout):
                while not stopped and (data := await stream.read(1 << 16)):
                    total += len(data)
                    kept += data
                    if len(kept) > keep:
                        del kept[keep // 2 : -keep // 2]
                    if total > MAX_OUTPUT:
                        stopped = f"It was stopped after printing {MAX_OUTPUT >> 20} MB."
        except TimeoutError:
            stopped = f"It was stopped at the time limit of {self._timeout:g} seconds."
        if total > keep:
            kept[keep // 2 : keep // 2] = f"\n[{total - keep} bytes left out]\n".encode()
        return kept.decode(errors="replace"), stopped
