"""GGUF files on disk, and pulling them from the hub."""

import hashlib
import json
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout

from daat_locus.core.errors import DiskFull, Invalid, NotFound, Unavailable

Progress = Callable[[str, float | None], None]
HUB_SPEC = re.compile(r"[\w.-]+/[\w.-]+(:[^:]+\.gguf)?")
CHECKPOINT_FILES = re.compile(r"model[^/]*\.safetensors|(config|tokenizer\w*)\.json|chat_template\.jinja")
SPLIT_GGUF = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
SHA256 = re.compile("[0-9a-f]{64}")
REFUSALS = (401, 403, 404, 410, 451)


class HubRefused(Unavailable):
    """The hub will not serve this repo. A fault of the network is not this, since the next try may work."""


def is_path(spec: str) -> bool:
    return spec.endswith(".gguf") and ":" not in spec


class ModelFiles:
    """A model is one file named after its spec, which appears only once it is whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, spec: str, revision: str = "main") -> Path:
        if is_path(spec):
            return Path(spec).expanduser().resolve()
        if not HUB_SPEC.fullmatch(spec):
            raise Invalid(f"{spec!r} is not a model.", "Give owner/repo, owner/repo:file.gguf or a .gguf file's path.")
        return self.folder / f"{quote(spec, safe='')}@{quote(revision, safe='')}.gguf"

    def installed(self) -> list[dict[str, Any]]:
        return [
            {"spec": unquote(spec), "revision": unquote(revision), "bytes": file.stat().st_size, "path": str(file)}
            for file in sorted(self.folder.glob("*@*.gguf"))
            for spec, revision in [file.stem.split("@", 1)]
        ]

    def remove(self, spec: str, revision: str = "main") -> None:
        if is_path(spec) or not self.path(spec, revision).exists():
            raise NotFound(f"{spec} is not a pulled model.", "See `daat-locus model list`.")
        self.path(spec, revision).unlink()

    def drop_partial(self, spec: str, revision: str) -> None:
        """Unless another process is still pulling it."""
        target = self.path(spec, revision)
        with suppress(Timeout, OSError), FileLock(target.with_suffix(".lock"), timeout=0):
            shutil.rmtree(target.with_suffix(".partial"))

    def pull(self, spec: str, revision: str, progress: Progress) -> Path:
        target = self.path(spec, revision)
        if target.is_file():
            return target
        if is_path(spec):
            raise NotFound(f"The model file {target} does not exist.", "Correct `model_id` in config.toml.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                # An interrupted pull leaves what it got here for the next one.
                scratch = target.with_suffix(".partial")
                _fetch(spec, revision, scratch, progress).replace(target)
                shutil.rmtree(scratch)
        return target


def _fetch(spec: str, revision: str, scratch: Path, progress: Progress) -> Path:
    import httpx2
    from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    repo, _, wanted = spec.partition(":")
    disable_progress_bars()
    scratch.mkdir(exist_ok=True)
    # People set this to years to mean "never", which overflows the system's poll().
    patience = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    try:
        siblings = HfApi().model_info(repo, revision=revision, timeout=20).siblings or []
        names = _choose_files(repo, wanted, [file.rfilename for file in siblings])
        addresses = {name: hf_hub_url(repo, name, revision=revision) for name in names}
        about = {name: get_hf_file_metadata(addresses[name], timeout=patience) for name in names}

        def download(name: str) -> Path:
            return _download(addresses[name], about[name].etag or "", about[name].size, scratch / Path(name).name)

        is_gguf = names[0].endswith(".gguf")
        if not is_gguf:
            from daat_locus.engine import convert

            convert.check_convertible(json.loads(download("config.json").read_bytes()))
        total = sum(each.size or 0 for each in about.values())
        needed = total if is_gguf else total * 5 // 2
        if shutil.disk_usage(scratch).free + _size(scratch) < needed:
            raise DiskFull(f"{repo} needs {needed / 1e9:.1f} GB in {scratch.parent}.", "Free some disk space.")
        with _watching(scratch, total, lambda share: progress(f"Downloading {repo}", share)):
            files = [download(name) for name in names]
    except (OSError, httpx2.HTTPError) as error:
        reason = str(error).strip().partition("\n")[0].removesuffix(": None.") or type(error).__name__
        is_refusal = isinstance(error, HfHubHTTPError) and error.response.status_code in REFUSALS
        raise (HubRefused if is_refusal else Unavailable)(
            f"Could not download {repo} ({reason}).", "Check the name, the network and HF_TOKEN."
        ) from error
    if is_gguf:
        return files[0]
    progress(f"Converting and quantizing {repo}, which takes a few minutes", None)
    convert.convert(scratch, scratch / "converted.gguf")
    return scratch / "converted.gguf"


def _download(address: str, version: str, size: int | None, target: Path) -> Path:
    """It goes on where the last try stopped, which `hf_hub_download` does not."""
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils._headers import build_hf_headers

    stamp = target.with_name(f"{target.name}.version")
    if not (stamp.exists() and stamp.read_text() == version):
        target.unlink(missing_ok=True)
        stamp.write_text(version)
    with target.open("ab") as file:
        http_get(address, file, resume_size=file.tell(), headers=build_hf_headers(), expected_size=size)
    with target.open("rb") as file:
        if SHA256.fullmatch(version) and hashlib.file_digest(file, "sha256").hexdigest() != version:
            target.unlink()
            raise OSError(f"{target.name} arrived damaged")
    return target


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*"))


def _choose_files(repo: str, wanted: str, names: list[str]) -> list[str]:
    ggufs = [name for name in names if name.endswith(".gguf") and not SPLIT_GGUF.search(name)]
    if wanted or ggufs:
        matches = [
            name for name in ggufs if (name == wanted if wanted else "q4_k_m" in name.lower() or len(ggufs) == 1)
        ]
        if not matches:
            offered = ", ".join(ggufs[:12]) or "none"
            raise NotFound(f"{repo} has no single file {wanted or 'at Q4_K_M'}.", f"Its GGUF files: {offered}.")
        return matches[:1]
    checkpoint = [name for name in names if CHECKPOINT_FILES.fullmatch(name)]
    if "tokenizer.json" not in checkpoint or not any(name.endswith(".safetensors") for name in checkpoint):
        raise Invalid(f"{repo} holds neither a GGUF nor safetensors with a tokenizer.json.", "Name a GGUF repo.")
    return checkpoint


@contextmanager
def _watching(folder: Path, total: int, report: Callable[[float | None], None]) -> Iterator[None]:
    """Report how full a folder is, which works for each of the hub's transfer methods."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(1):
            try:
                size = _size(folder)
            except FileNotFoundError:
                continue
            report(min(1.0, size / total) if total else None)

    report(0)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
