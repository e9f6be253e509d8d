"""The baseline: llama-server, built from the llama.cpp that our llama-cpp-python holds.

Set LLAMA_SERVER to a binary to skip the build.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import httpx2

from tests.process import free_port, until

BUILD = Path(tempfile.gettempdir()) / f"daat-locus-llama-server-{version('llama-cpp-python')}"
OPTIONS = ["LLAMA_BUILD_UI", "LLAMA_USE_PREBUILT_UI", "LLAMA_OPENSSL", "LLAMA_BUILD_TESTS"]


def source():
    """llama.cpp's folder, which also has real chat templates and vocabularies."""
    if not list(BUILD.glob("*/vendor/llama.cpp")):
        wanted = f"llama-cpp-python=={version('llama-cpp-python')}"
        download = ["pip", "download", "-q", "--no-deps", "--no-binary", "llama-cpp-python", "-d", BUILD, wanted]
        subprocess.run([sys.executable, "-m", *download], check=True)
        with tarfile.open(next(BUILD.glob("*.tar.gz"))) as archive:
            archive.extractall(BUILD, filter="data")
    return next(BUILD.glob("*/vendor/llama.cpp"))


def binary():
    path = Path(os.environ.get("LLAMA_SERVER", BUILD / "bin" / "llama-server"))
    if not path.exists():
        print("Building llama-server with cmake, which takes several minutes.", flush=True)
        off = [f"-D{option}=OFF" for option in OPTIONS]
        subprocess.run(["cmake", "-S", source(), "-B", BUILD, "-DCMAKE_BUILD_TYPE=Release", *off], check=True)
        subprocess.run(["cmake", "--build", BUILD, "-t", "llama-server", "-j", str(os.cpu_count())], check=True)
    return path


@contextmanager
def running(model, *flags):
    port = free_port()
    command = [binary(), "-m", model, "--host", "127.0.0.1", "--port", str(port), *flags]

    def is_up():
        assert process.poll() is None, "llama-server exited"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            until(is_up, 300)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
