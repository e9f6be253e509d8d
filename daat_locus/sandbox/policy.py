"""Which paths a tool may read and write. The path guard and every backend follow this one policy."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from daat_locus.config.home import Home

CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .password-store .codex .mozilla "
    ".config/gh .config/gcloud .config/github-copilot .config/google-chrome .config/chromium .local/share/keyrings "
    ".cache/huggingface/token .cache/huggingface/stored_tokens .cargo/credentials.toml Library/Keychains"
).split()
# Other programs run what is in these, outside the sandbox.
PROTECTED = (".git/hooks", ".git/config", ".agents/skills")
NESTED_SEARCH_DEPTH = 3
PLAIN_GIT_CONFIG = re.compile(
    r"""(\s*(\[(core|user|remote "[\w-]+"|branch "[\w./-]+")\]|(repositoryformatversion|filemode|bare"""
    r"""|logallrefupdates|ignorecase|precomposeunicode|name|email|url|fetch|remote|merge) = (?!ext::)[^\n\\]*)\n)*"""
)


@dataclass(frozen=True)
class Policy:
    hidden: tuple[Path, ...]
    skill_folders: tuple[Path, ...] = ()
    """Readable even inside a hidden folder, and never writable."""
    readable: tuple[Path, ...] = ()
    """What the person lets be read outside the workspace."""

    @classmethod
    def for_home(cls, home: Home, *secrets: Path, readable: Sequence[Path] = ()) -> Policy:
        credentials = [Path.home() / name for name in CREDENTIALS]
        paths = (home.root, home.cache, home.config, home.notes, *secrets, *credentials, Path("/etc/shadow"))
        skills = (home.skills, Path.home() / ".agents" / "skills")
        # A skill is often a link to where it is written.
        linked = [
            each.resolve()
            for folder in skills
            if os.path.isdir(folder)
            for each in folder.iterdir()
            if each.is_symlink()
        ]
        return cls(
            tuple(path.expanduser().resolve() for path in paths),
            tuple(path.resolve() for path in skills),
            (*(path.expanduser().absolute() for path in readable), *linked),
        )

    def opening(self, paths: Sequence[str | Path]) -> Policy:
        return replace(self, readable=(*self.readable, *map(Path, paths)))

    def opens(self, path: Path) -> bool:
        return any(path.is_relative_to(folder.resolve()) for folder in (*self.skill_folders, *self.readable))

    def hides(self, path: Path) -> bool:
        return _under(path, self.hidden) and not _under(path, self.skill_folders)

    def protects(self, path: Path) -> bool:
        text = f"{path.as_posix().casefold()}/"
        by_name = any(f"/{name}/" in text for name in PROTECTED) or text.endswith("/.git/")
        return by_name or _under(path, self.hidden + self.skill_folders)

    def forbids_creating(self, path: Path, content: Path | None) -> bool:
        """As `protects`, but for the harmless files that `git init` writes. A link has no content."""
        if content and path.parts[-2:] == (".git", "config"):
            return not PLAIN_GIT_CONFIG.fullmatch(content.read_text(errors="replace"))
        return self.protects(path) and not (content and path.suffix == ".sample")

    def protected_in(self, workspace: Path) -> list[Path]:
        """The protected paths that exist now, in the workspace or in projects near its top."""
        found = [path for path in self.skill_folders if path.is_relative_to(workspace) and path.exists()]
        for folder, children, _ in os.walk(workspace):
            if ".git" in children or ".agents" in children:
                found += [path for name in PROTECTED if (path := Path(folder, name)).exists()]
            deep = len(Path(folder).parts) - len(workspace.parts) >= NESTED_SEARCH_DEPTH
            children[:] = [name for name in children if not deep and name[0] != "." and name != "node_modules"]
        return [path.resolve() for path in found if not self.hides(path.resolve())]


def _under(path: Path, folders: tuple[Path, ...]) -> bool:
    # Case is folded because macOS ignores it.
    text = f"{path}/".casefold()
    return any(text.startswith(f"{folder}/".casefold()) for folder in folders)
