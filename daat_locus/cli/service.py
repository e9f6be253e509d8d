"""The file that makes the system start the daemon: a systemd user unit, or a launchd agent on macOS."""

import json
import os
import plistlib
import shlex
import sys
from pathlib import Path

from daat_locus.config.home import Home, write_atomically

NAME = "daat-locus"
COMMAND = [sys.executable, "-P", "-m", "daat_locus", "daemon", "run"]
UNIT = """[Unit]
Description=daat-locus agent daemon

[Service]
ExecStart={command}
Environment={variables}
Restart=on-failure
RestartSec=5
TimeoutStopSec=15
KillMode=mixed

[Install]
WantedBy=default.target
"""


def install(home: Home, platform: str = sys.platform) -> tuple[Path, list[str]]:
    """Return the file, and the commands that start it. Secrets stay out of it: they belong in the home's .env."""
    folders = {"HOME": home.root, "CACHE_DIR": home.cache, "CONFIG_FILE": home.config, "NOTES_DIR": home.notes}
    variables = {f"DAAT_LOCUS_{name}": str(path.absolute()) for name, path in folders.items()}
    variables["PATH"] = os.environ.get("PATH", os.defpath)
    if platform == "darwin":
        path = Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
        agent = {"Label": NAME, "ProgramArguments": COMMAND, "EnvironmentVariables": variables}
        agent["ProcessType"] = "Interactive"  # or launchd throttles the model
        write_atomically(path, plistlib.dumps(agent | {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}}))
        return path, [f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(path))}"]
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / f"{NAME}.service"
    assignments = [f"{name}={value}" for name, value in variables.items()]
    write_atomically(path, UNIT.format(command=_words(COMMAND), variables=_words(assignments)).encode(), 0o644)
    return path, ["systemctl --user daemon-reload", f"systemctl --user enable --now {NAME}", "loginctl enable-linger"]


def _words(words: list[str]) -> str:
    """systemd reads C escapes in quotes, and % as a specifier."""
    return " ".join(json.dumps(word, ensure_ascii=False).replace("%", "%%") for word in words)
