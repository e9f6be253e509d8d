"""Choosing, pulling and converting models, against a hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from daat_locus.engine import defaults, hardware
from daat_locus.engine.defaults import GB
from daat_locus.engine.hardware import Hardware
from tests.process import until


class Hub(ThreadingHTTPServer):
    """Serves one GGUF for every repo but Qwen's, which it refuses."""

    def __init__(self, data):
        self.data, self.paths, self.flowing = data, [], threading.Event()
        self.starts, self.qwen_status = [], 403
        self.flowing.set()
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                hub.paths.append(self.path)
                listing = b'{"id": "x/y", "siblings": [{"rfilename": "m-Q8_0.gguf"}, {"rfilename": "m-Q4_K_M.gguf"}]}'
                body = listing if "/api/" in self.path else hub.data
                etag, start = hashlib.sha256(body).hexdigest(), int(self.headers.get("Range", "bytes=0-")[6:-1])
                body = body[start:]
                hub.starts.append(start)
                self.send_response(hub.qwen_status if "Qwen" in self.path else 206 if start else 200)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("ETag", etag)
                self.send_header("X-Repo-Commit", "a" * 40)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body[: len(body) // 2])
                    hub.flowing.wait(60 * ("/resolve/" in self.path))
                    self.wfile.write(body[len(body) // 2 :])

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """A killed download is expected."""


@pytest.fixture
def hub(tiny_model):
    with Hub(tiny_model.read_bytes()) as hub:
        yield hub
        hub.flowing.set()
        hub.shutdown()


@pytest.mark.parametrize(
    ("cores", "memory", "gpu", "size"),
    [
        (2, 24, 0, "1.7B"),
        (1, 24, 0, "0.6B"),
        (8, 2, 0, "0.6B"),
        (8, 16, 0, "4B"),
        (32, 128, 0, "8B"),
        (4, 8, 11.4, "14B"),
        (4, 8, 23.2, "32B"),
        (4, 8, 80, "32B"),
    ],
)
def test_the_default_follows_memory_cores_and_gpu(cores, memory, gpu, size):
    spec, reason = defaults.choose(Hardware(cores, memory * GB, gpu * GB))
    assert spec == f"bartowski/Qwen_Qwen3-{size}-GGUF:Qwen_Qwen3-{size}-Q4_K_M.gguf" and f"{cores} cores" in reason


def test_container_limits_count(tmp_path):
    (tmp_path / "cpu.max").write_text("max 100000\n")
    unlimited = hardware.usable_cores(tmp_path)
    (tmp_path / "cpu.max").write_text("150000 100000\n")
    (tmp_path / "memory.max").write_text(f"{GB}\n")
    assert hardware.usable_cores(tmp_path) == 1 <= unlimited and hardware.free_memory(tmp_path) < GB


def test_a_first_run_answers_while_it_downloads_falls_back_and_later_needs_no_network(own_daemon, hub):
    hub.flowing.clear()
    daemon = own_daemon({"main_model": "local", "models": {}}, start=False, HF_ENDPOINT=hub.url).start(
        wait_until_ready=False
    )
    until(lambda: daemon.get("/api/status")["models"][0]["progress"])
    assert "Downloading HuggingFaceTB/SmolLM" in daemon.http.get("/").text
    daemon.stop(kill=True)
    assert daemon.cli("model", "list", "--json").stdout == "[]\n", "an interrupted pull leaves no model"

    hub.flowing.set()
    daemon.start(wait_until_ready=False)
    until(lambda: daemon.get("/api/status")["models"][0]["state"] == "ready")
    assert "daat-locus model pull bartowski/Qwen" in daemon.get("/api/status")["notices"][0] and max(hub.starts) > 0
    daemon.stop()
    hub.paths.clear()
    daemon.start(wait_until_ready=False)
    until(lambda: daemon.get("/api/status")["models"][0]["state"] == "ready")
    assert hub.paths == []


def test_a_model_that_the_user_named_is_never_replaced(own_daemon, hub):
    config = {"main_model": "local", "models": {"local": {"model_id": "someone/Qwen-GGUF"}}}
    daemon = own_daemon(config, start=False, HF_ENDPOINT=hub.url).start(wait_until_ready=False)
    assert "Could not download someone/Qwen-GGUF" in daemon.say(daemon.session(), "hi")["answer"]
    assert not any("SmolLM" in path for path in hub.paths)


def test_pull_takes_a_file_and_a_revision(own_daemon, hub):
    daemon = own_daemon(HF_ENDPOINT=hub.url)
    assert daemon.cli("model", "pull", "a/b:m-Q8_0.gguf", "--revision", "v2").returncode == 0
    assert "/a/b/resolve/v2/m-Q8_0.gguf" in hub.paths
    assert "m-Q4_K_M.gguf" in daemon.cli("model", "pull", "a/b:nope.gguf").stderr
    daemon.post("/api/models", spec="c/d")
    until(lambda: len(daemon.get("/api/models")["installed"]) == 2)
    assert daemon.cli("model", "remove", "c/d").returncode == 0
    assert daemon.cli("model", "list").stdout.startswith("a/b:m-Q8_0.gguf  v2")


@pytest.mark.parametrize(("memory", "name"), [(8, "SmolLM3-3B"), (3, "SmolLM2-1.7B-Instruct")])
def test_the_fallback_follows_memory(memory, name):
    machine = Hardware(2, memory * GB)
    assert defaults.fallback(machine) == defaults.stand_ins(machine)[1] == f"HuggingFaceTB/{name}"


def test_a_hub_that_is_down_does_not_change_the_model(own_daemon, hub):
    hub.qwen_status = 502
    daemon = own_daemon({"main_model": "local", "models": {}}, start=False, HF_ENDPOINT=hub.url)
    daemon.start(wait_until_ready=False)
    until(lambda: daemon.get("/api/status")["models"][0]["state"] == "failed")
    assert not any("SmolLM" in path for path in hub.paths)


def test_memory_that_a_gpu_shares_counts_once():
    card, built_in = (hardware.DISCRETE, 8), (hardware.INTEGRATED, 16)
    machines = [([built_in, card], "linux"), ([card, card], "linux"), ([built_in], "linux"), ([card], "darwin")]
    assert [Hardware(2, 20, *hardware.gpu_memory(*each)).model_bytes for each in machines] == [28, 36, 20, 20]
