"""Where the daemon keeps its own files. Imports nothing heavy, so that the CLI starts quickly."""

import fcntl
import os
import tempfile
from pathlib import Path

PARTIAL = ".partial-"


class Home:
    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or _folder("DAAT_LOCUS_HOME", "~/.daat-locus")).resolve()
        self.config = _folder("DAAT_LOCUS_CONFIG_FILE", self.root / "config.toml")
        self.cache = _folder("DAAT_LOCUS_CACHE_DIR", _folder("XDG_CACHE_HOME", "~/.cache") / "daat-locus").resolve()
        self.env = self.root / ".env"
        self.persona = self.root / "persona.md"
        self.database = self.root / "conversations.db"
        self.tokens = self.root / "tokens.db"
        self.checkpoints = self.root / "checkpoints"
        self.notes = _folder("DAAT_LOCUS_NOTES_DIR", self.root / "notes")
        self.skills = self.root / "skills"
        self.skill_overrides = self.root / "config" / "openskills.toml"
        self.certificate = self.root / "tls.pem"
        self.log = self.root / "daemon.log"
        self.candidate_log = self.root / "planner_candidates.jsonl"
        self.chat_history = self.root / "chat_history"
        self.lock = self.root / "daemon.lock"
        self.address = self.root / "daemon.json"
        self.models = self.cache / "models"
        self.prompt_cache = self.cache / "prompts"

    def create(self) -> Home:
        for folder in (self.root, self.cache):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self

    def read_persona(self) -> str:
        return self.persona.read_text("utf-8-sig", "replace").strip() if self.persona.exists() else ""

    def is_in_use(self) -> bool:
        """Whether a daemon holds this home. The kernel frees its lock however it dies."""
        if not self.lock.exists():
            return False
        with self.lock.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file so that a crash or a full disk leaves the old content whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=PARTIAL)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
